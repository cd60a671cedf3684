//! Makes new sequences from old ones. A call that is added brings the calls that make its objects.

mod arguments;

use std::sync::atomic::AtomicU32;

use fastrand::Rng;

use crate::sequence::{MOST_CALLS, MOST_REPEATS, Slots};
use crate::{Action, Api, Argument, Call, Class, Product, Sequence, Shape};

/// How many constructors may lie behind each other.
const DEEPEST: u32 = 4;

/// What changes the bytes of an argument, and supplies other sequences.
pub trait Bytes {
    fn mutate(&mut self, bytes: &mut Vec<u8>, is_text: bool, longest: usize);

    /// The stream of any sequence that has done something new.
    fn donor(&mut self) -> &[u8];
}

/// What is known of the functions beyond their types. All workers share it.
#[derive(Default)]
pub struct Guidance {
    /// By function: how often it is chosen.
    pub weights: Vec<u32>,
    /// By function: the numbers that it, or what it calls, is known to care about.
    pub constants: Vec<Vec<u64>>,
    /// The user's examples of data.
    pub examples: Vec<Vec<u8>>,
    pub allocations_may_fail: bool,
    /// By function: a bit for each parameter that has turned out not to take null.
    pub never_null: Vec<AtomicU32>,
}

pub struct Mutator<'a> {
    api: &'a Api,
    guidance: &'a Guidance,
    random: Rng,
    /// By class: the functions that give one, and those that take one.
    producers: Vec<Vec<usize>>,
    users: Vec<Vec<usize>>,
    /// Those that are worth a call of their own.
    callable: Vec<usize>,
}

impl<'a> Mutator<'a> {
    pub fn new(api: &'a Api, guidance: &'a Guidance, seed: u64) -> Self {
        let all = |test: &dyn Fn(&crate::Function) -> bool| {
            Vec::from_iter((0..api.functions.len()).filter(|&it| test(&api.functions[it])))
        };
        let is_callable = |it: &crate::Function| matches!(it.action, Action::Call | Action::Assign);
        let classes = || 0..api.classes.len();
        Mutator {
            api,
            guidance,
            random: Rng::with_seed(seed),
            producers: Vec::from_iter(classes().map(|class| {
                all(&|it| it.products().any(|(_, product)| product.class == class))
            })),
            users: Vec::from_iter(classes().map(|class| {
                let takes = |it: &crate::Parameter| {
                    matches!(it.shape, Shape::Object(object) | Shape::Output(object) if object.class == class)
                };
                all(&|it| is_callable(it) && it.parameters.iter().any(takes))
            })),
            callable: all(&|it| it.action == Action::Call),
        }
    }

    pub fn mutate(&mut self, sequence: &mut Sequence, bytes: &mut dyn Bytes) {
        for _ in 0..self.choose(&[1, 1, 1, 1, 2, 2, 3, 5]) {
            let length = sequence.calls.len();
            match self.random.u32(..100) {
                _ if length == 0 => self.insert(sequence, 0),
                0..14 => self.insert(sequence, length),
                14..22 => {
                    let position = self.random.usize(..length);
                    self.insert(sequence, position)
                }
                22..26 => *sequence = sequence.without(self.api, self.random.usize(..length)),
                26..30 => self.copy(sequence),
                30..32 => self.repeat(sequence),
                32..37 => self.splice(sequence, bytes),
                37..40 if self.guidance.allocations_may_fail => {
                    sequence.failing_allocation = self.small(6) as u16
                }
                37..65 => self.change_argument(sequence, None),
                _ => self.change_argument(sequence, Some(bytes)),
            }
        }
        sequence.make_valid(self.api);
    }

