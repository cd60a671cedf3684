//! NumPy's `.npy` arrays, and the `.npz` archives that hold several.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use zip::{CompressionMethod, ZipArchive};

use super::array::{self, Array};
use super::binary::{Datatype, Layout, Number, size_of_file, unpack};
use super::{ReadOptions, Recording};
use crate::{Error, Result};

/// The magic string, the version and the length of the header.
const SHORTEST_PREFACE: usize = 10;
const LONGEST_HEADER: usize = 1 << 16;
const DEEPEST_HEADER: i32 = 4;

/// The header's parser allocates the length that is declared, and takes exponential time on nesting.
fn check_header(start: &[u8]) -> io::Result<()> {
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
    Ok(())
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Recording>> {
    let file = File::open(path).map_err(Error::read(path))?;
    read_header(path, file, size_of_file(path)?)?.recordings("NumPy", options)
}

pub(super) fn open_archive(path: &Path, options: &ReadOptions) -> Result<Vec<Recording>> {
    let damaged = |error| Error::invalid(path, format!("is cut off, or is no .npz file: {error}"));
    let file = File::open(path).map_err(Error::read(path))?;
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let (mut sizes, mut headers) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw());
        let (name, size) = (name.trim_end_matches(".npy").to_string(), entry.size());
        let header = read_header(path, entry, size);
        sizes.push((
            name,
            header.as_ref().map_or(0, |array| array.values.samples),
        ));
        headers.push(header);
    }
    // If none is an array of numbers, the first one's trouble is the one to name.
    if !headers.is_empty() && headers.iter().all(Result::is_err) {
        return headers.swap_remove(0).map(|_| Vec::new());
    }
    let mut load = |index: usize| {
        let entry = archive.by_index(index).map_err(damaged)?;
        let size = entry.size();
        let mut array = read_header(path, entry, size)?;
        let entry = archive.by_index(index).map_err(damaged)?;
        match (entry.compression(), entry.data_start()) {
            (CompressionMethod::Stored, Some(start)) => array.values.offset += start,
            _ => array.values.unpacked = Some(unpack(path, entry, size)?),
        }
        Ok(array)
    };
    array::open_named(path, "NumPy archive", &sizes, &mut load, options)
}

/// Of an array that takes `length` bytes with its header. Its offset counts from that header.
fn read_header(path: &Path, file: impl Read, length: u64) -> Result<Array> {
    let invalid = |problem: &str| Error::invalid(path, problem);
    let mut start = Vec::new();
    (file
        .take(12 + LONGEST_HEADER as u64)
        .read_to_end(&mut start))
    .and_then(|_| check_header(&start))
    .map_err(Error::read(path))?;
    let (mut rest, is_stub) = (&start[..], start.len() < SHORTEST_PREFACE);
    let header = NpyHeader::from_reader(&mut rest).map_err(|error| match error.kind() {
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
    let datatype = Datatype {
        complex,
        number,
        bytes,
        big_endian: name.endianness() == Endianness::Big,
    };
    let count = (header.shape().iter()).fold(1u64, |count, &axis| count.saturating_mul(axis));
    let offset = (start.len() - rest.len()) as u64;
    Ok(Array {
        values: Layout::new(path, offset, datatype, count).checked(length)?,
        shape: header.shape().to_vec(),
        by_rows: header.order() == Order::C,
    })
}
