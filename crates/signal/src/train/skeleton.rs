//! The network of a program whose instructions take exactly known times.
//!
//! There is a chain of states for each *move*: an instruction, the one after it, and the number of
//! cycles between them. A processor fetches ahead, so all three shape what it emits. Junction `i` is
//! the start of instruction `i`.

use rustc_hash::FxHashMap;

use crate::Mark;
use crate::code::{Code, Exit, Instruction};
use crate::guided::{Landing, NONE, Network, Way};

/// An indirect call or jump with more targets than this does not tell them apart while it runs.
const MOST_TARGETS: usize = 64;
const BEAM: f32 = 48.0;
/// In cycles.
const SHORTEST_UNKNOWN: u32 = 64;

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

impl Code {
    /// The instructions that can follow `from`, other than by a return, each with its time.
    fn timed_successors(&self, from: u32) -> Vec<(u32, u16)> {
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
}

impl Skeleton {
    pub fn of(code: &Code) -> Self {
        let mut skeleton = Skeleton {
            network: Network::new(BEAM, SHORTEST_UNKNOWN),
            moves: Vec::new(),
            first_states: FxHashMap::default(),
        };
        let count = code.instructions.len();
        let mut is_target = vec![false; count + 1];
        is_target[code.start as usize] = true;
        for (from, instruction) in code.instructions.iter().enumerate() {
            for (to, _) in code.timed_successors(from as u32) {
                is_target[to as usize] |= instruction.exit != Exit::Next;
            }
            is_target[from + 1] |= instruction.exit != Exit::Next;
        }
        for ((at, instruction), &is_target) in (0..).zip(&code.instructions).zip(&is_target) {
            let marked = instruction.enters || is_target;
            skeleton
                .network
                .add_junction(marked.then(|| instruction.mark()));
            skeleton.network.junctions[at as usize].instruction = at;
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
                _ => skeleton.add_moves(from, &code.timed_successors(from), call),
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
        let first_state = self.network.add_chain(cycles.into(), exit, call, from);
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
