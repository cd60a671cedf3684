//! The ends of paths: counting them, and turning them into tests, bugs and gaps.
//!
//! Every path that is lost passes through `note_gap`, which is what lets a run call itself complete.

mod fault;
mod leaks;
mod ledger;
mod places;
mod profile;
mod readable;

pub use fault::Fault;
pub use ledger::{Event, Ledger, Reporter};

use lodestone_cases::{Bug, BugKind, Ending, Gap, GapReason, Input, Stop, Test};
use lodestone_ir::TypeId;
use lodestone_solver::{Path, Term, Witness};

use crate::coverage::{EdgeId, Trail};
use crate::interpret::{Counts, End, Machine, Step};
use crate::state::{InputBytes, State};
use crate::value::Value;
use crate::{Footprint, Tests};

/// The end of a path, for a caller that makes its own use of it.
pub enum Diverted {
    Exit(Value),
    /// On the inputs of this path.
    Fault(Path, Fault),
}

impl<'p> Machine<'p> {
    pub fn exit(&mut self, state: &mut State<'p>, status: Value) -> End {
        let status = match self.initialised(state, status, "the exit status") {
            Ok(status) => status,
            Err(end) => return end,
        };
        let leaks = match self
            .options
            .checks
            .leak
            .then(|| self.leaks(state))
            .transpose()
        {
            Ok(leaks) => leaks.unwrap_or_default(),
            Err(end) => return end,
        };
        if !leaks.is_empty() {
            self.report_leaks(state, &leaks);
            self.counts += Counts {
                failed: 1,
                ..Counts::default()
            };
            return End::Over;
        }
        self.counts += Counts {
            completed: 1,
            ..Counts::default()
        };
        if let Some(diverted) = &mut self.diverted {
            diverted.push(Diverted::Exit(status));
        }
        let ending = |machine: &mut Self, path: &Path| {
            Ending::Exit(machine.evaluate(path, status).bits().unwrap_or_default() as u8)
        };
        if self.wants_test(state, true) {
            let path = self.preferred(state, state.model().clone());
            let ending = ending(self, &path);
            self.write_test(state, &path, ending);
        }
        self.meet_obligations(state, true, ending);
        End::Over
    }

    pub fn exclude(&mut self) -> End {
        self.counts += Counts {
            excluded: 1,
            ..Counts::default()
        };
        End::Over
    }

    /// Gives a test for each edge that only some of a merged state's paths took.
    #[inline]
    fn meet_obligations(
        &mut self,
        state: &State<'p>,
        passes: bool,
        ending: impl Fn(&mut Self, &Path) -> Ending,
    ) {
        for &(edge, condition) in &state.history().obligations {
            if self.options.policy.tests != Tests::None
                && !self.reporter.is_muted
                && !self.image.edges.is_tested(edge, passes)
                && !self.solver.is_over_work_limit()
            {
                let mut path = state.path.clone();
                if self.try_assume(&mut path, condition) {
                    let path = self.preferred(state, path);
                    let ending = ending(self, &path);
                    self.write_test(state, &path, ending);
                }
            }
        }
    }

    /// Ends the path, on which every input meets the fault.
    pub fn fail(&mut self, state: &State<'p>, fault: &Fault) -> End {
        self.counts += Counts {
            failed: 1,
            ..Counts::default()
        };
        if self.wants_bug_test(state, fault.kind()) {
            self.write_bug(state, state.path.clone(), fault);
        }
        self.meet_obligations(state, false, |machine, path| {
            Ending::Bug(Box::new(machine.describe(state, path, fault)))
        });
        End::Over
    }

    /// Counts the inputs that meet `condition` as a path that ends in the fault.
    pub fn fail_where(
        &mut self,
        state: &State<'p>,
        condition: Term,
        witness: &Witness,
        fault: &Fault,
    ) {
        self.counts += Counts {
            failed: 1,
            ..Counts::default()
        };
        if self.wants_bug_test(state, fault.kind()) {
            let mut path = state.path.clone();
            self.solver
                .assume(&mut self.terms, &mut path, condition, witness);
            self.write_bug(state, path, fault);
        }
    }

