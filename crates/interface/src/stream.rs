//! A sequence as the bytes that `c/driver.c` reads, and that the fuzzer and the solver change.
//!
//! Numbers are little-endian. The stream is the size of the calls in 4 bytes, the calls, and a byte for each
//! allocation up to the one that fails. A call is its function and its repeats in 2 bytes each, its slot, the number of
//! its arguments, and those. An argument is a tag, the number in as many bytes as the tag says, and if the tag
//! says so a length of 2 bytes and the bytes.

use std::ops::Range;

use crate::{Api, Argument, Call, NumberKind, Sequence, Shape};

const WIDTH: u8 = 0x0F;
const IS_NULL: u8 = 0x10;
const HAS_BYTES: u8 = 0x20;

/// The zeros behind a string or an array, into which the fuzzer can write what a comparison wants.
const SPARE: usize = 12;

/// Where the numbers and the data of one call lie among the bytes of the calls.
#[derive(Default)]
pub struct Positions {
    pub numbers: Vec<Range<usize>>,
    pub data: Vec<Range<usize>>,
}

fn width(shape: Shape) -> usize {
    match shape {
        Shape::Number(number) if number.kind == NumberKind::Float => 8,
        Shape::Number(number) => number.bits as usize / 8,
        Shape::Text { is_const: true } | Shape::Length { .. } | Shape::End { .. } | Shape::Null => {
            0
        }
        Shape::Text { .. } | Shape::Array { .. } => 2,
        _ => 1,
    }
}

impl Sequence {
    pub fn encode(&self, api: &Api) -> Vec<u8> {
        let mut stream = Vec::with_capacity(256);
        stream.extend([0; 4]);
        (self.calls.iter()).for_each(|call| encode(api, call, &mut stream, |_, _| {}));
        let size = stream.len() as u32 - 4;
        stream[..4].copy_from_slice(&size.to_le_bytes());
        stream.extend(
            (1..=self.failing_allocation).map(|it| u8::from(it == self.failing_allocation)),
        );
        stream
    }

    /// For each call.
    pub fn positions(&self, api: &Api) -> Vec<Positions> {
        let mut calls = Vec::new();
        let of_call = |call| {
            let mut positions = Positions::default();
            encode(api, call, &mut calls, |is_data, range| match is_data {
                true => positions.data.push(range),
                false => positions.numbers.push(range),
            });
            positions
        };
        self.calls.iter().map(of_call).collect()
    }

    /// Any bytes give a valid sequence: the calls that they begin with.
    pub fn decode(api: &Api, mut stream: &[u8]) -> Sequence {
        let size = read(&mut stream, 4).unwrap_or(0) as usize;
        let (mut calls, failures) = stream.split_at(size.min(stream.len()));
        let failure = failures.iter().position(|&byte| byte != 0);
        let mut sequence = Sequence {
            calls: std::iter::from_fn(|| decode(api, &mut calls)).collect(),
            failing_allocation: failure.map_or(0, |position| position as u16 + 1),
        };
        sequence.make_valid(api);
        sequence
    }
}

/// `note` gets the place of each number that is a value, and of each piece of data.
fn encode(api: &Api, call: &Call, out: &mut Vec<u8>, mut note: impl FnMut(bool, Range<usize>)) {
    out.extend((call.function as u16).to_le_bytes());
    out.extend(call.repeats.to_le_bytes());
    out.extend([call.slot, call.arguments.len() as u8]);
    for (parameter, argument) in api.functions[call.function]
        .parameters
        .iter()
        .zip(&call.arguments)
    {
        let (shape, has_bytes) = (parameter.shape, api.has_bytes(parameter.shape));
        let flags = u8::from(argument.is_null) * IS_NULL + u8::from(has_bytes) * HAS_BYTES;
        out.push(width(shape) as u8 | flags);
        if matches!(shape, Shape::Number(_)) || (shape.has_known_end() && width(shape) > 0) {
            note(false, out.len()..out.len() + width(shape));
        }
        out.extend(&argument.number.to_le_bytes()[..width(shape)]);
        if has_bytes {
            let spare = match shape {
                Shape::Text { .. } | Shape::Array { .. } => SPARE,
                _ => 0,
            };
            let length = argument.bytes.len() + spare;
            out.extend((length as u16).to_le_bytes());
            note(true, out.len()..out.len() + length);
            out.extend(&argument.bytes);
            out.resize(out.len() + spare, 0);
        }
    }
}

fn read(stream: &mut &[u8], width: usize) -> Option<u64> {
    let bytes = stream.split_off(..width)?.iter();
    Some(bytes.rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn decode(api: &Api, stream: &mut &[u8]) -> Option<Call> {
    let (function, repeats) = (read(stream, 2)? as usize, read(stream, 2)? as u16);
    let (slot, count) = (read(stream, 1)? as u8, read(stream, 1)? as usize);
    (api.functions.get(function)?.parameters.len() == count).then_some(())?;
    let argument = |_| {
        let tag = read(stream, 1)? as u8;
        let number = read(stream, usize::from(tag & WIDTH))?;
        let length = read(stream, if tag & HAS_BYTES == 0 { 0 } else { 2 })?;
        Some(Argument {
            is_null: tag & IS_NULL != 0,
            number,
            bytes: stream.split_off(..length as usize)?.into(),
        })
    };
    Some(Call {
        function,
        arguments: (0..count).map(argument).collect::<Option<_>>()?,
        slot,
        repeats,
    })
}
