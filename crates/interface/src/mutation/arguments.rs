//! Makes and changes the arguments that are not objects.

use std::sync::atomic::Ordering::Relaxed;

use super::{Bytes, Mutator};
use crate::sequence::{MOST_BYTES, Slots};
use crate::{Action, Argument, Number, NumberKind, Sequence, Shape};

const WORDS: [&str; 12] = [
    "a", "a", "b", "c", "A", "key", "", "1", "0", "x y", "-2.5", "a/b",
];
const FLOATS: [f64; 12] = [
    0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    1e-3,
    100.25,
    1e10,
    -1e10,
    1e300,
    f64::INFINITY,
    f64::NAN,
];

impl Mutator<'_> {
    pub(super) fn passes_null(&mut self, function: usize, index: usize) -> bool {
        let called = &self.api.functions[function];
        let is_context = matches!(
            called.parameters[index].shape,
            Shape::Array {
                element: None,
                length: None,
                ..
            }
        );
        called.action == Action::Call
            && called.parameters[index].shape.can_be_null()
            && self.guidance.never_null[function].load(Relaxed) >> index & 1 == 0
            && self.one_in(if is_context { 2 } else { 16 })
    }

    /// For any shape but an object.
    pub(super) fn argument(&mut self, function: usize, index: usize) -> Argument {
        let (api, mut argument) = (self.api, Argument::default());
        let shape = api.functions[function].parameters[index].shape;
        let (stride, examples) = (api.stride(shape), &self.guidance.examples);
        let example = self.random.choice(examples).filter(|_| self.one_in(2));
        let word = example.map_or_else(|| self.choose(&WORDS).into(), Vec::clone);
        match shape {
            Shape::Number(number) => argument.number = self.number(function, number, 0),
            Shape::Array { length: None, .. } => {
                argument.number = if stride == 1 {
                    256
                } else {
                    self.choose(&[1, 1, 1, 16, 256])
                }
            }
            Shape::Array { .. } if self.one_in(2) => argument.number = self.count(function),
            Shape::Callback(_) => argument.number = self.small(2),
            Shape::Text { is_const: false } if self.one_in(2) => argument.number = 256,
            _ => {}
        }
        let is_output = matches!(shape, Shape::Array { .. }) && argument.number > 0;
        if api.has_bytes(shape) && !is_output {
            argument.fill(api, shape, word);
        }
        argument.is_null = self.passes_null(function, index);
        argument
    }

    pub(super) fn constant(&mut self, function: usize) -> u64 {
        let constant = self.random.choice(&self.guidance.constants[function]);
        constant.map_or(0, |it| {
            it.wrapping_add_signed(self.choose(&[0, 0, 0, 1, -1]))
        })
    }

    /// A number of elements.
    fn count(&mut self, function: usize) -> u64 {
        match self.random.u32(..4) {
            0 => 1 << self.random.u32(..=10),
            1 => self.constant(function) % MOST_BYTES as u64,
            _ => self.small(7),
        }
    }

    fn number(&mut self, function: usize, number: Number, old: u64) -> u64 {
        let integer = match self.random.u32(..32) {
            0..10 => self.small(2),
            10..15 => self.small(8),
            15..21 => self.constant(function),
            21..24 => old.wrapping_add_signed(self.choose(&[1, -1, 2, -2, 8])),
            24..27 => 1 << self.random.u32(..=12),
            27 => old ^ 1 << self.random.u32(..number.bits),
            28 => self.small(16),
            29 => !self.small(2),
            30 => number
                .greatest()
                .wrapping_add_signed(self.choose(&[0, 0, 1, -1])),
            _ => self.random.u64(..),
        };
        match number.kind {
            NumberKind::Float if self.one_in(2) => self.choose(&FLOATS).to_bits(),
            NumberKind::Float => {
                (integer as i64 as f64 / self.choose(&[1.0, 1.0, 4.0, 10.0])).to_bits()
            }
            NumberKind::Bool => self.random.u64(..2),
            NumberKind::Enum(_) if self.one_in(2) => self.random.u64(..),
            _ => integer,
        }
    }

    /// With `bytes` it changes an argument's data, if any has some.
    pub(super) fn change_argument(
        &mut self,
        sequence: &mut Sequence,
        bytes: Option<&mut dyn Bytes>,
    ) {
        let api = self.api;
        let places = |wants_data: bool| {
            let is_wanted = |shape| match shape {
                Shape::Length { .. } | Shape::End { .. } | Shape::Null => false,
                // Nearly all of those are outputs.
                Shape::Array {
                    is_const: false,
                    length: None,
                    ..
                } => !wants_data,
                shape => !wants_data || api.has_bytes(shape),
            };
            let arguments = sequence.arguments(api).filter(|it| is_wanted(it.1));
            Vec::from_iter(arguments.map(|it| (it.0, it.1)))
        };
        let mut chosen = Some(places(bytes.is_some())).filter(|it| !it.is_empty());
        let bytes = bytes.filter(|_| chosen.is_some());
        let Some(((call, index), shape)) = self
            .random
            .choice(chosen.take().unwrap_or_else(|| places(false)))
        else {
            return;
        };
        let function = sequence.calls[call].function;
        let old = &sequence.calls[call].arguments[index];
        let mut new = Argument {
            is_null: false,
            ..old.clone()
        };
        match (shape, bytes) {
            (_, Some(bytes)) => self.change_data(sequence, &mut new, shape, bytes),
            (Shape::Number(number), _) => new.number = self.number(function, number, old.number),
            _ if self.passes_null(function, index) => new.is_null = true,
            (Shape::Object(_) | Shape::Output(_), _) => {
                let slots = Slots::after(api, &sequence.calls[..call]);
                let fitting = slots
                    .iter()
                    .filter(|it| slots.fits(api, it.0, &api.functions[function], index));
                new.number = (self.random.choice(Vec::from_iter(fitting)))
                    .map_or(old.number, |it| it.0.into());
            }
            (Shape::Array { element, .. }, _) if new.number > 0 && self.one_in(2) => {
                self.change_element(function, &mut new, element)
            }
            (Shape::Array { .. } | Shape::Text { is_const: false }, _) => {
                new.number = self.count(function)
            }
            (Shape::Text { .. }, _) if self.one_in(4) => {
                new.bytes.resize(self.count(function) as usize, b'a')
            }
            (Shape::Text { .. }, _) => new = self.argument(function, index),
            _ => new.number = self.small(2),
        }
        sequence.calls[call].arguments[index] = new;
    }

    fn change_element(
        &mut self,
        function: usize,
        array: &mut Argument,
        mut ty: Option<lodestone_ir::TypeId>,
    ) {
        let types = &self.api.types;
        let index = self.small(8) % array.number;
        let mut offset = (index * types.size(ty).max(1)) as usize;
        while let Some((part, within)) = self.random.choice(crate::number::parts(types, ty)) {
            (ty, offset) = (part, offset + within);
        }
        let byte = Number {
            kind: NumberKind::Unsigned,
            bits: 8,
        };
        let number = Number::of(types, ty).unwrap_or(byte);
        array.bytes.resize(array.bytes.len().max(offset + 8), 0);
        let place = &mut array.bytes[offset..];
        number.write(self.number(function, number, number.read(place)), place);
    }

    fn change_data(
        &mut self,
        sequence: &Sequence,
        argument: &mut Argument,
        shape: Shape,
        bytes: &mut dyn Bytes,
    ) {
        let api = self.api;
        let is_text = matches!(shape, Shape::Text { .. });
        let mut data = std::mem::take(&mut argument.bytes);
        if shape.has_known_end() && !is_text {
            data.resize(
                argument
                    .size(api, shape)
                    .min(data.len() + 64)
                    .max(data.len()),
                0,
            );
        }
        let mut data_of = |other: &Sequence| {
            let all = other.arguments(api).filter(|it| !it.2.bytes.is_empty());
            self.random
                .choice(Vec::from_iter(all))
                .map(|it| it.2.bytes.clone())
        };
        // The same key or name is often needed twice.
        let (own, chance) = (data_of(sequence), data.len() % 2);
        let other = (chance == 0).then(|| Sequence::decode(api, bytes.donor()));
        let other = other.as_ref().and_then(data_of);
        match self.random.u32(..24) {
            0 | 1 => data = own.unwrap_or(data),
            2..5 => data = other.unwrap_or(data),
            5 | 6 => {
                let (other, at) = (
                    other.or(own).unwrap_or_default(),
                    self.random.usize(..=data.len()),
                );
                data.splice(at..at, other);
            }
            7 => data.truncate(self.random.usize(..=data.len())),
            choice => {
                let longest = if self.one_in(32) {
                    MOST_BYTES
                } else {
                    data.len() * 3 / 2 + 32
                };
                bytes.mutate(
                    &mut data,
                    choice < if is_text { 16 } else { 12 },
                    longest.min(MOST_BYTES),
                );
            }
        }
        if is_text {
            data.retain(|&byte| byte != 0);
        }
        argument.fill(api, shape, data);
    }
}
