//! Gain control: frames get a mean of zero and a variance of one, whatever the receiver's settings.
//!
//! The level is measured over a long window around each frame, so that it follows the receiver and
//! not the code. Quiet stretches, in which the device is idle, do not count.

use std::collections::VecDeque;

use super::{Frame, Frames, pair};

const FRAMES_A_BLOCK: usize = 64;
/// On each side.
const WINDOW_BLOCKS: usize = 256;
/// These share one level.
const BLOCKS_AT_ONCE: usize = 16;
/// A block is quiet if its variance is less than this part of a busy one's.
const QUIET: f64 = 0.25;
/// The most that a levelled value can be, so that one spike cannot outweigh a window.
pub(crate) const LIMIT: f32 = 7.99;

#[derive(Clone, Copy)]
struct Level {
    mean: [f64; 2],
    variance: f64,
}

impl Level {
    fn of(frames: &[Frame]) -> Self {
        let levels = frames.iter().map(|frame| Level {
            mean: [frame[0].into(), frame[1].into()],
            variance: 0.0,
        });
        Level::pooled(levels)
    }

    fn pooled(levels: impl Iterator<Item = Level> + Clone) -> Self {
        let count = levels.clone().count().max(1) as f64;
        let mean =
            [0, 1].map(|part| levels.clone().map(|level| level.mean[part]).sum::<f64>() / count);
        let spread = |level: Level| {
            let apart = [0, 1].map(|part| (level.mean[part] - mean[part]).powi(2));
            level.variance + (apart[0] + apart[1]) / 2.0
        };
        Level {
            mean,
            variance: levels.map(spread).sum::<f64>() / count,
        }
    }
}

#[derive(Default)]
pub(super) struct Leveller {
    waiting: Frames,
    blocks: VecDeque<Level>,
    /// How many of `blocks` are of frames that have been passed on.
    behind: usize,
}

impl Leveller {
    pub fn push(&mut self, frames: &Frames, last: bool, levelled: &mut Frames) {
        self.waiting.extend(frames);
        let mut passed = 0;
        while passed < self.waiting.values.len() {
            let ahead = self.blocks.len() - self.behind;
            let wanted = (WINDOW_BLOCKS + BLOCKS_AT_ONCE).max(2 * WINDOW_BLOCKS - self.behind);
            let unmeasured = self.waiting.values[passed..]
                .chunks(FRAMES_A_BLOCK)
                .skip(ahead);
            let whole = unmeasured.filter(|block| last || block.len() == FRAMES_A_BLOCK);
            self.blocks
                .extend(whole.take(wanted.saturating_sub(ahead)).map(Level::of));
            if !last && self.blocks.len() - self.behind < wanted {
                break;
            }
            let Level { mean, variance } = self.level();
            let scale = if variance > 0.0 {
                variance.sqrt().recip()
            } else {
                0.0
            };
            let end = (passed + BLOCKS_AT_ONCE * FRAMES_A_BLOCK).min(self.waiting.values.len());
            for index in passed..end {
                let frame = self.waiting.values[index];
                let value = |part: usize| ((f64::from(frame[part]) - mean[part]) * scale) as f32;
                let frame = [0, 1].map(|part| value(part).clamp(-LIMIT, LIMIT));
                levelled.push(pair(frame), self.waiting.positions[index]);
            }
            self.behind += (end - passed).div_ceil(FRAMES_A_BLOCK);
            passed = end;
            while self.behind > WINDOW_BLOCKS {
                self.blocks.pop_front();
                self.behind -= 1;
            }
        }
        self.waiting.remove_first(passed);
    }

    fn level(&self) -> Level {
        let mut variances: Vec<f64> = self.blocks.iter().map(|block| block.variance).collect();
        // Not the very busiest block, which may hold a spike.
        let rank = (variances.len() / 4).min(8);
        let busy = *variances
            .select_nth_unstable_by(rank, |a, b| b.total_cmp(a))
            .1;
        Level::pooled(
            self.blocks
                .iter()
                .copied()
                .filter(|block| block.variance >= QUIET * busy),
        )
    }
}
