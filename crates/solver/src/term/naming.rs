//! Digests of terms that are the same in every store, and whatever ordinals their inputs have.
//!
//! Inputs are numbered in the order in which they are first met. So two states that hold the same terms in the
//! same places, apart from the names of their inputs, get the same digests.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use siphasher::sip128::{Hasher128, SipHasher13};
use smallvec::SmallVec;

use super::{Op, Term, Terms};
use crate::{Path, deep};

/// Wide enough that two values are taken to be equal if their digests are.
pub fn digest(value: impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish128().as_u128()
}

type Sources = SmallVec<[u32; 2]>;

pub struct Naming<'a> {
    terms: &'a Terms,
    names: FxHashMap<u32, usize>,
    digests: FxHashMap<Term, u128>,
    sources: FxHashMap<Term, Sources>,
}

impl<'a> Naming<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        Naming {
            terms,
            names: FxHashMap::default(),
            digests: FxHashMap::default(),
            sources: FxHashMap::default(),
        }
    }

    /// Of an input that some term has mentioned.
    pub fn name_of(&self, ordinal: u32) -> Option<usize> {
        self.names.get(&ordinal).copied()
    }

    pub fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    /// How many terms it has looked at.
    pub fn visited(&self) -> usize {
        self.digests.len() + self.sources.len()
    }

    fn name(&mut self, source: u32) -> usize {
        let next = self.names.len();
        *self.names.entry(source).or_insert(next)
    }

    pub fn term(&mut self, term: Term) -> u128 {
        if let Some(&known) = self.digests.get(&term) {
            return known;
        }
        let (terms, mut parts) = (self.terms, SmallVec::<[u128; 3]>::new());
        let op = terms.op(term);
        deep(|| terms.for_each_child(op, |child| parts.push(self.term(child))));
        let own = match op {
            // To use one is a bug, whichever it is.
            Op::Byte(byte) if byte.is_uninitialised() => 0,
            Op::Byte(byte) => digest((self.name(byte.source()), byte.index())),
            Op::Input(ordinal) => digest(self.name(ordinal)),
            Op::LargeConstant(_) => digest(terms.as_number(term)),
            Op::Table(id) => digest(terms.bytes_of(id)),
            Op::Cells(_) => 0,
            _ => digest(op.map(|_| Term::from_bits(1))),
        };
        let whole = digest((std::mem::discriminant(&op), terms.width(term), own, parts));
        self.digests.insert(term, whole);
        whole
    }

    /// Of the constraints that bear on the terms so far, in any order. The others can never matter again.
    pub fn constraints(&mut self, path: &Path) -> u128 {
        let mut left = match self.has_names() {
            true => path.constraints(),
            false => Vec::new(),
        };
        let mut found = Vec::new();
        loop {
            let named = self.names.len();
            left.retain(|&constraint| {
                let sources = self.sources_of(constraint);
                let bears = sources.iter().any(|it| self.names.contains_key(it));
                found.extend(bears.then(|| self.term(constraint)));
                !bears
            });
            if self.names.len() == named {
                found.sort_unstable();
                found.dedup();
                return digest(found);
            }
        }
    }

    fn sources_of(&mut self, term: Term) -> Sources {
        if let Some(known) = self.sources.get(&term) {
            return known.clone();
        }
        let (terms, mut sources) = (self.terms, Sources::new());
        match terms.op(term) {
            Op::Byte(byte) if !byte.is_uninitialised() => sources.push(byte.source()),
            Op::Input(ordinal) => sources.push(ordinal),
            op => deep(|| terms.for_each_child(op, |it| sources.extend(self.sources_of(it)))),
        }
        sources.sort_unstable();
        sources.dedup();
        self.sources.insert(term, sources.clone());
        sources
    }
}
