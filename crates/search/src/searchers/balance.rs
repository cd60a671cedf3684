//! A coin that is fair in work, where an ordinary one is fair in tosses.

/// In about nanoseconds. Most choices cost less than `DEAR`. Those are not worth an account, and are
/// taken to cost `USUAL`.
const USUAL: i64 = 25_000;
pub const DEAR: u64 = 200_000;

/// How much more work the side `true` has had than the side `false`.
#[derive(Clone, Copy, Default)]
pub struct Balance(i64);

impl Balance {
    /// The side that is behind, or else either.
    #[inline]
    pub fn choose(&mut self, random: &mut fastrand::Rng) -> bool {
        if self.0.abs() < USUAL {
            return random.bool();
        }
        let side = self.0 < 0;
        self.0 -= USUAL * self.0.signum();
        side
    }

    #[inline]
    pub fn charge(&mut self, side: bool, work: u64) {
        if work >= DEAR {
            self.0 += work as i64 * if side { 1 } else { -1 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_side_that_grows_ever_dearer_gets_half_of_the_work() {
        let (mut balance, mut random) = (Balance::default(), fastrand::Rng::with_seed(1));
        let (mut spent, mut cost) = ([0, 0], DEAR);
        while spent[0] < 1_000_000_000 {
            let side = balance.choose(&mut random);
            let work = if side { cost } else { USUAL as u64 };
            cost += if side { cost / 20 } else { 0 };
            spent[usize::from(side)] += work;
            balance.charge(side, work);
        }
        assert!(
            (900_000_000..1_100_000_000).contains(&spent[1]),
            "{spent:?}"
        );
    }
}
