//! What the search may know of a state that is about to choose a thread.

use super::{Manner, Phase, ThreadSet};
use crate::State;
use crate::code::Site;

/// What an operation does to the object by which other threads can tell when it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    /// Accesses of several sizes may overlap, so the object is a whole aligned word.
    pub word: u64,
    pub only_reads: bool,
}

impl Use {
    /// That of starting a thread, whose number depends on the order of those operations.
    pub const SPAWN: Use = Use::at(0, false);
    /// That of a sequentially consistent fence.
    pub(super) const FENCE: Use = Use::at(8, false);

    pub(crate) const fn at(address: u64, only_reads: bool) -> Use {
        Use {
            word: address / 8,
            only_reads,
        }
    }

    pub fn conflicts_with(self, other: Use) -> bool {
        self.word == other.word && !(self.only_reads && other.only_reads)
    }
}

/// A choice at which other states have tried some of the threads.
pub struct Choice {
    /// The thread that was tried first.
    pub first: usize,
    /// The threads that could go on, and have not been tried.
    pub untried: ThreadSet,
    /// For each thread that has not ended: what its next operation uses, and where that is.
    pub next: Vec<Option<(Option<Use>, Site)>>,
    /// Whether the first thread's operation bears on every other, as an exit or an interrupt does.
    pub concerns_all: bool,
}

impl State<'_> {
    pub fn passed_choice(&self) -> Option<Choice> {
        let threads = self.concurrency.as_ref()?;
        let Phase::Passed { first } = threads.phase else {
            return None;
        };
        let next = threads.tasks.iter().enumerate();
        let exits = threads.tasks[first]
            .next
            .is_some_and(|it| it.manner == Manner::Exit);
        Some(Choice {
            first,
            untried: self.enabled().without(threads.asleep),
            next: (next.map(|(thread, task)| Some((task.next?.uses, self.site_of(thread)))))
                .collect(),
            concerns_all: exits || threads.has_handlers(),
        })
    }

    /// If it has just come to a choice: its sleeping threads, and the uses of objects since the last one.
    pub fn new_choice(&self) -> Option<(ThreadSet, &[(usize, Use)])> {
        let threads = self.concurrency.as_ref()?;
        let is_new = threads.phase == Phase::Arrived && !threads.advice.is_seen;
        is_new.then_some((threads.asleep, &threads.uses))
    }

    /// Where a thread stands in the user's code, or else the function that it will start in.
    pub(super) fn site_of(&self, thread: usize) -> Site {
        let (threads, task) = (self.tasks(), &self.tasks().tasks[thread]);
        match &task.calls {
            _ if task.next.is_some_and(|it| it.manner == Manner::Start) => Site {
                function: task.entry.0,
                pc: 0,
            },
            Some((calls, _)) if thread != threads.running => calls.user_site(),
            _ => self.user_site(),
        }
    }
}
