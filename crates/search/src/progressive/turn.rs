//! One function's turn: its proofs, and a job for each strategy and each start that is still needed.

use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use cranelift_entity::{EntityRef, SecondaryMap};
use lodestone_cases::Strategy;
use lodestone_ir::{BlockId, FunctionId};

use super::advance::{Origin, Tactics};
use super::infeasible::is_infeasible;
use super::job::{Budget, Finish, Job, MOST_TERMS};
use super::start::nearest_start;
use super::{Campaign, Preset};
use crate::Error;
use crate::explore::new_machine;
use crate::interpret::Machine;

const MILLISECOND: u64 = 1_000_000;

/// How many times as patient each round is as the one before.
const GROWTH: u64 = 3;
/// How many times a round tries a fragment with different first guesses.
const ATTEMPTS: u64 = 3;

const BUG_PATIENCE: u64 = 10 * MILLISECOND;
const PROOF_EFFORT: u64 = 20 * MILLISECOND;

fn first_patience(origin: Origin, campaign: &Campaign) -> u64 {
    MILLISECOND
        * match origin.strategy {
            _ if origin.is_whole_program(campaign.atlas.program) => 600,
            Strategy::Inputs | Strategy::External => 40,
            Strategy::Stubs => 15,
            Strategy::Internal => 5,
        }
}

/// When this share of the time until `end` will have passed.
pub fn part_of(end: Option<Instant>, share: f64) -> Option<Instant> {
    let now = Instant::now();
    end.map(|end| now + Duration::mul_f64(end.saturating_duration_since(now), share))
}

pub fn fresh_machine<'p>(campaign: &'p Campaign<'p>) -> Machine<'p> {
    // Paths end in cases, so nobody listens for tests.
    let (events, _) = sync_channel(0);
    let mut machine = new_machine(campaign.image, campaign.options, &campaign.ledger, events);
    machine.diverted = Some(Vec::new());
    machine
}

pub struct Turn<'a, 'p> {
    pub campaign: &'p Campaign<'p>,
    pub machine: &'a mut Machine<'p>,
    pub function: FunctionId,
    pub deadline: Option<Instant>,
    pub random: fastrand::Rng,
}

impl Turn<'_, '_> {
    fn open_paths(&self) -> Vec<u32> {
        let paths = self.campaign.atlas.chart(self.function).paths.clone();
        paths
            .filter(|&path| self.campaign.board.is_open(path))
            .collect()
    }

