//! Runs the states of a region until they have all left it, or it has outgrown its budget.
//!
//! Every state that is alive when the region ends goes back to the caller, merged or not, or else the
//! root does. So a region cannot strand a state.

use std::collections::BTreeMap;

use lodestone_exec::decisions::Setback;
use lodestone_exec::{Condition, Counts, Effort, Ending, Limits, Machine, Pause};

use crate::boundary::{Boundary, Precedence, Whereabouts, is_at_join};
use crate::budget::{
    Budget, MAX_CONDITIONS_BEHIND_ARRIVALS, MAX_INSTRUCTIONS, MAX_NODES, WORK_TO_MERGE_A_CONDITION,
};
use crate::combine::Combiner;
use crate::incremental::Snapshots;
use crate::merger::TAKEN_BACK;
use crate::tree::{NodeId, Tree};
use crate::{Merge, MergeState, Merger, Sink};

/// In about nanoseconds.
const WORK_PER_TURN: u64 = 400;

/// A state that goes on without a fork is looked at for a hang, each time that its turns have doubled.
const TURNS_PER_BLOCK_AHEAD: u64 = 16;

pub struct Region<'p> {
    pub boundary: Boundary<'p>,
    pub tree: Tree,
    /// The state just before the region's first fork.
    pub root: MergeState<'p>,
    pub counts_at_start: Counts,
    pub work_at_start: u64,
    /// The states that are on their way to a join, and those that wait at one.
    ready: Vec<Runner<'p>>,
    waiting: BTreeMap<Precedence, Vec<Runner<'p>>>,
    waiting_count: usize,
    arrived: Vec<MergeState<'p>>,
    conditions_behind_arrivals: usize,
    /// States that are pending, or that left by another way, such as `longjmp`.
    strays: Vec<MergeState<'p>>,
    pub snapshots: Snapshots<'p>,
    pub joins: u64,
    work_of_joins: u64,
    /// Whether some of the root's inputs have ended, or were excluded.
    pub has_losses: bool,
}

/// Its states get their tests, but a later run starts from its root, and so merges as this one would have.
pub struct BrokenOff<'p> {
    pub root: MergeState<'p>,
    /// The paths below the root that were counted.
    pub ended: Counts,
    pub states: Vec<MergeState<'p>>,
}

pub struct Runner<'p> {
    pub state: MergeState<'p>,
    /// Its `klee_open_merge` calls inside the region that are not closed yet.
    nesting: u32,
    turns_since_fork: u64,
}

