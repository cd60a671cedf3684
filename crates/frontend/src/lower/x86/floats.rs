//! Arithmetic, comparisons and conversions on lanes of floats.
//!
//! The approximate reciprocals are missing, because processors differ in what they give.

use lodestone_ir::{Extension, FloatOp, FloatPredicate, Rounding, Type};

use super::super::emit::BOOL;
use super::{Emitter, Lanes, Scalar, pad};

/// By the low four bits of a comparison's immediate: the relations for which it holds.
const RELATIONS: [&str; 16] = [
    "=", "<", "<=", "?", "<>?", "=>?", ">?", "<=>", "=?", "<?", "<=?", "", "<>", "=>", ">", "<=>?",
];

const ROUNDINGS: [Rounding; 4] = [
    Rounding::NearestEven,
    Rounding::Down,
    Rounding::Up,
    Rounding::TowardZero,
];

impl Emitter {
    pub(super) fn x86_floats(
        &mut self,
        name: &str,
        arguments: &[Lanes],
        results: &[Type],
    ) -> Option<Lanes> {
        let (operation, size) = name.split_once('.').unwrap_or((name, ""));
        let (a, rest) = arguments.split_first()?;
        let ty = a[0].ty;
        // The scalar forms compute the first lane, and keep the others of their first operand.
        let is_scalar = matches!(size, "ss" | "sd") || name == "cvtsd2ss";
        let first = if is_scalar { &a[..1] } else { &a[..] };
        let mut lanes = match (operation, rest) {
            ("min" | "max", [b]) => self.pairwise(first, b, |emit, a, b| {
                let wins = emit.relate(if operation == "min" { "<" } else { ">" }, a, b);
                emit.select(&wins, a, b)
            }),
            ("cmp", [b, control]) => {
                let relations = RELATIONS[control[0].known()? as usize % 16];
                self.pairwise(first, b, |emit, a, b| {
                    let holds = emit.relate(relations, a, b);
                    emit.resize(&holds, ty, Extension::Sign)
                })
            }
            ("round", [.., control]) => {
                let control = control[0].known()? as usize;
                let op = FloatOp::RoundToIntegral(
                    *ROUNDINGS.get(control & 7).unwrap_or(&Rounding::Current),
                );
                let operand = if is_scalar { &rest[0][..1] } else { first };
                operand.iter().map(|it| self.float(op, &[it], ty)).collect()
            }
            ("hadd" | "hsub", [b]) => {
                let op = if operation == "hadd" {
                    FloatOp::Add
                } else {
                    FloatOp::Sub
                };
                self.horizontal(a, b, |emit, x, y| emit.float(op, &[x, y], ty))
            }
            ("addsub", [b]) => {
                let lanes = a
                    .iter()
                    .zip(b)
                    .zip([FloatOp::Sub, FloatOp::Add].into_iter().cycle());
                lanes
                    .map(|((a, b), op)| self.float(op, &[a, b], ty))
                    .collect()
            }
            ("dp" | "dpps" | "dppd", [b, control]) => {
                let (control, halves) = (control[0].known()?, self.halves(a, b));
                halves
                    .into_iter()
                    .flat_map(|(a, b)| self.dot_product(a, b, control))
                    .collect()
            }
            ("cvtsd2ss", [b]) => vec![self.float(FloatOp::Convert, &[&b[0]], ty)],
            (_, []) if name.starts_with("cvt") && matches!(ty, Type::Float(_)) => {
                let is_truncated = name.starts_with("cvtt");
                let lanes = a
                    .iter()
                    .zip(results)
                    .map(|(lane, &to)| self.convert_float(lane, to, is_truncated));
                pad(lanes.collect(), results.len())
            }
            (_, [b]) => {
                let relations = match operation.trim_start_matches('u').strip_prefix("comi")? {
                    "eq" => "=",
                    "lt" => "<",
                    "le" => "<=",
                    "gt" => ">",
                    "ge" => "=>",
                    _ => "<>?",
                };
                let holds = self.relate(relations, &a[0], &b[0]);
                return Some(vec![self.convert(&holds, results[0])]);
            }
            _ => return None,
        };
        if is_scalar {
            lanes.extend_from_slice(&a[1..]);
        }
        Some(lanes)
    }

    /// Whether one of the relations holds. `?` stands for a NaN on either side.
    fn relate(&mut self, relations: &str, a: &Scalar, b: &Scalar) -> Scalar {
        let [less, equal, greater, unordered] =
            ['<', '=', '>', '?'].map(|it| relations.contains(it));
        self.float(
            FloatOp::Compare(FloatPredicate {
                less,
                equal,
                greater,
                unordered,
            }),
            &[a, b],
            BOOL,
        )
    }

    fn convert_float(&mut self, value: &Scalar, to: Type, is_truncated: bool) -> Scalar {
        match to {
            Type::Float(_) => self.float(FloatOp::Convert, &[value], to),
            _ if is_truncated => self.float(FloatOp::ToInt { signed: true }, &[value], to),
            _ => {
                let whole = self.float(
                    FloatOp::RoundToIntegral(Rounding::Current),
                    &[value],
                    value.ty,
                );
                self.convert_float(&whole, to, true)
            }
        }
    }

    /// The high four bits of `control` choose the products, and the low four the lanes that get their sum.
    fn dot_product(&mut self, a: &[Scalar], b: &[Scalar], control: u64) -> Lanes {
        let ty = a[0].ty;
        let chosen = |bit: usize, value: &Scalar| {
            if control >> bit & 1 == 1 {
                value.clone()
            } else {
                Scalar::zero(ty)
            }
        };
        let products = self.pairwise(a, b, |emit, a, b| emit.float(FloatOp::Mul, &[a, b], ty));
        let mut sums = Vec::from_iter((4..).zip(&products).map(|(bit, it)| chosen(bit, it)));
        while sums.len() > 1 {
            sums = sums
                .chunks(2)
                .map(|it| self.float(FloatOp::Add, &[&it[0], &it[1]], ty))
                .collect();
        }
        (0..a.len()).map(|bit| chosen(bit, &sums[0])).collect()
    }
}
