//! A sequence of calls, and the rules that each one keeps.
//!
//! A call puts each object that it gives in a numbered *slot*, and later calls name that slot.

use serde::{Deserialize, Serialize};

use crate::number::make_valid;
use crate::{Action, Api, Class, Function, Number, Product, Shape};

pub const MOST_CALLS: usize = 48;
pub const MOST_REPEATS: u16 = 1100;
/// Of one argument.
pub const MOST_BYTES: usize = 4096;
const MOST_TEXTS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub calls: Vec<Call>,
    /// Which of the library's allocations fails, counted from one. Zero if none does.
    pub failing_allocation: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    /// A position in `Api::functions`.
    #[serde(skip)]
    pub function: usize,
    pub arguments: Vec<Argument>,
    /// The slot of its result, if that is an object.
    pub slot: u8,
    /// How often it is made again.
    pub repeats: u16,
}

/// What its parts mean depends on the parameter's shape:
///
/// | Shape | `number` | `bytes` |
/// |---|---|---|
/// | `Number` | The value | |
/// | `Text` | The size of its buffer, if that has room to spare | The string |
/// | `Array` | How many elements it has | Its first bytes. The others are zero |
/// | `Texts` | How many there are | The strings, each with its null byte |
/// | `Object`, `Output` | The slot | |
/// | `Callback` | Which reply it gives | The input, if it reads |
/// | A file | 1 if it is left as it is | Otherwise its contents |
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub is_null: bool,
    pub number: u64,
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

/// A sequence that names its functions, so that it outlives changes to the library.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredSequence(Vec<(String, Call)>);

/// What is known of a slot at some point of a sequence, without running it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub product: Product,
    /// How it was declared, until the library has seen it.
    pub declared: Option<Action>,
}

pub struct Slots([Option<Slot>; 256]);

impl Slots {
    /// As they are after these calls.
    pub fn after(api: &Api, calls: &[Call]) -> Slots {
        let mut slots = Slots([None; 256]);
        calls.iter().for_each(|call| slots.note(api, call));
        slots
    }

    pub fn iter(&self) -> impl Iterator<Item = (u8, Slot)> {
        (0..=u8::MAX).filter_map(|slot| Some((slot, self.0[usize::from(slot)]?)))
    }

    /// Whether the object in a slot may be the argument at that position.
    pub fn fits(&self, api: &Api, slot: u8, function: &Function, position: usize) -> bool {
        let (slot, wanted) = match (
            self.0[usize::from(slot)],
            function.parameters[position].shape,
        ) {
            (Some(slot), Shape::Object(wanted)) => (slot, wanted),
            (Some(slot), Shape::Output(own)) => {
                return slot.product == own && own.class != Class::BLOCK;
            }
            _ => return false,
        };
        let is_initialised = function.is_initialiser && position == 0;
        let has_initialiser = api.classes[wanted.class].has_initialiser;
        slot.product.serves(wanted)
            && match (slot.declared, function.action) {
                (Some(Action::Declare { is_zeroed: true }), _) => {
                    is_initialised || !has_initialiser
                }
                (Some(_), action) => {
                    let is_set_up = is_initialised || position > 0 || !has_initialiser;
                    action == Action::Call
                        && !wanted.is_const
                        && !function.is_destructor
                        && is_set_up
                }
                // The members of what the library has made are its own.
                (None, Action::Assign) => slot.product.is_by_value,
                // It would lose what the object holds.
                (None, _) => {
                    !(is_initialised && slot.product.is_by_value && function.is_named_init)
                }
            }
    }

    fn note(&mut self, api: &Api, call: &Call) {
        let function = &api.functions[call.function];
        for (index, (_, slot)) in call.objects(api).enumerate() {
            let slot = &mut self.0[usize::from(slot)];
            if function.is_destructor && index == 0 {
                *slot = None;
            } else if let (Some(slot), Action::Call) = (slot, function.action) {
                slot.declared = None;
            }
        }
        let declared = Some(function.action).filter(|it| matches!(it, Action::Declare { .. }));
        for (slot, product) in call.products(api) {
            self.0[usize::from(slot)] = Some(Slot { product, declared });
        }
    }
}

