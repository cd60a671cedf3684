//! Decides which paths get a test, and sends the tests, bugs and gaps of one worker.
//!
//! Every path that is lost passes through `note_gap`, which is what lets a run call itself complete.

use lodestone_cases::{self as cases, BugKind, Gap, GapReason, Stop, Test};
use lodestone_exec::code::Site;
use lodestone_exec::coverage::{EdgeId, Edges};
use lodestone_exec::value::Value;
use lodestone_exec::{self as exec, Effort, Ending, Fault, Machine};
use lodestone_merge::{MergeState, Sink};
use lodestone_solver::Path;
use rustc_hash::FxHashSet;

use super::{ConcreteRun, Draft, Ledger, Readability, describe, make_clear, prefer};
use crate::exhaustive::Schedules;
use crate::fuzzing::Models;
use crate::pool::{Sender, Session};
use crate::{Event, Footprint, Fuzz, Policy, Tests};

/// The most that the solver does for the tests of one state, in about nanoseconds.
const WORK_FOR_TESTS: u64 = 2_000_000_000;

/// About what it takes to write a test, in nanoseconds.
const WORK_PER_TEST: u64 = 200_000;

/// The test of a path that met one of our limits, or the target, is run concretely for up to so many instructions.
const INSTRUCTIONS_PAST_A_GAP: u64 = 20_000_000;

/// The same for a path that repeats a state. Many such programs never end.
const INSTRUCTIONS_PAST_A_REPEAT: u64 = 100_000;

pub struct Reporter<'p> {
    session: &'p Session<'p>,
    policy: &'p Policy,
    edges: &'p Edges,
    ledger: &'p Ledger,
    sender: Sender,
    /// It is told of the paths that end early.
    schedules: &'p Schedules,
    /// Spares the ledger's lock, since most failing paths repeat a bug.
    seen_bugs: FxHashSet<(BugKind, Site)>,
    /// The tests that the fuzzer has yet to take.
    pub models: Models,
}

impl<'p> Sink<'p> for Reporter<'p> {
    #[inline]
    fn ending(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, ending: Ending) {
        if matches!(ending, Ending::Fault(_) | Ending::Gap(_)) {
            self.schedules.note_ending(state);
        }
        match ending {
            Ending::Exited(status) => self.exit(machine, state, status),
            Ending::Fault(fault) => {
                self.fail(machine, state, &fault, self.wants_failure(state));
                let site = fault.sites(state)[0];
                self.meet_obligations(machine, state, false, |machine, model| {
                    cases::Ending::Bug(Box::new(describe(machine, state, model, &fault, site)))
                });
            }
            Ending::Gap(gap) => self.lose(machine, state, gap),
            Ending::Excluded | Ending::Dropped => {}
            Ending::Forked | Ending::Paused(_) | Ending::Pending => unreachable!("it is not final"),
        }
    }

    fn event(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, event: exec::Event<'p>) {
        match event {
            exec::Event::Failed(failing, fault) => {
                let failing = state.sibling(failing);
                self.schedules.note_ending(&failing);
                self.fail(machine, &failing, &fault, self.wants_failure(&failing));
            }
            exec::Event::Recovered(failing, fault) => {
                // It counts as one path, however many others have the bug too.
                if self.fail(machine, &state.sibling(failing), &fault, false) {
                    machine.counts.failed = machine.counts.failed.wrapping_add(1);
                }
            }
            exec::Event::Target => self.reach_target(machine, state),
            exec::Event::Gap(gap) => _ = self.note_gap(&gap),
            exec::Event::Note(note) => self.sender.send(Event::Note(*note)),
            exec::Event::Output(descriptor, bytes) => {
                self.sender.send(Event::Output(descriptor, bytes))
            }
        }
    }
}

impl<'p> Reporter<'p> {
    pub fn new(
        session: &'p Session<'p>,
        ledger: &'p Ledger,
        schedules: &'p Schedules,
        sender: Sender,
    ) -> Self {
        Reporter {
            session,
            policy: &session.options.policy,
            edges: &session.image.edges,
            ledger,
            sender,
            schedules,
            seen_bugs: FxHashSet::default(),
            models: Models::new(session.options.policy.fuzz),
        }
    }

    /// For a path that ends because another has been in its state. It gets a test for what it has covered on the way.
    pub fn leave_repeated(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>) {
        machine.counts.repeated += 1;
        if self.policy.tests != Tests::None && self.edges.is_new(&state.trail, false) {
            self.conclude_concretely(machine, state, false, INSTRUCTIONS_PAST_A_REPEAT);
        }
    }

