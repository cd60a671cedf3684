//! Circuits for floating-point comparisons.

use super::circuit::{Bit, Circuit};
use super::words::{Word, sign};
use crate::term::{FloatFormat, FloatOp};

impl Circuit {
    /// `None` for an operation that has no circuit.
    pub fn float(
        &mut self,
        op: FloatOp,
        format: FloatFormat,
        [a, b, _]: [&[Bit]; 3],
    ) -> Option<Word> {
        if !op.is_comparison() {
            return None;
        }
        let ((a_nan, a_size), (b_nan, b_size)) =
            (self.magnitude(format, a), self.magnitude(format, b));
        let unordered = self.or(a_nan, b_nan);
        let both_zero = !self.any(&[&a_size[..], &b_size].concat());
        let holds = match op {
            FloatOp::Unordered => return Some(vec![unordered]),
            FloatOp::Equal => {
                let (sizes, signs) = (self.equal(&a_size, &b_size), !self.xor(sign(a), sign(b)));
                let same = self.and(sizes, signs);
                self.or(same, both_zero)
            }
            _ => {
                let (smaller, larger) = (
                    self.less(false, &a_size, &b_size),
                    self.less(false, &b_size, &a_size),
                );
                let if_negative = self.mux(sign(b), larger, !both_zero);
                let if_positive = self.and(!sign(b), smaller);
                self.mux(sign(a), if_negative, if_positive)
            }
        };
        Some(vec![self.and(holds, !unordered)])
    }

    /// Whether a value is NaN, and a word that is ordered as its magnitude is.
    fn magnitude(&mut self, format: FloatFormat, value: &[Bit]) -> (Bit, Word) {
        let fraction = &value[..format.fraction_bits() as usize];
        let mut exponent =
            value[value.len() - 1 - format.exponent_bits() as usize..value.len() - 1].to_vec();
        let (special, payload) = (self.all(&exponent), self.any(fraction));
        let mut nan = self.and(special, payload);
        if format == FloatFormat::Extended {
            let (leading, scaled) = (value[fraction.len()], self.any(&exponent));
            let (unnormal, pseudo_denormal) =
                (self.and(scaled, !leading), self.and(!scaled, leading));
            nan = self.or(nan, unnormal);
            exponent[0] = self.or(exponent[0], pseudo_denormal);
        }
        (nan, [fraction, &exponent].concat())
    }
}
