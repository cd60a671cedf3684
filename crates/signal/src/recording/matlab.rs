//! MATLAB's `.mat` files up to version 7, which SciPy, Octave and PicoScope write too.
//!
//! The `matfile` crate is not used: it holds the whole file in memory, refuses one that has any
//! `int32`, and leaves out a variable that is cut off without saying so.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use flate2::read::ZlibDecoder;

use super::array::{self, Array};
use super::binary::{Datatype, Layout, Number, size_of_file, unpack};
use super::{ReadOptions, Recording};
use crate::{Error, Result};

const HEADER_BYTES: u64 = 128;
/// Holds a variable's flags, shape and name.
const HEAD_BYTES: u64 = 1024;
const MOST_VARIABLES: usize = 1 << 16;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const NUMERIC_CLASSES: std::ops::RangeInclusive<u32> = 6..=15;
const COMPLEX: u32 = 0x800;

/// An array of numbers. Its offsets count from `start`, or from that of its unpacked bytes.
struct Variable {
    name: String,
    shape: Vec<u64>,
    start: u64,
    length: u64,
    compressed: bool,
    real: (u64, Datatype),
    imaginary: Option<Imaginary>,
}

#[derive(Clone, Copy)]
enum Imaginary {
    /// Version 4 stores it like the real part, and right behind it.
    Next,
    Tagged(u64),
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Recording>> {
    let (file, end) = (
        File::open(path).map_err(Error::read(path))?,
        size_of_file(path)?,
    );
    let header = read_at(&file, 0, HEADER_BYTES).map_err(Error::read(path))?;
    if header.starts_with(b"MATLAB 7.3") || header.starts_with(b"\x89HDF") {
        let problem = "is a .mat file of version 7.3, which is HDF5; save it with -v7";
        return Err(Error::invalid(path, problem));
    }
    let is_old = header.iter().take(4).any(|&byte| byte == 0);
    let big_endian = !is_old && header.ends_with(b"MI");
    let (mut variables, mut start) = (Vec::new(), if is_old { 0 } else { HEADER_BYTES });
    for _ in 0..MOST_VARIABLES {
        if start == end {
            let size = |own: &Variable| (own.name.clone(), own.count());
            let sizes: Vec<(String, u64)> = variables.iter().map(size).collect();
            let mut load = |index: usize| variables[index].load(path, &file);
            return array::open_named(path, "MATLAB", &sizes, &mut load, options);
        }
        let head = read_at(&file, start, HEAD_BYTES).map_err(Error::read(path))?;
        let found = match is_old {
            true => old_variable(&head, start),
            false => variable(&file, &head, start, big_endian),
        };
        let Some((length, variable)) =
            found.filter(|(length, _)| start.saturating_add(*length) <= end)
        else {
            let problem = "is cut off, or is not a .mat file of version 4 to 7";
            return Err(Error::invalid(path, problem));
        };
        variables.extend(variable);
        start += length;
    }
    Err(Error::invalid(
        path,
        format!("has over {MOST_VARIABLES} variables"),
    ))
}

fn read_at(mut file: &File, start: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn word(bytes: &[u8], at: usize, big_endian: bool) -> Option<u32> {
    let bytes = *bytes.get(at..)?.first_chunk()?;
    Some(match big_endian {
        true => u32::from_be_bytes(bytes),
        false => u32::from_le_bytes(bytes),
    })
}

/// The tag before each element.
struct Tag {
    kind: u32,
    data: std::ops::Range<usize>,
}

impl Tag {
    fn at(bytes: &[u8], at: usize, big_endian: bool) -> Option<Tag> {
        let first = word(bytes, at, big_endian)?;
        // Up to four bytes of data share a word with their tag.
        let (start, size) = match first >> 16 {
            0 => (at + 8, word(bytes, at + 4, big_endian)?),
            size => (at + 4, size),
        };
        Some(Tag {
            kind: first & 0xffff,
            data: start..start + size as usize,
        })
    }

    fn next(&self) -> usize {
        self.data.end.next_multiple_of(8)
    }

    fn datatype(&self, big_endian: bool) -> Option<Datatype> {
        let (number, bytes) = match self.kind {
            1 | 3 | 5 => (Number::Signed, 1 << (self.kind / 2)),
            2 | 4 | 6 => (Number::Unsigned, 1 << (self.kind / 2 - 1)),
            7 => (Number::Float, 4),
            9 => (Number::Float, 8),
            12 => (Number::Signed, 8),
            13 => (Number::Unsigned, 8),
            _ => return None,
        };
        Some(Datatype {
            big_endian,
            ..Datatype::real(number, bytes)
        })
    }
}

/// The length of the element at `start`, and its variable if that is an array of numbers.
fn variable(
    mut file: &File,
    head: &[u8],
    start: u64,
    big_endian: bool,
) -> Option<(u64, Option<Variable>)> {
    let outer = Tag::at(head, 0, big_endian)?;
    let (compressed, mut unpacked) = (outer.kind == COMPRESSED, Vec::new());
    if compressed {
        file.seek(SeekFrom::Start(start + 8)).ok()?;
        (ZlibDecoder::new(file)
            .take(HEAD_BYTES)
            .read_to_end(&mut unpacked))
        .ok()?;
    }
    let head = if compressed { &unpacked } else { head };
    let tag = |at| Tag::at(head, at, big_endian);
    let matrix = tag(0).filter(|tag| tag.kind == MATRIX)?;
    let flags = tag(8)?;
    let bits = word(head, flags.data.start, big_endian)?;
    if !NUMERIC_CLASSES.contains(&(bits & 0xff)) {
        return Some((outer.data.end as u64, None));
    }
    let axes = tag(flags.next())?;
    let name = tag(axes.next())?;
    let real = tag(name.next())?;
    let axis = |at| word(head, at, big_endian).map(u64::from);
    let variable = Variable {
        name: String::from_utf8_lossy(head.get(name.data)?).into(),
        shape: axes.data.step_by(4).map(axis).collect::<Option<_>>()?,
        start,
        length: matrix.data.end as u64,
        compressed,
        real: (real.data.start as u64, real.datatype(big_endian)?),
        imaginary: (bits & COMPLEX != 0).then_some(Imaginary::Tagged(real.next() as u64)),
    };
    // MATLAB keeps the insides of its objects in an array without a name.
    Some((
        outer.data.end as u64,
        Some(variable).filter(|own| !own.name.is_empty()),
    ))
}

/// The same for version 4, from a little-endian machine.
fn old_variable(head: &[u8], start: u64) -> Option<(u64, Option<Variable>)> {
    let [kind, rows, columns, complex, name_bytes] =
        [0, 4, 8, 12, 16].map(|at| word(head, at, false).map(u64::from));
    let datatype = match kind? / 10 {
        0 => Datatype::real(Number::Float, 8),
        1 => Datatype::real(Number::Float, 4),
        2 => Datatype::real(Number::Signed, 4),
        3 => Datatype::real(Number::Signed, 2),
        4 => Datatype::real(Number::Unsigned, 2),
        5 => Datatype::real(Number::Unsigned, 1),
        _ => return None,
    };
    let (offset, complex) = (20 + name_bytes?, complex? != 0);
    let name = String::from_utf8_lossy(head.get(20..offset as usize)?);
    let bytes = (rows? * columns?).checked_mul((datatype.bytes as u64) << u32::from(complex))?;
    let length = bytes.checked_add(offset)?;
    let variable = Variable {
        name: name.trim_end_matches('\0').into(),
        shape: vec![rows?, columns?],
        start,
        length,
        compressed: false,
        real: (offset, datatype),
        imaginary: complex.then_some(Imaginary::Next),
    };
    Some((length, (kind? % 10 == 0).then_some(variable)))
}

impl Variable {
    fn count(&self) -> u64 {
        self.shape.iter().copied().fold(1, u64::saturating_mul)
    }

    fn load(&self, path: &Path, mut file: &File) -> Result<Array> {
        let (mut start, mut unpacked) = (self.start, None);
        if self.compressed {
            (file.seek(SeekFrom::Start(start + 8))).map_err(Error::read(path))?;
            start = 0;
            unpacked = Some(unpack(path, ZlibDecoder::new(file), self.length)?);
        }
        let part = |(offset, datatype): (u64, Datatype)| {
            let layout = Layout {
                unpacked: unpacked.clone(),
                ..Layout::new(path, start + offset, datatype, self.count())
            };
            layout.checked(start + self.length)
        };
        let (real, (offset, datatype)) = (part(self.real)?, self.real);
        let values = match self.imaginary {
            None => real,
            Some(Imaginary::Next) => {
                let offset = offset + real.samples * real.step();
                interleave(&real, &part((offset, datatype))?)?
            }
            Some(Imaginary::Tagged(at)) => {
                let bytes = read_at(unpacked.as_deref().unwrap_or(file), start + at, 8)
                    .map_err(Error::read(path))?;
                let tagged = Tag::at(&bytes, 0, datatype.big_endian).and_then(|tag| {
                    Some((
                        at + tag.data.start as u64,
                        tag.datatype(datatype.big_endian)?,
                    ))
                });
                let lacking = || Error::read(path)(ErrorKind::UnexpectedEof.into());
                interleave(&real, &part(tagged.ok_or_else(lacking)?)?)?
            }
        };
        Ok(Array {
            values,
            shape: self.shape.clone(),
            by_rows: false,
        })
    }
}

/// Writes the two parts to a temporary file as I/Q.
fn interleave(real: &Layout, imaginary: &Layout) -> Result<Layout> {
    let folder = std::env::temp_dir();
    let file = tempfile::tempfile().map_err(Error::write(&folder))?;
    let (mut writer, mut done) = (BufWriter::new(&file), 0);
    real.stream(0, &mut |reals| {
        let piece = imaginary.part(done, reals.len() as u64);
        done += piece.samples;
        let mut reals = reals.iter();
        piece.stream(0, &mut |values| {
            (values.iter().zip(&mut reals).flat_map(|(q, i)| [i, q]))
                .try_for_each(|value| writer.write_all(&value.to_le_bytes()))
                .map_err(Error::write(&folder))
        })
    })?;
    writer.flush().map_err(Error::write(&folder))?;
    drop(writer);
    let datatype = Datatype {
        complex: true,
        ..Datatype::real(Number::Float, 4)
    };
    Ok(Layout {
        unpacked: Some(file.into()),
        ..Layout::new(&real.file, 0, datatype, real.samples)
    })
}
