//! Turns the bytes and pointers that a case gives for one object into assignments to its members.

use std::collections::BTreeMap;
use std::ops::Range;

use lodestone_cases::{Contents, Data, Pointer};
use lodestone_ir::{Member, TypeId, TypeKind};

use super::names::member_name;
use super::{Scaffold, literals};

/// Something that a case stores into.
#[derive(Clone)]
pub struct Place {
    /// An expression for its address.
    pub address: String,
    /// The type of its elements.
    pub element: Option<TypeId>,
    /// An expression for its first element, if it has only one and is a variable.
    pub variable: Option<String>,
    /// Whether the source indexes it, so that even its first element should be.
    pub is_array: bool,
    /// Below this offset, the bytes that are not given are known to be zero.
    pub zeros: u64,
}

/// A pointer's expression, and the type that it points to.
pub type Typed = (String, Option<TypeId>);

struct Given {
    bytes: BTreeMap<u64, u8>,
    pointers: BTreeMap<u64, Typed>,
    pointer_size: u64,
    zeros: u64,
    /// The bytes before this have been stored.
    done: u64,
}

impl Given {
    fn range(&self, start: u64, size: u64) -> Option<Vec<u8>> {
        let near = start.saturating_sub(self.pointer_size - 1)..start + size;
        let byte = |at| (self.bytes.get(&at).copied()).or((at < self.zeros).then_some(0));
        (start >= self.done && self.pointers.range(near).next().is_none())
            .then(|| (start..start + size).map(byte).collect())?
    }

    /// The bytes that are given without a gap from `start` on, up to `end`.
    fn run(&self, start: u64, end: u64) -> Vec<u8> {
        (start..end)
            .map_while(|at| self.bytes.get(&at).copied())
            .collect()
    }

    fn next(&self) -> Option<u64> {
        let byte = self.bytes.range(self.done..).next().map(|(&at, _)| at);
        let pointer = self.pointers.range(self.done..).next().map(|(&at, _)| at);
        byte.into_iter().chain(pointer).min()
    }
}

/// Statements that store the byte or pointer in question, and all the bytes from there up to `end`.
struct Stored {
    statements: Vec<String>,
    end: u64,
}

fn stored(statement: String, end: u64) -> Stored {
    let statements = vec![statement];
    Stored { statements, end }
}

fn member_of(whole: &str, member: &Member) -> String {
    match whole.strip_prefix('*') {
        _ if member.name.is_empty() => whole.to_owned(),
        Some(pointer) => format!("{pointer}->{}", member_name(&member.name)),
        None => format!("{whole}.{}", member_name(&member.name)),
    }
}

