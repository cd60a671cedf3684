//! One path's whole state: its threads, its memory and its constraints.
//!
//! A fork clones it, which copies the live frames and shares the rest. Its terms belong to one
//! machine's store; `map_terms` is the one place that knows where they all are.

use lodestone_solver::{Path, Roots, Term, Transfer};
use triomphe::Arc;

use crate::assumptions::{Guess, OpenAssumption};
use crate::code::{Op, Site, Slot, Src};
use crate::coverage::{EdgeId, Trail};
use crate::decisions::Decisions;
use crate::memory::{Allocation, Memory};
use crate::seed::{Seed, SeedReader};
use crate::threads::Concurrency;
use crate::value::Value;
use crate::{Frame, Pending, Thread};

/// So many of the terms that the path has fixed are remembered.
const SETTLED_KEPT: usize = 8;

#[derive(Clone)]
pub struct State<'p> {
    /// The one that runs.
    pub thread: Thread<'p>,
    /// The other threads, and all that orders them.
    pub concurrency: Option<Box<Concurrency<'p>>>,
    pub memory: Memory<'p>,
    pub path: Path,
    pub trail: Trail,
    /// How many forks lie behind it.
    pub depth: u32,
    /// A hash of the sides that it took at those.
    pub lineage: u64,
    /// About how many paths it stands for. More than one, if a caller has made it from several states.
    pub weight: f64,
    /// The most values that the choices of short branches can have given a term, for each of those paths.
    pub variants: u32,
    /// At least so many instructions lie behind it. The C library's clocks advance by them.
    pub executed: u64,
    /// What leads to it. During its turn, and while it is in a group, the machine's journal has them.
    pub decisions: Decisions,
    /// What it waits for.
    pub pending: Option<Box<Pending>>,
    history: Arc<History>,
}

/// The parts of a state that few instructions change.
#[derive(Clone, Default)]
pub struct History {
    /// An input's ordinal is its index. There can be very many.
    pub inputs: Arc<Vec<Input>>,
    /// Conditions that a test should meet if it can.
    pub preferences: Vec<Term>,
    /// The latest terms that the path's constraints were found to fix, with their values.
    pub settled: Vec<(Term, u64)>,
    /// Untested edges that only some of its inputs took, each with a condition that leads over it.
    pub obligations: Vec<(EdgeId, Term)>,
    pub jump_points: Vec<JumpPoint>,
    pub jump_points_made: u32,
    /// The seeds that follow this path.
    pub(crate) seeds: Vec<Seed>,
    /// If only some bytes of the first seed are symbolic: the index of the input and the offset of each.
    pub(crate) symbolic_only: Option<std::sync::Arc<[(u32, u32)]>>,
    /// The capacities of its symbolic inputs, together.
    pub(crate) symbolic_bytes: u64,
    /// In a concrete run, where its inputs come from.
    pub(crate) given: Option<SeedReader>,
    /// Whether a concrete run has called `klee_is_symbolic`.
    pub has_asked_if_symbolic: bool,
    pub forking_is_off: bool,
    pub(crate) open_assumptions: Vec<OpenAssumption>,
    pub guesses: Vec<Guess>,
    /// Whether the program expects a signal, which is taken not to come. One of the guesses says so.
    pub(crate) expects_signal: bool,
    /// For some places where the path went on after a bug: the condition under which that has none.
    pub avoided: Vec<(Site, Term)>,
    /// Whether the state exists only to show that the check at which it stands can fail.
    pub(crate) is_only_failing: bool,
}

impl History {
    pub(crate) fn inputs_mut(&mut self) -> &mut Vec<Input> {
        Arc::make_mut(&mut self.inputs)
    }

    /// Gives an ordinal to an input whose bytes are kept elsewhere.
    pub(crate) fn reserve_input(&mut self, name: &str) -> usize {
        self.inputs_mut().push(Input {
            name: name.into(),
            bytes: InputBytes::Concrete([][..].into()),
            ty: None,
        });
        self.inputs.len() - 1
    }

