//! Where a region ends, where a state stands in it, and which of its states runs next.

use lodestone_exec::Machine;
use lodestone_exec::code::Code;
use lodestone_ir::FunctionId;
use smallvec::SmallVec;

use crate::plan::{Area, Hot, Kind};
use crate::{LoopId, MergeState, Plans};

#[derive(Clone, Copy)]
pub enum Boundary<'p> {
    Area {
        frame_count: usize,
        code: &'p Code,
        area: &'p Area,
        /// Whether the paths that leave it are merged, whatever their values. Otherwise paths only join.
        merges_exits: bool,
        /// Whether a loop inside this one could be a region instead.
        has_inner: bool,
    },
    /// From `klee_open_merge` to the matching `klee_close_merge`.
    ByHand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whereabouts {
    Inside,
    Arrived,
    Astray,
}

/// The least goes first. It has the state's place in each frame, so paths wait for each other at joins,
/// and then how far its loop has come, so that one which takes long strides waits for the others.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence(SmallVec<[(FunctionId, u32, u32); 3]>, u64);

impl<'p> Boundary<'p> {
    /// Of its area.
    pub fn id(&self) -> Option<LoopId> {
        match self {
            Boundary::Area { code, area, .. } => Some((code.function, area.entry)),
            Boundary::ByHand => None,
        }
    }

    /// The frames below this one do not run while it is open.
    pub fn depth(&self) -> usize {
        match self {
            Boundary::Area { frame_count, .. } => frame_count - 1,
            Boundary::ByHand => 0,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        match self {
            Boundary::Area { area, .. } => Some(area.kind),
            Boundary::ByHand => None,
        }
    }

    pub fn merges_exits(&self) -> bool {
        !matches!(
            self,
            Boundary::Area {
                merges_exits: false,
                ..
            }
        )
    }

    pub fn whereabouts(&self, state: &MergeState<'p>) -> Whereabouts {
        if state.pending.is_some() || state.concurrency.is_some() {
            return Whereabouts::Astray;
        }
        let Boundary::Area {
            frame_count,
            code,
            area,
            ..
        } = *self
        else {
            return Whereabouts::Inside;
        };
        let frames = &state.thread.frames;
        let Some(frame) =
            (frames.get(frame_count - 1)).filter(|frame| std::ptr::eq(frame.code, code))
        else {
            return Whereabouts::Astray;
        };
        let is_at_start = frames.len() == frame_count && code.starts_block(frame.pc);
        match (area.contains(code.block_at(frame.pc)), is_at_start) {
            (true, _) => Whereabouts::Inside,
            (false, true) => Whereabouts::Arrived,
            (false, false) => Whereabouts::Astray,
        }
    }

    /// What is hot for a state that stands at a join.
    pub fn hot(&self, plans: &'p Plans<'p>, state: &MergeState<'p>) -> Option<&'p Hot> {
        let Boundary::Area {
            frame_count, area, ..
        } = *self
        else {
            return None;
        };
        let frame = state.frame();
        let is_in_loop = area.kind == Kind::Loop
            && state.thread.frames.len() == frame_count
            && area.contains(frame.code.block_at(frame.pc));
        Some(plans.of(frame.code).hot(is_in_loop.then_some(area)))
    }

    /// Whether the state is about to begin an iteration of the region's own loop.
    pub fn is_at_header(&self, state: &MergeState<'p>) -> bool {
        matches!(*self, Boundary::Area { frame_count, code, area, .. }
            if area.kind == Kind::Loop
                && state.thread.frames.len() == frame_count
                && state.frame().pc == code.block_starts[area.entry])
    }

    /// For a state that has not gone astray.
    pub fn precedence(
        &self,
        machine: &mut Machine<'p>,
        plans: &'p Plans<'p>,
        root: &MergeState<'p>,
        state: &MergeState<'p>,
    ) -> Precedence {
        let mut precedence = Precedence(SmallVec::new(), 0);
        let Boundary::Area {
            frame_count,
            code,
            area,
            ..
        } = *self
        else {
            return precedence;
        };
        let frames = &state.thread.frames[frame_count - 1..];
        for (depth, frame) in (1..).zip(frames) {
            let (function, order) = (frame.code.function, &plans.of(frame.code).order);
            let block = frame.code.block_at(frame.pc);
            let is_at_start = depth == frames.len() && frame.code.starts_block(frame.pc);
            precedence.0.push(match is_at_start {
                true => (function, order.at_start(block), 0),
                false => (function, order.within(block), frame.pc + 1),
            });
        }
        if self.is_at_header(state) {
            let positions = &plans.of(code).hot(Some(area)).positions;
            let (base, terms) = (frames[0].base as usize, &mut machine.terms);
            let live = code.liveness.at_start(area.entry);
            let distances = live.filter(|&reg| positions[reg]).filter_map(|reg| {
                let [now, then] =
                    [state, root].map(|it| it.thread.registers[base + code.slots[reg].0 as usize]);
                match (now.term(), then.term()) {
                    (Some(now), Some(then)) if terms.width(now) == terms.width(then) => {
                        let differences = [terms.sub(now, then), terms.sub(then, now)];
                        differences
                            .into_iter()
                            .filter_map(|it| terms.as_u64(it))
                            .min()
                    }
                    _ => Some(now.bits()?.abs_diff(then.bits()?)),
                }
            });
            precedence.1 = distances.max().unwrap_or(0);
        }
        precedence
    }
}

/// Whether the state stands at the start of a block where paths meet.
pub fn is_at_join(plans: &Plans, state: &MergeState) -> bool {
    let frame = state.frame();
    frame.code.starts_block(frame.pc) && plans.of(frame.code).is_join[frame.code.block_at(frame.pc)]
}
