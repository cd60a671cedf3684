//! A query apart from its path: conditions, and domains for the bytes that they mention.

use crate::path::{ByteSet, Path};
use crate::term::{Byte, Difficulty, Term, Terms};

/// Values for a problem's bytes, sorted by byte.
pub(crate) type Model = Vec<(Byte, u8)>;

/// A byte that a model lacks keeps the path's value.
#[inline]
pub(super) fn value_in(model: &Model, path: &Path, byte: Byte) -> u8 {
    let position = model.binary_search_by_key(&byte, |entry| entry.0);
    position.map_or_else(|_| path.cell(byte).value, |at| model[at].1)
}

#[derive(Copy, Clone)]
pub(crate) struct Variable {
    pub byte: Byte,
    pub domain: ByteSet,
    /// A value in the domain: the path's own, if it can be.
    pub value: u8,
}

#[derive(Clone, Default)]
pub(crate) struct Problem {
    /// The goal's conditions come first, then the relations, nearest first.
    pub conditions: Vec<Term>,
    /// How many of them are the goal's.
    pub goals: usize,
    /// Sorted by byte.
    pub variables: Vec<Variable>,
    /// Such a read touches unconstrained bytes that are not among the variables. A model may set them too.
    pub has_wide_read: bool,
    /// Conditions that hold for all values of some bytes. Only the SMT solver is given any.
    pub quantified: Vec<(Vec<Byte>, Term)>,
}

impl Problem {
    #[inline]
    pub fn position(&self, byte: Byte) -> Option<usize> {
        self.variables
            .binary_search_by_key(&byte, |variable| variable.byte)
            .ok()
    }

    #[inline]
    pub fn value(&self, path: &Path, byte: Byte) -> u8 {
        self.position(byte)
            .map_or_else(|| path.cell(byte).value, |at| self.variables[at].value)
    }

    #[inline]
    pub fn domain(&self, byte: Byte) -> ByteSet {
        self.position(byte)
            .map_or(ByteSet::ALL, |at| self.variables[at].domain)
    }

    /// The variables whose domains exclude some value, in order.
    pub fn restricted(&self) -> impl Iterator<Item = &Variable> {
        (self.variables.iter()).filter(|variable| variable.domain != ByteSet::ALL)
    }

    /// The variables' present values.
    pub fn model(&self) -> Model {
        self.variables
            .iter()
            .map(|variable| (variable.byte, variable.value))
            .collect()
    }

    pub fn difficulty(&self, terms: &Terms) -> Difficulty {
        self.conditions
            .iter()
            .map(|&condition| terms.difficulty(condition))
            .max()
            .unwrap_or(Difficulty::Plain)
    }

    /// Appends all that the answer depends on.
    pub fn write_key(&self, key: &mut Vec<u64>) {
        key.push(self.conditions.len() as u64);
        let start = key.len();
        key.extend(
            self.conditions
                .iter()
                .map(|condition| u64::from(condition.to_bits())),
        );
        key[start..].sort_unstable();
        for variable in &self.variables {
            key.push(variable.byte.0);
            key.extend(variable.domain.0);
        }
    }
}
