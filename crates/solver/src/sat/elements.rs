//! Reads of long arrays, encoded on demand.
//!
//! A tree of multiplexers over a whole input is large, and says little: most of its bytes are free. So each byte
//! that such a read gives starts as eight unknown bits. A model is then compared with the array, and only where the two
//! disagree does the SAT solver get a lemma. The method is that of Brummayer and Biere, "Lemmas on Demand for the
//! Extensional Theory of Arrays" (2009).

use std::ops::Range;

use rustc_hash::FxHashMap;
use triomphe::Arc;

use super::blast::Blaster;
use super::circuit::{Bit, Gate};
use super::words;
use crate::meaning::reachable;
use crate::path::WIDE_READ;
use crate::solve::{Deadline, Failure, Problem};
use crate::term::{BinaryOp, Byte, Op, Term, Terms};

/// An element is tied at once to all the cells that it could be at odds with, when its conflicts have cost as much as that would.
const FIRST_CONFLICTS: usize = 3;
const LEMMAS_PER_CONFLICT: usize = 32;

pub(super) type ElementId = u32;

/// The byte of `array` at `base + offset`.
pub(super) struct Element {
    pub array: Term,
    pub base: Arc<[Bit]>,
    pub offset: u32,
    pub value: [Bit; 8],
    /// The positions that it can have.
    reach: Range<u32>,
    conflicts: usize,
    /// About how many gates its lemmas have.
    pub lemma_gates: usize,
}

impl Element {
    fn can_be_at(&self, position: u32) -> bool {
        let wanted = position.wrapping_sub(self.offset);
        let differs = |(at, &bit): (usize, &Bit)| bit == Bit::from(wanted >> at & 1 == 0);
        self.reach.contains(&position) && !self.base.iter().enumerate().any(differs)
    }
}

#[derive(Default)]
pub(super) struct Elements {
    pub all: Vec<Element>,
    /// By array, base and offset, so that reads which overlap share their bytes.
    ids: FxHashMap<(Term, Term, u32), ElementId>,
    /// The cells that elements have been tied to, by position.
    pub cells: FxHashMap<(ElementId, u32), [Bit; 8]>,
}

/// A way in which a model disagrees with an array.
#[derive(Clone, Copy)]
pub(super) enum Conflict {
    /// The element is not known to be the cell at this position.
    Cell(ElementId, u32),
    /// Two elements of one array are at the same position, but differ.
    Pair(ElementId, ElementId),
}

/// That two bytes are equal whenever a bit is set.
pub(super) struct Equality {
    pub condition: Bit,
    pub bytes: [[Bit; 8]; 2],
}

/// Whether a read is better encoded on demand. The multiplexers over constants mostly fold away.
pub(super) fn is_lazy(terms: &Terms, array: Term, index: Term, bytes: u32) -> bool {
    let positions = reachable(terms, array, index, bytes);
    let unknown = match terms.op(array) {
        Op::Input(_) => positions.len(),
        Op::Cells(id) => terms.cells_of(id)[positions.start as usize..positions.end as usize]
            .iter()
            .filter(|&&cell| !terms.is_constant(cell))
            .count(),
        _ => 0,
    };
    unknown > WIDE_READ
}

/// The top operation of the byte at a position of an array that has elements.
pub(super) fn cell_at(terms: &Terms, array: Term, position: u32) -> Op {
    match terms.op(array) {
        _ if position >= terms.width(array) => Op::Constant(0),
        Op::Input(ordinal) => Op::Byte(Byte::input(ordinal, position)),
        Op::Cells(cells) => terms.op(terms.cells_of(cells)[position as usize]),
        op => unreachable!("{op:?} has no lazy elements"),
    }
}

