//! A path's memory: its live objects, and what is remembered of the freed ones.
//!
//! Cloning it copies a few words. Nothing here asks the solver: the interpreter decides which object
//! an access is to, and proves it in bounds, before it reads or writes.

mod arena;
mod compare;
mod contents;
mod digest;
mod indexed;
mod layout;
mod object;
mod page;
mod quick;
mod radix;
mod shares;
mod tlb;

pub use arena::Arena;
pub use contents::Contents;
pub use digest::Digest;
pub use indexed::{Index, MAX_SPLIT_BYTES};
pub use layout::{Layout, NULL_PAGE};
pub use object::{Allocator, Guard, MAX_OBJECT_SIZE, Object, Source};
pub(crate) use page::{POINTER_ALIGN, Page};
pub use shares::Share;
pub(crate) use tlb::{ENTRIES as TLB_ENTRIES, Entry as TlbEntry, GRANULE, Tlb};

use lodestone_solver::{Roots, Term};

use crate::code::Site;
use crate::value::{Origin, Segment, Value};
use quick::Loan;
use radix::Radix;

/// What uninitialised memory reads as. Native replay fills it with the same byte.
pub const UNINITIALISED_BYTE: u8 = 0xAB;

/// So many of the first frees are remembered, and so many of the latest. A use after an older one is
/// still found, but its report cannot say where the block was allocated and freed.
const FREED_BLOCKS_KEPT: u64 = 1 << 16;

/// The part of memory that no path can change.
#[derive(Debug)]
pub struct Fixed {
    pub layout: Layout,
    pub constants: Arena,
}

#[derive(Clone, Debug)]
pub struct Memory<'p> {
    fixed: &'p Fixed,
    /// Indexed by `Segment`.
    arenas: [Arena; 3],
    /// Whose share of the addresses is in use, once there are several threads.
    thread: Option<u8>,
    stack_allocations: u64,
    heap_allocations: u64,
    freed: Radix<FreedBlock>,
    frees: u64,
    loan: Loan,
}

/// The positions of a thread's stack objects. The objects are in memory, where pointers can reach them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    /// That of the next one.
    depth: u32,
    end: u32,
}

/// The first thread's.
impl Default for Stack {
    fn default() -> Stack {
        Stack {
            depth: 0,
            end: 1 << 20,
        }
    }
}

impl Stack {
    #[inline]
    pub fn depth(self) -> u32 {
        self.depth
    }
}

/// A heap block that was freed.
#[derive(Clone, Debug)]
pub struct FreedBlock {
    pub origin: Origin,
    pub address: u64,
    pub capacity: u32,
    /// Unless it was symbolic.
    pub size: Option<u64>,
    pub allocated: Site,
    pub freed: Site,
}

/// An object that is yet to be given its place.
pub struct Allocation {
    /// The size, or for a symbolic size the most that it can be.
    pub capacity: u64,
    pub symbolic_size: Option<Term>,
    pub align: u64,
    pub contents: Contents,
}

impl Allocation {
    pub fn fixed(size: u64, align: u64, contents: Contents) -> Allocation {
        Allocation {
            capacity: size,
            symbolic_size: None,
            align,
            contents,
        }
    }

    pub(crate) fn place(self, origin: Origin, address: u64, source: Source) -> Object {
        Object {
            origin,
            address,
            capacity: self.capacity.min(MAX_OBJECT_SIZE) as u32,
            excess: self.capacity.saturating_sub(MAX_OBJECT_SIZE),
            alignment: self.align.max(arena::LEAST_ALIGN).ilog2() as u8,
            guard: Guard::None,
            allocator: Allocator::Malloc,
            is_internal: false,
            protections: None,
            symbolic_size: self.symbolic_size,
            symbolic_end: None,
            source,
            contents: self.contents,
        }
    }
}

impl<'p> Memory<'p> {
    pub fn new(fixed: &'p Fixed, globals: Arena) -> Self {
        let arenas = [
            globals,
            Arena::new(&fixed.layout.stack),
            Arena::new(&fixed.layout.heap),
        ];
        Memory {
            fixed,
            arenas,
            thread: None,
            stack_allocations: 0,
            heap_allocations: 0,
            freed: Radix::default(),
            frees: 0,
            loan: Loan::default(),
        }
    }

    #[inline(always)]
    fn arena(&self, segment: Segment) -> &Arena {
        self.arenas
            .get(segment as usize)
            .unwrap_or(&self.fixed.constants)
    }

    /// The object, if it is alive.
    #[inline(always)]
    pub fn get(&self, origin: Origin) -> Option<&Object> {
        self.arena(origin.segment()?)
            .objects
            .get(origin.index())
            .filter(|object| object.origin == origin)
    }

    /// The object, if it is alive and can be written.
    #[inline(always)]
    pub fn get_mut(&mut self, origin: Origin) -> Option<&mut Object> {
        let arena = self.arenas.get_mut(origin.segment()? as usize)?;
        self.loan.disturb(|| arena.objects.get(origin.index()));
        arena
            .objects
            .get_mut(origin.index())
            .filter(|object| object.origin == origin)
    }

    fn all_arenas(&self) -> impl Iterator<Item = &Arena> {
        self.arenas.iter().chain([&self.fixed.constants])
    }

    /// The live object that holds `address`, or ends at it.
    pub fn at(&self, address: u64) -> Option<&Object> {
        self.all_arenas().find_map(|arena| arena.at(address))
    }

    pub fn for_each_object<'a>(&'a self, mut visit: impl FnMut(&'a Object)) {
        for arena in self.all_arenas() {
            arena.objects.for_each(|_, object| visit(object));
        }
    }

