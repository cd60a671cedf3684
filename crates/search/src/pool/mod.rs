//! The workers of a search, and all that every search needs of them: sharing work, keeping the limits,
//! taking checkpoints, and passing results to the observer.
//!
//! A search is a `Strategy`. Its workers do their work in short turns, and this module does the rest
//! between two turns. So no strategy can lack one of the safeguards.

mod barrier;
mod monitor;
mod pace;
mod queue;
mod session;

pub use monitor::Monitor;
pub use pace::Checkpoints;
pub use queue::WorkQueue;
pub use session::Session;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{Checkpoint, Error, Event, Observer, Status, Totals};
use barrier::Barrier;
use pace::Pace;
use queue::Waited;

const TICK: Duration = Duration::from_millis(50);
const WAIT_FOR_ROOM: Duration = Duration::from_micros(200);

/// Workers wait when the observer is this many results behind.
const EVENT_BACKLOG: usize = 256;

const WORKER_STACK: usize = 64 << 20;

/// What the workers of one kind of search share.
pub trait Strategy<'p>: Sync {
    /// What passes between workers.
    type Work: Send;
    /// One worker's part of a checkpoint.
    type Inventory: Send;
    type Worker: Worker<Work = Self::Work, Inventory = Self::Inventory>;

    /// Called on the worker's own thread.
    fn worker(&'p self, index: usize, sender: Sender) -> Self::Worker;

    /// Called when every worker is idle and no work is left. Without more, the search is over.
    fn more_work(&self) -> Vec<Self::Work> {
        Vec::new()
    }

    /// No worker runs meanwhile. `waiting` is the work that none of them has.
    fn checkpoint(&self, inventories: Vec<Self::Inventory>, waiting: &[Self::Work]) -> Checkpoint;

    /// `totals` are the sum of the workers'.
    fn status(&self, totals: Totals) -> Status;
}

pub trait Worker {
    type Work;
    type Inventory;

    fn is_idle(&self) -> bool;

    /// Does a few milliseconds of work, or one long query. That must heed the monitor's signals.
    fn take_turn(&mut self, queue: &WorkQueue<Self::Work>) -> Result<(), Error>;

    fn accept(&mut self, work: Self::Work);

    /// Part of its work, for a worker that has none.
    fn give_away(&mut self) -> Option<Self::Work> {
        None
    }

    /// Frees all the memory that it can. If it is asked again and again, it must come to be idle.
    fn free_memory(&mut self, queue: &WorkQueue<Self::Work>);

    fn totals(&self) -> Totals;

    fn inventory(&mut self) -> Self::Inventory;

    /// Its last totals and inventory. It may still send results, until the monitor's grace is over.
    fn finish(self) -> Result<(Totals, Self::Inventory), Error>;
}

/// A worker's way to the observer.
#[derive(Clone)]
pub struct Sender(SyncSender<Message>);

enum Message {
    Event(Event),
    /// The barrier has opened, after holding the workers up for so long.
    BarrierOpened(Option<Checkpoint>, Duration),
}

impl Sender {
    pub fn send(&self, event: Event) {
        self.deliver(Message::Event(event));
    }

    fn deliver(&self, message: Message) {
        // Nobody listens only when the observer has panicked, and then the search is being stopped.
        _ = self.0.send(message);
    }
}

/// Runs a search until it has no work left or is stopped. Gives the sum of the workers' totals, and
/// their last inventories.
pub fn run<'p, S: Strategy<'p>>(
    monitor: &Monitor,
    strategy: &'p S,
    observer: &mut dyn Observer,
) -> Result<(Totals, Vec<S::Inventory>), Error> {
    let jobs = monitor.resources.jobs.get();
    let pool = Pool {
        monitor,
        strategy,
        queue: WorkQueue::new(jobs),
        barrier: Barrier::new(jobs),
        totals: (0..jobs).map(|_| Mutex::default()).collect(),
    };
    let inventories = std::thread::scope(|scope| {
        let pool = &pool;
        let (sender, messages) = sync_channel(EVENT_BACKLOG);
        let keeper = std::thread::Builder::new()
            .name("resource monitor".into())
            .spawn_scoped(scope, || monitor.keep_limits(|| pool.queue.rouse()))
            .map_err(Error::Thread)?;
        // Whatever goes wrong from here on, the threads must end for the scope to.
        let _end_the_threads = OnDrop(|| {
            pool.halt();
            monitor.retire();
            keeper.thread().unpark();
        });
        let mut workers = Vec::new();
        for index in 0..jobs {
            let sender = Sender(sender.clone());
            let thread = std::thread::Builder::new()
                .name(format!("worker {index}"))
                .stack_size(WORKER_STACK);
            let worker = thread.spawn_scoped(scope, move || pool.work(index, sender));
            workers.push(worker.map_err(Error::Thread)?);
        }
        drop(sender);
        pool.observe(messages, observer);
        let joined = workers
            .into_iter()
            .map(|worker| (worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.collect::<Result<Vec<_>, _>>()
    })?;
    Ok((pool.totals(), inventories))
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)()
    }
}

