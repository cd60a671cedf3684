//! The errors that built-ins report, in the C library's `errno`.

use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

/// As Linux numbers them.
#[derive(Clone, Copy)]
pub enum Errno {
    NoMemory = 12,
    Domain = 33,
    Range = 34,
}

impl<'p> Machine<'p> {
    /// Does not fork, even if the condition is symbolic.
    pub(super) fn set_errno_if(
        &mut self,
        state: &mut State<'p>,
        condition: Value,
        error: Errno,
    ) -> Step {
        let Some(errno) = state.thread.errno.filter(|_| condition != Value::ZERO) else {
            return Ok(());
        };
        let earlier = self.load(state, errno, 32)?;
        let value = self.select(condition, 32, Value::concrete(error as u64), earlier);
        self.store(state, errno, 32, value)
    }

    pub(super) fn set_errno(&mut self, state: &mut State<'p>, error: Errno) -> Step {
        self.set_errno_if(state, Value::concrete(1), error)
    }
}
