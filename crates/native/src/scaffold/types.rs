//! Declares the source's types again, with the same layout.
//!
//! Qualifiers go, so that anything can be assigned, and an enum is its integer. A struct whose layout
//! is not the natural one, or that has bit-fields, is packed and has its padding spelled out.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use lodestone_ir::{Member, Program, SourceType, SourceTypes, TypeId, TypeKind};

use super::names::{Names, member_name};

pub struct CTypes<'a> {
    source: &'a SourceTypes,
    is_wide: bool,
    /// Of typedefs, variables and functions.
    pub ordinary: Names,
    tags: Names,
    named: HashMap<TypeId, String>,
    defined: HashSet<TypeId>,
    /// The declarations so far, each after those that it needs.
    pub text: String,
}

impl<'a> CTypes<'a> {
    pub fn new(program: &'a Program) -> Self {
        CTypes {
            source: &program.types,
            is_wide: program.target.pointer_bits == 64,
            ordinary: Names::default(),
            tags: Names::default(),
            named: HashMap::new(),
            defined: HashSet::new(),
            text: String::new(),
        }
    }

    /// Declares `declarator`, and defines whatever the type needs to be complete.
    pub fn declare(&mut self, ty: Option<TypeId>, declarator: &str) -> String {
        self.complete(ty);
        self.spell(ty, declarator)
    }

    /// C's name for a number's type, if it has one that every compiler knows.
    pub fn keyword(&self, ty: &SourceType) -> Option<String> {
        let signed = match &ty.kind {
            TypeKind::Bool if ty.size == 1 => return Some("_Bool".into()),
            TypeKind::Character { .. } if ty.name == "char" => return Some("char".into()),
            TypeKind::Character { signed } | TypeKind::Integer { signed } => *signed,
            TypeKind::Enum { values } => values.iter().any(|(_, value)| *value < 0),
            TypeKind::Float if ty.size == 4 => return Some("float".into()),
            TypeKind::Float if ty.size == 8 => return Some("double".into()),
            _ => return None,
        };
        let base = match ty.size {
            1 if signed => "signed char",
            1 => "char",
            2 => "short",
            4 => "int",
            8 if self.is_wide && !ty.name.contains("long long") => "long",
            8 => "long long",
            _ => return None,
        };
        Some(format!("{}{base}", if signed { "" } else { "unsigned " }))
    }

    /// Like `declare`, but a struct may stay incomplete.
    pub fn spell(&mut self, ty: Option<TypeId>, declarator: &str) -> String {
        let spaced = |base: &str| format!("{base} {declarator}").trim_end().to_owned();
        let Some(id) = ty else { return spaced("void") };
        let grouped = match declarator.starts_with('*') {
            true => format!("({declarator})"),
            false => declarator.to_owned(),
        };
        let ty = &self.source[id];
        match &ty.kind {
            TypeKind::Const(inner) => self.spell(*inner, declarator),
            TypeKind::Pointer(pointee) => self.spell(*pointee, &format!("*{declarator}")),
            TypeKind::Array { element, length } if self.size(*element) > 0 => {
                self.declare(*element, &format!("{grouped}[{length}]"))
            }
            TypeKind::Function(signature) => {
                let mut list: Vec<_> = (signature.parameters.iter())
                    .map(|&parameter| self.spell(parameter, ""))
                    .collect();
                match (list.is_empty(), signature.variadic) {
                    (true, _) => list.push("void".into()),
                    (false, true) => list.push("...".into()),
                    (false, false) => {}
                }
                self.spell(signature.result, &format!("{grouped}({})", list.join(", ")))
            }
            TypeKind::Struct(_) | TypeKind::Union(_) => spaced(&self.tagged(id, &ty.name)),
            TypeKind::Typedef(inner) if !ty.name.is_empty() => spaced(&self.typedef(id, *inner)),
            _ => match self.keyword(ty) {
                Some(keyword) => spaced(&keyword),
                None => format!("unsigned char {grouped}[{}]", ty.size),
            },
        }
    }

    fn size(&self, ty: Option<TypeId>) -> u64 {
        ty.map_or(0, |id| self.source[id].size)
    }

    fn tagged(&mut self, id: TypeId, wanted: &str) -> String {
        if !self.named.contains_key(&id) {
            let name = format!("{} {}", self.keyword_of_tag(id), self.tags.fresh(wanted));
            let _ = writeln!(self.text, "{name};");
            self.named.insert(id, name);
        }
        self.named[&id].clone()
    }

