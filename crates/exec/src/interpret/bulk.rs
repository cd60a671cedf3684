//! Copying and filling memory, at any offsets and of any length.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, Predicate};

use super::{Access, Offset};
use crate::decisions::Setback;
use crate::memory::{Contents, Index, Object};
use crate::state::State;
use crate::value::{Origin, Value};
use crate::{Fault, Halt, Machine, Step};
use lodestone_solver::{Term, Terms};

/// A symbolic length up to this makes each byte conditional. A longer one forks over its values.
const MAX_CONDITIONAL_LENGTH: u64 = 4096;

/// At a symbolic offset, a copy up to this long is made of symbolic reads and writes. A longer one
/// forks over the offset.
const MAX_INDEXED_LENGTH: u64 = 1024;

/// Where more bytes than this would each need a term, they are written as one run, which later reads resolve.
const MAX_SPELT_OUT: u32 = 16;

/// A copy looks at the run's limits after each stretch of this many bytes.
const STRETCH: u32 = 1 << 16;

/// About what is copied in a nanosecond, and what a byte or a word takes that is written by itself.
const BYTES_PER_WORK: u64 = 4;
const WORK_PER_PART: u64 = 200;

/// A copy that was left half done, because the run has met one of its limits.
struct Abandoned;

/// A checked range of memory.
struct Span {
    origin: Origin,
    offset: Offset,
}

/// A length, and a concrete bound on it.
#[derive(Clone, Copy)]
struct Length {
    value: Value,
    least: u32,
    most: u32,
}

impl<'p> Machine<'p> {
    pub(crate) fn copy_memory(
        &mut self,
        state: &mut State<'p>,
        to: Value,
        from: Value,
        length: Value,
        may_overlap: bool,
    ) -> Step {
        let Some(length) = self.nonzero_length(state, &[to, from], length)? else {
            return Ok(());
        };
        let mut source = self.span(state, Access::read(from, length))?;
        let mut target = self.span(state, Access::write(to, length))?;
        if !may_overlap && source.origin == target.origin && self.image.checks.has(BugKind::Overlap)
        {
            // Compilers assign a struct to itself with `memcpy`.
            let is_same = self.compare(Predicate::Eq, self.pointer_bits, to, from);
            self.check_apart(state, [to, from, length], is_same)?;
        }
        let has_pointers =
            length.term().is_some() && state.contents(source.origin).has_any_origin();
        let fills_target = is_size_of(state, &target, length);
        let mut length =
            self.bound_length(state, length, has_pointers, &mut [&mut source, &mut target])?;
        if fills_target {
            length.value = Value::concrete(length.most.into());
        }

        // The clone keeps the old bytes when the ranges overlap.
        let old = state.contents(source.origin).clone();
        let contents = state.contents_mut(target.origin);
        let outcome = self.transfer(contents, &target.offset, &old, &source.offset, length);
        if outcome.is_err() && source.origin == target.origin {
            // Any other copy that was left half done can simply be made again.
            *contents = old;
        }
        outcome
    }

    /// Reports the inputs on which the two ranges of a copy share a byte, other than those that are excused.
    pub(crate) fn check_apart(
        &mut self,
        state: &mut State<'p>,
        copy: [Value; 3],
        is_excused: Value,
    ) -> Step {
        let ([to, from, length], bits) = (copy, self.pointer_bits);
        let [up, down] = [(to, from), (from, to)].map(|(high, low)| {
            let distance = self.binary(BinaryOp::Sub, bits, high, low);
            self.compare(Predicate::Uge, bits, distance, length)
        });
        let is_apart = self.binary(BinaryOp::And, 1, up, down);
        let is_allowed = self.binary(BinaryOp::Or, 1, is_apart, is_excused);
        self.require(state, is_allowed, &Fault::Overlap(copy))
    }

    /// Does work on many bytes, and records whether a limit of the run cut it short.
    fn interruptible(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Abandoned>) -> Step {
        if !self.journal.is_deriving() {
            let outcome = work(self);
            self.recorded_event(|_| outcome.is_err());
            outcome.map_err(|Abandoned| Halt::INTERRUPTED)
        } else if self.journal.recall().is_some() {
            Err(Halt::INTERRUPTED)
        } else {
            work(self).map_err(|Abandoned| self.journal.set_back(Setback::Interrupted))
        }
    }

    /// Copies as much of an object as fits in `room` bytes, and nothing from beyond a symbolic size.
    pub(crate) fn copy_object(
        &mut self,
        state: &mut State<'p>,
        target: &mut Contents,
        source: &Object,
        room: u32,
    ) -> Step {
        let (value, mut most) = (source.size(), source.capacity.min(room));
        // Conditional bytes would cost pointers their origins.
        let mut least = match value.term().is_none() || source.contents.has_any_origin() {
            true => most,
            false => most.min(self.least(state, value)? as u32),
        };
        if u64::from(most - least) > MAX_CONDITIONAL_LENGTH {
            most = self.enumerate(state, value)?.min(most.into()) as u32;
            least = most;
        }
        let start = Offset::Known(0);
        self.transfer(
            target,
            &start,
            &source.contents,
            &start,
            Length { value, least, most },
        )
    }

