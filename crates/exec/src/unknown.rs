//! Finds the functions that a run may call and that nothing defines.

use lodestone_ir::{Constant, Operand, Program, Symbol};
use rustc_hash::FxHashSet;

use crate::builtins;

/// The symbols, in order, of the undefined functions that code or data reachable from the start names.
pub fn unknown_functions(program: &Program) -> Vec<String> {
    let roots = [program.start, program.entry]
        .into_iter()
        .chain(program.constructors.iter().copied())
        .chain(program.destructors.iter().copied());
    let mut pending: Vec<Symbol> = roots.map(Symbol::Function).collect();
    let mut seen = FxHashSet::default();
    let mut unknown = Vec::new();
    while let Some(symbol) = pending.pop() {
        match symbol {
            _ if !seen.insert(symbol) => {}
            Symbol::Label(..) => {}
            Symbol::Global(global) => {
                let relocations = program.globals[global]
                    .initialiser
                    .iter()
                    .flat_map(|initialiser| &initialiser.relocations);
                pending.extend(relocations.map(|relocation| relocation.symbol));
            }
            Symbol::Function(function) => {
                let function = &program.functions[function];
                match &function.body {
                    Some(body) => body.blocks.values().for_each(|block| {
                        block.for_each_operand(|operand| {
                            if let Operand::Constant(Constant::Address { symbol, .. }) = operand {
                                pending.push(*symbol);
                            }
                        })
                    }),
                    None if builtins::find(&function.symbol).is_none() => {
                        unknown.push(function.symbol.clone())
                    }
                    None => {}
                }
            }
        }
    }
    unknown.sort_unstable();
    unknown
}
