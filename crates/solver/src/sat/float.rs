//! Circuits for floating-point operations: each computes an exact result and rounds it once.

use super::circuit::{Bit, Circuit};
use super::float_format::{EXPONENT_WIDTH, Unpacked, exponent, top_aligned};
use super::words::{Word, constant, inverted, resized, sign};
use crate::term::{FloatFormat, FloatOp, Rounding};

/// The widest integer whose bits' weights fit an exponent.
const WIDEST_INTEGER: usize = 1 << (EXPONENT_WIDTH - 3);

impl Circuit {
    /// `None` for an operation that has no circuit.
    pub fn float(
        &mut self,
        op: FloatOp,
        format: FloatFormat,
        operands: [&[Bit]; 3],
    ) -> Option<Word> {
        if let FloatOp::FromInt { signed } = op {
            let value = (operands[0].len() <= WIDEST_INTEGER)
                .then(|| self.integer_as_float(signed, operands[0]))?;
            return Some(self.pack(format, value));
        }
        let [a, b, c] = operands.map(|operand| self.unpack(format, operand));
        let exact = match op {
            FloatOp::Add => self.float_sum(a, b),
            FloatOp::Sub => self.float_sum(
                a,
                Unpacked {
                    negative: !b.negative,
                    ..b
                },
            ),
            FloatOp::Mul => self.float_product(&a, &b),
            FloatOp::Div => self.float_quotient(a, b),
            FloatOp::Sqrt => self.float_root(a),
            FloatOp::FusedMulAdd => {
                let product = self.float_product(&a, &b);
                let addend = Unpacked {
                    significand: top_aligned(&c.significand, product.significand.len()),
                    ..c
                };
                let (product, addend) = (self.normalise(product), self.normalise(addend));
                self.float_sum(product, addend)
            }
            FloatOp::RoundToIntegral(rounding) => self.round_to_integral(rounding, a),
            FloatOp::Convert(_) => a,
            FloatOp::ToInt { signed, width } => {
                return (width as usize <= WIDEST_INTEGER)
                    .then(|| self.float_as_integer(signed, width as usize, &a));
            }
            FloatOp::Less | FloatOp::Equal | FloatOp::Unordered => {
                return Some(vec![self.float_comparison(op, &a, &b)]);
            }
            FloatOp::Rem | FloatOp::Min | FloatOp::Max | FloatOp::FromInt { .. } => return None,
        };
        let to = op.result_format(format)?;
        let rounded = self.pack(to, exact);
        let operands = operands[..op.arity()].iter();
        Some(operands.rfold(rounded, |result, operand| {
            self.pass_on_nan(operand, format, to, &result)
        }))
    }

    fn float_comparison(&mut self, op: FloatOp, a: &Unpacked, b: &Unpacked) -> Bit {
        let (a_size, b_size) = (magnitude(a), magnitude(b));
        let unordered = self.or(a.nan, b.nan);
        let both_zero = !self.any(&[&a.significand[..], &b.significand].concat());
        let holds = match op {
            FloatOp::Unordered => return unordered,
            FloatOp::Equal => {
                let (sizes, signs) = (
                    self.equal(&a_size, &b_size),
                    !self.xor(a.negative, b.negative),
                );
                let same = self.and(sizes, signs);
                self.or(same, both_zero)
            }
            _ => {
                let (smaller, larger) = (
                    self.less(true, &a_size, &b_size),
                    self.less(true, &b_size, &a_size),
                );
                let if_negative = self.mux(b.negative, larger, !both_zero);
                let if_positive = self.and(!b.negative, smaller);
                self.mux(a.negative, if_negative, if_positive)
            }
        };
        self.and(holds, !unordered)
    }

