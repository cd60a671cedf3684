//! The hooks of a fragment. Before the interpreter sees an operation, its lazy pointers are given
//! objects, its accesses are brought in bounds, and a call may be replaced by a stub.

use std::borrow::{Borrow, BorrowMut};

use lodestone_cases::{BugKind, Strategy};
use lodestone_exec::code::{Op, Site, Slot};
use lodestone_exec::value::{self, Value};
use lodestone_exec::{
    AccessKind, Effort, Ending, Event, Fault, Flow, Halt, Hooks, Limits, Machine, State, Step,
};
use lodestone_ir::{self as ir, BinaryOp, BlockId, Cursor, FunctionId, Point, Predicate, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Progressive;
use super::analysis::Analysis;
use super::lazy::{LazyObject, Use};
use super::stubs::StubbedCall;
use super::unknowns::{Regions, Word};
use crate::findings::make_clear;

/// The most marker paths and frames that a fragment may have.
pub const LONGEST_FRAGMENT: usize = 4_000;
const DEEPEST_FRAGMENT: usize = 200;

/// Of one fault in one job.
const MOST_IMPOSSIBLE_TRIES: u32 = 3;

/// A state, and what progressive execution knows about it.
#[derive(Clone)]
pub struct Walk<'p> {
    pub state: Box<State<'p>>,
    pub history: WalkHistory,
}

impl<'p> Borrow<State<'p>> for Walk<'p> {
    fn borrow(&self) -> &State<'p> {
        &self.state
    }
}

impl<'p> BorrowMut<State<'p>> for Walk<'p> {
    fn borrow_mut(&mut self) -> &mut State<'p> {
        &mut self.state
    }
}

impl<'p> Walk<'p> {
    /// A state that has forked from this one.
    fn sibling(&self, state: Box<State<'p>>) -> Self {
        Walk {
            state,
            history: self.history.clone(),
        }
    }
}

#[derive(Clone, Default)]
pub struct WalkHistory {
    pub cursors: Cursors,
    /// How many marker paths lie behind it.
    pub length: usize,
    pub bindings: Vec<(Word, Value)>,
    pub objects: Vec<LazyObject>,
    pub calls: Vec<std::rc::Rc<StubbedCall>>,
    /// How often it has taken another than the first of the alternatives of a guess.
    pub detours: u32,
    /// The alternative from which its next guess starts.
    pub alternative: usize,
}

impl WalkHistory {
    /// Its position among the lazy objects, if it is one.
    pub fn lazy_index(&self, origin: value::Origin) -> Option<usize> {
        self.objects.iter().position(|lazy| lazy.origin == origin)
    }

    pub fn lazy_object(&self, origin: value::Origin) -> Option<&LazyObject> {
        self.objects.iter().find(|lazy| lazy.origin == origin)
    }
}

/// Where each frame is on its marker path.
#[derive(Clone, Default)]
pub struct Cursors(Vec<Cursor>);

impl Cursors {
    pub fn of(&self, frame: usize) -> Cursor {
        self.0.get(frame).copied().unwrap_or_default()
    }

    /// Steps over a probe, and gives the path that ends there.
    pub fn pass(&mut self, analysis: &Analysis, state: &mut State, point: Point) -> Option<u32> {
        let top = state.thread.frames.len() - 1;
        if point == Point::Enter(BlockId::from_u32(0)) {
            self.0.truncate(top);
        }
        self.0.resize(top + 1, Cursor::default());
        state.frame_mut().pc += 1;
        let splitter = &analysis.of(state.frame().code.function).splitter;
        splitter.pass(&mut self.0[top], point)
    }
}

/// Where the walks of a job begin.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub function: FunctionId,
    pub block: BlockId,
    pub strategy: Strategy,
}

impl Origin {
    pub fn is_whole_program(&self, program: &ir::Program) -> bool {
        self.strategy == Strategy::Inputs && self.function == program.entry
    }

    pub fn runs_callees(&self) -> bool {
        self.strategy < Strategy::Stubs
    }

    /// With arbitrary locals nearly anything fails, which says nothing about the program.
    pub fn reports_bugs(&self) -> bool {
        self.strategy < Strategy::Internal
    }
}

/// The guesses that come first. Later attempts at a function vary them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tactics {
    /// How many elements a new object has before the one that is pointed to.
    pub lead: u32,
    /// Whether a pointer is rather into an object of its type than to a new one.
    pub shares: bool,
    /// Which of the values of a symbolic offset or length.
    pub first_value: usize,
}

/// A fault that all the inputs of a walk meet, if the search's guesses are right.
pub struct PossibleBug<'p> {
    pub kind: BugKind,
    pub site: Site,
    pub walk: Walk<'p>,
}

/// What the walks of one job share.
pub struct Exploration<'p> {
    shared: &'p Progressive<'p>,
    pub origin: Origin,
    tactics: Tactics,
    is_whole_program: bool,
    regions: Regions,
    tried_null: FxHashSet<Site>,
    /// How often each fault has needed a state that no code makes.
    impossible: FxHashMap<(BugKind, Site), u32>,
    /// Where the step under way loads a pointer to.
    loaded_pointer: Option<Slot>,
    /// What `advance` leaves for its caller.
    pub siblings: Vec<Walk<'p>>,
    pub with_null: Vec<Walk<'p>>,
    pub passed: Vec<u32>,
    pub possible_bugs: Vec<PossibleBug<'p>>,
}

