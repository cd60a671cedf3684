//! Finds a function's stack slots at one of its blocks, by their debug locations.
//!
//! A slot that has no home there is dead, or the compiler has put a constant in its place. A case
//! that depends on such a slot may stray.

use lodestone_ir::{self as ir, SourceTypes, TypeKind, Variable};

use super::convention::words;
use crate::firmware::{Home, Image, Residence};
use crate::isa::Registers;
use crate::memory::Memory;

pub struct Frame {
    residences: Vec<Residence>,
    /// As the prologue left them.
    registers: Registers,
}

impl Frame {
    /// A block can begin with moves that the debug information does not yet speak of. What it says
    /// after them is traced back to the registers that they read.
    pub fn at(image: &Image, start: u32, all: &[Residence], registers: Registers) -> Frame {
        let mut residences: Vec<Residence> = Vec::new();
        let mut origins: [usize; 32] = std::array::from_fn(|register| register);
        for address in (start..image.text.end).step_by(4) {
            for residence in all
                .iter()
                .filter(|residence| residence.addresses.contains(&address))
            {
                if residences
                    .iter()
                    .all(|known| (known.slot, known.piece) != (residence.slot, residence.piece))
                {
                    let home = match residence.home {
                        Home::Register(register) => Home::Register(origins[register]),
                        in_memory => in_memory,
                    };
                    residences.push(Residence {
                        home,
                        ..residence.clone()
                    });
                }
            }
            match image.instruction(address) {
                copy if copy.is_move() => origins[copy.rd()] = origins[copy.rs1()],
                _ => break,
            }
        }
        Frame {
            residences,
            registers,
        }
    }

    /// Each slot that is wholly in memory, with its address.
    pub fn addresses(&self) -> impl Iterator<Item = (u32, u32)> {
        self.residences
            .iter()
            .filter_map(|residence| match residence.home {
                Home::Memory(base, offset) if residence.piece.is_none() => Some((
                    residence.slot,
                    self.registers[base].wrapping_add_signed(offset),
                )),
                _ => None,
            })
    }

    /// Gives a promoted variable its value, in the registers or spill slots that hold it.
    pub fn assign(&self, slot: u32, value: &[u32], registers: &mut Registers, memory: &mut Memory) {
        for residence in self
            .residences
            .iter()
            .filter(|residence| residence.slot == slot)
        {
            let words = value.iter().skip(residence.piece.unwrap_or(0) as usize / 4);
            let words = words.take(residence.piece.map_or(value.len(), |_| 1));
            match residence.home {
                Home::Register(register) => {
                    words.take(1).for_each(|&word| registers[register] = word)
                }
                Home::Memory(base, offset) => {
                    let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).collect();
                    memory.write(self.registers[base].wrapping_add_signed(offset), &bytes);
                }
            }
        }
    }
}

pub fn is_promoted(variable: &Variable) -> bool {
    matches!(variable.home, ir::Home::Register(_))
}

/// A variable's bytes as registers hold them.
pub fn widened(bytes: &[u8], variable: &Variable, types: &SourceTypes) -> Vec<u32> {
    let kind = types.resolve(variable.ty).map(|ty| &types[ty].kind);
    words(
        bytes,
        matches!(
            kind,
            Some(TypeKind::Integer { signed: true } | TypeKind::Character { signed: true })
        ),
    )
}
