//! The control-flow graph of a binary, and runs of it as paths in that graph.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::FxHashSet;

use super::walk::Walk;
use super::{Binary, Flow, Instruction};

/// Nodes name each other by their positions in `nodes`.
pub struct ControlFlow {
    /// In the order of their addresses. No two overlap.
    pub nodes: Vec<Node>,
    /// Where the processor starts.
    pub start: u32,
    /// Where an interrupt can lead.
    pub handlers: BTreeSet<u32>,
    /// Where functions begin.
    pub functions: BTreeSet<u32>,
    /// The functions whose addresses are taken. An indirect call without targets may go to any.
    pub pointed_to: BTreeSet<u32>,
}

pub struct Node {
    pub instruction: Instruction,
    /// Where it can jump or call to, as far as is known. A return has none.
    pub targets: Vec<u32>,
    /// Whether it goes through a pointer that may be any of `pointed_to` too.
    pub is_open: bool,
    /// For a call of a routine that does not return, but goes on at a case of a `switch`: those cases.
    pub cases: Vec<u32>,
    /// Whether it is of a training image's driver.
    pub in_driver: bool,
}

/// Why a run cannot be of this firmware.
#[derive(Debug)]
pub struct Mismatch {
    /// The run's position among those that were given.
    pub run: usize,
    pub address: u32,
    /// The address before it, if `address` is an instruction but cannot follow that one.
    pub after: Option<u32>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.after {
            Some(before) => write!(formatter, "{:#x} cannot follow {before:#x}", self.address),
            None => write!(formatter, "no instruction begins at {:#x}", self.address),
        }
    }
}

impl ControlFlow {
    /// Finds the code of `binary`. `runs` are addresses that were seen to run, in order, and may be none.
    /// They add what the image alone does not show, and come back as positions, with the instructions
    /// that an IT block skipped.
    pub fn discover(binary: &Binary, runs: &[&[u32]]) -> Result<(Self, Vec<Vec<u32>>), Mismatch> {
        let set = binary.cpu.instruction_set();
        let mut walk = Walk::new(binary, &*set);
        let (mut seen, mut executed) = (FxHashSet::default(), Vec::new());
        for (run, addresses) in runs.iter().enumerate() {
            for &address in addresses.iter().filter(|&&address| seen.insert(address)) {
                if !walk.claim(address) {
                    return Err(Mismatch {
                        run,
                        address,
                        after: None,
                    });
                }
                executed.push(address);
            }
        }
        let vectors = set.vectors(&binary.memory);
        let named = binary.symbols.functions.keys();
        let entries: Vec<u32> = binary
            .entry
            .iter()
            .chain(&vectors)
            .chain(named)
            .copied()
            .collect();
        entries
            .iter()
            .chain(&executed)
            .for_each(|&entry| walk.explore(entry));
        walk.explore_pointers();

        let addresses: Vec<u32> = walk.instructions.keys().copied().collect();
        let position = |address: &u32| addresses.binary_search(address).ok().map(|at| at as u32);
        let node = |instruction: &Instruction| {
            let found = walk.targets.get(&instruction.address).into_iter().flatten();
            let found = found.filter_map(position).collect();
            let (targets, cases): (Vec<u32>, _) = match instruction.flow {
                Flow::Jump(to) | Flow::Call(to) => (position(&to).into_iter().collect(), found),
                _ => (found, Vec::new()),
            };
            Node {
                instruction: instruction.clone(),
                is_open: targets.is_empty()
                    && matches!(instruction.flow, Flow::IndirectJump | Flow::IndirectCall),
                targets,
                cases,
                in_driver: binary.driver.contains(&instruction.address),
            }
        };
        let mut flow = ControlFlow {
            nodes: walk.instructions.values().map(node).collect(),
            start: entries.iter().find_map(position).unwrap_or(0),
            handlers: vectors.iter().skip(1).filter_map(position).collect(),
            functions: entries
                .iter()
                .chain(&walk.pointed_to)
                .filter_map(position)
                .collect(),
            pointed_to: walk.pointed_to.iter().filter_map(position).collect(),
        };
        let handlers = flow
            .functions
            .iter()
            .filter(|&&entry| entry != flow.start && flow.reaches_interrupt_return(entry));
        flow.handlers.extend(handlers.collect::<Vec<_>>());
        let mut paths = Vec::new();
        for (run, addresses) in runs.iter().enumerate() {
            let path = flow.follow(addresses.iter().filter_map(position));
            paths.push(path.map_err(|[before, address]| Mismatch {
                run,
                address,
                after: Some(before),
            })?);
        }
        let calls = flow
            .nodes
            .iter()
            .filter(|node| node.calls() && !node.in_driver);
        flow.functions
            .extend(calls.flat_map(|node| &node.targets).chain(&flow.handlers));
        Ok((flow, paths))
    }

