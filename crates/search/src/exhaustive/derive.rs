//! Derives states from their decision traces, a turn at a time.
//!
//! Traces that wait side by side share most of their decisions. So a derivation leaves snapshots, and the
//! next starts from the last one that lies on its own way. They thin out with their distance from the tip,
//! which keeps `log n` of them for `n` turns, and walks a whole path backwards in `n log n`.

use lodestone_cases::GapReason;
use lodestone_exec::decisions::{DecisionTrace, Script, Setback};
use lodestone_exec::{Effort, Ending, Event, Limits, Machine, SeedInputs};
use lodestone_merge::{MergeState, Sink};

use super::frontier::{Engine, TURN};
use crate::Error;

pub struct Deriver<'p> {
    seeds: &'p [SeedInputs],
    /// The decisions of the present derivation, or of the last.
    script: Script,
    /// States on that way, each with the number of turns that lead to it.
    snapshots: Vec<(u64, MergeState<'p>)>,
    underway: Option<Underway<'p>>,
}

struct Underway<'p> {
    trace: DecisionTrace,
    state: MergeState<'p>,
    turns: u64,
    /// Whether it was interrupted in the middle of an operation, and has to start again.
    is_spoilt: bool,
}

pub enum Derived<'p> {
    NotYet,
    Arrived(MergeState<'p>),
    /// It needs a model that was too hard to find. The trace now has more effort.
    TooHard(DecisionTrace),
    /// With the state as far as it had come.
    Lost(MergeState<'p>, GapReason, String),
}

/// All that a derivation meets was reported the first time.
struct Unheard;

impl<'p> Sink<'p> for Unheard {
    fn ending(&mut self, _: &mut Machine<'p>, _: &MergeState<'p>, _: Ending) {}
    fn event(&mut self, _: &mut Machine<'p>, _: &MergeState<'p>, _: Event<'p>) {}
}

impl<'p> Deriver<'p> {
    pub fn new(seeds: &'p [SeedInputs]) -> Self {
        Deriver {
            seeds,
            script: Script::default(),
            snapshots: Vec::new(),
            underway: None,
        }
    }

    pub fn first_state(&self, machine: &Machine<'p>) -> Result<MergeState<'p>, Error> {
        Ok(MergeState::new(machine.initial_state(self.seeds)?))
    }

    pub fn start(&mut self, machine: &Machine<'p>, trace: DecisionTrace) -> Result<(), Error> {
        let script = trace.script();
        let is_on_the_way = script.shares_with(&self.script);
        self.snapshots.retain(|(_, state)| is_on_the_way(state));
        let (turns, state) = match self.snapshots.last() {
            Some(snapshot) => snapshot.clone(),
            None => (0, self.first_state(machine)?),
        };
        self.script = script;
        self.underway = Some(Underway {
            trace,
            state,
            turns,
            is_spoilt: false,
        });
        Ok(())
    }

    /// The trace that is being derived.
    #[inline]
    pub fn trace(&self) -> Option<&DecisionTrace> {
        self.underway.as_ref().map(|underway| &underway.trace)
    }

    /// Forgets everything. It gives the trace that was being derived, and the state as far as it had come.
    pub fn abandon(&mut self) -> Option<(DecisionTrace, MergeState<'p>)> {
        let underway = std::mem::replace(self, Deriver::new(self.seeds)).underway?;
        Some((underway.trace, underway.state))
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>)) {
        self.snapshots.iter().for_each(|(_, state)| visit(state));
        (self.underway.iter()).for_each(|underway| visit(&underway.state));
    }

    /// Gives the derivation a turn. Without `leaves_snapshots` it holds no more than the one state.
    pub fn advance(
        &mut self,
        engine: &mut Engine<'p>,
        leaves_snapshots: bool,
    ) -> Result<Derived<'p>, Error> {
        let Some(mut underway) = self.underway.take() else {
            return Ok(Derived::NotYet);
        };
        if underway.is_spoilt {
            self.start(&engine.machine, underway.trace)?;
            return Ok(Derived::NotYet);
        }
        let mut setback = None;
        if underway.trace.instructions_left(&underway.state) > 0 {
            if leaves_snapshots {
                self.leave_snapshot(underway.turns, &underway.state);
            }
            let (state, trouble) = self.take_turn(engine, underway.state, &underway.trace);
            setback = trouble.or(state.is_none().then_some(Setback::Strayed));
            underway.state = state.map_or_else(|| self.first_state(&engine.machine), Ok)?;
            underway.turns += 1;
        }
        let Underway { trace, state, .. } = &mut underway;
        if setback.is_none() && trace.instructions_left(state) == 0 {
            if trace.leads_to(state) {
                if let Some(pending) = &mut state.pending {
                    pending.effort = trace.effort;
                }
                return Ok(Derived::Arrived(underway.state));
            }
            setback = Some(Setback::Strayed);
        }
        Ok(match setback {
            None | Some(Setback::Interrupted) => {
                underway.is_spoilt = setback.is_some();
                self.underway = Some(underway);
                Derived::NotYet
            }
            Some(Setback::TooHard) => {
                trace.effort = trace.effort.max(Effort::LONG).next();
                Derived::TooHard(underway.trace)
            }
            Some(Setback::NoModel) => Derived::Lost(
                underway.state,
                GapReason::SolverUnknown,
                engine.machine.last_unknown(),
            ),
            Some(Setback::Strayed) => {
                let detail = "an evicted path that could not be derived again";
                Derived::Lost(underway.state, GapReason::Limit, detail.to_owned())
            }
        })
    }

    fn take_turn(
        &mut self,
        Engine {
            machine, merger, ..
        }: &mut Engine<'p>,
        state: MergeState<'p>,
        trace: &DecisionTrace,
    ) -> (Option<MergeState<'p>>, Option<Setback>) {
        let limits = Limits {
            instructions: trace.instructions_left(&state).min(TURN.instructions),
            least_effort: trace.effort.max(Effort::LONG),
            ..TURN
        };
        let (counts, merges) = (machine.counts, merger.counts);
        // These queries had an answer once, and the path is lost without one now.
        let timeout = machine.solver.set_timeout(None);
        (machine.journal).begin_derivation(std::mem::take(&mut self.script), trace);

        let mut spawned = Vec::new();
        let state = merger.advance(machine, state, limits, &mut Unheard, &mut spawned);

        let setback;
        (self.script, setback) = machine.journal.end_derivation();
        machine.solver.set_timeout(timeout);
        (machine.counts, merger.counts) = (counts, merges);
        (state.or(spawned.pop()), setback)
    }

    fn leave_snapshot(&mut self, turns: u64, state: &MergeState<'p>) {
        if (self.snapshots.last()).is_some_and(|(last, _)| *last == turns) {
            return;
        }
        self.snapshots.push((turns, state.clone()));
        let at = |index: usize| self.snapshots[index].0;
        let crowded = (1..self.snapshots.len() - 1)
            .rfind(|&index| at(index + 1) - at(index - 1) <= turns - at(index + 1));
        if let Some(index) = crowded {
            self.snapshots.remove(index);
        }
    }
}
