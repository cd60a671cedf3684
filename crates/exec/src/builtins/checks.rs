//! The checks that the C library makes on the program's behalf.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, Predicate};

use super::{Arguments, Reply, Table};
use crate::interpret::{Access, Offset};
use crate::memory::Allocator;
use crate::value::Value;
use crate::{Fault, Halt, Machine, State, Step};

pub const TABLE: Table = &[
    ("__lodestone_may_overlap", may_overlap),
    ("__lodestone_check_apart", |machine, state, arguments| {
        let copy = [0, 1, 2].map(|index| arguments.word(machine, index));
        machine
            .check_apart(state, copy, Value::ZERO)
            .map(|()| Reply::NOTHING)
    }),
    ("__lodestone_check_initialised", check_initialised),
    ("__lodestone_protect", protect),
    ("__lodestone_lend", lend),
    (
        "__sanitizer_annotate_contiguous_container",
        annotate_container,
    ),
    (
        "__lodestone_exit_from_harness",
        |machine, _, _| match machine.image.checks.has(BugKind::Exit) {
            true => Err(Halt::fault(Fault::plain(
                BugKind::Exit,
                "a fuzzer's harness called exit",
            ))),
            false => Ok(Reply::NOTHING),
        },
    ),
];

fn may_overlap<'p>(
    machine: &mut Machine<'p>,
    _: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [to, from] = [0, 1].map(|index| arguments.raw(index).0.origin());
    let are_apart = to != from && to.segment().is_some() && from.segment().is_some();
    Ok(Reply::number(
        (machine.image.checks.has(BugKind::Overlap) && !are_apart).into(),
    ))
}

/// For bytes that leave the program.
fn check_initialised<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [pointer, length] = [0, 1].map(|index| arguments.word(machine, index));
    let checks = machine.image.checks;
    if !checks.sanitize || !checks.has(BugKind::Uninitialised) {
        return Ok(Reply::NOTHING);
    }
    let length = machine.initialised(state, length, "the output")?;
    let Some(object) = state.memory.get(pointer.origin()) else {
        return Ok(Reply::NOTHING);
    };
    // Most buffers have nothing uninitialised wherever the bytes may lie, and then there is nothing to ask.
    let ((least, greatest), most) = (
        machine.bounds(state, pointer),
        machine.bounds(state, length).1,
    );
    let offset = |address: u64| {
        address
            .saturating_sub(object.address)
            .min(object.capacity.into()) as u32
    };
    let range = offset(least)..offset(greatest.saturating_add(most));
    if !object.contents.may_be_uninitialised(&machine.terms, range) {
        return Ok(Reply::NOTHING);
    }
    let (origin, start) = machine.locate(state, Access::read(pointer, length))?;
    for position in 0..machine.greatest(state, length)? as u32 {
        let offset = match &start {
            Offset::Known(start) => Offset::Known(start + position),
            Offset::Unknown(index) => Offset::Unknown(index.moved(&mut machine.terms, position)),
        };
        let byte = machine.read(state.contents(origin), &offset, 1);
        let is_sent = machine.compare(
            Predicate::Ult,
            machine.pointer_bits,
            Value::concrete(position.into()),
            length,
        );
        let byte = machine.select(is_sent, 8, byte, Value::ZERO);
        machine.initialised(state, byte, "the output")?;
    }
    Ok(Reply::NOTHING)
}

fn protect<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [pointer, length] = [0, 1].map(|index| arguments.word(machine, index));
    let [is_readable, is_writable] = [2, 3].map(|index| arguments.truth(machine, index));
    let (address, length) = (
        machine.enumerate(state, pointer)?,
        machine.enumerate(state, length)?,
    );
    let (is_readable, is_writable) = (
        machine.split(state, is_readable)?,
        machine.split(state, is_writable)?,
    );
    let origin = state.memory.at(address).map(|object| object.origin);
    let object = origin.and_then(|origin| state.memory.get_mut(origin));
    let Some(object) = object.filter(|object| length <= object.end() - address) else {
        return Ok(Reply::number(0));
    };
    let offset = |address: u64| (address - object.address).min(object.capacity.into()) as u32;
    let range = offset(address)..offset(address + length);
    object.protect(range, is_readable, is_writable);
    Ok(Reply::number(1))
}

/// A `std::vector` says where its block begins and ends, and where its elements did and now do end.
fn annotate_container<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let checks = machine.image.checks;
    if !checks.sanitize || !checks.has(BugKind::OutOfBounds) {
        return Ok(Reply::NOTHING);
    }
    let [start, end] = [0, 3].map(|index| arguments.word(machine, index));
    let origin = machine.choose_origin(state, start)?.origin();
    let length = machine.binary(BinaryOp::Sub, machine.pointer_bits, end, start);
    let length = state.known(length);
    // The block of another allocator may hold more than this container.
    let block = state.memory.get_mut(origin);
    if let Some(block) = block.filter(|block| block.allocator != Allocator::Malloc) {
        block.use_only(length);
    }
    Ok(Reply::NOTHING)
}

/// Makes a fuzzer's input read-only.
fn lend<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let checks = machine.image.checks;
    if checks.sanitize
        && checks.has(BugKind::ReadOnlyWrite)
        && let Some(object) = state.memory.get_mut(arguments.raw(0).0.origin())
    {
        object.protect(0..object.capacity, true, false);
    }
    Ok(Reply::NOTHING)
}
