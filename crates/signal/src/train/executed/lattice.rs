//! Every way in which some units can explain a short take, and random draws from among those ways.
//!
//! Before the emissions are known, the single best alignment is only noise, and learning from it confirms
//! that noise. So the cold start computes the forward probabilities of all states, with no beam, and draws
//! several alignments from them. That is stochastic expectation-maximisation.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::fit::{Fit, Parameters};
use super::take::{Take, Visit};
use super::units::Units;
use crate::frames::{Frame, PARTS};
use crate::guided::{Emission, NONE};

pub(super) const DRAWS: usize = 6;
/// Errors follow Student's t, whose density here needs only three squarings and a division.
const DEGREES_AND_PARTS: f32 = 16.0;
/// The probability, in each step, of starting afresh at any one node. It keeps all numbers normal too.
const RESTART: f32 = 1e-12;
/// The expected number of steps outside a run, before it begins or after it ends.
const STEPS_OUTSIDE: f32 = 300.0;

/// A unit at one place, or with `NONE` for its unit, whatever the device does outside the run.
struct Node {
    unit: u32,
    states: Range<usize>,
    /// The probability of being here in the first step.
    start: f32,
}

/// `via` is a unit between the two nodes that takes no time, or `NONE`.
#[derive(Clone, Copy)]
struct Arc {
    from: u32,
    to: u32,
    via: u32,
    share: f32,
}

pub(super) struct Lattice {
    nodes: Vec<Node>,
    /// In the order of `to`.
    arcs: Vec<Arc>,
    states: usize,
}

/// A fold's parameters, with an array for each number so that the loop over the states is vectorised.
#[derive(Default)]
struct Columns {
    mean: [Vec<f32>; PARTS],
    sharpness: [Vec<f32>; PARTS],
    peak: Vec<f32>,
    onward: Vec<f32>,
    leaving: Vec<f32>,
    staying: Vec<f32>,
    arcs: Vec<f32>,
}

/// The density of a frame with this sum of squared errors, up to a constant.
#[inline(always)]
fn tail(squares: f32) -> f32 {
    let base = 1.0 + squares / DEGREES_AND_PARTS;
    let base = (if base < 8.0 { base } else { 8.0 }).recip();
    let fourth = (base * base) * (base * base);
    fourth * fourth
}

impl Lattice {
    /// The run as it is. It begins at the take's start, up to `slack` units earlier, or later.
    pub fn of_sequence(units: &Units, run: &[u32], slack: usize) -> Self {
        let start = |at: usize| match at {
            0..3 => 0.15,
            _ if at < slack => 0.35 / slack as f32,
            _ => 0.0,
        };
        let inside = run.iter().enumerate().map(|(at, &unit)| (unit, start(at)));
        let nodes = [(NONE, 0.2)].into_iter().chain(inside).chain([(NONE, 0.0)]);
        let arcs = (0..=run.len() as u32).map(|from| (from, from + 1, 1.0));
        Lattice::new(units, nodes, arcs.collect())
    }

