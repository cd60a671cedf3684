//! Evaluates terms under up to 64 assignments at once, one in each lane.
//!
//! A subterm that is the same in every lane is computed once, so one lane is a plain evaluator.

use num_bigint::BigUint;

use super::integer::{Kernel, Shape, mask};
use super::positions::table_word;
use crate::deep;
use crate::term::{Byte, Op, SideTable, Term, Terms};

pub(crate) const LANES: usize = 64;

/// The lane storage, in words, that is kept from one assignment to the next.
const KEPT_WORDS: usize = 1 << 20;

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
    words: Vec<u64>,
    numbers: Vec<BigUint>,
    /// Operations evaluated so far, weighted by their cost.
    pub work: u64,
}

impl Evaluator {
    pub fn under<'a>(&'a mut self, terms: &'a Terms, assignment: Assignment<'a>) -> Evaluation<'a> {
        self.values.clear();
        self.words.clear();
        self.words.shrink_to(KEPT_WORDS);
        self.numbers.clear();
        Evaluation {
            store: self,
            terms,
            assignment,
        }
    }
}

/// Evaluates any number of terms under one assignment, each shared subterm once.
pub(crate) struct Evaluation<'a> {
    store: &'a mut Evaluator,
    terms: &'a Terms,
    assignment: Assignment<'a>,
}

impl Evaluation<'_> {
    /// The lanes in which every condition holds, as a bit mask.
    pub fn satisfying(&mut self, conditions: &[Term]) -> u64 {
        let mut lanes = mask(self.assignment.lanes as u32);
        for &condition in conditions {
            lanes &= match self.value(condition) {
                Value::Lanes(start) => {
                    let words = self.store.words[start..][..self.assignment.lanes].iter();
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
            Value::Lanes(start) => self.store.words[start + lane],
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

    #[inline]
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

    fn compute(&mut self, term: Term) -> Value {
        let value = deep(|| self.operation(term));
        self.store.values.insert(term, value);
        self.store.work += 1;
        value
    }

    #[inline]
    fn operation(&mut self, term: Term) -> Value {
        let (op, width) = (self.terms.op(term), self.terms.width(term));
        match op {
            Op::Constant(_) | Op::LargeConstant(_) => {
                self.store.numbers.extend(self.terms.as_number(term));
                return Value::WideSame(self.store.numbers.len() - 1);
            }
            Op::Byte(byte) => return self.byte(byte),
            Op::Read(array, index) => return self.read(array, index, width / 8),
            Op::Ite(condition, a, b) => {
                if let Value::Same(condition) = self.value(condition) {
                    return self.value(if condition != 0 { a } else { b });
                }
            }
            Op::ZeroExtend(a) if width <= 64 => return self.value(a),
            _ => {}
        }
        let (mut operands, mut count) = ([Value::Same(0); 3], 0);
        op.for_each(|operand| {
            operands[count] = self.value(operand);
            count += 1;
        });
        let shape = Shape::new(self.terms, op, width);
        if !shape.is_narrow() {
            return self.wide(shape, width, operands);
        }
        if let [Value::Same(a), Value::Same(b), Value::Same(c)] = operands {
            return Value::Same(shape.narrow([a, b, c]));
        }
        shape.dispatch(AcrossLanes {
            words: &mut self.store.words,
            lanes: self.assignment.lanes,
            operands,
        })
    }

    fn byte(&mut self, byte: Byte) -> Value {
        let Some(column) = self.assignment.column(byte) else {
            return Value::Same((self.assignment.others)(byte).into());
        };
        let start = self.store.words.len();
        self.store.words.extend(
            column[..self.assignment.lanes]
                .iter()
                .map(|&value| u64::from(value)),
        );
        Value::Lanes(start)
    }

    fn read(&mut self, array: Term, index: Term, bytes: u32) -> Value {
        let (index, terms) = (self.value(index), self.terms);
        let mut words = [0; LANES];
        let words = &mut words[..self.assignment.lanes];
        for (lane, word) in words.iter_mut().enumerate() {
            let start = self.narrow_in(index, lane) as u32;
            *word = match terms.op(array) {
                Op::Table(id) => table_word(terms.bytes_of(id), start, bytes),
                _ => (0..bytes).fold(0, |word, offset| {
                    word | self.element(array, start.wrapping_add(offset), lane) << (8 * offset)
                }),
            };
        }
        self.store.work += words.len() as u64 / 16;
        self.narrow_value(words)
    }

    fn element(&mut self, array: Term, position: u32, lane: usize) -> u64 {
        match self.terms.op(array) {
            _ if position >= self.terms.width(array) => 0,
            Op::Cells(id) => self.word(self.terms.cells_of(id)[position as usize], lane),
            Op::Input(ordinal) => {
                let byte = Byte::input(ordinal, position);
                let column = self.assignment.column(byte);
                column
                    .map_or_else(|| (self.assignment.others)(byte), |column| column[lane])
                    .into()
            }
            op => unreachable!("{op:?} is not read by element"),
        }
    }

    fn narrow_value(&mut self, words: &[u64]) -> Value {
        if words.iter().all(|&word| word == words[0]) {
            return Value::Same(words[0]);
        }
        self.store.words.extend_from_slice(words);
        Value::Lanes(self.store.words.len() - words.len())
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

/// Runs an operation in every lane, in loops that the compiler can vectorise.
struct AcrossLanes<'a> {
    words: &'a mut Vec<u64>,
    lanes: usize,
    operands: [Value; 3],
}

impl Kernel for AcrossLanes<'_> {
    type Output = Value;

    #[inline(never)]
    fn run(self, function: impl Fn(u64, u64, u64) -> u64) -> Value {
        let AcrossLanes {
            words,
            lanes,
            operands,
        } = self;
        if let [Value::Lanes(a), Value::Same(b), Value::Same(c)] = operands {
            let start = words.len();
            words.extend_from_within(a..a + lanes);
            words[start..]
                .iter_mut()
                .for_each(|word| *word = function(*word, b, c));
            return Value::Lanes(start);
        }
        let mut spread = |value| match value {
            Value::Same(word) => {
                words.resize(words.len() + lanes, word);
                words.len() - lanes
            }
            Value::Lanes(start) => start,
            _ => unreachable!("the operands have at most 64 bits"),
        };
        let (a, b) = (spread(operands[0]), spread(operands[1]));
        let start = words.len();
        match operands[2] {
            Value::Lanes(c) => words.extend_from_within(c..c + lanes),
            Value::Same(c) => words.resize(start + lanes, c),
            _ => unreachable!("the operands have at most 64 bits"),
        }
        let (inputs, results) = words.split_at_mut(start);
        for ((result, &a), &b) in results.iter_mut().zip(&inputs[a..]).zip(&inputs[b..]) {
            *result = function(a, b, *result);
        }
        Value::Lanes(start)
    }
}
