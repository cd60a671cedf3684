//! Local search that works backward from a condition that fails.
//!
//! Each move picks such a condition, and pushes the value that it needs down to the bytes, undoing
//! one operation at a time with the other operand held still. That solves at once what no amount of
//! guessing would, such as a stored checksum. A move is only a proposal: evaluation judges it.

use fastrand::Rng;
use smallvec::SmallVec;

use super::problem::value_in;
use super::repair_float::operand_for;
use super::{Model, Problem};
use crate::meaning::{
    Assignment, Estimate, Evaluation, Evaluator, inverse, mask, reachable, table_word, to_signed,
};
use crate::path::Path;
use crate::term::{BinaryOp, Byte, Op, Term, Terms};

/// The most operations that one move undoes.
const STEPS: usize = 200;

/// The most table entries that are searched for a wanted value.
const SCANNED: usize = 1024;

/// A model, if one is within `moves` moves of the problem's present values, and the moves that it took.
/// It gives up when the evaluator's work passes `last_work`.
pub(super) fn repair(
    terms: &Terms,
    path: &Path,
    problem: &Problem,
    evaluator: &mut Evaluator,
    estimate: &mut Estimate,
    moves: usize,
    last_work: u64,
) -> Option<(Model, usize)> {
    let (mut model, mut random) = (problem.model(), Rng::with_seed(0));
    for made in 0..moves {
        if evaluator.work > last_work {
            break;
        }
        let values = |byte| value_in(&model, path, byte);
        let mut evaluation = evaluator.under(terms, Assignment::single(&values));
        let failing = problem
            .conditions
            .iter()
            .copied()
            .filter(|&condition| evaluation.word(condition, 0) == 0);
        let failing: SmallVec<[Term; 8]> = failing.collect();
        let Some(condition) = random.choice(failing) else {
            return Some((model, made));
        };
        let mut step = Move {
            terms,
            evaluation,
            estimate,
            random: &mut random,
            wishes: SmallVec::new(),
            changes: SmallVec::new(),
        };
        step.wishes.push((condition, 1));
        for (byte, wanted) in step.run() {
            let domain = problem.domain(byte);
            match model.binary_search_by_key(&byte, |entry| entry.0) {
                Ok(at) if domain.contains(wanted) => model[at].1 = wanted,
                Ok(at) => model[at].1 = domain.member(random.u8(..)),
                Err(at) if problem.has_wide_read => model.insert(at, (byte, wanted)),
                Err(_) => {}
            }
        }
    }
    None
}

struct Move<'a, 'b, 'c> {
    terms: &'a Terms,
    evaluation: Evaluation<'a>,
    estimate: &'b mut Estimate<'c>,
    random: &'b mut Rng,
    /// Terms, and the values that they should take.
    wishes: SmallVec<[(Term, u64); 8]>,
    changes: SmallVec<[(Byte, u8); 8]>,
}

