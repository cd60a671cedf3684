//! Lowers calls to LLVM's intrinsic functions.

use lodestone_ir::{FloatOp, Operation, Trap, Type, VaList};

use super::emit::Scalar;
use super::function::FunctionLowerer;
use super::{Lowering, Unsupported, checks, object_size};
use crate::llvm::Value;

/// Hints for optimisers, debuggers and processors.
const IGNORED: &[&str] = &[
    "arm.dmb",
    "arm.dsb",
    "arm.isb",
    "assume",
    "clear_cache",
    "donothing",
    "experimental.noalias.scope.decl",
    "fake.use",
    "invariant.end",
    "lifetime.end",
    "lifetime.start",
    "prefetch",
    "sideeffect",
    "va_end",
    "var.annotation",
];

/// These give their first argument back.
const IDENTITIES: &[&str] = &[
    "annotation",
    "arithmetic.fence",
    "expect",
    "expect.with.probability",
    "launder.invariant.group",
    "ptr.annotation",
    "ssa.copy",
    "strip.invariant.group",
    "threadlocal.address",
];

/// These are functions of the C library under the same name.
const MATHS: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "ldexp", "log",
    "log10", "log2", "pow", "sin", "sinh", "tan", "tanh",
];

/// The name without the types that overloading appends: `memcpy` for `memcpy.p0.p0.i64`.
fn base_name(name: &str) -> &str {
    let is_type = |part: &str| {
        let size = ["i", "f", "p", "v", "bf", "nxv"]
            .iter()
            .filter_map(|kind| part.strip_prefix(kind));
        size.into_iter()
            .any(|size| size.starts_with(|c: char| c.is_ascii_digit()))
    };
    let first_type = name
        .match_indices('.')
        .find(|&(dot, _)| is_type(&name[dot + 1..]));
    first_type.map_or(name, |(dot, _)| &name[..dot])
}

