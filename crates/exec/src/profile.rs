//! Counts where forks happen and where time goes. Nothing here affects what is explored.

use lodestone_ir::{FunctionId, Owner};
use rustc_hash::FxHashMap;

use crate::State;
use crate::code::Site;

/// The innermost operation in the user's code, and the library function that it has called.
pub type Spot = (Site, Option<FunctionId>);

#[derive(Default)]
pub struct Profile {
    pub forks: FxHashMap<Spot, u64>,
    /// In ticks of `Signals::clock`.
    pub samples: FxHashMap<Spot, u64>,
}

fn spot(state: &State) -> Spot {
    let frames = &state.thread.frames;
    match (frames.iter()).rposition(|frame| frame.code.owner == Owner::User) {
        Some(depth) => (
            frames[depth].site(),
            frames.get(depth + 1).map(|frame| frame.code.function),
        ),
        None => (state.frame().site(), None),
    }
}

impl Profile {
    #[inline]
    pub(crate) fn note_fork(&mut self, state: &State) {
        *self.forks.entry(spot(state)).or_default() += 1;
    }

    #[cold]
    pub(crate) fn note_time(&mut self, state: &State, ticks: u64) {
        *self.samples.entry(spot(state)).or_default() += ticks;
    }

    pub fn absorb(&mut self, other: Profile) {
        for (ours, theirs) in [
            (&mut self.forks, other.forks),
            (&mut self.samples, other.samples),
        ] {
            for (spot, count) in theirs {
                *ours.entry(spot).or_default() += count;
            }
        }
    }
}
