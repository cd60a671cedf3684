//! Evaluates terms under up to 64 assignments at once, one in each lane.
//!
//! A subterm that is the same in every lane is computed once, so one lane is a plain evaluator.

use num_bigint::BigUint;

use super::integer::{Shape, mask};
use super::lanes::{AcrossLanes, Operand, Words};
use super::positions::table_word;
use crate::term::{BinaryOp, Byte, Op, SideTable, Term, Terms};
use crate::{Depth, deep};

pub(crate) const LANES: usize = 64;

/// Checking that a byte is unchanged costs about as much as evaluating this many terms.
const TERMS_WORTH_A_BYTE: usize = 4;

/// With more wide values than this, an evaluator starts afresh.
const KEPT_NUMBERS: usize = 1 << 12;

/// One byte's value in each lane.
pub(crate) type Column = (Byte, [u8; LANES]);

/// Values for all unknowns, in each of several lanes.
pub(crate) struct Assignment<'a> {
    pub lanes: usize,
    /// The bytes that differ between lanes, in order.
    pub columns: &'a [Column],
    pub others: &'a dyn Fn(Byte) -> u8,
}

impl<'a> Assignment<'a> {
    pub fn single(values: &'a dyn Fn(Byte) -> u8) -> Assignment<'a> {
        Assignment {
            lanes: 1,
            columns: &[],
            others: values,
        }
    }

    fn column(&self, byte: Byte) -> Option<&[u8; LANES]> {
        let position = self
            .columns
            .binary_search_by_key(&byte, |column| column.0)
            .ok()?;
        Some(&self.columns[position].1)
    }
}

#[derive(Copy, Clone)]
enum Value {
    Same(u64),
    /// Where the lanes start in `words`.
    Lanes(usize),
    /// As above, but in `numbers`, for a term of more than 64 bits.
    WideSame(usize),
    WideLanes(usize),
}

/// Storage for evaluations, kept to avoid allocation.
#[derive(Default)]
pub(crate) struct Evaluator {
    values: SideTable<Value>,
    words: Words,
    numbers: Vec<BigUint>,
    /// The bytes outside the columns that `values` depends on.
    read: Vec<(Byte, u8)>,
    /// How many terms have a value.
    known: usize,
    /// Operations evaluated so far, weighted by their cost.
    pub work: u64,
}

impl Evaluator {
    pub fn under<'a>(&'a mut self, terms: &'a Terms, assignment: Assignment<'a>) -> Evaluation<'a> {
        self.values.clear();
        self.words.clear();
        self.numbers.clear();
        self.read.clear();
        self.known = 0;
        self.go_on(terms, assignment)
    }

    /// For an evaluator that only ever has one lane. It keeps what it knows if that is much, and none of
    /// the bytes behind it has changed. A hash of the input is then computed once, not at every branch on it.
    pub fn under_model<'a>(
        &'a mut self,
        terms: &'a Terms,
        values: &'a dyn Fn(Byte) -> u8,
    ) -> Evaluation<'a> {
        let is_unchanged = |&(byte, value): &(Byte, u8)| values(byte) == value;
        match self.known > TERMS_WORTH_A_BYTE * self.read.len()
            && self.numbers.len() < KEPT_NUMBERS
            && self.read.iter().all(is_unchanged)
        {
            true => self.go_on(terms, Assignment::single(values)),
            false => self.under(terms, Assignment::single(values)),
        }
    }

    /// The bytes on which the latest evaluation with one lane has depended, and their values.
    pub fn bytes_read(&self) -> &[(Byte, u8)] {
        &self.read
    }

    fn go_on<'a>(&'a mut self, terms: &'a Terms, assignment: Assignment<'a>) -> Evaluation<'a> {
        Evaluation {
            store: self,
            terms,
            assignment,
            depth: Depth::default(),
        }
    }
}

/// Evaluates any number of terms under one assignment, each shared subterm once.
pub(crate) struct Evaluation<'a> {
    store: &'a mut Evaluator,
    terms: &'a Terms,
    assignment: Assignment<'a>,
    depth: Depth,
}

