//! Finds the functions that a run may call and that nothing defines.

use lodestone_ir::{FunctionId, Owner, Program, Symbol};
use rustc_hash::FxHashSet;

use crate::builtins;

/// The undefined functions that code or data reachable from the start names, each with whether only the
/// library of C++ or Rust does. Those name many that few programs come to call.
pub fn unknown_functions(program: &Program) -> Vec<(FunctionId, bool)> {
    let mut is_named_by_others = FxHashSet::default();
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
                let symbols = relocations.map(|relocation| relocation.symbol);
                pending.extend(symbols.clone());
                is_named_by_others
                    .extend(symbols.filter(|_| program.globals[global].owner == Owner::User));
            }
            Symbol::Function(id) => {
                let function = &program.functions[id];
                let is_standard = function.owner == Owner::Standard
                    || (function.owner == Owner::Runtime && function.symbol.starts_with("_Z"));
                match &function.body {
                    Some(body) => body.blocks.values().for_each(|block| {
                        block.for_each_operand(|operand| {
                            if let Some(symbol) = operand.symbol() {
                                pending.push(symbol);
                                is_named_by_others.extend((!is_standard).then_some(symbol));
                            }
                        })
                    }),
                    None if builtins::find(&function.symbol).is_none() => unknown.push(id),
                    None => {}
                }
            }
        }
    }
    let is_remote = |id| !is_named_by_others.contains(&Symbol::Function(id));
    unknown.into_iter().map(|id| (id, is_remote(id))).collect()
}
