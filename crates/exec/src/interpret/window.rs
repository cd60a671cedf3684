//! Chooses the window of an access at a symbolic offset: the bytes that it can touch.

use std::ops::Range;

use lodestone_cases::GapReason;
use lodestone_ir::Predicate;
use lodestone_solver::Term;

use super::access::{Access, AccessKind, Offset};
use crate::memory::{Index, MAX_SPLIT_BYTES};
use crate::state::State;
use crate::value::Value;
use crate::{Halt, Machine, Step};

/// Up to this many bytes, a concrete table is read whole, so that all paths share its terms.
pub(super) const MAX_SHARED_TABLE: usize = 4096;

/// Above these sizes, a window is worth the queries that make it exact. A write turns its whole
/// window symbolic, so a loose one costs more.
const LOOSE_READ_WINDOW: usize = 1024;
const LOOSE_WRITE_WINDOW: usize = 64;

/// Up to this size, a window stays loose if the queries that would make it exact are too hard.
const MAX_UNDECIDED_WINDOW: usize = 1 << 16;

impl<'p> Machine<'p> {
    /// A table is copied twice on its way to being a term, and nothing can interrupt that.
    fn has_room_for_table(&self, bytes: usize) -> bool {
        self.bounds
            .max_memory
            .is_none_or(|limit| bytes as u64 <= limit / 16)
    }

    /// Bounds a symbolic offset that is known to be in its object, as cheaply as will do.
    pub(super) fn window(
        &mut self,
        state: &mut State<'p>,
        access: Access,
        offset: Term,
    ) -> Step<Offset> {
        if let Some(found) = self.try_window(state, access, offset)? {
            return Ok(found);
        }
        let offset = Value::symbolic(offset);
        let least = self.least(state, offset)?;
        let is_least = self.compare(
            Predicate::Eq,
            self.pointer_bits,
            offset,
            Value::concrete(least),
        );
        let detail = "a symbolic offset among more than 4 MiB of mixed contents";
        self.keep_only(state, is_least, GapReason::Limit, detail)?;
        Ok(Offset::Known(least as u32))
    }

    /// For a read of an object that is too small to need any query.
    pub(super) fn small_window(
        &mut self,
        state: &State<'p>,
        access: Access,
        offset: Term,
    ) -> Option<Offset> {
        let capacity = state.memory.get(access.pointer.origin())?.capacity as usize;
        (capacity <= LOOSE_READ_WINDOW).then(|| self.try_window(state, access, offset).ok()?)?
    }

    /// `None` if the window would be too large.
    fn try_window(
        &mut self,
        state: &State<'p>,
        access: Access,
        offset: Term,
    ) -> Step<Option<Offset>> {
        let object = state
            .memory
            .get(access.pointer.origin())
            .expect("the object is alive");
        let (contents, capacity) = (&object.contents, u64::from(object.capacity));
        let (shortest, longest) = self.bounds(state, access.length);
        let last_start = capacity.saturating_sub(shortest);
        let window = |(low, high): (u64, u64)| -> Range<u32> {
            low as u32..high.min(last_start).saturating_add(longest).min(capacity) as u32
        };

        let mut starts = self.terms.range(offset);
        let is_read = access.kind == AccessKind::Read;
        let is_shared = is_read
            && window(starts).len() <= MAX_SHARED_TABLE
            && contents.is_table(window(starts));
        if contents.is_backed(window(starts)) {
            // A length byte that the path has fixed would otherwise tie every later read to the whole input.
            if let Some(only) = self
                .solver
                .fixed_value(&mut self.terms, &state.path, offset)
            {
                return Ok(Some(Offset::Known(only as u32)));
            }
        } else if !is_shared {
            let cheap = self.solver.bounds(&mut self.terms, &state.path, offset);
            starts = (starts.0.max(cheap.0), starts.1.min(cheap.1));
            let is_large = window(starts).len()
                > if is_read {
                    LOOSE_READ_WINDOW
                } else {
                    LOOSE_WRITE_WINDOW
                };
            if starts.0 < starts.1
                && (is_large || (!is_read && contents.has_origins(window(starts))))
            {
                let offset = Value::symbolic(offset);
                let exact = (self.least(state, offset))
                    .and_then(|least| Ok((least, self.greatest(state, offset)?)));
                match exact {
                    // An index from a hash is cheaper to keep loose than to pin to one value.
                    Err(Halt::Undecided(_)) if window(starts).len() <= MAX_UNDECIDED_WINDOW => {}
                    exact => starts = exact?,
                }
            }
        }
        if starts.0 >= starts.1.min(last_start) {
            return Ok(Some(Offset::Known(starts.0 as u32)));
        }
        let window = window(starts);
        let taken_over = if is_read {
            0
        } else {
            contents.backed_outside(window.clone())
        };
        if window.len() + taken_over > MAX_SPLIT_BYTES
            && !contents.is_backed(window.clone())
            && (taken_over > 0 || !contents.is_table(window.clone()))
        {
            return Ok(None);
        }
        if window.len() > MAX_SPLIT_BYTES
            && !contents.is_backed(window.clone())
            && self.recorded_event(|machine| !machine.has_room_for_table(window.len()))
        {
            return Err(self.lose(state, GapReason::Limit, "the memory limit"));
        }
        Ok(Some(Offset::Unknown(Index {
            offset: self.terms.extract(offset, 0, 32),
            window,
        })))
    }
}