    /// The path of a seed has had its test, from the seed's concrete run.
    #[inline]
    fn wants_test(&self, state: &MergeState<'p>, passes: bool) -> bool {
        match self.policy.tests {
            Tests::NewCoverage => self.edges.is_new(&state.trail, passes),
            Tests::All => !state.follows_a_seed(),
            Tests::None => self.edges.reaches_target_first(&state.trail),
        }
    }

    fn wants_failure(&self, state: &MergeState<'p>) -> bool {
        (self.policy.test_every_failure && !state.follows_a_seed()) || self.wants_test(state, false)
    }

    #[inline]
    fn exit(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, status: Value) {
        let ending = |machine: &mut Machine<'p>, model: &Path| exit_status(machine, model, status);
        if self.wants_test(state, true) {
            let model = self.choose_inputs(machine, state, None, false);
            let ending = ending(machine, &model);
            self.write_test(machine, state, &model, ending);
        }
        self.meet_obligations(machine, state, true, ending);
    }

    /// Each new bug gets a test. If `is_wanted`, the path gets one in any case. Says whether a bug was new.
    fn fail(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        fault: &Fault,
        mut is_wanted: bool,
    ) -> bool {
        let (kind, sites, mut has_new) = (fault.kind(), fault.sites(state), false);
        for (number, &site) in (1..).zip(&sites) {
            let is_new = self.seen_bugs.insert((kind, site))
                && self.ledger.add_bug(kind, machine.image.place(site));
            has_new |= is_new;
            if is_new || (is_wanted && number == sites.len()) {
                is_wanted = false;
                let model = self.choose_inputs(machine, state, Some(fault), is_new);
                let bug = describe(machine, state, &model, fault, site);
                self.write_test(machine, state, &model, cases::Ending::Bug(Box::new(bug)));
                if self.policy.stop_on.contains(&kind) {
                    self.session.monitor.stop(Stop::FirstBug);
                }
            }
        }
        has_new
    }

    /// Reports the bugs that a concrete run has gone on after, and says how many were new.
    fn fail_on_the_way(&mut self, machine: &mut Machine<'p>, run: &mut ConcreteRun<'p>) -> u64 {
        let mut new = 0;
        for (state, fault) in run.recovered.drain(..) {
            new += u64::from(self.fail(machine, &MergeState::new(*state), &fault, false));
        }
        new
    }

    /// The first of the fault's bugs that has not been reported.
    pub fn unreported(&self, state: &exec::State, fault: &Fault) -> Option<(BugKind, Site)> {
        let mut bugs = fault
            .sites(state)
            .into_iter()
            .map(|site| (fault.kind(), site));
        bugs.find(|&(kind, site)| !self.ledger.has_bug(kind, self.session.image.place(site)))
    }

    /// Reports one of the fuzzer's inputs, if it has a new bug or covers something new. It
    /// `goes_further` if it did so natively, past where a bug may end it here. Says how many new bugs it went on after.
    pub fn conclude_find(
        &mut self,
        machine: &mut Machine<'p>,
        mut run: ConcreteRun<'p>,
        ending: Option<Ending>,
        goes_further: bool,
    ) -> u64 {
        let recovered = self.fail_on_the_way(machine, &mut run);
        let passes = matches!(ending, Some(Ending::Exited(_)));
        let is_new = self.edges.is_new(&run.state.trail, passes) || (goes_further && !passes);
        let is_wanted = (self.policy.tests == Tests::NewCoverage && is_new)
            || self.edges.reaches_target_first(&run.state.trail);
        // Otherwise the symbolic search meets the gap too, and counts it.
        if let (Some(Ending::Gap(gap)), Fuzz::Only) = (&ending, self.policy.fuzz) {
            self.note_gap(gap);
        }
        match ending {
            Some(Ending::Fault(fault)) => {
                _ = self.fail(machine, &MergeState::new(*run.state), &fault, is_wanted)
            }
            Some(Ending::Excluded | Ending::Dropped) => {}
            ending if is_wanted => {
                machine.spend(WORK_PER_TEST);
                self.conclude(machine, run, ending)
            }
            _ => {}
        }
        recovered
    }

    pub fn warn(&self, text: String) {
        self.sender.send(Event::Warning(text));
    }

    /// Says whether the gap is the first like it.
    pub fn note_gap(&self, gap: &Gap) -> bool {
        let is_first = self.ledger.add_gap(gap);
        if is_first {
            self.sender.send(Event::Gap(gap.clone()));
        }
        is_first
    }

