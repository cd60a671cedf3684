//! Gives each register a slot, by a linear scan over the blocks in their order.
//!
//! A register keeps its slot from the first point at which it is live to the last, so two registers
//! that are live together, or that one instruction names, never share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use lodestone_ir::{Body, Liveness, Operand, Reg};

use super::Slot;

/// The slots, with the parameters in the first ones, and how many there are.
pub fn assign(body: &Body, liveness: &Liveness) -> (SecondaryMap<Reg, Slot>, u32) {
    let lives = lives(body, liveness);
    let mut slots = SecondaryMap::new();
    let mut count = 0;
    let mut taken = BinaryHeap::new();
    let parameters = body.parameters.iter().map(|parameter| parameter.reg);
    let mut others: Vec<Reg> = body
        .registers
        .keys()
        .filter(|&reg| lives[reg].is_some_and(|(first, _)| first > 0))
        .collect();
    others.sort_by_key(|&reg| lives[reg]);
    for reg in parameters.chain(others) {
        let (first, last) = lives[reg].unwrap_or_default();
        let slot = match taken.peek() {
            Some(&Reverse((until, slot))) if until < first => {
                taken.pop();
                slot
            }
            _ => {
                count += 1;
                Slot(count - 1)
            }
        };
        slots[reg] = slot;
        taken.push(Reverse((last, slot)));
    }
    (slots, count)
}

/// The first and last point of each register's life. Only parameters live at point 0.
fn lives(body: &Body, liveness: &Liveness) -> SecondaryMap<Reg, Option<(u32, u32)>> {
    let mut lives: SecondaryMap<Reg, Option<(u32, u32)>> = SecondaryMap::new();
    let mut touch = |reg: Reg, point: u32| lives[reg].get_or_insert((point, point)).1 = point;
    for parameter in &body.parameters {
        touch(parameter.reg, 0);
    }
    let mut point = 0;
    for (id, block) in &body.blocks {
        point += 1;
        liveness.at_start(id).for_each(|reg| touch(reg, point));
        for instruction in &block.instructions {
            point += 1;
            instruction.operation.for_each_operand(|operand| {
                operand.reg().into_iter().for_each(|reg| touch(reg, point))
            });
            instruction
                .operation
                .destinations()
                .iter()
                .for_each(|&reg| touch(reg, point));
        }
        point += 1;
        block
            .terminator
            .operands()
            .iter()
            .filter_map(Operand::reg)
            .for_each(|reg| touch(reg, point));
        for edge in block.terminator.edges() {
            let moved = edge
                .moves
                .iter()
                .flat_map(|(dst, src)| [Some(*dst), src.reg()])
                .flatten();
            liveness
                .at_start(edge.target)
                .chain(moved)
                .for_each(|reg| touch(reg, point));
        }
    }
    lives
}
