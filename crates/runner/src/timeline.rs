//! Notes when results appear during a run, for `profile.json`.

use std::time::Instant;

use lodestone_cases::{Manifest, Profile};
use lodestone_search::Options;

pub struct Timeline {
    /// Has the times and the digests of the sources, and nothing else.
    history: Profile,
    started: Instant,
    /// How long the run had gone on before this command.
    earlier_milliseconds: u64,
    covered: u64,
}

impl Timeline {
    pub fn new(manifest: &Manifest) -> Self {
        Timeline::after(Profile::at_start(manifest), 0.0, 0, 0)
    }

    /// Goes on from a run that took so many seconds, wrote so many tests and covered so much.
    pub fn after(mut history: Profile, seconds: f64, tests: usize, covered: u64) -> Self {
        let earlier_milliseconds = (seconds * 1000.0) as u64;
        let written = &mut history.written_at;
        let last = written
            .last()
            .map_or(earlier_milliseconds, |&last| last.max(earlier_milliseconds));
        written.resize(written.len().max(tests), last);
        Timeline {
            history,
            started: Instant::now(),
            earlier_milliseconds: last,
            covered,
        }
    }

    fn milliseconds(&self) -> u64 {
        self.earlier_milliseconds + self.started.elapsed().as_millis() as u64
    }

    /// A test was written.
    pub fn note_written(&mut self) {
        self.history.written_at.push(self.milliseconds());
    }

    /// `covered` is any measure that grows with the covered code.
    pub fn note_coverage(&mut self, covered: u64) {
        if covered > self.covered {
            (self.covered, self.history.last_progress_at) = (covered, Some(self.milliseconds()));
        }
    }

    pub fn history(&self) -> &Profile {
        &self.history
    }

    /// Completes the engine's profile.
    pub fn complete(&self, profile: Profile, options: &Options) -> Profile {
        Profile {
            written_at: self.history.written_at.clone(),
            last_progress_at: self.history.last_progress_at,
            workers: options.resources.jobs.get() as u32,
            merging_was_off: !options.policy.merges_loops(),
            sources: self.history.sources.clone(),
            ..profile
        }
    }
}
