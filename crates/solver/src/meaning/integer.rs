//! The value of each operation: in a machine word up to 64 bits, and in a big integer beyond.
//!
//! Values are unsigned, with no bit set above their width.

use num_bigint::{BigInt, BigUint, Sign};

use super::float;
use crate::term::{BinaryOp, Op, Term, Terms, UnaryOp};

/// The low `width` bits, for a width from 1 to 64.
#[inline]
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

#[inline]
pub(crate) fn sign_bit(width: u32) -> u64 {
    1 << (width - 1)
}

#[inline]
pub(crate) fn to_signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

/// The multiplicative inverse of an odd number. Each of Newton's steps doubles the correct bits.
pub(crate) fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| {
        guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess)))
    })
}

pub(crate) fn wide_mask(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

pub(super) fn wide_to_signed(value: &BigUint, width: u32) -> BigInt {
    let unsigned = BigInt::from(value.clone());
    if value.bit(u64::from(width) - 1) {
        unsigned - (BigInt::from(1) << width)
    } else {
        unsigned
    }
}

pub(super) fn wide_from_signed(value: BigInt, width: u32) -> BigUint {
    (value & BigInt::from(wide_mask(width))).into_parts().1
}

/// Applies an operation's function to operands, so that one dispatch can serve a whole loop.
pub(super) trait Kernel {
    type Output;
    fn run(self, function: impl Fn(u64, u64, u64) -> u64) -> Self::Output;
}

impl Kernel for [u64; 3] {
    type Output = u64;

    #[inline(always)]
    fn run(self, function: impl Fn(u64, u64, u64) -> u64) -> u64 {
        function(self[0], self[1], self[2])
    }
}

/// An operation on bit-vectors, with the widths that its value depends on.
#[derive(Copy, Clone)]
pub(crate) struct Shape {
    op: Op,
    width: u32,
    /// The width of the last operand.
    operand: u32,
}

impl Shape {
    #[inline]
    pub fn new(terms: &Terms, op: Op, width: u32) -> Shape {
        let mut last = None;
        op.for_each(|operand| last = Some(operand));
        Shape {
            op,
            width,
            operand: last.map_or(width, |last| terms.width(last)),
        }
    }

    /// Of a term whose last operand is known.
    #[inline(always)]
    pub fn of(terms: &Terms, term: Term, last: Term) -> Shape {
        Shape {
            op: terms.op(term),
            width: terms.width(term),
            operand: terms.width(last),
        }
    }

    /// Whether the operands and the result all fit machine words.
    #[inline]
    pub fn is_narrow(self) -> bool {
        self.width.max(self.operand) <= 64
    }

    pub fn narrow(self, operands: [u64; 3]) -> u64 {
        self.dispatch(operands)
    }

    #[inline(always)]
    pub(super) fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        let Shape { op, width, operand } = self;
        let all = mask(width);
        let signed = move |value| to_signed(value, operand);
        let limit = u64::from(width);
        match op {
            Op::Not(_) => kernel.run(|a, _, _| !a & all),
            Op::Unary(op, _) => kernel.run(|a, _, _| match op {
                UnaryOp::CountOnes => a.count_ones().into(),
                UnaryOp::LeadingZeros => (a.leading_zeros() - (64 - width)).into(),
                UnaryOp::TrailingZeros => a.trailing_zeros().min(width).into(),
                UnaryOp::ReverseBits => a.reverse_bits() >> (64 - width),
                UnaryOp::SwapBytes => unreachable!("swaps become concatenations"),
            }),
            Op::Binary(op, ..) => match op {
                BinaryOp::Add => kernel.run(|a, b, _| a.wrapping_add(b) & all),
                BinaryOp::Sub => kernel.run(|a, b, _| a.wrapping_sub(b) & all),
                BinaryOp::Mul => kernel.run(|a, b, _| a.wrapping_mul(b) & all),
                BinaryOp::UDiv => kernel.run(|a, b, _| a.checked_div(b).unwrap_or(all)),
                BinaryOp::URem => kernel.run(|a, b, _| a.checked_rem(b).unwrap_or(a)),
                BinaryOp::SDiv => kernel.run(|a, b, _| match b {
                    0 if signed(a) < 0 => 1,
                    0 => all,
                    _ => signed(a).wrapping_div(signed(b)) as u64 & all,
                }),
                BinaryOp::SRem => kernel.run(|a, b, _| match b {
                    0 => a,
                    _ => signed(a).wrapping_rem(signed(b)) as u64 & all,
                }),
                BinaryOp::And => kernel.run(|a, b, _| a & b),
                BinaryOp::Or => kernel.run(|a, b, _| a | b),
                BinaryOp::Xor => kernel.run(|a, b, _| a ^ b),
                BinaryOp::Shl => kernel.run(|a, b, _| if b < limit { a << b & all } else { 0 }),
                BinaryOp::LShr => kernel.run(|a, b, _| if b < limit { a >> b } else { 0 }),
                BinaryOp::AShr => kernel.run(|a, b, _| (signed(a) >> b.min(63)) as u64 & all),
            },
            Op::Equal(..) => kernel.run(|a, b, _| (a == b).into()),
            Op::Less { signed: false, .. } => kernel.run(|a, b, _| (a < b).into()),
            Op::Less { .. } => kernel.run(|a, b, _| (signed(a) < signed(b)).into()),
            Op::Ite(..) => kernel.run(|condition, a, b| if condition != 0 { a } else { b }),
            Op::Extract(_, low) => kernel.run(|a, _, _| a >> low & all),
            Op::Concat(..) => kernel.run(|high, low, _| high << operand | low),
            Op::ZeroExtend(_) => kernel.run(|a, _, _| a),
            Op::SignExtend(_) => kernel.run(|a, _, _| signed(a) as u64 & all),
            Op::Float(format, op, _) => {
                kernel.run(|a, b, c| float::narrow(op, format, operand, [a, b, c]))
            }
            _ => unreachable!("{op:?} is not a function of bit-vectors"),
        }
    }

    pub fn wide(self, operands: &[BigUint; 3]) -> BigUint {
        let Shape { op, width, operand } = self;
        let [a, b, c] = operands;
        let signed = |value| wide_to_signed(value, operand);
        match op {
            Op::Not(_) => a ^ wide_mask(width),
            Op::Unary(op, _) => match op {
                UnaryOp::CountOnes => a.count_ones().into(),
                UnaryOp::LeadingZeros => (u64::from(width) - a.bits()).into(),
                UnaryOp::TrailingZeros => a.trailing_zeros().unwrap_or(width.into()).into(),
                UnaryOp::ReverseBits => {
                    let mut reversed = BigUint::ZERO;
                    for bit in 0..a.bits() {
                        reversed.set_bit(u64::from(width) - 1 - bit, a.bit(bit));
                    }
                    reversed
                }
                UnaryOp::SwapBytes => unreachable!("swaps become concatenations"),
            },
            Op::Binary(op, ..) => wide_binary(op, width, a, b),
            Op::Equal(..) => (a == b).into(),
            Op::Less { signed: false, .. } => (a < b).into(),
            Op::Less { .. } => (signed(a) < signed(b)).into(),
            Op::Ite(..) => if a.bit(0) { b } else { c }.clone(),
            Op::Extract(_, low) => (a >> low) & wide_mask(width),
            Op::Concat(..) => a << operand | b,
            Op::ZeroExtend(_) => a.clone(),
            Op::SignExtend(_) => wide_from_signed(signed(a), width),
            Op::Float(format, op, _) => float::wide(op, format, operand, operands),
            _ => unreachable!("{op:?} is not a function of bit-vectors"),
        }
    }
}

fn wide_binary(op: BinaryOp, width: u32, a: &BigUint, b: &BigUint) -> BigUint {
    let signed = |value| wide_to_signed(value, width);
    let shift = u32::try_from(b).map_or(width, |shift| shift.min(width));
    let by_zero = b.bits() == 0;
    match op {
        BinaryOp::Add => (a + b) & wide_mask(width),
        BinaryOp::Sub => wide_from_signed(signed(a) - signed(b), width),
        BinaryOp::Mul => (a * b) & wide_mask(width),
        BinaryOp::SDiv if by_zero && signed(a).sign() == Sign::Minus => 1u8.into(),
        BinaryOp::UDiv | BinaryOp::SDiv if by_zero => wide_mask(width),
        BinaryOp::URem | BinaryOp::SRem if by_zero => a.clone(),
        BinaryOp::UDiv => a / b,
        BinaryOp::URem => a % b,
        BinaryOp::SDiv => wide_from_signed(signed(a) / signed(b), width),
        BinaryOp::SRem => wide_from_signed(signed(a) % signed(b), width),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => (a << shift) & wide_mask(width),
        BinaryOp::LShr => a >> shift,
        BinaryOp::AShr => wide_from_signed(signed(a) >> shift, width),
    }
}
