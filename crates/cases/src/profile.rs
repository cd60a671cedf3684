//! `profile.json`: where a run's time and paths went.
//!
//! It holds whatever differs from one run to the next, and nothing that a result depends on.

use serde::{Deserialize, Serialize};

use crate::{Manifest, Place};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The lines that made the most new paths, greatest first.
    pub forks: Vec<Hotspot>,
    /// The functions that were most often running when the workers were sampled, greatest first.
    pub time: Vec<Hotspot>,
    /// The loops in which merging was tried.
    pub loops: Vec<MergedLoop>,
    /// When each test was written, in milliseconds from the start.
    pub written_at: Vec<u64>,
    /// When the covered code last grew, in milliseconds from the start.
    pub last_progress_at: Option<u64>,
    pub workers: u32,
    /// Whether the options kept loops from being merged.
    pub merging_was_off: bool,
    pub sources: Vec<SourceDigest>,
}

impl Profile {
    /// What is known before the run has written one.
    pub fn at_start(manifest: &Manifest) -> Self {
        Profile {
            sources: manifest.sources.clone(),
            ..Profile::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hotspot {
    /// The innermost frame in the user's code.
    #[serde(flatten)]
    pub place: Place,
    /// The function of the C library that it had called.
    pub callee: Option<String>,
    /// Of forks, or of samples.
    pub count: u64,
    /// Of the whole run's, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergedLoop {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub counts: LoopCounts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoopCounts {
    /// How often a region was opened.
    pub regions: u64,
    /// The states that were merged into others.
    pub states_saved: u64,
    /// Whether a merge was undone, because its paths were quicker one by one.
    pub called_off: bool,
}

/// Tells whether a source file is still the one that was compiled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceDigest {
    pub file: String,
    pub directory: String,
    pub blake3: String,
}
