//! Gives states their turns, with a hook that opens a region at a fork.

use std::ops::RangeInclusive;

use lodestone_cases::{LoopCounts, Merges};
use lodestone_exec::{
    Counts, Effort, Ending, Event, Flow, Halt, Hooks, Limits, Lookahead, Machine, Note, Pause,
    Step, Ways,
};
use lodestone_solver::{Shapes, Term};
use rustc_hash::FxHashMap;

use crate::boundary::Boundary;
use crate::region::{Region, RegionRun};
use crate::{BrokenOff, LoopId, LoopRecords, Merge, MergeState, Plans, Settings};

/// The decision that stands for a region's root, which goes on as if the region had never opened.
pub(crate) const TAKEN_BACK: u64 = 0;

/// The decision to open a region, plus the number of its area.
const OPENED: u64 = 1;

/// A speculative state's query gets what its paths would cost one by one, within these bounds.
const WORK_PER_PATH: f64 = 100_000.0;
const WORTH_OF_A_QUERY: RangeInclusive<f64> = 1.5e8..=1e9;

/// One machine's merging.
pub struct Merger<'p> {
    pub(crate) plans: &'p Plans<'p>,
    pub(crate) settings: Settings,
    /// The region that the turn under way has opened.
    opened: Option<Box<Region<'p>>>,
    pub(crate) shapes: Shapes,
    pub(crate) disjunctions: FxHashMap<[Term; 2], Term>,
    /// For `MergeOptions::explain`.
    pub(crate) explanations: Vec<String>,
    pub records: LoopRecords,
    pub counts: Merges,
    pub loop_counts: FxHashMap<LoopId, LoopCounts>,
    /// The region that was open when the machine was told to stop.
    pub broken_off: Option<BrokenOff<'p>>,
    /// Why the checker refused a merge.
    pub refusal: Option<String>,
}

/// Receives all that turns give back but the states that go on. One call of `advance` can run many turns.
pub trait Sink<'p> {
    /// The ending is final.
    fn ending(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, ending: Ending);

    /// It happened in a turn of this state.
    fn event(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, event: Event<'p>);

    /// Looks so many blocks ahead of a state, and ends its path if that hangs. Says whether it did.
    fn end_if_hanging(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
        blocks: u64,
    ) -> bool {
        let Lookahead {
            hang,
            has_hang,
            events,
        } = machine.look_for_hang(state, blocks);
        let hangs = hang.is_some();
        if has_hang {
            state.ancestry_mut().has_hang = true;
        }
        // The ending comes first, so that the hang is not counted as a recovered bug too.
        if let Some((later, ending)) = hang {
            machine.counts.add_ending(&ending);
            self.ending(machine, &state.sibling(later), ending);
        }
        (events.into_iter()).for_each(|event| self.event(machine, state, event));
        hangs
    }
}

impl<'p> Merger<'p> {
    pub fn new(plans: &'p Plans<'p>, settings: Settings, records: LoopRecords) -> Self {
        Merger {
            plans,
            settings,
            opened: None,
            shapes: Shapes::default(),
            disjunctions: FxHashMap::default(),
            explanations: Vec::new(),
            records,
            counts: Merges::default(),
            loop_counts: FxHashMap::default(),
            broken_off: None,
            refusal: None,
        }
    }

    pub fn forget_terms(&mut self) {
        (self.shapes, self.disjunctions) = Default::default();
    }