    /// Whether one history can stand for both, once what was settled is reconciled.
    pub fn is_compatible(&self, other: &History) -> bool {
        (
            &self.inputs,
            &self.preferences,
            &self.jump_points,
            self.jump_points_made,
            self.forking_is_off,
            &self.open_assumptions,
            &self.guesses,
        ) == (
            &other.inputs,
            &other.preferences,
            &other.jump_points,
            other.jump_points_made,
            other.forking_is_off,
            &other.open_assumptions,
            &other.guesses,
        )
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Input {
    pub name: Arc<str>,
    pub bytes: InputBytes,
    /// Its type in the source, or that of its elements.
    pub ty: Option<lodestone_ir::TypeId>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum InputBytes {
    /// A test holds as many of the `capacity` bytes as `size` says.
    Symbolic {
        capacity: u32,
        size: Value,
    },
    Concrete(Arc<[u8]>),
}

/// What `setjmp` saved.
#[derive(Clone, PartialEq, Eq)]
pub struct JumpPoint {
    /// What the `jmp_buf` holds.
    pub token: u32,
    pub frame_count: u32,
    pub pc: u32,
    pub stack_depth: u32,
    pub registers: Vec<Value>,
}

impl JumpPoint {
    pub(crate) fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> JumpPoint {
        JumpPoint {
            registers: self.registers.iter().map(|it| it.map_terms(map)).collect(),
            ..*self
        }
    }
}

/// Replaces the terms of a state: with themselves to list them, or with another store's.
pub trait TermMap {
    fn term(&mut self, term: Term) -> Term;
    fn path(&mut self, path: &Path) -> Path;

    fn memory<'p>(&mut self, memory: &Memory<'p>) -> Memory<'p> {
        memory.map_terms(&mut |term| self.term(term))
    }
}

impl TermMap for Transfer<'_> {
    fn term(&mut self, term: Term) -> Term {
        Transfer::term(self, term)
    }

    fn path(&mut self, path: &Path) -> Path {
        Transfer::path(self, path)
    }
}

impl TermMap for Roots {
    fn term(&mut self, term: Term) -> Term {
        self.add(term);
        term
    }

    fn path(&mut self, path: &Path) -> Path {
        self.add_path(path);
        path.clone()
    }

    fn memory<'p>(&mut self, memory: &Memory<'p>) -> Memory<'p> {
        memory.add_terms_to(self);
        memory.clone()
    }
}

impl<'p> State<'p> {
    pub fn new(thread: Thread<'p>, memory: Memory<'p>) -> Self {
        State {
            thread,
            concurrency: None,
            memory,
            path: Path::default(),
            trail: Trail::default(),
            depth: 0,
            lineage: 0,
            weight: 1.0,
            variants: 1,
            executed: 0,
            decisions: Decisions::default(),
            pending: None,
            history: Arc::default(),
        }
    }

    #[inline]
    pub fn obligations(&self) -> &[(EdgeId, Term)] {
        &self.history.obligations
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread<'p>> {
        let others = self.concurrency.iter().flat_map(|it| it.suspended());
        std::iter::once(&self.thread).chain(others.map(|(_, thread)| thread))
    }

