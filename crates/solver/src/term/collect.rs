//! Reclaims the terms that nothing refers to. Live terms keep their ids; dead ids are reused.

use rustc_hash::FxHashSet;

use super::store::{Blob, Node};
use super::{Op, Term, Terms};
use crate::Path;

/// The terms that must survive a collection.
pub struct Roots {
    marked: Vec<bool>,
    /// Marked terms whose children are not marked yet.
    pending: Vec<Term>,
    /// The addresses of the parts of paths already walked.
    walked: FxHashSet<usize>,
    /// Keeps those addresses from being reused.
    paths: Vec<Path>,
}

impl Roots {
    pub fn new(terms: &Terms) -> Roots {
        Roots {
            marked: vec![false; terms.nodes.len()],
            pending: Vec::new(),
            walked: FxHashSet::default(),
            paths: Vec::new(),
        }
    }

    pub fn add(&mut self, term: Term) {
        if term.index() >= self.marked.len() {
            self.marked.resize(term.index() + 1, false);
        }
        if !std::mem::replace(&mut self.marked[term.index()], true) {
            self.pending.push(term);
        }
    }

    /// Whether something that holds terms, and outlives these roots, is met for the first time.
    pub fn is_new(&mut self, address: usize) -> bool {
        self.walked.insert(address)
    }

    /// Adds a path's terms. What it shares with the paths added before is not walked again.
    pub fn add_path(&mut self, path: &Path) {
        let mut walked = std::mem::take(&mut self.walked);
        path.for_each_term(&mut walked, |term| self.add(term));
        self.walked = walked;
        self.paths.push(path.clone());
    }
}

impl Terms {
    /// Once the store is a thirty-second of `bytes`, takes address space for all of them. Growing by
    /// doubling would hold two copies at a time.
    pub fn prepare_to_fill(&mut self, bytes: u64) {
        let most = usize::try_from(bytes).unwrap_or(usize::MAX) / size_of::<Node>();
        if (most / 32..most).contains(&self.nodes.capacity()) {
            _ = self.nodes.try_reserve_exact(most - self.nodes.len());
        }
    }

    /// Frees every term that the roots do not reach. Call [`Solver::forget`](crate::Solver::forget)
    /// before the solver is used again.
    pub fn collect(&mut self, mut roots: Roots) {
        while let Some(term) = roots.pending.pop() {
            self.for_each_child(self.op(term), |child| roots.add(child));
        }
        roots.marked.resize(self.nodes.len(), false);
        for dead in self.interned.extract_if(|term| !roots.marked[term.index()]) {
            self.free_nodes.push(dead);
            if let Op::LargeConstant(id) | Op::Table(id) | Op::Cells(id) =
                self.nodes[dead.index()].op
            {
                self.blobs[id as usize] = Blob::Free;
                self.free_blobs.push(id);
            }
        }
        // Terms that are made together are used together, so hand out neighbouring ids.
        self.free_nodes.sort_unstable_by(|a, b| b.cmp(a));
        self.memo = Default::default();
        self.take_rewrites();
    }
}
