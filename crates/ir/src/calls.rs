//! Which of the user's functions may call which, and the variables that each names.

use cranelift_entity::SecondaryMap;

use crate::{BlockId, FunctionId, GlobalId, Operation, Program, Symbol};

/// It has only the functions that the user's code defines. A call through a pointer may be to any
/// of them whose address is taken.
#[derive(Clone, Debug, Default)]
pub struct CallGraph {
    /// With the block that holds the call.
    pub calls: SecondaryMap<FunctionId, Vec<(BlockId, FunctionId)>>,
    pub globals: SecondaryMap<FunctionId, Vec<GlobalId>>,
    pub address_taken: Vec<FunctionId>,
}

impl CallGraph {
    pub fn new(program: &Program) -> CallGraph {
        let mut graph = CallGraph::default();
        // How often each function is named other than as the callee of a call.
        let mut uses = SecondaryMap::<FunctionId, i64>::new();
        let mut indirect = Vec::new();
        for (caller, body) in program.user_bodies() {
            for (id, block) in &body.blocks {
                block.for_each_operand(|operand| match operand.symbol() {
                    Some(Symbol::Function(function)) => uses[function] += 1,
                    Some(Symbol::Global(global)) => graph.globals[caller].push(global),
                    _ => {}
                });
                for instruction in &block.instructions {
                    let Operation::Call(call) = &instruction.operation else {
                        continue;
                    };
                    match call.callee.symbol() {
                        Some(Symbol::Function(callee)) => {
                            uses[callee] -= 1;
                            if program.user_body(callee).is_some() {
                                graph.calls[caller].push((id, callee));
                            }
                        }
                        _ => indirect.push((caller, id)),
                    }
                }
            }
            graph.globals[caller].sort();
            graph.globals[caller].dedup();
        }
        let initialisers = program.globals.values().flat_map(|g| &g.initialiser);
        for relocation in initialisers.flat_map(|initialiser| &initialiser.relocations) {
            if let Symbol::Function(function) = relocation.symbol {
                uses[function] += 1;
            }
        }
        let defined = program.user_bodies().map(|(function, _)| function);
        graph.address_taken = defined.filter(|&function| uses[function] > 0).collect();
        for (caller, block) in indirect {
            graph.calls[caller].extend(graph.address_taken.iter().map(|&callee| (block, callee)));
        }
        graph
    }

    /// The roots and all that they may call, breadth first, each with its distance from a root.
    pub fn breadth_first(&self, roots: &[FunctionId]) -> Vec<(FunctionId, u32)> {
        let mut seen = SecondaryMap::<FunctionId, bool>::new();
        let mut is_new = |function: FunctionId| !std::mem::replace(&mut seen[function], true);
        let mut order = Vec::new();
        order.extend(
            roots
                .iter()
                .filter(|&&root| is_new(root))
                .map(|&root| (root, 0)),
        );
        let mut next = 0;
        while let Some(&(caller, distance)) = order.get(next) {
            let callees = self.calls[caller].iter().map(|&(_, callee)| callee);
            order.extend(callees.filter(|&c| is_new(c)).map(|c| (c, distance + 1)));
            next += 1;
        }
        order
    }
}
