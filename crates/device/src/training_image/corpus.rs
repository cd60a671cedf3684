//! The calls that end, and the choice among them of a few that take every edge often enough.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use rustc_hash::FxHashMap;

use super::call::Call;

/// How often training should see an edge, and how many of those times one call can give, since
/// the turns of one loop have much the same data.
const WANTED: u32 = 12;
const FROM_ONE_CALL: u32 = 4;
/// What the driver's own work for a call is taken to cost, in blocks.
const OVERHEAD: usize = 100;

/// Three blocks that ran in turn. What a pipeline emits depends on the neighbours on both sides.
type Edge = [u32; 3];

struct Entry {
    call: Call,
    edges: Vec<(Edge, u32)>,
    blocks: usize,
}

#[derive(Default)]
struct Tally(FxHashMap<Edge, u32>);

impl Tally {
    /// An edge is worth the most when it is first seen.
    fn gain(&self, entry: &Entry) -> u64 {
        let gain = |&(edge, times): &(Edge, u32)| match self.0.get(&edge) {
            None => WANTED * WANTED + times,
            Some(seen) => times.min(WANTED.saturating_sub(*seen)),
        };
        entry.edges.iter().map(gain).map(u64::from).sum()
    }

    fn add(&mut self, entry: &Entry) {
        for &(edge, times) in &entry.edges {
            *self.0.entry(edge).or_default() += times;
        }
    }
}

/// How many of a call's blocks come before it only repeats itself.
pub fn useful_length(blocks: &[u32]) -> usize {
    let (mut times, mut length) = (FxHashMap::<Edge, u32>::default(), 0);
    for (end, &edge) in (3..).zip(blocks.array_windows()) {
        let times = times.entry(edge).or_default();
        *times += 1;
        if *times <= FROM_ONE_CALL {
            length = end;
        }
    }
    length
}

#[derive(Default)]
pub struct Corpus {
    entries: Vec<Entry>,
    tally: Tally,
}

impl Corpus {
    /// Keeps a call that ran these blocks, if it adds anything.
    pub fn offer(&mut self, call: Call, blocks: &[u32]) {
        let mut edges = FxHashMap::<Edge, u32>::default();
        for &edge in [&[0], blocks, &[0]].concat().array_windows() {
            let times = edges.entry(edge).or_default();
            *times = FROM_ONE_CALL.min(*times + 1);
        }
        let entry = Entry {
            call,
            edges: edges.into_iter().collect(),
            blocks: blocks.len(),
        };
        if self.tally.gain(&entry) > 0 {
            self.tally.add(&entry);
            self.entries.push(entry);
        }
    }

    /// The functions that have a call, as pointers.
    pub fn functions(&self) -> BTreeSet<u32> {
        self.entries.iter().map(|entry| entry.call.entry).collect()
    }

    pub fn edges(&self) -> usize {
        self.tally.0.len()
    }

    /// For each function, its calls and the number of edges that they take.
    pub fn by_function(&self) -> BTreeMap<u32, (Vec<&Call>, usize)> {
        let mut functions = BTreeMap::<u32, (Vec<&Call>, Tally)>::new();
        for entry in &self.entries {
            let (calls, tally) = functions.entry(entry.call.entry).or_default();
            calls.push(&entry.call);
            tally.add(entry);
        }
        functions
            .into_iter()
            .map(|(entry, (calls, tally))| (entry, (calls, tally.0.len())))
            .collect()
    }

    /// Each call is the one that adds the most for its length to those before it. It comes with
    /// whether it takes an edge that they do not.
    pub fn best_first(self) -> Vec<(Call, bool)> {
        let (mut tally, mut chosen) = (Tally::default(), Vec::new());
        let worth = |entry: &Entry, tally: &Tally| {
            (tally.gain(entry) << 16) / (entry.blocks + OVERHEAD) as u64
        };
        let mut queue: BinaryHeap<(u64, usize)> =
            (self.entries.iter().map(|entry| worth(entry, &tally)))
                .zip(0..)
                .collect();
        // Worth only falls, so one that is still the best after it is brought up to date is the best.
        while let Some((before, index)) = queue.pop() {
            let entry = &self.entries[index];
            match worth(entry, &tally) {
                0 => {}
                now if now < before => queue.push((now, index)),
                _ => {
                    let is_new = entry
                        .edges
                        .iter()
                        .any(|(edge, _)| !tally.0.contains_key(edge));
                    tally.add(entry);
                    chosen.push((entry.call.clone(), is_new));
                }
            }
        }
        chosen
    }
}
