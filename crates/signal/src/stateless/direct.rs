//! Matching short windows by their products, in 16-bit integers.
//!
//! Each lane of a vector is another window, and one instruction multiplies both values of a frame
//! and adds them. A tile of windows and positions stays in registers until it has been reduced to
//! its least scores, so no matrix of distances is ever stored.

use super::Quantised;

/// The scores of longer windows could overflow.
pub(super) const LONGEST: usize = 128;
pub(super) const WINDOWS_TOGETHER: usize = 32;
/// The positions of which only the least score is kept. The winning span is searched again.
const SPAN: usize = 64;

pub(super) struct Direct<'a> {
    signal: &'a [Quantised],
    window: usize,
    /// The signal, with a frame in each word, and zeros to fill the last span.
    packed: Vec<i32>,
    /// For each position. Those that fill the last span can never win.
    half_energies: Vec<i32>,
}

/// The few operations that the kernel needs, on `N` lanes of 32 bits.
trait Lanes<const N: usize>: Copy {
    /// `sum`, plus the products of the 16-bit halves of `pairs` with those of `pair`.
    fn multiply_add(self, sum: [i32; N], pairs: [i32; N], pair: i32) -> [i32; N];
    fn least(self, a: [i32; N], b: [i32; N]) -> [i32; N];
}

#[derive(Clone, Copy)]
struct Portable;

impl Lanes<4> for Portable {
    #[inline(always)]
    fn multiply_add(self, sum: [i32; 4], pairs: [i32; 4], pair: i32) -> [i32; 4] {
        let low = |word: i32| i32::from(word as i16);
        std::array::from_fn(|lane| {
            sum[lane] + low(pairs[lane]) * low(pair) + (pairs[lane] >> 16) * (pair >> 16)
        })
    }

    #[inline(always)]
    fn least(self, a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
        std::array::from_fn(|lane| a[lane].min(b[lane]))
    }
}

#[cfg(target_arch = "x86_64")]
macro_rules! lanes {
    ($level:ty, $lanes:literal, $multiply:ident) => {
        impl Lanes<$lanes> for $level {
            #[inline(always)]
            fn multiply_add(
                self,
                sum: [i32; $lanes],
                pairs: [i32; $lanes],
                pair: i32,
            ) -> [i32; $lanes] {
                use pulp::{Simd, cast};
                let products = self.$multiply(cast(pairs), cast([pair; $lanes]));
                cast(self.add_u32s(cast(sum), cast(products)))
            }

            #[inline(always)]
            fn least(self, a: [i32; $lanes], b: [i32; $lanes]) -> [i32; $lanes] {
                use pulp::{Simd, cast};
                cast(self.min_i32s(cast(a), cast(b)))
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
lanes!(pulp::x86::V3, 8, multiply_wrapping_add_adjacent_i16x16);
#[cfg(target_arch = "x86_64")]
lanes!(pulp::x86::V4, 16, multiply_wrapping_add_adjacent_i16x32);

fn pack([low, high]: Quantised) -> i32 {
    i32::from(high) << 16 | i32::from(low as u16)
}

impl<'a> Direct<'a> {
    pub fn new(
        signal: &'a [Quantised],
        window: usize,
        half_energies: impl Iterator<Item = i64>,
    ) -> Self {
        let mut half_energies: Vec<i32> = half_energies.map(|energy| energy as i32).collect();
        half_energies.resize(half_energies.len().next_multiple_of(SPAN), i32::MAX / 2);
        let mut packed: Vec<i32> = signal.iter().copied().map(pack).collect();
        packed.resize(half_energies.len() + window, 0);
        Direct {
            signal,
            window,
            packed,
            half_energies,
        }
    }

    pub fn nearest(&self, windows: &[Quantised]) -> Vec<usize> {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V4::try_new() {
            return simd.vectorize(
                #[inline(always)]
                || self.search::<16, 8>(simd, windows),
            );
        } else if let Some(simd) = pulp::x86::V3::try_new() {
            return simd.vectorize(
                #[inline(always)]
                || self.search::<8, 4>(simd, windows),
            );
        }
        self.search::<4, 4>(Portable, windows)
    }

    /// A tile is two vectors of windows by `P` positions.
    #[inline(always)]
    fn search<const N: usize, const P: usize>(
        &self,
        simd: impl Lanes<N>,
        windows: &[Quantised],
    ) -> Vec<usize> {
        let mut nearest = Vec::new();
        for group in windows.chunks(2 * N * self.window) {
            // Negated, so that the products are added to the energies.
            let mut columns = vec![[[0; N]; 2]; self.window];
            for (lane, window) in group.chunks(self.window).enumerate() {
                for (column, frame) in columns.iter_mut().zip(window) {
                    column[lane / N][lane % N] = pack(frame.map(|value| -value));
                }
            }
            let (mut best, mut best_span) = ([[i32::MAX; N]; 2], [[0u32; N]; 2]);
            for span in (0..self.half_energies.len()).step_by(SPAN) {
                let mut least = best;
                for start in (span..span + SPAN).step_by(P) {
                    let mut sums = [[[0; N]; 2]; P];
                    for (sum, &energy) in sums.iter_mut().zip(&self.half_energies[start..start + P])
                    {
                        *sum = [[energy; N]; 2];
                    }
                    for (column, frames) in columns
                        .iter()
                        .zip(self.packed[start..].array_windows::<P>())
                    {
                        for (sum, &frame) in sums.iter_mut().zip(frames) {
                            sum[0] = simd.multiply_add(sum[0], column[0], frame);
                            sum[1] = simd.multiply_add(sum[1], column[1], frame);
                        }
                    }
                    for sum in sums {
                        least = [simd.least(least[0], sum[0]), simd.least(least[1], sum[1])];
                    }
                }
                if least != best {
                    let scores = least.as_flattened().iter().zip(best.as_flattened());
                    for (own, (new, old)) in best_span.as_flattened_mut().iter_mut().zip(scores) {
                        *own = if new < old { span as u32 } else { *own };
                    }
                    best = least;
                }
            }
            for (window, &span) in group.chunks(self.window).zip(best_span.as_flattened()) {
                nearest.push(self.nearest_in_span(window, span as usize));
            }
        }
        nearest
    }

    #[inline(always)]
    fn nearest_in_span(&self, window: &[Quantised], span: usize) -> usize {
        let last = self.signal.len() - self.window;
        let mut best = (i32::MAX, 0);
        for start in span.min(last)..=(span + SPAN - 1).min(last) {
            let values = window
                .as_flattened()
                .iter()
                .zip(self.signal[start..].as_flattened());
            let product: i32 = values.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
            best = best.min((self.half_energies[start] - product, start));
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_finds_the_same_windows() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |count| -> Vec<Quantised> {
            (0..count)
                .map(|_| [(); 2].map(|()| random.i16(-2047..=2047)))
                .collect()
        };
        let (signal, windows) = (noise(1000), noise(9 * 37));
        let energy = |frames: &[Quantised]| {
            frames
                .as_flattened()
                .iter()
                .map(|&value| i64::from(value).pow(2))
                .sum::<i64>()
                / 2
        };
        let direct = Direct::new(&signal, 9, signal.windows(9).map(energy));
        let portable = direct.search::<4, 4>(Portable, &windows);
        assert_eq!(direct.nearest(&windows), portable);
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            assert_eq!(direct.search::<8, 4>(simd, &windows), portable);
        }
    }
}
