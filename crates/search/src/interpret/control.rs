//! Branches and switches on symbolic values.

use std::rc::Rc;

use lodestone_solver::{Answer, Comparison, Term};

use super::{Machine, Step};
use crate::code::{Src, Switch};
use crate::coverage::EdgeId;
use crate::state::State;

impl<'p> Machine<'p> {
    pub(super) fn branch(
        &mut self,
        state: &mut State<'p>,
        condition: Src,
        targets: [u32; 2],
        edge: EdgeId,
        cost: u32,
    ) -> Step {
        let condition = self.initialised(state, state.read(condition), "a branch")?;
        let condition = self.term(condition, 1);
        let guards = [condition, self.terms.not(condition)];
        let answers = self.ask_both(&state.path, condition);
        self.jump(
            state,
            &guards,
            &answers,
            &[(targets[0], edge), (targets[1], edge.next())],
            cost,
        )
    }

    pub(super) fn switch(&mut self, state: &mut State<'p>, switch: &Switch) -> Step {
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
        let answers = self.ask_each(&state.path, &guards);
        self.jump(state, &guards, &answers, &switch.targets, switch.cost)
    }

    #[inline]
    fn jump(
        &mut self,
        state: &mut State<'p>,
        guards: &[Term],
        answers: &[Answer],
        targets: &[(u32, EdgeId)],
        cost: u32,
    ) -> Step {
        if answers
            .iter()
            .filter(|answer| matches!(answer, Answer::Sat(_)))
            .count()
            > 1
        {
            self.consider_merging(state)?;
        }
        let edges = &self.image.edges;
        self.fork(state, guards, answers, |state, outcome| {
            let (target, edge) = targets[outcome];
            edges.take(edge, &mut state.trail);
            state.frame_mut().pc = target;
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
