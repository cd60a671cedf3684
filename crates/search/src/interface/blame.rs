//! Asks whether a fault is the library's, or that of a caller who broke a rule which only its manual could state.
//!
//! The answer comes from the shortest sequence that has the fault, and from what happens when that is changed.

use std::collections::BTreeSet;

use lodestone_cases::{Bug, BugKind};
use lodestone_interface::{Action, Argument, Sequence, Shape};
use lodestone_ir::{BlockId, Operand, Operation, Symbol};

use super::driver::Driver;
use super::shrink::Shrinker;
use super::trial::{self, Failure, Outcome, Purpose};

/// In about nanoseconds.
const MOST_WORK_TO_SHRINK: u64 = 250_000_000;

/// From the library's fault to the caller's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    Library,
    /// With the reason, which completes "It may be misuse, since".
    Doubtful(String),
    Caller,
}

/// What is being found out about one fault.
pub struct Inquiry<'p> {
    pub driver: &'p Driver<'p>,
    pub sequence: Sequence,
    pub failure: Failure,
    /// The function and the position of each parameter that has turned out not to take null.
    pub never_null: Vec<(usize, usize)>,
    pub work: u64,
}

/// Whether a null pointer that was passed can be the cause.
fn may_be_of_null(bug: &Bug) -> bool {
    use BugKind::*;
    matches!(
        bug.kind,
        NullDereference | InvalidArgument | PointerOverflow | Assertion | Abort
    ) || is_wild(bug)
}

/// Whether a number was used as a pointer.
pub fn is_wild(bug: &Bug) -> bool {
    matches!(bug.kind, BugKind::OutOfBounds | BugKind::InvalidFree)
        && bug.message.contains("in no object")
}

pub fn doubt(reason: &str) -> Blame {
    Blame::Doubtful(reason.into())
}

impl<'p> Inquiry<'p> {
    pub fn new(driver: &'p Driver<'p>, sequence: Sequence, failure: Failure) -> Self {
        Inquiry {
            driver,
            sequence,
            failure,
            never_null: Vec::new(),
            work: 0,
        }
    }

    /// The same fault in another sequence, if it has it and keeps the rules of ownership.
    pub fn recurs_in(&mut self, sequence: &Sequence) -> Option<Failure> {
        let (identity, failures) = (self.failure.bug.identity(), self.failures_of(sequence));
        failures
            .into_iter()
            .find(|it| it.bug.identity() == identity)
    }

    pub fn failures_of(&mut self, sequence: &Sequence) -> Vec<Failure> {
        let trial = trial::run(self.driver, sequence, Purpose::Search);
        self.work += trial.work;
        match trial.outcome {
            Outcome::Misused => Vec::new(),
            _ => trial.failures,
        }
    }

    pub fn conclude(&mut self) -> Blame {
        if self.is_callers_overrun(&self.sequence, &self.failure) || self.needs_null() {
            return Blame::Caller;
        }
        self.shrink();
        self.grow_overrun_array();
        let trial = trial::run(self.driver, &self.sequence, Purpose::Observe);
        let is_whole = trial.made.len() == self.sequence.calls.len();
        if matches!(trial.outcome, Outcome::Misused) || !is_whole {
            return Blame::Caller;
        } else if trial.has_huge_block {
            return doubt("it needs a block that few machines would grant");
        }
        let steps: [fn(&mut Self) -> Option<Blame>; 8] = [
            |inquiry| Some(inquiry.at_first_sight(&inquiry.sequence, &inquiry.failure)),
            Self::of_uninitialised,
            Self::of_overrun,
            Self::of_numbers,
            Self::of_modes,
            Self::of_errors,
            Self::of_objects,
            Self::of_order,
        ];
        steps
            .into_iter()
            .filter_map(|step| step(self))
            .find(|blame| *blame != Blame::Library)
            .unwrap_or(Blame::Library)
    }

