//! The most likely alignment of a whole take with its run: a beam search along the run's units.
//!
//! Either may hold what the other lacks. A run can begin earlier or later than its recording, and an
//! emulator does not know how long a loop polled or when an interrupt came. So, as in the decoder, a
//! *stray* hypothesis can leave the run and join it again, nearby or after a while anywhere.

use std::collections::BTreeMap;
use std::ops::Range;

use super::durations::cost;
use super::fit::Fit;
use super::take::{Take, Visit, steps_of};
use super::units::Units;
use crate::frames::Frame;
use crate::guided::{Emission, Mixture, NEVER, NONE};

const BEAM: f32 = 40.0;
/// The costs of leaving the run, and of joining it near that place or anywhere.
const LEAVING: f32 = 20.0;
const JOINING_NEAR: f32 = 15.0;
const JOINING_ANYWHERE: f32 = 22.0;
/// How many units before and after the place count as near.
const NEAR: [u32; 2] = [16, 112];
const FARTHEST: u32 = 1 << 20;
/// While the alignment is lost, the run is searched at intervals that double between these.
const PATIENCE: [usize; 2] = [256, 8192];
const MOST_TOKENS: usize = 6000;
/// After this many steps off the run, the device is taken to be doing something else.
const LOST: usize = 96;
/// An alignment stays within this many units of an earlier one, which guides it from a few steps
/// before each of its stretches.
const REACH: u32 = 256;
const SHORT_GAP: usize = 32;

/// A state of the unit at a position of the run.
#[derive(Clone, Copy)]
struct Token {
    position: u32,
    state: u32,
    cost: f32,
    /// Its last record.
    record: u32,
}

/// The unit at `position` began in `step`. With `NONE`, the path left the run there.
#[derive(Clone, Copy)]
struct Record {
    position: u32,
    step: u32,
    earlier: u32,
}

struct State {
    emission: Emission,
    /// Of going on, leaving and staying.
    costs: [f32; 3],
}

/// A fit in the form that the search reads.
pub(super) struct Aligner<'a> {
    units: &'a Units,
    fit: &'a Fit,
    /// For each fold: every state, and for each unit the costs of taking some time and none.
    folds: Vec<(Vec<State>, Vec<[f32; 2]>)>,
    /// What a step off the run costs beyond its frame. Code that has not been learnt yet fits hardly
    /// better than anything, and must be aligned all the same. It is waived once the alignment is lost,
    /// or such code would be aligned with whatever the device does while it waits.
    penalty: f32,
}

pub(super) struct Alignment {
    pub visits: Vec<Visit>,
    /// Of the steps that are on the run.
    pub cost: f64,
}

struct Pass<'a> {
    run: &'a [u32],
    /// In the order of their positions and states.
    tokens: Vec<Token>,
    next: Vec<Token>,
    /// Those that join the run in this step, in order. Their states are not set.
    joining: Vec<Token>,
    /// Its position is where it left.
    stray: Token,
    records: Vec<Record>,
    bound: f32,
}

impl<'a> Aligner<'a> {
    pub fn new(units: &'a Units, fit: &'a Fit, penalty: f32) -> Self {
        let fold = |parameters: &super::fit::Parameters| {
            let states = parameters.emissions.iter().zip(&parameters.durations.moves);
            let states = states.map(|(&emission, moves)| State {
                emission,
                costs: moves.costs(),
            });
            (
                states.collect(),
                parameters
                    .durations
                    .skips
                    .iter()
                    .map(|&skip| [cost(1.0 - skip), cost(skip)])
                    .collect(),
            )
        };
        Aligner {
            units,
            fit,
            folds: fit.parameters.iter().map(fold).collect(),
            penalty,
        }
    }

