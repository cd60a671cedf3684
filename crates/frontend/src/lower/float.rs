//! Expands LLVM's intrinsics on floating-point numbers, without a branch.

use lodestone_ir::{BinaryOp, FloatFormat, FloatOp, FloatPredicate, Predicate, Rounding, Type};
use num_bigint::BigInt;

use super::emit::{BOOL, Emitter, Scalar};

const NEVER: FloatPredicate = FloatPredicate {
    less: false,
    equal: false,
    greater: false,
    unordered: false,
};

fn rounding(name: &str) -> Option<Rounding> {
    Some(match name {
        "floor" => Rounding::Down,
        "ceil" => Rounding::Up,
        "trunc" => Rounding::TowardZero,
        "round" | "lround" | "llround" => Rounding::NearestAway,
        "roundeven" => Rounding::NearestEven,
        "rint" | "nearbyint" | "lrint" | "llrint" => Rounding::Current,
        _ => return None,
    })
}

fn bit(position: u32) -> BigInt {
    BigInt::from(1) << position
}

impl Emitter {
    /// One lane of the intrinsic, if it is one that we know.
    pub fn float_intrinsic(
        &mut self,
        name: &str,
        arguments: &[&Scalar],
        result: Type,
    ) -> Option<Scalar> {
        let a = arguments[0];
        if let Some(rounding) = rounding(name) {
            let rounded = self.float(FloatOp::RoundToIntegral(rounding), &[a], a.ty);
            return Some(match result {
                Type::Int(_) => self.float(FloatOp::ToInt { signed: true }, &[&rounded], result),
                _ => rounded,
            });
        }
        Some(match (name, &arguments[1..]) {
            ("sqrt", []) => self.float(FloatOp::Sqrt, arguments, result),
            // Multiplying by one makes a signalling NaN quiet, and changes nothing else.
            ("canonicalize", []) => {
                let from_bit = FloatOp::FromInt {
                    signed: false,
                    width: 1,
                };
                let one = self.float(from_bit, &[&self.number(1, BOOL)], result);
                self.float(FloatOp::Mul, &[a, &one], result)
            }
            ("fptosi.sat", []) => self.saturate(a, result, true),
            ("fptoui.sat", []) => self.saturate(a, result, false),
            ("fma", _) => self.float(FloatOp::FusedMulAdd, arguments, result),
            // LLVM may fuse these or not. On baseline x86 it does not.
            ("fmuladd", [b, c]) => {
                let product = self.float(FloatOp::Mul, &[a, b], result);
                self.float(FloatOp::Add, &[&product, c], result)
            }
            ("minnum" | "minimumnum", _) => self.float(FloatOp::Min, arguments, result),
            ("maxnum" | "maximumnum", _) => self.float(FloatOp::Max, arguments, result),
            ("minimum", [b]) => self.strict_extreme(FloatOp::Min, BinaryOp::Or, a, b),
            ("maximum", [b]) => self.strict_extreme(FloatOp::Max, BinaryOp::And, a, b),
            ("fabs", []) => {
                let magnitude = self.magnitude(a);
                self.convert(&magnitude, result)
            }
            ("copysign", [b]) => {
                let (magnitude, other) = (self.magnitude(a), self.as_integer(b));
                let sign = self.binary_with(BinaryOp::And, &other, self.sign_bit(a));
                let bits = self.binary(BinaryOp::Or, &magnitude, &sign);
                self.convert(&bits, result)
            }
            ("is.fpclass", [classes]) => self.is_in_classes(a, classes.known()?)?,
            _ => return None,
        })
    }

    /// Converts as Rust's `as` does: to the nearest end of the range, and a NaN to zero.
    fn saturate(&mut self, value: &Scalar, result: Type, signed: bool) -> Scalar {
        let (end, width) = (
            bit(self.width(result) - u32::from(signed)),
            self.width(result) + 2,
        );
        let least = if signed { -end.clone() } else { BigInt::ZERO };
        let mut converted = self.float(FloatOp::ToInt { signed }, &[value], result);
        let cases = [
            (
                least.clone(),
                FloatPredicate {
                    less: true,
                    equal: true,
                    ..NEVER
                },
                least,
            ),
            (
                end.clone(),
                FloatPredicate {
                    greater: true,
                    equal: true,
                    ..NEVER
                },
                end - 1,
            ),
            (
                BigInt::ZERO,
                FloatPredicate {
                    unordered: true,
                    ..NEVER
                },
                BigInt::ZERO,
            ),
        ];
        for (bound, predicate, limit) in cases {
            // A power of two is exact as a float, or else infinite. Twice its half needs no wider integer.
            let half = self.number(bound / 2, Type::Int(width.min(128)));
            let signed = signed || width < 128;
            let from_integer = FloatOp::FromInt {
                signed,
                width: width.min(128),
            };
            let half = self.float(from_integer, &[&half], value.ty);
            let bound = self.float(FloatOp::Add, &[&half, &half], value.ty);
            let applies = self.float(FloatOp::Compare(predicate), &[value, &bound], BOOL);
            converted = self.select(&applies, &self.number(limit, result), &converted);
        }
        converted
    }

