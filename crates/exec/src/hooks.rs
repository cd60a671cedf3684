//! How a caller takes part in a turn.

use std::borrow::BorrowMut;

use crate::{Machine, State, Step};

/// The loop is compiled once for each kind of hooks, so a hook that is left out costs nothing.
///
/// A *step* is an operation that the fast loop declines: any that may ask the solver, calls a built-in or
/// is a probe.
pub trait Hooks<'p> {
    /// A state, with whatever the hooks keep beside it.
    type State: BorrowMut<State<'p>>;

    /// Whether every call and return is a step.
    const STEPS_ON_CALLS: bool = false;

    /// Whether an operation that only makes a term is a step.
    const STEPS_ON_TERMS: bool = true;

    /// The state stands at the operation. Like an operation, this must fork before it changes
    /// anything, and must be fit to run again if it halts.
    #[inline]
    fn before_step(&mut self, _: &mut Machine<'p>, _: &mut Self::State) -> Step<Flow> {
        Ok(Flow::Execute)
    }

    /// Follows a step that did not halt, and says whether the turn should end there.
    #[inline]
    fn after_step(&mut self, _: &mut Machine<'p>, _: &mut Self::State) -> bool {
        false
    }

    /// A branch or a switch has several feasible sides, and is about to fork. If the hook has done
    /// that in its own way, it has jumped.
    #[inline]
    fn before_fork(&mut self, _: &mut Machine<'p>, _: &mut Self::State) -> Step<Flow> {
        Ok(Flow::Execute)
    }
}

pub enum Flow {
    Execute,
    /// The hook has carried out the operation, and moved the state past it.
    Done,
}

pub struct NoHooks;

impl<'p> Hooks<'p> for NoHooks {
    type State = State<'p>;

    const STEPS_ON_TERMS: bool = false;
}
