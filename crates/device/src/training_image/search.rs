//! Finds calls that run the firmware's code: those of the cases, then guesses, and then variations.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lodestone_cases::{Case, Contents, Fragment, Start, Word};

use super::call::Call;
use super::corpus::{Corpus, useful_length};
use super::dry_run::{DryRun, Outcome};
use super::stubs::Stubs;
use super::variation::Variations;
use crate::binary::ControlFlow;
use crate::emulator::Detail;
use crate::error::Result;

/// Calls for one run of the emulator. Their table has to fit into its flash.
const BATCH: usize = 500;
/// The search ends when so many batches in a row have found no edge.
const FRUITLESS_BATCHES: u32 = 8;
/// Which parameters the guesses take for pointers. A round is for the functions that have no call yet.
const GUESSES: [&[u32]; 3] = [&[0b0000, 0b0011], &[0b0110, 0b0101], &[0b1111]];

pub struct Search<'a> {
    pub dry_run: DryRun<'a>,
    pub flow: &'a ControlFlow,
    pub stubs: &'a Stubs,
    /// It is told how many edges the calls take.
    pub progress: &'a mut dyn FnMut(usize),
    pub corpus: Corpus,
}

impl Search<'_> {
    /// Only the variations are bounded by `max_time`.
    pub fn run(mut self, cases: &[Case], max_time: Duration) -> Result<Corpus> {
        let (started, firmware) = (Instant::now(), self.dry_run.firmware);
        let fragments = cases.iter().filter_map(|case| match &case.start {
            Start::Fragment(fragment) => Some(fragment),
            Start::Program(_) => None,
        });
        let fragments: Vec<&Fragment> = fragments.collect();
        let at_entries = fragments.iter().filter(|fragment| fragment.block == 0);
        let calls = at_entries.flat_map(|fragment| Call::all_for(fragment, firmware, self.stubs));
        let mut seeds: Vec<Call> = calls.collect();
        self.try_out(&seeds)?;

        let functions = firmware
            .symbols
            .values()
            .flatten()
            .filter(|own| own.is_function);
        let mut entries: BTreeSet<u32> = functions.map(|own| own.range.start).collect();
        for shapes in GUESSES {
            let called = self.corpus.functions();
            entries.retain(|&entry| !called.contains(&firmware.function_pointer(entry)));
            let pairs = shapes
                .iter()
                .flat_map(|&shape| entries.iter().map(move |&entry| (entry, shape)));
            let guesses =
                pairs.filter_map(|(entry, shape)| Call::guess(entry, shape, firmware, self.stubs));
            let guesses: Vec<Call> = guesses.collect();
            self.try_out(&guesses)?;
            seeds.extend(guesses);
        }

        let (mut variations, mut fruitless) = (Variations::new(words(&fragments)), 0);
        while fruitless < FRUITLESS_BATCHES
            && started.elapsed() < max_time
            && self.corpus.edges() > 0
        {
            let before = self.corpus.edges();
            self.try_out(&variations.batch(&self.corpus, &seeds, BATCH))?;
            fruitless = if self.corpus.edges() > before {
                0
            } else {
                fruitless + 1
            };
        }
        Ok(self.corpus)
    }

    fn try_out(&mut self, calls: &[Call]) -> Result<()> {
        for batch in calls.chunks(BATCH) {
            for (call, outcome) in batch.iter().zip(self.dry_run.run(batch, Detail::Blocks)?) {
                self.offer(call.clone(), &outcome);
            }
            (self.progress)(self.corpus.edges());
        }
        Ok(())
    }

    /// A call is cut short at a stub when it only repeats itself, or at its last if it does not end.
    fn offer(&mut self, mut call: Call, outcome: &Outcome) {
        let (mut ran, mut stub_calls) = (&outcome.ran[..], &outcome.stub_calls[..]);
        let useful = if stub_calls.is_empty() {
            0
        } else {
            useful_length(ran)
        };
        let last = stub_calls
            .len()
            .checked_sub(1)
            .filter(|_| !outcome.has_ended);
        let repeats = stub_calls
            .iter()
            .position(|&(_, before)| useful > 0 && before >= useful);
        match repeats.or(last) {
            Some(end) => {
                (ran, stub_calls) = (&ran[..stub_calls[end].1], &stub_calls[..=end]);
                call.stub_limit = stub_calls.len() as u32;
            }
            None if outcome.has_ended => {}
            None => return,
        }
        if is_code(self.flow, ran) {
            stub_calls
                .iter()
                .for_each(|&(stub, _)| self.stubs.expose(&mut call, stub));
            self.corpus.offer(call, ran);
        }
    }
}

/// A varied call can overwrite a return address or a pointer, and run what is no instruction.
pub fn is_code(flow: &ControlFlow, addresses: &[u32]) -> bool {
    addresses
        .iter()
        .all(|&address| flow.position(address).is_some())
}

/// Every run of bytes that the cases give.
fn words(fragments: &[&Fragment]) -> BTreeSet<Vec<u8>> {
    let mut words = BTreeSet::new();
    for fragment in fragments {
        let data = (fragment.objects.iter().map(|object| &object.data))
            .chain(fragment.all_globals().map(|global| &global.data));
        words.extend(data.flatten().filter_map(|piece| match &piece.contents {
            Contents::Bytes(bytes) => Some(bytes.clone()),
            Contents::Pointer(_) => None,
        }));
        let results = fragment.stubs.iter().flat_map(|stub| &stub.results);
        let scalars = fragment.arguments.iter().chain(results);
        words.extend(scalars.filter_map(|word| match word {
            Word::Bytes(_, bytes) => Some(bytes.iter().copied().take(1).collect()),
            Word::Pointer(_) => None,
        }));
    }
    words
}
