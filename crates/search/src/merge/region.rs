//! Runs the states of a region until they have all left it, or it has outgrown its budget.
//!
//! Every state that is alive when the region ends goes back to the searcher, merged or not, through
//! the one exit at the end of `run_region`, or else the root does. So a region cannot strand a state.

use std::collections::BTreeMap;

use lodestone_ir::Loop;

use super::incremental::Snapshots;
use super::policy::LoopId;
use super::tree::{Condition, NodeId, Tree};
use super::{Request, TAKEN_BACK};
use crate::Merge;
use crate::code::Code;
use crate::interpret::{Counts, End, Machine};
use crate::search::Waiting;
use crate::state::State;

const MAX_NODES: usize = 50_000;
const MAX_INSTRUCTIONS: u64 = 5_000_000;

/// In about nanoseconds. The worker's other states wait meanwhile.
const MAX_WORK_UNDER_AUTO: u64 = 1_000_000_000;

/// A loop whose paths repeat has few states under way at once, however long it runs. So a wide tree
/// is given up early where there is something better to try.
const MAX_RUNNING: usize = 1024;
const MAX_RUNNING_WITH_ALTERNATIVE: usize = 48;

#[derive(Clone, Copy)]
pub enum Boundary<'p> {
    Loop {
        frame_count: usize,
        code: &'p Code,
        found: &'p Loop,
        has_inner: bool,
    },
    /// From `klee_open_merge` to the matching `klee_close_merge`.
    ByHand,
}

pub struct Region<'p> {
    pub boundary: Boundary<'p>,
    pub tree: Tree,
    /// The state just before the region's first fork.
    pub root: State<'p>,
    pub counts_at_start: Counts,
    work_at_start: u64,
    /// By the conditions behind them, so that paths which can join arrive at about the same time.
    running: BTreeMap<(u32, NodeId), Runner<'p>>,
    pub arrived: Vec<Waiting<'p>>,
    /// States that left by another way, such as `longjmp`.
    pub strays: Vec<Waiting<'p>>,
    pub snapshots: Snapshots<'p>,
    pub joins: u64,
    /// Whether some of the root's inputs have ended, or were excluded.
    pub has_losses: bool,
}

/// Its states get their tests, but a later run starts from its root, and so merges as this one would have.
pub struct BrokenOff<'p> {
    pub root: State<'p>,
    pub ended: Counts,
    pub states: Vec<Waiting<'p>>,
}

pub struct Runner<'p> {
    pub state: Waiting<'p>,
    /// How many conditions lie on the longest of its paths.
    pub time: u32,
    /// Its `klee_open_merge` calls inside the region that are not closed yet.
    nesting: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The states that have arrived are worth merging: all have, or a tree of a good shape was slow.
    Merge,
    Scatter,
    /// Memory ran out. A replay of the region would run out too, so its root runs again instead.
    TakeBack,
    /// The run is stopping.
    Stop,
}

enum Whereabouts {
    Inside,
    /// At the start of a block where paths meet, in the loop's own frame.
    Join,
    Arrived,
    Astray,
}

impl Boundary<'_> {
    pub fn loop_id(&self) -> Option<LoopId> {
        match self {
            Boundary::Loop { code, found, .. } => Some((code.function, found.header)),
            Boundary::ByHand => None,
        }
    }
}

impl<'p> Machine<'p> {
    pub(super) fn open_region(&mut self, state: &mut State<'p>, boundary: Boundary<'p>) {
        state.node = NodeId::ROOT;
        let condition = Condition {
            term: self.terms.boolean(true),
            site: state.frame().site(),
            outcome: 0,
            is_implied: true,
        };
        let work_at_start = self.work();
        let mut root = state.clone();
        root.decisions = self.journal.decisions.followed_by(TAKEN_BACK);
        if self.options.policy.merge != Merge::Auto {
            // A state cannot be put aside without ending its region, and these modes are to merge all.
            self.solver.limit_queries(None);
        }
        self.merging.region = Some(Box::new(Region {
            boundary,
            tree: Tree::new(condition, state.path.clone()),
            root,
            counts_at_start: self.counts,
            work_at_start,
            running: BTreeMap::new(),
            arrived: Vec::new(),
            strays: Vec::new(),
            snapshots: Snapshots::default(),
            joins: 0,
            has_losses: false,
        }));
    }

