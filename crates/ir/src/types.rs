//! The types of registers, and what the target machine fixes.

use serde::{Deserialize, Serialize};

/// The type of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// An integer of any width from one bit up.
    Int(u32),
    Pointer,
    Float(FloatFormat),
}

impl Type {
    pub fn bits(self, target: &Target) -> u32 {
        match self {
            Type::Int(width) => width,
            Type::Pointer => target.pointer_bits,
            Type::Float(format) => format.bits(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatFormat {
    Half,
    Single,
    Double,
    /// The x87's 80-bit `long double`.
    Extended,
    Quad,
}

impl FloatFormat {
    pub fn bits(self) -> u32 {
        match self {
            FloatFormat::Half => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
            FloatFormat::Extended => 80,
            FloatFormat::Quad => 128,
        }
    }
}

/// The machine that a program was compiled for. It is always little-endian.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub triple: String,
    /// 32 or 64.
    pub pointer_bits: u32,
    pub va_list: VaList,
}

/// The layout of `va_list`, which code compiled from `va_arg` reaches into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VaList {
    X86_64,
    AArch64,
    /// A pointer to arguments that are aligned to four bytes at most, as on i386.
    PackedPointer,
    /// A pointer to naturally aligned arguments, as on RISC-V and 32-bit Arm.
    AlignedPointer,
}
