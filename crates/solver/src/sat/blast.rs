//! Translates terms into a circuit, once each.
//!
//! The circuit only defines bits and constrains none, so it serves every path.

use rustc_hash::FxHashMap;
use triomphe::Arc;

use super::circuit::{Bit, Circuit, Gate};
use super::elements::{Elements, is_lazy};
use super::lemmas::Lemmas;
use super::words::{self, Word, resized, sign};
use crate::meaning::{Selector, select};
use crate::solve::{Deadline, Failure};
use crate::term::{BinaryOp, Byte, Op, Term, Terms, UnaryOp};

/// The most gates in a circuit, which is about a gigabyte once in the SAT solver.
const GATE_LIMIT: usize = 4 << 20;
const BYTES_PER_GATE: u64 = 256;

/// About how many nanoseconds it takes to make a gate.
const WORK_PER_GATE: u64 = 50;

pub(super) struct Blaster {
    pub gate_limit: usize,
    /// How many of the gates have been charged for.
    gates_metered: usize,
    pub circuit: Circuit,
    pub lemmas: Lemmas,
    pub elements: Elements,
    bytes: FxHashMap<Byte, [Bit; 8]>,
    words: FxHashMap<Term, Arc<[Bit]>>,
}

impl Blaster {
    pub fn new(max_memory: Option<u64>) -> Blaster {
        let affordable = max_memory.unwrap_or(u64::MAX) / BYTES_PER_GATE;
        Blaster {
            gate_limit: affordable.min(GATE_LIMIT as u64) as usize,
            gates_metered: 0,
            circuit: Circuit::default(),
            lemmas: Lemmas::default(),
            elements: Elements::default(),
            bytes: FxHashMap::default(),
            words: FxHashMap::default(),
        }
    }

    /// Charges for the new gates, and fails if there are too many or the query is out of time.
    fn meter(&mut self, deadline: &Deadline) -> Result<(), Failure> {
        let gates = self.circuit.gates.len();
        deadline.spend(
            WORK_PER_GATE * (gates - std::mem::replace(&mut self.gates_metered, gates)) as u64,
        );
        deadline.check()?;
        (gates <= self.gate_limit)
            .then_some(())
            .ok_or(Failure::TooLarge)
    }

    pub fn byte(&mut self, byte: Byte) -> [Bit; 8] {
        *self.bytes.entry(byte).or_insert_with(|| {
            std::array::from_fn(|bit| self.circuit.add_unknown(Gate::Input(byte, bit as u8)))
        })
    }

    pub fn word(
        &mut self,
        terms: &Terms,
        term: Term,
        deadline: &Deadline,
    ) -> Result<Arc<[Bit]>, Failure> {
        if let Some(word) = self.words.get(&term) {
            return Ok(word.clone());
        }
        let mut word = crate::deep(|| self.encode(terms, term, deadline))?;
        self.meter(deadline)?;
        if word.len() <= 64 {
            let (zeros, ones) = terms.known_bits(term);
            for (position, bit) in word
                .iter_mut()
                .enumerate()
                .filter(|(position, _)| (zeros | ones) >> position & 1 == 1)
            {
                *bit = Bit::from(ones >> position & 1 == 1);
            }
        }
        Ok(self.words.entry(term).or_insert(word.into()).clone())
    }

    /// The byte at a position inside an array that has no writes.
    pub fn cell(
        &mut self,
        terms: &Terms,
        array: Term,
        position: u32,
        deadline: &Deadline,
    ) -> Result<[Bit; 8], Failure> {
        Ok(match terms.op(array) {
            Op::Input(ordinal) => self.byte(Byte::input(ordinal, position)),
            Op::Table(id) => {
                let value = terms.bytes_of(id)[position as usize];
                std::array::from_fn(|bit| Bit::from(value >> bit & 1 == 1))
            }
            Op::Cells(id) => {
                let word = self.word(terms, terms.cells_of(id)[position as usize], deadline)?;
                std::array::from_fn(|bit| word[bit])
            }
            op => unreachable!("{op:?} has no elements of its own"),
        })
    }

    fn read_by_tree(
        &mut self,
        terms: &Terms,
        read: Term,
        (array, index): (Term, Term),
        deadline: &Deadline,
    ) -> Result<Word, Failure> {
        let (index_bits, bytes) = (self.word(terms, index, deadline)?, terms.width(read) / 8);
        let mut selector = Read {
            blaster: self,
            terms,
            deadline,
            array,
            index: &index_bits,
            bytes,
        };
        let word = select(terms, array, index, bytes, &mut selector)?;
        self.lemmas.congruence(
            &mut self.circuit,
            Op::Read(array, array),
            &index_bits,
            &word,
        );
        Ok(word)
    }

