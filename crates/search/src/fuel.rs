//! The bound on a concrete run.

use lodestone_exec::{Limits, Machine};

/// One instruction can copy a megabyte, so there is a bound on work too. Ordinary code takes a tenth of this.
const WORK_PER_INSTRUCTION: u64 = 32;

/// In instructions. The fast loop does not look at the signals.
const LONGEST_TURN: u64 = 200_000;

#[derive(Clone, Copy)]
pub struct Fuel {
    last_instruction: u64,
    last_work: u64,
}

impl Fuel {
    /// For so many instructions from now on.
    pub fn new(machine: &Machine, instructions: u64) -> Fuel {
        let work = instructions.saturating_mul(WORK_PER_INSTRUCTION);
        Fuel {
            last_instruction: machine.counts.instructions.saturating_add(instructions),
            last_work: machine.work().saturating_add(work),
        }
    }

    /// Those of the next turn, unless it is used up.
    pub fn limits(self, machine: &Machine) -> Option<Limits> {
        let left = |last: u64, now| last.checked_sub(now).filter(|&left| left > 0);
        Some(Limits {
            work: left(self.last_work, machine.work())?,
            ..Limits::instructions(
                left(self.last_instruction, machine.counts.instructions)?.min(LONGEST_TURN),
            )
        })
    }
}
