//! Queries on merged paths that have a diagram, against the plain solver on all their constraints.

use lodestone_solver::{Answer, Comparison, Config, Counter, Merged, Path, Solver, Term};

use crate::{Session, seeds, word};

const LENGTH: u32 = 5;

/// A string of symbolic length, and the values that merges have made so far.
struct Program {
    session: Session,
    random: fastrand::Rng,
    cells: Vec<Term>,
    positions: Vec<Term>,
}

impl Program {
    fn new(seed: u64) -> Program {
        let mut session = Session::new(Config::default());
        let terms = &mut session.terms;
        let (length, zero) = (word(terms, 0, 0, 4), terms.constant(8, 0));
        let cells = (0..LENGTH).map(|index| {
            let (position, byte) = (terms.constant(32, index.into()), word(terms, 1, index, 1));
            let is_end = terms.equal(length, position);
            terms.ite(is_end, zero, byte)
        });
        let cells = cells.collect();
        let (limit, start) = (terms.constant(32, LENGTH.into()), terms.constant(32, 0));
        let is_short = terms.compare(Comparison::Ult, length, limit);
        session.assume(is_short);
        Program {
            session,
            random: fastrand::Rng::with_seed(seed),
            cells,
            positions: vec![start, length],
        }
    }

    fn position(&mut self) -> Term {
        let base = self.positions[self.random.usize(..self.positions.len())];
        let offset = self.session.terms.constant(32, self.random.u64(..3));
        self.session.terms.add(base, offset)
    }

    fn condition(&mut self, depth: u32) -> Term {
        let (first, second, kind) = (self.position(), self.position(), self.random.u8(..6));
        let parts = (depth > 0).then(|| [(); 2].map(|()| self.condition(depth - 1)));
        let terms = &mut self.session.terms;
        let (text, value) = (
            terms.cells(&self.cells),
            terms.constant(8, self.random.u64(..3)),
        );
        let cell = terms.read(text, first, 1);
        let condition = match (kind, parts) {
            (0..=2, Some([a, b])) => terms.and(a, b),
            (3, Some([a, b])) => terms.binary(lodestone_solver::BinaryOp::Xor, a, b),
            (0, None) => terms.compare(Comparison::Ult, first, second),
            (1, None) => {
                let double = terms.add(cell, cell);
                terms.compare(Comparison::Ult, value, double)
            }
            _ => terms.equal(cell, value),
        };
        if self.random.bool() {
            terms.not(condition)
        } else {
            condition
        }
    }

    /// Forks a few times, and merges most of the sides again. A counter becomes a new position, and a
    /// merge without one leaves a choice in a cell.
    fn merge(&mut self, ordinal: u32) {
        let (mut rest, mut members) = (self.session.path.clone(), Vec::new());
        let mut none_so_far = self.session.terms.boolean(true);
        for _ in 0..4 {
            let condition = self.condition(1);
            let Session { terms, solver, .. } = &mut self.session;
            let (mut member, negation) = (rest.clone(), terms.not(condition));
            if solver.try_assume(terms, &mut member, condition) {
                members.push((member, terms.and(none_so_far, condition)));
            }
            none_so_far = terms.and(none_so_far, negation);
            if !solver.try_assume(terms, &mut rest, negation) {
                break;
            }
        }
        if members.len() < 2 {
            return;
        }
        let (
            Session {
                terms,
                solver,
                path,
            },
            max,
        ) = (&mut self.session, members.len() as u16 - 1);
        let counter = self.random.bool().then_some(Counter { ordinal, max });
        let mut any = terms.boolean(false);
        for (&(_, mut formula), number) in members.iter().zip(0..) {
            if let Some(counter) = counter {
                let (value, number) = (counter.term(terms), terms.constant(8, number));
                let is_this = terms.equal(value, number);
                formula = terms.and(is_this, formula);
            }
            any = terms.or(any, formula);
        }
        let merged = Merged {
            counter: counter.map(|counter| (counter, (0..=max).collect())),
            ground: vec![any],
            bodies: Vec::new(),
        };
        *path = solver.assume_merged(
            terms,
            path,
            &Vec::from_iter(members.iter().map(|it| &it.0)),
            &merged,
        );
        if let Some(counter) = counter {
            let value = counter.term(terms);
            self.positions.push(terms.zero_extend(value, 32));
        } else {
            let [to, from] = [(); 2].map(|()| self.random.usize(..self.cells.len()));
            self.cells[to] = terms.ite(members[0].1, self.cells[from], self.cells[to]);
        }
    }
}

#[test]
fn answers_and_models_agree_with_the_constraints() {
    let (mut by_diagram, mut by_others) = (0, 0);
    for seed in seeds(60) {
        let (mut program, mut oracle) = (Program::new(seed), Solver::new(Config::default()));
        for ordinal in 1..=5 {
            program.merge(ordinal);
            for depth in [0, 1, 0, 6] {
                let goal = program.condition(depth);
                let Session {
                    terms,
                    solver,
                    path,
                } = &mut program.session;
                let all =
                    (path.constraints().into_iter()).fold(goal, |all, next| terms.and(all, next));
                let is_possible =
                    matches!(oracle.check(terms, &Path::default(), all), Answer::Sat(_));
                let mut narrowed = path.clone();
                assert_eq!(
                    solver.try_assume(terms, &mut narrowed, goal),
                    is_possible,
                    "seed {seed}"
                );
                let holds = solver.evaluate(terms, &narrowed, all);
                assert_eq!(terms.as_u64(holds), Some(is_possible.into()), "seed {seed}");
                if depth == 1 {
                    *path = narrowed;
                }
            }
        }
        by_diagram += program.session.settled_by("diagram");
        by_others += program.session.settled_by("quantified-strip");
    }
    assert!(
        by_diagram > 10 * by_others.max(50),
        "{by_diagram} and {by_others}"
    );
}

#[test]
fn a_path_with_many_constrained_bytes_gives_its_diagram_up() {
    let mut program = Program::new(1);
    (1..=3).for_each(|ordinal| program.merge(ordinal));
    let session = &mut program.session;
    for index in 0..600 {
        let (byte, one) = (
            word(&mut session.terms, 2, index, 1),
            session.terms.constant(8, 1),
        );
        let is_one = session.terms.equal(byte, one);
        session.assume(is_one);
        assert!(index > 400 || !session.path.is_beyond_diagrams());
    }
    assert!(session.path.is_beyond_diagrams());
}

#[test]
fn a_condition_on_two_numbers_ends_the_diagram_and_no_answer_is_lost() {
    let mut program = Program::new(1);
    (1..=3).for_each(|ordinal| program.merge(ordinal));
    let session = &mut program.session;
    assert!(!session.path.is_beyond_diagrams());
    let [a, b] = [2, 3].map(|ordinal| word(&mut session.terms, ordinal, 0, 2));
    let [is_less, is_greater] =
        [[a, b], [b, a]].map(|[a, b]| session.terms.compare(Comparison::Ult, a, b));
    session.assume(is_less);
    assert!(session.path.is_beyond_diagrams());
    assert!(session.value(a) < session.value(b) && !session.can(is_greater));
}
