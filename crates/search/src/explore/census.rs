//! Takes stock of a run: what has been counted, and which states are left.
//!
//! Each worker lists its own between two turns, and waits for the others. While all wait, no state
//! moves and no bet is called off, so the lists agree. If one is in a long query the others go back to
//! work, and wait longer the next time.
//!
//! An open bet has two sides that stand for the same paths. The merged states are named, unless they are
//! in debt and scouts are under way. The run itself goes on with both.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Run;
use crate::decisions::{Name, Names};
use crate::findings::{Event, Reporter};
use crate::interpret::Counts;
use crate::merge::{Account, Lessons};
use crate::state::State;
use crate::{Progress, Totals};

const FIRST_PATIENCE: Duration = Duration::from_millis(100);

/// How soon a waiting worker sees that the run has stopped.
const NAP: Duration = Duration::from_millis(5);

/// One worker's part of the stock.
#[derive(Default)]
pub struct Share<'p> {
    pub totals: Totals,
    pub lessons: Lessons,
    pub names: Vec<Name>,
    /// The states that descend from a merge, each with what naming it adds to the counts.
    staked: Vec<(Arc<Account<'p>>, Name, Counts)>,
    pub scouts: Vec<Scouts<'p>>,
}

/// The side of a bet that is ahead of its merged states.
pub struct Scouts<'p> {
    pub account: Arc<Account<'p>>,
    pub names: Vec<Name>,
    pub ended: Counts,
}

impl<'p> Share<'p> {
    /// `taken_back` is the paths below the state that were counted, and will be explored again.
    pub fn add(&mut self, state: &State<'p>, taken_back: Counts) {
        let (name, change) = (Name::of(state), Counts::default() - taken_back);
        match &state.account {
            Some(account) => self.staked.push((account.clone(), name, change)),
            None => {
                self.names.push(name);
                self.totals.add_endings(change);
            }
        }
    }
}

impl<'p> Run<'p> {
    /// No worker may be running.
    pub(super) fn progress(&self, mut shares: Vec<Share<'p>>) -> Progress {
        shares.push(self.pool.share());
        let (mut totals, mut lessons) = (self.totals_with([]), Lessons::default());
        let (mut names, mut conceded) = (Vec::new(), Vec::new());
        for scouts in shares.iter_mut().flat_map(|share| share.scouts.drain(..)) {
            if let Some(ended) = scouts.account.ended_while_open() {
                totals.add_endings(scouts.ended - ended);
                names.extend(scouts.names);
                conceded.push(Arc::as_ptr(&scouts.account));
            }
        }
        for share in shares {
            totals.add(&share.totals);
            lessons.extend(share.lessons);
            names.extend(share.names);
            for (account, name, change) in share.staked {
                let outermost = Arc::as_ptr(Account::outermost(&account));
                if account.stands() && !conceded.contains(&outermost) {
                    totals.add_endings(change);
                    names.push(name);
                }
            }
        }
        totals.statistics.unfinished_paths = names.len() as u64;
        totals.coverage = self.image.edges.summary(self.image.program);
        Progress {
            totals,
            gaps: self.ledger.gaps(),
            frontier: Names(names),
            edges: self.image.edges.sets(),
            bugs: self.ledger.bugs(),
            lessons,
        }
    }
}

#[derive(Default)]
pub struct Census<'p> {
    is_called: AtomicBool,
    meeting: Mutex<Meeting<'p>>,
    ended: Condvar,
}

#[derive(Default)]
struct Meeting<'p> {
    number: u64,
    shares: Vec<Share<'p>>,
    /// Goes up when a meeting fails, and down when one succeeds.
    doublings_of_patience: u32,
}

impl<'p> Census<'p> {
    /// One `Event::Census` follows, unless the run ends first.
    pub fn call(&self) {
        self.is_called.store(true, Relaxed);
    }

    #[inline]
    pub fn is_called(&self) -> bool {
        self.is_called.load(Relaxed)
    }

    /// `began` is when the worker put its work down.
    pub(super) fn attend(
        &self,
        run: &Run<'p>,
        reporter: &Reporter,
        share: Share<'p>,
        began: Instant,
    ) {
        let mut meeting = self.meeting.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_called() {
            return;
        }
        meeting.shares.push(share);
        let number = meeting.number;
        let patience = FIRST_PATIENCE * 2u32.saturating_pow(meeting.doublings_of_patience);
        let arrived = Instant::now();
        let is_whole = meeting.shares.len() == run.options.resources.jobs.get();
        while !is_whole
            && meeting.number == number
            && arrived.elapsed() < patience
            && !(reporter.is_stopping() || reporter.is_over_memory())
        {
            let woken = self.ended.wait_timeout(meeting, NAP);
            meeting = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        if meeting.number != number {
            return;
        }
        let shares = std::mem::take(&mut meeting.shares);
        let change = if is_whole { -1 } else { 1 };
        meeting.doublings_of_patience = meeting.doublings_of_patience.saturating_add_signed(change);
        meeting.number += 1;
        self.is_called.store(false, Relaxed);
        // Sent before any worker goes on, so it follows exactly the tests that it accounts for.
        let progress = is_whole.then(|| Box::new(run.progress(shares)));
        reporter.send(Event::Census(progress, began.elapsed()));
        self.ended.notify_all();
    }
}