    /// `earlier` are the visits of an earlier alignment of the take, or of its beginning.
    pub fn align(&self, take: &Take, earlier: &[Visit]) -> Alignment {
        let run = &self.units.runs[take.run];
        let mut pass = Pass {
            run,
            tokens: Vec::new(),
            next: Vec::new(),
            joining: Vec::new(),
            stray: Token {
                position: 0,
                state: NONE,
                cost: 0.0,
                record: 0,
            },
            records: vec![Record {
                position: NONE,
                step: 0,
                earlier: 0,
            }],
            bound: BEAM,
        };
        let (mut total, mut next_collection, mut costs) = (0.0, 1 << 20, Vec::new());
        let (mut watch, mut off_the_run) =
            (Watch::new(take, run), Vec::with_capacity(take.steps.len()));
        // The first earlier visit that has not ended.
        let mut ahead = 0;
        for (step, frame) in take.whitened(&self.fit.whitener).into_iter().enumerate() {
            ahead += earlier[ahead..]
                .iter()
                .take_while(|visit| visit.steps().end <= step)
                .count();
            let next = earlier.get(ahead);
            let guide = next
                .filter(|next| next.steps().start <= step + SHORT_GAP)
                .map(|next| next.position);
            let is_trailing = pass.stray.cost < BEAM / 4.0;
            if let Some(position) = guide {
                if is_trailing {
                    pass.join(
                        position.saturating_sub(REACH)..position + REACH,
                        JOINING_NEAR,
                    );
                }
            } else if watch.wants_search(step) {
                // A gap in the earlier alignment can hold only what lies between its sides.
                let first = next
                    .and(earlier[..ahead].last())
                    .map(|before| before.position);
                let first = first.unwrap_or(watch.home.saturating_sub(FARTHEST));
                let end = next.map_or(watch.home + FARTHEST, |next| next.position);
                pass.join(
                    first..end,
                    if step == 0 {
                        JOINING_NEAR
                    } else {
                        JOINING_ANYWHERE
                    },
                );
            } else if is_trailing {
                // A place is reached a few steps later just as well.
                let [before, after] = if step % 4 == 0 { NEAR } else { [0, 1] };
                let left = if watch.is_lost() {
                    watch.home
                } else {
                    pass.stray.position
                };
                pass.join(left.saturating_sub(before)..left + after, JOINING_NEAR);
            }
            let (states, entries) = &self.folds[take.fold(step) % self.folds.len()];
            pass.advance(self.units, states, entries, step as u32);
            if let Some(position) = guide {
                pass.tokens
                    .retain(|token| token.position.abs_diff(position) <= REACH);
            }
            let penalty = if watch.is_lost() && guide.is_none() {
                0.0
            } else {
                self.penalty
            };
            let (least, straying) = self.observe(&mut pass, states, frame, penalty);
            total += f64::from(least);
            off_the_run.push(straying);
            watch.note(step, &pass.stray);
            // A search of the whole run needs some steps to tell its candidates apart.
            let most = MOST_TOKENS.max((1 << 21) >> ((step - watch.searched) / 6).min(21));
            pass.bound = BEAM;
            if pass.tokens.len() > most {
                costs.clear();
                costs.extend(pass.tokens.iter().map(|token| token.cost));
                pass.bound = costs
                    .select_nth_unstable_by(most, f32::total_cmp)
                    .1
                    .min(BEAM);
            }
            if pass.records.len() > next_collection {
                pass.collect();
                next_collection = 2 * pass.records.len() + (1 << 20);
            }
        }
        let visits = pass.visits();
        visits
            .iter()
            .for_each(|visit| off_the_run[visit.steps()].fill(0.0));
        let cost = total - off_the_run.into_iter().map(f64::from).sum::<f64>();
        // What is dropped is taken to have cost as much a step as the rest.
        let (all, visits) = (steps_of(&visits), in_order(&visits));
        let cost = cost * steps_of(&visits) as f64 / all.max(1) as f64;
        Alignment { visits, cost }
    }

    /// Charges for a frame, and gives what the best hypothesis and the stray have paid in this step.
    fn observe(&self, pass: &mut Pass, states: &[State], frame: Frame, penalty: f32) -> (f32, f32) {
        let mut straying = penalty;
        if !frame[0].is_nan() {
            let anything = self.fit.anything.cost(frame);
            let most = anything + Mixture::usual().any;
            for token in &mut pass.tokens {
                let own = states[token.state as usize].emission.cost(frame);
                token.cost += if own < most { own } else { most };
            }
            straying += anything;
        }
        pass.stray.cost += straying;
        let least = pass.tokens.iter().fold(pass.stray.cost, |least, token| {
            if token.cost < least {
                token.cost
            } else {
                least
            }
        });
        pass.stray.cost -= least;
        pass.tokens.iter_mut().for_each(|token| token.cost -= least);
        (least, straying)
    }
}

