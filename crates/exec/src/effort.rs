//! How much work a query may take before its path goes on without the answer.
//!
//! Work is counted in steps of about a nanosecond. Unlike time, it is the same in every run.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::State;
use crate::code::Site;

/// A limit on the work of one query. Each is four times the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Effort(pub(crate) u8);

impl Effort {
    /// About 0.3 ms.
    pub const LEAST: Effort = Effort(0);
    /// About 20 ms, which is what a query gets at a place that has had no hard one.
    pub const FIRST: Effort = Effort(3);
    /// About 0.3 s, which is the most that a query gets on its first try.
    pub const LONG: Effort = Effort(5);
    pub const UNLIMITED: Effort = Effort(u8::MAX);

    #[inline]
    pub fn work(self) -> u64 {
        300_000 << (2 * self.0.min(18))
    }

    pub fn next(self) -> Effort {
        Effort(self.0.saturating_add(1))
    }

    /// The least that allows so much work.
    pub fn allowing(work: u64) -> Effort {
        let mut efforts = (0..18).map(Effort);
        (efforts.find(|effort| effort.work() >= work)).unwrap_or(Effort::UNLIMITED)
    }
}

/// An operation, and the user's call that led to it: `memcmp` may be hard for one caller only.
pub(crate) type Place = (Site, Site);

pub(crate) fn place(state: &State) -> Place {
    (state.frame().site(), state.user_site())
}

/// The effort of the first try at each place.
///
/// It falls where tries fail, so that a hash on a thousand paths does not waste a thousand tries. It
/// rises where retries succeed, so that a place whose queries are merely slow does not solve each twice.
#[derive(Default)]
pub(crate) struct FirstTries(FxHashMap<Place, Effort>);

impl FirstTries {
    /// Whether every place still has `Effort::FIRST`.
    #[inline]
    pub fn is_uniform(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, place: Place) -> Effort {
        self.0.get(&place).copied().unwrap_or(Effort::FIRST)
    }

    pub fn note_failure(&mut self, place: Place) {
        (self.0).insert(place, Effort(self.at(place).0.saturating_sub(1)));
    }

    pub fn note_answer(&mut self, place: Place, work: u64) {
        let enough = Effort::allowing(2 * work).min(Effort::LONG);
        self.0.insert(place, enough.max(self.at(place)));
    }
}

#[cfg(test)]
mod tests {
    use lodestone_ir::FunctionId;

    use super::*;

    fn place(pc: u32) -> Place {
        let function = FunctionId::from_u32(0);
        (Site { function, pc }, Site { function, pc })
    }

    #[test]
    fn the_waste_at_a_hopeless_place_is_bounded() {
        let (mut tries, mut wasted) = (FirstTries::default(), 0);
        for _ in 0..100 {
            wasted += tries.at(place(0)).work();
            tries.note_failure(place(0));
        }
        assert!(wasted < 3 * Effort::FIRST.work());
        assert_eq!(tries.at(place(1)), Effort::FIRST);
    }

    #[test]
    fn a_slow_place_gets_what_it_needs_up_to_a_bound() {
        let mut tries = FirstTries::default();
        tries.note_failure(place(0));
        tries.note_answer(place(0), 30_000_000);
        assert!(tries.at(place(0)).work() >= 30_000_000);
        tries.note_answer(place(0), 60_000_000_000);
        assert_eq!(tries.at(place(0)), Effort::LONG);
    }
}
