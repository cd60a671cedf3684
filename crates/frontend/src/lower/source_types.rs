//! Reads the source's types from the debug information, and makes one of those that are alike.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use lodestone_ir::{Member, Signature, SourceType, SourceTypes, TypeId, TypeKind};
use rustc_hash::FxHashMap;

use crate::llvm::{Context, Description, Metadata};

pub struct TypeReader {
    context: Context,
    pointer_size: u64,
    types: PrimaryMap<TypeId, SourceType>,
    known: FxHashMap<Metadata, Option<TypeId>>,
    /// Those that have an id, but whose contents are still to be read.
    unread: Vec<(TypeId, Description)>,
    /// The structs and unions that their file only declares.
    incomplete: Vec<TypeId>,
}

impl TypeReader {
    pub fn new(context: Context, pointer_size: u64) -> Self {
        TypeReader {
            context,
            pointer_size,
            types: PrimaryMap::new(),
            known: FxHashMap::default(),
            unread: Vec::new(),
            incomplete: Vec::new(),
        }
    }

    /// The type of a variable, a member or a function. The id holds until `finish`.
    pub fn type_of(&mut self, described: &Description) -> Option<TypeId> {
        self.id(described.node("type").or(described.node("baseType")))
    }

    fn id(&mut self, node: Option<Metadata>) -> Option<TypeId> {
        let node = node?;
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        self.known.insert(node, None);
        let described = node.describe(self.context);
        let id = match described.field("tag") {
            Some("DW_TAG_volatile_type" | "DW_TAG_restrict_type" | "DW_TAG_atomic_type") => {
                self.type_of(&described)
            }
            _ => {
                let id = self.types.push(SourceType {
                    name: described.name(),
                    size: described.number("size").unwrap_or(0) as u64 / 8,
                    kind: TypeKind::Typedef(None),
                });
                self.unread.push((id, described));
                Some(id)
            }
        };
        self.known.insert(node, id);
        id
    }

    fn elements(&self, described: &Description) -> Vec<Description> {
        let list = described.node("elements");
        (list.into_iter())
            .flat_map(|list| list.elements(self.context))
            .flatten()
            // A class lists its methods too.
            .filter(|element| !element.is_function())
            .map(|element| element.describe(self.context))
            .collect()
    }

    fn kind(&mut self, id: TypeId, described: &Description) -> TypeKind {
        if described.has_flag("FwdDecl") {
            self.incomplete.push(id);
        }
        match (described.class(), described.field("tag")) {
            ("DIBasicType", _) => self.basic(id, described),
            ("DISubroutineType", _) => TypeKind::Function(self.signature(described)),
            (_, Some("DW_TAG_pointer_type")) => {
                if described.has_flag("ObjectPointer") {
                    self.types[id].name = "&".into();
                }
                self.types[id].size = self.pointer_size;
                TypeKind::Pointer(self.type_of(described))
            }
            (_, Some("DW_TAG_reference_type" | "DW_TAG_rvalue_reference_type")) => {
                (self.types[id].size, self.types[id].name) = (self.pointer_size, "&".into());
                TypeKind::Pointer(self.type_of(described))
            }
            (_, Some("DW_TAG_typedef")) => TypeKind::Typedef(self.type_of(described)),
            (_, Some("DW_TAG_const_type")) => TypeKind::Const(self.type_of(described)),
            (_, Some("DW_TAG_structure_type" | "DW_TAG_class_type")) => {
                TypeKind::Struct(self.members(described))
            }
            (_, Some("DW_TAG_union_type")) => TypeKind::Union(self.members(described)),
            (_, Some("DW_TAG_array_type")) => self.array(id, described),
            (_, Some("DW_TAG_enumeration_type")) => TypeKind::Enum {
                values: (self.elements(described).iter())
                    .map(|value| (value.name(), value.number("value").unwrap_or(0) as i64))
                    .collect(),
            },
            _ => TypeKind::Typedef(None),
        }
    }

    fn basic(&mut self, id: TypeId, described: &Description) -> TypeKind {
        match described.field("encoding").unwrap_or_default() {
            "DW_ATE_boolean" => TypeKind::Bool,
            "DW_ATE_signed_char" => TypeKind::Character { signed: true },
            "DW_ATE_unsigned_char" => TypeKind::Character { signed: false },
            "DW_ATE_signed" => TypeKind::Integer { signed: true },
            "DW_ATE_unsigned" | "DW_ATE_UTF" => TypeKind::Integer { signed: false },
            "DW_ATE_float" => TypeKind::Float,
            // A complex number, for one, is only its bytes.
            _ => {
                let byte = self.types.push(SourceType {
                    name: "unsigned char".into(),
                    size: 1,
                    kind: TypeKind::Character { signed: false },
                });
                self.types[id].name.clear();
                TypeKind::Array {
                    element: Some(byte),
                    length: self.types[id].size,
                }
            }
        }
    }

    fn signature(&mut self, described: &Description) -> Signature {
        let list = described.node("types");
        let mut nodes = list.map_or(Vec::new(), |list| list.elements(self.context));
        let variadic = nodes.len() > 1 && nodes.pop_if(|last| last.is_none()).is_some();
        let mut types = nodes.into_iter().map(|node| self.id(node));
        Signature {
            result: types.next().flatten(),
            parameters: types.collect(),
            variadic,
        }
    }

