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
