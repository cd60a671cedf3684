//! Approximate inverses of `float` and `double` operations, for local search to propose.

use fastrand::Rng;

use crate::meaning::to_signed;
use crate::term::{FloatFormat, FloatOp};

/// The bits of an operand that may give `wanted`. `other` is the second operand, or the first if
/// not `is_left`.
pub(super) fn operand_for(
    op: FloatOp,
    format: FloatFormat,
    (wanted, width): (u64, u32),
    (other, is_left): (u64, bool),
    random: &mut Rng,
) -> Option<u64> {
    let other = decode(other, format)?;
    let result = op
        .result_format(format)
        .and_then(|format| decode(wanted, format));
    let value = match op {
        FloatOp::Equal => return encode(other + (1 - wanted) as f64, format),
        FloatOp::Unordered => return encode(if wanted == 1 { f64::NAN } else { 1.0 }, format),
        FloatOp::Less => {
            let gap = (other.abs() + 1.0) / f64::from(1u32 << random.u32(..8));
            if is_left == (wanted == 1) {
                other - gap
            } else {
                other + gap
            }
        }
        FloatOp::FromInt { .. } => return Some(result? as i128 as u64),
        FloatOp::ToInt { signed: true, .. } => to_signed(wanted, width) as f64,
        FloatOp::ToInt { .. } => wanted as f64,
        FloatOp::Add => result? - other,
        FloatOp::Sub if is_left => result? + other,
        FloatOp::Sub => other - result?,
        FloatOp::Mul => result? / if other == 0.0 { 1.0 } else { other },
        FloatOp::Div if is_left => result? * other,
        FloatOp::Div => other / result?,
        FloatOp::Sqrt => result? * result?,
        _ => result?,
    };
    // Rounding may have hidden the right operand, so its neighbours get their turn.
    Some(encode(value, format)?.wrapping_add_signed(random.choice([0, 0, 1, -1])?))
}

fn decode(bits: u64, format: FloatFormat) -> Option<f64> {
    match format {
        FloatFormat::Single => Some(f32::from_bits(bits as u32).into()),
        FloatFormat::Double => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// Hosts differ in the NaN that they produce, and a search must not.
fn encode(value: f64, format: FloatFormat) -> Option<u64> {
    match format {
        _ if value.is_nan() => format.default_nan().try_into().ok(),
        FloatFormat::Single => Some((value as f32).to_bits().into()),
        FloatFormat::Double => Some(value.to_bits()),
        _ => None,
    }
}
