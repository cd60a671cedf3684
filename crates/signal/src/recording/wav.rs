//! WAV files, with integer or floating-point samples, and RF64 for those of over 4 GiB.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::binary::{Datatype, Layout, Number};
use super::{Recording, Source};
use crate::{Error, Result};

const INTEGER: u64 = 1;
const FLOAT: u64 = 3;
const EXTENSIBLE: u64 = 0xfffe;
/// What RF64, and a recorder that writes to a pipe, give as the size of the data.
const UNKNOWN_SIZE: u64 = 0xffff_ffff;
const MOST_CHUNKS: u32 = 1 << 16;

pub(super) fn open(path: &Path) -> Result<Recording> {
    let mut file = File::open(path).map_err(Error::read(path))?;
    let mut read = |offset: u64, count: u64| {
        let mut bytes = vec![0; count as usize];
        (file.seek(SeekFrom::Start(offset)))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(|_| Error::invalid(path, "is cut off before its samples begin"))?;
        Ok::<_, Error>(bytes)
    };
    let riff = read(0, 12)?;
    if !matches!(&riff[..4], b"RIFF" | b"RF64") || &riff[8..] != b"WAVE" {
        return Err(Error::invalid(path, "is not a WAV file"));
    }
    let (mut offset, mut format, mut long_size) = (12, Vec::new(), None);
    let mut chunks = 0..MOST_CHUNKS;
    let size = loop {
        chunks.next().ok_or_else(|| {
            Error::invalid(
                path,
                format!("has no samples in its first {MOST_CHUNKS} chunks"),
            )
        })?;
        let chunk = read(offset, 8)?;
        let size = number(&chunk[4..]);
        offset += 8;
        match &chunk[..4] {
            b"fmt " => format = read(offset, size.min(40))?,
            b"ds64" => long_size = Some(number(&read(offset + 8, 8)?)),
            b"data" if size == UNKNOWN_SIZE => break long_size,
            b"data" => break Some(size),
            _ => {}
        }
        offset += size.next_multiple_of(2);
    };
    let field = |at: usize, bytes: usize| format.get(at..at + bytes).map_or(0, number);
    let (channels, block) = (field(2, 2), field(12, 2));
    let encoding = match field(0, 2) {
        EXTENSIBLE => field(24, 2),
        encoding => encoding,
    };
    let bytes = block.checked_div(channels).unwrap_or(0) as usize;
    let number = match (encoding, bytes) {
        (INTEGER, 1) => Number::Unsigned,
        (INTEGER, 2..=4) => Number::Signed,
        (FLOAT, 4 | 8) => Number::Float,
        _ => {
            let problem = format!("has WAV encoding {encoding}; save it as PCM or floating point");
            return Err(Error::invalid(path, problem));
        }
    };
    let datatype = Datatype {
        complex: false,
        number,
        bytes,
        big_endian: false,
    };
    let layout = match size {
        None => Layout::filling(path, datatype, channels as usize, [offset, 0])?,
        Some(size) => Layout {
            file: path.into(),
            offset,
            datatype,
            channels: channels as usize,
            samples: size / block,
            planar: false,
        },
    };
    Ok(Recording {
        sample_rate: Some(field(4, 4) as f64),
        ..Recording::new(path, "WAV", Source::Binary(layout.checked()?))
    })
}

fn number(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte))
}
