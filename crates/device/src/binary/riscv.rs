//! The instructions of RV32, with the compressed ones.

use capstone::Capstone;
use capstone::arch::riscv::{ArchExtraMode, ArchMode};
use capstone::arch::{BuildsCapstone, BuildsCapstoneExtraMode};

use super::syntax::{Syntax, number};
use super::values::{Effect, Operand, TARGET};
use super::{Flow, Instruction, InstructionSet, Kind, Memory};

const REGISTERS: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];
/// `ra`, and the `t` and `a` registers.
const CALLER_SAVED: u32 = 0xf003_fce2;

pub(super) struct RiscV(Capstone);

impl RiscV {
    pub fn new() -> Self {
        let builder = Capstone::new().riscv().mode(ArchMode::RiscV32);
        RiscV(
            builder
                .extra_mode([ArchExtraMode::RiscVC].into_iter())
                .build()
                .expect("Capstone is built with RISC-V"),
        )
    }
}

impl InstructionSet for RiscV {
    fn decode(&self, memory: &Memory, address: u32) -> Option<Instruction> {
        let syntax = Syntax::at(&self.0, memory, address)?;
        let (name, operands) = (syntax.mnemonic.trim_start_matches("c."), syntax.operands());
        let target = || Some(address.wrapping_add(number(operands.last()?)?));
        let is_branch = name.starts_with('b');
        let flow = match (name, &operands[..]) {
            _ if is_branch => Flow::Jump(target()?),
            ("j", _) => Flow::Jump(target()?),
            ("jal", _) => Flow::Call(target()?),
            // `t0` is the link register of the routines that save registers under `-msave-restore`.
            ("ret", _) | ("jr", ["ra" | "t0"]) => Flow::Return,
            ("jr", _) | ("jalr", ["zero", ..]) => Flow::IndirectJump,
            ("jalr", _) => Flow::IndirectCall,
            ("mret" | "sret", _) => Flow::InterruptReturn,
            ("unimp", _) => Flow::Halt,
            _ => Flow::Next,
        };
        let kind = match flow {
            Flow::Jump(_) => Kind::Jump,
            Flow::Call(_) => Kind::Call,
            Flow::Next | Flow::Halt => kind(name),
            _ => Kind::Indirect,
        };
        Some(Instruction {
            address,
            size: syntax.size,
            word: syntax.word,
            kind,
            flow,
            conditional: is_branch,
            transfers: u8::from(matches!(kind, Kind::Load | Kind::Store)),
            guards: 0,
            effect: effect(name, kind, &operands, address),
        })
    }

    fn code_address(&self, pointer: u32) -> Option<u32> {
        pointer.is_multiple_of(2).then_some(pointer)
    }

    /// Handlers are installed at run time, so only the start is known.
    fn vectors(&self, memory: &Memory) -> Vec<u32> {
        let code = memory.regions().iter().filter(|region| region.executable);
        code.map(|region| region.address).take(1).collect()
    }
}

fn kind(name: &str) -> Kind {
    let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        "mul" => Kind::Multiply,
        "li" | "lui" | "mv" | "auipc" | "nop" => Kind::Move,
        _ if begins(&["mulh"]) => Kind::LongMultiply,
        _ if begins(&["div", "rem"]) => Kind::Divide,
        _ if begins(&["lb", "lh", "lw", "lr", "flw", "fld", "amo"]) => Kind::Load,
        _ if begins(&["sb", "sh", "sw", "sc", "fsw", "fsd"]) => Kind::Store,
        _ if begins(&["sll", "srl", "sra"]) => Kind::Shift,
        _ if begins(&["slt", "seqz", "snez", "sgt"]) => Kind::Compare,
        _ if begins(&["csr", "rd", "ecall", "ebreak", "fence", "wfi", "unimp"]) => Kind::System,
        _ if begins(&["fdiv", "fsqrt"]) => Kind::FloatDivide,
        _ if begins(&["f"]) => Kind::Float,
        _ => Kind::Arithmetic,
    }
}

fn register(word: &str) -> Option<u8> {
    (0..)
        .zip(REGISTERS)
        .find_map(|(number, name)| (name == word).then_some(number))
}

fn effect(name: &str, kind: Kind, operands: &[&str], address: u32) -> Effect {
    let operand = |word: &str| {
        register(word)
            .map(Operand::Register)
            .or(number(word).map(Operand::Offset))
    };
    let add = |to: u8, a: &str, b: &str| Some(Effect::Add(to, operand(a)?, operand(b)?));
    let upper = |to: &str, value: &str, base: u32| {
        Some(Effect::Add(
            register(to)?,
            Operand::Constant(number(value)? << 12),
            Operand::Offset(base),
        ))
    };
    let followed = || match (name, operands) {
        ("jr" | "jalr", [from]) => add(TARGET, from, "0"),
        ("jr" | "jalr", [.., a, b]) if number(a).is_some() => add(TARGET, b, a),
        ("jr" | "jalr", [.., a, b]) => add(TARGET, a, b),
        ("lui", [to, value]) => upper(to, value, 0),
        ("auipc", [to, value]) => upper(to, value, address),
        ("mv", [to, from]) => add(register(to)?, from, "0"),
        ("add" | "addi", [to, more]) => add(register(to)?, to, more),
        ("add" | "addi", [to, a, b]) => add(register(to)?, a, b),
        ("lw", [to, offset, base]) => Some(Effect::Load {
            to: register(to)?,
            from: [operand(base)?, operand(offset)?],
            width: 4,
            signed: false,
        }),
        _ => None,
    };
    followed().unwrap_or_else(
        || match (kind, operands.first().and_then(|word| register(word))) {
            (Kind::Call, _) => Effect::Clobber(CALLER_SAVED),
            (Kind::Store | Kind::Jump, _) | (_, None) => Effect::None,
            (_, Some(register)) => Effect::Clobber(1 << register),
        },
    )
}
