//! Builds one state from several that stand at the same place: its registers, memory and coverage.

use std::collections::{BTreeMap, BTreeSet};

use lodestone_solver::{Comparison, Counter, Generaliser, Merged, Path, Term};

use super::tree::Choices;
use crate::coverage::EdgeId;
use crate::interpret::Machine;
use crate::memory::Contents;
use crate::search::Waiting;
use crate::state::State;
use crate::value::{Origin, Value};

/// The most bytes times members that one merge may have to reconcile.
const MAX_CELLS: usize = 4 << 20;

/// How the merged state tells, from its inputs, which member's value it has.
pub enum Chooser {
    Tree(Choices),
    /// With each member's count, rising.
    Counter(Counter, Vec<u16>),
}

/// Whether two states differ in nothing but their values and their constraints.
pub fn are_compatible(a: &State, b: &State) -> bool {
    let (ours, theirs, base) = (a.history(), b.history(), a.frame().base as usize);
    a.frame().site() == b.frame().site()
        && a.frames == b.frames
        && a.registers[..base] == b.registers[..base]
        && (std::ptr::eq(ours, theirs) || ours.is_compatible(theirs))
        && a.memory.has_objects_of(&b.memory)
}

/// The bytes on which the members do not all agree, by object.
fn differences(members: &[&State]) -> BTreeMap<Origin, BTreeSet<u32>> {
    let mut found: BTreeMap<Origin, BTreeSet<u32>> = BTreeMap::new();
    for pair in members.windows(2) {
        pair[0]
            .memory
            .for_each_difference(&pair[1].memory, |origin, offset| {
                _ = found.entry(origin).or_default().insert(offset)
            });
    }
    found
}

