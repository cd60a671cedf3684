//! The two walks over a state's terms: moving it to another worker, and keeping its terms alive.

use lodestone_solver::{Path, Roots, Term, Terms, Transfer};

use crate::memory::Memory;
use crate::search::Waiting;
use crate::state::{State, TermMap};

/// A state on its way between workers, with a store of just its own terms.
pub struct Parcel<'p> {
    state: State<'p>,
    terms: Terms,
}

impl<'p> Parcel<'p> {
    pub fn pack(state: &State<'p>, from: &Terms) -> Self {
        let mut terms = Terms::new();
        let state = state.map_terms(&mut Transfer::new(from, &mut terms));
        Parcel { state, terms }
    }

    /// Its terms mean nothing outside the parcel.
    pub fn state(&self) -> &State<'p> {
        &self.state
    }

    pub fn unpack(&self, to: &mut Terms) -> Waiting<'p> {
        Box::new(self.state.map_terms(&mut Transfer::new(&self.terms, to)))
    }
}

impl TermMap for Transfer<'_> {
    fn term(&mut self, term: Term) -> Term {
        Transfer::term(self, term)
    }

    fn path(&mut self, path: &Path) -> Path {
        Transfer::path(self, path)
    }
}

impl TermMap for Roots {
    fn term(&mut self, term: Term) -> Term {
        self.add(term);
        term
    }

    fn path(&mut self, path: &Path) -> Path {
        self.add_path(path);
        path.clone()
    }

    fn memory<'p>(&mut self, memory: &Memory<'p>) -> Memory<'p> {
        memory.add_terms_to(self);
        memory.clone()
    }
}
