//! Sees from the pointers in memory whether a call has broken the usual rules of who owns what.
//!
//! No header says which calls take an object over. But that shows: afterwards another object points to it. The
//! caller may then still use it, and may neither give it away again nor destroy it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lodestone_exec::State;
use lodestone_exec::memory::Source;
use lodestone_exec::value::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

/// The pointers in each heap block and in each of the library's variables, with their offsets.
#[derive(Default)]
pub struct Heap(FxHashMap<Origin, Vec<(u32, Origin)>>);

type Blocks = FxHashSet<Origin>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    PassesOneObjectTwice,
    /// It gives the library memory to free that is not from `malloc`, in the program that we would write.
    HasItsMemoryFreed,
    DestroysWhatIsHeld,
    /// It gives a destructor the address of a null pointer.
    DestroysNothing,
    GivesAwayWhatIsHeld,
    /// It passes an object together with one that refers to a part of it, and the call frees that part.
    FreesWhatIsShared,
    /// It uses an object that refers to what another call has freed, such as an iterator.
    UsesStaleObject,
    /// It could touch the user's files, if it ran natively.
    NamesOtherFile,
}

/// An object among a call's arguments.
#[derive(Clone, Copy)]
pub struct Passed {
    pub position: usize,
    pub block: Origin,
    pub is_const: bool,
}

impl Heap {
    pub fn of(state: &State, globals: &[Origin], word: u32) -> Heap {
        let mut heap = Heap::default();
        let mut add = |object: &lodestone_exec::memory::Object| {
            let pointers = heap.0.entry(object.origin).or_default();
            (object.contents).for_each_pointer(word, |offset, to| pointers.push((offset, to)));
        };
        state.memory.for_each_object(|object| {
            if let Source::Malloc(_) = object.source {
                add(object);
            }
        });
        globals
            .iter()
            .flat_map(|&it| state.memory.get(it))
            .for_each(add);
        heap
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, block: Origin) -> bool {
        self.0.contains_key(&block)
    }

    /// The roots, and all that they point to. That includes blocks which have been freed.
    pub fn reach(&self, roots: impl IntoIterator<Item = Origin>) -> Blocks {
        let (mut reached, mut unread) = (Blocks::default(), Vec::from_iter(roots));
        while let Some(block) = unread.pop() {
            if reached.insert(block) {
                unread.extend(self.0.get(&block).into_iter().flatten().map(|it| it.1));
            }
        }
        reached
    }

    /// Whether one of the roots, other than itself, leads to the block.
    pub fn is_held(&self, block: Origin, roots: impl Iterator<Item = Origin>) -> bool {
        self.reach(roots.filter(|&root| root != block))
            .contains(&block)
    }

    /// The places in these blocks that point to `target`.
    fn pointers_to(&self, target: Origin, blocks: &Blocks) -> impl Iterator<Item = (Origin, u32)> {
        blocks.iter().flat_map(move |&block| {
            let pointers = self.0.get(&block).into_iter().flatten();
            pointers
                .filter(move |it| it.1 == target)
                .map(move |it| (block, it.0))
        })
    }

    /// Before a call, for the objects at the positions that its function `takes_over`.
    pub fn audit_gifts(
        &self,
        passed: &[Passed],
        held: &[Origin],
        takes_over: u32,
    ) -> Result<(), Misuse> {
        let mut gifts = passed
            .iter()
            .filter(|it| takes_over >> it.position & 1 == 1);
        let is_free = |gift: &Passed| {
            let own = self.reach([gift.block]);
            !self.is_held(gift.block, held.iter().copied())
                && passed
                    .iter()
                    .all(|it| it.block == gift.block || !own.contains(&it.block))
        };
        gifts
            .all(is_free)
            .then_some(())
            .ok_or(Misuse::GivesAwayWhatIsHeld)
    }
}

/// One call, with the heap on either side of it.
pub struct Change<'a> {
    pub before: &'a Heap,
    pub after: &'a Heap,
    pub passed: &'a [Passed],
    /// The objects that the caller had before the call.
    pub held: &'a [Origin],
}

