//! Makes a unit test of a sequence: it asks the objects what they hold, frees them, and keeps only what does not
//! depend on addresses, the time or chance.

use std::cmp::Reverse;

use lodestone_cases::BugKind;
use lodestone_interface::c::UnitTest;
use lodestone_interface::{Action, Argument, Class, Function, Observations, Sequence, Shape};

use super::driver::Driver;
use super::shrink::Shrinker;
use super::trial::{self, Outcome, Purpose, Trial};

/// Of one test: how many objects are asked what they hold, and with how many calls each.
const MOST_ASKED: usize = 2;
const MOST_QUESTIONS: usize = 3;

/// Compilers agree on what a program does after these.
pub fn is_harmless(kind: BugKind) -> bool {
    matches!(
        kind,
        BugKind::InvalidArgument
            | BugKind::Shift
            | BugKind::PointerOverflow
            | BugKind::Misaligned
            | BugKind::CallType
    )
}

pub struct Completer<'p> {
    pub driver: &'p Driver<'p>,
    /// The tests take turns at the questions.
    pub number: usize,
    pub is_hurried: bool,
}

impl Completer<'_> {
    fn passes(&self, sequence: &Sequence, purpose: Purpose) -> Option<Trial> {
        let trial = trial::run(self.driver, sequence, purpose);
        let is_clean = trial.failures.iter().all(|it| is_harmless(it.bug.kind));
        (matches!(trial.outcome, Outcome::Passed)
            && is_clean
            && !trial.has_huge_block
            && trial.made.len() == sequence.calls.len())
        .then_some(trial)
    }

    pub fn complete(&self, sequence: &Sequence) -> Option<(UnitTest, Vec<u32>)> {
        let api = self.driver.api;
        let mut calls = sequence
            .calls
            .iter()
            .map(|call| call.function)
            .filter(|&it| api.functions[it].action == Action::Call);
        let subject =
            (calls.clone().rfind(|&it| !api.functions[it].is_destructor)).or(calls.next_back())?;
        let mut best = (sequence.clone(), self.passes(sequence, Purpose::Observe)?);
        if !self.is_hurried {
            self.tidy(&mut best);
            self.ask(&mut best);
        }
        self.clean_up(&mut best);
        let (sequence, trial) = best;
        let other = self.passes(&sequence, Purpose::ObserveElsewhere)?;
        let agreed = |(ours, theirs): (Observations, &Observations)| {
            let is_same = |it: &_| theirs.values.contains(it);
            Observations {
                values: ours.values.into_iter().filter(is_same).collect(),
                output: ours.output.filter(|it| Some(it) == theirs.output.as_ref()),
            }
        };
        let observations = Vec::from_iter(
            trial
                .observations
                .into_iter()
                .zip(&other.observations)
                .map(agreed),
        );
        let says_something = |it: &Observations| {
            !it.values.is_empty() || it.output.as_ref().is_some_and(|it| !it.is_empty())
        };
        let test = UnitTest {
            sequence,
            observations,
            subject,
            leaves_blocks: trial.blocks > 0,
        };
        test.observations
            .iter()
            .any(says_something)
            .then_some((test, trial.edges))
    }

    /// Takes out the repeats and the elements that it does not need for its edges.
    fn tidy(&self, best: &mut (Sequence, Trial)) {
        let api = self.driver.api;
        let mut shrinker = Shrinker {
            api,
            best: best.0.clone(),
            keeps: &mut |sequence| {
                let trial = self
                    .passes(sequence, Purpose::Observe)
                    .filter(|it| it.edges == best.1.edges);
                Some(
                    trial
                        .map(|trial| *best = (sequence.clone(), trial))
                        .is_some(),
                )
            },
        };
        shrinker.lower_repeats();
        for (place, shape) in shrinker.places() {
            if matches!(shape, Shape::Array { length: None, .. }) && api.stride(shape) > 1 {
                shrinker.offer_argument(
                    place,
                    Argument {
                        number: 1,
                        ..shrinker.at(place).clone()
                    },
                );
            }
        }
    }

    /// Adds calls that only read the objects which the last calls had.
    fn ask(&self, best: &mut (Sequence, Trial)) {
        let api = self.driver.api;
        let is_plain = |function: &Function| {
            let reads = function.objects().all(|it| it.1.is_const) || function.is_getter();
            let gives = function
                .product
                .map_or(api.types.kind(function.result).is_some(), |it| {
                    it.class == Class::BLOCK
                });
            let takes_nothing = function
                .parameters
                .iter()
                .all(|it| matches!(it.shape, Shape::Object(_) | Shape::Number(_)));
            reads && gives && takes_nothing && !function.is_destructor
        };
        let mut questions = Vec::from_iter(api.public().filter(|it| is_plain(it.1)));
        let count = questions.len().max(1);
        questions.rotate_left(self.number % count);
        let mut slots = Vec::new();
        for call in best.0.calls.iter().rev() {
            let own = call
                .objects(api)
                .map(|it| it.1)
                .chain(call.products(api).map(|it| it.0));
            for slot in own.filter(|slot| best.1.objects.iter().any(|it| it.0 == *slot)) {
                slots.extend((!slots.contains(&slot)).then_some(slot));
            }
        }
        let open = best.0.open_slots(api);
        slots.retain(|slot| {
            open.iter()
                .any(|it| it.0 == *slot && it.1.class != Class::BLOCK)
        });
        for slot in slots.into_iter().take(MOST_ASKED) {
            let fitting = questions
                .iter()
                .filter(|it| best.0.followed_by(api, it.0, slot).is_some());
            let (mut texts, numbers): (Vec<_>, Vec<_>) =
                fitting.copied().partition(|it| it.1.product.is_some());
            // A printer tells all that the object holds, and is the one with the most code behind it.
            texts.sort_by_key(|it| Reverse(it.1.is_printer()));
            for (function, _) in texts
                .into_iter()
                .take(1)
                .chain(numbers)
                .take(MOST_QUESTIONS)
            {
                let longer = best.0.followed_by(api, function, slot);
                if let Some((longer, trial)) = longer
                    .and_then(|it| self.passes(&it, Purpose::Observe).map(|trial| (it, trial)))
                {
                    *best = (longer, trial);
                }
            }
        }
    }

    /// Gives each object that is the caller's to the destructor that frees most. The latest go first.
    fn clean_up(&self, best: &mut (Sequence, Trial)) {
        let api = self.driver.api;
        for (slot, product) in best.0.open_slots(api).into_iter().rev() {
            if !best.1.objects.contains(&(slot, true))
                || (product.class == Class::BLOCK && product.is_const)
            {
                continue;
            }
            let destructors =
                (0..api.functions.len()).filter(|&it| api.functions[it].may_clean_up());
            let longer = destructors.filter_map(|function| best.0.followed_by(api, function, slot));
            let passing =
                longer.filter_map(|it| self.passes(&it, Purpose::Observe).map(|trial| (it, trial)));
            if let Some(cleaned) = passing
                .min_by_key(|it| it.1.blocks)
                .filter(|it| it.1.blocks < best.1.blocks)
            {
                *best = cleaned;
            }
        }
    }
}
