//! Keeps only the counters in use in a diagram.
//!
//! Every loop adds a counter, and most are soon dead, but each would make all later walks longer. A counter
//! is a function of the bytes and the older counters, and the diagram of its merge is that function. So
//! it can be left out, worked out for each model, and put back if a condition names it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use triomphe::Arc;

use super::node::{Diagram, Edges, Rank, add_edge};
use super::{Builder, Known, Obstacle};
use crate::deep;
use crate::path::ByteSet;
use crate::term::Byte;

/// In rising order.
pub(super) type Ranks = SmallVec<[Rank; 4]>;

/// A counter's merge, and those before it on the path.
pub(super) struct Definition {
    /// It tests the counter first.
    diagram: Diagram,
    counters: Ranks,
    earlier: Option<Arc<Definition>>,
}

impl Known {
    /// The newest first.
    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        std::iter::successors(self.definitions.as_deref(), |it| it.earlier.as_deref())
    }

    /// Adds to the sorted changes of a model those of the counters that are left out.
    pub(super) fn count_again(
        &self,
        changes: &mut Vec<(Byte, u8)>,
        old: impl Fn(Byte) -> u8,
    ) -> Option<u64> {
        let is_left_out = |it: &&Definition| !self.counters.contains(&it.diagram.rank());
        let left_out: Vec<&Definition> = self.definitions().filter(is_left_out).collect();
        for definition in left_out.iter().rev() {
            let find = |byte: Byte| changes.binary_search_by_key(&byte, |change| change.0);
            let value_of = |byte| find(byte).map_or_else(|_| old(byte), |at| changes[at].1);
            if !definition.diagram.contains(value_of) {
                let rank = definition.diagram.rank();
                let mut edges = definition.diagram.edges_at(rank);
                let (counts, _) = edges.find(|(_, member)| member.contains(value_of))?;
                let at = find(rank.byte()).err()?;
                changes.insert(at, (rank.byte(), counts.least()?));
            }
        }
        Some(left_out.len() as u64)
    }
}

impl Builder<'_> {
    /// Adds a counter above the members, of which `known` is one.
    pub(super) fn define(
        &mut self,
        mut known: Known,
        counter: Rank,
        members: impl Iterator<Item = (u8, Diagram)>,
    ) -> Result<Known, Obstacle> {
        let mut edges = Edges::new();
        for (count, member) in members {
            (member.rank() < counter)
                .then_some(())
                .ok_or(Obstacle::TooHard)?;
            add_edge(&mut edges, ByteSet::only(count), Some(member));
        }
        known.diagram = self
            .tables
            .nodes
            .node(counter, edges)
            .ok_or(Obstacle::TooHard)?;
        known.counters.push(counter);
        known.definitions = Some(Arc::new(Definition {
            diagram: known.diagram.clone(),
            counters: known.counters.clone(),
            earlier: known.definitions.take(),
        }));
        Ok(known)
    }

    pub(super) fn put_back(&mut self, known: &Known, counter: Rank) -> Result<Known, Obstacle> {
        let definition = (known.definitions().find(|it| it.diagram.rank() == counter))
            .filter(|_| !known.counters.contains(&counter))
            .ok_or(Obstacle::TooHard)?;
        let mut counters: Ranks = known
            .counters
            .iter()
            .chain(&definition.counters)
            .copied()
            .collect();
        counters.sort_unstable();
        counters.dedup();
        Ok(Known {
            diagram: (self.intersect(&known.diagram, &definition.diagram)?)
                .ok_or(Obstacle::TooHard)?,
            counters,
            ..known.clone()
        })
    }

    /// The same inputs, with no counters but those that are kept. `done` is for one choice of them.
    pub(super) fn leave_out(
        &mut self,
        diagram: &Diagram,
        kept: &Ranks,
        done: &mut FxHashMap<Diagram, Diagram>,
    ) -> Result<Diagram, Obstacle> {
        let rank = diagram.rank();
        if let Some(result) = done
            .get(diagram)
            .or((!rank.is_counter()).then_some(diagram))
        {
            return Ok(result.clone());
        }
        let (mut edges, mut union) = (Edges::new(), None);
        for (counts, child) in diagram.edges_at(rank) {
            self.step()?;
            let child = deep(|| self.leave_out(child, kept, done))?;
            match &union {
                _ if kept.contains(&rank) => add_edge(&mut edges, counts, Some(child)),
                Some(others) => union = Some(self.unite(others, &child)?),
                None => union = Some(child),
            }
        }
        let result =
            (union.or_else(|| self.tables.nodes.node(rank, edges))).ok_or(Obstacle::TooHard)?;
        done.insert(diagram.clone(), result.clone());
        Ok(result)
    }
}
