//! Runs a walk from one fork to the next. Before the interpreter sees an operation, its lazy
//! pointers are given objects and its accesses are brought in bounds.

use lodestone_cases::{BugKind, Strategy};
use lodestone_ir::{self as ir, BinaryOp, BlockId, Cursor, FunctionId, Point, Predicate, Type};
use lodestone_solver::Path;

use super::Campaign;
use super::atlas::Atlas;
use super::lazy::{LazyObject, Use};
use super::stubs::StubbedCall;
use super::unknowns::{Regions, Word};
use crate::code::{Op, Site};
use crate::findings::{Diverted, Fault};
use crate::interpret::{AccessKind, End, Machine, Step};
use crate::state::State;
use crate::value::Value;

/// The most marker paths and frames that a fragment may have.
pub const LONGEST_FRAGMENT: usize = 4_000;
const DEEPEST_FRAGMENT: usize = 200;

/// A state, and what progressive execution knows about it.
#[derive(Clone)]
pub struct Walk<'p> {
    pub state: Box<State<'p>>,
    pub history: Itinerary,
}

#[derive(Clone, Default)]
pub struct Itinerary {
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

/// Where each frame is on its marker path.
#[derive(Clone, Default)]
pub struct Cursors(Vec<Cursor>);

impl Cursors {
    pub fn of(&self, frame: usize) -> Cursor {
        self.0.get(frame).copied().unwrap_or_default()
    }

    /// Steps over a probe, and gives the path that ends there.
    pub fn pass(&mut self, atlas: &Atlas, state: &mut State, point: Point) -> Option<u32> {
        let top = state.frames.len() - 1;
        if point == Point::Enter(BlockId::from_u32(0)) {
            self.0.truncate(top);
        }
        self.0.resize(top + 1, Cursor::default());
        state.frame_mut().pc += 1;
        let splitter = &atlas.chart(state.frame().code.function).splitter;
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

/// A fault that a walk can meet, on the inputs of this path.
pub struct Sighting {
    pub kind: BugKind,
    pub site: Site,
    pub path: Path,
}

pub struct Explorer<'a, 'p> {
    pub campaign: &'p Campaign<'p>,
    pub machine: &'a mut Machine<'p>,
    pub origin: Origin,
    pub tactics: Tactics,
    pub is_whole_program: bool,
    pub regions: Regions,
    /// What `advance` leaves for its caller.
    pub siblings: Vec<Walk<'p>>,
    pub with_null: Vec<Walk<'p>>,
    pub passed: Vec<u32>,
    pub sightings: Vec<Sighting>,
    pub tried_null: rustc_hash::FxHashSet<Site>,
    pub steps: u64,
}

impl<'p> State<'p> {
    pub(super) fn op(&self) -> &'p Op {
        let frame = self.frame();
        &frame.code.ops[frame.pc as usize]
    }
}

impl<'p> Explorer<'_, 'p> {
    /// Runs until the walk has forked or seen a fault, or for about `fuel` instructions.
    pub fn advance(&mut self, walk: &mut Walk<'p>, fuel: u64) -> Step {
        // Walks have no names, so their decisions need not pile up.
        self.machine.journal = Default::default();
        let deadline = self.machine.counts.instructions + fuel;
        while self.machine.run_concrete(&mut walk.state, deadline) {
            self.steps += 1;
            let site = walk.state.user_site();
            let outcome = self.step(walk);
            self.adopt_forks(walk);
            self.note_faults(walk, site);
            outcome?;
            if !(self.siblings.is_empty() && self.sightings.is_empty())
                || self.machine.counts.instructions >= deadline
            {
                break;
            }
        }
        Ok(())
    }

    /// Makes walks of the states that the interpreter has forked off.
    pub fn adopt_forks(&mut self, walk: &Walk<'p>) {
        self.siblings
            .extend(self.machine.spawned.drain(..).map(|state| Walk {
                state,
                history: walk.history.clone(),
            }));
    }

    fn note_faults(&mut self, walk: &Walk<'p>, site: Site) {
        while let Some(ending) = self.machine.diverted.as_mut().and_then(Vec::pop) {
            let Diverted::Fault(mut path, fault) = ending else {
                continue;
            };
            let kind = fault.kind();
            if self.origin.reports_bugs()
                && !self.reads_unnamed_argument(walk, &fault)
                && !self
                    .campaign
                    .board
                    .has_fault(kind, site, self.is_whole_program)
            {
                self.machine.make_clear(&walk.state, &mut path, &fault);
                self.sightings.push(Sighting { kind, site, path });
            }
        }
    }

    /// A case gives a variadic function no unnamed arguments, and that is no fault of the program's.
    fn reads_unnamed_argument(&self, walk: &Walk<'p>, fault: &Fault) -> bool {
        let arguments = walk
            .state
            .memory
            .stack_object(0)
            .filter(|_| walk.state.frames[0].code.variadic);
        matches!((fault, arguments), (Fault::Memory(_, access), Some(object)) if access.pointer.origin() == object.origin)
    }

    fn step(&mut self, walk: &mut Walk<'p>) -> Step {
        let op = walk.state.op();
        if let Op::Probe(point) = *op {
            let atlas = &self.campaign.atlas;
            let ended = walk.history.cursors.pass(atlas, &mut walk.state, point);
            walk.history.length += usize::from(ended.is_some());
            self.passed.extend(ended);
            let is_too_long = walk.history.length > LONGEST_FRAGMENT
                || walk.state.frames.len() > DEEPEST_FRAGMENT;
            return match is_too_long && !self.is_whole_program {
                true => Err(End::Over),
                false => Ok(()),
            };
        }
        if self.is_whole_program {
            return self.machine.step(&mut walk.state).map(drop);
        }
        let word = self.machine.pointer_bits;
        match *op {
            Op::Call(ref call) => return self.call(walk, call),
            Op::Load {
                width,
                dst,
                address,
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
                self.machine.step(&mut walk.state)?;
                if is_pointer {
                    let pointer = self.recognise(walk, walk.state.read(dst.into()));
                    walk.state.write(dst, pointer);
                }
                return Ok(());
            }
            Op::Store { width, address, .. } => {
                self.admit(walk, address, width.div_ceil(8), AccessKind::Write, true)?;
            }
            Op::Offset { base, .. } | Op::Index { base, .. } => {
                self.point(walk, base, Use::Access)?;
            }
            Op::CopyMemory { to, from, length } => self.admit_bulk(walk, to, Some(from), length)?,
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
        self.machine.step(&mut walk.state).map(drop)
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
        if first > 0 { Err(End::Over) } else { Ok(None) }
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
