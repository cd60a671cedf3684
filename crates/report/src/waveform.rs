//! A recording reduced to what a page can hold: the least and greatest value of each few samples.

use std::ops::Range;

/// A recording with no more samples than this is kept whole.
const MOST_POINTS: u64 = 1 << 20;

pub struct Waveform {
    range: Range<u64>,
    /// How many samples a point stands for.
    pub(crate) stride: u64,
    pub(crate) is_complex: bool,
    points: Vec<[f32; 2]>,
    position: u64,
}

impl Waveform {
    /// It keeps the samples in `range`, and of I/Q their magnitudes.
    pub fn new(range: Range<u64>, is_complex: bool) -> Self {
        Waveform {
            stride: (range.end - range.start).div_ceil(MOST_POINTS).max(1),
            range,
            is_complex,
            points: Vec::new(),
            position: 0,
        }
    }

    /// Takes the recording's next values. I and Q alternate.
    pub fn extend(&mut self, values: &[f32]) {
        for sample in values.chunks_exact(1 + usize::from(self.is_complex)) {
            if self.range.contains(&self.position) {
                let value = match *sample {
                    [i, q] => i.hypot(q),
                    _ => sample[0],
                };
                let index = (self.position - self.range.start) / self.stride;
                match self.points.get_mut(index as usize) {
                    Some([low, high]) => (*low, *high) = (low.min(value), high.max(value)),
                    None => self.points.push([value; 2]),
                }
            }
            self.position += 1;
        }
    }

    /// Two bytes for each point, on a scale from the least value to the greatest.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        let values = self.points.as_flattened().iter().copied();
        let low = values.clone().fold(f32::INFINITY, f32::min);
        let high = values.clone().fold(f32::NEG_INFINITY, f32::max);
        let scaled = values.map(|value| (255.0 * (value - low) / (high - low)).round() as u8);
        scaled.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_recording_keeps_its_peaks() {
        let mut samples = vec![0.0; 3 * MOST_POINTS as usize + 10];
        (samples[0], samples[14], samples[18]) = (99.0, -1.0, 4.0);
        let mut waveform = Waveform::new(10..samples.len() as u64, false);
        samples.chunks(7).for_each(|piece| waveform.extend(piece));
        assert_eq!(waveform.bytes()[..6], [51, 51, 0, 51, 51, 255]);
    }
}
