//! Drops the schedules that add nothing: those that come to a state which another has been in, and those that only
//! reorder threads which do not affect each other. The interpreter makes the same forks in any case, so a decision
//! trace does not depend on any of this.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lodestone_exec::State;
use lodestone_exec::decisions::DecisionTrace;
use lodestone_exec::threads::{Choice, ThreadSet};
use rustc_hash::FxHashMap;

use super::footprints::Footprints;

/// Of the memory limit, for each state that is remembered. That leaves most of it for other things.
const BYTES_PER_VISIT: u64 = 1024;

/// From so many operations on, every thread is tried whenever their number has doubled. So one that never ends
/// cannot keep the others from running.
const LONG_RUN: u64 = 1024;

/// Shared by all the workers of one part of a run. A later part begins with nothing known, and tries every
/// choice that this one had set aside.
pub struct Schedules {
    known: Mutex<Known>,
    most_visits: usize,
    /// Whether something has been learnt since the choices that are set aside were looked at.
    has_news: AtomicBool,
}

#[derive(Default)]
struct Known {
    visits: FxHashMap<u128, Visit>,
    footprints: Footprints,
    set_aside: Vec<(DecisionTrace, Choice)>,
}

struct Visit {
    asleep: ThreadSet,
    operations: u64,
    has_tried_all: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Novelty {
    New,
    /// It has been seen after fewer operations, and so may be in a cycle.
    MayCycle,
    Repeated,
}

impl Schedules {
    pub fn new(max_memory: Option<u64>) -> Self {
        Schedules {
            known: Mutex::default(),
            most_visits: max_memory.map_or(usize::MAX, |limit| (limit / BYTES_PER_VISIT) as usize),
            has_news: AtomicBool::new(false),
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    fn learn(&self, known: &Known, is_news: bool) {
        if is_news && !known.set_aside.is_empty() {
            self.has_news.store(true, Relaxed);
        }
    }

    /// For a state that has just come to a choice.
    pub fn visit(&self, state: &mut State, fingerprint: Option<u128>) -> Novelty {
        let known = &mut *self.known();
        let Some((asleep, uses)) = state.new_choice() else {
            return Novelty::New;
        };
        let news = uses
            .iter()
            .filter(|&&(thread, used)| known.footprints.add_use(thread, used));
        let is_news = news.count() > 0;
        self.learn(known, is_news);
        let is_threaded = state.is_threaded();
        let threads = state.concurrency.as_mut().expect("it has come to a choice");
        let operations = threads.operations();
        let earlier = fingerprint.and_then(|it| known.visits.get(&it));
        // Each cycle has a step to a state that was first seen sooner. Trying every thread there ignores none for ever.
        let may_cycle = is_threaded
            && earlier.is_some_and(|it| operations > it.operations && !it.has_tried_all);
        if earlier.is_some_and(|it| it.asleep.without(asleep).is_empty()) && !may_cycle {
            return Novelty::Repeated;
        }
        let tries_all = may_cycle
            || earlier.is_some_and(|it| it.has_tried_all)
            || (operations >= LONG_RUN && operations.is_power_of_two());
        (threads.advice.is_seen, threads.advice.tries_all) = (true, tries_all);
        let visit = Visit {
            asleep,
            operations: earlier.map_or(operations, |it| it.operations),
            has_tried_all: tries_all,
        };
        if let Some(fingerprint) =
            fingerprint.filter(|_| earlier.is_some() || known.visits.len() < self.most_visits)
        {
            known.visits.insert(fingerprint, visit);
        }
        if may_cycle {
            Novelty::MayCycle
        } else {
            Novelty::New
        }
    }

    /// For a fork that would try further threads. Says whether it is needed now, and otherwise keeps its trace.
    pub fn admit(&self, state: &mut State) -> bool {
        let tries_all = state
            .concurrency
            .as_ref()
            .is_none_or(|it| it.advice.tries_all);
        let Some(choice) = (!tries_all).then(|| state.passed_choice()).flatten() else {
            return true;
        };
        let mut known = self.known();
        let needed = known.footprints.needed(&choice);
        if needed.is_empty() {
            known.set_aside.push((DecisionTrace::of(state), choice));
        } else if let Some(threads) = &mut state.concurrency {
            threads.advice.preferred = needed;
        }
        !needed.is_empty()
    }

    /// For a path that has met a bug or a gap.
    pub fn note_ending(&self, state: &State) {
        if let Some(site) = state.concurrency.as_ref().and_then(|it| it.last_site()) {
            let known = &mut *self.known();
            let is_news = known.footprints.add_ending(site);
            self.learn(known, is_news);
        }
    }

    /// The choices that are needed after all, and how many were looked at.
    pub fn take_needed(&self) -> (Vec<DecisionTrace>, usize) {
        let Known {
            footprints,
            set_aside,
            ..
        } = &mut *self.known();
        self.has_news.store(false, Relaxed);
        let count = set_aside.len();
        let needed = set_aside.extract_if(.., |(_, choice)| !footprints.needed(choice).is_empty());
        (needed.map(|(trace, _)| trace).collect(), count)
    }

    pub fn set_aside(&self) -> Vec<DecisionTrace> {
        self.known()
            .set_aside
            .iter()
            .map(|(trace, _)| trace.clone())
            .collect()
    }
}

/// For a state that was derived. Nothing is known of why it was kept, so it is dropped for no reason of its past.
pub fn trust(state: &mut State) {
    if let Some(threads) = &mut state.concurrency {
        (threads.advice.is_seen, threads.advice.tries_all) = (true, true);
    }
}
