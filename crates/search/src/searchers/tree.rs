//! The tree of forks, with a waiting state at each leaf.
//!
//! A random walk from the root reaches a state after `n` forks with about one part in 2^n of the work,
//! however many states other forks have made and however dear they are. So no state starves.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::balance::{Balance, DEAR};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeId(u32);
entity_impl!(NodeId);

pub struct Tree<T> {
    nodes: PrimaryMap<NodeId, Node<T>>,
    unused: Vec<NodeId>,
    root: Option<NodeId>,
    len: usize,
}

struct Node<T> {
    parent: Option<NodeId>,
    /// Between its children.
    balance: Balance,
    content: Content<T>,
}

enum Content<T> {
    /// An unused node, or a leaf whose state is running.
    Vacant,
    Leaf(T),
    Fork([NodeId; 2]),
}

impl<T> Tree<T> {
    pub fn new() -> Self {
        Tree {
            nodes: PrimaryMap::new(),
            unused: Vec::new(),
            root: None,
            len: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn add(&mut self, parent: Option<NodeId>) -> NodeId {
        let node = Node {
            parent,
            balance: Balance::default(),
            content: Content::Vacant,
        };
        match self.unused.pop() {
            Some(id) => {
                self.nodes[id] = node;
                id
            }
            None => self.nodes.push(node),
        }
    }

    /// A vacant leaf beside the whole tree.
    pub fn graft(&mut self) -> NodeId {
        let Some(old) = self.root else {
            let root = self.add(None);
            return *self.root.insert(root);
        };
        let root = self.add(None);
        let leaf = self.add(Some(root));
        self.nodes[root].content = Content::Fork([old, leaf]);
        self.nodes[old].parent = Some(root);
        self.root = Some(root);
        leaf
    }

    /// Turns a vacant leaf into two.
    pub fn fork(&mut self, leaf: NodeId) -> [NodeId; 2] {
        let children = [self.add(Some(leaf)), self.add(Some(leaf))];
        self.nodes[leaf].content = Content::Fork(children);
        children
    }

    pub fn fill(&mut self, leaf: NodeId, value: T) {
        self.nodes[leaf].content = Content::Leaf(value);
        self.len += 1;
    }

    pub fn get(&self, leaf: NodeId) -> Option<&T> {
        match &self.nodes[leaf].content {
            Content::Leaf(value) => Some(value),
            _ => None,
        }
    }

    /// Leaves the leaf vacant.
    pub fn take(&mut self, leaf: NodeId) -> Option<T> {
        self.get(leaf)?;
        self.len -= 1;
        match std::mem::replace(&mut self.nodes[leaf].content, Content::Vacant) {
            Content::Leaf(value) => Some(value),
            _ => None,
        }
    }

    /// Removes a vacant leaf. Its sibling takes the place of their parent.
    pub fn prune(&mut self, leaf: NodeId) {
        self.unused.push(leaf);
        let Some(parent) = self.nodes[leaf].parent else {
            self.root = None;
            return;
        };
        let Content::Fork(children) =
            std::mem::replace(&mut self.nodes[parent].content, Content::Vacant)
        else {
            unreachable!("a parent is a fork")
        };
        self.unused.push(parent);
        let (sibling, above) = (
            children[usize::from(children[0] == leaf)],
            self.nodes[parent].parent,
        );
        self.nodes[sibling].parent = above;
        match above.map(|above| &mut self.nodes[above].content) {
            Some(Content::Fork(children)) => children[usize::from(children[1] == parent)] = sibling,
            _ => self.root = Some(sibling),
        }
    }

    pub fn random_leaf(&mut self, random: &mut fastrand::Rng) -> Option<NodeId> {
        let mut node = self.root?;
        while let Content::Fork(children) = self.nodes[node].content {
            node = children[usize::from(self.nodes[node].balance.choose(random))];
        }
        Some(node)
    }

    /// Notes work that was done at a leaf, so that walks turn to the others for as long.
    pub fn charge(&mut self, mut node: NodeId, work: u64) {
        while let Some(parent) = self.nodes[node].parent.filter(|_| work >= DEAR) {
            let is_second =
                matches!(self.nodes[parent].content, Content::Fork([_, second]) if second == node);
            self.nodes[parent].balance.charge(is_second, work);
            node = parent;
        }
    }

    /// The values from left to right.
    pub fn into_values(mut self) -> impl Iterator<Item = T> {
        let mut pending = Vec::from_iter(self.root);
        std::iter::from_fn(move || {
            loop {
                match std::mem::replace(&mut self.nodes[pending.pop()?].content, Content::Vacant) {
                    Content::Vacant => {}
                    Content::Leaf(value) => return Some(value),
                    Content::Fork([left, right]) => pending.extend([right, left]),
                }
            }
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.nodes.keys().filter_map(|node| self.get(node))
    }
}
