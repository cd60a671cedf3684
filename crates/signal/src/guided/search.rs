//! The beam search. A hypothesis is a state with a call stack, and of two that have both the same,
//! only the cheaper goes on.
//!
//! One more hypothesis, the *stray*, is off the graph and is never pruned. It branches from the best
//! at a cost, and while it is about as good as any it sends hypotheses to the landings. That is how
//! the search recovers from an error, and how it passes code that the model does not have.

use std::borrow::Cow;

use super::gain::Gain;
use super::history::{History, ROOT};
use super::stacks::{Stacks, UNSEEN};
use super::{Emission, NONE, Network, State, Way};
use crate::Mark;
use crate::frames::{Frame, Frames};
use crate::predict::{Decode, Event};

/// The costs of leaving the graph and of landing on it, as parts of the beam.
const LEAVING: f32 = 0.5;
const LANDING: f32 = 0.5;
/// The stray sends out hypotheses when it is less than this part of the beam behind.
const TRAILING: f32 = 0.35;
/// The beam narrows when more hypotheses than this are in it.
const MOST_HYPOTHESES: usize = 3000;
/// In each frame the stray tries this many landings around where it left, and as many of the rest.
const LANDINGS_AT_ONCE: usize = 256;
/// A rival that loses by more than this casts no doubt.
const CLOSE: f32 = 7.0;
/// Hypotheses that have disagreed with the best for this many frames are dropped.
const LONGEST_DISPUTE: u64 = 1 << 14;
const NODES_BETWEEN_SETTLING: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Hypothesis {
    state: u32,
    stack: u32,
    history: u32,
    /// Above that of the best in the previous frame.
    cost: f32,
}

pub(super) struct Search<'a> {
    network: &'a Network,
    /// The network's, with the recording's noise.
    states: Cow<'a, [State]>,
    anything: Emission,
    /// Of the best hypothesis, so far.
    pub total_cost: f64,
    /// In how many frames that was the stray.
    pub strayed: usize,
    current: Vec<Hypothesis>,
    next: Vec<Hypothesis>,
    /// For each state, the last of `next` that is in it. An entry is stale unless `next` agrees.
    last_in_state: Vec<u32>,
    /// For each of `next`, the one before it in the same state.
    earlier_in_state: Vec<u32>,
    /// Its state is the one that it left.
    stray: Hypothesis,
    /// The cheapest of `current`, unless there is none.
    best: Option<Hypothesis>,
    /// Nothing that costs more enters `next`.
    limit: f32,
    /// What this frame costs the stray.
    off_graph: f32,
    frame: Frame,
    previous: Option<Frame>,
    next_landing: usize,
    next_settling: usize,
    gain: Gain,
    stacks: Stacks,
    history: History,
    costs: Vec<f32>,
}

impl<'a> Search<'a> {
    /// `noise` is as for `Emission::with_noise`.
    pub fn new(network: &'a Network, noise: f32) -> Self {
        let noisy = |state: &State| State {
            emission: state.emission.with_noise(noise),
            ..*state
        };
        let mut history = History::new(network.shortest_unknown);
        Search {
            network,
            states: match noise > 0.0 {
                true => network.states.iter().map(noisy).collect(),
                false => Cow::from(&network.states),
            },
            anything: network.anything.with_noise(noise),
            total_cost: 0.0,
            strayed: 0,
            current: Vec::new(),
            next: Vec::new(),
            last_in_state: vec![NONE; network.states.len()],
            earlier_in_state: Vec::new(),
            stray: Hypothesis {
                state: 0,
                stack: UNSEEN,
                history: history.mark(ROOT, Mark::Unknown),
                cost: LEAVING * network.beam / 2.0,
            },
            best: None,
            limit: 0.0,
            off_graph: 0.0,
            frame: [0.0; 2],
            previous: None,
            next_landing: 0,
            next_settling: NODES_BETWEEN_SETTLING,
            gain: Gain::new(&network.anything),
            stacks: Stacks::default(),
            history,
            costs: Vec::new(),
        }
    }

