//! Chooses the area for a region at a fork.
//!
//! A loop whose exits are merged comes first, the outermost before those inside it. Under `auto`, the
//! functions and loops in which paths only join come next.

use lodestone_exec::Machine;

use crate::boundary::Boundary;
use crate::plan::Area;
use crate::{Merge, MergeState, Merger, Plans};

/// How many calls a region may lie above the fork that opens it.
const MAX_CALLERS: usize = 4;

#[derive(Clone, Copy)]
struct Candidate<'p> {
    /// Of its frame.
    depth: usize,
    area: &'p Area,
    merges_exits: bool,
}

/// The best first. They follow from the state's place alone, so a number names one in a derivation too.
fn candidates<'a, 'p>(
    plans: &'p Plans<'p>,
    state: &'a MergeState<'p>,
    joins_widely: bool,
) -> impl Iterator<Item = Candidate<'p>> + use<'a, 'p> {
    let (frames, top) = (&state.thread.frames, state.thread.frames.len() - 1);
    let plan = move |depth: usize| plans.of(frames[depth].code);
    let block = move |depth: usize| frames[depth].code.block_at(frames[depth].pc);
    let loops = move |depth: usize| {
        (plan(depth).loops.iter()).filter(move |area| area.contains(block(depth)))
    };
    let candidate = |depth, merges_exits| {
        move |area| Candidate {
            depth,
            area,
            merges_exits,
        }
    };

    let plain_callees = (1..=top).rev().take_while(|&depth| plan(depth).is_plain);
    let merging = (top - plain_callees.take(MAX_CALLERS).count()..=top)
        .flat_map(move |depth| loops(depth).map(candidate(depth, true)));
    // The first frame is the start-up code, which never returns.
    let joining = ((top + 1).saturating_sub(MAX_CALLERS).max(1)..=top)
        .take_while(move |_| joins_widely)
        .flat_map(move |depth| {
            (plan(depth).whole.iter().chain(loops(depth))).map(candidate(depth, false))
        });
    merging.chain(joining)
}

impl<'p> Merger<'p> {
    /// The area for a region, with its number among the candidates. A derivation gives that number.
    pub(crate) fn area_to_merge(
        &mut self,
        machine: &Machine<'p>,
        state: &MergeState<'p>,
        recalled: Option<u64>,
    ) -> Option<(u64, Boundary<'p>)> {
        let (is_auto, frames) = (self.settings.mode == Merge::Auto, &state.thread.frames);
        let (is_twin, is_merged) = (state.twin_group().is_some(), state.has_merged_exits());
        // The checker's work would make every join look dear.
        let may_join = self.records.joins_pay(machine.work()) || self.settings.options.check;
        let records = &mut self.records;
        let mut is_in_loop = false;
        let mut candidates = (0..).zip(candidates(self.plans, state, is_auto && !is_merged));
        let (number, chosen) = candidates.find(|&(number, candidate)| {
            let id = (frames[candidate.depth].code.function, candidate.area.entry);
            is_in_loop |= candidate.merges_exits;
            match (recalled, candidate.area.kind) {
                (Some(recalled), _) => number == recalled,
                _ if candidate.merges_exits => !is_twin && records.allows_merge(id, is_merged),
                // A function takes in the loops that follow, so it waits until one has failed to merge.
                (_, kind) => {
                    may_join
                        && (is_twin || is_in_loop)
                        && !state.path.is_beyond_diagrams()
                        && records.allows_joins(id, kind)
                }
            }
        })?;
        let boundary = Boundary::Area {
            frame_count: chosen.depth + 1,
            code: frames[chosen.depth].code,
            area: chosen.area,
            merges_exits: chosen.merges_exits,
            has_inner: chosen.merges_exits
                && candidates.next().is_some_and(|(_, next)| next.merges_exits),
        };
        (recalled.is_some() || state.may_merge()).then_some((number, boundary))
    }
}