    /// Gives a state its turn, and runs to its end any region that this opens. The state comes back
    /// unless it has ended, or has become states in `spawned`. Its forks are added there.
    #[inline]
    pub fn advance(
        &mut self,
        machine: &mut Machine<'p>,
        mut state: MergeState<'p>,
        limits: Limits,
        sink: &mut impl Sink<'p>,
        spawned: &mut Vec<MergeState<'p>>,
    ) -> Option<MergeState<'p>> {
        if state
            .speculation()
            .is_some_and(|speculation| speculation.is_undone())
        {
            return None;
        }
        let ending = self.take_turn(machine, &mut state, limits, sink, spawned);
        if let Some(Ending::Paused(Pause::OpenMerge)) = ending
            && self.settings.mode != Merge::None
            && state.concurrency.is_none()
        {
            self.open_by_hand(machine, &mut state);
        }
        let Some(region) = self.opened.take() else {
            return ending.map(|_| state);
        };
        let root = (self.settings.options.explain).then(|| region.root.clone());
        let run = RegionRun {
            merger: self,
            machine,
            region,
            least_effort: limits.least_effort,
        };
        run.finish(state, ending.is_some(), sink, spawned);
        if let Some(root) = root {
            for line in self.explanations.drain(..) {
                sink.event(machine, &root, Event::Note(Box::new(Note::Print(line))));
            }
        }
        None
    }

    /// Gives the ending, unless that was final and has gone to the sink.
    #[inline]
    pub(crate) fn take_turn(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
        mut limits: Limits,
        sink: &mut impl Sink<'p>,
        forks: &mut Vec<MergeState<'p>>,
    ) -> Option<Ending> {
        if state.speculation().is_some_and(|it| !self.is_losing(it)) {
            let (least, most) = WORTH_OF_A_QUERY.into_inner();
            let worth = (state.weight * WORK_PER_PATH).clamp(least, most);
            limits.least_effort = limits.least_effort.max(Effort::allowing(worth as u64));
        }
        let start = (state.weight > 1.0 || state.speculation().is_some())
            .then(|| (machine.counts, machine.solver.work()));
        let mut turn = machine.run(state, limits, self);
        let earlier_forks = forks.len();
        // Nearly every turn has at most one fork and no event, and iterators would cost more than those.
        if turn.forks.len() > 1 {
            forks.extend(turn.forks.drain(..).map(|fork| state.sibling(fork)));
        } else if let Some(fork) = turn.forks.pop() {
            forks.push(state.sibling(fork));
        }
        if !turn.events.is_empty() {
            (turn.events.into_iter()).for_each(|event| sink.event(machine, state, event));
        }
        let ending = if turn.ending.is_final() {
            sink.ending(machine, state, turn.ending);
            None
        } else {
            Some(turn.ending)
        };
        if let Some((counts, solver_work)) = start {
            let (spent, solving) = (machine.counts - counts, machine.solver.work() - solver_work);
            self.note_turn(machine, state, &forks[earlier_forks..], spent, solving);
        }
        ending
    }

    /// For a state that stands for several paths, or has a speculation behind it.
    fn note_turn(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        forks: &[MergeState<'p>],
        spent: Counts,
        solving: u64,
    ) {
        let id = state.speculation().map(|speculation| speculation.id);
        self.records.note_turn(id, state.weight, spent, solving);
        let Some(speculation) = state.speculation() else {
            return;
        };
        let had_its_worth = state.weight * WORK_PER_PATH <= *WORTH_OF_A_QUERY.end();
        if had_its_worth && forks.iter().chain([state]).any(|it| it.pending.is_some()) {
            self.records.note_pending(speculation.id);
        }
        if spent.endings() != Counts::default() {
            speculation.note_endings(machine, spent.endings());
        }
    }

    /// Opens the region that the program has just asked for.
    fn open_by_hand(&mut self, machine: &mut Machine<'p>, state: &mut MergeState<'p>) {
        machine.journal.exchange(&mut state.decisions);
        if machine.journal.is_deriving() {
            if machine.journal.recall() == Some(OPENED) {
                self.open(machine, state, Boundary::ByHand);
            }
        } else {
            let opens = state.twin_group().is_none() && !state.follows_a_seed();
            if opens {
                self.open(machine, state, Boundary::ByHand);
            }
            machine.journal.record(opens.then_some(OPENED));
        }
        machine.journal.exchange(&mut state.decisions);
    }

    /// Opens a region if the state is in a suitable area.
    #[inline]
    fn open_at_fork(&mut self, machine: &mut Machine<'p>, state: &mut MergeState<'p>) -> Step {
        let is_deriving = machine.journal.is_deriving();
        let chosen = match is_deriving.then(|| machine.journal.recall()) {
            Some(Some(TAKEN_BACK)) => return Err(Halt::INTERRUPTED),
            Some(Some(decision)) => self.area_to_merge(machine, state, Some(decision - OPENED)),
            Some(None) => None,
            None => self.area_to_merge(machine, state, None),
        };
        if let Some((_, boundary)) = chosen {
            self.open(machine, state, boundary);
        }
        if !is_deriving {
            (machine.journal).record(chosen.map(|(number, _)| OPENED + number));
        }
        Ok(())
    }

    fn open(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
        boundary: Boundary<'p>,
    ) {
        self.opened = Some(Box::new(Region::open(machine, state, boundary)));
    }
}

impl<'p> Hooks<'p> for Merger<'p> {
    type State = MergeState<'p>;

    const STEPS_ON_TERMS: bool = false;

    #[inline]
    fn before_fork(&mut self, machine: &mut Machine<'p>, state: &mut MergeState<'p>) -> Step<Flow> {
        if !self.settings.merges_loops()
            || state.history().forking_is_off
            || state.concurrency.is_some()
        {
            return Ok(Flow::Execute);
        }
        let ways = (self.settings.options.branches).then(|| self.join_short_branch(machine, state));
        let ways = ways.flatten().map(|ways| machine.ask_ways(state, ways));
        if !machine.journal.has_group() && ways.as_ref().is_none_or(Ways::are_several) {
            self.open_at_fork(machine, state)?;
        }
        match ways {
            Some(ways) => machine.fork_ways(state, ways).map(|()| Flow::Done),
            None => Ok(Flow::Execute),
        }
    }
}
