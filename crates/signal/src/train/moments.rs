//! The mean and variance of some frames.

use crate::frames::{Frame, PARTS};
use crate::guided::Emission;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: f64,
    sum: [f64; PARTS],
    squares: [f64; PARTS],
}

/// How many independent frames so many of one state are worth, which is never more than `most`.
pub(super) fn evidence(count: f64, most: f64) -> f64 {
    count * most / (count + most - 1.0)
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

    /// The degrees of freedom of the scatter.
    pub fn freedom(&self) -> f64 {
        (self.count - 1.0).max(0.0)
    }

    /// The variance, shrunk towards a guess that is worth so many frames.
    pub fn shrunk_variance(&self, part: usize, guess: f64, worth: f64) -> f64 {
        (self.scatter(part) + worth * guess) / (self.freedom() + worth)
    }

    /// The mean, shrunk towards a guess whose variance is `doubt`, and the weight that the frames got.
    /// They have the variance `within`, and count for no more than `most` independent ones.
    pub fn shrunk_mean(
        &self,
        part: usize,
        (guess, doubt): (f64, f64),
        within: f64,
        most: f64,
    ) -> (f64, f64) {
        let evidence = evidence(self.count, most);
        let trust = evidence * doubt / (evidence * doubt + within);
        (guess + trust * (self.mean(part) - guess), trust)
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
            // Training never recorded the device idle, so nothing may pass for that.
            false => (1e3, 1.0),
        }))
    }
}
