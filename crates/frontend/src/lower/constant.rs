//! Evaluates LLVM's constants to numbers and addresses, and lays them out as initialisers.

use cranelift_entity::EntityRef;
use lodestone_ir::{BlockId, Constant, FunctionId, Initialiser, Relocation, Symbol, Type};
use num_bigint::{BigInt, BigUint};

use super::offsets::offsets;
use super::shape::is_packed;
use super::{Lowering, ModuleLowerer, unsupported};
use crate::llvm::{Opcode, TypeKind, Value};
use crate::unit::symbol_of;

/// The low `width` bits of a number, which may be negative.
pub fn integer(value: impl Into<BigInt>, width: u32) -> Constant {
    let mask = (BigInt::from(1) << width) - 1;
    let bits: BigInt = value.into() & mask;
    match *bits.magnitude().to_u64_digits() {
        [] => Constant::Bits(0),
        [word] => Constant::Bits(word),
        ref words => {
            let padded = words.iter().copied().chain(std::iter::repeat(0));
            Constant::Wide(padded.take(width.div_ceil(64) as usize).collect())
        }
    }
}

fn number(constant: &Constant) -> Option<BigUint> {
    match constant {
        Constant::Bits(bits) => Some((*bits).into()),
        Constant::Wide(words) => Some(
            words
                .iter()
                .rev()
                .fold(BigUint::ZERO, |high, &word| (high << 64) + word),
        ),
        Constant::Address { .. } | Constant::Uninitialised => None,
    }
}

impl ModuleLowerer {
    /// The value of a scalar constant, unless it depends on where the engine puts things.
    pub fn evaluate(&self, value: Value) -> Option<Constant> {
        if let Some(&item) = self.indices.get(&value) {
            return Some(Constant::Address {
                symbol: symbol_of(item),
                offset: 0,
            });
        }
        let ty = self.scalar_type(value.ty()).ok()?;
        let width = ty.bits(&self.target);
        if value.is_int() {
            return Some(match width {
                ..=64 => Constant::Bits(value.unsigned_value()),
                _ => integer(
                    value.to_text().split_once(' ')?.1.parse::<BigInt>().ok()?,
                    width,
                ),
            });
        }
        if value.is_poison() {
            Some(Constant::Bits(0))
        } else if value.is_undefined() {
            Some(Constant::Uninitialised)
        } else if value.is_expression() {
            self.evaluate_expression(value, width)
        } else if value.is_label() {
            let block = value.label();
            let function = FunctionId::new(self.indices[&block.function()]);
            let index = block.function().blocks().position(|other| other == block)?;
            let symbol = Symbol::Label(function, BlockId::new(index));
            Some(Constant::Address { symbol, offset: 0 })
        } else if ty == Type::Pointer {
            value.is_zero().then_some(Constant::Bits(0))
        } else {
            let bits = value.constant_cast(self.context.int_type(width));
            bits.is_int().then(|| self.evaluate(bits))?
        }
    }

    fn evaluate_expression(&self, expression: Value, width: u32) -> Option<Constant> {
        use Opcode::*;
        let first = self.evaluate(expression.operand(0))?;
        let plus = |constant: Constant, addend: i64| match constant {
            Constant::Address { symbol, offset } => Some(Constant::Address {
                symbol,
                offset: offset.wrapping_add(addend),
            }),
            other => Some(integer(BigInt::from(number(&other)?) + addend, width)),
        };
        match expression.opcode() {
            BitCast | AddrSpaceCast | PtrToInt | PtrToAddr | IntToPtr | Trunc | ZExt => {
                match number(&first) {
                    Some(number) => Some(integer(number, width)),
                    None => (width == self.target.pointer_bits).then_some(first),
                }
            }
            GetElementPtr => {
                let (constant, variable) = offsets(self.layout, expression).ok()?;
                plus(first, Some(constant).filter(|_| variable.is_empty())?)
            }
            Add => match expression.operand(1).as_i64() {
                Some(addend) => plus(first, addend),
                None => plus(
                    self.evaluate(expression.operand(1))?,
                    expression.operand(0).as_i64()?,
                ),
            },
            Sub => match expression.operand(1).as_i64() {
                Some(subtrahend) => plus(first, subtrahend.wrapping_neg()),
                None => {
                    let second = self.evaluate(expression.operand(1))?;
                    Some(integer(distance(&second, &first)?, width))
                }
            },
            _ => None,
        }
    }

