//! Branches and switches on symbolic values.

use std::rc::Rc;

use lodestone_solver::{Comparison, Term};

use super::Verdict;
use crate::code::{Src, Switch};
use crate::coverage::EdgeId;
use crate::pending::Entry;
use crate::{Machine, State, Step};

impl<'p> Machine<'p> {
    /// The guard of each side, and whether the path can take it.
    #[inline]
    pub(crate) fn sides_of_branch(
        &mut self,
        state: &mut State<'p>,
        condition: Src,
    ) -> Step<([Term; 2], [Verdict; 2])> {
        let condition = self.initialised(state, state.read(condition), "a branch")?;
        let condition = self.term(condition, 1);
        let guards = [condition, self.terms.not(condition)];
        Ok((guards, self.ask_both(state, guards)))
    }

    pub(crate) fn sides_of_switch(
        &mut self,
        state: &mut State<'p>,
        switch: &Switch,
    ) -> Step<(Rc<[Term]>, Vec<Verdict>)> {
        let value = self.initialised(state, state.read(switch.value), "a switch")?;
        let key = (state.frame().site(), self.term(value, switch.width));
        let guards = match self.switch_guards.get(&key) {
            Some(guards) => guards.clone(),
            None => {
                let guards = self.guards(switch, key.1);
                self.switch_guards.insert(key, guards.clone());
                guards
            }
        };
        let verdicts = self.ask_each(state, &guards);
        Ok((guards, verdicts))
    }

    pub(crate) fn jump(
        &mut self,
        state: &mut State<'p>,
        guards: &[Term],
        verdicts: &[Verdict],
        targets: &[(u32, EdgeId)],
        cost: u32,
    ) -> Step {
        self.fork(state, guards, verdicts, |side| {
            let (target, edge) = targets[side];
            Entry::Jump { target, edge }
        })?;
        self.counts.instructions += u64::from(cost);
        Ok(())
    }

    /// One condition for each target, with runs of case values written as ranges.
    fn guards(&mut self, switch: &Switch, value: Term) -> Rc<[Term]> {
        let terms = &mut self.terms;
        let mut guards = vec![terms.boolean(false); switch.targets.len()];
        for run in switch.cases.chunk_by(|a, b| a.1 == b.1 && a.0 + 1 == b.0) {
            let (first, target) = run[0];
            let first = terms.constant(switch.width, first);
            let matches = if run.len() == 1 {
                terms.equal(value, first)
            } else {
                let (distance, last) = (
                    terms.sub(value, first),
                    terms.constant(switch.width, run.len() as u64 - 1),
                );
                terms.compare(Comparison::Ule, distance, last)
            };
            guards[target as usize] = terms.or(guards[target as usize], matches);
        }
        let other = guards[1..]
            .iter()
            .fold(terms.boolean(false), |any, &guard| terms.or(any, guard));
        guards[0] = terms.not(other);
        guards.into()
    }
}
