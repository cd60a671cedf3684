//! Decodes the end of a block: its jump, and the moves on its edges.

use lodestone_ir::{Edge, Operand, Symbol, Terminator};

use super::Decoder;
use crate::code::{Landing, Op, Slot, Src, Switch};
use crate::coverage::EdgeId;

impl Decoder<'_> {
    pub(super) fn terminator(&mut self, terminator: &Terminator, cost: u32) {
        let edges: Vec<&Edge> = terminator.edges().collect();
        // An edge with moves gets a label of its own, on the operations that make them.
        let labels: Vec<u32> = edges
            .iter()
            .map(|edge| match terminator {
                Terminator::Jump(_) | Terminator::Invoke { .. } => edge.target.as_u32(),
                _ if edge.moves.is_empty() => edge.target.as_u32(),
                _ => self.new_label(),
            })
            .collect();
        let op = match terminator {
            Terminator::Jump(edge) => return self.take(edge, cost),
            Terminator::Invoke {
                table,
                normal,
                landing,
                ..
            } => return self.invoke(table, normal, landing, cost),
            Terminator::Branch { condition, .. } => {
                let edge = self.edge();
                self.edge();
                Op::Branch {
                    condition: self.src(condition, 1),
                    targets: [labels[0], labels[1]],
                    edge,
                    cost,
                }
            }
            Terminator::Switch {
                value,
                width,
                cases,
                ..
            } => {
                let targets = labels.iter().map(|&label| (label, self.edge())).collect();
                self.switch(value, *width, cases.clone(), targets, cost)
            }
            Terminator::IndirectJump { address, .. } => {
                let label_address = |edge: &&Edge| {
                    self.image
                        .address(Symbol::Label(self.function, edge.target), 0)
                        .bits()
                };
                let cases = edges.iter().filter_map(label_address).zip(1..).collect();
                let nowhere = self.new_label();
                let mut targets = vec![(nowhere, EdgeId::UNCOUNTED)];
                targets.extend(labels.iter().map(|&label| (label, self.edge())));
                let op = self.switch(
                    address,
                    self.image.program.target.pointer_bits,
                    cases,
                    targets,
                    cost,
                );
                self.emit(op);
                self.labels[nowhere as usize] = self.ops.len() as u32;
                Op::Unreachable("computed goto to an address that is no label")
            }
            Terminator::Return(values) => {
                let types = &self.image.program.functions[self.function].results;
                Op::Return {
                    cost,
                    values: values
                        .iter()
                        .zip(types)
                        .map(|(value, &ty)| self.typed(value, ty))
                        .collect(),
                }
            }
            Terminator::Unreachable => {
                Op::Unreachable("reached code that is marked as unreachable")
            }
        };
        self.emit(op);
        for (edge, label) in edges
            .into_iter()
            .zip(labels)
            .filter(|(edge, _)| !edge.moves.is_empty())
        {
            self.labels[label as usize] = self.ops.len() as u32;
            self.take(edge, 0);
        }
    }

    /// A call that returns costs no more than any other, since only the unwinder leads to `landing`.
    fn invoke(&mut self, table: &Operand, normal: &Edge, landing: &Edge, cost: u32) {
        let call = self.ops.iter().rposition(|op| matches!(op, Op::Call(_)));
        let call = call.filter(|&call| self.positions[call].block == self.position.block);
        self.take(normal, cost);
        let found = Landing {
            table: self.word(table),
            target: self.ops.len() as u32,
            edge: self.edge(),
        };
        if let Some(Op::Call(call)) = call.map(|call| &mut self.ops[call]) {
            call.landing = Some(found);
        }
        self.take(landing, cost);
    }

    fn switch(
        &mut self,
        value: &Operand,
        width: u32,
        mut cases: Vec<(u64, u32)>,
        targets: Vec<(u32, EdgeId)>,
        cost: u32,
    ) -> Op {
        cases.sort_unstable();
        cases.dedup_by_key(|(value, _)| *value);
        Op::Switch(Box::new(Switch {
            value: self.src(value, width),
            width,
            cases: cases.into(),
            targets: targets.into(),
            cost,
        }))
    }

    fn new_label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    fn edge(&mut self) -> EdgeId {
        if !self.is_users() {
            return EdgeId::UNCOUNTED;
        }
        let edge = self.next_edge;
        self.next_edge = edge.next();
        edge
    }

    /// Makes an edge's moves as if all at once, and jumps.
    fn take(&mut self, edge: &Edge, cost: u32) {
        let mut moves: Vec<(Slot, Src)> = edge
            .moves
            .iter()
            .map(|(dst, src)| (self.slots[*dst], self.src(src, self.width(*dst))))
            .collect();
        moves.retain(|&(dst, src)| src != dst.into());
        for index in 0..moves.len() {
            let src = moves[index].1;
            if moves[..index]
                .iter()
                .any(|&(earlier, _)| src == earlier.into())
            {
                let saved = self.scratch();
                self.emit(Op::Copy { dst: saved, src });
                moves[index].1 = saved.into();
            }
        }
        for (dst, src) in moves {
            self.emit(Op::Copy { dst, src });
        }
        self.emit(Op::Jump {
            target: edge.target.as_u32(),
            cost,
        });
    }

    pub(super) fn resolve_labels(&mut self) {
        let resolve = |target: &mut u32| *target = self.labels[*target as usize];
        for op in &mut self.ops {
            match op {
                Op::Jump { target, .. } => resolve(target),
                Op::Branch { targets, .. } => targets.iter_mut().for_each(resolve),
                Op::Switch(switch) => switch
                    .targets
                    .iter_mut()
                    .for_each(|(target, _)| resolve(target)),
                _ => {}
            }
        }
    }
}
