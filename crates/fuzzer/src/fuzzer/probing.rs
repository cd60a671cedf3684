//! Finds out which bytes of an entry a branch depends on, by changing each in turn and watching its operands.
//!
//! That tells where to put what a comparison wants, which bytes the solver needs, and which branches
//! check a checksum.

use lodestone_ir::Predicate;

use super::{Batch, Fuzzer};
use crate::branches::Test;
use crate::exchange::{Checksum, MOST_WATCHED, Watched};
use crate::flips::{self, Flip};
use crate::mutation::replacement::{Observation, Replacer};
use crate::{Result, Traced};

/// In about nanoseconds. Of an entry that would take more, only a part is probed.
const MOST_WORK: u64 = 20_000_000;
const MOST_POSITIONS: usize = 2048;

const TASKS_PER_WINDOW: usize = 3;

/// A checksum depends on its own bytes, and on more than a length or an offset has.
const LEAST_BYTES_OF_CHECKSUM: usize = 10;

/// Whether it tests two computed numbers for equality, of which the stream has one that is not small.
pub fn may_be_checksum(observation: &Observation, stream: &[u8]) -> bool {
    let is_stored = |&operand: &u64| operand > 0xFF && crate::checksum::is_in(stream, operand);
    matches!(
        observation.branch.test,
        Test::Comparison {
            predicate: Predicate::Eq | Predicate::Ne,
            constants: [None, None]
        }
    ) && observation.operands.iter().any(is_stored)
}

