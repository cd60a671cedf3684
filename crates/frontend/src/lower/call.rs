//! Lowers calls, inline assembly and `va_arg`.

use lodestone_ir::{
    Argument, BinaryOp, Call, Constant, FloatFormat, Operand, Operation, Predicate, Type, UnaryOp,
    VaList,
};

use super::emit::{Emitter, Scalar};
use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::{TypeKind, Value};
use crate::unit::symbol_of;

impl Emitter {
    fn call(
        &mut self,
        callee: Operand,
        arguments: Vec<Argument>,
        results: &[Type],
        site: Option<u32>,
        is_variadic: bool,
    ) -> Vec<Scalar> {
        let results: Vec<_> = results.iter().map(|&ty| self.register(ty)).collect();
        let scalars = results.iter().map(|&reg| self.read(reg)).collect();
        self.push(Operation::Call(Box::new(Call {
            callee,
            arguments,
            results,
            is_variadic,
            site,
        })));
        scalars
    }
}

/// Whether assembly, with the escapes that LLVM prints, has more than blanks, comments and instructions that do nothing.
fn has_instructions(template: &str) -> bool {
    let text = template.replace("\\0A", "\n").replace("\\09", " ");
    let mut rest = text.trim_start();
    loop {
        rest = if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").map_or("", |(_, after)| after)
        } else if ["#", "//", "@"].iter().any(|mark| rest.starts_with(mark)) {
            rest.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(after) = rest.strip_prefix("nop").or(rest.strip_prefix("pause")) {
            after.trim_start_matches(';')
        } else {
            return !rest.is_empty();
        }
        .trim_start();
    }
}

/// Whether assembly is one of the x86 idioms with which older C libraries wrote `ntohl` and its relatives.
fn is_byte_swap(template: &str, constraints: &str, call: Value) -> bool {
    let in_place = constraints
        .split(',')
        .filter(|part| !part.starts_with('~'))
        .eq(["=r", "0"]);
    if !in_place || call.ty().kind() != TypeKind::Integer || call.operand(0).ty() != call.ty() {
        return false;
    }
    let text = template
        .replace("\\0A", ";")
        .replace("\\09", "")
        .replace(' ', "");
    let instructions: Vec<_> = text.split(';').filter(|part| !part.is_empty()).collect();
    const SWAP_HALF: &str = "rorw$$8,${0:w}";
    matches!(
        (call.ty().int_width(), &instructions[..]),
        (16, [SWAP_HALF | "rolw$$8,${0:w}"])
            | (
                32,
                ["bswap$0" | "bswapl$0"] | [SWAP_HALF, "rorl$$16,$0", SWAP_HALF]
            )
            | (
                64,
                ["bswap$0" | "bswapq$0" | "bswap${0:q}" | "bswapq${0:q}"]
            )
    )
}

/// For assembly that only moves its first operand, a register, to its second, which is in memory.
fn is_store(template: &str, constraints: &str, call: Value) -> bool {
    let operands = Vec::from_iter(constraints.split(',').filter(|part| !part.starts_with('~')));
    let suffix = || match call.operand(0).ty() {
        ty if ty.kind() == TypeKind::Integer => "bwlq"
            .chars()
            .nth(ty.int_width().ilog2().checked_sub(3)? as usize),
        _ => None,
    };
    operands == ["r", "*m"]
        && suffix().is_some_and(|it| template.replace(' ', "") == format!("mov{it}$0,$1"))
}

/// The template and the constraints.
fn assembly_text(call: Value) -> (String, String) {
    // It prints as: TYPE asm FLAGS "TEMPLATE", "CONSTRAINTS"
    let text = call.callee().to_text();
    let quoted: Vec<&str> = text.rsplitn(5, '"').collect();
    (quoted[3].to_owned(), quoted[1].to_owned())
}

/// Whether a call is to assembly whose effect we do not know.
pub fn is_opaque_assembly(call: Value) -> bool {
    call.callee().is_assembly() && {
        let (template, constraints) = assembly_text(call);
        has_instructions(&template)
            && !is_byte_swap(&template, &constraints, call)
            && !is_store(&template, &constraints, call)
    }
}

