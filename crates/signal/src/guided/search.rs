//! The beam search. A hypothesis is a state with a call stack, and of two that have both the same,
//! only the cheaper goes on.
//!
//! One more hypothesis, the *stray*, is off the graph and is never pruned. It branches from the best
//! at a cost, and while it is about as good as any it sends hypotheses to the landings. That is how
//! the search recovers from an error, and how it passes code that the model does not have.

use std::borrow::Cow;

use super::conditions::Conditions;
use super::emission::USUAL_MISFIT;
use super::gain::Gain;
use super::history::{History, Passage, ROOT};
use super::stacks::{Stacks, UNSEEN};
use super::{Emission, NEVER, NONE, Network, Observation, State, Way};
use crate::Mark;
use crate::frames::Frame;
use crate::predict::Event;

/// The cost of landing on the graph, as a part of the beam.
const LANDING: f32 = 0.5;
/// The stray sends out hypotheses when it is less than this part of the beam behind.
const TRAILING: f32 = 0.35;
/// Where time stretches, each hypothesis has five successors and not one or two.
const MOST_HYPOTHESES: usize = 2000;
const MOST_ELASTIC_HYPOTHESES: usize = 320;
const MOST_WHEN_LOST: usize = 160;
/// In each step the stray tries this many landings around where it left, and as many of the rest.
/// The second number holds once its patience is spent.
const LANDINGS_AT_ONCE: [usize; 2] = [128, 24];
const PATIENCE: usize = 4096;
/// At a junction with more ways than this, hypotheses wait for each other, so only the best takes them.
const FEW_WAYS: usize = 3;
/// Hypotheses that have disagreed with the best for this many steps are dropped.
const LONGEST_DISPUTE: u64 = 1 << 13;
const NODES_BETWEEN_SETTLING: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Hypothesis {
    /// A junction, for one that waits there.
    state: u32,
    stack: u32,
    history: u32,
    /// Above that of the best in the previous step.
    cost: f32,
    /// Since its last mark, by how much its frames have cost more than is usual for their states.
    misfit: f32,
}

/// Hypotheses, of which no two have the same state and stack.
struct Pool {
    hypotheses: Vec<Hypothesis>,
    /// For each state, the last hypothesis that is in it. An entry is stale unless that agrees.
    last_in_state: Vec<u32>,
    /// For each hypothesis, the one before it in the same state.
    earlier_in_state: Vec<u32>,
}

/// How the search has fared so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub steps: usize,
    /// Those in which the best hypothesis was in known code, and its misfit in them.
    pub followed: usize,
    pub misfit: f64,
    /// Of the best hypothesis, and of taking all for unknown code.
    pub cost: f64,
    pub cost_unknown: f64,
}

pub(super) struct Search<'a> {
    network: &'a Network,
    /// The network's, with the recording's noise.
    states: Cow<'a, [State]>,
    anything: Emission,
    usual_misfit: f32,
    pub totals: Totals,
    /// The beam narrows when more hypotheses than this are in it.
    pub most: usize,
    /// Once it has been lost for this many steps, it searches less widely.
    pub patience: usize,
    current: Vec<Hypothesis>,
    next: Pool,
    /// At junctions, each with the instruction that it ran last. Those before `passed` have gone on.
    waiting: Pool,
    waited_after: Vec<u32>,
    passed: usize,
    /// Its state is the one that it left.
    stray: Hypothesis,
    /// The cheapest of `current`, unless there is none.
    best: Option<Hypothesis>,
    /// No hypothesis that costs more takes a step. It is the beam, unless that is crowded.
    bound: f32,
    /// And none that costs more enters a state. It leaves room for those that land.
    limit: f32,
    /// For about how many of the latest steps the stray has sent out hypotheses.
    landed: usize,
    next_landing: usize,
    next_settling: usize,
    gain: Gain,
    stacks: Stacks,
    history: History,
    costs: Vec<f32>,
}

