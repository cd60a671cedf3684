//! The pipeline of `run`, `klee`, `cover` and `resume`: load a program, explore it, and fill its folder.
//!
//! Whatever can be refused is refused before the folder is created. A result is in the folder before
//! it is shown.

mod archive;
mod checkpoints;
mod chronicle;
mod combining;
mod covering;
mod manifest;
mod plan;
mod reopening;
mod running;
mod units;

use std::path::PathBuf;
use std::time::Instant;

use lodestone_ir::Program;
use lodestone_search::{CoverOptions, Findings, Options, Progress};
use serde::{Deserialize, Serialize};

use crate::interrupt::Interrupt;
use archive::Archive;
pub use combining::Combined;
pub use covering::default_to_symbolic_inputs;
pub use plan::Plan;
pub use reopening::{Reopened, reopen};
pub use running::Presenter;
pub use units::{Unit, decode_sealed};

/// A loaded program, and the output folder that it fills.
pub struct Exploration {
    pub program: Program,
    pub options: Options,
    pub archive: Archive,
    pub clang: Option<PathBuf>,
    started: Instant,
    interrupt: Interrupt,
}

/// What a run has done, and what it has still to do.
#[derive(Serialize, Deserialize)]
pub enum Work {
    Run(Box<Progress>),
    Cover(CoverOptions, Box<Findings>),
}

/// The contents of `options.json`.
#[derive(Serialize, Deserialize)]
struct Settings {
    options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cover: Option<CoverOptions>,
}

/// The time limit is for the whole command, so loading counts.
fn start_clock(options: &mut Options, started: Instant) {
    if let Some(limit) = &mut options.resources.max_time {
        *limit = limit.saturating_sub(started.elapsed());
    }
}
