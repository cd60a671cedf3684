//! What the axes of a NumPy or MATLAB array mean, and which of a file's arrays is the signal.

use std::path::Path;

use super::binary::Layout;
use super::{MOST_CHANNELS, ReadOptions, Recording, Source, check_count, rounded};
use crate::{Error, Result};

/// Parts of the names that kits give to the array of samples.
const SIGNAL: [&str; 5] = ["trace", "wave", "sample", "power", "signal"];
const TIME: [&str; 3] = ["t", "time", "times"];
/// The names of single numbers that give the sample rate. PicoScope writes `Tinterval`.
const RATE: [&str; 5] = [
    "fs",
    "sample_rate",
    "samplerate",
    "samp_rate",
    "sampling_rate",
];
const INTERVAL: [&str; 3] = ["dt", "tinterval", "sample_interval"];

pub(super) struct Array {
    /// All of them, as one channel.
    pub values: Layout,
    pub shape: Vec<u64>,
    /// Whether each row is whole before the next begins.
    pub by_rows: bool,
}

fn begins_with_times(layout: &Layout) -> Result<bool> {
    let mut values = Vec::new();
    layout
        .part(0, layout.samples.min(4096))
        .stream(0, &mut |piece| {
            values.extend_from_slice(piece);
            Ok(())
        })?;
    // No emission rises for so many samples without ever falling.
    Ok(values.len() >= 32 && values.is_sorted() && values.first() < values.last())
}

impl Array {
    pub fn recordings(self, format: &'static str, options: &ReadOptions) -> Result<Vec<Recording>> {
        let path = &self.values.file.clone();
        let axes: Vec<u64> = (self.shape.iter().copied().filter(|&axis| axis != 1)).collect();
        let mut warnings = Vec::new();
        let sources = match axes[..] {
            _ if axes.len() < 2 || axes.contains(&0) => vec![Source::Binary(self.values)],
            [rows, columns] if options.rows => self.rows(rows, columns)?,
            [rows, columns] => {
                let channels = rows.min(columns);
                if options.channel.is_none() && channels > MOST_CHANNELS {
                    return Err(unclear_rows(path, rows, columns));
                } else if options.channel.is_none() && rows < columns && !options.iq {
                    warnings.push(format!(
                        "only the first of the {rows} rows of {} is read; --channel picks another, \
                         and --rows reads each as a recording",
                        path.display()
                    ));
                }
                let layout = Layout {
                    channels: channels as usize,
                    samples: rows.max(columns),
                    planar: self.by_rows == (rows < columns),
                    ..self.values
                };
                if options.channel.is_none() && !options.iq && begins_with_times(&layout)? {
                    let problem = "begins with a channel that only rises, as times and row numbers do; \
                                   name the signal, as in --channel 1";
                    return Err(Error::invalid(path, problem));
                }
                vec![Source::Binary(layout)]
            }
            _ => {
                let problem = "has more than two axes; save one recording, or one in each row";
                return Err(Error::invalid(path, problem));
            }
        };
        let recording = |source| Recording {
            warnings: std::mem::take(&mut warnings),
            ..Recording::new(path, format, source)
        };
        Ok(sources.into_iter().map(recording).collect())
    }

    fn rows(self, rows: u64, columns: u64) -> Result<Vec<Source>> {
        check_rows(&self.values.file, rows, columns)?;
        if self.by_rows {
            let row = |row| Source::Binary(self.values.part(row * columns, columns));
            return Ok((0..rows).map(row).collect());
        }
        // Streaming a row that is spread over the whole file would read the file once for each.
        let complex = self.values.datatype.complex;
        let mut all = vec![Vec::new(); rows as usize];
        let mut order = (0..all.len()).cycle();
        self.values.stream(0, &mut |piece| {
            for (sample, row) in piece.chunks(1 + usize::from(complex)).zip(&mut order) {
                all[row].extend(sample);
            }
            Ok(())
        })?;
        Ok((all
            .into_iter()
            .map(|values| Source::Memory { values, complex }))
        .collect())
    }
}

pub(super) fn unclear_rows(path: &Path, rows: u64, columns: u64) -> Error {
    let problem = format!(
        "has {rows} rows of {columns} values, too many to be one recording's channels. \
         If each row is a recording, give --rows; else choose one with --channel"
    );
    Error::invalid(path, problem)
}

/// Refuses `--rows` for what is plainly one recording with a column for each channel.
pub(super) fn check_rows(path: &Path, rows: u64, columns: u64) -> Result<()> {
    if columns <= MOST_CHANNELS && rows > MOST_CHANNELS {
        let problem = format!(
            "has {rows} rows of only {columns} values, which are channels; leave out --rows"
        );
        return Err(Error::invalid(path, problem));
    }
    check_count(path, rows)
}

/// Opens the signal in a file whose arrays have these names and numbers of values.
pub(super) fn open_named(
    path: &Path,
    format: &'static str,
    arrays: &[(String, u64)],
    load: &mut dyn FnMut(usize) -> Result<Array>,
    options: &ReadOptions,
) -> Result<Vec<Recording>> {
    let mut recordings = load(choose(path, arrays, options)?)?.recordings(format, options)?;
    let mut scalar = |names: &[&str]| {
        let is_it =
            |(name, size): &(String, u64)| *size == 1 && names.contains(&&*name.to_lowercase());
        let (array, mut value) = (load(arrays.iter().position(is_it)?).ok()?, None);
        let read = array.values.stream(0, &mut |piece| {
            value = piece.first().map(|&value| f64::from(value));
            Ok(())
        });
        read.ok().and(value)
    };
    let rate = scalar(&RATE).or_else(|| scalar(&INTERVAL).map(f64::recip));
    for recording in &mut recordings {
        recording.sample_rate = rate.map(|rate| rounded(rate, 7));
    }
    Ok(recordings)
}

fn choose(path: &Path, arrays: &[(String, u64)], options: &ReadOptions) -> Result<usize> {
    let name = |index: usize| arrays[index].0.to_lowercase();
    let long: Vec<usize> = (0..arrays.len())
        .filter(|&index| arrays[index].1 > 1 && !TIME.contains(&&*name(index)))
        .collect();
    let likely: Vec<usize> = (long.iter().copied())
        .filter(|&index| SIGNAL.iter().any(|part| name(index).contains(part)))
        .collect();
    let names = || Vec::from_iter(long.iter().map(|&index| &*arrays[index].0)).join(", ");
    let problem = match (&options.array, &long[..], &likely[..]) {
        (Some(wanted), ..) => match arrays.iter().position(|(name, _)| name == wanted) {
            Some(index) => return Ok(index),
            None => format!(
                "has no array of numbers named {wanted}; it has: {}",
                names()
            ),
        },
        (None, &[only], _) => return Ok(only),
        // A short array with such a name is about the signal, as `trace_numbers` is.
        (None, _, &[only]) if long.iter().all(|&other| arrays[other].1 <= arrays[only].1) => {
            return Ok(only);
        }
        (None, [], _) => "holds no plain array of numbers".into(),
        _ => format!(
            "holds several arrays; choose with --array among: {}",
            names()
        ),
    };
    Err(Error::invalid(path, problem))
}
