//! A file of recordings, and what it does not say itself.

use std::path::{Path, PathBuf};

use lodestone_signal::recording::{ReadOptions, Recording};

use crate::api::{Error, error};

/// A file that holds one recording or several, in any format that the command reads.
#[derive(Clone, Debug)]
pub struct Recordings {
    file: PathBuf,
    options: ReadOptions,
}

impl Recordings {
    /// The file is not opened until it is used.
    pub fn new(file: impl AsRef<Path>) -> Self {
        Recordings {
            file: file.as_ref().into(),
            options: ReadOptions::default(),
        }
    }

    /// Each row of an array or a table is a recording of its own.
    #[must_use]
    pub fn rows(mut self) -> Self {
        self.options.rows = true;
        self
    }

    /// For a file that has none.
    #[must_use]
    pub fn sample_rate(mut self, hertz: f64) -> Self {
        self.options.sample_rate = Some(hertz);
        self
    }

    /// The channel that holds the signal: its number from 0, or its column's heading.
    #[must_use]
    pub fn channel(mut self, channel: &str) -> Self {
        self.options.channel = Some(channel.into());
        self
    }

    /// The array that holds the signal, in a `.npz` or `.mat` file that has several.
    #[must_use]
    pub fn array(mut self, name: &str) -> Self {
        self.options.array = Some(name.into());
        self
    }

    pub(super) fn open(&self) -> Result<Vec<Recording>, Error> {
        Recording::open_all(&self.file, &self.options).map_err(error)
    }
}
