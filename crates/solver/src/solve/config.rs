//! How a solver is set up, and what makes it give up on a query.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A solver's options. The switches exist to test each tier alone.
#[derive(Clone, Debug)]
pub struct Config {
    /// A program that reads SMT-LIB 2 on its standard input, and its arguments: `z3` and `-in`.
    pub smt_solver: Option<(PathBuf, Vec<String>)>,
    pub query_timeout: Option<Duration>,
    /// Once this is set, any long query gives up within milliseconds.
    pub cancel: Arc<AtomicBool>,
    /// Answer conditions on one byte from truth tables.
    pub byte_domains: bool,
    /// Try intervals, guesses and enumeration before a complete solver.
    pub search: bool,
    /// Use the SAT solver for all that it can encode.
    pub bit_blasting: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            smt_solver: None,
            query_timeout: None,
            cancel: Arc::default(),
            byte_domains: true,
            search: true,
            bit_blasting: true,
        }
    }
}

/// Why a query has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("timed out")]
    TimedOut,
    #[error("was interrupted")]
    Cancelled,
    #[error("is too large to encode for the SAT solver")]
    TooLarge,
    #[error("needs an SMT solver such as z3, and none was found")]
    NeedsSmt,
    #[error("failed in the SAT solver: {0}")]
    Sat(String),
    #[error("failed in the SMT solver, which {0}")]
    Smt(String),
    #[error("got a model that does not satisfy it")]
    WrongModel,
}

/// When one query must end.
#[derive(Clone)]
pub(crate) struct Deadline {
    time: Option<Instant>,
    cancel: Arc<AtomicBool>,
}

impl Deadline {
    pub fn new(config: &Config) -> Deadline {
        let time = config
            .query_timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        Deadline {
            time,
            cancel: config.cancel.clone(),
        }
    }

    pub fn check(&self) -> Result<(), Failure> {
        if self.cancel.load(Ordering::Relaxed) {
            Err(Failure::Cancelled)
        } else if self.time.is_some_and(|time| Instant::now() >= time) {
            Err(Failure::TimedOut)
        } else {
            Ok(())
        }
    }
}
