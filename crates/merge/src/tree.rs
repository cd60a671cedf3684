//! The execution tree of a region, and standard merging's encoding of it.
//!
//! The inputs of a node are those of the root's path that meet every condition on the way to it. A
//! child is always younger than its parent, so a walk by falling ids is bottom-up.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use lodestone_solver::{Path, Term, Terms};
use smallvec::SmallVec;

use lodestone_exec::{Condition, Counts};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId, "n");

impl NodeId {
    pub const ROOT: NodeId = NodeId(0);
}

/// The outcome of an incremental merge.
pub const JOINED: u32 = Condition::RESTRICTED - 1;

pub struct Node {
    pub parent: NodeId,
    /// Implied ones have nodes too, which keeps a loop's last iteration like the others.
    pub condition: Condition,
    pub path: Path,
    pub children: SmallVec<[NodeId; 2]>,
    pub depth: u32,
    /// Whether its children have all its inputs between them.
    pub is_whole: bool,
    /// Whether the conditions of two children can hold together, after an incremental merge.
    pub overlaps: bool,
    pub is_deleted: bool,
    /// Whether a join has moved some of its inputs to a node that is not below it.
    has_given: bool,
    /// The paths that ended while a state stood here.
    pub ended: Counts,
}

pub struct Tree {
    nodes: PrimaryMap<NodeId, Node>,
}

/// A condition and the two values that it is between. A list of these picks a member's value by the
/// inputs. Values are numbered members first, then choices. The last is the result.
pub type Choice = (Term, usize, usize);

/// A subtree, as far as it has members.
struct Part {
    edge: Term,
    /// That an input of the parent belongs to a member in here.
    formula: Term,
    is_full: bool,
    value: usize,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id]
    }
}

impl Tree {
    pub fn new(condition: Condition, path: Path) -> Tree {
        let mut tree = Tree {
            nodes: PrimaryMap::new(),
        };
        tree.push(NodeId::ROOT, 0, condition, path);
        tree
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// By node.
    pub fn conditions(&self) -> impl Iterator<Item = Condition> {
        self.nodes.values().map(|node| node.condition)
    }

    fn push(&mut self, parent: NodeId, depth: u32, condition: Condition, path: Path) -> NodeId {
        self.nodes.push(Node {
            parent,
            condition,
            path,
            children: SmallVec::new(),
            depth,
            is_whole: false,
            overlaps: false,
            is_deleted: false,
            has_given: false,
            ended: Counts::default(),
        })
    }

    pub fn add(&mut self, parent: NodeId, condition: Condition, path: Path) -> NodeId {
        let child = self.push(parent, self[parent].depth + 1, condition, path);
        self[parent].children.push(child);
        child
    }

    /// Whether some of a node's inputs are in none of the leaves below it.
    pub fn has_loss_below(&self, id: NodeId) -> bool {
        let node = &self[id];
        !node.children.is_empty()
            && (!node.is_whole
                || node
                    .children
                    .iter()
                    .any(|&child| self.has_loss_below(child)))
    }

    /// The nodes after `ancestor` on the way down to `node`.
    pub fn descent(&self, ancestor: NodeId, node: NodeId) -> Vec<NodeId> {
        let upward = std::iter::successors(Some(node), |&node| Some(self[node].parent));
        let mut nodes: Vec<NodeId> = upward.take_while(|&node| node != ancestor).collect();
        nodes.reverse();
        nodes
    }

    pub fn common_ancestor(&self, mut a: NodeId, mut b: NodeId) -> NodeId {
        while a != b {
            let deeper = if self[a].depth >= self[b].depth {
                &mut a
            } else {
                &mut b
            };
            *deeper = self[*deeper].parent;
        }
        a
    }

    /// Whether a state that once stood at the node can take the place of all that is below it.
    pub fn can_run_again(&self, id: NodeId) -> bool {
        !self[id].is_deleted && !self[id].has_given
    }

    /// Makes room for the join of two nodes, as a new child of their common ancestor. It gives the paths
    /// that had ended below them, which will be run again.
    pub fn take_out(&mut self, ancestor: NodeId, nodes: [NodeId; 2]) -> Counts {
        let are_children = nodes.iter().all(|&node| self[node].parent == ancestor);
        let (mut ended, is_whole) = (Counts::default(), self[ancestor].is_whole && are_children);
        for node in nodes {
            for step in self.descent(ancestor, node) {
                self[step].has_given = true;
            }
            ended += self.delete(ancestor, node);
        }
        self[ancestor].is_whole = is_whole;
        self[ancestor].overlaps |= !are_children;
        ended
    }

    /// Deletes a subtree, with the ancestors below `ancestor` that this leaves childless.
    fn delete(&mut self, ancestor: NodeId, mut top: NodeId) -> Counts {
        let (mut ended, mut pending) = (Counts::default(), vec![top]);
        while let Some(node) = pending.pop() {
            self[node].is_deleted = true;
            ended += self[node].ended;
            pending.extend(std::mem::take(&mut self[node].children));
        }
        loop {
            let parent = self[top].parent;
            self[parent].children.retain(|child| *child != top);
            self[parent].is_whole = false;
            if parent == ancestor || !self[parent].children.is_empty() {
                return ended;
            }
            self[parent].is_deleted = true;
            top = parent;
        }
    }

    /// For each leaf, the condition that an input of the root belongs to it.
    pub fn formulas(&self, terms: &mut Terms, leaves: &[NodeId]) -> Vec<Term> {
        let mut known = BTreeMap::from([(NodeId::ROOT, terms.boolean(true))]);
        let mut formula = |leaf: NodeId| {
            let upward = std::iter::successors(Some(leaf), |&node| Some(self[node].parent));
            let unknown: Vec<NodeId> = upward
                .take_while(|node| !known.contains_key(node))
                .collect();
            for node in unknown.into_iter().rev() {
                let (above, condition) = (known[&self[node].parent], self[node].condition);
                let own = (!condition.is_implied).then(|| terms.and(above, condition.term));
                known.insert(node, own.unwrap_or(above));
            }
            known[&leaf]
        };
        leaves.iter().map(|&leaf| formula(leaf)).collect()
    }

    /// The condition that an input of the root belongs to one of the leaves, and how to tell which.
    /// Both are linear in the tree.
    pub fn encode(&self, terms: &mut Terms, leaves: &[NodeId]) -> (Term, Vec<Choice>) {
        let (always, mut choices) = (terms.boolean(true), Vec::new());
        let mut below: BTreeMap<NodeId, SmallVec<[Part; 2]>> =
            leaves.iter().map(|&leaf| (leaf, SmallVec::new())).collect();
        let members: BTreeMap<NodeId, usize> = leaves.iter().copied().zip(0..).collect();
        while let Some((id, parts)) = below.pop_last() {
            let node = &self[id];
            let is_full = parts.is_empty()
                || (node.is_whole
                    && parts.len() == node.children.len()
                    && parts.iter().all(|part| part.is_full));
            let (mut inside, mut value) = (terms.boolean(is_full), members.get(&id).copied());
            for part in parts {
                inside = terms.or(part.formula, inside);
                value = Some(value.map_or(part.value, |otherwise| {
                    choices.push((
                        if node.overlaps {
                            part.formula
                        } else {
                            part.edge
                        },
                        part.value,
                        otherwise,
                    ));
                    leaves.len() + choices.len() - 1
                }));
            }
            if id == NodeId::ROOT {
                return (inside, choices);
            }
            let formula = terms.and(
                if node.condition.is_implied {
                    always
                } else {
                    node.condition.term
                },
                inside,
            );
            let part = Part {
                edge: node.condition.term,
                formula,
                is_full,
                value: value.unwrap_or_default(),
            };
            below.entry(node.parent).or_default().push(part);
        }
        (terms.boolean(false), choices)
    }
}

#[cfg(test)]
mod tests {
    use lodestone_exec::code::Site;
    use lodestone_ir::FunctionId;

