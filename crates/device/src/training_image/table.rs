//! The table that the driver works through. It is words, in records of three kinds:
//!
//! | Record | Words |
//! |---|---|
//! | Fill | A start, an end, and the address of the words to copy there. With zero for that, it clears 16 bytes at a time |
//! | Call | The stack pointer twice, the function, and its argument registers. On a Cortex-M, then PRIMASK and CONTROL |
//! | End | Three zeros |
//!
//! The words that are copied follow the records.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::call::Call;
use super::driver::Driver;
use crate::binary::Cpu;
use crate::linked::Linked;

// The system registers of a Cortex-M.
const SYST_CSR: u32 = 0xe000_e010;
const SYST_RVR: u32 = 0xe000_e014;
const SYST_CVR: u32 = 0xe000_e018;
const NVIC_ICER: u32 = 0xe000_e180;
const ICSR: u32 = 0xe000_ed04;
const CCR: u32 = 0xe000_ed14;
const CPACR: u32 = 0xe000_ed88;
const MPU_CTRL: u32 = 0xe000_ed94;
const MPU_RBAR: u32 = 0xe000_ed9c;
const FPCCR: u32 = 0xe000_ef34;
/// For the ICSR: of SysTick and PendSV.
const CLEAR_PENDING: u32 = 0x0a00_0000;
const MPU_REGIONS: usize = 8;

/// The cycles after which SysTick ends a call: in a dry run, and on a board, where none should need it.
const DRY_RUN_CYCLES: u32 = 40_000;
const BOARD_CYCLES: u32 = 0xff_ffff;
/// A variable that is larger is taken for a buffer, which is not worth clearing for each call.
const LARGEST_RESET: usize = 1024;

/// The firmware's own functions that make a board ready, as function pointers.
#[derive(Clone, Debug, Default)]
pub struct Prelude {
    pub setup: Vec<u32>,
    /// These come last, right before the first call.
    pub triggers: Vec<u32>,
}

pub struct Table<'a> {
    firmware: &'a Linked,
    driver: &'a Driver,
    records: Vec<u32>,
    /// The positions in `records` that hold a position in `copied`.
    sources: Vec<usize>,
    copied: Vec<u32>,
    positions: FxHashMap<Vec<u32>, u32>,
    /// The RAM that is cleared before each call.
    small_variables: Vec<Range<u32>>,
}

impl<'a> Table<'a> {
    pub fn new(firmware: &'a Linked, driver: &'a Driver, prelude: &Prelude) -> Self {
        let mut table = Table {
            firmware,
            driver,
            records: Vec::new(),
            sources: Vec::new(),
            copied: Vec::new(),
            positions: FxHashMap::default(),
            small_variables: small_variables(firmware),
        };
        if firmware.has_fpu {
            table.copy(CPACR, &[0x00f0_0000]);
            table.copy(FPCCR, &[0]);
        }
        // RAM is cleared again after the set-up, which the emulator leaves out, so that both begin alike.
        for functions in [&prelude.setup, &prelude.triggers] {
            table.clear(firmware.ram.clone());
            table.initialise();
            for &entry in functions {
                table.enter(
                    &Call {
                        entry,
                        objects: firmware.stack_top,
                        ..Call::default()
                    },
                    true,
                );
            }
        }
        if firmware.cpu() != Cpu::Rv32 {
            table.prepare_cortex_m();
        }
        table
    }

    /// Leaves SysTick as the only interrupt, and in a dry run turns the guard on.
    fn prepare_cortex_m(&mut self) {
        let is_m0 = self.firmware.cpu() == Cpu::CortexM0;
        self.copy(NVIC_ICER, &[u32::MAX; 8][..if is_m0 { 1 } else { 8 }]);
        self.copy(
            SYST_RVR,
            &[
                if self.driver.is_guarded {
                    DRY_RUN_CYCLES
                } else {
                    BOARD_CYCLES
                },
                0,
            ],
        );
        self.copy(SYST_CSR, &[7]);
        // The set-up may have left SysTick or PendSV pending.
        self.copy(ICSR, &[CLEAR_PENDING]);
        if !self.driver.is_guarded {
            return;
        }
        if is_m0 {
            // An M0 faults on an unaligned access, and the emulated M4 can be told to.
            self.copy(CCR, &[0x208]);
        }
        let (read_only, writable) = (6 << 24, 3 << 24);
        let flash = enclosing(self.firmware.flash.address..Driver::reach(self.driver.code.address));
        let ram = regions(self.firmware.ram.clone(), MPU_REGIONS - 1)
            .into_iter()
            .map(|own| (own, writable));
        for (number, (region, access)) in (0..).zip([(flash, read_only)].into_iter().chain(ram)) {
            let (valid, size, enable) = (16, region.len().ilog2() - 1, 1);
            self.copy(
                MPU_RBAR,
                &[region.start | valid | number, access | size << 1 | enable],
            );
        }
        // The driver is privileged, and keeps the default map.
        self.copy(MPU_CTRL, &[5]);
    }

