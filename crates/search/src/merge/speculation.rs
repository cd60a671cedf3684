//! Under `auto` a merge is a bet, which can be called off.
//!
//! A merged state does the work of many, but each of its queries is dearer. Every turn of a state
//! that descends from a merge is charged to that merge's loop, and credited with what the paths that
//! it stands for would have cost one by one. A loop in debt opens no more regions, and its states get
//! less of the worker's time. A bet is called off when scouts have explored the same paths one by one
//! first, or when the debt is deep, and then the region's root runs again. Either way its descendants
//! are dropped and their paths are taken off the counts, so no path is lost or counted twice.
//! A name belongs to no bet, so evicting a descendant makes the bet final.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lodestone_solver::Terms;

use super::policy::LoopId;
use super::region::Region;
use crate::interpret::{Counts, Machine, Step};
use crate::parcel::Parcel;
use crate::search::Waiting;
use crate::state::State;

/// About what a symbolic decision costs on a path that was never merged, in nanoseconds.
const WORK_PER_DECISION: u64 = 500;

/// About what it costs to run a region and to keep its root.
const WORK_PER_NODE: f64 = 1000.0;
const WORK_PER_ACCOUNT: f64 = 100_000.0;

/// These amounts of work are in about nanoseconds too.
const FIRST_PATIENCE: u64 = 100_000_000;
const MOST_A_QUERY_IS_WORTH: f64 = 2e9;
const DEEPEST_DEBT: f64 = 1e10;
const WORK_PER_TURN: u64 = 10_000_000;

const INSTRUCTIONS_PER_SETTLEMENT: u64 = 256;

/// One region's bet, shared by all its descendants on all workers.
pub struct Account<'p> {
    id: LoopId,
    outer: Option<Arc<Account<'p>>>,
    is_called_off: AtomicBool,
    /// Like `is_called_off` it is set under the lock of the stake, and only one of them ever is.
    is_final: AtomicBool,
    has_scouts: AtomicBool,
    /// The most work that one of its queries may take.
    patience: AtomicU64,
    /// The region's root, and the paths that have ended since. `None` once it is called off.
    stake: Mutex<Option<(Parcel<'p>, Counts)>>,
}

impl<'p> Account<'p> {
    pub fn is_called_off(&self) -> bool {
        self.is_called_off.load(Relaxed)
    }

    /// Whether it can still go either way.
    pub fn is_open(&self) -> bool {
        !self.is_called_off() && !self.is_final.load(Relaxed)
    }

    /// Whether neither this bet nor one around it has been called off.
    pub fn stands(&self) -> bool {
        !self.is_called_off() && self.outer.as_deref().is_none_or(Account::stands)
    }

    /// The paths that its merged states have ended, if it is open.
    pub fn ended_while_open(&self) -> Option<Counts> {
        let stake = self.stake();
        Some(stake.as_ref().filter(|_| self.is_open())?.1)
    }

    /// Makes this bet and those around it final, and says whether none had been called off.
    pub fn make_final(&self) -> bool {
        self.outer.as_deref().is_none_or(Account::make_final) && {
            let stake = self.stake();
            self.is_final.store(stake.is_some(), Relaxed);
            stake.is_some()
        }
    }

    /// The outermost bet behind this one. Its root was never merged.
    pub fn outermost(account: &Arc<Self>) -> &Arc<Self> {
        std::iter::successors(Some(account), |account| account.outer.as_ref())
            .last()
            .unwrap_or(account)
    }

    /// A copy of the root, and whether it is the first that scouts have asked for.
    pub fn root_for_scouts(&self, terms: &mut Terms) -> Option<(Waiting<'p>, bool)> {
        Some((
            self.stake().as_ref()?.0.unpack(terms),
            !self.has_scouts.swap(true, Relaxed),
        ))
    }

