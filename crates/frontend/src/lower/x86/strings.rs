//! SSE4.2's comparisons of strings, `pcmpestr*` and `pcmpistr*`.

use lodestone_ir::BinaryOp::{And, Or, Sub, Xor};
use lodestone_ir::{Checks, Extension, Predicate, Type, UnaryOp};

use super::super::emit::BOOL;
use super::{Emitter, Lanes, Scalar, pad};

const INT: Type = Type::Int(32);

/// An operand's characters, and for each whether it comes before the end.
struct Text {
    characters: Lanes,
    is_valid: Lanes,
}

impl Emitter {
    pub(super) fn x86_strings(&mut self, name: &str, arguments: &[Lanes]) -> Option<Lanes> {
        let (_, wanted) = name
            .strip_prefix("pcmp")?
            .strip_suffix("128")?
            .split_once("str")?;
        let control = arguments.last()?[0].known()?;
        let [a, b] = match arguments {
            [a, a_length, b, b_length, _] => [(a, a_length.first()), (b, b_length.first())],
            _ => [(&arguments[0], None), (&arguments[1], None)],
        }
        .map(|(bytes, length)| self.text(bytes, length, control & 1 == 1));
        let matches = Vec::from_iter((0..b.characters.len()).map(|at| {
            let found = self.matches_at(&a, &b, at, control);
            match control >> 4 & 3 {
                1 => self.binary_with(Xor, &found, 1),
                3 => self.binary(Xor, &found, &b.is_valid[at]),
                _ => found,
            }
        }));
        let (mask, count, has_top_bit) = (
            self.bit_mask(&matches, 32),
            matches.len(),
            control & 64 != 0,
        );
        let is_none = self.compare_with(Predicate::Eq, &mask, 0);
        let flag = match wanted {
            "m" if has_top_bit => {
                let lanes = self.widen(&matches, 128 / count as u32, Extension::Sign);
                return Some(self.reinterpret(&lanes, &[Type::Int(8); 16]));
            }
            "m" => return Some(pad(self.reinterpret(&[mask], &[Type::Int(8); 4]), 16)),
            "i" => {
                let position = if has_top_bit {
                    let zeros = self.unary(UnaryOp::LeadingZeros, &mask);
                    self.binary(Sub, &self.number(31, INT), &zeros)
                } else {
                    self.unary(UnaryOp::TrailingZeros, &mask)
                };
                return Some(vec![self.select(
                    &is_none,
                    &self.number(count, INT),
                    &position,
                )]);
            }
            "ia" => self.binary(And, &is_none, &b.is_valid[count - 1]),
            "ic" => self.binary_with(Xor, &is_none, 1),
            "io" => matches[0].clone(),
            "is" => self.binary_with(Xor, &a.is_valid[count - 1], 1),
            _ => self.binary_with(Xor, &b.is_valid[count - 1], 1),
        };
        Some(vec![self.convert(&flag, INT)])
    }

    /// Without a length it ends at its first zero.
    fn text(&mut self, bytes: &[Scalar], length: Option<&Scalar>, is_wide: bool) -> Text {
        let characters = if is_wide {
            self.reinterpret(bytes, &[Type::Int(16); 8])
        } else {
            bytes.to_vec()
        };
        let length = length.map(|it| self.absolute(it, Checks::default()));
        let mut so_far = self.number(1, BOOL);
        let is_valid = characters.iter().enumerate().map(|(at, character)| {
            let here = match &length {
                Some(length) => self.compare_with(Predicate::Ugt, length, at),
                None => self.compare_with(Predicate::Ne, character, 0),
            };
            so_far = self.binary(And, &so_far, &here);
            so_far.clone()
        });
        Text {
            is_valid: is_valid.collect(),
            characters,
        }
    }

    /// Bits 2 and 3 of `control` say whether `a` is a set, pairs of bounds, a string to equal, or one to find.
    fn matches_at(&mut self, a: &Text, b: &Text, at: usize, control: u64) -> Scalar {
        let holds = |emit: &mut Self, predicate, (i, j): (usize, usize)| {
            let related = emit.compare(predicate, &a.characters[i], &b.characters[j]);
            emit.fold(
                And,
                &[related, a.is_valid[i].clone(), b.is_valid[j].clone()],
            )
        };
        let count = a.characters.len();
        let (op, parts): (_, Lanes) = match control >> 2 & 3 {
            0 => (
                Or,
                (0..count)
                    .map(|i| holds(self, Predicate::Eq, (i, at)))
                    .collect(),
            ),
            1 => {
                let [low, high] = if control & 2 == 0 {
                    [Predicate::Ule, Predicate::Uge]
                } else {
                    [Predicate::Sle, Predicate::Sge]
                };
                let within = |i| {
                    let bounds = [holds(self, low, (i, at)), holds(self, high, (i + 1, at))];
                    self.fold(And, &bounds)
                };
                (Or, (0..count).step_by(2).map(within).collect())
            }
            2 => {
                let either = self.binary(Or, &a.is_valid[at], &b.is_valid[at]);
                (
                    Or,
                    vec![
                        self.binary_with(Xor, &either, 1),
                        holds(self, Predicate::Eq, (at, at)),
                    ],
                )
            }
            _ => {
                let agrees = |i| {
                    let ways = [
                        self.binary_with(Xor, &a.is_valid[i], 1),
                        holds(self, Predicate::Eq, (i, at + i)),
                    ];
                    self.fold(Or, &ways)
                };
                (And, (0..count - at).map(agrees).collect())
            }
        };
        self.fold(op, &parts)
    }
}