    fn wants_bug_test(&mut self, state: &State<'p>, kind: BugKind) -> bool {
        self.diverted.is_some()
            || self.reporter.claim_bug(self.image, kind, state.user_site())
            || (self.options.policy.test_every_failure && !self.reporter.is_muted)
            || self.wants_test(state, false)
    }

    /// Narrows a path that meets the fault to the inputs on which that is plainest to see.
    pub fn make_clear(&mut self, state: &State<'p>, path: &mut Path, fault: &Fault) {
        for condition in self.clearest_cases(state, fault) {
            if self.try_assume(path, condition) {
                break;
            }
        }
    }

    fn write_bug(&mut self, state: &State<'p>, mut path: Path, fault: &Fault) {
        if let Some(diverted) = &mut self.diverted {
            return diverted.push(Diverted::Fault(path, fault.clone()));
        }
        self.make_clear(state, &mut path, fault);
        let path = self.preferred(state, path);
        let bug = self.describe(state, &path, fault);
        self.report_bug(state, &path, bug);
    }

    fn report_bug(&mut self, state: &State<'p>, path: &Path, bug: Bug) {
        let stops = self.options.policy.stop_on.contains(&bug.kind);
        self.write_test(state, path, Ending::Bug(Box::new(bug)));
        if stops {
            self.reporter.ledger.stop(Stop::FirstBug);
        }
    }

    /// Records that some paths from here will not be explored, and says whether the gap is new.
    pub fn note_gap(&mut self, state: &State<'p>, reason: GapReason, detail: &str) -> bool {
        self.reporter.note_gap(self.gap(state, reason, detail))
    }

    fn gap(&self, state: &State<'p>, reason: GapReason, detail: &str) -> Gap {
        Gap {
            reason,
            detail: detail.to_owned(),
            count: 1,
            place: self.image.place(state.user_site()),
        }
    }

    /// Ends a path that cannot be followed further.
    pub fn lose(&mut self, state: &State<'p>, reason: GapReason, detail: &str) -> End {
        self.counts += Counts {
            lost: 1,
            ..Counts::default()
        };
        let is_first = self.note_gap(state, reason, detail);
        if (is_first && self.options.policy.tests != Tests::None) || self.wants_test(state, false) {
            let path = self.preferred(state, state.model().clone());
            self.write_test(
                state,
                &path,
                Ending::Gap(Box::new(self.gap(state, reason, detail))),
            );
        }
        End::Over
    }

    /// Records that a query had no answer, unless it was cut short and will be asked again.
    #[cold]
    pub fn note_unknown(&mut self, state: &State<'p>) -> Step {
        if self.was_cut_short() {
            return Err(End::Interrupted);
        }
        self.note_gap(
            state,
            GapReason::SolverUnknown,
            &format!("a query {}", self.solver.last_unknown()),
        );
        Ok(())
    }

    /// Ends a path that cannot go on without the answer to a query.
    #[cold]
    pub fn give_up(&mut self, state: &State<'p>) -> End {
        if self.was_cut_short() {
            return End::Interrupted;
        }
        self.lose(
            state,
            GapReason::SolverUnknown,
            &format!("a query {}", self.solver.last_unknown()),
        )
    }

    fn was_cut_short(&mut self) -> bool {
        self.recorded_event(|machine| {
            machine.solver.take_interruption()
                || machine.reporter.is_stopping()
                || machine.solver.is_over_work_limit()
        })
    }

    /// Keeps what a path has covered, when the run stops before its end.
    pub fn leave_unfinished(&mut self, state: &State<'p>) {
        let covers_more = self.options.policy.tests != Tests::None
            && self.image.edges.is_new(&state.trail, false);
        if covers_more
            || (self.options.policy.test_unfinished && self.options.policy.tests == Tests::All)
        {
            self.write_test(state, state.model(), Ending::Unfinished);
        }
        self.meet_obligations(state, false, |_, _| Ending::Unfinished);
    }