impl Call {
    /// The positions and the slots of the objects that it is given.
    pub fn objects<'a>(&'a self, api: &'a Api) -> impl Iterator<Item = (usize, u8)> + 'a {
        let positions = api.functions[self.function].objects().map(|it| it.0);
        (positions.filter(|&position| !self.arguments[position].is_null))
            .map(|position| (position, self.arguments[position].number as u8))
    }

    /// The slots that it fills.
    pub fn products<'a>(&'a self, api: &'a Api) -> impl Iterator<Item = (u8, Product)> + 'a {
        let products = api.functions[self.function].products();
        products.filter_map(
            |(position, product)| match position.map(|it| &self.arguments[it]) {
                None => Some((self.slot, product)),
                Some(output) => (!output.is_null).then_some((output.number as u8, product)),
            },
        )
    }

    fn make_valid(&mut self, api: &Api) {
        let function = &api.functions[self.function];
        self.repeats = self.repeats.min(MOST_REPEATS) * u16::from(function.can_repeat());
        for (position, parameter) in function.parameters.iter().enumerate() {
            let (shape, mut most) = (
                parameter.shape,
                (MOST_BYTES / api.stride(parameter.shape)).max(1) as u64,
            );
            if let Shape::Array {
                length: Some(length),
                ..
            }
            | Shape::Texts { length } = shape
            {
                let length = &function.parameters[length];
                let counter = Number::of(&api.types, api.types.pointee(length.ty).or(length.ty));
                if let Shape::Length { of, .. } = length.shape {
                    // Several arrays may share one length.
                    self.arguments[position].number = self.arguments[of].number;
                    most = counter.map_or(most, |counter| most.min(counter.greatest()));
                }
            }
            // It counts what an output holds, which is at first nothing.
            if parameter.is_amount
                && matches!(
                    shape,
                    Shape::Array {
                        length: None,
                        is_const: false,
                        ..
                    }
                )
                && function.products().any(|it| it.0.is_some())
            {
                self.arguments[position].bytes.clear();
            }
            self.arguments[position].make_valid(api, shape, most);
        }
    }
}

impl Argument {
    pub const NULL: Argument = Argument {
        is_null: true,
        number: 0,
        bytes: Vec::new(),
    };

    pub fn number(number: u64) -> Argument {
        Argument {
            number,
            ..Argument::default()
        }
    }

    /// Gives it these bytes, and just room for them.
    pub fn fill(&mut self, api: &Api, shape: Shape, bytes: Vec<u8>) {
        let count = bytes.len().div_ceil(api.stride(shape)) as u64;
        self.number = match shape {
            Shape::Array { length: None, .. } => self.number.max(count),
            Shape::Array { .. } => count,
            Shape::Texts { .. } => bytes.split(|&byte| byte == 0).count() as u64,
            _ if shape.is_file() => 0,
            _ => self.number,
        };
        (self.bytes, self.is_null) = (bytes, false);
    }

