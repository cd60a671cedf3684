//! Learns from a new run: what it covers, what it compares, and whether it joins the corpus.

use libafl::HasMetadata;
use libafl::mutators::Tokens;
use libafl::observers::CmpValues;
use lodestone_exec::coverage::EdgeId;

use super::{Find, Fuzzer, fuel};
use crate::corpus::Entry;
use crate::exchange::{Command, Stop};
use crate::mutation::layout::Layout;
use crate::mutation::replacement::{self, Edit, Observation, Replacer};
use crate::{Result, Traced, is_worth_a_try};

/// How many first turns an entry gets if it takes a new edge, and if it only takes one more often.
const FIRST_TURNS: [u32; 2] = [6, 1];

const MOST_PLANNED: usize = 20_000;
const MOST_PLANNED_FOR_ONE: usize = 512;
const MOST_COMPARISONS: usize = 48;
const MOST_STRINGS: usize = 10_000;

/// In about nanoseconds.
const WORK_PER_COUNTER: u64 = 2;
const WORK_PER_RECORD: u64 = 15;
const MOST_WORK_TO_LEARN: u64 = 20_000_000;

/// An entry of this length takes no more memory than its edges do, and is kept even in a full corpus.
const SHORT_STREAM: usize = 4096;

/// That of looking for an operand in a stream.
fn work_to_search(stream: &[u8]) -> u64 {
    300 + stream.len() as u64 / 4
}

/// The greatest count that tells no more than this one does.
fn class_of(count: u8) -> u8 {
    match count {
        0..=3 => count,
        4..=31 => (count + 1).next_power_of_two() - 1,
        32..=127 => 127,
        _ => u8::MAX,
    }
}

/// The greatest count that is nothing new, after a run has had `count`.
pub(super) fn raised(known: u8, count: u8, exits: bool) -> u8 {
    match count {
        0 => known,
        _ if exits => class_of(count).max(known),
        _ => u8::MAX,
    }
}

/// What a run covers.
#[derive(Default)]
pub(super) struct Coverage {
    edges: Vec<u32>,
    has_open_edge: bool,
    /// A failed check, or an edge without a test, that no run which ended alike has had.
    has_untested: bool,
}