    pub(super) fn region(&mut self) -> &mut Region<'p> {
        self.merging.region.as_mut().expect("a region is open")
    }

    /// Takes the state that opened the region and those in `spawned`, and leaves the results there.
    pub(super) fn run_region(&mut self, first: Option<Waiting<'p>>) {
        let mut states = std::mem::take(&mut self.spawned);
        self.region().has_losses =
            first.is_none() || self.region().tree.has_loss_below(NodeId::ROOT);
        states.extend(first);
        for state in states {
            self.place(Runner {
                state,
                time: 0,
                nesting: 0,
            });
        }
        let ending = self.run_to_the_boundary();

        let Some(mut region) = self.merging.region.take() else {
            return;
        };
        if self.journal.is_broken_off() {
            return self.spawned.push(Box::new(region.root));
        } else if ending == Ending::TakeBack {
            if let Some(id) = region.boundary.loop_id() {
                self.merging.lessons.record(id).note_region(false);
            }
            self.take_back(
                &region.root,
                (self.counts - region.counts_at_start).endings(),
            );
            return self.spawned.push(Box::new(region.root));
        }
        let is_mergeable = ending == Ending::Merge;
        let alive = |state: &Waiting| !region.tree[state.node].is_deleted;
        let mut results: Vec<Waiting> = std::mem::take(&mut region.running)
            .into_values()
            .map(|runner| runner.state)
            .chain(region.strays.drain(..))
            .filter(alive)
            .collect();
        let arrived: Vec<Waiting> = std::mem::take(&mut region.arrived)
            .into_iter()
            .filter(alive)
            .collect();
        region.has_losses |= !results.is_empty();
        let before = arrived.len();
        let merged = if is_mergeable {
            self.merge_arrivals(&region, arrived)
        } else {
            arrived
        };
        let states_saved = (before - merged.len()) as u64 + region.joins;
        let has_merged = states_saved > 0;
        results.extend(merged);
        self.merging.counts.incremental += region.joins;

        if self.journal.is_replaying() {
            let index = self.journal.recall_successor(results.len());
            let mut state = index.map_or(Box::new(region.root), |index| results.swap_remove(index));
            state.decisions = std::mem::take(&mut self.journal.decisions);
            return self.spawned.push(state);
        }
        let decisions = std::mem::take(&mut self.journal.decisions);
        if ending == Ending::Stop && !results.is_empty() {
            self.merging.broken_off = Some(BrokenOff {
                ended: (self.counts - region.counts_at_start).endings(),
                root: region.root,
                states: results,
            });
            return;
        }
        for (index, state) in (0..).zip(&mut results) {
            state.decisions = decisions.followed_by(index);
        }
        if let Some(id) = region.boundary.loop_id() {
            let counts = self.reporter.profiler.of_loop(id);
            counts.regions += 1;
            counts.states_saved += states_saved;
            let is_useless =
                !is_mergeable || (self.options.policy.merge == Merge::Auto && !has_merged);
            self.merging.lessons.record(id).note_region(!is_useless);
            if self.options.policy.merge == Merge::Auto && has_merged {
                self.open_account(&region, id, &mut results);
            }
        }
        self.spawned = results;
    }

    fn run_to_the_boundary(&mut self) -> Ending {
        let is_auto = self.options.policy.merge == Merge::Auto;
        let max_running = match self.region().boundary {
            Boundary::Loop { has_inner, .. } if has_inner || is_auto => {
                MAX_RUNNING_WITH_ALTERNATIVE
            }
            _ => MAX_RUNNING,
        };
        while !self.journal.is_broken_off()
            && let Some((key, mut runner)) = self.region().running.pop_first()
        {
            if self.region().tree[runner.state.node].is_deleted {
                continue;
            }
            let (before, start) = (self.counts, runner.state.node);
            let outcome = self.run_on_account(&mut runner.state, 0);
            let (spent, request) = (self.counts - before, self.merging.request.take());
            let (siblings, instructions) =
                (std::mem::take(&mut self.spawned), self.counts.instructions);
            let work = self.work();
            let region = self.region();
            region.tree[start].ended += spent.endings();
            region.has_losses |= outcome == Err(End::Over) || region.tree.has_loss_below(start);

            let depth = region.tree[start].depth;
            let is_slow = is_auto && work - region.work_at_start > MAX_WORK_UNDER_AUTO;
            let is_over_budget = region.running.len() > max_running
                || region.tree.len() > MAX_NODES
                || instructions - region.counts_at_start.instructions > MAX_INSTRUCTIONS;
            for state in siblings {
                let time = key.0 + self.region().tree[state.node].depth - depth;
                self.place(Runner {
                    state,
                    time,
                    nesting: runner.nesting,
                });
            }
            runner.time = key.0 + self.region().tree[runner.state.node].depth - depth;
            match (outcome, request) {
                (Err(End::Over), _) => {}
                (_, Some(Request::Close))
                    if runner.nesting == 0 && self.region().boundary.loop_id().is_none() =>
                {
                    self.region().arrived.push(runner.state)
                }
                (_, request) => {
                    runner.nesting = match request {
                        Some(Request::Open) => runner.nesting + 1,
                        Some(Request::Close) => runner.nesting.saturating_sub(1),
                        None => runner.nesting,
                    };
                    self.place(runner);
                }
            }
            if self.reporter.is_over_memory() && !self.journal.is_replaying() {
                return Ending::TakeBack;
            } else if is_over_budget && !self.reporter.is_stopping() {
                return Ending::Scatter;
            } else if let Some(ending) =
                self.early_ending(is_slow || outcome == Err(End::Interrupted))
            {
                return ending;
            }
        }
        Ending::Merge
    }

    /// Whether the region ends after this turn, for a reason that a replay could not work out.
    fn early_ending(&mut self, is_slow: bool) -> Option<Ending> {
        let is_stopping = self.reporter.is_stopping();
        if self.journal.is_replaying() && (is_stopping || self.reporter.is_over_memory()) {
            self.journal.break_off();
        }
        if is_stopping {
            return Some(Ending::Stop);
        }
        self.recorded_event(|_| is_slow).then_some(Ending::Merge)
    }

    fn place(&mut self, mut runner: Runner<'p>) {
        match self.whereabouts(&runner.state) {
            Whereabouts::Arrived => return self.region().arrived.push(runner.state),
            Whereabouts::Astray => return self.region().strays.push(runner.state),
            Whereabouts::Join if self.options.policy.merging.incremental => self.join(&mut runner),
            Whereabouts::Join | Whereabouts::Inside => {}
        }
        self.region()
            .running
            .insert((runner.time, runner.state.node), runner);
    }

    fn whereabouts(&mut self, state: &State<'p>) -> Whereabouts {
        let Boundary::Loop {
            frame_count,
            code,
            found,
            ..
        } = self.region().boundary
        else {
            return Whereabouts::Inside;
        };
        let Some(frame) = state
            .frames
            .get(frame_count - 1)
            .filter(|frame| std::ptr::eq(frame.code, code))
        else {
            return Whereabouts::Astray;
        };
        let block = code.positions[frame.pc as usize].block;
        match (
            found.contains(block),
            state.frames.len() == frame_count && code.block_starts[block] == frame.pc,
        ) {
            (true, true) if self.image.plan(code).is_join[block] => Whereabouts::Join,
            (true, _) => Whereabouts::Inside,
            (false, true) => Whereabouts::Arrived,
            (false, false) => Whereabouts::Astray,
        }
    }
}
