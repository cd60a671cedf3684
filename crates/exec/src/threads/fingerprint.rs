//! A digest of all that a state's future depends on, so that the search can tell when it has been there before.
//!
//! Left out are the names of its inputs, the constraints on inputs that it no longer holds, dead registers, and the
//! counters from which later objects get their addresses. Clocks count only by which accesses they have reached.

use std::rc::Rc;

use lodestone_solver::{Naming, Term, digest};
use triomphe::Arc;

use super::clock::Vector;
use super::{Concurrency, Manner};
use crate::code::Slot;
use crate::state::JumpPoint;
use crate::value::Value;
use crate::{Frame, Machine, State, Thread};

/// In about nanoseconds.
const WORK_PER_FINGERPRINT: u64 = 3000;
const WORK_PER_PART: u64 = 50;

/// A state's values and terms, in a fixed order.
#[derive(Default)]
struct Parts {
    plain: Vec<u64>,
    terms: Vec<Term>,
}

impl Parts {
    fn add(&mut self, value: Value) {
        let shape = value.map_terms(&mut |term| {
            self.terms.push(term);
            Term::from_bits(1)
        });
        self.plain.extend(shape.to_words());
    }
}

impl<'p> Machine<'p> {
    /// For a state that has come to a choice. `None` if it cannot be compared with others.
    pub fn fingerprint(&mut self, state: &mut State<'p>) -> Option<u128> {
        let mut parts = Parts::default();
        let threads = state.concurrency.as_mut()?;
        let memory = Arc::make_mut(threads.digest.get_or_insert_default());
        let memory = memory.update(&state.memory, |term| parts.terms.push(term));

        let threads = state.tasks();
        for (number, task) in threads.tasks.iter().enumerate() {
            parts.plain.push(number as u64);
            match (task.next.map(|next| next.manner), &task.calls) {
                (None, _) => {}
                (Some(Manner::Start), _) => {
                    parts.plain.push(task.entry.0.as_u32().into());
                    parts.add(task.entry.1);
                }
                (_, Some((calls, points))) => self.add_calls(&mut parts, calls, points),
                (_, None) => {
                    self.add_calls(&mut parts, &state.thread, &state.history().jump_points)
                }
            }
            parts.plain.push(u64::MAX);
        }
        let order = order_digest(threads, self.image.has_weak_atomics(), &mut parts);

        let mut naming = Naming::new(&self.terms);
        let terms = Vec::from_iter(parts.terms.iter().map(|&term| naming.term(term)));
        // A merge leaves constraints that are not in the path's list.
        if naming.has_names() && state.weight > 1.0 {
            return None;
        }
        let constraints = naming.constraints(&state.path);
        let open = state.history().open_assumptions.iter();
        let assumed = Vec::from_iter(open.filter_map(|it| naming.name_of(it.ordinal)));
        let work = naming.visited() + terms.len() + parts.plain.len() / 8;
        self.spend(WORK_PER_FINGERPRINT + WORK_PER_PART * work as u64);
        let flags = (
            threads.interrupts_are_masked,
            threads.last_loaded,
            state.history().forking_is_off,
        );
        Some(digest((
            memory,
            parts.plain,
            order,
            terms,
            constraints,
            assumed,
            flags,
        )))
    }

    fn add_calls(&mut self, parts: &mut Parts, calls: &Thread<'p>, points: &[JumpPoint]) {
        parts.plain.push(calls.rounding as u64);
        for frame in &calls.frames {
            parts
                .plain
                .extend([frame.code.function.as_u32(), frame.pc, frame.stack_depth].map(u64::from));
            for slot in self.live_slots(frame).iter() {
                parts.add(calls.registers[(frame.base + slot.0) as usize]);
            }
        }
        for point in points {
            parts
                .plain
                .extend([point.token, point.frame_count, point.pc].map(u64::from));
            point.registers.iter().for_each(|&value| parts.add(value));
        }
    }

