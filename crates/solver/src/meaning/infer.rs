//! The facts about an operation's result that follow from the facts about its operands.
//!
//! Soundness: whenever the operands' facts allow some values, the result's allow what they give.

use super::facts::{Facts, Interval};
use super::integer::{Shape, mask, sign_bit};
use super::positions::table_word;
use crate::term::{BinaryOp, Op, Term, Terms, UnaryOp};

/// The most elements of an array that are scanned to describe a read.
const SCAN_LIMIT: u64 = 1024;

pub(crate) fn infer(terms: &Terms, op: Op, width: u32, mut of: impl FnMut(Term) -> Facts) -> Facts {
    if width > 64
        || matches!(
            op,
            Op::Input(_) | Op::Write(..) | Op::Copy(..) | Op::Fill(..)
        )
    {
        return Facts::any(64);
    }
    if !Shape::new(terms, op, width).is_narrow() {
        return Facts::any(width);
    }
    let decided = |answer: bool| Facts::exactly(answer.into(), 1);
    match op {
        Op::Constant(value) => Facts::exactly(value, width),
        Op::Not(a) => not(of(a), width),
        Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros, _) => {
            Facts::new(
                width,
                Interval {
                    low: 0,
                    span: width.into(),
                },
                0,
                0,
            )
        }
        Op::Binary(binary_op, a, b) => {
            let (a, b) = (of(a), of(b));
            match (a.value(), b.value()) {
                (Some(a), Some(b)) => {
                    Facts::exactly(Shape::new(terms, op, width).narrow([a, b, 0]), width)
                }
                _ => binary(binary_op, a, b, width),
            }
        }
        Op::Equal(a, b) => match (terms.width(a), of(a), of(b)) {
            (width, a, b) if a.excludes(b, width) => decided(false),
            (_, a, b) if a.value().is_some() && a.value() == b.value() => decided(true),
            _ => Facts::any(1),
        },
        Op::Less {
            signed,
            left,
            right,
        } => {
            let width = terms.width(left);
            match (
                of(left).extremes(signed, width),
                of(right).extremes(signed, width),
            ) {
                (left, right) if left.1 < right.0 => decided(true),
                (left, right) if left.0 >= right.1 => decided(false),
                _ => Facts::any(1),
            }
        }
        Op::Ite(condition, a, b) => match of(condition).value() {
            Some(0) => of(b),
            Some(_) => of(a),
            None => of(a).join(of(b), width),
        },
        Op::Extract(a, low) => {
            let Facts {
                interval,
                zeros,
                ones,
            } = of(a);
            let end = (u128::from(interval.low) + u128::from(interval.span)) >> low;
            let interval = Interval::covering((interval.low >> low).into(), end as i128);
            Facts::new(width, interval, zeros >> low, ones >> low)
        }
        Op::Concat(high, low) => {
            let (shift, high, low) = (terms.width(low), of(high), of(low));
            let (min, max) = low.unsigned(shift);
            let interval = Interval {
                low: high.interval.low << shift | min,
                span: high.interval.span << shift | (max - min),
            };
            Facts::new(
                width,
                interval,
                high.zeros << shift | low.zeros,
                high.ones << shift | low.ones,
            )
        }
        Op::ZeroExtend(a) | Op::SignExtend(a) => {
            let (signed, from, a) = (matches!(op, Op::SignExtend(_)), terms.width(a), of(a));
            let (min, max) = a.extremes(signed, from);
            Facts::new(width, Interval::covering(min, max), a.zeros, a.ones)
        }
        Op::Float(_, _, operands) => match operands.map(|operand| of(operand).value()) {
            [Some(a), Some(b), Some(c)] => {
                Facts::exactly(Shape::new(terms, op, width).narrow([a, b, c]), width)
            }
            _ => Facts::any(width),
        },
        Op::Read(array, index) => read(terms, array, of(index), width),
        _ => Facts::any(width),
    }
}

fn not(a: Facts, width: u32) -> Facts {
    let low = !a.interval.low.wrapping_add(a.interval.span) & mask(width);
    Facts {
        interval: Interval { low, ..a.interval },
        zeros: a.ones,
        ones: a.zeros,
    }
}

fn binary(op: BinaryOp, a: Facts, b: Facts, width: u32) -> Facts {
    let ((a_min, a_max), (b_min, b_max)) = (a.unsigned(width), b.unsigned(width));
    let range = |min, max| Interval::between(min, max, width);
    let only = |interval| Facts::new(width, interval, 0, 0);
    let shift = |amount: u64| amount.min(width.into()) as u32;
    let shift_right = |value: u64, amount| value.checked_shr(shift(amount)).unwrap_or(0);
    match op {
        BinaryOp::Add => add(a, b, 0, width),
        BinaryOp::Sub => add(a, not(b, width), 1, width),
        BinaryOp::Mul => multiply(a, b, width),
        BinaryOp::UDiv if b_min > 0 => only(range(a_min / b_max, a_max / b_min)),
        // Division by zero gives all ones, which is next to zero.
        BinaryOp::UDiv => only(Interval::covering(-1, a_max.into())),
        BinaryOp::URem if b_min > 0 => only(range(0, a_max.min(b_max - 1))),
        BinaryOp::URem => only(range(0, a_max)),
        BinaryOp::SDiv | BinaryOp::SRem => only(signed_division(op, a, b, width)),
        BinaryOp::And => Facts::new(
            width,
            range(0, a_max.min(b_max)),
            a.zeros | b.zeros,
            a.ones & b.ones,
        ),
        BinaryOp::Or => {
            let interval = range(
                a_min.max(b_min),
                a_max.saturating_add(b_max).min(mask(width)),
            );
            Facts::new(width, interval, a.zeros & b.zeros, a.ones | b.ones)
        }
        BinaryOp::Xor => {
            let (same, different) = (
                a.zeros & b.zeros | a.ones & b.ones,
                a.zeros & b.ones | a.ones & b.zeros,
            );
            Facts::new(width, Interval::ALL, same, different)
        }
        BinaryOp::Shl if b_max < width.into() => {
            let factor = Facts::new(width, range(1 << b_min, 1 << b_max), (1 << b_min) - 1, 0);
            multiply(a, factor, width)
        }
        BinaryOp::Shl => Facts::new(width, Interval::ALL, low_bits(a.trailing_zeros()), 0),
        BinaryOp::LShr => only(range(shift_right(a_min, b_max), shift_right(a_max, b_min))),
        BinaryOp::AShr => {
            let (min, max) = a.extremes(true, width);
            let (near, far) = (shift(b_min), shift(b_max));
            only(Interval::covering(
                (min >> near).min(min >> far),
                (max >> near).max(max >> far),
            ))
        }
    }
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.checked_shl(count).unwrap_or(0)
}

