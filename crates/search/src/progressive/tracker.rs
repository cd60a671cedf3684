//! What the workers have found so far, and the final choice among their cases.
//!
//! A path counts for the first of the four strategies that has a confirmed case of it, and the chosen
//! cases include one of that strategy.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cranelift_entity::PrimaryMap;
use lodestone_cases::{
    Bug, BugIdentity, BugKind, Case, CaseEnding, Grounds, Markers, PathStatus, Start, Stop,
};
use lodestone_ir::FunctionId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::Analysis;
use super::findings::{Agenda, Findings};
use super::{CoverBug, CoverProgress, Covered, FoundCase};
use crate::{Tests, Totals};
use lodestone_exec::code::Site;

pub struct Tracker {
    /// Whether each path is wanted, and neither covered nor infeasible.
    open: Vec<AtomicBool>,
    open_in: PrimaryMap<FunctionId, AtomicU32>,
    results: Mutex<Results>,
}

#[derive(Default)]
struct Results {
    statuses: Vec<PathStatus>,
    cases: Vec<Case>,
    bugs: Vec<CoverBug>,
    bug_positions: FxHashMap<BugIdentity, usize>,
    /// The faults that have a case, and whether the whole program reaches them.
    faults: FxHashSet<(BugKind, Site, bool)>,
    totals: Totals,
    agenda: Agenda,
}

fn is_whole_program(case: &Case) -> bool {
    matches!(case.start, Start::Program(_))
}

impl Tracker {
    pub fn new(analysis: &Analysis, mut from: Findings) -> Tracker {
        let numbers = 0..analysis.paths.len() as u32;
        let tracker = Tracker {
            open: numbers
                .map(|path| analysis.is_wanted(path).into())
                .collect(),
            open_in: (analysis.program.functions.keys().map(|_| 0.into())).collect(),
            results: Mutex::new(Results {
                statuses: vec![PathStatus::NotReached; analysis.paths.len()],
                agenda: std::mem::take(&mut from.agenda),
                ..Results::default()
            }),
        };
        for ((function, _), open) in analysis.paths.iter().zip(&tracker.open) {
            tracker.open_in[*function].fetch_add(open.load(Relaxed).into(), Relaxed);
        }
        let statuses = from.statuses.clone();
        tracker.absorb(analysis, from);
        // A part is told what is covered, and not by which cases.
        for (path, status) in (0..).zip(statuses) {
            if let PathStatus::Covered(_) = status {
                tracker.results().statuses[path as usize] = status;
                tracker.close(analysis, path);
            }
        }
        tracker
    }

    /// Adds the cases, the proofs and the counts.
    pub fn absorb(&self, analysis: &Analysis, other: Findings) {
        let bugs = other.bugs.into_iter();
        let mut bugs: FxHashMap<usize, CoverBug> = bugs.map(|bug| (bug.case, bug)).collect();
        for (index, case) in other.cases.into_iter().enumerate() {
            let bug = bugs.remove(&index);
            self.keep(analysis, &case, bug.map(|found| (found.bug, found.grounds)));
        }
        for (path, status) in (0..).zip(other.statuses) {
            if status == PathStatus::Infeasible {
                self.rule_out(analysis, path);
            }
        }
        self.count(&other.totals);
    }

    pub fn findings(&self) -> Findings {
        let results = self.results();
        Findings {
            totals: results.totals.clone(),
            statuses: results.statuses.clone(),
            cases: results.cases.clone(),
            bugs: results.bugs.clone(),
            agenda: results.agenda.clone(),
        }
    }

    pub fn markers(&self, analysis: &Analysis) -> Markers {
        analysis.markers(&self.results().statuses)
    }

    pub fn with_agenda<T>(&self, action: impl FnOnce(&mut Agenda) -> T) -> T {
        action(&mut self.results().agenda)
    }

