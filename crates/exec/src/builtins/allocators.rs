//! Tells `malloc`, `new` and `new[]` apart, so that a block is given back as it was got.
//!
//! C++'s operators are libstdc++'s own, which call `malloc` and `free`. The frames between the program and
//! that call show which one the program used.

use lodestone_cases::BugKind;
use lodestone_ir::{Function, Owner, Predicate};

use crate::memory::Allocator;
use crate::value::{Origin, Value};
use crate::{Fault, Machine, State, Step};

/// The forms of `operator delete` whose second parameter is the object's size.
const SIZED_DELETES: [&str; 2] = ["_ZdlPvm", "_ZdlPvj"];

/// For one of the library's operators. Those that the program defines are plain callers of `malloc`.
pub fn allocator_of(function: &Function) -> Option<Allocator> {
    match function
        .symbol
        .get(..5)
        .filter(|_| function.owner == Owner::Runtime)?
    {
        "_Znwm" | "_Znwj" | "_ZdlP" => Some(Allocator::New),
        "_Znam" | "_Znaj" | "_ZdaP" => Some(Allocator::NewArray),
        _ => None,
    }
}

impl<'p> Machine<'p> {
    /// The allocator that the running call belongs to. For an operator, also the index of the outermost frame.
    pub(super) fn calling_allocator(&self, state: &State<'p>) -> (Allocator, Option<usize>) {
        let frames = state.thread.frames.iter().enumerate().rev();
        // The aligned operators reach `malloc` through the C library. A failing one also allocates its exception.
        let library = frames.take_while(|(_, frame)| {
            let symbol = &self.image.program.functions[frame.code.function].symbol;
            frame.code.owner == Owner::Runtime && !symbol.starts_with("__cxa_")
        });
        let operators = library.filter_map(|(index, frame)| {
            Some((self.image.allocator(frame.code.function)?, Some(index)))
        });
        operators.last().unwrap_or((Allocator::Malloc, None))
    }

    /// For a block that is about to be freed.
    pub(super) fn check_allocator(&mut self, state: &mut State<'p>, block: Origin) -> Step {
        let (freeing, operator) = self.calling_allocator(state);
        let object = state.memory.get(block).expect("it is alive");
        let (allocating, size) = (object.allocator, object.size());
        if !self.image.checks.has(BugKind::MismatchedFree) {
            return Ok(());
        }
        let fault = |stated_size| Fault::MismatchedFree {
            block,
            allocating,
            freeing,
            stated_size,
        };
        if allocating != freeing {
            return self.require(state, Value::ZERO, &fault(None));
        }
        let Some(stated) = operator.and_then(|index| self.stated_size(state, index)) else {
            return Ok(());
        };
        let agrees = self.compare(Predicate::Eq, self.pointer_bits, stated, size);
        // `new` asks for one byte in place of none.
        let is_empty = self.compare(Predicate::Eq, self.pointer_bits, stated, Value::ZERO);
        let agrees = self.select(is_empty, 1, is_empty, agrees);
        self.require(state, agrees, &fault(Some(stated)))
    }

    /// What the operator in this frame was told of the object's size.
    fn stated_size(&self, state: &State<'p>, operator: usize) -> Option<Value> {
        let frames = &state.thread.frames;
        let symbol = &self.image.program.functions[frames[operator].code.function].symbol;
        let caller = frames[..operator]
            .last()
            .filter(|_| SIZED_DELETES.contains(&symbol.as_str()))?;
        let (size, _) = caller.pending_call().arguments.get(1)?;
        let slots = &state.thread.registers[caller.base as usize..];
        Some(caller.code.read(slots, size.src))
    }
}
