//! The decoder's network for the code that training ran.
//!
//! There is a junction for each instruction and each one that came before it, and a chain of states for
//! each unit. On a real chip the code alone does not say what an instruction emits, so code that never
//! ran gets no chains. A way into it leads to one state that stands for all of it, and is marked unknown.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Firmware;
use super::contexts::Contexts;
use super::durations::cost;
use super::fit::Fit;
use super::units::{ENTRY, RESUMPTION, Units};
use crate::Mark;
use crate::code::{Code, Exit};
use crate::guided::{Interrupts, Landing, Mixture, NEVER, NONE, Network, Way};

/// The second is for frames of several values, and for code with interrupts. Both add to how far the right
/// path can fall behind.
const BEAMS: [f32; 2] = [15.0, 24.0];
const STRAYING: f32 = 20.0;
/// In cycles.
const SHORTEST_UNKNOWN: u32 = 32;
/// What a way costs more if training never took it after the same instruction, or never reached its end.
const NEW_CONTEXT: f32 = 1.5;
const UNTRAINED: f32 = 5.0;
/// A step in untrained code costs a little more than one off the graph. Otherwise a path that left that
/// code in some way which the graph lacks would stay in it for ever.
const UNTRAINED_STEP: f32 = 0.1;
/// How far untrained code is searched for the ways out of it, and how many are kept.
const FARTHEST_EXIT: usize = 512;
const MOST_EXITS: usize = 16;
/// A state that repeats must fit better than any code by this much a step, or it could swallow the path.
const LEAST_STAYING: f32 = 0.5;
const INTERRUPT: f32 = 8.0;

struct Builder<'a> {
    code: &'a Code,
    units: &'a Units,
    fit: &'a Fit,
    network: Network,
    /// By an instruction that training ran, and the one before it. `NONE` stands for any.
    junctions: BTreeMap<(u32, u32), u32>,
    /// The chains so far, by their units and where they lead.
    chains: FxHashMap<(u32, u32, u32), u32>,
    /// The junction of each untrained instruction that has been reached, and those still without ways.
    untrained: FxHashMap<u32, u32>,
    unfinished: Vec<u32>,
    /// For each return, the instructions that it can lead to.
    sites: FxHashMap<u32, Vec<u32>>,
    /// Where a handler returns to, and the junction after the processor has resumed.
    resumption: u32,
    resumed: u32,
    rest: u32,
}

/// `starts` are the units with which training's recordings began.
pub(super) fn build(firmware: &Firmware, units: &Units, fit: &Fit, starts: &[u32]) -> Network {
    let code = firmware.code;
    let mut network = Network::new(
        BEAMS[usize::from(fit.anything.parts() > 1)],
        SHORTEST_UNKNOWN,
    );
    (network.anything, network.whitener, network.straying) =
        (fit.anything, fit.whitener.clone(), STRAYING);
    let [begin, resumption, resumed] = [(); 3].map(|()| network.add_junction(None));
    network.junctions[resumed as usize].returns = true;
    let rest = network.add_idle(begin);
    network.landings.push(Landing {
        junction: rest,
        mark: Mark::Idle,
        state: network.idle,
    });
    let mut builder = Builder {
        code,
        units,
        fit,
        network,
        junctions: BTreeMap::new(),
        chains: FxHashMap::default(),
        untrained: FxHashMap::default(),
        unfinished: Vec::new(),
        sites: FxHashMap::default(),
        resumption,
        resumed,
        rest,
    };
    builder.add_junctions();
    let handlers: Vec<u32> = firmware
        .handlers
        .iter()
        .copied()
        .filter(|&handler| builder.is_trained(handler))
        .collect();
    builder.find_sites(&handlers);
    let junctions: Vec<_> = builder
        .junctions
        .iter()
        .map(|(&key, &junction)| (key, junction))
        .collect();
    for contexts in junctions.chunk_by(|a, b| a.0.0 == b.0.0) {
        let ((at, _), junction) = contexts[contexts.len() - 1];
        let (mark, state) = (
            code.instructions[at as usize].mark(),
            builder.network.states.len() as u32,
        );
        builder.network.landings.push(Landing {
            junction,
            mark,
            state,
        });
        contexts
            .iter()
            .for_each(|&((at, before), junction)| builder.add_ways(junction, before, at));
    }
    builder.add_interrupts(&handlers);
    builder.add_starts(begin, starts);
    while let Some(at) = builder.unfinished.pop() {
        builder.add_untrained(at);
    }
    builder.network
}

