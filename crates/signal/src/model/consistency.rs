//! Checks that a model refers only to what it holds, so that the decoders can index it freely.

use crate::code::Listing;
use crate::frames::{FrontEnd, InStep, Pace};
use crate::guided::{Emission, NEVER, NONE, Network, Way};
use crate::recording::RATES;
use crate::stateless::{Examples, LOUDEST};
use crate::{Mark, Model};

/// Training makes at most one frame of each sample.
const MOST_FRAMES_A_SAMPLE: f64 = 16.0;
/// Of junctions that follow each other with no state between them.
const LONGEST_CHAIN: usize = 1000;

impl Model {
    pub(crate) fn is_consistent(&self) -> bool {
        let (examples, network) = (&self.examples, &self.network);
        let mut marks = (examples.marks.iter().map(|&(_, mark)| mark))
            .chain(
                network
                    .junctions
                    .iter()
                    .filter_map(|junction| junction.mark),
            )
            .chain(network.landings.iter().map(|landing| landing.mark));
        let has_label = |mark| match mark {
            Mark::Enter(label) | Mark::Resume(label) => (label as usize) < self.labels.len(),
            Mark::Library | Mark::Idle | Mark::Unknown => true,
        };
        marks.all(has_label)
            && self.front_end.is_consistent()
            && self
                .listing
                .as_ref()
                .is_none_or(|listing| listing.is_consistent(self.labels.len()))
            && examples.is_consistent()
            && network.has_its_parts()
            && network.has_sane_costs()
            && network.junctions_lead_to_states()
    }
}

impl FrontEnd {
    fn is_consistent(&self) -> bool {
        let frames = match self.pace {
            Pace::InStep(step) => return step.is_consistent() && self.carrier.is_none(),
            Pace::Clock(frames) | Pace::Fixed(frames) => frames,
        };
        RATES.contains(&self.sample_rate)
            && frames > 0.0
            && frames <= MOST_FRAMES_A_SAMPLE * self.sample_rate
            && (self.carrier)
                .is_none_or(|band| band.frequency.is_finite() && band.bandwidth.is_normal())
    }
}

impl Listing {
    fn is_consistent(&self, labels: usize) -> bool {
        let instructions = &self.code.instructions;
        self.ran.len() == instructions.len()
            && instructions.is_sorted_by(|a, b| a.address < b.address)
            && instructions.iter().all(|own| {
                own.label.is_none_or(|label| (label as usize) < labels)
                    && own
                        .targets()
                        .iter()
                        .all(|&target| (target as usize) < instructions.len())
            })
    }
}

impl Examples {
    fn is_consistent(&self) -> bool {
        let mut values = self.frames.as_flattened().iter();
        (1..=self.frames.len()).contains(&self.window)
            && self.marks.is_sorted_by_key(|&(frame, _)| frame)
            && values.all(|value| (-LOUDEST..=LOUDEST).contains(value))
    }
}

impl Network {
    fn has_its_parts(&self) -> bool {
        let is_state = |state: u32| (state as usize) < self.states.len();
        let is_junction = |junction: u32| (junction as usize) < self.junctions.len();
        let mut ways = self.junctions.iter().flat_map(|junction| &junction.ways);
        is_junction(self.start)
            && self.states.last().is_some_and(|last| last.onward == NEVER)
            && self.states.iter().all(|state| {
                (state.leaving == NEVER || is_junction(state.exit))
                    && (state.call == NONE || is_junction(state.call))
                    && state.leaps.into_iter().all(|to| to == NONE || is_state(to))
            })
            && ways.all(|&(way, _)| match way {
                Way::State(state) => is_state(state),
                Way::Junction(junction) => is_junction(junction),
            })
            && (self.junctions.iter().flat_map(|junction| &junction.sites))
                .all(|&(_, state)| is_state(state))
            && self
                .interrupts
                .is_none_or(|own| is_junction(own.entry) && is_junction(own.resumption))
            && (self.landings.iter()).all(|landing| is_junction(landing.junction))
    }

    /// The beam prunes nothing once a cost is NaN.
    fn has_sane_costs(&self) -> bool {
        let is_sane = |value: f32| value.abs() < 1e9;
        let emits_sanely = |emission: &Emission| {
            let values = emission.mean.into_iter().chain(emission.sharpness);
            values.chain([emission.least]).all(is_sane)
                && emission.parts() == self.anything.parts()
                && emission.sharpness[0] > 1e-9
        };
        let ways = self.junctions.iter().flat_map(|junction| &junction.ways);
        let mixtures = self.states.iter().map(|state| state.mixture);
        let mut costs = (ways.map(|&(_, cost)| cost))
            .chain(mixtures.flat_map(|mixture| [mixture.own, mixture.any]))
            .chain(
                self.states
                    .iter()
                    .flat_map(|state| [state.onward, state.leaving, state.staying]),
            )
            .chain(self.interrupts.map(|own| own.cost))
            .chain([
                self.straying,
                self.calibration.temperature,
                self.calibration.tolerance,
            ])
            .chain((self.elasticity.iter()).flat_map(|cost| [cost.stay, cost.skip, cost.leap]));
        (0.0..1e3).contains(&self.beam)
            && costs.all(|cost| cost >= 0.0)
            && (0.5..=1.0 / InStep::SAMPLES_A_CYCLE.start()).contains(&self.steps_a_frame)
            && self
                .whitener
                .lags
                .iter()
                .flatten()
                .flatten()
                .copied()
                .all(is_sane)
            && emits_sanely(&self.anything)
            && self
                .states
                .iter()
                .all(|state| emits_sanely(&state.emission))
    }

    /// The search follows every way that is within the beam, so those must be few and must end.
    fn junctions_lead_to_states(&self) -> bool {
        let ways: usize = self.junctions.iter().map(|one| one.ways.len()).sum();
        (0..self.junctions.len() as u32).all(|first| {
            let (mut pending, mut left) = (vec![(first, 0.0, 0)], 16 * ways + 1);
            while let Some((junction, spent, length)) = pending.pop() {
                if left == 0 || length > LONGEST_CHAIN {
                    return false;
                }
                left -= 1;
                let ways = self.junctions[junction as usize].ways.iter();
                pending.extend(ways.filter_map(|&(way, cost)| match way {
                    Way::Junction(next) if spent + cost <= self.beam => {
                        Some((next, spent + cost, length + 1))
                    }
                    _ => None,
                }));
            }
            true
        })
    }
}
