//! One allocation: a variable, a heap block or a constant.

use lodestone_ir::GlobalId;
use lodestone_solver::Term;

use super::Contents;
use crate::code::Site;
use crate::value::{Origin, Value};

/// No object is larger, so offsets fit in 32 bits with room to spare.
pub const MAX_OBJECT_SIZE: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub struct Object {
    pub origin: Origin,
    pub address: u64,
    /// The size, or for a symbolic size the most that it can be.
    pub capacity: u32,
    /// The pointer-wide size, when it is symbolic.
    pub symbolic_size: Option<Term>,
    pub source: Source,
    pub contents: Contents,
}

/// What made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        self.address + u64::from(self.capacity)
    }

    pub fn size(&self) -> Value {
        self.symbolic_size
            .map_or(Value::concrete(self.capacity.into()), Value::symbolic)
    }

    /// The offset of an access that is in bounds whatever the inputs are.
    #[inline(always)]
    pub fn certain_offset(&self, address: u64, length: u64) -> Option<u32> {
        let offset = address.wrapping_sub(self.address);
        let room = u64::from(self.capacity).checked_sub(offset)?;
        (length <= room && self.symbolic_size.is_none()).then_some(offset as u32)
    }

    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Object {
        Object {
            symbolic_size: self.symbolic_size.map(&mut *map),
            contents: self.contents.map_terms(map),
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
            symbolic_size,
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
    fn a_symbolic_size_moves_with_its_object() {
        let mut terms = Terms::new();
        let [here, there] = [0, 1].map(|ordinal| terms.variable(ordinal, 64));
        let moved = eight_bytes_at_100(Some(here)).map_terms(&mut |_| there);
        assert_eq!(moved.symbolic_size, Some(there));
    }
}
