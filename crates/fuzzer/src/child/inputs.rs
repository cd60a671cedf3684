//! The program's inputs. Each takes its bytes from one *stream*, and zeros when that has run out.

use super::{child, exchange, memory, spend, stop};
use crate::exchange::{LONGEST_INPUT, Source, Stop, TracedInput};

const LONGEST_NAME: u64 = 4096;

/// About what the parent spends on each input of a run, in nanoseconds.
const WORK_PER_INPUT: u64 = 10;

#[derive(Default)]
pub struct Stream {
    /// Of what is left, among the exchange's bytes.
    pub unread: std::ops::Range<usize>,
    /// Whether it holds all the inputs of a test, and so also those that would not come from it.
    pub is_test: bool,
    /// Whether the program has asked for an input.
    pub is_begun: bool,
    /// What the C library has said of the next input.
    pub expected: Option<Expected>,
}

#[derive(Clone, Copy)]
pub enum Expected {
    /// Its least value, and how many it can have.
    Range(u64, u64),
    Length,
    /// The addresses of its usual bytes, and of a mask of the bits that cannot vary.
    Bits {
        usual: u64,
        fixed: u64,
    },
}

fn take(into: &mut [u8]) {
    let unread = &mut child().stream.unread;
    let length = into.len().min(unread.len());
    into[..length].copy_from_slice(&exchange().bytes[unread.start..][..length]);
    into[length..].fill(0);
    unread.start += length;
}

fn trace(name: [&[u8]; 2], bytes: &[u8], source: Source) {
    let trace = &mut exchange().trace;
    let name_length = name[0].len() + name[1].len();
    if trace.inputs.room() > 0 && name_length + bytes.len() <= trace.bytes.room() {
        let (name_length, length) = (name_length as u32, bytes.len() as u32);
        trace.inputs.extend(&[TracedInput {
            name_length,
            length,
            source: source as u32,
        }]);
        [name[0], name[1], bytes]
            .into_iter()
            .for_each(|part| trace.bytes.extend(part));
    } else {
        // The later ones would be taken for this one.
        exchange().registers.is_tracing = 0;
    }
}

/// `name` is asked for only in a run that is traced.
fn give<'n>(into: &mut [u8], name: impl FnOnce() -> [&'n [u8]; 2]) {
    spend(WORK_PER_INPUT);
    let (stream, mut source) = (&mut child().stream, Source::Stream);
    stream.is_begun = true;
    match stream.expected.take() {
        None => take(into),
        Some(Expected::Range(least, count)) => {
            take(into);
            let mask = u64::MAX >> (64 - 8 * into.len().min(8));
            let above = number(into).wrapping_sub(least) & mask;
            set_number(into, least.wrapping_add(above % count.max(1)));
        }
        Some(Expected::Length) => {
            let mut length = stream.unread.len() as u64;
            if stream.is_test {
                take(into);
                length = number(into);
            }
            set_number(into, length.min(child().target.world.max_length.into()));
            source = Source::Length;
        }
        Some(Expected::Bits { usual, fixed }) => {
            let [usual, fixed] =
                [usual, fixed].map(|address| memory::readable(address, into.len() as u64));
            for ((byte, usual), &fixed) in into.iter_mut().zip(usual).zip(fixed) {
                // A byte that cannot vary would only dilute the mutations.
                if fixed != u8::MAX || child().stream.is_test {
                    take(std::slice::from_mut(byte));
                }
                *byte = *byte & !fixed | usual & fixed;
                if fixed != u8::MAX && exchange().registers.is_tracing != 0 {
                    trace([b"", b""], &[*byte], Source::Part);
                }
            }
            source = Source::Program;
        }
    }
    if exchange().registers.is_tracing != 0 {
        trace(name(), into, source);
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .take(8)
        .rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn set_number(bytes: &mut [u8], number: u64) {
    bytes
        .iter_mut()
        .zip(number.to_le_bytes())
        .for_each(|(byte, value)| *byte = value);
}

pub extern "C" fn make_symbolic(address: u64, size: u64, name: u64) {
    if size > LONGEST_INPUT as u64 {
        stop(Stop::Unsupported);
    } else if size > 0 {
        give(memory::writable(address, size), || {
            [memory::string(name, LONGEST_NAME), b""]
        });
    }
}

pub extern "C" fn record(address: u64, size: u64, name: u64) {
    let stream = &mut child().stream;
    stream.is_begun = true;
    if stream.is_test {
        stream.unread.start += stream.unread.len().min(size as usize);
    }
    if exchange().registers.is_tracing != 0 {
        trace(
            [memory::string(name, LONGEST_NAME), b""],
            memory::prefix(address, size),
            Source::Program,
        );
    }
}

pub extern "C" fn expect_range(least: u64, count: u64) {
    child().stream.expected = Some(Expected::Range(least, count));
}

pub extern "C" fn expect_length() {
    child().stream.expected = Some(Expected::Length);
}

pub extern "C" fn expect_bits(usual: u64, fixed: u64) {
    child().stream.expected = Some(Expected::Bits { usual, fixed });
}

pub extern "C" fn assume(condition: u64) {
    if condition == 0 {
        stop(Stop::Excluded);
    }
}

/// Precedes an allocation that may fail.
pub extern "C" fn decide_allocation() {
    let mut fails = [0];
    give(&mut fails, || [b"malloc fails", b""]);
    child().heap.is_refusing = fails != [0];
}

/// The result of a function that nothing defines.
pub extern "C" fn invent_result() -> u64 {
    let (program, mut bytes) = (child().target.image.program, [0; 8]);
    let function = &program.functions[super::builtins::callee()];
    let size: u32 = function
        .results
        .iter()
        .map(|ty| ty.bits(&program.target).div_ceil(8))
        .sum();
    if function.results.len() > 1 || size > 8 {
        stop(Stop::Unsupported);
    } else if size > 0 {
        give(&mut bytes[..size as usize], || {
            [b"result of ", function.symbol.as_bytes()]
        });
    }
    u64::from_le_bytes(bytes)
}
