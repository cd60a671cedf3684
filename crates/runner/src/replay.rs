//! Finds what a path stands for in a native replay, which `lodestone_native` then does.

use std::collections::HashSet;
use std::path::Path;

use lodestone_cases::{Case, CaseEnding, Folder, KTest, Markers, Record, Start, Text};

use crate::{Error, Result, Sink, environment};

pub enum Replayable {
    Tests(Folder, Vec<Record>),
    /// With the tests of bugs that no case has.
    Cases(Folder, Markers, Vec<(String, Case)>, Vec<Record>),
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
            return Ok(Replayable::Cases(folder, markers, vec![case], Vec::new()));
        }
        let (mut folder, records) = if path.is_dir() {
            let folder = Folder::open(path)?;
            if folder.has_markers() && !has_own_build {
                let markers = folder.markers()?;
                let cases = folder.cases(&markers)?;
                let of_programs = cases
                    .iter()
                    .filter(|(_, case)| matches!(case.start, Start::Program(_)));
                let in_cases =
                    HashSet::<_>::from_iter(of_programs.filter_map(
                        |(_, case)| match &case.ending {
                            CaseEnding::Bug(bug) => Some(bug.identity()),
                            _ => None,
                        },
                    ));
                let mut records = folder.records()?;
                records.retain(|it| {
                    it.bug(&folder.manifest)
                        .is_some_and(|bug| !in_cases.contains(&bug.identity()))
                });
                return Ok(Replayable::Cases(folder, markers, cases, records));
            }
            let mut records = folder.records()?;
            records.retain(|record| !record.is_doubtful());
            (folder, records)
        } else {
            if path.extension().is_none_or(|it| it != "c") {
                KTest::read(path)?;
            }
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
