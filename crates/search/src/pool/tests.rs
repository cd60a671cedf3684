//! The pool, with a strategy that only counts.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;

use lodestone_cases::Stop;

use super::*;
use crate::Resources;

/// Each piece of work is a number of turns. It hands them out in phases.
struct Counting {
    phases: Mutex<Vec<Vec<u64>>>,
    /// The turns that each checkpoint found, done or not.
    checkpoints: Mutex<Vec<u64>>,
    freed: AtomicU64,
}

struct Counter<'p> {
    strategy: &'p Counting,
    left: u64,
    done: u64,
}

impl<'p> Strategy<'p> for Counting {
    type Work = u64;
    type Inventory = u64;
    type Worker = Counter<'p>;

    fn worker(&'p self, _: usize, _: Sender) -> Counter<'p> {
        Counter {
            strategy: self,
            left: 0,
            done: 0,
        }
    }

    fn more_work(&self) -> Vec<u64> {
        self.phases.lock().unwrap().pop().unwrap_or_default()
    }

    fn checkpoint(&self, inventories: Vec<u64>, waiting: &[u64]) -> Checkpoint {
        let phases = self.phases.lock().unwrap();
        let all = inventories
            .iter()
            .chain(waiting)
            .chain(phases.iter().flatten());
        self.checkpoints.lock().unwrap().push(all.sum());
        Checkpoint::Exhaustive(Box::default())
    }

    fn status(&self, totals: Totals) -> Status {
        Status {
            totals,
            ..Status::default()
        }
    }
}

impl Worker for Counter<'_> {
    type Work = u64;
    type Inventory = u64;

    fn is_idle(&self) -> bool {
        self.left == 0
    }

    fn take_turn(&mut self, _: &WorkQueue<u64>) -> Result<(), Error> {
        (self.left, self.done) = (self.left - 1, self.done + 1);
        Ok(())
    }

    fn accept(&mut self, work: u64) {
        self.left += work;
    }

    fn give_away(&mut self) -> Option<u64> {
        let half = self.left / 2;
        self.left -= half;
        (half > 0).then_some(half)
    }

    fn free_memory(&mut self, _: &WorkQueue<u64>) {
        self.strategy
            .freed
            .fetch_add(std::mem::take(&mut self.left), Relaxed);
    }

    fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        totals.paths.completed = self.done;
        totals
    }

    fn inventory(&mut self) -> u64 {
        self.done + self.left
    }

    fn finish(mut self) -> Result<(Totals, u64), Error> {
        Ok((self.totals(), self.inventory()))
    }
}

const ENDLESS: u64 = 1 << 60;

fn counting(phases: &[&[u64]]) -> Counting {
    Counting {
        phases: Mutex::new(phases.iter().map(|phase| phase.to_vec()).collect()),
        checkpoints: Mutex::default(),
        freed: AtomicU64::new(0),
    }
}

fn monitor(resources: Resources) -> Monitor {
    let jobs = NonZeroUsize::new(3).unwrap();
    Monitor::new(Resources { jobs, ..resources }, Instant::now())
}

#[test]
fn all_the_work_of_every_phase_is_done_once() {
    let strategy = counting(&[&[100_000], &[1, 2, 3, 4], &[50_000, 7]]);
    let monitor = monitor(Resources::default());
    let (totals, _) = run(&monitor, &strategy, &mut |_: &Status| None).unwrap();
    assert_eq!(
        (totals.paths.completed, monitor.stop_reason()),
        (150_017, None)
    );
}

#[test]
fn a_checkpoint_and_a_stop_account_for_all_the_work() {
    let strategy = counting(&[&[ENDLESS]]);
    let monitor = monitor(Resources {
        checkpoints: Checkpoints::Every(Duration::from_millis(1)),
        ..Resources::default()
    });
    let mut observer =
        |_: &Status| (strategy.checkpoints.lock().unwrap().len() >= 3).then_some(Stop::Interrupted);
    let (_, inventories) = run(&monitor, &strategy, &mut observer).unwrap();
    assert_eq!(inventories.iter().sum::<u64>(), ENDLESS);
    assert!((strategy.checkpoints.lock().unwrap().iter()).all(|&all| all == ENDLESS));
    assert_eq!(monitor.stop_reason(), Some(Stop::Interrupted));
}

#[test]
fn the_time_limit_ends_endless_work() {
    let monitor = monitor(Resources {
        max_time: Some(Duration::from_millis(20)),
        ..Resources::default()
    });
    run(&monitor, &counting(&[&[ENDLESS]]), &mut |_: &Status| None).unwrap();
    assert_eq!(monitor.stop_reason(), Some(Stop::Time));
}

#[test]
fn a_memory_limit_that_cannot_be_met_ends_the_search() {
    let strategy = counting(&[&[ENDLESS], &[ENDLESS]]);
    let monitor = monitor(Resources {
        max_memory: Some(1),
        ..Resources::default()
    });
    let (totals, _) = run(&monitor, &strategy, &mut |_: &Status| None).unwrap();
    assert_eq!(
        totals.paths.completed + strategy.freed.load(Relaxed),
        2 * ENDLESS
    );
}
