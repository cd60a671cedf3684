//! Finds the global variables that are only ever written.

use fixedbitset::FixedBitSet;
use lodestone_ir::{Constant, Operand, Operation, Program, Symbol};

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
    let mut note = |operand: &Operand| {
        if let Operand::Constant(Constant::Address { symbol, .. }) = operand {
            note(*symbol);
        }
    };
    let bodies = (program.functions.values()).flat_map(|function| &function.body);
    for block in bodies.flat_map(|body| body.blocks.values()) {
        for instruction in &block.instructions {
            match &instruction.operation {
                Operation::Store { value, .. } => note(value),
                operation => operation.for_each_operand(&mut note),
            }
        }
        let moves = (block.terminator.edges()).flat_map(|edge| &edge.moves);
        (block.terminator.operands().iter())
            .chain(moves.map(|(_, source)| source))
            .for_each(&mut note);
    }
    read
}
