//! What is left of a term once its highest byte has a value.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use triomphe::Arc;

use super::node::Rank;
use super::{Builder, Obstacle};
use crate::deep;
use crate::path::ByteSet;
use crate::term::{Byte, Op, Term};

/// A byte whose values leave more different conditions than this is a number, and no diagram is small.
const MOST_CASES: usize = 48;

#[derive(Default)]
pub(super) struct Cofactors {
    /// By term: the highest rank among its bytes.
    ranks: Vec<Option<Rank>>,
    by_value: FxHashMap<(Term, u8), Term>,
    classes: FxHashMap<Term, Option<Arc<[ByteSet]>>>,
}

impl Cofactors {
    pub fn len(&self) -> usize {
        self.by_value.len() + self.classes.len()
    }
}

pub(super) type Cases = SmallVec<[(ByteSet, Term); 4]>;

impl Builder<'_> {
    #[inline]
    pub(super) fn rank(&mut self, term: Term) -> Result<Rank, Obstacle> {
        match self.tables.cofactors.ranks.get(term.index()) {
            Some(&Some(rank)) => Ok(rank),
            _ => deep(|| self.find_rank(term)),
        }
    }

    fn find_rank(&mut self, term: Term) -> Result<Rank, Obstacle> {
        let (op, mut children) = (self.terms.op(term), SmallVec::<[Term; 4]>::new());
        let mut rank = match op {
            Op::Byte(byte) => Rank::of(byte).ok_or(Obstacle::TooHard)?,
            Op::Input(ordinal) => Rank::of(Byte::input(ordinal, 0)).ok_or(Obstacle::TooHard)?,
            _ => Rank::NONE,
        };
        self.terms.for_each_child(op, |child| children.push(child));
        for child in children {
            rank = rank.max(self.rank(child)?);
        }
        let ranks = &mut self.tables.cofactors.ranks;
        ranks.resize(ranks.len().max(term.index() + 1), None);
        ranks[term.index()] = Some(rank);
        Ok(rank)
    }

    /// Divides some values of a condition's highest byte by what they leave of it.
    pub(super) fn cases(
        &mut self,
        condition: Term,
        rank: Rank,
        values: ByteSet,
    ) -> Result<Cases, Obstacle> {
        let mut cases = Cases::new();
        let classes = match values.is_free() {
            true => self.classes(condition, rank)?,
            false => None,
        };
        if let Some(classes) = classes {
            for class in classes
                .iter()
                .filter(|&&class| !(class & values).is_empty())
            {
                let rest = self.cofactor(condition, rank, class.member(0))?;
                cases.push((*class & values, rest));
            }
            return Ok(cases);
        }
        for value in values.values() {
            let (only, rest) = (ByteSet::only(value), self.cofactor(condition, rank, value)?);
            match cases.iter().position(|&(_, other)| other == rest) {
                Some(index) => cases[index].0 = cases[index].0 | only,
                None if cases.len() == MOST_CASES => return Err(Obstacle::TooHard),
                None => cases.push((only, rest)),
            }
        }
        Ok(cases)
    }

    /// The values that no part of a condition tells apart, if only tests of that byte alone look at it.
    pub(super) fn classes(
        &mut self,
        condition: Term,
        rank: Rank,
    ) -> Result<Option<Arc<[ByteSet]>>, Obstacle> {
        if let Some(classes) = self.tables.cofactors.classes.get(&condition) {
            return Ok(classes.clone());
        }
        let (mut classes, mut pending) = (Some(vec![ByteSet::ALL]), vec![condition]);
        let mut seen = FxHashSet::default();
        while let Some((term, found)) = pending.pop().zip(classes.as_mut()) {
            if self.rank(term)? != rank || !seen.insert(term) {
                continue;
            }
            self.step()?;
            let op = self.terms.op(term);
            let truth = (self.terms.width(term) == 1 && !self.terms.is_array(term))
                .then(|| self.solver.truth_table(self.terms, term))
                .flatten();
            if let Some((_, truth)) = truth {
                let halves = found
                    .iter()
                    .flat_map(|&class| [class & truth, class & !truth]);
                *found = halves.filter(|half| !half.is_empty()).collect();
            } else if matches!(op, Op::Byte(_) | Op::Input(_)) {
                classes = None;
            } else {
                self.terms.for_each_child(op, |child| pending.push(child));
            }
        }
        let classes = classes.map(Arc::from);
        (self.tables.cofactors.classes).insert(condition, classes.clone());
        Ok(classes)
    }

    /// No byte of the term is above `rank`.
    #[inline]
    fn cofactor(&mut self, term: Term, rank: Rank, value: u8) -> Result<Term, Obstacle> {
        if self.rank(term)? != rank {
            return Ok(term);
        } else if let Some(&rest) = self.tables.cofactors.by_value.get(&(term, value)) {
            return Ok(rest);
        }
        self.step()?;
        let rest = deep(|| self.rebuild(term, rank, value))?;
        self.tables.cofactors.by_value.insert((term, value), rest);
        Ok(rest)
    }

    fn rebuild(&mut self, term: Term, rank: Rank, value: u8) -> Result<Term, Obstacle> {
        let (op, width) = (self.terms.op(term), self.terms.width(term));
        // A choice or an index that is now known spares all the arms and cells that it passes over.
        let chosen = match op {
            Op::Byte(_) => return Ok(self.terms.constant(8, value.into())),
            Op::Input(_) => return Err(Obstacle::TooHard),
            Op::Cells(id) => {
                let mut cells = self.terms.cells_of(id).to_vec();
                for cell in &mut cells {
                    *cell = self.cofactor(*cell, rank, value)?;
                }
                return Ok(self.terms.cells(&cells));
            }
            Op::Ite(condition, then, otherwise) => {
                let condition = self.cofactor(condition, rank, value)?;
                (self.terms.as_u64(condition))
                    .map(|holds| if holds == 1 { then } else { otherwise })
            }
            Op::Read(array, index) => {
                let index = self.cofactor(index, rank, value)?;
                (self.terms.is_constant(index)).then(|| self.terms.read(array, index, width / 8))
            }
            _ => None,
        };
        if let Some(chosen) = chosen {
            return self.cofactor(chosen, rank, value);
        }
        let op = op.try_map(|operand| self.cofactor(operand, rank, value))?;
        Ok(self.terms.rebuild(op, width))
    }
}
