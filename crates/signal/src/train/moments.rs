//! The mean and variance of some frames.

use crate::frames::{Frame, PARTS};
use crate::guided::Emission;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: f64,
    sum: [f64; PARTS],
    squares: [f64; PARTS],
}

impl Moments {
    pub fn of(frames: impl IntoIterator<Item = Frame>) -> Self {
        let mut moments = Moments::default();
        frames.into_iter().for_each(|frame| moments.add(frame));
        moments
    }

    pub fn add(&mut self, frame: Frame) {
        self.add_weighted(frame, 1.0);
    }

    pub fn add_weighted(&mut self, frame: Frame, weight: f64) {
        let sum = frame.map(|value| weight * f64::from(value));
        let squares = std::array::from_fn(|part| sum[part] * f64::from(frame[part]));
        self.merge(&Moments {
            count: weight,
            sum,
            squares,
        });
    }

    pub fn merge(&mut self, more: &Moments) {
        self.count += more.count;
        for part in 0..PARTS {
            self.sum[part] += more.sum[part];
            self.squares[part] += more.squares[part];
        }
    }

    pub fn mean(&self, part: usize) -> f64 {
        self.sum[part] / self.count.max(1e-9)
    }

    /// The sum of the squared distances from the mean.
    pub fn scatter(&self, part: usize) -> f64 {
        (self.squares[part] - self.sum[part] * self.mean(part)).max(0.0)
    }

    pub fn variance(&self, part: usize) -> f64 {
        self.scatter(part) / self.count.max(1e-9)
    }

    pub fn emission(&self, parts: usize) -> Emission {
        Emission::new((0..parts).map(|part| (self.mean(part), self.variance(part))))
    }

    /// For the idle state. Its level is far from the mean, so an error in the gain moves it much.
    pub fn idle_emission(&self, busy: &Moments, parts: usize) -> Emission {
        Emission::new((0..parts).map(|part| match self.count >= 16.0 {
            true => {
                let distance = self.mean(part) - busy.mean(part);
                (
                    self.mean(part),
                    self.variance(part) + (0.2 * distance).powi(2),
                )
            }
            // Training never heard the device idle, so nothing may pass for that.
            false => (1e3, 1.0),
        }))
    }
}
