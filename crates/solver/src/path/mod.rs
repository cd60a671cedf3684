//! A path's constraints, in the forms that make queries cheap.
//!
//! The constraints are equivalent to the bytes' *domains* together with the *relations*, which are
//! the constraints that no domain could absorb. The model gives every byte a value and satisfies
//! them all. Each part is persistent, so a fork copies nothing.

mod byte_map;
mod byte_set;
mod list;
mod support;

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use triomphe::Arc;

use crate::diagram::Inputs;
use crate::quantified::Deferred;
use crate::term::{Byte, Term};
use byte_map::ByteMap;
pub(crate) use byte_set::ByteSet;
pub(crate) use list::List;
pub(crate) use support::{Support, WIDE_READ};

/// A relation over more bytes than this is not listed under each of them.
const BROAD: usize = 64;

/// The constraints of one path, and an assignment that satisfies them.
#[derive(Clone, Default)]
pub struct Path {
    constraints: List,
    cells: ByteMap<Cell>,
    relations: Option<Arc<Relations>>,
    /// Present from the path's first merge counter on.
    pub(crate) deferred: Option<Arc<Deferred>>,
    pub(crate) inputs: Inputs,
}

/// What a path knows about one byte.
#[derive(Copy, Clone)]
pub(crate) struct Cell {
    pub domain: ByteSet,
    /// The model's value, which is in the domain.
    pub value: u8,
}

impl Cell {
    const FRESH: Cell = Cell {
        domain: ByteSet::ALL,
        value: 0,
    };
}

impl Default for Cell {
    fn default() -> Cell {
        Cell::FRESH
    }
}

#[derive(Clone, Default)]
struct Relations {
    /// Lists each relation that is not broad under those of its bytes that have several values.
    by_byte: ByteMap<List>,
    broad: List,
    /// The bytes of all the broad relations, which are treated as one group.
    broad_support: Arc<Support>,
}

/// The change that makes a path's model satisfy one more condition.
#[derive(Clone, Debug, Default)]
pub struct Witness(pub(crate) Change);

#[derive(Clone, Debug, Default)]
pub(crate) enum Change {
    #[default]
    Nothing,
    One(Byte, u8),
    /// Sorted by byte.
    Many(Arc<[(Byte, u8)]>),
}

impl Witness {
    /// The change that turns one path's model into another's.
    pub fn between(from: &Path, to: &Path) -> Witness {
        let mut changes = Vec::new();
        to.cells.for_each(|byte, cell| {
            changes.extend((from.cell(byte).value != cell.value).then_some((byte, cell.value)))
        });
        from.cells.for_each(|byte, cell| {
            let is_reset = cell.value != Cell::FRESH.value && to.cells.get(byte).is_none();
            changes.extend(is_reset.then_some((byte, Cell::FRESH.value)));
        });
        changes.sort_by_key(|&(byte, _)| byte);
        Witness(Change::Many(changes.into()))
    }

    pub(crate) fn changed_bytes(&self, path: &Path) -> impl Iterator<Item = Byte> {
        let (one, many) = match &self.0 {
            Change::Nothing => (None, &[][..]),
            &Change::One(byte, value) => (Some((byte, value)), &[][..]),
            Change::Many(values) => (None, &values[..]),
        };
        let values = one.into_iter().chain(many.iter().copied());
        values
            .filter(|&(byte, value)| path.cell(byte).value != value)
            .map(|(byte, _)| byte)
    }

    /// The value of a byte once this change is made to the path's model.
    pub(crate) fn value(&self, path: &Path, byte: Byte) -> u8 {
        let changed = match &self.0 {
            Change::Nothing => None,
            Change::One(changed, value) => (*changed == byte).then_some(*value),
            Change::Many(values) => values
                .binary_search_by_key(&byte, |entry| entry.0)
                .ok()
                .map(|at| values[at].1),
        };
        changed.unwrap_or_else(|| path.cell(byte).value)
    }
}