    /// Reports a path that cannot be followed further. The caller counts it.
    pub fn lose(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>, gap: Box<Gap>) {
        let is_first = self.note_gap(&gap) && self.policy.tests != Tests::None;
        if !(is_first || self.wants_test(state, false)) || !state.is_feasible() {
            return;
        }
        // These stop the symbolic path alone, and its test may go on to a bug.
        let goes_on = matches!(
            gap.reason,
            GapReason::SolverUnknown | GapReason::Limit | GapReason::Capacity
        );
        let model = self.choose_inputs(machine, state, None, false);
        let mut draft = self.draft(machine, state, &model, cases::Ending::Gap(gap));
        if goes_on {
            let (mut concrete, mut run) = ConcreteRun::with_machine(self.session, draft);
            let ending = run.advance(&mut concrete, INSTRUCTIONS_PAST_A_GAP);
            self.fail_on_the_way(&mut concrete, &mut run);
            if let Some(Ending::Fault(fault)) = ending {
                self.fail(&mut concrete, &MergeState::new(*run.state), &fault, true);
                return;
            }
            machine.spend(concrete.work());
            draft = run.draft;
        }
        self.send_test(draft, self.path_number(state));
    }

    /// Writes a test of a path that has just reached the target. The path itself may fork on for ever, so
    /// a concrete run tells how the test ends.
    #[cold]
    fn reach_target(&mut self, machine: &mut Machine<'p>, state: &MergeState<'p>) {
        if !self.edges.reaches_target_first(&state.trail) {
            return;
        }
        self.conclude_concretely(machine, state, true, INSTRUCTIONS_PAST_A_GAP);
    }

    fn conclude_concretely(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        is_target: bool,
        more: u64,
    ) {
        let model = self.choose_inputs(machine, state, None, is_target);
        let draft = self.draft(machine, state, &model, cases::Ending::Unfinished);
        let (mut concrete, mut run) = ConcreteRun::with_machine(self.session, draft);
        let ending = run.advance(&mut concrete, 2 * state.executed + more);
        machine.spend(concrete.work());
        // Where uninitialised memory decides, the concrete run may go another way.
        let ending = ending.filter(|_| !is_target || run.state.trail.contains(self.edges.target()));
        self.fail_on_the_way(&mut concrete, &mut run);
        self.conclude(&mut concrete, run, ending);
    }

    /// Reports a seed, by the ending of its concrete run if it had one.
    pub fn conclude_seed(
        &mut self,
        machine: &mut Machine<'p>,
        mut run: ConcreteRun<'p>,
        ending: Option<Ending>,
    ) {
        self.fail_on_the_way(machine, &mut run);
        let is_unwanted =
            self.policy.tests == Tests::None && !self.edges.reaches_target_first(&run.state.trail);
        match ending {
            Some(Ending::Excluded) => {}
            Some(Ending::Fault(fault)) => {
                let is_wanted = !is_unwanted || self.policy.test_every_failure;
                self.fail(machine, &MergeState::new(*run.state), &fault, is_wanted);
            }
            _ if is_unwanted => {}
            ending => self.conclude(machine, run, ending),
        }
    }

    /// Writes a seed that the run had no time for, so that its corpus lacks none.
    pub fn copy_seed(&mut self, draft: Draft) {
        if self.policy.tests != Tests::None {
            self.send_test(draft, None);
        }
    }

    /// Reports the test of a path that a stop has left unfinished, in the same way.
    pub fn conclude_unfinished(
        &mut self,
        machine: &mut Machine<'p>,
        mut run: ConcreteRun<'p>,
        ending: Option<Ending>,
    ) {
        self.fail_on_the_way(machine, &mut run);
        // When every path gets a test, this one will get its own if the run is resumed.
        let is_kept =
            |ending: &Ending| self.policy.tests != Tests::All || matches!(ending, Ending::Fault(_));
        self.conclude(machine, run, ending.filter(is_kept));
    }

    fn conclude(
        &mut self,
        machine: &mut Machine<'p>,
        run: ConcreteRun<'p>,
        ending: Option<Ending>,
    ) {
        let (state, mut draft) = (MergeState::new(*run.state), run.draft);
        match ending {
            Some(Ending::Fault(fault)) => {
                self.fail(machine, &state, &fault, true);
                return;
            }
            Some(Ending::Exited(status)) => {
                let ending = exit_status(machine, &state.path, status);
                draft = self.draft(machine, &state, &state.path, ending);
            }
            ending => {
                if let Some(Ending::Gap(gap)) = ending {
                    draft.test.ending = cases::Ending::Gap(gap);
                }
                draft.trail.unite(&state.trail)
            }
        }
        self.send_test(draft, None);
    }

