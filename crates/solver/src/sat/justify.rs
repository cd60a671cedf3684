//! Turns the SAT solver's assignment into values for bytes, and finds where it disagrees with an array.
//!
//! Only the bits that make the goals true are taken. The others keep their present values, and a read whose value
//! does not matter needs no lemma.

use rustc_hash::FxHashMap;
use rustsat::solvers::Solve;
use rustsat::types::TernaryVal;

use super::circuit::{Bit, Gate};
use super::elements::{Conflict, ElementId, cell_at};
use super::{SatSolver, failed};
use crate::solve::{Deadline, Failure};
use crate::term::{Byte, Op, Terms};

/// In about nanoseconds.
const WORK_PER_GATE: u64 = 20;

/// Some of a byte's bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Bits {
    mask: u8,
    values: u8,
}

impl Bits {
    fn set(&mut self, position: u8, value: bool) {
        self.mask |= 1 << position;
        self.values |= u8::from(value) << position;
    }

    fn contradict(self, other: Bits) -> bool {
        (self.values ^ other.values) & self.mask & other.mask != 0
    }

    fn whole(values: u8) -> Bits {
        Bits { mask: !0, values }
    }

    /// The byte with these bits in the place of its own.
    pub fn put_in(self, byte: u8) -> u8 {
        byte & !self.mask | self.values
    }
}

#[derive(Default)]
pub(super) struct Justification {
    pub bytes: FxHashMap<Byte, Bits>,
    /// The bytes are a model if there is none.
    pub conflicts: Vec<Conflict>,
    /// The elements whose cells are not among the gates that were followed, with their positions.
    elements: FxHashMap<ElementId, (u32, Bits)>,
}

impl SatSolver {
    pub(super) fn justify(
        &mut self,
        terms: &Terms,
        deadline: &Deadline,
    ) -> Result<Justification, Failure> {
        let (mut found, mut pending) = (Justification::default(), self.goals.clone());
        self.visit += 1;
        let mut gates = 0;
        while let Some(bit) = pending.pop() {
            if std::mem::replace(&mut self.last_visit[bit.gate()], self.visit) == self.visit {
                continue;
            }
            gates += 1;
            match self.blaster.circuit.gates[bit.gate()] {
                Gate::And([a, b]) if !self.value(bit.plain())? => {
                    let is_followed = self.last_visit[b.gate()] == self.visit;
                    let takes_second = self.value(a)? || (is_followed && !self.value(b)?);
                    pending.push(if takes_second { b } else { a });
                }
                Gate::Mux([selector, set, clear]) => {
                    pending.extend([selector, if self.value(selector)? { set } else { clear }]);
                }
                Gate::Input(byte, position) => {
                    let value = self.value(bit.plain())?;
                    found.bytes.entry(byte).or_default().set(position, value);
                }
                Gate::Element(id, position) => {
                    let element = &self.blaster.elements.all[id as usize];
                    let at = match found.elements.get(&id) {
                        Some(&(at, _)) => at,
                        None => {
                            pending.extend(element.base.iter());
                            self.number(&element.base)?.wrapping_add(element.offset)
                        }
                    };
                    let (_, bits) = found.elements.entry(id).or_insert((at, Bits::default()));
                    match self.blaster.elements.cells.get(&(id, at)) {
                        Some(cell) => pending.push(cell[usize::from(position)]),
                        None => bits.set(position, self.value(bit.plain())?),
                    }
                }
                gate => pending.extend(gate.inputs()),
            }
        }
        deadline.spend(WORK_PER_GATE * gates);
        self.compare_with_arrays(terms, &mut found);
        Ok(found)
    }

    /// A byte that nothing else needs simply takes its element's value.
    fn compare_with_arrays(&self, terms: &Terms, found: &mut Justification) {
        let mut elements = Vec::from_iter(
            found
                .elements
                .drain()
                .filter(|(_, (_, bits))| bits.mask != 0),
        );
        elements.sort_unstable_by_key(|&(id, _)| id);
        let array_of = |id: ElementId| self.blaster.elements.all[id as usize].array;
        let mut takers: FxHashMap<Byte, Vec<(ElementId, u32, Bits)>> = FxHashMap::default();
        for (id, (at, bits)) in elements {
            match cell_at(terms, array_of(id), at) {
                Op::Constant(value) if !bits.contradict(Bits::whole(value as u8)) => {}
                Op::Byte(byte) => {
                    let (known, takers) = (
                        found.bytes.entry(byte).or_default(),
                        takers.entry(byte).or_default(),
                    );
                    match takers.iter().find(|taker| bits.contradict(taker.2)) {
                        Some(&(other, other_at, _))
                            if (array_of(other), other_at) == (array_of(id), at) =>
                        {
                            found.conflicts.push(Conflict::Pair(id, other));
                        }
                        _ if bits.contradict(*known) => {
                            found.conflicts.push(Conflict::Cell(id, at))
                        }
                        _ => {
                            (known.mask, known.values) =
                                (known.mask | bits.mask, known.values | bits.values);
                            takers.push((id, at, bits));
                        }
                    }
                }
                _ => found.conflicts.push(Conflict::Cell(id, at)),
            }
        }
    }

    fn value(&self, bit: Bit) -> Result<bool, Failure> {
        if bit.gate() == 0 {
            return Ok(bit == Bit::TRUE);
        }
        let literal = self.literal(bit).expect("the goals' gates are defined");
        Ok(self.cadical.lit_val(literal).map_err(failed)? == TernaryVal::True)
    }

    fn number(&self, word: &[Bit]) -> Result<u32, Failure> {
        (word.iter().rev()).try_fold(0, |high, &bit| Ok(high << 1 | u32::from(self.value(bit)?)))
    }
}