    pub fn negate(&mut self, value: &Scalar) -> Scalar {
        let bits = self.as_integer(value);
        let flipped = self.binary_with(BinaryOp::Xor, &bits, self.sign_bit(value));
        self.convert(&flipped, value.ty)
    }

    fn sign_bit(&self, value: &Scalar) -> BigInt {
        bit(self.width(value.ty) - 1)
    }

    /// The bits without the sign.
    fn magnitude(&mut self, value: &Scalar) -> Scalar {
        let bits = self.as_integer(value);
        self.binary_with(BinaryOp::And, &bits, self.sign_bit(value) - 1)
    }

    /// Like `fmin` or `fmax`, but a NaN wins, and `merge` of the bits decides between the zeros.
    fn strict_extreme(&mut self, op: FloatOp, merge: BinaryOp, a: &Scalar, b: &Scalar) -> Scalar {
        let mut test = |predicate| self.float(FloatOp::Compare(predicate), &[a, b], BOOL);
        let equal = test(FloatPredicate {
            equal: true,
            ..NEVER
        });
        let unordered = test(FloatPredicate {
            unordered: true,
            ..NEVER
        });
        let (a_bits, b_bits) = (self.as_integer(a), self.as_integer(b));
        let merged = self.binary(merge, &a_bits, &b_bits);
        let merged = self.convert(&merged, a.ty);
        let (plain, nan) = (
            self.float(op, &[a, b], a.ty),
            self.float(FloatOp::Add, &[a, b], a.ty),
        );
        let ordered = self.select(&equal, &merged, &plain);
        self.select(&unordered, &nan, &ordered)
    }

    /// `classes` has a bit each for signalling and quiet NaN, then from minus infinity up to plus
    /// infinity for the infinite, normal, subnormal and zero values of each sign.
    fn is_in_classes(&mut self, value: &Scalar, classes: u64) -> Option<Scalar> {
        let Type::Float(format) = value.ty else {
            return None;
        };
        let fraction_bits = match format {
            FloatFormat::Half => 10,
            FloatFormat::Single => 23,
            FloatFormat::Double => 52,
            FloatFormat::Extended => 63,
            FloatFormat::Quad => 112,
        };
        // The x87 stores the leading one of the significand, below the exponent.
        let least_normal = bit(fraction_bits)
            * if format == FloatFormat::Extended {
                3
            } else {
                1
            };
        let (sign, infinity) = (
            self.sign_bit(value),
            self.sign_bit(value) - bit(fraction_bits),
        );
        let quiet = &infinity + bit(fraction_bits - 1);
        // Where the bits of each class start, and its numbers when positive and when negative.
        let starts = [
            (BigInt::ZERO, 6, 5),
            (1.into(), 7, 4),
            (least_normal, 8, 3),
            (infinity.clone(), 9, 2),
            (infinity + 1, 0, 0),
            (quiet, 1, 1),
        ];
        let positive = starts
            .iter()
            .map(|(start, class, _)| (start.clone(), *class));
        let negative = starts
            .iter()
            .map(|(start, _, class)| (start + &sign, *class));

        // Passing the start of a class flips the answer, if it differs from the class before.
        let bits = self.as_integer(value);
        let mut wanted = classes >> 6 & 1;
        let mut answer = self.number(wanted, BOOL);
        for (start, class) in positive.chain(negative) {
            if std::mem::replace(&mut wanted, classes >> class & 1) != wanted {
                let passed = self.compare_with(Predicate::Uge, &bits, start);
                answer = self.binary(BinaryOp::Xor, &answer, &passed);
            }
        }
        Some(answer)
    }
}
