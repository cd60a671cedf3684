//! What the program shows to the user. None of it forks, fails or constrains the path.

use super::{Arguments, Reply, Table};
use crate::memory::Object;
use crate::state::State;
use crate::value::{Form, Origin, Value};
use crate::{Event, Note};
use crate::{Machine, Step};

pub const TABLE: Table = &[
    ("__lodestone_output_wanted", |machine, _, _| {
        Ok(Reply::number(machine.world.forward_output.into()))
    }),
    ("__lodestone_output", output),
    ("klee_warning", |machine, state, arguments| {
        warn(machine, state, arguments, false)
    }),
    ("klee_warning_once", |machine, state, arguments| {
        warn(machine, state, arguments, true)
    }),
    ("klee_print_expr", print_expression),
    ("klee_print_range", print_range),
    ("klee_stack_trace", |machine, state, _| {
        let stack = machine.image.stack(state);
        note(machine, Note::StackTrace(stack))
    }),
];

/// Names and messages are cut here, since a pointer to something else may have been passed.
const MAX_TEXT: u32 = 4096;

impl<'p> Machine<'p> {
    /// The object and the offset that a pointer has under the path's model.
    fn example_target<'s>(
        &mut self,
        state: &'s State<'p>,
        pointer: Value,
    ) -> Option<(&'s Object, u32)> {
        let address = self.example(state, pointer).bits()?;
        let object = state.memory.get(pointer.origin()).or_else(|| {
            state
                .memory
                .at(address)
                .filter(|_| pointer.origin().segment().is_none())
        })?;
        let offset = address
            .checked_sub(object.address)
            .filter(|&offset| offset <= object.capacity.into())?;
        Some((object, offset as u32))
    }

    fn example_byte(&mut self, state: &State<'p>, object: &Object, offset: u32) -> u8 {
        let byte = object
            .contents
            .read(&mut self.terms, offset, 1)
            .with_origin(Origin::NONE);
        self.example(state, byte).bits().unwrap_or_default() as u8
    }

    /// The bytes behind a pointer under the path's model, as far as its object reaches.
    pub(super) fn example_bytes(
        &mut self,
        state: &State<'p>,
        pointer: Value,
        length: Value,
    ) -> Vec<u8> {
        let Some((object, start)) = self.example_target(state, pointer) else {
            return Vec::new();
        };
        let length = self
            .example(state, length)
            .bits()
            .unwrap_or_default()
            .min((object.capacity - start).into());
        (start..start + length as u32)
            .map(|offset| self.example_byte(state, object, offset))
            .collect()
    }

    /// The string behind a pointer under the path's model. It is empty for a bad pointer.
    pub(super) fn text(&mut self, state: &State<'p>, pointer: Value) -> String {
        let Some((object, start)) = self.example_target(state, pointer) else {
            return String::new();
        };
        let offsets = start..object.capacity.min(start + MAX_TEXT);
        let bytes: Vec<u8> = offsets
            .map(|offset| self.example_byte(state, object, offset))
            .take_while(|&byte| byte != 0)
            .collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(super) fn text_argument(
        &mut self,
        state: &State<'p>,
        arguments: &Arguments,
        index: usize,
    ) -> String {
        let pointer = arguments.word(self, index);
        self.text(state, pointer)
    }

    fn show(&self, value: Value) -> String {
        match value.form() {
            Form::Bits(bits) => bits.to_string(),
            Form::Term(term) => self.terms.display(term).to_string(),
        }
    }
}

fn note(machine: &mut Machine, note: Note) -> Step<Reply> {
    machine.note(note);
    Ok(Reply::NOTHING)
}

fn output<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    if machine.world.forward_output {
        let [descriptor, pointer, length] = [0, 1, 2].map(|index| arguments.word(machine, index));
        let descriptor = machine
            .example(state, descriptor)
            .bits()
            .unwrap_or_default();
        let bytes = machine.example_bytes(state, pointer, length);
        (machine.output.events).push(Event::Output(descriptor as u32, bytes));
    }
    Ok(Reply::NOTHING)
}

fn warn<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
    once: bool,
) -> Step<Reply> {
    let text = machine.text_argument(state, arguments, 0);
    let place = machine.image.place(state.user_site());
    note(machine, Note::Warning { place, text, once })
}

fn print_expression<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let mut line = machine.text_argument(state, arguments, 0) + ":";
    for &(value, _) in arguments.0.iter().skip(1) {
        line += &machine.show(value);
    }
    note(machine, Note::Print(line))
}

fn print_range<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (value, width) = arguments.raw(1);
    let mut line = format!(
        "{}:{}",
        machine.text_argument(state, arguments, 0),
        machine.show(value)
    );
    if value.term().is_some() && width <= 64 {
        line += &match (
            machine.least(state, value)?,
            machine.greatest(state, value)?,
        ) {
            (least, greatest) if least == greatest => format!(" == {least}"),
            (least, greatest) => format!(" in [{least}, {greatest}]"),
        };
    }
    note(machine, Note::Print(line))
}
