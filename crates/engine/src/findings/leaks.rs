//! Finds the heap blocks that nothing points to when the program exits.
//!
//! Like LeakSanitizer it is conservative: any aligned word that is an address in a block keeps it.

use lodestone_cases::{Bug, BugKind};
use lodestone_ir::Owner;
use rustc_hash::FxHashSet;

use super::fault::bytes;
use crate::code::Site;
use crate::interpret::Machine;
use crate::memory::{Object, Source};
use crate::state::State;
use crate::value::{Origin, Value};

impl<'p> Machine<'p> {
    /// Says whether the path has a leak.
    pub(super) fn report_leaks(&mut self, state: &State<'p>) -> bool {
        let leaks = self.leaks(state);
        let mut is_tested = false;
        for (number, &(origin, site)) in leaks.iter().enumerate() {
            let is_last_chance = number + 1 == leaks.len() && !is_tested;
            if self.reporter.claim_bug(self.image, BugKind::Leak, site)
                || (is_last_chance
                    && (self.options.test_every_failure || self.wants_test(state, false)))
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
        !leaks.is_empty()
    }

    fn leaks(&mut self, state: &State<'p>) -> Vec<(Origin, Site)> {
        let mut blocks = Vec::new();
        let mut words: Vec<Value> = state.registers.clone();
        let word_length = self.pointer_bits / 8;
        let scan = |object: &Object, words: &mut Vec<Value>| {
            object
                .contents
                .for_each_word(word_length, |word| words.push(word))
        };
        state.memory.for_each_object(|object| match object.source {
            Source::Malloc(site)
                if self.image.program.functions[site.function].owner == Owner::User =>
            {
                blocks.push((object.origin, site))
            }
            _ => scan(object, &mut words),
        });
        if blocks.is_empty() {
            return blocks;
        }

        // A symbolic word is taken as the model has it, which is also what the test will do.
        let mut reached = FxHashSet::default();
        while let Some(word) = words.pop() {
            let origin = match word.origin().choice() {
                Some(choice) => Origin::from_bits(
                    self.evaluate(&state.path, Value::symbolic(choice))
                        .bits()
                        .unwrap_or_default(),
                ),
                None => word.origin(),
            };
            let object = state
                .memory
                .get(origin)
                .or_else(|| state.memory.at(self.evaluate(&state.path, word).bits()?));
            if let Some(object) = object.filter(|object| {
                matches!(object.source, Source::Malloc(_)) && reached.insert(object.origin)
            }) {
                scan(object, &mut words);
            }
        }
        blocks.retain(|(origin, _)| !reached.contains(origin));
        blocks
    }
}
