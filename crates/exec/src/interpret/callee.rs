//! Finds the function that a call is to, and compares it with the call.

use cranelift_entity::EntityRef;
use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, FunctionId, Operation, Owner, Predicate};

use crate::code::{Call, Callee, Code};
use crate::value::Value;
use crate::{Fault, Machine, State, Step};

impl<'p> Machine<'p> {
    /// Forks over the functions that a pointer can be to. Those are the ones whose address is taken: an
    /// input that spells the address of another has only guessed where things lie here.
    pub(super) fn callee(&mut self, state: &mut State<'p>, pointer: Value) -> Step<FunctionId> {
        let (image, bits, caller) = (self.image, self.pointer_bits, state.frame().code.owner);
        let (layout, count) = (image.layout(), image.program.functions.len());
        let is_target = |function| match image.address_taker(function) {
            Some(taker) => taker != Owner::Runtime || caller != Owner::User,
            None => false,
        };
        // The start-up code and a fragment get their pointers from the engine.
        let is_given = caller == Owner::Runtime || image.has_probes;
        if let Some(function) = pointer
            .bits()
            .and_then(|address| layout.function_at(address, count))
            && (is_given || is_target(function))
        {
            return Ok(function);
        }
        let pointer = self.initialised(state, pointer, "the target of a call")?;
        let not_null = self.compare(Predicate::Ne, bits, pointer, Value::ZERO);
        self.require(
            state,
            not_null,
            &Fault::plain(BugKind::NullDereference, "call through a null pointer"),
        )?;

        let (least, greatest) = self.bounds(state, pointer);
        let targets = (0..count)
            .map(FunctionId::new)
            .filter(|&function| is_target(function));
        let mut is_function = Value::ZERO;
        for address in targets.map(|function| layout.function_address(function)) {
            if (least..=greatest).contains(&address) {
                let is_this = self.compare(Predicate::Eq, bits, pointer, Value::concrete(address));
                is_function = self.binary(BinaryOp::Or, 1, is_function, is_this);
            }
        }
        const FAULT: Fault = Fault::plain(
            BugKind::OutOfBounds,
            "call through a pointer that is to no function",
        );
        self.require(state, is_function, &FAULT)?;
        let address = self.enumerate(state, pointer)?;
        Ok(layout
            .function_at(address, count)
            .expect("the pointer is to a function"))
    }

    /// For a call within the user's code whose types the compiler may not have compared with its callee's.
    pub(super) fn check_call_type(
        &mut self,
        state: &mut State<'p>,
        call: &Call,
        code: &Code,
    ) -> Step {
        if !self.image.checks.sanitize
            || (state.frame().code.owner, code.owner) != (Owner::User, Owner::User)
        {
            return Ok(());
        }
        let is_missing =
            |slot: u32| (call.arguments.len()..code.parameters.len()).contains(&(slot as usize));
        if call.arguments.len() < code.parameters.len()
            && code.slots_live_at_start(0).any(|slot| is_missing(slot.0))
        {
            let what = "a missing argument, taken as zero";
            self.assume_here(state, what);
            state.guess(what);
        }
        if !matches!(call.callee, Callee::Pointer(_))
            || code.variadic
            || !self.image.checks.has(BugKind::CallType)
        {
            return Ok(());
        }
        let (Some(Operation::Call(source)), caller) = self.instruction(state) else {
            return Ok(());
        };
        let (callee, body) = (
            &self.image.program.functions[code.function],
            self.image.body_of(code),
        );
        let parameters = body.parameters.iter().map(|it| body.registers[it.reg].ty);
        let results = source.results.iter().map(|&reg| caller.registers[reg].ty);
        let has_same_result = results.eq(callee.results.iter().copied());
        let agrees = match code.parameters.is_empty() {
            _ if source.is_variadic => true,
            // It may have been defined without a prototype, which no sanitizer compares.
            true => has_same_result || source.results.is_empty(),
            false => has_same_result && source.arguments.iter().map(|it| it.ty).eq(parameters),
        };
        self.expect(
            state,
            BugKind::CallType,
            Value::concrete(agrees.into()),
            || {
                let message = format!(
                    "call of `{}` through a pointer of another type",
                    callee.name
                );
                Fault::Plain(BugKind::CallType, message.into())
            },
        )
    }
}