impl Pool {
    fn new(states: usize) -> Self {
        Pool {
            hypotheses: Vec::new(),
            last_in_state: vec![NONE; states],
            earlier_in_state: Vec::new(),
        }
    }

    /// Adds the hypothesis, or gives the position of its rival. Those before `first` do not count.
    #[inline(always)]
    fn add(&mut self, new: Hypothesis, first: usize) -> Option<usize> {
        let last = &mut self.last_in_state[new.state as usize];
        let is_fresh =
            (self.hypotheses.get(*last as usize)).is_some_and(|other| other.state == new.state);
        let earlier = if is_fresh { *last } else { NONE };
        let mut at = earlier;
        while at != NONE && at as usize >= first {
            if self.hypotheses[at as usize].stack == new.stack {
                return Some(at as usize);
            }
            at = self.earlier_in_state[at as usize];
        }
        *last = self.hypotheses.len() as u32;
        self.hypotheses.push(new);
        self.earlier_in_state.push(earlier);
        None
    }

    fn clear(&mut self) {
        self.hypotheses.clear();
        self.earlier_in_state.clear();
    }
}

impl<'a> Search<'a> {
    pub fn new(network: &'a Network, conditions: &Conditions) -> Self {
        let mut history = History::new(network);
        let start = Hypothesis {
            state: 0,
            stack: UNSEEN,
            history: ROOT,
            cost: 0.0,
            misfit: 0.0,
        };
        let mut search = Search {
            network,
            states: Cow::from(&network.states),
            anything: network.anything,
            usual_misfit: USUAL_MISFIT * network.anything.parts() as f32,
            totals: Totals::default(),
            most: network
                .elasticity
                .map_or(MOST_HYPOTHESES, |_| MOST_ELASTIC_HYPOTHESES),
            current: Vec::new(),
            next: Pool::new(network.states.len()),
            waiting: Pool::new(network.junctions.len()),
            waited_after: Vec::new(),
            passed: 0,
            stray: Hypothesis {
                history: history.mark(ROOT, Passage::stray(NONE, 0.0)),
                cost: network.beam / 4.0,
                ..start
            },
            best: None,
            bound: network.beam,
            limit: network.beam,
            landed: 0,
            patience: PATIENCE,
            next_landing: 0,
            next_settling: NODES_BETWEEN_SETTLING,
            gain: Gain::new(&network.anything, conditions),
            stacks: Stacks::default(),
            history,
            costs: Vec::new(),
        };
        search.assume(conditions);
        search
    }

    pub fn assume(&mut self, conditions: &Conditions) {
        let network = self.network;
        let noisy = |state: &State| State {
            emission: state.emission.widened(conditions.noise),
            ..*state
        };
        self.states = match conditions.noise[0] > 0.0 {
            true => network.states.iter().map(noisy).collect(),
            false => Cow::from(&network.states),
        };
        self.anything = network.anything.widened(conditions.noise);
        self.gain = Gain::new(&network.anything, conditions);
    }

    pub fn push(&mut self, observations: &[Observation], events: &mut Vec<Event>) {
        for observation in observations {
            self.history.now.1 = observation.position;
            self.move_all();
            self.observe(observation.frame);
            self.history.now.0 += 1;
            if self.history.len() > self.next_settling {
                self.settle(events);
            }
        }
    }

    /// Gives the last instruction that ran.
    pub fn finish(&mut self, events: &mut Vec<Event>) -> u32 {
        let mut leader = self.leader();
        let marks = leader.history;
        for rival in &self.current {
            if rival.history != marks && rival.cost - leader.cost < self.network.calibration.close()
            {
                leader.history =
                    self.history
                        .doubt(leader.history, rival.history, rival.cost - leader.cost);
            }
        }
        let last = Passage::stray(
            self.states[leader.state as usize].instruction,
            leader.misfit,
        );
        self.history.finish(leader.history, last, events);
        last.after
    }

