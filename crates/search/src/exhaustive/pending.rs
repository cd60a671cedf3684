//! A worker's pending states, with those that need the least effort first.

use std::collections::BTreeMap;

use lodestone_exec::Effort;
use lodestone_exec::decisions::DecisionTrace;
use lodestone_merge::MergeState;

pub enum Postponed<'p> {
    State(MergeState<'p>),
    /// Of an evicted state whose derivation needs a model that was too hard to find.
    Trace(DecisionTrace),
}

#[derive(Default)]
pub struct PendingQueue<'p> {
    /// By their effort, and then in the order in which they came.
    entries: BTreeMap<(Effort, u64), Postponed<'p>>,
    arrivals: u64,
    twins: usize,
    speculative: usize,
}

impl<'p> PendingQueue<'p> {
    /// Without the twins, whose paths other states stand for.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len() - self.twins
    }

    #[inline]
    pub fn has_speculative(&self) -> bool {
        self.speculative > 0
    }

    #[inline]
    pub fn next_effort(&self) -> Option<Effort> {
        self.entries
            .first_key_value()
            .map(|(&(effort, _), _)| effort)
    }

    pub fn push(&mut self, entry: Postponed<'p>) {
        let effort = match &entry {
            Postponed::State(state) => {
                (state.pending.as_ref()).map_or(Effort::LEAST, |pending| pending.effort)
            }
            Postponed::Trace(trace) => trace.effort,
        };
        self.count(&entry, 1);
        self.arrivals += 1;
        self.entries.insert((effort, self.arrivals), entry);
    }

    pub fn pop(&mut self) -> Option<Postponed<'p>> {
        let (_, entry) = self.entries.pop_first()?;
        self.count(&entry, -1);
        Some(entry)
    }

    /// A twin stays with the worker that counts its paths.
    pub fn give_away(&mut self) -> Option<Postponed<'p>> {
        let is_twin = |entry: &Postponed| matches!(entry, Postponed::State(state) if state.twin_group().is_some());
        let (&key, _) = self.entries.iter().find(|(_, entry)| !is_twin(entry))?;
        (self.entries.remove(&key)).inspect(|entry| self.count(entry, -1))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Postponed<'p>> {
        self.entries.values()
    }

    fn count(&mut self, entry: &Postponed<'p>, change: isize) {
        match entry {
            Postponed::State(state) if state.twin_group().is_some() => {
                self.twins = self.twins.wrapping_add_signed(change)
            }
            Postponed::State(state) if state.speculation().is_some() => {
                self.speculative = self.speculative.wrapping_add_signed(change)
            }
            _ => {}
        }
    }
}
