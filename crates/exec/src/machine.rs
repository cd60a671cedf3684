//! One thread's interpreter, and what it keeps between turns.

use std::rc::Rc;

use lodestone_cases::{BugKind, Gap, GapReason};
use lodestone_ir::{Body, Operation};
use lodestone_solver::{Path, Solver, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::code::{Site, Slot};
use crate::compiled::Tier;
use crate::decisions::Journal;
use crate::effort::FirstTries;
use crate::interpret::Memo;
use crate::value::{Origin, Value};
use crate::{
    Constraint, Counts, Effort, Ending, Event, Halt, Image, Note, Pause, Profile, Signals, State,
    World,
};

/// Its terms and its solver are its own, so a state means something only to the machine that made it.
pub struct Machine<'p> {
    pub image: &'p Image<'p>,
    pub terms: Terms,
    pub solver: Solver,
    pub counts: Counts,
    pub journal: Journal,
    pub signals: &'p Signals,
    pub pointer_bits: u32,
    /// The most that the inputs of one path have had.
    pub most_symbolic_bytes: u64,
    pub(crate) world: &'p World,
    pub(crate) bounds: Bounds,
    /// The most registers in all of a thread's frames.
    pub(crate) max_registers: usize,
    pub(crate) max_frames: usize,
    pub(crate) max_stack_bytes: u32,
    /// Empty between turns, but for the constraints, which wait for `take_constraints`.
    pub(crate) output: Output<'p>,
    /// What the present step's queries may take.
    pub(crate) effort: Effort,
    /// The work at which that was set.
    pub(crate) effort_set_at: u64,
    pub(crate) first_tries: FirstTries,
    /// All but the solver's. It only grows, whatever is taken off the counts.
    pub(crate) own_work: u64,
    pub(crate) profile: Profile,
    /// Those of the fork that is under way, if it takes the place of a short branch.
    pub(crate) ways: Vec<crate::Way>,
    pub(crate) switch_guards: FxHashMap<(Site, Term), Rc<[Term]>>,
    pub(crate) memo: Memo,
    /// The first values of variables, by their width and the number of their first byte.
    pub(crate) uninitialised_words: FxHashMap<(u32, u32), Term>,
    /// The bugs that it has told of in an `Event::Recovered`, and need not look for again.
    pub(crate) recovered: FxHashSet<(BugKind, Site)>,
    /// The bytes on which a race has been reported. Every further access to them would be another.
    pub(crate) raced_on: FxHashSet<(Origin, u32)>,
    /// Where it has told of a gap that each path has anew.
    pub(crate) assumed: FxHashSet<Site>,
    pub(crate) live_slots: FxHashMap<Site, Rc<[Slot]>>,
    /// While it looks for a hang, threads take turns and no schedule forks.
    pub(crate) is_looking_ahead: bool,
    pub(crate) tier: Tier,
}

/// What Linux gives a program's first thread.
const NATIVE_STACK: u32 = 8 << 20;

/// Beyond these, a path is a gap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    /// In forks.
    pub max_depth: Option<u32>,
    /// In bytes, for the whole process. It bounds the blocks that are made in one piece.
    pub max_memory: Option<u64>,
}

/// What the turn under way has produced.
#[derive(Default)]
pub(crate) struct Output<'p> {
    pub forks: SmallVec<[Box<State<'p>>; 2]>,
    pub events: Vec<Event<'p>>,
    pub constraints: Vec<Constraint>,
    /// Whether the state has forked. A derivation makes no forks, but sets this all the same.
    pub has_forked: bool,
    /// What a built-in has asked for.
    pub pause: Option<Pause>,
}