impl<'p> Runner<'p> {
    fn new(state: MergeState<'p>, nesting: u32) -> Self {
        Runner {
            state,
            nesting,
            turns_since_fork: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Close {
    /// The states that have arrived are worth merging: all have, or a tree of a good shape was long or slow.
    Merge,
    Scatter,
    /// Memory ran out. A derivation of the region would run out too, so its root runs again instead.
    TakeBack,
    /// The machine is told to stop.
    Stop,
}

impl<'p> Region<'p> {
    /// The journal must hold the state's decisions. The region's states become one group in it.
    pub fn open(
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
        boundary: Boundary<'p>,
    ) -> Self {
        state.node = NodeId::ROOT;
        let condition = Condition {
            term: machine.terms.boolean(true),
            site: state.frame().site(),
            outcome: 0,
            is_implied: true,
        };
        let mut root = state.clone();
        root.decisions = machine.journal.branch_off(TAKEN_BACK);
        machine.journal.open_group();
        Region {
            boundary,
            tree: Tree::new(condition, state.path.clone()),
            root,
            counts_at_start: machine.counts,
            work_at_start: machine.work(),
            ready: Vec::new(),
            waiting: BTreeMap::new(),
            waiting_count: 0,
            arrived: Vec::new(),
            conditions_behind_arrivals: 0,
            strays: Vec::new(),
            snapshots: Snapshots::default(),
            joins: 0,
            work_of_joins: 0,
            has_losses: false,
        }
    }

    /// Adds the constraints of a turn to the tree, and moves the state and its forks to their nodes.
    fn grow(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
        forks: &mut [MergeState<'p>],
    ) {
        for constraint in machine.take_constraints() {
            let child = (self.tree).add(state.node, constraint.condition, constraint.path);
            match constraint.fork {
                Some(fork) => forks[fork].node = child,
                None => {
                    self.tree[state.node].is_whole |= constraint.is_exhaustive;
                    state.node = child;
                }
            }
        }
    }

    fn arrive(&mut self, state: MergeState<'p>) {
        self.conditions_behind_arrivals += self.tree[state.node].depth as usize;
        self.arrived.push(state);
    }

    /// The states that have arrived, and all the others that are alive.
    fn take_states(&mut self) -> [Vec<MergeState<'p>>; 2] {
        let waiting = std::mem::take(&mut self.waiting).into_values().flatten();
        let others = (self.ready.drain(..).chain(waiting))
            .map(|runner| runner.state)
            .chain(self.strays.drain(..));
        let is_alive = |state: &MergeState| !self.tree[state.node].is_deleted;
        [
            self.arrived.drain(..).filter(is_alive).collect(),
            others.filter(is_alive).collect(),
        ]
    }
}

/// A region under way.
pub struct RegionRun<'a, 'p> {
    pub merger: &'a mut Merger<'p>,
    pub machine: &'a mut Machine<'p>,
    pub region: Box<Region<'p>>,
    pub least_effort: Effort,
}

impl<'p> RegionRun<'_, 'p> {
    /// Takes the state that opened the region and its forks in `spawned`, and leaves the results there.
    pub fn finish(
        mut self,
        mut first: MergeState<'p>,
        is_alive: bool,
        sink: &mut impl Sink<'p>,
        spawned: &mut Vec<MergeState<'p>>,
    ) {
        self.region.grow(self.machine, &mut first, spawned);
        self.region.has_losses = !is_alive || self.region.tree.has_loss_below(NodeId::ROOT);
        for state in spawned.drain(..).chain(is_alive.then_some(first)) {
            self.place(Runner::new(state, 0));
        }
        let close = self.run_to_the_boundary(sink);
        self.close(close, spawned);
    }

    fn run_to_the_boundary(&mut self, sink: &mut impl Sink<'p>) -> Close {
        let budget = Budget::of(&self.region, self.merger.settings.mode);
        // Each turn ends at the next jump, where the state may have left the area.
        let limits = Limits {
            least_effort: budget.least_effort.max(self.least_effort),
            ..Limits::instructions(0)
        };
        let mut forks = Vec::new();
        while !self.machine.journal.is_set_back()
            && let Some(runner) = self.next_runner()
        {
            let others = self.region.ready.len() + self.region.waiting_count;
            let was_interrupted = self.take_turn(runner, limits, sink, &mut forks);
            let (region, machine) = (&*self.region, &mut *self.machine);
            if let Some(close) = interruption(machine) {
                return close;
            } else if others > budget.running
                || region.tree.len() > MAX_NODES
                || machine.counts.instructions - region.counts_at_start.instructions
                    > MAX_INSTRUCTIONS
            {
                return Close::Scatter;
            }
            let is_losing = (region.root.speculation()).is_some_and(|it| self.merger.is_losing(it));
            let most_work = if is_losing {
                budget.work_when_losing
            } else {
                budget.work
            };
            // A derivation could not work out how slow the region was.
            let is_slow = |machine: &mut Machine| {
                let to_come = WORK_TO_MERGE_A_CONDITION * region.conditions_behind_arrivals as u64;
                was_interrupted || machine.work() - region.work_at_start + to_come > most_work
            };
            if region.conditions_behind_arrivals > MAX_CONDITIONS_BEHIND_ARRIVALS
                || machine.recorded_event(is_slow)
            {
                return Close::Merge;
            }
        }
        Close::Merge
    }

    /// Says whether the turn was interrupted.
    fn take_turn(
        &mut self,
        mut runner: Runner<'p>,
        limits: Limits,
        sink: &mut impl Sink<'p>,
        forks: &mut Vec<MergeState<'p>>,
    ) -> bool {
        let (before, start) = (self.machine.counts, runner.state.node);
        self.machine.spend(WORK_PER_TURN);
        let ending = (self.merger).take_turn(self.machine, &mut runner.state, limits, sink, forks);
        let turns = match ending {
            Some(Ending::Paused(Pause::TurnIsOver)) => runner.turns_since_fork + 1,
            _ => 0,
        };
        runner.turns_since_fork = turns;
        let hangs = turns >= 8 * TURNS_PER_BLOCK_AHEAD
            && turns.is_power_of_two()
            && (self.machine).recorded_event(|machine| {
                sink.end_if_hanging(machine, &mut runner.state, turns / TURNS_PER_BLOCK_AHEAD)
            });
        let ending = ending.filter(|_| !hangs);
        let region = &mut *self.region;
        region.grow(self.machine, &mut runner.state, forks);
        region.tree[start].ended += (self.machine.counts - before).endings();
        region.has_losses |= ending.is_none() || region.tree.has_loss_below(start);

        for state in forks.drain(..) {
            self.place(Runner::new(state, runner.nesting));
        }
        let is_by_hand = self.region.boundary.id().is_none();
        match ending {
            None => return false,
            Some(Ending::Paused(Pause::CloseMerge)) if is_by_hand && runner.nesting == 0 => {
                self.region.arrive(runner.state);
                return false;
            }
            Some(Ending::Paused(Pause::CloseMerge)) => {
                runner.nesting = runner.nesting.saturating_sub(1)
            }
            Some(Ending::Paused(Pause::OpenMerge)) => runner.nesting += 1,
            Some(_) => {}
        }
        self.place(runner);
        matches!(ending, Some(Ending::Paused(Pause::Interrupted)))
    }

    fn place(&mut self, runner: Runner<'p>) {
        let (region, plans) = (&mut *self.region, self.merger.plans);
        let (boundary, state) = (region.boundary, &runner.state);
        let must_wait = match boundary.whereabouts(state) {
            Whereabouts::Astray => return region.strays.push(runner.state),
            // The paths that leave a loop are kept apart, for their patterns.
            Whereabouts::Arrived if boundary.merges_exits() => return region.arrive(runner.state),
            Whereabouts::Arrived => true,
            Whereabouts::Inside => boundary.id().is_none() || is_at_join(plans, state),
        };
        if must_wait {
            let precedence = boundary.precedence(self.machine, plans, &region.root, state);
            region.waiting.entry(precedence).or_default().push(runner);
            region.waiting_count += 1;
        } else {
            region.ready.push(runner);
        }
    }

    /// Once no state is on its way to a join, those that wait at the first one are joined and go on.
    fn next_runner(&mut self) -> Option<Runner<'p>> {
        let region = &mut *self.region;
        loop {
            if let Some(runner) = region.ready.pop() {
                match region.tree[runner.state.node].is_deleted {
                    true => continue,
                    false => return Some(runner),
                }
            }
            let (_, mut runners) = region.waiting.pop_first()?;
            region.waiting_count -= runners.len();
            let has_arrived =
                region.boundary.whereabouts(&runners[0].state) == Whereabouts::Arrived;
            if self.merger.settings.options.incremental {
                let before = self.machine.work();
                runners = Combiner::new(self.machine, self.merger).join(region, runners);
                region.work_of_joins += self.machine.work() - before;
            }
            match has_arrived {
                true => region
                    .arrived
                    .extend(runners.into_iter().map(|runner| runner.state)),
                false => region.ready.extend(runners.into_iter().rev()),
            }
        }
    }

    fn close(self, mut close: Close, spawned: &mut Vec<MergeState<'p>>) {
        let RegionRun {
            merger,
            machine,
            mut region,
            ..
        } = self;
        let [mut arrived, mut results] = region.take_states();
        region.has_losses |= !results.is_empty();
        let arrivals = arrived.len();
        if close == Close::Merge && !machine.journal.is_set_back() && region.boundary.merges_exits()
        {
            let work = Budget::of(&region, merger.settings.mode).work_to_merge;
            let mut combiner = Combiner::new(machine, merger).within(work);
            arrived = combiner.merge_arrivals(&region, arrived);
            if combiner.was_interrupted {
                close = interruption(machine).unwrap_or(Close::TakeBack);
            }
        }
        let has_merged_exits = arrivals > arrived.len();
        let states_saved = (arrivals - arrived.len()) as u64 + region.joins;
        if region.boundary.merges_exits() {
            results.append(&mut arrived);
        } else {
            // As in a depth-first search, the paths that are nearest to their end go first.
            arrived.extend(results.drain(..).rev());
            results = arrived;
        }
        if has_merged_exits {
            (results.iter_mut()).for_each(|state| state.ancestry_mut().has_merged_exits = true);
        } else if !region.root.has_merged_exits() {
            merger
                .records
                .note_joins(region.tree.len(), region.work_of_joins);
        }
        merger.counts.incremental += region.joins;

        if machine.journal.is_deriving() {
            if matches!(close, Close::TakeBack | Close::Stop) {
                machine.journal.set_back(Setback::Interrupted);
            }
            let index = machine.journal.recall_successor(results.len());
            let mut state = index.map_or(region.root, |index| results.swap_remove(index));
            state.decisions = machine.journal.close_group();
            return spawned.push(state);
        }
        let decisions = machine.journal.close_group();
        let ended = (machine.counts - region.counts_at_start).endings();
        let id = region.boundary.id();
        tracing::trace!(
            function = id.map(|id| &machine.image.program.functions[id.0].name),
            merges_exits = region.boundary.merges_exits(),
            ?close,
            nodes = region.tree.len(),
            states_saved,
            "a region closes"
        );
        if close == Close::TakeBack {
            merger.records.note_region(region.boundary, false);
            crate::speculation::take_back(machine, &region.root, ended);
            return spawned.push(region.root);
        } else if close == Close::Stop && !results.is_empty() {
            merger.broken_off = Some(BrokenOff {
                root: region.root,
                ended,
                states: results,
            });
            return;
        }
        for (index, state) in (0..).zip(&mut results) {
            state.decisions = decisions.followed_by(index);
        }
        if !region.boundary.merges_exits() {
            merger
                .records
                .note_region(region.boundary, close == Close::Merge && states_saved > 0);
        } else if let Some(id) = id {
            let counts = merger.loop_counts.entry(id).or_default();
            counts.regions += 1;
            counts.states_saved += states_saved;
            let is_auto = merger.settings.mode == Merge::Auto;
            let is_useful = close == Close::Merge
                && (has_merged_exits || !is_auto || region.root.has_merged_exits());
            merger.records.note_region(region.boundary, is_useful);
            if is_auto && has_merged_exits && region.root.speculation().is_none() {
                merger.speculate(machine, &region, id, &mut results);
            }
        }
        spawned.append(&mut results);
    }
}

fn interruption(machine: &Machine) -> Option<Close> {
    match machine.signals.is_stopping() {
        true => Some(Close::Stop),
        false => machine
            .signals
            .is_out_of_memory()
            .then_some(Close::TakeBack),
    }
}
