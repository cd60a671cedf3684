//! How much work a query may take before its path goes on without the answer.
//!
//! Work is counted in steps of about a nanosecond. Unlike time, it is the same in every run.

use lodestone_ir::Owner;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::State;
use crate::code::Site;

/// A limit on the work of one query. Each is four times the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Effort(pub(crate) u8);

impl Effort {
    /// About 0.3 ms.
    pub const LEAST: Effort = Effort(0);
    /// About 20 ms, which is the least that a query gets at a place that has had no hard one.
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

    /// The greatest that takes no more than so much work, or else the least.
    fn within(work: u64) -> Effort {
        Effort(Effort::allowing(work.saturating_add(1)).0.saturating_sub(1))
    }

    /// The least that allows so much work.
    pub fn allowing(work: u64) -> Effort {
        let mut efforts = (0..18).map(Effort);
        (efforts.find(|effort| effort.work() >= work)).unwrap_or(Effort::UNLIMITED)
    }
}

/// An operation, and the user's call that led to it: `memcmp` may be hard for one caller only.
pub(crate) type Place = (Site, Site);

/// The state stands at the operation, or just after it.
pub(crate) fn place(state: &State, site: Site) -> Place {
    match state.frame().code.owner {
        Owner::User => (site, site),
        Owner::Standard | Owner::Runtime => (site, state.user_site()),
    }
}

/// The effort of first tries.
///
/// A try that fails is wasted, but so is a small one of a query that is merely slow. So failed tries
/// are paid from a credit that other work earns, and a try gets a part of what is left. A hash on a
/// thousand paths soon uses the credit up, and from then on gets the least effort.
pub(crate) struct FirstTries {
    credit: u64,
    /// The machine's work when the credit last changed.
    last_work: u64,
    affordable: Effort,
    /// Where a try has failed, and no retry has succeeded since.
    hard_places: FxHashSet<Place>,
}

/// The credit at the start and at its greatest, in about nanoseconds.
const FIRST_CREDIT: u64 = 320_000_000;
const MOST_CREDIT: u64 = 2_500_000_000;

const WORK_PER_CREDIT: u64 = 4;
const CREDIT_PER_TRY: u64 = 4;

impl Default for FirstTries {
    fn default() -> Self {
        FirstTries {
            credit: FIRST_CREDIT,
            last_work: 0,
            affordable: Effort::within(FIRST_CREDIT / CREDIT_PER_TRY),
            hard_places: FxHashSet::default(),
        }
    }
}

impl FirstTries {
    /// Whether every place gets the same effort.
    #[inline]
    pub fn is_uniform(&self) -> bool {
        self.affordable >= Effort::FIRST
    }

    #[inline]
    pub fn at(&self, place: impl FnOnce() -> Place) -> Effort {
        match self.is_uniform() || self.hard_places.contains(&place()) {
            true => self.affordable,
            false => Effort::FIRST,
        }
    }

    /// The machine has come to so much work in all, with no failed try since the last call.
    pub fn note_work(&mut self, work: u64) {
        let earned = (work - std::mem::replace(&mut self.last_work, work)) / WORK_PER_CREDIT;
        self.set_credit(self.credit + earned);
    }

    /// The same, but the work since the last call went into a failed try.
    pub fn note_failure(&mut self, place: Place, work: u64) {
        let wasted = work - std::mem::replace(&mut self.last_work, work);
        self.set_credit(self.credit.saturating_sub(wasted));
        self.hard_places.insert(place);
    }

    /// A retry has succeeded with so much work, so first tries should have been longer.
    pub fn note_answer(&mut self, place: Place, work: u64) {
        self.set_credit(self.credit + work);
        self.hard_places.remove(&place);
    }

    fn set_credit(&mut self, credit: u64) {
        self.credit = credit.min(MOST_CREDIT);
        self.affordable = Effort::within(self.credit / CREDIT_PER_TRY).min(Effort::LONG);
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
        for _ in 0..1000 {
            wasted += tries.at(|| place(0)).work();
            tries.note_failure(place(0), wasted);
        }
        assert!(wasted <= FIRST_CREDIT + 1000 * Effort::LEAST.work());
        assert_eq!(tries.at(|| place(0)), Effort::LEAST);
        assert_eq!(tries.at(|| place(1)), Effort::FIRST);
    }

    #[test]
    fn other_work_earns_longer_tries_up_to_a_bound() {
        let mut tries = FirstTries::default();
        tries.note_failure(place(0), FIRST_CREDIT);
        tries.note_answer(place(0), 1000);
        assert_eq!(tries.at(|| place(0)), Effort::FIRST);
        tries.note_work(60_000_000_000);
        assert_eq!(tries.at(|| place(0)), Effort::LONG);
    }
}
