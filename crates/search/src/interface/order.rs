//! Asks whether a fault needs calls that do not go together: an object of the wrong sort, or a step left out.

use std::sync::atomic::Ordering::Relaxed;

use lodestone_cases::BugKind;
use lodestone_interface::{
    Action, Argument, Call, Function, Observation, Observations, Seen, Sequence, Shape, Subject,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::{Blame, Inquiry, doubt, is_wild};
use super::numbers::is_of_arithmetic;
use super::trial::{self, Outcome, Purpose};

/// In about nanoseconds.
const MOST_WORK_ON_VARIANTS: u64 = 100_000_000;
const MOST_CHANGED_BYTES: usize = 24;

impl Inquiry<'_> {
    /// Nearly everywhere, a negative result is an error, after which only a destructor is sure to be allowed.
    pub(super) fn of_errors(&mut self) -> Option<Blame> {
        let (api, calls) = (self.driver.api, &self.sequence.calls);
        let last = &calls[self.failure.call];
        if api.functions[last.function].may_clean_up() || self.failure.bug.kind == BugKind::Leak {
            return None;
        }
        // The call that faults gives no result, but its earlier repeats do.
        let mut earlier = self.sequence.clone();
        earlier.calls[self.failure.call].repeats = last.repeats.saturating_sub(1);
        let seen = trial::run(self.driver, &earlier, Purpose::Observe).observations;
        let has_failed = |(call, seen): &(&Call, &Observations)| {
            let function = &api.functions[call.function];
            let is_error = |it: &Observation| {
                let is_status = match it.subject {
                    Subject::Result => it.member.is_none(),
                    Subject::Argument(position) => function.parameters[position]
                        .name
                        .to_lowercase()
                        .contains("err"),
                };
                is_status
                    && matches!(it.seen, Seen::Number(number, value) if number.is_integer() && number.is_negative(value))
            };
            call.objects(api).next().is_some() && seen.values.iter().any(is_error)
        };
        let (call, _) = calls.iter().zip(&seen).find(has_failed)?;
        Some(Blame::Doubtful(format!(
            "the calls go on after {} has given an error",
            api.functions[call.function].name
        )))
    }

    /// Whether an object that was made from another is used after that one may have changed, as an iterator must not be.
    fn outlives_a_change(&self) -> bool {
        let (api, calls) = (self.driver.api, &self.sequence.calls);
        let (mut sources, mut is_outdated) =
            (FxHashMap::<u8, Vec<u8>>::default(), FxHashSet::default());
        for call in calls {
            let (function, objects) = (
                &api.functions[call.function],
                Vec::from_iter(call.objects(api)),
            );
            if !function.is_destructor && objects.iter().any(|it| is_outdated.contains(&it.1)) {
                return true;
            }
            let shapes = objects.iter().filter_map(|&(position, slot)| {
                match function.parameters[position].shape {
                    Shape::Object(object) => Some((slot, object)),
                    _ => None,
                }
            });
            for (changed, _) in shapes
                .clone()
                .filter(|it| !it.1.is_const && function.product.is_none())
            {
                is_outdated.extend(
                    sources
                        .iter()
                        .filter(|it| it.1.contains(&changed))
                        .map(|it| *it.0),
                );
            }
            for (slot, product) in call.products(api) {
                let inherited = objects
                    .iter()
                    .flat_map(|it| sources.get(&it.1))
                    .flatten()
                    .copied();
                let own = shapes
                    .clone()
                    .filter(|it| it.1.class != product.class)
                    .map(|it| it.0);
                sources.insert(slot, inherited.chain(own).collect());
            }
        }
        false
    }

    pub(super) fn of_objects(&mut self) -> Option<Blame> {
        let (api, calls) = (self.driver.api, &self.sequence.calls);
        if (0..calls.len()).any(|index| self.sequence.mixes_families(api, index)) {
            return Some(Blame::Caller);
        }
        let (bug, last) = (
            &self.failure.bug,
            &api.functions[calls[self.failure.call].function],
        );
        if is_wild(bug) && last.objects().any(|it| api.has_variants(it.1.class)) {
            return Some(Blame::Doubtful(format!(
                "{} may be meant for another sort of object",
                last.name
            )));
        }
        if self.outlives_a_change() {
            return Some(doubt(
                "an object is used after the one that it was made from has changed",
            ));
        } else if self.reuses_a_view() {
            return Some(doubt(
                "what one call has filled in may only borrow from the object that it came from",
            ));
        }
        let (call, name) = calls
            .iter()
            .find_map(|call| Some((call, self.part_of_first(call)?)))?;
        let function = &api.functions[call.function].name;
        Some(Blame::Doubtful(format!(
            "`{name}` of {function} may have to be a part of its first object"
        )))
    }

    /// Whether a struct that has no initialiser, and that a call was given beside an object, later goes to another
    /// function with that object, or to one that frees.
    fn reuses_a_view(&self) -> bool {
        let (api, calls) = (self.driver.api, &self.sequence.calls);
        let slots = |call: &Call| Vec::from_iter(call.objects(api).map(|it| it.1));
        let declared = calls
            .iter()
            .filter(|it| matches!(api.functions[it.function].action, Action::Declare { .. }));
        let mut views = declared
            .flat_map(|it| it.products(api))
            .filter(|it| !api.classes[it.1.class].has_initialiser);
        views.any(|(view, _)| {
            let mut uses = calls.iter().filter(|it| {
                api.functions[it.function].action == Action::Call && slots(it).contains(&view)
            });
            uses.find(|it| slots(it)[0] != view).is_some_and(|first| {
                uses.any(|later| {
                    later.function != first.function
                        && (slots(later).contains(&slots(first)[0])
                            || api.functions[later.function].may_clean_up())
                })
            })
        })
    }

    /// A parameter that the function does not take over, though other functions take such objects over.
    fn part_of_first(&self, call: &Call) -> Option<&str> {
        let (api, function) = (self.driver.api, &self.driver.api.functions[call.function]);
        let takes = |function: usize, position: usize| {
            self.driver.takes_over[function].load(Relaxed) >> position & 1 == 1
        };
        let is_a_part = |class: usize| {
            api.public().any(|(index, other)| {
                other
                    .objects()
                    .any(|it| it.1.class == class && takes(index, it.0))
            })
        };
        let (position, _) = function.objects().skip(1).find(|&(position, object)| {
            !object.is_const
                && !call.arguments[position].is_null
                && !takes(call.function, position)
                && is_a_part(object.class)
        })?;
        Some(&function.parameters[position].name)
    }

    /// A library whose calls fail with any arguments would not have been released. Such a fault is more likely how
    /// it says that a step is missing, or that two do not go together.
    pub(super) fn of_order(&mut self) -> Option<Blame> {
        let (api, sequence, bug) = (
            self.driver.api,
            self.sequence.clone(),
            self.failure.bug.clone(),
        );
        let is_refusal = matches!(bug.kind, BugKind::Assertion | BugKind::Abort);
        let last = &api.functions[sequence.calls[self.failure.call].function];
        let class = Function::class_of_first_object;
        let is_step_left_out = |(index, other): (usize, &Function)| {
            let is_global = class(other).is_none() && other.products().next().is_none();
            other.prepares()
                && (is_global
                    || (class(other).is_some()
                        && class(other) == class(last)
                        && !other.is_initialiser))
                && sequence.calls.iter().all(|call| call.function != index)
        };
        let has_unused_step = api.public().any(is_step_left_out);
        let has_state = class(last).is_some() || has_unused_step;
        let may_lack_a_step = matches!(bug.kind, BugKind::NullDereference | BugKind::Uninitialised)
            && has_unused_step;
        (has_state && (is_refusal || may_lack_a_step || is_of_arithmetic(bug.kind)))
            .then_some(())?;
        let own = self.driver.edges_of(&bug.place.function);
        let mut missing = trial::run(self.driver, &sequence, Purpose::Search).edges;
        missing.retain(|edge| own.contains(edge));
        // The way into a failed assertion is never taken by a run that passes.
        let allowed =
            (missing.len() / 8 + usize::from(is_refusal)).min(missing.len().saturating_sub(1));
        let shorter = (0..sequence.calls.len())
            .filter(|_| !is_refusal)
            .map(|index| sequence.without(api, index));
        let end = self.work + MOST_WORK_ON_VARIANTS;
        for variant in shorter.chain(self.variants(&sequence)) {
            let trial = trial::run(self.driver, &variant, Purpose::Search);
            self.work += trial.work;
            if matches!(trial.outcome, Outcome::Passed) && trial.failures.is_empty() {
                missing.retain(|edge| !trial.edges.contains(edge));
            }
            if missing.len() <= allowed || self.work > end {
                return None;
            }
        }
        Some(doubt(
            "these calls fail with any arguments, so one may be missing or out of order",
        ))
    }

    /// The same calls, with one small change each.
    fn variants(&self, sequence: &Sequence) -> Vec<Sequence> {
        let (api, mut variants) = (self.driver.api, Vec::new());
        for (index, call) in sequence
            .calls
            .iter()
            .enumerate()
            .filter(|it| it.1.repeats > 0)
        {
            let mut fewer = sequence.clone();
            fewer.calls[index].repeats = call.repeats - 1;
            variants.push(fewer);
        }
        for (place, shape, old) in sequence.arguments(api) {
            let mut add = |argument| variants.push(sequence.with(api, place, argument));
            if matches!(
                shape,
                Shape::Number(_) | Shape::Array { .. } | Shape::Callback(_)
            ) {
                let near = [
                    old.number.wrapping_add(1),
                    old.number.wrapping_sub(1),
                    old.number / 2,
                    0,
                    1,
                    8,
                ];
                near.into_iter().for_each(|number| {
                    add(Argument {
                        number,
                        ..old.clone()
                    })
                });
            }
            let changed = (0..old.bytes.len())
                .rev()
                .take(MOST_CHANGED_BYTES)
                .flat_map(|offset| {
                    let (mut shorter, mut other) = (old.bytes.clone(), old.bytes.clone());
                    shorter.remove(offset);
                    other[offset] ^= 1;
                    [shorter, other]
                });
            for bytes in changed
                .chain([[&old.bytes[..], b"a"].concat()])
                .filter(|_| api.has_bytes(shape))
            {
                let mut argument = old.clone();
                argument.fill(api, shape, bytes);
                add(argument);
            }
        }
        variants.retain(|it| it != sequence);
        variants
    }
}
