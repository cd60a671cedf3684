//! Reads from the interpreter's memory what a caller could see after a call.

use lodestone_exec::State;
use lodestone_exec::value::{Origin, Value};
use lodestone_interface::{
    Call, Class, Number, Observation, Observations, Product, Seen, Shape, Subject, is_char, is_flat,
};
use lodestone_ir::{SourceTypes, TypeId, TypeKind};
use rustc_hash::FxHashMap;

use super::driver::{Driver, load};

const LONGEST_TEXT: usize = 1024;
const MOST_BYTES: usize = 256;
/// Of one object or array, after one call.
const MOST_VALUES: usize = 16;
/// Of the numbers or structs that a member points to.
const MOST_ELEMENTS: usize = 2;
/// A larger struct is the library's working state, even if its header shows it.
const MOST_MEMBERS: usize = 24;

/// Remembers the members of objects, so that only their changes are asserted.
#[derive(Default)]
pub struct Watcher {
    members: FxHashMap<(Origin, u64, String), Seen>,
}

/// The string at a pointer, if it ends within its object and is initialised.
pub fn text(state: &State, pointer: Value) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        match load(state, pointer, text.len(), 1)?.bits()? {
            0 => return Some(text),
            _ if text.len() == LONGEST_TEXT => return None,
            byte => text.push(byte as u8),
        }
    }
}

/// As many of them as are initialised.
fn bytes(state: &State, pointer: Value, size: usize) -> Vec<u8> {
    let byte = |offset| load(state, pointer, offset, 1)?.bits();
    (0..size).map_while(byte).map(|it| it as u8).collect()
}

struct Reader<'a, 'p> {
    state: &'a State<'p>,
    types: &'a SourceTypes,
    word: u32,
    /// Whether it looks behind the pointers in a struct.
    follows: bool,
}

impl Reader<'_, '_> {
    fn scalar(&self, base: Value, offset: usize, ty: Option<TypeId>) -> Option<Seen> {
        if let Some(number) = Number::of(self.types, ty) {
            let value = load(self.state, base, offset, number.bits / 8)
                .filter(|it| it.origin() == Origin::NONE)?;
            return Some(Seen::Number(number, number.from_memory(value.bits()?)));
        }
        matches!(self.types.kind(ty), Some(TypeKind::Pointer(_))).then_some(())?;
        Some(self.pointer(load(self.state, base, offset, self.word)?, ty))
    }

    fn pointer(&self, pointer: Value, ty: Option<TypeId>) -> Seen {
        let element = self.types.pointee(ty);
        let is_byte = matches!(self.types.kind(element), Some(TypeKind::Character { .. }));
        // Other bytes are seldom text unless they look like it.
        let is_text = |text: &Vec<u8>| {
            is_char(self.types, element) || (!text.is_empty() && str::from_utf8(text).is_ok())
        };
        let text = is_byte
            .then(|| text(self.state, pointer))
            .flatten()
            .filter(is_text);
        let data = || {
            let mut data = bytes(self.state, pointer, MOST_BYTES);
            // Zeros at the end may be room to spare.
            data.truncate(data.iter().rposition(|&it| it != 0)? + 1);
            Some(Seen::Bytes(data))
        };
        let seen = text
            .map(Seen::Text)
            .or_else(|| is_byte.then(data).flatten());
        seen.unwrap_or(Seen::IsNull(pointer.bits() == Some(0)))
    }

    /// The scalars at the start of what a member of an object points to.
    fn pointees(
        &self,
        pointer: Value,
        ty: Option<TypeId>,
        name: &str,
        out: &mut Vec<(String, Seen)>,
    ) {
        let (element, prefix) = (self.types.pointee(ty), format!("{name}->"));
        let (stride, reader) = (
            self.types.size(element) as usize,
            Reader {
                follows: false,
                ..*self
            },
        );
        if !is_flat(self.types, element) {
            return reader.members(pointer, 0, element, &prefix, out);
        }
        for index in (0..MOST_ELEMENTS).filter(|_| stride > 1) {
            reader.element(pointer, index, element, name, out);
        }
    }

    fn element(
        &self,
        array: Value,
        index: usize,
        ty: Option<TypeId>,
        name: &str,
        out: &mut Vec<(String, Seen)>,
    ) {
        let (name, offset) = (
            format!("{name}[{index}]"),
            index * self.types.size(ty) as usize,
        );
        match self.scalar(array, offset, ty) {
            Some(seen) => out.push((name, seen)),
            None => self.members(array, offset, ty, &format!("{name}."), out),
        }
    }

    /// The scalars of a struct and of the structs in it, each with the way to it.
    fn members(
        &self,
        base: Value,
        offset: usize,
        ty: Option<TypeId>,
        prefix: &str,
        out: &mut Vec<(String, Seen)>,
    ) {
        let Some(TypeKind::Struct(members)) = self.types.kind(ty) else {
            return;
        };
        let is_shown = |name: &str| {
            !name.is_empty() && !name.starts_with('_') && !name.to_lowercase().starts_with("priv")
        };
        let mut further = Vec::new();
        for member in members
            .iter()
            .filter(|it| is_shown(&it.name) && members.len() <= MOST_MEMBERS)
        {
            let (name, start) = (
                format!("{prefix}{}", member.name),
                offset + member.bit_offset as usize / 8,
            );
            let seen = match member.bits {
                None => self.scalar(base, start, member.ty),
                Some(bits) => {
                    self.bit_field(base, start, (member.bit_offset % 8) as u32, bits, member.ty)
                }
            };
            match seen {
                Some(seen @ Seen::IsNull(false)) if self.follows => {
                    out.push((name.clone(), seen));
                    let pointer = load(self.state, base, start, self.word).unwrap_or(Value::ZERO);
                    self.pointees(pointer, member.ty, &name, &mut further);
                }
                Some(seen) => out.push((name, seen)),
                None => self.members(base, start, member.ty, &format!("{name}."), out),
            }
        }
        out.extend(further);
    }

