//! Our own RV32IM core, which takes as many cycles as PicoRV32 for every instruction.
//!
//! A cycle's activity is the number of bits that change on the core's buses and in its registers,
//! plus a fixed amount for the unit that is at work. The cycles of an instruction are:
//!
//! 1. Decode, while the previous result is written back.
//! 2. Read the operands, and put the next instruction's address on the bus.
//! 3. Execute, while that instruction arrives.
//!
//! A load, a store and a taken branch then use the bus once more, for two cycles.

use super::Processor;
use super::arithmetic::{divide, multiply, shift};
use crate::isa::{self, Instruction, Registers};
use crate::memory::Memory;

/// The toggles of a unit's control logic, in a cycle in which it works.
const DECODER: u32 = 12;
const REGISTER_FILE: u32 = 6;
const ALU: u32 = 8;
const SHIFTER: u32 = 4;
const MULTIPLIER: u32 = 10;
const BUS: u32 = 6;

/// Wires or flip-flops, which keep their value until they are given another.
#[derive(Clone, Copy, Default)]
struct Lines(u32);

impl Lines {
    fn drive(&mut self, value: u32) -> u32 {
        (std::mem::replace(&mut self.0, value) ^ value).count_ones()
    }
}

#[derive(Default)]
pub struct BuiltIn {
    registers: Registers,
    address: u32,
    cycle: u64,
    /// The toggles of a result that is written back in the next cycle.
    write_back: u32,
    counter: Lines,
    decoded: Lines,
    operands: [Lines; 2],
    result: Lines,
    bus_address: Lines,
    read_data: Lines,
    write_data: Lines,
}

impl Processor for BuiltIn {
    fn start(&mut self, memory: &mut Memory, registers: &Registers, address: u32, cycle: u32) {
        (self.registers, self.address, self.cycle) = (*registers, address, cycle.into());
        self.registers[0] = 0;
        self.bus_address.drive(address);
        self.read_data.drive(memory.fetch(address));
    }

    #[inline]
    fn step(&mut self, memory: &mut Memory, activity: &mut Vec<u16>) -> Option<u32> {
        let before = activity.len();
        self.address = self.execute(memory, &mut |toggles| activity.push(toggles as u16))?;
        self.cycle += (activity.len() - before) as u64;
        Some(self.address)
    }

    fn registers(&self) -> Registers {
        self.registers
    }
}

impl BuiltIn {
    #[inline]
    fn execute(&mut self, memory: &mut Memory, cycle: &mut impl FnMut(u32)) -> Option<u32> {
        let (here, next) = (self.address, self.address.wrapping_add(4));
        let instruction = Instruction(memory.fetch(here));
        let (left, right) = (
            self.registers[instruction.rs1()],
            self.registers[instruction.rs2()],
        );
        let decoding = self.decoded.drive(instruction.0) + self.counter.drive(here);
        cycle(DECODER + decoding + std::mem::take(&mut self.write_back));

        let funct3 = instruction.funct3();
        let result = match instruction.opcode() {
            isa::JAL => {
                self.write(instruction, next);
                return Some(self.fetch(
                    memory,
                    here.wrapping_add(instruction.jump_offset()),
                    cycle,
                ));
            }
            isa::JALR if funct3 == 0 => {
                let target = left.wrapping_add(instruction.immediate()) & !1;
                cycle(self.read_operands(left, instruction.immediate()));
                cycle(ALU + self.result.drive(target));
                self.write(instruction, next);
                cycle(std::mem::take(&mut self.write_back));
                return Some(self.fetch(memory, target, cycle));
            }
            isa::BRANCH => {
                let taken = compare(funct3, left, right)?;
                let target = here.wrapping_add(instruction.branch_offset());
                self.operate(memory, [left, right], target, cycle);
                return Some(if taken {
                    self.fetch(memory, target, cycle)
                } else {
                    next
                });
            }
            isa::STORE if funct3 < 3 => {
                let address = aligned(left.wrapping_add(instruction.store_offset()), funct3)?;
                self.operate(memory, [left, right], address, cycle);
                let (mask, copies) =
                    [(0xff, 0x0101_0101), (0xffff, 0x0001_0001), (u32::MAX, 1)][funct3 as usize];
                let data = (right & mask) * copies;
                cycle(BUS + self.bus_address.drive(address & !3) + self.write_data.drive(data));
                memory.store(address, data, mask << (address % 4 * 8));
                cycle(BUS);
                return Some(next);
            }
            isa::LOAD if matches!(funct3, 0..=2 | 4 | 5) => {
                let address = aligned(left.wrapping_add(instruction.immediate()), funct3 & 3)?;
                self.operate(memory, [left, self.operands[1].0], address, cycle);
                cycle(BUS + self.bus_address.drive(address & !3));
                let word = memory.load(address);
                let value = widen(word >> (address % 4 * 8), funct3);
                cycle(BUS + self.read_data.drive(word) + self.result.drive(value));
                value
            }
            isa::LUI | isa::AUIPC => {
                let base = if instruction.opcode() == isa::LUI {
                    0
                } else {
                    here
                };
                let upper = instruction.upper_immediate();
                self.operate(memory, [base, upper], base.wrapping_add(upper), cycle)
            }
            isa::REGISTER if instruction.funct7() == 1 => {
                self.multiply_or_divide(memory, funct3, [left, right], cycle)
            }
            isa::REGISTER => {
                self.compute(memory, funct3, instruction.funct7(), [left, right], cycle)?
            }
            isa::IMMEDIATE => {
                let variant = if funct3 & 3 == 1 {
                    instruction.funct7()
                } else {
                    0
                };
                self.compute(
                    memory,
                    funct3,
                    variant,
                    [left, instruction.immediate()],
                    cycle,
                )?
            }
            isa::FENCE if funct3 == 0 => {
                self.operate(memory, [left, right], self.result.0, cycle);
                return Some(next);
            }
            isa::SYSTEM => {
                let value = match instruction.0 >> 12 {
                    0xc0002 => self.cycle + 1,
                    0xc8002 => (self.cycle + 1) >> 32,
                    _ => return None,
                } as u32;
                self.operate(memory, [0, 0], value, cycle);
                cycle(BUS);
                value
            }
            _ => return None,
        };
        self.write(instruction, result);
        Some(next)
    }

