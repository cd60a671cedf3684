//! How a solver is set up.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::{CrossCheck, Exchange};

/// A solver's options. The switches exist to test each tier alone.
#[derive(Clone, Debug)]
pub struct Config {
    /// A program that reads SMT-LIB 2 on its standard input, and its arguments: `z3` and `-in`.
    pub smt_solver: Option<(PathBuf, Vec<String>)>,
    pub query_timeout: Option<Duration>,
    /// In bytes, for a circuit and for the SMT process. A query that needs more has no answer.
    pub max_memory: Option<u64>,
    /// Once this is set, any long query gives up within milliseconds.
    pub cancel: Arc<AtomicBool>,
    /// The same, for a reason that passes, such as a shortage of memory.
    pub pause: Arc<AtomicBool>,
    /// Answer conditions on one byte from truth tables.
    pub byte_domains: bool,
    /// Try intervals, guesses and enumeration before a complete solver.
    pub search: bool,
    /// Use the SAT solver for all that it can encode.
    pub bit_blasting: bool,
    pub quantifiers: Stages,
    /// Where several workers leave their dearest verdicts for each other.
    pub exchange: Option<Arc<Exchange>>,
    /// Put every answer to the SMT solver as well, and keep its verdicts here.
    pub cross_check: Option<Arc<CrossCheck>>,
}

/// The parts of the procedure for queries on merged paths. The answers are the same without any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stages {
    pub diagram: bool,
    pub strip: bool,
    pub duplicate: bool,
    pub repair: bool,
    /// Fall back on the SMT solver's own quantifiers.
    pub native: bool,
}

impl Default for Stages {
    fn default() -> Stages {
        Stages {
            diagram: true,
            strip: true,
            duplicate: true,
            repair: true,
            native: false,
        }
    }
}

impl Default for Config {
    fn default() -> Config {
        Config {
            smt_solver: None,
            query_timeout: None,
            max_memory: None,
            cancel: Arc::default(),
            pause: Arc::default(),
            byte_domains: true,
            search: true,
            bit_blasting: true,
            quantifiers: Stages::default(),
            exchange: None,
            cross_check: None,
        }
    }
}
