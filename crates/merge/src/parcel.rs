//! A state that belongs to no machine.

use lodestone_solver::{Terms, Transfer};

use crate::MergeState;

/// It has a store of just its own terms, so it can go to another thread, or outlive its machine's terms.
pub struct Parcel<'p> {
    state: MergeState<'p>,
    terms: Terms,
}

impl<'p> Parcel<'p> {
    pub fn pack(state: &MergeState<'p>, from: &Terms) -> Self {
        let mut terms = Terms::new();
        let state = state.map_terms(&mut Transfer::new(from, &mut terms));
        Parcel { state, terms }
    }

    /// Its terms mean nothing outside the parcel.
    pub fn state(&self) -> &MergeState<'p> {
        &self.state
    }

    pub fn unpack(&self, to: &mut Terms) -> MergeState<'p> {
        self.state.map_terms(&mut Transfer::new(&self.terms, to))
    }
}
