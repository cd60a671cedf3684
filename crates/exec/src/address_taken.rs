//! Finds the functions that a pointer can rightly be to.

use cranelift_entity::SecondaryMap;
use lodestone_ir::{FunctionId, Operand, Operation, Owner, Program, Symbol};

/// For each function whose address is taken, by whom. The user counts before the library.
pub(crate) fn address_takers(program: &Program) -> SecondaryMap<FunctionId, Option<Owner>> {
    let mut takers = SecondaryMap::<_, Option<Owner>>::new();
    let mut take = |symbol: Symbol, owner: Owner| match symbol {
        Symbol::Function(id) if takers[id].is_none_or(|it| it == Owner::Runtime) => {
            takers[id] = Some(owner)
        }
        _ => {}
    };
    for global in program.globals.values() {
        let relocations = global.initialiser.iter().flat_map(|it| &it.relocations);
        // Whoever has an object can call through its virtual table.
        let is_virtual_table = global.symbol.starts_with("_ZTV");
        let owner = if is_virtual_table {
            Owner::User
        } else {
            global.owner
        };
        relocations.for_each(|relocation| take(relocation.symbol, owner));
    }
    for function in program.functions.values() {
        let mut visit = |operand: &Operand| {
            if let Some(symbol) = operand.symbol() {
                take(symbol, function.owner);
            }
        };
        for block in function.body.iter().flat_map(|body| body.blocks.values()) {
            for instruction in &block.instructions {
                match &instruction.operation {
                    Operation::Call(call) => call.arguments.iter().for_each(|it| visit(&it.value)),
                    operation => operation.for_each_operand(&mut visit),
                }
            }
            block.terminator.for_each_operand(&mut visit);
        }
    }
    takers
}
