//! Samples that lie in a file as plain numbers, which SigMF, WAV, NumPy and headerless I/Q all are.
//!
//! Values keep the file's scale. Unsigned ones are centred, since I/Q is meaningless otherwise.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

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
    pub offset: u64,
    pub datatype: Datatype,
    pub channels: usize,
    /// In each channel.
    pub samples: u64,
    /// Whether each channel is whole before the next begins.
    pub planar: bool,
}

impl Layout {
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
            file: file.into(),
            offset: header,
            datatype,
            channels,
            samples: bytes / step,
            planar: false,
        })
    }

    /// Checks that the file is as long as its header says.
    pub fn checked(self) -> Result<Self> {
        let step = (self.datatype.sample_bytes() as u64).saturating_mul(self.channels as u64);
        let present = size_of_file(&self.file)?.saturating_sub(self.offset) / step.max(1);
        if step > 0 && present < self.samples {
            let problem = format!(
                "is cut off: its header promises {} samples, and it holds {present}",
                self.samples
            );
            return Err(Error::invalid(&self.file, problem));
        }
        Ok(self)
    }

    /// Gives one channel to `sink`, a piece at a time. I and Q alternate.
    pub fn stream(&self, channel: usize, sink: &mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let (datatype, size) = (self.datatype, self.datatype.sample_bytes());
        let (start, step, within) = match self.planar {
            true => (self.samples * (channel * size) as u64, size, 0),
            false => (0, size * self.channels, size * channel),
        };
        let mut file = File::open(&self.file).map_err(Error::read(&self.file))?;
        (file.seek(SeekFrom::Start(self.offset + start))).map_err(Error::read(&self.file))?;
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        let mut left = self.samples;
        while left > 0 {
            let count = left.min((BYTES_AT_ONCE / step).max(1) as u64);
            bytes.resize(count as usize * step, 0);
            (file.read_exact(&mut bytes)).map_err(Error::read(&self.file))?;
            values.clear();
            for sample in bytes.chunks_exact(step) {
                let parts = sample[within..within + size].chunks_exact(datatype.bytes);
                values.extend(parts.map(|part| datatype.value(part)));
            }
            sink(&values)?;
            left -= count;
        }
        Ok(())
    }
}

pub(super) fn size_of_file(path: &Path) -> Result<u64> {
    Ok(std::fs::metadata(path).map_err(Error::read(path))?.len())
}