    /// The run's units, each once, joined as often as they followed each other. Where in the run a take
    /// lies then does not matter.
    pub fn of_graph<'a>(units: &Units, runs: impl Iterator<Item = &'a [u32]>) -> Self {
        let (mut numbers, mut counts, mut follows) =
            (FxHashMap::default(), Vec::new(), FxHashMap::default());
        for run in runs {
            let mut before = None;
            for &unit in run {
                let node = crate::train::number(&mut numbers, unit);
                counts.resize(counts.len().max(node + 1), (unit, 0.0f32));
                counts[node].1 += 1.0;
                if let Some(before) = before.replace(node as u32) {
                    *follows.entry((before, node as u32)).or_insert(0.0f32) += 1.0;
                }
            }
        }
        let total: f32 = counts.iter().map(|&(_, count)| count).sum();
        let arcs = follows
            .into_iter()
            .map(|((from, to), count)| (from, to, count / counts[from as usize].1));
        let arcs = arcs.collect();
        Lattice::new(
            units,
            counts
                .into_iter()
                .map(|(unit, count)| (unit, count / total)),
            arcs,
        )
    }

    fn new(
        units: &Units,
        nodes: impl Iterator<Item = (u32, f32)>,
        mut pairs: Vec<(u32, u32, f32)>,
    ) -> Self {
        let mut lattice = Lattice {
            nodes: Vec::new(),
            arcs: Vec::new(),
            states: 0,
        };
        for (unit, start) in nodes {
            let first = lattice.states;
            lattice.states += if unit == NONE {
                1
            } else {
                units.states_of(unit).len()
            };
            lattice.nodes.push(Node {
                unit,
                states: first..lattice.states,
                start,
            });
        }
        pairs.sort_by_key(|&(from, to, _)| (from, to));
        for &(from, to, share) in &pairs {
            lattice.arcs.push(Arc {
                from,
                to,
                via: NONE,
                share,
            });
            let via = lattice.nodes[to as usize].unit;
            if via != NONE && units.family_of(via).cycles.contains(&0) {
                let onward = pairs[pairs.partition_point(|pair| pair.0 < to)..]
                    .iter()
                    .take_while(|pair| pair.0 == to);
                lattice.arcs.extend(onward.map(|&(_, to, more)| Arc {
                    from,
                    to,
                    via,
                    share: share * more,
                }));
            }
        }
        lattice.arcs.sort_by_key(|arc| arc.to);
        lattice
    }

    fn columns(&self, units: &Units, parameters: &Parameters, outside: &Emission) -> Columns {
        let mut columns = Columns::default();
        let mut push = |emission: &Emission, [onward, leaving, staying]: [f32; 3]| {
            for part in 0..outside.parts() {
                columns.mean[part].push(emission.mean[part]);
                columns.sharpness[part].push(emission.sharpness[part]);
            }
            columns
                .peak
                .push(emission.sharpness[..outside.parts()].iter().product());
            columns.onward.push(onward);
            columns.leaving.push(leaving);
            columns.staying.push(staying);
        };
        for node in &self.nodes {
            if node.unit == NONE {
                push(
                    outside,
                    [0.0, STEPS_OUTSIDE.recip(), 1.0 - STEPS_OUTSIDE.recip()],
                );
                continue;
            }
            for state in units.states_of(node.unit) {
                let moves = parameters.durations.moves[state];
                push(
                    &parameters.emissions[state],
                    [moves.onward, moves.leaving, moves.staying],
                );
            }
        }
        let skip = |unit: u32, absent: f32| {
            parameters
                .durations
                .skips
                .get(unit as usize)
                .copied()
                .unwrap_or(absent)
        };
        let weight = |arc: &Arc| {
            arc.share * skip(arc.via, 1.0) * (1.0 - skip(self.nodes[arc.to as usize].unit, 0.0))
        };
        columns.arcs = self.arcs.iter().map(weight).collect();
        columns
    }

    /// Gives `DRAWS` alignments. `forward` is scratch space.
    pub fn draw(
        &self,
        units: &Units,
        fit: &Fit,
        outside: &Emission,
        take: &Take,
        random: &mut fastrand::Rng,
        forward: &mut Vec<f32>,
    ) -> Vec<Vec<Visit>> {
        let frames = take.whitened(&fit.whitener);
        let mut folds: Vec<Option<Columns>> = fit.parameters.iter().map(|_| None).collect();
        let fold = |step: usize| take.fold(step) % fit.parameters.len();
        for step in 0..frames.len() {
            folds[fold(step)]
                .get_or_insert_with(|| self.columns(units, fit.of_fold(fold(step)), outside));
        }
        let columns: Vec<&Columns> = (0..frames.len())
            .filter_map(|step| folds[fold(step)].as_ref())
            .collect();
        forward.resize(forward.len().max(frames.len() * self.states), 0.0);
        let totals = pulp::Arch::new().dispatch(Forward {
            lattice: self,
            columns: &columns,
            frames: &frames,
            forward,
        });
        (0..DRAWS)
            .map(|_| self.draw_one(&columns, forward, &totals, random))
            .collect()
    }

    /// Goes back from the last step, and chooses each state by how likely it was to lead to the one after.
    fn draw_one(
        &self,
        columns: &[&Columns],
        forward: &[f32],
        totals: &[f32],
        random: &mut fastrand::Rng,
    ) -> Vec<Visit> {
        let row = |step: usize| &forward[step * self.states..][..self.states];
        let mut choose = |weights: &mut dyn Iterator<Item = f32>| {
            let (mut total, mut chosen) = (0.0, 0);
            for (at, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
                total += weight;
                if random.f32() * total <= weight {
                    chosen = at;
                }
            }
            chosen
        };
        let (mut visits, mut end, mut ways) = (Vec::new(), totals.len(), Vec::new());
        let mut state = choose(&mut row(end - 1).iter().copied());
        let node_of = |state: usize| self.nodes.partition_point(|node| node.states.end <= state);
        let mut node = node_of(state);
        for step in (0..totals.len()).rev() {
            let Node { unit, states, .. } = &self.nodes[node];
            // Each way is the state in the step before, its weight, and for one from another node its arc.
            ways.clear();
            if step > 0 {
                let (before, own) = (row(step - 1), columns[step]);
                ways.push((state, before[state] * own.staying[state], None));
                if state > states.start {
                    ways.push((state - 1, before[state - 1] * own.onward[state - 1], None));
                } else {
                    let first = self.arcs.partition_point(|arc| (arc.to as usize) < node);
                    for (at, arc) in (first..)
                        .zip(&self.arcs[first..])
                        .take_while(|(_, arc)| arc.to as usize == node)
                    {
                        let exits = self.nodes[arc.from as usize].states.clone();
                        ways.extend(exits.map(|from| {
                            (
                                from,
                                before[from] * own.leaving[from] * own.arcs[at],
                                Some(arc.via),
                            )
                        }));
                    }
                    ways.push((usize::MAX, RESTART * totals[step - 1], Some(NONE)));
                }
            }
            let way = ways.get(choose(&mut ways.iter().map(|way| way.1)));
            let (from, _, arc) = way.copied().unwrap_or((0, 0.0, Some(NONE)));
            state = from;
            let Some(via) = arc else { continue };
            let visit = |unit: u32, length: usize| {
                (unit != NONE).then_some(Visit {
                    unit,
                    position: NONE,
                    start: step as u32,
                    length: length as u32,
                })
            };
            // The take's end cuts its last visit short.
            visits.extend(
                visit(*unit, end - step)
                    .filter(|_| end < totals.len())
                    .into_iter()
                    .chain(visit(via, 0)),
            );
            if from == usize::MAX {
                state = choose(&mut row(step - 1).iter().copied());
            }
            (end, node) = (step, node_of(state));
        }
        visits.reverse();
        visits
    }
}

