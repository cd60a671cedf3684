//! WAV files, with integer or floating-point samples, and RF64 for those of over 4 GiB.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use super::binary::{Datatype, Layout, Number, little_endian as number, size_of_file};
use super::{Recording, Source};
use crate::{Error, Result};

const INTEGER: u64 = 1;
const FLOAT: u64 = 3;
const EXTENSIBLE: u64 = 0xfffe;
/// What RF64 gives as the size of the data, whose real size is in another chunk.
const LONG: u64 = 0xffff_ffff;
/// A recorder that writes to a pipe cannot go back to fill in the size, and gives one of these.
const PLACEHOLDERS: [RangeInclusive<u64>; 3] = [
    0x7fff_0000..=0x8000_0000,
    0xffff_0000..=LONG,
    i64::MAX as u64..=u64::MAX,
];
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
            b"data" if size == LONG => break long_size.unwrap_or(size),
            b"data" => break size,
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
    let kind = match (encoding, bytes) {
        (INTEGER, 1) => Number::Unsigned,
        (INTEGER, 2..=4) => Number::Signed,
        (FLOAT, 4 | 8) => Number::Float,
        _ => {
            let problem = format!("has WAV encoding {encoding}; save it as PCM or floating point");
            return Err(Error::invalid(path, problem));
        }
    };
    let end = size_of_file(path)?;
    let present = end - offset;
    let mut warnings = Vec::new();
    let size = if size > present && PLACEHOLDERS.iter().any(|sizes| sizes.contains(&size)) {
        present
    } else if present.saturating_sub(size) > block && !is_chunk_at(offset + size, end, read) {
        // Other recorders give a size of zero, or that of the first piece that they wrote.
        warnings.push(format!(
            "{} has more samples than its header says, as when it is written to a pipe; all are read",
            path.display()
        ));
        present
    } else {
        size
    };
    let layout = Layout {
        channels: channels as usize,
        ..Layout::new(path, offset, Datatype::real(kind, bytes), size / block)
    };
    Ok(Recording {
        sample_rate: Some(field(4, 4) as f64),
        warnings,
        ..Recording::new(path, "WAV", Source::Binary(layout.checked(end)?))
    })
}

/// Whether a chunk or an ID3 tag begins there, or after the byte that pads an odd size.
fn is_chunk_at(offset: u64, end: u64, mut read: impl FnMut(u64, u64) -> Result<Vec<u8>>) -> bool {
    (offset..=offset.next_multiple_of(2)).any(|offset| {
        read(offset, 8).is_ok_and(|chunk| {
            let is_named = (chunk[..4].iter()).all(|&byte| byte.is_ascii_graphic() || byte == b' ');
            is_named && number(&chunk[4..]) <= end - offset - 8
                || matches!(&chunk[..3], b"ID3" | b"TAG")
        })
    })
}
