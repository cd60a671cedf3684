//! Decides which of a trial's faults are worth an inquiry, and reports those that are the library's.

use std::sync::atomic::Ordering::Relaxed;

use lodestone_cases::{BugKind, Stop};
use lodestone_fuzzer::is_worth_a_try;
use lodestone_interface::{Sequence, Shape};

use super::Finding;
use super::blame::{Blame, Inquiry};
use super::trial::{Failure, Outcome, Trial};
use super::worker::Worker;
use crate::Event;

impl Worker<'_> {
    /// Says whether its last fault needs no more looking at.
    pub fn inquire(&mut self, sequence: &Sequence, trial: &Trial) -> bool {
        let is_valid = !matches!(trial.outcome, Outcome::Misused);
        let settled = trial
            .failures
            .iter()
            .filter(|_| is_valid)
            .map(|it| self.inquire_into(sequence, it));
        Vec::from_iter(settled).pop().unwrap_or(false) && matches!(trial.outcome, Outcome::Failed)
    }

    fn inquire_into(&mut self, sequence: &Sequence, failure: &Failure) -> bool {
        let (shared, identity) = (self.shared, failure.bug.identity());
        {
            let results = &mut *shared.results();
            if results.reported.contains(&identity) || !shared.driver.wanted.has(failure.bug.kind) {
                return failure.bug.kind != BugKind::Uninitialised;
            }
            // What has often been the caller's fault is looked at ever more seldom.
            let sightings = results.sightings.entry(identity.clone()).or_default();
            *sightings += 1;
            if !is_worth_a_try(*sightings) {
                return false;
            }
        }
        let mut inquiry = Inquiry::new(shared.driver, sequence.clone(), failure.clone());
        let blame = inquiry.conclude();
        tracing::trace!(?blame, place = ?failure.bug.place, inquiry.work, "a fault is looked into");
        self.work += inquiry.work;
        for &(function, position) in &inquiry.never_null {
            shared.guidance.never_null[function].fetch_or(1 << position, Relaxed);
        }
        let mut finding = Finding {
            bug: inquiry.failure.bug,
            sequence: inquiry.sequence,
            doubt: None,
        };
        let mut results = shared.results();
        if matches!(blame, Blame::Doubtful(_)) {
            let numbers = finding
                .sequence
                .arguments(shared.driver.api)
                .filter(|it| matches!(it.1, Shape::Number(_)));
            let last = inquiry.failure.call;
            let numbers = numbers.filter(|it| it.0.0 == last || it.2.number > 0);
            (results.unchecked_numbers)
                .extend(numbers.map(|it| (finding.sequence.calls[it.0.0].function, it.0.1)));
        }
        match blame {
            Blame::Caller => return false,
            Blame::Doubtful(reason) => {
                finding.doubt = Some(reason);
                let is_new = results
                    .doubtful
                    .iter()
                    .all(|it| it.bug.identity() != identity);
                results.doubtful.extend(is_new.then_some(finding));
                return false;
            }
            Blame::Library if results.reported.insert(identity) => {
                drop(results);
                let session = shared.driver.session;
                if session.options.policy.stop_on.contains(&finding.bug.kind) {
                    session.monitor.stop(Stop::FirstBug);
                }
                self.sender.send(Event::Finding(Box::new(finding)));
            }
            Blame::Library => {}
        }
        true
    }
}
