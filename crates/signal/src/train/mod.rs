//! Building a model: from runs of known code, or from recordings that the user has labelled.

mod chains;
mod code;
mod emissions;
mod examples;
mod labelled;
mod regression;
mod sessions;

use crate::Model;
use crate::frames::{Carrier, Frame};
use crate::guided::Emission;
pub use code::{Code, Exit, Instruction};
pub use labelled::from_labels;
pub use sessions::{Execution, Session, from_sessions};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The device's nominal clock, in hertz. With it there is a frame for each cycle.
    pub clock: Option<f64>,
    pub carrier: Option<Carrier>,
    /// The stateless decoder's, in frames. By default the best on held-out training data.
    pub window: Option<usize>,
}

pub struct Trained {
    pub model: Model,
    /// How many frames were learnt from.
    pub frames: usize,
    pub warnings: Vec<String>,
}

/// The mean and variance of some frames.
#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    sum: [f64; 2],
    squares: [f64; 2],
}

impl Moments {
    fn of(frames: impl IntoIterator<Item = Frame>) -> Self {
        let mut moments = Moments::default();
        frames.into_iter().for_each(|frame| moments.add(frame));
        moments
    }

    fn add(&mut self, frame: Frame) {
        self.count += 1.0;
        for (part, value) in frame.map(f64::from).into_iter().enumerate() {
            self.sum[part] += value;
            self.squares[part] += value * value;
        }
    }

    fn mean(&self, part: usize) -> f64 {
        self.sum[part] / self.count.max(1.0)
    }

    /// The sum of the squared distances from the mean.
    fn scatter(&self, part: usize) -> f64 {
        (self.squares[part] - self.sum[part] * self.mean(part)).max(0.0)
    }

    fn variance(&self, part: usize) -> f64 {
        self.scatter(part) / self.count.max(1.0)
    }

    fn emission(&self) -> Emission {
        emission([0, 1].map(|part| (self.mean(part), self.variance(part))))
    }

    /// For the idle state. Its level is far from the mean, so an error in the gain moves it much.
    fn idle_emission(&self, busy: &Moments) -> Emission {
        emission([0, 1].map(|part| match self.count >= 16.0 {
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

fn emission(means_and_variances: [(f64, f64); 2]) -> Emission {
    Emission::new(
        means_and_variances.map(|(mean, _)| mean as f32),
        means_and_variances.map(|(_, variance)| variance as f32),
    )
}