    /// The operands have significands of one width, and are both normalised or both just unpacked.
    fn float_sum(&mut self, a: Unpacked, b: Unpacked) -> Unpacked {
        let (a_zero, b_zero, smaller) = (
            self.is_zero(&a),
            self.is_zero(&b),
            self.less(true, &magnitude(&a), &magnitude(&b)),
        );
        let smaller = self.and(smaller, !b_zero);
        let swap = self.or(a_zero, smaller);
        let mut sorted = |a: &[Bit], b: &[Bit]| (self.choose(swap, b, a), self.choose(swap, a, b));
        let ((large, small), (large_exponent, small_exponent)) = (
            sorted(&a.significand, &b.significand),
            sorted(&a.exponent, &b.exponent),
        );

        // Three bits below for rounding, and one above for the carry.
        let padded = |word: &[Bit]| [&[Bit::FALSE; 3], word, &[Bit::FALSE]].concat();
        let distance = self.subtract(&large_exponent, &small_exponent);
        let aligned = self.shift_sticky(&padded(&small), &distance);
        let opposite = self.xor(a.negative, b.negative);
        let addend = self.choose(opposite, &inverted(&aligned), &aligned);
        let significand = self.add(&padded(&large), &addend, opposite);

        let (non_zero, of_large, of_both) = (
            self.any(&significand),
            self.mux(swap, b.negative, a.negative),
            self.and(a.negative, b.negative),
        );
        let negative = self.mux(non_zero, of_large, of_both);
        let negative = self.mux(b.infinite, b.negative, negative);
        let cancels = self.all(&[a.infinite, b.infinite, opposite]);
        Unpacked {
            nan: self.any(&[a.nan, b.nan, cancels]),
            infinite: self.or(a.infinite, b.infinite),
            negative: self.mux(a.infinite, a.negative, negative),
            exponent: self.add(&large_exponent, &exponent(1), Bit::FALSE),
            significand,
        }
    }

    fn float_product(&mut self, a: &Unpacked, b: &Unpacked) -> Unpacked {
        let [x, y] = [a, b]
            .map(|value| resized(&value.significand, 2 * value.significand.len(), Bit::FALSE));
        let (a_zero, b_zero, infinite) = (
            self.is_zero(a),
            self.is_zero(b),
            self.or(a.infinite, b.infinite),
        );
        let zero = self.or(a_zero, b_zero);
        let undefined = self.and(zero, infinite);
        Unpacked {
            nan: self.any(&[a.nan, b.nan, undefined]),
            infinite,
            negative: self.xor(a.negative, b.negative),
            exponent: self.add(&a.exponent, &b.exponent, Bit::TRUE),
            significand: self.multiply(&x, &y),
        }
    }

    /// Subtracts if the result is not negative, and says whether it did.
    fn reduce(&mut self, remainder: &mut Word, by: &[Bit]) -> Bit {
        let mut difference = remainder.clone();
        let fits = self.accumulate(
            &mut difference,
            &inverted(&resized(by, remainder.len(), Bit::FALSE)),
            Bit::TRUE,
        );
        *remainder = self.choose(fits, &difference, remainder);
        fits
    }

    fn float_quotient(&mut self, a: Unpacked, b: Unpacked) -> Unpacked {
        let (a_zero, b_zero) = (self.is_zero(&a), self.is_zero(&b));
        let (a, b) = (self.normalise(a), self.normalise(b));
        let precision = a.significand.len();
        let (mut remainder, mut digits) = (
            resized(&a.significand, precision + 1, Bit::FALSE),
            Word::new(),
        );
        for _ in 0..precision + 2 {
            digits.insert(0, self.reduce(&mut remainder, &b.significand));
            remainder = top_aligned(&remainder[..precision], precision + 1);
        }
        digits.insert(0, self.any(&remainder));
        let undefined = [self.and(a_zero, b_zero), self.and(a.infinite, b.infinite)];
        Unpacked {
            nan: self.any(&[a.nan, b.nan, undefined[0], undefined[1]]),
            infinite: self.or(a.infinite, b_zero),
            negative: self.xor(a.negative, b.negative),
            exponent: self.subtract(&a.exponent, &b.exponent),
            significand: self.choose(b.infinite, &constant(0, digits.len()), &digits),
        }
    }