impl Scaffold<'_> {
    pub(super) fn assignments(
        &self,
        place: &Place,
        data: &Data,
        pointer: impl Fn(&Pointer) -> Typed,
    ) -> Vec<String> {
        let mut given = Given {
            bytes: BTreeMap::new(),
            pointers: BTreeMap::new(),
            pointer_size: self.pointer_size(),
            zeros: place.zeros,
            done: 0,
        };
        for piece in data {
            match &piece.contents {
                Contents::Bytes(bytes) => given
                    .bytes
                    .extend((piece.offset..).zip(bytes.iter().copied())),
                Contents::Pointer(to) => _ = given.pointers.insert(piece.offset, pointer(to)),
            }
        }
        let is_single =
            !place.is_array && self.size_of(place.element) >= end_of(&given).max(place.zeros);
        let typed = |given: &Given, at| {
            let size = self.size_of(place.element);
            let whole = place
                .variable
                .clone()
                .unwrap_or(format!("*{}", place.address));
            // Only the first element can have a flexible array at its end.
            match is_single || place.variable.is_some() || self.is_open_ended(place.element) {
                true => self.store(given, at, place.element, &whole, 0),
                false => self.store_element(
                    given,
                    at,
                    place.element?,
                    &place.address,
                    0,
                    u64::MAX / size.max(1),
                ),
            }
        };
        let mut statements = Vec::new();
        // Bytes that no member fits are gathered, so that neighbours are copied together.
        let mut loose = 0..0;
        let copy = |given: &Given, range: Range<u64>| {
            let bytes = literals::string(&given.run(range.start, range.end));
            (!range.is_empty())
                .then(|| format!("PUT({}, {}, {bytes});", place.address, range.start))
        };
        while let Some(at) = given.next() {
            let found = typed(&given, at).or_else(|| {
                let (to, _) = given.pointers.get(&at)?;
                Some(stored(
                    format!("PUT_POINTER({}, {at}, {to});", place.address),
                    at + given.pointer_size,
                ))
            });
            if found.is_some() || loose.end != at {
                statements.extend(copy(&given, std::mem::replace(&mut loose, at..at)));
            }
            match found {
                Some(found) => {
                    statements.extend(found.statements);
                    given.done = found.end;
                }
                None => (loose.end, given.done) = (at + 1, at + 1),
            }
        }
        statements.extend(copy(&given, loose));
        statements
    }

    pub(super) fn size_of(&self, ty: Option<TypeId>) -> u64 {
        ty.map_or(0, |id| self.program.types[id].size)
    }

    fn is_open_ended(&self, ty: Option<TypeId>) -> bool {
        match self.program.types.kind(ty) {
            Some(TypeKind::Array { length, .. }) => *length == 0,
            Some(TypeKind::Struct(members)) => {
                members.last().is_some_and(|m| self.is_open_ended(m.ty))
            }
            _ => false,
        }
    }

    /// Stores what is given `at` an offset into `name`, which is a `ty` at the offset `start`.
    fn store(
        &self,
        given: &Given,
        at: u64,
        ty: Option<TypeId>,
        name: &str,
        start: u64,
    ) -> Option<Stored> {
        let types = &self.program.types;
        let resolved = &types[types.resolve(ty)?];
        let end = start + resolved.size;
        if at >= end && !self.is_open_ended(ty) {
            return None;
        }
        let assign = |value| Some(stored(format!("{name} = {value};"), end));
        let bits = || {
            given
                .range(start, resolved.size)
                .map(|bytes| literals::little_endian(&bytes))
        };
        match &resolved.kind {
            TypeKind::Pointer(pointee) => match given.pointers.get(&at) {
                Some(to) if at == start => assign(self.converted(to, *pointee)),
                _ => assign(literals::address(bits()?)),
            },
            TypeKind::Array { element, length } => {
                let length = Some(*length)
                    .filter(|&length| length > 0)
                    .unwrap_or(u32::MAX.into());
                let array = if name.starts_with('*') {
                    &format!("({name})")
                } else {
                    name
                };
                self.store_element(given, at, (*element)?, array, start, length)
            }
            TypeKind::Struct(members) | TypeKind::Union(members) => {
                let members: Vec<_> = members
                    .iter()
                    .filter(|m| self.types.is_declared(m))
                    .collect();
                let whole = (members.iter().filter(|member| member.bits.is_none()))
                    .map(|member| (member, start + member.bit_offset / 8))
                    .filter(|&(_, offset)| offset <= at)
                    .filter_map(|(m, offset)| {
                        self.store(given, at, m.ty, &member_of(name, m), offset)
                    });
                // Of a union's members, the first of those that store the most.
                let best = whole.min_by_key(|found| std::cmp::Reverse(found.end));
                let is_struct = matches!(resolved.kind, TypeKind::Struct(_));
                best.or_else(|| {
                    is_struct.then(|| self.store_bit_fields(given, at, &members, name, start))?
                })
            }
            _ => {
                self.types.keyword(resolved)?;
                assign(literals::number(
                    resolved,
                    bits()?,
                    8 * resolved.size as u32,
                )?)
            }
        }
    }

    fn store_element(
        &self,
        given: &Given,
        at: u64,
        element: TypeId,
        array: &str,
        start: u64,
        length: u64,
    ) -> Option<Stored> {
        let (types, size) = (&self.program.types, self.size_of(Some(element)));
        let index = (at - start)
            .checked_div(size)
            .filter(|&index| index < length)?;
        let kind = types.kind(Some(element))?;
        if matches!(kind, TypeKind::Character { .. }) {
            let text = given.run(at, start.saturating_add(length));
            if text.len() > 1 {
                let statement = format!("PUT({array}, {index}, {});", literals::string(&text));
                return Some(stored(statement, at + text.len() as u64));
            }
        }
        self.store(
            given,
            at,
            Some(element),
            &format!("{array}[{index}]"),
            start + index * size,
        )
    }

    /// Assigns all the bit-fields that share bytes with the one `at` an offset.
    fn store_bit_fields(
        &self,
        given: &Given,
        at: u64,
        members: &[&Member],
        name: &str,
        start: u64,
    ) -> Option<Stored> {
        let fields: Vec<(&Member, u64, u64)> = (members.iter())
            .filter_map(|&m| Some((m, m.bit_offset, m.bit_offset + u64::from(m.bits?))))
            .collect();
        let bytes_of = |group: &[(&Member, u64, u64)]| {
            start + group[0].1 / 8..start + group[group.len() - 1].2.div_ceil(8)
        };
        let mut groups = fields.chunk_by(|a, b| (a.2 - 1) / 8 == b.1 / 8);
        let group = groups.find(|group| bytes_of(group).contains(&at))?;
        let range = bytes_of(group);
        let mut bytes = given.range(range.start, range.end - range.start)?;
        let (first_bit, mut statements, mut unnamed) = (
            8 * (range.start - start),
            Vec::new(),
            8 * bytes.len() as u64,
        );
        for &(member, from, to) in group {
            let mut value = 0;
            for bit in (from - first_bit..to - first_bit).rev() {
                let (byte, mask) = (&mut bytes[bit as usize / 8], 1 << (bit % 8));
                value = value << 1 | u64::from(*byte & mask != 0);
                *byte &= !mask;
            }
            unnamed -= to - from;
            let ty = &self.program.types[self.program.types.resolve(member.ty)?];
            let value = literals::number(ty, value, member.bits?)?;
            statements.push(format!("{} = {value};", member_of(name, member)));
        }
        let is_exact =
            unnamed == 0 || range.end <= given.zeros && bytes.iter().all(|&byte| byte == 0);
        is_exact.then_some(Stored {
            statements,
            end: range.end,
        })
    }

    /// The pointer, in a form that can be assigned to a pointer to `wanted`.
    pub(super) fn converted(&self, (text, pointee): &Typed, wanted: Option<TypeId>) -> String {
        let types = &self.program.types;
        match (types.resolve(*pointee), types.resolve(wanted)) {
            (Some(has), Some(needs)) if has != needs => format!("(void *){text}"),
            _ => text.clone(),
        }
    }
}

fn end_of(given: &Given) -> u64 {
    let byte = given.bytes.last_key_value().map_or(0, |(at, _)| at + 1);
    let pointer = given.pointers.last_key_value();
    byte.max(pointer.map_or(0, |(at, _)| at + given.pointer_size))
}