    pub fn initialiser(&self, contents: Value) -> Lowering<Initialiser> {
        let mut initialiser = Initialiser::default();
        self.lay_out(contents, 0, &mut initialiser)?;
        Ok(initialiser)
    }

    fn lay_out(&self, value: Value, offset: u64, into: &mut Initialiser) -> Lowering<()> {
        let ty = value.ty();
        let mut write = |bytes: &[u8]| {
            let range = offset as usize..offset as usize + bytes.len();
            into.bytes.resize(into.bytes.len().max(range.end), 0);
            into.bytes[range].copy_from_slice(bytes);
        };
        if value.is_zero() || value.is_undefined() {
            // Padding is undefined to LLVM, and zero in an executable.
        } else if let Some(bytes) = value.as_bytes() {
            write(&bytes);
        } else if is_packed(ty) {
            let width = ty.length() * ty.element().int_width();
            return self.lay_out(
                value.constant_cast(self.context.int_type(width)),
                offset,
                into,
            );
        } else if ty.is_composite() {
            for index in 0..ty.length() {
                let Some(member) = value.element(index) else {
                    return unsupported("a computed vector");
                };
                self.lay_out(member, offset + self.member_offset(ty, index), into)?;
            }
        } else {
            match self.evaluate(value) {
                Some(Constant::Address {
                    symbol,
                    offset: addend,
                }) => {
                    into.relocations.push(Relocation {
                        offset,
                        symbol,
                        addend,
                    });
                }
                other => match other.as_ref().and_then(number) {
                    Some(number) => write(&number.to_bytes_le()),
                    None => return unsupported("arithmetic on addresses that only a linker knows"),
                },
            }
        }
        Ok(())
    }

    /// Optimisers turn a table of pointers into one of 32-bit distances from the table, which only
    /// `llvm.load.relative` reads. This turns it back.
    pub fn absolute_table(&self, table: Value) -> Option<Initialiser> {
        let contents = table.initialiser()?;
        let ty = contents.ty();
        if ty.kind() != TypeKind::Array
            || ty.element() != self.context.int_type(32)
            || contents.is_zero()
        {
            return None;
        }
        let relocation = |index: u32| {
            let entry = contents.element(index)?;
            let entry = if entry.opcode() == Opcode::Trunc {
                entry.operand(0)
            } else {
                entry
            };
            if entry.opcode() != Opcode::Sub
                || self.evaluate(entry.operand(1)) != self.evaluate(table)
            {
                return None;
            }
            let Constant::Address {
                symbol,
                offset: addend,
            } = self.evaluate(entry.operand(0))?
            else {
                return None;
            };
            Some(Relocation {
                offset: u64::from(index) * self.pointer_size(),
                symbol,
                addend,
            })
        };
        let relocations = (0..ty.length()).map(relocation).collect::<Option<_>>()?;
        Some(Initialiser {
            bytes: Vec::new(),
            relocations,
        })
    }
}

/// `to - from`, for two addresses in one variable or two labels of one function.
fn distance(from: &Constant, to: &Constant) -> Option<i64> {
    let split = |constant: &Constant| match *constant {
        Constant::Address {
            symbol: Symbol::Label(function, block),
            offset,
        } => Some((
            Symbol::Function(function),
            offset.wrapping_add(block.index() as i64),
        )),
        Constant::Address { symbol, offset } => Some((symbol, offset)),
        _ => None,
    };
    let (from, to) = (split(from)?, split(to)?);
    (from.0 == to.0).then(|| to.1.wrapping_sub(from.1))
}
