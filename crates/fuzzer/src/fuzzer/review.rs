//! Lets the caller say which new mutants join the corpus, for streams that may break rules which only it knows.
//!
//! A mutant that is refused still makes its coverage known, or else its like would come again at once. But a
//! valid one may have the same coverage, so the caller can have all refusals forgotten.

use super::Fuzzer;
use super::admission::raised;
use crate::exchange::Command;
use crate::mutation::grammar::Grammar;
use crate::{Result, Stop, Traced};

/// A stream that may do something new.
pub struct Candidate {
    pub stream: Vec<u8>,
    parent: Option<usize>,
}

impl From<Vec<u8>> for Candidate {
    fn from(stream: Vec<u8>) -> Self {
        let parent = None;
        Candidate { stream, parent }
    }
}

pub struct Review {
    candidates: Vec<Candidate>,
    /// What the exchange would know without the refused runs.
    known: [Vec<u8>; 2],
    known_sites: Vec<u8>,
}

impl Review {
    pub fn offer(&mut self, mutants: impl Iterator<Item = (Vec<u8>, usize)>) {
        self.candidates
            .extend(mutants.map(|(stream, parent)| Candidate {
                stream,
                parent: Some(parent),
            }));
    }
}

impl<'p> Fuzzer<'p> {
    /// From now on the grammar makes the mutants, and each new one waits to be accepted. The `ignored` edges make
    /// no run new.
    pub fn follow(&mut self, grammar: Box<dyn Grammar + 'p>, ignored: impl Iterator<Item = u32>) {
        let mut known = vec![0; self.executor.target.counters()];
        ignored.for_each(|edge| known[edge as usize] = u8::MAX);
        self.mutator.grammar = Some(grammar);
        self.review = Some(Review {
            candidates: Vec::new(),
            known: [known.clone(), known],
            known_sites: vec![0; self.executor.exchange().known_sites.len()],
        });
        self.forget_refusals();
    }

    pub fn take_candidates(&mut self) -> Vec<Candidate> {
        (self.review.as_mut()).map_or(Vec::new(), |it| std::mem::take(&mut it.candidates))
    }

    /// Runs a stream. If it does something new, gives the run and the counters in which it does.
    pub fn novelty(&mut self, stream: &[u8]) -> Result<Option<(Traced, Vec<usize>)>> {
        let Some(run) = self.run_briefly(stream)?.filter(|run| run.is_new) else {
            return Ok(None);
        };
        let (count, exchange) = (self.executor.target.counters(), self.executor.exchange());
        let known = &exchange.known[usize::from(run.stop != Stop::Exited)];
        let new = (0..count).filter(|&counter| exchange.counters[counter] > known[counter]);
        Ok(Some((run, new.collect())))
    }

    /// Makes it an entry, if it is still new.
    pub fn accept(&mut self, candidate: Candidate) -> Result<()> {
        let run = self.run_briefly(&candidate.stream)?;
        run.iter().for_each(|run| self.settle(run));
        self.admit(run, candidate.parent);
        self.finds.clear();
        Ok(())
    }

    /// If that `is_final`, it is never forgotten.
    pub fn refuse(&mut self, stream: &[u8], is_final: bool) -> Result<()> {
        if let Some(run) = self.run_briefly(stream)? {
            if is_final {
                self.settle(&run);
            }
            self.note_coverage(run.stop);
            self.executor.exchange().known_sites[run.site] |= u8::from(run.stop != Stop::Exited);
        }
        Ok(())
    }

    pub fn forget_refusals(&mut self) {
        let (exchange, Some(review)) = (self.executor.exchange(), &self.review) else {
            return;
        };
        for (known, kept) in exchange.known.iter_mut().zip(&review.known) {
            known[..kept.len()].copy_from_slice(kept);
        }
        exchange.known_sites.copy_from_slice(&review.known_sites);
    }

    fn run_briefly(&mut self, stream: &[u8]) -> Result<Option<Traced>> {
        let fuel = 4 * super::fuel::LEAST;
        self.executor.trace(Command::Examine, stream, fuel)
    }

    /// The run must be the child's last.
    fn settle(&mut self, run: &Traced) {
        let (exchange, Some(review)) = (self.executor.exchange(), &mut self.review) else {
            return;
        };
        let exits = run.stop == Stop::Exited;
        review.known_sites[run.site] |= u8::from(!exits);
        let counts = review.known[usize::from(!exits)].iter_mut();
        for (known, &count) in counts.zip(&exchange.counters) {
            *known = raised(*known, count, exits);
        }
    }
}
