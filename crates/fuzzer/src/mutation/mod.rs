//! The ways of making a new stream from an old one.
//!
//! A random mutant treats its stream as plain bytes, as text or as records. Nothing says which a program reads,
//! so the strategy that has lately found most is chosen most.

pub mod dictionary;
pub mod grammar;
mod havoc;
pub mod layout;
mod records;
pub mod replacement;
mod strategy;
mod text;

use std::ops::Range;

use libafl::state::HasRand;
use libafl_bolts::rands::Rand;

use crate::corpus::{Entry, State};
use dictionary::Dictionary;
use grammar::{Grammar, Leaves};
use havoc::Havoc;
pub use strategy::{Strategies, Strategy};

/// An input grows by steps, since short ones run faster and mutate better. Now and then it may take any length.
const GROWTH: usize = 64;

/// What a mutation draws on.
struct Material<'a> {
    state: &'a mut State,
    entries: &'a [Entry],
    dictionary: &'a Dictionary,
}

impl<'a> Material<'a> {
    fn below(&mut self, bound: usize) -> usize {
        self.state.rand_mut().below_or_zero(bound)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// Of at most so many bits. Each number of bits is as likely.
    fn small(&mut self, bits: usize) -> usize {
        let bits = self.below(bits + 1);
        self.below(1 << bits)
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// An entry to take a part from. Later ones go deeper.
    fn donor(&mut self) -> &'a Entry {
        let count = self.entries.len();
        &self.entries[self.below(count).max(self.below(count))]
    }

    /// Any token, or more often one that the program defines near to `like`, and so may take in its place.
    fn token(&mut self, like: &[u8]) -> &'a [u8] {
        let (places, tokens) = (self.dictionary.places(like), self.dictionary.tokens());
        let index = if places.is_empty() || self.one_in(4) {
            self.below(tokens.len())
        } else {
            let (place, distance) = (self.choose(places), 1 + self.small(6));
            match self.one_in(2) {
                true => place.saturating_sub(distance),
                false => place + distance,
            }
        };
        tokens.get(index).map_or(&[], |token| token)
    }
}

/// Makes random mutants.
pub struct Mutator<'g> {
    /// With one, it alone says how a stream is changed.
    pub grammar: Option<Box<dyn Grammar + 'g>>,
    dictionary: Dictionary,
    havoc: Havoc,
    mutant: Vec<u8>,
    /// The one input that is being changed.
    input: Vec<u8>,
}

impl Mutator<'_> {
    pub fn new(dictionary: Dictionary) -> Self {
        Mutator {
            grammar: None,
            dictionary,
            havoc: Havoc::new(),
            mutant: Vec::new(),
            input: Vec::new(),
        }
    }

    /// Precedes the mutants of an entry.
    pub fn prepare(&mut self, state: &mut State, entry: &Entry) {
        self.havoc.prepare(state, entry);
        if let Some(grammar) = &mut self.grammar {
            grammar.prepare(&entry.stream);
        }
    }

    pub fn mutant(
        &mut self,
        (state, entries): (&mut State, &[Entry]),
        entry: &Entry,
        strategy: Strategy,
        longest: usize,
    ) -> &[u8] {
        let material = &mut Material {
            state,
            entries,
            dictionary: &self.dictionary,
        };
        if let Some(grammar) = &mut self.grammar {
            let havoc = &mut self.havoc;
            self.mutant = grammar.mutant(&mut Leaves { material, havoc });
            return &self.mutant;
        }
        self.mutant.clone_from(&entry.stream);
        let growth_limit = match material.one_in(16) {
            true => longest,
            false => longest.min(entry.stream.len() * 3 / 2 + GROWTH),
        };
        let count = match strategy {
            Strategy::Bytes => material.choose(&[1, 1, 1, 2, 2, 2, 4, 4, 8, 16]),
            _ => material.choose(&[1, 1, 1, 1, 2, 2, 3, 5]),
        };
        // The inputs after the changed one then keep their bytes.
        let is_by_input = !entry.has_length && entry.ends.len() > 1 && !material.one_in(4);
        for _ in 0..count {
            let range = match strategy {
                Strategy::Records if is_by_input => Some(entry.document()),
                _ => is_by_input.then(|| choose_input(material, &entry.ends)),
            };
            let (bytes, limit) = match &range {
                None => (&mut self.mutant, growth_limit),
                Some(range) => {
                    self.input.clear();
                    self.input.extend(&self.mutant[range.clone()]);
                    (&mut self.input, 2 * range.len() + 8)
                }
            };
            match (strategy, entry.layout) {
                (Strategy::Text, _) => text::mutate(material, bytes, limit),
                (Strategy::Records, Some(layout)) => {
                    records::mutate(material, &mut self.havoc, bytes, layout)
                }
                _ if range.is_some() => self.havoc.mutate_input(material, bytes, limit),
                _ => self.havoc.mutate_stream(material, bytes, limit),
            }
            match range {
                Some(range) => {
                    self.input.resize(range.len(), 0);
                    self.mutant[range].copy_from_slice(&self.input);
                }
                None => self.mutant.truncate(longest),
            }
        }
        &self.mutant
    }
}

/// Half of the time, the longer inputs are the likelier.
fn choose_input(material: &mut Material, ends: &[u32]) -> Range<usize> {
    let number = if material.one_in(2) {
        material.below(ends.len())
    } else {
        let position = material.below(ends[ends.len() - 1] as usize) as u32;
        ends.partition_point(|&end| end <= position)
    };
    crate::corpus::piece(ends, number)
}

fn replace(bytes: &mut Vec<u8>, range: Range<usize>, new: &[u8]) {
    bytes.splice(range, new.iter().copied());
}
