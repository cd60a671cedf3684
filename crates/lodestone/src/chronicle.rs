//! Notes when results appear during a run, for `profile.json`.

use std::time::Instant;

use lodestone_cases::{Profile, SourceDigest};
use lodestone_engine::Options;
use lodestone_ir::Program;

pub struct Chronicle {
    started: Instant,
    sources: Vec<SourceDigest>,
    written_at: Vec<u64>,
    covered: u64,
    last_progress_at: Option<u64>,
}

impl Chronicle {
    pub fn new(program: &Program) -> Self {
        Chronicle {
            sources: lodestone_report::source_digests(program),
            started: Instant::now(),
            written_at: Vec::new(),
            covered: 0,
            last_progress_at: None,
        }
    }

    fn milliseconds(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// A test or a case was written.
    pub fn note_written(&mut self) {
        self.written_at.push(self.milliseconds());
    }

    /// `covered` is any measure that grows with the covered code.
    pub fn note_coverage(&mut self, covered: u64) {
        if covered > self.covered {
            (self.covered, self.last_progress_at) = (covered, Some(self.milliseconds()));
        }
    }

    /// Completes the engine's profile.
    pub fn finish(self, profile: Profile, options: &Options) -> Profile {
        Profile {
            written_at: self.written_at,
            last_progress_at: self.last_progress_at,
            workers: options.jobs.get() as u32,
            merging_was_off: !options.merges_loops(),
            sources: self.sources,
            ..profile
        }
    }
}
