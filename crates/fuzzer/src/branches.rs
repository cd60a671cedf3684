//! The branches of the user's code that compare numbers, under the interpreter's numbers for their edges.

use lodestone_exec::coverage::Edges;
use lodestone_ir::{
    Block, Body, Constant, Operand, Operation, Predicate, Program, Terminator, Type,
};

pub struct Branch {
    pub first_edge: u32,
    pub outcomes: u32,
    /// Of its operands, in bytes.
    pub size: u32,
    pub test: Test,
}

pub enum Test {
    Comparison {
        predicate: Predicate,
        /// The value of each operand that is a constant.
        constants: [Option<u64>; 2],
    },
    /// Each value with its outcome.
    Switch(Vec<(u64, u32)>),
}

impl Branch {
    pub fn edges(&self) -> std::ops::Range<usize> {
        self.first_edge as usize..(self.first_edge + self.outcomes) as usize
    }
}

/// How many counted edges leave the block.
pub fn outcomes(block: &Block) -> u32 {
    block.terminator.outcomes().count() as u32
}

/// The position in the block of the comparison of integers that its branch depends on.
pub fn comparison(body: &Body, block: &Block) -> Option<usize> {
    let Terminator::Branch {
        condition: Operand::Reg(condition),
        ..
    } = block.terminator
    else {
        return None;
    };
    let mut operations = block.instructions.iter().map(|it| &it.operation);
    let position = operations.rposition(|it| it.destinations().contains(&condition))?;
    let is_number = |operand: &Operand| match operand {
        Operand::Reg(reg) => body.registers[*reg].ty != Type::Pointer,
        Operand::Constant(constant) => matches!(constant, Constant::Bits(_)),
    };
    match &block.instructions[position].operation {
        Operation::Compare {
            width: 8..=64,
            lhs,
            rhs,
            ..
        } if is_number(lhs) && is_number(rhs) => Some(position),
        _ => None,
    }
}

/// In the order of their edges.
pub fn all(program: &Program, edges: &Edges) -> Vec<Branch> {
    let mut branches = Vec::new();
    for (function, body) in program.user_bodies() {
        let mut first_edge = edges.entry(function).number() + 1;
        for block in body.blocks.values() {
            let outcomes = outcomes(block);
            branches.extend(test(body, block).map(|(width, test)| Branch {
                first_edge,
                outcomes,
                size: width.div_ceil(8),
                test,
            }));
            first_edge += outcomes;
        }
    }
    branches
}

fn test(body: &Body, block: &Block) -> Option<(u32, Test)> {
    if let Terminator::Switch { width, cases, .. } = &block.terminator {
        return Some((*width, Test::Switch(cases.clone())));
    }
    let Operation::Compare {
        predicate,
        width,
        lhs,
        rhs,
        ..
    } = &block.instructions[comparison(body, block)?].operation
    else {
        return None;
    };
    let constants = [lhs, rhs].map(|operand| match operand {
        Operand::Constant(Constant::Bits(bits)) => Some(*bits),
        _ => None,
    });
    Some((
        *width,
        Test::Comparison {
            predicate: *predicate,
            constants,
        },
    ))
}