impl Fuzzer<'_> {
    /// Takes a mutant that the child has found to be new.
    pub(super) fn examine(&mut self, stream: &[u8], parent: usize) -> Result<()> {
        let command = match self.corpus.entries[parent].has_length {
            true => Command::Trim,
            false => Command::Examine,
        };
        let mut run = self
            .executor
            .trace(command, stream, self.fuel_for(parent))?;
        if run
            .as_ref()
            .is_some_and(|run| run.is_new && run.stop == Stop::OutOfFuel)
        {
            self.executor.exchange().known_sites[Stop::OutOfFuel as usize] = 1;
            // Whatever more fuel shows, others like it must not each get that much.
            let coverage = self.note_coverage(Stop::OutOfFuel);
            run = self.inputs_of(stream)?;
            if let Some(run) = run.take_if(|run| run.stop == Stop::OutOfFuel) {
                self.keep(run, coverage, Some(parent));
            }
        }
        self.admit(run, Some(parent));
        Ok(())
    }

    /// Runs a stream that was cut off with more fuel. If it then ends on new edges, others may have as much.
    pub(super) fn retry(&mut self, stream: &[u8], fuel: u64) -> Result<()> {
        let (run, before) = (
            self.executor.trace(Command::Examine, stream, fuel)?,
            self.open_edges_taken,
        );
        match run {
            // It asks for inputs without end.
            Some(run) if run.stop == Stop::OutOfFuel && run.has_outrun_stream => {
                self.fuel.stop_retries()
            }
            Some(run) if run.stop != Stop::OutOfFuel => {
                let work = run.work;
                self.admit(Some(run), None);
                if self.open_edges_taken > before {
                    self.fuel.allow(work);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The run must be the child's last.
    pub(super) fn admit(&mut self, run: Option<Traced>, parent: Option<usize>) {
        if let Some(run) = run.filter(|run| run.is_new) {
            let coverage = self.note_coverage(run.stop);
            self.keep(run, coverage, parent);
        }
    }

    fn keep(&mut self, run: Traced, coverage: Coverage, parent: Option<usize>) {
        let exits = run.stop == Stop::Exited;
        let is_new_site = !exits
            && std::mem::replace(&mut self.executor.exchange().known_sites[run.site], 1) == 0;
        let needs_judging = match run.stop {
            Stop::Exited => coverage.has_untested,
            Stop::Fault | Stop::OutOfFuel => true,
            Stop::Unsupported => coverage.has_untested || is_new_site,
            Stop::Excluded => false,
        };
        // Long streams may take half as much memory as a run's heap.
        let has_room = run.stream.len() <= SHORT_STREAM
            || self.corpus.bytes + run.stream.len() as u64 <= self.executor.target.heap_size / 2;
        let is_entry =
            (has_room && (exits || coverage.has_open_edge)) || self.corpus.entries.is_empty();
        if is_entry {
            if let Some(parent) = parent {
                self.corpus.entries[parent].finds += 1;
            }
            let mut entry = Entry {
                stream: run.stream.clone(),
                ends: run.ends.iter().map(|end| end.1).collect(),
                has_length: run.has_length,
                exits,
                layout: None,
                work: if run.stop == Stop::OutOfFuel {
                    fuel::WORK_IF_CUT_OFF
                } else {
                    run.work + self.executor.target.work_per_run()
                },
                edges: coverage.edges.into(),
                comparisons: self.learn_comparisons(&run),
                turns: 0,
                finds: 0,
            };
            let likely = parent.and_then(|parent| self.corpus.entries[parent].layout);
            let (layout, records) = Layout::recognise(&entry.stream[entry.document()], likely);
            entry.layout = layout;
            self.executor.work += WORK_PER_RECORD * records;
            self.open_edges_taken += u64::from(coverage.has_open_edge);
            self.corpus
                .add(entry, FIRST_TURNS[usize::from(!coverage.has_open_edge)]);
        }
        self.finds.push(Find {
            run,
            is_for_others: is_entry,
            needs_judging,
        });
    }

    /// Makes the child's last run nothing new.
    pub(super) fn note_coverage(&mut self, stop: Stop) -> Coverage {
        let (target, exits) = (self.executor.target, stop == Stop::Exited);
        self.executor.work += WORK_PER_COUNTER * target.counters() as u64;
        let (exchange, mut coverage) = (self.executor.exchange(), Coverage::default());
        for counter in 0..target.counters() {
            let (count, is_edge) = (exchange.counters[counter], counter < target.edge_count);
            if count == 0 {
                continue;
            }
            coverage.edges.extend(is_edge.then_some(counter as u32));
            coverage.has_open_edge |= is_edge && exchange.is_open(counter);
            let known = &mut exchange.known[usize::from(!exits)][counter];
            coverage.has_untested |= *known == 0
                && !(is_edge
                    && target
                        .image
                        .edges
                        .is_tested(EdgeId::new(counter as u32), exits));
            *known = raised(*known, count, exits);
        }
        coverage
    }

    /// Plans the replacements that could take an open edge, and gives some comparisons for random ones.
    fn learn_comparisons(&mut self, run: &Traced) -> Vec<CmpValues> {
        let (target, entry, mut mutants) =
            (self.executor.target, self.corpus.entries.len(), Vec::new());
        let longest = run.has_length.then(|| self.longest(true));
        let mut replacer = Replacer {
            stream: &run.stream,
            longest,
            mutants: &mut mutants,
        };
        let (mut reached, end) = (Vec::new(), self.executor.work + MOST_WORK_TO_LEARN);
        for (number, branch) in target.branches.iter().enumerate() {
            let has_time = self.executor.work < end;
            let exchange = self.executor.exchange();
            if !exchange.has_reached(branch) {
                continue;
            }
            let observation =
                Observation::new(branch, exchange.operands[branch.first_edge as usize]);
            let record = &mut self.branches[number];
            if has_time
                && exchange.has_open_edge(branch)
                && is_worth_a_try(record.entries)
                && replacer.mutants.len() < MOST_PLANNED_FOR_ONE
            {
                for change in observation
                    .changes(|outcome| exchange.is_open((branch.first_edge + outcome) as usize))
                {
                    replacer.numbers(&observation, change, |_| true);
                }
                self.executor.work += 4 * work_to_search(&run.stream);
            }
            record.entries += 1;
            if has_time
                && !record.is_tested_for_checksum
                && super::probing::may_be_checksum(&observation, &run.stream)
                && !self.to_probe.contains(&entry)
            {
                self.to_probe.push(entry);
            }
            // Each entry that reaches it is as likely to be the one that the solver gets.
            if self.random(self.branches[number].entries as usize) == 0 {
                self.branches[number].entry = entry as u32;
            }
            reached.push(observation);
        }
        let mut comparisons = self.learn_strings(run, &mut replacer);
        for _ in 0..reached.len().min(2 * MOST_COMPARISONS) {
            let observation = reached.swap_remove(self.random(reached.len()));
            let changes = observation.changes(|_| true);
            let change = changes.get(self.random(changes.len()));
            comparisons.extend(
                change.and_then(|&it| replacement::for_havoc(&observation, it, &run.stream)),
            );
            self.executor.work += work_to_search(&run.stream);
        }
        comparisons.truncate(MOST_COMPARISONS);
        comparisons.shrink_to_fit();
        self.plan(mutants, entry);
        comparisons
    }

    fn learn_strings(&mut self, run: &Traced, replacer: &mut Replacer) -> Vec<CmpValues> {
        let mut comparisons = Vec::new();
        for pair in run.strings.iter().rev() {
            let is_in_stream = pair.each_ref().map(|it| {
                it.first()
                    .is_some_and(|_| replacement::contains(&run.stream, &it[..it.len().min(4)]))
            });
            for (seen, wanted) in [(0, 1), (1, 0)]
                .into_iter()
                .filter(|&(seen, _)| is_in_stream[seen])
            {
                let has_room = self.strings.len() < MOST_STRINGS;
                if pair[wanted].is_empty()
                    || !(has_room || self.strings.contains_key(&pair[wanted]))
                {
                    continue;
                }
                let tries = self.strings.entry(pair[wanted].clone()).or_default();
                if is_worth_a_try(*tries) {
                    replacer.strings(&pair[seen], &pair[wanted]);
                }
                *tries += 1;
                // One that many inputs are compared with is the program's own.
                if *tries == 3 && !is_in_stream[wanted] {
                    self.corpus
                        .state
                        .metadata_or_insert_with(Tokens::new)
                        .add_token(&pair[wanted]);
                }
            }
            if is_in_stream.contains(&true) && comparisons.len() < MOST_COMPARISONS / 2 {
                comparisons.push(replacement::strings_for_havoc(pair));
            }
            self.executor.work += work_to_search(&run.stream);
        }
        comparisons
    }

    pub(super) fn plan(&mut self, mut mutants: Vec<Edit>, entry: usize) {
        mutants.sort_unstable();
        mutants.dedup();
        mutants.truncate(MOST_PLANNED.saturating_sub(self.planned.len()));
        self.planned
            .extend(mutants.into_iter().map(|mutant| (mutant, entry)));
    }
}