fn add(a: Facts, b: Facts, carry: u64, width: u32) -> Facts {
    let interval = Interval {
        low: a
            .interval
            .low
            .wrapping_add(b.interval.low)
            .wrapping_add(carry),
        span: a.interval.span.saturating_add(b.interval.span),
    };
    // Carries are monotonic, so one is known where the least and the greatest sum agree on it.
    let sum = |a: u64, b: u64| a.wrapping_add(b).wrapping_add(carry);
    let (least, greatest) = (sum(a.ones, b.ones), sum(!a.zeros, !b.zeros));
    let known = (a.zeros | a.ones) & (b.zeros | b.ones) & !(least ^ greatest);
    Facts::new(width, interval, !least & known, least & known)
}

fn multiply(a: Facts, b: Facts, width: u32) -> Facts {
    let hull = |signed| {
        let (a, b) = (a.extremes(signed, width), b.extremes(signed, width));
        if !signed {
            return a
                .1
                .checked_mul(b.1)
                .map_or(Interval::ALL, |max| Interval::covering(a.0 * b.0, max));
        }
        let [p, q, r, s] = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
        Interval::covering(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
    };
    let non_negative = a.zeros & b.zeros & sign_bit(width) != 0;
    let interval = if non_negative {
        hull(false)
    } else {
        hull(false).smaller(hull(true))
    };
    if let Some(factor) = b.value().filter(|factor| factor.is_power_of_two()) {
        let shift = factor.ilog2();
        return Facts::new(
            width,
            interval,
            a.zeros << shift | (factor - 1),
            a.ones << shift,
        );
    }
    let known = low_bits(((a.zeros | a.ones) & (b.zeros | b.ones)).trailing_ones());
    let product = a.ones.wrapping_mul(b.ones);
    let zeros = !product & known | low_bits(a.trailing_zeros() + b.trailing_zeros());
    Facts::new(width, interval, zeros, product & known)
}

fn signed_division(op: BinaryOp, a: Facts, b: Facts, width: u32) -> Interval {
    let ((min, max), divisor) = (a.extremes(true, width), b.extremes(true, width));
    let never_zero = divisor.0 > 0 || divisor.1 < 0;
    if op == BinaryOp::SRem {
        let limit = if never_zero {
            divisor.0.abs().max(divisor.1.abs()) - 1
        } else {
            i128::MAX
        };
        return Interval::covering(min.clamp(-limit, 0), max.clamp(0, limit));
    }
    if !never_zero {
        let limit = min.abs().max(max.abs()).max(1);
        return Interval::covering(-limit, limit);
    }
    let [p, q, r, s] = [
        min / divisor.0,
        min / divisor.1,
        max / divisor.0,
        max / divisor.1,
    ];
    Interval::covering(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
}

fn read(terms: &Terms, array: Term, index: Facts, width: u32) -> Facts {
    let stride = 1 << index.trailing_zeros().min(16);
    if index.interval.span / stride > SCAN_LIMIT {
        return Facts::any(width);
    }
    let first = index.interval.low.next_multiple_of(stride);
    let starts = (first..=index.interval.low + index.interval.span)
        .step_by(stride as usize)
        .map(|start| start as u32);
    let facts = match terms.op(array) {
        Op::Table(id) => {
            let words = starts.map(|start| table_word(terms.bytes_of(id), start, width / 8));
            let (mut min, mut max, mut zeros, mut ones) = (u64::MAX, 0, u64::MAX, u64::MAX);
            for word in words {
                (min, max, zeros, ones) =
                    (min.min(word), max.max(word), zeros & !word, ones & word);
            }
            (min <= max).then(|| Facts::new(width, Interval::between(min, max, width), zeros, ones))
        }
        Op::Cells(id) if width == 8 => starts
            .map(|start| terms.cells_of(id).get(start as usize))
            .map(|cell| cell.map_or(Facts::exactly(0, 8), |&cell| terms.facts(cell)))
            .try_fold(None, |all: Option<Facts>, cell| {
                let all = all.map_or(cell, |all| all.join(cell, 8));
                (all != Facts::any(8)).then_some(Some(all))
            })
            .flatten(),
        _ => None,
    };
    facts.unwrap_or(Facts::any(width))
}
