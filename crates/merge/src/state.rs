//! A state, with what merging keeps beside it.

use std::borrow::{Borrow, BorrowMut};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use lodestone_exec::State;
use lodestone_exec::state::TermMap;

use crate::Speculation;
use crate::tree::NodeId;

#[derive(Clone)]
pub struct MergeState<'p> {
    state: Box<State<'p>>,
    /// Absent until the first merge, so a path that never merges pays nothing for it.
    ancestry: Option<Arc<Ancestry<'p>>>,
    /// Its place in the tree of the open region.
    pub(crate) node: NodeId,
}

/// What a state inherits from the merges behind it.
#[derive(Clone, Default)]
pub(crate) struct Ancestry<'p> {
    pub counters: u32,
    pub has_merged_exits: bool,
    /// Whether some of its inputs hang. Only forks can part them from the others, so that they can end.
    pub has_hang: bool,
    pub speculation: Option<Arc<Speculation<'p>>>,
    pub twin_group: Option<u32>,
}

impl<'p> MergeState<'p> {
    pub fn new(state: State<'p>) -> Self {
        MergeState {
            state: Box::new(state),
            ancestry: None,
            node: NodeId::ROOT,
        }
    }

    /// A state that has forked from this one.
    #[inline]
    pub fn sibling(&self, state: Box<State<'p>>) -> Self {
        MergeState {
            state,
            ancestry: self.ancestry.clone(),
            node: self.node,
        }
    }

    pub(crate) fn ancestry_mut(&mut self) -> &mut Ancestry<'p> {
        Arc::make_mut(self.ancestry.get_or_insert_default())
    }

    /// How many merge counters its path has.
    pub(crate) fn counters(&self) -> u32 {
        (self.ancestry.as_ref()).map_or(0, |ancestry| ancestry.counters)
    }

    /// A derivation cannot work this out, so it belongs in a recorded decision.
    #[inline]
    pub(crate) fn may_merge(&self) -> bool {
        !self.follows_a_seed()
            && self
                .ancestry
                .as_ref()
                .is_none_or(|ancestry| !ancestry.has_hang)
    }

    /// Whether it comes from a region whose exits were merged, and not only from joins.
    #[inline]
    pub(crate) fn has_merged_exits(&self) -> bool {
        (self.ancestry.as_ref()).is_some_and(|ancestry| ancestry.has_merged_exits)
    }

    /// The merge behind it that may yet be undone.
    #[inline]
    pub fn speculation(&self) -> Option<&Arc<Speculation<'p>>> {
        self.ancestry.as_ref()?.speculation.as_ref()
    }

    /// For a twin, the number that its caller gave its group. Twins only join.
    #[inline]
    pub fn twin_group(&self) -> Option<u32> {
        self.ancestry.as_ref()?.twin_group
    }

    pub fn map_terms(&self, map: &mut dyn TermMap) -> Self {
        MergeState {
            state: Box::new(self.state.map_terms(map)),
            // A speculation's root has a store of its own.
            ancestry: self.ancestry.as_deref().cloned().map(Arc::new),
            node: self.node,
        }
    }
}

impl<'p> Deref for MergeState<'p> {
    type Target = State<'p>;

    #[inline(always)]
    fn deref(&self) -> &State<'p> {
        &self.state
    }
}

impl<'p> DerefMut for MergeState<'p> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut State<'p> {
        &mut self.state
    }
}

impl<'p> Borrow<State<'p>> for MergeState<'p> {
    #[inline(always)]
    fn borrow(&self) -> &State<'p> {
        &self.state
    }
}

impl<'p> BorrowMut<State<'p>> for MergeState<'p> {
    #[inline(always)]
    fn borrow_mut(&mut self) -> &mut State<'p> {
        &mut self.state
    }
}
