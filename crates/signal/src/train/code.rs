//! A program's machine code as training sees it, and the network that it becomes.
//!
//! There is a chain of states for each *move*: an instruction, the one after it, and the number of
//! cycles between them. A processor fetches ahead, so all three shape what it emits. Junction `i` is
//! the start of instruction `i`.

use rustc_hash::FxHashMap;

use crate::guided::{Landing, NONE, Network, Way};
use crate::{Label, Mark};

/// An indirect call or jump with more targets than this does not tell them apart while it runs.
const MOST_TARGETS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub labels: Vec<Label>,
    /// In the order of their addresses. Other fields name them by position.
    pub instructions: Vec<Instruction>,
    pub start: u32,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u32,
    pub word: u32,
    /// Instructions that use the same parts of the processor share a small number.
    pub kind: u8,
    /// The block that it is part of. Library code has none.
    pub label: Option<u32>,
    /// Whether running it adds that block to the path.
    pub enters: bool,
    pub exit: Exit,
    /// The numbers of cycles that it can take. A branch has two: not taken, then taken.
    pub cycles: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Next,
    Branch(u32),
    Jump(Vec<u32>),
    /// It returns, if at all, to the next instruction.
    Call(Vec<u32>),
    Return,
    Halt,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: u32,
    /// `NONE` if it may be any of several.
    pub to: u32,
    pub cycles: u16,
    pub first_state: u32,
}

/// The network, without emissions.
pub(super) struct Skeleton {
    pub network: Network,
    pub moves: Vec<Move>,
    /// The first state of a move. All the returns to one place share theirs, and have no `from`.
    first_states: FxHashMap<(u32, u32, u16), u32>,
}

impl Instruction {
    pub(super) fn mark(&self) -> Mark {
        match self.label {
            Some(label) if self.enters => Mark::Enter(label),
            Some(label) => Mark::Resume(label),
            None => Mark::Library,
        }
    }
}

impl Code {
    /// The instructions that can follow `from`, other than by a return, each with its time.
    fn successors(&self, from: u32) -> Vec<(u32, u16)> {
        let Instruction { exit, cycles, .. } = &self.instructions[from as usize];
        let mut all: Vec<(u32, u16)> = match exit {
            Exit::Next => cycles.iter().map(|&cycles| (from + 1, cycles)).collect(),
            Exit::Branch(target) => vec![(from + 1, cycles[0]), (*target, cycles[1])],
            Exit::Jump(targets) | Exit::Call(targets) => {
                targets.iter().map(|&to| (to, cycles[0])).collect()
            }
            Exit::Return | Exit::Halt => Vec::new(),
        };
        all.retain(|&(to, _)| (to as usize) < self.instructions.len());
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The returns that a call of `entry` can end in.
    fn returns_of(&self, entry: u32) -> Vec<u32> {
        let (mut seen, mut waiting) = (rustc_hash::FxHashSet::default(), vec![entry]);
        let mut returns = Vec::new();
        while let Some(at) = waiting.pop() {
            match self
                .instructions
                .get(at as usize)
                .map(|instruction| &instruction.exit)
            {
                _ if !seen.insert(at) => {}
                Some(Exit::Return) => returns.push(at),
                Some(Exit::Call(_)) => waiting.push(at + 1),
                Some(_) => waiting.extend(self.successors(at).into_iter().map(|(to, _)| to)),
                None => {}
            }
        }
        returns
    }
}

impl Skeleton {
    pub fn of(code: &Code) -> Self {
        let mut skeleton = Skeleton {
            network: Network::default(),
            moves: Vec::new(),
            first_states: FxHashMap::default(),
        };
        let count = code.instructions.len();
        let mut is_target = vec![false; count + 1];
        let mut is_called = is_target.clone();
        is_called[code.start as usize] = true;
        for (from, instruction) in code.instructions.iter().enumerate() {
            for (to, _) in code.successors(from as u32) {
                is_target[to as usize] |= instruction.exit != Exit::Next;
                is_called[to as usize] |= matches!(instruction.exit, Exit::Call(_))
                    || instruction.label.is_some()
                        && code.instructions[to as usize].label.is_none();
            }
            is_target[from + 1] |= instruction.exit != Exit::Next;
        }
        for (instruction, is_called) in code.instructions.iter().zip(is_called) {
            let marked = instruction.enters || is_called;
            skeleton
                .network
                .add_junction(marked.then(|| instruction.mark()));
        }
        let rest = skeleton.network.add_idle(code.start);

        let mut returns_of = FxHashMap::default();
        let mut sites: FxHashMap<u32, Vec<Way>> = FxHashMap::default();
        for (from, instruction) in (0..).zip(&code.instructions) {
            if is_target[from as usize] || instruction.enters {
                skeleton.network.landings.push(Landing {
                    junction: from,
                    mark: instruction.mark(),
                    state: skeleton.network.states.len() as u32,
                });
            }
            let mut call = NONE;
            if let Exit::Call(callees) = &instruction.exit {
                let mut returns = Vec::<u32>::new();
                for &callee in callees {
                    returns.extend(
                        &*returns_of
                            .entry(callee)
                            .or_insert_with(|| code.returns_of(callee)),
                    );
                }
                returns.sort_unstable();
                returns.dedup();
                if let (Some(&first), true) = (returns.first(), (from as usize) + 1 < count) {
                    call = skeleton.add_return(code, first, from + 1);
                    returns
                        .iter()
                        .for_each(|&at| sites.entry(at).or_default().push(Way::Junction(call)));
                }
            }
            let ways = match instruction.exit {
                Exit::Halt => vec![Way::Junction(rest)],
                _ => skeleton.add_moves(from, &code.successors(from), call),
            };
            skeleton.network.fan_out(from, &ways);
        }
        for (at, sites) in sites {
            skeleton.network.fan_out(at, &sites);
            skeleton.network.junctions[at as usize].returns = true;
        }
        skeleton
    }

