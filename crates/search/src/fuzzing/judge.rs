//! Runs the fuzzer's finds in the interpreter, which alone says what they cover and whether they have a bug.
//! The input of a new bug is made smaller first.

use lodestone_cases::{BugKind, Input};
use lodestone_exec::code::Site;
use lodestone_exec::{Ending, Fault, Machine, State};
use lodestone_fuzzer::{self as fuzzer, Fuzzer, Stop, Traced};

use crate::findings::{ConcreteRun, Draft, Reporter};
use crate::pool::Session;

/// Native fuel is only a guess at the instructions, so a run that ended gets many times as many.
const INSTRUCTIONS_PER_FUEL: u64 = 100;
/// A run that did not end gets just these, and is then looked at for a hang.
const LEAST_INSTRUCTIONS: u64 = 2_000_000;

/// In about nanoseconds.
const WORK_PER_MACHINE: u64 = 30_000;
const MOST_WORK_TO_SHRINK: u64 = 200_000_000;

pub struct Judge<'p> {
    session: &'p Session<'p>,
    /// In about nanoseconds.
    pub work: u64,
    /// How many new bugs its runs have gone on after.
    pub recovered: u64,
}

/// A run in the interpreter. Its machine is its own, since a machine tells of each recoverable bug once.
struct Trial<'p> {
    machine: Machine<'p>,
    run: ConcreteRun<'p>,
    ending: Option<Ending>,
}

impl Trial<'_> {
    fn faults(&self) -> impl Iterator<Item = (&State<'_>, &Fault)> {
        let last = match &self.ending {
            Some(Ending::Fault(fault)) => Some((&*self.run.state, &**fault)),
            _ => None,
        };
        last.into_iter().chain(
            self.run
                .recovered
                .iter()
                .map(|(state, fault)| (&**state, &**fault)),
        )
    }

    fn has(&self, (kind, site): (BugKind, Site)) -> bool {
        self.faults()
            .any(|(state, fault)| fault.kind() == kind && fault.sites(state).contains(&site))
    }
}

impl<'p> Judge<'p> {
    pub fn new(session: &'p Session<'p>) -> Self {
        Judge {
            session,
            work: 0,
            recovered: 0,
        }
    }

    /// Without a fuzzer, nothing is made smaller.
    pub fn judge(
        &mut self,
        find: Traced,
        fuzzer: Option<&mut Fuzzer>,
        reporter: &mut Reporter<'p>,
    ) -> fuzzer::Result<()> {
        let instructions = match find.stop {
            Stop::OutOfFuel => LEAST_INSTRUCTIONS,
            _ => LEAST_INSTRUCTIONS + INSTRUCTIONS_PER_FUEL * find.work,
        };
        let (trial, has_exited) = (
            self.run(find.inputs.clone(), instructions),
            find.stop == Stop::Exited,
        );
        tracing::trace!(natively = ?find.stop, ending = ?trial.ending, "a find is judged");
        let bug = trial
            .faults()
            .find_map(|(state, fault)| reporter.unreported(state, fault));
        if let Some((bug, fuzzer)) = bug.zip(fuzzer)
            && let Some(smaller) = self.shrink(find, bug, instructions, fuzzer)?
        {
            self.report(smaller, false, reporter);
        }
        self.report(trial, has_exited, reporter);
        Ok(())
    }

    fn run(&mut self, inputs: Vec<Input>, instructions: u64) -> Trial<'p> {
        let (mut machine, mut run) = ConcreteRun::with_machine(self.session, Draft::new(inputs));
        let ending = run.advance(&mut machine, instructions);
        self.work += WORK_PER_MACHINE + machine.work();
        Trial {
            machine,
            run,
            ending,
        }
    }

    fn report(
        &mut self,
        Trial {
            mut machine,
            run,
            ending,
        }: Trial<'p>,
        goes_further: bool,
        reporter: &mut Reporter<'p>,
    ) {
        let before = machine.work();
        // The fuzzer need not be given its own inputs.
        let models = std::mem::replace(&mut reporter.models, super::Models::new(crate::Fuzz::Off));
        self.recovered += reporter.conclude_find(&mut machine, run, ending, goes_further);
        reporter.models = models;
        self.work += machine.work() - before;
    }

    /// Cuts ever smaller pieces out of the stream, and then sets such pieces to zero, wherever the bug stays.
    fn shrink(
        &mut self,
        mut best: Traced,
        bug: (BugKind, Site),
        instructions: u64,
        fuzzer: &mut Fuzzer,
    ) -> fuzzer::Result<Option<Trial<'p>>> {
        let (signals, mut smallest) = (&self.session.monitor.signals, None);
        let end = self.work + fuzzer.work() + MOST_WORK_TO_SHRINK;
        let size = |run: &Traced| {
            (
                run.stream.len(),
                run.stream.iter().filter(|&&byte| byte != 0).count(),
            )
        };
        for cuts in [true, false] {
            let mut piece = best.stream.len().next_power_of_two();
            while piece > 0 {
                let mut start = best.stream.len();
                while start > 0 && self.work + fuzzer.work() < end && !signals.interrupts() {
                    let range = start.saturating_sub(piece)..start;
                    start = range.start;
                    let mut stream = best.stream.clone();
                    stream.splice(
                        range.clone(),
                        std::iter::repeat_n(0, if cuts { 0 } else { range.len() }),
                    );
                    // A native fault that has gone is not worth the interpreter's time.
                    let is_promising = |run: &Traced| {
                        size(run) < size(&best)
                            && (run.stop == best.stop || best.stop == Stop::Exited)
                    };
                    if stream != best.stream
                        && let Some(run) = fuzzer.inputs_of(&stream)?.filter(is_promising)
                    {
                        let trial = self.run(run.inputs.clone(), instructions);
                        if trial.has(bug) {
                            start = start.min(run.stream.len());
                            (best, smallest) = (run, Some(trial));
                        }
                    }
                }
                piece /= 2;
            }
        }
        Ok(smallest)
    }
}
