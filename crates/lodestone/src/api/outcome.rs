//! What `run` and `cover` found.

use std::path::{Path, PathBuf};

use lodestone_cases::{Folder, ReachedFrom};

use super::{Error, error};
use crate::failure::Failure;

/// The result of a [`Run`](crate::Run) or a [`Cover`](crate::Cover). Its output folder has the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// For a run, whether every path was explored. For a cover, whether every marker path was
    /// covered or proved infeasible.
    pub complete: bool,
    /// One for each kind and line.
    pub bugs: Vec<Bug>,
    /// How many paths ended, normally or in a bug.
    pub paths: u64,
    /// How many tests, or for a cover how many cases, were written.
    pub tests: u64,
    /// For a cover, how many marker paths were covered, and how many there are.
    pub marker_paths: Option<(u64, u64)>,
}

/// A bug, at the innermost place in your own code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bug {
    /// Its name in reports, such as `out-of-bounds`.
    pub kind: &'static str,
    /// What happens on the test's input.
    pub message: String,
    /// As the compiler was given it. Empty without debug information.
    pub file: PathBuf,
    /// Counted from one; zero when unknown.
    pub line: u32,
    /// The function that the line is in.
    pub function: String,
    /// The test or case that leads to it.
    pub test: PathBuf,
    /// Whether it was seen only under unconstrained state, so that no real input may lead to it.
    pub in_fragment: bool,
}

impl Outcome {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let summary = Folder::open(folder).and_then(|folder| folder.summary());
        let summary = (summary.map_err(error)?)
            .ok_or_else(|| error(Failure::internal("the run left no summary")))?;
        let bugs = summary.bugs.into_iter().map(|listed| Bug {
            kind: listed.bug.kind.name(),
            message: listed.bug.message,
            file: listed.bug.place.file.into(),
            line: listed.bug.place.line,
            function: listed.bug.place.function,
            test: folder.join(listed.test),
            in_fragment: listed.reached_from == ReachedFrom::Fragment,
        });
        Ok(Outcome {
            complete: summary.complete,
            bugs: bugs.collect(),
            paths: summary.paths.completed + summary.paths.failed,
            tests: summary.tests,
            marker_paths: summary
                .marker_paths
                .map(|paths| (paths.covered, paths.total)),
        })
    }
}
