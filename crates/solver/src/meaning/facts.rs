//! An over-approximation of the values of a term of at most 64 bits: an interval and known bits.
//!
//! The interval may wrap around, so one form serves signed and unsigned values and stays exact
//! under the addition of a constant.

use super::integer::{mask, sign_bit, to_signed};

/// The values `low`, `low + 1`, ..., `low + span`, modulo 2 to the width.
#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub(crate) struct Interval {
    pub low: u64,
    pub span: u64,
}

impl Interval {
    pub const ALL: Interval = Interval {
        low: 0,
        span: u64::MAX,
    };

    /// From `low` up to `high`, wrapping if it must.
    pub fn between(low: u64, high: u64, width: u32) -> Interval {
        Interval {
            low: low & mask(width),
            span: high.wrapping_sub(low) & mask(width),
        }
    }

    /// Holds every integer from `min` to `max`, once truncated.
    pub fn covering(min: i128, max: i128) -> Interval {
        let span = max
            .checked_sub(min)
            .and_then(|span| u64::try_from(span).ok());
        Interval {
            low: min as u64,
            span: span.unwrap_or(u64::MAX),
        }
    }

    pub fn smaller(self, other: Interval) -> Interval {
        if self.span <= other.span { self } else { other }
    }

    pub fn contains(self, value: u64, width: u32) -> bool {
        value.wrapping_sub(self.low) & mask(width) <= self.span
    }

    /// The other values, of which there must be some.
    pub fn complement(self, width: u32) -> Interval {
        let after = self.low.wrapping_add(self.span).wrapping_add(1);
        Interval::between(after, self.low.wrapping_sub(1), width)
    }

    /// The common values, as up to two pieces.
    pub fn intersect(self, other: Interval, width: u32) -> [Option<Interval>; 2] {
        if self.span >= mask(width) || other.span >= mask(width) {
            return [Some(self.smaller(other)), None];
        }
        let starting_in = |outer: Interval, inner: Interval| {
            let room = outer
                .span
                .checked_sub(inner.low.wrapping_sub(outer.low) & mask(width))?;
            Some(Interval {
                low: inner.low,
                span: inner.span.min(room),
            })
        };
        match (starting_in(self, other), starting_in(other, self)) {
            (Some(first), Some(second)) if first != second => [Some(first), Some(second)],
            (first, second) => [first.or(second), None],
        }
    }
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub(crate) struct Facts {
    pub interval: Interval,
    pub zeros: u64,
    pub ones: u64,
}

impl Facts {
    pub fn any(width: u32) -> Facts {
        Facts {
            interval: Interval {
                low: 0,
                span: mask(width),
            },
            zeros: 0,
            ones: 0,
        }
    }

    pub fn exactly(value: u64, width: u32) -> Facts {
        Facts {
            interval: Interval {
                low: value,
                span: 0,
            },
            zeros: !value & mask(width),
            ones: value,
        }
    }

    /// Truncates both parts to the width, and sharpens each by the other.
    #[inline]
    pub fn new(width: u32, interval: Interval, zeros: u64, ones: u64) -> Facts {
        let all = mask(width);
        let interval = Interval {
            low: interval.low & all,
            span: interval.span.min(all),
        };
        let (min, max) = Facts {
            interval,
            zeros: zeros & all,
            ones: ones & all,
        }
        .unsigned(width);
        let shared = !u64::MAX
            .checked_shr((min ^ max).leading_zeros())
            .unwrap_or(0);
        Facts {
            interval: Interval {
                low: min,
                span: max - min,
            }
            .smaller(interval),
            zeros: (zeros | !min & shared) & all,
            ones: (ones | min & shared) & all,
        }
    }

    /// The only value, if there is just one.
    #[inline]
    pub fn value(self) -> Option<u64> {
        (self.interval.span == 0).then_some(self.interval.low)
    }

    /// The least and greatest values. They are in order even if the facts contradict themselves.
    #[inline]
    pub fn unsigned(self, width: u32) -> (u64, u64) {
        let all = mask(width);
        let (least, greatest) = (self.ones, !self.zeros & all);
        let low = self.interval.low;
        let high = low.wrapping_add(self.interval.span) & all;
        let wraps = high < low;
        let min = if !wraps || least > high {
            least.max(low)
        } else {
            least
        };
        let max = if !wraps || greatest < low {
            greatest.min(high)
        } else {
            greatest
        };
        (min, max.max(min))
    }

    #[inline]
    pub fn signed(self, width: u32) -> (i64, i64) {
        // Flipping the sign bit turns the signed order into the unsigned one.
        let sign = sign_bit(width);
        let flipped = Facts {
            interval: Interval {
                low: self.interval.low ^ sign,
                ..self.interval
            },
            zeros: self.zeros & !sign | self.ones & sign,
            ones: self.ones & !sign | self.zeros & sign,
        };
        let (min, max) = flipped.unsigned(width);
        (to_signed(min ^ sign, width), to_signed(max ^ sign, width))
    }

    /// The least and greatest values, read as signed or unsigned.
    #[inline]
    pub fn extremes(self, signed: bool, width: u32) -> (i128, i128) {
        if signed {
            let (min, max) = self.signed(width);
            (min.into(), max.into())
        } else {
            let (min, max) = self.unsigned(width);
            (min.into(), max.into())
        }
    }

    /// How many low bits are known to be zero.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// Allows the values of both.
    pub fn join(self, other: Facts, width: u32) -> Facts {
        let hull = |signed| {
            let (a, b) = (self.extremes(signed, width), other.extremes(signed, width));
            Interval::covering(a.0.min(b.0), a.1.max(b.1))
        };
        let interval = hull(false).smaller(hull(true));
        Facts::new(
            width,
            interval,
            self.zeros & other.zeros,
            self.ones & other.ones,
        )
    }

    /// Keeps at least the values inside the interval. `None` means that there are none.
    pub fn within(self, interval: Interval, width: u32) -> Option<Facts> {
        let common = match self.interval.intersect(interval, width) {
            [only, None] => only?,
            _ => self.interval.smaller(interval),
        };
        let facts = Facts::new(width, common, self.zeros, self.ones);
        (facts.zeros & facts.ones == 0).then_some(facts)
    }

    pub fn excludes(self, other: Facts, width: u32) -> bool {
        self.zeros & other.ones != 0
            || self.ones & other.zeros != 0
            || !(self.interval.contains(other.interval.low, width)
                || other.interval.contains(self.interval.low, width))
    }
}
