//! What a worker has done. Paths that are run again are taken off, perhaps by another worker than the
//! one that counted them, so the arithmetic wraps and only the sum over all workers is meaningful.

use std::ops::{AddAssign, Sub};

use crate::Ending;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub instructions: u64,
    /// Symbolic conditions that were decided, whether or not they forked.
    pub decisions: u64,
    pub forks: u64,
    pub completed: u64,
    pub failed: u64,
    pub lost: u64,
    pub excluded: u64,
    /// Those that came to a state which another had been in.
    pub repeated: u64,
}

impl Counts {
    #[inline]
    pub fn add_ending(&mut self, ending: &Ending) {
        let count = match ending {
            Ending::Exited(_) => &mut self.completed,
            Ending::Fault(_) => &mut self.failed,
            Ending::Gap(_) => &mut self.lost,
            Ending::Excluded => &mut self.excluded,
            Ending::Forked | Ending::Paused(_) | Ending::Pending | Ending::Dropped => return,
        };
        *count = count.wrapping_add(1);
    }

    /// Only the paths that have ended.
    pub fn endings(self) -> Counts {
        Counts {
            instructions: 0,
            decisions: 0,
            forks: 0,
            ..self
        }
    }

    fn zip(self, other: Counts, combine: fn(u64, u64) -> u64) -> Counts {
        Counts {
            instructions: combine(self.instructions, other.instructions),
            decisions: combine(self.decisions, other.decisions),
            forks: combine(self.forks, other.forks),
            completed: combine(self.completed, other.completed),
            failed: combine(self.failed, other.failed),
            lost: combine(self.lost, other.lost),
            excluded: combine(self.excluded, other.excluded),
            repeated: combine(self.repeated, other.repeated),
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        *self = self.zip(other, u64::wrapping_add);
    }
}

impl Sub for Counts {
    type Output = Counts;

    fn sub(self, other: Counts) -> Counts {
        self.zip(other, u64::wrapping_sub)
    }
}