    use super::*;

    /// A tree in which node `n + 1` is a child of `parents[n]`, and no input is lost.
    fn tree(parents: &[u32]) -> Tree {
        let condition = Condition {
            term: Terms::new().boolean(true),
            site: Site {
                function: FunctionId::from_u32(0),
                pc: 0,
            },
            outcome: 0,
            is_implied: false,
        };
        let mut tree = Tree::new(condition, Path::default());
        for &parent in parents {
            tree.add(NodeId(parent), condition, Path::default());
            tree[NodeId(parent)].is_whole = true;
        }
        tree
    }

    #[test]
    fn a_loss_is_seen_from_above_only() {
        let mut tree = tree(&[0, 0, 1, 1, 2]);
        assert_eq!(tree.len(), 6);
        assert!(!tree.has_loss_below(NodeId::ROOT));
        tree[NodeId(2)].is_whole = false;
        let losses = [0, 1, 2, 5].map(|node| tree.has_loss_below(NodeId(node)));
        assert_eq!(losses, [true, false, true, false]);
    }

    #[test]
    fn deleting_takes_the_childless_ancestors_along() {
        let mut tree = tree(&[0, 1, 1, 2, 4]);
        let alive = |tree: &Tree| -> Vec<u32> {
            let nodes = tree.nodes.iter().filter(|(_, node)| !node.is_deleted);
            nodes.map(|(id, _)| id.0).collect()
        };
        tree.delete(NodeId::ROOT, NodeId(4));
        assert_eq!(alive(&tree), [0, 1, 3]);
        assert_eq!(tree[NodeId(1)].children[..], [NodeId(3)]);
        tree.delete(NodeId::ROOT, NodeId(3));
        assert_eq!(alive(&tree), [0]);
    }
}
