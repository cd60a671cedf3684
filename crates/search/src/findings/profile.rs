//! Sums up the workers' profiles: where forks happen, where time goes and which loops merge.

use std::collections::BTreeMap;

use lodestone_cases::{Hotspot, LoopCounts, MergedLoop, Place, Profile};
use lodestone_exec::code::Site;
use lodestone_exec::{Image, Spot};
use lodestone_merge::LoopId;
use rustc_hash::FxHashMap;

const HOTSPOTS_KEPT: usize = 50;

#[derive(Default)]
pub struct Profiler {
    spots: lodestone_exec::Profile,
    loops: FxHashMap<LoopId, LoopCounts>,
}

impl Profiler {
    pub fn add(&mut self, spots: lodestone_exec::Profile, loops: &FxHashMap<LoopId, LoopCounts>) {
        self.spots.absorb(spots);
        for (&id, theirs) in loops {
            let ours = self.loops.entry(id).or_default();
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
            forks: hotspots(image, &self.spots.forks, line),
            time: hotspots(image, &self.spots.samples, function),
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
