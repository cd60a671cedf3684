//! Recordings in every format, behind one type.
//!
//! Opening reads only what describes the samples. They are streamed, and each is finite.

mod array;
mod binary;
mod cell;
mod lecroy;
mod matlab;
mod npy;
mod riscure;
pub mod sigmf;
mod table;
mod wav;

use std::path::{Path, PathBuf};

use crate::{Error, Result};
use binary::{Datatype, Layout};
pub(crate) use cell::number;
use sigmf::{ProgramIdentity, Samples};
use table::Table;

/// Two sample rates that differ by less than this part are the same.
pub(crate) const RATE_TOLERANCE: f64 = 1e-4;

/// In hertz.
pub(crate) const RATES: std::ops::Range<f64> = 1e-3..1e15;

/// No oscilloscope has more. A wider table or array is more likely a set of recordings.
const MOST_CHANNELS: u64 = 8;

/// In one file.
const MOST_RECORDINGS: u64 = 1 << 20;

/// What a user can say of a file that does not say it itself.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A SigMF datatype, for a file without a header.
    pub datatype: Option<String>,
    pub sample_rate: Option<f64>,
    /// A number from zero, or a column's heading. The first channel by default.
    pub channel: Option<String>,
    /// Whether the channel is I, and the next one Q.
    pub iq: bool,
    pub separator: Option<u8>,
    /// Whether each row of an array or a table is a recording of its own.
    pub rows: bool,
    /// Which of the arrays in a `.npz` or `.mat` file is read.
    pub array: Option<String>,
}

/// The samples from `start` up to `end` are one run of `label`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub start: u64,
    pub end: u64,
    pub label: String,
}

#[derive(Clone, Debug)]
enum Source {
    Binary(Layout),
    Table(Table),
    Memory { values: Vec<f32>, complex: bool },
}

#[derive(Clone, Debug)]
pub struct Recording {
    pub path: PathBuf,
    /// Its position from zero, if the file holds several recordings.
    pub row: Option<usize>,
    pub format: &'static str,
    pub sample_rate: Option<f64>,
    pub clock_rate: Option<f64>,
    pub program: Option<ProgramIdentity>,
    /// In the order of their starts.
    pub annotations: Vec<Annotation>,
    /// Empty unless the format has them.
    pub channel_names: Vec<String>,
    /// Those about the whole file are with its first recording.
    pub warnings: Vec<String>,
    source: Source,
    channel: usize,
}

impl Recording {
    fn new(path: &Path, format: &'static str, source: Source) -> Self {
        Recording {
            path: path.into(),
            row: None,
            format,
            sample_rate: None,
            clock_rate: None,
            program: None,
            annotations: Vec::new(),
            channel_names: Vec::new(),
            warnings: Vec::new(),
            source,
            channel: 0,
        }
    }

    pub fn in_memory(name: &str, samples: Samples, sample_rate: f64) -> Self {
        let (values, complex) = samples.flattened();
        let values = values.to_vec();
        Recording {
            sample_rate: Some(sample_rate),
            ..Recording::new(
                Path::new(name),
                "memory",
                Source::Memory { values, complex },
            )
        }
    }

