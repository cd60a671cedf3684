//! What the functions that a caller gives to the library should do, judged by their types.

use lodestone_ir::{Signature, SourceTypes, TypeId, TypeKind};

use crate::classify::{is_char, is_pointer};
use crate::{Number, names};

#[derive(Debug)]
pub struct Callback {
    /// That of the first parameter or member that takes it.
    pub name: String,
    pub signature: Signature,
    pub role: Role,
    /// What it may return. Nothing says which means success, so a sequence chooses one.
    pub replies: Vec<Reply>,
}

/// Each number is the position of a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The size is the product of these.
    Allocates(usize, Option<usize>),
    Reallocates {
        block: usize,
        size: usize,
    },
    Frees(usize),
    /// It gives the sequence's input, and may store how much in `count`.
    Reads {
        buffer: usize,
        size: usize,
        count: Option<usize>,
    },
    /// It takes bytes.
    Writes {
        buffer: usize,
        size: usize,
    },
    Listens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The number of bytes that it has read or written.
    Count,
    Constant(u8),
}

impl PartialEq for Callback {
    fn eq(&self, other: &Self) -> bool {
        self.signature == other.signature && self.role == other.role && self.name == other.name
    }
}

impl Callback {
    /// `None` if we cannot write one that behaves.
    pub fn new(
        types: &SourceTypes,
        name: &str,
        pointer: Option<TypeId>,
        signature: &Signature,
    ) -> Option<Callback> {
        let is_void = types.kind(signature.result).is_none();
        let is_number = Number::of(types, signature.result).is_some();
        let role = role(
            types,
            &format!("{name} {}", types.declare(pointer, "")),
            signature,
        );
        let wants_object = |&ty: &Option<TypeId>| {
            let (pointer, object) = (types.pointee(ty), types.pointee(types.pointee(ty)));
            is_pointer(types, pointer)
                && matches!(types.kind(object), Some(TypeKind::Struct(_)))
                && !types.is_const(pointer)
        };
        let replies = match role {
            _ if signature.variadic || signature.parameters.iter().any(wants_object) => {
                return None;
            }
            Role::Allocates(..) | Role::Reallocates { .. } => vec![Reply::Constant(0)],
            _ if is_void => vec![Reply::Constant(0)],
            _ if !is_number => return None,
            Role::Reads { count: None, .. } => vec![Reply::Count],
            Role::Writes { .. } => vec![Reply::Count, Reply::Constant(0), Reply::Constant(1)],
            // An order must be consistent, and "equal" always is.
            _ if compares(types, signature) => vec![Reply::Constant(0)],
            _ => vec![Reply::Constant(0), Reply::Constant(1)],
        };
        Some(Callback {
            name: name.into(),
            signature: signature.clone(),
            role,
            replies,
        })
    }

    pub fn reads(&self) -> bool {
        matches!(self.role, Role::Reads { .. })
    }
}

fn compares(types: &SourceTypes, signature: &Signature) -> bool {
    matches!(signature.parameters[..], [a, b, ..] if a == b && is_pointer(types, a))
}

fn role(types: &SourceTypes, names: &str, signature: &Signature) -> Role {
    let (parameters, lower) = (&signature.parameters, names.to_lowercase());
    let is_integer = |ty| Number::of(types, ty).is_some_and(Number::is_integer);
    let is_untyped = |ty| is_pointer(types, ty) && types.kind(types.pointee(ty)).is_none();
    let all = |test: &dyn Fn(Option<TypeId>) -> bool| {
        Vec::from_iter((0..parameters.len()).filter(|&index| test(parameters[index])))
    };
    let (integers, untyped) = (all(&is_integer), all(&is_untyped));
    if is_untyped(signature.result) {
        match (&integers[..], untyped.last()) {
            (&[.., size], Some(&block)) if lower.contains("realloc") => {
                return Role::Reallocates { block, size };
            }
            (&[size], _) if lower.contains("alloc") || untyped.is_empty() => {
                return Role::Allocates(size, None);
            }
            (&[count, size], _) if lower.contains("alloc") => {
                return Role::Allocates(count, Some(size));
            }
            _ => {}
        }
    }
    if let Some(&block) = untyped.last().filter(|_| names::frees(names)) {
        return Role::Frees(block);
    }
    let is_bytes = |&index: &usize| {
        let element = types.pointee(parameters[index]);
        let is_byte = matches!(types.kind(element), Some(TypeKind::Character { .. }));
        // A context that comes first is often followed by a number that is no length.
        let has_size = |ty| types.declare(ty, "").to_lowercase().contains("size");
        let next = parameters
            .get(index + 1)
            .copied()
            .filter(|&ty| is_integer(ty));
        // A string is as often followed by a value or a line number.
        let is_data = (is_byte && !is_char(types, element))
            || ["read", "write", "input", "output"]
                .iter()
                .any(|it| lower.contains(it));
        next.is_some_and(|next| {
            (is_byte && is_data) || ((is_byte || is_untyped(parameters[index])) && has_size(next))
        })
    };
    let Some(buffer) = (0..parameters.len()).find(is_bytes) else {
        return Role::Listens;
    };
    let size = buffer + 1;
    let is_output = lower.contains("write") || lower.contains("output");
    let has_result = types.kind(signature.result).is_some();
    let count = (size + 1..parameters.len()).find(|&it| is_integer(types.pointee(parameters[it])));
    match types.is_const(types.pointee(parameters[buffer])) || is_output || !has_result {
        true => Role::Writes { buffer, size },
        false => Role::Reads {
            buffer,
            size,
            count,
        },
    }
}

/// Whether a parameter of a callback is a string that it may read.
pub fn is_text(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    is_char(types, types.pointee(ty)) && types.is_const(types.pointee(ty))
}