impl FunctionLowerer<'_> {
    /// `full_name` is what follows `llvm.`.
    pub fn intrinsic(&mut self, full_name: &str, call: Value) -> Lowering<Vec<Scalar>> {
        let name = base_name(full_name);
        if IGNORED.contains(&name) {
            return Ok(Vec::new());
        }
        if IDENTITIES.contains(&name) {
            return self.scalars(call.operand(0));
        }
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce(operation, call);
        }
        if let Some(operation) = name.strip_prefix("masked.") {
            return self.masked(operation, call);
        }
        if let Some(name) = full_name.strip_prefix("x86.") {
            return self.x86_intrinsic(name, call);
        }
        if name == "arm.hint" {
            // Hints 2 and 3 are `wfe` and `wfi`.
            if matches!(self.scalar(call.operand(0))?.known(), Some(2 | 3)) {
                self.call_runtime("__WFI", &[], &[]);
            }
            return Ok(Vec::new());
        }
        if let Some(operation) = self.effect(name, call)? {
            self.emit.push(operation);
            return Ok(Vec::new());
        }
        let results = self.module.scalar_types(call.ty())?;
        let unknown = || Unsupported(format!("the intrinsic `llvm.{name}`"));
        let &result = results.first().ok_or_else(unknown)?;
        let number = match name {
            "is.constant" => Some(call.operand(0).is_int().into()),
            "objectsize" => Some(object_size(self.module.layout, call)),
            "eh.typeid.for" => Some(self.type_number(call.operand(0)).into()),
            "invariant.start" | "returnaddress" => Some(0),
            "allow.runtime.check" | "allow.ubsan.check" => Some(1),
            _ => None,
        };
        if let Some(number) = number {
            return Ok(vec![self.emit.number(number, result)]);
        }
        match name {
            "stacksave" => Ok(vec![
                self.emit
                    .compute(result, |dst| Operation::StackSave { dst }),
            ]),
            "vector.reverse" => Ok(self.scalars(call.operand(0))?.into_iter().rev().collect()),
            "abs" if checks(call, self.optimised).absolute_value => {
                let value = self.scalar(call.operand(0))?;
                Ok(vec![
                    self.emit.absolute(&value, checks(call, self.optimised)),
                ])
            }
            "flt.rounds" | "get.rounding" => Ok(self.call_runtime("__flt_rounds", &[], &results)),
            "load.relative" => self.load_relative(call),
            _ if MATHS.contains(&name) || matches!(name, "powi" | "frexp" | "modf" | "sincos") => {
                self.maths(name, call)
            }
            _ => match name.strip_suffix(".with.overflow") {
                Some(operation) => {
                    let lanes = self.each_lane(call.arguments(), |emit, lane| {
                        Ok(emit.with_overflow(operation, lane[0], lane[1]))
                    })?;
                    let (values, flags): (Vec<_>, Vec<_>) = lanes.into_iter().flatten().unzip();
                    Ok([values, flags].concat())
                }
                None if call.argument_count() == 0 => Err(unknown()),
                None => self.each_lane(call.arguments(), |emit, lane| {
                    let value = match lane[0].ty {
                        Type::Float(_) => emit.float_intrinsic(name, lane, result),
                        _ => emit.integer_intrinsic(name, lane, result),
                    };
                    value.ok_or_else(unknown)
                }),
            },
        }
    }

    /// The intrinsics that are one operation without a result.
    fn effect(&mut self, name: &str, call: Value) -> Lowering<Option<Operation>> {
        let mut argument = |index| Ok(self.scalar(call.operand(index))?.operand);
        Ok(Some(match name {
            "memcpy" | "memcpy.inline" | "memmove" => {
                let (to, from) = (argument(0)?, argument(1)?);
                Operation::CopyMemory {
                    to,
                    from,
                    length: self.length(call.operand(2))?.operand,
                    may_overlap: name == "memmove",
                }
            }
            "memset" | "memset.inline" => {
                let (to, byte) = (argument(0)?, argument(1)?);
                Operation::FillMemory {
                    to,
                    byte,
                    length: self.length(call.operand(2))?.operand,
                }
            }
            "stackrestore" => Operation::StackRestore { mark: argument(0)? },
            "va_start" => Operation::VaStart { list: argument(0)? },
            "va_copy" => {
                let (to, from) = (argument(0)?, argument(1)?);
                let pointer = self.module.pointer_size();
                let size = match self.module.target.va_list {
                    VaList::X86_64 => 8 + 2 * pointer,
                    VaList::AArch64 => 8 + 3 * pointer,
                    VaList::PackedPointer | VaList::AlignedPointer => pointer,
                };
                Operation::CopyMemory {
                    to,
                    from,
                    length: self.emit.number(size, self.emit.word()).operand,
                    may_overlap: true,
                }
            }
            "trap" | "debugtrap" | "ubsantrap" => Operation::Trap(Trap::Abort),
            _ => return Ok(None),
        }))
    }

    fn length(&mut self, length: Value) -> Lowering<Scalar> {
        let length = self.scalar(length)?;
        Ok(self.emit.convert(&length, self.emit.word()))
    }

    /// Reads a table that `absolute_table` has turned back into pointers.
    fn load_relative(&mut self, call: Value) -> Lowering<Vec<Scalar>> {
        let table = call.operand(0).without_casts();
        let (base, offset) = (self.scalar(table)?, self.scalar(call.operand(1))?);
        Ok(vec![
            if table.is_variable() && self.module.absolute_table(table).is_some() {
                let entry = self
                    .emit
                    .index(&base, &offset, self.module.pointer_size() as i64 / 4);
                self.emit.load(&entry, Type::Pointer)
            } else {
                let entry = self.emit.index(&base, &offset, 1);
                let distance = self.emit.load(&entry, Type::Int(32));
                self.emit.index(&base, &distance, 1)
            },
        ])
    }

    fn maths(&mut self, name: &str, call: Value) -> Lowering<Vec<Scalar>> {
        let lanes = self.each_lane(call.arguments(), |_, lane| {
            Ok(lane.iter().copied().cloned().collect::<Vec<_>>())
        })?;
        let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
        for mut arguments in lanes {
            let ty = arguments[0].ty;
            match name {
                "powi" => {
                    let op = FloatOp::FromInt {
                        signed: true,
                        width: self.emit.width(arguments[1].ty),
                    };
                    arguments[1] = self.emit.float(op, &[&arguments[1]], ty);
                    firsts.push(self.call_maths("pow", &arguments, ty)?);
                }
                "sincos" => {
                    firsts.push(self.call_maths("sin", &arguments, ty)?);
                    seconds.push(self.call_maths("cos", &arguments, ty)?);
                }
                // In C their second result comes back through a pointer.
                "frexp" | "modf" => {
                    let (mark, slot) = self.emit.open_slot();
                    arguments.push(slot.clone());
                    firsts.push(self.call_maths(name, &arguments, ty)?);
                    seconds.push(
                        self.emit
                            .load(&slot, if name == "frexp" { Type::Int(32) } else { ty }),
                    );
                    self.emit.push(Operation::StackRestore { mark });
                }
                _ => firsts.push(self.call_maths(name, &arguments, ty)?),
            }
        }
        Ok([firsts, seconds].concat())
    }
}
