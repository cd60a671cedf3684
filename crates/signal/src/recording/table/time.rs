//! A column of times: whether it is one, whether it is even, and the sample rate that it gives.

use crate::recording::cell::resolution;
use crate::recording::rounded;

/// The step of a column that rises as time does, even when it is printed with few digits.
pub fn usual_step(values: &[f64]) -> Option<f64> {
    /// No emission rises for so many samples without ever falling.
    const LONG: usize = 32;
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let mut rises: Vec<f64> = steps.iter().copied().filter(|&step| step > 0.0).collect();
    rises.sort_by(f64::total_cmp);
    let usual = *rises.get(rises.len() / 2)?;
    let is_even = |step: &&f64| (0.0..=2.5 * usual).contains(*step);
    let falls = steps.iter().filter(|&&step| step < 0.0).count();
    let is_even = 10 * steps.iter().filter(is_even).count() >= 9 * steps.len();
    // A marker pin is level but for its edges, and falls as often as it rises.
    let is_steady = is_even && 10 * rises.len() >= steps.len() && 2 * falls < rises.len();
    let never_falls = steps.len() >= LONG && falls == 0 && rises.len() > 2;
    (is_steady || never_falls).then_some(usual)
}

/// Follows the times of all the rows.
#[derive(Default)]
pub struct Times {
    usual_step: f64,
    /// The last time, and its cell.
    previous: Option<(f64, String)>,
    steps: u64,
    /// How many steps are far from the usual one.
    uneven: u64,
    pub first_jump: Option<u64>,
    /// The longest run of rows without a jump, and the one that goes on now.
    longest: Line,
    current: Line,
}

impl Times {
    pub fn new(usual_step: f64) -> Times {
        Times {
            usual_step,
            ..Times::default()
        }
    }

    pub fn add(&mut self, time: f64, cell: &str, line: u64) {
        if let Some((previous, printed)) = &self.previous {
            self.steps += 1;
            let (taken, usual) = (time - previous, self.usual_step);
            let excess = (taken - usual).abs();
            if excess > usual / 2.0 {
                let rounding = resolution(cell).max(resolution(printed));
                // Times of few digits stay level, and then rise by their last digit.
                let is_rounded = taken == 0.0 && rounding > usual / 2.0
                    || taken > 0.0 && (taken < 1.001 * rounding || excess < 0.999 * rounding);
                if !is_rounded {
                    self.first_jump.get_or_insert(line);
                    if !(usual / 2.5..=usual * 2.5).contains(&taken) {
                        self.uneven += 1;
                        self.end_run();
                    }
                }
            }
        }
        self.current.add(time);
        let (previous, printed) = self.previous.get_or_insert_default();
        *previous = time;
        cell.clone_into(printed);
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.current);
        if run.count > self.longest.count {
            self.longest = run;
        }
    }

    /// Whether the rows are samples, and not a list of events.
    pub fn are_even(&self) -> bool {
        self.uneven <= (self.steps / 10).max(1)
    }

    /// In hertz, if a time of one is so many seconds. It has no more digits than the times bear out.
    pub fn rate(mut self, seconds: f64) -> Option<f64> {
        self.end_run();
        let (step, doubt) = self.longest.slope()?;
        let rate = 1.0 / (step * seconds);
        let doubt = rate * (doubt / step).clamp(1e-9, 1e-3);
        (1..=10).find_map(|digits| {
            let candidates = [
                rounded(rate, digits),
                rounded(1.0 / rounded(1.0 / rate, digits), 9),
            ];
            candidates
                .into_iter()
                .find(|own| (own - rate).abs() <= doubt)
        })
    }
}

/// The least-squares line through times that are given in turn, by Welford's method.
#[derive(Default)]
struct Line {
    count: f64,
    mean: f64,
    /// The sums of the products of the deviations from the means.
    position_by_time: f64,
    time_by_time: f64,
}

impl Line {
    fn add(&mut self, time: f64) {
        let before = time - self.mean;
        self.count += 1.0;
        self.mean += before / self.count;
        self.position_by_time += self.count / 2.0 * (time - self.mean);
        self.time_by_time += before * (time - self.mean);
    }

    /// With the most by which the rounding of the times can have changed it.
    fn slope(&self) -> Option<(f64, f64)> {
        let spread = self.count * (self.count * self.count - 1.0) / 12.0;
        let slope = self.position_by_time / spread;
        let residue = (self.time_by_time - slope * self.position_by_time).max(0.0);
        (slope > 0.0).then(|| (slope, (residue / spread).sqrt()))
    }
}