    fn members(&mut self, described: &Description) -> Vec<Member> {
        (self.elements(described).iter())
            // A base class is like an anonymous member.
            .filter(|member| {
                matches!(
                    member.field("tag"),
                    Some("DW_TAG_member" | "DW_TAG_inheritance")
                )
            })
            .filter(|member| !member.has_flag("StaticMember") && !member.has_flag("Virtual"))
            .map(|member| Member {
                name: member.name(),
                ty: self.type_of(member),
                bit_offset: member.number("offset").unwrap_or(0) as u64,
                bits: (member.has_flag("BitField"))
                    .then(|| member.number("size").unwrap_or(0) as u32),
            })
            .collect()
    }

    /// One node describes all the dimensions.
    fn array(&mut self, id: TypeId, described: &Description) -> TypeKind {
        let lengths: Vec<u64> = (self.elements(described).iter())
            .map(|range| range.number("count").unwrap_or(0).max(0) as u64)
            .collect();
        let mut element = self.type_of(described);
        for &length in lengths.iter().skip(1).rev() {
            element = Some(self.types.push(SourceType {
                name: String::new(),
                size: 0,
                kind: TypeKind::Array { element, length },
            }));
        }
        self.types[id].name.clear();
        TypeKind::Array {
            element,
            length: lengths.first().copied().unwrap_or(0),
        }
    }

    /// The distinct types, and which of them each id so far stands for.
    pub fn finish(mut self) -> (SourceTypes, impl Fn(&mut Option<TypeId>)) {
        while let Some((id, described)) = self.unread.pop() {
            self.types[id].kind = self.kind(id, &described);
        }
        self.complete();
        let classes = classes(&self.types);
        let renumber = move |ty: &mut Option<TypeId>| *ty = ty.map(|id| classes[id.index()]);
        let mut distinct = PrimaryMap::new();
        for (id, mut ty) in self.types {
            let mut class = Some(id);
            renumber(&mut class);
            if class == Some(distinct.next_key()) {
                parts(&mut ty.kind).into_iter().for_each(&renumber);
                distinct.push(ty);
            }
        }
        let mut seen = SecondaryMap::new();
        (distinct.keys()).for_each(|id| _ = settle_size(&mut distinct, &mut seen, id));
        (SourceTypes(distinct), renumber)
    }

    /// Gives each type that is only declared the contents of one that has its tag.
    fn complete(&mut self) {
        let tag = |ty: &SourceType| (std::mem::discriminant(&ty.kind), ty.name.clone());
        let mut defined = FxHashMap::default();
        for (id, ty) in self.types.iter().filter(|(_, ty)| ty.size > 0) {
            defined.entry(tag(ty)).or_insert(id);
        }
        for &id in &self.incomplete {
            if let Some(&definition) = defined.get(&tag(&self.types[id])) {
                self.types[id] = self.types[definition].clone();
            }
        }
    }
}

/// The types that a type refers to.
fn parts(kind: &mut TypeKind) -> Vec<&mut Option<TypeId>> {
    use TypeKind::*;
    match kind {
        Bool | Character { .. } | Integer { .. } | Float | Enum { .. } => Vec::new(),
        Pointer(inner) | Typedef(inner) | Const(inner) | Array { element: inner, .. } => {
            vec![inner]
        }
        Struct(members) | Union(members) => members.iter_mut().map(|m| &mut m.ty).collect(),
        Function(signature) => std::iter::once(&mut signature.result)
            .chain(&mut signature.parameters)
            .collect(),
    }
}

/// Numbers the types in order of appearance, so that those alike at every depth share a number.
/// Types refer to each other in cycles, so this splits classes until none splits any more.
fn classes(types: &PrimaryMap<TypeId, SourceType>) -> Vec<TypeId> {
    fn number<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> (Vec<TypeId>, usize) {
        let mut numbers = FxHashMap::default();
        let of = |key| {
            let next = TypeId::new(numbers.len());
            *numbers.entry(key).or_insert(next)
        };
        (keys.map(of).collect(), numbers.len())
    }
    let mut references: Vec<Vec<Option<TypeId>>> = Vec::new();
    let (mut classes, mut count) = number(types.values().cloned().map(|mut shape| {
        references.push((parts(&mut shape.kind).into_iter().map(Option::take)).collect());
        shape
    }));
    loop {
        let class_of = |ty: &Option<TypeId>| ty.map(|id| classes[id.index()]);
        let keys = (classes.iter().zip(&references))
            .map(|(&own, parts)| (own, parts.iter().map(class_of).collect::<Vec<_>>()));
        let (finer, finer_count) = number(keys);
        if finer_count == count {
            return finer;
        }
        (classes, count) = (finer, finer_count);
    }
}

/// Debug information gives no size for a typedef, a qualified type or an array's rows.
fn settle_size(
    types: &mut PrimaryMap<TypeId, SourceType>,
    seen: &mut SecondaryMap<TypeId, bool>,
    id: TypeId,
) -> u64 {
    let (inner, count) = match types[id].kind {
        TypeKind::Typedef(inner) | TypeKind::Const(inner) => (inner, 1),
        TypeKind::Array { element, length } if types[id].size == 0 => (element, length),
        _ => (None, 0),
    };
    if let Some(inner) = inner.filter(|_| !std::mem::replace(&mut seen[id], true)) {
        types[id].size = settle_size(types, seen, inner).saturating_mul(count);
    }
    types[id].size
}