    fn live_slots(&mut self, frame: &Frame) -> Rc<[Slot]> {
        let find = || {
            self.image
                .live_slots(frame)
                .iter()
                .map(|it| it.slot)
                .collect()
        };
        self.live_slots
            .entry(frame.site())
            .or_insert_with(find)
            .clone()
    }
}

/// For each thread: its events by epoch, each with the sum of the digests up to it.
struct Events(Vec<(usize, Vec<(u32, u128)>)>);

impl Events {
    fn new(mut all: Vec<(usize, u32, u128)>) -> Events {
        all.sort_unstable_by_key(|&(thread, epoch, _)| (thread, epoch));
        let of_thread = |events: &[(usize, u32, u128)]| {
            let mut sum = 0u128;
            let running = events.iter().map(|&(_, epoch, digest)| {
                sum = sum.wrapping_add(digest);
                (epoch, sum)
            });
            (events[0].0, running.collect())
        };
        Events(all.chunk_by(|a, b| a.0 == b.0).map(of_thread).collect())
    }

    fn sum(&self, reaches: impl Fn(usize) -> u32) -> u128 {
        self.0.iter().fold(0, |sum, (thread, events)| {
            let reached = reaches(*thread);
            if reached < events[0].0 {
                return sum;
            }
            let count = events.partition_point(|&(epoch, _)| epoch <= reached);
            sum.wrapping_add(events[..count].last().map_or(0, |&(_, sum)| sum))
        })
    }

    /// Of the events, and of which of them each clock has reached. A clock that has reached none is as good as absent.
    fn digest<'a, K: std::hash::Hash>(
        &self,
        clocks: impl Iterator<Item = (K, &'a Vector)>,
    ) -> u128 {
        let reached = clocks.map(|(holder, clock)| (holder, self.sum(|thread| clock.at(thread))));
        (reached.filter(|&(_, sum)| sum != 0).map(digest))
            .fold(self.sum(|_| u32::MAX), u128::wrapping_add)
    }
}

/// Of all that decides which later accesses will race, or could miss a write.
fn order_digest(threads: &Concurrency, has_weak_atomics: bool, parts: &mut Parts) -> [u128; 2] {
    let mut accesses = Vec::new();
    for (origin, lane) in threads.shadows.iter() {
        // A difference, so that it does not matter where a range is cut.
        let up_to = |offset: u32| digest((origin, lane.thread, lane.kind, offset));
        for record in lane.records() {
            let mut own = up_to(record.range.end).wrapping_sub(up_to(record.range.start));
            if let Some(values) = record.exactly {
                own = digest((own, parts.plain.len()));
                values.into_iter().for_each(|value| parts.add(value));
            }
            accesses.push((lane.thread, record.epoch, own));
        }
    }
    let clocks = |kinds: usize| {
        let of_threads = threads.live().flat_map(move |thread| {
            let own = &threads.clocks.threads[thread];
            let all = [&own.now, &own.fenced, &own.observed, &own.follows].into_iter();
            (0..)
                .zip(all.take(2 + kinds.min(2)))
                .map(move |(kind, clock)| ((kind, thread as u64), clock))
        });
        let of_objects = threads.clocks.objects.iter().flat_map(move |(key, own)| {
            let all = [&own.released, &own.written, &own.read].into_iter();
            (4..)
                .zip(all.take(kinds))
                .map(|(kind, clock)| ((kind, key.1), clock))
        });
        of_threads.chain(of_objects)
    };
    let objects = threads.clocks.objects.iter().filter(|_| has_weak_atomics);
    let writes = objects.filter_map(|(key, own)| {
        let last = own.last_write?;
        Some((
            last.thread,
            last.epoch,
            digest((key, last.thread, last.is_sequential, last.seen_by)),
        ))
    });
    let writes = Events::new(writes.collect());
    [
        Events::new(accesses).digest(clocks(1)),
        writes.digest(clocks(3).take_while(|_| has_weak_atomics)),
    ]
}
