//! Gathers the part of a path that bears on a goal, ring by ring.
//!
//! The model satisfies the path, so relations that share no free byte with the slice stay
//! satisfied whatever the slice's bytes become. A byte with one value connects nothing.

use rustc_hash::{FxHashMap, FxHashSet};
use triomphe::Arc;

use super::budget::WORK_PER_OPERATION;
use super::problem::{Problem, Variable};
use crate::path::{Path, Support};
use crate::term::{Byte, SideTable, Term, Terms};

/// In about nanoseconds. On a long path a slice can cost more than solving it does.
const WORK_PER_CONDITION: u64 = 30;
const WORK_PER_BYTE: u64 = 5;
const WORK_PER_LISTED_RELATION: u64 = 4;

#[derive(Default)]
pub(super) struct Slicer {
    supports: FxHashMap<Term, Arc<Support>>,
    traversed: SideTable<()>,
    /// The problem so far.
    pub problem: Problem,
    bytes: FxHashSet<Byte>,
    /// The relations that are in the problem or waiting.
    found: SideTable<()>,
    /// Relations of the problem's free bytes that are not in the problem yet.
    waiting: Vec<Term>,
    broad: Broad,
    /// In about nanoseconds.
    pub work: u64,
}

/// Where the path's broad relations stand.
#[derive(Copy, Clone, Default, PartialEq)]
enum Broad {
    #[default]
    Unrelated,
    Waiting,
    Included,
}

impl Slicer {
    pub fn support(&mut self, terms: &Terms, term: Term) -> Arc<Support> {
        self.work += WORK_PER_CONDITION;
        if let Some(support) = self.supports.get(&term) {
            return support.clone();
        }
        let (support, visited) = Support::of(terms, term, &mut self.traversed, &self.supports);
        self.work += WORK_PER_OPERATION * visited;
        self.supports
            .entry(term)
            .or_insert(Arc::new(support))
            .clone()
    }

    /// Starts a problem with the goal's conditions, and other bytes that the goal restricts.
    pub fn start(
        &mut self,
        terms: &Terms,
        path: &Path,
        conditions: &[Term],
        restricted: impl Iterator<Item = Byte>,
    ) {
        self.problem.conditions.clear();
        self.problem.goals = conditions.len();
        self.problem.variables.clear();
        self.problem.has_wide_read = false;
        self.bytes.clear();
        self.bytes.shrink_to(1024);
        self.found.clear();
        self.waiting.clear();
        self.broad = Broad::Unrelated;
        conditions
            .iter()
            .for_each(|&condition| _ = self.found.insert(condition, ()));
        restricted.for_each(|byte| self.add_byte(path, byte));
        conditions
            .iter()
            .for_each(|&condition| self.add_condition(terms, path, condition));

        // Relations that bring in no new free byte cost nothing to include.
        for relation in std::mem::take(&mut self.waiting) {
            let support = self.support(terms, relation);
            let is_new = |byte| !self.bytes.contains(&byte) && path.cell(byte).domain.is_free();
            if support.bytes.iter().any(is_new) {
                self.waiting.push(relation);
            } else {
                self.add_condition(terms, path, relation);
            }
        }
        self.sort();
    }

    /// Whether the path has this relation on the problem's bytes.
    pub fn has_relation(&self, relation: Term) -> bool {
        self.found.get(relation).is_some()
    }

    /// Whether the problem has everything that bears on it.
    pub fn is_closed(&self) -> bool {
        self.waiting.is_empty() && self.broad != Broad::Waiting
    }

    /// Adds the waiting relations, and their bytes.
    pub fn widen(&mut self, terms: &Terms, path: &Path) {
        self.add_ring(terms, path);
        self.sort();
    }

    pub fn close(&mut self, terms: &Terms, path: &Path) {
        while !self.is_closed() {
            self.add_ring(terms, path);
        }
        self.sort();
    }

    fn add_ring(&mut self, terms: &Terms, path: &Path) {
        let ring = std::mem::take(&mut self.waiting);
        if self.broad == Broad::Waiting {
            self.broad = Broad::Included;
            if let Some((relations, support)) = path.broad_relations() {
                self.problem.conditions.extend(relations);
                self.add_support(path, support);
            }
        }
        ring.into_iter()
            .for_each(|relation| self.add_condition(terms, path, relation));
    }

    fn sort(&mut self) {
        self.problem
            .variables
            .sort_unstable_by_key(|variable| variable.byte);
    }

    fn add_condition(&mut self, terms: &Terms, path: &Path, condition: Term) {
        self.problem.conditions.push(condition);
        let support = self.support(terms, condition);
        self.add_support(path, &support);
    }

    fn add_support(&mut self, path: &Path, support: &Support) {
        support
            .named
            .iter()
            .for_each(|byte| self.add_byte(path, byte));
        if support.has_wide_read() {
            self.problem.has_wide_read = true;
            self.reach_broad();
            path.for_each_constrained_byte(|byte| {
                if support.contains(byte) {
                    self.add_byte(path, byte);
                }
            });
        }
    }

    fn add_byte(&mut self, path: &Path, byte: Byte) {
        self.work += WORK_PER_BYTE;
        if !self.bytes.insert(byte) {
            return;
        }
        let cell = path.cell(byte);
        self.problem.variables.push(Variable {
            byte,
            domain: cell.domain,
            value: cell.value,
        });
        if cell.domain.is_free() {
            self.waiting.extend(
                path.relations_of(byte)
                    .inspect(|_| self.work += WORK_PER_LISTED_RELATION)
                    .filter(|&relation| self.found.insert(relation, ())),
            );
            if path.is_broadly_related(byte) {
                self.reach_broad();
            }
        }
    }

    fn reach_broad(&mut self) {
        if self.broad == Broad::Unrelated {
            self.broad = Broad::Waiting;
        }
    }
}