    fn keyword_of_tag(&self, id: TypeId) -> &'static str {
        match self.source[id].kind {
            TypeKind::Union(_) => "union",
            _ => "struct",
        }
    }

    fn typedef(&mut self, id: TypeId, inner: Option<TypeId>) -> String {
        if !self.named.contains_key(&id) {
            let wanted = &self.source[id].name;
            if let Some(inner) = inner.filter(|&inner| self.is_anonymous(inner)) {
                self.tagged(inner, wanted);
            }
            let name = self.ordinary.fresh(wanted);
            let declaration = self.spell(inner, &name);
            let _ = writeln!(self.text, "typedef {declaration};");
            self.named.insert(id, name);
        }
        self.named[&id].clone()
    }

    fn is_anonymous(&self, id: TypeId) -> bool {
        let ty = &self.source[id];
        ty.name.is_empty() && matches!(ty.kind, TypeKind::Struct(_) | TypeKind::Union(_))
    }

    pub fn complete(&mut self, ty: Option<TypeId>) {
        self.spell(ty, "");
        if let Some(id) = self.source.resolve(ty)
            && let TypeKind::Struct(_) | TypeKind::Union(_) = self.source[id].kind
            && self.defined.insert(id)
        {
            let (name, body, size) = (
                self.named[&id].clone(),
                self.body(id, 1),
                self.source[id].size,
            );
            let _ = writeln!(self.text, "\n{name} {body};");
            let _ = writeln!(
                self.text,
                "_Static_assert(sizeof({name}) == {size}, \"layout\");\n"
            );
        }
    }

    /// The braces of a struct or a union, and what is between them.
    fn body(&mut self, id: TypeId, depth: usize) -> String {
        let ty = &self.source[id];
        let (TypeKind::Struct(members) | TypeKind::Union(members)) = &ty.kind else {
            return String::new();
        };
        let (is_union, is_packed) = (
            matches!(ty.kind, TypeKind::Union(_)),
            self.natural(id).is_none(),
        );
        let (mut lines, mut end) = (Vec::new(), 0);
        for member in members
            .iter()
            .filter(|member| self.is_declared(member))
            .collect::<Vec<_>>()
        {
            if is_packed && !is_union {
                pad(&mut lines, end, member.bit_offset);
            }
            let name = member_name(&member.name);
            lines.push(match (member.bits, self.source.resolve(member.ty)) {
                (Some(bits), _) => format!("{} : {bits}", self.declare(member.ty, &name)),
                (None, Some(inner)) if member.name.is_empty() => {
                    format!(
                        "{} {}",
                        self.keyword_of_tag(inner),
                        self.body(inner, depth + 1)
                    )
                }
                (None, _) => self.declare(member.ty, &name),
            });
            end = member.bit_offset + member.bits.map_or(8 * self.size(member.ty), u64::from);
        }
        match (is_packed, is_union) {
            (true, true) => lines.push(format!("char lodestone_size_{}[{}]", id.as_u32(), ty.size)),
            (true, false) => pad(&mut lines, end, 8 * ty.size),
            (false, _) => {}
        }
        let indent = "  ".repeat(depth);
        let lines: String = lines
            .iter()
            .map(|line| format!("{indent}{line};\n"))
            .collect();
        let attribute = if is_packed {
            " __attribute__((packed))"
        } else {
            ""
        };
        format!("{{\n{lines}{}}}{attribute}", &indent[2..])
    }

    /// Whether the member appears in our C. The others become padding.
    pub fn is_declared(&self, member: &Member) -> bool {
        let Some(id) = self.source.resolve(member.ty) else {
            return false;
        };
        match member.bits {
            Some(_) => !member.name.is_empty() && self.keyword(&self.source[id]).is_some(),
            None => !member.name.is_empty() || self.is_anonymous(id),
        }
    }

    /// The alignment of a struct or a union, if C would lay it out as the program has it.
    fn natural(&self, id: TypeId) -> Option<u64> {
        let ty = &self.source[id];
        let (TypeKind::Struct(members) | TypeKind::Union(members)) = &ty.kind else {
            return None;
        };
        let (mut end, mut largest) = (0u64, 1);
        for member in members {
            let align = self.alignment(member.ty);
            let offset = match ty.kind {
                TypeKind::Union(_) => 0,
                _ => end.next_multiple_of(align),
            };
            if member.bits.is_some() || 8 * offset != member.bit_offset || !self.is_declared(member)
            {
                return None;
            }
            (end, largest) = (end.max(offset + self.size(member.ty)), largest.max(align));
        }
        (end.next_multiple_of(largest) == ty.size).then_some(largest)
    }

    /// Of the type as we declare it.
    fn alignment(&self, ty: Option<TypeId>) -> u64 {
        let Some(id) = self.source.resolve(ty) else {
            return 1;
        };
        let (ty, most) = (&self.source[id], if self.is_wide { 8 } else { 4 });
        match ty.kind {
            TypeKind::Pointer(_) => most,
            TypeKind::Array { element, .. } if self.size(element) > 0 => self.alignment(element),
            TypeKind::Struct(_) | TypeKind::Union(_) => self.natural(id).unwrap_or(1),
            _ if self.keyword(ty).is_some() => ty.size.min(most),
            _ => 1,
        }
    }
}

/// Fills the bits from `from` up to `to`. Unnamed bit-fields clash with no member's name.
fn pad(lines: &mut Vec<String>, mut from: u64, to: u64) {
    while from < to {
        let bits = (to - from).min(64);
        lines.push(format!("unsigned long long : {bits}"));
        from += bits;
    }
}