    fn encode(&mut self, terms: &Terms, term: Term, deadline: &Deadline) -> Result<Word, Failure> {
        let (op, width) = (terms.op(term), terms.width(term) as usize);
        if let Op::Read(array, index) = op {
            return match is_lazy(terms, array, index, terms.width(term) / 8) {
                true => self.read_lazily(terms, term, (array, index), deadline),
                false => self.read_by_tree(terms, term, (array, index), deadline),
            };
        }
        let mut children = Vec::new();
        op.for_each(|operand| children.push(operand));
        let operands = children
            .iter()
            .map(|&operand| self.word(terms, operand, deadline))
            .collect::<Result<Vec<_>, _>>()?;
        let [a, b, c] =
            [0, 1, 2].map(|position| operands.get(position).map_or(&[][..], |word| word));
        let circuit = &mut self.circuit;
        Ok(match op {
            Op::Constant(value) => words::constant(value.into(), width),
            Op::LargeConstant(_) => {
                let number = terms.as_number(term).unwrap_or_default();
                (0..width as u64)
                    .map(|bit| number.bit(bit).into())
                    .collect()
            }
            Op::Byte(byte) => self.byte(byte).to_vec(),
            Op::Not(_) => words::inverted(a),
            Op::Unary(op, _) => resized(&unary(circuit, op, a), width, Bit::FALSE),
            Op::Binary(op, _, right) => {
                let costly = matches!(
                    op,
                    BinaryOp::Mul
                        | BinaryOp::UDiv
                        | BinaryOp::SDiv
                        | BinaryOp::URem
                        | BinaryOp::SRem
                );
                if costly && width * width > self.gate_limit {
                    return Err(Failure::TooLarge);
                }
                let word = binary(circuit, op, a, b);
                if costly
                    && terms.is_constant(right)
                    && terms
                        .as_u64(right)
                        .is_none_or(|value| !value.is_power_of_two())
                {
                    self.lemmas
                        .congruence(circuit, Op::Binary(op, right, right), a, &word);
                }
                word
            }
            Op::Equal(..) => vec![circuit.equal(a, b)],
            Op::Less {
                signed,
                left,
                right,
            } => {
                let less = circuit.less(signed, a, b);
                if !terms.is_constant(left) && !terms.is_constant(right) {
                    self.lemmas.transitivity(signed, left, right, less);
                }
                vec![less]
            }
            Op::Ite(..) => circuit.choose(a[0], b, c),
            Op::Extract(_, low) => a[low as usize..][..width].to_vec(),
            Op::Concat(..) => [b, a].concat(),
            Op::ZeroExtend(_) => resized(a, width, Bit::FALSE),
            Op::SignExtend(_) => resized(a, width, sign(a)),
            Op::Float(format, op, _) => circuit
                .float(op, format, [a, b, c])
                .ok_or(Failure::NeedsSmt)?,
            _ => unreachable!("{op:?} is not a bit-vector"),
        })
    }
}

fn unary(circuit: &mut Circuit, op: UnaryOp, a: &[Bit]) -> Word {
    match op {
        UnaryOp::CountOnes => circuit.count_ones(a),
        UnaryOp::LeadingZeros => circuit.count_zeros_before_one(a.iter().rev().copied()),
        UnaryOp::TrailingZeros => circuit.count_zeros_before_one(a.iter().copied()),
        UnaryOp::ReverseBits => a.iter().rev().copied().collect(),
        UnaryOp::SwapBytes => unreachable!("swaps become concatenations"),
    }
}

fn binary(circuit: &mut Circuit, op: BinaryOp, a: &[Bit], b: &[Bit]) -> Word {
    match op {
        BinaryOp::Add => circuit.add(a, b, Bit::FALSE),
        BinaryOp::Sub => circuit.subtract(a, b),
        BinaryOp::Mul => circuit.multiply(a, b),
        BinaryOp::UDiv => circuit.divide(a, b).0,
        BinaryOp::URem => circuit.divide(a, b).1,
        BinaryOp::SDiv => circuit.divide_signed(a, b).0,
        BinaryOp::SRem => circuit.divide_signed(a, b).1,
        BinaryOp::And => circuit.zip(a, b, Circuit::and),
        BinaryOp::Or => circuit.zip(a, b, Circuit::or),
        BinaryOp::Xor => circuit.zip(a, b, Circuit::xor),
        BinaryOp::Shl => circuit.shift_left(a, b),
        BinaryOp::LShr => circuit.shift_right(a, b, Bit::FALSE),
        BinaryOp::AShr => circuit.shift_right(a, b, sign(a)),
    }
}

struct Read<'a> {
    blaster: &'a mut Blaster,
    terms: &'a Terms,
    deadline: &'a Deadline,
    array: Term,
    index: &'a [Bit],
    bytes: u32,
}

impl Selector for Read<'_> {
    type Word = Word;
    type Error = Failure;

    fn word(&mut self, start: u32) -> Result<Word, Failure> {
        let mut word = Word::new();
        for position in (0..self.bytes).map(|offset| start.wrapping_add(offset)) {
            word.extend(match position < self.terms.width(self.array) {
                true => self
                    .blaster
                    .cell(self.terms, self.array, position, self.deadline)?,
                false => [Bit::FALSE; 8],
            });
        }
        Ok(word)
    }

    fn branch(&mut self, index_bit: u32, if_set: Word, if_clear: Word) -> Result<Word, Failure> {
        self.blaster.meter(self.deadline)?;
        Ok(self
            .blaster
            .circuit
            .choose(self.index[index_bit as usize], &if_set, &if_clear))
    }
}
