//! The maths library. IEEE 754's own operations are exact on symbolic values. The others have no
//! formula that a solver could use, so they fork over an argument that has few values, and pin any other.

use std::sync::LazyLock;

use lodestone_cases::GapReason;
use lodestone_ir::{BinaryOp, FloatFormat, FloatOp, FloatPredicate, Rounding, Type};
use smallvec::SmallVec;

use super::errno::Errno;
use super::{Arguments, Reply};
use crate::state::State;
use crate::value::Value;
use crate::{Machine, Step};

#[derive(Clone, Copy)]
pub struct Maths {
    pub operation: MathsOperation,
    /// `None` for `long double`, whose format the argument's width tells.
    format: Option<FloatFormat>,
}

#[derive(Clone, Copy)]
pub enum MathsOperation {
    /// With its number of operands.
    Exact(FloatOp, usize),
    Absolute,
    CopySign,
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

const fn round(rounding: Rounding) -> MathsOperation {
    MathsOperation::Exact(FloatOp::RoundToIntegral(rounding), 1)
}

// Where Rust's standard library has the function it is the host's, which replay will use too.
const OPERATIONS: &[(&str, MathsOperation)] = {
    use MathsOperation::{Absolute, Binary, CopySign, Exact, Unary};
    &[
        ("sqrt", Exact(FloatOp::Sqrt, 1)),
        ("fmod", Exact(FloatOp::Rem, 2)),
        ("fma", Exact(FloatOp::FusedMulAdd, 3)),
        ("fmin", Exact(FloatOp::Min, 2)),
        ("fmax", Exact(FloatOp::Max, 2)),
        ("floor", round(Rounding::Down)),
        ("ceil", round(Rounding::Up)),
        ("trunc", round(Rounding::TowardZero)),
        ("round", round(Rounding::NearestAway)),
        ("rint", round(Rounding::Current)),
        ("nearbyint", round(Rounding::Current)),
        ("fabs", Absolute),
        ("copysign", CopySign),
        ("sin", Unary(f64::sin)),
        ("cos", Unary(f64::cos)),
        ("tan", Unary(f64::tan)),
        ("asin", Unary(f64::asin)),
        ("acos", Unary(f64::acos)),
        ("atan", Unary(f64::atan)),
        ("sinh", Unary(f64::sinh)),
        ("cosh", Unary(f64::cosh)),
        ("tanh", Unary(f64::tanh)),
        ("asinh", Unary(libm::asinh)),
        ("acosh", Unary(libm::acosh)),
        ("atanh", Unary(libm::atanh)),
        ("exp", Unary(f64::exp)),
        ("exp2", Unary(f64::exp2)),
        ("exp10", Unary(|x| 10f64.powf(x))),
        ("expm1", Unary(f64::exp_m1)),
        ("log", Unary(f64::ln)),
        ("log2", Unary(f64::log2)),
        ("log10", Unary(f64::log10)),
        ("log1p", Unary(f64::ln_1p)),
        ("cbrt", Unary(f64::cbrt)),
        ("erf", Unary(libm::erf)),
        ("erfc", Unary(libm::erfc)),
        ("lgamma", Unary(libm::lgamma)),
        ("tgamma", Unary(libm::tgamma)),
        ("atan2", Binary(f64::atan2)),
        ("pow", Binary(f64::powf)),
        ("hypot", Binary(f64::hypot)),
        ("remainder", Binary(libm::remainder)),
    ]
};

static FUNCTIONS: LazyLock<Vec<(String, Maths)>> = LazyLock::new(|| {
    let variants = [
        ("", Some(FloatFormat::Double)),
        ("f", Some(FloatFormat::Single)),
        ("l", None),
    ];
    let all = OPERATIONS.iter().flat_map(|&(name, operation)| {
        variants.map(|(suffix, format)| (format!("{name}{suffix}"), Maths { operation, format }))
    });
    all.filter(|(_, maths)| {
        maths.format.is_some()
            || !matches!(
                maths.operation,
                MathsOperation::Unary(_) | MathsOperation::Binary(_)
            )
    })
    .collect()
});

impl Maths {
    pub fn find(name: &str) -> Option<Maths> {
        let found = FUNCTIONS.iter().find(|(known, _)| known == name);
        found.map(|&(_, maths)| maths)
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|(name, _)| name.as_str())
}

/// As glibc reports it. A function of one operand has that twice.
pub fn maths_error(name: &str, result: f64, operands: [f64; 2]) -> Option<Errno> {
    // These give zero only by underflow, unless their first operand is zero.
    const CAN_UNDERFLOW: [&str; 5] = ["atan2", "erfc", "exp", "pow", "tgamma"];
    if result.is_nan() {
        return (!operands.iter().any(|x| x.is_nan())).then_some(Errno::Domain);
    }
    let has_underflowed = result == 0.0
        && operands[0] != 0.0
        && CAN_UNDERFLOW.iter().any(|start| name.starts_with(start));
    (operands.iter().all(|x| x.is_finite()) && (result.is_infinite() || has_underflowed))
        .then_some(Errno::Range)
}

impl<'p> Machine<'p> {
    pub(super) fn maths(
        &mut self,
        state: &mut State<'p>,
        maths: Maths,
        name: &str,
        arguments: &Arguments,
    ) -> Step<Reply> {
        let format = maths.format.unwrap_or(match arguments.raw(0).1 {
            80 => FloatFormat::Extended,
            128 => FloatFormat::Quad,
            _ => FloatFormat::Double,
        });
        let width = format.bits();
        let operands: SmallVec<[Value; 3]> = (0..3)
            .map(|index| arguments.get(self, index, width))
            .collect();
        let mut pinned = |machine: &mut Self, index: usize| {
            let bits = match operands[index].bits() {
                Some(bits) => bits,
                None => machine.few_or_pinned(
                    state,
                    operands[index],
                    &format!("an argument of {name}"),
                )?,
            };
            Ok(if width == 32 {
                f32::from_bits(bits as u32).into()
            } else {
                f64::from_bits(bits)
            })
        };
        let (exact, x, y) = match maths.operation {
            MathsOperation::Exact(op, count) => {
                let result =
                    self.rounded_float(state, op, format, Type::Float(format), &operands[..count])?;
                if matches!(op, FloatOp::Sqrt | FloatOp::Rem) {
                    self.check_domain(state, format, [operands[0], operands[count - 1]], result)?;
                }
                return Ok(Reply(result, width));
            }
            MathsOperation::Absolute | MathsOperation::CopySign => {
                let is_absolute = matches!(maths.operation, MathsOperation::Absolute);
                let sign = if is_absolute {
                    Value::ZERO
                } else {
                    operands[1]
                };
                return Ok(Reply(self.with_sign_of(width, operands[0], sign), width));
            }
            MathsOperation::Unary(function) => pinned(self, 0).map(|x| (function(x), x, x))?,
            MathsOperation::Binary(function) => {
                let (x, y) = (pinned(self, 0)?, pinned(self, 1)?);
                (function(x, y), x, y)
            }
        };
        if state.thread.rounding != Rounding::NearestEven {
            let what = format!("`{name}` under another rounding than to nearest");
            return Err(self.lose(state, GapReason::Unsupported, &what));
        }
        let (result, bits) = match width {
            32 => (f64::from(exact as f32), (exact as f32).to_bits().into()),
            _ => (exact, exact.to_bits()),
        };
        if let Some(error) = maths_error(name, result, [x, y]) {
            self.set_errno(state, error)?;
        }
        Ok(Reply(Value::concrete(bits), width))
    }

    /// A NaN that no operand brought is a domain error.
    fn check_domain(
        &mut self,
        state: &mut State<'p>,
        format: FloatFormat,
        operands: [Value; 2],
        result: Value,
    ) -> Step {
        let unordered = FloatOp::Compare(FloatPredicate {
            less: false,
            equal: false,
            greater: false,
            unordered: true,
        });
        let [was_nan, is_nan] =
            [operands, [result; 2]].map(|pair| self.float(unordered, format, Type::Int(1), &pair));
        let is_new = self.binary(BinaryOp::Xor, 1, was_nan, is_nan);
        self.set_errno_if(state, is_new, Errno::Domain)
    }

    fn with_sign_of(&mut self, width: u32, magnitude: Value, sign: Value) -> Value {
        let one = Value::concrete(1);
        let sign_bit = self.binary(
            BinaryOp::Shl,
            width,
            one,
            Value::concrete((width - 1).into()),
        );
        let other_bits = self.binary(BinaryOp::Sub, width, sign_bit, one);
        let (magnitude, sign) = (
            self.binary(BinaryOp::And, width, magnitude, other_bits),
            self.binary(BinaryOp::And, width, sign, sign_bit),
        );
        self.binary(BinaryOp::Or, width, magnitude, sign)
    }
}