/// Fills `forward` with a row for each step, and gives the rows' sums. A row is scaled by the sum of the
/// one before.
struct Forward<'a> {
    lattice: &'a Lattice,
    columns: &'a [&'a Columns],
    frames: &'a [Frame],
    forward: &'a mut [f32],
}

impl pulp::WithSimd for Forward<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Vec<f32> {
        let Lattice {
            nodes,
            arcs,
            states,
        } = self.lattice;
        let (mut totals, mut squares, mut exits) =
            (Vec::new(), vec![0.0; *states], vec![0.0; nodes.len()]);
        let firsts: Vec<u32> = nodes.iter().map(|node| node.states.start as u32).collect();
        let (mut before, mut scale): (&[f32], f32) = (&[], 1.0);
        for ((row, own), frame) in self
            .forward
            .chunks_exact_mut(*states)
            .zip(self.columns)
            .zip(self.frames)
        {
            if before.is_empty() {
                row.fill(0.0);
                nodes
                    .iter()
                    .for_each(|node| row[node.states.start] = node.start + RESTART);
            } else {
                row[0] = before[0] * own.staying[0];
                let moves =
                    (before[1..].iter().zip(&own.staying[1..])).zip(before.iter().zip(&own.onward));
                for (new, ((same, staying), (earlier, onward))) in row[1..].iter_mut().zip(moves) {
                    *new = same * staying + earlier * onward;
                }
                for (left, (was, leaving)) in
                    squares.iter_mut().zip(before.iter().zip(&own.leaving))
                {
                    *left = was * leaving;
                }
                for (exit, node) in exits.iter_mut().zip(nodes) {
                    *exit = match squares[node.states.clone()] {
                        [a, b, c] => a + b + c,
                        [a, b, c, d] => (a + b) + (c + d),
                        ref all => all.iter().sum(),
                    };
                    row[node.states.start] += RESTART / scale;
                }
                for (arc, weight) in arcs.iter().zip(&own.arcs) {
                    row[firsts[arc.to as usize] as usize] += exits[arc.from as usize] * weight;
                }
            }
            // Far below `RESTART`, a state no longer matters, and would soon be a subnormal number.
            let kept = |value: f32| if value > 1e-24 { value } else { 0.0 };
            if frame[0].is_nan() {
                row.iter_mut()
                    .for_each(|value| *value = kept(*value * scale));
            } else {
                squares.fill(0.0);
                for ((means, sharpness), value) in own.mean.iter().zip(&own.sharpness).zip(frame) {
                    for (sum, (mean, sharpness)) in
                        squares.iter_mut().zip(means.iter().zip(sharpness))
                    {
                        let error = (value - mean) * sharpness;
                        *sum += error * error;
                    }
                }
                for (value, (squares, peak)) in row.iter_mut().zip(squares.iter().zip(&own.peak)) {
                    *value = kept(*value * (scale * peak * tail(*squares)));
                }
            }
            let (chunks, rest) = row.as_chunks::<16>();
            let lanes = chunks.iter().fold([0.0; 16], |sums: [f32; 16], chunk| {
                std::array::from_fn(|at| sums[at] + chunk[at])
            });
            let total = lanes.iter().chain(rest).sum::<f32>().max(1e-20);
            totals.push(total);
            (before, scale) = (row, total.recip());
        }
        totals
    }
}
