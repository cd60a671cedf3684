//! Floating point: on the host for concrete `float` and `double`, and as terms for the rest.
//!
//! C leaves a conversion to an integer that does not fit undefined. It gives what x86-64 does, so
//! that tests replay.

use lodestone_cases::GapReason;
use lodestone_ir::{FloatFormat, FloatOp, FloatPredicate, Rounding, Type};
use lodestone_solver::{self as solver, Term};
use smallvec::SmallVec;

use crate::value::{Value, mask, sign_extend};
use crate::{Machine, State, Step};

fn solver_format(format: FloatFormat) -> solver::FloatFormat {
    match format {
        FloatFormat::Half => solver::FloatFormat::Half,
        FloatFormat::Single => solver::FloatFormat::Single,
        FloatFormat::Double => solver::FloatFormat::Double,
        FloatFormat::Extended => solver::FloatFormat::Extended,
        FloatFormat::Quad => solver::FloatFormat::Quad,
    }
}

fn solver_rounding(rounding: Rounding) -> solver::Rounding {
    match rounding {
        Rounding::NearestEven | Rounding::Current => solver::Rounding::NearestEven,
        Rounding::NearestAway => solver::Rounding::NearestAway,
        Rounding::Down => solver::Rounding::Down,
        Rounding::Up => solver::Rounding::Up,
        Rounding::TowardZero => solver::Rounding::TowardZero,
    }
}

/// For an operation whose result is a float.
fn arithmetic(op: FloatOp, result: Type) -> solver::FloatOp {
    match (op, result) {
        (FloatOp::Add, _) => solver::FloatOp::Add,
        (FloatOp::Sub, _) => solver::FloatOp::Sub,
        (FloatOp::Mul, _) => solver::FloatOp::Mul,
        (FloatOp::Div, _) => solver::FloatOp::Div,
        (FloatOp::Rem, _) => solver::FloatOp::Rem,
        (FloatOp::Sqrt, _) => solver::FloatOp::Sqrt,
        (FloatOp::FusedMulAdd, _) => solver::FloatOp::FusedMulAdd,
        (FloatOp::Min, _) => solver::FloatOp::Min,
        (FloatOp::Max, _) => solver::FloatOp::Max,
        (FloatOp::RoundToIntegral(rounding), _) => {
            solver::FloatOp::RoundToIntegral(solver_rounding(rounding))
        }
        (FloatOp::FromInt { signed, .. }, _) => solver::FloatOp::FromInt { signed },
        (FloatOp::Convert, Type::Float(to)) => solver::FloatOp::Convert(solver_format(to)),
        (FloatOp::Convert | FloatOp::Compare(_) | FloatOp::ToInt { .. }, _) => {
            unreachable!("it gives a float")
        }
    }
}

/// The common operations on concrete values. `None` leaves the rest to the solver's folding.
macro_rules! on_host {
    ($name:ident, $float:ty) => {
        fn $name(op: FloatOp, result: Type, operands: &[Value]) -> Option<u64> {
            let operand = |index: usize| {
                operands[index]
                    .bits()
                    .map(|bits| <$float>::from_bits(bits as _))
            };
            let float = match (op, result) {
                (FloatOp::Add, _) => operand(0)? + operand(1)?,
                (FloatOp::Sub, _) => operand(0)? - operand(1)?,
                (FloatOp::Mul, _) => operand(0)? * operand(1)?,
                (FloatOp::Div, _) => operand(0)? / operand(1)?,
                (FloatOp::Sqrt, _) => operand(0)?.sqrt(),
                (
                    FloatOp::FromInt {
                        signed: true,
                        width: width @ ..=64,
                    },
                    _,
                ) => sign_extend(operands[0].bits()?, width) as $float,
                (FloatOp::FromInt { signed: false, .. }, _) => operands[0].bits()? as $float,
                (FloatOp::Compare(predicate), _) => {
                    let holds = match operand(0)?.partial_cmp(&operand(1)?) {
                        Some(std::cmp::Ordering::Less) => predicate.less,
                        Some(std::cmp::Ordering::Equal) => predicate.equal,
                        Some(std::cmp::Ordering::Greater) => predicate.greater,
                        None => predicate.unordered,
                    };
                    return Some(holds.into());
                }
                (FloatOp::Convert, Type::Float(FloatFormat::Single)) => {
                    return Some((operand(0)? as f32).to_bits().into())
                }
                (FloatOp::Convert, Type::Float(FloatFormat::Double)) => {
                    return Some(f64::from(operand(0)?).to_bits())
                }
                (FloatOp::ToInt { .. }, Type::Int(width @ ..=64)) => {
                    let small = Some(operand(0)?).filter(|value| value.abs() < 2e9)?;
                    return Some(small as i64 as u64 & mask(width));
                }
                _ => return None,
            };
            Some(float.to_bits().into())
        }
    };
}
on_host!(single_on_host, f32);
on_host!(double_on_host, f64);

