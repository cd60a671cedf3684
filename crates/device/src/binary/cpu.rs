//! The processors that firmware can be for, and how long their instructions take.
//!
//! The times are the makers' published ones. Training takes them only as a first guess, since a chip's
//! flash and buses add to them.

use std::fmt;

use super::riscv::RiscV;
use super::thumb::Thumb;
use super::{Flow, Instruction, InstructionSet, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    CortexM0,
    CortexM3,
    CortexM4,
    Rv32,
}

/// One guess at how long instructions take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pipeline: Pipeline,
    /// What the flash adds to each jump.
    wait_states: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pipeline {
    CortexM0,
    /// It has two stages, so a jump is a cycle shorter.
    CortexM0Plus,
    CortexM3,
    CortexM4,
    /// A small in-order RISC-V core, such as Ibex.
    Pipelined,
    PicoRv32,
}

impl fmt::Display for Cpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Cpu::CortexM0 => "cortex-m0",
            Cpu::CortexM3 => "cortex-m3",
            Cpu::CortexM4 => "cortex-m4",
            Cpu::Rv32 => "rv32",
        })
    }
}

impl Cpu {
    pub fn instruction_set(self) -> Box<dyn InstructionSet> {
        match self {
            Cpu::Rv32 => Box::new(RiscV::new()),
            _ => Box::new(Thumb::new()),
        }
    }

    /// The likeliest first.
    pub fn timings(self) -> Vec<Timing> {
        use Pipeline::*;
        let tables: &[(Pipeline, u16)] = match self {
            Cpu::CortexM0 => &[(CortexM0, 0), (CortexM0Plus, 0), (CortexM0, 1)],
            Cpu::CortexM3 => &[(CortexM3, 0), (CortexM3, 1), (CortexM3, 3)],
            Cpu::CortexM4 => &[(CortexM4, 0), (CortexM4, 1), (CortexM4, 3)],
            Cpu::Rv32 => &[(Pipelined, 0), (PicoRv32, 0), (Pipelined, 2)],
        };
        let timing = |&(pipeline, wait_states)| Timing {
            pipeline,
            wait_states,
        };
        tables.iter().map(timing).collect()
    }

    /// The cycles from an interrupt to the first instruction of its handler, and those that the
    /// return adds.
    pub fn interrupt_cycles(self) -> [u16; 2] {
        match self {
            Cpu::CortexM0 => [16, 12],
            Cpu::CortexM3 | Cpu::CortexM4 => [12, 10],
            Cpu::Rv32 => [3, 0],
        }
    }
}

impl Timing {
    /// The numbers of cycles that an instruction can take, the likeliest first. `jumps` is whether it
    /// goes elsewhere than to the next.
    pub fn cycles(self, instruction: &Instruction, jumps: bool) -> Vec<u16> {
        let shortest = if self.pipeline == Pipeline::PicoRv32 {
            3
        } else {
            1
        };
        if instruction.flow != Flow::Next && !jumps {
            return vec![shortest];
        }
        let mut cycles = match self.pipeline {
            Pipeline::CortexM0 => cortex_m0(instruction, 2 * u16::from(jumps)),
            Pipeline::CortexM0Plus => cortex_m0(instruction, u16::from(jumps)),
            Pipeline::CortexM3 | Pipeline::CortexM4 => {
                cortex_m3(instruction, jumps, self.pipeline == Pipeline::CortexM4)
            }
            Pipeline::Pipelined => pipelined(instruction),
            Pipeline::PicoRv32 => picorv32(instruction),
        };
        if jumps {
            cycles
                .iter_mut()
                .for_each(|cycles| *cycles += self.wait_states);
        } else if instruction.conditional && !cycles.contains(&shortest) {
            cycles.push(shortest);
        }
        cycles
    }
}

fn cortex_m0(instruction: &Instruction, refill: u16) -> Vec<u16> {
    match instruction.kind {
        Kind::Multiply => vec![1, 32],
        Kind::Call => vec![2 + refill],
        Kind::System if instruction.size == 4 => vec![4, 3],
        _ => vec![1 + u16::from(instruction.transfers) + refill],
    }
}

fn cortex_m3(instruction: &Instruction, jumps: bool, is_m4: bool) -> Vec<u16> {
    let own = 1 + u16::from(instruction.transfers);
    match instruction.kind {
        // The pipeline takes one to three cycles to fill again.
        _ if jumps => vec![own + 2, own + 1, own + 3],
        // Neighbouring loads and stores overlap, and an IT can be folded into the instruction before.
        Kind::Load => vec![2, 1],
        Kind::Store => vec![1, 2],
        Kind::IfThen => vec![1, 0],
        Kind::Divide => (2..=12).collect(),
        Kind::Multiply if !is_m4 => vec![1, 2],
        Kind::LongMultiply if !is_m4 => (3..=7).collect(),
        Kind::Float => vec![1, 2, 3],
        Kind::FloatDivide => vec![14, 1],
        Kind::System => vec![1, 2],
        _ => vec![own],
    }
}

fn pipelined(instruction: &Instruction) -> Vec<u16> {
    match instruction.kind {
        Kind::Jump | Kind::Call | Kind::Indirect => vec![3, 2],
        Kind::Load => vec![2, 1],
        Kind::Store => vec![1, 2],
        Kind::Multiply | Kind::LongMultiply => vec![1, 2, 3, 4, 5],
        Kind::Divide | Kind::FloatDivide => (2..=38).rev().collect(),
        _ => vec![1],
    }
}

fn picorv32(instruction: &Instruction) -> Vec<u16> {
    match instruction.kind {
        Kind::Jump if instruction.conditional => vec![5],
        Kind::Load | Kind::Store => vec![5],
        Kind::Indirect => vec![6],
        Kind::Shift => (4..=14).collect(),
        Kind::Multiply | Kind::Divide => vec![40],
        Kind::LongMultiply => vec![72],
        Kind::System => vec![4],
        _ => vec![3],
    }
}