    /// Gives a test for each edge that only some of a merged state's paths took.
    #[inline]
    fn meet_obligations(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        passes: bool,
        ending: impl Fn(&mut Machine<'p>, &Path) -> cases::Ending,
    ) {
        if state.obligations().is_empty() || self.policy.tests == Tests::None {
            return;
        }
        let outer = machine.solver.tighten_work_limit(WORK_FOR_TESTS);
        for &(edge, condition) in state.obligations() {
            let mut model = state.path.clone();
            if !self.edges.is_tested(edge, passes)
                && machine
                    .solver
                    .try_assume(&mut machine.terms, &mut model, condition)
            {
                prefer(machine, state, &mut model, self.readability(state, false));
                let ending = ending(machine, &model);
                self.write_test(machine, state, &model, ending);
            }
        }
        machine.solver.restore_work_limit(outer);
    }

    /// A model whose inputs make a good test of the state. A seed keeps its bytes.
    fn choose_inputs(
        &self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        fault: Option<&Fault>,
        is_new_bug: bool,
    ) -> Path {
        let mut model = state.model().clone();
        if !state.follows_a_seed() {
            let outer = machine.solver.tighten_work_limit(Effort::LONG.work());
            fault.inspect(|fault| make_clear(machine, state, &mut model, fault));
            prefer(
                machine,
                state,
                &mut model,
                self.readability(state, is_new_bug),
            );
            machine.solver.restore_work_limit(outer);
        }
        model
    }

    fn readability(&self, state: &MergeState<'p>, is_new_bug: bool) -> Readability {
        // Of a test for every path, nobody reads more than a few.
        let is_read = || self.policy.tests != Tests::All || self.edges.is_new(&state.trail, false);
        match self.policy.readable_inputs {
            true if is_new_bug => Readability::OfABug,
            true if is_read() => Readability::OfATest,
            _ => Readability::AsTheyAre,
        }
    }

    fn write_test(
        &mut self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        model: &Path,
        ending: cases::Ending,
    ) {
        machine.spend(WORK_PER_TEST);
        let mut draft = self.draft(machine, state, model, ending);
        if !state.is_concrete() {
            draft = self.with_own_message(machine, draft);
        }
        self.send_test(draft, self.path_number(state));
    }

    /// A program formats the message of a panic or an exception only on given inputs, since a symbolic one
    /// would fork at every digit.
    fn with_own_message(&self, machine: &mut Machine<'p>, draft: Draft) -> Draft {
        let kind = draft.test.ending.bug().map(|bug| bug.kind);
        if !matches!(kind, Some(BugKind::Panic | BugKind::UncaughtException)) {
            return draft;
        }
        let (mut concrete, mut run) = ConcreteRun::with_machine(self.session, draft);
        let ending = run.advance(&mut concrete, INSTRUCTIONS_PAST_A_GAP);
        machine.spend(concrete.work());
        if let (Some(Ending::Fault(fault)), cases::Ending::Bug(bug)) =
            (ending, &mut run.draft.test.ending)
            && let Fault::Library { kind, text, .. } = *fault
            && kind == bug.kind
        {
            bug.message = text;
        }
        run.draft
    }

    /// See `Footprint::path`. A merged state has none, since its tests depend on what others have covered.
    fn path_number(&self, state: &MergeState<'p>) -> Option<u64> {
        let has_number = self.policy.tests == Tests::All
            && state.obligations().is_empty()
            && !state.is_concrete();
        // Each failed check on the way adds a constraint, which tells their tests apart.
        has_number.then(|| state.mark((state.path.len() as u64 + 1) << 32))
    }

    /// The test of a model, and the edges that it takes.
    pub fn draft(
        &self,
        machine: &mut Machine<'p>,
        state: &MergeState<'p>,
        model: &Path,
        ending: cases::Ending,
    ) -> Draft {
        let (inputs, types) = machine.inputs(state, model);
        let mut trail = state.trail.clone();
        for &(edge, condition) in state.obligations() {
            if machine.evaluate(model, Value::symbolic(condition)) != Value::ZERO {
                self.edges.take(edge, &mut trail);
            }
        }
        let test = Test {
            inputs,
            types,
            ending,
        };
        Draft { test, trail }
    }

    fn send_test(&mut self, Draft { test, trail }: Draft, path: Option<u64>) {
        let reaches_target = self.edges.reaches_target_first(&trail);
        let footprint = Footprint {
            path,
            reaches_target,
            edges: self.edges.untested(&trail).map(EdgeId::number).collect(),
        };
        if !footprint.edges.is_empty() {
            self.models.add(&test.inputs);
        }
        (self.edges).mark_tested(&trail, matches!(test.ending, cases::Ending::Exit(_)));
        self.sender.send(Event::Test(test, footprint));
        if reaches_target {
            self.session.monitor.stop(Stop::Target);
        }
    }
}

fn exit_status(machine: &mut Machine, model: &Path, status: Value) -> cases::Ending {
    cases::Ending::Exit(machine.evaluate(model, status).bits().unwrap_or_default() as u8)
}
