//! The in-bounds assumption, and the growth of lazy objects.
//!
//! An access to a lazy object is never out of bounds: the object grows to hold it, or the walk ends.
//! A symbolic offset or length is guessed rather than kept, so that unknown pointers stay plain words.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, Predicate};
use lodestone_solver::Path;

use super::advance::{Explorer, Walk};
use super::lazy::Use;
use super::unknowns::size_of;
use lodestone_exec::Fault;
use lodestone_exec::code::{Slot, Src};
use lodestone_exec::value::{Segment, Value};
use lodestone_exec::{Access, AccessKind, Halt, Step};

/// A symbolic index into an object of up to this many bytes costs little to keep.
const SMALL_OBJECT: u32 = 64;
const FARTHEST_GUESS: u64 = 4096;
const LONGEST_COPY: u64 = 1024;

/// The guesses for a value, as steps above the one that comes naturally. The last is its greatest.
const GUESSES: [u64; 5] = [0, 1, 8, 64, u64::MAX];

impl<'p> Explorer<'_, 'p> {
    /// Prepares an access of `length` bytes. Unless it `must_be_exact`, a cheap offset stays symbolic.
    pub fn admit(
        &mut self,
        walk: &mut Walk<'p>,
        src: Src,
        length: u32,
        kind: AccessKind,
        must_be_exact: bool,
    ) -> Step {
        let pointer = self.point(walk, src, Use::Access)?;
        let origin = pointer.origin();
        let Some((start, room)) = self.extent(walk, origin) else {
            return Ok(());
        };
        let lazy = walk.history.lazy_index(origin);
        let bits = self.machine.pointer_bits;
        let offset = self
            .machine
            .binary(BinaryOp::Sub, bits, pointer, Value::concrete(start));
        let Some(last) = room.checked_sub(length).map(u64::from) else {
            return lazy.map_or(Ok(()), |_| Err(Halt::DROPPED));
        };
        if lazy.is_none() {
            let is_cheap = || room <= SMALL_OBJECT || walk.state.contents(origin).is_table(0..room);
            if offset.bits().is_some()
                || origin.segment() == Some(Segment::Constant)
                || (!must_be_exact && is_cheap())
            {
                return Ok(());
            }
            let length = Value::concrete(length.into());
            let fault = Fault::memory(
                BugKind::OutOfBounds,
                Access {
                    pointer,
                    length,
                    kind,
                },
            );
            let inside = self
                .machine
                .compare(Predicate::Ule, bits, offset, Value::concrete(last));
            self.machine.require(&mut walk.state, inside, &fault)?;
        }
        let offset = self.guess_value(walk, offset, last, length.max(1).into())?;
        if pointer.bits().is_none() {
            let pinned = Value::pointer(start + offset, origin);
            walk.state.write(Slot(src.slot_index() as u32), pinned);
        }
        if let Some(lazy) = lazy {
            self.grow(walk, lazy, offset as u32 + length);
        }
        Ok(())
    }

    /// Makes a lazy object's first `size` bytes visible, in whole elements as far as they fit.
    pub fn grow(&self, walk: &mut Walk<'p>, lazy: usize, size: u32) {
        let lazy = &mut walk.history.objects[lazy];
        if size > lazy.visible
            && let Some(object) = walk.state.memory.get_mut(lazy.origin)
        {
            let region = &self.regions[lazy.contents.region];
            let stride = size_of(&self.shared.analysis.program.types, region.ty).max(1);
            lazy.visible = size.next_multiple_of(stride).min(region.size);
            object.capacity = lazy.visible;
        }
    }

    pub fn admit_bulk(
        &mut self,
        walk: &mut Walk<'p>,
        to: Src,
        from: Option<Src>,
        length: Src,
    ) -> Step {
        let count = match walk.state.read(length) {
            value if value.bits().is_some() => value,
            value => {
                let count = Value::concrete(self.guess_value(walk, value, LONGEST_COPY, 1)?);
                walk.state.write(Slot(length.slot_index() as u32), count);
                count
            }
        };
        let count = count.bits().and_then(|count| u32::try_from(count).ok());
        if let count @ 1.. = count.ok_or(Halt::DROPPED)? {
            if let Some(from) = from {
                self.admit(walk, from, count, AccessKind::Read, true)?;
            }
            self.admit(walk, to, count, AccessKind::Write, true)?;
        }
        Ok(())
    }

    /// Fixes a pointer-wide value to one of a few that are at most `most`.
    fn guess_value(
        &mut self,
        walk: &mut Walk<'p>,
        value: Value,
        most: u64,
        step: u64,
    ) -> Step<u64> {
        if let Some(bits) = self.machine.settle(&mut walk.state, value)?.bits() {
            return Some(bits).filter(|&bits| bits <= most).ok_or(Halt::DROPPED);
        }
        if !self.assume(walk, value, Predicate::Ule, most)? {
            return Err(Halt::DROPPED);
        }
        // With every unknown zero, an offset is that of the first element of the array that is meant.
        let plain = self.machine.evaluate(&Path::default(), value).bits();
        let natural = plain.filter(|&plain| plain <= most).unwrap_or(0);
        let attempt = |explorer: &mut Self, walk: &mut Walk<'p>, index: usize| {
            let steps = GUESSES[(index + explorer.tactics.first_value) % GUESSES.len()];
            let floor = natural.saturating_add(steps.saturating_mul(step));
            let chosen = if steps == u64::MAX {
                // Far enough to differ, without making a case of megabytes.
                explorer.assume(walk, value, Predicate::Ule, natural + FARTHEST_GUESS)?;
                explorer.machine.greatest(&walk.state, value)?
            } else if floor <= most && explorer.assume(walk, value, Predicate::Eq, floor)? {
                return Ok(Some(floor));
            } else if floor <= most && explorer.assume(walk, value, Predicate::Uge, floor)? {
                explorer.machine.least(&walk.state, value)?
            } else {
                return Ok(None);
            };
            explorer.assume(walk, value, Predicate::Eq, chosen)?;
            Ok(Some(chosen))
        };
        self.guess(walk, GUESSES.len(), attempt)?
            .ok_or(Halt::DROPPED)
    }
}
