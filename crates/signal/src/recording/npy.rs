//! NumPy's `.npy` arrays. Of two axes, the longer is time and the shorter counts the channels.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::binary::{Datatype, Layout, Number, size_of_file};
use super::{Recording, Source};
use crate::{Error, Result};

/// The magic string, the version and the length of the header.
const SHORTEST_PREFACE: u64 = 10;
const LONGEST_HEADER: usize = 1 << 16;
const DEEPEST_HEADER: i32 = 4;

/// The header's parser allocates the length that is declared, and takes exponential time on nesting.
fn check_header(file: &mut File) -> io::Result<()> {
    let mut start = Vec::new();
    (file.take(12 + LONGEST_HEADER as u64)).read_to_end(&mut start)?;
    let (length, text) = match start.get(6..).unwrap_or_default() {
        [1, _, a, b, text @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]) as usize, text),
        [2 | 3, _, a, b, c, d, text @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, text),
        _ => (0, &[][..]),
    };
    let mut depths = text.iter().take(length).scan(0, |depth, byte| {
        *depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        Some(*depth)
    });
    if length > LONGEST_HEADER || depths.any(|depth| !(0..=DEEPEST_HEADER).contains(&depth)) {
        return Err(io::Error::other(
            "its header is too long or too deeply nested for an array of numbers",
        ));
    }
    file.rewind()
}

pub(super) fn open(path: &Path) -> Result<Recording> {
    let invalid = |problem: &str| Error::invalid(path, problem);
    let mut file = File::open(path).map_err(Error::read(path))?;
    check_header(&mut file).map_err(Error::read(path))?;
    let is_stub = size_of_file(path)? < SHORTEST_PREFACE;
    let header = NpyHeader::from_reader(&mut file).map_err(|error| match error.kind() {
        kind if is_stub || kind == ErrorKind::UnexpectedEof => {
            invalid("is cut off before its samples begin")
        }
        _ => invalid(&format!("is not a NumPy array of numbers: {error}")),
    })?;
    if header.uses_pickled_array() {
        return Err(invalid(
            "holds pickled objects, which could run code; save an array of numbers instead",
        ));
    }
    let DType::Plain(name) = header.dtype() else {
        return Err(invalid("holds records; save one field as a plain array"));
    };
    let size = name.size_field() as usize;
    let (complex, number, bytes) = match (name.type_char(), size) {
        (TypeChar::Float, 4 | 8) => (false, Number::Float, size),
        (TypeChar::Complex, 8 | 16) => (true, Number::Float, size / 2),
        (TypeChar::Int, _) => (false, Number::Signed, size),
        (TypeChar::Uint | TypeChar::Bool, _) => (false, Number::Unsigned, size),
        _ => {
            return Err(invalid(&format!(
                "holds the type {name}; save it as float32"
            )));
        }
    };
    let axes: Vec<u64> = (header.shape().iter().copied())
        .filter(|&length| length != 1)
        .collect();
    let by_rows = header.order() == Order::C;
    let (samples, channels, planar) = match axes[..] {
        [] => (1, 1, false),
        _ if axes.contains(&0) => (0, 1, false),
        [samples] => (samples, 1, false),
        [rows, columns] if rows >= columns => (rows, columns, !by_rows),
        [rows, columns] => (columns, rows, by_rows),
        _ => {
            return Err(invalid(
                "has more than two axes; save one recording to a file",
            ));
        }
    };
    let layout = Layout {
        file: path.into(),
        offset: file.stream_position().map_err(Error::read(path))?,
        datatype: Datatype {
            complex,
            number,
            bytes,
            big_endian: name.endianness() == Endianness::Big,
        },
        channels: channels as usize,
        samples,
        planar,
    };
    Ok(Recording::new(
        path,
        "NumPy",
        Source::Binary(layout.checked()?),
    ))
}
