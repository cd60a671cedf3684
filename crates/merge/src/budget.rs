//! How large and how slow a region may grow. Work is in about nanoseconds.

use std::ops::RangeInclusive;

use lodestone_exec::Effort;

use crate::Merge;
use crate::boundary::Boundary;
use crate::region::Region;

pub const MAX_NODES: usize = 50_000;
pub const MAX_INSTRUCTIONS: u64 = 5_000_000;

/// Finding patterns takes time and memory for each condition on the way to each state that has left the
/// loop, which is quadratic in its iterations. So a long loop is merged in pieces of this many conditions.
pub const MAX_CONDITIONS_BEHIND_ARRIVALS: usize = 1 << 21;

/// About what merging will take for each of those.
pub const WORK_TO_MERGE_A_CONDITION: u64 = 100;

/// The machine's other states wait meanwhile.
const MAX_WORK_UNDER_AUTO: RangeInclusive<u64> = 40_000_000..=500_000_000;
const MAX_WORK: u64 = 10_000_000_000;

/// To cut such a region short would multiply the merged states.
const LEAST_WORK_WHEN_MERGED: u64 = 1_500_000_000;

/// Within those bounds a region under `auto` gets this part of the work before it, so a short run is not held up for long.
const EARLIER_WORK_PER_REGION: u64 = 8;

/// A pending state leaves its region, and the modes other than `auto` are to merge all that they can.
const QUERY_WORK_UNLESS_AUTO: u64 = 1_000_000_000;

/// A loop whose paths repeat has few states under way at once, however long it runs. So a wide tree
/// is given up early where there is something better to try.
const MAX_RUNNING: usize = 1024;
const MAX_RUNNING_WITH_ALTERNATIVE: usize = 48;

pub struct Budget {
    /// States under way at once.
    pub running: usize,
    pub work: u64,
    pub work_when_losing: u64,
    /// For merging the states that have left it.
    pub work_to_merge: u64,
    /// For each query.
    pub least_effort: Effort,
}

impl Budget {
    /// Under `auto`, a path that has merged already goes on nearly as it would under `quantified`, unless
    /// its twins are more likely to end first.
    pub fn of(region: &Region, mode: Merge) -> Budget {
        let (is_auto, is_merged) = (mode == Merge::Auto, region.root.has_merged_exits());
        let running = match region.boundary {
            Boundary::Area {
                merges_exits: true,
                has_inner,
                ..
            } if has_inner || (is_auto && !is_merged) => MAX_RUNNING_WITH_ALTERNATIVE,
            _ => MAX_RUNNING,
        };
        let (least, most) = MAX_WORK_UNDER_AUTO.into_inner();
        let share = region.work_at_start / EARLIER_WORK_PER_REGION;
        let (work, least_effort) = match is_auto {
            true if is_merged => (
                region.work_at_start.max(LEAST_WORK_WHEN_MERGED),
                Effort::LEAST,
            ),
            true => (share.clamp(least, most), Effort::LEAST),
            false => (MAX_WORK, Effort::allowing(QUERY_WORK_UNLESS_AUTO)),
        };
        Budget {
            running,
            work,
            work_when_losing: least,
            work_to_merge: work.max(most),
            least_effort,
        }
    }
}
