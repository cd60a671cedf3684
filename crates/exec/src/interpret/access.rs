//! Loads and stores, each checked against the object that its pointer came from.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::{BinaryOp, Predicate, Rule};

use crate::Fault;
use crate::memory::{Contents, Guard, Index, MAX_OBJECT_SIZE, Object, Source};
use crate::state::State;
use crate::value::{Form, Origin, Segment, Value};
use crate::{Halt, Machine, Step};

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub pointer: Value,
    /// In bytes, pointer-wide.
    pub length: Value,
    pub kind: AccessKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Free,
}

#[derive(Clone, Debug)]
pub enum Offset {
    Known(u32),
    Unknown(Index),
}

impl Access {
    pub fn read(pointer: Value, length: Value) -> Access {
        Access {
            pointer,
            length,
            kind: AccessKind::Read,
        }
    }

    pub fn write(pointer: Value, length: Value) -> Access {
        Access {
            pointer,
            length,
            kind: AccessKind::Write,
        }
    }
}

impl State<'_> {
    /// The contents of an object that `locate` gave.
    pub fn contents(&self, origin: Origin) -> &Contents {
        &self
            .memory
            .get(origin)
            .expect("the object was located")
            .contents
    }

    /// The contents of an object that `locate` gave for a write.
    pub fn contents_mut(&mut self, origin: Origin) -> &mut Contents {
        &mut self
            .memory
            .get_mut(origin)
            .expect("the object was located for a write")
            .contents
    }
}

impl<'p> Machine<'p> {
    pub fn load(&mut self, state: &mut State<'p>, pointer: Value, width: u32) -> Step<Value> {
        self.load_aligned(state, pointer, width, 0)
    }

    pub(super) fn load_aligned(
        &mut self,
        state: &mut State<'p>,
        pointer: Value,
        width: u32,
        low_bits: u32,
    ) -> Step<Value> {
        let length = width.div_ceil(8);
        let (origin, offset) =
            self.locate(state, Access::read(pointer, Value::concrete(length.into())))?;
        self.check_alignment(state, pointer, low_bits)?;
        let value = self.read(state.contents(origin), &offset, length);
        Ok(value.resize(&mut self.terms, 8 * length, width))
    }

    pub fn store(
        &mut self,
        state: &mut State<'p>,
        pointer: Value,
        width: u32,
        value: Value,
    ) -> Step {
        self.store_aligned(state, pointer, width, 0, value)
    }

    pub(super) fn store_aligned(
        &mut self,
        state: &mut State<'p>,
        pointer: Value,
        width: u32,
        low_bits: u32,
        value: Value,
    ) -> Step {
        let length = width.div_ceil(8);
        let (origin, offset) = self.locate(
            state,
            Access::write(pointer, Value::concrete(length.into())),
        )?;
        self.check_alignment(state, pointer, low_bits)?;
        let value = value.resize(&mut self.terms, width, 8 * length);
        self.write(state.contents_mut(origin), &offset, length, value);
        Ok(())
    }

    #[inline]
    fn check_alignment(&mut self, state: &mut State<'p>, pointer: Value, low_bits: u32) -> Step {
        if low_bits == 0 {
            return Ok(());
        }
        let (is_aligned, bits) = (self.is_aligned(pointer, low_bits), self.pointer_bits);
        self.expect(state, BugKind::Misaligned, is_aligned, || {
            Fault::Rule(
                BugKind::Misaligned,
                Rule::Aligned(low_bits + 1),
                vec![(pointer, bits)],
            )
        })
    }

    pub fn read(&mut self, contents: &Contents, offset: &Offset, length: u32) -> Value {
        match offset {
            Offset::Known(offset) => contents.read(&mut self.terms, *offset, length),
            Offset::Unknown(index) => {
                contents.read_at(&mut self.terms, index, length, self.pointer_bits / 8)
            }
        }
    }

    pub fn write(&mut self, contents: &mut Contents, offset: &Offset, length: u32, value: Value) {
        match offset {
            Offset::Known(offset) => contents.write(&mut self.terms, *offset, length, value),
            Offset::Unknown(index) => {
                contents.write_at(&mut self.terms, index, length, value, self.pointer_bits / 8)
            }
        }
    }

    /// Finds the object and the offset of an access, and reports the inputs on which it is a bug.
    #[inline]
    pub fn locate(&mut self, state: &mut State<'p>, access: Access) -> Step<(Origin, Offset)> {
        let (origin, offset) = self.locate_unwatched(state, access)?;
        if state.is_threaded() {
            self.note_access(state, access, origin, &offset);
        }
        Ok((origin, offset))
    }

    /// The same, without looking for a race.
    #[inline]
    pub(crate) fn locate_unwatched(
        &mut self,
        state: &mut State<'p>,
        access: Access,
    ) -> Step<(Origin, Offset)> {
        let origin = access.pointer.origin();
        if let (Some(address), Some(length)) = (access.pointer.bits(), access.length.bits())
            && let Some(offset) = state
                .memory
                .get(origin)
                .and_then(|object| match access.kind {
                    AccessKind::Read => object.certain_offset(address, length),
                    _ => object.certain_write_offset(address, length),
                })
            && (access.kind == AccessKind::Read || origin.segment() != Some(Segment::Constant))
        {
            return Ok((origin, Offset::Known(offset)));
        }
        self.locate_with_checks(state, access)
    }

