//! All that is known about an output folder: what the page, the SARIF log and the lcov file share.

use lodestone_cases::{Bug, Gap, GapReason, Manifest, Markers, Place, Profile, Standing, Summary};

use crate::bug::{life_phrases, object_phrase};
use crate::coverage::SourceCoverage;
use crate::route::{Route, Step};
use crate::sources::Sources;

pub struct Results {
    pub manifest: Manifest,
    /// `None` for a run that is still going or was killed.
    pub summary: Option<Summary>,
    pub profile: Profile,
    pub findings: Vec<Finding>,
    /// The names of the tests or cases, in the order in which they were written.
    pub tests: Vec<String>,
    /// `None` when the program could not be loaded.
    pub coverage: Option<SourceCoverage>,
    /// Of a folder that `cover` wrote.
    pub markers: Option<Markers>,
    /// Where each of the functions in `markers` is defined.
    pub marked_places: Vec<Place>,
    /// For each path in `markers`, what is known of why it was not reached. Empty without the program.
    pub obstacles: Vec<Vec<String>>,
    pub sources: Sources,
    /// What could not be read, as sentences.
    pub problems: Vec<String>,
}

impl Results {
    /// Without the marker paths that were not reached, which `markers` has in full.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = &Gap> {
        let gaps = self.summary.iter().flat_map(|summary| &summary.gaps);
        gaps.filter(|gap| gap.reason != GapReason::NotReached)
    }
}

/// The first bug of its kind and place.
pub struct Finding {
    pub bug: Bug,
    pub test: String,
    /// Whether it was seen only under unconstrained state, so that no input may lead to it.
    pub is_fragment: bool,
    pub standing: Standing,
    pub inputs: Vec<String>,
    /// Up to the bug, and without it.
    pub route: Route,
}

impl Finding {
    /// The route's steps, and then the bug.
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        let frames = self.bug.stack.iter().filter(|frame| !frame.library).count();
        let last = Step {
            place: self.bug.place.clone(),
            depth: frames.saturating_sub(1) as u32,
            text: self.bug.message.clone(),
        };
        let steps = self.route.steps.iter().map(|step| Step {
            place: step.place.clone(),
            text: step.text.clone(),
            ..*step
        });
        steps.chain([last])
    }

    /// Where the bug's object began and ended, and where other threads have a part in it.
    pub(crate) fn related(&self) -> Vec<(&Place, String)> {
        let others = self.bug.others.iter().filter(|other| !other.place.library);
        let others = others.map(|other| (&other.place, format!("{} here", other.detail)));
        let Some(object) = &self.bug.object else {
            return others.collect();
        };
        let (made, ended) = life_phrases(object.kind);
        let events = [
            (
                &object.allocated,
                format!("{} {made} here", object_phrase(object)),
            ),
            (&object.freed, format!("it {ended} here")),
        ];
        (events.into_iter())
            .filter_map(|(place, text)| Some((place.as_ref().filter(|at| !at.library)?, text)))
            .chain(others)
            .collect()
    }

    /// Every place that it refers to.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let related = self.related().into_iter().map(|(place, _)| place);
        let steps = self.route.steps.iter().map(|step| &step.place);
        related
            .chain(steps)
            .chain(&self.bug.stack)
            .chain([&self.bug.place])
    }
}
