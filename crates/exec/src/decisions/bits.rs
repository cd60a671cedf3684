//! A string of bits that only grows, and a code for numbers in it.
//!
//! Clones share all but their last word, so a fork copies no more than that.

use triomphe::Arc;

pub const WORD: u64 = u64::BITS as u64;

#[derive(Clone, Default)]
pub struct Bits {
    full: Option<Arc<Word>>,
    /// The bits after the full words, earliest lowest.
    last: u64,
    len: u64,
}

struct Word {
    bits: u64,
    earlier: Option<Arc<Word>>,
}

/// The same in one piece, for reading.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Flat {
    /// The full words, and then the last. Its unused bits are zero.
    pub words: Vec<u64>,
    pub len: u64,
}

impl Bits {
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Appends the `count` bits of `value`, which are from 1 to 64.
    #[inline]
    pub fn push(&mut self, value: u64, count: u64) {
        let used = self.len % WORD;
        self.last |= value << used;
        self.len += count;
        if used + count >= WORD {
            self.full = Some(Arc::new(Word {
                bits: self.last,
                earlier: self.full.take(),
            }));
            self.last = value.unbounded_shr((WORD - used) as u32);
        }
    }

    /// Appends as many zeros as the number has digits, a one, and the digits below the highest.
    #[inline]
    pub fn push_number(&mut self, number: u64) {
        let digits = u64::from(u64::BITS - number.leading_zeros());
        match digits {
            0 => self.push(1, 1),
            1..=32 => self.push(((number << 1 | 1) % (1 << digits)) << digits, 2 * digits),
            _ => {
                self.push(0, digits);
                self.push((number << 1 | 1) & u64::MAX >> (WORD - digits), digits);
            }
        }
    }

    /// Latest first, each with an address that its clones share.
    pub fn full_words(&self) -> impl Iterator<Item = (usize, u64)> {
        std::iter::successors(self.full.as_ref(), |word| word.earlier.as_ref())
            .map(|word| (Arc::as_ptr(word) as usize, word.bits))
    }

    /// The bits after the full words.
    pub fn rest(&self) -> u64 {
        self.last
    }

    pub fn flatten(&self) -> Flat {
        let mut words: Vec<u64> = std::iter::once(self.last)
            .chain(self.full_words().map(|(_, bits)| bits))
            .collect();
        words.reverse();
        Flat {
            words,
            len: self.len,
        }
    }
}

impl Drop for Word {
    /// Frees the earlier words in a loop, because recursion would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.earlier.take();
        while let Some(mut word) = next {
            next = Arc::get_mut(&mut word).and_then(|word| word.earlier.take());
        }
    }
}

impl Flat {
    /// The 64 bits from a position on.
    fn window(&self, position: u64) -> u64 {
        let word = |index: u64| self.words.get(index as usize).copied().unwrap_or(0);
        let (index, skipped) = (position / WORD, position % WORD);
        word(index) >> skipped | word(index + 1).unbounded_shl((WORD - skipped) as u32)
    }

    /// The number at a position, and the position after it.
    pub fn number(&self, position: u64) -> Option<(u64, u64)> {
        let digits = u64::from(self.window(position).trailing_zeros());
        let end = position + (2 * digits).max(1);
        let number = digits.checked_sub(1).map_or(0, |lower| {
            (1 << lower) | (self.window(position + digits + 1) % (1 << lower))
        });
        (end <= self.len).then_some((number, end))
    }

    /// The length of the longest prefix of both.
    pub fn shared_with(&self, other: &Flat) -> u64 {
        let mut differences = (0..).zip(self.words.iter().zip(&other.words));
        differences
            .find(|(_, (ours, theirs))| ours != theirs)
            .map_or(u64::MAX, |(index, (ours, theirs))| {
                index * WORD + u64::from((ours ^ theirs).trailing_zeros())
            })
            .min(self.len)
            .min(other.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_size_are_read_back_from_every_position() {
        let mut random = fastrand::Rng::with_seed(3);
        let numbers: Vec<u64> = (0..5000)
            .map(|_| random.u64(..).unbounded_shr(random.u32(..70)))
            .chain([u64::MAX, 1 << 63, 1 << 32, u32::MAX.into()])
            .collect();
        let mut bits = Bits::default();
        numbers.iter().for_each(|&number| bits.push_number(number));
        let flat = bits.flatten();
        let read = std::iter::successors(flat.number(0), |&(_, next)| flat.number(next));
        assert_eq!(read.map(|(number, _)| number).collect::<Vec<_>>(), numbers);
    }

    #[test]
    fn clones_agree_up_to_their_first_difference() {
        let mut trunk = Bits::default();
        for length in 0..200 {
            let (mut left, mut right) = (trunk.clone(), trunk.clone());
            left.push(0b10, 2);
            right.push(0b11, 2);
            assert_eq!(left.flatten().shared_with(&right.flatten()), length);
            assert_eq!(left.flatten().shared_with(&trunk.flatten()), length);
            trunk.push(u64::from(length % 3 == 0), 1);
        }
    }
}