    /// Copies bytes that are known to be in bounds to the start of `target`.
    pub(crate) fn copy_contents(
        &mut self,
        target: &mut Contents,
        source: &Contents,
        from: &Offset,
        length: u32,
    ) -> Step {
        let length = Length {
            value: Value::concrete(length.into()),
            least: length,
            most: length,
        };
        self.transfer(target, &Offset::Known(0), source, from, length)
    }

    fn transfer(
        &mut self,
        target: &mut Contents,
        to: &Offset,
        source: &Contents,
        from: &Offset,
        length: Length,
    ) -> Step {
        self.interruptible(|machine| machine.transfer_bytes(target, to, source, from, length))
    }

    fn transfer_bytes(
        &mut self,
        target: &mut Contents,
        to: &Offset,
        source: &Contents,
        from: &Offset,
        length: Length,
    ) -> Result<(), Abandoned> {
        let mut done = 0;
        // If a run is to follow, bytes that come from an array are better left as part of it.
        let has_run = length.most - length.least > MAX_SPELT_OUT;
        let stay_in_array = |from: u32| has_run && source.is_backed(from..from + length.least);
        if let (Offset::Known(to), Offset::Known(from)) = (to, from)
            && !stay_in_array(*from)
        {
            while done < length.least {
                if done > 0 && self.signals.interrupts() {
                    return Err(Abandoned);
                }
                // Stretches end with the source's pages, so that none cuts a pointer in two.
                let end = (from + done + 1)
                    .next_multiple_of(STRETCH)
                    .min(from + length.least);
                target.copy_from(&mut self.terms, to + done, source, from + done..end);
                self.own_work += u64::from(end - from - done) / BYTES_PER_WORK;
                done = end - from;
            }
        }
        if let Some(to) = self.index_of_target_run(target, to, length, done)
            && let Some(from) = self.index_of_run(source, from, length, done)
        {
            let (array, start) = source.array_to_copy(&mut self.terms, &from);
            self.write_run(target, &to, length, |terms, count, most| {
                terms.copied(array, start, count, most)
            });
            return Ok(());
        }
        // Whole words carry their origins along.
        let word = self.pointer_bits / 8;
        while done < length.most {
            if self.signals.is_stopping() {
                return Err(Abandoned);
            }
            let step = if done + word <= length.least { word } else { 1 };
            let offset = self.offset_in_span(from, length, done, step);
            let value = self.read(source, &offset, step);
            self.write_part(target, to, length, done, step, value);
            done += step;
        }
        Ok(())
    }

    pub(crate) fn fill_memory(
        &mut self,
        state: &mut State<'p>,
        to: Value,
        byte: Value,
        length: Value,
    ) -> Step {
        let Some(length) = self.nonzero_length(state, &[to], length)? else {
            return Ok(());
        };
        let mut target = self.span(state, Access::write(to, length))?;
        let length = match state.memory.get(target.origin) {
            Some(object) if is_size_of(state, &target, length) => {
                Value::concrete(object.capacity.into())
            }
            _ => length,
        };
        let length = self.bound_length(state, length, false, &mut [&mut target])?;
        let contents = state.contents_mut(target.origin);
        let mut done = 0;
        if let Offset::Known(offset) = target.offset {
            done = length.least;
            contents.fill(offset..offset + done, byte);
            self.own_work += u64::from(done) / BYTES_PER_WORK;
        }
        if let Some(to) = self.index_of_target_run(contents, &target.offset, length, done) {
            let byte = byte.to_term(&mut self.terms, 8);
            self.write_run(contents, &to, length, |terms, count, most| {
                terms.repeated(byte, count, most)
            });
            return Ok(());
        }
        self.interruptible(|machine| {
            for position in done..length.most {
                if machine.signals.is_stopping() {
                    return Err(Abandoned);
                }
                machine.write_part(contents, &target.offset, length, position, 1, byte);
            }
            Ok(())
        })
    }

    /// A length of zero touches nothing, whatever the pointers are. It is split off only when they
    /// might not pass the checks.
    pub(crate) fn nonzero_length(
        &mut self,
        state: &mut State<'p>,
        pointers: &[Value],
        length: Value,
    ) -> Step<Option<Value>> {
        let length = self.initialised(state, length, "a length")?;
        let is_inside = |pointer: &Value| {
            let object = state.memory.get(pointer.origin());
            pointer.bits().zip(object).is_some_and(|(address, object)| {
                address == object.address || object.certain_offset(address, 0).is_some()
            })
        };
        let is_writable = pointers[0].origin().segment() != Some(crate::value::Segment::Constant);
        if length.term().is_some() && is_writable && pointers.iter().all(is_inside) {
            return Ok(Some(length));
        }
        let is_zero = self.compare(Predicate::Eq, self.pointer_bits, length, Value::ZERO);
        Ok((!self.split(state, is_zero)?).then_some(length))
    }