/// The longest selection of unbroken stretches that goes through the run only once. Code that could be
/// used again would learn to fit whatever the device does while it waits.
fn in_order(visits: &[Visit]) -> Vec<Visit> {
    let stretches: Vec<&[Visit]> = visits
        .chunk_by(|a, b| a.position + 1 == b.position)
        .collect();
    // By its last position, each selection that has more steps than all which end earlier: those steps,
    // and its last stretch.
    let mut best: BTreeMap<u32, (usize, usize)> = BTreeMap::new();
    let mut before = Vec::new();
    for (number, stretch) in stretches.iter().enumerate() {
        let last = stretch[stretch.len() - 1].position;
        let best_before = |end: u32| best.range(..end).next_back().map(|(_, &found)| found);
        let earlier = best_before(last.min(stretch[0].position + NEAR[0]));
        let steps = earlier.map_or(0, |(steps, _)| steps) + steps_of(stretch);
        before.push(earlier.map(|(_, number)| number));
        if best_before(last + 1).is_none_or(|(most, _)| most < steps) {
            while let Some((&end, _)) = best
                .range(last..)
                .next()
                .filter(|(_, later)| later.0 <= steps)
            {
                best.remove(&end);
            }
            best.insert(last, (steps, number));
        }
    }
    let last = best.values().next_back().map(|&(_, number)| number);
    let chosen: Vec<usize> = std::iter::successors(last, |&number| before[number]).collect();
    chosen
        .into_iter()
        .rev()
        .flat_map(|number| stretches[number])
        .copied()
        .collect()
}

/// Watches for the alignment being lost, and says when to search the whole run.
struct Watch {
    /// Steps off the run less those on it, up to twice `LOST`.
    strayed: usize,
    /// Where the stray was when the alignment was last not lost.
    home: u32,
    /// The step of the last search, and how many steps must pass before the next.
    searched: usize,
    patience: usize,
}

impl Watch {
    /// A take begins lost, and at a guess that an instruction takes a cycle and a half.
    fn new(take: &Take, run: &[u32]) -> Self {
        let home = run.len().min(2 * take.earlier / 3) as u32;
        Watch {
            strayed: LOST + LOST / 4,
            home,
            searched: 0,
            patience: 0,
        }
    }

    fn is_lost(&self) -> bool {
        self.strayed > LOST
    }

    fn note(&mut self, step: usize, stray: &Token) {
        self.strayed = match stray.cost == 0.0 {
            true => (self.strayed + 1).min(2 * LOST),
            false => self.strayed.saturating_sub(1),
        };
        if self.strayed == 0 {
            self.home = stray.position;
            if step > self.searched + 4 * PATIENCE[0] {
                self.patience = 0;
            }
        }
    }

    fn wants_search(&mut self, step: usize) -> bool {
        let is_due = self.is_lost() && step >= self.searched + self.patience;
        if is_due {
            self.searched = step;
            self.patience = (2 * self.patience).clamp(PATIENCE[0], PATIENCE[1]);
        }
        is_due
    }
}

