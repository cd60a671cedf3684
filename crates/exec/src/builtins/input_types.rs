//! Finds the source's type for the bytes that a program makes symbolic.
//!
//! The answer affects how a test is shown, and which of its possible values it gets. And a `_Bool` has only two.

use lodestone_ir::{Home, Operation, SourceTypes, TypeId, TypeKind};

use crate::Machine;
use crate::memory::{Object, Source};
use crate::state::State;

impl<'p> Machine<'p> {
    /// The type of the `size` bytes at `offset`, or that of their elements.
    pub(super) fn input_type(
        &self,
        state: &State<'p>,
        object: &Object,
        offset: u32,
        size: u32,
    ) -> Option<TypeId> {
        let program = self.image.program;
        let whole = match object.source {
            Source::Global(global) => program.globals[global].ty,
            Source::Stack => {
                let (function, instruction) = self.image.variable(object.origin.variable()?)?;
                let Operation::Allocate { dst, .. } = instruction.operation else {
                    return None;
                };
                let mut variables = self.image.body(function)?.variables.iter();
                variables.find(|found| found.home == Home::Memory(dst))?.ty
            }
            _ => self.pointee_type(state, object),
        };
        part(&program.types, whole, offset.into(), size.into())
    }

    /// The type of an input that stands for a parameter of the entry point, or for what that leads to.
    /// Its name is an expression such as `list->items[1].text`. A pointer's input is its object.
    pub(super) fn parameter_type(&self, state: &State<'p>, name: &str) -> Option<TypeId> {
        let (program, frames) = (self.image.program, &state.thread.frames);
        let caller = &program.functions[frames.iter().rev().nth(1)?.code.function];
        let entry = caller.symbol.strip_prefix("__lodestone_call.")?;
        let entry = (program.functions.values()).find(|function| function.symbol == entry)?;
        let mut steps = name
            .split(['.', '-', '>', '['])
            .filter(|step| !step.is_empty());
        let (types, first) = (&program.types, steps.next()?);
        let mut variables = entry.body.as_ref()?.variables.iter();
        let parameter = variables.find(|it| it.parameter.is_some() && it.name == first)?;
        let ty = steps.try_fold(parameter.ty, |ty, step| {
            let object = types.pointee(ty).or(ty);
            match (types.kind(object)?, step.ends_with(']')) {
                (TypeKind::Array { element, .. }, true) => Some(*element),
                (_, true) => Some(object),
                (TypeKind::Struct(members), _) => {
                    Some(members.iter().find(|it| it.name == step)?.ty)
                }
                _ => None,
            }
        })?;
        match *types.kind(ty)? {
            TypeKind::Pointer(pointee) => pointee,
            _ => ty,
        }
    }

    /// Where the `_Bool`s are in `size` bytes of values of this type.
    pub(super) fn boolean_offsets(&self, ty: Option<TypeId>, size: u32) -> Vec<u32> {
        booleans(&self.image.program.types, ty, size.into())
    }

    /// A heap block has no type, but a variable that points to it has.
    fn pointee_type(&self, state: &State<'p>, object: &Object) -> Option<TypeId> {
        let code = state.frame().code;
        let mut variables = self.image.body_of(code).variables.iter();
        let live = std::cell::LazyCell::new(|| self.image.live_slots(state.frame()));
        variables.find_map(|variable| {
            let (Home::Register(reg), slots) = (variable.home, state.slots()) else {
                return None;
            };
            let slot = code.slots[reg];
            // Registers share slots, so the slot must be this variable's at present.
            let holds_it = slots.get(slot.0 as usize) == Some(&object.pointer())
                && (live.iter()).any(|live| live.slot == slot && live.name == Some(&variable.name));
            (self.image.program.types.pointee(variable.ty)).filter(|_| holds_it)
        })
    }
}

fn booleans(types: &SourceTypes, ty: Option<TypeId>, size: u64) -> Vec<u32> {
    let Some(ty) = types
        .resolve(ty)
        .map(|ty| &types[ty])
        .filter(|ty| ty.size > 0)
    else {
        return Vec::new();
    };
    let in_one = match &ty.kind {
        TypeKind::Bool => vec![0],
        TypeKind::Array { element, .. } => booleans(types, *element, ty.size),
        TypeKind::Struct(members) => (members.iter().filter(|member| member.bits.is_none()))
            .flat_map(|member| {
                let size = types.size(member.ty);
                let start = (member.bit_offset / 8) as u32;
                booleans(types, member.ty, size)
                    .into_iter()
                    .map(move |it| start + it)
            })
            .collect(),
        _ => Vec::new(),
    };
    let starts = (0..size / ty.size).take_while(|_| !in_one.is_empty());
    starts
        .flat_map(|index| in_one.iter().map(move |it| (index * ty.size) as u32 + it))
        .collect()
}

/// The outermost type of which the bytes are a whole number of values, inside an array of `ty`.
fn part(types: &SourceTypes, ty: Option<TypeId>, offset: u64, size: u64) -> Option<TypeId> {
    let resolved = &types[types.resolve(ty)?];
    if let TypeKind::Array { element, length: 0 } = resolved.kind {
        return part(types, element, offset, size);
    }
    let offset = offset.checked_rem(resolved.size)?;
    if offset == 0 && size.is_multiple_of(resolved.size) {
        return ty;
    }
    match &resolved.kind {
        TypeKind::Array { element, .. } => part(types, *element, offset, size),
        TypeKind::Struct(members) | TypeKind::Union(members) => members.iter().find_map(|member| {
            let offset = offset.checked_sub(member.bit_offset / 8)?;
            let room = types[types.resolve(member.ty)?].size;
            let fits = member.bits.is_none() && offset + size <= room;
            part(types, member.ty.filter(|_| fits), offset, size)
        }),
        _ => None,
    }
}
