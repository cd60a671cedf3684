//! The bits that a pipelined core would toggle in each cycle of an emulated run.
//!
//! QEMU gives instructions and registers, and no cycles. An instruction takes its maker's published
//! time, which depends on its neighbours and, for a division, on its result. A cycle's activity is what
//! changes on the fetch bus and in the registers, and a fixed amount for the unit that is at work.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::{Detail, Emulator, Halt, State};
use crate::binary::{Cpu, Flow, Instruction, InstructionSet, Kind, Memory, Region, Timing};
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};

const DECODER: u32 = 12;
const BUS: u32 = 6;
/// The index of a Cortex-M's program counter, and the bits of its xPSR that number an exception.
const PC: usize = 15;
const EXCEPTION: u32 = 0x1ff;

/// Which part of an endless run is recorded.
pub struct Bounds {
    /// From the first time that this address is reached, or else from reset.
    pub from: Option<u32>,
    pub until: Option<u32>,
    pub max_cycles: u32,
}

#[derive(Default)]
pub struct Emulated {
    /// Every instruction, with those that an IT block skipped.
    pub executed: Vec<u32>,
    pub activity: Vec<u16>,
    pub interrupts: u64,
}

impl Emulator {
    /// Boots the firmware, with these bytes at their addresses in its RAM. `progress` is told the cycles so far.
    pub fn record(
        &self,
        firmware: &Linked,
        loaded: Vec<(u32, Vec<u8>)>,
        bounds: &Bounds,
        progress: &dyn Fn(usize),
    ) -> Result<Emulated> {
        let loaded = Vec::from_iter(
            loaded
                .into_iter()
                .map(|(address, bytes)| Segment { address, bytes }),
        );
        let segments: Vec<&Segment> = [&firmware.flash].into_iter().chain(&loaded).collect();
        self.record_segments(&segments, bounds, progress)
    }

