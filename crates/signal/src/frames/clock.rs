//! Clock recovery: a frame for each cycle, wherever the receiver's samples fell.
//!
//! A processor draws a pulse of current in each cycle, so its clock is a line in the spectrum, even
//! when that is aliased. The line is found in the first samples. From then on an oscillator follows
//! it, and the phase between the two, averaged over the cycles before *and after*, places each cycle.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use rustfft::FftPlanner;
use rustfft::num_complex::{Complex32, Complex64};

use super::resample::Interpolator;
use super::{Framer, Frames, pair};

/// How far from its nominal frequency the clock is looked for.
const TOLERANCE: f64 = 0.01;
const SEARCHED_CYCLES: f64 = 8192.0;
/// The power of a line, as a multiple of the median around it, that noise does not reach.
const PROMINENCE: f32 = 25.0;
const CYCLES_A_BLOCK: f64 = 32.0;
/// The phase is averaged over this many blocks on each side.
const SMOOTHED_BLOCKS: usize = 16;
/// The oscillator takes this many blocks to follow a change of frequency.
const FOLLOWING_BLOCKS: f64 = 128.0;

struct Block {
    centre: f64,
    /// The oscillator's, at the centre, in cycles.
    phase: f64,
    /// The samples' correlation with the oscillator.
    line: Complex64,
}

pub(super) struct Clocked {
    clock: f64,
    signal: Interpolator,
    /// The oscillator's, in cycles a sample.
    frequency: f64,
    /// Whether the search found a line. Unset until it has run.
    found: Option<bool>,
    block_length: usize,
    /// The first sample that is in no block yet, and the oscillator's phase there.
    mixed: (usize, f64),
    blocks: VecDeque<Block>,
    /// The position in `blocks` of the next one to be placed.
    current: usize,
    /// The clock's phase less the oscillator's, unwrapped.
    lead: f64,
    /// The last time at which the clock's phase is known, and that phase.
    placed: Option<(f64, f64)>,
    cycle: f64,
}

impl Clocked {
    /// The band that is kept is one that `slowest_rate` can hold too.
    pub fn new(rate: f64, clock: f64, slowest_rate: f64) -> Self {
        // Below two samples a cycle, the band must stop short of the clock's alias.
        let band = (slowest_rate / clock - 1.25).clamp(0.5, 0.9) * clock;
        Clocked {
            clock,
            signal: Interpolator::new(band / rate),
            frequency: clock / rate,
            found: None,
            block_length: (CYCLES_A_BLOCK * rate / clock) as usize,
            mixed: (0, 0.0),
            blocks: VecDeque::new(),
            current: 0,
            lead: 0.0,
            placed: None,
            cycle: 0.0,
        }
    }

    fn search(&mut self, count: usize) {
        let samples = self.signal.range(0, count);
        let mean = samples.iter().map(|&sample| f64::from(sample)).sum::<f64>() / count as f64;
        let size = (2 * count).next_power_of_two().max(1 << 12);
        let mut spectrum = vec![Complex32::ZERO; size];
        for (index, &sample) in samples.iter().enumerate() {
            let window = 1.0 - (TAU * index as f64 / count as f64).cos();
            spectrum[index].re = ((f64::from(sample) - mean) * window) as f32;
        }
        FftPlanner::new()
            .plan_fft_forward(size)
            .process(&mut spectrum);
        let power = |bin: usize| spectrum[bin % size].norm_sqr();
        let nominal = self.frequency * size as f64;
        let within =
            |part: f64| (nominal * (1.0 - part)) as usize..=(nominal * (1.0 + part)) as usize;
        let peak = within(TOLERANCE)
            .max_by(|&a, &b| power(a).total_cmp(&power(b)))
            .unwrap_or(0);
        let mut around: Vec<f32> = within(4.0 * TOLERANCE).map(power).collect();
        around.sort_by(f32::total_cmp);
        let found = power(peak) > PROMINENCE * around[around.len() / 2];
        if found {
            self.frequency = peak as f64 / size as f64;
        }
        self.found = Some(found);
    }