    /// The bytes of the object that the library is given.
    pub fn size(&self, api: &Api, shape: Shape) -> usize {
        match shape {
            Shape::Text { .. } => (self.bytes.len() + 1).max(self.number as usize),
            _ => self.number as usize * api.stride(shape),
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes
            .split(|&byte| byte == 0)
            .take(self.number as usize)
    }

    /// `most` bounds the number of elements.
    fn make_valid(&mut self, api: &Api, shape: Shape, most: u64) {
        self.is_null = shape == Shape::Null || (self.is_null && shape.can_be_null());
        self.bytes
            .truncate(if self.is_null { 0 } else { MOST_BYTES });
        let Argument { number, bytes, .. } = self;
        match shape {
            Shape::Number(ty) => *number = ty.valid(&api.types, *number),
            Shape::Text { is_const } => {
                bytes.truncate(bytes.iter().position(|&it| it == 0).unwrap_or(MOST_BYTES));
                *number = if is_const { 0 } else { most.min(*number) };
            }
            Shape::Array {
                element, length, ..
            } => {
                *number = (*number).clamp(length.is_none().into(), most);
                let stride = api.stride(shape);
                let used = bytes.len().next_multiple_of(stride);
                bytes.resize(used.min(*number as usize * stride), 0);
                if stride > 1 || Number::of(&api.types, element).is_some_and(|it| !it.is_integer())
                {
                    (bytes.chunks_mut(stride)).for_each(|it| make_valid(&api.types, element, it));
                }
                bytes.truncate(
                    bytes
                        .iter()
                        .rposition(|&it| it != 0)
                        .map_or(0, |last| last + 1),
                );
            }
            Shape::Texts { .. } => {
                *number = most.min(*number).min(MOST_TEXTS as u64);
                let texts = self.texts().chain(std::iter::repeat(&[][..]));
                let texts = Vec::from_iter(texts.take(self.number as usize));
                self.bytes = texts.join(&0);
            }
            Shape::Object(_) | Shape::Output(_) => *number &= 0xFF,
            Shape::Callback(callback) => *number %= api.callbacks[callback].replies.len() as u64,
            Shape::Path | Shape::Descriptor | Shape::Stream => *number = (*number).min(1),
            Shape::Length { .. } | Shape::End { .. } | Shape::Null => *number = 0,
        }
        if !api.has_bytes(shape) || (shape.is_file() && self.number == 1) {
            self.bytes.clear();
        }
    }
}

impl Api {
    /// Whether an argument of this shape carries data.
    pub fn has_bytes(&self, shape: Shape) -> bool {
        match shape {
            Shape::Callback(callback) => self.callbacks[callback].reads(),
            Shape::Text { .. } | Shape::Array { .. } | Shape::Texts { .. } => true,
            shape => shape.is_file(),
        }
    }
}

impl Sequence {
    /// Makes each argument a value of its shape, and drops the calls that lack their objects.
    pub fn make_valid(&mut self, api: &Api) {
        let (mut slots, mut is_filled) = (Slots::after(api, &[]), [false; 256]);
        self.calls.truncate(MOST_CALLS);
        self.calls.retain_mut(|call| {
            call.make_valid(api);
            let (function, objects) = (
                &api.functions[call.function],
                Vec::from_iter(call.objects(api)),
            );
            let is_alone =
                |position, slot| objects.iter().all(|it| it.0 == position || it.1 != slot);
            let is_valid = (objects.iter()).all(|&(position, slot)| {
                slots.fits(api, slot, function, position) && is_alone(position, slot)
            }) && (function.action == Action::Call
                || call.arguments.first().is_none_or(|it| !it.is_null))
                && function.products().all(|(output, _)| {
                    match output.map(|it| (it, &call.arguments[it])) {
                        Some((_, output)) if output.is_null => true,
                        Some((position, output))
                            if slots.fits(api, output.number as u8, function, position) =>
                        {
                            objects.iter().all(|it| u64::from(it.1) != output.number)
                        }
                        output => {
                            let slot = output.map_or(call.slot.into(), |it| it.1.number as usize);
                            !std::mem::replace(&mut is_filled[slot], true)
                        }
                    }
                });
            if is_valid {
                slots.note(api, call);
            }
            is_valid
        });
    }

    /// Without that call, and without those that need its objects.
    pub fn without(&self, api: &Api, index: usize) -> Sequence {
        let mut shorter = self.clone();
        shorter.calls.remove(index);
        shorter.make_valid(api);
        shorter
    }