    /// The operation that it stands at.
    #[inline(always)]
    pub fn op(&self) -> &'p Op {
        let frame = self.frame();
        &frame.code.ops[frame.pc as usize]
    }

    /// Puts an object on the running thread's stack, unless that is full.
    pub fn push_object(&mut self, variable: u32, allocation: Allocation) -> Option<Value> {
        (self.memory).push(&mut self.thread.stack, variable, allocation)
    }

    #[inline]
    pub(crate) fn pop_objects(&mut self, depth: u32) {
        self.memory.pop_to(&mut self.thread.stack, depth);
    }

    /// The value of a term that the constraints were lately found to fix.
    #[inline]
    pub(crate) fn remembered(&self, term: Term) -> Option<u64> {
        let mut settled = self.history.settled.iter();
        (settled.find(|(settled, _)| *settled == term)).map(|&(_, bits)| bits)
    }

    /// The value, as a constant if it is remembered to be one.
    #[inline]
    pub(crate) fn known(&self, value: Value) -> Value {
        let bits = value.term().and_then(|term| self.remembered(term));
        bits.map_or(value, |bits| Value::pointer(bits, value.origin()))
    }

    pub(crate) fn remember(&mut self, term: Term, bits: u64) {
        let settled = &mut self.history_mut().settled;
        settled.truncate(SETTLED_KEPT - 1);
        settled.insert(0, (term, bits));
    }

    /// Whether some input is known to lead to it. Its model is then one.
    pub fn is_feasible(&self) -> bool {
        (self.pending.as_ref()).is_none_or(|pending| pending.condition.is_none())
    }

    /// Whether it runs on given inputs.
    pub fn is_concrete(&self) -> bool {
        self.history.given.is_some()
    }

    #[inline]
    pub fn follows_a_seed(&self) -> bool {
        !self.history.seeds.is_empty()
    }

    #[inline(always)]
    pub fn frame(&self) -> &Frame<'p> {
        self.thread.frames.last().expect("a state has a frame")
    }

    #[inline(always)]
    pub fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.thread.frames.last_mut().expect("a state has a frame")
    }

    #[inline(always)]
    pub fn slots(&self) -> &[Value] {
        &self.thread.registers[self.frame().base as usize..]
    }

    #[inline(always)]
    pub(crate) fn slots_mut(&mut self) -> &mut [Value] {
        let base = self.frame().base as usize;
        &mut self.thread.registers[base..]
    }

    #[inline(always)]
    pub fn read(&self, src: Src) -> Value {
        self.frame().code.read(self.slots(), src)
    }

    #[inline(always)]
    pub fn write(&mut self, slot: Slot, value: Value) {
        self.slots_mut()[slot.0 as usize] = value;
    }

    /// Notes that it is one successor of a fork.
    #[inline]
    pub(crate) fn take_side(&mut self, side: u64) {
        self.depth += 1;
        self.lineage = self.mark(side);
    }

    /// A number that depends on the lineage and on `what`. It is stored with tests, so it must not change.
    #[inline]
    pub fn mark(&self, what: u64) -> u64 {
        const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
        let mixed = self.lineage.wrapping_add(what + 1).wrapping_mul(ODD);
        (mixed ^ mixed >> 32).wrapping_mul(ODD).rotate_left(29)
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn history_mut(&mut self) -> &mut History {
        Arc::make_mut(&mut self.history)
    }

    /// A path whose model gives inputs that lead here: a seed's, if one does.
    pub fn model(&self) -> &Path {
        self.history
            .seeds
            .first()
            .map_or(&self.path, |seed| &seed.model)
    }

    /// The innermost operation in the user's code, or else the current one.
    pub fn user_site(&self) -> Site {
        self.thread.user_site()
    }

    /// Every field is named here and in `History::map_terms`, so that a new one cannot escape.
    pub fn map_terms(&self, map: &mut dyn TermMap) -> Self {
        let (path, memory) = (map.path(&self.path), map.memory(&self.memory));
        let map = &mut |term| map.term(term);
        State {
            thread: self.thread.map_terms(map),
            concurrency: (self.concurrency.as_ref()).map(|it| Box::new(it.map_terms(map))),
            memory,
            path,
            trail: self.trail.detached(),
            depth: self.depth,
            lineage: self.lineage,
            weight: self.weight,
            variants: self.variants,
            executed: self.executed,
            decisions: self.decisions.clone(),
            pending: (self.pending.as_ref()).map(|pending| Box::new(pending.map_terms(map))),
            history: Arc::new(self.history.map_terms(map)),
        }
    }
}

impl History {
    fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> History {
        let mut inputs = Vec::clone(&self.inputs);
        for input in &mut inputs {
            if let InputBytes::Symbolic { size, .. } = &mut input.bytes {
                *size = size.map_terms(map);
            }
        }
        History {
            inputs: Arc::new(inputs),
            preferences: self.preferences.iter().map(|&term| map(term)).collect(),
            settled: (self.settled.iter().map(|&(term, bits)| (map(term), bits))).collect(),
            obligations: (self
                .obligations
                .iter()
                .map(|&(edge, term)| (edge, map(term))))
            .collect(),
            jump_points: self
                .jump_points
                .iter()
                .map(|it| it.map_terms(map))
                .collect(),
            jump_points_made: self.jump_points_made,
            // A seed's model has values and no constraints, and so no terms.
            seeds: self.seeds.clone(),
            symbolic_only: self.symbolic_only.clone(),
            symbolic_bytes: self.symbolic_bytes,
            given: self.given.clone(),
            has_asked_if_symbolic: self.has_asked_if_symbolic,
            forking_is_off: self.forking_is_off,
            open_assumptions: self.open_assumptions.clone(),
            guesses: self.guesses.clone(),
            expects_signal: self.expects_signal,
            avoided: (self.avoided.iter().map(|&(site, term)| (site, map(term)))).collect(),
            is_only_failing: self.is_only_failing,
        }
    }
}
