//! Runs of instructions as sequences of *units*, which are what training learns about.
//!
//! A processor fetches ahead and finishes late, so what it emits during an instruction depends on the
//! instructions before and after. A unit is such a triple. The units of one instruction that all jump,
//! or all do not, are a *family*, which speaks for any of its units that training never ran.

use rustc_hash::FxHashMap;

use super::Firmware;
use super::contexts::Contexts;
use crate::code::Exit;
use crate::guided::NONE;

/// In the place of an instruction: the processor enters an interrupt handler, and returns from one.
pub(super) const ENTRY: u32 = NONE - 1;
pub(super) const RESUMPTION: u32 = NONE - 2;
/// An instruction has this many states beyond its longest published time. The last one repeats.
const SPARE_STATES: u16 = 2;

pub(super) struct Unit {
    /// A [context](Contexts). `NONE` stands for any, here and in `next`.
    pub before: u32,
    pub at: u32,
    pub next: u32,
    pub family: u32,
    pub first_state: u32,
}

pub(super) struct Family {
    pub at: u32,
    pub jumps: bool,
    /// The published times, the likeliest first.
    pub cycles: Vec<u16>,
    pub states: u16,
    /// Among the states of all families.
    pub first_state: u32,
    /// The unit with any instruction before and after.
    pub general: u32,
    /// Its commonest neighbours.
    pub neighbours: [u32; 2],
}

#[derive(Default)]
pub(super) struct Units {
    pub units: Vec<Unit>,
    pub families: Vec<Family>,
    pub runs: Vec<Vec<u32>>,
    pub contexts: Contexts,
    pub states: usize,
    pub family_states: usize,
    unit_numbers: FxHashMap<[u32; 3], u32>,
    family_numbers: FxHashMap<(u32, bool), u32>,
}

impl Units {
    /// `timing` is one of the firmware's tables.
    pub fn new(firmware: &Firmware, timing: usize, runs: &[&[u32]]) -> Self {
        let mut all = Units {
            contexts: Contexts::new(firmware.code),
            ..Units::default()
        };
        for pseudo in [ENTRY, RESUMPTION] {
            all.add(firmware, timing, [NONE, pseudo, NONE]);
        }
        for run in runs {
            let units = triples(firmware, &all.contexts, run)
                .into_iter()
                .map(|triple| all.add(firmware, timing, triple));
            let units = units.collect();
            all.runs.push(units);
        }
        let mut counts = vec![0u32; all.units.len()];
        all.runs
            .iter()
            .flatten()
            .for_each(|&unit| counts[unit as usize] += 1);
        let mut most = vec![0; all.families.len()];
        for (unit, count) in all.units.iter().zip(counts) {
            if count > most[unit.family as usize] {
                most[unit.family as usize] = count;
                all.families[unit.family as usize].neighbours =
                    [Contexts::instruction(unit.before), unit.next];
            }
        }
        all
    }

    fn add(&mut self, firmware: &Firmware, timing: usize, triple: [u32; 3]) -> u32 {
        if let Some(&unit) = self.unit_numbers.get(&triple) {
            return unit;
        }
        let [_, at, next] = triple;
        let instruction = firmware.code.instructions.get(at as usize);
        // A branch may go the other way when it is decoded.
        for jumps in [false, true] {
            let can = instruction.is_some_and(|own| own.may_jump() && (jumps || own.may_go_on()));
            if (can || jumps == firmware.code.jumps(at, next))
                && !self.family_numbers.contains_key(&(at, jumps))
            {
                self.add_family(at, jumps, firmware.cycles_of(timing, at, jumps));
            }
        }
        let family = self.family_numbers[&(at, firmware.code.jumps(at, next))];
        let unit = match instruction {
            Some(_) => self.add_unit(triple, family),
            None => self.families[family as usize].general,
        };
        self.unit_numbers.insert(triple, unit);
        unit
    }

    fn add_family(&mut self, at: u32, jumps: bool, cycles: Vec<u16>) {
        let (family, states) = (
            self.families.len() as u32,
            cycles.iter().max().unwrap_or(&1) + SPARE_STATES,
        );
        self.family_numbers.insert((at, jumps), family);
        self.families.push(Family {
            at,
            jumps,
            cycles,
            states,
            first_state: self.family_states as u32,
            general: self.units.len() as u32,
            neighbours: [NONE; 2],
        });
        self.family_states += usize::from(states);
        self.add_unit([NONE, at, NONE], family);
    }

    fn add_unit(&mut self, [before, at, next]: [u32; 3], family: u32) -> u32 {
        self.units.push(Unit {
            before,
            at,
            next,
            family,
            first_state: self.states as u32,
        });
        self.states += usize::from(self.families[family as usize].states);
        self.units.len() as u32 - 1
    }

    pub fn family_of(&self, unit: u32) -> &Family {
        &self.families[self.units[unit as usize].family as usize]
    }

    pub fn states_of(&self, unit: u32) -> std::ops::Range<usize> {
        let first = self.units[unit as usize].first_state as usize;
        first..first + usize::from(self.family_of(unit).states)
    }

    pub fn find(&self, triple: [u32; 3]) -> Option<u32> {
        self.unit_numbers.get(&triple).copied()
    }

    /// The unit that stands for a whole family.
    pub fn general(&self, at: u32, jumps: bool) -> Option<u32> {
        Some(self.families[*self.family_numbers.get(&(at, jumps))? as usize].general)
    }
}

/// Each instruction with the ones before and after it in its own thread of control. An interrupted
/// instruction is followed by the one at which the handler resumes.
fn triples(firmware: &Firmware, contexts: &Contexts, run: &[u32]) -> Vec<[u32; 3]> {
    let code = firmware.code;
    let mut triples: Vec<[u32; 3]> = Vec::with_capacity(run.len());
    // For each open call nothing, and for each open interrupt the triple that it came after.
    let mut stack: Vec<Option<usize>> = Vec::new();
    let mut before = NONE;
    for pair in run.windows(2) {
        let (at, next) = (pair[0], pair[1]);
        let instruction = &code.instructions[at as usize];
        let is_target = instruction.targets().contains(&next) || !code.jumps(at, next);
        let is_interrupted =
            !is_target && instruction.label.is_some() && firmware.handlers.contains(&next);
        let mut last = triples.len();
        triples.push([before, at, next]);
        before = contexts.onward(triples[last]);
        match instruction.exit {
            _ if !code.jumps(at, next) => {}
            Exit::Call(_) => stack.push(None),
            Exit::Return => {
                if let Some(Some(interrupted)) = stack.pop() {
                    triples[last][2] = RESUMPTION;
                    triples.push([NONE, RESUMPTION, NONE]);
                    triples[interrupted][2] = next;
                    (before, last) = (contexts.onward(triples[interrupted]), interrupted);
                }
            }
            _ => {}
        }
        if is_interrupted {
            stack.push(Some(last));
            triples.push([NONE, ENTRY, NONE]);
            before = ENTRY;
        }
    }
    triples
}
