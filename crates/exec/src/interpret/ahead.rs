//! Runs blocks ahead of a branch without forking, and then forks to where they lead.
//!
//! A block can run ahead if it only computes and loads, and nothing in it can fail on the path.

use lodestone_ir::Rule;
use lodestone_solver::Term;

use super::{Access, Verdict};
use crate::code::Op;
use crate::coverage::EdgeId;
use crate::memory::{Guard, Source};
use crate::pending::Entry;
use crate::value::{Form, Value};
use crate::{Machine, State, Step};

/// Where a block leads: each target with the condition for it, and its edge if it has one.
pub type Successors = smallvec::SmallVec<[(u32, Term, EdgeId); 2]>;

/// The inputs that reach a block by one way or by several.
#[derive(Clone)]
pub struct Way {
    pub guard: Term,
    pub pc: u32,
    /// Of the top frame.
    pub slots: Vec<Value>,
    /// How many sets of values its slots stand for.
    pub variants: u32,
    /// The edges on it that have no passing test, with a condition if only some of its inputs take one.
    pub edges: Vec<(EdgeId, Option<Term>)>,
}

/// Ways that have all of a path's inputs between them, and which of them it can take.
pub struct Ways {
    ways: Vec<Way>,
    guards: Vec<Term>,
    verdicts: Vec<Verdict>,
}

impl Ways {
    pub fn are_several(&self) -> bool {
        Verdict::feasible(&self.verdicts) > 1
    }
}

impl<'p> Machine<'p> {
    /// Runs the rest of the state's block. Only its slots and its place change, even if it gives `None`.
    pub fn run_block_ahead(&mut self, state: &mut State<'p>) -> Option<Successors> {
        let (code, always) = (state.frame().code, self.terms.boolean(true));
        loop {
            match code.ops[state.frame().pc as usize] {
                Op::Jump { target, cost } => {
                    self.counts.instructions += u64::from(cost);
                    return Some(smallvec::smallvec![(target, always, EdgeId::UNCOUNTED)]);
                }
                Op::Branch {
                    condition,
                    targets,
                    edge,
                    cost,
                } => {
                    let holds = self.term(state.read(condition), 1);
                    (self.terms.is_linear(holds) && !self.terms.has_uninitialised(holds))
                        .then_some(())?;
                    self.counts.instructions += u64::from(cost);
                    let sides = [
                        (targets[0], holds, edge),
                        (targets[1], self.terms.not(holds), edge.next()),
                    ];
                    let is_possible = |side: &(_, Term, _)| self.terms.as_u64(side.1) != Some(0);
                    return Some(sides.into_iter().filter(is_possible).collect());
                }
                Op::Load {
                    width: width @ ..=64,
                    low_bits,
                    dst,
                    address,
                } if width.is_multiple_of(8) => {
                    let value = self.load_ahead(state, state.read(address), width / 8, low_bits)?;
                    state.write(dst, value);
                    state.frame_mut().pc += 1;
                }
                Op::Check { ref check, .. }
                    if matches!(check.rule, Rule::ScopeBegins | Rule::ScopeEnds) =>
                {
                    return None;
                }
                ref op => self.try_compute(state, op).then_some(())?,
            }
        }
    }

    fn load_ahead(
        &mut self,
        state: &State<'p>,
        pointer: Value,
        length: u32,
        low_bits: u32,
    ) -> Option<Value> {
        if low_bits != 0 && self.is_aligned(pointer, low_bits).bits() != Some(1) {
            return None;
        } else if let Some(value) = state.memory.try_load(pointer, length) {
            return Some(value);
        }
        let object = state.memory.get(pointer.origin()).filter(|object| {
            object.guard == Guard::None
                && object.excess == 0
                && !matches!(object.source, Source::Undefined(_))
        })?;
        let access = Access::read(pointer, Value::concrete(length.into()));
        let (offset, is_inside) = self.offset_in(object.address, object.size(), access);
        match self.not(is_inside).form() {
            Form::Bits(0) => {}
            Form::Term(is_outside)
                if self.terms.is_linear(is_outside)
                    && !self.terms.has_uninitialised(is_outside) =>
            {
                matches!(self.ask(state, is_outside), Verdict::Infeasible).then_some(())?
            }
            _ => return None,
        }
        let offset = match offset.form() {
            Form::Bits(offset) => super::Offset::Known(offset as u32),
            Form::Term(offset) => self.small_window(state, access, offset)?,
        };
        Some(self.read(&object.contents, &offset, length))
    }

    /// The guards are exclusive and exhaustive.
    pub fn ask_ways(&mut self, state: &State<'p>, ways: Vec<Way>) -> Ways {
        let guards: Vec<Term> = ways.iter().map(|way| way.guard).collect();
        Ways {
            verdicts: self.ask_each(state, &guards),
            guards,
            ways,
        }
    }

    /// Takes the place of the branch at which the state stands.
    pub fn fork_ways(&mut self, state: &mut State<'p>, ways: Ways) -> Step {
        self.ways = ways.ways;
        let outcome = self.fork(state, &ways.guards, &ways.verdicts, |side| {
            Entry::Way(side as u32)
        });
        self.ways.clear();
        outcome.map(drop)
    }

    /// The state has the way's guard. An edge that only some of its inputs take is owed a test.
    pub(crate) fn enter_way(&mut self, state: &mut State<'p>, index: u32) {
        let (ways, edges) = (std::mem::take(&mut self.ways), &self.image.edges);
        let way = &ways[index as usize];
        state.go_to(way);
        state.variants = state.variants.saturating_mul(way.variants);
        for &(edge, condition) in &way.edges {
            let Some(condition) = condition else {
                edges.take(edge, &mut state.trail);
                continue;
            };
            match self.solve(state, condition) {
                Verdict::Infeasible => continue,
                Verdict::Feasible(_) => edges.mark_taken(edge),
                Verdict::Pending | Verdict::Unknown => {}
            }
            let owed = &mut state.history_mut().obligations;
            owed.retain(|&(edge, _)| !edges.is_tested(edge, true));
            match owed.iter_mut().find(|(other, _)| *other == edge) {
                Some((_, earlier)) => *earlier = self.terms.or(*earlier, condition),
                None => owed.push((edge, condition)),
            }
        }
        self.ways = ways;
    }
}

impl State<'_> {
    pub fn go_to(&mut self, way: &Way) {
        self.slots_mut().copy_from_slice(&way.slots);
        self.frame_mut().pc = way.pc;
    }
}