    /// Whether an address that no live object holds was handed out for the stack. The gaps after live
    /// objects were not.
    pub(crate) fn was_on_stack(&self, address: u64) -> bool {
        let (arena, extent) = (self.arena(Segment::Stack), &self.fixed.layout.stack);
        let mut is_beside_live = false;
        arena.objects.for_each(|_, object| {
            is_beside_live |=
                (object.address - extent.gap / 2..object.end() + extent.gap / 2).contains(&address);
        });
        extent.addresses.contains(&address)
            && (address < arena.free.start || !arena.ordered || self.thread.is_some())
            && !is_beside_live
    }

    /// Where the next object's uninitialised bytes start in the numbering of all such bytes.
    pub(crate) fn fresh_uninitialised(&self) -> u32 {
        ((self.stack_allocations + self.heap_allocations + 1) as u32).wrapping_mul(0x9E37_79B1)
    }

    /// Leaves addresses unused, so that later stack and heap objects differ in every byte of theirs.
    pub fn move_on(&mut self) {
        let distance = 0x0357_9BD0_1350 >> ((64 - self.fixed.layout.pointer_bits) / 2);
        for segment in [Segment::Stack, Segment::Heap] {
            self.arenas[segment as usize].free.start += distance;
        }
    }

    pub fn stack_object(&self, position: u32) -> Option<&Object> {
        self.arena(Segment::Stack).objects.get(position.into())
    }

    /// Gives `None` when the stack is full.
    pub fn push(
        &mut self,
        stack: &mut Stack,
        variable: u32,
        allocation: Allocation,
    ) -> Option<Value> {
        if stack.depth == stack.end {
            return None;
        }
        let arena = &mut self.arenas[Segment::Stack as usize];
        let address = arena.reserve(
            &self.fixed.layout.stack,
            self.thread,
            allocation.capacity,
            allocation.align,
        )?;
        let origin = Origin::stack(stack.depth, variable, self.stack_allocations);
        arena.define(allocation.place(origin, address, Source::Stack));
        stack.depth += 1;
        self.stack_allocations += 1;
        Some(Value::pointer(address, origin))
    }

    #[inline]
    pub(crate) fn pop_to(&mut self, stack: &mut Stack, depth: u32) {
        while stack.depth > depth {
            stack.depth -= 1;
            self.remove(Segment::Stack, stack.depth.into());
        }
    }

    fn remove(&mut self, segment: Segment, index: u64) {
        let objects = &mut self.arenas[segment as usize].objects;
        self.loan.disturb(|| objects.get(index));
        objects.remove(index);
    }

    /// Gives `None` when no address is left.
    pub fn allocate(&mut self, source: Source, allocation: Allocation) -> Option<Value> {
        let arena = &mut self.arenas[Segment::Heap as usize];
        let address = arena.reserve(
            &self.fixed.layout.heap,
            self.thread,
            allocation.capacity,
            allocation.align,
        )?;
        Some(self.add_to_heap(address, source, allocation))
    }

    /// Puts an object at an address of the program's choice.
    pub(crate) fn allocate_at(&mut self, address: u64, allocation: Allocation) -> Value {
        self.arenas[Segment::Heap as usize].ordered = false;
        self.add_to_heap(address, Source::Environment, allocation)
    }

    fn add_to_heap(&mut self, address: u64, source: Source, allocation: Allocation) -> Value {
        let origin = Origin::object(Segment::Heap, self.heap_allocations);
        self.heap_allocations += 1;
        self.arenas[Segment::Heap as usize].define(allocation.place(origin, address, source));
        Value::pointer(address, origin)
    }

    pub fn free(&mut self, block: FreedBlock) {
        self.remove(Segment::Heap, block.origin.index());
        let slot = if self.frees < FREED_BLOCKS_KEPT {
            self.frees
        } else {
            FREED_BLOCKS_KEPT + self.frees % FREED_BLOCKS_KEPT
        };
        self.freed.insert(slot, block);
        self.frees += 1;
    }

    /// The youngest remembered block that passes the test.
    pub fn freed_block(&self, test: impl Fn(&FreedBlock) -> bool) -> Option<&FreedBlock> {
        let mut found: Option<&FreedBlock> = None;
        self.freed.for_each(|_, block| {
            if test(block) && found.is_none_or(|other| other.origin.index() < block.origin.index())
            {
                found = Some(block);
            }
        });
        found
    }

    /// Adds its terms. What it shares with the memories added before is not walked again.
    pub(crate) fn add_terms_to(&self, roots: &mut Roots) {
        for arena in &self.arenas {
            arena
                .objects
                .walk(roots, Roots::is_new, &mut |roots, _, object| {
                    object
                        .symbolic_size
                        .into_iter()
                        .chain(object.symbolic_end)
                        .for_each(|size| roots.add(size));
                    object.contents.add_terms_to(roots);
                });
        }
    }

    /// A copy with its terms replaced. It shares no object with `self`, so that two workers do not
    /// contend for reference counts.
    pub fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Self {
        let arenas = self.arenas.each_ref().map(|arena| Arena {
            objects: arena.objects.map(|object| Some(object.map_terms(map))),
            free: arena.free.clone(),
            ordered: arena.ordered,
        });
        Memory {
            fixed: self.fixed,
            arenas,
            thread: self.thread,
            stack_allocations: self.stack_allocations,
            heap_allocations: self.heap_allocations,
            freed: self.freed.map(|_| None),
            frees: self.frees,
            loan: Loan::default(),
        }
    }
}
