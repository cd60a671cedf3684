//! Threads and interrupt handlers.
//!
//! A thread runs undisturbed from one *operation* to the next: an atomic or volatile access, or a call that
//! synchronises. What lies between two can matter to another thread only through a data race, and those are
//! looked for (`races.rs`). At each operation the state forks over the threads that can go on (`scheduler.rs`).
//! The search drops the forks that it can show to add nothing (`choice.rs`, `fingerprint.rs`).

mod accesses;
mod atomics;
mod choice;
mod clock;
mod fingerprint;
mod lifecycle;
mod races;
mod schedule;
mod scheduler;
mod set;
mod shadow;
mod standstill;

pub use choice::{Choice, Use};
pub use races::{Party, Race};
pub(crate) use set::MOST_THREADS;
pub use set::ThreadSet;

use lodestone_ir::FunctionId;
use lodestone_solver::Term;
use triomphe::Arc;

use crate::code::Site;
use crate::memory::{Digest, Share};
use crate::state::JumpPoint;
use crate::value::Value;
use crate::{State, Thread};
use clock::Clocks;
use schedule::Schedule;
use shadow::Shadows;

/// What a state has once it has a second thread or a device, or has waited for a peer.
#[derive(Clone)]
pub struct Concurrency<'p> {
    /// By number. The first is the main thread.
    tasks: Vec<Arc<Task<'p>>>,
    running: usize,
    phase: Phase,
    /// Threads whose next operation another state has taken first, and nothing since depends on.
    asleep: ThreadSet,
    schedule: Schedule,
    /// How many operations lie behind it.
    operations: u64,
    /// Where the latest one is.
    last_site: Option<Site>,
    /// How far its schedule is from the one without preemptions.
    preemptions: u32,
    interrupts_are_masked: bool,
    /// How often it has waited for something that a peer could bring.
    pub(crate) waits_for_outside: u64,
    /// The address of the main thread's latest volatile load, if there are handlers.
    last_loaded: u64,
    /// The objects that threads have used, or have come to wait for, since the last choice.
    uses: Vec<(usize, Use)>,
    clocks: Clocks,
    shadows: Shadows,
    /// It may lag behind the memory.
    digest: Option<Arc<Digest>>,
    /// Set by the search, and no part of the path.
    pub advice: Advice,
}

#[derive(Clone, Copy, Default)]
pub struct Advice {
    /// Whether the search has seen the state at this choice.
    pub is_seen: bool,
    /// Whether every thread has to be tried at this choice.
    pub tries_all: bool,
    /// These are tried before the others.
    pub preferred: ThreadSet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    /// The running thread has come to an operation, and the next step chooses who goes on.
    Arrived,
    /// The same, but other states have taken some of the threads, beginning with this one.
    Passed {
        first: usize,
    },
    /// The running thread has been chosen, and stands at its operation.
    Chosen,
}

/// A thread or an interrupt handler, as the scheduler sees it.
#[derive(Clone)]
struct Task<'p> {
    /// Absent while it runs, before it starts and after it ends. The running thread's are in the state.
    calls: Option<(Thread<'p>, Vec<JumpPoint>)>,
    /// Absent while it runs.
    share: Option<Share>,
    /// The operation that it waits at. Absent once it has ended.
    next: Option<Transition>,
    /// The function that it starts in, and its argument.
    entry: (FunctionId, Value),
    /// The addresses of its thread-local variables. There are none if it has the first thread's.
    locals: Vec<Value>,
    is_handler: bool,
}

/// An operation, and all that its thread then does up to the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Transition {
    pub manner: Manner,
    /// Absent if no other thread can tell when it happens.
    pub uses: Option<Use>,
    /// It can happen only while the `int` at this address is zero, or else only while it is not.
    pub condition: Option<(Value, Until)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Until {
    Zero,
    Set,
    /// As `Zero`, for a word that holds the number of a thread, plus one.
    Unowned,
}

/// `headers/scheduler.h` in the C runtime numbers the first ones in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Manner {
    Plain,
    /// The thread offers the others a turn.
    Yield,
    /// No thread gains by going before it, so there is no choice.
    Eager,
    /// It can also happen without its condition.
    Timed,
    /// It waits for the outside, so it is no deadlock if nothing ever comes.
    Idle,
    Join,
    Spawn,
    Start,
    Exit,
}

impl Transition {
    pub fn unconditional(manner: Manner, uses: Option<Use>) -> Self {
        Transition {
            manner,
            uses,
            condition: None,
        }
    }
}

