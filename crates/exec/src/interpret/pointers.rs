//! Pointer arithmetic, and finding the object that a pointer is to.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, Predicate};

use super::{Access, AccessKind};
use crate::Fault;
use crate::memory::NULL_PAGE;
use crate::state::State;
use crate::value::{Origin, Value, mask};
use crate::{Halt, Machine, Step};

/// With more objects than this in a pointer's cheap bounds, exact bounds are worth their queries.
const FEW_OBJECTS: usize = 4;

impl<'p> Machine<'p> {
    pub fn displace(&mut self, pointer: Value, delta: i64) -> Value {
        let delta = Value::concrete(delta as u64 & mask(self.pointer_bits));
        self.binary(BinaryOp::Add, self.pointer_bits, pointer, delta)
            .with_origin(pointer.origin())
    }

    pub(super) fn index(
        &mut self,
        state: &State<'p>,
        base: Value,
        index: Value,
        width: u32,
        stride: i64,
    ) -> Value {
        let bits = self.pointer_bits;
        let index = self.resize(index, width, bits, true);
        let delta = match stride {
            1 => index,
            _ => self.binary(
                BinaryOp::Mul,
                bits,
                index,
                Value::concrete(stride as u64 & mask(bits)),
            ),
        };
        // Once the index is added, the address no longer says which object was meant.
        let origin = match base.bits() {
            Some(address) if base.origin() == Origin::NONE && address < NULL_PAGE => Origin::NULL,
            Some(address) if base.origin() == Origin::NONE => state
                .memory
                .at(address)
                .map_or(Origin::NONE, |object| object.origin),
            _ => base.origin(),
        };
        self.binary(BinaryOp::Add, bits, base, delta)
            .with_origin(origin)
    }

    /// Forks over the objects that a pointer with several origins can be to.
    pub fn choose_origin(&mut self, state: &mut State<'p>, pointer: Value) -> Step<Value> {
        let original = pointer;
        let pointer = self.initialised(state, pointer, "an address")?;
        let Some(choice) = pointer.origin().choice() else {
            return Ok(pointer);
        };
        let choice = self.initialised(state, Value::symbolic(choice), "an address")?;
        let origin = Origin::from_bits(self.enumerate(state, choice)?);
        let narrowed = self.settle(state, pointer.with_origin(origin))?;
        // The next use of the same pointer is then an ordinary one.
        for slot in state.slots_mut() {
            if *slot == original {
                *slot = narrowed;
            } else if slot.origin() == original.origin() {
                *slot = slot.with_origin(origin);
            }
        }
        Ok(narrowed)
    }

    /// The access, with a pointer whose origin is one object, which may be dead.
    pub fn resolve(&mut self, state: &mut State<'p>, access: Access) -> Step<Access> {
        let pointer = self.choose_origin(state, access.pointer)?;
        let access = Access { pointer, ..access };
        if pointer.origin().segment().is_some() {
            return Ok(access);
        }
        let origin = match pointer.bits() {
            Some(address) => match state.memory.at(address) {
                Some(object) => object.origin,
                None => {
                    let gap = self.undeclared_device(state, access, address);
                    return Err(
                        gap.unwrap_or_else(|| Halt::fault(self.stray(state, access, address)))
                    );
                }
            },
            None if pointer.origin() == Origin::NULL => {
                return Err(Halt::fault(self.stray(state, access, 0)));
            }
            None => self.resolve_by_address(state, access)?,
        };
        Ok(Access {
            pointer: pointer.with_origin(origin),
            ..access
        })
    }

    fn resolve_by_address(&mut self, state: &mut State<'p>, access: Access) -> Step<Origin> {
        let (pointer, bits) = (access.pointer, self.pointer_bits);
        let objects_within = |state: &State, (low, high): (u64, u64)| {
            let mut objects = Vec::new();
            state.memory.for_each_object(|object| {
                if object.address <= high && low <= object.end() {
                    objects.push((object.origin, object.address, u64::from(object.capacity)));
                }
            });
            objects
        };
        let above_null = self.compare(Predicate::Uge, bits, pointer, Value::concrete(NULL_PAGE));
        self.require(state, above_null, &self.stray(state, access, 0))?;
        let mut bounds = self.bounds(state, pointer);
        let mut objects = objects_within(state, bounds);
        if objects.len() > FEW_OBJECTS {
            bounds = (self.least(state, pointer)?, self.greatest(state, pointer)?);
            objects = objects_within(state, bounds);
        }

        let (mut in_any, mut chosen) = (Value::ZERO, Value::ZERO);
        for (number, &(_, address, capacity)) in (0..).zip(&objects) {
            let offset = self.binary(BinaryOp::Sub, bits, pointer, Value::concrete(address));
            let inside = self.compare(Predicate::Ule, bits, offset, Value::concrete(capacity));
            in_any = self.binary(BinaryOp::Or, 1, in_any, inside);
            chosen = self.select(inside, 32, Value::concrete(number), chosen);
        }
        let fault = match objects.is_empty()
            && self.stray(state, access, bounds.0).kind()
                == self.stray(state, access, bounds.1).kind()
        {
            true => self.stray(state, access, bounds.0),
            false => Fault::memory(BugKind::OutOfBounds, access),
        };
        self.require(state, in_any, &fault)?;
        Ok(objects[self.enumerate(state, chosen)? as usize].0)
    }

    /// The fault of an access at an address that no live object holds.
    pub(super) fn stray(&self, state: &State<'p>, access: Access, address: u64) -> Fault {
        let layout = self.image.layout();
        if layout.is_near_null(address) && access.kind != AccessKind::Free {
            return Fault::memory(BugKind::NullDereference, access);
        }
        let block = state.memory.freed_block(|block| {
            (block.address..=block.address + u64::from(block.capacity)).contains(&address)
        });
        match block {
            Some(block) => Fault::memory(
                BugKind::UseAfterFree,
                Access {
                    pointer: access.pointer.with_origin(block.origin),
                    ..access
                },
            ),
            None if state.memory.was_on_stack(address) => {
                Fault::memory(BugKind::UseAfterReturn, access)
            }
            None => Fault::memory(BugKind::OutOfBounds, access),
        }
    }
}
