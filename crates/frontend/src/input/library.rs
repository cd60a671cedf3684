//! Prepares a module for starts in any function, and at any block.

use crate::error::Result;
use crate::language::Language;
use crate::llvm::{Block, Builder, Module, Opcode, Value};
use crate::lower::{DEMOTED, is_optimised};
use crate::standard;

/// Begins the names of the variables that keep static functions alive.
const PIN: &str = "lodestone.pin.";

/// Keeps the static functions of the source file through linking and optimising, which would drop
/// the unused ones. What is unused and comes from a header goes.
pub fn pin_statics(module: Module, pins: &mut usize) -> Result<()> {
    let in_header = |function: Value| {
        let file = function.subprogram().and_then(|scope| scope.file());
        file.is_some_and(|file| Language::of(file.path().0.as_ref()).is_none())
    };
    for function in module.functions() {
        if function.linkage().is_local()
            && !in_header(function)
            && !standard::has_function(function)
        {
            *pins += 1;
            let pin = module.add_variable(function.ty(), &format!("{PIN}{pins}"));
            pin.set_initialiser(function);
        }
    }
    module.run_passes(c"globaldce")
}

pub fn unpin_statics(module: Module) {
    let pins: Vec<_> = (module.variables().filter(|v| v.name().starts_with(PIN))).collect();
    pins.into_iter().for_each(Value::delete_variable);
}

pub fn optimise(module: Module) -> Result<()> {
    for function in module.functions().filter(|f| f.has_attribute("optnone")) {
        function.remove_attribute("optnone");
        function.remove_attribute("noinline");
    }
    module.run_passes(c"default<O2>")
}

pub fn demote_optimised(module: Module) {
    let builder = module.context().builder();
    for function in module.functions() {
        if !function.is_declaration() && is_optimised(function) && !standard::has_function(function)
        {
            demote(builder, function);
            function.add_mark(DEMOTED);
        }
    }
}

/// Passes every value that outlives its block through a new stack slot. The blocks stay as they are.
pub fn demote(builder: Builder, function: Value) {
    let entry = function.entry_block();
    let new_slot = |value: Value| {
        builder.move_before(entry.first());
        builder.set_location(None);
        builder.allocate(value.ty())
    };
    let phis: Vec<_> = (function.instructions())
        .filter(|instruction| instruction.opcode() == Opcode::Phi)
        .collect();
    for phi in phis {
        let slot = new_slot(phi);
        for (index, value) in (0..).zip(phi.operands()) {
            let end = phi.incoming_block(index).terminator();
            builder.precede(if value == end {
                start(phi.block())
            } else {
                end
            });
            if !value.is_poison() {
                builder.store(value, slot);
            }
        }
        builder.precede(start(phi.block()));
        phi.replace_uses(builder.load(phi.ty(), slot));
        phi.erase();
    }

    let parameters = function.parameters().map(|parameter| (parameter, entry));
    let results = (function.instructions().filter(|&i| !i.is_fixed_slot())).map(|i| (i, i.block()));
    for (value, home) in parameters.chain(results).collect::<Vec<_>>() {
        let users: Vec<_> = value.users().filter(|user| user.block() != home).collect();
        if users.is_empty() {
            continue;
        }
        let slot = new_slot(value);
        builder.precede(
            match value.is_instruction().then(|| value.next_instruction()) {
                None => start(entry),
                Some(Some(next)) => next,
                Some(None) => start(value.successor(0)),
            },
        );
        builder.store(value, slot);
        for user in users {
            for index in (0..user.operand_count()).filter(|&index| user.operand(index) == value) {
                builder.precede(user);
                user.set_operand(index, builder.load(value.ty(), slot));
            }
        }
    }
}

/// The first instruction before which another can be put, behind the block's slots.
pub fn start(block: Block) -> Value {
    let leads =
        |i: &Value| matches!(i.opcode(), Opcode::Phi | Opcode::LandingPad) || i.is_fixed_slot();
    let mut rest = block.instructions().skip_while(leads);
    rest.next().expect("a block ends with a terminator")
}
