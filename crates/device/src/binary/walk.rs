//! Recursive descent over an image: from each known entry, through every jump and call.
//!
//! Code and data lie mixed, and data often decodes too. So the surest evidence goes first and claims its
//! bytes: what was seen to run, then what jumps lead to, then tables, and last what merely looks like a
//! pointer to a function.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{Effect, Operand, Registers, Table, Value};
use super::{Binary, Flow, Instruction, InstructionSet};

const MOST_CASES: u32 = 4096;
/// How far from its jump the code of a case can be, in bytes.
const FARTHEST_CASE: u32 = 1 << 16;
/// How many instructions must decode before a pointer is believed, unless they end sooner.
const TRIED_INSTRUCTIONS: usize = 64;

pub(super) struct Walk<'a> {
    binary: &'a Binary,
    set: &'a dyn InstructionSet,
    pub instructions: BTreeMap<u32, Instruction>,
    /// Those of each indirect jump or call, as far as they are known.
    pub targets: FxHashMap<u32, BTreeSet<u32>>,
    /// The functions whose addresses are taken.
    pub pointed_to: BTreeSet<u32>,
    visited: FxHashSet<u32>,
    /// The halfwords of literal pools and tables.
    data: FxHashSet<u32>,
    /// Every address that the code computes. One may be a function, or end the table before it.
    constants: BTreeSet<u32>,
    pending: Vec<(u32, Registers)>,
    /// What follows a call waits, since the call may never return.
    after_calls: Vec<(u32, Registers)>,
    tables: Vec<(u32, Table, Registers)>,
}

impl<'a> Walk<'a> {
    pub fn new(binary: &'a Binary, set: &'a dyn InstructionSet) -> Self {
        Walk {
            binary,
            set,
            instructions: BTreeMap::new(),
            targets: FxHashMap::default(),
            pointed_to: BTreeSet::new(),
            visited: FxHashSet::default(),
            data: FxHashSet::default(),
            constants: BTreeSet::new(),
            pending: Vec::new(),
            after_calls: Vec::new(),
            tables: Vec::new(),
        }
    }

    /// Takes `address` for an instruction, unless its bytes are something else.
    pub fn claim(&mut self, address: u32) -> bool {
        if !self.instructions.contains_key(&address) {
            let Some(instruction) = self.decode(address) else {
                return false;
            };
            self.instructions.insert(address, instruction);
        }
        true
    }

    fn decode(&self, address: u32) -> Option<Instruction> {
        let instruction = self.set.decode(&self.binary.memory, address)?;
        let mut others = self.instructions.range(..instruction.end()).rev();
        let overlaps = others
            .find(|(own, _)| **own != address)
            .is_some_and(|(_, other)| other.end() > address);
        let is_data = self.data.contains(&address)
            || self.binary.symbols.is_data(address) && !self.binary.driver.contains(&address);
        (!overlaps && !is_data).then_some(instruction)
    }

    pub fn explore(&mut self, entry: u32) {
        self.pending.push((entry, Registers::UNKNOWN));
        loop {
            if let Some((address, registers)) =
                self.pending.pop().or_else(|| self.after_calls.pop())
            {
                self.follow(address, registers);
            } else if let Some((jump, table, registers)) = self.tables.pop() {
                self.read_table(jump, table, &registers);
            } else {
                return;
            }
        }
    }

    /// Explores whatever a word of the image, or a constant in the code, may point to.
    pub fn explore_pointers(&mut self) {
        let mut tried = FxHashSet::default();
        let mut pointers: Vec<u32> = self.binary.words().collect();
        loop {
            pointers.extend(&self.constants);
            pointers.retain(|&pointer| {
                self.binary.memory.is_executable(pointer) && tried.insert(pointer)
            });
            if pointers.is_empty() {
                return;
            }
            for pointer in pointers.drain(..) {
                if let Some(entry) = self
                    .set
                    .code_address(pointer)
                    .filter(|&entry| self.may_be_a_function(entry))
                {
                    self.pointed_to.insert(entry);
                    self.explore(entry);
                }
            }
        }
    }