    /// Takes every hypothesis to the states in which it can spend this step.
    fn move_all(&mut self) {
        let network = self.network;
        let current = std::mem::take(&mut self.current);
        self.bound = self.narrowed(&current).min(network.beam);
        self.limit = self.bound;
        if self.history.now.0 == 0 {
            self.pass(
                network.start,
                Hypothesis {
                    history: ROOT,
                    cost: 0.0,
                    ..self.stray
                },
                NONE,
            );
        }
        for &hypothesis in &current {
            if hypothesis.cost <= self.bound {
                self.advance(hypothesis);
            }
        }
        self.current = current;
        if self
            .best
            .is_none_or(|best| self.stray.cost < best.cost + TRAILING * network.beam)
        {
            self.limit = network.beam.min(
                self.bound
                    .max(self.stray.cost + LANDING * network.beam + 4.0),
            );
            self.land();
        } else {
            self.landed = self.landed.saturating_sub(4);
        }
        while let Some(&waiting) = self.waiting.hypotheses.get(self.passed) {
            self.passed += 1;
            self.cross(waiting.state, waiting, self.waited_after[self.passed - 1]);
        }
        self.waiting.clear();
        self.waited_after.clear();
        self.passed = 0;
        if let Some(best) = self
            .best
            .filter(|best| best.cost + network.straying < self.stray.cost)
        {
            let left = Passage::stray(self.states[best.state as usize].instruction, best.misfit);
            self.stray = Hypothesis {
                state: best.state,
                stack: UNSEEN,
                history: self.history.mark(best.history, left),
                cost: best.cost + network.straying,
                misfit: 0.0,
            };
        }
        std::mem::swap(&mut self.current, &mut self.next.hypotheses);
        self.next.clear();
    }

    /// The cost below which there are no more hypotheses than the search can afford.
    fn narrowed(&mut self, hypotheses: &[Hypothesis]) -> f32 {
        let most = if self.landed > self.patience {
            MOST_WHEN_LOST
        } else {
            self.most
        };
        if hypotheses.len() <= most {
            return NEVER;
        }
        self.costs.clear();
        self.costs
            .extend(hypotheses.iter().map(|hypothesis| hypothesis.cost));
        let cost = *self.costs.select_nth_unstable_by(most, f32::total_cmp).1;
        cost.next_down().max(0.0)
    }

    /// Charges every hypothesis for the frame, and makes the costs relative to the best again.
    fn observe(&mut self, frame: Option<Frame>) {
        let frame = frame.map(|frame| self.gain.correct(frame));
        if let Some(frame) = frame {
            let off_graph = self.anything.cost(frame);
            for hypothesis in &mut self.current {
                let State {
                    emission, mixture, ..
                } = &self.states[hypothesis.state as usize];
                let (own, any) = (emission.cost(frame) + mixture.own, off_graph + mixture.any);
                let cost = if own < any { own } else { any };
                hypothesis.cost += cost;
                hypothesis.misfit += cost - emission.least - mixture.own - self.usual_misfit;
            }
            self.stray.cost += off_graph;
            self.totals.cost_unknown += f64::from(off_graph);
        }
        let (mut best, mut least) = (usize::MAX, NEVER);
        for (at, hypothesis) in self.current.iter().enumerate() {
            if hypothesis.cost < least {
                (best, least) = (at, hypothesis.cost);
            }
        }
        let least = least.min(self.stray.cost);
        self.stray.cost -= least;
        self.current
            .iter_mut()
            .for_each(|hypothesis| hypothesis.cost -= least);
        self.best = self.current.get(best).copied();
        self.totals.cost += f64::from(least);
        let Some(frame) = frame else { return };
        self.totals.steps += 1;
        match self
            .best
            .map(|best| (best, &self.states[best.state as usize]))
        {
            Some((best, _)) if best.state == self.network.idle => {}
            // A state that repeats can fit any signal, so it says nothing of the conditions.
            Some((_, state)) if state.staying < NEVER => self.gain.relax(),
            Some((best, state)) if best.cost == 0.0 && state.mixture.any > 0.0 => {
                let misfit = state.emission.misfit(frame) / self.usual_misfit;
                self.totals.misfit += f64::from(misfit.min(4.0) - 1.0);
                self.totals.followed += 1;
                self.gain.learn(frame, &state.emission);
            }
            _ => self.gain.relax(),
        }
    }