impl<'p> Concurrency<'p> {
    fn new(start: FunctionId) -> Self {
        let main = Task {
            calls: None,
            share: None,
            next: Some(Transition::unconditional(Manner::Plain, None)),
            entry: (start, Value::ZERO),
            locals: Vec::new(),
            is_handler: false,
        };
        Concurrency {
            tasks: vec![Arc::new(main)],
            running: 0,
            phase: Phase::Running,
            asleep: ThreadSet::default(),
            schedule: Schedule::default(),
            operations: 0,
            last_site: None,
            preemptions: 0,
            interrupts_are_masked: false,
            waits_for_outside: 0,
            last_loaded: 0,
            uses: Vec::new(),
            clocks: Clocks::default(),
            shadows: Shadows::default(),
            digest: None,
            advice: Advice::default(),
        }
    }

    fn task_mut(&mut self, thread: usize) -> &mut Task<'p> {
        Arc::make_mut(&mut self.tasks[thread])
    }

    /// The threads that have not ended.
    fn live(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|&thread| self.tasks[thread].next.is_some())
    }

    pub(crate) fn has_others(&self) -> bool {
        self.live().any(|thread| thread != self.running)
    }

    /// They are added before any other thread.
    pub(crate) fn has_handlers(&self) -> bool {
        self.tasks.get(1).is_some_and(|task| task.is_handler)
    }

    pub fn operations(&self) -> u64 {
        self.operations
    }

    pub fn last_site(&self) -> Option<Site> {
        self.last_site
    }

    /// The threads that do not run, with their numbers.
    pub(crate) fn suspended(&self) -> impl Iterator<Item = (usize, &Thread<'p>)> {
        let tasks = self.tasks.iter().enumerate();
        tasks.filter_map(|(number, task)| Some((number, &task.calls.as_ref()?.0)))
    }

    /// Whether the same thread runs in both, and the others stand where they did.
    pub(crate) fn has_threads_of(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Arc<Task<'p>>, &Arc<Task<'p>>)| a.calls == b.calls;
        (self.running, self.phase, self.tasks.len())
            == (other.running, other.phase, other.tasks.len())
            && self.tasks.iter().zip(&other.tasks).all(is_same)
    }

    pub(crate) fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Self {
        let tasks = self.tasks.iter().map(|task| {
            let calls = task.calls.as_ref().map(|(thread, points)| {
                let thread = thread.map_terms(map);
                (thread, points.iter().map(|it| it.map_terms(map)).collect())
            });
            Arc::new(Task {
                calls,
                share: task.share.clone(),
                // Its addresses are concrete, as are those of the locals.
                next: task.next,
                entry: (task.entry.0, task.entry.1.map_terms(map)),
                locals: task.locals.clone(),
                is_handler: task.is_handler,
            })
        });
        Concurrency {
            tasks: tasks.collect(),
            running: self.running,
            phase: self.phase,
            asleep: self.asleep,
            schedule: self.schedule.clone(),
            operations: self.operations,
            last_site: self.last_site,
            preemptions: self.preemptions,
            interrupts_are_masked: self.interrupts_are_masked,
            waits_for_outside: self.waits_for_outside,
            last_loaded: self.last_loaded,
            uses: self.uses.clone(),
            clocks: self.clocks.clone(),
            shadows: self.shadows.map_terms(map),
            digest: None,
            advice: self.advice,
        }
    }
}

impl<'p> State<'p> {
    /// Whether it has ever had a second thread or a handler.
    #[inline]
    pub fn is_threaded(&self) -> bool {
        (self.concurrency.as_ref()).is_some_and(|it| it.tasks.len() > 1)
    }

    pub fn running_thread(&self) -> usize {
        self.concurrency.as_ref().map_or(0, |it| it.running)
    }

    #[inline]
    pub fn preemptions(&self) -> u32 {
        self.concurrency.as_ref().map_or(0, |it| it.preemptions)
    }

    /// Whether its next step chooses a thread.
    #[inline]
    pub(crate) fn is_choosing(&self) -> bool {
        (self.concurrency.as_ref())
            .is_some_and(|it| matches!(it.phase, Phase::Arrived | Phase::Passed { .. }))
    }

    pub(crate) fn are_interrupts_masked(&self) -> bool {
        (self.concurrency.as_ref()).is_some_and(|it| it.interrupts_are_masked)
    }

    /// The running thread's address of a thread-local variable, unless it has the first thread's.
    pub(crate) fn thread_local(&self, index: u32) -> Option<Value> {
        let threads = self.concurrency.as_ref()?;
        let locals = &threads.tasks[threads.running].locals;
        locals.get(index as usize).copied()
    }

    pub(crate) fn make_concurrent(&mut self) -> &mut Concurrency<'p> {
        let start = self.thread.frames[0].code.function;
        (self.concurrency).get_or_insert_with(|| Box::new(Concurrency::new(start)))
    }

    fn tasks(&self) -> &Concurrency<'p> {
        self.concurrency.as_ref().expect("the caller has checked")
    }

    fn tasks_mut(&mut self) -> &mut Concurrency<'p> {
        self.concurrency.as_mut().expect("the caller has checked")
    }
}
