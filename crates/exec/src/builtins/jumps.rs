//! Leaving several frames at once, by `longjmp` or by an exception.
//!
//! For an exception, the C runtime's unwinder chooses the frame. It knows each one that waits at a call with a
//! landing by its *level*, which is above zero and grows inwards.
//!
//! For `setjmp`, the saved registers stay with the state, and a `jmp_buf` holds only a number that names them. So a
//! buffer can be copied, and a jump to a function that has returned is noticed.

use lodestone_cases::{BugKind, GapReason};

use super::{Arguments, Reply, Table};
use crate::Fault;
use crate::code::Landing;
use crate::state::{JumpPoint, State};
use crate::value::Value;
use crate::{Halt, Machine, Step};

pub const TABLE: Table = &[
    ("setjmp", set_jump),
    ("_setjmp", set_jump),
    ("sigsetjmp", set_jump),
    ("__sigsetjmp", set_jump),
    ("longjmp", long_jump),
    ("_longjmp", long_jump),
    ("siglongjmp", long_jump),
    ("__longjmp_chk", long_jump),
    ("__lodestone_landing_below", landing_below),
    ("__lodestone_landing_table", landing_table),
    ("__lodestone_land", land),
];

impl State<'_> {
    fn unwind_to(&mut self, frame_count: usize) {
        while self.thread.frames.len() > frame_count {
            self.pop_frame();
        }
    }

    fn landing_at(&self, level: usize) -> Option<Landing> {
        let frame = self.thread.frames.get(level.checked_sub(1)?)?;
        frame.pending_call().landing
    }
}

fn landing_below<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let above = arguments.word(machine, 0);
    let above = (machine.enumerate(state, above)? as usize).min(state.thread.frames.len());
    let level = (1..above).rfind(|&level| state.landing_at(level).is_some());
    Ok(Reply::number(level.unwrap_or(0) as u64))
}

/// The level that the first argument gives, and its landing.
fn named_landing<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<(usize, Landing)> {
    let level = arguments.word(machine, 0);
    let level = machine.enumerate(state, level)? as usize;
    let landing = state.landing_at(level).map(|landing| (level, landing));
    landing.ok_or_else(|| machine.lose(state, GapReason::Misuse, "unwinding to no frame"))
}

fn landing_table<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (level, landing) = named_landing(machine, state, arguments)?;
    machine.reply_word(state.thread.frames[level - 1].code.read(&[], landing.table))
}

fn land<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (level, landing) = named_landing(machine, state, arguments)?;
    state.unwind_to(level);
    state.frame_mut().pc = landing.target;
    machine.image.edges.take(landing.edge, &mut state.trail);
    Ok(Reply::JUMPED)
}

fn set_jump<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (frame_count, pc) = (state.thread.frames.len() as u32, state.frame().pc);
    // A call that a loop repeats keeps its number, so that the saved points do not pile up.
    let earlier = state
        .history()
        .jump_points
        .iter()
        .position(|point| (point.frame_count, point.pc) == (frame_count, pc));
    let token = earlier.map_or(state.history().jump_points_made + 1, |index| {
        state.history().jump_points[index].token
    });
    let buffer = arguments.word(machine, 0);
    machine.store(state, buffer, 32, Value::concrete(token.into()))?;

    let point = JumpPoint {
        token,
        frame_count,
        pc,
        stack_depth: state.thread.stack.depth(),
        registers: state.slots().to_vec(),
    };
    state.frame_mut().has_jump_points = true;
    let history = state.history_mut();
    match earlier {
        Some(index) => history.jump_points[index] = point,
        None => {
            history.jump_points.push(point);
            history.jump_points_made = token;
        }
    }
    Ok(Reply::number(0))
}

fn long_jump<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let buffer = arguments.word(machine, 0);
    let token = machine.load(state, buffer, 32)?;
    let token = machine.initialised(state, token, "a jump buffer")?;
    let token = machine.enumerate(state, token)?;
    let Some(point) = state
        .history()
        .jump_points
        .iter()
        .find(|point| u64::from(point.token) == token)
        .cloned()
    else {
        return Err(Halt::fault(Fault::plain(
            BugKind::UseAfterReturn,
            "longjmp to a buffer that no running function has set",
        )));
    };
    state.unwind_to(point.frame_count as usize);
    state.release_arrays(point.stack_depth);
    state.slots_mut().copy_from_slice(&point.registers);
    state.frame_mut().pc = point.pc;

    let (is_nonzero, value) = (arguments.truth(machine, 1), arguments.get(machine, 1, 32));
    Ok(Reply(
        machine.select(is_nonzero, 32, value, Value::concrete(1)),
        32,
    ))
}
