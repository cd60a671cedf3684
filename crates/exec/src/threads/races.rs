//! Finds two accesses to one byte, of which one writes and neither happens before the other.

use lodestone_cases::{BugKind, GapReason, Topic};
use lodestone_ir::{BinaryOp, FunctionId, Owner, Predicate};
use triomphe::Arc;

use super::shadow::{Kind, Record};
use crate::code::Site;
use crate::interpret::{Offset, Verdict};
use crate::memory::Source;
use crate::value::{Origin, Segment, Value};
use crate::{Fault, Machine, State};

/// A thread or a handler, at a place.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub thread: usize,
    /// If it is one.
    pub handler: Option<FunctionId>,
    pub site: Site,
}

#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub object: Origin,
    /// The first byte that both may touch.
    offset: u32,
    /// Each with what it does, such as "write".
    pub earlier: (Party, &'static str),
    pub later: (Party, &'static str),
}

const WRITE: Kind = Kind {
    writes: true,
    is_atomic: false,
};

/// In about nanoseconds.
const WORK_PER_RECORD: u64 = 20;

impl Kind {
    fn noun(self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }
}

impl State<'_> {
    pub fn party(&self, thread: usize, site: Site) -> Party {
        let task = self.concurrency.as_ref().map(|it| &it.tasks[thread]);
        Party {
            thread,
            handler: task.filter(|it| it.is_handler).map(|it| it.entry.0),
            site,
        }
    }

    fn record(&self, range: std::ops::Range<u32>, exactly: Option<[Value; 2]>) -> Record {
        let threads = self.tasks();
        Record {
            range,
            epoch: threads.clocks.threads[threads.running]
                .now
                .at(threads.running),
            site: self.user_site(),
            exactly,
        }
    }

    /// The earlier accesses that would race with one of the running thread's, if their bytes met.
    fn unordered(&self, origin: Origin, kind: Kind, record: &Record) -> Vec<(usize, Kind, Record)> {
        let threads = self.tasks();
        let now = &threads.clocks.threads[threads.running].now;
        let lanes = threads.shadows.of(origin).iter();
        let mut found = Vec::new();
        for lane in lanes.filter(|lane| lane.kind.conflicts_with(kind)) {
            let later = lane
                .overlapping(&record.range)
                .filter(|it| it.epoch > now.at(lane.thread));
            found.extend(later.map(|it| (lane.thread, lane.kind, it.clone())));
        }
        found
    }

    fn add_record(&mut self, origin: Origin, kind: Kind, record: Record) {
        let threads = self.tasks_mut();
        let now = &threads.clocks.threads[threads.running].now;
        let (lanes, own) = threads.shadows.with_lane(origin, threads.running, kind);
        if record.exactly.is_none() {
            // Whatever races with these races with this one too.
            for lane in lanes.iter_mut().filter(|it| {
                (it.kind.is_atomic || !kind.is_atomic) && (kind.writes || !it.kind.writes)
            }) {
                if lane
                    .overlapping(&record.range)
                    .all(|it| it.epoch <= now.at(lane.thread))
                {
                    lane.clear(&record.range);
                }
            }
        }
        lanes[own].add(record);
    }
}

impl<'p> Machine<'p> {
    /// A library guards its own data, and its calls are taken to be atomic.
    fn is_watched(&self, state: &State<'p>, origin: Origin) -> bool {
        let Some(object) = state.memory.get(origin) else {
            return false;
        };
        match object.source {
            _ if origin.segment() == Some(Segment::Constant) => false,
            Source::Global(global) => self.image.program.globals[global].owner != Owner::Runtime,
            _ => !object.is_internal || state.frame().code.owner != Owner::Runtime,
        }
    }

    pub(super) fn watch(
        &mut self,
        state: &mut State<'p>,
        origin: Origin,
        offset: &Offset,
        length: Value,
        kind: Kind,
    ) {
        if length == Value::ZERO || !self.is_watched(state, origin) {
            return;
        }
        let capacity = state.memory.get(origin).map_or(0, |object| object.capacity);
        let record = match (offset, length.bits()) {
            (&Offset::Known(start), Some(length)) => {
                state.record(start..start + length as u32, None)
            }
            (&Offset::Known(start), None) => state.record(
                start..capacity,
                Some([Value::concrete(start.into()), length]),
            ),
            (Offset::Unknown(index), _) => {
                let start = self
                    .value(index.offset)
                    .resize(&mut self.terms, 32, self.pointer_bits);
                state.record(index.window.start..capacity, Some([start, length]))
            }
        };
        self.report_races(state, origin, kind, &record, kind.noun());
        state.add_record(origin, kind, record);
    }

    /// For a block that is about to be freed.
    pub(crate) fn watch_free(&mut self, state: &mut State<'p>, block: Origin) {
        if state.is_threaded() && self.is_watched(state, block) {
            self.report_races(
                state,
                block,
                WRITE,
                &state.record(0..u32::MAX, None),
                "free",
            );
        }
    }

    /// For the store of a value that was computed from a volatile load of the same object. A write that has
    /// come between the two is lost.
    pub(super) fn watch_update(
        &mut self,
        state: &mut State<'p>,
        origin: Origin,
        range: std::ops::Range<u32>,
    ) {
        let read = Kind {
            writes: false,
            is_atomic: false,
        };
        self.report_races(state, origin, read, &state.record(range, None), "update");
    }

