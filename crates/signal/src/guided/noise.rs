//! Fits the model to a recording that is noisier than its training was, in which all code would
//! otherwise be unknown. The first frames are decoded at rising levels of noise, and the likeliest
//! of those searches goes on.

use super::Network;
use super::search::Search;
use crate::frames::Frames;
use crate::predict::{Decode, Event};

const TRIED_FRAMES: usize = 4096;
/// As shares of the recording's variance.
const LEVELS: [f32; 6] = [0.015, 0.04, 0.1, 0.2, 0.35, 0.55];
/// What a level must save in each frame to be preferred to none. Unknown code saves a little too.
const LEAST_SAVING: f64 = 0.1;

pub(crate) struct Guided<'a> {
    network: &'a Network,
    first: Frames,
    search: Option<Search<'a>>,
}

impl<'a> Guided<'a> {
    pub fn new(network: &'a Network) -> Self {
        Guided {
            network,
            first: Frames::default(),
            search: None,
        }
    }

    fn begin(&mut self, events: &mut Vec<Event>) -> Search<'a> {
        let first = std::mem::take(&mut self.first);
        let attempt = |noise: f32| {
            let (mut search, mut events) = (Search::new(self.network, noise), Vec::new());
            search.push(&first, &mut events);
            (search, events)
        };
        let mut best = attempt(0.0);
        // Without a clock, noise is not the same in both parts of a frame.
        for level in LEVELS
            .into_iter()
            .filter(|_| self.network.elasticity.is_none())
        {
            let other = attempt(level);
            let saving = (best.0.total_cost - other.0.total_cost) / first.values.len() as f64;
            if saving > LEAST_SAVING {
                best = other;
            } else if 2 * best.0.strayed < first.values.len() {
                break;
            }
        }
        events.append(&mut best.1);
        best.0
    }
}

impl Decode for Guided<'_> {
    fn push(&mut self, frames: &Frames, events: &mut Vec<Event>) {
        if let Some(search) = &mut self.search {
            return search.push(frames, events);
        }
        self.first.extend(frames);
        if self.first.values.len() >= TRIED_FRAMES {
            let rest = Frames {
                values: self.first.values.split_off(TRIED_FRAMES),
                positions: self.first.positions.split_off(TRIED_FRAMES),
            };
            let search = self.begin(events);
            self.search.insert(search).push(&rest, events);
        }
    }

    fn finish(&mut self, events: &mut Vec<Event>) {
        self.search
            .take()
            .unwrap_or_else(|| self.begin(events))
            .finish(events);
    }
}