impl<'p> Machine<'p> {
    /// Under the rounding that the thread has chosen. The solver knows only that to nearest, so others need values.
    pub(crate) fn rounded_float(
        &mut self,
        state: &mut State<'p>,
        op: FloatOp,
        format: FloatFormat,
        result: Type,
        operands: &[Value],
    ) -> Step<Value> {
        use FloatOp::*;
        let rounding = state.thread.rounding;
        match op {
            _ if rounding == Rounding::NearestEven => Ok(self.float(op, format, result, operands)),
            RoundToIntegral(Rounding::Current) => {
                Ok(self.float(RoundToIntegral(rounding), format, result, operands))
            }
            Rem | Min | Max | RoundToIntegral(_) | Compare(_) | ToInt { .. } => {
                Ok(self.float(op, format, result, operands))
            }
            _ => self.directed_float(state, op, format, result, operands),
        }
    }

    fn directed_float(
        &mut self,
        state: &mut State<'p>,
        op: FloatOp,
        format: FloatFormat,
        result: Type,
        operands: &[Value],
    ) -> Step<Value> {
        const WHAT: &str = "a float under another rounding than to nearest";
        let (width, mut terms) = (op.operand_width(format), Vec::new());
        for &operand in operands {
            let known = match width {
                ..=64 => Value::concrete(self.few_or_pinned(state, operand, WHAT)?),
                _ => operand,
            };
            terms.push(self.term(known, width));
        }
        let rounding = solver_rounding(state.thread.rounding);
        match self.terms.rounded_float(
            arithmetic(op, result),
            solver_format(format),
            &terms,
            rounding,
        ) {
            Some(term) => Ok(self.value(term)),
            None => Err(self.lose(state, GapReason::Unsupported, WHAT)),
        }
    }

    /// Rounds to nearest.
    pub(crate) fn float(
        &mut self,
        op: FloatOp,
        format: FloatFormat,
        result: Type,
        operands: &[Value],
    ) -> Value {
        let on_host = match format {
            FloatFormat::Single => single_on_host(op, result, operands),
            FloatFormat::Double => double_on_host(op, result, operands),
            _ => None,
        };
        if let Some(bits) = on_host {
            return Value::concrete(bits);
        }
        let width = op.operand_width(format);
        let operands: SmallVec<[Term; 3]> = operands
            .iter()
            .map(|&operand| self.term(operand, width))
            .collect();
        let term = self.float_term(op, solver_format(format), result, &operands);
        self.value(term)
    }

    fn float_term(
        &mut self,
        op: FloatOp,
        format: solver::FloatFormat,
        result: Type,
        operands: &[Term],
    ) -> Term {
        match op {
            FloatOp::Compare(predicate) => {
                self.float_comparison(predicate, format, operands[0], operands[1])
            }
            FloatOp::ToInt { signed } => self.float_to_int(
                format,
                signed,
                result.bits(&self.image.program.target),
                operands[0],
            ),
            _ => self.terms.float(arithmetic(op, result), format, operands),
        }
    }

    fn float_comparison(
        &mut self,
        predicate: FloatPredicate,
        format: solver::FloatFormat,
        lhs: Term,
        rhs: Term,
    ) -> Term {
        // A predicate that holds for NaNs is the negation of one that does not.
        let relations = [
            (predicate.less, solver::FloatOp::Less, [lhs, rhs]),
            (predicate.equal, solver::FloatOp::Equal, [lhs, rhs]),
            (predicate.greater, solver::FloatOp::Less, [rhs, lhs]),
        ];
        let mut any = self.terms.boolean(false);
        if relations
            .iter()
            .all(|&(holds, ..)| holds != predicate.unordered)
        {
            let unordered = self
                .terms
                .float(solver::FloatOp::Unordered, format, &[lhs, rhs]);
            any = self.terms.not(unordered);
        } else {
            for (_, op, operands) in relations
                .into_iter()
                .filter(|&(holds, ..)| holds != predicate.unordered)
            {
                let related = self.terms.float(op, format, &operands);
                any = self.terms.or(any, related);
            }
        }
        if predicate.unordered {
            self.terms.not(any)
        } else {
            any
        }
    }

    fn float_to_int(
        &mut self,
        format: solver::FloatFormat,
        signed: bool,
        width: u32,
        operand: Term,
    ) -> Term {
        let mut convert = |signed, width| {
            self.terms
                .float(solver::FloatOp::ToInt { signed, width }, format, &[operand])
        };
        let wide = match (signed, width) {
            (_, ..32) | (true, 32) => convert(true, 32),
            (_, ..64) | (true, 64) => convert(true, 64),
            (false, 64) => {
                let (negative, positive) = (convert(true, 64), convert(false, 64));
                let sign = self
                    .terms
                    .extract(operand, self.terms.width(operand) - 1, 1);
                self.terms.ite(sign, negative, positive)
            }
            _ => convert(signed, width),
        };
        self.terms.extract(wide, 0, width)
    }
}
