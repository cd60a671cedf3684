//! Inputs that are given in advance.
//!
//! A *concrete run* takes its inputs from one list, and has no symbolic value. A symbolic state can
//! follow any number of *seeds*: it keeps those whose inputs lead to it, and each is a model of its path.

use std::sync::Arc;

use lodestone_cases::Input;
use lodestone_solver::{Path, Term, Witness};

use crate::value::Value;
use crate::{Machine, State};

pub type SeedInputs = Arc<[Input]>;

/// Hands out given inputs as the program asks for them.
#[derive(Clone)]
pub(crate) struct SeedReader {
    inputs: SeedInputs,
    /// All before this one are used, and so are those in `used_early`.
    first_unused: usize,
    used_early: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Seed {
    reader: SeedReader,
    /// A path without constraints, whose model is the seed.
    pub model: Path,
}

impl SeedReader {
    pub fn new(inputs: SeedInputs) -> SeedReader {
        SeedReader {
            inputs,
            first_unused: 0,
            used_early: Vec::new(),
        }
    }

    /// The first unused input of this name, or else the first unused one.
    fn matching(&self, name: &str) -> Option<usize> {
        let mut unused =
            (self.first_unused..self.inputs.len()).filter(|index| !self.used_early.contains(index));
        let named = unused
            .clone()
            .find(|&index| self.inputs[index].name == name);
        named.or_else(|| unused.next())
    }

    /// The bytes for the program's next input. Missing ones are zero.
    pub fn peek(&self, name: &str, length: u32) -> Vec<u8> {
        let mut bytes =
            (self.matching(name)).map_or(Vec::new(), |index| self.inputs[index].bytes.clone());
        bytes.resize(length as usize, 0);
        bytes
    }

    fn advance(&mut self, name: &str) {
        self.used_early.extend(self.matching(name));
        while let Some(at) = (self.used_early.iter()).position(|&index| index == self.first_unused)
        {
            self.used_early.swap_remove(at);
            self.first_unused += 1;
        }
    }
}

impl Seed {
    pub fn new(inputs: SeedInputs) -> Seed {
        Seed {
            reader: SeedReader::new(inputs),
            model: Path::default(),
        }
    }
}

impl State<'_> {
    /// If only some bytes are symbolic: the seed's bytes for the next input, and the offsets of those.
    pub(crate) fn partly_given(&self, name: &str, length: u32) -> Option<(Vec<u8>, Vec<u32>)> {
        let history = self.history();
        let (symbolic, reader) = (
            history.symbolic_only.as_ref()?,
            &history.seeds.first()?.reader,
        );
        let index = reader.matching(name);
        let own = symbolic
            .iter()
            .filter(|it| Some(it.0 as usize) == index && it.1 < length);
        Some((reader.peek(name, length), own.map(|it| it.1).collect()))
    }

    /// Passes over the next input of just this name, and gives its bytes in a concrete run.
    pub(crate) fn take_named(&mut self, name: &str) -> Option<Vec<u8>> {
        let history = self.history_mut();
        let take = |reader: &mut SeedReader| {
            let input = reader.inputs[reader.matching(name)?].clone();
            (input.name == name).then(|| {
                reader.advance(name);
                input.bytes
            })
        };
        history
            .seeds
            .iter_mut()
            .for_each(|seed| _ = take(&mut seed.reader));
        history.given.as_mut().and_then(take)
    }

    /// Notes that the program has made an input of this name.
    pub(crate) fn advance_seeds(&mut self, name: &str) {
        let history = self.history_mut();
        let readers = history.seeds.iter_mut().map(|seed| &mut seed.reader);
        (readers.chain(&mut history.given)).for_each(|reader| reader.advance(name));
    }
}

impl<'p> Machine<'p> {
    /// Gives the seeds' models their bytes for a new input, and the path's own model the first seed's.
    pub(crate) fn bind_seeds(
        &mut self,
        state: &mut State<'p>,
        name: &str,
        ordinal: u32,
        length: u32,
    ) {
        if !state.follows_a_seed() {
            return;
        }
        let first = state.history().seeds[0].reader.peek(name, length);
        state.path.prefer(ordinal, &first);
        for Seed { reader, model } in &mut state.history_mut().seeds {
            let bytes = reader.peek(name, length);
            model.prefer(ordinal, &bytes);
        }
    }

    fn meets(&mut self, model: &Path, condition: Term) -> bool {
        self.evaluate(model, Value::symbolic(condition)) != Value::ZERO
    }

    /// A seed that meets a condition proves it possible, however hard it would be to solve.
    pub(crate) fn witness_among_seeds(
        &mut self,
        state: &State<'p>,
        condition: Term,
    ) -> Option<Witness> {
        if !state.follows_a_seed() || self.meets(&state.path, condition) {
            return None;
        }
        let mut seeds = state.history().seeds.iter();
        let seed = seeds.find(|seed| self.meets(&seed.model, condition))?;
        Some(Witness::between(&state.path, &seed.model))
    }

    pub(crate) fn keep_seeds_that_meet(&mut self, state: &mut State<'p>, condition: Term) {
        (state.history_mut().seeds).retain(|seed| self.meets(&seed.model, condition));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_go_by_name_and_then_by_position() {
        let input = |name: &str, byte| Input {
            name: name.into(),
            bytes: vec![byte],
        };
        let mut reader = SeedReader::new([input("a", 1), input("b", 2), input("a", 3)].into());
        let read = ["b", "a", "other", "a"].map(|name| {
            let bytes = reader.peek(name, 2);
            reader.advance(name);
            bytes
        });
        assert_eq!(read, [[2, 0], [1, 0], [3, 0], [0, 0]]);
    }
}
