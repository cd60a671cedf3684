//! Puts what a comparison wanted in the place of what it saw, wherever a stream has the latter.
//!
//! See Aschermann and others, "REDQUEEN: Fuzzing with Input-to-State Correspondence" (2019).

use libafl::observers::{CmpValues, CmplogBytes};
use lodestone_ir::Predicate;

use crate::branches::{Branch, Test};
use crate::exchange::LONGEST_STRING;

/// Of one pattern. The last ones are taken, since a comparison's last operands come from the furthest place.
const MOST_PLACES: usize = 6;
const MOST_CANDIDATES: usize = 4096;
const MOST_CASES: usize = 32;

/// A branch as one run last met it.
pub struct Observation<'a> {
    pub branch: &'a Branch,
    pub operands: [u64; 2],
}

impl<'a> Observation<'a> {
    pub fn new(branch: &'a Branch, noted: [u64; 2]) -> Self {
        let operands = match branch.test {
            Test::Comparison { constants, .. } => {
                [0, 1].map(|index| constants[index].unwrap_or(noted[index]))
            }
            Test::Switch(_) => noted,
        };
        Observation { branch, operands }
    }

    /// Each operand that is no constant, with a value for it that could lead to an outcome that is wanted.
    pub fn changes(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<(u64, u64)> {
        match &self.branch.test {
            Test::Switch(cases) => {
                let wanted = cases.iter().filter(|case| is_wanted(case.1));
                wanted
                    .map(|case| (self.operands[0], case.0))
                    .take(MOST_CASES)
                    .collect()
            }
            Test::Comparison {
                predicate,
                constants,
            } => {
                let is_equality = matches!(predicate, Predicate::Eq | Predicate::Ne)
                    && self.operands[0] != self.operands[1];
                let steps: &[i64] = if is_equality { &[0] } else { &[0, 1, -1] };
                let sides = (0..2).filter(|&side| constants[side].is_none());
                let changes = sides.flat_map(|side| {
                    (steps.iter()).map(move |&step| {
                        (
                            self.operands[side],
                            self.operands[1 - side].wrapping_add_signed(step),
                        )
                    })
                });
                changes.filter(|(seen, wanted)| seen != wanted).collect()
            }
        }
    }

    /// The sizes in which a stream could hold both numbers, the largest first.
    pub fn sizes(&self, (seen, wanted): (u64, u64)) -> impl Iterator<Item = usize> + use<> {
        let whole = self.branch.size as usize;
        let fits = move |number: u64, size: usize| {
            let upper = &number.to_le_bytes()[size..whole];
            upper.iter().all(|&byte| byte == 0) || upper.iter().all(|&byte| byte == 0xFF)
        };
        [8, 4, 3, 2, 1]
            .into_iter()
            .filter(move |&size| size <= whole && fits(seen, size) && fits(wanted, size))
    }
}

/// In both orders of bytes.
pub(super) fn encodings(number: u64, size: usize) -> [Vec<u8>; 2] {
    [
        number.to_le_bytes()[..size].into(),
        number.to_be_bytes()[8 - size..].into(),
    ]
}

pub fn contains(stream: &[u8], pattern: &[u8]) -> bool {
    memchr::memmem::find(stream, pattern).is_some()
}

/// A mutant that is not made until it is run, since its stream may be long.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Replace {
        start: usize,
        end: usize,
        new: Vec<u8>,
    },
    Resize(usize),
}

impl Edit {
    pub fn apply(&self, stream: &[u8]) -> Vec<u8> {
        match self {
            Edit::Replace { start, end, new } => {
                let [start, end] = [*start, *end].map(|place| place.min(stream.len()));
                [&stream[..start], new, &stream[end..]].concat()
            }
            &Edit::Resize(length) => {
                let mut mutant = stream.to_vec();
                mutant.resize(length, 0);
                mutant
            }
        }
    }
}

/// A stream whose mutants are being made.
pub struct Replacer<'a> {
    pub stream: &'a [u8],
    /// The most bytes that it may have, if the program is told its length.
    pub longest: Option<usize>,
    pub mutants: &'a mut Vec<Edit>,
}

impl Replacer<'_> {
    /// `matters` says whether the byte at a position can change the comparison.
    pub fn numbers(
        &mut self,
        observation: &Observation,
        change: (u64, u64),
        matters: impl Fn(usize) -> bool,
    ) {
        let (seen, wanted) = change;
        for size in observation.sizes(change) {
            let orders = encodings(seen, size)
                .into_iter()
                .zip(encodings(wanted, size));
            for (old, new) in orders.take(size.min(2)) {
                self.replace(&old, &new, |place| (place..place + size).any(&matters));
            }
        }
        if seen > 9 || wanted > 255 {
            self.replace(
                seen.to_string().as_bytes(),
                wanted.to_string().as_bytes(),
                &matters,
            );
        }
        // The program compared the length, or what is left of it.
        let length = (self.stream.len() as u64).wrapping_add(wanted.wrapping_sub(seen));
        if seen <= self.stream.len() as u64
            && self.longest.is_some_and(|longest| length <= longest as u64)
        {
            self.mutants.push(Edit::Resize(length as usize));
        }
    }

    pub fn strings(&mut self, seen: &[u8], wanted: &[u8]) {
        // The program may have read only the start of the string from the stream.
        let mut prefixes = (1..=seen.len()).rev().map(|length| &seen[..length]);
        if let Some(seen) = prefixes.find(|prefix| contains(self.stream, prefix)) {
            self.replace(seen, wanted, |_| true);
            self.replace(seen, &[wanted, &[0]].concat(), |_| true);
        }
    }

    fn replace(&mut self, old: &[u8], new: &[u8], is_likely: impl Fn(usize) -> bool) {
        let stream = self.stream;
        let places = memchr::memrchr_iter(old[0], stream)
            .take(MOST_CANDIDATES)
            .filter(|&place| stream[place..].starts_with(old) && is_likely(place));
        for start in places.take(MOST_PLACES) {
            // The new bytes overwrite as many, or take the place of the old ones.
            self.mutants
                .extend([new.len(), old.len()].map(|length| Edit::Replace {
                    start,
                    end: start + length,
                    new: new.into(),
                }));
        }
        // Two edits of one length are the same, and must count once towards the caller's limit.
        self.mutants.dedup();
    }
}

/// For LibAFL's random replacements, if the stream has what the comparison saw.
pub fn for_havoc(
    observation: &Observation,
    change: (u64, u64),
    stream: &[u8],
) -> Option<CmpValues> {
    let (seen, wanted) = change;
    let is_there =
        |&size: &usize| size != 3 && encodings(seen, size).iter().any(|it| contains(stream, it));
    // LibAFL replaces the second by the first, if that is marked as a constant.
    Some(match observation.sizes(change).find(is_there)? {
        1 => CmpValues::U8((wanted as u8, seen as u8, true)),
        2 => CmpValues::U16((wanted as u16, seen as u16, true)),
        4 => CmpValues::U32((wanted as u32, seen as u32, true)),
        _ => CmpValues::U64((wanted, seen, true)),
    })
}

pub fn strings_for_havoc(pair: &[Vec<u8>; 2]) -> CmpValues {
    // LibAFL takes them to be equally long.
    let length = pair[0].len().max(pair[1].len()) as u8;
    let [first, second] = pair.each_ref().map(|string| {
        let mut buffer = [0; LONGEST_STRING];
        buffer[..string.len()].copy_from_slice(string);
        CmplogBytes::from_buf_and_len(buffer, length)
    });
    CmpValues::Bytes((first, second))
}
