//! Whether a case's native run took its recorded marker paths and ended as recorded.

use lodestone_cases::{Case, CaseEnding, Markers, Start};
use lodestone_report::{case_ending_phrase, count, grouped, marker_path_phrase};

use crate::Observed;

/// The start of `struct progress` in `c/progress.c`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub taken: i32,
    pub event: i32,
    pub path: i32,
}

const STOPPED: i32 = 1;
const RETURNED: i32 = 2;
const EXITED: i32 = 3;
const STRAYED: i32 = 4;

#[derive(Debug)]
pub enum Verdict {
    AsRecorded,
    /// After so many marker paths that were as recorded, it did something else.
    Parted {
        taken: usize,
        instead: Instead,
    },
    /// It parted, but needs this, which we cannot arrange.
    Unreplayable(&'static str),
}

#[derive(Debug)]
pub enum Instead {
    Path(u32),
    Returned,
    Ended(Observed),
}

impl Verdict {
    pub(crate) fn new(
        case: &Case,
        progress: Progress,
        observed: Observed,
        unmet_need: Option<&'static str>,
    ) -> Self {
        let taken = progress.taken as usize;
        let is_program = matches!(case.start, Start::Program(_));
        let has_ended_well = match &case.ending {
            _ if progress.event == STRAYED => false,
            CaseEnding::Stop => progress.event == STOPPED,
            CaseEnding::Return => progress.event == RETURNED,
            CaseEnding::Exit(status) => {
                (is_program || progress.event == EXITED)
                    && observed == Observed::Exit((*status).into())
            }
            CaseEnding::Bug(bug) => observed.is_symptom_of(bug.kind),
        };
        if has_ended_well && taken == case.markers.len() {
            return Verdict::AsRecorded;
        }
        let instead = match progress.event {
            STRAYED => Instead::Path(progress.path as u32),
            RETURNED => Instead::Returned,
            _ => Instead::Ended(observed),
        };
        unmet_need.map_or(Verdict::Parted { taken, instead }, Verdict::Unreplayable)
    }
}

impl Instead {
    /// Says where the case parted from its record.
    pub fn explain(&self, taken: usize, case: &Case, markers: &Markers) -> String {
        let expected = match case.markers.get(taken) {
            Some(&path) => marker_path_phrase(markers, path),
            None => case_ending_phrase(&case.ending),
        };
        let instead = match self {
            Instead::Path(path) => format!("it took {}", marker_path_phrase(markers, *path)),
            Instead::Returned => "it returned".into(),
            Instead::Ended(observed) => observed.to_string(),
        };
        format!(
            "after {} of {}, expected {expected}, but {instead}",
            grouped(taken as u64),
            count(case.markers.len() as u64, "marker path")
        )
    }
}