impl Path {
    /// The number of constraints.
    pub fn len(&self) -> usize {
        self.constraints.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The conditions that were assumed, oldest first.
    pub fn constraints(&self) -> Vec<Term> {
        self.constraints.oldest_first()
    }

    /// Whether a condition has been too hard for its diagram, so that queries on choices would be dear.
    pub fn is_beyond_diagrams(&self) -> bool {
        matches!(self.inputs, Inputs::GivenUp)
    }

    /// The path without its deferred constraints.
    pub(crate) fn weakened(&self) -> Path {
        Path {
            deferred: None,
            inputs: Inputs::GivenUp,
            ..self.clone()
        }
    }

    #[inline]
    pub(crate) fn record(&mut self, condition: Term) {
        self.constraints.push(condition);
    }

    #[inline]
    pub(crate) fn cell(&self, byte: Byte) -> &Cell {
        self.cells.get(byte).unwrap_or(&Cell::FRESH)
    }

    /// Visits every byte that has lost values or has relations of its own, and some twice.
    pub(crate) fn for_each_constrained_byte(&self, mut visit: impl FnMut(Byte)) {
        self.cells.for_each(|byte, cell| {
            if cell.domain != ByteSet::ALL {
                visit(byte);
            }
        });
        if let Some(relations) = &self.relations {
            relations.by_byte.for_each(|byte, list| {
                if list.len() > 0 {
                    visit(byte);
                }
            });
        }
    }

    /// Visits at least every byte whose cell is not fresh.
    pub(crate) fn for_each_cell(&self, visit: impl FnMut(Byte, &Cell)) {
        self.cells.for_each(visit);
    }

    /// Every relation, and some more than once.
    pub(crate) fn relations(&self) -> Vec<Term> {
        let mut all = Vec::new();
        if let Some(relations) = &self.relations {
            (relations.by_byte).for_each(|_, list| all.extend(list.iter()));
            all.extend(relations.broad.iter());
        }
        all
    }

    /// Whether nothing was related or deferred since it was `earlier`.
    pub(crate) fn has_relations_of(&self, earlier: &Path) -> bool {
        let relations = |path: &Path| path.relations.as_ref().map(Arc::as_ptr);
        relations(self) == relations(earlier) && self.deferred.is_none()
    }

    #[inline]
    pub(crate) fn adopt(&mut self, witness: &Witness) {
        match &witness.0 {
            Change::Nothing => {}
            Change::One(byte, value) => self.cells.get_mut(*byte).value = *value,
            Change::Many(values) => values
                .iter()
                .for_each(|&(byte, value)| self.set_value(byte, value)),
        }
    }

    pub(crate) fn set_value(&mut self, byte: Byte, value: u8) {
        if self.cell(byte).value != value {
            self.cells.get_mut(byte).value = value;
        }
    }

    /// An input's bytes under the model.
    pub fn input_bytes(&self, ordinal: u32, length: u32) -> Vec<u8> {
        (0..length)
            .map(|index| self.cell(Byte::input(ordinal, index)).value)
            .collect()
    }

    /// Sets the model of an input, as far as that is sure to keep the constraints satisfied.
    pub fn prefer(&mut self, ordinal: u32, bytes: &[u8]) {
        for (index, &value) in (0..).zip(bytes) {
            let byte = Byte::input(ordinal, index);
            if self.cell(byte).domain.contains(value) && !self.is_related(byte) {
                self.set_value(byte, value);
            }
        }
    }

    /// Removes from a byte's domain the values outside a set that has the model's value.
    #[inline]
    pub(crate) fn restrict(&mut self, byte: Byte, allowed: ByteSet) {
        let cell = self.cell(byte);
        assert!(
            allowed.contains(cell.value),
            "the witness does not satisfy the assumed condition"
        );
        let domain = cell.domain & allowed;
        if domain != cell.domain {
            self.cells.get_mut(byte).domain = domain;
        }
    }

    /// Whether a byte's value may bear on any relation.
    #[inline]
    pub(crate) fn is_related(&self, byte: Byte) -> bool {
        self.relations_of(byte).next().is_some()
            || self.is_broadly_related(byte)
            || self
                .deferred
                .as_ref()
                .is_some_and(|deferred| deferred.support.contains(byte))
    }

    #[inline]
    pub(crate) fn is_broadly_related(&self, byte: Byte) -> bool {
        self.relations
            .as_ref()
            .is_some_and(|relations| relations.broad_support.contains(byte))
    }

    /// The relations of a byte, newest first, without the broad ones.
    #[inline]
    pub(crate) fn relations_of(&self, byte: Byte) -> impl Iterator<Item = Term> {
        let list = self
            .relations
            .as_ref()
            .and_then(|relations| relations.by_byte.get(byte));
        list.into_iter().flat_map(List::iter)
    }

    /// The broad relations, and the bytes that they mention.
    pub(crate) fn broad_relations(&self) -> Option<(impl Iterator<Item = Term>, &Support)> {
        self.relations
            .as_ref()
            .map(|relations| (relations.broad.iter(), &*relations.broad_support))
    }

    /// Adds a relation. `implied` is an earlier one that it makes redundant.
    pub(crate) fn relate(&mut self, relation: Term, support: &Support, implied: Option<Term>) {
        let relations = Arc::make_mut(self.relations.get_or_insert_default());
        if Path::is_broad(support) {
            relations.broad.push(relation);
            Arc::make_mut(&mut relations.broad_support).add_all(support);
            return;
        }
        for byte in support.bytes.iter() {
            if self
                .cells
                .get(byte)
                .is_none_or(|cell| cell.domain.is_free())
            {
                let list = relations.by_byte.get_mut(byte);
                if let Some(implied) = implied {
                    list.pop_if(implied);
                }
                list.push(relation);
            }
        }
    }

    /// Takes a relation that the domains imply off the lists where it is the latest.
    pub(crate) fn unrelate(&mut self, relation: Term, support: &Support) {
        let relations = Arc::make_mut(self.relations.get_or_insert_default());
        support
            .bytes
            .iter()
            .for_each(|byte| relations.by_byte.get_mut(byte).pop_if(relation));
    }

    pub(crate) fn is_broad(support: &Support) -> bool {
        support.has_wide_read() || support.bytes.len() > BROAD
    }

    /// Visits the path's terms, except in the parts whose addresses are in `walked`.
    pub(crate) fn for_each_term(&self, walked: &mut FxHashSet<usize>, mut visit: impl FnMut(Term)) {
        if let Some(deferred) = self
            .deferred
            .as_ref()
            .filter(|&deferred| walked.insert(Arc::as_ptr(deferred) as usize))
        {
            deferred.for_each_term(&mut visit);
        }
        let walked = RefCell::new(walked);
        let mut enter = |address| walked.borrow_mut().insert(address);
        let mut visit_list = |list: &List| {
            list.walk(|address| walked.borrow_mut().insert(address))
                .for_each(&mut visit)
        };
        visit_list(&self.constraints);
        if let Some(relations) = &self.relations {
            visit_list(&relations.broad);
            relations
                .by_byte
                .walk(&mut enter, &mut |_, list| visit_list(list));
        }
    }

    pub(crate) fn map_terms(&self, mut f: impl FnMut(Term) -> Term) -> Path {
        let relations = self.relations.as_ref().map(|relations| {
            let mut by_byte = ByteMap::default();
            relations
                .by_byte
                .for_each(|byte, list| *by_byte.get_mut(byte) = list.map(&mut f));
            let (broad, broad_support) =
                (relations.broad.map(&mut f), relations.broad_support.clone());
            Arc::new(Relations {
                by_byte,
                broad,
                broad_support,
            })
        });
        Path {
            deferred: self
                .deferred
                .as_ref()
                .map(|deferred| Arc::new(deferred.map_terms(&mut f))),
            constraints: self.constraints.map(f),
            cells: self.cells.clone(),
            inputs: self.inputs.clone(),
            relations,
        }
    }
}