    pub fn position(&self, address: u32) -> Option<u32> {
        let found = self
            .nodes
            .binary_search_by_key(&address, |node| node.instruction.address);
        found.ok().map(|at| at as u32)
    }

    /// The instruction that lies directly after one.
    pub fn after(&self, at: u32) -> Option<u32> {
        let next = self.nodes.get(at as usize + 1)?;
        (next.instruction.address == self.nodes[at as usize].instruction.end()).then_some(at + 1)
    }

    /// Checks each step of a run, and learns indirect targets and handlers from it. The error is the
    /// two addresses of a step that cannot be.
    fn follow(&mut self, run: impl Iterator<Item = u32>) -> Result<Vec<u32>, [u32; 2]> {
        let mut path: Vec<u32> = Vec::new();
        for to in run {
            if let Some(&from) = path.last() {
                match self.skipped_before(from, to) {
                    Some(skipped) => path.extend(from + 1..from + 1 + skipped),
                    None if self.admit(from, to) => {}
                    None => {
                        return Err(
                            [from, to].map(|at| self.nodes[at as usize].instruction.address)
                        );
                    }
                }
            }
            path.push(to);
        }
        Ok(path)
    }

    /// How many instructions of an IT block lie between the two, if `to` can follow `from` so.
    fn skipped_before(&self, from: u32, to: u32) -> Option<u32> {
        let Node {
            instruction,
            targets,
            ..
        } = &self.nodes[from as usize];
        if targets.contains(&to) {
            return Some(0);
        }
        let mut at = self
            .after(from)
            .filter(|_| instruction.flow == Flow::Next || instruction.conditional)?;
        let in_block = |at: u32| {
            (1..=at.min(4))
                .any(|back| u32::from(self.nodes[(at - back) as usize].instruction.guards) >= back)
        };
        while at != to {
            at = self.after(at).filter(|_| in_block(at))?;
        }
        Some(to - from - 1)
    }

    /// Whether a step that the graph lacks can be an indirect jump, a return or an interrupt.
    fn admit(&mut self, from: u32, to: u32) -> bool {
        if self.handlers.contains(&to)
            || [from, to]
                .iter()
                .any(|&at| self.nodes[at as usize].in_driver)
        {
            return true;
        }
        let flow = self.nodes[from as usize].instruction.flow;
        let is_direct = matches!(
            flow,
            Flow::Next | Flow::Jump(_) | Flow::Call(_) | Flow::Halt
        );
        // A table of vectors may have been moved, or filled at run time.
        let is_entry = self.pointed_to.contains(&to) || self.functions.contains(&to);
        if is_direct && (is_entry || self.reaches_interrupt_return(to)) {
            self.handlers.insert(to);
        } else if matches!(flow, Flow::IndirectJump | Flow::IndirectCall) {
            self.nodes[from as usize].targets.push(to);
        } else {
            return !is_direct;
        }
        true
    }

    fn reaches_interrupt_return(&self, entry: u32) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![entry]);
        while let Some(at) = pending.pop() {
            let node = &self.nodes[at as usize];
            if node.instruction.flow == Flow::InterruptReturn {
                return true;
            }
            let jumps = node.targets.iter().copied().filter(|_| !node.calls());
            pending.extend(
                jumps
                    .chain(self.after(at).filter(|_| node.goes_on()))
                    .filter(|&next| seen.insert(next)),
            );
        }
        false
    }
}

impl Node {
    fn calls(&self) -> bool {
        matches!(self.instruction.flow, Flow::Call(_) | Flow::IndirectCall)
    }

    /// Whether the instruction after it may run next, or after a call has returned.
    pub(crate) fn goes_on(&self) -> bool {
        self.calls() || self.instruction.conditional || self.instruction.flow == Flow::Next
    }
}