    fn report_races(
        &mut self,
        state: &mut State<'p>,
        object: Origin,
        kind: Kind,
        record: &Record,
        noun: &'static str,
    ) {
        for (thread, other_kind, other) in state.unordered(object, kind, record) {
            let race = Race {
                object,
                offset: record.range.start.max(other.range.start),
                earlier: (state.party(thread, other.site), other_kind.noun()),
                later: (state.party(state.running_thread(), record.site), noun),
            };
            let meet = self.bytes_meet(record, &other);
            self.report_race(state, race, meet);
        }
    }

    fn bytes_meet(&mut self, one: &Record, other: &Record) -> Value {
        let bits = self.pointer_bits;
        let [[a, a_end], [b, b_end]] = [one, other].map(|record| match record.exactly {
            Some([start, length]) => [start, self.binary(BinaryOp::Add, bits, start, length)],
            None => [record.range.start, record.range.end].map(|it| Value::concrete(it.into())),
        });
        let pairs = [(a, b_end), (b, a_end), (a, a_end), (b, b_end)];
        pairs
            .into_iter()
            .fold(Value::concrete(1), |all, (start, end)| {
                let is_before = self.compare(Predicate::Ult, bits, start, end);
                self.binary(BinaryOp::And, 1, all, is_before)
            })
    }

    /// The path goes on, so nothing here is a decision.
    fn report_race(&mut self, state: &State<'p>, race: Race, condition: Value) {
        let is_known = self
            .recovered
            .contains(&(BugKind::DataRace, race.later.0.site))
            || self.raced_on.contains(&(race.object, race.offset));
        if is_known || condition == Value::ZERO || self.journal.is_deriving() {
            return;
        }
        let condition = self.term(condition, 1);
        self.solver.lift_limits();
        self.solver.limit_queries(Some(crate::Effort::LONG.work()));
        let verdict = self.solve(state, condition);
        self.set_effort(self.effort);
        match verdict {
            Verdict::Infeasible => {}
            Verdict::Feasible(witness) => {
                self.assume_order(state, "a data race, whose accesses are taken in one order");
                if self.image.checks.has(BugKind::DataRace) {
                    // The origins of other objects are used again, on this path and on others.
                    if race.object.segment() == Some(Segment::Global) {
                        self.raced_on.insert((race.object, race.offset));
                    }
                    self.recover(
                        state,
                        Some((condition, &witness)),
                        Fault::Race(Box::new(race)),
                    )
                }
            }
            Verdict::Pending | Verdict::Unknown => {
                self.note_gap(state, GapReason::SolverUnknown, "whether two accesses race")
            }
        }
    }

    pub(super) fn assume_order(&mut self, state: &State<'p>, what: &str) {
        if self.world.outside.watches(Topic::Orderings) {
            self.assume_here(state, &Topic::Orderings.detail(what));
        }
    }

    /// For state of the C library whose use is no operation, such as that of `rand`. The path has threads.
    pub(crate) fn expect_order(
        &mut self,
        state: &mut State<'p>,
        object: Value,
        writes: bool,
        what: &str,
    ) {
        let Some(found) = state.memory.get(object.origin()) else {
            return;
        };
        let start = object
            .bits()
            .unwrap_or_default()
            .wrapping_sub(found.address) as u32;
        let (kind, record) = (
            Kind { writes, ..WRITE },
            state.record(start..start.saturating_add(1), None),
        );
        if !state.unordered(object.origin(), kind, &record).is_empty() {
            self.assume_order(state, what);
        }
        state.add_record(object.origin(), kind, record);
    }

    /// Drops the accesses that no thread can race with any more, and the clocks of objects that are gone.
    pub(super) fn forget_ordered_accesses(&mut self, state: &mut State<'p>) {
        let threads = state.tasks();
        let now = &threads.clocks.threads[threads.running].now;
        let mut floors = vec![None; threads.tasks.len()];
        for (origin, lane) in threads.shadows.iter() {
            self.spend(WORK_PER_RECORD * lane.records().count() as u64);
            floors[lane.thread].get_or_insert_with(|| {
                let others = threads.live().filter(|&other| other != lane.thread);
                others
                    .map(|it| threads.clocks.threads[it].now.at(lane.thread))
                    .min()
                    .unwrap_or(u32::MAX)
            });
            // The running thread has returned from the function that had this variable.
            let has_ended =
                origin.segment() == Some(Segment::Stack) && state.memory.get(origin).is_none();
            if has_ended
                && let Some(last) = lane.records().find(|it| it.epoch > now.at(lane.thread))
            {
                let race = Race {
                    object: origin,
                    offset: last.range.start,
                    earlier: (state.party(lane.thread, last.site), lane.kind.noun()),
                    later: (
                        state.party(threads.running, state.user_site()),
                        "end of a variable's life",
                    ),
                };
                self.report_race(state, race, Value::concrete(1));
            }
        }
        let (memory, threads) = (
            &state.memory,
            state.concurrency.as_mut().expect("it has threads"),
        );
        (threads.shadows).retain(|origin, thread, epoch| {
            Some(epoch) > floors[thread] && memory.get(origin).is_some()
        });
        let is_gone = |origin: Origin| origin.segment().is_some() && memory.get(origin).is_none();
        if threads.clocks.objects.keys().any(|key| is_gone(key.0)) {
            Arc::make_mut(&mut threads.clocks.objects).retain(|key, _| !is_gone(key.0));
        }
    }
}
