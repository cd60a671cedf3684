//! Writes floating-point terms in SMT-LIB's theory of floats.
//!
//! That theory has one NaN and leaves some conversions unspecified, so each such case is spelt out
//! to match evaluation.

use num_bigint::BigUint;

use super::script::{Script, as_bit, literal, slice};
use crate::deep;
use crate::term::{FloatFormat, FloatOp, Op, Rounding, Term};

fn parameters(format: FloatFormat) -> String {
    format!("{} {}", format.exponent_bits(), format.fraction_bits() + 1)
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestEven => "RNE",
        Rounding::NearestAway => "RNA",
        Rounding::Down => "RTN",
        Rounding::Up => "RTP",
        Rounding::TowardZero => "RTZ",
    }
}

impl Script<'_> {
    /// An expression for the bits of a floating-point operation's result.
    pub(super) fn float_bits(
        &mut self,
        term: Term,
        format: FloatFormat,
        op: FloatOp,
        operands: [Term; 3],
    ) -> String {
        if let Some(to) = op.result_format(format) {
            let value = self.float(term, to);
            let passed_on = op
                .nan_format(format)
                .map_or(&[][..], |_| &operands[..op.arity()]);
            return passed_on
                .iter()
                .rfold(self.encode(&value, to), |result, &operand| {
                    pass_on_nan(&self.word(operand), format, to, &result)
                });
        }
        let (a, b) = (
            self.float(operands[0], format),
            self.float(operands[1], format),
        );
        match op {
            FloatOp::Less => as_bit(&format!("(fp.lt {a} {b})")),
            FloatOp::Equal => as_bit(&format!("(fp.eq {a} {b})")),
            FloatOp::Unordered => as_bit(&format!("(or (fp.isNaN {a}) (fp.isNaN {b}))")),
            FloatOp::ToInt { signed, width } => self.truncate(&a, format, signed, width),
            _ => unreachable!("{op:?} gives a float"),
        }
    }

    /// A name for a term as a floating-point value.
    fn float(&mut self, term: Term, format: FloatFormat) -> String {
        if let Some(name) = self.floats.get(&term) {
            return name.clone();
        }
        let value = deep(|| match self.terms.op(term) {
            Op::Float(from, op, operands) if op.result_format(from).is_some() => {
                self.operation(from, op, operands)
            }
            _ => decode(&self.word(term), format),
        });
        let name = self.define_float(format, &value);
        self.floats.insert(term, name.clone());
        name
    }

    fn define_float(&mut self, format: FloatFormat, value: &str) -> String {
        self.name(
            &format!("(_ FloatingPoint {})", parameters(format)),
            Some(value),
        )
    }

    fn operation(&mut self, format: FloatFormat, op: FloatOp, operands: [Term; 3]) -> String {
        if let FloatOp::FromInt { signed } = op {
            // More bits make every integer signed, and wide enough for every solver.
            let extension = if signed { "sign_extend" } else { "zero_extend" };
            return format!(
                "((_ to_fp {}) RNE ((_ {extension} 8) {}))",
                parameters(format),
                self.word(operands[0])
            );
        }
        let [a, b, c] = operands.map(|operand| self.float(operand, format));
        match op {
            FloatOp::Add => format!("(fp.add RNE {a} {b})"),
            FloatOp::Sub => format!("(fp.sub RNE {a} {b})"),
            FloatOp::Mul => format!("(fp.mul RNE {a} {b})"),
            FloatOp::Div => format!("(fp.div RNE {a} {b})"),
            FloatOp::Sqrt => format!("(fp.sqrt RNE {a})"),
            FloatOp::FusedMulAdd => format!("(fp.fma RNE {a} {b} {c})"),
            FloatOp::RoundToIntegral(rounding) => {
                format!("(fp.roundToIntegral {} {a})", mode(rounding))
            }
            FloatOp::Convert(to) => format!("((_ to_fp {}) RNE {a})", parameters(to)),
            FloatOp::Rem => {
                // IEEE's remainder rounds the quotient to nearest, and C's rounds it toward zero.
                let near =
                    self.define_float(format, &format!("(fp.rem (fp.abs {a}) (fp.abs {b}))"));
                let overshot = format!("(and (fp.isNegative {near}) (not (fp.isZero {near})))");
                let size = self.define_float(
                    format,
                    &format!("(ite {overshot} (fp.add RNE {near} (fp.abs {b})) (fp.abs {near}))"),
                );
                format!("(ite (fp.isNegative {a}) (fp.neg {size}) {size})")
            }
            _ => unreachable!("{op:?} is rewritten or gives no float"),
        }
    }

    /// The standard has no function from floats to bits, so this names bits that decode to `value`.
    fn encode(&mut self, value: &str, format: FloatFormat) -> String {
        let packed_width = 1 + format.exponent_bits() + format.fraction_bits();
        let mut bits = self.name(&format!("(_ BitVec {packed_width})"), None);
        self.assert_formula(&format!(
            "(= ((_ to_fp {}) {bits}) {value})",
            parameters(format)
        ));
        if format == FloatFormat::Extended {
            let leading = as_bit(&format!(
                "(distinct {} {})",
                slice(&bits, 63, 15),
                literal(0, 15)
            ));
            bits = format!(
                "(concat {} (concat {leading} {}))",
                slice(&bits, 63, 16),
                slice(&bits, 0, 63)
            );
        }
        format!(
            "(ite (fp.isNaN {value}) {} {bits})",
            literal(format.default_nan(), format.width())
        )
    }

    fn truncate(&mut self, value: &str, format: FloatFormat, signed: bool, width: u32) -> String {
        let whole = self.define_float(format, &format!("(fp.roundToIntegral RTZ {value})"));
        let limit = power_of_two(format, width - u32::from(signed));
        let (above_least, convert) = match signed {
            // The least value itself counts as out of range, which gives the same bits.
            true => (format!("(fp.gt {whole} (fp.neg {limit}))"), "fp.to_sbv"),
            false => (
                format!("(fp.geq {whole} (_ +zero {}))", parameters(format)),
                "fp.to_ubv",
            ),
        };
        let invalid = literal(BigUint::from(1u8) << (width - 1), width);
        format!(
            "(ite (and {above_least} (fp.lt {whole} {limit})) ((_ {convert} {width}) RTZ {whole}) {invalid})"
        )
    }
}

