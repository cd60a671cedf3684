//! What `run` and `cover` found.

use std::path::{Path, PathBuf};

use lodestone_cases::{ReachedFrom, Stop, Summary};

/// The result of a [`Run`](crate::Run) or a [`Cover`](crate::Cover). Its output folder has the rest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// For a run, whether every path was explored. For a cover, whether every marker path was
    /// covered or proved infeasible.
    pub complete: bool,
    /// Whether the job was cancelled before its end. `lodestone resume` goes on with its folder.
    pub cancelled: bool,
    /// One for each kind and line.
    pub bugs: Vec<Bug>,
    /// How many paths ended, normally or in a bug.
    pub paths: u64,
    /// How many tests, or for a cover how many cases, were written.
    pub tests: u64,
    /// The test that reaches the run's [target](crate::Run::target). If a complete run has none, no input does.
    pub target_test: Option<PathBuf>,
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
    /// The test, case or C program that leads to it.
    pub test: PathBuf,
    /// Whether it was seen only under unconstrained state, so that no real input may lead to it.
    pub in_fragment: bool,
    /// Whether the baseline has it too, or a rule suppresses it. Only the bugs of an [`Outcome`] say so.
    pub is_excused: bool,
    /// What its path took for granted, such as the time. If one is wrong, the bug may not happen.
    pub guesses: Vec<String>,
}

impl Bug {
    pub(super) fn new(bug: &lodestone_cases::Bug, test: PathBuf, in_fragment: bool) -> Self {
        Bug {
            kind: bug.kind.name(),
            message: bug.message.clone(),
            file: bug.place.file.clone().into(),
            line: bug.place.line,
            function: bug.place.function.clone(),
            test,
            in_fragment,
            is_excused: false,
            guesses: Vec::from_iter(bug.guesses.iter().map(|guess| guess.detail.clone())),
        }
    }
}

impl Outcome {
    pub(super) fn new(summary: &Summary, folder: &Path) -> Self {
        let bugs = summary.bugs.iter().map(|listed| {
            let in_fragment = listed.reached_from == ReachedFrom::Fragment;
            Bug {
                is_excused: !listed.standing.is_new(),
                ..Bug::new(&listed.bug, folder.join(&listed.test), in_fragment)
            }
        });
        Outcome {
            complete: summary.complete,
            cancelled: summary.stop == Stop::Interrupted,
            bugs: bugs.collect(),
            paths: summary.paths.completed + summary.paths.failed,
            tests: summary.tests,
            target_test: (summary.target.as_ref())
                .and_then(|it| Some(folder.join(it.test.as_ref()?))),
            marker_paths: (summary.marker_paths.as_ref()).map(|paths| (paths.covered, paths.total)),
        }
    }
}
