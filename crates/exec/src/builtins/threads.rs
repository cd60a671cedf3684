//! What the C runtime builds threads and their synchronisation from. `headers/scheduler.h` describes each.

use lodestone_cases::GapReason;
use lodestone_ir::Owner;

use super::{Arguments, Reply, Table};
use crate::threads::{Manner, Transition, Until, Use};
use crate::value::Value;
use crate::{Machine, State, Step};

pub const TABLE: Table = &[
    ("__lodestone_await", wait),
    ("__lodestone_touch", |machine, state, arguments| {
        let object = exact_pointer(machine, state, arguments, 0)?;
        state.note_use(Use::at(object.bits().unwrap_or_default(), false));
        Ok(Reply::NOTHING)
    }),
    ("__lodestone_acquire", |machine, state, arguments| {
        let object = exact_pointer(machine, state, arguments, 0)?;
        state.acquire(object);
        Ok(Reply::NOTHING)
    }),
    ("__lodestone_release", |machine, state, arguments| {
        let object = exact_pointer(machine, state, arguments, 0)?;
        state.release(object);
        Ok(Reply::NOTHING)
    }),
    ("__lodestone_expect_order", |machine, state, arguments| {
        if state.is_threaded() {
            let writes = arguments.truth(machine, 1) != Value::ZERO;
            let what = machine.text_argument(state, arguments, 2);
            machine.expect_order(state, arguments.raw(0).0, writes, &what);
        }
        Ok(Reply::NOTHING)
    }),
    (SPAWN, spawn),
    ("__lodestone_end_thread", |machine, state, _| {
        match state.is_threaded() {
            true => machine.end_thread(state).map(|()| Reply::JUMPED),
            false => Err(machine.lose(state, GapReason::Misuse, "the end of the only thread")),
        }
    }),
    ("__lodestone_is_threaded", |_, state, _| {
        Ok(Reply::number(state.is_threaded().into()))
    }),
    ("__lodestone_is_called_by_program", |_, state, _| {
        let caller = state.thread.frames.iter().rev().nth(1);
        let is_program = caller.is_some_and(|frame| frame.code.owner != Owner::Runtime);
        Ok(Reply::number(is_program.into()))
    }),
    ("__lodestone_may_try_locks", |machine, _, _| {
        Ok(Reply::number(machine.image.tries_locks.into()))
    }),
    (
        "__lodestone_mask_interrupts",
        |machine, state, arguments| {
            let masks = arguments.truth(machine, 0);
            let masks = machine.split(state, masks)?;
            let was_masked = machine.mask_interrupts(state, masks)?;
            Ok(was_masked.map_or(Reply::JUMPED, |it| Reply::number(it.into())))
        },
    ),
    ("__lodestone_are_interrupts_masked", |_, state, _| {
        Ok(Reply::number(state.are_interrupts_masked().into()))
    }),
    ("__lodestone_may_listen", |machine, _, _| {
        Ok(Reply::number(machine.image.listens.into()))
    }),
    ("__lodestone_look_back", |machine, state, _| {
        state.make_concurrent().waits_for_outside += 1;
        Ok(match state.is_threaded() || machine.look_back(state)? {
            true => Reply::NOTHING,
            false => Reply::JUMPED,
        })
    }),
];

/// Only a program that has this can start a thread.
pub const SPAWN: &str = "__lodestone_spawn";

/// Only these can tell that a mutex is held, and not merely wait for it.
pub const TRIES_OF_LOCKS: [&str; 7] = [
    "pthread_mutex_trylock",
    "pthread_mutex_timedlock",
    "pthread_mutex_clocklock",
    "pthread_spin_trylock",
    "ftrylockfile",
    "mtx_trylock",
    "mtx_timedlock",
];

/// With a concrete address, if there is another thread that could name the same object.
fn exact_pointer<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
    index: usize,
) -> Step<Value> {
    let pointer = arguments.word(machine, index);
    if !state.is_threaded() {
        return Ok(pointer);
    }
    let pointer = machine.choose_origin(state, pointer)?;
    let address = machine.enumerate(state, pointer)?;
    let by_address = || Some(state.memory.at(address)?.origin);
    let origin = (pointer.origin().segment().is_none().then(by_address)).flatten();
    Ok(Value::pointer(address, origin.unwrap_or(pointer.origin())))
}

fn wait<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    use Manner::*;
    let object = exact_pointer(machine, state, arguments, 0)?
        .bits()
        .unwrap_or_default();
    let word = exact_pointer(machine, state, arguments, 2)?;
    let [manner, until] = [1, 3].map(|index| arguments.raw(index).0.bits().unwrap_or_default());
    let manner = [Plain, Yield, Eager, Timed, Idle, Join, Spawn][manner as usize % 7];
    let next = Transition {
        manner,
        uses: match manner {
            Spawn => Some(Use::SPAWN),
            _ => (object != 0).then_some(Use::at(object, false)),
        },
        condition: (word != Value::ZERO).then_some((
            word,
            [Until::Zero, Until::Set, Until::Unowned][until as usize % 3],
        )),
    };
    if !machine.arrive(state, next)? {
        return Ok(Reply::JUMPED);
    }
    state.end_operation();
    Ok(Reply::NOTHING)
}

fn spawn<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (image, [start, argument]) = (
        machine.image,
        [0, 1].map(|index| arguments.word(machine, index)),
    );
    let function = (start.bits()).and_then(|it| {
        image
            .layout()
            .function_at(it, image.program.functions.len())
    });
    match function.filter(|&it| image.code(it).is_some()) {
        Some(function) if !image.has_probes && machine.world.starts_threads => Ok(Reply::number(
            machine.spawn(state, (function, argument))? as u64,
        )),
        _ => Err(machine.lose(
            state,
            GapReason::Unsupported,
            "starting a thread under `cover`",
        )),
    }
}
