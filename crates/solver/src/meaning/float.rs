//! The value of each floating-point operation, exact to IEEE 754.
//!
//! The host computes the common operations on `float` and `double`; software computes the rest.
//! That includes every NaN result, because hosts differ in which NaN they give.

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::integer::{mask, sign_bit, to_signed, wide_from_signed, wide_to_signed};
use crate::term::{FloatFormat, FloatOp, Rounding, Term, Terms};

/// The result for operands of `operand` bits, where they and the result have at most 64.
#[inline]
pub(super) fn narrow(op: FloatOp, format: FloatFormat, operand: u32, bits: [u64; 3]) -> u64 {
    on_host(op, format, operand, bits).unwrap_or_else(|| {
        let result = wide(op, format, operand, &bits.map(BigUint::from));
        result.iter_u64_digits().next().unwrap_or(0)
    })
}

#[inline]
fn on_host(op: FloatOp, format: FloatFormat, operand: u32, bits: [u64; 3]) -> Option<u64> {
    macro_rules! encode {
        ($value:expr) => {
            Some($value)
                .filter(|value| !value.is_nan())
                .map(|value| value.to_bits().into())
        };
    }
    macro_rules! compute {
        ($float:ty) => {{
            let (a, b) = (
                <$float>::from_bits(bits[0] as _),
                <$float>::from_bits(bits[1] as _),
            );
            let result = match op {
                FloatOp::Add => a + b,
                FloatOp::Sub => a - b,
                FloatOp::Mul => a * b,
                FloatOp::Div => a / b,
                FloatOp::Sqrt => a.sqrt(),
                FloatOp::FromInt { signed: true } => to_signed(bits[0], operand) as $float,
                FloatOp::FromInt { signed: false } => bits[0] as $float,
                FloatOp::Less => return Some((a < b).into()),
                FloatOp::Equal => return Some((a == b).into()),
                FloatOp::Unordered => return Some((a.is_nan() || b.is_nan()).into()),
                FloatOp::Convert(FloatFormat::Single) => return encode!(a as f32),
                FloatOp::Convert(FloatFormat::Double) => return encode!(a as f64),
                FloatOp::ToInt { signed, width } => return Some(truncate(a as f64, signed, width)),
                _ => return None,
            };
            encode!(result)
        }};
    }
    match format {
        FloatFormat::Single => compute!(f32),
        FloatFormat::Double => compute!(f64),
        _ => None,
    }
}

fn truncate(value: f64, signed: bool, width: u32) -> u64 {
    let least = if signed {
        -i128::from(sign_bit(width))
    } else {
        0
    };
    let whole = value as i128;
    let fits = !value.is_nan() && (least..=least + i128::from(mask(width))).contains(&whole);
    if fits {
        whole as u64 & mask(width)
    } else {
        sign_bit(width)
    }
}

/// The result for operands of `operand` bits.
pub(super) fn wide(op: FloatOp, format: FloatFormat, operand: u32, bits: &[BigUint; 3]) -> BigUint {
    directed(op, format, operand, bits, Round::NearestTiesToEven)
}

impl Terms {
    /// An operation on constants that rounds as it is told. Terms themselves always round to nearest.
    pub fn rounded_float(
        &mut self,
        op: FloatOp,
        format: FloatFormat,
        operands: &[Term],
        rounding: Rounding,
    ) -> Option<Term> {
        let mut bits: [BigUint; 3] = Default::default();
        for (number, &operand) in bits.iter_mut().zip(operands) {
            *number = self.as_number(operand)?;
        }
        let nearest = self.float(op, format, operands);
        let result = directed(
            op,
            format,
            self.width(operands[0]),
            &bits,
            direction(rounding),
        );
        Some(self.number(self.width(nearest), result))
    }
}

fn directed(
    op: FloatOp,
    format: FloatFormat,
    operand: u32,
    bits: &[BigUint; 3],
    mode: Round,
) -> BigUint {
    if let Some(to) = op.nan_format(format)
        && let Some(nan) = bits[..op.arity()]
            .iter()
            .find_map(|bits| pass_on_nan(bits, format, to))
    {
        return nan.into();
    }
    match format {
        FloatFormat::Half => in_software::<Half>(op, format, operand, bits, mode),
        FloatFormat::Single => in_software::<Single>(op, format, operand, bits, mode),
        FloatFormat::Double => in_software::<Double>(op, format, operand, bits, mode),
        FloatFormat::Extended => in_software::<X87DoubleExtended>(op, format, operand, bits, mode),
        FloatFormat::Quad => in_software::<Quad>(op, format, operand, bits, mode),
    }
}

/// The result for an operand that is a NaN.
fn pass_on_nan(bits: &BigUint, from: FloatFormat, to: FloatFormat) -> Option<u128> {
    let bits = u128::try_from(bits).ok()?;
    let payload = bits << (128 - from.fraction_bits());
    (bits & from.infinity() == from.infinity() && payload != 0).then(|| {
        let sign = bits >> (from.width() - 1) << (to.width() - 1);
        sign | to.infinity() | (payload | 1 << 127) >> (128 - to.fraction_bits())
    })
}

