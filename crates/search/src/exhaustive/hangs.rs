//! Decides when a state is looked at for a hang.
//!
//! It is whichever has just had its turn when a look is due. So states are chosen by the work that they take,
//! and those that never end take ever more of it.

use lodestone_exec::Machine;
use lodestone_merge::{MergeState, Sink};

/// In blocks. Every second look has twice this, every fourth four times, and so on, so that a cycle of any
/// length is found in the end.
const SHORTEST_LOOK: u64 = 16;

/// In about nanoseconds.
const LEAST_WORK_BETWEEN_LOOKS: u64 = 500_000;

/// A look that finds nothing is followed by so many times its work of other things.
const WORK_PER_LOOK: u64 = 50;

pub struct HangWatch {
    /// The machine's work at which the next look is due.
    due: u64,
    looks: u64,
    cycles: u64,
}

impl Default for HangWatch {
    fn default() -> Self {
        HangWatch {
            due: LEAST_WORK_BETWEEN_LOOKS,
            looks: 1,
            cycles: 0,
        }
    }
}

impl HangWatch {
    /// Gives the state back, unless it has been reported as a hang.
    #[inline]
    pub fn pass<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        state: MergeState<'p>,
        sink: &mut impl Sink<'p>,
    ) -> Option<MergeState<'p>> {
        match machine.work() < self.due || state.pending.is_some() {
            true => Some(state),
            false => self.look(machine, state, sink),
        }
    }

    /// The same for a state that may be in a cycle of schedules. It is dropped when it comes round again, so this is
    /// the only chance to see a hang. Most such states have only come to one place by a longer way.
    pub fn pass_cycle<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        mut state: MergeState<'p>,
        sink: &mut impl Sink<'p>,
    ) -> Option<MergeState<'p>> {
        const BLOCKS: u64 = 1000;
        self.cycles += 1;
        let is_due = self.cycles.is_multiple_of(1 + self.cycles.isqrt() / 8);
        (!is_due || !sink.end_if_hanging(machine, &mut state, BLOCKS)).then_some(state)
    }

    #[cold]
    fn look<'p>(
        &mut self,
        machine: &mut Machine<'p>,
        mut state: MergeState<'p>,
        sink: &mut impl Sink<'p>,
    ) -> Option<MergeState<'p>> {
        let start = machine.work();
        if sink.end_if_hanging(
            machine,
            &mut state,
            SHORTEST_LOOK << self.looks.trailing_zeros(),
        ) {
            return None;
        }
        self.due = machine.work()
            + LEAST_WORK_BETWEEN_LOOKS
                .max(WORK_PER_LOOK * (machine.work() - start + machine.cost_of_a_copy()));
        self.looks += 1;
        Some(state)
    }
}
