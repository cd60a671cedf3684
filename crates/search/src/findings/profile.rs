//! Counts where forks happen, where time goes and which loops merge.
//!
//! Each worker counts by itself, and adds its counts to the ledger's when it ends. Nothing here
//! affects what is explored.

use std::collections::BTreeMap;

use lodestone_cases::{Hotspot, LoopCounts, MergedLoop, Place, Profile};
use lodestone_ir::{BlockId, FunctionId, Owner};
use rustc_hash::FxHashMap;

use crate::code::Site;
use crate::image::Image;
use crate::state::State;

const HOTSPOTS_KEPT: usize = 50;

/// The innermost operation in the user's code, and the library function that it has called.
type Spot = (Site, Option<FunctionId>);

#[derive(Default)]
pub struct Profiler {
    forks: FxHashMap<Spot, u64>,
    samples: FxHashMap<Spot, u64>,
    loops: FxHashMap<(FunctionId, BlockId), LoopCounts>,
}

fn spot(state: &State) -> Spot {
    let frames = &state.frames;
    match (frames.iter()).rposition(|frame| frame.code.owner == Owner::User) {
        Some(depth) => (
            frames[depth].site(),
            frames.get(depth + 1).map(|frame| frame.code.function),
        ),
        None => (state.frame().site(), None),
    }
}

impl Profiler {
    #[inline]
    pub fn note_fork(&mut self, state: &State) {
        *self.forks.entry(spot(state)).or_default() += 1;
    }

    /// The ledger's clock moved on by `ticks` while the state ran.
    #[cold]
    pub fn note_time(&mut self, state: &State, ticks: u64) {
        *self.samples.entry(spot(state)).or_default() += ticks;
    }

    pub fn of_loop(&mut self, id: (FunctionId, BlockId)) -> &mut LoopCounts {
        self.loops.entry(id).or_default()
    }

    pub fn absorb(&mut self, other: Profiler) {
        for (ours, theirs) in [
            (&mut self.forks, other.forks),
            (&mut self.samples, other.samples),
        ] {
            for (spot, count) in theirs {
                *ours.entry(spot).or_default() += count;
            }
        }
        for (id, theirs) in other.loops {
            let ours = self.of_loop(id);
            ours.regions += theirs.regions;
            ours.states_saved += theirs.states_saved;
            ours.called_off |= theirs.called_off;
        }
    }

    pub fn profile(&self, image: &Image) -> Profile {
        let line = |site| Place {
            column: 0,
            ..image.place(site)
        };
        // A sample is taken after an operation, and the next may be on another line.
        let function = |Site { function, .. }| {
            image.place_in(function, image.program.functions[function].location)
        };
        let mut loops: Vec<_> = (self.loops.iter())
            .map(|(&(function, header), &counts)| {
                let header = image.body(function).map(|body| &body.blocks[header]);
                MergedLoop {
                    place: image
                        .place_in(function, header.and_then(|block| block.terminator_location)),
                    counts,
                }
            })
            .collect();
        loops.sort_by_key(|found| (!found.counts.states_saved, found.place.clone()));
        Profile {
            forks: hotspots(image, &self.forks, line),
            time: hotspots(image, &self.samples, function),
            loops,
            ..Profile::default()
        }
    }
}

fn hotspots(
    image: &Image,
    counts: &FxHashMap<Spot, u64>,
    place: impl Fn(Site) -> Place,
) -> Vec<Hotspot> {
    let total: u64 = counts.values().sum();
    let mut by_place = BTreeMap::new();
    for (&(site, callee), count) in counts {
        let callee = callee.map(|callee| image.program.functions[callee].name.clone());
        *by_place.entry((place(site), callee)).or_insert(0) += count;
    }
    let mut hotspots: Vec<_> = (by_place.into_iter())
        .map(|((place, callee), count)| Hotspot {
            place,
            callee,
            count,
            share: count as f64 / total as f64,
        })
        .collect();
    hotspots.sort_by_key(|hotspot| std::cmp::Reverse(hotspot.count));
    hotspots.truncate(HOTSPOTS_KEPT);
    hotspots
}
