//! Instructions on whole numbers that vector code comes with: checksums, carries and bit fields.

use lodestone_ir::BinaryOp::{Add, And, LShr, Or, Shl, Sub, Xor};
use lodestone_ir::{Extension, Predicate, Type};

use super::super::emit::BOOL;
use super::{Emitter, Lanes, Scalar};

/// The polynomial of CRC-32C, with its bits reversed.
const CASTAGNOLI: u32 = 0x82f6_3b78;

impl Emitter {
    pub(super) fn x86_scalar(&mut self, name: &str, arguments: &[Lanes]) -> Option<Lanes> {
        let operation = name.trim_start_matches("bmi.").split('.').next()?;
        if let ("pclmulqdq", [a, b, control]) = (name, arguments) {
            let (control, halves) = (control[0].known()? as usize, self.halves(a, b));
            let product = |(a, b): (&[Scalar], &[Scalar])| {
                self.carryless_product(&a[control & 1], &b[control >> 4 & 1])
            };
            return Some(halves.into_iter().flat_map(product).collect());
        }
        Some(vec![match (operation, &arguments.concat()[..]) {
            ("crc32", [sum, data]) => self.checksum(sum, data),
            ("bzhi", [value, count]) => self.low_bits(value, count),
            ("bextr", [value, field]) => {
                let (start, count) = (self.shift_count(field), self.binary_with(LShr, field, 8));
                let shifted = self.binary(LShr, value, &start);
                self.low_bits(&shifted, &count)
            }
            ("pdep" | "pext", [value, mask]) => self.move_bits(operation == "pdep", value, mask),
            ("addcarry" | "subborrow", [carry, a, b]) => {
                let (carry, width) = (self.compare_with(Predicate::Ne, carry, 0), self.width(a.ty));
                let terms = self.widen(&[a.clone(), b.clone(), carry], 2 * width, Extension::Zero);
                let exact = self.fold(if operation == "addcarry" { Add } else { Sub }, &terms);
                let carry = self.bit(&exact, width);
                return Some(vec![
                    self.convert(&carry, Type::Int(8)),
                    self.convert(&exact, a.ty),
                ]);
            }
            _ => return None,
        }])
    }

    fn bit(&mut self, value: &Scalar, position: u32) -> Scalar {
        let shifted = self.binary_with(LShr, value, position);
        self.convert(&shifted, BOOL)
    }

    /// The low byte, or the width if that is less.
    fn shift_count(&mut self, value: &Scalar) -> Scalar {
        let byte = self.binary_with(And, value, 255);
        self.extreme(
            Predicate::Ult,
            &byte,
            &self.number(self.width(value.ty), value.ty),
        )
    }

    fn low_bits(&mut self, value: &Scalar, count: &Scalar) -> Scalar {
        let count = self.shift_count(count);
        let end = self.binary(Shl, &self.number(1, value.ty), &count);
        let mask = self.binary_with(Sub, &end, 1);
        self.binary(And, value, &mask)
    }

    /// `value` where the bit of `chooser` is set, and else zero.
    fn if_bit(&mut self, chooser: &Scalar, position: u32, value: &Scalar) -> Scalar {
        let is_set = self.bit(chooser, position);
        self.select(&is_set, value, &Scalar::zero(value.ty))
    }

    fn checksum(&mut self, sum: &Scalar, data: &Scalar) -> Scalar {
        let start = self.binary_with(And, sum, u32::MAX);
        let (wide, polynomial) = (self.convert(data, sum.ty), self.number(CASTAGNOLI, sum.ty));
        let mut remainder = self.binary(Xor, &start, &wide);
        for _ in 0..self.width(data.ty) {
            let parts = [
                self.if_bit(&remainder, 0, &polynomial),
                self.binary_with(LShr, &remainder, 1),
            ];
            remainder = self.fold(Xor, &parts);
        }
        remainder
    }

    fn carryless_product(&mut self, a: &Scalar, b: &Scalar) -> Lanes {
        let wide = self.convert(a, Type::Int(128));
        let rows = Vec::from_iter((0..64).map(|position| {
            let shifted = self.binary_with(Shl, &wide, position);
            self.if_bit(b, position, &shifted)
        }));
        let product = self.fold(Xor, &rows);
        self.reinterpret(&[product], &[a.ty; 2])
    }

    /// Spreads the low bits of `value` over the mask's, or collects those under the mask at the low end.
    fn move_bits(&mut self, spreads: bool, value: &Scalar, mask: &Scalar) -> Scalar {
        let (one, mut count) = (self.number(1, value.ty), Scalar::zero(value.ty));
        let moved = Vec::from_iter((0..self.width(value.ty)).map(|position| {
            let (is_used, here) = (
                self.if_bit(mask, position, &one),
                self.number(position, value.ty),
            );
            let (from, to) = if spreads {
                (&count, &here)
            } else {
                (&here, &count)
            };
            let shifted = self.binary(LShr, value, from);
            let bit = self.binary(And, &shifted, &is_used);
            let placed = self.binary(Shl, &bit, to);
            count = self.binary(Add, &count, &is_used);
            placed
        }));
        self.fold(Or, &moved)
    }
}