impl Fuzzer<'_> {
    /// A task for the solver. Most are about the open branches that it has been given least often.
    pub fn next_flip(&mut self) -> Result<Option<Flip>> {
        if self.flips.is_empty() && self.random(TASKS_PER_WINDOW) > 0 {
            let (target, exchange) = (self.executor.target, self.executor.exchange());
            let reached = self
                .branches
                .iter()
                .zip(&target.branches)
                .filter(|(record, _)| record.entries > 0);
            let open = reached.filter(|(_, branch)| exchange.has_open_edge(branch));
            let next =
                open.min_by_key(|(record, _)| (record.flips, std::cmp::Reverse(record.entry)));
            let entry = next.map(|(record, _)| record.entry as usize);
            self.executor.work += 4 * self.branches.len() as u64;
            if let Some(entry) = entry {
                (self
                    .branches
                    .iter_mut()
                    .filter(|record| record.entry as usize == entry))
                .for_each(|record| record.flips += 1);
                self.probe(entry, true)?;
            }
        }
        self.flips
            .pop()
            .map_or_else(|| self.next_window(), |flip| Ok(Some(flip)))
    }

    /// Any few bytes of an entry, so that the checks on its path are solved too, and branches that probing
    /// cannot watch.
    fn next_window(&mut self) -> Result<Option<Flip>> {
        let count = self.corpus.entries.len();
        // Later entries go deeper.
        let index = self.random(count).max(self.random(count));
        let Some(stream) = self
            .corpus
            .entries
            .get(index)
            .map(|entry| entry.stream.clone())
        else {
            return Ok(None);
        };
        let Some(run) = self.inputs_of(&stream)? else {
            return Ok(None);
        };
        let size = run.stream.len().min(flips::USUAL_BYTES);
        let start = self.random(run.stream.len()).min(run.stream.len() - size) as u32;
        Ok(flips::plan(&run, vec![((start..start + size as u32).collect(), 1)]).pop())
    }

    /// Without `is_for_solver`, it only looks for checksums.
    pub(super) fn probe(&mut self, entry: usize, is_for_solver: bool) -> Result<()> {
        let stream = self.corpus.entries[entry].stream.clone();
        let Some(run) = self.inputs_of(&stream)? else {
            return Ok(());
        };
        let watched = self.choose_branches(&run, entry, is_for_solver);
        if watched.is_empty() {
            return Ok(());
        }
        let influences = self.influences(&run.stream, entry, &watched)?;
        let (target, mut mutants, mut tasks) = (self.executor.target, Vec::new(), Vec::new());
        let longest = run.has_length.then(|| self.longest(true));
        let mut replacer = Replacer {
            stream: &run.stream,
            longest,
            mutants: &mut mutants,
        };
        for ((number, noted), bytes) in watched.into_iter().zip(influences) {
            let (branch, exchange) = (&target.branches[number], self.executor.exchange());
            let (observation, record) =
                (Observation::new(branch, noted), &mut self.branches[number]);
            if !record.is_tested_for_checksum && may_be_checksum(&observation, &run.stream) {
                record.is_tested_for_checksum = true;
                if let (LEAST_BYTES_OF_CHECKSUM.., Test::Comparison { predicate, .. }) =
                    (bytes.len(), &branch.test)
                {
                    tracing::debug!(branch.first_edge, "a branch checks a checksum");
                    let (first_edge, failing_edge) = (
                        branch.first_edge,
                        branch.first_edge + u32::from(*predicate == Predicate::Eq),
                    );
                    exchange.order.checksums.extend(&[Checksum {
                        first_edge,
                        failing_edge,
                    }]);
                }
            }
            if exchange.has_open_edge(branch) {
                for change in observation
                    .changes(|outcome| exchange.is_open((branch.first_edge + outcome) as usize))
                {
                    replacer.numbers(&observation, change, |position| {
                        bytes.binary_search(&(position as u32)).is_ok()
                    });
                }
                tasks.push((bytes, record.flips));
            }
        }
        self.plan(mutants, entry);
        if is_for_solver {
            self.flips = flips::plan(&run, tasks);
        }
        Ok(())
    }

    /// The numbers of the branches to watch, each with its operands in the child's last run.
    fn choose_branches(
        &mut self,
        run: &Traced,
        entry: usize,
        is_for_solver: bool,
    ) -> Vec<(usize, [u64; 2])> {
        let (target, exchange) = (self.executor.target, self.executor.exchange());
        let mut chosen = Vec::new();
        for (number, (branch, record)) in target.branches.iter().zip(&self.branches).enumerate() {
            let noted = exchange.operands[branch.first_edge as usize];
            let is_wanted = || match is_for_solver {
                true => exchange.has_open_edge(branch),
                false => {
                    !record.is_tested_for_checksum
                        && may_be_checksum(&Observation::new(branch, noted), &run.stream)
                }
            };
            if exchange.has_reached(branch) && is_wanted() {
                chosen.push((number, noted));
            }
        }
        // Branches that many entries reach would otherwise be given to the solver with each of them.
        let is_own = |number: usize| self.branches[number].entry as usize == entry;
        let least = chosen
            .iter()
            .filter(|it| is_own(it.0))
            .map(|it| self.branches[it.0].flips)
            .min()
            .unwrap_or(0);
        chosen.retain(|it| !is_for_solver || is_own(it.0) || self.branches[it.0].flips < least);
        chosen.truncate(MOST_WATCHED);
        chosen
    }

    /// For each watched branch, the positions that change its operands, in rising order.
    fn influences(
        &mut self,
        stream: &[u8],
        entry: usize,
        watched: &[(usize, [u64; 2])],
    ) -> Result<Vec<Vec<u32>>> {
        let target = self.executor.target;
        let list = Vec::from_iter(watched.iter().map(|&(number, operands)| {
            let branch = &target.branches[number];
            Watched {
                first_edge: branch.first_edge,
                outcomes: branch.outcomes,
                operands,
            }
        }));
        let count = ((MOST_WORK / self.corpus.entries[entry].work.max(1)) as usize)
            .clamp(16, MOST_POSITIONS)
            .min(stream.len());
        let first = self.random(stream.len() - count + 1);
        let (mut batch, mut mutant) = (Batch::default(), stream.to_vec());
        // A small change is the likeliest to leave the way to the branch as it was.
        let change = [1, 1, 2, 4, 0x10, 0x80][self.random(6)];
        for position in first..first + count {
            mutant[position] ^= change;
            self.add_to(&mut batch, &mutant, entry, false);
            mutant[position] ^= change;
        }
        self.executor.exchange().order.watched.extend(&list);
        let runs = self.run_batch(batch);
        self.executor.exchange().order.watched.clear();
        let runs = runs?;
        let positions = |bit: usize| {
            (first as u32..)
                .zip(&runs)
                .filter(move |(_, run)| run.changed >> bit & 1 != 0)
                .map(|it| it.0)
        };
        Ok((0..watched.len())
            .map(|bit| positions(bit).collect())
            .collect())
    }
}