impl Evaluation<'_> {
    /// The lanes in which every condition holds, as a bit mask.
    pub fn satisfying(&mut self, conditions: &[Term]) -> u64 {
        let mut lanes = mask(self.assignment.lanes as u32);
        for &condition in conditions {
            lanes &= match self.value(condition) {
                Value::Lanes(start) => {
                    let words = self.store.words.at(start, self.assignment.lanes).iter();
                    words.rev().fold(0, |lanes, word| lanes << 1 | word)
                }
                same => self.narrow_in(same, 0).wrapping_neg(),
            };
            if lanes == 0 {
                break;
            }
        }
        lanes
    }

    /// The value of a term of at most 64 bits.
    pub fn word(&mut self, term: Term, lane: usize) -> u64 {
        let value = self.value(term);
        self.narrow_in(value, lane)
    }

    pub fn number(&mut self, term: Term, lane: usize) -> BigUint {
        let value = self.value(term);
        self.wide_in(value, lane)
    }

    #[inline]
    fn narrow_in(&self, value: Value, lane: usize) -> u64 {
        match value {
            Value::Same(word) => word,
            Value::Lanes(start) => self.store.words.at(start + lane, 1)[0],
            _ => unreachable!("the term has at most 64 bits"),
        }
    }

    fn wide_in(&self, value: Value, lane: usize) -> BigUint {
        match value {
            Value::WideSame(at) => self.store.numbers[at].clone(),
            Value::WideLanes(start) => self.store.numbers[start + lane].clone(),
            _ => self.narrow_in(value, lane).into(),
        }
    }

    #[inline(always)]
    fn value(&mut self, term: Term) -> Value {
        match self.terms.op(term) {
            Op::Constant(word) if self.terms.width(term) <= 64 => Value::Same(word),
            _ => self
                .store
                .values
                .get(term)
                .unwrap_or_else(|| self.compute(term)),
        }
    }

    #[inline(always)]
    fn compute(&mut self, term: Term) -> Value {
        let value = match self.depth.enter() {
            true => self.deep_operation(term),
            false => self.operation(term),
        };
        self.depth.leave();
        value
    }

    #[inline(never)]
    fn deep_operation(&mut self, term: Term) -> Value {
        deep(|| self.operation(term))
    }

    #[inline(never)]
    fn operation(&mut self, term: Term) -> Value {
        const NONE: Value = Value::Same(0);
        let width = self.terms.width(term);
        let value = match self.terms.op(term) {
            Op::Byte(byte) => self.byte(byte),
            Op::Read(array, index) => self.read(array, index, width / 8),
            Op::ZeroExtend(a) if width <= 64 => self.value(a),
            Op::Ite(condition, a, b) => match self.value(condition) {
                Value::Same(condition) => self.value(if condition != 0 { a } else { b }),
                condition => {
                    let operands = [condition, self.value(a), self.value(b)];
                    self.apply(term, b, operands)
                }
            },
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if width == 1 => {
                match self.value(a) {
                    Value::Same(a) if (a == 1) == (op == BinaryOp::Or) => Value::Same(a),
                    Value::Same(_) => self.value(b),
                    a => {
                        let operands = [a, self.value(b), NONE];
                        self.apply(term, b, operands)
                    }
                }
            }
            Op::Binary(_, a, b)
            | Op::Equal(a, b)
            | Op::Concat(a, b)
            | Op::Less {
                left: a, right: b, ..
            } => {
                let operands = [self.value(a), self.value(b), NONE];
                self.apply(term, b, operands)
            }
            Op::Not(a)
            | Op::Unary(_, a)
            | Op::Extract(a, _)
            | Op::ZeroExtend(a)
            | Op::SignExtend(a) => {
                let operands = [self.value(a), NONE, NONE];
                self.apply(term, a, operands)
            }
            Op::Float(_, _, operands) => {
                let values = operands.map(|operand| self.value(operand));
                self.apply(term, operands[2], values)
            }
            _ => self.wide_constant(term),
        };
        self.store.values.insert(term, value);
        self.store.known += 1;
        self.store.work += 1;
        value
    }

    /// Applies the term's operation, whose last operand is `last`.
    #[inline(always)]
    fn apply(&mut self, term: Term, last: Term, operands: [Value; 3]) -> Value {
        let shape = Shape::of(self.terms, term, last);
        match operands {
            [Value::Same(a), Value::Same(b), Value::Same(c)] if shape.is_narrow() => {
                Value::Same(shape.dispatch([a, b, c]))
            }
            _ => self.apply_slowly(term, last, operands),
        }
    }

    #[inline(never)]
    fn apply_slowly(&mut self, term: Term, last: Term, operands: [Value; 3]) -> Value {
        let shape = Shape::of(self.terms, term, last);
        if !shape.is_narrow() {
            return self.wide(shape, self.terms.width(term), operands);
        }
        let operand = |at: usize| match operands[at] {
            Value::Same(word) => Operand::Same(word),
            Value::Lanes(start) => Operand::Lanes(start),
            _ => unreachable!("the operands have at most 64 bits"),
        };
        Value::Lanes(shape.dispatch(AcrossLanes {
            words: &mut self.store.words,
            lanes: self.assignment.lanes,
            operands: [operand(0), operand(1), operand(2)],
        }))
    }

    #[cold]
    fn wide_constant(&mut self, term: Term) -> Value {
        let number = self.terms.as_number(term);
        self.store
            .numbers
            .push(number.expect("only a bit-vector is evaluated"));
        Value::WideSame(self.store.numbers.len() - 1)
    }

    fn byte(&mut self, byte: Byte) -> Value {
        let Some(column) = self.assignment.column(byte) else {
            return Value::Same(self.other_byte(byte).into());
        };
        let (earlier, words) = self.store.words.grow(self.assignment.lanes);
        (words.iter_mut().zip(column)).for_each(|(word, &value)| *word = value.into());
        Value::Lanes(earlier.len())
    }

    fn other_byte(&mut self, byte: Byte) -> u8 {
        let value = (self.assignment.others)(byte);
        if self.assignment.lanes == 1 {
            self.store.read.push((byte, value));
        }
        value
    }

    #[inline(never)]
    fn read(&mut self, array: Term, index: Term, bytes: u32) -> Value {
        let (index, terms, lanes) = (self.value(index), self.terms, self.assignment.lanes);
        let table = match terms.op(array) {
            Op::Table(id) => Some(terms.bytes_of(id)),
            _ => None,
        };
        let mut read_in = |lane: usize| {
            let start = self.narrow_in(index, lane) as u32;
            match table {
                Some(table) => table_word(table, start, bytes),
                None => (0..bytes).fold(0, |word, offset| {
                    word | self.element(array, start.wrapping_add(offset), lane) << (8 * offset)
                }),
            }
        };
        if lanes == 1 || (table.is_some() && matches!(index, Value::Same(_))) {
            return Value::Same(read_in(0));
        }
        let mut words = [0; LANES];
        let words = &mut words[..lanes];
        (words.iter_mut().enumerate()).for_each(|(lane, word)| *word = read_in(lane));
        self.store.work += words.len() as u64 / 16;
        self.narrow_value(words)
    }

    fn element(&mut self, array: Term, position: u32, lane: usize) -> u64 {
        match self.terms.op(array) {
            _ if position >= self.terms.width(array) => 0,
            Op::Cells(id) => self.word(self.terms.cells_of(id)[position as usize], lane),
            Op::Input(ordinal) => {
                let byte = Byte::input(ordinal, position);
                let in_lane = self.assignment.column(byte).map(|column| column[lane]);
                in_lane.unwrap_or_else(|| self.other_byte(byte)).into()
            }
            op => unreachable!("{op:?} is not read by element"),
        }
    }

    fn narrow_value(&mut self, words: &[u64]) -> Value {
        if words.iter().all(|&word| word == words[0]) {
            return Value::Same(words[0]);
        }
        let (earlier, copy) = self.store.words.grow(words.len());
        copy.copy_from_slice(words);
        Value::Lanes(earlier.len())
    }

    #[cold]
    fn wide(&mut self, shape: Shape, width: u32, operands: [Value; 3]) -> Value {
        let same = operands
            .iter()
            .all(|value| matches!(value, Value::Same(_) | Value::WideSame(_)));
        let lanes = if same { 1 } else { self.assignment.lanes };
        self.store.work += 4 * lanes as u64;
        let results =
            (0..lanes).map(|lane| shape.wide(&operands.map(|value| self.wide_in(value, lane))));
        if width <= 64 {
            let words: Vec<_> = results
                .map(|number| number.iter_u64_digits().next().unwrap_or(0))
                .collect();
            return self.narrow_value(&words);
        }
        let (start, results) = (self.store.numbers.len(), results.collect::<Vec<_>>());
        self.store.numbers.extend(results);
        if same {
            Value::WideSame(start)
        } else {
            Value::WideLanes(start)
        }
    }
}