impl<'p> Machine<'p> {
    pub fn new(
        image: &'p Image<'p>,
        world: &'p World,
        bounds: Bounds,
        solver: Solver,
        signals: &'p Signals,
    ) -> Self {
        let (max_frames, max_stack_bytes) = match image.checks.has(BugKind::StackOverflow) {
            true => (NATIVE_STACK as usize / 8, NATIVE_STACK),
            false => (world.max_stack_frames, u32::MAX),
        };
        Machine {
            max_frames,
            max_stack_bytes,
            image,
            terms: solver.new_terms(),
            solver,
            counts: Counts::default(),
            journal: Journal::default(),
            signals,
            pointer_bits: image.layout().pointer_bits,
            most_symbolic_bytes: 0,
            world,
            bounds,
            // They are one block, which is copied when it grows.
            max_registers: bounds.max_memory.map_or(usize::MAX, |limit| {
                (limit / 4) as usize / size_of::<Value>()
            }),
            output: Output::default(),
            effort: Effort::FIRST,
            effort_set_at: 0,
            first_tries: FirstTries::default(),
            own_work: 0,
            profile: Profile::default(),
            ways: Vec::new(),
            switch_guards: FxHashMap::default(),
            memo: Memo::default(),
            uninitialised_words: FxHashMap::default(),
            recovered: FxHashSet::default(),
            raced_on: FxHashSet::default(),
            assumed: FxHashSet::default(),
            live_slots: FxHashMap::default(),
            is_looking_ahead: false,
            tier: Tier::default(),
        }
    }

    /// All its work so far, in about nanoseconds. Unlike time, it is the same in every run.
    #[inline]
    pub fn work(&self) -> u64 {
        self.own_work + self.terms.work() + self.solver.work_so_far()
    }

    /// Meters work that a caller does on the machine's states.
    #[inline]
    pub fn spend(&mut self, work: u64) {
        self.own_work += work;
    }

    pub fn take_profile(&mut self) -> Profile {
        std::mem::take(&mut self.profile)
    }

    /// For a hook that has caused forks, and must see them before it goes on.
    pub fn take_forks(&mut self) -> impl Iterator<Item = Box<State<'p>>> {
        self.output.forks.drain(..)
    }

    /// Those that were added since the last call, while the journal had a group open.
    pub fn take_constraints(&mut self) -> impl Iterator<Item = Constraint> {
        self.output.constraints.drain(..)
    }

    /// The instruction that the state stands at, unless that is a terminator, and its function.
    pub fn instruction(&self, state: &State<'p>) -> (Option<&'p Operation>, &'p Body) {
        let frame = state.frame();
        let (body, at) = (
            self.image.body_of(frame.code),
            frame.code.positions[frame.pc as usize],
        );
        let instruction = body.blocks[at.block].instructions.get(at.index as usize);
        (instruction.map(|instruction| &instruction.operation), body)
    }

    /// A value under the path's model.
    pub fn evaluate(&mut self, path: &Path, value: Value) -> Value {
        let Some(term) = value.term() else {
            return value;
        };
        let constant = self.solver.evaluate(&mut self.terms, path, term);
        self.value(constant)
    }

    /// Drops everything that names a term, so that unused terms can be reclaimed.
    pub fn forget_terms(&mut self) {
        self.switch_guards.clear();
        self.memo = Memo::default();
        self.uninitialised_words.clear();
        self.solver.forget();
    }

    /// Frees every term. No state may be left.
    pub fn reset_terms(&mut self) {
        self.own_work += self.terms.work();
        self.terms = self.solver.new_terms();
        self.forget_terms();
    }

    /// Ends a path that cannot be followed further.
    #[cold]
    pub(crate) fn lose(&self, state: &State<'p>, reason: GapReason, detail: &str) -> Halt {
        Halt::End(Ending::Gap(self.gap(state, reason, detail)))
    }

    /// Records that some inputs from here on will not be explored, though the state goes on.
    #[cold]
    pub(crate) fn note_gap(&mut self, state: &State<'p>, reason: GapReason, detail: &str) {
        let gap = self.gap(state, reason, detail);
        self.output.events.push(Event::Gap(gap));
    }

    pub fn gap(&self, state: &State<'p>, reason: GapReason, detail: &str) -> Box<Gap> {
        Box::new(Gap {
            reason,
            detail: detail.to_owned(),
            count: 1,
            place: self.image.place(state.user_site()),
        })
    }

    pub(crate) fn note(&mut self, note: Note) {
        self.output.events.push(Event::Note(Box::new(note)));
    }
}
