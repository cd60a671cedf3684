//! Divides a diagram by a condition, and unites or intersects two.

use super::node::{Diagram, Edges, Rank, add_edge};
use super::{Builder, Obstacle};
use crate::deep;
use crate::path::ByteSet;
use crate::term::{Op, Term};

/// The inputs on which a condition holds, and those on which it does not.
pub(super) type Sides = [Option<Diagram>; 2];

impl Builder<'_> {
    #[inline]
    pub(super) fn divide(&mut self, diagram: &Diagram, condition: Term) -> Result<Sides, Obstacle> {
        let (condition, is_negated) = match self.terms.op(condition) {
            Op::Constant(0) => return Ok([None, Some(diagram.clone())]),
            Op::Constant(_) => return Ok([Some(diagram.clone()), None]),
            Op::Not(inner) => (inner, true),
            _ => (condition, false),
        };
        let key = (diagram.clone(), condition);
        let [holds, fails] = match self.tables.divisions.get(&key) {
            Some(sides) => sides.clone(),
            None => {
                let sides = deep(|| self.divide_edges(diagram, condition))?;
                self.tables.divisions.insert(key, sides.clone());
                sides
            }
        };
        Ok(if is_negated {
            [fails, holds]
        } else {
            [holds, fails]
        })
    }

    fn divide_edges(&mut self, diagram: &Diagram, condition: Term) -> Result<Sides, Obstacle> {
        let own_rank = self.rank(condition)?;
        if own_rank > diagram.rank() && own_rank.is_counter() {
            return Err(Obstacle::Missing(own_rank));
        }
        if !own_rank.is_counter()
            && self.terms.is_long_formula(condition)
            && let Some([holds, fails]) = self.sides_of(condition)
        {
            let inputs = Some(diagram.clone());
            return Ok([self.common(&inputs, &holds)?, self.common(&inputs, &fails)?]);
        }
        let rank = own_rank.max(diagram.rank());
        let mut sides = [Edges::new(), Edges::new()];
        let mut add = |values: ByteSet, [holds, fails]: Sides| {
            add_edge(&mut sides[0], values, holds);
            add_edge(&mut sides[1], values, fails);
        };
        let truth = (own_rank == rank)
            .then(|| self.solver.truth_table(self.terms, condition))
            .flatten();
        if own_rank == rank
            && truth.is_none()
            && !rank.is_counter()
            && self.classes(condition, rank)?.is_none()
        {
            let lifted = self.lift_choices(condition)?;
            if lifted != condition {
                return self.divide(diagram, lifted);
            }
        }
        for (values, child) in diagram.edges_at(rank) {
            self.step()?;
            if own_rank < rank {
                add(values, self.divide(child, condition)?);
            } else if let Some((_, truth)) = truth {
                add(values & truth, [Some(child.clone()), None]);
                add(values & !truth, [None, Some(child.clone())]);
            } else {
                for (values, rest) in self.cases(condition, rank, values)? {
                    add(values, self.divide(child, rest)?);
                }
            }
        }
        Ok(match sides {
            [_, fails] if fails.is_empty() => [Some(diagram.clone()), None],
            [holds, _] if holds.is_empty() => [None, Some(diagram.clone())],
            sides => sides.map(|edges| self.tables.nodes.node(rank, edges)),
        })
    }

    pub(super) fn intersect(
        &mut self,
        a: &Diagram,
        b: &Diagram,
    ) -> Result<Option<Diagram>, Obstacle> {
        if a == b || b.rank() == Rank::NONE {
            return Ok(Some(a.clone()));
        } else if a.rank() == Rank::NONE {
            return Ok(Some(b.clone()));
        }
        let key = [a.clone(), b.clone()];
        if let Some(common) = self.tables.intersections.get(&key) {
            return Ok(common.clone());
        }
        let (rank, mut edges) = (a.rank().max(b.rank()), Edges::new());
        for (ours, our_child) in a.edges_at(rank) {
            for (theirs, their_child) in b.edges_at(rank) {
                if !(ours & theirs).is_empty() {
                    self.step()?;
                    add_edge(
                        &mut edges,
                        ours & theirs,
                        deep(|| self.intersect(our_child, their_child))?,
                    );
                }
            }
        }
        let common = self.tables.nodes.node(rank, edges);
        self.tables.intersections.insert(key, common.clone());
        Ok(common)
    }

    pub(super) fn unite(&mut self, a: &Diagram, b: &Diagram) -> Result<Diagram, Obstacle> {
        if a == b || a.rank() == Rank::NONE {
            return Ok(a.clone());
        } else if b.rank() == Rank::NONE {
            return Ok(b.clone());
        }
        let key = [a.clone(), b.clone()];
        if let Some(union) = self.tables.unions.get(&key) {
            return Ok(union.clone());
        }
        let (rank, mut edges) = (a.rank().max(b.rank()), Edges::new());
        let values_of = |diagram: &Diagram| {
            (diagram.edges_at(rank)).fold(!ByteSet::ALL, |all, (values, _)| all | values)
        };
        let (in_a, in_b) = (values_of(a), values_of(b));
        for (ours, our_child) in a.edges_at(rank) {
            self.step()?;
            add_edge(&mut edges, ours & !in_b, Some(our_child.clone()));
            for (theirs, their_child) in b.edges_at(rank) {
                if !(ours & theirs).is_empty() {
                    let child = deep(|| self.unite(our_child, their_child))?;
                    add_edge(&mut edges, ours & theirs, Some(child));
                }
            }
        }
        for (theirs, their_child) in b.edges_at(rank) {
            add_edge(&mut edges, theirs & !in_a, Some(their_child.clone()));
        }
        let union = self
            .tables
            .nodes
            .node(rank, edges)
            .ok_or(Obstacle::TooHard)?;
        self.tables.unions.insert(key, union.clone());
        Ok(union)
    }
}
