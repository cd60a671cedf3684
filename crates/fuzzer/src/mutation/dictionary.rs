//! The tokens that a program's own constants suggest: its keywords, its magic numbers and its punctuation.

use lodestone_ir::{Owner, Predicate};

use rustc_hash::{FxHashMap, FxHashSet};

use super::replacement::encodings;
use super::text::is_in_word;
use crate::Target;
use crate::branches::Test;

const LONGEST_WORD: usize = 32;
const LONGEST_MAGIC: usize = 16;

/// The user's tokens, and then the program's in the order of its source.
pub struct Dictionary {
    tokens: Vec<Vec<u8>>,
    places: FxHashMap<Vec<u8>, Vec<usize>>,
}

impl Dictionary {
    pub fn new(given: &[Vec<u8>], target: &Target) -> Dictionary {
        let tokens = [given.to_vec(), of_constants(target), of_branches(target)].concat();
        let mut places: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, token) in tokens.iter().enumerate() {
            places.entry(token.clone()).or_default().push(index);
        }
        Dictionary { tokens, places }
    }

    pub fn tokens(&self) -> &[Vec<u8>] {
        &self.tokens
    }

    /// The indices at which it has a token.
    pub fn places(&self, token: &[u8]) -> &[usize] {
        self.places.get(token).map_or(&[], |places| places)
    }
}

fn of_constants(target: &Target) -> Vec<Vec<u8>> {
    let globals = target.image.program.globals.values();
    let constants = globals.filter(|global| global.owner == Owner::User && global.read_only);
    let mut tokens = Vec::new();
    for (global, initialiser) in constants.filter_map(|it| Some((it, it.initialiser.as_ref()?))) {
        let text = initialiser
            .bytes
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default();
        if text.len() as u64 + 1 == global.size {
            tokens.extend(is_word(text).then(|| text.to_vec()));
            // The input may have only the last part of a qualified name.
            let last = text
                .rsplit(|&byte| !is_in_word(byte))
                .next()
                .unwrap_or_default();
            if is_word(last) && last.len() < text.len() && text.iter().all(u8::is_ascii_graphic) {
                tokens.extend((last.len() > 1).then(|| last.to_vec()));
            }
        } else if initialiser.relocations.is_empty()
            && (2..=LONGEST_MAGIC).contains(&initialiser.bytes.len())
        {
            tokens.push(initialiser.bytes.clone());
        }
    }
    tokens
}

/// Each comes once, since a program compares with the same few in many places.
fn of_branches(target: &Target) -> Vec<Vec<u8>> {
    let mut tokens = Vec::new();
    for branch in &target.branches {
        match &branch.test {
            Test::Comparison {
                predicate: Predicate::Eq | Predicate::Ne,
                constants,
            } => tokens.extend(
                constants
                    .iter()
                    .flatten()
                    .flat_map(|&it| of_number(it, branch.size)),
            ),
            Test::Switch(cases) => {
                tokens.extend(cases.iter().flat_map(|case| of_number(case.0, branch.size)))
            }
            Test::Comparison { .. } => {}
        }
    }
    let mut seen = FxHashSet::default();
    tokens.retain(|token| seen.insert(token.clone()));
    tokens
}

/// Messages and formats are for output, and no input has them.
fn is_word(text: &[u8]) -> bool {
    let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count();
    let is_format = text
        .windows(2)
        .any(|pair| pair[0] == b'%' && pair[1].is_ascii_lowercase());
    (1..=LONGEST_WORD).contains(&text.len())
        && count(b' ') <= 1
        && !is_format
        && !text.ends_with(b".c")
}

/// Small numbers come by chance, unless they are characters.
fn of_number(number: u64, size: u32) -> Vec<Vec<u8>> {
    let is_small_negative = (number ^ u64::MAX >> (64 - 8 * size)) < 256;
    let length = match number {
        0..0x80
            if (number as u8).is_ascii_punctuation() || b"\t\n\r ".contains(&(number as u8)) =>
        {
            1
        }
        _ if number < 0x400 || is_small_negative => return Vec::new(),
        0..0x1_0000 => 2,
        0x1_0000..0x1_0000_0000 => 4,
        _ => 8,
    };
    encodings(number, length).into()
}
