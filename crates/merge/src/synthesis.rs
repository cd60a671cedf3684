//! Turns a regular pattern into one formula in a counter `k`:
//!
//! ```text
//! k ∈ K  ∧  φ₁  ∧  (∀i. 1 ≤ i ≤ k → φ₂(i))  ∧  φ₃(k)
//! ```
//!
//! With a member's count for `k`, that is the conjunction of the conditions on the way to it.

use std::hash::BuildHasher;

use cranelift_entity::PrimaryMap;
use lodestone_exec::Condition;
use lodestone_solver::{Comparison, Counter, Generaliser, Merged, Term};
use rustc_hash::FxBuildHasher;

use crate::combine::Combiner;
use crate::patterns::Pattern;
use crate::tree::{NodeId, Tree};

impl Combiner<'_, '_> {
    /// A symbol for each node, which is the same for the same condition in another iteration. Siblings
    /// differ by their outcome.
    pub(crate) fn symbols(&mut self, tree: &Tree) -> PrimaryMap<NodeId, u64> {
        let symbol = |condition: Condition| {
            let shape = self.merger.shapes.hash(&self.machine.terms, condition.term);
            FxBuildHasher.hash_one((condition.site, condition.outcome, shape))
        };
        tree.conditions().map(symbol).collect()
    }

    /// `ways` has the nodes on the way to each leaf.
    pub(crate) fn synthesise(
        &mut self,
        tree: &Tree,
        ways: &[Vec<NodeId>],
        pattern: &Pattern,
        ordinal: u32,
    ) -> Option<Merged> {
        let &(longest, max) = pattern.members.last()?;
        let (counter, spine) = (Counter { ordinal, max }, &ways[longest]);
        let core_end = |count: u16| pattern.prefix + usize::from(count) * pattern.core;
        // Equal symbols are only a hint that the members share their iterations.
        if !pattern.members.iter().all(|&(member, count)| {
            core_end(count)
                .checked_sub(1)
                .is_none_or(|last| ways[member][last] == spine[last])
        }) {
            return None;
        }
        let condition = |node: NodeId| tree[node].condition.term;
        let mut ground = vec![self.is_among(counter, pattern)];
        ground.extend(spine[..pattern.prefix].iter().map(|&node| condition(node)));

        let mut generaliser = Generaliser {
            terms: &mut self.machine.terms,
            shapes: &mut self.merger.shapes,
            counter,
        };
        for position in 0..pattern.suffix {
            let samples: Vec<_> = pattern
                .members
                .iter()
                .map(|&(member, count)| {
                    (count, condition(ways[member][core_end(count) + position]))
                })
                .collect();
            ground.push(generaliser.generalise(&samples)?);
        }
        generaliser.counter = counter.bound();
        let bodies = (0..pattern.core).map(|position| {
            let samples: Vec<_> = (1..=max)
                .map(|iteration| {
                    (
                        iteration,
                        condition(spine[core_end(iteration - 1) + position]),
                    )
                })
                .collect();
            generaliser.generalise(&samples)
        });
        Some(Merged {
            counter: Some((
                counter,
                pattern.members.iter().map(|&(_, count)| count).collect(),
            )),
            ground,
            bodies: bodies.collect::<Option<_>>()?,
        })
    }

    /// That the counter is some member's count. A bare range would admit inputs of no member.
    fn is_among(&mut self, counter: Counter, pattern: &Pattern) -> Term {
        let terms = &mut self.machine.terms;
        let (value, mut any) = (counter.term(terms), terms.boolean(false));
        for run in pattern.members.chunk_by(|a, b| a.1 + 1 == b.1) {
            let (first, span) = (
                terms.constant(counter.width(), run[0].1.into()),
                terms.constant(counter.width(), run.len() as u64 - 1),
            );
            let distance = terms.sub(value, first);
            let is_inside = terms.compare(Comparison::Ule, distance, span);
            any = terms.or(any, is_inside);
        }
        any
    }
}
