//! The names of states, which hold no term and no pointer into a run, and their encoding as bytes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::bits::{Bits, Flat};
use crate::Error;
use crate::state::State;

const VERSION: u8 = 1;

/// All that is needed, besides the program and the options, to derive a waiting state again.
#[derive(Clone)]
pub struct Name {
    pub(super) bits: Bits,
    pub(super) steps: u64,
    pub(super) coasted: u64,
    /// Tells a replay that has strayed from one that has arrived.
    pub(super) fingerprint: u32,
}

impl Name {
    pub fn of(state: &State) -> Name {
        let decisions = &state.decisions;
        let traits = (
            state.frame().site(),
            state.registers.len(),
            state.path.len(),
            state.depth,
            decisions.usual,
        );
        Name {
            bits: decisions.bits.clone(),
            steps: decisions.steps,
            coasted: decisions.coasted,
            fingerprint: FxBuildHasher.hash_one(traits) as u32,
        }
    }
}

/// States that are still to be explored. They mean something only to the same build of the engine, with
/// the same program and the same options, apart from those for limits, workers and the order of search.
#[derive(Clone, Default)]
pub struct Names(pub(crate) Vec<Name>);

impl Names {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes off the names from this index on. Neighbours are the cheapest to derive together.
    pub fn split_off(&mut self, index: usize) -> Names {
        Names(self.0.split_off(index))
    }

    /// The version, then numbers in LEB128: the count, and for each name its steps, instructions,
    /// fingerprint, length in bits, the words that it shares with the one before, and its other words.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut previous) = (vec![VERSION], Flat::default());
        write(&mut bytes, self.0.len() as u64);
        for name in &self.0 {
            let flat = name.bits.flatten();
            let shared = flat.shared_with(&previous) / 64;
            [
                name.steps,
                name.coasted,
                name.fingerprint.into(),
                flat.len,
                shared,
            ]
            .iter()
            .chain(&flat.words[shared as usize..])
            .for_each(|&number| write(&mut bytes, number));
            previous = flat;
        }
        bytes
    }

    /// This checks the form alone. Whoever stores the bytes must guard them with a checksum.
    pub fn from_bytes(bytes: &[u8]) -> Result<Names, Error> {
        match bytes.split_first() {
            Some((&VERSION, rest)) => read_names(rest).ok_or(Error::BadNames("is damaged")),
            _ => Err(Error::BadNames("has an unknown format")),
        }
    }
}

fn read_names(mut bytes: &[u8]) -> Option<Names> {
    let mut next = || read(&mut bytes);
    // The previous name's first words, for each number of them.
    let (mut names, mut prefixes) = (Vec::new(), vec![Bits::default()]);
    for _ in 0..next()? {
        let (steps, coasted, fingerprint) = (next()?, next()?, next()?.try_into().ok()?);
        let (len, shared) = (next()?, next()?);
        let mut bits = prefixes
            .get(shared as usize)
            .filter(|_| shared <= len / 64)?
            .clone();
        prefixes.truncate(shared as usize + 1);
        for _ in shared..len / 64 {
            bits.push(next()?, 64);
            prefixes.push(bits.clone());
        }
        let last = next().filter(|last| last >> (len % 64) == 0)?;
        if len % 64 > 0 {
            bits.push(last, len % 64);
        }
        names.push(Name {
            bits,
            steps,
            coasted,
            fingerprint,
        });
    }
    bytes.is_empty().then_some(Names(names))
}

fn write(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(10).position(|&byte| byte < 0x80)?;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7F)))
}
