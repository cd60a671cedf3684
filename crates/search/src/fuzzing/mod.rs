//! Fuzzing beside the exhaustive search.
//!
//! Each worker has a fuzzer, and all share one corpus. The fuzzers get the solver's models (`models.rs`), and
//! the solver takes the branches that they cannot (`flip.rs`). Nothing that a fuzzer finds counts until the
//! interpreter has run it (`judge.rs`). No path is counted or left out here, so fuzzing has no bearing on "complete".

mod campaign;
mod division;
pub mod flip;
mod judge;
mod models;

pub use campaign::Campaign;
pub use division::{Activity, Division, History};
pub use models::Models;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lodestone_cases::Input;
use lodestone_fuzzer::{self as fuzzer, Target};
use serde_bytes::ByteBuf;

use crate::pool::Session;

/// A stream, after the worker that found it.
type SharedEntry = (Option<usize>, Arc<[u8]>);

/// What the workers' fuzzers share.
pub struct Fuzzing<'p> {
    session: &'p Session<'p>,
    /// Made when the first fuzzer starts. `None` if that failed.
    target: OnceLock<Option<Target<'p>>>,
    corpus: Mutex<Vec<SharedEntry>>,
    /// A number that differs between the parts of a run, and each time that it is resumed.
    earlier: u64,
    /// How many of the user's seeds some fuzzer has taken.
    seeds_taken: AtomicUsize,
    has_failed: AtomicBool,
}

impl<'p> Fuzzing<'p> {
    /// `corpus` is that of an earlier run.
    pub fn new(session: &'p Session<'p>, corpus: Vec<ByteBuf>, earlier: u64) -> Self {
        Fuzzing {
            session,
            target: OnceLock::new(),
            corpus: Mutex::new(
                corpus
                    .into_iter()
                    .map(|stream| (None, stream[..].into()))
                    .collect(),
            ),
            earlier,
            seeds_taken: AtomicUsize::new(0),
            has_failed: AtomicBool::new(false),
        }
    }

    pub fn streams(&self) -> Vec<ByteBuf> {
        self.corpus()
            .iter()
            .map(|(_, stream)| stream.to_vec().into())
            .collect()
    }

    pub fn is_first_failure(&self) -> bool {
        !self.has_failed.swap(true, Relaxed)
    }

    /// Only the first caller gets the error.
    fn target(&self) -> fuzzer::Result<Option<&Target<'p>>> {
        let (session, mut failure) = (self.session, None);
        let target = self.target.get_or_init(|| {
            let memory = session.monitor.memory_for_one();
            let target = Target::new(&session.image, &session.options.world, memory);
            target.map_err(|error| failure = Some(error)).ok()
        });
        failure.map_or(Ok(target.as_ref()), Err)
    }

    fn corpus(&self) -> MutexGuard<'_, Vec<SharedEntry>> {
        self.corpus.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_seed(&self) -> Option<&'p [Input]> {
        let seeds = &self.session.options.policy.seed_tests;
        let is_left = self.seeds_taken.load(Relaxed) < seeds.len();
        Some(seeds.get(is_left.then(|| self.seeds_taken.fetch_add(1, Relaxed))?)?)
    }
}
