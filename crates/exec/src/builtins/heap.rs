//! Allocation, and bulk copies.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::{BinaryOp, OverflowOp, Owner, Predicate};

use super::errno::Errno;
use super::{Arguments, Reply, Table};
use crate::Fault;
use crate::interpret::{Access, AccessKind};
use crate::memory::{Allocation, Contents, FreedBlock, MAX_OBJECT_SIZE, Source};
use crate::state::State;
use crate::value::{Origin, Value};
use crate::{Halt, Machine, Step};

pub const TABLE: Table = &[
    ("malloc", malloc),
    ("calloc", calloc),
    ("realloc", realloc),
    ("free", free),
    ("__lodestone_allocate_aligned", allocate_aligned),
    ("klee_define_fixed_object", define_fixed_object),
    ("klee_mark_global", mark_global),
    ("__lodestone_is_live", |_, state, arguments| {
        let object = state.memory.get(arguments.raw(0).0.origin());
        Ok(Reply::number(object.is_some().into()))
    }),
    ("memcpy", |machine, state, arguments| {
        copy(machine, state, arguments, false)
    }),
    ("memmove", |machine, state, arguments| {
        copy(machine, state, arguments, true)
    }),
    ("memset", memset),
];

const MALLOC_ALIGN: u64 = 16;

fn malloc<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let size = arguments.word(machine, 0);
    let block = machine.new_block(state, size, MALLOC_ALIGN)?;
    let block = machine.unless_it_fails(state, block)?;
    machine.place_block(state, block)
}

fn allocate_aligned<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (size, align) = (arguments.word(machine, 0), arguments.word(machine, 1));
    let align = machine
        .enumerate(state, align)?
        .clamp(MALLOC_ALIGN, 1 << 30);
    let block = machine.new_block(state, size, align)?;
    let block = machine.unless_it_fails(state, block)?;
    machine.place_block(state, block)
}

fn calloc<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (count, each, bits) = (
        arguments.word(machine, 0),
        arguments.word(machine, 1),
        machine.pointer_bits,
    );
    let (count, each) = (
        machine.initialised(state, count, "a size")?,
        machine.initialised(state, each, "a size")?,
    );
    let wraps = machine.overflows(OverflowOp::UnsignedMul, bits, count, each);
    if machine.split(state, wraps)? {
        return machine.place_block(state, None);
    }
    let size = machine.binary(BinaryOp::Mul, bits, count, each);
    let block = machine.new_block(state, size, MALLOC_ALIGN)?;
    let block = machine.unless_it_fails(state, block)?;
    machine.place_block(
        state,
        block.map(|block| Allocation {
            contents: Contents::filled(0),
            ..block
        }),
    )
}

fn realloc<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (pointer, size) = (arguments.word(machine, 0), arguments.word(machine, 1));
    let size = machine.initialised(state, size, "a size")?;
    let old = machine.block_to_free(state, pointer)?;
    let is_zero = machine.compare(Predicate::Eq, machine.pointer_bits, size, Value::ZERO);
    if let Some(old) = old
        && machine.split(state, is_zero)?
    {
        release(state, old);
        return Ok(Reply::number(0));
    }
    let mut block = machine.new_block(state, size, MALLOC_ALIGN)?;
    if let Some((block, old)) = block
        .as_mut()
        .zip(old.and_then(|old| state.memory.get(old).cloned()))
    {
        let room = block.capacity.min(MAX_OBJECT_SIZE) as u32;
        machine.copy_object(state, &mut block.contents, &old, room)?;
    }
    let block = machine.unless_it_fails(state, block)?;
    let reply = machine.place_block(state, block)?;
    if let Some(old) = old.filter(|_| reply.0 != Value::ZERO) {
        release(state, old);
    }
    Ok(reply)
}

fn free<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let pointer = arguments.word(machine, 0);
    if let Some(block) = machine.block_to_free(state, pointer)? {
        release(state, block);
    }
    Ok(Reply::NOTHING)
}

fn release(state: &mut State, origin: Origin) {
    if let Some(object) = state.memory.get(origin)
        && let Source::Malloc(allocated) = object.source
    {
        let size = object.size().bits();
        state.memory.free(FreedBlock {
            origin,
            address: object.address,
            capacity: object.capacity,
            size,
            allocated,
            freed: state.user_site(),
        });
    }
}

impl<'p> Machine<'p> {
    /// `None` for a size that is never granted.
    fn new_block(
        &mut self,
        state: &mut State<'p>,
        size: Value,
        align: u64,
    ) -> Step<Option<Allocation>> {
        let size = self.initialised(state, size, "a size")?;
        let size = self.settle(state, size)?;
        let is_granted = self.is_at_most(size, self.largest_block());
        // A fixed capacity leaves the sizes that are refused out with all the other large ones.
        let is_left_out = size.term().is_some() && !self.world.widens_capacity;
        match is_left_out || self.split(state, is_granted)? {
            true => self.allocation(state, size, align).map(Some),
            false => Ok(None),
        }
    }

