//! Reads and writes. Indices have 32 bits and wrap; words are little-endian.
//!
//! A read is resolved against the writes when it is built, into a choice among whole stored words
//! wherever alignment allows. So no bit-vector term contains a write.

use crate::term::{BinaryOp, Byte, Call, Comparison, Op, Term, Terms};

/// About how many nanoseconds it takes to compare a read with one write.
const WORK_PER_WRITE: u64 = 10;

/// How a write bears on a read.
enum Overlap {
    Never,
    /// The read lies wholly inside the write if the condition holds, and wholly outside if not.
    Whole {
        condition: Term,
        value: Term,
    },
    Partial,
}

impl Terms {
    /// For `write`: the `length` bytes of an array from `start` on, but no more than `most`. The length has at least 32 bits.
    pub fn copied(&mut self, array: Term, start: Term, length: Term, most: u32) -> Term {
        self.intern(Op::Copy(array, start, length), most)
    }

    /// For `write`: a byte, `length` times over, but no more than `most`.
    pub fn repeated(&mut self, byte: Term, length: Term, most: u32) -> Term {
        self.intern(Op::Fill(byte, length), most)
    }

    /// The array with a whole number of bytes stored at `index`. Bytes outside it are dropped.
    pub fn write(&mut self, mut array: Term, index: Term, value: Term) -> Term {
        assert!(
            self.is_array(array) && self.width(index) == 32,
            "an ill-formed write"
        );
        if !self.is_array(value) {
            assert!(
                self.width(value).is_multiple_of(8),
                "a write of part of a byte"
            );
            if let Op::Write(earlier, at, replaced) = self.op(array)
                && at == index
                && !self.is_array(replaced)
                && self.width(replaced) <= self.width(value)
            {
                array = earlier;
            }
        }
        self.intern(Op::Write(array, index, value), self.width(array))
    }

    /// The word of `bytes` bytes at `index`. Bytes outside the array are zero.
    #[inline]
    pub fn read(&mut self, array: Term, index: Term, bytes: u32) -> Term {
        self.memoised(
            Call::Read,
            [array.to_bits(), index.to_bits(), bytes],
            move |terms| {
                assert!(
                    terms.is_array(array) && terms.width(index) == 32 && bytes > 0,
                    "an ill-formed read"
                );
                let word = terms.read_through_writes(array, index, bytes);
                match terms.op(array) {
                    Op::Write(..) => terms.clip(word, index, terms.width(array)),
                    _ => word,
                }
            },
        )
    }

    /// As `read`, for an index that is known to keep the word inside the array, which spares a test.
    pub fn read_inside(&mut self, array: Term, index: Term, bytes: u32) -> Term {
        self.memoised(
            Call::ReadInside,
            [array.to_bits(), index.to_bits(), bytes],
            move |terms| terms.read_through_writes(array, index, bytes),
        )
    }

    pub(super) fn offset(&mut self, index: Term, bytes: u32) -> Term {
        let bytes = self.constant(32, bytes.into());
        self.add(index, bytes)
    }

    fn below(&mut self, index: Term, limit: u32) -> Term {
        let limit = self.constant(32, limit.into());
        self.compare(Comparison::Ult, index, limit)
    }

    /// Reads as if writes outside the array had been kept.
    fn read_through_writes(&mut self, mut array: Term, index: Term, bytes: u32) -> Term {
        let mut newer = Vec::new();
        let oldest = loop {
            let Op::Write(earlier, at, stored) = self.op(array) else {
                break self.read_base(array, index, bytes);
            };
            self.spend(WORK_PER_WRITE);
            match self.overlap(index, bytes, at, stored) {
                Overlap::Never => {}
                Overlap::Whole { condition, value } if self.is_constant(condition) => break value,
                Overlap::Whole { condition, value } => newer.push((condition, value)),
                Overlap::Partial => {
                    break self.join_bytes(bytes, |terms, offset| {
                        let index = terms.offset(index, offset);
                        terms.read_through_writes(array, index, 1)
                    });
                }
            }
            array = earlier;
        };
        newer
            .into_iter()
            .rfold(oldest, |older, (condition, value)| {
                self.ite(condition, value, older)
            })
    }

