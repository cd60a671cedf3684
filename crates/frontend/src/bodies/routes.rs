//! Lets the runtime choose where each call goes: to its callee, or to a stub.
//!
//! A stub is reached through a thunk that has the call's own signature, so the runtime needs to know
//! no calling convention. It gets the arguments as pointers, and leaves each result in a cell.

use rustc_hash::FxHashMap;

use super::{Bodies, Original, Rewriter, Role};
use crate::llvm::{Linkage, Opcode, Passing, Ty, TypeKind, Value};
use crate::lower::is_opaque_assembly;

/// The bytes of one result.
const CELL: u64 = 16;

pub struct Router {
    /// Each function's position in `__lodestone_case_functions`.
    positions: FxHashMap<Value, usize>,
    thunks: FxHashMap<(Ty, Vec<Ty>, Passing), Value>,
}

impl Router {
    /// Writes the table of functions: a name, an address and a role for each, then a null name.
    pub fn new(rewriter: &Rewriter, functions: &[Value], plan: &Bodies) -> Self {
        let &Rewriter {
            module,
            context,
            pointer,
            ..
        } = rewriter;
        let mut table = Vec::new();
        for &function in functions {
            let symbol = function.name();
            let (name, role) = match plan.library.get(&symbol) {
                _ if !function.is_declaration() => (&symbol, Role::Runs),
                Some(known) => (&known.name, known.role),
                None => (&symbol, Role::Refused),
            };
            let text = context.constant_bytes(format!("{name}\0").as_bytes());
            table.extend([
                module
                    .add_data("", text, Linkage::PRIVATE)
                    .as_pointer(pointer),
                function.as_pointer(pointer),
                rewriter.number(role as usize).number_as_pointer(pointer),
            ]);
        }
        table.extend([pointer.zero(); 3]);
        let contents = pointer.constant_array(&table);
        module.add_data("__lodestone_case_functions", contents, Linkage::EXTERNAL);
        Router {
            positions: functions.iter().copied().zip(0..).collect(),
            thunks: FxHashMap::default(),
        }
    }

    pub fn route_calls(&mut self, rewriter: &mut Rewriter, original: &Original) {
        let (builder, pointer) = (rewriter.builder, rewriter.pointer);
        for instruction in original.function.instructions() {
            let opcode = instruction.opcode();
            if matches!(opcode, Opcode::Call | Opcode::CallBr) && is_opaque_assembly(instruction) {
                builder.precede(instruction);
                rewriter.call("assembly", None, &[]);
            }
        }
        for call in original.sites.concat() {
            let (callee, thunk) = (call.callee(), self.thunk(rewriter, call));
            let position = self.positions.get(&callee.without_casts());
            builder.precede(call);
            let arguments = [
                position.map_or(rewriter.int.all_ones(), |&at| rewriter.number(at)),
                builder.as_pointer(callee, pointer),
                thunk.as_pointer(pointer),
            ];
            let target = rewriter.call("route", Some(pointer), &arguments);
            call.set_callee(builder.as_pointer(target, callee.ty()));
            call.allow_effects();
            if call.opcode() == Opcode::Call {
                call.set_tail_call(0);
            }
        }
    }

    /// On Linux, a variadic call passes its arguments as it would to a function that names them all.
    fn thunk(&mut self, rewriter: &mut Rewriter, call: Value) -> Value {
        let signature = (
            call.ty(),
            call.arguments().map(Value::ty).collect(),
            call.passing(),
        );
        *self
            .thunks
            .entry(signature)
            .or_insert_with_key(|(result, parameters, passing)| {
                let thunk = rewriter
                    .module
                    .add_function("lodestone.thunk", *result, parameters);
                thunk.set_linkage(Linkage::INTERNAL);
                thunk.set_passing(passing);
                rewriter.fill_thunk(thunk, *result);
                thunk
            })
    }
}

impl Rewriter {
    fn fill_thunk(&mut self, thunk: Value, result: Ty) {
        let (builder, pointer) = (self.builder, self.pointer);
        self.begin(thunk);
        let mut arguments = Vec::new();
        for parameter in thunk.parameters() {
            match parameter.ty().kind() {
                TypeKind::Pointer => arguments.push(builder.as_pointer(parameter, pointer)),
                TypeKind::Integer => {
                    arguments.push(builder.cast(Opcode::IntToPtr, parameter, pointer))
                }
                _ => arguments.extend(parameter.ty().scalars().iter().map(|_| pointer.zero())),
            }
        }
        let results = result.scalars().len();
        let list = builder.allocate(pointer.array(arguments.len() as u32));
        let cells = builder.allocate(self.context.int_type(8).array(CELL as u32 * results as u32));
        cells.set_alignment(CELL as u32);
        let stride = self.module.layout().size_of(pointer);
        for (index, &argument) in (0..).zip(&arguments) {
            builder.store(argument, builder.place(list, index * stride, pointer));
        }
        let passed = [
            builder.as_pointer(list, pointer),
            self.number(arguments.len()),
            builder.as_pointer(cells, pointer),
            self.number(results),
        ];
        self.call("stub", None, &passed);
        let mut offset = 0;
        let mut next = |ty| {
            offset += CELL;
            builder.load(ty, builder.place(cells, offset - CELL, ty))
        };
        match result.kind() {
            TypeKind::Void => builder.return_nothing(),
            _ => builder.return_value(builder.assemble(result, &mut next)),
        };
    }
}
