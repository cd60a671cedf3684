//! Circuits for integer operations. A word is its bits, least significant first.

use super::circuit::{Bit, Circuit};
use crate::path::ByteSet;

pub(super) type Word = Vec<Bit>;

pub(super) fn constant(value: u128, width: usize) -> Word {
    (0..width)
        .map(|bit| Bit::from(value.unbounded_shr(bit as u32) & 1 == 1))
        .collect()
}

pub(super) fn inverted(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

pub(super) fn resized(word: &[Bit], width: usize, filler: Bit) -> Word {
    word.iter()
        .copied()
        .chain(std::iter::repeat(filler))
        .take(width)
        .collect()
}

pub(super) fn sign(word: &[Bit]) -> Bit {
    word[word.len() - 1]
}

/// The word without the high bits that are constant zeros.
fn trimmed(word: &[Bit]) -> &[Bit] {
    &word[..word
        .iter()
        .rposition(|&bit| bit != Bit::FALSE)
        .map_or(0, |top| top + 1)]
}

impl Circuit {
    /// A balanced conjunction.
    pub fn all(&mut self, bits: &[Bit]) -> Bit {
        match bits {
            [] => Bit::TRUE,
            [only] => *only,
            _ => {
                let (low, high) = bits.split_at(bits.len() / 2);
                let (low, high) = (self.all(low), self.all(high));
                self.and(low, high)
            }
        }
    }

    pub fn any(&mut self, bits: &[Bit]) -> Bit {
        !self.all(&inverted(bits))
    }

    pub fn zip(
        &mut self,
        a: &[Bit],
        b: &[Bit],
        gate: impl Fn(&mut Circuit, Bit, Bit) -> Bit,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn choose(&mut self, selector: Bit, set: &[Bit], clear: &[Bit]) -> Word {
        self.zip(set, clear, |circuit, set, clear| {
            circuit.mux(selector, set, clear)
        })
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let differences = self.zip(a, b, Circuit::xor);
        !self.any(&differences)
    }

    pub fn less(&mut self, signed: bool, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter()
            .zip(b)
            .enumerate()
            .fold(Bit::FALSE, |less, (position, (&x, &y))| {
                let flip = signed && position == a.len() - 1;
                self.majority([!x.negated_if(flip), y.negated_if(flip), less])
            })
    }

    /// Adds to `sum` in place, and returns the carry out.
    pub fn accumulate(&mut self, sum: &mut [Bit], addend: &[Bit], mut carry: Bit) -> Bit {
        for (a, &b) in sum.iter_mut().zip(addend) {
            let half = self.xor(*a, b);
            (*a, carry) = (self.xor(half, carry), self.majority([*a, b, carry]));
        }
        carry
    }

    pub fn add(&mut self, a: &[Bit], b: &[Bit], carry: Bit) -> Word {
        let mut sum = a.to_vec();
        self.accumulate(&mut sum, b, carry);
        sum
    }

    pub fn subtract(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        self.add(a, &inverted(b), Bit::TRUE)
    }

    pub fn negate_if(&mut self, negate: Bit, word: &[Bit]) -> Word {
        let mut seen_one = Bit::FALSE;
        let negate_bit = |&bit| {
            let flip = self.and(negate, seen_one);
            seen_one = self.or(seen_one, bit);
            self.xor(bit, flip)
        };
        word.iter().map(negate_bit).collect()
    }

    pub fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let rows = |word: &[Bit]| word.iter().filter(|&&bit| bit != Bit::FALSE).count();
        let (a, b) = if b.iter().all(|bit| bit.gate() == 0) || rows(b) <= rows(a) {
            (a, b)
        } else {
            (b, a)
        };
        let mut product = constant(0, a.len());
        let mut shift = 0;
        while shift < b.len() {
            // A run of constant ones costs one addition and one subtraction, however long it is.
            let run = b[shift..]
                .iter()
                .take_while(|&&bit| bit == Bit::TRUE)
                .count();
            if run > 2 {
                self.accumulate(&mut product[shift + run..], a, Bit::FALSE);
                self.accumulate(&mut product[shift..], &inverted(a), Bit::TRUE);
                shift += run;
                continue;
            }
            if b[shift] != Bit::FALSE {
                let row: Word = a[..a.len() - shift]
                    .iter()
                    .map(|&bit| self.and(bit, b[shift]))
                    .collect();
                self.accumulate(&mut product[shift..], &row, Bit::FALSE);
            }
            shift += 1;
        }
        product
    }

    /// The unsigned quotient and remainder, by long division.
    pub fn divide(&mut self, a: &[Bit], b: &[Bit]) -> (Word, Word) {
        let divisor = trimmed(b);
        let by_zero = !self.any(divisor);
        let (mut quotient, mut remainder) = (vec![by_zero; a.len()], Word::new());
        for (position, &bit) in trimmed(a).iter().enumerate().rev() {
            remainder.insert(0, bit);
            let width = remainder.len();
            let mut difference = remainder.clone();
            let no_borrow = self.accumulate(
                &mut difference,
                &inverted(&resized(divisor, width, Bit::FALSE)),
                Bit::TRUE,
            );
            let too_long = self.any(divisor.get(width..).unwrap_or_default());
            quotient[position] = self.and(no_borrow, !too_long);
            remainder = self.choose(quotient[position], &difference, &remainder);
            // A remainder is less than its divisor, so it needs no more bits.
            remainder.truncate(divisor.len());
        }
        let remainder = resized(&remainder, a.len(), Bit::FALSE);
        let remainder = if trimmed(a).len() > divisor.len() {
            self.choose(by_zero, a, &remainder)
        } else {
            remainder
        };
        (quotient, remainder)
    }

    pub fn divide_signed(&mut self, a: &[Bit], b: &[Bit]) -> (Word, Word) {
        let (dividend, divisor) = (self.negate_if(sign(a), a), self.negate_if(sign(b), b));
        let (quotient, remainder) = self.divide(&dividend, &divisor);
        let negative = self.xor(sign(a), sign(b));
        (
            self.negate_if(negative, &quotient),
            self.negate_if(sign(a), &remainder),
        )
    }

    pub fn shift_right(&mut self, word: &[Bit], amount: &[Bit], filler: Bit) -> Word {
        let stages = amount
            .len()
            .min(word.len().next_power_of_two().ilog2() as usize);
        let mut result = word.to_vec();
        for (stage, &selector) in amount[..stages].iter().enumerate() {
            result = self.choose(
                selector,
                &resized(&result[1 << stage..], word.len(), filler),
                &result,
            );
        }
        let too_far = self.any(&amount[stages..]);
        self.choose(too_far, &vec![filler; word.len()], &result)
    }

    pub fn shift_left(&mut self, word: &[Bit], amount: &[Bit]) -> Word {
        let reversed: Word = word.iter().rev().copied().collect();
        self.shift_right(&reversed, amount, Bit::FALSE)
            .into_iter()
            .rev()
            .collect()
    }

    /// The number of set bits, in as few bits as it needs.
    pub fn count_ones(&mut self, bits: &[Bit]) -> Word {
        if bits.len() == 1 {
            return bits.to_vec();
        }
        let width = bits.len().ilog2() as usize + 1;
        let (low, high) = bits.split_at(bits.len() / 2);
        let [low, high] =
            [low, high].map(|half| resized(&self.count_ones(half), width, Bit::FALSE));
        self.add(&low, &high, Bit::FALSE)
    }

    /// The number of clear bits before the first set one, in as few bits as it needs.
    pub fn count_zeros_before_one(&mut self, bits: impl Iterator<Item = Bit>) -> Word {
        let mut all_clear = Bit::TRUE;
        let step = |bit: Bit| {
            all_clear = self.and(all_clear, !bit);
            all_clear
        };
        let prefixes: Word = bits.map(step).collect();
        self.count_ones(&prefixes)
    }

    /// Whether a byte is in a set.
    pub fn is_member(&mut self, byte: &[Bit], set: ByteSet) -> Bit {
        self.is_member_from(byte, set, 0)
    }

    /// The same, for a byte whose high bits are those of `first` and whose others are `bits`.
    fn is_member_from(&mut self, bits: &[Bit], set: ByteSet, first: u8) -> Bit {
        let block = ByteSet::between(first, first + ((1u16 << bits.len()) - 1) as u8);
        match bits.split_last() {
            Some((&top, rest)) if !(set & block).is_empty() && set & block != block => {
                let high = self.is_member_from(rest, set, first + (1 << rest.len()));
                let low = self.is_member_from(rest, set, first);
                self.mux(top, high, low)
            }
            _ => set.contains(first).into(),
        }
    }
}