    /// As `locate`, but forks over the values of a symbolic offset.
    pub(crate) fn locate_exactly(
        &mut self,
        state: &mut State<'p>,
        access: Access,
    ) -> Step<(Origin, u32)> {
        let (origin, offset) = self.locate(state, access)?;
        Ok((origin, self.enumerate_offset(state, &offset)?))
    }

    pub(crate) fn enumerate_offset(&mut self, state: &mut State<'p>, offset: &Offset) -> Step<u32> {
        match offset {
            Offset::Known(offset) => Ok(*offset),
            Offset::Unknown(index) => Ok(self.enumerate(state, self.value(index.offset))? as u32),
        }
    }

    fn locate_with_checks(
        &mut self,
        state: &mut State<'p>,
        access: Access,
    ) -> Step<(Origin, Offset)> {
        let access = self.resolve(state, access)?;
        let origin = access.pointer.origin();
        let Some(object) = state.memory.get(origin) else {
            return Err(Halt::fault(Fault::dead(access)));
        };
        if let Source::Undefined(global) = object.source {
            return Err(self.lose(
                state,
                GapReason::UnknownVariable,
                &self.image.program.globals[global].name,
            ));
        }
        if object.guard == Guard::OutOfScope {
            return Err(Halt::fault(Fault::memory(BugKind::UseAfterScope, access)));
        }
        let (address, size) = (object.address, object.size());
        let unusual = (object.guard != Guard::None || object.excess > 0).then(|| object.clone());

        let (offset, in_bounds) = self.offset_in(address, size, access);
        self.require(
            state,
            in_bounds,
            &Fault::memory(BugKind::OutOfBounds, access),
        )?;
        if access.kind == AccessKind::Write && origin.segment() == Some(Segment::Constant) {
            return Err(Halt::fault(Fault::memory(BugKind::ReadOnlyWrite, access)));
        }
        if let Some(object) = unusual {
            self.check_part(state, &object, access, offset)?;
        }
        match offset.form() {
            Form::Bits(offset) => Ok((origin, Offset::Known(offset as u32))),
            Form::Term(offset) => Ok((origin, self.window(state, access, offset)?)),
        }
    }

    /// The offset of an access in an object, and whether all of it is inside.
    pub(super) fn offset_in(
        &mut self,
        address: u64,
        size: Value,
        access: Access,
    ) -> (Value, Value) {
        let bits = self.pointer_bits;
        // The first test keeps the subtraction from wrapping.
        let offset = self.binary(
            BinaryOp::Sub,
            bits,
            access.pointer,
            Value::concrete(address),
        );
        let fits = self.compare(Predicate::Ule, bits, access.length, size);
        let last_start = self.binary(BinaryOp::Sub, bits, size, access.length);
        let starts_in_time = self.compare(Predicate::Ule, bits, offset, last_start);
        (offset, self.binary(BinaryOp::And, 1, fits, starts_in_time))
    }

    /// For an access within an object of which not all can be accessed.
    fn check_part(
        &mut self,
        state: &mut State<'p>,
        object: &Object,
        access: Access,
        offset: Value,
    ) -> Step {
        let bits = self.pointer_bits;
        let end = self.binary(BinaryOp::Add, bits, offset, access.length);
        for protection in object.protections.iter().flat_map(|all| all.iter()) {
            let kind = match (protection.is_readable, access.kind) {
                (true, AccessKind::Read) => continue,
                (true, _) => BugKind::ReadOnlyWrite,
                (false, _) => BugKind::OutOfBounds,
            };
            let [first, last] =
                [protection.range.start, protection.range.end].map(|it| Value::concrete(it.into()));
            let is_before = self.compare(Predicate::Ule, bits, end, first);
            let is_after = self.compare(Predicate::Uge, bits, offset, last);
            let is_empty = self.compare(Predicate::Eq, bits, access.length, Value::ZERO);
            let is_apart = self.binary(BinaryOp::Or, 1, is_before, is_after);
            let is_allowed = self.binary(BinaryOp::Or, 1, is_apart, is_empty);
            self.require(state, is_allowed, &Fault::Protected(kind, access))?;
        }
        if let Some(last) = object.symbolic_end {
            let is_used = self.compare(Predicate::Ule, bits, end, Value::symbolic(last));
            self.require(
                state,
                is_used,
                &Fault::Protected(BugKind::OutOfBounds, access),
            )?;
        }
        if object.excess > 0 {
            let is_held = self.compare(Predicate::Ule, bits, end, Value::concrete(MAX_OBJECT_SIZE));
            self.keep_only(
                state,
                is_held,
                GapReason::Limit,
                "an access past the first 4 GiB of an object",
            )?;
        }
        Ok(())
    }
}