    /// Each argument, with the positions of its call and of itself, and its shape.
    pub fn arguments<'a>(
        &'a self,
        api: &'a Api,
    ) -> impl Iterator<Item = ((usize, usize), Shape, &'a Argument)> + 'a {
        self.calls
            .iter()
            .enumerate()
            .flat_map(move |(index, call)| {
                let parameters = api.functions[call.function].parameters.iter();
                let pairs = parameters.zip(&call.arguments).enumerate();
                pairs.map(move |(position, (parameter, argument))| {
                    ((index, position), parameter.shape, argument)
                })
            })
    }

    /// With another argument in that place.
    pub fn with(
        &self,
        api: &Api,
        (call, position): (usize, usize),
        argument: Argument,
    ) -> Sequence {
        let mut changed = self.clone();
        changed.calls[call].arguments[position] = argument;
        changed.make_valid(api);
        changed
    }

    /// The slots that no call fills.
    pub fn free_slots(&self, api: &Api) -> impl Iterator<Item = u8> + use<> {
        let mut is_filled = [false; 256];
        let products = self.calls.iter().flat_map(|call| call.products(api));
        products.for_each(|(slot, _)| is_filled[usize::from(slot)] = true);
        (0..=u8::MAX).filter(move |&slot| !is_filled[usize::from(slot)])
    }

    /// The slots whose objects no destructor has had, with what they hold.
    pub fn open_slots(&self, api: &Api) -> Vec<(u8, Product)> {
        let slots = Slots::after(api, &self.calls);
        let products = self.calls.iter().flat_map(|call| call.products(api));
        let is_open = |slot: u8| slots.0[usize::from(slot)].is_some_and(|it| it.declared.is_none());
        let mut is_seen = [false; 256];
        (products.filter(|it| {
            is_open(it.0) && !std::mem::replace(&mut is_seen[usize::from(it.0)], true)
        }))
        .collect()
    }

    /// With a last call that passes this object, and for all else the plainest arguments. `None` if the function
    /// takes no such object, or another one too.
    pub fn followed_by(&self, api: &Api, function: usize, slot: u8) -> Option<Sequence> {
        let (mut slots, mut longer) = (self.free_slots(api), self.clone());
        let (called, held) = (&api.functions[function], Slots::after(api, &self.calls));
        let position = (0..called.parameters.len()).find(|&it| held.fits(api, slot, called, it))?;
        let argument = |(index, parameter): (usize, &crate::Parameter)| match parameter.shape {
            _ if index == position => Argument::number(slot.into()),
            Shape::Output(_) | Shape::Callback(_) => Argument::NULL,
            _ => Argument::default(),
        };
        longer.calls.push(Call {
            function,
            arguments: called.parameters.iter().enumerate().map(argument).collect(),
            slot: slots.next()?,
            repeats: 0,
        });
        longer.make_valid(api);
        let has_object = called.objects().all(|it| it.0 == position);
        let is_added = has_object && longer.calls.len() > self.calls.len();
        (is_added && !longer.mixes_families(api, self.calls.len())).then_some(longer)
    }

    /// Whether that call is given an object which was set up for other functions.
    pub fn mixes_families(&self, api: &Api, index: usize) -> bool {
        let user = &api.functions[self.calls[index].function];
        self.calls[index].objects(api).any(|(position, slot)| {
            let has = |it: &&Call| {
                it.products(api).any(|it| it.0 == slot) || it.objects(api).any(|it| it.1 == slot)
            };
            let mut earlier = self.calls[..index]
                .iter()
                .filter(has)
                .map(|it| &api.functions[it.function]);
            match (
                earlier.find(|it| it.action == Action::Call),
                user.parameters[position].shape,
            ) {
                (Some(maker), Shape::Object(object)) => {
                    api.is_of_other_family(maker, user, object.class)
                }
                _ => false,
            }
        })
    }

    pub fn store(&self, api: &Api) -> StoredSequence {
        let named = |call: &Call| (api.functions[call.function].name.clone(), call.clone());
        StoredSequence(self.calls.iter().map(named).collect())
    }
}

impl StoredSequence {
    /// With those of its calls that the interface still allows.
    pub fn restore(&self, api: &Api) -> Sequence {
        let calls = self.0.iter().filter_map(|(name, call)| {
            let function = api.find(name)?;
            let fits = api.functions[function].parameters.len() == call.arguments.len();
            fits.then(|| Call {
                function,
                ..call.clone()
            })
        });
        let mut sequence = Sequence {
            calls: calls.collect(),
            failing_allocation: 0,
        };
        sequence.make_valid(api);
        sequence
    }
}
