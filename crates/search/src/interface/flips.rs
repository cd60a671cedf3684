//! Has the solver take the branches that mutation cannot, or fail the checks on the way of one call.

use lodestone_fuzzer::Flip;

use super::trial;
use super::worker::Worker;
use crate::fuzzing::flip;

const MOST_SYMBOLIC_DATA: usize = 16;

impl Worker<'_> {
    /// Without a task, it chooses a call itself.
    pub fn flip(&mut self, task: Option<Flip>) {
        let driver = self.shared.driver;
        let Some(task) = task.or_else(|| self.arguments_of_a_call()) else {
            return;
        };
        let flipped = flip::follow(driver.session, &task, &|_, fault| {
            driver.wanted.has(fault.kind())
        });
        self.work += flipped.work;
        for inputs in flipped.failing.into_iter().chain(flipped.passing) {
            let stream = Vec::from_iter(inputs.into_iter().flat_map(|input| input.bytes));
            self.candidates.push_back(stream.into());
        }
    }

    /// The weightier of two calls, with the numbers of an earlier one, which may have set up what it uses.
    fn arguments_of_a_call(&mut self) -> Option<Flip> {
        let (driver, results) = (self.shared.driver, self.shared.results());
        let mut draw = || {
            let sequence = &self.random.choice(&results.entries)?.sequence;
            let index = self
                .random
                .choice(0..sequence.calls.len())?
                .max(self.random.usize(..sequence.calls.len()));
            Some((
                self.shared.guidance.weights[sequence.calls[index].function],
                sequence,
                index,
            ))
        };
        let (_, sequence, index) = [draw()?, draw()?].into_iter().max_by_key(|it| it.0)?;
        let positions = sequence.positions(driver.api);
        let (own, earlier) = (&positions[index], &positions[self.random.usize(..=index)]);
        let data = self.random.choice(&own.data).map(|data| {
            let start = self
                .random
                .usize(data.start..=data.end.saturating_sub(MOST_SYMBOLIC_DATA).max(data.start));
            start..data.end.min(start + MOST_SYMBOLIC_DATA)
        });
        let ranges = own
            .numbers
            .iter()
            .chain(&earlier.numbers)
            .cloned()
            .chain(data);
        let mut bytes = Vec::from_iter(ranges.flatten().map(|offset| (1, offset as u32)));
        bytes.sort_unstable();
        bytes.dedup();
        (!bytes.is_empty()).then(|| Flip {
            inputs: trial::inputs(driver, sequence).into(),
            bytes,
            tries: 1,
            work: 100_000,
        })
    }
}