fn in_software<F>(
    op: FloatOp,
    format: FloatFormat,
    operand: u32,
    bits: &[BigUint; 3],
    mode: Round,
) -> BigUint
where
    F: FloatConvert<Half> + FloatConvert<Single> + FloatConvert<Double>,
    F: FloatConvert<X87DoubleExtended> + FloatConvert<Quad>,
{
    if let FloatOp::FromInt { signed } = op {
        let value = if signed {
            wide_to_signed(&bits[0], operand)
        } else {
            bits[0].clone().into()
        };
        let magnitude = round::<F>(
            value.magnitude(),
            0,
            if value.sign() == Sign::Minus {
                -mode
            } else {
                mode
            },
        );
        return encode(
            if value.sign() == Sign::Minus {
                -magnitude
            } else {
                magnitude
            },
            format,
        );
    }
    let [a, b, c] = bits.each_ref().map(|bits| decode::<F>(bits, format));
    let result = match op {
        FloatOp::Add => a.add_r(b, mode).value,
        FloatOp::Sub => a.sub_r(b, mode).value,
        FloatOp::Mul => a.mul_r(b, mode).value,
        FloatOp::Div => a.div_r(b, mode).value,
        FloatOp::Rem => a.c_fmod(b).value,
        FloatOp::Sqrt => square_root(a, mode),
        FloatOp::FusedMulAdd => a.mul_add_r(b, c, mode).value,
        FloatOp::RoundToIntegral(rounding) => a.round_to_integral(direction(rounding)).value,
        FloatOp::Less => return (a < b).into(),
        FloatOp::Equal => return (a == b).into(),
        FloatOp::Unordered => return (a.is_nan() || b.is_nan()).into(),
        FloatOp::ToInt { signed, width } => return to_integer(a, signed, width),
        FloatOp::Convert(to) => {
            return match to {
                FloatFormat::Half => convert::<F, Half>(a, to, mode),
                FloatFormat::Single => convert::<F, Single>(a, to, mode),
                FloatFormat::Double => convert::<F, Double>(a, to, mode),
                FloatFormat::Extended => convert::<F, X87DoubleExtended>(a, to, mode),
                FloatFormat::Quad => convert::<F, Quad>(a, to, mode),
            };
        }
        FloatOp::Min | FloatOp::Max | FloatOp::FromInt { .. } => {
            unreachable!("{op:?} is rewritten or handled above")
        }
    };
    encode(result, format)
}

/// Like the x87, this takes an unnormal number for NaN and accepts a pseudo-denormal one.
fn decode<F: Float>(bits: &BigUint, format: FloatFormat) -> F {
    let bits = u128::try_from(bits).unwrap_or_default();
    if format != FloatFormat::Extended {
        return F::from_bits(bits);
    }
    match (bits >> 64 & 0x7fff, bits >> 63 & 1) {
        (0, 1) => F::from_bits(bits | 1 << 64),
        (1.., 0) => F::NAN,
        _ => F::from_bits(bits),
    }
}

fn encode<F: Float>(value: F, format: FloatFormat) -> BigUint {
    if value.is_nan() {
        format.default_nan()
    } else {
        value.to_bits()
    }
    .into()
}

fn convert<F: FloatConvert<T>, T: Float>(value: F, to: FloatFormat, mode: Round) -> BigUint {
    encode(value.convert_r(mode, &mut false).value, to)
}

fn direction(rounding: Rounding) -> Round {
    match rounding {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::NearestAway => Round::NearestTiesToAway,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
        Rounding::TowardZero => Round::TowardZero,
    }
}

/// The float for `magnitude * 2^scale`, which must not be subnormal.
fn round<F: Float>(magnitude: &BigUint, scale: i32, mode: Round) -> F {
    // Three extra bits, the last of them sticky, round as all the bits would.
    let excess = magnitude.bits().saturating_sub(F::PRECISION as u64 + 3);
    let sticky = magnitude
        .trailing_zeros()
        .is_some_and(|zeros| zeros < excess);
    let kept = u128::try_from(magnitude >> excess).unwrap_or_default() | u128::from(sticky);
    F::from_u128_r(kept, mode)
        .value
        .scalbn_r(scale + excess as i32, mode)
}

/// The integer `m` and the exponent `e` for which a finite value's magnitude is `m * 2^e`.
fn decompose<F: Float>(value: F) -> (BigUint, i32) {
    let mut exponent = 0;
    let precision = F::PRECISION as i32;
    let whole = value.abs().frexp(&mut exponent).scalbn(precision);
    (whole.to_u128(128).value.into(), exponent - precision)
}

fn square_root<F: Float>(value: F, mode: Round) -> F {
    if value.is_negative() && !value.is_zero() {
        return F::NAN;
    }
    if !value.is_finite_non_zero() {
        return value;
    }
    let (significand, exponent) = decompose(value);
    let shift = 240 + exponent.rem_euclid(2);
    let square = significand << shift;
    let mut root = square.sqrt();
    if &root * &root != square {
        root.set_bit(0, true);
    }
    round(&root, (exponent - shift) / 2, mode)
}

fn to_integer<F: Float>(value: F, signed: bool, width: u32) -> BigUint {
    let invalid = BigUint::from(1u8) << (width - 1);
    if !value.is_finite() {
        return invalid;
    }
    let (significand, exponent) = decompose(value);
    let magnitude = if exponent < 0 {
        significand >> -exponent
    } else {
        significand << exponent
    };
    let negative = value.is_negative() && magnitude.bits() > 0;
    // The least signed value does not pass this test, but it equals `invalid`.
    if magnitude.bits() > u64::from(width - u32::from(signed)) || (negative && !signed) {
        return invalid;
    }
    let sign = if negative { Sign::Minus } else { Sign::Plus };
    wide_from_signed(BigInt::from_biguint(sign, magnitude), width)
}
