//! Finds what a path stands for in a native replay, which `lodestone_native` then does.

use std::path::Path;

use lodestone_cases::{Case, Folder, KTest, Markers, Record, Text};
use lodestone_frontend::Budget;
use lodestone_native::Tools;

use crate::{Error, Result, Sink, environment, job};

pub enum Replayable {
    Tests(Folder, Vec<Record>),
    Cases(Folder, Markers, Vec<(String, Case)>),
}

impl Replayable {
    /// `path` is an output folder, or a test or a case in one. The user's own build can run only tests.
    pub fn open(path: &Path, has_own_build: bool, sink: Sink) -> Result<Replayable> {
        if Folder::is_case(path) {
            if has_own_build {
                return Err(Error::input(
                    "a case needs probes and stubs, so --executable runs only .ktest files",
                ));
            }
            let (folder, markers, case) = Folder::of_case(path)?;
            return Ok(Replayable::Cases(folder, markers, vec![case]));
        }
        let (mut folder, records) = if path.is_dir() {
            let folder = Folder::open(path)?;
            if folder.has_markers() && !has_own_build {
                let markers = folder.markers()?;
                let cases = folder.cases(&markers)?;
                return Ok(Replayable::Cases(folder, markers, cases));
            }
            let records = folder.records()?;
            (folder, records)
        } else {
            KTest::read(path)?;
            let (folder, record) = Folder::of_test(path)?.ok_or_else(|| {
                Error::input(format!(
                    "{} is not in the output folder of the run that wrote it",
                    path.display()
                ))
            })?;
            (folder, vec![record])
        };
        let inherited = environment::inherited(&folder.manifest, sink);
        (folder.manifest.environment).extend(inherited.iter().map(|variable| Text::new(variable)));
        Ok(Replayable::Tests(folder, records))
    }
}

/// For native builds of a folder's program.
pub fn tools(clang: Option<&Path>, budget: Budget) -> Tools {
    Tools {
        clang: clang.map(Into::into),
        builtins: job::builtins(),
        budget,
    }
}
