//! The Thumb instructions of the Cortex-M0, M3 and M4.

use capstone::Capstone;
use capstone::arch::arm::{ArchExtraMode, ArchMode};
use capstone::arch::{BuildsCapstone, BuildsCapstoneExtraMode};

use super::syntax::{Syntax, number};
use super::values::{Effect, Operand, TARGET, Table};
use super::{Flow, Instruction, InstructionSet, Kind, Memory};

const CONDITIONS: [&str; 14] = [
    "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le",
];
/// The stack pointer, 15 system exceptions and at most 240 interrupts.
const VECTORS: u32 = 256;
/// `r0` to `r3`, `r12` and `lr`.
const CALLER_SAVED: u32 = 0x500f;

pub(super) struct Thumb(Capstone);

impl Thumb {
    pub fn new() -> Self {
        let builder = Capstone::new().arm().mode(ArchMode::Thumb);
        Thumb(
            builder
                .extra_mode([ArchExtraMode::MClass].into_iter())
                .build()
                .expect("Capstone is built with ARM"),
        )
    }
}

impl InstructionSet for Thumb {
    fn decode(&self, memory: &Memory, address: u32) -> Option<Instruction> {
        let syntax = Syntax::at(&self.0, memory, address)?;
        let (name, operands) = (syntax.mnemonic.split('.').next()?, syntax.operands());
        let is_branch = name
            .strip_prefix('b')
            .is_some_and(|rest| CONDITIONS.contains(&rest));
        let name = if is_branch { "b" } else { name };
        let (flow, kind) = (flow(name, &operands)?, kind(name));
        Some(Instruction {
            address,
            size: syntax.size,
            word: syntax.word,
            kind: match kind {
                Kind::Move | Kind::Arithmetic if flow != Flow::Next => Kind::Indirect,
                kind => kind,
            },
            flow,
            conditional: is_branch || name.starts_with("cb"),
            transfers: match kind {
                Kind::Load | Kind::Store => 1,
                _ if matches!(name, "ldrd" | "strd") => 2,
                Kind::LoadMultiple | Kind::StoreMultiple => {
                    let listed =
                        &operands[usize::from(!name.ends_with("push") && !name.ends_with("pop"))
                            .min(operands.len())..];
                    listed
                        .iter()
                        .map(|register| 1 + u8::from(register.starts_with('d')))
                        .sum()
                }
                _ => 0,
            },
            guards: if kind == Kind::IfThen {
                name.len() as u8 - 1
            } else {
                0
            },
            effect: effect(name, kind, &operands, address),
        })
    }

    fn code_address(&self, pointer: u32) -> Option<u32> {
        (pointer & 1 == 1).then_some(pointer & !1)
    }

    fn vectors(&self, memory: &Memory) -> Vec<u32> {
        let table = |start: u32| {
            let stack = memory
                .read(start, 4)
                .filter(|stack| stack.is_multiple_of(4));
            let words =
                (1..VECTORS).map_while(|index| memory.read(start.checked_add(4 * index)?, 4));
            let mut handlers = Vec::new();
            for (index, word) in (1..).zip(words) {
                match self
                    .code_address(word)
                    .filter(|&to| memory.is_executable(to))
                {
                    Some(handler) => handlers.push(handler),
                    // Entries 7 to 10 are reserved, and some vendors keep a checksum there.
                    None if index > 1 && word == 0 || (7..=10).contains(&index) => {}
                    None => break,
                }
            }
            stack
                .and(Some(handlers))
                .filter(|handlers| !handlers.is_empty())
        };
        memory
            .regions()
            .iter()
            .find_map(|region| table(region.address))
            .unwrap_or_default()
    }

    /// The Cortex-M0 has no table branch, so GCC and Arm's compiler call a routine for one. Each
    /// copies the return address, loads an entry from it and goes there.
    fn table_after(&self, memory: &Memory, call: &Instruction) -> Option<Table> {
        let Flow::Call(mut at) = call.flow else {
            return None;
        };
        let (mut copied, mut last_load, mut loads) = (false, None, 0);
        for _ in 0..14 {
            let syntax = Syntax::at(&self.0, memory, at)?;
            let instruction = self.decode(memory, at)?;
            copied |= loads == 0
                && matches!(
                    (&*syntax.mnemonic, &syntax.operands()[..]),
                    ("mov", [_, "lr"])
                );
            match (instruction.effect, instruction.flow) {
                (Effect::Load { width, signed, .. }, _) => {
                    (last_load, loads) = (Some((width, signed)), loads + 1)
                }
                (_, Flow::Return | Flow::IndirectJump) if instruction.kind == Kind::Indirect => {
                    let (width, signed) = last_load.filter(|_| copied)?;
                    let start = call.end().next_multiple_of(width.into());
                    // Arm's routine first loads the number of cases.
                    let address = start + u32::from(loads > 1);
                    return Some(Table {
                        address,
                        width,
                        signed,
                        shift: u32::from(width < 4),
                        base: start,
                    });
                }
                (_, Flow::Next) => {}
                _ if instruction.conditional => {}
                _ => return None,
            }
            at = instruction.end();
        }
        None
    }
}

fn flow(name: &str, operands: &[&str]) -> Option<Flow> {
    let target = operands.last().and_then(|word| number(word));
    Some(match (name, operands) {
        ("b" | "cbz" | "cbnz", _) => Flow::Jump(target?),
        ("bl", _) => Flow::Call(target?),
        // With an address it would switch to ARM instructions, which no Cortex-M has.
        ("blx", _) if target.is_some() => return None,
        ("blx", _) => Flow::IndirectCall,
        ("bx", ["lr"]) | ("mov", ["pc", "lr"]) | ("ldr", ["pc", "sp", ..]) => Flow::Return,
        ("pop", [.., "pc"]) | ("ldm", ["sp", .., "pc"]) => Flow::Return,
        ("bx" | "tbb" | "tbh", _)
        | ("mov" | "add" | "ldr", ["pc", ..])
        | ("ldm" | "ldmdb", [.., "pc"]) => Flow::IndirectJump,
        ("udf" | "trap", _) => Flow::Halt,
        _ => Flow::Next,
    })
}

