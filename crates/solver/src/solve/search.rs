//! Decides small or easy problems by evaluation: intervals and linear arithmetic, then guesses, then enumeration.
//!
//! Enumeration halves one domain at a time, drops each half that intervals refute, and runs the
//! last bytes' combinations side by side. Its budget counts operations, not time, so the outcome
//! is the same on every machine.

use smallvec::SmallVec;

use super::budget::WORK_PER_OPERATION;
use super::luck::Luck;
use super::repair::repair;
use super::{Deadline, Failure, Model, Problem, Tier, order, sweep};
use crate::linear;
use crate::meaning::{Assignment, Column, Estimator, Evaluator, LANES};
use crate::path::{ByteSet, Path};
use crate::term::{Difficulty, Terms};

/// The most combinations that are tried without consulting intervals in between.
const LEAF_SIZE: usize = 256;

/// Up to two to this many combinations are enumerated at once, whatever it costs.
const FEW_BITS: f64 = 10.0;

/// Enumeration is hopeless with more free bytes than this.
const MOST_BYTES: usize = 24;

/// The moves of local search that are always tried, and the most in a long guess.
const FIRST_MOVES: usize = 4;
const MOST_MOVES: usize = 64;

/// Consulting intervals costs about as much as running this many batches of lanes.
const BATCHES_PER_ESTIMATE: usize = 2;

/// The most bytes that are tried one at a time.
const NUDGED_BYTES: usize = 8;

#[derive(Copy, Clone, PartialEq)]
pub(super) enum Effort {
    /// Only a refutation is of use, and only a cheap one.
    Refute,
    /// Only a model is of use, and only a cheap one.
    Find,
    Decide,
}

pub(super) enum Outcome {
    Found(Model),
    Refuted,
    Open,
}

/// One search. It leaves the problem as it found it.
pub(super) struct Search<'a> {
    pub terms: &'a Terms,
    pub path: &'a Path,
    pub problem: &'a mut Problem,
    pub evaluator: &'a mut Evaluator,
    pub estimator: &'a mut Estimator,
    pub luck: &'a mut Luck,
    pub deadline: &'a Deadline,
}

/// How an enumeration goes.
struct Plan {
    /// The positions of the variables that are split, in order.
    outer: SmallVec<[usize; 8]>,
    /// All the combinations of the other variables: each batch's lane count and columns.
    batches: SmallVec<[(usize, Vec<Column>); 4]>,
    work_limit: u64,
    /// How often intervals were consulted, and how often they dropped a half. Both start at one.
    estimates: (usize, usize),
}

/// The operations that enumeration may spend on `bytes` free bytes with `2^bits` combinations.
/// It is about what the SAT solver would spend in its place.
fn budget(effort: Effort, difficulty: Difficulty, bytes: usize, bits: f64) -> u64 {
    match (effort, difficulty) {
        _ if bits <= FEW_BITS => u64::MAX,
        _ if bytes > MOST_BYTES => 0,
        (Effort::Refute, _) if bits > 14.0 => 0,
        (Effort::Find, Difficulty::Plain) => 0,
        (_, Difficulty::Float) if bits <= 22.0 => 2_000_000,
        (_, Difficulty::Nonlinear) if bits <= 24.0 => 400_000,
        _ if bits <= 16.0 => 100_000,
        // Small domains, such as digits, are where intervals prune well.
        _ if bits <= 5.0 * bytes as f64 => 20_000,
        _ => 0,
    }
}