    /// Whether the fault goes with one of the last call's null pointers. It is a quick way out for the commonest case.
    fn needs_null(&mut self) -> bool {
        let (api, index) = (self.driver.api, self.failure.call);
        let arguments = self
            .sequence
            .arguments(api)
            .filter(|it| it.0.0 == index && it.2.is_null && it.1 != Shape::Null);
        let nulls = Vec::from_iter(arguments.map(|it| (it.0, it.1)));
        match nulls[..] {
            [(place, shape)] if may_be_of_null(&self.failure.bug) => {
                let other = self.sequence.with(
                    api,
                    place,
                    self.instead_of_null(&self.sequence, place, shape),
                );
                let is_needed = self.recurs_in(&other).is_none();
                self.never_null
                    .extend(is_needed.then_some((self.sequence.calls[index].function, place.1)));
                is_needed
            }
            _ => false,
        }
    }

    fn instead_of_null(
        &self,
        sequence: &Sequence,
        (call, position): (usize, usize),
        shape: Shape,
    ) -> Argument {
        Argument::number(match shape {
            Shape::Output(_) | Shape::Object(_) => sequence
                .free_slots(self.driver.api)
                .next()
                .unwrap_or(0)
                .into(),
            Shape::Array { length: None, .. } | Shape::Text { .. } => {
                (256 / self.driver.api.stride(shape)) as u64
            }
            _ => sequence.calls[call].arguments[position].number,
        })
    }

    /// No step may make the sequence more doubtful, as an empty buffer in the place of a short one would.
    fn shrink(&mut self) {
        let (api, end) = (self.driver.api, self.work + MOST_WORK_TO_SHRINK);
        let mut best = self.sequence.clone();
        if self.failure.bug.kind != BugKind::Leak {
            best.calls.truncate(self.failure.call + 1);
        }
        let nulls = best
            .arguments(api)
            .filter(|it| it.2.is_null && may_be_of_null(&self.failure.bug));
        for (place, shape) in Vec::from_iter(nulls.map(|it| (it.0, it.1))) {
            let other = best.with(api, place, self.instead_of_null(&best, place, shape));
            if other.calls.len() == best.calls.len() && self.recurs_in(&other).is_some() {
                best = other;
            }
        }
        let mut blame = self.at_first_sight(&best, &self.failure);
        let mut shrinker = Shrinker {
            api,
            best,
            keeps: &mut |sequence| {
                (self.work < end).then_some(())?;
                let now = self
                    .recurs_in(sequence)
                    .map(|failure| self.at_first_sight(sequence, &failure));
                let is_kept = now.filter(|now| {
                    *now <= blame
                        || matches!((now, &blame), (Blame::Doubtful(_), Blame::Doubtful(_)))
                });
                Some(is_kept.map(|now| blame = now).is_some())
            },
        };
        for _ in 0..3 {
            let before = shrinker.best.clone();
            let has_time = (shrinker.remove_calls())
                .and_then(|()| shrinker.simplify())
                .and_then(|()| shrinker.cut_data(usize::from(u16::MAX)));
            if has_time.is_none() || shrinker.best == before {
                break;
            }
        }
        let best = shrinker.best;
        if let Some(failure) = self.recurs_in(&best) {
            (self.sequence, self.failure) = (best, failure);
        }
    }

