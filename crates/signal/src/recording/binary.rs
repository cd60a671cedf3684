//! Samples that lie in a file as plain numbers, as they do in every format but CSV.
//!
//! Values keep the file's scale. Unsigned ones are centred, since I/Q is meaningless otherwise.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Result};

const BYTES_AT_ONCE: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Datatype {
    pub complex: bool,
    pub number: Number,
    /// Of one real value.
    pub bytes: usize,
    pub big_endian: bool,
}

impl Datatype {
    /// Reads SigMF's names, and the `cs8` and `cs16` of other tools.
    pub fn parse(name: &str) -> Option<Self> {
        let (name, big_endian) = match name.strip_suffix("_be") {
            Some(name) => (name, true),
            None => (name.strip_suffix("_le").unwrap_or(name), false),
        };
        let (complex, name) = match name.strip_prefix('c') {
            Some(name) => (true, name),
            None => (false, name.strip_prefix('r')?),
        };
        let (number, bytes) = match name {
            "f32" => (Number::Float, 4),
            "f64" => (Number::Float, 8),
            "i8" | "s8" => (Number::Signed, 1),
            "i16" | "s16" => (Number::Signed, 2),
            "i32" | "s32" => (Number::Signed, 4),
            "u8" => (Number::Unsigned, 1),
            "u16" => (Number::Unsigned, 2),
            "u32" => (Number::Unsigned, 4),
            _ => return None,
        };
        Some(Datatype {
            complex,
            number,
            bytes,
            big_endian,
        })
    }

    /// Little-endian.
    pub fn real(number: Number, bytes: usize) -> Self {
        Datatype {
            complex: false,
            number,
            bytes,
            big_endian: false,
        }
    }

    pub fn sample_bytes(self) -> usize {
        self.bytes * (1 + usize::from(self.complex))
    }

    fn value(self, bytes: &[u8]) -> f32 {
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        let word = match self.big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rev().fold(0, append),
        };
        let spare = 64 - 8 * self.bytes;
        match self.number {
            Number::Float if self.bytes == 4 => f32::from_bits(word as u32),
            Number::Float => f64::from_bits(word) as f32,
            Number::Signed => ((word << spare) as i64 >> spare) as f32,
            Number::Unsigned if self.complex => {
                (word as f64 - (u64::MAX >> spare) as f64 / 2.0) as f32
            }
            Number::Unsigned => word as f32,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub file: PathBuf,
    /// A temporary file that is read in the place of one whose samples are compressed.
    pub unpacked: Option<Arc<File>>,
    pub offset: u64,
    pub datatype: Datatype,
    pub channels: usize,
    /// In each channel.
    pub samples: u64,
    /// Whether each channel is whole before the next begins.
    pub planar: bool,
    /// The gain and then the offset that turn an instrument's codes into its units.
    pub calibration: Option<[f32; 2]>,
}

impl Layout {
    /// One channel.
    pub fn new(file: &Path, offset: u64, datatype: Datatype, samples: u64) -> Self {
        Layout {
            file: file.into(),
            unpacked: None,
            offset,
            datatype,
            channels: 1,
            samples,
            planar: false,
            calibration: None,
        }
    }

    /// Interleaved channels that fill the file, but for the given bytes at either end.
    pub fn filling(
        file: &Path,
        datatype: Datatype,
        channels: usize,
        [header, trailer]: [u64; 2],
    ) -> Result<Self> {
        let bytes = (size_of_file(file)?.saturating_sub(header)).saturating_sub(trailer);
        let step = (datatype.sample_bytes() as u64).saturating_mul(channels as u64);
        if bytes % step != 0 {
            let problem =
                format!("is cut off: {bytes} bytes are no whole number of {step}-byte samples");
            return Err(Error::invalid(file, problem));
        }
        Ok(Layout {
            channels,
            ..Layout::new(file, header, datatype, bytes / step)
        })
    }

    /// Checks that the samples which a header promises are there before the byte at `end`.
    pub fn checked(self, end: u64) -> Result<Self> {
        let present = end.saturating_sub(self.offset) / self.step().max(1);
        if self.step() > 0 && present < self.samples {
            let problem = format!(
                "is cut off: its header promises {} samples, and it holds {present}",
                self.samples
            );
            return Err(Error::invalid(&self.file, problem));
        }
        Ok(self)
    }

    /// The bytes of one sample of every channel.
    pub fn step(&self) -> u64 {
        (self.datatype.sample_bytes() as u64).saturating_mul(self.channels as u64)
    }

    /// Some of the samples of channels that are interleaved.
    pub fn part(&self, first: u64, samples: u64) -> Self {
        Layout {
            offset: self.offset + first * self.step(),
            samples,
            ..self.clone()
        }
    }

    /// Gives one channel to `sink`, a piece at a time. I and Q alternate.
    pub fn stream(&self, channel: usize, sink: &mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let (datatype, size) = (self.datatype, self.datatype.sample_bytes());
        let (start, step, within) = match self.planar {
            true => (self.samples * (channel * size) as u64, size, 0),
            false => (0, size * self.channels, size * channel),
        };
        let file = match &self.unpacked {
            Some(file) => file.clone(),
            None => Arc::new(File::open(&self.file).map_err(Error::read(&self.file))?),
        };
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        let (mut position, mut left) = (self.offset + start, self.samples);
        while left > 0 {
            let count = left.min((BYTES_AT_ONCE / step).max(1) as u64);
            bytes.resize(count as usize * step, 0);
            (file.read_exact_at(&mut bytes, position)).map_err(Error::read(&self.file))?;
            values.clear();
            for sample in bytes.chunks_exact(step) {
                let parts = sample[within..within + size].chunks_exact(datatype.bytes);
                values.extend(parts.map(|part| datatype.value(part)));
            }
            if let Some([gain, offset]) = self.calibration {
                (values.iter_mut()).for_each(|value| *value = gain * *value + offset);
            }
            sink(&values)?;
            (position, left) = (position + bytes.len() as u64, left - count);
        }
        Ok(())
    }
}

/// Writes the `length` bytes that a decompressor gives to a temporary file.
pub(super) fn unpack(path: &Path, bytes: impl Read, length: u64) -> Result<Arc<File>> {
    let folder = std::env::temp_dir();
    let mut file = tempfile::tempfile().map_err(Error::write(&folder))?;
    // Asking for more than there is makes the decompressor check its sum.
    match io::copy(&mut bytes.take(length.saturating_add(1)), &mut file) {
        Ok(copied) if copied < length => Err(Error::invalid(path, "is cut off")),
        Ok(_) => Ok(file.into()),
        Err(error) if error.kind() == ErrorKind::StorageFull => Err(Error::write(&folder)(error)),
        Err(error) => Err(Error::invalid(path, format!("is damaged: {error}"))),
    }
}

/// Fewer than `most` only if the file is shorter.
pub(super) fn first_bytes(path: &Path, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(most as u64).read_to_end(&mut bytes)))
        .map_err(Error::read(path))?;
    Ok(bytes)
}

pub(super) fn size_of_file(path: &Path) -> Result<u64> {
    Ok(std::fs::metadata(path).map_err(Error::read(path))?.len())
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte))
}
