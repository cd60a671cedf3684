//! What a caller hears while a job runs.

use std::path::{Path, PathBuf};

use lodestone_cases::{Bug, FolderWriter, Gap, Manifest, Record, Stop, Test};
use lodestone_ir::Program;
use lodestone_report::{Detail, typed_input_lines};
use lodestone_search::{Note, Status};

use crate::Result;

/// Takes the events of a job, on the thread that started it.
pub type Sink<'s> = &'s mut dyn FnMut(Event);

pub enum Event<'a> {
    /// This library is being built into the cache. That happens once, and is charged to no limit.
    BuildingLibrary(&'a str),
    /// About the job, and not from the program under test.
    Warning(&'a str),
    Test(WrittenTest<'a>),
    /// The C program that reaches a new bug through a library's interface has been written.
    Program(&'a Bug, &'a Path),
    /// A case of `cover` has its final name.
    Case(&'a Path),
    /// The first loss of paths for its reason and place.
    Gap(&'a Gap),
    /// A message that the program asked for.
    Note(&'a Note),
    /// What a path wrote to descriptor 1 or 2.
    Output(u32, &'a [u8]),
    /// About every 50 ms of a search, with the numbers of tests and bugs that are in the folder.
    Progress {
        status: &'a Status,
        tests: u64,
        bugs: usize,
    },
    /// While reports are made: how many tests have been retraced, and how many there are.
    Retraced(usize, usize),
}

/// A test that has just been added to the folder.
pub struct WrittenTest<'a> {
    pub path: PathBuf,
    pub record: &'a Record,
    /// Only the first test of each kind and place of bug has it.
    pub new_bug: Option<&'a Bug>,
    pub(crate) test: &'a Test,
    pub(crate) program: &'a Program,
    pub(crate) manifest: &'a Manifest,
}

impl WrittenTest<'_> {
    /// Its inputs, by their types.
    pub fn input_lines(&self, detail: Detail) -> Vec<String> {
        let (arguments, Test { inputs, types, .. }) = (self.manifest.argument_bytes(), self.test);
        typed_input_lines(&arguments, inputs, &self.program.types, types, detail)
    }
}

/// A sink that also has a say in the run, as `lodestone klee` needs.
pub(crate) trait Listener {
    /// Whether the test should be written.
    fn wants(&mut self, _: &FolderWriter, _: &Test) -> bool {
        true
    }

    /// An error stops the run.
    fn hear(&mut self, folder: &FolderWriter, event: Event) -> Result<()>;

    /// Asked after each `Event::Progress`.
    fn stop(&self) -> Option<Stop> {
        None
    }
}

impl Listener for Sink<'_> {
    fn hear(&mut self, _: &FolderWriter, event: Event) -> Result<()> {
        self(event);
        Ok(())
    }
}
