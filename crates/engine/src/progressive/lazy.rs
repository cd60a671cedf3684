//! Lazy initialisation. An unconstrained pointer is a word of unknown bytes until it is used.
//!
//! Comparing it with null or with another pointer is an ordinary fork. Following it binds it: to a
//! new object, to an existing one of its type, or to whatever the path has already made it.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, FunctionId, Home, Owner, Predicate, Reg, TypeId, TypeKind};
use lodestone_solver::Term;

use super::advance::{Explorer, Walk};
use super::unknowns::{Region, Role, Word, kind_of, size_of};
use crate::code::{Slot, Src};
use crate::interpret::{End, Step};
use crate::memory::{Allocation, Contents, Object, Source};
use crate::value::{Origin, Segment, Value, mask};

/// A lazy object can grow to this many elements, by this many bytes, or to any struct that it is
/// cast to, whichever is the most.
const ELEMENTS: u32 = 8;
const LEAST_CAPACITY: u32 = 1024;
/// But by no more bytes than this.
const MOST_GROWTH: u32 = 1 << 20;

/// How many existing objects, or functions, are tried for one pointer.
const MOST_ALIASES: usize = 3;

/// The interpreter knows it as a heap block whose size is `visible`.
#[derive(Clone, Copy)]
pub struct LazyObject {
    pub origin: Origin,
    pub address: u64,
    pub visible: u32,
    /// Its first contents. The region's size is the most that it can grow to.
    pub contents: Word,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Access,
    Call,
    /// Any use that null survives, or that is none of the program's.
    Harmless,
}

#[derive(Clone, Copy)]
enum Target {
    New,
    At(Value),
    /// Anywhere in or near the object of this pointer.
    Near(Value),
}

