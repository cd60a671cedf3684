//! The diagram of a long formula on its own, from those of its parts.
//!
//! Joins make formulas that share most of their parts, and that many paths ask about. Their diagrams are
//! worked out once, where putting values into them would make new terms on every path.

use super::apply::Sides;
use super::node::Diagram;
use super::{Builder, Obstacle};
use crate::deep;
use crate::term::{BinaryOp, Op, Term};

type Subset = Option<Diagram>;

impl Builder<'_> {
    /// It names no counter. `None` if a comparison in it is too hard without the path's domains.
    pub(super) fn sides_of(&mut self, condition: Term) -> Option<Sides> {
        if let Some(sides) = self.tables.formulas.get(&condition) {
            return sides.clone();
        }
        let sides = deep(|| self.combine_parts(condition)).ok();
        if !self.is_spent() {
            self.tables.formulas.insert(condition, sides.clone());
        }
        sides
    }

    fn combine_parts(&mut self, condition: Term) -> Result<Sides, Obstacle> {
        self.step()?;
        let op = self.terms.op(condition);
        if !self.terms.has_connectives(condition, 1) {
            return self.divide(&Diagram::default(), condition);
        }
        let (all, mut part) = (Some(Diagram::default()), |part| {
            self.sides_of(part).ok_or(Obstacle::TooHard)
        });
        let negated = |[holds, fails]: Sides| [fails, holds];
        let [test, then, otherwise] = match op {
            Op::Not(inner) => return part(inner).map(negated),
            Op::Binary(BinaryOp::And, a, b) => [part(a)?, part(b)?, [None, all]],
            Op::Binary(BinaryOp::Or, a, b) => [part(a)?, [all, None], part(b)?],
            Op::Binary(BinaryOp::Xor, a, b) => [part(a)?, negated(part(b)?), part(b)?],
            Op::Ite(test, a, b) => [part(test)?, part(a)?, part(b)?],
            _ => return Err(Obstacle::TooHard),
        };
        let mut side = |side: usize| {
            let (a, b) = (
                self.common(&test[0], &then[side])?,
                self.common(&test[1], &otherwise[side])?,
            );
            match (a, b) {
                (Some(a), Some(b)) => self.unite(&a, &b).map(Some),
                (a, b) => Ok(a.or(b)),
            }
        };
        Ok([side(0)?, side(1)?])
    }

    pub(super) fn common(&mut self, a: &Subset, b: &Subset) -> Result<Subset, Obstacle> {
        (a.as_ref().zip(b.as_ref())).map_or(Ok(None), |(a, b)| self.intersect(a, b))
    }
}
