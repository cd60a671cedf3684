//! Writes a header for a library that has none, from its debug information.

use lodestone_ir::{Member, Program, SourceTypes, TypeId, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declarations::tokens;
use crate::headers::external;

struct Writer<'a> {
    types: &'a SourceTypes,
    /// The names that are declared by the standard headers that come before ours.
    taken: FxHashSet<&'a str>,
    /// By the name of a type. Two files may each have their own.
    owners: FxHashMap<String, TypeId>,
    written: FxHashSet<TypeId>,
    /// Structs that have only been pointed to so far.
    waiting: Vec<TypeId>,
    out: String,
}

/// Declares the external functions. `prelude` is the preprocessed `PRELUDE`.
pub fn prototypes(program: &Program, prelude: &str) -> String {
    let mut writer = Writer {
        types: &program.types,
        taken: declared_names(prelude),
        owners: FxHashMap::default(),
        written: FxHashSet::default(),
        waiting: Vec::new(),
        out: "/* The library's external functions, as its debug information has them. */\n".into(),
    };
    for (name, id) in external(program) {
        let ty = program.functions[id].ty;
        if ty.is_some() && !writer.taken.contains(name) && writer.require(ty, false) {
            writer.out += &format!("{};\n", writer.declare(ty, name));
        }
        while let Some(pointee) = writer.waiting.pop() {
            writer.require(Some(pointee), true);
        }
    }
    writer.out
}

/// Leaves out the names of parameters and members, which a library is free to use.
fn declared_names(header: &str) -> FxHashSet<&str> {
    let lines = header.lines().filter(|line| !line.starts_with('#'));
    let (mut names, mut depth) = (FxHashSet::default(), 0);
    for token in lines.flat_map(tokens) {
        match token {
            "(" | "{" => depth += 1,
            ")" | "}" => depth -= 1,
            _ if depth == 0 || token.starts_with('_') => names.extend([token]),
            _ => {}
        }
    }
    names
}

impl Writer<'_> {
    /// Writes what must come before a use of the type, and says whether it can be used.
    fn require(&mut self, ty: Option<TypeId>, must_be_complete: bool) -> bool {
        let (types, Some(id)) = (self.types, ty) else {
            return true;
        };
        let (kind, name) = (&types[id].kind, &types[id].name);
        let is_defined_here = matches!(
            kind,
            TypeKind::Struct(_) | TypeKind::Union(_) | TypeKind::Enum { .. } | TypeKind::Typedef(_)
        );
        if is_defined_here && !name.is_empty() {
            if self.taken.contains(name.as_str())
                || name.starts_with("__va_list")
                || name.starts_with("__builtin")
            {
                return true;
            } else if *self.owners.entry(types.declare(ty, "")).or_insert(id) != id {
                return false;
            }
        }
        match kind {
            &TypeKind::Pointer(pointee) => self.require(pointee, false),
            &TypeKind::Const(inner) => self.require(inner, must_be_complete),
            &TypeKind::Array { element, .. } => self.require(element, true),
            TypeKind::Function(signature) => {
                (signature.parameters.iter().chain([&signature.result]))
                    .all(|&ty| self.require(ty, false))
            }
            &TypeKind::Typedef(inner) => {
                let is_new = self.written.insert(id);
                if is_new && self.require(inner, false) {
                    self.out += &format!("typedef {};\n", self.declare(inner, name));
                } else if is_new {
                    self.written.remove(&id);
                    return false;
                }
                !must_be_complete || self.require(inner, true)
            }
            TypeKind::Struct(_) | TypeKind::Union(_) if !name.is_empty() && !must_be_complete => {
                if !self.written.contains(&id) && !self.waiting.contains(&id) {
                    self.out += &format!("{};\n", types.declare(ty, ""));
                    self.waiting.push(id);
                }
                true
            }
            TypeKind::Struct(members) | TypeKind::Union(members)
                if !name.is_empty() && members.is_empty() =>
            {
                true
            }
            TypeKind::Struct(_) | TypeKind::Union(_) | TypeKind::Enum { .. } => self.define(id),
            _ => true,
        }
    }

    fn define(&mut self, id: TypeId) -> bool {
        let types = self.types;
        if !self.written.insert(id) {
            return true;
        }
        let head = types.declare(Some(id), "");
        if let TypeKind::Struct(members) | TypeKind::Union(members) = &types[id].kind
            && !members.iter().all(|member| self.require(member.ty, true))
        {
            return false;
        }
        if !types[id].name.is_empty() {
            self.out += &format!("{head} {};\n", self.body(id));
        }
        true
    }

    fn body(&self, id: TypeId) -> String {
        let types = self.types;
        match &types[id].kind {
            TypeKind::Struct(members) | TypeKind::Union(members) => {
                let line = |member: &Member| {
                    let width = member
                        .bits
                        .map_or(String::new(), |bits| format!(" : {bits}"));
                    format!("  {}{width};\n", self.declare(member.ty, &member.name))
                };
                let is_misaligned = |member: &Member| {
                    let is_scalar =
                        crate::number::parts(types, member.ty).is_empty() && member.bits.is_none();
                    is_scalar
                        && !(member.bit_offset / 8)
                            .is_multiple_of(types.size(member.ty).clamp(1, 4))
                };
                let packed = if members.iter().any(is_misaligned) {
                    " __attribute__((packed))"
                } else {
                    ""
                };
                format!(
                    "{{\n{}}}{packed}",
                    String::from_iter(members.iter().map(line))
                )
            }
            TypeKind::Enum { values } => super::literals::braced(
                values
                    .iter()
                    .map(|(name, value)| format!("{name} = {value}")),
            ),
            _ => String::new(),
        }
    }

    /// A type that has no name is defined on the spot.
    fn declare(&self, ty: Option<TypeId>, declarator: &str) -> String {
        let (mut base, text) = (ty, self.types.declare(ty, declarator));
        while let Some(
            &(TypeKind::Pointer(inner)
            | TypeKind::Const(inner)
            | TypeKind::Array { element: inner, .. }),
        ) = base.map(|id| &self.types[id].kind)
        {
            base = inner;
        }
        match base {
            Some(base) if text.contains("<anonymous>") => {
                text.replacen("<anonymous>", &self.body(base), 1)
            }
            _ => text,
        }
    }
}