impl<'p> Explorer<'_, 'p> {
    /// The word, if the value is an unconstrained pointer that is not bound yet.
    fn loose(&self, walk: &Walk<'p>, value: Value) -> Option<Word> {
        let word = self.word_of(value)?;
        (self.regions.pointers.contains(&word) && binding(walk, word).is_none()).then_some(word)
    }

    fn word_of(&self, value: Value) -> Option<Word> {
        let term = value.term().filter(|_| value.origin() == Origin::NONE)?;
        Word::of(self.machine.terms.as_input_word(term)?)
    }

    /// Notes that a value is a pointer, and gives what it is bound to.
    pub fn recognise(&mut self, walk: &Walk<'p>, pointer: Value) -> Value {
        let Some(word) = self.word_of(pointer) else {
            return pointer;
        };
        self.regions.pointers.insert(word);
        binding(walk, word).unwrap_or(pointer)
    }

    /// Makes the operand a pointer that is concrete or has one object, and gives it.
    pub fn point(&mut self, walk: &mut Walk<'p>, src: Src, usage: Use) -> Step<Value> {
        loop {
            let pointer = walk.state.read(src);
            if pointer.origin().choice().is_some() {
                self.machine.choose_origin(&mut walk.state, pointer)?;
                self.adopt_forks(walk);
                continue;
            }
            let Some(term) = pointer.term().filter(|_| pointer.origin() == Origin::NONE) else {
                return Ok(pointer);
            };
            let known = self.recognise(walk, pointer);
            let resolved = match self.loose(walk, known) {
                Some(word) => {
                    self.note_cast(walk, word);
                    self.bind(walk, word, usage)?
                }
                None if known != pointer => known,
                None => self.follow_computed(walk, term)?,
            };
            walk.state.write(Slot(src.slot_index() as u32), resolved);
        }
    }

    /// A step towards the object of a pointer that was chosen among others, or made from an integer.
    fn follow_computed(&mut self, walk: &mut Walk<'p>, term: Term) -> Step<Value> {
        if let Some((condition, then, otherwise)) = self.machine.terms.as_ite(term) {
            let holds = self
                .machine
                .split(&mut walk.state, Value::symbolic(condition))?;
            self.adopt_forks(walk);
            return Ok(self.machine.value(if holds { then } else { otherwise }));
        }
        for word in self.loose_words(walk, &[term]) {
            self.bind(walk, word, Use::Harmless)?;
        }
        self.pin_address(walk, Value::symbolic(term))
    }

    /// The pointers in these terms that are not bound.
    pub fn loose_words(&mut self, walk: &Walk<'p>, terms: &[Term]) -> Vec<Word> {
        let bytes = self
            .machine
            .solver
            .mentioned_bytes(&self.machine.terms, terms);
        let words = bytes.into_iter().filter_map(Word::of);
        words
            .filter(|word| self.regions.pointers.contains(word) && binding(walk, *word).is_none())
            .collect()
    }

    fn pin_address(&mut self, walk: &mut Walk<'p>, pointer: Value) -> Step<Value> {
        let address = self
            .machine
            .example(&walk.state, pointer)
            .bits()
            .ok_or(End::Over)?;
        let (layout, functions) = (self.machine.image.layout(), self.callable_count());
        let origin = match self.owner(walk, address) {
            Some(origin) => origin,
            None if layout.is_near_null(address) => Origin::NONE,
            None if layout.function_at(address, functions).is_some() => Origin::NONE,
            // A fault here would be the solver's invention.
            None => return Err(End::Over),
        };
        self.assume(walk, pointer, Predicate::Eq, address)?;
        Ok(Value::pointer(address, origin))
    }

    /// The object that holds an address, or may grow to.
    pub fn owner(&self, walk: &Walk<'p>, address: u64) -> Option<Origin> {
        let holds = |object: &&LazyObject| {
            address.wrapping_sub(object.address) <= self.regions[object.contents.region].size.into()
        };
        let lazy = walk
            .history
            .objects
            .iter()
            .find(holds)
            .map(|object| object.origin);
        lazy.or_else(|| walk.state.memory.at(address).map(|object| object.origin))
    }

    fn unknown(&mut self, word: Word) -> Value {
        let length = self.machine.pointer_bits / 8;
        Value::symbolic(self.regions.read(&mut self.machine.terms, word, length))
    }

    fn pointee(&self, word: Word) -> Option<TypeId> {
        let types = &self.campaign.atlas.program.types;
        let declared = || types.resolve(types.pointee(self.regions.field(types, word).ty));
        self.regions.casts.get(&word).copied().or_else(declared)
    }

    /// There are no casts to watch, but a variable that holds the pointer has a type.
    fn note_cast(&mut self, walk: &Walk<'p>, word: Word) {
        let (types, unknown) = (&self.campaign.atlas.program.types, self.unknown(word));
        let (Some(operation), body) = self.machine.instruction(&walk.state) else {
            return;
        };
        operation.for_each_operand(|operand| {
            let holds =
                |&reg: &Reg| walk.state.read(walk.state.frame().code.slots[reg].into()) == unknown;
            let home = operand.reg().filter(holds).map(Home::Register);
            let variable = body
                .variables
                .iter()
                .find(|variable| Some(variable.home) == home);
            if let Some(ty) =
                variable.and_then(|variable| types.resolve(types.pointee(variable.ty)))
                && size_of(types, Some(ty)) > size_of(types, self.pointee(word))
            {
                self.regions.casts.insert(word, ty);
            }
        });
    }

    fn bind(&mut self, walk: &mut Walk<'p>, word: Word, usage: Use) -> Step<Value> {
        if usage != Use::Harmless && walk.history.alternative == 0 {
            self.try_null(walk, word)?;
        }
        let targets = match usage {
            Use::Call => self.functions_for(word),
            _ => self.objects_for(walk, word),
        };
        let attempt = |explorer: &mut Self, walk: &mut Walk<'p>, index: usize| {
            explorer.try_target(walk, word, targets[index])
        };
        if let Some(pointer) = self.guess(walk, targets.len(), attempt)? {
            return Ok(pointer);
        }
        let unknown = self.unknown(word);
        let forced = self.pin_address(walk, unknown)?;
        self.settle_on(walk, word, forced);
        Ok(forced)
    }

    /// Leaves a walk on which the pointer is null, once for each place.
    fn try_null(&mut self, walk: &Walk<'p>, word: Word) -> Step {
        let (site, region) = (walk.state.user_site(), &self.regions[word.region]);
        // A stub's null is mostly one that the real callee never gives. The compiler's own
        // parameters, which have no name, are never null, and nor are those of `main`.
        if self.origin.reports_bugs()
            && !region.is_from_stub
            && self.origin.function != self.campaign.atlas.program.entry
            && !region.name.is_empty()
            && !self
                .campaign
                .board
                .has_fault(BugKind::NullDereference, site, false)
            && self.tried_null.insert(site)
        {
            let mut other = walk.clone();
            if self
                .try_target(&mut other, word, Target::At(Value::ZERO))?
                .is_some()
            {
                self.with_null.push(other);
            }
        }
        Ok(())
    }

    fn objects_for(&self, walk: &Walk<'p>, word: Word) -> Vec<Target> {
        let pointee = self.pointee(word);
        let alike = (walk.history.objects.iter().rev())
            .filter(|object| walk.state.memory.get(object.origin).is_some())
            .map(|object| (self.regions[object.contents.region].ty, object));
        let start = |object: &LazyObject| Value::pointer(object.address, object.origin);
        let mut targets = Vec::new();
        if self.tactics.shares {
            let types = &self.campaign.atlas.program.types;
            let shared = alike
                .clone()
                .find(|(ty, _)| *ty == pointee || size_of(types, pointee) <= 1);
            targets.extend(shared.map(|(_, object)| Target::Near(start(object))));
        }
        if self.regions[word.region].depth < self.campaign.cover.lazy_depth {
            targets.push(Target::New);
        }
        let aliases = alike.filter(|(ty, _)| *ty == pointee).take(MOST_ALIASES);
        targets.extend(aliases.map(|(_, object)| Target::At(start(object))));
        targets
    }

    /// The functions of the pointer's type whose address is taken, if they would run, then a stub.
    fn functions_for(&self, word: Word) -> Vec<Target> {
        let (atlas, signature) = (&self.campaign.atlas, self.pointee(word));
        let fits = |&&function: &&FunctionId| {
            self.origin.runs_callees()
                && signature.is_some()
                && atlas
                    .program
                    .types
                    .resolve(atlas.program.functions[function].ty)
                    == signature
        };
        let real = atlas
            .graph
            .address_taken
            .iter()
            .filter(fits)
            .take(MOST_ALIASES);
        let layout = self.machine.image.layout();
        let mut targets: Vec<Target> = real
            .map(|&function| Target::At(Value::concrete(layout.function_address(function))))
            .collect();
        targets.push(Target::At(self.stub_pointer()));
        targets
    }

    fn try_target(
        &mut self,
        walk: &mut Walk<'p>,
        word: Word,
        target: Target,
    ) -> Step<Option<Value>> {
        let unknown = self.unknown(word);
        let pointer = match target {
            Target::New => return self.try_new_object(walk, word, 1),
            Target::At(pointer) => {
                let address = pointer.bits().expect("a target is concrete");
                self.assume(walk, unknown, Predicate::Eq, address)?
                    .then_some(pointer)
            }
            Target::Near(other) => {
                let Some(&Object {
                    address: start,
                    capacity,
                    ..
                }) = walk.state.memory.get(other.origin())
                else {
                    return Ok(None);
                };
                let bits = self.machine.pointer_bits;
                let lowest =
                    Value::concrete(start.wrapping_sub(LEAST_CAPACITY.into()) & mask(bits));
                let distance = self.machine.binary(BinaryOp::Sub, bits, unknown, lowest);
                let most = u64::from(capacity + 2 * LEAST_CAPACITY);
                let fits = self.assume(walk, distance, Predicate::Ule, most)?;
                fits.then_some(unknown.with_origin(other.origin()))
            }
        };
        Ok(pointer.inspect(|&pointer| self.settle_on(walk, word, pointer)))
    }

    /// Where an object starts, and the most bytes that it can have.
    pub fn extent(&self, walk: &Walk<'p>, origin: Origin) -> Option<(u64, u32)> {
        let object = walk.state.memory.get(origin)?;
        let lazy = walk
            .history
            .objects
            .iter()
            .find(|lazy| lazy.origin == origin);
        let room = lazy.map_or(object.capacity, |lazy| {
            self.regions[lazy.contents.region].size
        });
        Some((object.address, room))
    }

    /// It has room for one element, or for `least` bytes if that is more.
    pub fn try_new_object(
        &mut self,
        walk: &mut Walk<'p>,
        word: Word,
        least: u32,
    ) -> Step<Option<Value>> {
        let (types, ty) = (&self.campaign.atlas.program.types, self.pointee(word));
        let (parent, stride) = (&self.regions[word.region], size_of(types, ty).max(least));
        let room = stride
            .saturating_mul(ELEMENTS - 1)
            .max(self.campaign.atlas.largest_type);
        let growth = room.clamp(LEAST_CAPACITY, MOST_GROWTH);
        let lead = self.tactics.lead.min(LEAST_CAPACITY / stride) * stride;
        let region = Region {
            role: Role::Object(walk.history.objects.len()),
            name: self.regions.field(types, word).name,
            is_pointee: true,
            ty,
            size: lead + stride + growth,
            depth: parent.depth + 1,
            is_from_stub: parent.is_from_stub,
        };
        let (capacity, visible, contents) = (region.size, lead + stride, self.regions.add(region));
        let allocation = Allocation {
            capacity,
            symbolic_size: None,
            align: 1,
            contents: self.unknown_contents(contents),
        };
        let mut memory = walk.state.memory.clone();
        let source = Source::Malloc(walk.state.user_site());
        let start = memory.allocate(source, allocation).ok_or(End::Over)?;
        let pointer = self.machine.displace(start, lead.into());
        if self.try_target(walk, word, Target::At(pointer))?.is_none() {
            return Ok(None);
        }
        let object = memory.get_mut(start.origin()).expect("it was just made");
        object.capacity = visible;
        walk.history.objects.push(LazyObject {
            origin: object.origin,
            address: object.address,
            visible,
            contents,
        });
        walk.state.memory = memory;
        Ok(Some(pointer))
    }

    pub fn unknown_contents(&mut self, region: Word) -> Contents {
        let (terms, mut contents) = (&mut self.machine.terms, Contents::filled(0));
        let array = self.regions.array(terms, region);
        contents.back_with(terms, 0..self.regions[region.region].size, array);
        contents
    }

    fn settle_on(&mut self, walk: &mut Walk<'p>, word: Word, pointer: Value) {
        walk.history.bindings.push((word, pointer));
        let unknown = self.unknown(word);
        let copies = walk
            .state
            .registers
            .iter_mut()
            .filter(|value| **value == unknown);
        copies.for_each(|value| *value = pointer);
    }

    /// Puts two pointers that are ordered or subtracted into one object, as C demands. Otherwise the
    /// result would depend on where objects happen to lie.
    pub fn relate(&mut self, walk: &mut Walk<'p>, first: Src, second: Src) -> Step {
        let current = |explorer: &Self, walk: &Walk<'p>, src| {
            let value = walk.state.read(src);
            (explorer.word_of(value).and_then(|word| binding(walk, word))).unwrap_or(value)
        };
        if [first, second]
            .iter()
            .all(|&src| self.loose(walk, walk.state.read(src)).is_some())
        {
            self.point(walk, first, Use::Harmless)?;
        }
        for (one, other) in [(first, second), (second, first)] {
            let other = current(self, walk, other);
            if let Some(word) = self.loose(walk, walk.state.read(one))
                && self.can_be_named(walk, other.origin())
            {
                self.try_target(walk, word, Target::Near(other))?;
            }
        }
        Ok(())
    }

    /// Whether a case can hold a pointer to the object.
    fn can_be_named(&self, walk: &Walk<'p>, origin: Origin) -> bool {
        match walk.state.memory.get(origin).map(|object| object.source) {
            Some(Source::Global(global)) => {
                self.campaign.atlas.program.globals[global].owner == Owner::User
            }
            Some(_) if origin.segment() == Some(Segment::Stack) => {
                self.local_slot(origin).is_some()
            }
            _ => walk
                .history
                .objects
                .iter()
                .any(|lazy| lazy.origin == origin),
        }
    }

    /// Gives an object or a stub to a pointer that the path needs to be valid but never followed.
    pub fn bind_plainly(&mut self, walk: &mut Walk<'p>, word: Word) -> Step {
        let target = match kind_of(&self.campaign.atlas.program.types, self.pointee(word)) {
            Some(TypeKind::Function(_)) => Target::At(self.stub_pointer()),
            _ => Target::New,
        };
        self.try_target(walk, word, target).map(drop)
    }
}

pub fn binding(walk: &Walk, word: Word) -> Option<Value> {
    let mut bindings = walk.history.bindings.iter().rev();
    bindings
        .find(|(bound, _)| *bound == word)
        .map(|&(_, pointer)| pointer)
}