    pub fn add(&mut self, call: &Call) {
        for range in self.small_variables.clone() {
            self.clear(range);
        }
        self.initialise();
        self.clear(call.objects..self.firmware.stack_top);
        let mut words = BTreeMap::<u32, [u8; 4]>::new();
        for patch in &call.patches {
            for (address, &byte) in (patch.address..).zip(&patch.bytes) {
                let (start, within) = (address & !3, address as usize % 4);
                let initial =
                    || [0, 1, 2, 3].map(|offset| self.firmware.initial_byte(start + offset));
                words.entry(start).or_insert_with(initial)[within] = byte;
            }
        }
        let words: Vec<(u32, [u8; 4])> = words.into_iter().collect();
        for run in words.chunk_by(|first, second| first.0 + 4 == second.0) {
            self.copy(
                run[0].0,
                &Vec::from_iter(run.iter().map(|word| u32::from_le_bytes(word.1))),
            );
        }
        if call.stub_limit > 0 {
            self.copy(self.driver.stub_state, &[call.stub_limit]);
        }
        if self.firmware.cpu() != Cpu::Rv32 {
            self.copy(SYST_CVR, &[0]);
            // The call before may have ended just short of its time.
            if self.driver.is_guarded {
                self.copy(ICSR, &[CLEAR_PENDING]);
            }
        }
        self.enter(call, false);
    }

    /// Of the image up to the table's end, if it ended here.
    pub fn end(&self) -> u32 {
        self.driver.code.range().end + 4 * (self.records.len() + 3 + self.copied.len()) as u32
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.records.extend([0; 3]);
        let copied = self.driver.code.range().end + 4 * self.records.len() as u32;
        for &source in &self.sources {
            self.records[source] = copied + 4 * self.records[source];
        }
        self.records
            .iter()
            .chain(&self.copied)
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    fn enter(&mut self, call: &Call, is_prelude: bool) {
        let registers = if self.firmware.cpu() == Cpu::Rv32 {
            8
        } else {
            4
        };
        let mut arguments: Vec<u32> = call
            .arguments
            .iter()
            .map(|argument| argument.value)
            .collect();
        arguments.resize(arguments.len().max(registers), 0);
        let stacked = arguments.split_off(registers);
        let stack = call.objects.saturating_sub(4 * stacked.len() as u32) & !15;
        self.copy(stack, &stacked);
        self.records
            .extend([stack, stack, call.entry].into_iter().chain(arguments));
        if self.firmware.cpu() != Cpu::Rv32 {
            let (process_stack, unprivileged) = (2, u32::from(self.driver.is_guarded));
            self.records
                .extend([u32::from(is_prelude), process_stack | unprivileged]);
        }
    }

    fn initialise(&mut self) {
        for (range, source) in &self.firmware.initialised {
            let (start, end) = (range.start & !3, range.end.next_multiple_of(4));
            if range.start % 4 == 0 && source % 4 == 0 {
                self.records.extend([start, end, *source]);
            } else {
                let word = |at: u32| {
                    u32::from_le_bytes(
                        [0, 1, 2, 3].map(|byte| self.firmware.initial_byte(at + byte)),
                    )
                };
                self.copy(start, &Vec::from_iter((start..end).step_by(4).map(word)));
            }
        }
    }

    /// Both ends are multiples of 16.
    fn clear(&mut self, range: Range<u32>) {
        if !range.is_empty() {
            self.records.extend([range.start, range.end, 0]);
        }
    }

    fn copy(&mut self, address: u32, words: &[u32]) {
        if words.is_empty() {
            return;
        }
        let position = *self.positions.entry(words.into()).or_insert_with(|| {
            self.copied.extend(words);
            (self.copied.len() - words.len()) as u32
        });
        self.records
            .extend([address, address + 4 * words.len() as u32, position]);
        self.sources.push(self.records.len() - 1);
    }
}

fn small_variables(firmware: &Linked) -> Vec<Range<u32>> {
    /// Clearing so many bytes takes no longer than another record.
    const GAP: u32 = 64;
    let all = firmware
        .symbols
        .values()
        .flatten()
        .map(|symbol| &symbol.range);
    let small = all.filter(|range| {
        firmware.ram.contains(&range.start) && (1..=LARGEST_RESET).contains(&range.len())
    });
    let mut small: Vec<Range<u32>> = (small
        .map(|range| range.start & !15..range.end.min(firmware.ram.end).next_multiple_of(16)))
    .collect();
    small.sort_by_key(|range| range.start);
    small.dedup_by(|next, last| {
        let joins = next.start <= last.end.saturating_add(GAP);
        if joins {
            last.end = last.end.max(next.end);
        }
        joins
    });
    small
}

/// The smallest region of an MPU that holds a range: a power of two of bytes, at a multiple of that.
fn enclosing(range: Range<u32>) -> Range<u32> {
    let size = ((range.start ^ (range.end - 1)) + 1)
        .next_power_of_two()
        .max(32);
    range.start & !(size - 1)..(range.start & !(size - 1)) + size
}

/// At most so many regions that cover a range, and as little else as they can.
fn regions(range: Range<u32>, most: usize) -> Vec<Range<u32>> {
    let with_grain = |power: u32| {
        let (mut start, end) = (
            range.start >> power << power,
            range.end.next_multiple_of(1 << power),
        );
        let mut regions = Vec::new();
        while start < end {
            let size = 1 << start.trailing_zeros().min((end - start).ilog2());
            regions.push(start..start + size);
            start += size;
        }
        Some(regions).filter(|regions| regions.len() <= most)
    };
    (5..28).find_map(with_grain).unwrap_or_default()
}
