//! Follows what is left of the receiver's gain and offset, by comparing each frame with the state
//! that fits it best. The front end cannot: it does not know how loud the code ought to be.

use super::{Emission, KNEE};
use crate::frames::Frame;

/// The number of frames over which it averages, at first and at most.
const MEMORY: [f32; 2] = [64.0, 1024.0];

pub(super) struct Gain {
    scale: f32,
    offset: Frame,
    memory: f32,
    /// Running means of how much a frame tells about the offsets and the scale.
    offset_evidence: Frame,
    scale_evidence: f32,
}

impl Gain {
    pub fn new(typical: &Emission) -> Self {
        let evidence = typical
            .sharpness
            .map(|sharpness| 16.0 * sharpness * sharpness);
        Gain {
            scale: 1.0,
            offset: [0.0; 2],
            memory: MEMORY[0],
            offset_evidence: evidence,
            scale_evidence: 32.0,
        }
    }

    pub fn correct(&self, frame: Frame) -> Frame {
        [0, 1].map(|part| frame[part] * self.scale + self.offset[part])
    }

    pub fn learn(&mut self, corrected: Frame, expected: &Emission) {
        let rate = self.memory.recip();
        self.memory = (self.memory + 0.5).min(MEMORY[1]);
        let (mut pull, mut evidence) = (0.0, 0.0);
        for part in [0, 1] {
            let (mean, sharpness) = (expected.mean[part], expected.sharpness[part]);
            let error = ((corrected[part] - mean) * sharpness).clamp(-KNEE, KNEE) * sharpness;
            let weight = sharpness * sharpness;
            self.offset_evidence[part] += (weight - self.offset_evidence[part]) / MEMORY[0];
            self.offset[part] -= rate * error / self.offset_evidence[part];
            pull += error * mean;
            evidence += weight * mean * mean;
        }
        self.scale_evidence += (evidence - self.scale_evidence) / MEMORY[0];
        self.scale *= 1.0 - rate * pull / self.scale_evidence.max(1.0);
        self.scale = self.scale.clamp(0.6, 1.6);
    }

    /// With nothing to compare with, drifts back to the front end's level, in case it was the cause.
    pub fn relax(&mut self) {
        let keep = 1.0 - MEMORY[1].recip();
        self.scale = 1.0 + (self.scale - 1.0) * keep;
        self.offset = self.offset.map(|offset| offset * keep);
    }
}
