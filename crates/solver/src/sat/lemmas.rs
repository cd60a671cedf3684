//! Word-level facts that a SAT solver would be slow to find bit by bit.
//!
//! Every lemma is a clause that the circuit already implies, so none can change an answer.

use rustc_hash::FxHashMap;

use super::circuit::{Bit, Circuit};
use super::words::Word;
use crate::term::{Op, Term};

/// How many earlier applications of a function each new one is compared with.
const PARTNERS: usize = 12;

/// How many earlier comparisons of a term each new one is combined with.
const NEIGHBOURS: usize = 32;

/// A clause that is worth adding once the bits that it is about are in the SAT solver.
pub(super) struct Lemma {
    pub about: [Bit; 3],
    pub clause: [Bit; 3],
}

/// That a term is at most `to`, or less than it if `strict`, whenever `bit` is set.
#[derive(Copy, Clone)]
struct Step {
    to: Term,
    strict: bool,
    bit: Bit,
}

#[derive(Default)]
pub(super) struct Lemmas {
    pub pending: Vec<Lemma>,
    /// The arguments and results of each costly function so far.
    applications: FxHashMap<Op, Vec<(Word, Word)>>,
    /// The steps up from each term, in the signed order or the unsigned one.
    steps: FxHashMap<(bool, Term), Vec<Step>>,
}

impl Lemmas {
    /// Equal arguments give equal results. `function` is any key that names the function.
    pub fn congruence(
        &mut self,
        circuit: &mut Circuit,
        function: Op,
        argument: &[Bit],
        result: &[Bit],
    ) {
        let earlier = self.applications.entry(function).or_default();
        for (other_argument, other_result) in earlier.iter().rev().take(PARTNERS) {
            let same = circuit.equal(argument, other_argument);
            for (&a, &b) in result
                .iter()
                .zip(other_result)
                .filter(|(a, b)| a != b && same != Bit::FALSE)
            {
                let differ = circuit.xor(a, b);
                self.pending.push(Lemma {
                    about: [a, b, differ],
                    clause: [!same, !differ, Bit::FALSE],
                });
            }
        }
        earlier.push((argument.to_vec(), result.to_vec()));
    }

    /// No three terms form a cycle with a strict step in it. `less` says that `left < right`.
    pub fn transitivity(&mut self, signed: bool, left: Term, right: Term, less: Bit) {
        for (from, first) in [
            (
                left,
                Step {
                    to: right,
                    strict: true,
                    bit: less,
                },
            ),
            (
                right,
                Step {
                    to: left,
                    strict: false,
                    bit: !less,
                },
            ),
        ] {
            let steps_from = |term| {
                self.steps
                    .get(&(signed, term))
                    .into_iter()
                    .flatten()
                    .rev()
                    .take(NEIGHBOURS)
            };
            for second in steps_from(first.to) {
                for third in steps_from(second.to).filter(|third| third.to == from) {
                    if first.strict || second.strict || third.strict {
                        let about = [first.bit, second.bit, third.bit];
                        self.pending.push(Lemma {
                            about,
                            clause: about.map(|bit| !bit),
                        });
                    }
                }
            }
            self.steps.entry((signed, from)).or_default().push(first);
        }
    }
}