    /// Opens a file that must hold just one recording.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::open_all(path, options)?) {
            Ok([recording]) => Ok(recording),
            Err(all) => Err(Error::invalid(
                path,
                format!("holds {} recordings, where one is needed", all.len()),
            )),
        }
    }

    /// Opens each recording in a file. There is at least one.
    pub fn open_all(path: &Path, options: &ReadOptions) -> Result<Vec<Self>> {
        let mut all = open_by_format(path, options)?;
        let several = all.len() > 1;
        if all.iter().all(|recording| recording.samples() == 0) {
            let file = all.first().map_or(path, |first| &first.path);
            return Err(Error::invalid(file, "is empty: it holds no samples"));
        }
        for (row, recording) in all.iter_mut().enumerate() {
            recording.apply(options)?;
            recording.row = several.then_some(row);
        }
        Ok(all)
    }

    fn apply(&mut self, options: &ReadOptions) -> Result<()> {
        let stated = [self.sample_rate, options.sample_rate, self.clock_rate];
        if let Some(rate) = (stated.into_iter().flatten()).find(|rate| !RATES.contains(rate)) {
            return Err(self.invalid(format!("cannot have a sample rate or clock of {rate} Hz")));
        }
        if let (Some(own), Some(given)) = (self.sample_rate, options.sample_rate)
            && (own / given - 1.0).abs() > RATE_TOLERANCE
        {
            let problem =
                format!("has a sample rate of {own} Hz, but --sample-rate says {given} Hz");
            return Err(self.invalid(problem));
        }
        self.sample_rate = self.sample_rate.or(options.sample_rate);
        if let Some(name) = &options.channel {
            self.channel = self.find_channel(name)?;
            let heading = self.channel_names.get(self.channel);
            if let Some(heading) =
                heading.filter(|&own| own != name && self.channel_names.contains(name))
            {
                self.warnings.push(format!(
                    "channels count from 0, so channel {name} of {} is the column headed {heading:?}",
                    self.path.display()
                ));
            }
        }
        if options.iq && !self.is_complex() {
            self.pair_channels()?;
        }
        Ok(())
    }

    /// In each channel.
    pub fn samples(&self) -> u64 {
        match &self.source {
            Source::Binary(layout) => layout.samples,
            Source::Table(table) => table.samples,
            Source::Memory { values, complex } => values.len() as u64 >> u32::from(*complex),
        }
    }

    pub fn channels(&self) -> usize {
        match &self.source {
            Source::Binary(layout) => layout.channels,
            Source::Table(table) => table.channels(),
            Source::Memory { .. } => 1,
        }
    }

    pub fn is_complex(&self) -> bool {
        match &self.source {
            Source::Binary(layout) => layout.datatype.complex,
            Source::Table(_) => false,
            Source::Memory { complex, .. } => *complex,
        }
    }

    /// The sample rate, for work that cannot do without it.
    pub fn rate(&self) -> Result<f64> {
        (self.sample_rate)
            .ok_or_else(|| self.invalid("has no sample rate; give it with --sample-rate"))
    }

    /// The same recording, read from another of its channels.
    pub fn with_channel(&self, name: &str) -> Result<Self> {
        Ok(Recording {
            channel: self.find_channel(name)?,
            ..self.clone()
        })
    }

    /// Gives the chosen channel to `sink`, a piece at a time. I and Q alternate.
    pub fn stream(&self, mut sink: impl FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let mut passed = 0;
        let mut checked = |values: &[f32]| {
            if let Some(at) = values.iter().position(|value| !value.is_finite()) {
                let kind = if values[at].is_nan() {
                    "NaN"
                } else {
                    "an infinity"
                };
                let sample = (passed + at) >> u32::from(self.is_complex());
                return Err(self.invalid(format!("holds {kind} at sample {sample}")));
            }
            passed += values.len();
            sink(values)
        };
        match &self.source {
            Source::Binary(layout) => layout.stream(self.channel, &mut checked),
            Source::Table(table) => table.stream(self.channel, &mut checked),
            Source::Memory { values, .. } => values.chunks(1 << 16).try_for_each(checked),
        }
    }

    pub fn invalid(&self, problem: impl Into<String>) -> Error {
        match self.row {
            Some(row) => Error::invalid(&self.path, format!("(row {row}) {}", problem.into())),
            None => Error::invalid(&self.path, problem),
        }
    }

    fn find_channel(&self, name: &str) -> Result<usize> {
        let named = (self.channel_names.iter()).position(|own| own.eq_ignore_ascii_case(name));
        let numbered = name.parse().ok().filter(|&number| number < self.channels());
        numbered.or(named).ok_or_else(|| {
            let last = self.channels() - 1;
            self.invalid(format!(
                "has no channel {name}: its channels are numbered 0 to {last}"
            ))
        })
    }

    fn pair_channels(&mut self) -> Result<()> {
        match &mut self.source {
            Source::Binary(layout)
                if !layout.planar && layout.channels % 2 == 0 && self.channel.is_multiple_of(2) =>
            {
                layout.datatype.complex = true;
                layout.channels /= 2;
                self.channel /= 2;
                Ok(())
            }
            _ => Err(self.invalid("has no pair of interleaved binary channels for --iq")),
        }
    }
}

fn check_count(path: &Path, recordings: u64) -> Result<()> {
    match recordings {
        ..=MOST_RECORDINGS => Ok(()),
        _ => Err(Error::invalid(
            path,
            format!("holds over {MOST_RECORDINGS} recordings, the limit for one file"),
        )),
    }
}

/// Rounds away what a float's last bits, or the rounding of printed times, would add to a rate.
fn rounded(value: f64, digits: usize) -> f64 {
    (format!("{value:.*e}", digits - 1).parse()).unwrap_or(value)
}

fn open_by_format(path: &Path, options: &ReadOptions) -> Result<Vec<Recording>> {
    let headerless = |name: &str| {
        let datatype = Datatype::parse(name).ok_or_else(|| {
            Error::invalid(
                path,
                format!("cannot be read as {name:?}; try cf32, cu8, cs8 or ri16"),
            )
        })?;
        let source = Source::Binary(Layout::filling(path, datatype, 1, [0, 0])?);
        Ok(vec![Recording::new(path, "headerless", source)])
    };
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if (path.metadata()).is_ok_and(|file| !file.is_file() && !file.is_dir()) {
        let problem =
            "is a pipe or a device, and a recording is read more than once; save it first";
        return Err(Error::invalid(path, problem));
    }
    if let Some(datatype) = &options.datatype {
        return headerless(datatype);
    }
    if extension.starts_with("sigmf-") || !path.is_file() && sigmf::files(path)[0].exists() {
        return sigmf::open(path);
    }
    let magic = binary::first_bytes(path, 4)?;
    match (extension.as_str(), &magic[..]) {
        (_, b"") => Err(Error::invalid(path, "is empty")),
        ("wav", _) | (_, b"RIFF" | b"RF64") => Ok(vec![wav::open(path)?]),
        ("npz", _) | ("npy", b"PK\x03\x04") => npy::open_archive(path, options),
        ("npy", _) | (_, b"\x93NUM") => npy::open(path, options),
        ("mat", _) => matlab::open(path, options),
        ("trc", _) => lecroy::open(path),
        ("trs", _) => riscure::open(path),
        ("csv" | "tsv" | "txt", _) => table::open(path, options),
        ("cfile" | "fc32", _) => headerless("cf32"),
        ("f32", _) => headerless("rf32"),
        (name, _) if Datatype::parse(name).is_some() => headerless(name),
        ("sigmf", _) => Err(Error::invalid(path, "is an archive; unpack it first")),
        _ => Err(Error::invalid(
            path,
            "is not SigMF, WAV, .npy, .npz, .mat, .trc, .trs or CSV; \
             for samples without a header, give --datatype",
        )),
    }
}
