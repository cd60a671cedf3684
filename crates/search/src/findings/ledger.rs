//! What all workers record in one place: the bugs and gaps so far, and whether to stop.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use lodestone_cases::{BugKind, Gap, GapReason, Place, Profile, Stop, Test};
use lodestone_solver::Exchange;
use rustc_hash::FxHashSet;

use super::profile::Profiler;
use crate::code::Site;
use crate::image::Image;
use crate::{Footprint, Note, Progress};

pub enum Event {
    Test(Test, Footprint),
    Gap(Gap),
    Note(Note),
    Output(u32, Vec<u8>),
    /// How far the run has come, if all the workers could say, and for how long that held them up.
    Census(Option<Box<Progress>>, Duration),
}

#[derive(Default)]
pub struct Ledger {
    bugs: Mutex<FxHashSet<(BugKind, Place)>>,
    gaps: Mutex<BTreeMap<(GapReason, Place, String), u64>>,
    stop: OnceLock<Stop>,
    /// What the workers that have ended counted.
    profiler: Mutex<Profiler>,
    /// Moves on at even intervals. A worker that sees it move takes a sample of where it is.
    pub clock: AtomicU64,
    /// Set with `stop`. The solvers watch it too.
    pub stopping: Arc<AtomicBool>,
    /// Set when memory has run out, until the workers have made room. It interrupts whatever they do.
    pub is_over_memory: Arc<AtomicBool>,
    pub exchange: Arc<Exchange>,
}

impl Ledger {
    /// Of a run that goes on from an earlier one.
    pub fn after(earlier: &Progress) -> Ledger {
        let entry = |gap: &Gap| {
            (
                (gap.reason, gap.place.clone(), gap.detail.clone()),
                gap.count,
            )
        };
        Ledger {
            bugs: Mutex::new(earlier.bugs.iter().cloned().collect()),
            gaps: Mutex::new(earlier.gaps.iter().map(entry).collect()),
            ..Ledger::default()
        }
    }

    pub fn bugs(&self) -> Vec<(BugKind, Place)> {
        let bugs = self.bugs.lock().unwrap_or_else(PoisonError::into_inner);
        bugs.iter().cloned().collect()
    }

    /// The first reason is the one that counts.
    pub fn stop(&self, reason: Stop) {
        self.stop.get_or_init(|| reason);
        self.stopping.store(true, Relaxed);
    }

    pub fn stop_reason(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    pub fn profile(&self, image: &Image) -> Profile {
        let profiler = self.profiler.lock().unwrap_or_else(PoisonError::into_inner);
        profiler.profile(image)
    }

    pub fn gaps(&self) -> Vec<Gap> {
        let gaps = self.gaps.lock().unwrap_or_else(PoisonError::into_inner);
        gaps.iter()
            .map(|((reason, place, detail), &count)| Gap {
                reason: *reason,
                detail: detail.clone(),
                count,
                place: place.clone(),
            })
            .collect()
    }
}

/// One worker's way to the ledger and to the observer.
pub struct Reporter<'p> {
    pub ledger: &'p Ledger,
    /// Set during a replay, whose findings were all reported the first time.
    pub is_muted: bool,
    events: SyncSender<Event>,
    /// Spares the lock, since most failing paths repeat a bug.
    seen_bugs: FxHashSet<(BugKind, Site)>,
    /// Whether the next test is the first of its bug.
    pub has_claimed_bug: bool,
    pub profiler: Profiler,
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        let all = self.ledger.profiler.lock();
        (all.unwrap_or_else(PoisonError::into_inner)).absorb(std::mem::take(&mut self.profiler));
    }
}

impl<'p> Reporter<'p> {
    pub fn new(ledger: &'p Ledger, events: SyncSender<Event>) -> Self {
        Reporter {
            ledger,
            is_muted: false,
            events,
            seen_bugs: FxHashSet::default(),
            has_claimed_bug: false,
            profiler: Profiler::default(),
        }
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.ledger.stopping.load(Relaxed)
    }

    #[inline]
    pub fn is_over_memory(&self) -> bool {
        self.ledger.is_over_memory.load(Relaxed)
    }

    pub fn send(&self, event: Event) {
        if self.is_muted {
            return;
        }
        // Nobody listens only when the observer has panicked, and then the run is being stopped.
        let _ = self.events.send(event);
    }

    /// Whether this is the first bug of its kind on its line.
    pub fn claim_bug(&mut self, image: &Image, kind: BugKind, site: Site) -> bool {
        self.has_claimed_bug = !self.is_muted && self.seen_bugs.insert((kind, site)) && {
            let line = Place {
                column: 0,
                ..image.place(site)
            };
            self.ledger
                .bugs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert((kind, line))
        };
        self.has_claimed_bug
    }

    /// Counts the gap, and says whether it is the first like it.
    pub fn note_gap(&self, gap: Gap) -> bool {
        if self.is_muted {
            return false;
        }
        let mut gaps = self
            .ledger
            .gaps
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let count = gaps
            .entry((gap.reason, gap.place.clone(), gap.detail.clone()))
            .or_default();
        *count += gap.count;
        let is_first = *count == gap.count;
        drop(gaps);
        if is_first {
            self.send(Event::Gap(gap));
        }
        is_first
    }
}
