//! The types of numbers, and which bits are values of each.

use lodestone_ir::{Member, SourceTypes, TypeId, TypeKind};

/// A value is held in 64 bits: a signed integer with its sign extended, and any float as a `double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub kind: NumberKind,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Enum(TypeId),
}

impl Number {
    pub fn of(types: &SourceTypes, ty: Option<TypeId>) -> Option<Number> {
        let resolved = types.resolve(ty)?;
        let is_named_bool = types.declare(ty, "").to_lowercase().contains("bool");
        let kind = match types[resolved].kind {
            TypeKind::Bool => NumberKind::Bool,
            TypeKind::Integer { .. } | TypeKind::Character { .. } if is_named_bool => {
                NumberKind::Bool
            }
            TypeKind::Integer { signed } | TypeKind::Character { signed } => match signed {
                true => NumberKind::Signed,
                false => NumberKind::Unsigned,
            },
            TypeKind::Float if types[resolved].size >= 4 => NumberKind::Float,
            TypeKind::Enum { .. } => NumberKind::Enum(resolved),
            _ => return None,
        };
        let bits = 8 * types[resolved].size as u32;
        (8..=64).contains(&bits).then_some(Number { kind, bits })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, NumberKind::Signed | NumberKind::Unsigned)
    }

    pub fn greatest(self) -> u64 {
        u64::MAX >> (64 - self.bits + u32::from(self.kind == NumberKind::Signed))
    }

    pub fn is_negative(self, value: u64) -> bool {
        self.kind == NumberKind::Signed && (value as i64) < 0
    }

    /// The value of what memory holds.
    pub fn from_memory(self, bits: u64) -> u64 {
        let unused = 64 - self.bits;
        match self.kind {
            NumberKind::Float if self.bits == 32 => {
                f64::from(f32::from_bits(bits as u32)).to_bits()
            }
            NumberKind::Signed | NumberKind::Enum(_) => ((bits << unused) as i64 >> unused) as u64,
            _ => bits << unused >> unused,
        }
    }

    fn to_memory(self, value: u64) -> u64 {
        match self.kind {
            NumberKind::Float if self.bits == 32 => (f64::from_bits(value) as f32).to_bits().into(),
            _ => value,
        }
    }

    pub fn enumerators(self, types: &SourceTypes) -> &[(String, i64)] {
        match self.kind {
            NumberKind::Enum(ty) => match &types[ty].kind {
                TypeKind::Enum { values } => values,
                _ => &[],
            },
            _ => &[],
        }
    }

    /// Whether its enumerators are bits, which may be combined.
    fn has_flags(self, types: &SourceTypes) -> bool {
        let values = self.enumerators(types).iter().filter(|it| it.1 != 0);
        values.clone().count() >= 3 && values.clone().all(|it| it.1.count_ones() == 1)
    }

    /// The value itself if a caller may pass it, and otherwise one that it may.
    pub fn valid(self, types: &SourceTypes, value: u64) -> u64 {
        let (value, named) = (
            self.from_memory(self.to_memory(value)),
            self.enumerators(types),
        );
        let named = || named.iter().map(|it| self.from_memory(it.1 as u64));
        match self.kind {
            NumberKind::Bool => u64::from(value != 0),
            NumberKind::Float if f64::from_bits(value).is_nan() => f64::NAN.to_bits(),
            _ if self.has_flags(types) => value & named().fold(0, |all, bit| all | bit),
            _ if named().any(|it| it == value) => value,
            _ => (named().nth(value as usize % named().len().max(1))).unwrap_or(value),
        }
    }

    pub fn read(self, bytes: &[u8]) -> u64 {
        let own = bytes.iter().take(self.bits as usize / 8);
        self.from_memory(own.rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    pub fn write(self, value: u64, bytes: &mut [u8]) {
        let own = self.to_memory(value).to_le_bytes().into_iter();
        (bytes.iter_mut().zip(own.take(self.bits as usize / 8))).for_each(|(to, byte)| *to = byte);
    }
}

/// Whether the type is made of numbers alone.
pub fn is_flat(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    let is_whole = |member: &Member| member.bits.is_none() && is_flat(types, member.ty);
    match types.kind(ty) {
        Some(&TypeKind::Array { element, length }) => length > 0 && is_flat(types, element),
        Some(TypeKind::Struct(members)) => !members.is_empty() && members.iter().all(is_whole),
        _ => Number::of(types, ty).is_some(),
    }
}

/// The type and the offset of each element or member.
pub fn parts(types: &SourceTypes, ty: Option<TypeId>) -> Vec<(Option<TypeId>, usize)> {
    match types.kind(ty) {
        Some(&TypeKind::Array { element, length }) => Vec::from_iter(
            (0..length).map(|index| (element, (index * types.size(element)) as usize)),
        ),
        Some(TypeKind::Struct(members)) => {
            Vec::from_iter(members.iter().map(|it| (it.ty, it.bit_offset as usize / 8)))
        }
        _ => Vec::new(),
    }
}

/// Makes the bytes those of a valid value of a flat type.
pub fn make_valid(types: &SourceTypes, ty: Option<TypeId>, bytes: &mut [u8]) {
    if let Some(number) = Number::of(types, ty) {
        return number.write(number.valid(types, number.read(bytes)), bytes);
    }
    for (part, offset) in parts(types, ty) {
        make_valid(types, part, bytes.get_mut(offset..).unwrap_or_default());
    }
}
