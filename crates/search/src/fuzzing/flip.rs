//! Follows one of the fuzzer's inputs with a few symbolic bytes, and solves for the sides that it does not take.
//!
//! Those sides are not explored. Their models go to the fuzzer, which goes on from there natively.

use lodestone_cases::Input;
use lodestone_exec::{Effort, Ending, Event, Fault, Limits, Machine, NoHooks, State};
use lodestone_fuzzer::Flip;

use crate::pool::Session;

/// In about nanoseconds. It doubles with each try at the same branches, a few times.
const FIRST_WORK: u64 = 10_000_000;
const MOST_DOUBLINGS: u32 = 5;

/// The interpreter takes about so many times as long as native code.
const SLOWDOWN: u64 = 40;

/// However long a slow input may be followed, its queries get only so many budgets.
const BUDGETS_FOR_QUERIES: u64 = 8;

/// Of the sides that take no new edge themselves, but may lead to one.
const MOST_OTHERS: usize = 32;

/// A side that is not solved at once is worth more only if it is an edge that nothing has taken.
const LIMITS: Limits = Limits {
    work: 1_000_000,
    most_first_effort: Effort::LEAST,
    ..Limits::instructions(200_000)
};

#[derive(Default)]
pub struct Flipped {
    pub passing: Vec<Vec<Input>>,
    /// Those that fail a check in a way that is new.
    pub failing: Vec<Vec<Input>>,
    /// In about nanoseconds.
    pub work: u64,
}

pub fn follow<'p>(
    session: &'p Session<'p>,
    task: &Flip,
    is_new: &dyn Fn(&State, &Fault) -> bool,
) -> Flipped {
    let (mut machine, mut flipped, edges) =
        (session.machine(), Flipped::default(), &session.image.edges);
    let budget = FIRST_WORK << task.tries.saturating_sub(1).min(MOST_DOUBLINGS);
    let (end, effort) = (budget + SLOWDOWN * task.work, Effort::allowing(budget / 4));
    let mut next = machine
        .partly_symbolic_state(task.inputs.clone(), &task.bytes)
        .ok()
        .map(Box::new);
    let mut others = 0;
    while let Some(mut state) = next.take()
        && machine.work() < end
        && machine.solver.work_so_far() < BUDGETS_FOR_QUERIES * budget
        && !machine.signals.interrupts()
    {
        let taken = edges.taken_count();
        let turn = machine.run(&mut *state, LIMITS, &mut NoHooks);
        for event in turn.events {
            if let Event::Failed(failing, fault) | Event::Recovered(failing, fault) = event
                && is_new(&failing, &fault)
            {
                flipped
                    .failing
                    .push(machine.inputs(&failing, &failing.path).0);
            }
        }
        let has_new_edge = edges.taken_count() > taken;
        for mut side in turn
            .forks
            .into_iter()
            .chain((!turn.ending.is_final()).then_some(state))
        {
            if side.follows_a_seed() && side.is_feasible() {
                next = Some(side);
                continue;
            }
            let is_wanted = match side.is_feasible() {
                true => has_new_edge || others < MOST_OTHERS,
                false => solve(&mut machine, &mut side, effort),
            };
            if is_wanted {
                others += 1;
                flipped.passing.push(machine.inputs(&side, &side.path).0);
            }
        }
    }
    flipped.work = machine.work();
    tracing::trace!(
        bytes = task.bytes.len(),
        task.tries,
        flipped.work,
        sides = flipped.passing.len(),
        "an input is followed"
    );
    flipped
}

/// Says whether a pending side takes a new edge, and has been found to exist.
fn solve<'p>(machine: &mut Machine<'p>, side: &mut State<'p>, least_retry_effort: Effort) -> bool {
    let edge = side.pending.as_ref().and_then(|pending| pending.edge());
    edge.is_some_and(|edge| !machine.image.edges.is_taken(edge)) && {
        let limits = Limits {
            least_retry_effort,
            instructions: 0,
            ..LIMITS
        };
        let ending = machine.run(side, limits, &mut NoHooks).ending;
        side.is_feasible() && !matches!(ending, Ending::Dropped)
    }
}
