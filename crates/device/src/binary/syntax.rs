//! Capstone's disassembly of one instruction, taken apart.
//!
//! Its text is read, and not its operand structures, which omit the operands of RISC-V's aliases.

use capstone::Capstone;

use super::Memory;

pub(super) struct Syntax {
    pub size: u8,
    pub word: u32,
    pub mnemonic: String,
    /// The operands, without punctuation: `r0, [r1, #4]` is `r0`, `r1` and `4`.
    words: Vec<String>,
}

impl Syntax {
    pub fn at(capstone: &Capstone, memory: &Memory, address: u32) -> Option<Self> {
        if !address.is_multiple_of(2) || !memory.is_executable(address) {
            return None;
        }
        let bytes = memory.from(address);
        let decoded = capstone
            .disasm_count(&bytes[..bytes.len().min(4)], address.into(), 1)
            .ok()?;
        let instruction = decoded.first()?;
        let size = instruction.len() as u8;
        let words = instruction
            .op_str()?
            .split(|mark| " ,#!()[]{}".contains(mark));
        Some(Syntax {
            size,
            word: memory.read(address, size)?,
            mnemonic: instruction.mnemonic()?.into(),
            words: words
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
        })
    }

    pub fn operands(&self) -> Vec<&str> {
        self.words.iter().map(String::as_str).collect()
    }
}

pub(super) fn number(word: &str) -> Option<u32> {
    if let Some(positive) = word.strip_prefix('-') {
        return number(positive).map(u32::wrapping_neg);
    }
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16)
            .ok()
            .map(|value| value as u32),
        None => word.parse().ok(),
    }
}
