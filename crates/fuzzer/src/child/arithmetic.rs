//! The arithmetic for which the processor has no instruction, and the maths library.

use std::cmp::Ordering;

use cranelift_entity::EntityRef;
use lodestone_exec::MathsOperation;
use lodestone_ir::{BinaryOp, FloatFormat, FloatOp, FloatPredicate, OverflowOp, Rounding};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};
use serde::{Deserialize, Serialize};

use super::{builtins, child, exchange, memory, spend, stop};
use crate::exchange::Stop;

/// In about nanoseconds.
const WORK: u64 = 60;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Rare {
    Divide(BinaryOp),
    Overflows(OverflowOp),
    Float(FloatOp),
}

impl Rare {
    /// The operation as a word, in which the compiled code can hold it.
    pub fn encode(self) -> u64 {
        let mut bytes = [0; 8];
        postcard::to_slice(&self, &mut bytes).expect("none takes more than six bytes");
        u64::from_le_bytes(bytes)
    }
}

fn mask(width: u64) -> u128 {
    u128::MAX >> (128 - width)
}

fn signed(bits: u128, width: u64) -> i128 {
    ((bits << (128 - width)) as i128) >> (128 - width)
}

/// The operands have `from` bits and the result `to`. All lie among the registers' words.
pub extern "C" fn compute(operation: u64, from: u64, to: u64) {
    spend(WORK);
    let words = &mut exchange().registers.words;
    let operands = [0, 2, 4].map(|at| u128::from(words[at + 1]) << 64 | u128::from(words[at]));
    let [lhs, rhs, _] = operands;
    let result = match postcard::from_bytes(&operation.to_le_bytes()).expect("`encode` made it") {
        Rare::Divide(op) => divide(op, from, lhs, rhs).unwrap_or_else(|| stop(Stop::Fault)),
        Rare::Overflows(op) => overflows(op, from, lhs, rhs).into(),
        Rare::Float(op) => float(op, from, to, operands),
    };
    (words[0], words[1]) = (result as u64, (result >> 64) as u64);
}

fn divide(op: BinaryOp, width: u64, lhs: u128, rhs: u128) -> Option<u128> {
    match op {
        BinaryOp::UDiv => lhs.checked_div(rhs),
        BinaryOp::URem => lhs.checked_rem(rhs),
        BinaryOp::SDiv => Some(signed(lhs, width).checked_div(signed(rhs, width))? as u128),
        _ => Some(signed(lhs, width).checked_rem(signed(rhs, width))? as u128),
    }
}

fn overflows(op: OverflowOp, width: u64, lhs: u128, rhs: u128) -> bool {
    let (x, y) = (signed(lhs, width), signed(rhs, width));
    let is_too_large = |result: Option<u128>| result.is_none_or(|it| it > mask(width));
    let does_not_fit =
        |result: Option<i128>| result.is_none_or(|it| it != signed(it as u128, width));
    match op {
        OverflowOp::UnsignedAdd => is_too_large(lhs.checked_add(rhs)),
        OverflowOp::UnsignedSub => is_too_large(lhs.checked_sub(rhs)),
        OverflowOp::UnsignedMul => is_too_large(lhs.checked_mul(rhs)),
        OverflowOp::SignedAdd => does_not_fit(x.checked_add(y)),
        OverflowOp::SignedSub => does_not_fit(x.checked_sub(y)),
        OverflowOp::SignedMul => does_not_fit(x.checked_mul(y)),
    }
}

/// Calls a generic function for the format with this width.
macro_rules! in_format {
    ($width:expr, $function:ident($($argument:expr),*)) => {
        match $width {
            16 => $function::<Half>($($argument),*),
            32 => $function::<Single>($($argument),*),
            64 => $function::<Double>($($argument),*),
            80 => $function::<X87DoubleExtended>($($argument),*),
            _ => $function::<Quad>($($argument),*),
        }
    };
}

fn float(op: FloatOp, from: u64, to: u64, operands: [u128; 3]) -> u128 {
    match op {
        FloatOp::FromInt {
            signed: is_signed, ..
        } => in_format!(to, from_integer(operands[0], is_signed.then_some(from))),
        // Each format's values are among those of the widest.
        FloatOp::Convert => in_format!(to, from_quad(in_format!(from, to_quad(operands[0])))),
        FloatOp::Sqrt => {
            let double = f64::from_bits(float(FloatOp::Convert, from, 64, operands) as u64);
            float(
                FloatOp::Convert,
                64,
                to,
                [double.sqrt().to_bits().into(); 3],
            )
        }
        _ => in_format!(from, in_software(op, to, operands)),
    }
}

