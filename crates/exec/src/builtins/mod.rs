//! The functions that the engine itself provides, by name, when nothing in the program defines them.
//!
//! They are what C cannot say: allocation, symbolic inputs, leaving a path. To add one, write it in
//! the module for its topic and name it in that module's table.

mod allocators;
mod checks;
mod diagnostics;
mod errno;
mod heap;
mod input_types;
mod inputs;
mod jumps;
mod maths;
mod outside;
mod process;
mod threads;
mod values;

use lodestone_cases::GapReason;
use lodestone_ir::FunctionId;
use smallvec::SmallVec;

pub(crate) use allocators::allocator_of;
pub use maths::{Maths, MathsOperation, maths_error};
pub(crate) use threads::{SPAWN, TRIES_OF_LOCKS};

use crate::UnknownFunctions;
use crate::code::Call;
use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

type Function = for<'p> fn(&mut Machine<'p>, &mut State<'p>, &Arguments) -> Step<Reply>;
type Table = &'static [(&'static str, Function)];

const TABLES: [Table; 9] = [
    checks::TABLE,
    diagnostics::TABLE,
    heap::TABLE,
    inputs::TABLE,
    jumps::TABLE,
    outside::TABLE,
    process::TABLE,
    threads::TABLE,
    values::TABLE,
];

#[derive(Clone, Copy)]
pub enum Builtin {
    Function(Function),
    Maths(Maths),
}

pub fn find(name: &str) -> Option<Builtin> {
    let function = TABLES
        .into_iter()
        .flatten()
        .find(|(known, _)| *known == name);
    function
        .map(|&(_, function)| Builtin::Function(function))
        .or_else(|| Maths::find(name).map(Builtin::Maths))
}

/// The names of the functions that the engine provides.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    TABLES
        .into_iter()
        .flatten()
        .map(|&(name, _)| name)
        .chain(maths::names())
}

/// The values of a call and their widths, which without a prototype may be other than declared.
pub struct Arguments(SmallVec<[(Value, u32); 4]>);

impl Arguments {
    /// A missing argument is zero.
    fn raw(&self, index: usize) -> (Value, u32) {
        self.0.get(index).copied().unwrap_or((Value::ZERO, 32))
    }

    fn get(&self, machine: &mut Machine, index: usize, width: u32) -> Value {
        let (value, actual) = self.raw(index);
        value.resize(&mut machine.terms, actual, width)
    }

    /// A pointer or a size.
    fn word(&self, machine: &mut Machine, index: usize) -> Value {
        self.get(machine, index, machine.pointer_bits)
    }

    /// Whether the argument is other than zero.
    fn truth(&self, machine: &mut Machine, index: usize) -> Value {
        let (value, width) = self.raw(index);
        machine.compare(lodestone_ir::Predicate::Ne, width, value, Value::ZERO)
    }
}

/// A result and its width.
pub struct Reply(Value, u32);

impl Reply {
    const NOTHING: Reply = Reply::number(0);
    /// The state no longer stands at this call, or has to come back to it.
    const JUMPED: Reply = Reply(Value::ZERO, 0);

    const fn number(number: u64) -> Reply {
        Reply(Value::concrete(number), 64)
    }
}

impl<'p> Machine<'p> {
    pub(crate) fn call_builtin(
        &mut self,
        state: &mut State<'p>,
        call: &Call,
        function: FunctionId,
    ) -> Step {
        let mut arguments = Arguments(SmallVec::new());
        for (argument, _) in &call.arguments {
            arguments.0.push((state.read(argument.src), argument.width));
        }
        let name = &self.image.program.functions[function].name;
        let Reply(value, width) = match self.image.builtin(function) {
            Some(Builtin::Function(function)) => function(self, state, &arguments)?,
            Some(Builtin::Maths(maths)) => self.maths(state, maths, name, &arguments)?,
            None if self.world.unknown_functions == UnknownFunctions::Gap => {
                return Err(self.lose(state, GapReason::UnknownFunction, name));
            }
            None => {
                self.assume_no_effect(state, call, name);
                self.invent_results(state, call, function);
                state.frame_mut().pc += 1;
                return Ok(());
            }
        };
        if width == Reply::JUMPED.1 {
            return Ok(());
        }
        // After `longjmp`, the call that returns is another one.
        if let Some(&(slot, result_width)) = state.frame().pending_call().results.first() {
            let result = value.resize(&mut self.terms, width, result_width);
            state.write(slot, result);
        }
        state.frame_mut().pc += 1;
        Ok(())
    }

    fn reply_word(&self, value: Value) -> Step<Reply> {
        Ok(Reply(value, self.pointer_bits))
    }
}