    fn bit_field(
        &self,
        base: Value,
        offset: usize,
        shift: u32,
        bits: u32,
        ty: Option<TypeId>,
    ) -> Option<Seen> {
        let number =
            Number::of(self.types, ty).filter(|it| !it.is_negative(u64::MAX) && bits <= 32)?;
        let all = load(self.state, base, offset, (shift + bits).div_ceil(8))?.bits()?;
        Some(Seen::Number(number, all >> shift & ((1 << bits) - 1)))
    }
}

impl Watcher {
    /// Unless the call `is_seen`, it only takes note of what that has changed.
    pub fn observe(
        &mut self,
        driver: &Driver,
        state: &State,
        call: &Call,
        is_seen: bool,
    ) -> Observations {
        let (api, function) = (driver.api, &driver.api.functions[call.function]);
        let reader = Reader {
            state,
            types: &api.types,
            word: driver.word,
            follows: true,
        };
        let mut values = Vec::new();
        let mut add = |subject, found: Vec<(Option<String>, Seen)>| {
            let observation = |(member, seen)| Observation {
                subject,
                member,
                seen,
            };
            values.extend(found.into_iter().take(MOST_VALUES).map(observation));
        };
        match function.product {
            Some(product) => {
                let pointer = driver.slot(state, call.slot);
                add(
                    Subject::Result,
                    self.product(driver, &reader, pointer, product, function.result),
                )
            }
            None => {
                let seen = reader.scalar(driver.address("lodestone_result"), 0, function.result);
                add(Subject::Result, Vec::from_iter(seen.map(|it| (None, it))))
            }
        }
        for (position, (parameter, argument)) in
            function.parameters.iter().zip(&call.arguments).enumerate()
        {
            let (pointer, pointee) = (
                driver.pointer(state, position),
                api.types.pointee(parameter.ty),
            );
            let size = argument.size(api, parameter.shape);
            let found = match parameter.shape {
                _ if argument.is_null => continue,
                Shape::Object(object) if !function.is_destructor => {
                    self.changes(driver, &reader, pointer, object)
                }
                Shape::Output(product) => self.product(
                    driver,
                    &reader,
                    driver.slot(state, argument.number as u8),
                    product,
                    pointee,
                ),
                Shape::Length {
                    is_pointer: true, ..
                } => Vec::from_iter(reader.scalar(pointer, 0, pointee).map(|it| (None, it))),
                Shape::Text { is_const: false }
                | Shape::Array {
                    is_const: false, ..
                } => elements(&reader, pointer, pointee, size, &argument.bytes),
                _ => continue,
            };
            add(Subject::Argument(position), found);
        }
        let size = driver.number(state, "test_output_size");
        let output = bytes(state, driver.address("test_output"), size);
        Observations {
            values: if is_seen { values } else { Vec::new() },
            output: (output.len() == size).then_some(output),
        }
    }

    fn product(
        &mut self,
        driver: &Driver,
        reader: &Reader,
        pointer: Value,
        product: Product,
        ty: Option<TypeId>,
    ) -> Vec<(Option<String>, Seen)> {
        let itself = (!product.is_by_value).then(|| (None, reader.pointer(pointer, ty)));
        itself
            .into_iter()
            .chain(self.changes(driver, reader, pointer, product))
            .collect()
    }

    /// The members that differ from when they were last seen. At first, those that are not zero.
    fn changes(
        &mut self,
        driver: &Driver,
        reader: &Reader,
        pointer: Value,
        object: Product,
    ) -> Vec<(Option<String>, Seen)> {
        let mut members = Vec::new();
        if object.class != Class::BLOCK {
            reader.members(
                pointer,
                0,
                driver.api.classes[object.class].ty,
                "",
                &mut members,
            );
        }
        members.retain(|(name, seen)| {
            let key = (pointer.origin(), pointer.bits().unwrap_or(0), name.clone());
            match self.members.insert(key, seen.clone()) {
                Some(earlier) => earlier != *seen,
                None => !matches!(seen, Seen::Number(_, 0) | Seen::IsNull(true)),
            }
        });
        members
            .into_iter()
            .map(|(name, seen)| (Some(name), seen))
            .collect()
    }
}

/// What an array holds, up to the last element that was or is not zero. Nothing if it is as it was given.
fn elements(
    reader: &Reader,
    array: Value,
    ty: Option<TypeId>,
    size: usize,
    given: &[u8],
) -> Vec<(Option<String>, Seen)> {
    let (types, mut now) = (reader.types, bytes(reader.state, array, size));
    let used = now
        .iter()
        .rposition(|&it| it != 0)
        .map_or(0, |last| last + 1);
    let stride = types.size(ty).max(1) as usize;
    if now[..used] == *given && (stride == 1 || size > stride) {
        return Vec::new();
    } else if stride == 1 {
        // With one of the zeros that follow.
        now.truncate((used.max(given.len()) + 1).min(MOST_BYTES));
        return vec![(None, Seen::Bytes(now))];
    }
    let mut found = Vec::new();
    for index in 0..used
        .max(given.len())
        .max(1)
        .div_ceil(stride)
        .min(MOST_VALUES)
    {
        reader.element(array, index, ty, "", &mut found);
    }
    found
        .into_iter()
        .map(|(name, seen)| (Some(name), seen))
        .collect()
}
