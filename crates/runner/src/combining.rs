//! Adds the results of work units to the folder that they were split from.
//!
//! A result counts once, however often its unit ran or it is given.

use std::path::{Path, PathBuf};

use lodestone_cases::{Ending, Folder, Kind, Profile, Sealed, Stop, Summary};
use lodestone_search::{Combiner, CoverCombiner, CoverOptions, Findings, Progress, Tests};

use crate::checkpoints::{foreign, run_digest};
use crate::event::Listener;
use crate::exploration::{Context, Work};
use crate::units::{self, Explored};
use crate::{Exploration, Limits, Reopened, Result, Sink, reopen};

#[derive(Default)]
pub struct Combined {
    /// How many of the results were new.
    pub added: usize,
    pub summary: Option<Summary>,
}

/// Changes nothing unless all the results can be read and are of the folder's run.
pub fn combine(
    folder: &Path,
    clang: Option<PathBuf>,
    results: &[PathBuf],
    wants_summary: bool,
    mut sink: Sink,
) -> Result<Combined> {
    let Exploration { mut context, work } = match reopen(folder, clang, &Limits::default(), sink)? {
        Reopened::Finished(folder, summary) => return after_the_end(&folder, *summary, results),
        Reopened::Unfinished(exploration) => *exploration,
    };
    let results = results
        .iter()
        .map(|path| context.read_own(path, Kind::Result));
    let results = results.collect::<Result<Vec<_>>>()?;
    context.archive.folder.retract_summary()?;
    match work {
        Work::Run(whole) => context.combine_runs(*whole, &results, wants_summary, &mut sink),
        Work::Cover(cover, whole) => {
            context.combine_covers(&cover, *whole, &results, wants_summary, &mut sink)
        }
    }
}

/// A finished run wants no result, and still refuses those of other runs.
fn after_the_end(folder: &Folder, summary: Summary, results: &[PathBuf]) -> Result<Combined> {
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

impl Context {
    fn combine_runs(
        &mut self,
        whole: Progress,
        results: &[Sealed],
        wants_summary: bool,
        listener: &mut dyn Listener,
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
                        self.archive.add(&self.program, test, footprint, listener)?;
                    }
                }
                combiner.add(&premise, *progress);
                combined.added += 1;
            }
        }
        let whole = combiner.finish(&self.program);
        let stop = match whole.frontier.is_empty() {
            true => Stop::Exhausted,
            false if self.archive.has_reached_target() => Stop::Target,
            false => Stop::Time,
        };
        (self.archive.timeline).note_coverage(whole.totals.coverage.instructions_covered);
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
        listener: &mut dyn Listener,
    ) -> Result<Combined> {
        let mut combiner = CoverCombiner::new(&self.program, cover, whole)?;
        let mut combined = Combined::default();
        for result in results {
            if let Explored::Cover(part) = result.body()? {
                combined.added += usize::from(combiner.add(*part));
            }
        }
        let mut covered = combiner.finish(self.options.policy.tests);
        self.save_findings(cover, &covered)?;
        if wants_summary {
            // No unit does this part, which ends when it stalls.
            let interface = match covered.stop {
                Stop::Exhausted => {
                    self.search_for_bugs(cover, &mut covered, Default::default(), listener)?
                }
                _ => None,
            };
            combined.summary = Some(self.write_cases(covered, interface, listener)?.0);
        }
        Ok(combined)
    }
}