impl<'p> Machine<'p> {
    pub(super) fn have_equal_values(&self, states: &[Waiting<'p>]) -> bool {
        let (first, frame) = (&states[0], states[0].frame());
        let live = self.image.live_slots(frame);
        states.iter().all(|state| {
            live.iter()
                .all(|live| state.read(live.slot.into()) == first.read(live.slot.into()))
                && state.memory.has_contents_of(&first.memory)
        })
    }

    pub(super) fn can_afford(&self, members: &[&State<'p>]) -> bool {
        // Between two members each byte comes up at most twice, so huge objects are refused early.
        let is_near = |pair: &[&State<'p>]| {
            let mut count = 0;
            pair[0]
                .memory
                .all_differences(&pair[1].memory, &mut |_, _| {
                    count += 1;
                    count * members.len() <= 2 * MAX_CELLS
                })
        };
        let cells = || {
            differences(members)
                .values()
                .map(BTreeSet::len)
                .sum::<usize>()
        };
        members.windows(2).all(is_near) && cells() * members.len() <= MAX_CELLS
    }

    /// Without `values_differ`, the members are known to agree on everything that is live.
    pub(super) fn combine(
        &mut self,
        root: &Path,
        members: &[&State<'p>],
        merged: &Merged,
        chooser: &Chooser,
        values_differ: bool,
    ) -> State<'p> {
        let mut state = members[0].clone();
        state.path = self
            .solver
            .assume_merged(&mut self.terms, root, &members[0].path, merged);
        state.weight = members.iter().map(|member| member.weight).sum();
        for member in members {
            state.memory.skip_what_was_used_by(&member.memory);
            state.depth = state.depth.max(member.depth);
            let (ours, theirs) = (state.history_mut(), member.history());
            ours.counters = ours.counters.max(theirs.counters);
            ours.settled
                .retain(|settled| theirs.settled.contains(settled));
        }
        if values_differ {
            for live in self.image.live_slots(state.frame()) {
                let values: Vec<Value> = members
                    .iter()
                    .map(|member| member.read(live.slot.into()))
                    .collect();
                state.write(live.slot, self.merge_values(chooser, live.width, &values));
            }
            for (origin, offsets) in differences(members) {
                let versions: Vec<&Contents> = members
                    .iter()
                    .map(|member| member.contents(origin))
                    .collect();
                let capacity = state.memory.get(origin).map_or(0, |object| object.capacity);
                self.merge_contents(
                    state.contents_mut(origin),
                    capacity,
                    &versions,
                    offsets,
                    chooser,
                );
            }
        }
        self.merge_coverage(&mut state, members, chooser);
        state
    }

    fn merge_values(&mut self, chooser: &Chooser, width: u32, values: &[Value]) -> Value {
        self.fit(chooser, width, values)
            .unwrap_or_else(|| self.choose(chooser, width, values))
    }

    /// The values as one term in the counter.
    fn fit(&mut self, chooser: &Chooser, width: u32, values: &[Value]) -> Option<Value> {
        let Chooser::Counter(counter, counts) = chooser else {
            return None;
        };
        let origin = values[0].origin();
        // A value that changes once or twice, as a copied byte does, is simpler as a choice.
        let changes = values.windows(2).filter(|pair| pair[0] != pair[1]).count();
        if changes < values.len() / 2 || values.iter().any(|value| value.origin() != origin) {
            return None;
        }
        let samples: Vec<(u16, Term)> = counts
            .iter()
            .zip(values)
            .map(|(&count, &value)| (count, self.term(value, width)))
            .collect();
        let term = Generaliser {
            terms: &mut self.terms,
            shapes: &mut self.merging.shapes,
            counter: *counter,
        }
        .generalise(&samples)?;
        Some(self.value(term).with_origin(origin))
    }

    fn choose(&mut self, chooser: &Chooser, width: u32, values: &[Value]) -> Value {
        let terms = &mut self.terms;
        match chooser {
            Chooser::Tree(choices) => {
                let mut values = values.to_vec();
                for &(condition, then, otherwise) in choices {
                    values.push(Value::select(
                        terms,
                        condition,
                        width,
                        values[then],
                        values[otherwise],
                    ));
                }
                values[values.len() - 1]
            }
            Chooser::Counter(counter, counts) => {
                let mut chosen = values[values.len() - 1];
                for index in (0..values.len() - 1)
                    .rev()
                    .filter(|&index| values[index] != values[index + 1])
                {
                    let (value, count) = (
                        counter.term(terms),
                        terms.constant(counter.width(), counts[index].into()),
                    );
                    let is_this_run = terms.compare(Comparison::Ule, value, count);
                    chosen = Value::select(terms, is_this_run, width, values[index], chosen);
                }
                chosen
            }
        }
    }

    /// Merges whole stored words where there are any, so that loading one again gives a simple term.
    fn merge_contents(
        &mut self,
        merged: &mut Contents,
        capacity: u32,
        versions: &[&Contents],
        offsets: BTreeSet<u32>,
        chooser: &Chooser,
    ) {
        let mut done = 0;
        for offset in offsets {
            if offset < done || offset >= capacity {
                continue;
            }
            let read = |machine: &mut Self, start: u32, length: u32| -> Vec<Value> {
                versions
                    .iter()
                    .map(|version| version.read(&mut machine.terms, start, length))
                    .collect()
            };
            let is_free =
                |&(start, length): &(u32, u32)| start >= done && start + length <= capacity;
            let stored = versions
                .iter()
                .filter_map(|version| {
                    version.stored_word(&self.terms, offset, self.pointer_bits / 8)
                })
                .find(is_free);
            let (start, length, value) = if let Some((start, length)) = stored {
                let values = read(self, start, length);
                (
                    start,
                    length,
                    self.merge_values(chooser, 8 * length, &values),
                )
            } else {
                // Concrete bytes do not say how wide their variable is. An `int` that counts is the usual case.
                let word = Some((offset - offset % 4, 4))
                    .filter(is_free)
                    .filter(|_| matches!(chooser, Chooser::Counter(..)));
                let fitted = word.and_then(|(start, length)| {
                    let values = read(self, start, length);
                    Some((
                        start,
                        length,
                        values
                            .iter()
                            .all(|value| value.bits().is_some())
                            .then(|| self.fit(chooser, 32, &values))??,
                    ))
                });
                fitted.unwrap_or_else(|| {
                    let values = read(self, offset, 1);
                    (offset, 1, self.merge_values(chooser, 8, &values))
                })
            };
            merged.write(&mut self.terms, start, length, value);
            done = start + length;
        }
    }

    /// An edge that only some members took becomes an obligation: a condition that leads over it.
    fn merge_coverage(&mut self, state: &mut State<'p>, members: &[&State<'p>], chooser: &Chooser) {
        let edges = &self.image.edges;
        let mut owed: BTreeSet<EdgeId> = BTreeSet::new();
        for member in members {
            state.trail.intersect(&member.trail);
            owed.extend(
                edges
                    .untested(&member.trail)
                    .chain(member.history().obligations.iter().map(|&(edge, _)| edge)),
            );
        }
        let obligation = |member: &State, edge: EdgeId| {
            member
                .history()
                .obligations
                .iter()
                .find(|(owed, _)| *owed == edge)
                .map(|&(_, condition)| condition)
        };
        let mut obligations = Vec::new();
        for edge in owed
            .into_iter()
            .filter(|&edge| !state.trail.contains(edge) && !edges.is_tested(edge, true))
        {
            let inherited = members.iter().find_map(|member| obligation(member, edge));
            let is_common = inherited.is_some()
                && members
                    .iter()
                    .all(|member| obligation(member, edge) == inherited);
            let is_direct = !is_common && members.iter().any(|member| member.trail.contains(edge));
            let leads_over = |member: &State| {
                if is_direct {
                    member.trail.contains(edge)
                } else {
                    obligation(member, edge) == inherited
                }
            };
            let values: Vec<Value> = members
                .iter()
                .map(|member| Value::concrete(leads_over(member).into()))
                .collect();
            let chosen = self.choose(chooser, 1, &values);
            let chosen = self.term(chosen, 1);
            obligations.push((
                edge,
                inherited
                    .filter(|_| !is_direct)
                    .map_or(chosen, |inherited| self.terms.and(chosen, inherited)),
            ));
        }
        state.history_mut().obligations = obligations;
    }
}
