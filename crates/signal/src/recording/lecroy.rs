//! LeCroy's `.trc` waveforms. Each segment of a sequence is a recording.

use std::path::Path;

use super::binary::{Datatype, Layout, Number, first_bytes, size_of_file};
use super::{Recording, Source, check_count, rounded};
use crate::{Error, Result};

const NAME: &[u8] = b"WAVEDESC";
/// A transfer's prefix, such as `#9000020350`, may stand before the descriptor.
const LONGEST_PREFIX: usize = 64;

// Where the descriptor has its fields, by their names in LeCroy's template.
const COMM_TYPE: usize = 32;
const COMM_ORDER: usize = 34;
/// The first of six lengths, of the descriptor and of the blocks between it and the samples.
const WAVE_DESCRIPTOR: usize = 36;
const WAVE_ARRAY_COUNT: usize = 116;
const FIRST_VALID_PNT: usize = 124;
const LAST_VALID_PNT: usize = 128;
const SPARSING_FACTOR: usize = 136;
const SUBARRAY_COUNT: usize = 144;
const VERTICAL_GAIN: usize = 156;
const VERTICAL_OFFSET: usize = 160;
const HORIZ_INTERVAL: usize = 176;
const HORUNIT: usize = 244;
const DESCRIPTOR_BYTES: usize = 346;

pub(super) fn open(path: &Path) -> Result<Vec<Recording>> {
    let invalid = |problem: &str| Error::invalid(path, problem);
    let head = first_bytes(path, LONGEST_PREFIX + DESCRIPTOR_BYTES)?;
    let start = (head.windows(NAME.len()).take(LONGEST_PREFIX))
        .position(|name| name == NAME)
        .ok_or_else(|| invalid("is cut off, or is not a LeCroy waveform: it has no WAVEDESC"))?;
    let descriptor = (head.get(start..start + DESCRIPTOR_BYTES))
        .ok_or_else(|| invalid("is cut off before its samples begin"))?;
    let big_endian = descriptor[COMM_ORDER] == 0;
    let word = |at: usize| {
        let bytes = std::array::from_fn(|index| descriptor[at + index]);
        match big_endian {
            true => u32::from_be_bytes(bytes),
            false => u32::from_le_bytes(bytes),
        }
    };
    let (long, float) = (|at| u64::from(word(at)), |at| f32::from_bits(word(at)));
    if descriptor[HORUNIT..].starts_with(b"Hz") {
        return Err(invalid("is a spectrum; save the channel itself"));
    }
    let is_bytes = descriptor[COMM_TYPE..][..2] == [0, 0];
    let datatype = Datatype {
        big_endian,
        ..Datatype::real(Number::Signed, if is_bytes { 1 } else { 2 })
    };
    let blocks: u64 = (0..6).map(|block| long(WAVE_DESCRIPTOR + 4 * block)).sum();
    let (count, segments) = (long(WAVE_ARRAY_COUNT), long(SUBARRAY_COUNT).max(1));
    let all = Layout {
        calibration: Some([float(VERTICAL_GAIN), -float(VERTICAL_OFFSET)]),
        ..Layout::new(path, start as u64 + blocks, datatype, count)
    };
    let all = all.checked(size_of_file(path)?)?;
    check_count(path, segments)?;
    if count % segments != 0 {
        return Err(invalid(
            "is damaged: its samples do not divide into its segments",
        ));
    }
    let (first, last) = (long(FIRST_VALID_PNT), long(LAST_VALID_PNT));
    let (first, length) = match segments {
        1 if first < last && last < count => (first, last + 1 - first),
        _ => (0, count / segments),
    };
    // The descriptor does not say whether the interval allows for points that a transfer skipped.
    let rate = (long(SPARSING_FACTOR) <= 1).then(|| 1.0 / f64::from(float(HORIZ_INTERVAL)));
    let segment = |segment| Recording {
        sample_rate: rate.map(|rate| rounded(rate, 7)),
        ..Recording::new(
            path,
            "LeCroy",
            Source::Binary(all.part(first + segment * length, length)),
        )
    };
    Ok((0..segments).map(segment).collect())
}
