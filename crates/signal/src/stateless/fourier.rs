//! Matching long windows by FFT, with overlap-save.
//!
//! A frame is read as a complex number, and the product of two windows is the real part of their
//! correlation. The signal's spectra are made once. Two windows share each inverse transform, one in
//! its real part and one in its imaginary part.

use std::sync::Arc;

use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::Quantised;

/// Of a transform. A small one wastes much of itself on the overlap.
const SMALLEST_SIZE: usize = 1024;

pub(super) struct Fourier {
    window: usize,
    size: usize,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// For each block of the signal, the spectra of its frames' first and second values.
    spectra: Vec<[Planes; 2]>,
    half_energies: Vec<f32>,
}

/// Complex numbers with their parts apart, which multiplies faster.
struct Planes {
    real: Vec<f32>,
    imaginary: Vec<f32>,
}

impl Fourier {
    pub fn new(
        signal: &[Quantised],
        window: usize,
        half_energies: impl Iterator<Item = i64>,
    ) -> Self {
        let size = (4 * window).next_power_of_two().max(SMALLEST_SIZE);
        let mut planner = FftPlanner::new();
        let mut fourier = Fourier {
            window,
            size,
            forward: planner.plan_fft_forward(size),
            inverse: planner.plan_fft_inverse(size),
            spectra: Vec::new(),
            half_energies: half_energies.map(|energy| energy as f32).collect(),
        };
        let block = |start: usize| {
            [0, 1].map(|part| {
                let values = signal[start..]
                    .iter()
                    .map(|frame| f32::from(frame[part]).into());
                fourier.transform(&fourier.forward, values)
            })
        };
        let starts = (0..fourier.half_energies.len()).step_by(fourier.step());
        fourier.spectra = starts.map(block).collect();
        fourier
    }

    /// How many positions one block gives.
    fn step(&self) -> usize {
        self.size - self.window + 1
    }

    fn transform(
        &self,
        fft: &Arc<dyn Fft<f32>>,
        values: impl Iterator<Item = Complex32>,
    ) -> Planes {
        let mut buffer: Vec<Complex32> = values.take(self.size).collect();
        buffer.resize(self.size, Complex32::ZERO);
        fft.process(&mut buffer);
        Planes {
            real: buffer.iter().map(|value| value.re).collect(),
            imaginary: buffer.iter().map(|value| value.im).collect(),
        }
    }

    pub fn nearest(&self, windows: &[Quantised]) -> Vec<usize> {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || self.search(windows),
        )
    }

    #[inline(always)]
    fn search(&self, windows: &[Quantised]) -> Vec<usize> {
        // The inverse transform of a window is the spectrum of its reversal, as correlation needs.
        let filter = |pair: &[Quantised]| {
            [0, 1].map(|part| {
                let value = |at: usize| pair.get(at).map_or(0.0, |frame| f32::from(frame[part]));
                let both =
                    (0..self.window).map(|at| Complex32::new(value(at), value(at + self.window)));
                self.transform(&self.inverse, both.map(|value| value / self.size as f32))
            })
        };
        let filters: Vec<[Planes; 2]> = windows.chunks(2 * self.window).map(filter).collect();
        let mut best = vec![[(f32::INFINITY, 0); 2]; filters.len()];
        let mut products = vec![Complex32::ZERO; self.size];
        let mut scratch = vec![Complex32::ZERO; self.inverse.get_inplace_scratch_len()];
        let blocks = self
            .spectra
            .iter()
            .zip(self.half_energies.chunks(self.step()));
        for (block, (spectra, energies)) in blocks.enumerate() {
            for (filter, best) in filters.iter().zip(&mut best) {
                multiply(spectra, filter, &mut products);
                self.inverse
                    .process_with_scratch(&mut products, &mut scratch);
                let scores = || {
                    energies
                        .iter()
                        .zip(&products)
                        .map(|(energy, product)| [energy - product.re, energy - product.im])
                };
                // A new best is rare, and asking whether there is one needs no branch.
                let bounds = [best[0].0, best[1].0];
                let is_better = |scores: [f32; 2]| {
                    u32::from(scores[0] < bounds[0]) | u32::from(scores[1] < bounds[1])
                };
                if scores().fold(0, |any, scores| any | is_better(scores)) == 0 {
                    continue;
                }
                for (offset, scores) in scores().enumerate() {
                    for (best, score) in best.iter_mut().zip(scores) {
                        if score < best.0 {
                            *best = (score, block * self.step() + offset);
                        }
                    }
                }
            }
        }
        let starts = best.as_flattened().iter().map(|&(_, start)| start);
        starts.take(windows.len() / self.window).collect()
    }
}

#[inline(always)]
fn multiply(a: &[Planes; 2], b: &[Planes; 2], products: &mut [Complex32]) {
    let size = products.len();
    let [(ar, ai), (br, bi), (cr, ci), (dr, di)] = [&a[0], &b[0], &a[1], &b[1]]
        .map(|planes| (&planes.real[..size], &planes.imaginary[..size]));
    for at in 0..size {
        products[at] = Complex32::new(
            ar[at] * br[at] - ai[at] * bi[at] + cr[at] * dr[at] - ci[at] * di[at],
            ar[at] * bi[at] + ai[at] * br[at] + cr[at] * di[at] + ci[at] * dr[at],
        );
    }
}