impl FunctionLowerer<'_> {
    pub fn call(&mut self, call: Value) -> Lowering<Vec<Scalar>> {
        let callee = call.callee();
        if callee.is_assembly() {
            return self.assembly(call);
        }
        if let Some(name) = callee.is_function().then(|| callee.name())
            && let Some(intrinsic) = name.strip_prefix("llvm.")
        {
            return self.intrinsic(intrinsic, call);
        }
        let mut arguments = Vec::new();
        for (index, argument) in (0..).zip(call.arguments()) {
            let by_value = self.by_value(call, index);
            let needs_value = self.requirements.is_some() && call.needs_value(index);
            let mut scalars = self.scalars(argument)?;
            // An unnamed argument takes one slot, from which `va_arg` reads it as memory.
            if argument.ty().kind() == TypeKind::Vector
                && index >= call.called_type().parameter_count()
            {
                let width = scalars.iter().map(|lane| self.emit.width(lane.ty)).sum();
                // It travels in a vector register, as a float does.
                let whole = match width {
                    64 => Type::Float(FloatFormat::Double),
                    128 => Type::Float(FloatFormat::Quad),
                    _ => Type::Int(width),
                };
                scalars = self.emit.reinterpret(&scalars, &[whole]);
            }
            arguments.extend(scalars.into_iter().map(|s| Argument {
                value: s.operand,
                ty: s.ty,
                by_value,
                needs_value,
            }));
        }
        let (callee, results) = (self.scalar(callee)?, self.module.scalar_types(call.ty())?);
        Ok(self.emit.call(
            callee.operand,
            arguments,
            &results,
            self.site,
            call.called_type().is_variadic(),
        ))
    }

    /// Calls the C function of that name, in its variant for the type of the first argument.
    pub fn call_maths(
        &mut self,
        name: &str,
        arguments: &[Scalar],
        result: Type,
    ) -> Lowering<Scalar> {
        let x86 = matches!(
            self.module.target.va_list,
            VaList::X86_64 | VaList::PackedPointer
        );
        let suffix = match arguments[0].ty {
            Type::Float(FloatFormat::Single) => "f",
            Type::Float(FloatFormat::Double) => "",
            Type::Float(FloatFormat::Quad) if x86 => "f128",
            Type::Float(FloatFormat::Extended | FloatFormat::Quad) => "l",
            _ => return unsupported(format!("`{name}` at half precision")),
        };
        Ok(self
            .call_runtime(&format!("{name}{suffix}"), arguments, &[result])
            .remove(0))
    }

    /// Calls a function of the C runtime for which the source has no call.
    pub fn call_runtime(
        &mut self,
        name: &str,
        arguments: &[Scalar],
        results: &[Type],
    ) -> Vec<Scalar> {
        let symbol = symbol_of(self.module.library_function(name, results));
        let callee = Operand::Constant(Constant::Address { symbol, offset: 0 });
        let pass = |s: &Scalar| Argument {
            value: s.operand(),
            ty: s.ty,
            by_value: None,
            needs_value: false,
        };
        (self.emit).call(
            callee,
            arguments.iter().map(pass).collect(),
            results,
            None,
            false,
        )
    }

    /// Empty assembly only hides values from the optimiser: an output is the input tied to it.
    fn assembly(&mut self, call: Value) -> Lowering<Vec<Scalar>> {
        let (template, constraints) = &assembly_text(call);
        if is_byte_swap(template, constraints, call) {
            let value = self.scalar(call.operand(0))?;
            return Ok(vec![self.emit.unary(UnaryOp::SwapBytes, &value)]);
        }
        if is_store(template, constraints, call) {
            let (value, place) = (self.scalar(call.operand(0))?, self.scalar(call.operand(1))?);
            self.emit.store(&place, &value);
            return Ok(Vec::new());
        }
        if has_instructions(template) {
            return unsupported("inline assembly");
        }
        let types = self.module.scalar_types(call.ty())?;
        let unset = |&ty: &Type| Scalar::constant(Constant::Uninitialised, ty);
        let mut outputs: Vec<Scalar> = types.iter().map(unset).collect();
        // An output is either a result, or is written through an argument.
        let is_result =
            |constraint: &&str| constraint.starts_with('=') && !constraint.contains('*');
        let passed = constraints
            .split(',')
            .filter(|constraint| !is_result(constraint));
        for (constraint, argument) in passed.zip(call.arguments()) {
            let first_alternative = constraint.split('|').next().unwrap_or_default();
            let Ok(tied) = first_alternative.parse() else {
                continue;
            };
            let result = constraints.split(',').take(tied).filter(is_result).count() as u32;
            if !constraints
                .split(',')
                .nth(tied)
                .is_some_and(|it| is_result(&it))
            {
                let index = tied as u32 - result;
                let place = self.scalar(call.operand(index))?;
                let output = call.pointee_type(index).unwrap_or(argument.ty());
                let (input, types) = (self.scalars(argument)?, self.module.scalar_types(output)?);
                if let [value] = &self.emit.reinterpret(&input, &types)[..] {
                    self.emit.store(&place, value);
                }
                continue;
            }
            let range = match constraints.split(',').filter(is_result).count() {
                1 => 0..types.len(),
                _ => self.module.member_range(call.ty(), &[result])?,
            };
            let input = self.scalars(argument)?;
            outputs.splice(range.clone(), self.emit.reinterpret(&input, &types[range]));
        }
        Ok(outputs)
    }

    /// Clang expands `va_arg` by itself for most targets and types. This does the rest.
    pub fn next_argument(&mut self, instruction: Value) -> Lowering<Vec<Scalar>> {
        let list = self.scalar(instruction.operand(0))?;
        let ty = self.module.scalar_type(instruction.ty())?;
        let slot = self.module.pointer_size();
        let size = self
            .module
            .layout
            .size_of(instruction.ty())
            .next_multiple_of(slot);
        let emit = &mut self.emit;
        let address = match self.module.target.va_list {
            VaList::X86_64 if size == 8 => emit.next_x86_64_argument(&list, ty),
            VaList::X86_64 | VaList::AArch64 => return unsupported("`va_arg` of this type"),
            layout => {
                let mut address = emit.load(&list, Type::Pointer);
                let align = self.module.layout.align_of(instruction.ty());
                if layout == VaList::AlignedPointer && u64::from(align) > slot {
                    let beyond = emit.offset(&address, i64::from(align) - 1);
                    address =
                        emit.mask_pointer(&beyond, &emit.number(-i64::from(align), emit.word()));
                }
                let next = emit.offset(&address, size as i64);
                emit.store(&list, &next);
                address
            }
        };
        Ok(vec![emit.load(&address, ty)])
    }
}

impl Emitter {
    /// The address of the next argument of eight bytes: among the saved registers while they last.
    fn next_x86_64_argument(&mut self, list: &Scalar, ty: Type) -> Scalar {
        let (field, step, end) = match ty {
            Type::Float(_) => (4, 16, 176),
            _ => (0, 8, 48),
        };
        let [used_at, stack_at, saved_at] = [field, 8, 16].map(|offset| self.offset(list, offset));
        let used = self.load(&used_at, Type::Int(32));
        let (stack, saved) = (
            self.load(&stack_at, Type::Pointer),
            self.load(&saved_at, Type::Pointer),
        );
        let in_register = self.compare_with(Predicate::Ult, &used, end);

        let (more_used, more_stack) = (
            self.binary_with(BinaryOp::Add, &used, step),
            self.offset(&stack, 8),
        );
        let new_used = self.select(&in_register, &more_used, &used);
        let new_stack = self.select(&in_register, &stack, &more_stack);
        self.store(&used_at, &new_used);
        self.store(&stack_at, &new_stack);
        let register = self.index(&saved, &used, 1);
        self.select(&in_register, &register, &stack)
    }
}
