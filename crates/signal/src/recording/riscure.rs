//! Riscure's `.trs` trace sets: a header of tagged values, and then traces of one length, each behind
//! a title and the data that it was taken with.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::Path;

use super::binary::{Datatype, Layout, Number, little_endian, size_of_file};
use super::{Recording, Source, check_count, rounded};
use crate::{Error, Result};

const TRACES: usize = 0x41;
const SAMPLES: usize = 0x42;
const CODING: usize = 0x43;
const DATA_BYTES: usize = 0x44;
const TITLE_BYTES: usize = 0x45;
const X_SCALE: usize = 0x4b;
const Y_SCALE: usize = 0x4c;
const END_OF_HEADER: u8 = 0x5f;

pub(super) fn open(path: &Path) -> Result<Vec<Recording>> {
    let invalid = |problem: String| Error::invalid(path, problem);
    let file = File::open(path).map_err(Error::read(path))?;
    let (fields, start) = read_header(file).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidData => {
            invalid("is cut off in its header, or is not a Riscure trace set".into())
        }
        _ => Error::read(path)(error),
    })?;
    let field = |tag: usize| u64::from(fields[tag].unwrap_or(0));
    let datatype = match field(CODING) {
        bytes @ (1 | 2 | 4) => Datatype::real(Number::Signed, bytes as usize),
        0x14 => Datatype::real(Number::Float, 4),
        coding => {
            return Err(invalid(format!(
                "has the unknown sample coding {coding:#x}"
            )));
        }
    };
    let (traces, preface) = (field(TRACES), field(TITLE_BYTES) + field(DATA_BYTES));
    let step = preface + field(SAMPLES) * datatype.bytes as u64;
    let present = size_of_file(path)?.saturating_sub(start) / step.max(1);
    if present != traces && step > 0 {
        let state = if present < traces {
            "cut off"
        } else {
            "unfinished"
        };
        return Err(invalid(format!(
            "is {state}: its header promises {traces} traces, and it holds {present}"
        )));
    }
    check_count(path, traces)?;
    // A scale of one is what a writer gives that does not know it.
    let scale = |tag: usize| {
        (fields[tag].map(f32::from_bits)).filter(|&scale| scale != 0.0 && scale != 1.0)
    };
    let trace = |trace| {
        let offset = start + trace * step + preface;
        let layout = Layout {
            calibration: scale(Y_SCALE).map(|gain| [gain, 0.0]),
            ..Layout::new(path, offset, datatype, field(SAMPLES))
        };
        Recording {
            sample_rate: scale(X_SCALE).map(|seconds| rounded(1.0 / f64::from(seconds), 7)),
            ..Recording::new(path, "Riscure", Source::Binary(layout))
        }
    };
    Ok((0..traces).map(trace).collect())
}

/// The value of each tag that has a short one, and where the header ends.
fn read_header(file: File) -> io::Result<([Option<u32>; 256], u64)> {
    let (mut file, mut fields) = (BufReader::new(file), [None; 256]);
    let number = |file: &mut BufReader<File>, bytes: u64| {
        let mut word = [0; 4];
        let part = word.get_mut(..bytes as usize);
        file.read_exact(part.ok_or(ErrorKind::InvalidData)?)?;
        io::Result::Ok(little_endian(&word))
    };
    // No tag is given twice.
    for _ in 0..fields.len() {
        let tag = number(&mut file, 1)? as u8;
        let length = match number(&mut file, 1)? {
            long @ 0x80.. => number(&mut file, long - 0x80)?,
            short => short,
        };
        match length {
            ..=4 => fields[usize::from(tag)] = Some(number(&mut file, length)? as u32),
            _ => file.seek_relative(length as i64)?,
        }
        if tag == END_OF_HEADER {
            return Ok((fields, file.stream_position()?));
        }
    }
    Err(ErrorKind::InvalidData.into())
}