/// The operand made quiet if it is a NaN, and `otherwise` if not.
fn pass_on_nan(operand: &str, from: FloatFormat, to: FloatFormat, otherwise: &str) -> String {
    let (fraction, sign) = (from.fraction_bits(), from.width() - 1);
    let ones = |width| format!("(bvnot {})", literal(0, width));
    let special = format!(
        "(= {} {})",
        slice(operand, fraction, sign - fraction),
        ones(sign - fraction)
    );
    let has_payload = format!(
        "(distinct {} {})",
        slice(operand, 0, fraction),
        literal(0, fraction)
    );
    let padded = format!(
        "(concat {} {})",
        slice(operand, 0, fraction - 1),
        literal(0, to.fraction_bits())
    );
    let payload = slice(&padded, fraction, to.fraction_bits() - 1);
    let nan = format!(
        "(concat {} (concat {} {payload}))",
        slice(operand, sign, 1),
        ones(to.width() - to.fraction_bits())
    );
    format!("(ite (and {special} {has_payload}) {nan} {otherwise})")
}

/// Infinity, if the power is too large for the format.
fn power_of_two(format: FloatFormat, exponent: u32) -> String {
    let infinite = (1 << format.exponent_bits()) - 1;
    let biased = literal(
        (exponent + infinite / 2).min(infinite),
        format.exponent_bits(),
    );
    format!("(fp #b0 {biased} {})", literal(0, format.fraction_bits()))
}

fn decode(bits: &str, format: FloatFormat) -> String {
    if format != FloatFormat::Extended {
        return format!("((_ to_fp {}) {bits})", parameters(format));
    }
    let (sign, exponent, leading, fraction) = (
        slice(bits, 79, 1),
        slice(bits, 64, 15),
        slice(bits, 63, 1),
        slice(bits, 0, 63),
    );
    let unscaled = format!("(= {exponent} {})", literal(0, 15));
    let number = format!(
        "(fp {sign} (ite {unscaled} ((_ zero_extend 14) {leading}) {exponent}) {fraction})"
    );
    format!(
        "(ite (or {unscaled} (= {leading} #b1)) {number} (_ NaN {}))",
        parameters(format)
    )
}