fn kind(name: &str) -> Kind {
    let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match name {
        "b" | "cbz" | "cbnz" => Kind::Jump,
        "bl" => Kind::Call,
        "bx" | "blx" | "tbb" | "tbh" => Kind::Indirect,
        "cmp" | "cmn" | "tst" | "teq" => Kind::Compare,
        "sdiv" | "udiv" => Kind::Divide,
        "vdiv" | "vsqrt" => Kind::FloatDivide,
        _ if begins(&["it"]) => Kind::IfThen,
        _ if begins(&["ldm", "pop", "ldrd", "vldm", "vpop"]) => Kind::LoadMultiple,
        _ if begins(&["stm", "push", "strd", "vstm", "vpush"]) => Kind::StoreMultiple,
        _ if begins(&["ldr", "vldr"]) => Kind::Load,
        _ if begins(&["str", "vstr"]) => Kind::Store,
        _ if begins(&["umull", "smull", "umlal", "smlal", "umaal"]) => Kind::LongMultiply,
        _ if begins(&["mul", "ml", "sm"]) => Kind::Multiply,
        _ if begins(&["lsl", "lsr", "asr", "ror"]) => Kind::Shift,
        _ if begins(&["mov", "mvn", "adr", "uxt", "sxt", "nop"]) => Kind::Move,
        _ if begins(&[
            "mrs", "msr", "cps", "dsb", "dmb", "isb", "wf", "sev", "svc", "bkpt", "udf",
        ]) =>
        {
            Kind::System
        }
        _ if begins(&["v"]) => Kind::Float,
        _ => Kind::Arithmetic,
    }
}

fn register(word: &str) -> Option<u8> {
    let named = ["sb", "sl", "fp", "ip", "sp", "lr"]
        .iter()
        .position(|&name| name == word);
    match named {
        _ if word == "pc" => Some(TARGET),
        Some(index) => Some(9 + index as u8),
        None => word
            .strip_prefix('r')?
            .parse()
            .ok()
            .filter(|&number| number < 16),
    }
}

fn effect(name: &str, kind: Kind, operands: &[&str], address: u32) -> Effect {
    let pc = address + 4;
    let operand = |word: &str| match register(word) {
        Some(TARGET) => Some(Operand::Constant(pc)),
        Some(register) => Some(Operand::Register(register)),
        None => number(word).map(Operand::Offset),
    };
    let pair = |a: &str, b: &str| match [operand(a)?, operand(b)?] {
        [Operand::Constant(_), offset @ Operand::Offset(_)] => {
            Some([Operand::Constant(pc & !3), offset])
        }
        pair => Some(pair),
    };
    let add = |to: &str, a: &str, b: &str| {
        let [a, b] = pair(a, b)?;
        Some(Effect::Add(register(to)?, a, b))
    };
    let load = |to: &str, base: &str, index: &str| {
        let width = [("b", 1), ("h", 2)]
            .iter()
            .find(|(suffix, _)| name.ends_with(suffix));
        Some(Effect::Load {
            to: register(to)?,
            from: pair(base, index)?,
            width: width.map_or(4, |&(_, width)| width),
            signed: name.starts_with("ldrs"),
        })
    };
    let followed = || match (name, operands) {
        ("tbb" | "tbh", ["pc", ..]) => {
            let width = 1 + u8::from(name == "tbh");
            Some(Effect::Switch(Table {
                address: pc,
                width,
                signed: false,
                shift: 1,
                base: pc,
            }))
        }
        ("bx" | "blx", [from]) => add("pc", from, "0"),
        ("mov" | "movs", [to, from]) if register(from).is_some() => add(to, from, "0"),
        ("adr", [to, offset]) => add(to, "pc", offset),
        ("add" | "adds" | "addw", [to, more]) => add(to, to, more),
        ("add" | "adds" | "addw", [to, a, b]) => add(to, a, b),
        ("add", [to, a, b, "lsl", _]) => add(to, a, b),
        ("movw", [to, value]) => Some(Effect::Add(
            register(to)?,
            Operand::Constant(number(value)?),
            Operand::Offset(0),
        )),
        ("movt", [to, value]) => Some(Effect::Upper(register(to)?, number(value)?)),
        ("lsl" | "lsls", [to, from, places]) => Some(Effect::ShiftLeft(
            register(to)?,
            operand(from)?,
            number(places)?,
        )),
        (_, [to, base]) if kind == Kind::Load => load(to, base, "0"),
        (_, [to, base, index, ..]) if kind == Kind::Load => load(to, base, index),
        _ => None,
    };
    let clobber = |count: usize| {
        let written = operands
            .iter()
            .take(count)
            .filter_map(|word| register(word));
        Effect::Clobber(written.fold(0, |set, register| {
            set | 1u32.checked_shl(register.into()).unwrap_or(0)
        }))
    };
    followed().unwrap_or_else(|| match kind {
        Kind::Call => Effect::Clobber(CALLER_SAVED),
        Kind::Compare | Kind::Store | Kind::StoreMultiple | Kind::Jump => Effect::None,
        Kind::LoadMultiple => clobber(operands.len()),
        Kind::LongMultiply => clobber(2),
        _ => clobber(1),
    })
}