impl Elements {
    /// The conflict, and those that are likely to follow it one by one.
    pub fn foresee(
        &mut self,
        terms: &Terms,
        problem: &Problem,
        conflict: Conflict,
    ) -> Vec<Conflict> {
        let Conflict::Cell(id, position) = conflict else {
            return vec![conflict];
        };
        let element = &mut self.all[id as usize];
        element.conflicts += 1;
        if element.conflicts <= FIRST_CONFLICTS {
            return vec![conflict];
        }
        let mut positions: Vec<u32> = match terms.op(element.array) {
            Op::Input(ordinal) => {
                let bytes = problem.variables.iter().map(|variable| variable.byte);
                bytes
                    .filter(|byte| byte.source() == ordinal)
                    .map(Byte::index)
                    .collect()
            }
            _ => Vec::from_iter(element.reach.clone().filter(|&at| {
                match cell_at(terms, element.array, at) {
                    Op::Byte(byte) => problem.position(byte).is_some(),
                    _ => true,
                }
            })),
        };
        positions.retain(|&at| {
            at != position && element.can_be_at(at) && !self.cells.contains_key(&(id, at))
        });
        if positions.len() > LEMMAS_PER_CONFLICT * element.conflicts {
            positions.clear();
        }
        positions.push(position);
        positions
            .into_iter()
            .map(|at| Conflict::Cell(id, at))
            .collect()
    }
}

impl Blaster {
    pub(super) fn read_lazily(
        &mut self,
        terms: &Terms,
        read: Term,
        (array, index): (Term, Term),
        deadline: &Deadline,
    ) -> Result<words::Word, Failure> {
        let (base, first) = match terms.op(index) {
            Op::Binary(BinaryOp::Add, base, offset) if let Some(offset) = terms.as_u64(offset) => {
                (base, offset as u32)
            }
            _ => (index, 0),
        };
        let (base_bits, mut word) = (self.word(terms, base, deadline)?, Vec::new());
        let reach = reachable(terms, array, index, terms.width(read) / 8);
        let Elements { all, ids, .. } = &mut self.elements;
        for byte in 0..terms.width(read) / 8 {
            let offset = first.wrapping_add(byte);
            let id = *ids.entry((array, base, offset)).or_insert_with(|| {
                let id = all.len() as ElementId;
                all.push(Element {
                    array,
                    base: base_bits.clone(),
                    offset,
                    value: std::array::from_fn(|bit| {
                        self.circuit.add_unknown(Gate::Element(id, bit as u8))
                    }),
                    reach: reach.clone(),
                    conflicts: 0,
                    lemma_gates: 0,
                });
                id
            });
            word.extend(all[id as usize].value);
        }
        Ok(word)
    }

    /// A fact about the array that rules a conflict out.
    pub(super) fn resolve(
        &mut self,
        terms: &Terms,
        conflict: Conflict,
        deadline: &Deadline,
    ) -> Result<Equality, Failure> {
        let (Conflict::Cell(id, _) | Conflict::Pair(id, _)) = conflict;
        let element = &self.elements.all[id as usize];
        let (array, base, offset, value) = (
            element.array,
            element.base.clone(),
            element.offset,
            element.value,
        );
        let (gates, constant) = (self.circuit.gates.len(), |value: u32| {
            words::constant(value.into(), 32)
        });
        let (condition, other) = match conflict {
            Conflict::Cell(_, position) if position >= terms.width(array) => {
                let at = self.circuit.add(&base, &constant(offset), Bit::FALSE);
                let is_inside = self.circuit.less(false, &at, &constant(terms.width(array)));
                (!is_inside, [Bit::FALSE; 8])
            }
            Conflict::Cell(_, position) => {
                let cell = self.cell(terms, array, position, deadline)?;
                self.elements.cells.insert((id, position), cell);
                (
                    self.circuit
                        .equal(&base, &constant(position.wrapping_sub(offset))),
                    cell,
                )
            }
            Conflict::Pair(_, other) => {
                let other = &self.elements.all[other as usize];
                let distance = constant(offset.wrapping_sub(other.offset));
                let moved = self.circuit.add(&base, &distance, Bit::FALSE);
                (self.circuit.equal(&moved, &other.base), other.value)
            }
        };
        self.elements.all[id as usize].lemma_gates += self.circuit.gates.len() - gates;
        Ok(Equality {
            condition,
            bytes: [value, other],
        })
    }
}
