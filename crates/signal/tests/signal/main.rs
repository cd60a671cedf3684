//! The crate against independent oracles, and on signals that the tests make up themselves.

mod executed;
mod formats;
mod kits;
mod labelled;
mod markers;
mod matching;
mod program;
mod scoring;
mod tables;

use std::path::PathBuf;

use lodestone_signal::Result;
use lodestone_signal::recording::{ReadOptions, Recording};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    fn open(
        &self,
        name: &str,
        contents: impl AsRef<[u8]>,
        options: &ReadOptions,
    ) -> Result<Recording> {
        Recording::open(&self.write(name, contents), options)
    }
}

fn samples(recording: &Recording) -> Result<Vec<f32>> {
    let mut all = Vec::new();
    recording.stream(|piece| {
        all.extend(piece);
        Ok(())
    })?;
    Ok(all)
}

fn channel(name: &str) -> ReadOptions {
    ReadOptions {
        channel: Some(name.into()),
        ..ReadOptions::default()
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("it is refused").to_string();
    assert!(
        message.contains(cause),
        "{message:?} does not say {cause:?}"
    );
}

/// Nearly normal, with a variance of one.
fn noise(random: &mut fastrand::Rng) -> f32 {
    (0..12).map(|_| random.f32()).sum::<f32>() - 6.0
}

/// One of the files in `tests/data`.
fn data(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/data", name]
        .iter()
        .collect()
}
