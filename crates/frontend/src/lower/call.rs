//! Lowers calls and `va_arg`.

use lodestone_ir::{
    Argument, BinaryOp, Call, Constant, FloatFormat, Operand, Operation, Predicate, Type, VaList,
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