    fn add_moves(&mut self, from: u32, successors: &[(u32, u16)], call: u32) -> Vec<Way> {
        if successors.len() > MOST_TARGETS {
            let choice = self.network.add_junction(None);
            let targets: Vec<Way> = successors
                .iter()
                .map(|&(to, _)| Way::Junction(to))
                .collect();
            self.network.fan_out(choice, &targets);
            return vec![self.add_move(from, NONE, successors[0].1, choice, call)];
        }
        successors
            .iter()
            .map(|&(to, cycles)| self.add_move(from, to, cycles, to, call))
            .collect()
    }

    fn add_move(&mut self, from: u32, to: u32, cycles: u16, exit: u32, call: u32) -> Way {
        let first_state = self.network.add_chain(cycles.into(), exit, call);
        self.first_states.insert((from, to, cycles), first_state);
        self.moves.push(Move {
            from,
            to,
            cycles,
            first_state,
        });
        Way::State(first_state)
    }

    /// Gives the junction at which any return to `to` begins. `from` is one of those.
    fn add_return(&mut self, code: &Code, from: u32, to: u32) -> u32 {
        let resumed = code.instructions[to as usize - 1].label.map(Mark::Resume);
        let site = self.network.add_junction(resumed);
        let cycles = code.instructions[from as usize].cycles[0];
        let way = self.add_move(from, to, cycles, to, NONE);
        let first_state = self.first_states[&(from, to, cycles)];
        self.first_states.insert((NONE, to, cycles), first_state);
        self.network.fan_out(site, &[way]);
        site
    }

    pub fn first_state(&self, code: &Code, from: u32, to: u32, cycles: u32) -> Option<u32> {
        let from = if code.instructions[from as usize].exit == Exit::Return {
            NONE
        } else {
            from
        };
        let find = |to| {
            self.first_states
                .get(&(from, to, cycles.try_into().ok()?))
                .copied()
        };
        find(to).or_else(|| find(NONE))
    }
}
