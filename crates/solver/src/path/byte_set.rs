//! A set of values of one byte, as 256 bits.

use std::ops::{BitAnd, BitOr, Not};

use crate::meaning::{Facts, Interval};

#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct ByteSet(pub [u64; 4]);

impl ByteSet {
    pub const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    /// From `min` to `max`, inclusive.
    pub const fn between(min: u8, max: u8) -> ByteSet {
        let (from, past) = (
            ByteSet::at_least(min as u32),
            ByteSet::at_least(max as u32 + 1),
        );
        ByteSet([
            from[0] & !past[0],
            from[1] & !past[1],
            from[2] & !past[2],
            from[3] & !past[3],
        ])
    }

    const fn at_least(min: u32) -> [u64; 4] {
        const fn word(min: u32, first: u32) -> u64 {
            u64::MAX.unbounded_shl(min.saturating_sub(first))
        }
        [word(min, 0), word(min, 64), word(min, 128), word(min, 192)]
    }

    pub fn only(value: u8) -> ByteSet {
        ByteSet::between(value, value)
    }

    #[inline]
    pub fn contains(&self, value: u8) -> bool {
        self.0[usize::from(value / 64)] >> (value % 64) & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == [0; 4]
    }

    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there is more than one value.
    #[inline]
    pub fn is_free(self) -> bool {
        let used_words = self.0.iter().filter(|&&word| word != 0).count();
        used_words > 1 || self.0.iter().any(|word| word & word.wrapping_sub(1) != 0)
    }

    #[inline]
    pub fn least(self) -> Option<u8> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word as u8 * 64 + self.0[word].trailing_zeros() as u8)
    }

    pub fn greatest(self) -> Option<u8> {
        let word = self.0.iter().rposition(|&word| word != 0)?;
        Some(word as u8 * 64 + self.0[word].ilog2() as u8)
    }

    /// A member that reads well in a test: zero, or else a letter, or else something printable.
    #[inline]
    pub fn pick(self) -> Option<u8> {
        const FAVOURED: [ByteSet; 4] = [
            ByteSet::between(0, 0),
            ByteSet::between(b'a', b'z'),
            ByteSet::between(b'!', b'~'),
            ByteSet::ALL,
        ];
        FAVOURED
            .iter()
            .find_map(|&favoured| (self & favoured).least())
    }

    /// The first member from `start` upward, wrapping around. The set must not be empty.
    pub fn member(self, start: u8) -> u8 {
        (self & ByteSet::between(start, u8::MAX))
            .least()
            .or(self.least())
            .unwrap_or(start)
    }

    /// The members, in order.
    pub fn values(self) -> impl Iterator<Item = u8> {
        let mut left = self;
        std::iter::from_fn(move || {
            let value = left.least()?;
            left.0[usize::from(value / 64)] ^= 1 << (value % 64);
            Some(value)
        })
    }

    pub fn facts(self) -> Facts {
        let hull = |set: ByteSet| {
            Interval::between(
                set.least().unwrap_or(0).into(),
                set.greatest().unwrap_or(0).into(),
                8,
            )
        };
        let [a, b, c, d] = self.0;
        let signed = hull(ByteSet([c, d, a, b]));
        Facts::new(
            8,
            hull(self).smaller(Interval {
                low: signed.low ^ 0x80,
                ..signed
            }),
            0,
            0,
        )
    }
}

impl BitAnd for ByteSet {
    type Output = ByteSet;

    #[inline]
    fn bitand(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for ByteSet {
    type Output = ByteSet;

    #[inline]
    fn bitor(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Not for ByteSet {
    type Output = ByteSet;

    #[inline]
    fn not(self) -> ByteSet {
        ByteSet(self.0.map(|word| !word))
    }
}