impl Search<'_> {
    pub fn run(mut self, effort: Effort) -> Result<(Tier, Outcome), Failure> {
        if let Some(model) = self.try_lanes(1, &[]) {
            return Ok((Tier::Guess, Outcome::Found(model)));
        }
        if order::is_cyclic(self.terms, self.problem) {
            return Ok((Tier::Order, Outcome::Refuted));
        }
        self.estimator.trust(self.terms, &self.problem.conditions);
        let problem = &*self.problem;
        let domains = |byte| problem.domain(byte);
        let mut estimate = self.estimator.over(self.terms, &domains);
        if estimate.refutes(&problem.conditions) {
            return Ok((Tier::Intervals, Outcome::Refuted));
        }
        if effort != Effort::Find && problem.goals > 0 {
            let (is_refuted, work) = linear::refutes(self.terms, problem, &mut estimate);
            self.estimator.work += work;
            if is_refuted {
                return Ok((Tier::Linear, Outcome::Refuted));
            }
        }
        let variables = &self.problem.variables;
        let mut free: Vec<_> = (0..variables.len())
            .filter(|&at| variables[at].domain.is_free())
            .collect();
        let bits: f64 = free
            .iter()
            .map(|&at| (variables[at].domain.len() as f64).log2())
            .sum();
        let has_wide_read = self.problem.has_wide_read;
        if effort != Effort::Refute
            && (bits > FEW_BITS || has_wide_read)
            && let Some(model) = self.guess(&free)?
        {
            return Ok((Tier::Guess, Outcome::Found(model)));
        }
        let budget = budget(
            effort,
            self.problem.difficulty(self.terms),
            free.len(),
            bits,
        );
        if budget == 0 || has_wide_read {
            return Ok((Tier::Unknown, Outcome::Open));
        }
        let mut plan = self.plan(&mut free, budget);
        Ok((Tier::Enumeration, self.explore(&mut plan, 0)?))
    }

    fn work(&self) -> u64 {
        self.evaluator.work + self.estimator.work
    }

    /// In the deadline's units. The meter learns of the search's work only afterwards.
    fn work_left(&self) -> u64 {
        (self.deadline.work_left()).saturating_sub(WORK_PER_OPERATION * self.work())
    }

    fn check_deadline(&self) -> Result<(), Failure> {
        self.deadline.check()?;
        (self.work_left() > 0)
            .then_some(())
            .ok_or(Failure::OverBudget)
    }

    fn is_refuted(&mut self) -> bool {
        let problem = &*self.problem;
        self.estimator
            .over(self.terms, &|byte| problem.domain(byte))
            .refutes(&problem.conditions)
    }

    /// The first lane that satisfies the problem. Bytes without a column keep their values.
    fn try_lanes(&mut self, lanes: usize, columns: &[Column]) -> Option<Model> {
        let (problem, path) = (&*self.problem, self.path);
        let assignment = Assignment {
            lanes,
            columns,
            others: &|byte| problem.value(path, byte),
        };
        let satisfying = self
            .evaluator
            .under(self.terms, assignment)
            .satisfying(&problem.conditions);
        let lane = (satisfying != 0).then(|| satisfying.trailing_zeros() as usize)?;
        let mut model = problem.model();
        for (byte, values) in columns {
            model[problem.position(*byte)?].1 = values[lane];
        }
        Some(model)
    }

    /// Looks for a model near the present one, and then among arbitrary ones.
    fn guess(&mut self, free: &[usize]) -> Result<Option<Model>, Failure> {
        // Circuits for floats are so dear that far more guessing pays.
        let is_float = self.problem.difficulty(self.terms) == Difficulty::Float;
        let rounds = if is_float { 16 } else { 1 };
        if is_float || self.luck.allows_long_guess() {
            let start = self.work();
            let moves = rounds * (8 + 4 * self.problem.conditions.len()).min(MOST_MOVES);
            let (model, is_early) = match self.repair(moves) {
                Some((model, moves)) => (Some(model), moves <= FIRST_MOVES),
                None => (self.nudge(free)?, false),
            };
            if !is_early {
                let work = WORK_PER_OPERATION * (self.work() - start);
                self.luck.note_long_guess(work, model.is_some());
            }
            if model.is_some() {
                return Ok(model);
            }
        } else if let Some((model, _)) = self.repair(FIRST_MOVES) {
            return Ok(Some(model));
        }
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..rounds {
            self.check_deadline()?;
            let columns: Vec<_> = free
                .iter()
                .map(|&position| self.arbitrary_column(position, &mut random))
                .collect();
            if let Some(model) = self.try_lanes(LANES, &columns) {
                return Ok(Some(model));
            }
        }
        Ok(None)
    }

    fn repair(&mut self, moves: usize) -> Option<(Model, usize)> {
        let last_work = self
            .evaluator
            .work
            .saturating_add(self.work_left() / WORK_PER_OPERATION);
        let problem = &*self.problem;
        let domains = |byte| problem.domain(byte);
        let estimate = &mut self.estimator.over(self.terms, &domains);
        repair(
            self.terms,
            self.path,
            problem,
            self.evaluator,
            estimate,
            moves,
            last_work,
        )
    }

    /// A model that differs from the present values in one byte.
    fn nudge(&mut self, free: &[usize]) -> Result<Option<Model>, Failure> {
        let (problem, path) = (&*self.problem, self.path);
        for &position in free.iter().filter(|_| free.len() <= NUDGED_BYTES) {
            self.check_deadline()?;
            let variable = problem.variables[position];
            let found = sweep::satisfying(
                self.evaluator,
                self.terms,
                &problem.conditions,
                variable.byte,
                variable.domain,
                &|byte| problem.value(path, byte),
            );
            if let Some(value) = found.pick() {
                let mut model = problem.model();
                model[position].1 = value;
                return Ok(Some(model));
            }
        }
        Ok(None)
    }

    /// The first lanes stay closest to the present value. Others favour the ends of ranges.
    fn arbitrary_column(&self, position: usize, random: &mut fastrand::Rng) -> Column {
        const EDGES: [u8; 8] = [0, 0, 0, 1, 0x7f, 0x80, 0xff, 0xff];
        let variable = self.problem.variables[position];
        let values = std::array::from_fn(|lane| {
            let [keep, edge, any, ..] = random.u32(..).to_le_bytes();
            let wanted = match lane {
                ..24 if usize::from(keep) % 32 > lane => variable.value,
                24..40 => EDGES[usize::from(edge) % EDGES.len()],
                _ => any,
            };
            if variable.domain.contains(wanted) {
                return wanted;
            }
            variable.domain.member(any)
        });
        (variable.byte, values)
    }

    fn plan(&self, free: &mut [usize], budget: u64) -> Plan {
        let variables = &self.problem.variables;
        // Intervals prune best when the most significant byte is split first. In text that is the
        // first byte, and in a little-endian word the last.
        free.sort_by_key(|&at| {
            if variables[at].domain.len() > 64 {
                usize::MAX - at
            } else {
                at
            }
        });
        let (mut outer, mut combinations) = (&*free, 1);
        while let Some((&last, rest)) = outer.split_last()
            && combinations * variables[last].domain.len() <= LEAF_SIZE
        {
            (outer, combinations) = (rest, combinations * variables[last].domain.len());
        }
        let mut inner = SmallVec::<[usize; 8]>::from_slice(&free[outer.len()..]);
        inner.sort_unstable();
        let mut batches: SmallVec<[_; 4]> = (0..combinations)
            .step_by(LANES)
            .map(|first| (LANES.min(combinations - first), Vec::new()))
            .collect();
        let mut repeats = 1;
        for variable in inner.into_iter().map(|at| variables[at]) {
            let values: SmallVec<[u8; 256]> = variable.domain.values().collect();
            let mut cycle = values
                .iter()
                .flat_map(|&value| std::iter::repeat_n(value, repeats))
                .cycle();
            for (lanes, columns) in &mut batches {
                let mut column = [0; LANES];
                column[..*lanes]
                    .iter_mut()
                    .zip(&mut cycle)
                    .for_each(|(lane, value)| *lane = value);
                columns.push((variable.byte, column));
            }
            repeats *= values.len();
        }
        Plan {
            outer: outer.into(),
            batches,
            work_limit: self.work().saturating_add(budget),
            estimates: (1, 1),
        }
    }

    /// Consults intervals only where, by their record so far, they should save more than they cost.
    fn is_pruned(&mut self, plan: &mut Plan, depth: usize) -> bool {
        let sizes = (plan.outer[depth..].iter()).map(|&at| self.problem.variables[at].domain.len());
        let batches = sizes.fold(plan.batches.len(), usize::saturating_mul);
        let (tried, pruned) = plan.estimates;
        if batches.saturating_mul(pruned) < BATCHES_PER_ESTIMATE * tried {
            return false;
        }
        let is_refuted = self.is_refuted();
        plan.estimates = (tried + 1, pruned + usize::from(is_refuted));
        is_refuted
    }

    /// Searches the present domains, given that the outer variables before `depth` are fixed.
    fn explore(&mut self, plan: &mut Plan, depth: usize) -> Result<Outcome, Failure> {
        if self.work() > plan.work_limit {
            return Ok(Outcome::Open);
        }
        let Some(&position) = plan.outer.get(depth) else {
            self.check_deadline()?;
            let found = plan
                .batches
                .iter()
                .find_map(|(lanes, columns)| self.try_lanes(*lanes, columns));
            return Ok(found.map_or(Outcome::Refuted, Outcome::Found));
        };
        let whole = self.problem.variables[position];
        let (least, greatest) = (
            whole.domain.least().unwrap_or(0),
            whole.domain.greatest().unwrap_or(0),
        );
        let low = ByteSet::between(0, least.midpoint(greatest));
        let mut outcome = Ok(Outcome::Refuted);
        for half in [whole.domain & low, whole.domain & !low] {
            let variable = &mut self.problem.variables[position];
            (variable.domain, variable.value) = (half, half.least().unwrap_or(0));
            if !self.is_pruned(plan, depth) {
                outcome = self.explore(plan, depth + usize::from(!half.is_free()));
                if !matches!(outcome, Ok(Outcome::Refuted)) {
                    break;
                }
            }
        }
        self.problem.variables[position] = whole;
        outcome
    }
}
