//! Incremental merging: two paths that reach one block with the same live values become one.
//!
//! Without it a loop that accepts either of two characters has exponentially many paths. The earlier
//! path may have gone on already. Its subtree is then deleted, and is run again from the joined node.

use std::hash::BuildHasher;

use lodestone_solver::{Merged, Term};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::MergeState;
use crate::combine::Combiner;
use crate::combine::{Chooser, are_compatible};
use crate::region::{Region, Runner};
use crate::speculation::take_back;
use crate::tree::{JOINED, NodeId, Tree};
use lodestone_exec::Condition;
use lodestone_exec::value::Value;

/// So many states are remembered for one hash, and for one node, which may be in a concrete loop.
const SNAPSHOTS_PER_KEY: usize = 8;
const SNAPSHOTS_PER_NODE: u32 = 8;

/// In about nanoseconds.
const WORK_PER_SNAPSHOT: u64 = 1000;

#[derive(Default)]
pub struct Snapshots<'p> {
    /// By the hash of their place and live registers, with their time.
    states: FxHashMap<u64, Vec<(MergeState<'p>, u32)>>,
    counts: FxHashMap<NodeId, u32>,
}

impl<'p> Combiner<'_, 'p> {
    /// Joins the state with an earlier one like it, if there is one, and remembers the result.
    pub(crate) fn join(&mut self, region: &mut Region<'p>, runner: &mut Runner<'p>) {
        let count = region
            .snapshots
            .counts
            .entry(runner.state.node)
            .or_default();
        *count += 1;
        if *count > SNAPSHOTS_PER_NODE {
            return;
        }
        let frame = *runner.state.frame();
        let live = |state: &MergeState| -> Vec<Value> {
            frame
                .code
                .slots_live_at_start(frame.pc)
                .map(|slot| state.slots()[slot.0 as usize])
                .collect()
        };
        let values = live(&runner.state);
        let key = FxBuildHasher.hash_one((frame.pc, &values));

        self.machine.spend(WORK_PER_SNAPSHOT);
        let earlier = region.snapshots.states.entry(key).or_default();
        earlier.retain(|(state, _)| !region.tree[state.node].is_deleted);
        let found = earlier.iter().enumerate().find_map(|(index, (other, _))| {
            let is_alike = are_compatible(other, &runner.state)
                && live(other) == values
                && other.memory.has_contents_of(&runner.state.memory);
            Some((
                index,
                is_alike.then(|| meeting_point(&region.tree, other.node, runner.state.node))??,
            ))
        });
        if let Some((index, ancestor)) = found {
            let (other, time) = earlier.remove(index);
            runner.time = runner.time.max(time);
            runner.state = self.join_at(region, ancestor, other, runner.state.clone());
        }
        let earlier = region.snapshots.states.entry(key).or_default();
        if earlier.len() == SNAPSHOTS_PER_KEY {
            earlier.remove(0);
        }
        earlier.push((runner.state.clone(), runner.time));
    }

    fn join_at(
        &mut self,
        region: &mut Region<'p>,
        ancestor: NodeId,
        first: MergeState<'p>,
        second: MergeState<'p>,
    ) -> MergeState<'p> {
        let (tree, terms) = (&mut region.tree, &mut self.machine.terms);
        let [to_first, to_second] = [first.node, second.node].map(|node| -> Vec<Term> {
            let conditions = tree
                .descent(ancestor, node)
                .into_iter()
                .map(|step| tree[step].condition);
            conditions
                .filter(|condition| !condition.is_implied)
                .map(|condition| condition.term)
                .collect()
        });
        let term = terms.either(&to_first, &to_second);
        let to_first = to_first
            .into_iter()
            .fold(terms.boolean(true), |all, step| terms.and(all, step));
        let are_siblings =
            tree[first.node].parent == ancestor && tree[second.node].parent == ancestor;
        let is_whole = tree[ancestor].is_whole && are_siblings;
        let mut ended = tree.delete(ancestor, first.node);
        ended += tree.delete(ancestor, second.node);
        tree[ancestor].is_whole = is_whole;
        tree[ancestor].overlaps |= !are_siblings;
        region.joins += 1;

        // When no other outcome is left, the path is the ancestor's again.
        let is_implied = is_whole && tree[ancestor].children.is_empty();
        let root = tree[ancestor].path.clone();
        let merged = Merged {
            ground: Vec::from_iter((!is_implied).then_some(term)),
            ..Default::default()
        };
        let members = [&first, &second];
        let mut joined = self.combine_alike(
            &root,
            &members,
            &merged,
            &Chooser::Tree(vec![(to_first, 0, 1)]),
        );
        self.verify(&root, &members, None, &merged, &joined);
        take_back(self.machine, &joined, ended);
        let condition = Condition {
            term,
            site: first.frame().site(),
            outcome: JOINED,
            is_implied,
        };
        joined.node = region.tree.add(ancestor, condition, joined.path.clone());
        joined
    }
}

/// The nodes' lowest common ancestor, if it is neither of them and one hangs from it without a fork.
fn meeting_point(tree: &Tree, a: NodeId, b: NodeId) -> Option<NodeId> {
    let ancestor = tree.common_ancestor(a, b);
    let hangs = |node: NodeId| {
        tree.descent(ancestor, tree[node].parent)
            .into_iter()
            .all(|step| tree[step].children.len() == 1)
    };
    (ancestor != a && ancestor != b && (hangs(a) || hangs(b))).then_some(ancestor)
}
