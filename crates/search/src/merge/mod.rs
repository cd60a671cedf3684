//! State merging, after Trabish, Rinetzky, Shoham and Sharma, "State Merging with Quantifiers in
//! Symbolic Execution" (2023).
//!
//! A *region* opens when a state forks inside a loop. Its worker runs all the states below that fork
//! until they have left the loop, records their conditions in a tree, and merges those that left
//! alike. A merged state stands for exactly its members: it has their inputs and no others, and on
//! each input it has that member's values.

mod checker;
mod close;
mod combine;
mod explain;
mod incremental;
mod loops;
mod patterns;
mod policy;
mod region;
mod speculation;
mod synthesis;
mod tree;

pub use loops::Plan;
pub use policy::Lessons;
pub use speculation::Account;
pub use tree::{Condition, NodeId};

use lodestone_cases::Merges;
use lodestone_solver::Shapes;

use crate::interpret::{End, Machine, Step};
use crate::state::State;
use crate::{Merge, Policy, Tests};
use region::{Boundary, BrokenOff, Region};

/// The decision that names a region's root, which goes on as if the region had never opened.
const TAKEN_BACK: u64 = 0;

/// The decision to open a region, plus the number of its loop.
const OPENED: u64 = 1;

/// A worker's merging.
#[derive(Default)]
pub struct Merging<'p> {
    region: Option<Box<Region<'p>>>,
    /// What the program has just asked for, by hand.
    pub request: Option<Request>,
    pub lessons: Lessons,
    /// The region that was open when the run stopped.
    pub broken_off: Option<BrokenOff<'p>>,
    shapes: Shapes,
    pub counts: Merges,
    /// Why the checker refused a merge.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Open,
    Close,
}

impl Policy {
    /// Under `auto`, whoever asks for a test of every path gets every path.
    pub fn merges_loops(&self) -> bool {
        self.merging.loops
            && self.merge != Merge::None
            && (self.merge, self.tests) != (Merge::Auto, Tests::All)
    }
}

impl Merging<'_> {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.region.is_some()
    }

    pub fn forget_terms(&mut self) {
        self.shapes = Shapes::default();
    }
}

impl<'p> Machine<'p> {
    /// Called when a branch is about to fork. It opens a region if the state is in a suitable loop.
    #[inline]
    pub fn consider_merging(&mut self, state: &mut State<'p>) -> Step {
        if !self.options.policy.merges_loops()
            || self.merging.is_open()
            || state.history().forking_is_off
        {
            return Ok(());
        }
        if self.journal.is_replaying() {
            let boundary = match self.journal.recall() {
                Some(TAKEN_BACK) => return Err(End::Interrupted),
                Some(decision) => self.loop_to_merge(state, Some(decision - OPENED)),
                None => None,
            };
            if let Some((_, boundary)) = boundary {
                self.open_region(state, boundary);
            }
        } else {
            let chosen = state
                .scouts_for
                .is_none()
                .then(|| self.loop_to_merge(state, None))
                .flatten();
            if let Some((_, boundary)) = chosen {
                self.open_region(state, boundary);
            }
            self.journal
                .decisions
                .record(chosen.map(|(number, _)| OPENED + number));
        }
        Ok(())
    }

    /// Opens the region that the program has just asked for.
    fn open_by_hand(&mut self, state: &mut State<'p>) {
        std::mem::swap(&mut self.journal.decisions, &mut state.decisions);
        let decision = self.recorded(|machine| {
            state.scouts_for.is_none().then(|| {
                machine.open_region(state, Boundary::ByHand);
                OPENED
            })
        });
        match decision {
            Some(OPENED) if self.journal.is_replaying() => {
                self.open_region(state, Boundary::ByHand)
            }
            Some(OPENED) => {}
            _ => std::mem::swap(&mut self.journal.decisions, &mut state.decisions),
        }
    }

    /// Records, if a region is open, that the state's inputs are now those that meet the condition.
    #[inline]
    pub fn record(&mut self, state: &mut State<'p>, condition: Condition) {
        if let Some(region) = &mut self.merging.region {
            state.node = region.tree.add(state.node, condition, state.path.clone());
        }
    }

    /// Records that the children of a node have all its inputs between them.
    #[inline]
    pub fn record_whole(&mut self, node: NodeId) {
        if let Some(region) = &mut self.merging.region {
            region.tree[node].is_whole = true;
        }
    }

    /// Gives a state its turn. It comes back unless it has ended or has become states in `spawned`.
    pub fn advance(&mut self, mut state: Box<State<'p>>, fuel: u64) -> Option<Box<State<'p>>> {
        if state.account.is_some() && self.retreats(&state) {
            return None;
        }
        let is_over = self.run_on_account(&mut state, fuel) == Err(End::Over);
        if self.merging.request.take() == Some(Request::Open)
            && self.options.policy.merge != Merge::None
            && state.history().seeds.is_empty()
        {
            self.open_by_hand(&mut state);
        }
        let state = (!is_over).then_some(state);
        if self.merging.region.is_none() {
            return state;
        }
        self.run_region(state);
        None
    }
}