    fn wants_test(&self, state: &State<'p>, passes: bool) -> bool {
        match self.options.policy.tests {
            _ if self.reporter.is_muted => false,
            Tests::NewCoverage => self.image.edges.is_new(&state.trail, passes),
            Tests::All => true,
            Tests::None => false,
        }
    }

    /// The path with as many of the program's preferences as it allows.
    pub fn preferred(&mut self, state: &State<'p>, mut path: Path) -> Path {
        if state.history().seeds.is_empty() {
            for &preference in &state.history().preferences {
                self.try_assume(&mut path, preference);
            }
            if self.options.policy.readable_inputs {
                self.make_readable(state, &mut path);
            }
        }
        path
    }

    /// A path that has ended cannot be put aside, so this query has no limit of its own.
    fn try_assume(&mut self, path: &mut Path, condition: Term) -> bool {
        let limit = self.solver.limit_queries(None);
        let is_assumed = self.solver.try_assume(&mut self.terms, path, condition);
        self.solver.limit_queries(limit);
        is_assumed
    }

    /// A value under the path's model.
    pub fn evaluate(&mut self, path: &Path, value: Value) -> Value {
        let Some(term) = value.term() else {
            return value;
        };
        let constant = self.solver.evaluate(&mut self.terms, path, term);
        self.value(constant)
    }

    /// The path's inputs under a model.
    pub fn inputs(&mut self, state: &State<'p>, path: &Path) -> Vec<Input> {
        self.typed_inputs(state, path).0
    }

    fn typed_inputs(
        &mut self,
        state: &State<'p>,
        path: &Path,
    ) -> (Vec<Input>, Vec<Option<TypeId>>) {
        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        for (ordinal, input) in (0..).zip(&state.history().inputs) {
            let bytes = match &input.bytes {
                InputBytes::Concrete(bytes) => bytes.to_vec(),
                &InputBytes::Symbolic { capacity, size } => {
                    let mut bytes = self
                        .solver
                        .input_bytes(&self.terms, path, ordinal, capacity);
                    bytes.truncate(self.evaluate(path, size).bits().unwrap_or_default() as usize);
                    bytes
                }
            };
            if !bytes.is_empty() {
                types.push(input.ty);
                inputs.push(Input {
                    name: input.name.to_string(),
                    bytes,
                });
            }
        }
        (inputs, types)
    }

    fn write_test(&mut self, state: &State<'p>, path: &Path, ending: Ending) {
        // A merged state's tests depend on what others have covered.
        let is_the_paths_own = self.options.policy.tests == Tests::All
            && ending != Ending::Unfinished
            && state.history().obligations.is_empty();
        // Each failed check on the way adds a constraint, which tells their tests apart.
        let number = is_the_paths_own.then(|| state.mark((state.path.len() as u64 + 1) << 32));
        let (test, trail) = self.make_test(state, path, ending);
        self.send_test(test, &trail, number);
    }

    pub fn send_test(&self, test: Test, trail: &Trail, path: Option<u64>) {
        let all = &self.image.edges;
        let edges = all.untested(trail).map(EdgeId::number).collect();
        all.mark_tested(trail, matches!(test.ending, Ending::Exit(_)));
        self.reporter
            .send(Event::Test(test, Footprint { path, edges }));
    }

    /// The test of the path's model, and the edges that it takes.
    pub fn make_test(&mut self, state: &State<'p>, path: &Path, ending: Ending) -> (Test, Trail) {
        let (inputs, types) = self.typed_inputs(state, path);
        let mut trail = state.trail.clone();
        for &(edge, condition) in &state.history().obligations {
            let holds = self.solver.evaluate(&mut self.terms, path, condition);
            if self.terms.as_u64(holds) == Some(1) {
                self.image.edges.take(edge, &mut trail);
            }
        }
        (
            Test {
                inputs,
                types,
                ending,
            },
            trail,
        )
    }
}