    fn span(&mut self, state: &mut State<'p>, access: Access) -> Step<Span> {
        self.locate(state, access)
            .map(|(origin, offset)| Span { origin, offset })
    }

    /// Bounds a length that fits its spans, and forks over whatever is too large to keep symbolic.
    fn bound_length(
        &mut self,
        state: &mut State<'p>,
        mut value: Value,
        must_be_known: bool,
        spans: &mut [&mut Span],
    ) -> Step<Length> {
        let (mut least, mut most) = (self.least(state, value)?, self.greatest(state, value)?);
        if least < most && (must_be_known || most - least > MAX_CONDITIONAL_LENGTH) {
            least = self.enumerate(state, value)?;
            most = least;
            value = Value::concrete(least);
        }
        for span in spans {
            if most > MAX_INDEXED_LENGTH {
                span.offset = Offset::Known(self.enumerate_offset(state, &span.offset)?);
            }
        }
        Ok(Length {
            value,
            least: least as u32,
            most: most as u32,
        })
    }

    /// The start of a span, with the window that follows its first `done` bytes, if that is long and holds no pointer.
    /// A run from there puts wrong bytes into the array before the window, but no cell that is backed has them.
    fn index_of_run(
        &mut self,
        contents: &Contents,
        offset: &Offset,
        length: Length,
        done: u32,
    ) -> Option<Index> {
        if length.most - done <= MAX_SPELT_OUT {
            return None;
        }
        let index = match offset {
            Offset::Known(start) => Index {
                offset: self.terms.constant(32, (*start).into()),
                window: start + done..start + length.most,
            },
            Offset::Unknown(index) => index.clone(),
        };
        (!contents.has_origins(index.window.clone())).then_some(index)
    }

    /// The same, unless the write would have to take over much of an array that backs other bytes.
    fn index_of_target_run(
        &mut self,
        contents: &Contents,
        offset: &Offset,
        length: Length,
        done: u32,
    ) -> Option<Index> {
        self.index_of_run(contents, offset, length, done)
            .filter(|index| {
                matches!(offset, Offset::Unknown(_))
                    || contents.is_backed(index.window.clone())
                    || contents.backed_outside(index.window.clone()) as u64
                        <= MAX_CONDITIONAL_LENGTH
            })
    }

    /// `run` makes the term for a number of bytes and a bound on it.
    fn write_run(
        &mut self,
        contents: &mut Contents,
        to: &Index,
        length: Length,
        run: impl Fn(&mut Terms, Term, u32) -> Term,
    ) {
        let count = length.value.to_term(&mut self.terms, self.pointer_bits);
        let whole = run(&mut self.terms, count, length.most);
        contents.write_term_at(&mut self.terms, to, whole);
        // Only the path knows that these bytes are always reached.
        if length.value.term().is_some() && (1..length.most).contains(&length.least) {
            let count = self.terms.constant(self.pointer_bits, length.least.into());
            let certain = run(&mut self.terms, count, length.least);
            contents.write_term_at(&mut self.terms, to, certain);
        }
    }

    /// The offset of the `step` bytes at `position` in a span.
    fn offset_in_span(
        &mut self,
        offset: &Offset,
        length: Length,
        position: u32,
        step: u32,
    ) -> Offset {
        match offset {
            Offset::Known(offset) => Offset::Known(offset + position),
            Offset::Unknown(index) => {
                let mut moved = index.moved(&mut self.terms, position);
                moved.window.end -= length.least.saturating_sub(position + step);
                Offset::Unknown(moved)
            }
        }
    }

    /// Writes at `position` in a span, for the inputs on which the span reaches that far.
    fn write_part(
        &mut self,
        contents: &mut Contents,
        offset: &Offset,
        length: Length,
        position: u32,
        step: u32,
        mut value: Value,
    ) {
        self.own_work += WORK_PER_PART;
        let offset = self.offset_in_span(offset, length, position, step);
        if position >= length.least {
            let reaches = self.compare(
                Predicate::Ult,
                self.pointer_bits,
                Value::concrete(position.into()),
                length.value,
            );
            let old = self.read(contents, &offset, step);
            value = self.select(reaches, 8 * step, value, old);
        }
        self.write(contents, &offset, step, value);
    }
}

/// A length that reaches the symbolic end of its object may as well reach the most that that can be.
fn is_size_of(state: &State, span: &Span, length: Value) -> bool {
    let object = state.memory.get(span.origin);
    matches!(span.offset, Offset::Known(0)) && object.is_some_and(|object| object.size() == length)
}
