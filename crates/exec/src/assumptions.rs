//! Values that are fixed to one of several possibilities, such as the time, and the guesses of a path.
//!
//! Such a value is the usual one, changed by an *assumed input* whose bytes are all taken to be zero.
//! No constraint mentions that input, so the program can store the value, compute with it and print it,
//! and a branch or a check that comes out the same for every value costs nothing. The first that does
//! not is where the program relies on it. There the path records a gap, the input is fixed, and the
//! operation runs again.

use lodestone_cases::{GapReason, Topic};
use lodestone_solver::Term;
use smallvec::SmallVec;

use crate::code::Site;
use crate::{Ending, Halt, Machine, Pause, State, Step};

/// A path that has more open ones is taken to rely on the next, so that its terms stay small.
const MOST_OPEN: usize = 256;
const LARGEST: u32 = 1 << 16;

const MOST_GUESSES: usize = 16;

/// An assumed input that nothing has relied on yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OpenAssumption {
    pub(crate) ordinal: u32,
    length: u32,
    topic: Topic,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Guess {
    pub detail: triomphe::Arc<str>,
    pub site: Site,
}

impl State<'_> {
    fn has_guessed(&self, detail: &str) -> bool {
        (self.history().guesses.iter()).any(|guess| *guess.detail == *detail)
    }

    /// Notes something that a bug further along this path may depend on.
    pub(crate) fn guess(&mut self, detail: &str) {
        if !self.has_guessed(detail) && self.history().guesses.len() < MOST_GUESSES {
            let (detail, site) = (detail.into(), self.user_site());
            self.history_mut().guesses.push(Guess { detail, site });
        }
    }
}

impl<'p> Machine<'p> {
    /// The program relies on a fixed value here.
    pub(crate) fn note_assumption(&mut self, state: &mut State<'p>, topic: Topic, what: &str) {
        if self.world.outside.watches(topic) {
            self.note_gap(state, GapReason::Assumption, &topic.detail(what));
            state.history_mut().expects_signal |= topic == Topic::Signals;
            state.guess(what);
        }
    }

    /// The array of a new assumed input, or `None` if plain zeros will do.
    pub(crate) fn assumed_input(
        &mut self,
        state: &mut State<'p>,
        topic: Topic,
        what: &str,
        length: u32,
    ) -> Option<Term> {
        if !self.world.outside.watches(topic) || length == 0 || state.has_guessed(what) {
            return None;
        } else if state.is_concrete() || self.image.has_probes {
            state.guess(what);
            return None;
        } else if state.history().open_assumptions.len() >= MOST_OPEN || length > LARGEST {
            self.note_assumption(state, topic, what);
            return None;
        }
        let history = state.history_mut();
        let ordinal = history.reserve_input(what) as u32;
        history.open_assumptions.push(OpenAssumption {
            ordinal,
            length,
            topic,
        });
        Some(self.terms.input(ordinal, length))
    }

    pub(crate) fn mentioned_assumptions(
        &mut self,
        state: &State<'p>,
        terms: &[Term],
    ) -> SmallVec<[OpenAssumption; 2]> {
        let open = state.history().open_assumptions.iter().copied();
        open.filter(|open| {
            (terms.iter()).any(|&term| self.solver.mentions_input(&self.terms, term, open.ordinal))
        })
        .collect()
    }

    /// To be called before the path is constrained by one of the terms. If they mention an assumed
    /// input, it halts the operation, which will run again.
    #[inline]
    pub(crate) fn rely_on(&mut self, state: &mut State<'p>, terms: &[Term]) -> Step {
        match state.history().open_assumptions.is_empty() {
            true => Ok(()),
            false => self.fix_assumptions(state, terms),
        }
    }

    #[cold]
    fn fix_assumptions(&mut self, state: &mut State<'p>, terms: &[Term]) -> Step {
        let mentioned = self.mentioned_assumptions(state, terms);
        if mentioned.is_empty() {
            return Ok(());
        }
        for &open in &mentioned {
            let array = self.terms.input(open.ordinal, open.length);
            let (mut are_zero, zero) = (self.terms.boolean(true), self.terms.constant(8, 0));
            for index in 0..open.length {
                let index = self.terms.constant(32, index.into());
                let byte = self.terms.read(array, index, 1);
                let is_zero = self.terms.equal(byte, zero);
                are_zero = self.terms.and(are_zero, is_zero);
            }
            let witness = self.witness(state, are_zero)?.ok_or(Halt::DROPPED)?;
            self.narrow(state, are_zero, &witness)?;
            (state.history_mut().open_assumptions).retain(|other| *other != open);
            let what = state.history().inputs[open.ordinal as usize].name.clone();
            if !state.has_guessed(&what) {
                self.note_assumption(state, open.topic, &what);
            }
        }
        Err(Halt::End(Ending::Paused(Pause::TurnIsOver)))
    }
}
