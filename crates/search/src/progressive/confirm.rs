//! Runs a case concretely, from nothing but what its file will hold. This alone says what it covers.
//!
//! A fragment runs twice, with its stack and its objects elsewhere, and is cut where the two runs part.
//! What is left does not depend on addresses, which a native run would not have.

use lodestone_cases::{Bug, BugKind, CaseEnding, ObjectKind, Start, StubCall, is_exit};
use lodestone_exec::code::{Call, Op, Site};
use lodestone_exec::value::Value;
use lodestone_exec::{Access, Counts, Ending, Fault, Flow, Halt, Hooks, Machine, State, Step};
use lodestone_ir::Owner;

use super::advance::{Cursors, LONGEST_FRAGMENT, Origin};
use super::analysis::Analysis;
use super::calls::{Route, route, symbol};
use super::load::{Addresses, Loader};
use crate::findings::describe;
use crate::fuel::Fuel;

/// The most marker paths that are recorded of a whole program.
const LONGEST_PROGRAM: usize = 100_000;

/// What a case does.
pub struct CaseOutcome {
    pub markers: Vec<u32>,
    pub ending: CaseEnding,
    /// It may lie beyond the last marker that was recorded.
    pub bug: Option<(Bug, Site)>,
    /// Whether a signal, and not its fuel, has cut it short.
    pub was_interrupted: bool,
    /// How many stubs had been called at each marker.
    stubs_called: Vec<usize>,
}

impl CaseOutcome {
    /// Ends the case at its last marker, and takes the later calls out of its start.
    pub fn stop(&mut self, start: &mut Start) {
        (self.ending, self.bug) = (CaseEnding::Stop, None);
        if let Start::Fragment(fragment) = start {
            let last = self.markers.len().checked_sub(1);
            fragment
                .stubs
                .truncate(last.map_or(0, |last| self.stubs_called[last]));
        }
    }
}

/// Of several leaks, the `expected` one is the case's bug.
pub fn confirm<'p>(
    machine: &mut Machine<'p>,
    analysis: &Analysis,
    origin: Origin,
    start: &mut Start,
    fuel: u64,
    expected: Option<(BugKind, Site)>,
) -> CaseOutcome {
    let mut run = |is_moved| {
        let mut run = Run {
            analysis,
            origin,
            start,
            addresses: Addresses::default(),
            cursors: Cursors::default(),
            is_recorded: true,
            stubs_called: 0,
            outcome: CaseOutcome {
                markers: Vec::new(),
                ending: CaseEnding::Stop,
                bug: None,
                was_interrupted: false,
                stubs_called: Vec::new(),
            },
        };
        let counts = machine.counts;
        run.whole(machine, is_moved, fuel, expected.map(|(_, site)| site));
        // It is a path that the search has counted already.
        machine.counts = Counts {
            instructions: machine.counts.instructions,
            ..counts
        };
        run.outcome
    };
    let mut outcome = run(false);
    if let Start::Program(_) = start {
        return outcome;
    }
    let other = run(true);
    let end = |outcome: &CaseOutcome| {
        let fault = outcome.bug.as_ref().map(|(bug, site)| (bug.kind, *site));
        (fault, outcome.ending == CaseEnding::Return)
    };
    if other.markers != outcome.markers || end(&other) != end(&outcome) {
        let pairs = outcome.markers.iter().zip(&other.markers);
        outcome
            .markers
            .truncate(pairs.take_while(|(a, b)| a == b).count());
        outcome.ending = CaseEnding::Stop;
    }
    if outcome.ending == CaseEnding::Stop {
        outcome.stop(start);
    }
    outcome
}

/// The hooks of one concrete run.
struct Run<'a> {
    analysis: &'a Analysis<'a>,
    origin: Origin,
    start: &'a Start,
    addresses: Addresses,
    cursors: Cursors,
    /// Whether all the marker paths so far were recorded.
    is_recorded: bool,
    stubs_called: usize,
    outcome: CaseOutcome,
}

impl<'p> Hooks<'p> for Run<'_> {
    type State = State<'p>;

    fn before_step(&mut self, machine: &mut Machine<'p>, state: &mut State<'p>) -> Step<Flow> {
        match (state.op(), self.start) {
            (&Op::Probe(point), _) => {
                self.is_recorded &= self.can_record(state);
                let ended =
                    (self.cursors.pass(self.analysis, state, point)).filter(|_| self.is_recorded);
                self.outcome.markers.extend(ended);
                (self.outcome.stubs_called).extend(ended.map(|_| self.stubs_called));
                Ok(Flow::Done)
            }
            (_, Start::Program(_)) => Ok(Flow::Execute),
            _ if !self.is_recorded => Err(Halt::DROPPED),
            (Op::Return { .. }, _) => {
                self.outcome.ending = CaseEnding::Return;
                Err(Halt::DROPPED)
            }
            (Op::Call(call), Start::Fragment(fragment)) => {
                self.call(machine, state, call, &fragment.stubs)
            }
            _ => Ok(Flow::Execute),
        }
    }
}

