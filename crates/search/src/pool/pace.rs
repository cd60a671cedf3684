//! When a run stops to say how far it has come.

use std::time::{Duration, Instant};

const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);

/// A checkpoint is followed by this many times as much work as it cost.
const WORK_PER_COST: u32 = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checkpoints {
    /// Not even at the end: the run cannot be resumed.
    #[default]
    Never,
    AtTheEnd,
    /// As often as costs next to nothing.
    Cheaply,
    Every(Duration),
}

pub struct Pace {
    checkpoints: Checkpoints,
    next: Option<Instant>,
}

impl Pace {
    pub fn new(checkpoints: Checkpoints) -> Pace {
        let mut pace = Pace {
            checkpoints,
            next: None,
        };
        pace.plan(Duration::ZERO);
        pace
    }

    pub fn next(&self) -> Option<Instant> {
        self.next
    }

    /// Says so once, until the next call of `plan`.
    pub fn is_due(&mut self) -> bool {
        self.next.take_if(|next| *next <= Instant::now()).is_some()
    }

    /// `cost` is for how long the last checkpoint kept a thread busy.
    pub fn plan(&mut self, cost: Duration) {
        let interval = match self.checkpoints {
            Checkpoints::Never | Checkpoints::AtTheEnd => return,
            Checkpoints::Cheaply => SHORTEST_INTERVAL.max(cost * WORK_PER_COST),
            Checkpoints::Every(interval) => interval,
        };
        self.next = Instant::now().checked_add(interval);
    }
}
