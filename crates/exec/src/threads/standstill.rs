//! How a path ends when no thread can go on: in a deadlock, or waiting for a peer that does not come.

use lodestone_cases::{BugKind, GapReason, SymbolicArguments, Topic};

use super::{Concurrency, Manner, Party, Until};
use crate::value::Value;
use crate::{Ending, Fault, Halt, Machine, State};

impl Concurrency<'_> {
    fn manner_of(&self, thread: usize) -> Option<Manner> {
        self.tasks[thread].next.map(|next| next.manner)
    }

    /// Whether some thread waits for a peer or a signal.
    pub(crate) fn has_idle_thread(&self) -> bool {
        self.live()
            .any(|it| self.manner_of(it) == Some(Manner::Idle))
    }
}

impl State<'_> {
    fn owner_awaited_by(&self, thread: usize) -> Option<usize> {
        let (word, until) = self.tasks().tasks.get(thread)?.next?.condition?;
        let owner = self
            .memory
            .try_load(word, 4)?
            .bits()
            .filter(|_| until == Until::Unowned)?;
        (owner as usize).checked_sub(1)
    }

    /// Whether it waits for a lock that nothing from outside can free: one in a cycle of owners, or whose owner has ended.
    fn is_locked_out(&self, thread: usize) -> bool {
        let threads = self.tasks();
        let has_ended = |owner: usize| threads.tasks.get(owner).is_some_and(|it| it.next.is_none());
        let owners = std::iter::successors(self.owner_awaited_by(thread), |&it| {
            self.owner_awaited_by(it)
        });
        owners
            .take(threads.tasks.len())
            .any(|owner| owner == thread || has_ended(owner))
    }
}

impl<'p> Machine<'p> {
    #[cold]
    pub(super) fn end_in_waiting(&mut self, state: &mut State<'p>) -> Halt {
        let threads = state.tasks();
        let waiting = Vec::from_iter(threads.live().filter(|&it| !threads.tasks[it].is_handler));
        let locked_out = waiting.iter().find(|&&it| state.is_locked_out(it));
        if locked_out.is_none() && threads.has_idle_thread() {
            self.note_absent_peer(state);
            return Halt::End(Ending::Exited(Value::ZERO));
        }
        // One that waits for another to end is seldom the cause.
        let cause = locked_out.or(waiting
            .iter()
            .min_by_key(|&&it| threads.manner_of(it) == Some(Manner::Join)));
        let cause = cause.copied().unwrap_or(threads.running);
        let others = waiting.into_iter().filter(|&thread| thread != cause);
        let others = others
            .map(|it| state.party(it, state.site_of(it)))
            .collect();
        if cause != threads.running {
            self.switch_to(state, cause);
        }
        self.deadlock(state, others)
    }

    pub(super) fn deadlock(&self, state: &State<'p>, others: Vec<Party>) -> Halt {
        match self.image.checks.sanitize || self.image.checks.has(BugKind::Deadlock) {
            true => Halt::fault(Fault::Deadlock(others)),
            false => self.lose(state, GapReason::Unsupported, "waiting for ever"),
        }
    }

    /// For a thread that may be left waiting on a socket, which none of the others has sent to.
    pub(crate) fn note_absent_peer(&mut self, state: &State<'p>) {
        let threads = state.tasks();
        let waits_on_socket = |thread: usize| {
            let next = threads.tasks[thread].next;
            next.is_some_and(|it| {
                it.manner == Manner::Idle && it.uses.is_some() && !state.meets(it.condition)
            })
        };
        if threads.live().any(waits_on_socket)
            && self.world.outside.watches(Topic::Network)
            && SymbolicArguments::parse(&self.world.arguments).is_ok_and(|it| it.socket.is_none())
        {
            self.assume_here(
                state,
                &Topic::Network.detail("a socket, to which no peer is taken to come"),
            );
        }
    }
}