    fn overlap(&mut self, index: Term, bytes: u32, at: Term, stored: Term) -> Overlap {
        let size = self.width(stored) / if self.is_array(stored) { 1 } else { 8 };
        let ((first, last), (first_at, last_at)) = (self.range(index), self.range(at));
        let (end, end_at) = (last + u64::from(bytes), last_at + u64::from(size));
        if end.max(end_at) <= 1 << 32 && (end <= first_at || end_at <= first) {
            return Overlap::Never;
        }
        let distance = self.sub(index, at);
        if let Op::Copy(.., length) | Op::Fill(_, length) = self.op(stored) {
            return self.overlap_with_run(distance, bytes, stored, length);
        }
        if let Some(distance) = self.as_u64(distance).map(|distance| distance as u32) {
            return if u64::from(distance) + u64::from(bytes) <= size.into() {
                Overlap::Whole {
                    condition: self.boolean(true),
                    value: self.extract(stored, 8 * distance, 8 * bytes),
                }
            } else if distance >= size && distance.wrapping_neg() >= bytes {
                Overlap::Never
            } else {
                Overlap::Partial
            };
        }
        if !self.is_aligned(distance, bytes) || !size.is_multiple_of(bytes) {
            return Overlap::Partial;
        }
        let condition = if size == bytes {
            self.equal(index, at)
        } else {
            self.below(distance, size)
        };
        if self.is_zero(condition) {
            return Overlap::Never;
        }
        let value = if size == bytes {
            stored
        } else {
            self.read_within(stored, distance, bytes)
        };
        Overlap::Whole { condition, value }
    }

    /// For a read at `distance` from the start of a `Copy` or a `Fill`.
    fn overlap_with_run(&mut self, distance: Term, bytes: u32, run: Term, length: Term) -> Overlap {
        let ((shortest, longest), most) = (self.range(length), self.width(run));
        let condition = if self.range(distance).1 + u64::from(bytes) <= shortest.min(most.into()) {
            self.boolean(true)
        } else if bytes > 1 {
            return Overlap::Partial;
        } else {
            let wide = self.zero_extend(distance, self.width(length));
            let reaches = self.compare(Comparison::Ult, wide, length);
            match longest <= most.into() {
                true => reaches,
                false => {
                    let is_within = self.below(distance, most);
                    self.and(reaches, is_within)
                }
            }
        };
        let value = match self.op(run) {
            _ if self.is_zero(condition) => return Overlap::Never,
            Op::Copy(source, start, _) => {
                let position = self.add(start, distance);
                self.read(source, position, bytes)
            }
            Op::Fill(byte, _) => self.join_bytes(bytes, |_, _| byte),
            op => unreachable!("{op:?} is not a run of bytes"),
        };
        Overlap::Whole { condition, value }
    }

    fn is_aligned(&self, index: Term, bytes: u32) -> bool {
        bytes.is_power_of_two() && self.facts(index).trailing_zeros() >= bytes.ilog2()
    }

    /// Part of a stored word, at an offset that is known to lie inside it.
    fn read_within(&mut self, stored: Term, offset: Term, bytes: u32) -> Term {
        let width = self.width(stored);
        if width > 64 {
            let cells: Vec<_> = (0..width / 8)
                .map(|index| self.extract(stored, 8 * index, 8))
                .collect();
            let cells = self.cells(&cells);
            return self.read(cells, offset, bytes);
        }
        let (offset, zeros) = (self.extract(offset, 0, 3), self.zero(3));
        let bits = self.concat(offset, zeros);
        let bits = self.zero_extend(bits, width);
        let shifted = self.binary(BinaryOp::LShr, stored, bits);
        self.extract(shifted, 0, 8 * bytes)
    }

    /// Clears the bytes of a word that lie outside an array of this length.
    fn clip(&mut self, word: Term, index: Term, length: u32) -> Term {
        let bytes = self.width(word) / 8;
        let inside = self.below(index, (length + 1).saturating_sub(bytes));
        let outside = if self.as_u64(inside) == Some(1) {
            return word;
        } else if self.is_aligned(index, bytes) && length.is_multiple_of(bytes) {
            self.zero(8 * bytes)
        } else {
            let kept = self.join_bytes(bytes, |terms, offset| {
                let position = terms.offset(index, offset);
                let inside = terms.below(position, length);
                terms.sign_extend(inside, 8)
            });
            self.and(word, kept)
        };
        self.ite(inside, word, outside)
    }

    fn read_base(&mut self, array: Term, index: Term, bytes: u32) -> Term {
        if let Some(start) = self.as_u64(index) {
            return self.join_bytes(bytes, |terms, offset| {
                terms.element(array, (start as u32).wrapping_add(offset))
            });
        }
        if bytes > 8 {
            let rest = self.offset(index, 8);
            let (high, low) = (
                self.read(array, rest, bytes - 8),
                self.read(array, index, 8),
            );
            return self.concat(high, low);
        }
        if matches!(self.op(array), Op::Table(id) if self.bytes_of(id).iter().all(|&byte| byte == 0))
        {
            return self.zero(8 * bytes);
        }
        self.map_constant_choice(index, |terms, start| terms.read(array, start, bytes))
            .unwrap_or_else(|| self.intern(Op::Read(array, index), 8 * bytes))
    }

    fn element(&mut self, array: Term, position: u32) -> Term {
        match self.op(array) {
            _ if position >= self.width(array) => self.zero(8),
            Op::Input(ordinal) => self.byte(Byte::input(ordinal, position)),
            Op::Table(id) => self.constant(8, self.bytes_of(id)[position as usize].into()),
            Op::Cells(id) => self.cells_of(id)[position as usize],
            op => unreachable!("{op:?} has no elements of its own"),
        }
    }
}