    /// This is the caller's last chance to fork.
    fn unless_it_fails(
        &mut self,
        state: &mut State<'p>,
        block: Option<Allocation>,
    ) -> Step<Option<Allocation>> {
        // A state that begins in the user's code has no inputs with which a test could say so.
        let has_inputs = || state.thread.frames[0].code.owner != Owner::User;
        if self.world.malloc_may_fail && has_inputs() && self.is_for_the_user(state) {
            return Ok(if self.decide_by_input(state, "malloc fails")? {
                None
            } else {
                block
            });
        }
        Ok(block)
    }

    /// The C library's own allocations differ from glibc's, so their failures would not replay.
    fn is_for_the_user(&self, state: &State<'p>) -> bool {
        let called = state
            .thread
            .frames
            .iter()
            .rev()
            .take_while(|frame| frame.code.owner == Owner::Runtime)
            .last();
        called.is_none_or(|frame| {
            matches!(
                self.image.program.functions[frame.code.function]
                    .name
                    .as_str(),
                "strdup" | "strndup"
            )
        })
    }

    fn place_block(&mut self, state: &mut State<'p>, block: Option<Allocation>) -> Step<Reply> {
        let source = Source::Malloc(state.user_site());
        let is_symbolic = block
            .as_ref()
            .is_some_and(|block| block.symbolic_size.is_some());
        let is_wanted = block.is_some();
        let pointer = block.and_then(|block| state.memory.allocate(source, block));
        if let Some(pointer) = pointer
            && state.frame().code.owner == Owner::Runtime
        {
            let (allocator, operator) = self.calling_allocator(state);
            let callers = &state.thread.frames[..operator.unwrap_or(state.thread.frames.len())];
            let is_internal = callers
                .last()
                .is_some_and(|it| it.code.owner == Owner::Runtime);
            let object = state.memory.get_mut(pointer.origin()).expect("it is new");
            (object.allocator, object.is_internal) = (allocator, is_internal);
        }
        if pointer.is_none() && is_symbolic {
            // Natively it would take only its real size.
            return Err(self.lose(
                state,
                GapReason::Limit,
                "no addresses are left for a symbolic size",
            ));
        } else if pointer.is_none() && is_wanted && state.is_threaded() {
            return Err(self.lose(
                state,
                GapReason::Limit,
                "no addresses are left for this thread",
            ));
        } else if pointer.is_none() {
            self.set_errno(state, Errno::NoMemory)?;
        }
        self.reply_word(pointer.unwrap_or(Value::ZERO))
    }

    /// The live block that starts at the pointer, or `None` for a null pointer.
    fn block_to_free(&mut self, state: &mut State<'p>, pointer: Value) -> Step<Option<Origin>> {
        let pointer = self.choose_origin(state, pointer)?;
        if pointer.origin().segment().is_none() {
            let is_null = self.compare(Predicate::Eq, self.pointer_bits, pointer, Value::ZERO);
            if self.split(state, is_null)? {
                return Ok(None);
            }
        }
        let access = self.resolve(
            state,
            Access {
                pointer,
                length: Value::ZERO,
                kind: AccessKind::Free,
            },
        )?;
        let origin = access.pointer.origin();
        let is_start = match state.memory.get(origin) {
            None => return Err(Halt::fault(Fault::dead(access))),
            Some(object) if matches!(object.source, Source::Malloc(_)) => self.compare(
                Predicate::Eq,
                self.pointer_bits,
                access.pointer,
                object.pointer(),
            ),
            Some(_) => Value::ZERO,
        };
        self.require(
            state,
            is_start,
            &Fault::memory(BugKind::InvalidFree, access),
        )?;
        self.check_allocator(state, origin)?;
        self.watch_free(state, origin);
        Ok(Some(origin))
    }
}

fn define_fixed_object<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (address, size) = (arguments.word(machine, 0), arguments.word(machine, 1));
    let (address, size) = (
        machine.pin(state, address, "a fixed address")?,
        machine.pin(state, size, "the size of a fixed object")?,
    );
    let mut overlaps = false;
    state.memory.for_each_object(|object| {
        overlaps |= object.address < address.saturating_add(size) && address < object.end()
    });
    if overlaps {
        return Err(machine.lose(
            state,
            GapReason::Misuse,
            "klee_define_fixed_object over another object",
        ));
    }
    let allocation = machine.allocation(state, Value::concrete(size), 1)?;
    state.memory.allocate_at(address, allocation);
    Ok(Reply::NOTHING)
}

/// The block is then no leak, and cannot be freed.
fn mark_global<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let pointer = arguments.word(machine, 0);
    let origin = machine.choose_origin(state, pointer)?.origin();
    if let Some(object) = state
        .memory
        .get_mut(origin)
        .filter(|object| matches!(object.source, Source::Malloc(_)))
    {
        object.source = Source::Environment;
    }
    Ok(Reply::NOTHING)
}

fn copy<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
    may_overlap: bool,
) -> Step<Reply> {
    let [to, from, length] = [0, 1, 2].map(|index| arguments.word(machine, index));
    machine.copy_memory(state, to, from, length, may_overlap)?;
    machine.reply_word(to)
}

fn memset<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let (to, byte, length) = (
        arguments.word(machine, 0),
        arguments.get(machine, 1, 8),
        arguments.word(machine, 2),
    );
    machine.fill_memory(state, to, byte, length)?;
    machine.reply_word(to)
}