    fn float_root(&mut self, a: Unpacked) -> Unpacked {
        let zero = self.is_zero(&a);
        let a = self.normalise(a);
        let precision = a.significand.len();
        // An odd exponent moves one factor of two into the radicand, which is then from 1 to 4.
        let (doubled, plain) = (
            top_aligned(&a.significand, precision + 1),
            resized(&a.significand, precision + 1, Bit::FALSE),
        );
        let radicand = top_aligned(
            &self.choose(a.exponent[0], &doubled, &plain),
            2 * (precision + 1),
        );
        let (mut remainder, mut root) = (Word::new(), Word::new());
        for pair in radicand.rchunks(2) {
            remainder = resized(&[pair, &remainder].concat(), root.len() + 3, Bit::FALSE);
            let digit = self.reduce(
                &mut remainder,
                &[&[Bit::TRUE, Bit::FALSE], &root[..]].concat(),
            );
            root.insert(0, digit);
        }
        root.insert(0, self.any(&remainder));
        let undefined = self.and(a.negative, !zero);
        Unpacked {
            nan: self.or(a.nan, undefined),
            exponent: resized(&a.exponent[1..], EXPONENT_WIDTH, sign(&a.exponent)),
            significand: root,
            ..a
        }
    }

    fn round_to_integral(&mut self, rounding: Rounding, a: Unpacked) -> Unpacked {
        let precision = a.significand.len();
        let shift = self.shortfall(&a.exponent, precision as i64 - 1);
        let bits = self.shift_sticky(&top_aligned(&a.significand, precision + 2), &shift);
        let (inexact, above_tie) = (self.or(bits[0], bits[1]), self.or(bits[0], bits[2]));
        let away = match rounding {
            Rounding::NearestEven => self.and(bits[1], above_tie),
            Rounding::NearestAway => bits[1],
            Rounding::Down => self.and(inexact, a.negative),
            Rounding::Up => self.and(inexact, !a.negative),
            Rounding::TowardZero => Bit::FALSE,
        };
        let whole = resized(&bits[2..], precision + 1, Bit::FALSE);
        Unpacked {
            exponent: self.add(&a.exponent, &shift, Bit::TRUE),
            significand: self.add(&whole, &constant(0, whole.len()), away),
            ..a
        }
    }

    fn integer_as_float(&mut self, signed: bool, integer: &[Bit]) -> Unpacked {
        let negative = if signed { sign(integer) } else { Bit::FALSE };
        Unpacked {
            nan: Bit::FALSE,
            infinite: Bit::FALSE,
            negative,
            exponent: exponent(integer.len() as i64 - 1),
            significand: self.negate_if(negative, integer),
        }
    }

    fn float_as_integer(&mut self, signed: bool, width: usize, a: &Unpacked) -> Word {
        let shift = self.subtract(&exponent(width as i64 - 1), &a.exponent);
        let size = self.shift_right(&top_aligned(&a.significand, width), &shift, Bit::FALSE);
        // The least signed value counts as too large, which gives the same bits.
        let too_large = !self.less(
            true,
            &a.exponent,
            &exponent(width as i64 - i64::from(signed)),
        );
        let non_zero = self.any(&size);
        let below_zero = self.all(&[a.negative, non_zero, Bit::from(!signed)]);
        let invalid = self.any(&[a.nan, a.infinite, too_large, below_zero]);
        let value = self.negate_if(a.negative, &size);
        self.choose(invalid, &top_aligned(&[Bit::TRUE], width), &value)
    }
}

/// A signed word that is ordered as magnitudes are.
fn magnitude(value: &Unpacked) -> Word {
    [&value.significand[..], &value.exponent].concat()
}
