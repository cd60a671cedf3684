//! The ways in which a program ends, and what the C runtime needs to know about it.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::{FunctionId, Rounding, Symbol};

use super::{Arguments, Reply, Table};
use crate::memory::Contents;
use crate::start::provide;
use crate::threads::{Manner, Transition};
use crate::value::Value;
use crate::{Ending, Fault, Halt, Machine, State, Step};

pub const TABLE: Table = &[
    ("_exit", exit),
    ("_Exit", exit),
    ("klee_silent_exit", |_, _, _| {
        Err(Halt::End(Ending::Excluded))
    }),
    ("abort", abort),
    ("klee_abort", abort),
    ("__assert_fail", assert_fail),
    ("klee_assert_fail", assert_fail),
    ("klee_report_error", report_error),
    ("klee_is_replay", |_, _, _| Ok(Reply::number(0))),
    ("__lodestone_unsupported", |machine, state, arguments| {
        lose(machine, state, arguments, GapReason::Unsupported)
    }),
    ("__lodestone_misuse", |machine, state, arguments| {
        lose(machine, state, arguments, GapReason::Misuse)
    }),
    ("__lodestone_rounding", change_rounding),
    ("__lodestone_fault", fault),
    ("__lodestone_approximate", approximate),
    ("__lodestone_entry", |machine, _, _| {
        machine.reply_function(Some(machine.image.program.entry))
    }),
    ("__lodestone_constructor", |machine, state, arguments| {
        nth_function(
            machine,
            state,
            arguments,
            &machine.image.program.constructors,
        )
    }),
    ("__lodestone_destructor", |machine, state, arguments| {
        nth_function(
            machine,
            state,
            arguments,
            &machine.image.program.destructors,
        )
    }),
    ("__lodestone_save_constructed", |_, _, _| Ok(Reply::NOTHING)),
    ("__lodestone_restore_constructed", |_, _, _| {
        Ok(Reply::number(0))
    }),
    ("__lodestone_max_length", |machine, _, _| {
        Ok(Reply::number(machine.world.max_length.into()))
    }),
    ("__lodestone_host_file", host_file),
    ("__lodestone_result_used", result_used),
];

impl Machine<'_> {
    fn reply_function(&self, function: Option<FunctionId>) -> Step<Reply> {
        self.reply_word(function.map_or(Value::ZERO, |function| {
            self.image.address(Symbol::Function(function), 0)
        }))
    }
}

fn nth_function<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
    functions: &[FunctionId],
) -> Step<Reply> {
    let index = arguments.get(machine, 0, 32);
    let index = machine.enumerate(state, index)?;
    machine.reply_function(functions.get(index as usize).copied())
}

fn host_file<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (index, data_out, size_out) = (
        arguments.get(machine, 0, 32),
        arguments.word(machine, 1),
        arguments.word(machine, 2),
    );
    let Some(file) = machine
        .world
        .files
        .get(machine.enumerate(state, index)? as usize)
    else {
        return Ok(Reply::number(0));
    };
    let name = provide(state, Contents::from_bytes(&file.name), file.name.len() + 1);
    let Some((name, data)) = name.zip(provide(
        state,
        Contents::from_bytes(&file.contents),
        file.contents.len(),
    )) else {
        return Err(machine.lose(
            state,
            GapReason::Limit,
            "a file that does not fit in memory",
        ));
    };
    machine.store(state, data_out, machine.pointer_bits, data)?;
    machine.store(
        state,
        size_out,
        machine.pointer_bits,
        Value::concrete(file.contents.len() as u64),
    )?;
    machine.reply_word(name)
}

/// Whether the caller of the running function looks at its result.
fn result_used<'p>(_: &mut Machine<'p>, state: &mut State<'p>, _: &Arguments) -> Step<Reply> {
    let caller = state.thread.frames.iter().rev().nth(1);
    Ok(Reply::number(
        caller
            .is_none_or(|caller| caller.pending_call().result_is_used)
            .into(),
    ))
}

fn exit<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let status = arguments.get(machine, 0, 8);
    if state.is_threaded()
        && !machine.arrive(state, Transition::unconditional(Manner::Exit, None))?
    {
        return Ok(Reply::JUMPED);
    }
    if state.is_threaded() {
        machine.note_absent_peer(state);
    }
    Err(machine.exit(state, status))
}

fn abort<'p>(_: &mut Machine<'p>, _: &mut State<'p>, _: &Arguments) -> Step<Reply> {
    Err(Halt::fault(Fault::plain(
        BugKind::Abort,
        "the program called abort",
    )))
}

fn assert_fail<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let expression = machine.text_argument(state, arguments, 0);
    Err(Halt::fault(Fault::Plain(
        BugKind::Assertion,
        format!("assertion `{expression}` failed").into(),
    )))
}

fn report_error<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [message, label] = [2, 3].map(|index| machine.text_argument(state, arguments, index));
    Err(Halt::fault(Fault::User { message, label }))
}

/// Each `%` in the message stands for the next argument, an unsigned number, as it is on the test's input.
fn fault<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [name, text] = [0, 1].map(|index| machine.text_argument(state, arguments, index));
    let Some(kind) = BugKind::from_name(&name) else {
        return Err(machine.lose(state, GapReason::Misuse, "an unknown kind of bug"));
    };
    let numbers = arguments.0.iter().skip(2).map(|&(value, _)| value);
    Err(Halt::fault(Fault::Library {
        kind,
        text,
        numbers: numbers.collect(),
    }))
}

fn lose<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
    reason: GapReason,
) -> Step<Reply> {
    let what = machine.text_argument(state, arguments, 0);
    Err(machine.lose(state, reason, &what))
}

fn change_rounding<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    const MODES: [Rounding; 4] = [
        Rounding::NearestEven,
        Rounding::Down,
        Rounding::Up,
        Rounding::TowardZero,
    ];
    let wanted = arguments.get(machine, 0, 32);
    let wanted = machine.enumerate(state, wanted)?;
    let before = MODES.iter().position(|&it| it == state.thread.rounding);
    if let Some(&mode) = MODES.get(wanted as usize) {
        state.thread.rounding = mode;
    }
    Ok(Reply::number(before.unwrap_or(0) as u64))
}

fn approximate<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let what = machine.text_argument(state, arguments, 0);
    machine.note_gap(state, GapReason::Unsupported, &what);
    state.guess(&what);
    Ok(Reply::NOTHING)
}
