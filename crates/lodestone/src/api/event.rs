//! What a job tells while it runs.

use std::path::PathBuf;

use lodestone_report::{place_phrase, printable};
use lodestone_runner as runner;
use lodestone_search::Note;

use super::Bug;

/// A finding, or news of the job. A file that it names is already whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A `.ktest` file was written.
    Test(PathBuf),
    /// A cover has chosen this case. It does that at its end.
    Case(PathBuf),
    /// Once for each kind and line, after the event of its test. A cover gives those of fragments at
    /// its end, since until then it may find that the whole program reaches them.
    Bug(Bug),
    /// The first loss of paths for its reason and place.
    Gap(Gap),
    /// About every 50 ms of the search.
    Progress(Progress),
    /// From Lodestone, or from the program's `klee_warning`.
    Warning(String),
    /// The library of this name is being built into the cache. That happens once, takes some seconds,
    /// and does not count towards the time limit.
    BuildingLibrary(String),
}

/// A place at which paths were lost, so that the job cannot be complete.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gap {
    /// Its name in reports, such as `unknown-function`.
    pub reason: &'static str,
    /// The function, instruction or value concerned.
    pub detail: String,
    /// As the compiler was given it. Empty without debug information.
    pub file: PathBuf,
    /// Counted from one; zero when unknown.
    pub line: u32,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// How many paths have ended, normally or in a bug.
    pub paths: u64,
    /// How many are waiting.
    pub waiting: u64,
    /// How many `.ktest` files have been written.
    pub tests: u64,
    /// For a cover, how many marker paths are covered, and how many there are.
    pub marker_paths: Option<(u64, u64)>,
}

/// Passes on what the library's users are promised.
pub(super) fn translate(event: runner::Event, listener: &mut dyn FnMut(Event)) {
    match event {
        runner::Event::Test(test) => {
            listener(Event::Test(test.path.clone()));
            if let Some(bug) = test.new_bug {
                listener(Event::Bug(Bug::new(bug, test.path, false)));
            }
        }
        runner::Event::Program(bug, path) => {
            listener(Event::Bug(Bug::new(bug, path.into(), false)))
        }
        runner::Event::Case(path) => listener(Event::Case(path.into())),
        runner::Event::Gap(gap) => listener(Event::Gap(Gap {
            reason: gap.reason.name(),
            detail: gap.detail.clone(),
            file: gap.place.file.clone().into(),
            line: gap.place.line,
        })),
        runner::Event::Progress { status, tests, .. } => {
            let (totals, marked) = (&status.totals, status.marker_paths);
            listener(Event::Progress(Progress {
                paths: totals.paths.completed + totals.paths.failed,
                waiting: totals.statistics.unfinished_paths,
                tests,
                marker_paths: (marked.total > 0).then_some((marked.covered, marked.total)),
            }));
        }
        runner::Event::Warning(text) => listener(Event::Warning(text.into())),
        runner::Event::Note(Note::Warning { place, text, .. }) => {
            listener(Event::Warning(format!(
                "{}, in {}",
                printable(text),
                place_phrase(place)
            )));
        }
        runner::Event::BuildingLibrary(name) => listener(Event::BuildingLibrary(name.into())),
        runner::Event::Note(_) | runner::Event::Output(..) | runner::Event::Retraced(..) => {}
    }
}