    #[inline(always)]
    fn advance(&mut self, from: Hypothesis) {
        self.go_on(from);
        let at = |state: u32, cost: f32| Hypothesis {
            state,
            cost: from.cost + cost,
            ..from
        };
        let State {
            staying,
            onward,
            leaps,
            ..
        } = self.states[from.state as usize];
        let Some(elasticity) = self
            .network
            .elasticity
            .filter(|_| from.state != self.network.idle)
        else {
            return self.enter(at(from.state, staying));
        };
        self.enter(at(from.state, elasticity.stay));
        for state in leaps.into_iter().filter(|&state| state != NONE) {
            self.enter(at(state, elasticity.leap));
        }
        if onward < NEVER {
            self.go_on(at(from.state + 1, elasticity.skip));
        }
    }

    /// Goes to the next state of the chain, and out of the chain.
    #[inline(always)]
    fn go_on(&mut self, from: Hypothesis) {
        let State {
            onward,
            leaving,
            exit,
            call,
            instruction,
            ..
        } = self.states[from.state as usize];
        self.enter(Hypothesis {
            state: from.state + 1,
            cost: from.cost + onward,
            ..from
        });
        let mut from = Hypothesis {
            cost: from.cost + leaving,
            ..from
        };
        if from.cost > self.limit {
            return;
        }
        if call != NONE {
            from.stack = self.stacks.push(from.stack, call);
        }
        self.pass(exit, from, instruction);
        if let Some(interrupts) = self.network.interrupts
            && from.cost + interrupts.cost <= self.bound
            && instruction != NONE
        {
            let below = self.stacks.push(from.stack, exit);
            let stack = self.stacks.push(below, interrupts.resumption);
            self.pass(
                interrupts.entry,
                Hypothesis {
                    stack,
                    cost: from.cost + interrupts.cost,
                    ..from
                },
                instruction,
            );
        }
    }

    /// `after` is the instruction that the hypothesis ran last.
    #[inline(always)]
    fn pass(&mut self, junction: u32, from: Hypothesis, after: u32) {
        let own = &self.network.junctions[junction as usize];
        if own.ways.len() <= FEW_WAYS || own.returns && from.stack != UNSEEN {
            return self.cross(junction, from, after);
        }
        let new = Hypothesis {
            state: junction,
            ..from
        };
        match self.waiting.add(new, self.passed) {
            Some(at) => self.waiting.hypotheses[at] = self.merge(self.waiting.hypotheses[at], new),
            None => self.waited_after.push(after),
        }
    }

    fn cross(&mut self, junction: u32, mut from: Hypothesis, after: u32) {
        let junction = &self.network.junctions[junction as usize];
        if let Some(mark) = junction.mark {
            self.note(&mut from, mark, junction.instruction, after);
        }
        if junction.returns
            && let Some((stack, site)) = self.stacks.pop(from.stack)
        {
            from.stack = stack;
            return match junction
                .sites
                .binary_search_by_key(&site, |&(site, _)| site)
            {
                Ok(at) => self.enter(Hypothesis {
                    state: junction.sites[at].1,
                    ..from
                }),
                Err(_) => self.resume(site, from, after),
            };
        }
        for &(way, cost) in &junction.ways {
            let cost = from.cost + cost;
            match way {
                Way::State(state) => self.enter(Hypothesis {
                    state,
                    cost,
                    ..from
                }),
                Way::Junction(next) if cost <= self.limit => {
                    self.pass(next, Hypothesis { cost, ..from }, after)
                }
                Way::Junction(_) => {}
            }
        }
    }

