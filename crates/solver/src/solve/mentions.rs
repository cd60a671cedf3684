//! Which input bytes a term or a path speaks of. A byte is its input's ordinal and its index.

use super::Solver;
use crate::path::Path;
use crate::term::{Byte, Op, Term, Terms};

impl Terms {
    /// The first byte, if the term is nothing but consecutive bytes of one input.
    pub fn as_input_word(&self, term: Term) -> Option<(u32, u32)> {
        match self.op(term) {
            Op::Byte(byte) if byte.is_input() => Some((byte.source(), byte.index())),
            Op::Concat(high, low) if self.width(term) <= 128 => {
                let (ordinal, index) = self.as_input_word(low)?;
                let next = (ordinal, index + self.width(low) / 8);
                (self.as_input_word(high)? == next).then_some((ordinal, index))
            }
            _ => None,
        }
    }
}

impl Solver {
    /// Whether the term can depend on the input with this ordinal.
    pub fn mentions_input(&mut self, terms: &Terms, term: Term, ordinal: u32) -> bool {
        let support = self.support(terms, term);
        let (first, end) = (Byte::input(ordinal, 0), Byte::input(ordinal + 1, 0));
        support.bytes.meets(first, end)
    }

    /// The input bytes on which any of the terms can depend, in order.
    pub fn mentioned_bytes(&mut self, terms: &Terms, roots: &[Term]) -> Vec<(u32, u32)> {
        let mut bytes: Vec<Byte> = Vec::new();
        for &root in roots {
            let support = self.support(terms, root);
            bytes.extend(support.bytes.iter());
        }
        bytes.sort_unstable();
        bytes.dedup();
        let inputs = bytes.into_iter().filter(|byte| byte.is_input());
        inputs.map(|byte| (byte.source(), byte.index())).collect()
    }
}

impl Path {
    /// The model's value for one byte of an input.
    pub fn input_byte(&self, ordinal: u32, index: u32) -> u8 {
        self.cell(Byte::input(ordinal, index)).value
    }
}