/// An exploration together with a machine.
pub struct Explorer<'a, 'p> {
    pub shared: &'p Progressive<'p>,
    pub machine: &'a mut Machine<'p>,
    pub origin: Origin,
    pub tactics: Tactics,
    pub is_whole_program: bool,
    pub regions: &'a mut Regions,
    pub tried_null: &'a mut FxHashSet<Site>,
    pub with_null: &'a mut Vec<Walk<'p>>,
    siblings: &'a mut Vec<Walk<'p>>,
    loaded_pointer: &'a mut Option<Slot>,
}

impl<'p> Exploration<'p> {
    pub fn new(shared: &'p Progressive<'p>, origin: Origin, tactics: Tactics) -> Self {
        Exploration {
            shared,
            origin,
            tactics,
            is_whole_program: origin.is_whole_program(shared.analysis.program),
            regions: Regions::default(),
            tried_null: FxHashSet::default(),
            impossible: FxHashMap::default(),
            loaded_pointer: None,
            siblings: Vec::new(),
            with_null: Vec::new(),
            passed: Vec::new(),
            possible_bugs: Vec::new(),
        }
    }

    pub fn with<'a>(&'a mut self, machine: &'a mut Machine<'p>) -> Explorer<'a, 'p> {
        Explorer {
            shared: self.shared,
            machine,
            origin: self.origin,
            tactics: self.tactics,
            is_whole_program: self.is_whole_program,
            regions: &mut self.regions,
            tried_null: &mut self.tried_null,
            with_null: &mut self.with_null,
            siblings: &mut self.siblings,
            loaded_pointer: &mut self.loaded_pointer,
        }
    }

    /// Gives a walk its turn, and says whether it has ended.
    pub fn advance(
        &mut self,
        machine: &mut Machine<'p>,
        walk: &mut Walk<'p>,
        limits: Limits,
    ) -> bool {
        // Walks are never derived again, so their decisions need not pile up.
        (machine.journal, walk.state.decisions) = Default::default();
        let turn = machine.run(walk, limits, self);
        (self.siblings).extend(turn.forks.into_iter().map(|state| walk.sibling(state)));
        for event in turn.events {
            match event {
                Event::Failed(state, fault) | Event::Recovered(state, fault) => {
                    self.note_fault(machine, &walk.sibling(state), &fault)
                }
                // What a gap keeps from being covered is reported as not reached.
                Event::Gap(_) | Event::Note(_) | Event::Output(..) | Event::Target => {}
            }
        }
        if let Ending::Fault(fault) = &turn.ending {
            self.note_fault(machine, walk, fault);
        }
        turn.ending.is_final()
    }

    fn note_fault(&mut self, machine: &mut Machine<'p>, walk: &Walk<'p>, fault: &Fault) {
        if !self.origin.reports_bugs() || reads_unnamed_argument(walk, fault) {
            return;
        }
        let kind = fault.kind();
        for site in fault.sites(&walk.state) {
            let is_given_up = self.impossible.get(&(kind, site)) >= Some(&MOST_IMPOSSIBLE_TRIES);
            if !is_given_up && !(self.shared.tracker).has_fault(kind, site, self.is_whole_program) {
                let (mut walk, mut path) = (walk.clone(), walk.state.path.clone());
                machine.solver.limit_work(Some(Effort::FIRST.work()));
                make_clear(machine, &walk.state, &mut path, fault);
                machine.solver.lift_limits();
                walk.state.path = path;
                self.possible_bugs.push(PossibleBug { kind, site, walk });
            }
        }
    }

    /// Whether the program's own code can make a state that has the fault. The walk then has such a state.
    pub fn can_happen(&mut self, machine: &mut Machine<'p>, bug: &mut PossibleBug<'p>) -> bool {
        machine.solver.limit_work(Some(Effort::FIRST.work()));
        let can_happen = self.is_whole_program || self.with(machine).keep_possible(&mut bug.walk);
        machine.solver.lift_limits();
        *self.impossible.entry((bug.kind, bug.site)).or_default() += u32::from(!can_happen);
        can_happen
    }

    fn pass(&mut self, walk: &mut Walk<'p>, point: Point) -> Step<Flow> {
        let ended = (walk.history.cursors).pass(&self.shared.analysis, &mut walk.state, point);
        walk.history.length += usize::from(ended.is_some());
        self.passed.extend(ended);
        let is_too_long = walk.history.length > LONGEST_FRAGMENT
            || walk.state.thread.frames.len() > DEEPEST_FRAGMENT;
        match is_too_long && !self.is_whole_program {
            true => Err(Halt::DROPPED),
            false => Ok(Flow::Done),
        }
    }
}