    /// Passes a junction that was on the stack. After an interrupt it may be inside a block.
    fn resume(&mut self, junction: u32, mut from: Hypothesis, after: u32) {
        let own = &self.network.junctions[junction as usize];
        if own.mark.is_none() && own.instruction != NONE {
            self.note(&mut from, Mark::Library, own.instruction, after);
        }
        self.pass(junction, from, after);
    }

    fn note(&mut self, hypothesis: &mut Hypothesis, mark: Mark, instruction: u32, after: u32) {
        let misfit = std::mem::take(&mut hypothesis.misfit);
        let passage = Passage {
            mark,
            strays: false,
            instruction,
            after,
            misfit,
        };
        hypothesis.history = self.history.mark(hypothesis.history, passage);
    }

    /// Puts a hypothesis in its state for this step.
    #[inline(always)]
    fn enter(&mut self, new: Hypothesis) {
        if new.cost <= self.limit
            && let Some(at) = self.next.add(new, 0)
        {
            self.next.hypotheses[at] = self.merge(self.next.hypotheses[at], new);
        }
    }

    #[inline(always)]
    fn merge(&mut self, old: Hypothesis, new: Hypothesis) -> Hypothesis {
        let (mut winner, loser) = if new.cost < old.cost {
            (new, old)
        } else {
            (old, new)
        };
        let margin = loser.cost - winner.cost;
        if winner.history != loser.history && margin < self.network.calibration.close() {
            winner.history = self.history.doubt(winner.history, loser.history, margin);
        }
        winner
    }

    fn land(&mut self) {
        let landings = &self.network.landings;
        let left = landings.partition_point(|landing| landing.state < self.stray.state);
        // A recording may begin anywhere, and be too short to wait for a landing's turn.
        let most = match self.history.now.0 {
            0..4 => usize::MAX,
            _ => LANDINGS_AT_ONCE[usize::from(self.landed > self.patience)],
        };
        self.landed = (self.landed + 1).min(self.patience + 256);
        let count = most.min(landings.len());
        let first = left.saturating_sub(count / 2).min(landings.len() - count);
        let near = first..first + count;
        let in_turn = (self.next_landing..self.next_landing + count).map(|at| at % landings.len());
        self.next_landing = (self.next_landing + count) % landings.len().max(1);
        // The first landing is the idle state's, in a model that has one there.
        for at in near.clone().chain(
            in_turn
                .chain(0..count.min(1))
                .filter(|at| !near.contains(at)),
        ) {
            let (landing, mut from) = (landings[at], self.stray);
            from.cost += LANDING * self.network.beam;
            let junction = &self.network.junctions[landing.junction as usize];
            if junction.mark.is_none() {
                self.note(&mut from, landing.mark, junction.instruction, NONE);
            }
            self.pass(landing.junction, from, NONE);
        }
    }

    fn leader(&self) -> Hypothesis {
        self.best
            .filter(|best| best.cost <= self.stray.cost)
            .unwrap_or(self.stray)
    }

    fn settle(&mut self, events: &mut Vec<Event>) {
        let leader = self.leader();
        let agrees = self.history.agreeing_with(leader.history, LONGEST_DISPUTE);
        self.current
            .retain(|hypothesis| agrees[hypothesis.history as usize]);
        if !agrees[self.stray.history as usize] {
            self.stray.history = self
                .history
                .mark(leader.history, Passage::stray(NONE, leader.misfit));
        }
        let all = self.current.iter_mut().chain([&mut self.stray]);
        let mut histories: Vec<&mut u32> = all.map(|hypothesis| &mut hypothesis.history).collect();
        self.history.settle(&mut histories, events);
        self.stacks.collect(
            self.current
                .iter_mut()
                .map(|hypothesis| &mut hypothesis.stack),
        );
        self.best = self
            .current
            .iter()
            .copied()
            .min_by(|a, b| a.cost.total_cmp(&b.cost));
        self.next_settling = 2 * self.history.len() + NODES_BETWEEN_SETTLING;
    }
}
