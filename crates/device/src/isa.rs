//! The fields of an RV32IM instruction, and the registers that the calling convention names.

pub const LOAD: u32 = 0x03;
pub const FENCE: u32 = 0x0f;
pub const IMMEDIATE: u32 = 0x13;
pub const AUIPC: u32 = 0x17;
pub const STORE: u32 = 0x23;
pub const REGISTER: u32 = 0x33;
pub const LUI: u32 = 0x37;
pub const BRANCH: u32 = 0x63;
pub const JALR: u32 = 0x67;
pub const JAL: u32 = 0x6f;
pub const SYSTEM: u32 = 0x73;

pub const RA: usize = 1;
pub const SP: usize = 2;
pub const TP: usize = 4;
pub const A0: usize = 10;

pub type Registers = [u32; 32];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Instruction(pub u32);

impl Instruction {
    /// What the assembler makes of `unimp`.
    pub const TRAP: Instruction = Instruction(0xc000_1073);

    fn bits(self, lowest: u32, count: u32) -> u32 {
        self.0 >> lowest & ((1 << count) - 1)
    }

    /// The sign bit, in every position from `lowest` up.
    fn sign(self, lowest: u32) -> u32 {
        (((self.0 as i32) >> 31) as u32) << lowest
    }

    pub fn opcode(self) -> u32 {
        self.bits(0, 7)
    }

    pub fn rd(self) -> usize {
        self.bits(7, 5) as usize
    }

    pub fn rs1(self) -> usize {
        self.bits(15, 5) as usize
    }

    pub fn rs2(self) -> usize {
        self.bits(20, 5) as usize
    }

    pub fn funct3(self) -> u32 {
        self.bits(12, 3)
    }

    pub fn funct7(self) -> u32 {
        self.bits(25, 7)
    }

    pub fn immediate(self) -> u32 {
        self.sign(11) | self.bits(20, 11)
    }

    pub fn upper_immediate(self) -> u32 {
        self.0 & !0xfff
    }

    pub fn store_offset(self) -> u32 {
        self.sign(11) | self.bits(25, 6) << 5 | self.bits(7, 5)
    }

    pub fn branch_offset(self) -> u32 {
        self.sign(12) | self.bits(7, 1) << 11 | self.bits(25, 6) << 5 | self.bits(8, 4) << 1
    }

    pub fn jump_offset(self) -> u32 {
        self.sign(20) | self.bits(12, 8) << 12 | self.bits(20, 1) << 11 | self.bits(21, 10) << 1
    }

    pub fn is_move(self) -> bool {
        self.opcode() == IMMEDIATE && self.funct3() == 0 && self.immediate() == 0 && self.rs1() != 0
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), JAL | JALR) && self.rd() != 0
    }

    /// A probe returns through `tp`.
    pub fn is_return(self) -> bool {
        self.opcode() == JALR && self.rd() == 0 && matches!(self.rs1(), RA | TP)
    }

    /// Whether the next instruction to run can be any but the next in memory.
    pub fn transfers(self) -> bool {
        matches!(self.opcode(), BRANCH | JAL | JALR) || self == Instruction::TRAP
    }
}
