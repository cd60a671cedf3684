//! The nearest window of a long signal to each of many others, by Euclidean distance.
//!
//! |w - s|² = |w|² + |s|² - 2 w·s, and |w|² is the same for every s, so the nearest s is the one with
//! the least |s|²/2 - w·s. The products are taken directly for short windows and by FFT for long ones.

use rayon::prelude::*;

use super::Quantised;
use super::direct::{self, Direct};
use super::fourier::Fourier;

/// From this many frames on, FFTs are faster.
const SHORTEST_FOR_FOURIER: usize = 112;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Fastest,
    /// Integer vector instructions. Exact, and for windows of up to 128 frames.
    Direct,
    /// In single precision, so windows that are within rounding of each other may change places.
    Fourier,
}

pub struct Matcher<'a> {
    window: usize,
    kernel: Kernel<'a>,
}

enum Kernel<'a> {
    Direct(Direct<'a>),
    Fourier(Fourier),
}

impl<'a> Matcher<'a> {
    /// `window` is at least one, and no longer than the signal.
    pub fn new(signal: &'a [Quantised], window: usize, method: Method) -> Self {
        assert!((1..=signal.len()).contains(&window));
        let power = |frame: &Quantised| {
            frame
                .iter()
                .map(|&value| i64::from(value).pow(2))
                .sum::<i64>()
        };
        let mut energy: i64 = signal[..window - 1].iter().map(power).sum();
        let half_energies = signal.windows(window).map(|frames| {
            let whole = energy + power(&frames[window - 1]);
            energy = whole - power(&frames[0]);
            whole / 2
        });
        let direct = match method {
            Method::Fastest => window < SHORTEST_FOR_FOURIER,
            Method::Direct => window <= direct::LONGEST,
            Method::Fourier => false,
        };
        let kernel = match direct {
            true => Kernel::Direct(Direct::new(signal, window, half_energies)),
            false => Kernel::Fourier(Fourier::new(signal, window, half_energies)),
        };
        Matcher { window, kernel }
    }

    pub fn window(&self) -> usize {
        self.window
    }

    /// Where in the signal the nearest to each of `windows`, which lie end to end, begins.
    pub fn nearest(&self, windows: &[Quantised]) -> Vec<usize> {
        let together = match self.kernel {
            Kernel::Direct(_) => direct::WINDOWS_TOGETHER,
            Kernel::Fourier(_) => 8,
        };
        (windows.par_chunks(together * self.window))
            .flat_map_iter(|windows| match &self.kernel {
                Kernel::Direct(direct) => direct.nearest(windows),
                Kernel::Fourier(fourier) => fourier.nearest(windows),
            })
            .collect()
    }
}
