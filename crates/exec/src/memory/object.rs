//! One allocation: a variable, a heap block or a constant.

use std::ops::Range;

use lodestone_ir::GlobalId;
use lodestone_solver::Term;
use triomphe::Arc;

use super::Contents;
use crate::code::Site;
use crate::value::{Origin, Value};

/// No more of an object can be accessed, so offsets fit in 32 bits with room to spare.
pub const MAX_OBJECT_SIZE: u64 = (1 << 32) - (1 << 20);

#[derive(Clone, Debug)]
pub struct Object {
    pub origin: Origin,
    pub address: u64,
    /// The size, or for a symbolic size the most that it can be.
    pub capacity: u32,
    /// What is left over of that if it is more than `MAX_OBJECT_SIZE`.
    pub excess: u64,
    /// The logarithm of the alignment that it would have at any address.
    pub alignment: u8,
    pub guard: Guard,
    /// Of a heap block.
    pub allocator: Allocator,
    /// Whether a library has allocated it for its own use.
    pub is_internal: bool,
    /// The ranges that cannot be written.
    pub protections: Option<Arc<Vec<Protection>>>,
    /// The pointer-wide size, when it is symbolic.
    pub symbolic_size: Option<Term>,
    /// Where a container's elements end in it, when that is symbolic.
    pub symbolic_end: Option<Term>,
    pub source: Source,
    pub contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Allocator {
    Malloc,
    New,
    NewArray,
}

/// What keeps an access from an object's own bytes, from the weakest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Guard {
    None,
    ReadOnly,
    Pages,
    /// It is a variable whose block has been left.
    OutOfScope,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Protection {
    pub range: Range<u32>,
    pub is_readable: bool,
}

/// What made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Global(GlobalId),
    /// A global variable that nothing defines.
    Undefined(GlobalId),
    /// A local variable; its origin says which.
    Stack,
    Malloc(Site),
    /// Given to the program from outside, as its arguments are. It cannot be freed.
    Environment,
}

impl Object {
    pub fn pointer(&self) -> Value {
        Value::pointer(self.address, self.origin)
    }

    pub fn end(&self) -> u64 {
        self.address + u64::from(self.capacity) + self.excess
    }

    pub fn size(&self) -> Value {
        self.symbolic_size
            .map_or(Value::concrete(self.end() - self.address), Value::symbolic)
    }

    pub(crate) fn has_size_of(&self, other: &Object) -> bool {
        (self.capacity, self.symbolic_size) == (other.capacity, other.symbolic_size)
    }

    /// The offset of a read that is right whatever the inputs are.
    #[inline(always)]
    pub fn certain_offset(&self, address: u64, length: u64) -> Option<u32> {
        self.offset_under(Guard::ReadOnly, address, length)
    }

    /// The same for a write, unless the object is a constant.
    #[inline(always)]
    pub(crate) fn certain_write_offset(&self, address: u64, length: u64) -> Option<u32> {
        self.offset_under(Guard::None, address, length)
    }

    #[inline(always)]
    fn offset_under(&self, guard: Guard, address: u64, length: u64) -> Option<u32> {
        let offset = address.wrapping_sub(self.address);
        let room = u64::from(self.capacity).checked_sub(offset)?;
        (length <= room && self.symbolic_size.is_none() && self.guard <= guard)
            .then_some(offset as u32)
    }

    /// Replaces what is allowed in a range, as `mprotect` does.
    pub fn protect(&mut self, range: Range<u32>, is_readable: bool, is_writable: bool) {
        let earlier = self.protections.iter().flat_map(|all| all.iter());
        let rest = earlier.flat_map(|old| {
            let Range { start, end } = old.range;
            [start..end.min(range.start), start.max(range.end)..end]
                .map(|range| Protection { range, ..*old })
        });
        let new = (!is_writable).then(|| Protection {
            range: range.clone(),
            is_readable,
        });
        let all: Vec<_> = rest.chain(new).filter(|it| !it.range.is_empty()).collect();
        self.guard = match &all[..] {
            [] => Guard::None,
            [only] if only.is_readable && only.range == (0..self.capacity) => Guard::ReadOnly,
            _ => Guard::Pages,
        };
        self.protections = (!all.is_empty()).then(|| Arc::new(all));
    }

    /// Forbids the spare capacity of a container that has this block, and allows the rest.
    pub(crate) fn use_only(&mut self, length: Value) {
        self.protect(0..self.capacity, true, true);
        self.symbolic_end = length.term();
        match length.bits() {
            Some(length) => self.protect(
                length.min(self.capacity.into()) as u32..self.capacity,
                false,
                false,
            ),
            None => self.guard = Guard::Pages,
        }
    }

    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Object {
        Object {
            symbolic_size: self.symbolic_size.map(&mut *map),
            symbolic_end: self.symbolic_end.map(&mut *map),
            contents: self.contents.map_terms(map),
            protections: self.protections.clone(),
            ..*self
        }
    }
}

#[cfg(test)]
mod tests {
    use lodestone_solver::Terms;

    use super::*;

    fn eight_bytes_at_100(symbolic_size: Option<Term>) -> Object {
        Object {
            origin: Origin::NONE,
            address: 100,
            capacity: 8,
            excess: 0,
            alignment: 0,
            guard: Guard::None,
            allocator: Allocator::Malloc,
            is_internal: false,
            protections: None,
            symbolic_size,
            symbolic_end: None,
            source: Source::Stack,
            contents: Contents::filled(0),
        }
    }

    #[test]
    fn only_an_access_inside_a_known_size_is_certain() {
        let object = eight_bytes_at_100(None);
        let offsets = [(99, 1), (100, 8), (104, 4), (105, 4), (108, 0), (104, !0)]
            .map(|(address, length)| object.certain_offset(address, length));
        assert_eq!(offsets, [None, Some(0), Some(4), None, Some(8), None]);
        let size = Terms::new().variable(0, 64);
        assert_eq!(eight_bytes_at_100(Some(size)).certain_offset(100, 1), None);
    }

    #[test]
    fn a_later_protection_replaces_its_part_of_an_earlier_one() {
        let mut object = eight_bytes_at_100(None);
        object.protect(0..8, true, false);
        assert_eq!(
            (
                object.certain_offset(100, 8),
                object.certain_write_offset(100, 1)
            ),
            (Some(0), None)
        );
        object.protect(2..4, true, true);
        let ranges = object
            .protections
            .iter()
            .flat_map(|all| all.iter().map(|it| it.range.clone()));
        assert_eq!(ranges.collect::<Vec<_>>(), [0..2, 4..8]);
        object.protect(0..8, true, true);
        assert_eq!(object.certain_write_offset(100, 8), Some(0));
    }

    #[test]
    fn a_symbolic_size_moves_with_its_object() {
        let mut terms = Terms::new();
        let [here, there] = [0, 1].map(|ordinal| terms.variable(ordinal, 64));
        let moved = eight_bytes_at_100(Some(here)).map_terms(&mut |_| there);
        assert_eq!(moved.symbolic_size, Some(there));
    }
}