impl Pass<'_> {
    fn join(&mut self, positions: Range<u32>, cost: f32) {
        let (stray, end) = (self.stray, positions.end.min(self.run.len() as u32));
        // A run most often begins where its recording does, or where the device wakes.
        let cost = |position: u32| {
            stray.cost
                + if position == 0 && stray.record == 0 {
                    2.0
                } else {
                    cost
                }
        };
        let token = |position: u32| Token {
            position,
            cost: cost(position),
            ..stray
        };
        self.joining.extend((positions.start..end).map(token));
    }

    fn record(&mut self, position: u32, step: u32, earlier: u32) -> u32 {
        self.records.push(Record {
            position,
            step,
            earlier,
        });
        self.records.len() as u32 - 1
    }

    /// No move goes backwards, so one sweep over the positions keeps the tokens in order and merges them.
    fn advance(&mut self, units: &Units, states: &[State], entries: &[[f32; 2]], step: u32) {
        const ABSENT: Token = Token {
            position: NONE,
            state: NONE,
            cost: NEVER,
            record: 0,
        };
        let (tokens, joining) = (
            std::mem::take(&mut self.tokens),
            std::mem::take(&mut self.joining),
        );
        let (mut old, mut new, mut carried, mut leaving) = (0, 0, ABSENT, ABSENT);
        loop {
            while tokens.get(old).is_some_and(|token| token.cost > self.bound) {
                old += 1;
            }
            let [next_old, next_new] =
                [tokens.get(old), joining.get(new)].map(|token| *token.unwrap_or(&ABSENT));
            let position = next_old
                .position
                .min(next_new.position)
                .min(carried.position);
            let mut arriving = std::mem::replace(&mut carried, ABSENT);
            let Some(&unit) = self.run.get(position as usize) else {
                // What follows the end of the run costs nothing.
                leaving = if arriving.cost < leaving.cost {
                    arriving
                } else {
                    leaving
                };
                break;
            };
            if arriving.cost + LEAVING < leaving.cost {
                leaving = Token {
                    cost: arriving.cost + LEAVING,
                    ..arriving
                };
            }
            if next_new.position == position {
                arriving = if next_new.cost < arriving.cost {
                    next_new
                } else {
                    arriving
                };
                new += 1;
            }
            let mut carry = |cost: f32, record: u32| {
                if cost < carried.cost && cost <= BEAM {
                    carried = Token {
                        position: position + 1,
                        state: NONE,
                        cost,
                        record,
                    };
                }
            };
            if arriving.cost <= BEAM {
                let (record, [some, none]) = (
                    self.record(position, step, arriving.record),
                    entries[unit as usize],
                );
                self.next.push(Token {
                    position,
                    state: units.units[unit as usize].first_state,
                    cost: arriving.cost + some,
                    record,
                });
                carry(arriving.cost + none, record);
            }
            while let Some(&token) = tokens.get(old).filter(|token| token.position == position) {
                old += 1;
                let [onward, leaving, staying] = states[token.state as usize]
                    .costs
                    .map(|cost| token.cost + cost);
                carry(leaving, token.record);
                if onward <= BEAM {
                    self.next.push(Token {
                        state: token.state + 1,
                        cost: onward,
                        ..token
                    });
                } else if staying <= BEAM {
                    let stayed = Token {
                        cost: staying,
                        ..token
                    };
                    match self
                        .next
                        .last_mut()
                        .filter(|last| (last.position, last.state) == (position, token.state))
                    {
                        Some(last) if last.cost <= staying => {}
                        Some(last) => *last = stayed,
                        None => self.next.push(stayed),
                    }
                }
            }
        }
        if leaving.cost < self.stray.cost {
            self.stray = Token {
                record: self.record(NONE, step, leaving.record),
                ..leaving
            };
        }
        self.tokens = std::mem::replace(&mut self.next, tokens);
        self.next.clear();
        self.joining = joining;
        self.joining.clear();
    }

    /// Drops the records that no token descends from.
    fn collect(&mut self) {
        let mut numbers = vec![NONE; self.records.len()];
        self.tokens
            .iter()
            .chain([&self.stray])
            .for_each(|token| numbers[token.record as usize] = 0);
        for at in (0..self.records.len()).rev() {
            if numbers[at] == 0 {
                numbers[self.records[at].earlier as usize] = 0;
            }
        }
        let mut kept = 0;
        for at in 0..self.records.len() {
            if numbers[at] != NONE {
                numbers[at] = kept;
                let record = self.records[at];
                self.records[kept as usize] = Record {
                    earlier: numbers[record.earlier as usize],
                    ..record
                };
                kept += 1;
            }
        }
        self.records.truncate(kept as usize);
        self.tokens
            .iter_mut()
            .chain([&mut self.stray])
            .for_each(|token| token.record = numbers[token.record as usize]);
    }

    /// Those of the best path. The take's end cuts the last one short, so it is left out.
    fn visits(&self) -> Vec<Visit> {
        let best = self
            .tokens
            .iter()
            .find(|token| token.cost == 0.0)
            .unwrap_or(&self.stray);
        let Record {
            step: mut end,
            earlier: mut at,
            ..
        } = self.records[best.record as usize];
        let mut visits = Vec::new();
        while at != 0 {
            let Record {
                position,
                step,
                earlier,
            } = self.records[at as usize];
            if position != NONE {
                visits.push(Visit {
                    unit: self.run[position as usize],
                    position,
                    start: step,
                    length: end - step,
                });
            }
            (end, at) = (step, earlier);
        }
        visits.reverse();
        visits
    }
}