    fn mix(&mut self, count: usize) {
        let (start, phase) = self.mixed;
        let samples = self.signal.range(start, start + count);
        let mean = samples.iter().map(|&sample| f64::from(sample)).sum::<f64>() / count as f64;
        let turn = Complex64::cis(-TAU * self.frequency);
        let (mut oscillator, mut line) = (Complex64::cis(-TAU * phase.fract()), Complex64::ZERO);
        for &sample in samples {
            line += oscillator * (f64::from(sample) - mean);
            oscillator *= turn;
        }
        let half = count as f64 / 2.0;
        self.blocks.push_back(Block {
            centre: start as f64 + half,
            phase: phase + half * self.frequency,
            line,
        });
        self.mixed = (start + count, phase + count as f64 * self.frequency);
    }

    /// Finds the clock's phase at the centre of the current block, and makes the frames up to there.
    fn place(&mut self, frames: &mut Frames) {
        let weighted = |(index, block): (usize, &Block)| {
            block.line * (SMOOTHED_BLOCKS + 1).saturating_sub(index.abs_diff(self.current)) as f64
        };
        let line: Complex64 = self.blocks.iter().enumerate().map(weighted).sum();
        let change = line.arg() / TAU - self.lead;
        let change = change - change.round();
        self.lead += change;
        let block = &self.blocks[self.current];
        let (time, phase) = (block.centre, block.phase + self.lead);
        if self.placed.is_none() {
            let at_start = phase - time * self.frequency;
            self.placed = Some((0.0, at_start));
            self.cycle = at_start.ceil();
        } else if self.found == Some(true) {
            self.frequency +=
                change.clamp(-0.02, 0.02) / self.block_length as f64 / FOLLOWING_BLOCKS;
        }
        self.make_frames(time, phase, frames);
        match self.current {
            SMOOTHED_BLOCKS => drop(self.blocks.pop_front()),
            _ => self.current += 1,
        }
    }

    fn make_frames(&mut self, time: f64, phase: f64, frames: &mut Frames) {
        let Some((earlier_time, earlier_phase)) = self.placed.replace((time, phase)) else {
            return;
        };
        let period = (time - earlier_time) / (phase - earlier_phase);
        while self.cycle < phase && period > 0.0 {
            let centre = earlier_time + (self.cycle - earlier_phase) * period;
            let halves = [-0.25, 0.25].map(|part| self.signal.at(centre + part * period));
            frames.push(pair(halves), centre);
            self.cycle += 1.0;
        }
    }
}

impl Framer for Clocked {
    fn push(&mut self, samples: &[f32], last: bool, frames: &mut Frames) {
        self.signal.extend(samples.iter().copied());
        let end = self.signal.end();
        if self.found.is_none() {
            let wanted = (SEARCHED_CYCLES / self.frequency) as usize;
            if end < if last { self.block_length } else { wanted } {
                return;
            }
            self.search(end.min(wanted));
        }
        while self.mixed.0 + self.block_length <= end {
            self.mix(self.block_length);
            if self.blocks.len() > self.current + SMOOTHED_BLOCKS {
                self.place(frames);
            }
        }
        while last && self.current < self.blocks.len() {
            self.place(frames);
        }
        match self.placed {
            Some((time, phase)) if last => {
                let rest = (end - 1) as f64 - time;
                self.make_frames(time + rest, phase + rest * self.frequency, frames);
            }
            Some((time, _)) => self.signal.forget_before(time - self.block_length as f64),
            None => {}
        }
    }

    fn warning(&self) -> Option<String> {
        (self.found == Some(false)).then(|| {
            format!(
                "shows no clock within 1% of {} Hz; is its sample rate right?",
                self.clock
            )
        })
    }
}