    fn is_late(&self) -> bool {
        self.campaign.is_stopping() || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    pub fn prove(&mut self) -> Result<Finish, Error> {
        self.prove_with(PROOF_EFFORT);
        Ok(match self.is_late() {
            true => Finish::OutOfTime,
            false => Finish::Exhausted,
        })
    }

    fn prove_with(&mut self, effort: u64) {
        let atlas = &self.campaign.atlas;
        let body = atlas
            .program
            .user_body(self.function)
            .expect("it is the user's");
        for path in self.open_paths() {
            self.machine.solver.limit_work(Some(effort));
            if !self.is_late() && is_infeasible(self.machine, body, &atlas.paths[path as usize].1) {
                self.campaign.board.rule_out(atlas, path);
            }
        }
    }

    pub fn enter(&mut self, round: u32) -> Result<Finish, Error> {
        self.attempt(Strategy::Inputs, BlockId::new(0), round, self.deadline)
    }

    pub fn unconstrain(&mut self, round: u32) -> Result<Finish, Error> {
        let (preset, entry) = (self.campaign.cover.preset, BlockId::new(0));
        let mut finish = Finish::Exhausted;
        if round > 0 {
            self.prove_with(PROOF_EFFORT * GROWTH.pow(round - 1));
        }
        if preset.uses(Strategy::External) {
            let share = if preset.uses(Strategy::Stubs) {
                0.3
            } else {
                1.0
            };
            finish = self.attempt(
                Strategy::External,
                entry,
                round,
                part_of(self.deadline, share),
            )?;
        }
        if !preset.uses(Strategy::Stubs) {
            return Ok(finish);
        }
        finish = self.attempt(Strategy::Stubs, entry, round, part_of(self.deadline, 0.3))?;
        let starts = self.inner_starts();
        for (done, (block, paths)) in starts.iter().enumerate() {
            if self.is_late() {
                return Ok(Finish::OutOfTime);
            }
            if paths.iter().any(|&path| self.campaign.board.is_open(path)) {
                // Most starts need far less than an even share.
                let share = (4.0 / (starts.len() - done) as f64).min(1.0);
                let last = self.attempt(
                    Strategy::Internal,
                    *block,
                    round,
                    part_of(self.deadline, share),
                )?;
                finish = if last == Finish::OutOfTime {
                    last
                } else {
                    finish
                };
            }
        }
        Ok(finish)
    }

    /// A function whose paths its callers have covered may still fail on other arguments.
    pub fn seek_bugs(&mut self) -> Result<Finish, Error> {
        let Campaign {
            cover,
            entry_points,
            atlas,
            ..
        } = self.campaign;
        let strategy = match cover.preset {
            _ if self.function == atlas.program.entry => return Ok(Finish::Exhausted),
            Preset::Classic if !entry_points.contains(&self.function) => {
                return Ok(Finish::Exhausted);
            }
            Preset::Classic => Strategy::Inputs,
            Preset::Function => Strategy::Stubs,
            Preset::UnderConstrained | Preset::Progressive => Strategy::External,
        };
        let origin = Origin {
            function: self.function,
            block: BlockId::new(0),
            strategy,
        };
        let budget = Budget {
            patience: BUG_PATIENCE,
            deadline: self.deadline,
            seeks_bugs: true,
        };
        self.run(origin, Tactics::default(), budget)
    }

    fn run(&mut self, origin: Origin, tactics: Tactics, budget: Budget) -> Result<Finish, Error> {
        if self.machine.terms.len() > MOST_TERMS / 8 {
            self.campaign
                .board
                .count(&self.machine.totals(self.machine.counts));
            *self.machine = fresh_machine(self.campaign);
        }
        Job::new(
            self.campaign,
            self.machine,
            origin,
            tactics,
            budget,
            self.random.u64(..),
        )
        .run()
    }

    /// The blocks inside the function that are nearest to its open paths, breadth first, with those.
    fn inner_starts(&self) -> Vec<(BlockId, Vec<u32>)> {
        let (atlas, image) = (&self.campaign.atlas, self.campaign.image);
        let code = image.code(self.function).expect("it has a body");
        let (body, chart) = (image.body_of(code), atlas.chart(self.function));
        let mut paths_of = SecondaryMap::<BlockId, Vec<u32>>::new();
        for path in self.open_paths() {
            paths_of[nearest_start(body, code, chart, atlas.points(path)[0].block())].push(path);
        }
        let (mut order, mut seen) = (vec![BlockId::new(0)], SecondaryMap::<BlockId, bool>::new());
        let mut next = 0;
        while let Some(&block) = order.get(next) {
            let targets = body.blocks[block]
                .terminator
                .edges()
                .map(|edge| edge.target);
            order.extend(targets.filter(|&target| !std::mem::replace(&mut seen[target], true)));
            next += 1;
        }
        let starts = order[1..]
            .iter()
            .map(|&block| (block, std::mem::take(&mut paths_of[block])));
        starts.filter(|(_, paths)| !paths.is_empty()).collect()
    }

    fn attempt(
        &mut self,
        strategy: Strategy,
        block: BlockId,
        round: u32,
        deadline: Option<Instant>,
    ) -> Result<Finish, Error> {
        let origin = Origin {
            function: self.function,
            block,
            strategy,
        };
        let is_whole_program = origin.is_whole_program(self.campaign.atlas.program);
        let attempts = if round == 0 || is_whole_program {
            1
        } else {
            ATTEMPTS
        };
        let mut finish = Finish::Exhausted;
        for attempt in 0..attempts {
            let tactics = match attempt {
                0 => Tactics::default(),
                _ => Tactics {
                    lead: [0, 0, 4, 64][self.random.usize(..4)],
                    shares: self.random.bool(),
                    first_value: self.random.usize(..5),
                },
            };
            let budget = Budget {
                patience: first_patience(origin, self.campaign) * GROWTH.pow(round) / attempts,
                deadline: part_of(deadline, 1.0 / (attempts - attempt) as f64),
                seeks_bugs: is_whole_program,
            };
            finish = self.run(origin, tactics, budget)?;
        }
        Ok(finish)
    }
}
