//! What a turn gives back. Nothing leaves the interpreter in any other way.

use lodestone_cases::{Gap, Place};
use lodestone_solver::Term;
use smallvec::SmallVec;

use crate::value::Value;
use crate::{Fault, State};

#[must_use = "forks and failures that are not looked at are lost"]
pub struct Turn<'p> {
    /// What became of the state that ran.
    pub ending: Ending,
    /// The other sides of its last operation. Some may be pending.
    pub forks: SmallVec<[Box<State<'p>>; 2]>,
    /// In the order in which they happened.
    pub events: Vec<Event<'p>>,
}

#[derive(Debug)]
pub enum Ending {
    /// Some of its inputs have split off, as forks or as failed checks. It can go on with the rest.
    Forked,
    /// It can go on.
    Paused(Pause),
    /// It waits for the answer to a query. Its next turn asks again, with more effort.
    Pending,
    /// With this status, of eight bits.
    Exited(Value),
    /// All its inputs meet the fault.
    Fault(Box<Fault>),
    /// It cannot be followed further.
    Gap(Box<Gap>),
    /// The program does not want these inputs, as it says with `klee_assume`, or they end in a bug of a
    /// kind that is not looked for.
    Excluded,
    /// It is no path to be counted: a pending state that turned out not to exist, or one that a hook gave up.
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It has used up its `Limits`, or a hook asked for a pause.
    TurnIsOver,
    /// One of the `Signals` was set. An operation that this cut short will run again.
    Interrupted,
    /// The program has called `klee_open_merge`.
    OpenMerge,
    /// The program has called `klee_close_merge`.
    CloseMerge,
    /// The program has called `__lodestone_pause`, so that its memory can be looked at.
    Requested,
    /// It has come to an operation at which another thread could go on, or it could repeat itself.
    Choice,
}

impl Ending {
    /// Whether the state is finished with.
    #[inline]
    pub fn is_final(&self) -> bool {
        !matches!(self, Ending::Forked | Ending::Paused(_) | Ending::Pending)
    }
}

/// Something that happened on the way, and did not end the state.
pub enum Event<'p> {
    /// The inputs that failed a check, as a state that stands at that check.
    Failed(Box<State<'p>>, Box<Fault>),
    /// The inputs that have a bug after which the program goes on, as it does here with all its inputs. A
    /// machine tells of each such bug once.
    Recovered(Box<State<'p>>, Box<Fault>),
    /// The state has reached the run's target, which no test does yet.
    Target,
    /// Some inputs are not followed further.
    Gap(Box<Gap>),
    Note(Box<Note>),
    /// What the program wrote to descriptor 1 or 2, if `World::forward_output` is set.
    Output(u32, Vec<u8>),
}

/// A message that the program asked for, with `klee_warning` or `klee_print_expr`.
#[derive(Clone, Debug)]
pub enum Note {
    Warning {
        place: Place,
        text: String,
        once: bool,
    },
    Print(String),
    StackTrace(Vec<Place>),
}

/// Why an operation did not run to its end.
#[derive(Debug)]
pub enum Halt {
    End(Ending),
    /// A query took more than its effort allows. If it was about the values of one term, the state
    /// can go on with the term's value in its model.
    Undecided(Option<Term>),
}

pub type Step<T = ()> = Result<T, Halt>;

impl Halt {
    pub const DROPPED: Halt = Halt::End(Ending::Dropped);
    pub const INTERRUPTED: Halt = Halt::End(Ending::Paused(Pause::Interrupted));

    #[cold]
    pub fn fault(fault: Fault) -> Halt {
        Halt::End(Ending::Fault(Box::new(fault)))
    }
}