impl Move<'_, '_, '_> {
    fn run(mut self) -> SmallVec<[(Byte, u8); 8]> {
        for _ in 0..STEPS {
            let Some((term, wanted)) = self.wishes.pop() else {
                break;
            };
            let mut narrow = self.terms.width(term) <= 64;
            if !matches!(self.terms.op(term), Op::Read(..)) {
                self.terms
                    .op(term)
                    .for_each(|operand| narrow &= self.terms.width(operand) <= 64);
            }
            if narrow && self.value(term) != wanted {
                self.undo(term, wanted);
            }
        }
        self.changes
    }

    fn value(&mut self, term: Term) -> u64 {
        self.evaluation.word(term, 0)
    }

    fn wish(&mut self, term: Term, value: u64) {
        self.wishes
            .push((term, value & mask(self.terms.width(term))));
    }

    fn is_fixed(&mut self, term: Term) -> bool {
        self.estimate.facts(term).value().is_some()
    }

    /// Picks an operand to change. Returns it, the other's value, and whether it is the left one.
    fn pick(&mut self, left: Term, right: Term) -> (Term, u64, bool) {
        let is_left = self.is_fixed(right) || (!self.is_fixed(left) && self.random.bool());
        let (changed, kept) = if is_left {
            (left, right)
        } else {
            (right, left)
        };
        (changed, self.value(kept), is_left)
    }

    fn undo(&mut self, term: Term, wanted: u64) {
        let terms = self.terms;
        match terms.op(term) {
            Op::Byte(byte) => self.changes.push((byte, wanted as u8)),
            Op::Not(a) => self.wish(a, !wanted),
            Op::ZeroExtend(a) | Op::SignExtend(a) => self.wish(a, wanted),
            Op::Extract(a, low) => {
                let others = self.value(a) & !(mask(terms.width(term)) << low);
                self.wish(a, others | wanted << low);
            }
            Op::Concat(high, low) => {
                self.wish(high, wanted >> terms.width(low));
                self.wish(low, wanted);
            }
            Op::Ite(condition, then, otherwise) => {
                let holds = self.value(condition);
                let (taken, other) = if holds == 1 {
                    (then, otherwise)
                } else {
                    (otherwise, then)
                };
                if self.is_fixed(taken) || self.random.bool() {
                    self.wish(condition, holds ^ 1);
                    self.wish(other, wanted);
                } else {
                    self.wish(taken, wanted);
                }
            }
            Op::Float(format, op, [a, b, _]) => {
                let (changed, other, is_left) = self.pick(a, b);
                let wanted = (wanted, terms.width(term));
                if let Some(value) = operand_for(op, format, wanted, (other, is_left), self.random)
                {
                    self.wish(changed, value);
                }
            }
            Op::Equal(a, b) => {
                let (changed, other, _) = self.pick(a, b);
                let flip = if wanted == 1 {
                    0
                } else {
                    1 << self.random.u32(..terms.width(a).min(16))
                };
                self.wish(changed, other ^ flip);
            }
            Op::Less {
                signed,
                left,
                right,
            } => self.undo_less(signed, left, right, wanted == 1),
            Op::Binary(op, a, b) => self.undo_binary(op, a, b, wanted),
            Op::Read(array, index) => self.undo_read(array, index, terms.width(term) / 8, wanted),
            _ => {}
        }
    }

    fn undo_less(&mut self, signed: bool, left: Term, right: Term, holds: bool) {
        let (width, (changed, other, is_left)) = (self.terms.width(left), self.pick(left, right));
        let other: i128 = match signed {
            true => to_signed(other, width).into(),
            false => other.into(),
        };
        let (min, max) = self.estimate.facts(changed).extremes(signed, width);
        let (near, far) = if is_left == holds {
            ((other - i128::from(holds)).clamp(min, max), min)
        } else {
            ((other + i128::from(holds)).clamp(min, max), max)
        };
        // The nearest value disturbs least, but only a gap leaves room for other terms in between.
        let distance = if self.random.bool() {
            0
        } else {
            (far - near) >> self.random.u32(1..=width)
        };
        self.wish(changed, (near + distance) as u64);
    }

    fn undo_binary(&mut self, op: BinaryOp, a: Term, b: Term, wanted: u64) {
        let (changed, other, is_left) = self.pick(a, b);
        let (present, kept) = (self.value(changed), if is_left { b } else { a });
        let shift = other.min(64) as u32;
        let value = match op {
            BinaryOp::Add => wanted.wrapping_sub(other),
            BinaryOp::Sub if is_left => wanted.wrapping_add(other),
            BinaryOp::Sub => other.wrapping_sub(wanted),
            BinaryOp::Xor => wanted ^ other,
            BinaryOp::And => {
                self.wish(kept, other | wanted);
                present & !other | wanted
            }
            BinaryOp::Or => {
                self.wish(kept, other & wanted);
                (present | !other) & wanted
            }
            BinaryOp::Mul if other == 0 => return self.wish(kept, 1),
            BinaryOp::Mul => {
                let zeros = other.trailing_zeros();
                (wanted >> zeros).wrapping_mul(inverse(other >> zeros))
            }
            _ if !is_left => self.random.u64(..u64::from(self.terms.width(a))),
            BinaryOp::UDiv | BinaryOp::SDiv => wanted.wrapping_mul(other),
            BinaryOp::URem => {
                (present - present.checked_rem(other).unwrap_or(present)).wrapping_add(wanted)
            }
            BinaryOp::SRem => wanted,
            BinaryOp::Shl => wanted.unbounded_shr(shift),
            BinaryOp::LShr | BinaryOp::AShr => wanted.unbounded_shl(shift),
        };
        self.wish(changed, value);
    }

    fn undo_read(&mut self, array: Term, index: Term, bytes: u32, wanted: u64) {
        let (terms, start) = (self.terms, self.value(index) as u32);
        let elements = (start..terms.width(array))
            .zip(wanted.to_le_bytes())
            .take(bytes as usize);
        match terms.op(array) {
            Op::Table(id) => {
                let stride = 1 << terms.facts(index).trailing_zeros().min(16);
                let starts = reachable(terms, array, index, bytes)
                    .step_by(stride)
                    .take(SCANNED);
                let matching: SmallVec<[u32; 16]> = starts
                    .filter(|&start| table_word(terms.bytes_of(id), start, bytes) == wanted)
                    .collect();
                if let Some(start) = self.random.choice(matching) {
                    self.wish(index, start.into());
                }
            }
            Op::Cells(id) => elements.for_each(|(position, value)| {
                self.wish(terms.cells_of(id)[position as usize], value.into())
            }),
            Op::Input(ordinal) => self
                .changes
                .extend(elements.map(|(position, value)| (Byte::input(ordinal, position), value))),
            _ => {}
        }
    }
}
