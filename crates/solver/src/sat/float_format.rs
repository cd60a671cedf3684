//! Circuits that take a float apart, and that round an exact result into one.

use super::circuit::{Bit, Circuit};
use super::words::{Word, constant, resized, sign};
use crate::term::FloatFormat;

/// Enough bits for any signed exponent, even a product's before it is rounded.
pub(super) const EXPONENT_WIDTH: usize = 18;

/// A value whose significand's top bit, set or not, has the weight `2^exponent`.
///
/// NaN overrides infinity, which overrides the number. The significand is exact, except that its
/// lowest bit may stand for further non-zero bits if it lies well below the rounding position.
#[derive(Clone)]
pub(super) struct Unpacked {
    pub nan: Bit,
    pub infinite: Bit,
    pub negative: Bit,
    pub exponent: Word,
    pub significand: Word,
}

pub(super) fn exponent(value: i64) -> Word {
    constant(value as u128, EXPONENT_WIDTH)
}

/// The top `width` bits of a word, with zeros below if it is shorter.
pub(super) fn top_aligned(word: &[Bit], width: usize) -> Word {
    [
        &constant(0, width.saturating_sub(word.len())),
        &word[word.len().saturating_sub(width)..],
    ]
    .concat()
}

fn bias(format: FloatFormat) -> i64 {
    (1 << (format.exponent_bits() - 1)) - 1
}

impl Circuit {
    pub fn unpack(&mut self, format: FloatFormat, value: &[Bit]) -> Unpacked {
        let fraction = &value[..format.fraction_bits() as usize];
        let mut field =
            value[value.len() - 1 - format.exponent_bits() as usize..value.len() - 1].to_vec();
        let (special, scaled, payload) = (self.all(&field), self.any(&field), self.any(fraction));
        let leading = if format == FloatFormat::Extended {
            value[fraction.len()]
        } else {
            scaled
        };
        let (nan, unnormal) = (self.and(special, payload), self.and(scaled, !leading));
        field[0] = self.or(field[0], !scaled);
        Unpacked {
            nan: self.or(nan, unnormal),
            infinite: special,
            negative: sign(value),
            exponent: self.subtract(
                &resized(&field, EXPONENT_WIDTH, Bit::FALSE),
                &exponent(bias(format)),
            ),
            significand: [fraction, &[leading]].concat(),
        }
    }

    pub fn is_zero(&mut self, value: &Unpacked) -> Bit {
        !self.any(&value.significand)
    }

    /// The same value with the significand's top bit set, unless it is zero.
    pub fn normalise(&mut self, mut value: Unpacked) -> Unpacked {
        let (width, mut count) = (value.significand.len(), exponent(0));
        for stage in (0..width.next_power_of_two().ilog2() as usize).rev() {
            let (kept, top) = value.significand.split_at(width - (1 << stage));
            count[stage] = !self.any(top);
            value.significand =
                self.choose(count[stage], &top_aligned(kept, width), &value.significand);
        }
        value.exponent = self.subtract(&value.exponent, &count);
        value
    }

    /// Shifts right, and sets the lowest bit if any set bit was lost.
    pub fn shift_sticky(&mut self, word: &[Bit], amount: &[Bit]) -> Word {
        let stages = word.len().next_power_of_two().ilog2() as usize;
        let mut selectors = amount[..stages].to_vec();
        selectors.push(self.any(&amount[stages..]));
        selectors
            .into_iter()
            .enumerate()
            .fold(word.to_vec(), |word, (stage, selector)| {
                let (lost, kept) = word.split_at(word.len().min((1 << stage) + 1));
                let shifted = [&[self.any(lost)], kept].concat();
                self.choose(selector, &resized(&shifted, word.len(), Bit::FALSE), &word)
            })
    }

    /// How far `value` is below `limit`, or zero if it is not.
    pub fn shortfall(&mut self, value: &[Bit], limit: i64) -> Word {
        let distance = self.subtract(&exponent(limit), value);
        self.choose(sign(&distance), &exponent(0), &distance)
    }

    /// The operand made quiet if it is a NaN, and `otherwise` if not.
    pub fn pass_on_nan(
        &mut self,
        operand: &[Bit],
        from: FloatFormat,
        to: FloatFormat,
        otherwise: &[Bit],
    ) -> Word {
        let (payload, above) = operand[..operand.len() - 1].split_at(from.fraction_bits() as usize);
        let (special, has_payload) = (self.all(above), self.any(payload));
        let is_nan = self.and(special, has_payload);
        let kept = top_aligned(
            &payload[..payload.len() - 1],
            to.fraction_bits() as usize - 1,
        );
        let mut nan = resized(&kept, otherwise.len() - 1, Bit::TRUE);
        nan.push(sign(operand));
        self.choose(is_nan, &nan, otherwise)
    }

    /// Rounds to nearest, ties to even.
    pub fn pack(&mut self, format: FloatFormat, value: Unpacked) -> Word {
        let (fraction_bits, field_bits) = (
            format.fraction_bits() as usize,
            format.exponent_bits() as usize,
        );
        let Unpacked {
            nan,
            infinite,
            negative,
            exponent: scale,
            significand,
        } = self.normalise(value);
        let is_zero = !sign(&significand);

        // The significand to be kept, above a guard bit and a sticky bit.
        let sticky = self.any(&significand[..significand.len().saturating_sub(fraction_bits + 2)]);
        let bits = [&[sticky], &top_aligned(&significand, fraction_bits + 2)[..]].concat();
        let subnormal_shift = self.shortfall(&scale, 1 - bias(format));
        let bits = self.shift_sticky(&bits, &subnormal_shift);
        let above_tie = self.or(bits[0], bits[2]);
        let round_up = self.and(bits[1], above_tie);

        // A carry out of the fraction steps the exponent, up to infinity if need be.
        let biased = self.add(&scale, &exponent(bias(format)), Bit::FALSE);
        let field = self.choose(sign(&bits), &biased[..field_bits], &constant(0, field_bits));
        let truncated = [&bits[2..][..fraction_bits], &field].concat();
        let rounded = self.add(&truncated, &constant(0, truncated.len()), round_up);

        let too_large = self.less(true, &exponent(bias(format)), &scale);
        let overflows = self.and(too_large, !is_zero);
        let infinite = self.or(infinite, overflows);
        let mut result = self.choose(
            infinite,
            &constant(u128::MAX << fraction_bits, rounded.len()),
            &rounded,
        );
        if format == FloatFormat::Extended {
            let leading = self.any(&result[fraction_bits..]);
            result.insert(fraction_bits, leading);
        }
        result.push(negative);
        self.choose(nan, &constant(format.default_nan(), result.len()), &result)
    }
}
