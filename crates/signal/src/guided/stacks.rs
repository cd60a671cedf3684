//! The call stacks of all hypotheses, as one tree. Equal stacks have equal numbers.

use rustc_hash::FxHashMap;

/// The stack of which nothing is known, as at the start or after a jump. It is below every other.
pub(super) const UNSEEN: u32 = 0;
const FEWEST_TO_COLLECT: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Stacks {
    /// For each stack but `UNSEEN`, the one below it and the junction to return to.
    tops: Vec<(u32, u32)>,
    numbers: FxHashMap<(u32, u32), u32>,
    kept: usize,
}

impl Stacks {
    pub fn push(&mut self, below: u32, junction: u32) -> u32 {
        *self.numbers.entry((below, junction)).or_insert_with(|| {
            self.tops.push((below, junction));
            self.tops.len() as u32
        })
    }

    pub fn pop(&self, stack: u32) -> Option<(u32, u32)> {
        Some(self.tops[stack.checked_sub(1)? as usize])
    }

    /// Once there are many stacks, drops those that are not in use, and renumbers the rest.
    pub fn collect<'a>(&mut self, in_use: impl Iterator<Item = &'a mut u32>) {
        if self.tops.len() < FEWEST_TO_COLLECT + 2 * self.kept {
            return;
        }
        let old = std::mem::take(self);
        let mut renumbered = FxHashMap::from_iter([(UNSEEN, UNSEEN)]);
        for stack in in_use {
            let (mut missing, mut at) = (Vec::new(), *stack);
            while let (false, Some((below, junction))) = (renumbered.contains_key(&at), old.pop(at))
            {
                missing.push((at, below, junction));
                at = below;
            }
            for (at, below, junction) in missing.into_iter().rev() {
                renumbered.insert(at, self.push(renumbered[&below], junction));
            }
            *stack = renumbered[stack];
        }
        self.kept = self.tops.len();
    }
}
