//! Adds the results of work units to the folder that they were split from.
//!
//! A result counts once, however often its unit ran or it is given.

use std::path::PathBuf;

use lodestone_cases::{Ending, Folder, Kind, Profile, Sealed, Stop, Summary};
use lodestone_search::{Combiner, CoverCombiner, CoverOptions, Findings, Progress, Tests};

use super::checkpoints::{foreign, run_digest};
use super::units::{self, Explored};
use super::{Exploration, Presenter, Work};
use crate::failure::Result;

#[derive(Default)]
pub struct Combined {
    /// How many of the results were new.
    pub added: usize,
    pub summary: Option<Summary>,
}

impl Combined {
    /// A finished run wants no result, and still refuses those of other runs.
    pub fn after_the_end(folder: &Folder, summary: Summary, results: &[PathBuf]) -> Result<Self> {
        let run = run_digest(folder)?;
        for path in results {
            if units::read(path, Kind::Result)?.stamp.run != run {
                return Err(foreign(path, folder.path()));
            }
        }
        Ok(Combined {
            added: 0,
            summary: Some(summary),
        })
    }
}

impl Exploration {
    /// Changes nothing unless all the results can be read and are this run's.
    pub fn combine(
        &mut self,
        work: Work,
        results: &[PathBuf],
        wants_summary: bool,
        presenter: &mut dyn Presenter,
    ) -> Result<Combined> {
        let results = results.iter().map(|path| self.read_own(path, Kind::Result));
        let results = results.collect::<Result<Vec<_>>>()?;
        self.archive.folder.retract_summary()?;
        match work {
            Work::Run(whole) => self.combine_runs(*whole, &results, wants_summary, presenter),
            Work::Cover(cover, whole) => {
                self.combine_covers(&cover, *whole, &results, wants_summary)
            }
        }
    }

    fn combine_runs(
        &mut self,
        whole: Progress,
        results: &[Sealed],
        wants_summary: bool,
        presenter: &mut dyn Presenter,
    ) -> Result<Combined> {
        let (mut combiner, mut combined) = (Combiner::new(whole), Combined::default());
        for result in results {
            if let Explored::Run {
                premise,
                progress,
                tests,
            } = result.body()?
                && combiner.wants(&premise)
            {
                for (test, footprint) in &tests {
                    // Units that ran side by side did not know of each other's tests.
                    if combiner.is_new(&test.ending, footprint)
                        || self.archive.is_new_bug(&test.ending)
                        || (self.options.policy.tests == Tests::All
                            && test.ending != Ending::Unfinished)
                    {
                        self.archive.add(test, footprint.path, presenter)?;
                    }
                }
                combiner.add(&premise, *progress);
                combined.added += 1;
            }
        }
        let whole = combiner.finish(&self.program);
        let stop = match whole.frontier.is_empty() {
            true => Stop::Exhausted,
            false => Stop::Time,
        };
        (self.archive.chronicle).note_coverage(whole.totals.coverage.instructions_covered);
        let summary = self
            .archive
            .summary(stop, whole.totals.clone(), whole.gaps.clone());
        if combined.added > 0 {
            self.archive
                .save(&self.program, &Work::Run(Box::new(whole)))?;
        }
        if wants_summary {
            self.archive
                .close(&summary, Profile::default(), &self.options)?;
            combined.summary = Some(summary);
        }
        Ok(combined)
    }

    fn combine_covers(
        &mut self,
        cover: &CoverOptions,
        whole: Findings,
        results: &[Sealed],
        wants_summary: bool,
    ) -> Result<Combined> {
        let mut combiner = CoverCombiner::new(&self.program, cover, whole)?;
        let mut combined = Combined::default();
        for result in results {
            if let Explored::Cover(part) = result.body()? {
                combined.added += usize::from(combiner.add(*part));
            }
        }
        let mut covered = combiner.finish(self.options.policy.tests);
        self.save_findings(cover, &mut covered)?;
        if wants_summary {
            combined.summary = Some(self.write_cases(covered)?.0);
        }
        Ok(combined)
    }
}