impl<'p> Run<'_> {
    fn loader<'a>(&'a mut self, machine: &'a mut Machine<'p>) -> Loader<'a, 'p> {
        Loader {
            machine,
            analysis: self.analysis,
            addresses: &mut self.addresses,
        }
    }

    fn whole(
        &mut self,
        machine: &mut Machine<'p>,
        is_moved: bool,
        fuel: u64,
        expected: Option<Site>,
    ) {
        let origin = self.origin;
        let state = match self.start {
            Start::Program(inputs) => machine.concrete_state(inputs[..].into()).ok(),
            Start::Fragment(fragment) => {
                self.loader(machine).set_up(origin, fragment, is_moved).ok()
            }
        };
        let Some(mut state) = state else {
            return;
        };
        let fuel = Fuel::new(machine, fuel);
        let ending = loop {
            self.outcome.was_interrupted = machine.signals.interrupts();
            let Some(limits) = fuel
                .limits(machine)
                .filter(|_| !self.outcome.was_interrupted)
            else {
                return;
            };
            let ending = machine.run(&mut state, limits, self).ending;
            if ending.is_final() {
                break ending;
            }
        };
        match ending {
            Ending::Exited(status) if self.is_recorded => {
                let status = machine.evaluate(&state.path, status).bits();
                self.outcome.ending = CaseEnding::Exit(status.unwrap_or_default() as u8);
            }
            Ending::Fault(fault) => {
                let sites = fault.sites(&state);
                let site = expected
                    .filter(|site| sites.contains(site))
                    .unwrap_or(sites[0]);
                let mut bug = describe(machine, &state, &state.path, &fault, site);
                if let Some((object, name)) = bug.object.as_mut().zip(self.assumed_object(&fault)) {
                    (object.kind, object.name, object.allocated) =
                        (ObjectKind::Assumed, Some(name), None);
                }
                if self.is_recorded {
                    self.outcome.ending = CaseEnding::Bug(Box::new(bug.clone()));
                }
                self.outcome.bug = Some((bug, site));
            }
            _ => {}
        }
    }

    /// The name of the lazy object that the fault is about, if it is about one.
    fn assumed_object(&self, fault: &Fault) -> Option<String> {
        let (Fault::Memory(_, access), Start::Fragment(fragment)) = (fault, self.start) else {
            return None;
        };
        let index = (self.addresses.objects.iter())
            .position(|it| it.origin() == access.pointer.origin())?;
        Some(fragment.objects[index].name.clone())
    }

    fn call(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut State<'p>,
        call: &'p Call,
        stubs: &[StubCall],
    ) -> Step<Flow> {
        let callee = match route(machine, state, call, self.origin) {
            Route::Run => return Ok(Flow::Execute),
            Route::Stop => return Err(Halt::DROPPED),
            Route::Stub(callee, _) => symbol(self.analysis.program, callee),
        };
        for (argument, by_value) in &call.arguments {
            if let Some(by_value) = by_value {
                let copy = Access::read(state.read(argument.src), Value::concrete(by_value.size));
                machine.locate(state, copy)?;
            }
        }
        let fits =
            |stub: &&StubCall| stub.callee == callee && stub.results.len() == call.results.len();
        let stub = stubs
            .get(self.stubs_called)
            .filter(fits)
            .ok_or(Halt::DROPPED)?;
        self.stubs_called += 1;
        self.loader(machine).stub(state, call, stub)?;
        Ok(Flow::Done)
    }

    fn can_record(&self, state: &State<'p>) -> bool {
        if let Start::Fragment(_) = self.start {
            return self.outcome.markers.len() < LONGEST_FRAGMENT;
        }
        // Another C library would call back in another order, as its `qsort` does.
        let callers = &state.thread.frames[..state.thread.frames.len() - 1];
        let user = callers
            .iter()
            .rposition(|frame| frame.code.owner == Owner::User);
        let library = user.and_then(|user| callers.get(user + 1));
        let is_callback = library.is_some_and(|frame| {
            !is_exit(&self.analysis.program.functions[frame.code.function].name)
        });
        self.outcome.markers.len() < LONGEST_PROGRAM && !is_callback
    }
}
