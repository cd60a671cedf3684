//! The options that say how a recording is read.

use std::path::{Path, PathBuf};

use lodestone_signal::recording::{ReadOptions, Recording};

use crate::failure::Result;
use crate::values::positive_hertz;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading recordings")]
pub struct Reading {
    /// The sample rate of a file that has none, such as 5e6 or 5MHz
    #[arg(long, value_name = "HZ", value_parser = positive_hertz)]
    sample_rate: Option<f64>,
    /// The channel that holds the signal: its number from 0, or its column's heading
    #[arg(long, value_name = "N")]
    channel: Option<String>,
    /// The type of samples without a header: cf32, cu8, cs8, ri16_le or another of SigMF's
    #[arg(long, value_name = "TYPE")]
    datatype: Option<String>,
    /// The channel is I, and the next one is Q
    #[arg(long)]
    iq: bool,
    /// What divides a CSV file's columns, where that is ambiguous
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// Each row of an array or a table is a recording of its own
    #[arg(long, conflicts_with_all = ["channel", "iq", "datatype"])]
    rows: bool,
    /// The array that holds the signal, in a .npz or .mat file that has several
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
}

impl Reading {
    /// Refuses a file that holds several recordings.
    pub fn open(&self, capture: &Path) -> Result<Recording> {
        Ok(Recording::open(capture, &self.options())?)
    }

    /// There is at least one.
    pub fn open_all(&self, capture: &Path) -> Result<Vec<Recording>> {
        Ok(Recording::open_all(capture, &self.options())?)
    }

    /// For a file that is known to hold several recordings, whether or not `--rows` is given.
    pub fn open_rows(&self, capture: &Path) -> Result<Vec<Recording>> {
        let options = ReadOptions {
            rows: true,
            ..self.options()
        };
        Ok(Recording::open_all(capture, &options)?)
    }

    /// A file counts once, since `train-*` names both files of a SigMF recording.
    pub fn open_each(&self, captures: &[PathBuf]) -> Result<Vec<Recording>> {
        let mut recordings: Vec<Recording> = Vec::new();
        for capture in captures {
            let all = self.open_all(capture)?;
            if recordings.iter().all(|earlier| earlier.path != all[0].path) {
                recordings.extend(all);
            }
        }
        Ok(recordings)
    }

    fn options(&self) -> ReadOptions {
        ReadOptions {
            datatype: self.datatype.clone(),
            sample_rate: self.sample_rate,
            channel: self.channel.clone(),
            iq: self.iq,
            separator: self.separator,
            rows: self.rows,
            array: self.array.clone(),
        }
    }
}

fn separator(text: &str) -> std::result::Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one character, or `tab`".into()),
    }
}