struct Pool<'a, 'p, S: Strategy<'p>> {
    monitor: &'a Monitor,
    strategy: &'p S,
    queue: WorkQueue<S::Work>,
    barrier: Barrier<S::Inventory>,
    /// Each worker's latest.
    totals: Vec<Mutex<Totals>>,
}

impl<'p, S: Strategy<'p>> Pool<'_, 'p, S> {
    fn halt(&self) {
        self.monitor.signals.stop.store(true, Relaxed);
        self.queue.close();
    }

    fn work(&self, index: usize, sender: Sender) -> Result<S::Inventory, Error> {
        // A thread that leaves, for whatever reason, must not leave the others waiting for it.
        let halt = OnDrop(|| self.halt());
        let mut worker = self.strategy.worker(index, sender.clone());
        let (signals, mut alarms, mut ticks) = (&self.monitor.signals, 0, 0);
        loop {
            if self.monitor.alarms() != alarms || signals.is_out_of_memory() {
                self.make_room(&mut worker, &mut alarms);
            }
            if signals.is_stopping() {
                break;
            }
            if self.barrier.is_called() {
                self.attend_barrier(&mut worker, &sender);
            }
            if self.queue.is_hungry()
                && let Some(work) = worker.give_away()
            {
                self.queue.put(work);
            }
            let is_idle = worker.is_idle();
            if is_idle || signals.ticks() != ticks {
                ticks = signals.ticks();
                self.publish(index, worker.totals());
            }
            if !is_idle {
                worker.take_turn(&self.queue)?;
                continue;
            }
            let is_wanted = || self.monitor.alarms() != alarms || self.barrier.is_called();
            match (self.queue).take(index, is_wanted, || self.strategy.more_work()) {
                Waited::Work(work) => worker.accept(work),
                Waited::Roused => {}
                Waited::SearchIsOver => break,
            }
        }
        drop(halt);
        while let Some(work) = self.queue.take_leftover() {
            worker.accept(work);
        }
        let (totals, inventory) = worker.finish()?;
        self.publish(index, totals);
        Ok(inventory)
    }

    /// Answers the monitor's alarms, and waits while memory has run out.
    #[cold]
    fn make_room(&self, worker: &mut S::Worker, answered: &mut u64) {
        let (monitor, signals) = (self.monitor, &self.monitor.signals);
        while !signals.is_stopping() {
            if monitor.alarms() != *answered {
                *answered += 1;
                let was_interrupted = signals.is_out_of_memory();
                (monitor.resources.release_memory)();
                // An operation that was interrupted has freed its memory, but will need it again.
                if was_interrupted || !monitor.finds_room() {
                    tracing::debug!(was_interrupted, "a worker frees its memory");
                    worker.free_memory(&self.queue);
                    (monitor.resources.release_memory)();
                }
                monitor.answer();
            } else if signals.is_out_of_memory() && !worker.is_idle() {
                std::thread::sleep(WAIT_FOR_ROOM);
                continue;
            }
            if worker.is_idle() || !signals.is_out_of_memory() {
                return;
            }
        }
    }

    #[cold]
    fn attend_barrier(&self, worker: &mut S::Worker, sender: &Sender) {
        let began = Instant::now();
        let gives_up = || self.monitor.signals.interrupts();
        self.barrier
            .attend(worker.inventory(), gives_up, |inventories| {
                let checkpoint = inventories.map(|inventories| {
                    (self.queue).inspect(|waiting| self.strategy.checkpoint(inventories, waiting))
                });
                tracing::debug!(
                    is_taken = checkpoint.is_some(),
                    "the checkpoint barrier opens"
                );
                // Sent before any worker goes on, so it follows exactly the results that it accounts for.
                sender.deliver(Message::BarrierOpened(checkpoint, began.elapsed()));
            });
    }

    fn publish(&self, index: usize, totals: Totals) {
        *(self.totals[index].lock()).unwrap_or_else(PoisonError::into_inner) = totals;
    }

    fn totals(&self) -> Totals {
        let mut sum = Totals::default();
        for totals in &self.totals {
            sum.add(&totals.lock().unwrap_or_else(PoisonError::into_inner));
        }
        sum
    }

    /// Talks to the observer until every worker has ended.
    fn observe(&self, messages: Receiver<Message>, observer: &mut dyn Observer) {
        let (mut next_tick, mut pace) = (
            Instant::now(),
            Pace::new(self.monitor.resources.checkpoints),
        );
        loop {
            if pace.is_due() {
                self.barrier.call();
                self.queue.rouse();
            }
            let now = Instant::now();
            if now >= next_tick {
                next_tick = now + TICK;
                self.monitor.signals.clock.fetch_add(1, Relaxed);
                if let Some(reason) = observer.progress(&self.strategy.status(self.totals())) {
                    self.monitor.stop(reason);
                }
            }
            let until = pace.next().map_or(next_tick, |due| due.min(next_tick));
            match messages.recv_timeout(until.saturating_duration_since(now)) {
                Ok(Message::Event(event)) => observer.event(event),
                Ok(Message::BarrierOpened(checkpoint, delay)) => {
                    let began = Instant::now();
                    if let Some(checkpoint) = checkpoint {
                        observer.event(Event::Checkpoint(checkpoint));
                    }
                    pace.plan(delay + began.elapsed());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

#[cfg(test)]
mod tests;
