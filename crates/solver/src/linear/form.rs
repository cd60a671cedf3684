//! Sums of multiples of a few integer unknowns.

pub(super) const MOST_UNKNOWNS: usize = 16;

/// The least and the greatest of some integers.
pub(super) type Range = (i128, i128);

/// Far enough below the limits of `i128` for any factor to multiply it.
const LARGEST_CONSTANT: u128 = 1 << 90;

/// `Σ factor × unknown + constant`. As a *row* of a system it says that the sum is at most zero.
#[derive(Clone, Copy, Default)]
pub(super) struct Form {
    pub factors: [i32; MOST_UNKNOWNS],
    pub constant: i128,
}

impl Form {
    pub fn constant(constant: i128) -> Form {
        Form {
            constant,
            ..Form::default()
        }
    }

    pub fn unknown(position: usize) -> Form {
        let mut form = Form::default();
        form.factors[position] = 1;
        form
    }

    pub fn shifted(self, by: i128) -> Form {
        Form {
            constant: self.constant + by,
            ..self
        }
    }

    pub fn negated(self) -> Form {
        Form {
            factors: self.factors.map(|factor| -factor),
            constant: -self.constant,
        }
    }

    /// `a × self + b × other`, unless that is too large.
    pub fn combined(&self, a: i32, other: &Form, b: i32) -> Option<Form> {
        let mut fits = self
            .constant
            .unsigned_abs()
            .max(other.constant.unsigned_abs())
            < LARGEST_CONSTANT;
        let mut sum = Form::constant(
            fits.then(|| self.constant * i128::from(a) + other.constant * i128::from(b))?,
        );
        for (out, (&x, &y)) in sum
            .factors
            .iter_mut()
            .zip(self.factors.iter().zip(&other.factors))
        {
            let factor = i64::from(x) * i64::from(a) + i64::from(y) * i64::from(b);
            fits &= factor.unsigned_abs() < 1 << 30;
            *out = factor as i32;
        }
        fits.then_some(sum)
    }

    /// The set of the unknowns that it has.
    pub fn unknowns(&self) -> u32 {
        (self.factors.iter().rev()).fold(0, |set, &factor| set << 1 | u32::from(factor != 0))
    }

    pub fn range(&self, unknowns: &[Range]) -> Range {
        let summands = self
            .factors
            .iter()
            .zip(unknowns)
            .filter(|(factor, _)| **factor != 0);
        summands.fold(
            (self.constant, self.constant),
            |(least, most), (&factor, &(low, high))| {
                let (a, b) = (i128::from(factor) * low, i128::from(factor) * high);
                (least + a.min(b), most + a.max(b))
            },
        )
    }

    /// The same row with its factors' common divisor taken out, which rounds its bound to an integer.
    pub fn tightened(mut self) -> Form {
        let mut divisor = 0;
        for mut factor in self.factors.map(i32::abs) {
            while factor != 0 && divisor != 1 {
                (divisor, factor) = (factor, divisor % factor);
            }
        }
        if divisor > 1 {
            self.factors = self.factors.map(|factor| factor / divisor);
            self.constant = -(-self.constant).div_euclid(divisor.into());
        }
        self
    }
}