    fn step(&mut self, frame: Frame, position: f64) {
        let network = self.network;
        let previous = self.previous.replace(frame);
        self.frame = self
            .gain
            .correct(network.whitener.apply(previous.unwrap_or(frame), frame));
        self.history.now.1 = position;
        let off_graph = self.anything.cost(self.frame);
        self.off_graph = off_graph;
        self.limit = self.stray.cost + off_graph + network.beam;

        if previous.is_none() {
            let start = Hypothesis {
                history: ROOT,
                cost: 0.0,
                ..self.stray
            };
            self.pass(network.start, start);
        }
        let current = std::mem::take(&mut self.current);
        let bound = self.narrowed(&current).min(network.beam);
        for &hypothesis in current.iter().filter(|hypothesis| hypothesis.cost <= bound) {
            self.advance(hypothesis);
        }
        self.current = current;
        if self
            .best
            .is_none_or(|best| self.stray.cost < best.cost + TRAILING * network.beam)
        {
            self.land();
        }
        if let Some(best) = self.best
            && best.cost + LEAVING * network.beam < self.stray.cost
        {
            self.stray = Hypothesis {
                state: best.state,
                stack: UNSEEN,
                history: self.history.mark(best.history, Mark::Unknown),
                cost: best.cost + LEAVING * network.beam,
            };
        }
        self.stray.cost += off_graph;
        self.end_frame();
    }

    /// The cost below which there are no more hypotheses than the search can afford.
    fn narrowed(&mut self, hypotheses: &[Hypothesis]) -> f32 {
        if hypotheses.len() <= MOST_HYPOTHESES {
            return f32::INFINITY;
        }
        self.costs.clear();
        self.costs
            .extend(hypotheses.iter().map(|hypothesis| hypothesis.cost));
        let cost = *self
            .costs
            .select_nth_unstable_by(MOST_HYPOTHESES, f32::total_cmp)
            .1;
        cost.next_down().max(0.0)
    }

    fn end_frame(&mut self) {
        std::mem::swap(&mut self.current, &mut self.next);
        self.next.clear();
        self.earlier_in_state.clear();
        let best = (0..self.current.len())
            .min_by(|&a, &b| self.current[a].cost.total_cmp(&self.current[b].cost));
        let least = best
            .map_or(f32::INFINITY, |best| self.current[best].cost)
            .min(self.stray.cost);
        self.total_cost += f64::from(least);
        self.strayed += usize::from(least == self.stray.cost);
        self.stray.cost -= least;
        self.current
            .iter_mut()
            .for_each(|hypothesis| hypothesis.cost -= least);
        // The best goes first, so that the limit is tight from the start.
        self.best = best.map(|best| {
            self.current.swap(0, best);
            self.current[0]
        });
        match self.best {
            Some(best) if best.state == self.network.idle => {}
            Some(best) if best.cost == 0.0 => {
                self.gain
                    .learn(self.frame, &self.states[best.state as usize].emission);
            }
            _ => self.gain.relax(),
        }
        self.history.now.0 += 1;
    }

    fn advance(&mut self, from: Hypothesis) {
        let Some(elasticity) = self
            .network
            .elasticity
            .filter(|_| from.state != self.network.idle)
        else {
            return self.leave(from);
        };
        self.leave(from);
        let cost = from.cost + elasticity.stay;
        self.enter(Hypothesis { cost, ..from }, true);
        for state in self.states[from.state as usize]
            .leaps
            .into_iter()
            .filter(|&state| state != NONE)
        {
            let cost = from.cost + elasticity.leap;
            self.enter(
                Hypothesis {
                    state,
                    cost,
                    ..from
                },
                true,
            );
        }
        if self.states[from.state as usize].exit == NONE {
            let (state, cost) = (from.state + 1, from.cost + elasticity.skip);
            self.leave(Hypothesis {
                state,
                cost,
                ..from
            });
        }
    }

    #[inline(always)]
    fn leave(&mut self, mut from: Hypothesis) {
        let state = &self.states[from.state as usize];
        if state.exit == NONE {
            from.state += 1;
            return self.enter(from, self.network.elasticity.is_some());
        }
        if state.call != NONE {
            from.stack = self.stacks.push(from.stack, state.call);
        }
        self.pass(state.exit, from);
    }

