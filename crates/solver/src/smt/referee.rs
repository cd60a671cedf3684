//! The cross-check: puts each answer and each rewrite to an SMT solver as well.
//!
//! An answer is judged against the constraints as they were assumed, so the domains, the relations,
//! the caches and the stages for quantifiers are all under test. It changes no answer, and builds no term.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::process::Process;
use super::script::{Script, literal};
use crate::path::Path;
use crate::solve::{Answer, Config, Deadline, Failure};
use crate::term::{Term, Terms};

/// A claim that takes longer is left undecided.
const PATIENCE: Duration = Duration::from_secs(1);

/// What the SMT solver has said of a run's answers. All of its workers share one.
#[derive(Debug, Default)]
pub struct CrossCheck {
    confirmed: AtomicU64,
    undecided: AtomicU64,
    first: OnceLock<Disagreement>,
}

#[derive(Debug)]
pub struct Disagreement {
    pub claim: String,
    /// In SMT-LIB 2.
    pub script: String,
}

impl CrossCheck {
    pub fn confirmed(&self) -> u64 {
        self.confirmed.load(Relaxed)
    }

    pub fn undecided(&self) -> u64 {
        self.undecided.load(Relaxed)
    }

    pub fn disagreement(&self) -> Option<&Disagreement> {
        self.first.get()
    }
}

pub(crate) struct Referee {
    tally: Arc<CrossCheck>,
    command: (PathBuf, Vec<String>),
    limits: Config,
    process: Option<Process>,
}

impl Referee {
    pub fn new(config: &Config) -> Option<Box<Referee>> {
        Some(Box::new(Referee {
            tally: config.cross_check.clone()?,
            command: config.smt_solver.clone()?,
            limits: Config {
                query_timeout: Some(PATIENCE),
                ..config.clone()
            },
            process: None,
        }))
    }

    /// The answer is to whether `condition` can be `value`. A model must itself satisfy the path.
    pub fn answer(
        &mut self,
        terms: &Terms,
        path: &Path,
        (condition, value): (Term, bool),
        answer: &Answer,
    ) {
        let mut script = Script::of_path(terms, path);
        script.assert_value(condition, value.into());
        let shown = terms.display(condition);
        match answer {
            Answer::Unknown => {}
            Answer::Unsat => self.judge(script, false, || format!("{shown} cannot be {value}")),
            Answer::Sat(witness) => {
                for byte in script.bytes.clone() {
                    let value = witness.value(path, byte);
                    script.assert_formula(&format!("(= |{byte}| {})", literal(value, 8)));
                }
                self.judge(script, true, || format!("a model makes {shown} {value}"));
            }
        }
    }

    pub fn bounds(&mut self, terms: &Terms, path: &Path, term: Term, (min, max): (u64, u64)) {
        let mut script = Script::of_path(terms, path);
        let (word, width) = (script.word(term), terms.width(term));
        let (low, high) = (literal(min, width), literal(max, width));
        script.assert_formula(&format!("(or (bvult {word} {low}) (bvult {high} {word}))"));
        let claim = || format!("{} is from {min} to {max}", terms.display(term));
        self.judge(script, false, claim);
    }

    pub fn reaches(&mut self, terms: &Terms, path: &Path, term: Term, value: u64) {
        let mut script = Script::of_path(terms, path);
        script.assert_value(term, value);
        let claim = || format!("{} can be {value}", terms.display(term));
        self.judge(script, true, claim);
    }

    /// Those that the simplifier has made since the last call.
    pub fn rewrites(&mut self, terms: &mut Terms) {
        for rewrite in terms.take_rewrites() {
            let mut script = Script::new(terms);
            if script.assert_wrong(&rewrite).is_none() {
                self.tally.undecided.fetch_add(1, Relaxed);
                continue;
            }
            let claim = || format!("{:?} gives {}", rewrite.call, terms.display(rewrite.result));
            self.judge(script, false, claim);
        }
    }

    fn judge(&mut self, mut script: Script, is_sat: bool, claim: impl FnOnce() -> String) {
        match self.ask(script.finish_as_scope()) {
            Ok(Some(verdict)) if verdict == is_sat => {
                _ = self.tally.confirmed.fetch_add(1, Relaxed)
            }
            Ok(Some(_)) => {
                self.tally.first.get_or_init(|| Disagreement {
                    claim: claim(),
                    script: script.finish(),
                });
            }
            _ => _ = self.tally.undecided.fetch_add(1, Relaxed),
        }
    }

    fn ask(&mut self, scope: String) -> Result<Option<bool>, Failure> {
        let deadline = Deadline::new(&self.limits, &Arc::default());
        deadline.check()?;
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                let mut process = Process::start(&self.command.0, &self.command.1, None)?;
                process.send("(set-logic ALL)\n".into());
                process
            }
        };
        process.send(scope);
        let verdict = match process.receive(&deadline)?.trim() {
            "sat" => true,
            "unsat" => false,
            _ => return Ok(None),
        };
        self.process = Some(process);
        Ok(Some(verdict))
    }
}
