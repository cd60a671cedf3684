//! The envelope of checkpoints, work units, their results and models.
//!
//! A line names the kind. Then come the format in four little-endian bytes, the BLAKE3 hash of the
//! contents, and the contents. Every format keeps this order.

use std::io::{self, Read};
use std::path::Path;

use crate::{GIB, open_within};

const LARGEST: u64 = 16 * GIB;
/// No heading is longer.
const PREVIEW: u64 = 64;

pub enum Opened {
    Whole {
        format: u32,
        contents: Vec<u8>,
    },
    /// It has the heading, but is cut off or has the wrong checksum.
    Damaged,
    /// It begins with these other bytes.
    Foreign(Vec<u8>),
}

/// What goes before the contents.
pub fn preface(heading: &[u8], format: u32, contents: &[u8]) -> Vec<u8> {
    let hash = blake3::hash(contents);
    [heading, &format.to_le_bytes(), hash.as_bytes()].concat()
}

pub fn open(path: &Path, heading: &[u8]) -> io::Result<Opened> {
    let (mut file, mut bytes) = (open_within(path, LARGEST)?, Vec::new());
    file.by_ref().take(PREVIEW).read_to_end(&mut bytes)?;
    if !bytes.starts_with(heading) {
        return Ok(Opened::Foreign(bytes));
    }
    file.read_to_end(&mut bytes)?;
    let parts = bytes[heading.len()..].split_first_chunk();
    let Some((&format, (hash, contents))) =
        parts.and_then(|(format, rest)| Some((format, rest.split_first_chunk()?)))
    else {
        return Ok(Opened::Damaged);
    };
    let format = u32::from_le_bytes(format);
    if format == 0 || blake3::hash(contents).as_bytes() != hash {
        return Ok(Opened::Damaged);
    }
    bytes.drain(..bytes.len() - contents.len());
    Ok(Opened::Whole {
        format,
        contents: bytes,
    })
}