impl Builder<'_> {
    fn ran(&self, unit: u32) -> bool {
        self.fit.tally.visits(self.units, unit) > 0.0
    }

    fn is_trained(&self, at: u32) -> bool {
        self.junctions.range((at, 0)..=(at, NONE)).next().is_some()
    }

    fn add_junctions(&mut self) {
        let instruction = |at: u32| {
            self.code
                .instructions
                .get(at as usize)
                .filter(|own| own.label.is_some())
        };
        let mut contexts = Vec::new();
        for (number, unit) in (0..).zip(&self.units.units) {
            if let Some(own) = instruction(unit.at).filter(|_| self.ran(number)) {
                let is_known = unit.before == ENTRY
                    || instruction(Contexts::instruction(unit.before)).is_some();
                contexts.push((unit.at, if is_known { unit.before } else { NONE }));
                contexts.extend(own.enters.then_some((unit.at, NONE)));
            }
        }
        for (at, before) in contexts {
            let own = &self.code.instructions[at as usize];
            self.junctions.entry((at, before)).or_insert_with(|| {
                let junction = self.network.add_junction(own.enters.then(|| own.mark()));
                self.network.junctions[junction as usize].instruction = at;
                junction
            });
        }
    }

    /// Finds where each return can lead: after the calls that training ran, and out of the handlers.
    fn find_sites(&mut self, handlers: &[u32]) {
        let mut pairs: Vec<(u32, u32)> = handlers
            .iter()
            .map(|&handler| (handler, RESUMPTION))
            .collect();
        for (at, instruction) in (0..).zip(&self.code.instructions) {
            if let (Exit::Call(callees), Some(site)) = (&instruction.exit, self.code.after(at))
                && self.is_trained(at)
            {
                pairs.extend(
                    callees
                        .iter()
                        .filter(|&&callee| self.is_trained(callee))
                        .map(|&callee| (callee, site)),
                );
            }
        }
        // A function that only a training image's driver called returns to untrained code.
        let called: FxHashSet<u32> = pairs.iter().map(|&(callee, _)| callee).collect();
        for (at, instruction) in (0..).zip(&self.code.instructions) {
            if let (Exit::Call(callees), Some(site)) = (&instruction.exit, self.code.after(at))
                && let [callee] = callees[..]
                && self.is_trained(callee)
                && !called.contains(&callee)
            {
                pairs.push((callee, site));
            }
        }
        pairs.sort_unstable();
        for calls in pairs.chunk_by(|a, b| a.0 == b.0) {
            for at in self.code.returns_of(calls[0].0) {
                self.sites
                    .entry(at)
                    .or_default()
                    .extend(calls.iter().map(|&(_, site)| site));
            }
        }
        // A run may begin inside a call, so that only its return is seen.
        for (number, unit) in (0..).zip(&self.units.units) {
            let exit = self
                .code
                .instructions
                .get(unit.at as usize)
                .map(|own| &own.exit);
            let leaves = exit == Some(&Exit::Return) && self.code.jumps(unit.at, unit.next);
            if leaves && self.ran(number) && self.is_trained(unit.next) {
                self.sites.entry(unit.at).or_default().push(unit.next);
            }
        }
        for sites in self.sites.values_mut() {
            sites.sort_unstable();
            sites.dedup();
        }
    }

    /// The junction at which `at` begins after `before`.
    fn junction(&mut self, before: u32, at: u32) -> u32 {
        if at == RESUMPTION {
            return self.resumption;
        }
        let any = self
            .junctions
            .range((at, 0)..=(at, NONE))
            .next_back()
            .map(|(_, junction)| junction);
        let contexts = [before, Contexts::instruction(before)];
        match contexts
            .iter()
            .find_map(|&before| self.junctions.get(&(at, before)))
            .or(any)
        {
            Some(&junction) => junction,
            None => *self.untrained.entry(at).or_insert_with(|| {
                self.unfinished.push(at);
                self.network.add_junction(Some(Mark::Unknown))
            }),
        }
    }

    /// The first state of a unit's chain.
    fn chain(&mut self, unit: u32, exit: u32, call: u32) -> u32 {
        *self.chains.entry((unit, exit, call)).or_insert_with(|| {
            let (states, at) = (
                self.units.states_of(unit),
                self.units.units[unit as usize].at,
            );
            let is_instruction = (at as usize) < self.code.instructions.len();
            let first = self.network.add_chain(
                states.len(),
                exit,
                call,
                if is_instruction { at } else { NONE },
            );
            let parameters = self.fit.of_fold(0);
            for (state, learnt) in self.network.states[first as usize..].iter_mut().zip(states) {
                state.emission = parameters.emissions[learnt];
                [state.onward, state.leaving, state.staying] =
                    parameters.durations.moves[learnt].costs();
                state.staying = state.staying.max(LEAST_STAYING);
            }
            first
        })
    }

    /// The unit that speaks for three instructions, and what it costs that training did not run them.
    fn unit(&self, before: u32, at: u32, next: u32) -> Option<(u32, f32)> {
        match self
            .units
            .find([before, at, next])
            .filter(|&unit| self.ran(unit))
        {
            Some(unit) => Some((unit, 0.0)),
            None => {
                let is_trained = next == RESUMPTION || self.is_trained(next);
                Some((
                    self.units.general(at, self.code.jumps(at, next))?,
                    if is_trained { NEW_CONTEXT } else { UNTRAINED },
                ))
            }
        }
    }

    fn add_ways(&mut self, junction: u32, before: u32, at: u32) {
        let instruction = &self.code.instructions[at as usize];
        let after = self.code.after(at);
        let mut nexts = self.code.successors(at);
        nexts.sort_unstable_by_key(|&next| (!self.is_trained(next), next));
        // Branches are even: how often training went one way says nothing of another input.
        let trained = nexts.iter().filter(|&&next| self.is_trained(next)).count();
        let even = ((trained + usize::from(instruction.exit == Exit::Return)).max(1) as f32).ln();
        let mut ways = Vec::new();
        for &next in nexts.iter().take(trained + MOST_EXITS) {
            let Some((unit, more)) = self.unit(before, at, next) else {
                continue;
            };
            let calls =
                matches!(instruction.exit, Exit::Call(_)) && instruction.targets().contains(&next);
            let call = after
                .filter(|_| calls)
                .map_or(NONE, |site| self.junction(NONE, site));
            let (exit, skip) = (
                self.junction(self.units.contexts.onward([before, at, next]), next),
                self.fit.of_fold(0).durations.skips[unit as usize],
            );
            ways.push((
                Way::State(self.chain(unit, exit, call)),
                even + more + cost(1.0 - skip),
            ));
            ways.extend(
                (skip > 0.01 && next > at)
                    .then_some((Way::Junction(exit), even + more + cost(skip))),
            );
        }
        match instruction.exit {
            Exit::Return if ways.is_empty() => return self.add_return(junction, before, at),
            Exit::Return => {
                let returns = self.network.add_junction(None);
                self.add_return(returns, before, at);
                ways.push((Way::Junction(returns), even));
            }
            Exit::Halt => ways.push((Way::Junction(self.rest), 0.0)),
            _ => {}
        }
        self.network.junctions[junction as usize].ways = ways;
    }

    fn add_return(&mut self, junction: u32, before: u32, at: u32) {
        let (mut sites, mut ways) = (Vec::new(), Vec::new());
        for next in self.sites.get(&at).cloned().unwrap_or_default() {
            let Some((unit, _)) = self.unit(before, at, next) else {
                continue;
            };
            let exit = self.junction(self.units.contexts.onward([before, at, next]), next);
            let state = self.chain(unit, exit, NONE);
            sites.push((self.junction(NONE, next), state));
            ways.extend((next != RESUMPTION).then_some(Way::State(state)));
        }
        sites.sort_unstable();
        sites.dedup();
        self.network.fan_out(junction, &ways);
        let junction = &mut self.network.junctions[junction as usize];
        (junction.returns, junction.sites) = (true, sites);
    }

    fn add_interrupts(&mut self, handlers: &[u32]) {
        if handlers.is_empty() {
            return;
        }
        let [entry, choice] =
            [Some(Mark::Library), None].map(|mark| self.network.add_junction(mark));
        let ways: Vec<Way> = handlers
            .iter()
            .map(|&handler| Way::Junction(self.junction(ENTRY, handler)))
            .collect();
        self.network.fan_out(choice, &ways);
        for (pseudo, from, to) in [
            (ENTRY, entry, choice),
            (RESUMPTION, self.resumption, self.resumed),
        ] {
            let unit = self
                .units
                .general(pseudo, true)
                .expect("every set of units has both");
            let (first, skip) = (
                self.chain(unit, to, NONE),
                self.fit.of_fold(0).durations.skips[unit as usize],
            );
            // A training image calls its handlers, so it never shows how the processor enters one.
            if !self.ran(unit) {
                (first..self.network.states.len() as u32)
                    .for_each(|state| self.make_unknown(state));
            }
            let ways = [
                (Way::State(first), cost(1.0 - skip)),
                (Way::Junction(to), cost(skip)),
            ];
            self.network.junctions[from as usize].ways =
                ways.into_iter().filter(|way| way.1 < NEVER).collect();
        }
        self.network.beam = BEAMS[1];
        self.network.interrupts = Some(Interrupts {
            cost: INTERRUPT,
            entry,
            resumption: self.resumption,
        });
    }

    fn add_starts(&mut self, begin: u32, starts: &[u32]) {
        let units = starts.iter().map(|&unit| &self.units.units[unit as usize]);
        let mut places: Vec<(u32, u32)> = units
            .map(|unit| (unit.before, unit.at))
            .chain([(NONE, self.code.start)])
            .collect();
        places.retain(|&(_, at)| self.is_trained(at));
        places.sort_unstable();
        places.dedup();
        let mut ways = Vec::new();
        for (before, at) in places {
            let (junction, own) = (
                self.junction(before, at),
                &self.code.instructions[at as usize],
            );
            let marked = self.network.add_junction((!own.enters).then(|| own.mark()));
            self.network.junctions[marked as usize].instruction = at;
            self.network.fan_out(marked, &[Way::Junction(junction)]);
            ways.push(Way::Junction(marked));
        }
        self.network.fan_out(begin, &ways);
    }

    fn make_unknown(&mut self, state: u32) {
        let state = &mut self.network.states[state as usize];
        (state.emission, state.mixture) = (self.fit.anything, Mixture::UNKNOWN);
    }

    /// One state for all the untrained code that `entry` leads to, with a way to wherever that ends.
    fn add_untrained(&mut self, entry: u32) {
        let (mut seen, mut pending, mut ways) =
            (FxHashSet::from_iter([entry]), vec![entry], Vec::new());
        let mut returns = false;
        for index in 0..FARTHEST_EXIT {
            let Some(&at) = pending.get(index).filter(|_| ways.len() < MOST_EXITS) else {
                break;
            };
            if self.is_trained(at) {
                ways.push(Way::Junction(self.junction(NONE, at)));
                continue;
            }
            let (instruction, after) = (&self.code.instructions[at as usize], self.code.after(at));
            returns |= instruction.exit == Exit::Return;
            let mut nexts: Vec<u32> = after
                .filter(|_| instruction.may_go_on())
                .into_iter()
                .collect();
            match (&instruction.exit, after) {
                (Exit::Call(callees), Some(site))
                    if callees.len() == 1 && self.is_trained(callees[0]) =>
                {
                    let [callee, site] = [callees[0], site].map(|at| self.junction(NONE, at));
                    let call = self.network.add_chain(1, callee, site, NONE);
                    self.make_unknown(call);
                    ways.push(Way::State(call));
                }
                (Exit::Call(_), site) => nexts.extend(site),
                _ => nexts.extend(instruction.targets()),
            }
            pending.extend(nexts.into_iter().filter(|&next| seen.insert(next)));
        }
        if returns {
            let junction = self.network.add_junction(None);
            self.network.junctions[junction as usize].returns = true;
            ways.push(Way::Junction(junction));
        }
        let exit = self.network.add_junction(None);
        self.network.fan_out(exit, &ways);
        let state = self.network.add_chain(1, exit, NONE, NONE);
        self.make_unknown(state);
        let own = &mut self.network.states[state as usize];
        (own.staying, own.leaving) = (UNTRAINED_STEP, UNTRAINED);
        self.network
            .fan_out(self.untrained[&entry], &[Way::State(state)]);
    }
}