    fn pass(&mut self, junction: u32, mut from: Hypothesis) {
        let junction = &self.network.junctions[junction as usize];
        if let Some(mark) = junction.mark {
            from.history = self.history.mark(from.history, mark);
        }
        if junction.returns
            && let Some((stack, site)) = self.stacks.pop(from.stack)
        {
            return self.pass(site, Hypothesis { stack, ..from });
        }
        for &(way, cost) in &junction.ways {
            let cost = from.cost + cost;
            match way {
                Way::State(state) => self.enter(
                    Hypothesis {
                        state,
                        cost,
                        ..from
                    },
                    true,
                ),
                Way::Junction(next) if cost <= self.network.beam => {
                    self.pass(next, Hypothesis { cost, ..from })
                }
                Way::Junction(_) => {}
            }
        }
    }

    /// Puts a hypothesis in its state for this frame. It can meet another only where ways join.
    #[inline(always)]
    fn enter(&mut self, mut new: Hypothesis, joins: bool) {
        let state = &self.states[new.state as usize];
        let own = state.emission.cost(self.frame) + state.mixture.own;
        new.cost += own.min(self.off_graph + state.mixture.any);
        if new.cost > self.limit {
            return;
        }
        self.limit = self.limit.min(new.cost + self.network.beam);
        let mut earlier = NONE;
        if joins {
            let last = self.last_in_state[new.state as usize];
            if (self.next.get(last as usize)).is_some_and(|other| other.state == new.state) {
                earlier = last;
            }
            let mut at = earlier;
            while at != NONE {
                if self.next[at as usize].stack == new.stack {
                    return self.merge(at as usize, new);
                }
                at = self.earlier_in_state[at as usize];
            }
            self.last_in_state[new.state as usize] = self.next.len() as u32;
        }
        self.next.push(new);
        self.earlier_in_state.push(earlier);
    }

    fn merge(&mut self, at: usize, new: Hypothesis) {
        let old = self.next[at];
        let (mut winner, loser) = if new.cost < old.cost {
            (new, old)
        } else {
            (old, new)
        };
        let margin = loser.cost - winner.cost;
        let promising = winner.cost < self.limit - self.network.beam / 2.0;
        if margin < CLOSE && promising && winner.history != loser.history {
            winner.history = self.history.doubt(winner.history, loser.history, margin);
        }
        self.next[at] = winner;
    }

    fn land(&mut self) {
        let landings = &self.network.landings;
        let left = landings.partition_point(|landing| landing.state < self.stray.state);
        let count = LANDINGS_AT_ONCE.min(landings.len());
        let first = left.saturating_sub(count / 2).min(landings.len() - count);
        let near = first..first + count;
        let in_turn = (self.next_landing..self.next_landing + count).map(|at| at % landings.len());
        self.next_landing = (self.next_landing + count) % landings.len().max(1);
        for at in near.clone().chain(in_turn.filter(|at| !near.contains(at))) {
            let (landing, mut from) = (landings[at], self.stray);
            from.cost += LANDING * self.network.beam;
            if self.network.junctions[landing.junction as usize]
                .mark
                .is_none()
            {
                from.history = self.history.mark(from.history, landing.mark);
            }
            self.pass(landing.junction, from);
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
            self.stray.history = self.history.mark(leader.history, Mark::Unknown);
        }
        let all = self.current.iter_mut().chain([&mut self.stray]);
        let mut histories: Vec<&mut u32> = all.map(|hypothesis| &mut hypothesis.history).collect();
        self.history.settle(&mut histories, events);
        (self.stacks).collect(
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

impl Decode for Search<'_> {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>) {
        for (&frame, &position) in frames.values.iter().zip(&frames.positions) {
            self.step(frame, position);
            if self.history.len() > self.next_settling {
                self.settle(events);
            }
        }
    }

    fn finish(&mut self, events: &mut Vec<Event>) {
        let leader = self.leader();
        self.history.finish(leader.history, events);
    }
}