    pub(crate) fn record_segments(
        &self,
        segments: &[&Segment],
        bounds: &Bounds,
        progress: &dyn Fn(usize),
    ) -> Result<Emulated> {
        let region = |segment: &&Segment| Region {
            address: segment.address,
            bytes: segment.bytes.clone(),
            executable: true,
        };
        let memory = Memory::new(segments.iter().map(region).collect())
            .map_err(|problem| Error::Input(format!("the firmware's memory {problem}")))?;
        let (mut core, mut before, mut waited) = (Core::new(self.cpu, memory), None, 0);
        let mut stray = None;
        let halt = self.run(segments, Detail::Registers, &mut |state| {
            match &before {
                None if bounds.from.is_some_and(|from| from != state.address) => waited += 1,
                None => before = Some(*state),
                Some(earlier) => {
                    stray = core
                        .execute(earlier, state)
                        .is_none()
                        .then_some(earlier.address);
                    before = Some(*state);
                }
            }
            if core.run.executed.len() % 4096 == 1 {
                progress(core.run.activity.len());
            }
            let is_over = before.is_some() && bounds.until == Some(state.address)
                || waited >= LEAST_WAIT.max(bounds.max_cycles as usize)
                || core.run.activity.len() >= bounds.max_cycles as usize;
            match is_over || stray.is_some() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        let problem = match (stray, halt) {
            (Some(address), _) => format!("runs at {address:#x}, where it has no instruction"),
            (_, Halt::Ended(said)) => format!("stops: {said}"),
            _ if core.run.executed.is_empty() => {
                "does not reach the start of the recording. It may wait for a peripheral that QEMU lacks".into()
            }
            _ => return Ok(core.run),
        };
        Err(Error::Input(format!("on QEMU the firmware {problem}")))
    }
}

/// In instructions: the start of a short recording may still be far from the reset.
const LEAST_WAIT: usize = 1_000_000;

struct Core {
    cpu: Cpu,
    memory: Memory,
    set: Box<dyn InstructionSet>,
    decoded: FxHashMap<u32, Instruction>,
    timing: Timing,
    previous: Option<Instruction>,
    run: Emulated,
}

impl Core {
    fn new(cpu: Cpu, memory: Memory) -> Self {
        Core {
            cpu,
            memory,
            set: cpu.instruction_set(),
            decoded: FxHashMap::default(),
            timing: cpu.timings()[0],
            previous: None,
            run: Emulated::default(),
        }
    }

    fn decode(&mut self, address: u32) -> Option<Instruction> {
        if !self.decoded.contains_key(&address) {
            let instruction = self.set.decode(&self.memory, address)?;
            self.decoded.insert(address, instruction);
        }
        self.decoded.get(&address).cloned()
    }

    /// Adds the cycles of the instruction that leads from one state to the other.
    fn execute(&mut self, before: &State, after: &State) -> Option<()> {
        let (instruction, cpu) = (self.decode(before.address)?, self.cpu);
        let (interrupted, resumed) = match cpu {
            Cpu::Rv32 => (enters_trap(&instruction, after), false),
            _ => {
                let [from, to] = [before, after].map(|state| state.status & EXCEPTION);
                (to != from && to != 0, to != from && to == 0)
            }
        };
        let skipped = cpu != Cpu::Rv32 && is_skipped(before.status);
        let jumps =
            !skipped && instruction.flow != Flow::Next && after.address != instruction.end();
        let changes: Vec<u32> = (0..32)
            .filter(|&register| cpu == Cpu::Rv32 || register != PC)
            .map(|register| before.registers[register] ^ after.registers[register])
            .filter(|&change| change != 0 && !interrupted && !resumed)
            .collect();
        let length = match skipped {
            true => 1,
            false => self.length(&instruction, jumps.then_some(after.address), &changes),
        };

        let fetched = (self.previous.as_ref()).map_or(0, |previous| {
            (previous.word ^ instruction.word).count_ones()
                + (previous.address ^ instruction.address).count_ones()
        });
        let mut cycles = vec![if skipped { 0 } else { unit(instruction.kind) }; length];
        cycles[0] += DECODER + fetched;
        if jumps && length > 1 {
            cycles[1] += BUS + (instruction.address ^ after.address).count_ones();
        }
        // Results are written back in the last cycles, one a cycle.
        for (index, change) in changes.iter().enumerate() {
            cycles[length.saturating_sub(1 + index)] += change.count_ones();
        }
        let [entry, exit] = cpu.interrupt_cycles();
        let stacking = u16::from(interrupted) * entry + u16::from(resumed) * exit;
        let stacked = |cycle: usize| {
            BUS + (after.registers[cycle % 4] ^ after.registers[(cycle + 1) % 4]).count_ones()
        };
        cycles.extend((0..usize::from(stacking)).map(stacked));

        self.run
            .activity
            .extend(cycles.iter().map(|&toggles| toggles as u16));
        self.run.executed.push(instruction.address);
        self.run.interrupts += u64::from(interrupted);
        self.previous = Some(instruction);
        Some(())
    }

    fn length(&mut self, instruction: &Instruction, target: Option<u32>, changes: &[u32]) -> usize {
        let mut options = self.timing.cycles(instruction, target.is_some());
        let usual = options[0];
        options.sort_unstable();
        let is_thumb_2 = matches!(self.cpu, Cpu::CortexM3 | Cpu::CortexM4);
        let follows_load = (self.previous.as_ref()).is_some_and(|own| own.kind == Kind::Load);
        let cycles = match (instruction.kind, target) {
            // The refill is a cycle longer for a target that is not known at once, or is fetched in halves.
            (kind, Some(target)) if is_thumb_2 => {
                let is_split =
                    target % 4 == 2 && self.decode(target).is_some_and(|own| own.size == 4);
                options[0]
                    + u16::from(is_split)
                    + u16::from(!matches!(kind, Kind::Jump | Kind::Call))
            }
            (Kind::Load, None) if is_thumb_2 && follows_load => 1,
            (Kind::Divide, _) => {
                let bits = changes.first().map_or(0, |change| change.ilog2()) as usize;
                options[bits * options.len() / 32]
            }
            _ => usual,
        };
        usize::from(cycles.max(1))
    }
}

fn unit(kind: Kind) -> u32 {
    match kind {
        Kind::Move | Kind::IfThen | Kind::System => 2,
        Kind::Shift | Kind::Jump | Kind::Call | Kind::Indirect => 4,
        Kind::Arithmetic | Kind::Compare => 8,
        Kind::Multiply | Kind::LongMultiply | Kind::Divide | Kind::Float | Kind::FloatDivide => 10,
        Kind::Load | Kind::Store | Kind::LoadMultiple | Kind::StoreMultiple => 8 + BUS,
    }
}

/// Whether a RISC-V core has gone to its trap handler, or to an entry of its table of them.
fn enters_trap(instruction: &Instruction, after: &State) -> bool {
    let (base, is_table) = (after.trap_vector & !3, after.trap_vector & 1 == 1);
    let entries = base..=base.saturating_add(if is_table { 4 * 31 } else { 0 });
    base != 0 && entries.contains(&after.address) && !entries.contains(&instruction.address)
}

/// Whether an xPSR says that the next instruction is in an IT block, and that its condition fails.
fn is_skipped(status: u32) -> bool {
    let [negative, zero, carry, overflow] = [31, 30, 29, 28].map(|bit| status >> bit & 1 == 1);
    let holds = match status >> 13 & 7 {
        0 => zero,
        1 => carry,
        2 => negative,
        3 => overflow,
        4 => carry && !zero,
        5 => negative == overflow,
        6 => negative == overflow && !zero,
        _ => return false,
    };
    status & 0x0600_0c00 != 0 && holds == (status >> 12 & 1 == 1)
}
