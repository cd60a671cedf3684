//! A program's machine code as plain data, and which of it training ran.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{Label, Mark};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    pub labels: Vec<Label>,
    /// In the order of their addresses. Other fields name them by position.
    pub instructions: Vec<Instruction>,
    pub start: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub address: u32,
    /// In bytes.
    pub size: u8,
    pub word: u32,
    /// Instructions that use the same parts of the processor share a small number.
    pub kind: u8,
    /// The block that it is part of. Library code has none.
    pub label: Option<u32>,
    /// Whether running it adds that block to the path.
    pub enters: bool,
    pub exit: Exit,
    /// Whether it may go on to the next instruction instead, as a call or return in an IT block may.
    pub conditional: bool,
    /// The numbers of cycles that it can take, where they are known exactly. A branch has two: not
    /// taken, then taken.
    pub cycles: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Next,
    Branch(u32),
    Jump(Vec<u32>),
    /// It returns, if at all, to the next instruction.
    Call(Vec<u32>),
    Return,
    Halt,
}

impl Instruction {
    pub(crate) fn mark(&self) -> Mark {
        match self.label {
            Some(label) if self.enters => Mark::Enter(label),
            Some(label) => Mark::Resume(label),
            None => Mark::Library,
        }
    }

    /// Where it can jump or call to.
    pub fn targets(&self) -> &[u32] {
        match &self.exit {
            Exit::Branch(target) => std::slice::from_ref(target),
            Exit::Jump(targets) | Exit::Call(targets) => targets,
            Exit::Next | Exit::Return | Exit::Halt => &[],
        }
    }

    pub fn may_jump(&self) -> bool {
        !matches!(self.exit, Exit::Next | Exit::Halt)
    }

    pub(crate) fn may_go_on(&self) -> bool {
        self.conditional || matches!(self.exit, Exit::Next | Exit::Branch(_))
    }
}

impl Code {
    pub fn position(&self, address: u32) -> Option<u32> {
        let found = self
            .instructions
            .binary_search_by_key(&address, |own| own.address);
        found.ok().map(|at| at as u32)
    }

    /// The instruction that lies directly after one.
    pub fn after(&self, at: u32) -> Option<u32> {
        let (own, next) = (
            &self.instructions[at as usize],
            self.instructions.get(at as usize + 1)?,
        );
        (next.address.wrapping_sub(own.address) == u32::from(own.size)).then_some(at + 1)
    }

    /// Whether `at` takes its jump when `next` follows it.
    pub(crate) fn jumps(&self, at: u32, next: u32) -> bool {
        (self.instructions.get(at as usize))
            .is_none_or(|own| own.may_jump() && !(own.may_go_on() && next == at + 1))
    }

    /// Where an instruction can lead, other than by a return. There are several if it makes a choice.
    pub fn successors(&self, at: u32) -> Vec<u32> {
        let own = &self.instructions[at as usize];
        let mut all: Vec<u32> = own
            .targets()
            .iter()
            .copied()
            .chain(self.after(at).filter(|_| own.may_go_on()))
            .collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The returns that a call of `entry` can end in.
    pub fn returns_of(&self, entry: u32) -> Vec<u32> {
        let (mut seen, mut waiting, mut returns) = (FxHashSet::default(), vec![entry], Vec::new());
        while let Some(at) = waiting.pop() {
            match self.instructions.get(at as usize).map(|own| &own.exit) {
                None => {}
                _ if !seen.insert(at) => {}
                Some(Exit::Call(_)) => waiting.extend(self.after(at)),
                Some(exit) => {
                    returns.extend((*exit == Exit::Return).then_some(at));
                    waiting.extend(self.successors(at));
                }
            }
        }
        returns
    }

    /// The pairs of labels of which the first ends in a choice, and the second is one way that it can go.
    pub fn choices(&self) -> FxHashSet<(u32, u32)> {
        let mut choices = FxHashSet::default();
        for (at, own) in (0..)
            .zip(&self.instructions)
            .filter(|(_, own)| own.may_jump())
        {
            let successors = Some(self.successors(at)).filter(|all| all.len() > 1);
            let labels = successors
                .into_iter()
                .flatten()
                .map(|next| self.instructions[next as usize].label);
            choices.extend(labels.filter_map(|next| own.label.zip(next)));
        }
        choices
    }

    /// The path of a run, as positions among the labels. The error is an address that the code lacks.
    pub fn path_of(&self, addresses: &[u32]) -> Result<Vec<u32>, u32> {
        let (mut path, mut before) = (Vec::new(), None::<u32>);
        for &address in addresses {
            let at = self.position(address).ok_or(address)?;
            // An instruction that an IT block skipped may be missing, and may have begun a block.
            let is_skipped = |at: u32| self.instructions[at as usize].conditional;
            let skips = |&before: &u32| {
                let own = &self.instructions[before as usize];
                before < at
                    && own.may_go_on()
                    && !own.targets().contains(&at)
                    && (before + 1..at).all(is_skipped)
            };
            let first = before
                .replace(at)
                .filter(skips)
                .map_or(at, |before| before + 1);
            let entered = self.instructions[first as usize..=at as usize]
                .iter()
                .filter(|own| own.enters);
            path.extend(entered.filter_map(|own| own.label));
        }
        Ok(path)
    }

    /// The instructions from `first` that run whatever the data, but no further than `last`.
    pub(crate) fn straight_run(&self, first: u32, last: u32) -> impl Iterator<Item = &Instruction> {
        let next = move |&at: &u32| {
            let goes_on = at != last && self.instructions[at as usize].exit == Exit::Next;
            self.after(at)
                .filter(|&next| goes_on && !self.instructions[next as usize].enters)
        };
        let first = Some(first).filter(|&first| (first as usize) < self.instructions.len());
        std::iter::successors(first, next).map(|at| &self.instructions[at as usize])
    }
}

/// A model's code, and what of it training saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    /// It has no labels of its own: they are the model's.
    pub code: Code,
    /// For each instruction.
    pub ran: Vec<bool>,
    /// Each instruction that may jump, with each that followed it.
    pub ways: BTreeSet<(u32, u32)>,
}

impl Listing {
    pub(crate) fn new(code: &Code) -> Self {
        Listing {
            code: Code {
                labels: Vec::new(),
                instructions: code.instructions.clone(),
                start: code.start,
            },
            ran: vec![false; code.instructions.len()],
            ways: BTreeSet::new(),
        }
    }

    /// Notes that `next` ran after `at`.
    pub(crate) fn note(&mut self, at: u32, next: u32) {
        if let Some(own) = self.code.instructions.get(at as usize) {
            self.ran[at as usize] = true;
            self.ways.extend(own.may_jump().then_some((at, next)));
        }
    }
}