    fn results(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_open(&self, path: u32) -> bool {
        self.open[path as usize].load(Relaxed)
    }

    pub fn open_in(&self, function: FunctionId) -> u32 {
        self.open_in[function].load(Relaxed)
    }

    pub fn has_open_paths(&self) -> bool {
        self.open_in.keys().any(|id| self.open_in(id) > 0)
    }

    fn close(&self, analysis: &Analysis, path: u32) {
        if self.open[path as usize].swap(false, Relaxed) {
            self.open_in[analysis.paths[path as usize].0].fetch_sub(1, Relaxed);
        }
    }

    pub fn rule_out(&self, analysis: &Analysis, path: u32) {
        let status = &mut self.results().statuses[path as usize];
        if *status == PathStatus::NotReached {
            *status = PathStatus::Infeasible;
            self.close(analysis, path);
        }
    }

    /// Whether a case of this fault would say nothing new.
    pub fn has_fault(&self, kind: BugKind, site: Site, from_entry: bool) -> bool {
        let faults = &self.results().faults;
        faults.contains(&(kind, site, true)) || faults.contains(&(kind, site, from_entry))
    }

    /// Keeps a confirmed case if it adds anything, and says whether it did. `fault` is that of its bug.
    pub fn add(
        &self,
        analysis: &Analysis,
        found: &FoundCase,
        fault: Option<(BugKind, Site)>,
    ) -> bool {
        let fault = fault.map(|(kind, site)| (kind, site, is_whole_program(&found.case)));
        self.results().faults.extend(fault);
        self.keep(analysis, &found.case, found.bug.clone())
    }

    fn keep(&self, analysis: &Analysis, case: &Case, bug: Option<(Bug, Grounds)>) -> bool {
        let results = &mut *self.results();
        let mut adds = false;
        for &path in &case.markers {
            let status = &mut results.statuses[path as usize];
            if !matches!(*status, PathStatus::Covered(by) if by <= case.strategy)
                && analysis.is_wanted(path)
            {
                debug_assert_ne!(*status, PathStatus::Infeasible, "a proof was wrong");
                *status = PathStatus::Covered(case.strategy);
                self.close(analysis, path);
                adds = true;
            }
        }
        if let Some((bug, grounds)) = bug {
            let from_entry = is_whole_program(case);
            let next = results.bugs.len();
            let position = *results.bug_positions.entry(bug.identity()).or_insert(next);
            let found = CoverBug {
                bug,
                case: results.cases.len(),
                grounds,
            };
            let replaces =
                |old: &CoverBug| from_entry && !is_whole_program(&results.cases[old.case]);
            if position == next {
                results.bugs.push(found);
                adds = true;
            } else if replaces(&results.bugs[position]) {
                results.bugs[position] = found;
                adds = true;
            }
        }
        if adds {
            results.cases.push(case.clone());
        }
        adds
    }

    pub fn count(&self, totals: &Totals) {
        self.results().totals.add(totals);
    }

    pub fn progress(&self, analysis: &Analysis) -> CoverProgress {
        let results = self.results();
        let mut progress = CoverProgress {
            bugs: results.bugs.len() as u64,
            ..CoverProgress::default()
        };
        for (_, status) in (0..)
            .zip(&results.statuses)
            .filter(|(path, _)| analysis.is_wanted(*path))
        {
            progress.total += 1;
            progress.covered += u64::from(matches!(status, PathStatus::Covered(_)));
            progress.infeasible += u64::from(*status == PathStatus::Infeasible);
        }
        progress
    }

    /// Chooses greedily, for each strategy in turn: cases that run to their end before those that
    /// are cut off, and then the longest, which keep the most of the processor's context.
    pub fn finish(&self, analysis: &Analysis, tests: Tests, stop: Stop) -> Covered {
        let findings = self.findings();
        let mut results = std::mem::take(&mut *self.results());
        let mut cases: Vec<(usize, Case)> = results.cases.into_iter().enumerate().collect();
        cases.sort_by_key(|(_, case)| {
            let is_cut = matches!(case.ending, CaseEnding::Stop | CaseEnding::Bug(_));
            (case.strategy, is_cut, Reverse(case.markers.len()))
        });
        let with_bugs: FxHashSet<usize> = results.bugs.iter().map(|bug| bug.case).collect();
        let mut remains: Vec<bool> = (0..analysis.paths.len() as u32)
            .map(|p| analysis.is_wanted(p))
            .collect();
        cases.retain(|(index, case)| {
            let mut adds = false;
            for &path in &case.markers {
                adds |= std::mem::take(&mut remains[path as usize]);
            }
            with_bugs.contains(index) || tests == Tests::All || (adds && tests != Tests::None)
        });
        let positions: FxHashMap<usize, usize> =
            cases.iter().map(|(old, _)| *old).zip(0..).collect();
        (results.bugs.iter_mut()).for_each(|bug| bug.case = positions[&bug.case]);
        results.totals.coverage = analysis.coverage(&results.statuses);
        Covered {
            stop,
            markers: analysis.markers(&results.statuses),
            cases: cases.into_iter().map(|(_, case)| case).collect(),
            bugs: results.bugs,
            totals: results.totals,
            findings,
        }
    }
}