    fn read_operands(&mut self, left: u32, right: u32) -> u32 {
        REGISTER_FILE + self.operands[0].drive(left) + self.operands[1].drive(right)
    }

    /// The second and third cycles of most instructions. Passes on the `result`.
    #[inline]
    fn operate(
        &mut self,
        memory: &Memory,
        [left, right]: [u32; 2],
        result: u32,
        cycle: &mut impl FnMut(u32),
    ) -> u32 {
        let next = self.address.wrapping_add(4);
        cycle(self.read_operands(left, right) + BUS + self.bus_address.drive(next));
        cycle(ALU + self.result.drive(result) + BUS + self.read_data.drive(memory.fetch(next)));
        result
    }

    /// The two cycles that bring in the instruction at `target`, which it passes on.
    fn fetch(&mut self, memory: &Memory, target: u32, cycle: &mut impl FnMut(u32)) -> u32 {
        cycle(BUS + self.bus_address.drive(target) + std::mem::take(&mut self.write_back));
        cycle(BUS + self.read_data.drive(memory.fetch(target)));
        target
    }

    fn write(&mut self, instruction: Instruction, value: u32) {
        if instruction.rd() != 0 {
            let old = std::mem::replace(&mut self.registers[instruction.rd()], value);
            self.write_back = REGISTER_FILE + (old ^ value).count_ones();
        }
    }

    #[inline]
    fn compute(
        &mut self,
        memory: &Memory,
        funct3: u32,
        variant: u32,
        [left, right]: [u32; 2],
        cycle: &mut impl FnMut(u32),
    ) -> Option<u32> {
        let result = match (funct3, variant) {
            (0, 0) => left.wrapping_add(right),
            (0, 0x20) => left.wrapping_sub(right),
            (2, 0) => u32::from((left as i32) < right as i32),
            (3, 0) => u32::from(left < right),
            (4, 0) => left ^ right,
            (6, 0) => left | right,
            (7, 0) => left & right,
            (1, 0) | (5, 0 | 0x20) => {
                let by: fn(u32, u32) -> u32 = match (funct3, variant) {
                    (1, _) => |value, places| value << places,
                    (_, 0) => |value, places| value >> places,
                    _ => |value, places| (value as i32 >> places) as u32,
                };
                self.operate(memory, [left, right % 32], self.result.0, cycle);
                let result = shift(left, right % 32, by, |toggles| cycle(SHIFTER + toggles));
                cycle(SHIFTER + self.result.drive(result));
                return Some(result);
            }
            _ => return None,
        };
        Some(self.operate(memory, [left, right], result, cycle))
    }

    fn multiply_or_divide(
        &mut self,
        memory: &Memory,
        funct3: u32,
        [left, right]: [u32; 2],
        cycle: &mut impl FnMut(u32),
    ) -> u32 {
        /// The unit's handshake takes this many cycles before the steps, and as many after.
        const HANDSHAKE: u32 = 2;
        self.operate(memory, [left, right], self.result.0, cycle);
        let mut working = |toggles| cycle(MULTIPLIER + toggles);
        (0..HANDSHAKE).for_each(|_| working(0));
        let signed = |value: u32| value as i32 as u64;
        let negated_if = |negative: bool, value: u32| {
            if negative {
                value.wrapping_neg()
            } else {
                value
            }
        };
        let [left_negative, right_negative] =
            [left, right].map(|value| funct3 & 1 == 0 && (value as i32) < 0);
        let result = match funct3 {
            0 => multiply(left.into(), right.into(), 32, &mut working) as u32,
            1 => (multiply(signed(left), signed(right), 64, &mut working) >> 32) as u32,
            2 => (multiply(signed(left), right.into(), 64, &mut working) >> 32) as u32,
            3 => (multiply(left.into(), right.into(), 64, &mut working) >> 32) as u32,
            _ => {
                let (dividend, divisor) = (
                    negated_if(left_negative, left),
                    negated_if(right_negative, right),
                );
                let (quotient, remainder) = divide(dividend, divisor, &mut working);
                match funct3 {
                    4 | 5 => negated_if(left_negative != right_negative && right != 0, quotient),
                    _ => negated_if(left_negative, remainder),
                }
            }
        };
        (0..HANDSHAKE).for_each(|_| working(0));
        cycle(self.result.drive(result));
        result
    }
}

fn compare(funct3: u32, left: u32, right: u32) -> Option<bool> {
    let holds = match funct3 >> 1 {
        0 => left == right,
        2 => (left as i32) < right as i32,
        3 => left < right,
        _ => return None,
    };
    Some(holds != (funct3 & 1 == 1))
}

/// The address, if it is a multiple of two to this power.
fn aligned(address: u32, power: u32) -> Option<u32> {
    (address.trailing_zeros() >= power).then_some(address)
}

fn widen(value: u32, funct3: u32) -> u32 {
    match funct3 {
        0 => value as i8 as u32,
        1 => value as i16 as u32,
        4 => value & 0xff,
        5 => value & 0xffff,
        _ => value,
    }
}
