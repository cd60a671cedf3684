//! How long an instruction takes on either core, and which of the core's units it uses.

use crate::isa::{self, Instruction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Immediate,
    Register,
    Upper,
    Shift,
    Multiply,
    Divide,
    LoadWord,
    LoadPart,
    Store,
    Branch,
    Jump,
    Call,
    Indirect,
    Other,
}

/// An instruction's kind, and the numbers of cycles that it can take. A branch has two: not taken,
/// then taken.
pub fn timing(word: u32) -> (Kind, Vec<u16>) {
    let instruction = Instruction(word);
    let funct3 = instruction.funct3();
    let shift = |places: usize| (4 + places / 4 + places % 4) as u16;
    match instruction.opcode() {
        isa::REGISTER if instruction.funct7() == 1 => match funct3 {
            0 => (Kind::Multiply, vec![40]),
            1..=3 => (Kind::Multiply, vec![72]),
            _ => (Kind::Divide, vec![40]),
        },
        isa::REGISTER if funct3 & 3 == 1 => (Kind::Shift, (shift(0)..=shift(31)).collect()),
        isa::IMMEDIATE if funct3 & 3 == 1 => (Kind::Shift, vec![shift(instruction.rs2())]),
        isa::REGISTER => (Kind::Register, vec![3]),
        isa::IMMEDIATE => (Kind::Immediate, vec![3]),
        isa::LUI | isa::AUIPC => (Kind::Upper, vec![3]),
        isa::LOAD if funct3 == 2 => (Kind::LoadWord, vec![5]),
        isa::LOAD => (Kind::LoadPart, vec![5]),
        isa::STORE => (Kind::Store, vec![5]),
        isa::BRANCH => (Kind::Branch, vec![3, 5]),
        isa::JAL if instruction.is_call() => (Kind::Call, vec![3]),
        isa::JAL => (Kind::Jump, vec![3]),
        isa::JALR => (Kind::Indirect, vec![6]),
        isa::SYSTEM => (Kind::Other, vec![4]),
        _ => (Kind::Other, vec![3]),
    }
}
