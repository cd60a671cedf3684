//! What the machine code alone says about each cycle of an instruction.
//!
//! On a real chip this explains only a little of the signal: which unit is at work, and when the flash
//! is read. That little is what ties a first alignment to the code.

use rustc_hash::FxHashMap;

use super::units::{Family, Units};
use crate::code::Code;

/// Cycles from this one on are not told apart, but for the last.
const LATEST_PHASE: u16 = 4;

#[derive(PartialEq, Eq, Hash)]
enum Feature {
    Constant,
    Phase(Phase),
    KindBefore(u8, bool),
    KindAfter(u8),
    /// The address within a line of the flash, the size, and the cycle.
    Alignment(u32, u8, u16),
    TargetAlignment(u32),
    /// A count of the bits that change or are set, and the cycle.
    Bits(u8, u16),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Phase {
    kind: u8,
    jumps: bool,
    cycle: u16,
    /// How the cycle compares with the last of the instruction's likeliest time.
    place: std::cmp::Ordering,
}

pub(super) struct Features {
    /// For each state of each family, the features that are not zero, in order.
    pub rows: Vec<Vec<(usize, f32)>>,
    pub count: usize,
    /// For each state of each family, a number that it shares with the same cycle of like instructions.
    pub phases: Vec<usize>,
    pub phase_count: usize,
    /// For each family, a number that it shares with those which ought to take as long.
    pub paces: Vec<usize>,
    pub pace_count: usize,
}

impl Features {
    pub fn new(code: &Code, units: &Units) -> Self {
        use crate::train::number;
        let (mut features, mut phase_numbers, mut pace_numbers) = (
            FxHashMap::default(),
            FxHashMap::default(),
            FxHashMap::default(),
        );
        let (mut rows, mut phases, mut paces) = (Vec::new(), Vec::new(), Vec::new());
        let kind = |at: u32| {
            code.instructions
                .get(at as usize)
                .map_or(u8::MAX - (at % 4) as u8, |own| own.kind)
        };
        for family in &units.families {
            // Only where the tables leave a choice does the instruction before decide it.
            let before =
                (family.cycles.len() > 1 && !family.jumps).then(|| kind(family.neighbours[0]));
            paces.push(number(
                &mut pace_numbers,
                (kind(family.at), family.jumps, family.cycles.clone(), before),
            ));
            for cycle in 0..family.states {
                let place = (cycle + 1).cmp(&family.cycles[0].max(1));
                let phase = Phase {
                    kind: kind(family.at),
                    jumps: family.jumps,
                    cycle: cycle.min(LATEST_PHASE),
                    place,
                };
                phases.push(number(&mut phase_numbers, phase));
                let mut row: Vec<(usize, f32)> = describe(code, family, phase)
                    .into_iter()
                    .map(|(feature, value)| (number(&mut features, feature), value))
                    .collect();
                row.sort_by_key(|&(feature, _)| feature);
                rows.push(row);
            }
        }
        Features {
            rows,
            count: features.len(),
            phases,
            phase_count: phase_numbers.len(),
            paces,
            pace_count: pace_numbers.len(),
        }
    }
}

fn describe(code: &Code, family: &Family, phase: Phase) -> Vec<(Feature, f32)> {
    // The constant is large, so that the ridge hardly holds it back.
    let mut row = vec![(Feature::Constant, 10.0), (Feature::Phase(phase), 1.0)];
    let at = |position: u32| code.instructions.get(position as usize);
    let Some(own) = at(family.at).filter(|_| phase.place.is_le()) else {
        return row;
    };
    let [before, next] = family.neighbours.map(at);
    let cycle = phase.cycle.min(2);
    row.push((
        Feature::Alignment(own.address % 16, own.size, cycle.min(1)),
        1.0,
    ));
    if let (Some(before), 0) = (before, cycle) {
        row.push((
            Feature::KindBefore(before.kind, code.jumps(family.neighbours[0], family.at)),
            1.0,
        ));
    }
    if let (Some(next), true) = (next, phase.place.is_eq()) {
        row.push((Feature::KindAfter(next.kind), 1.0));
        row.extend(
            family
                .jumps
                .then_some((Feature::TargetAlignment(next.address % 16), 1.0)),
        );
    }
    let (before, next) = (before.unwrap_or(own), next.unwrap_or(own));
    let ahead = at(family.neighbours[1].saturating_add(1)).unwrap_or(next);
    let changes = [
        own.word,
        before.word ^ own.word,
        own.word ^ next.word,
        next.word ^ ahead.word,
        own.address ^ next.address,
    ];
    row.extend((0..).zip(changes).map(|(which, bits)| {
        (
            Feature::Bits(which, cycle),
            (bits.count_ones() as f32 - 8.0) / 8.0,
        )
    }));
    row
}
