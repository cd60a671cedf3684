//! A worker's turns at fuzzing.

use lodestone_fuzzer as fuzzer;

use super::worker::Worker;
use crate::fuzzing::{Activity, Campaign};
use crate::{Error, Fuzz};

/// After a search that has lost values, fuzzing goes on until it has found nothing for so much work, in about
/// nanoseconds.
const WORK_AFTER_SEARCH: f64 = 1e9;

impl<'p> Worker<'p> {
    /// Whether it fuzzes though it has no path left. That takes a time limit, since the user may be waiting.
    pub(super) fn fuzzes_alone(&self) -> bool {
        let options = self.search.session.options;
        match options.policy.fuzz {
            Fuzz::Only => self.division.is_on(),
            _ => {
                self.division.is_on()
                    && self.index == 0
                    && options.resources.max_time.is_some()
                    && self.engine.machine.most_symbolic_bytes > 0
                    && (options.policy.wants_coverage
                        || self.division.work_without_find() < WORK_AFTER_SEARCH)
                    && self.search.ledger.has_lost_values()
            }
        }
    }

    /// See `Policy::patience`.
    pub(super) fn stop_if_stalled(&mut self, patience: u64) {
        let (session, fuzzing) = (
            self.search.session,
            self.campaign.as_ref().map_or(0, |it| it.work()),
        );
        let (taken, work) = (
            session.image.edges.taken_count(),
            self.engine.machine.work() + fuzzing,
        );
        if taken > self.last_gain.0 {
            self.last_gain = (taken, work);
        } else if work - self.last_gain.1 > patience.max(self.last_gain.1) {
            session.monitor.stop(lodestone_cases::Stop::Time);
        }
    }

    pub(super) fn fuzz(&mut self, activity: Activity) -> Result<(), Error> {
        match (
            self.try_to_fuzz(activity),
            self.search.session.options.policy.fuzz,
        ) {
            (Ok(()), _) => Ok(()),
            (Err(error), Fuzz::Only) => Err(Error::Fuzzer(error)),
            (Err(error), _) => {
                if self.search.fuzzing.is_first_failure() {
                    (self.engine.reporter)
                        .warn(format!("the run goes on without fuzzing: {error}"));
                }
                self.division.turn_off();
                Ok(())
            }
        }
    }

    fn try_to_fuzz(&mut self, activity: Activity) -> fuzzer::Result<()> {
        if self.campaign.is_none() {
            self.campaign = Campaign::start(&self.search.fuzzing, self.index)?.map(Box::new);
            self.frontier.offer_models(&mut self.engine);
        }
        let Some(campaign) = &mut self.campaign else {
            self.division.turn_off();
            return Ok(());
        };
        let (session, before) = (self.search.session, campaign.work());
        let taken = session.image.edges.taken_count();
        if !campaign.take_turn(activity, &mut self.engine.reporter)? {
            self.division.pass(activity);
        }
        self.division.has_mutated = campaign.runs() > 0;
        (self.division).charge(
            activity,
            campaign.work() - before,
            session.image.edges.taken_count() - taken,
        );
        // The search counts such a bug as a path when it is the first to report it, and now cannot be.
        if session.options.policy.fuzz == Fuzz::Auto {
            let failed = &mut self.engine.machine.counts.failed;
            *failed = failed.wrapping_add(campaign.take_recovered());
        }
        Ok(())
    }
}
