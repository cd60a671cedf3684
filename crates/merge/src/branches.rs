//! Turns a short branch into one fork, with a side for each place that its paths come to.
//!
//! The ways through the branch are followed without the solver. Those that meet with the same hot values
//! become one, and their other values become choices. That is far cheaper than a fork and a join for each.

use std::collections::BTreeMap;

use lodestone_exec::coverage::EdgeId;
use lodestone_exec::value::Value;
use lodestone_exec::{Machine, Way};
use lodestone_solver::Term;

use crate::combine::Combiner;
use crate::plan::{Kind, ShortBranch};
use crate::{MergeState, Merger};

impl<'p> Merger<'p> {
    /// The ways out of the branch at which the state stands, if it is short and some of them have met.
    #[inline]
    pub(crate) fn join_short_branch(
        &mut self,
        machine: &mut Machine<'p>,
        state: &mut MergeState<'p>,
    ) -> Option<Vec<Way>> {
        let frame = *state.frame();
        let entry = frame.code.block_at(frame.pc);
        let (branch, id) = (
            self.plans.of(frame.code).short_branch(entry)?,
            (frame.code.function, entry),
        );
        let is_wanted =
            |_: &mut _| state.may_merge() && self.records.allows_joins(id, Kind::Branch);
        machine.recorded_event(is_wanted).then_some(())?;
        let start = Way {
            guard: machine.terms.boolean(true),
            pc: frame.pc,
            slots: state.slots().to_vec(),
            variants: 1,
            edges: Vec::new(),
        };
        let (joins, instructions) = (self.counts.incremental, machine.counts.instructions);
        let ways = Combiner::new(machine, self).follow_all(state, &start, branch);
        state.go_to(&start);
        let ways = ways.filter(|_| self.counts.incremental > joins);
        if ways.is_none() {
            machine.counts.instructions = instructions;
        }
        self.records.note_joining(id, Kind::Branch, ways.is_some());
        ways
    }
}

impl<'p> Combiner<'_, 'p> {
    fn follow_all(
        &mut self,
        state: &mut MergeState<'p>,
        start: &Way,
        branch: &ShortBranch,
    ) -> Option<Vec<Way>> {
        let mut ways = Vec::new();
        self.follow(state, start, branch, &mut ways)?;
        for &block in &branch.blocks {
            let pc = state.frame().code.block_starts[block];
            for way in Vec::from_iter(ways.extract_if(.., |way| way.pc == pc)) {
                if self.follow(state, &way, branch, &mut ways).is_none() {
                    ways.push(way);
                }
            }
        }
        Some(ways)
    }

    /// Runs one block, and adds the ways that go on from it. `None` if it cannot run ahead.
    fn follow(
        &mut self,
        state: &mut MergeState<'p>,
        way: &Way,
        branch: &ShortBranch,
        ways: &mut Vec<Way>,
    ) -> Option<()> {
        state.go_to(way);
        let (code, successors) = (state.frame().code, self.machine.run_block_ahead(state)?);
        let mut further = smallvec::SmallVec::<[Way; 2]>::new();
        for (pc, condition, edge) in successors {
            let guard = self.machine.terms.and(way.guard, condition);
            let mut next = Way {
                guard,
                pc,
                slots: state.slots().to_vec(),
                variants: way.variants,
                edges: way.edges.clone(),
            };
            if !self.machine.image.edges.is_tested(edge, true) {
                next.edges.push((edge, None));
            }
            further.push(next);
        }
        for next in &mut further {
            // An edge's moves lie between two blocks.
            if !code.starts_block(next.pc) {
                state.go_to(next);
                next.pc = self.machine.run_block_ahead(state)?.first()?.0;
                next.slots.copy_from_slice(state.slots());
            }
        }
        for next in further {
            let may_join = branch.joins.contains(&code.block_at(next.pc));
            match self.machine.terms.as_u64(next.guard) {
                Some(0) => {}
                _ if may_join => self.add_way(state, next, ways),
                _ => ways.push(next),
            }
        }
        Some(())
    }

    fn add_way(&mut self, state: &MergeState<'p>, way: Way, ways: &mut Vec<Way>) {
        let code = state.frame().code;
        let live = || code.liveness.at_start(code.block_at(way.pc));
        let (plan, slot) = (self.merger.plans.of(code), |reg| code.slots[reg].0 as usize);
        let is_alike = |other: &&mut Way| {
            other.pc == way.pc
                && live().all(|reg| {
                    let [ours, theirs] = [other.slots[slot(reg)], way.slots[slot(reg)]];
                    ours == theirs || plan.hot(None).allows_choice(reg, [ours, theirs])
                })
        };
        let Some(joined) = ways.iter_mut().find(is_alike) else {
            return ways.push(way);
        };
        let first = self.merger.settings.options.check.then(|| joined.clone());
        let (image, mut has_choice) = (self.machine.image, false);
        for reg in live() {
            let (ours, theirs) = (&mut joined.slots[slot(reg)], way.slots[slot(reg)]);
            if *ours != theirs {
                has_choice = true;
                let width = image.body_of(code).registers[reg]
                    .ty
                    .bits(&image.program.target);
                *ours = Value::select(&mut self.machine.terms, joined.guard, width, *ours, theirs);
            }
        }
        joined.variants = match has_choice {
            true => joined.variants.saturating_add(way.variants),
            false => joined.variants.max(way.variants),
        };
        joined.edges = self.unite_edges([joined, &way]);
        joined.guard = self.either(joined.guard, way.guard);
        self.merger.counts.incremental += 1;
        if let Some(first) = first {
            self.verify_ways(state, [&first, &way], joined);
        }
    }

    fn unite_edges(&mut self, ways: [&Way; 2]) -> Vec<(EdgeId, Option<Term>)> {
        let mut united = BTreeMap::new();
        for way in ways {
            for &(edge, condition) in &way.edges {
                let is_certain = ways.iter().all(|way| way.edges.contains(&(edge, None)));
                let own = (!is_certain).then(|| condition.unwrap_or(way.guard));
                let both = own.zip(united.get(&edge).copied().flatten());
                united.insert(edge, both.map(|(a, b)| self.machine.terms.or(a, b)).or(own));
            }
        }
        united.into_iter().collect()
    }

    /// The same few pairs come up on path after path.
    fn either(&mut self, first: Term, second: Term) -> Term {
        let (terms, merger) = (&mut self.machine.terms, &mut *self.merger);
        *(merger.disjunctions.entry([first, second]))
            .or_insert_with(|| terms.either(&[first], &[second], &mut merger.shapes))
    }
}