/// A case gives a variadic function no unnamed arguments, and that is no fault of the program's.
fn reads_unnamed_argument(walk: &Walk, fault: &Fault) -> bool {
    let arguments =
        (walk.state.memory.stack_object(0)).filter(|_| walk.state.thread.frames[0].code.variadic);
    matches!((fault, arguments), (Fault::Memory(_, access), Some(object)) if access.pointer.origin() == object.origin)
}

impl<'p> Hooks<'p> for Exploration<'p> {
    type State = Walk<'p>;

    fn before_step(&mut self, machine: &mut Machine<'p>, walk: &mut Walk<'p>) -> Step<Flow> {
        self.loaded_pointer = None;
        match *walk.state.op() {
            Op::Probe(point) => self.pass(walk, point),
            _ if self.is_whole_program => Ok(Flow::Execute),
            _ => self.with(machine).prepare(walk),
        }
    }

    fn after_step(&mut self, machine: &mut Machine<'p>, walk: &mut Walk<'p>) -> bool {
        if let Some(slot) = self.loaded_pointer.take() {
            let pointer = self
                .with(machine)
                .recognise(walk, walk.state.read(slot.into()));
            walk.state.write(slot, pointer);
        }
        !self.siblings.is_empty()
    }
}

impl<'p> Explorer<'_, 'p> {
    /// Makes walks of the states that the interpreter has forked off.
    pub fn adopt_forks(&mut self, walk: &Walk<'p>) {
        (self.siblings).extend(self.machine.take_forks().map(|state| walk.sibling(state)));
    }

    /// For an operation of a fragment.
    fn prepare(&mut self, walk: &mut Walk<'p>) -> Step<Flow> {
        let op = walk.state.op();
        let word = self.machine.pointer_bits;
        match *op {
            // The end of a fragment is not that of the program, so nothing has leaked.
            Op::Return { .. } => return Err(Halt::End(Ending::Exited(Value::ZERO))),
            Op::Call(ref call) => return self.call(walk, call),
            Op::Load {
                width,
                dst,
                address,
                ..
            } => {
                let (load, body) = self.machine.instruction(&walk.state);
                let loaded = load.map(ir::Operation::destinations);
                let is_pointer =
                    matches!(loaded, Some(&[reg]) if body.registers[reg].ty == Type::Pointer);
                self.admit(
                    walk,
                    address,
                    width.div_ceil(8),
                    AccessKind::Read,
                    is_pointer,
                )?;
                *self.loaded_pointer = is_pointer.then_some(dst);
            }
            Op::Store { width, address, .. } => {
                self.admit(walk, address, width.div_ceil(8), AccessKind::Write, true)?;
            }
            Op::Offset { base, .. } | Op::Index { base, .. } => {
                self.point(walk, base, Use::Access)?;
            }
            Op::CopyMemory {
                to, from, length, ..
            } => self.admit_bulk(walk, to, Some(from), length)?,
            Op::FillMemory { to, length, .. } => self.admit_bulk(walk, to, None, length)?,
            Op::VaStart { list } => self.admit(walk, list, 32, AccessKind::Write, true)?,
            Op::Compare {
                predicate,
                width,
                lhs,
                rhs,
                ..
            } if width == word && !matches!(predicate, Predicate::Eq | Predicate::Ne) => {
                self.relate(walk, lhs, rhs)?;
            }
            Op::Binary {
                op: BinaryOp::Sub,
                width,
                lhs,
                rhs,
                ..
            } if width == word => {
                self.relate(walk, rhs, lhs)?;
            }
            _ => {}
        }
        Ok(Flow::Execute)
    }

    /// Makes a guess: the first of `count` alternatives that `attempt` can apply. A sibling will go
    /// on from the next. An attempt that fails leaves the walk as it was.
    pub fn guess<T>(
        &mut self,
        walk: &mut Walk<'p>,
        count: usize,
        mut attempt: impl FnMut(&mut Self, &mut Walk<'p>, usize) -> Step<Option<T>>,
    ) -> Step<Option<T>> {
        let first = std::mem::take(&mut walk.history.alternative);
        let mut sibling = (first + 1 < count).then(|| walk.clone());
        for alternative in first..count {
            if let Some(chosen) = attempt(self, walk, alternative)? {
                if let Some(mut sibling) = sibling.take().filter(|_| alternative + 1 < count) {
                    sibling.history.alternative = alternative + 1;
                    sibling.history.detours += 1;
                    self.siblings.push(sibling);
                }
                return Ok(Some(chosen));
            }
        }
        if first > 0 {
            Err(Halt::DROPPED)
        } else {
            Ok(None)
        }
    }

    /// Leaves out the inputs on which two pointer-wide values are not so related, and says whether
    /// any others exist.
    pub fn assume(
        &mut self,
        walk: &mut Walk<'p>,
        lhs: Value,
        predicate: Predicate,
        rhs: u64,
    ) -> Step<bool> {
        let bits = self.machine.pointer_bits;
        let holds = self
            .machine
            .compare(predicate, bits, lhs, Value::concrete(rhs));
        self.machine.restrict(&mut walk.state, holds)
    }
}