    /// A call of the function, after those that make its objects.
    pub fn sequence_for(&mut self, function: usize) -> Sequence {
        let mut sequence = Sequence::default();
        self.add_call(&mut sequence, &mut 0, function, 0, None);
        sequence.make_valid(self.api);
        sequence
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    /// Of at most so many bits. Each number of bits is as likely.
    fn small(&mut self, bits: u32) -> u64 {
        let bits = self.random.u32(..=bits);
        self.random.u64(..1 << bits)
    }

    fn weighted(
        random: &mut Rng,
        functions: &[usize],
        weight: impl Fn(usize) -> u32,
    ) -> Option<usize> {
        let total: u32 = functions.iter().map(|&it| weight(it)).sum();
        let mut point = random.u32(..total.max(1));
        functions.iter().copied().find(|&it| {
            let is_here = point < weight(it);
            point = point.saturating_sub(weight(it));
            is_here
        })
    }

    /// Mostly a use of an object that is there.
    fn insert(&mut self, sequence: &mut Sequence, mut position: usize) {
        let slots = Slots::after(self.api, &sequence.calls[..position]);
        let objects = Vec::from_iter(slots.iter().filter(|it| it.1.product.class != Class::BLOCK));
        let object = self.random.choice(objects).filter(|_| !self.one_in(6));
        let functions = object.map_or(&self.callable, |it| &self.users[it.1.product.class]);
        let weight = |function: usize| self.guidance.weights[function];
        if let Some(function) = Self::weighted(&mut self.random, functions, weight) {
            self.add_call(sequence, &mut position, function, 0, object.map(|it| it.0));
        }
    }

    /// Inserts a call, and before it whatever it needs. Moves `position` behind it, and gives its first product of
    /// each class. It passes the `preferred` object where it can.
    fn add_call(
        &mut self,
        sequence: &mut Sequence,
        position: &mut usize,
        function: usize,
        depth: u32,
        mut preferred: Option<u8>,
    ) -> Option<Vec<(u8, Product)>> {
        let (api, mut arguments) = (self.api, Vec::<Argument>::new());
        let called = &api.functions[function];
        for (index, parameter) in called.parameters.iter().enumerate() {
            let Shape::Object(wanted) = parameter.shape else {
                arguments.push(self.argument(function, index));
                continue;
            };
            let slots = Slots::after(api, &sequence.calls[..*position]);
            let is_free = |slot: u8| {
                let mut earlier = called.objects().take_while(|it| it.0 < index);
                slots.fits(api, slot, called, index)
                    && earlier.all(|it| arguments[it.0].number != u64::from(slot))
            };
            let fitting = Vec::from_iter(slots.iter().map(|it| it.0).filter(|&it| is_free(it)));
            let is_only = called.objects().count() == 1;
            let slot = match preferred.take_if(|it| is_free(*it) && (is_only || !self.one_in(3))) {
                Some(slot) => Some(slot),
                None if depth == 0 && self.passes_null(function, index) => None,
                None if depth > 0
                    && api.classes[wanted.class].starts_as_null
                    && (depth >= DEEPEST || self.one_in(2)) =>
                {
                    None
                }
                None if !fitting.is_empty() && (depth >= DEEPEST || !self.one_in(3)) => {
                    Some(self.choose(&fitting))
                }
                None => Some(self.make(sequence, position, function, index, depth + 1)?),
            };
            arguments.push(slot.map_or(Argument::NULL, |slot| Argument::number(slot.into())));
        }
        let mut free = sequence.free_slots(api);
        for output in called.products().filter_map(|it| it.0) {
            let slots = Slots::after(api, &sequence.calls[..*position]);
            let earlier = preferred.take_if(|&mut slot| slots.fits(api, slot, called, output));
            arguments[output].number = earlier.or_else(|| free.next())?.into();
        }
        let call = Call {
            function,
            arguments,
            slot: free.next().filter(|_| sequence.calls.len() < MOST_CALLS)?,
            repeats: 0,
        };
        let products = call.products(api).collect();
        sequence.calls.insert(*position, call);
        *position += 1;
        Some(products)
    }

    /// Inserts the calls that make an object for a parameter, and gives its slot.
    fn make(
        &mut self,
        sequence: &mut Sequence,
        position: &mut usize,
        user: usize,
        index: usize,
        depth: u32,
    ) -> Option<u8> {
        let (api, user) = (self.api, &self.api.functions[user]);
        let Shape::Object(wanted) = user.parameters[index].shape else {
            return None;
        };
        let has_initialiser = api.classes[wanted.class].has_initialiser;
        let weight = |function: usize| {
            let function = &api.functions[function];
            let is_output = has_initialiser || !wanted.is_const;
            match (function.action, function.objects().count()) {
                _ if !function.products().any(|it| it.1.serves(wanted)) => 0,
                (Action::Declare { is_zeroed: false }, _) => 8 * u32::from(is_output),
                (Action::Declare { .. }, _) if has_initialiser => 2,
                (_, 0) => 8,
                _ => u32::from(depth < DEEPEST || api.classes[wanted.class].starts_as_null),
            }
        };
        let producer = Self::weighted(&mut self.random, &self.producers[wanted.class], weight)?;
        let products = self.add_call(sequence, position, producer, depth, None)?;
        let (slot, _) = products.into_iter().find(|it| it.1.serves(wanted))?;
        let action = api.functions[producer].action;
        let is_declared = matches!(action, Action::Declare { .. });
        let is_left_to_user = (user.is_initialiser && index == 0)
            || (!wanted.is_const && index > 0 && self.one_in(2));
        if is_declared && !is_left_to_user {
            let users = self.users[wanted.class].clone();
            let is_initialiser = |it: usize| {
                let function = &api.functions[it];
                function.is_initialiser && function.class_of_first_object() == Some(wanted.class)
            };
            if let Some(initialiser) =
                Self::weighted(&mut self.random, &users, |it| is_initialiser(it).into())
            {
                self.add_call(sequence, position, initialiser, depth, Some(slot))?;
            }
            if has_initialiser || action == (Action::Declare { is_zeroed: true }) {
                let percent = self.choose(&[0, 30, 100, 100]);
                for assignment in users
                    .into_iter()
                    .filter(|&it| api.functions[it].action == Action::Assign)
                {
                    if self.random.u32(..100) < percent && !api.functions[assignment].makes_up_state
                    {
                        self.add_call(sequence, position, assignment, depth, Some(slot));
                    }
                }
            }
        }
        Some(slot)
    }

    fn copy(&mut self, sequence: &mut Sequence) {
        let index = self.random.usize(..sequence.calls.len());
        let position = self.choose(&[index + 1, sequence.calls.len()]);
        let calls = vec![sequence.calls[index].clone()];
        self.transplant(sequence, position, calls, false);
    }

    fn repeat(&mut self, sequence: &mut Sequence) {
        let index = self.random.usize(..sequence.calls.len());
        let call = &mut sequence.calls[index];
        call.repeats = match self.random.u32(..8) {
            0 => self.choose(&[255, 256, 1024, MOST_REPEATS]),
            1..4 => self.constant(call.function) as u16,
            _ => self.small(6) as u16,
        };
    }

    /// Adds the calls of another sequence. Some of them may use our objects in place of their own.
    fn splice(&mut self, sequence: &mut Sequence, bytes: &mut dyn Bytes) {
        let mut calls = Sequence::decode(self.api, bytes.donor()).calls;
        if self.one_in(2) {
            calls.drain(..self.random.usize(..=calls.len()));
        }
        let position = self.choose(&[sequence.calls.len(), sequence.calls.len(), 0]);
        self.transplant(sequence, position, calls, true);
    }

    /// Gives the calls' products new slots. The objects that `are_foreign` calls lack are replaced by ours.
    fn transplant(
        &mut self,
        sequence: &mut Sequence,
        position: usize,
        mut calls: Vec<Call>,
        are_foreign: bool,
    ) {
        let (api, mut free) = (self.api, sequence.free_slots(self.api));
        let (slots, mut renamed) = (Slots::after(api, &sequence.calls[..position]), [None; 256]);
        for call in &mut calls {
            let function = &api.functions[call.function];
            for (index, slot) in Vec::from_iter(call.objects(api)) {
                let new = &mut renamed[usize::from(slot)];
                if new.is_none() && are_foreign {
                    let fitting = slots
                        .iter()
                        .filter(|it| slots.fits(api, it.0, function, index));
                    *new = self.random.choice(Vec::from_iter(fitting)).map(|it| it.0);
                }
                call.arguments[index].number = new.unwrap_or(slot).into();
            }
            for (output, _) in function.products() {
                let earlier = output.and_then(|index| {
                    let slot = call.arguments[index].number as u8;
                    let is_ours = !are_foreign && slots.fits(api, slot, function, index);
                    renamed[usize::from(slot)].or(is_ours.then_some(slot))
                });
                let new = earlier.or_else(|| free.next()).unwrap_or(0);
                let old = match output {
                    Some(index) => {
                        std::mem::replace(&mut call.arguments[index].number, new.into()) as u8
                    }
                    None => std::mem::replace(&mut call.slot, new),
                };
                renamed[usize::from(old)] = Some(new);
            }
        }
        sequence.calls.splice(position..position, calls);
    }
}
