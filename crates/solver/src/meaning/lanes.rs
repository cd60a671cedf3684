//! Runs one operation in every lane, in loops that the compiler can vectorise.

use super::integer::Kernel;

/// The storage, in words, that is kept from one assignment to the next.
const KEPT_WORDS: usize = 1 << 20;

/// The lanes of the terms so far, one term after the other.
#[derive(Default)]
pub(super) struct Words {
    /// Never shortened, so that new lanes need no clearing.
    words: Vec<u64>,
    used: usize,
}

impl Words {
    pub fn clear(&mut self) {
        self.used = 0;
        if self.words.len() > KEPT_WORDS {
            self.words = Vec::new();
        }
    }

    #[inline]
    pub fn at(&self, start: usize, lanes: usize) -> &[u64] {
        &self.words[start..][..lanes]
    }

    /// All the earlier words, and room for another term's.
    #[inline]
    pub fn grow(&mut self, lanes: usize) -> (&[u64], &mut [u64]) {
        let start = self.used;
        self.used += lanes;
        if self.used > self.words.len() {
            self.words.resize(self.used, 0);
        }
        let (earlier, new) = self.words[..self.used].split_at_mut(start);
        (earlier, new)
    }
}

#[derive(Copy, Clone)]
pub(super) enum Operand {
    Same(u64),
    /// Where its lanes start.
    Lanes(usize),
}

pub(super) struct AcrossLanes<'a> {
    pub words: &'a mut Words,
    pub lanes: usize,
    pub operands: [Operand; 3],
}

impl Kernel for AcrossLanes<'_> {
    /// Where the result's lanes start.
    type Output = usize;

    #[inline(never)]
    fn run(self, function: impl Fn(u64, u64, u64) -> u64) -> usize {
        use Operand::{Lanes, Same};
        if let [Lanes(a), Same(b), Same(c)] = self.operands {
            let (earlier, results) = self.words.grow(self.lanes);
            for (result, &a) in results.iter_mut().zip(&earlier[a..]) {
                *result = function(a, b, c);
            }
            return earlier.len();
        }
        let mut spread = |operand| match operand {
            Lanes(start) => start,
            Same(word) => {
                let (earlier, copies) = self.words.grow(self.lanes);
                copies.fill(word);
                earlier.len()
            }
        };
        let (a, b) = (spread(self.operands[0]), spread(self.operands[1]));
        let (earlier, results) = self.words.grow(self.lanes);
        let lanes = results.iter_mut().zip(&earlier[a..]).zip(&earlier[b..]);
        match self.operands[2] {
            Same(c) => lanes.for_each(|((result, &a), &b)| *result = function(a, b, c)),
            Lanes(c) => (lanes.zip(&earlier[c..]))
                .for_each(|(((result, &a), &b), &c)| *result = function(a, b, c)),
        }
        earlier.len()
    }
}