    fn may_be_a_function(&self, entry: u32) -> bool {
        let functions = &self.binary.symbols.functions;
        if !functions.is_empty() {
            return functions.contains_key(&entry);
        }
        let falls_in = (self.instructions.range(..entry).next_back()).is_some_and(|(_, before)| {
            before.end() == entry && before.flow == Flow::Next && before.kind != super::Kind::Move
        });
        if falls_in
            || self
                .targets
                .values()
                .any(|cases| cases.len() > 1 && cases.contains(&entry))
        {
            return false;
        }
        let mut at = entry;
        for _ in 0..TRIED_INSTRUCTIONS {
            // Zeros are an instruction in Thumb, but no compiler emits it.
            let Some(instruction) = self.decode(at).filter(|instruction| instruction.word != 0)
            else {
                return false;
            };
            match instruction.flow {
                Flow::Jump(to) | Flow::Call(to) if self.decode(to).is_none() => return false,
                Flow::Next => at = instruction.end(),
                _ if instruction.conditional => at = instruction.end(),
                flow => return flow != Flow::Halt,
            }
        }
        true
    }

    /// Goes on from `address` for as long as execution falls through.
    fn follow(&mut self, mut address: u32, mut registers: Registers) {
        let (memory, mut guarded) = (&self.binary.memory, 0);
        while !self.binary.driver.contains(&address)
            && (guarded > 0 || !self.visited.contains(&address))
            && self.claim(address)
        {
            self.visited.insert(address);
            let instruction = self.instructions.get_mut(&address).expect("it is claimed");
            instruction.conditional |= guarded > 0;
            guarded = u8::saturating_sub(guarded, 1).max(instruction.guards);
            let instruction = instruction.clone();
            if let Effect::Load {
                from: [Operand::Constant(pc), Operand::Offset(offset)],
                ..
            } = instruction.effect
            {
                self.data
                    .extend([0, 2].map(|half| pc.wrapping_add(offset).wrapping_add(half)));
            }
            if let Value::Constant(value) = registers.apply(instruction.effect, memory) {
                self.constants.insert(value);
            }
            let target = registers.take_target();
            let mut calls = false;
            match (instruction.flow, target) {
                (Flow::Jump(to), _) => self.pending.push((to, registers.clone())),
                (Flow::Call(to), _) => {
                    if let Some(table) = self.set.table_after(memory, &instruction) {
                        // The routine's own return is then the jump, to any of the cases.
                        self.tables.push((address, table, registers.clone()));
                    } else {
                        calls = true;
                    }
                    self.pending.push((to, Registers::UNKNOWN));
                }
                (Flow::IndirectJump | Flow::IndirectCall, Value::Constant(to)) => {
                    self.targets.entry(address).or_default().insert(to & !1);
                    self.pending.push((to & !1, Registers::UNKNOWN));
                }
                (Flow::IndirectJump, Value::Entry(table)) => {
                    self.tables.push((address, table, registers.clone()))
                }
                _ => {}
            }
            address = instruction.end();
            if instruction.flow != Flow::Next && !instruction.conditional {
                if calls || instruction.flow == Flow::IndirectCall {
                    self.after_calls.push((address, registers));
                }
                return;
            }
        }
    }

    /// A table ends at other code or data, at its own first case, or with an entry that leads to no code.
    fn read_table(&mut self, jump: u32, table: Table, registers: &Registers) {
        let start = table.address;
        let next_constant = self.constants.range(start.saturating_add(2)..).next();
        let next_code = self
            .instructions
            .range(start..)
            .next()
            .map(|(address, _)| address);
        let mut end = *next_constant
            .into_iter()
            .chain(next_code)
            .min()
            .unwrap_or(&u32::MAX);
        for index in 0..MOST_CASES {
            let Some(entry) = start
                .checked_add(index * u32::from(table.width))
                .filter(|&entry| entry < end)
            else {
                break;
            };
            let is_case = |&to: &u32| {
                to.abs_diff(jump) < FARTHEST_CASE
                    && !(start..=entry).contains(&to)
                    && self.decode(to).is_some()
            };
            let Some(to) = table.target(&self.binary.memory, entry).filter(is_case) else {
                break;
            };
            if to > start {
                end = end.min(to);
            }
            self.data
                .extend((entry & !1..entry + u32::from(table.width)).step_by(2));
            if self.targets.entry(jump).or_default().insert(to) {
                self.pending.push((to, registers.clone()));
            }
        }
    }
}
