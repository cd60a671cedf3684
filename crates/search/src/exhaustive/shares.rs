//! Shares a worker's time between kinds of work, by weighted fair queueing.
//!
//! Each kind has a clock that moves on by the work that it has had, divided by its weight. The kind
//! whose clock is behind goes next. A kind that has nothing to do saves nothing up.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// States that follow a seed.
    Seeded,
    /// The concrete runs of seeds that did not end soon.
    LongSeeds,
    /// All the other states that can run, or the derivation of an evicted one when there are none.
    Ready,
    /// The retries of pending states.
    Pending,
    /// Derivations beside states that can run, which otherwise could keep the evicted ones out for ever.
    Derivation,
}

const KINDS: [Kind; 5] = [
    Kind::Seeded,
    Kind::LongSeeds,
    Kind::Ready,
    Kind::Pending,
    Kind::Derivation,
];

impl Kind {
    /// The inverse of its weight.
    fn price(self) -> u64 {
        match self {
            Kind::Seeded => 1,
            Kind::LongSeeds | Kind::Ready => 2,
            Kind::Pending => 6,
            Kind::Derivation => 32,
        }
    }
}

#[derive(Default)]
pub struct Shares([u64; KINDS.len()]);

impl Shares {
    /// `next_cost` gives what a kind's next turn may take, if it has one. It must have earned that
    /// before it goes, so a long turn comes after the other kinds' share of it and not before.
    #[inline]
    pub fn choose(&mut self, next_cost: impl Fn(Kind) -> Option<u64>) -> Option<Kind> {
        let costs = KINDS.map(next_cost);
        let (mut best, mut now) = (None, u64::MAX);
        for ((kind, cost), &clock) in KINDS.into_iter().zip(costs).zip(&self.0) {
            if let Some(cost) = cost {
                let end = clock.saturating_add(cost.saturating_mul(kind.price()));
                if best.is_none_or(|(_, earliest)| end < earliest) {
                    (best, now) = (Some((kind, end)), clock);
                }
            }
        }
        let (kind, _) = best?;
        for (clock, cost) in self.0.iter_mut().zip(costs) {
            if cost.is_none() {
                *clock = now.max(*clock);
            }
        }
        Some(kind)
    }

    #[inline]
    pub fn charge(&mut self, kind: Kind, work: u64) {
        self.0[kind as usize] += work * kind.price();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_that_grow_ever_longer_never_have_more_than_their_share() {
        let (mut shares, mut retry, mut ready, mut pending) = (Shares::default(), 1000, 0, 0);
        while ready < 10_000_000 {
            let cost = |kind| match kind {
                Kind::Ready => Some(0),
                Kind::Pending => Some(retry),
                _ => None,
            };
            match shares.choose(cost).unwrap() {
                Kind::Ready => {
                    shares.charge(Kind::Ready, 100);
                    ready += 100;
                }
                kind => {
                    shares.charge(kind, retry);
                    (pending, retry) = (pending + retry, 4 * retry);
                }
            }
            assert!(3 * pending <= ready);
        }
        assert!(12 * pending >= ready);
    }

    #[test]
    fn a_kind_that_was_idle_has_saved_nothing_up() {
        let mut shares = Shares::default();
        for _ in 0..1000 {
            let kind = shares.choose(|kind| (kind == Kind::Ready).then_some(0));
            shares.charge(kind.unwrap(), 100);
        }
        let turns = [(); 4].map(|()| {
            let both = |kind| matches!(kind, Kind::Ready | Kind::LongSeeds).then_some(0);
            let kind = shares.choose(both).unwrap();
            shares.charge(kind, 100);
            kind
        });
        assert!(turns.contains(&Kind::Ready) && turns.contains(&Kind::LongSeeds));
    }
}
