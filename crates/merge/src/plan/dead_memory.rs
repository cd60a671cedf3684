//! Finds the global variables that are only ever written.

use fixedbitset::FixedBitSet;
use lodestone_ir::{Operand, Operation, Program, Symbol};

/// By their numbers: those whose address is used for anything but a store.
pub fn read_globals(program: &Program) -> FixedBitSet {
    let mut read = FixedBitSet::with_capacity(program.globals.len());
    let mut note = |symbol: Symbol| {
        if let Symbol::Global(global) = symbol {
            read.insert(global.as_u32() as usize);
        }
    };
    let initialisers = (program.globals.values()).flat_map(|global| &global.initialiser);
    for relocation in initialisers.flat_map(|initialiser| &initialiser.relocations) {
        note(relocation.symbol);
    }
    let mut note = |operand: &Operand| operand.symbol().into_iter().for_each(&mut note);
    let bodies = (program.functions.values()).flat_map(|function| &function.body);
    for block in bodies.flat_map(|body| body.blocks.values()) {
        for instruction in &block.instructions {
            match &instruction.operation {
                Operation::Store { value, .. } => note(value),
                operation => operation.for_each_operand(&mut note),
            }
        }
        block.terminator.for_each_operand(&mut note);
    }
    read
}
