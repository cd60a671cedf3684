//! Lazy initialisation. An unconstrained pointer is a word of unknown bytes until it is used.
//!
//! Comparing it with null or with another pointer is an ordinary fork. Following it binds it to
//! one of its `targets`.

use lodestone_ir::{Home, Owner, Predicate, Reg, TypeId};
use lodestone_solver::Term;

use super::advance::{Explorer, Walk};
use super::targets::Target;
use super::unknowns::{Word, size_of};
use lodestone_exec::code::{Slot, Src};
use lodestone_exec::memory::Source;
use lodestone_exec::value::{Origin, Segment, Value};
use lodestone_exec::{Halt, Step};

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

    pub fn pin_address(&mut self, walk: &mut Walk<'p>, pointer: Value) -> Step<Value> {
        let address = self
            .machine
            .example(&walk.state, pointer)
            .bits()
            .ok_or(Halt::DROPPED)?;
        let (layout, functions) = (self.machine.image.layout(), self.callable_count());
        let origin = match self.owner(walk, address) {
            Some(origin) => origin,
            None if layout.is_near_null(address) => Origin::NONE,
            None if layout.function_at(address, functions).is_some() => Origin::NONE,
            // A fault here would be the solver's invention.
            None => return Err(Halt::DROPPED),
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

    pub fn unknown(&mut self, word: Word) -> Value {
        let length = self.machine.pointer_bits / 8;
        Value::symbolic(self.regions.read(&mut self.machine.terms, word, length))
    }

    pub fn pointee(&self, word: Word) -> Option<TypeId> {
        let types = &self.shared.analysis.program.types;
        let declared = || types.resolve(types.pointee(self.regions.field(types, word).ty));
        self.regions.casts.get(&word).copied().or_else(declared)
    }

    /// There are no casts to watch, but a variable that holds the pointer has a type.
    fn note_cast(&mut self, walk: &Walk<'p>, word: Word) {
        let (types, unknown) = (&self.shared.analysis.program.types, self.unknown(word));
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

    /// Where an object starts, and the most bytes that it can have.
    pub fn extent(&self, walk: &Walk<'p>, origin: Origin) -> Option<(u64, u32)> {
        let object = walk.state.memory.get(origin)?;
        let lazy = walk.history.lazy_object(origin);
        let room = lazy.map_or(object.capacity, |lazy| {
            self.regions[lazy.contents.region].size
        });
        Some((object.address, room))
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
                self.shared.analysis.program.globals[global].owner == Owner::User
            }
            Some(_) if origin.segment() == Some(Segment::Stack) => {
                self.local_slot(origin).is_some()
            }
            _ => walk.history.lazy_object(origin).is_some(),
        }
    }
}

pub fn binding(walk: &Walk, word: Word) -> Option<Value> {
    let mut bindings = walk.history.bindings.iter().rev();
    bindings
        .find(|(bound, _)| *bound == word)
        .map(|&(_, pointer)| pointer)
}