impl Change<'_> {
    /// Gives the caller's objects that the call has left stale, and notes which parameters it `takes_over`.
    pub fn audit(&self, takes_over: &AtomicU32) -> Result<Vec<Origin>, Misuse> {
        let mut stale = self.stale()?;
        for (index, &holder) in self.passed.iter().enumerate() {
            for (other, &taken) in self.passed.iter().enumerate().filter(|it| it.0 != index) {
                // A part may point back to the first argument, wherever that belongs.
                let points_back = other == 0 && self.takes(taken, holder);
                if !taken.is_const && !points_back && self.takes(holder, taken) {
                    if !self.is_free_for(holder, taken) {
                        return Err(Misuse::GivesAwayWhatIsHeld);
                    }
                    takes_over.fetch_or(u32::from(other > 0) << taken.position, Relaxed);
                }
                if index == 0 && !taken.is_const && self.consumes(holder, taken)? {
                    stale.push(taken.block);
                }
            }
        }
        Ok(stale)
    }

    /// Whether the call has freed all parts of `other`, or one that this still points to, or has moved one to `first`.
    fn consumes(&self, first: Passed, other: Passed) -> Result<bool, Misuse> {
        let (firsts, others) = (
            self.before.reach([first.block]),
            self.before.reach([other.block]),
        );
        let now = self.after.reach([first.block]);
        if firsts.contains(&other.block) || others.contains(&first.block) {
            return Ok(false);
        }
        let mut parts = self.after.reach([other.block]);
        parts.retain(|it| *it != other.block && others.contains(it) && self.before.has(*it));
        if parts
            .iter()
            .any(|it| firsts.contains(it) && !self.after.has(*it))
        {
            return Err(Misuse::FreesWhatIsShared);
        }
        let is_gone =
            |it: &Origin| !self.after.has(*it) || (now.contains(it) && !firsts.contains(it));
        let is_emptied = others.len() > 1
            && others
                .iter()
                .all(|it| *it == other.block || (self.before.has(*it) && !self.after.has(*it)));
        Ok(!now.contains(&other.block) && (is_emptied || parts.iter().any(is_gone)))
    }

    fn takes(&self, holder: Passed, taken: Passed) -> bool {
        let own = self.before.reach([taken.block]);
        let mut others = self.after.reach([holder.block]);
        others.retain(|block| !own.contains(block) || *block == holder.block);
        let earlier = Vec::from_iter(self.before.pointers_to(taken.block, &others));
        (self.after.pointers_to(taken.block, &others)).any(|place| !earlier.contains(&place))
    }

    /// Whether nothing else held it, and it did not hold its new holder.
    fn is_free_for(&self, holder: Passed, taken: Passed) -> bool {
        !self.before.reach([taken.block]).contains(&holder.block)
            && !self.before.is_held(taken.block, self.held.iter().copied())
    }

    fn stale(&self) -> Result<Vec<Origin>, Misuse> {
        let is_freed = |block: Origin| self.before.has(block) && !self.after.has(block);
        if !self.before.0.keys().any(|&block| is_freed(block)) {
            return Ok(Vec::new());
        }
        // What the call had at hand, it was the library's task to keep right.
        let survivors = self
            .passed
            .iter()
            .map(|it| it.block)
            .filter(|&it| self.after.has(it));
        let at_hand = self.before.reach(survivors);
        let mut stale = Vec::new();
        for &object in (self.held.iter()).filter(|&it| self.after.has(*it) && !at_hand.contains(it))
        {
            let mut dangling = self.after.reach([object]);
            dangling.retain(|&block| is_freed(block));
            if self.passed.iter().any(|it| dangling.contains(&it.block)) {
                return Err(Misuse::DestroysWhatIsHeld);
            }
            stale.extend((!dangling.is_empty()).then_some(object));
        }
        Ok(stale)
    }
}