    /// What the sequence says without being changed.
    fn at_first_sight(&self, sequence: &Sequence, failure: &Failure) -> Blame {
        let (api, bug) = (self.driver.api, &failure.bug);
        let functions = || {
            sequence
                .calls
                .iter()
                .map(|call| &api.functions[call.function])
        };
        let has = |test: &dyn Fn(Shape, &Argument) -> bool| {
            sequence.arguments(api).any(|it| test(it.1, it.2))
        };
        let is_of_null = may_be_of_null(bug);
        let is_zeroed = |function: &&lodestone_interface::Function| {
            function.action == Action::Declare { is_zeroed: true }
                && function
                    .product
                    .is_some_and(|it| !api.classes[it.class].has_initialiser)
        };
        let has_empty_output = sequence.arguments(api).any(|((call, _), shape, argument)| {
            let mut earlier = sequence.calls[..call]
                .iter()
                .flat_map(|it| it.products(api));
            call == failure.call
                && matches!(shape, Shape::Output(_))
                && !earlier.any(|it| u64::from(it.0) == argument.number)
        });
        let overrun = failure.overrun.and_then(|it| Some((it.call, it.position?)));
        let is_empty = overrun.is_some_and(|(index, position)| {
            let call = &sequence.calls[index];
            let shape = api.functions[call.function].parameters[position].shape;
            call.arguments[position].size(api, shape) == 0
        });
        if self.is_callers_overrun(sequence, failure) || (is_of_null && has(&|_, it| it.is_null)) {
            Blame::Caller
        } else if is_empty {
            doubt("a length of 0 may stand for another")
        } else if functions().any(|it| it.makes_up_state) {
            doubt("the caller sets a member itself")
        } else if (is_of_null || bug.kind == BugKind::DivisionByZero)
            && functions().any(|it| is_zeroed(&it))
        {
            doubt("an object is only filled with zeros")
        } else if bug.kind == BugKind::NullDereference && has_empty_output {
            doubt("a pointer that is passed by its address may have to point to something")
        } else if is_of_null
            && has(&|shape, it| {
                matches!(
                    shape,
                    Shape::Array {
                        element: None,
                        length: None,
                        ..
                    }
                ) && !it.is_null
            })
        {
            doubt("a `void *` may have to point to something else than bytes")
        } else if bug.kind == BugKind::Hang
            && has(&|shape, it| matches!(shape, Shape::Callback(_)) && !it.is_null)
        {
            doubt("a callback may have to give another result")
        } else if bug.kind == BugKind::Leak && sequence.calls.iter().any(|call| call.repeats > 0) {
            doubt("the caller drops a result")
        } else if bug.kind == BugKind::Assertion && self.is_precondition(bug) {
            doubt("the function asserts this of its arguments")
        } else {
            Blame::Library
        }
    }

    /// Whether the assertion comes before the function that was called has stored anything or called its own code.
    fn is_precondition(&self, bug: &Bug) -> bool {
        let program = self.driver.session.image.program;
        let mut bodies = program
            .user_bodies()
            .filter(|it| program.functions[it.0].name == bug.place.function);
        let (Some((_, body)), 1) = (
            bodies.next(),
            bug.stack.iter().filter(|it| !it.library).count(),
        ) else {
            return false;
        };
        let (mut seen, mut unread) = (BTreeSet::new(), vec![BlockId::from_u32(0)]);
        'blocks: while let Some(id) = unread.pop() {
            for instruction in &body.blocks[id].instructions {
                let line = instruction
                    .location
                    .map(|it| program.sources.locations[it].line);
                let is_own = |callee: &Operand| match callee.symbol() {
                    Some(Symbol::Function(id)) => program.user_body(id).is_some(),
                    _ => true,
                };
                match &instruction.operation {
                    _ if line == Some(bug.place.line) => return true,
                    Operation::Store { .. } if line.is_some_and(|line| line > 0) => {
                        continue 'blocks;
                    }
                    Operation::Call(call) if is_own(&call.callee) => continue 'blocks,
                    _ => {}
                }
            }
            let targets = body.blocks[id].terminator.edges().map(|edge| edge.target);
            unread.extend(targets.filter(|&target| seen.insert(target)));
        }
        false
    }

    /// Bytes that the caller has left uninitialised are its own fault, unless an initialiser has had them.
    fn of_uninitialised(&mut self) -> Option<Blame> {
        let api = self.driver.api;
        (self.failure.bug.kind == BugKind::Uninitialised).then_some(())?;
        for index in 0..self.sequence.calls.len() {
            let declaration = &self.sequence.calls[index];
            if api.functions[declaration.function].action != (Action::Declare { is_zeroed: false })
            {
                continue;
            }
            let (slot, mut zeroed) = (declaration.slot, self.sequence.clone());
            zeroed.calls[index].function = api.zeroing(declaration.function);
            if self.recurs_in(&zeroed).is_none() {
                let mut calls = self.sequence.calls[..self.failure.call].iter();
                let first = calls.find(|call| call.objects(api).any(|it| it.1 == slot));
                return Some(match first.map(|call| &api.functions[call.function]) {
                    Some(first)
                        if first.is_initialiser && api.types.kind(first.result).is_none() =>
                    {
                        Blame::Library
                    }
                    _ => Blame::Caller,
                });
            }
        }
        None
    }
}
