//! Chooses the sequences that become unit tests.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use lodestone_interface::c::UnitTest;
use rustc_hash::FxHashSet;

use super::Entry;
use super::completion::{Completer, is_harmless};
use super::driver::Driver;

/// Gives the tests, and how many edges they take.
pub fn choose<'p>(
    driver: &'p Driver<'p>,
    entries: &[Entry],
    time: Duration,
) -> (Vec<UnitTest>, u64) {
    let started = Instant::now();
    let is_fit = |entry: &&Entry| {
        entry.sequence.failing_allocation == 0 && entry.bugs.iter().all(|&it| is_harmless(it))
    };
    let mut entries = Vec::from_iter(entries.iter().filter(is_fit));
    // A short test that fails says more.
    entries.sort_by_cached_key(|it| {
        (
            !it.bugs.is_empty(),
            it.sequence.calls.len(),
            it.sequence.encode(driver.api).len(),
        )
    });
    // What a short one takes, it often takes on the way to an error, which hides most of its effects.
    let mut longest = entries.clone();
    longest.sort_by_key(|it| (!it.bugs.is_empty(), Reverse(it.edges.len())));
    let (mut tests, mut chosen, mut all) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    let mut written = FxHashSet::default();
    for (entries, is_first) in [(entries, true), (longest, false)] {
        let mut taken = FxHashSet::default();
        for entry in entries.into_iter().take_while(|_| started.elapsed() < time) {
            if entry.edges.iter().all(|edge| taken.contains(edge)) {
                continue;
            } else if !chosen.insert(&entry.sequence) {
                taken.extend(entry.edges.iter().filter(|it| all.contains(*it)));
                continue;
            }
            let completer = Completer {
                driver,
                number: tests.len(),
                is_hurried: started.elapsed() > time / 2 && is_first,
            };
            if let Some((test, edges)) = completer.complete(&entry.sequence) {
                // The edges of the calls that were added get tests of their own too.
                taken.extend(entry.edges.iter().copied());
                all.extend(edges);
                tests.extend(written.insert(test.sequence.clone()).then_some(test));
            }
        }
    }
    tracing::debug!(?time, taken = ?started.elapsed(), "the tests are chosen");
    tests.sort_by_key(|test| test.subject);
    (tests, all.len() as u64)
}
