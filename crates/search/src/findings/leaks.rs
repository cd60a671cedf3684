//! Finds the heap blocks that nothing points to when the program exits.
//!
//! Like LeakSanitizer it is conservative: any aligned word that is an address in a block keeps it.

use lodestone_cases::{Bug, BugKind};
use lodestone_ir::{BinaryOp, Owner, Predicate};
use rustc_hash::FxHashMap;

use super::fault::bytes;
use crate::code::Site;
use crate::interpret::{Machine, Step};
use crate::memory::{Source, UNINITIALISED_BYTE};
use crate::state::State;
use crate::value::{Origin, Value};

impl<'p> Machine<'p> {
    pub(super) fn report_leaks(&mut self, state: &State<'p>, leaks: &[(Origin, Site)]) {
        let mut is_tested = self.reporter.is_muted;
        for (number, &(origin, site)) in leaks.iter().enumerate() {
            let is_last_chance = number + 1 == leaks.len() && !is_tested;
            if self.reporter.claim_bug(self.image, BugKind::Leak, site)
                || (is_last_chance
                    && (self.options.policy.test_every_failure || self.wants_test(state, false)))
            {
                let path = self.preferred(state, state.path.clone());
                let object = self.object_report(state, &path, origin);
                let size = object
                    .as_ref()
                    .and_then(|object| object.size)
                    .unwrap_or_default();
                let place = self.image.place(site);
                let message = format!(
                    "a block of {} is never freed, and nothing points to it",
                    bytes(size)
                );
                let bug = Bug {
                    kind: BugKind::Leak,
                    stack: vec![place.clone()],
                    place,
                    message,
                    object,
                    label: None,
                };
                self.report_bug(state, &path, bug);
                is_tested = true;
            }
        }
    }

    /// The leaked blocks and their sites. It forks where the inputs decide what a pointer keeps.
    pub(super) fn leaks(&mut self, state: &mut State<'p>) -> Step<Vec<(Origin, Site)>> {
        let mut blocks = FxHashMap::default();
        let mut words: Vec<Value> = state.registers.clone();
        let length = self.pointer_bits / 8;
        state.memory.for_each_object(|object| match object.source {
            Source::Malloc(site)
                if self.image.program.functions[site.function].owner == Owner::User =>
            {
                blocks.insert(object.origin, site);
            }
            _ => object.contents.words(&mut self.terms, length, &mut words),
        });

        // Words that may fork come last, since the others often reach every block.
        let mut undecided = Vec::new();
        while !blocks.is_empty() {
            let origin = match words.pop() {
                Some(word) if word.origin().segment().is_some() => word.origin(),
                Some(word) => match word.bits().filter(|_| word.origin().choice().is_none()) {
                    Some(address) => state
                        .memory
                        .at(address)
                        .map_or(Origin::NONE, |object| object.origin),
                    None => {
                        undecided.push(word);
                        continue;
                    }
                },
                None => match undecided.pop() {
                    Some(word) => self.decide_target(state, word, &blocks)?,
                    None => break,
                },
            };
            if blocks.remove(&origin).is_some() {
                state
                    .contents(origin)
                    .words(&mut self.terms, length, &mut words);
            }
        }
        let mut leaks: Vec<_> = blocks.into_iter().collect();
        leaks.sort_unstable_by_key(|&(origin, _)| origin);
        Ok(leaks)
    }

    /// The object that a symbolic word points to. Afterwards, if that is one of `blocks`, it is so
    /// for all of the state's inputs.
    fn decide_target(
        &mut self,
        state: &mut State<'p>,
        word: Value,
        blocks: &FxHashMap<Origin, Site>,
    ) -> Step<Origin> {
        if let Some(choice) = word.origin().choice() {
            let choice = self.terms.fill_garbage(choice, UNINITIALISED_BYTE);
            let origin = Origin::from_bits(self.enumerate(state, self.value(choice))?);
            if origin.segment().is_some() {
                return Ok(origin);
            }
        }
        let bits = self.pointer_bits;
        // A register may be of any width.
        let word = match word.term() {
            Some(term) if self.terms.width(term) != bits => return Ok(Origin::NONE),
            Some(term) => {
                let filled = self.terms.fill_garbage(term, UNINITIALISED_BYTE);
                self.value(filled)
            }
            None => word,
        };
        let address = self
            .recorded_example(&state.path, word)
            .bits()
            .unwrap_or_default();
        let Some(block) = state
            .memory
            .at(address)
            .filter(|object| blocks.contains_key(&object.origin))
        else {
            return Ok(Origin::NONE);
        };
        let (origin, capacity) = (block.origin, Value::concrete(block.capacity.into()));
        let offset = self.binary(BinaryOp::Sub, bits, word, block.pointer());
        let is_inside = self.compare(Predicate::Ule, bits, offset, capacity);
        Ok(if self.split(state, is_inside)? {
            origin
        } else {
            Origin::NONE
        })
    }
}
