//! Variations of calls, as a fuzzer makes them.
//!
//! `cover` takes each path of the sources once. An optimiser makes several copies of a path, each of
//! which training has to see, and more than once. Joining and changing the cases' data reaches them.

use std::collections::BTreeSet;

use super::call::{Call, Patch};
use super::corpus::Corpus;

/// A piece of a case's data is put into others whole if it is no longer.
const LONGEST_WORD: usize = 12;
const MOST_STUB_CALLS: u32 = 2000;

pub struct Variations {
    random: fastrand::Rng,
    /// What the cases have: the solver found the bytes that the program compares with.
    words: Vec<Vec<u8>>,
}

impl Variations {
    pub fn new(mut words: BTreeSet<Vec<u8>>) -> Self {
        let bytes: BTreeSet<u8> = words.iter().flatten().copied().chain(*b" \n0a").collect();
        words.retain(|word| (1..=LONGEST_WORD).contains(&word.len()) && word[0] != 0);
        words.extend(bytes.into_iter().map(|byte| vec![byte]));
        Variations {
            random: fastrand::Rng::with_seed(1),
            words: words.into_iter().collect(),
        }
    }

    /// A function gets a share by its edges, of which there must be some. Its `seeds` are varied too,
    /// though they may not have ended.
    pub fn batch(&mut self, corpus: &Corpus, seeds: &[Call], size: usize) -> Vec<Call> {
        let mut functions = corpus.by_function();
        for seed in seeds {
            if let Some((calls, _)) = functions.get_mut(&seed.entry) {
                calls.push(seed);
            }
        }
        let all: Vec<&Call> = functions
            .values()
            .flat_map(|(calls, _)| calls)
            .copied()
            .collect();
        let shares = functions
            .values()
            .flat_map(|(calls, edges)| std::iter::repeat_n(calls, *edges));
        let shares: Vec<&Vec<&Call>> = shares.collect();
        let make = |_| {
            let parents = shares[self.random.usize(..shares.len())];
            self.make(parents, &all)
        };
        (0..size).map(make).collect()
    }

    /// Of one of `parents`, with parts of others from `all`.
    fn make(&mut self, parents: &[&Call], all: &[&Call]) -> Call {
        let mut call = parents[self.random.usize(..parents.len())].clone();
        for _ in 0..1 << self.random.u32(..4) {
            let other = match self.random.bool() {
                true => parents[self.random.usize(..parents.len())],
                false => all[self.random.usize(..all.len())],
            };
            self.change(&mut call, other);
        }
        if call.stub_limit > 0 && self.random.bool() {
            call.stub_limit = self
                .random
                .u32(1..=MOST_STUB_CALLS.min(2 * call.stub_limit + 8));
        }
        call
    }

    fn change(&mut self, call: &mut Call, other: &Call) {
        let word = self.words[self.random.usize(..self.words.len())].clone();
        let is_data = |patch: &&Patch| patch.room > 0;
        let borrowed = self
            .random
            .choice(Vec::from_iter(other.patches.iter().filter(is_data)));
        let numbers = call
            .arguments
            .iter_mut()
            .filter(|argument| !argument.is_pointer);
        let number = self.random.choice(Vec::from_iter(numbers));
        let own = Vec::from_iter((0..call.patches.len()).filter(|&at| call.patches[at].room > 0));
        // The longer of two is the likelier to be an input.
        let own = [(); 2].map(|()| self.random.choice(&own).copied());
        let own = own
            .into_iter()
            .flatten()
            .max_by_key(|&at| call.patches[at].room);
        match (self.random.u32(..12), number, borrowed, own) {
            (0, _, Some(variable), _) if variable.address < other.objects.min(call.objects) => {
                call.patches
                    .retain(|patch| patch.address != variable.address);
                call.patches.push(variable.clone());
            }
            (1 | 2, Some(number), ..) | (_, Some(number), _, None) => {
                number.value = match self.random.u32(..4) {
                    0 => word[0].into(),
                    1 => self.random.u32(..) >> self.random.u32(..32),
                    _ => number.value.wrapping_add_signed(self.random.i32(-3..=3)),
                };
            }
            (kind, _, _, Some(own)) => {
                let Patch { bytes, room, .. } = &mut call.patches[own];
                let text = bytes
                    .iter()
                    .position(|&byte| byte == 0)
                    .unwrap_or(bytes.len());
                let within = if self.random.bool() {
                    text
                } else {
                    bytes.len()
                };
                let at = self.random.usize(..=within);
                match (kind, borrowed) {
                    (3 | 4, Some(other)) => {
                        let text = other
                            .bytes
                            .split(|&byte| byte == 0)
                            .max_by_key(|part| part.len());
                        bytes.splice(at..at, text.unwrap_or_default().iter().copied());
                    }
                    (5, _) if at < bytes.len() => {
                        bytes[at] = bytes[at].wrapping_add_signed(self.random.i8(-4..=4))
                    }
                    (6, _) if at < bytes.len() => bytes[at] = self.random.u8(..),
                    (7, _) if at < bytes.len() => bytes[at] = word[0],
                    (8, _) if at < bytes.len() => _ = bytes.remove(at),
                    (9, _) => bytes.extend_from_within(self.random.usize(..=at)..at),
                    _ => _ = bytes.splice(at..at, word),
                }
                bytes.truncate(*room as usize);
            }
            _ => {}
        }
    }
}
