//! Follows what is left of the receiver's gain and offset, by comparing each frame with the state
//! that fits it best. The front end cannot: it does not know how loud the code ought to be.

use std::array::from_fn;

use super::Emission;
use super::conditions::Conditions;
use super::emission::KNEE;
use crate::frames::{Frame, PARTS};

/// The number of frames over which it averages, at first and at most.
const MEMORY: [f32; 2] = [64.0, 1024.0];

pub(super) struct Gain {
    assumed: Conditions,
    scale: f32,
    offset: Frame,
    memory: f32,
    /// Running means of how much a frame tells about the offsets and the scale.
    offset_evidence: Frame,
    scale_evidence: f32,
}

impl Gain {
    pub fn new(typical: &Emission, assumed: &Conditions) -> Self {
        Gain {
            assumed: *assumed,
            scale: 1.0,
            offset: [0.0; PARTS],
            memory: MEMORY[0],
            offset_evidence: typical
                .sharpness
                .map(|sharpness| 16.0 * sharpness * sharpness),
            scale_evidence: 32.0,
        }
    }

    pub fn correct(&self, frame: Frame) -> Frame {
        let Conditions { scale, offset, .. } = self.assumed;
        from_fn(|part| (frame[part] * scale + offset[part]) * self.scale + self.offset[part])
    }

    pub fn learn(&mut self, corrected: Frame, expected: &Emission) {
        let rate = self.memory.recip();
        self.memory = (self.memory + 0.5).min(MEMORY[1]);
        let Emission {
            mean, sharpness, ..
        } = *expected;
        let error: Frame = from_fn(|part| {
            ((corrected[part] - mean[part]) * sharpness[part]).clamp(-KNEE, KNEE) * sharpness[part]
        });
        let weight = sharpness.map(|sharpness| sharpness * sharpness);
        let known = self.offset_evidence;
        self.offset_evidence =
            from_fn(|part| known[part] + (weight[part] - known[part]) / MEMORY[0]);
        // The parts that the frames lack have neither error nor evidence.
        self.offset = from_fn(|part| {
            self.offset[part] - rate * error[part] / (self.offset_evidence[part] + 1e-9)
        });
        let pull: f32 = (0..PARTS).map(|part| error[part] * mean[part]).sum();
        let evidence: f32 = (0..PARTS)
            .map(|part| weight[part] * mean[part] * mean[part])
            .sum();
        self.scale_evidence += (evidence - self.scale_evidence) / MEMORY[0];
        self.scale =
            (self.scale * (1.0 - rate * pull / self.scale_evidence.max(1.0))).clamp(0.6, 1.6);
    }

    /// With nothing to compare with, drifts back to the assumed level, in case it was the cause.
    pub fn relax(&mut self) {
        let keep = 1.0 - MEMORY[1].recip();
        self.scale = 1.0 + (self.scale - 1.0) * keep;
        // Stops short of subnormal numbers, which are slow.
        self.offset = self.offset.map(|offset| {
            if offset.abs() < 1e-9 {
                0.0
            } else {
                offset * keep
            }
        });
    }
}