/// A signed integer comes with its width.
fn from_integer<F: Float>(bits: u128, width: Option<u64>) -> u128 {
    let converted = width.map_or_else(
        || F::from_u128(bits),
        |width| F::from_i128(signed(bits, width)),
    );
    converted.value.to_bits()
}

fn to_quad<F: FloatConvert<Quad>>(bits: u128) -> Quad {
    F::from_bits(bits).convert(&mut false).value
}

fn from_quad<F: Float>(quad: Quad) -> u128
where
    Quad: FloatConvert<F>,
{
    FloatConvert::<F>::convert(quad, &mut false).value.to_bits()
}

fn in_software<F: Float>(op: FloatOp, to: u64, operands: [u128; 3]) -> u128 {
    let [x, y, z] = operands.map(F::from_bits);
    let result = match op {
        FloatOp::Add => (x + y).value,
        FloatOp::Sub => (x - y).value,
        FloatOp::Mul => (x * y).value,
        FloatOp::Div => (x / y).value,
        FloatOp::Rem => x.c_fmod(y).value,
        FloatOp::FusedMulAdd => x.mul_add(y, z).value,
        FloatOp::Min => x.min(y),
        FloatOp::Max => x.max(y),
        FloatOp::RoundToIntegral(rounding) => {
            x.round_to_integral(match rounding {
                Rounding::NearestEven | Rounding::Current => Round::NearestTiesToEven,
                Rounding::NearestAway => Round::NearestTiesToAway,
                Rounding::Down => Round::TowardNegative,
                Rounding::Up => Round::TowardPositive,
                Rounding::TowardZero => Round::TowardZero,
            })
            .value
        }
        FloatOp::Compare(FloatPredicate {
            less,
            equal,
            greater,
            unordered,
        }) => {
            return u128::from(match x.partial_cmp(&y) {
                Some(Ordering::Less) => less,
                Some(Ordering::Equal) => equal,
                Some(Ordering::Greater) => greater,
                None => unordered,
            });
        }
        FloatOp::ToInt { signed: true } => return x.to_i128(to as usize).value as u128,
        FloatOp::ToInt { signed: false } => return x.to_u128(to as usize).value,
        FloatOp::Sqrt | FloatOp::Convert | FloatOp::FromInt { .. } => {
            unreachable!("it involves another format")
        }
    };
    result.to_bits()
}

/// The function of the maths library that is being called.
pub extern "C" fn maths(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    let (target, callee) = (child().target, builtins::callee());
    let function = &target.image.program.functions[callee];
    let (Some(maths), &[lodestone_ir::Type::Float(format)]) =
        (target.maths[callee.index()], &function.results[..])
    else {
        stop(Stop::Unsupported)
    };
    spend(WORK);
    let width = u64::from(format.bits());
    let operands = match width {
        ..=64 => [a, b, c].map(u128::from),
        _ => [(a, b), (c, d), (e, f)].map(|(low, high)| u128::from(high) << 64 | u128::from(low)),
    };
    let value = |bits: u128| match format {
        FloatFormat::Single => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    };
    let (x, y, sign) = (value(operands[0]), value(operands[1]), 1u128 << (width - 1));
    let from_host = |exact: f64, y: f64| {
        let bits: u128 = match format {
            FloatFormat::Single => (exact as f32).to_bits().into(),
            _ => exact.to_bits().into(),
        };
        lodestone_exec::maths_error(&function.name, value(bits), [x, y])
            .inspect(|&it| memory::set_errno(it as u32));
        bits
    };
    let result = match maths.operation {
        MathsOperation::Exact(FloatOp::Sqrt, _) if width <= 64 => from_host(x.sqrt(), x),
        MathsOperation::Exact(FloatOp::Rem, _) if width <= 64 => from_host(x % y, y),
        MathsOperation::Exact(op, _) => float(op, width, width, operands),
        MathsOperation::Absolute => operands[0] & !sign,
        MathsOperation::CopySign => operands[0] & !sign | operands[1] & sign,
        MathsOperation::Unary(function) => from_host(function(x), x),
        MathsOperation::Binary(function) => from_host(function(x, y), y),
    };
    exchange().registers.words[1] = (result >> 64) as u64;
    result as u64
}
