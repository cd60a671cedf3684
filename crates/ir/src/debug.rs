//! The source's types and variables, as the debug information gives them.
//!
//! Nothing here changes what a program does. Code without debug information has none of it.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use crate::Reg;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// The types of the user's code. A type that several files define alike has one id, and a struct
/// that one file only declares is the struct of that name that another defines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceTypes(pub PrimaryMap<TypeId, SourceType>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceType {
    /// A keyword such as `unsigned int`, a tag or a typedef's name. Empty if there is none. That of a
    /// reference begins with `&`.
    pub name: String,
    /// In bytes. Zero for a function, and for whatever is incomplete.
    pub size: u64,
    pub kind: TypeKind,
}

/// Wherever a type is optional, `None` is `void` or a type that we cannot read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TypeKind {
    Bool,
    Character {
        signed: bool,
    },
    Integer {
        signed: bool,
    },
    Float,
    Enum {
        values: Vec<(String, i64)>,
    },
    Pointer(Option<TypeId>),
    /// Of one dimension. The length is zero when the source gives none.
    Array {
        element: Option<TypeId>,
        length: u64,
    },
    Struct(Vec<Member>),
    Union(Vec<Member>),
    Function(Signature),
    Typedef(Option<TypeId>),
    /// The other qualifiers are left out.
    Const(Option<TypeId>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub ty: Option<TypeId>,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub result: Option<TypeId>,
    pub parameters: Vec<Option<TypeId>>,
    pub variadic: bool,
}

/// A fixed-size stack slot of the user's code: a variable, a parameter's home or a temporary.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Empty for the compiler's temporaries.
    pub name: String,
    pub ty: Option<TypeId>,
    /// Which of the function's `alloca` instructions it is, counted from zero.
    pub slot: u32,
    pub size: u64,
    /// Its position among the source's parameters, counted from zero.
    pub parameter: Option<u32>,
    pub home: Home,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Home {
    /// The register holds the value.
    Register(Reg),
    /// The register holds the address, from an `Allocate` in the entry block.
    Memory(Reg),
}

impl Home {
    pub fn reg(self) -> Reg {
        match self {
            Home::Register(reg) | Home::Memory(reg) => reg,
        }
    }
}

impl std::ops::Index<TypeId> for SourceTypes {
    type Output = SourceType;

    fn index(&self, id: TypeId) -> &SourceType {
        &self.0[id]
    }
}

impl SourceTypes {
    /// The type behind any typedefs and qualifiers.
    pub fn resolve(&self, mut ty: Option<TypeId>) -> Option<TypeId> {
        while let TypeKind::Typedef(inner) | TypeKind::Const(inner) = self[ty?].kind {
            ty = inner;
        }
        ty
    }

    /// What the type is, behind any typedefs and qualifiers.
    pub fn kind(&self, ty: Option<TypeId>) -> Option<&TypeKind> {
        self.resolve(ty).map(|ty| &self[ty].kind)
    }

    /// In bytes. Zero if the type is unknown or incomplete.
    pub fn size(&self, ty: Option<TypeId>) -> u64 {
        self.resolve(ty).map_or(0, |ty| self[ty].size)
    }

    pub fn is_const(&self, ty: Option<TypeId>) -> bool {
        match ty.map(|ty| &self[ty].kind) {
            Some(TypeKind::Const(_)) => true,
            Some(&TypeKind::Typedef(inner)) => self.is_const(inner),
            _ => false,
        }
    }

    /// Whether it is a pointer that is always to one object: a reference of C++ or Rust, or `this`.
    pub fn is_reference(&self, ty: Option<TypeId>) -> bool {
        self.resolve(ty)
            .is_some_and(|ty| self[ty].name.starts_with('&'))
    }

    /// What a pointer type points to, with its typedefs and qualifiers.
    pub fn pointee(&self, ty: Option<TypeId>) -> Option<TypeId> {
        match self[self.resolve(ty)?].kind {
            TypeKind::Pointer(pointee) => pointee,
            _ => None,
        }
    }

    /// Declares `declarator` in C's syntax. With an empty one, this is the type's name.
    pub fn declare(&self, ty: Option<TypeId>, declarator: &str) -> String {
        let spaced = |base: &str| format!("{base} {declarator}").trim_end().to_owned();
        let Some(SourceType { name, kind, .. }) = ty.map(|ty| &self[ty]) else {
            return spaced("void");
        };
        let tagged = |keyword: &str| match name.is_empty() {
            true => spaced(&format!("{keyword} <anonymous>")),
            false => spaced(&format!("{keyword} {name}")),
        };
        let grouped = match declarator.starts_with('*') {
            true => format!("({declarator})"),
            false => declarator.to_owned(),
        };
        match kind {
            TypeKind::Enum { .. } => tagged("enum"),
            TypeKind::Struct(_) => tagged("struct"),
            TypeKind::Union(_) => tagged("union"),
            TypeKind::Pointer(pointee) => self.declare(*pointee, &format!("*{declarator}")),
            TypeKind::Const(inner) => match inner.map(|inner| &self[inner].kind) {
                Some(TypeKind::Pointer(_)) => self.declare(*inner, &spaced("const")),
                _ => format!("const {}", self.declare(*inner, declarator)),
            },
            TypeKind::Array { element, length } => match length {
                0 => self.declare(*element, &format!("{grouped}[]")),
                _ => self.declare(*element, &format!("{grouped}[{length}]")),
            },
            TypeKind::Function(signature) => {
                let mut parameters: Vec<_> = (signature.parameters.iter())
                    .map(|&parameter| self.declare(parameter, ""))
                    .collect();
                match (parameters.is_empty(), signature.variadic) {
                    (true, false) => parameters.push("void".into()),
                    (false, true) => parameters.push("...".into()),
                    _ => {}
                }
                let list = parameters.join(", ");
                self.declare(signature.result, &format!("{grouped}({list})"))
            }
            _ => spaced(name),
        }
    }
}

/// Whether a parameter or a member of this name is likely to count what a pointer beside it points to.
pub fn names_a_length(name: &str) -> bool {
    const NAMES: [&str; 6] = ["n", "nmemb", "nitems", "nelems", "cap", "argc"];
    const ENDS: [&str; 8] = [
        "len", "length", "size", "sz", "count", "cnt", "capacity", "bytes",
    ];
    let name = name
        .rsplit(['.', '>'])
        .next()
        .unwrap_or(name)
        .to_lowercase();
    NAMES.contains(&name.as_str())
        || ENDS.iter().any(|end| name.ends_with(end))
        || ["n_", "num_"].iter().any(|start| name.starts_with(start))
}
