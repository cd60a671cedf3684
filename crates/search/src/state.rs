//! One path's whole state: its call stack, its memory and its constraints.
//!
//! A fork clones it, which copies the live frames and shares the rest. Its terms belong to one
//! worker's store; `map_terms` is the one place that knows where they all are.

use lodestone_solver::{Path, Term};
use triomphe::Arc;

use crate::code::{Code, Site, Slot, Src};
use crate::coverage::{EdgeId, Trail};
use crate::decisions::Decisions;
use crate::memory::Memory;
use crate::merge::{Account, NodeId};
use crate::value::Value;

#[derive(Clone)]
pub struct State<'p> {
    /// Never empty. A caller's `pc` stays on its call.
    pub frames: Vec<Frame<'p>>,
    /// The slots of all frames, ending with the top one's.
    pub registers: Vec<Value>,
    pub memory: Memory<'p>,
    pub path: Path,
    pub trail: Trail,
    /// How many forks lie behind it.
    pub depth: u32,
    /// A hash of the sides that it took at those.
    pub lineage: u64,
    /// Its place in the tree of the open region.
    pub node: NodeId,
    /// About how many paths it stands for.
    pub weight: f64,
    /// The innermost merge behind it that may yet be called off.
    pub account: Option<std::sync::Arc<Account<'p>>>,
    /// For a scout, which never merges or leaves its worker, the number of its party.
    pub scouts_for: Option<u32>,
    /// What leads to it. During its turn, and in a region, the worker's journal has them.
    pub decisions: Decisions,
    /// How often its limit for one query has been raised.
    pub patience: u8,
    history: Arc<History>,
}

#[derive(Clone, Copy)]
pub struct Frame<'p> {
    pub code: &'p Code,
    pub pc: u32,
    /// Where its slots start.
    pub base: u32,
    /// How many stack objects there were before it. In a variadic function the next holds the
    /// unnamed arguments.
    pub stack_depth: u32,
    pub has_jump_points: bool,
}

/// The parts of a state that few instructions change.
#[derive(Clone, Default)]
pub struct History {
    /// An input's ordinal is its index.
    pub inputs: Vec<Input>,
    /// Conditions that a test should meet if it can.
    pub preferences: Vec<Term>,
    /// The latest terms that the path's constraints were found to fix, with their values.
    pub settled: Vec<(Term, u64)>,
    pub jump_points: Vec<JumpPoint>,
    pub jump_points_made: u32,
    /// The seed tests that follow this path.
    pub seeds: Vec<Seed>,
    pub forking_is_off: bool,
    /// How many merge counters the path has.
    pub counters: u32,
    /// Untested edges that only some of the merged paths took, each with a condition that leads over it.
    pub obligations: Vec<(EdgeId, Term)>,
}

impl History {
    /// Whether one history can stand for both, once what was settled or is owed is reconciled.
    pub fn is_compatible(&self, other: &History) -> bool {
        (
            &self.inputs,
            &self.preferences,
            &self.jump_points,
            self.jump_points_made,
            self.forking_is_off,
        ) == (
            &other.inputs,
            &other.preferences,
            &other.jump_points,
            other.jump_points_made,
            other.forking_is_off,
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

#[derive(Clone)]
pub struct Seed {
    /// Its index among the options' seed tests.
    pub test: usize,
    /// Those of its inputs that the path has used.
    pub used: Vec<usize>,
    /// A path without constraints, whose model is the seed.
    pub model: Path,
}

impl PartialEq for Frame<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.site(), self.base, self.stack_depth) == (other.site(), other.base, other.stack_depth)
    }
}

impl Frame<'_> {
    pub fn site(&self) -> Site {
        Site {
            function: self.code.function,
            pc: self.pc,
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

impl<'p> State<'p> {
    /// A state that is about to run `code`, all of whose slots hold zero.
    pub fn new(code: &'p Code, memory: Memory<'p>) -> Self {
        State {
            frames: vec![Frame {
                code,
                pc: 0,
                base: 0,
                stack_depth: 0,
                has_jump_points: false,
            }],
            registers: vec![Value::ZERO; code.frame_size as usize],
            memory,
            path: Path::default(),
            trail: Trail::default(),
            depth: 0,
            lineage: 0,
            node: NodeId::ROOT,
            weight: 1.0,
            account: None,
            scouts_for: None,
            decisions: Decisions::default(),
            patience: 0,
            history: Arc::default(),
        }
    }

    #[inline(always)]
    pub fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("a state has a frame")
    }

    #[inline(always)]
    pub fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("a state has a frame")
    }

    #[inline(always)]
    pub fn slots(&self) -> &[Value] {
        &self.registers[self.frame().base as usize..]
    }

    #[inline(always)]
    pub fn slots_mut(&mut self) -> &mut [Value] {
        let base = self.frame().base as usize;
        &mut self.registers[base..]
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
    pub fn take_side(&mut self, index: usize) {
        self.depth += 1;
        self.lineage = self.mark(index as u64);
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
        let user_frame = self
            .frames
            .iter()
            .rfind(|frame| frame.code.owner == lodestone_ir::Owner::User);
        user_frame.unwrap_or(self.frame()).site()
    }

    pub fn map_terms(&self, map: &mut dyn TermMap) -> Self {
        let mut history = History::clone(&self.history);
        for seed in &mut history.seeds {
            seed.model = map.path(&seed.model);
        }
        let (path, memory) = (map.path(&self.path), map.memory(&self.memory));
        let map = &mut |term| map.term(term);
        for input in &mut history.inputs {
            if let InputBytes::Symbolic { size, .. } = &mut input.bytes {
                *size = size.map_terms(map);
            }
        }
        for term in history
            .preferences
            .iter_mut()
            .chain(history.settled.iter_mut().map(|(term, _)| term))
            .chain(history.obligations.iter_mut().map(|(_, term)| term))
        {
            *term = map(*term);
        }
        for value in history
            .jump_points
            .iter_mut()
            .flat_map(|point| &mut point.registers)
        {
            *value = value.map_terms(map);
        }
        State {
            frames: self.frames.clone(),
            registers: self
                .registers
                .iter()
                .map(|value| value.map_terms(map))
                .collect(),
            memory,
            path,
            trail: self.trail.detached(),
            account: self.account.clone(),
            decisions: self.decisions.clone(),
            history: Arc::new(history),
            ..*self
        }
    }
}