    fn stake(&self) -> MutexGuard<'_, Option<(Parcel<'p>, Counts)>> {
        self.stake.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// From the innermost outwards.
fn accounts<'a, 'p>(first: &'a Option<Arc<Account<'p>>>) -> impl Iterator<Item = &'a Account<'p>> {
    std::iter::successors(first.as_deref(), |account| account.outer.as_deref())
}

impl Counts {
    /// About how many nanoseconds this takes, apart from the solver's searches.
    fn work(self) -> u64 {
        self.instructions + WORK_PER_DECISION * self.decisions
    }
}

impl<'p> Machine<'p> {
    /// All the worker's work so far, in about nanoseconds. Unlike time, it is the same in every run.
    pub fn work(&mut self) -> u64 {
        self.counts.work() + self.solver.work()
    }

    pub(super) fn open_account(
        &mut self,
        region: &Region<'p>,
        id: LoopId,
        results: &mut [Waiting<'p>],
    ) {
        self.merging.lessons.record(id).credit -=
            WORK_PER_ACCOUNT + WORK_PER_NODE * region.tree.len() as f64;
        // An outer bet on the same loop can call this one off too, which keeps the chain short.
        if accounts(&region.root.account).any(|account| account.id == id) {
            return;
        }
        let stake = (
            Parcel::pack(&region.root, &self.terms),
            (self.counts - region.counts_at_start).endings(),
        );
        let account = Arc::new(Account {
            id,
            outer: region.root.account.clone(),
            is_called_off: AtomicBool::new(false),
            is_final: AtomicBool::new(false),
            has_scouts: AtomicBool::new(false),
            patience: AtomicU64::new(FIRST_PATIENCE),
            stake: Mutex::new(Some(stake)),
        });
        for state in results {
            state.account = Some(account.clone());
        }
    }

    /// Runs a state, and settles up with the merges that it descends from.
    #[inline]
    pub(super) fn run_on_account(&mut self, state: &mut State<'p>, fuel: u64) -> Step {
        if state.account.is_none() {
            return self.run(state, fuel);
        }
        let (deadline, start) = (self.counts.instructions + fuel, self.work());
        loop {
            self.run_and_settle(state, fuel.min(INSTRUCTIONS_PER_SETTLEMENT))?;
            if self.counts.instructions >= deadline
                || self.must_pause()
                || self.work() - start > WORK_PER_TURN
            {
                return Ok(());
            }
        }
    }

    /// A query that outlasts both the bet's patience and what it would cost path by path is cut
    /// short, so that other states get their turns.
    /// That puts its loop in debt. It is asked again later, with twice the patience.
    fn run_and_settle(&mut self, state: &mut State<'p>, fuel: u64) -> Step {
        let worth = (state.weight * WORK_PER_DECISION as f64).min(MOST_A_QUERY_IS_WORTH) as u64;
        let patience = state
            .account
            .as_ref()
            .map(|account| account.patience.load(Relaxed).max(worth));
        let (before, work) = (self.counts, self.solver.work());
        self.solver.limit_work(patience);
        let outcome = self.run(state, fuel);
        let was_cut_short = self.solver.is_over_work_limit();
        if let Some(account) = state.account.as_ref().filter(|_| was_cut_short) {
            account
                .patience
                .store(patience.unwrap_or_default().saturating_mul(2), Relaxed);
        }
        self.solver.limit_work(None);

        let spent = self.counts - before;
        let gain = (state.weight - 1.0) * spent.work() as f64 - (self.solver.work() - work) as f64;
        for account in accounts(&state.account) {
            let record = self.merging.lessons.record(account.id);
            record.credit = (record.credit + gain).min(if was_cut_short { -1.0 } else { f64::MAX });
        }
        if spent.endings() != Counts::default() {
            self.enter(&state.account, spent.endings());
        }
        outcome
    }

    /// Whether the merges behind a state have cost more than they saved, as far as can be told.
    pub fn is_in_debt(&mut self, account: &Account<'p>) -> bool {
        std::iter::successors(Some(account), |account| account.outer.as_deref())
            .any(|account| self.merging.lessons.record(account.id).credit < 0.0)
    }

    /// Adds paths that were just counted to each bet, or uncounts them if one is already off.
    fn enter(&mut self, first: &Option<Arc<Account<'p>>>, endings: Counts) {
        for account in accounts(first) {
            match &mut *account.stake() {
                Some((_, ended)) => *ended += endings,
                None => return self.counts = self.counts - endings,
            }
        }
    }

    /// Uncounts paths that will be run again.
    pub(super) fn take_back(&mut self, state: &State<'p>, endings: Counts) {
        let negated = Counts::default() - endings;
        self.counts += negated;
        self.enter(&state.account, negated);
    }

    /// Gives the root and the paths that had ended since, if the bet was open.
    fn call_off(&mut self, account: &Account<'p>) -> Option<(Parcel<'p>, Counts)> {
        self.merging.lessons.record(account.id).ban();
        let mut stake = account.stake();
        account.is_open().then(|| {
            account.is_called_off.store(true, Relaxed);
            self.reporter.profiler.of_loop(account.id).called_off = true;
            stake.take()
        })?
    }

    /// Counts the paths of scouts that have all ended, in place of the merged states'.
    pub fn concede_to_scouts(&mut self, account: &Account<'p>, scouted: Counts) {
        if let Some((_, ended)) = self.call_off(account) {
            self.counts += scouted - ended;
        }
    }

    /// Whether the state is to be dropped. If it is the first to find a debt too deep, the root is spawned.
    pub(super) fn retreats(&mut self, state: &State<'p>) -> bool {
        if accounts(&state.account).any(|account| account.is_called_off()) {
            return true;
        }
        let Some(lost) = accounts(&state.account)
            .filter(|account| account.is_open())
            .filter(|account| self.merging.lessons.record(account.id).credit < -DEEPEST_DEBT)
            .last()
        else {
            return false;
        };
        if let Some((root, ended)) = self.call_off(lost) {
            let root = root.unpack(&mut self.terms);
            self.take_back(&root, ended);
            self.spawned.push(root);
        }
        lost.is_called_off()
    }
}
