//! Questions that the program or the C runtime asks about values and objects.

use lodestone_ir::Owner;

use super::{Arguments, Reply, Table};
use crate::interpret::Access;
use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

pub const TABLE: Table = &[
    ("klee_get_valuef", get_value),
    ("klee_get_valued", get_value),
    ("klee_get_valuel", get_value),
    ("klee_get_valuell", get_value),
    ("klee_get_value_i32", get_value),
    ("klee_get_value_i64", get_value),
    ("klee_is_symbolic", |_, state, arguments| {
        if state.is_concrete() && state.frame().code.owner == Owner::User {
            state.history_mut().has_asked_if_symbolic = true;
        }
        Ok(Reply::number(arguments.raw(0).0.term().is_some().into()))
    }),
    ("klee_get_obj_size", object_size),
    ("klee_check_memory_access", check_access),
    ("__lodestone_enumerate", enumerate),
    ("__lodestone_example", example),
    ("__lodestone_upper_bound", upper_bound),
    ("__lodestone_select", select),
    ("__lodestone_accessible", accessible),
];

fn get_value<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let value = arguments.get(machine, 0, arguments.raw(0).1.min(64));
    let what = match state.frame().code.owner {
        Owner::User | Owner::Standard => "klee_get_value",
        Owner::Runtime => "a floating-point number that is formatted as text",
    };
    let bits = machine.pin(state, value, what)?;
    Ok(Reply(
        Value::pointer(bits, value.origin()),
        arguments.raw(0).1,
    ))
}

fn enumerate<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let value = arguments.get(machine, 0, 64);
    let value = machine.initialised(state, value, "an argument")?;
    Ok(Reply(
        Value::pointer(machine.enumerate(state, value)?, value.origin()),
        64,
    ))
}

fn example<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let value = arguments.get(machine, 0, 64);
    Ok(Reply(machine.example(state, value), 64))
}

fn upper_bound<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let value = arguments.get(machine, 0, 64);
    Ok(Reply::number(machine.bounds(state, value).1))
}

fn select<'p>(machine: &mut Machine<'p>, _: &mut State<'p>, arguments: &Arguments) -> Step<Reply> {
    let (condition, then, otherwise) = (
        arguments.truth(machine, 0),
        arguments.get(machine, 1, 64),
        arguments.get(machine, 2, 64),
    );
    Ok(Reply(machine.select(condition, 64, then, otherwise), 64))
}

/// The bytes from a pointer to the end of its object, or none when that cannot be said at once.
fn accessible<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let pointer = arguments.word(machine, 0);
    let room = pointer
        .bits()
        .zip(state.memory.get(pointer.origin()))
        .and_then(|(address, object)| Some(object.capacity - object.certain_offset(address, 0)?));
    Ok(Reply::number(room.unwrap_or_default().into()))
}

fn object_size<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let pointer = arguments.word(machine, 0);
    let (origin, _) = machine.locate(state, Access::read(pointer, Value::ZERO))?;
    machine.reply_word(
        state
            .memory
            .get(origin)
            .map_or(Value::ZERO, |object| object.size()),
    )
}

fn check_access<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [pointer, length] = [0, 1].map(|index| arguments.word(machine, index));
    machine.locate(state, Access::read(pointer, length))?;
    Ok(Reply::NOTHING)
}
