//! Paths of the shapes that real programs make: long, deep, wide, and with bounds on words.

use fastrand::Rng;
use lodestone_solver::{Answer, BinaryOp, Comparison, Config, Path, Term, Terms};

use crate::{Session, sat_only, seeds, word};

fn compare(terms: &mut Terms, comparison: Comparison, term: Term, value: u64) -> Term {
    let value = terms.constant(terms.width(term), value);
    terms.compare(comparison, term, value)
}

fn apply(terms: &mut Terms, op: BinaryOp, term: Term, value: u64) -> Term {
    let value = terms.constant(terms.width(term), value);
    terms.binary(op, term, value)
}

#[test]
fn bounds_on_a_word_agree_with_enumeration() {
    let mut session = Session::new(Config::default());
    for seed in seeds(60) {
        let mut random = Rng::with_seed(seed);
        let mut left: Vec<u16> = (0..=u16::MAX).collect();
        let x = word(&mut session.terms, 0, 0, 2);
        session.path = Path::default();
        for _ in 0..10 {
            let offset = random.choice([0, 0, 1, 300, 0x8000, 0xffff]).unwrap();
            let near = random
                .choice([
                    left[0],
                    left[left.len() - 1],
                    left[random.clone().usize(..left.len())],
                ])
                .unwrap();
            let limit = near.wrapping_add(offset).wrapping_add(random.u16(..2));
            let (comparison, test): (_, fn(u16, u16) -> bool) = match random.u8(..5) {
                0 => (Comparison::Eq, |a, b| a == b),
                1 => (Comparison::Ult, |a, b| a < b),
                2 => (Comparison::Ule, |a, b| a <= b),
                3 => (Comparison::Slt, |a, b| (a as i16) < b as i16),
                _ => (Comparison::Sle, |a, b| a as i16 <= b as i16),
            };
            let sum = apply(&mut session.terms, BinaryOp::Add, x, offset.into());
            let condition = compare(&mut session.terms, comparison, sum, limit.into());
            let negation = session.terms.not(condition);
            let (inside, outside): (Vec<_>, Vec<_>) = left
                .iter()
                .partition(|x| test(x.wrapping_add(offset), limit));
            assert_eq!(
                (session.can(condition), session.can(negation)),
                (!inside.is_empty(), !outside.is_empty()),
                "seed {seed}"
            );
            let take_inside = outside.is_empty()
                || (!inside.is_empty()
                    && random.usize(..left.len()) < inside.len() * 2
                    && inside.len() > 1);
            session.assume(if take_inside { condition } else { negation });
            left = if take_inside { inside } else { outside };
        }
        let Session {
            terms,
            solver,
            path,
        } = &mut session;
        let extremes = [left[0], left[left.len() - 1]].map(|value| Some(value.into()));
        assert_eq!(
            [
                solver.least(terms, path, x),
                solver.greatest(terms, path, x)
            ],
            extremes,
            "seed {seed}"
        );
    }
}

#[test]
fn a_counting_loop_needs_no_sat_solver() {
    let mut session = Session::new(Config::default());
    let n = word(&mut session.terms, 0, 0, 4);
    let small = compare(&mut session.terms, Comparison::Slt, n, 100_000);
    session.assume(small);
    for i in 0..3000 {
        let done = compare(&mut session.terms, Comparison::Sle, n, i);
        assert!(session.can(done));
        let more = session.terms.not(done);
        session.assume(more);
    }
    assert_eq!(
        session.solver.bounds(&mut session.terms, &session.path, n),
        (3000, 99_999)
    );
    assert_eq!(session.settled_by("sat"), 0);
}

#[test]
fn orders_of_words_are_counted_exactly() {
    fn count(session: &mut Session, pairs: &[(Term, Term)]) -> usize {
        let Some((&(a, b), rest)) = pairs.split_first() else {
            return 1;
        };
        let less = session.terms.compare(Comparison::Slt, a, b);
        let (sides, path) = ([less, session.terms.not(less)], session.path.clone());
        let follow = |side| {
            session.path = path.clone();
            if !session.can(side) {
                return 0;
            }
            session.assume(side);
            count(session, rest)
        };
        sides.into_iter().map(follow).sum()
    }
    for config in [Config::default(), sat_only()] {
        let mut session = Session::new(config);
        let words: Vec<_> = (0..5)
            .map(|index| word(&mut session.terms, 0, 4 * index, 4))
            .collect();
        let pairs: Vec<_> = (0..5)
            .flat_map(|j| (0..j).map(move |i| (i, j)))
            .map(|(i, j)| (words[i], words[j]))
            .collect();
        assert_eq!(count(&mut session, &pairs), 120);
    }
}

#[test]
fn equal_bytes_share_their_domains() {
    let mut session = Session::new(Config::default());
    let [a, b, c] = [0, 1, 2].map(|index| word(&mut session.terms, 0, index, 1));
    let terms = &mut session.terms;
    let (first, second) = (terms.equal(a, b), terms.equal(b, c));
    let (low, high) = (
        compare(terms, Comparison::Ult, a, 100),
        compare(terms, Comparison::Slt, c, 0),
    );
    [first, low, high]
        .into_iter()
        .for_each(|condition| session.assume(condition));
    assert!(!session.can(second));
    assert_eq!(session.settled_by("order"), 1);
}

#[test]
fn a_stored_checksum_needs_no_sat_solver() {
    let mut session = Session::new(Config::default());
    let terms = &mut session.terms;
    let hash = (0..40).fold(terms.constant(32, 0x811c_9dc5), |hash, index| {
        let byte = word(terms, 0, index, 1);
        let byte = terms.zero_extend(byte, 32);
        let mixed = terms.binary(BinaryOp::Xor, hash, byte);
        apply(terms, BinaryOp::Mul, mixed, 0x0100_0193)
    });
    let (stored, first) = (word(terms, 0, 40, 4), word(terms, 0, 0, 1));
    let conditions = [
        terms.equal(hash, stored),
        compare(terms, Comparison::Eq, first, 7),
    ];
    conditions
        .into_iter()
        .for_each(|condition| session.assume(condition));
    assert_eq!(
        (session.value(hash), session.settled_by("sat")),
        (session.value(stored), 0)
    );
}

#[test]
fn a_relation_over_many_bytes_binds_each_of_them() {
    let mut session = Session::new(Config::default());
    let bytes: Vec<_> = (0..100)
        .map(|index| word(&mut session.terms, 0, index, 1))
        .collect();
    let sum = bytes
        .iter()
        .copied()
        .reduce(|sum, byte| session.terms.add(sum, byte))
        .unwrap();
    let checked = compare(&mut session.terms, Comparison::Eq, sum, 7);
    session.assume(checked);
    for &byte in &bytes[1..] {
        let is_one = compare(&mut session.terms, Comparison::Eq, byte, 1);
        session.assume(is_one);
        assert_eq!(session.value(sum), 7);
    }
    let other = compare(&mut session.terms, Comparison::Ult, bytes[0], 164);
    assert_eq!((session.value(bytes[0]), session.can(other)), (164, false));
}

#[test]
fn a_vast_input_is_read_at_a_symbolic_index() {
    let mut session = Session::new(Config::default());
    let (input, index) = (
        session.terms.input(0, 64 << 20),
        word(&mut session.terms, 1, 0, 4),
    );
    let (found, fixed) = (
        session.terms.read(input, index, 2),
        word(&mut session.terms, 0, 5_000_000, 1),
    );
    for (term, value) in [(fixed, 9), (found, 0x1234)] {
        let equal = compare(&mut session.terms, Comparison::Eq, term, value);
        session.assume(equal);
    }
    assert_eq!((session.value(fixed), session.value(found)), (9, 0x1234));
    let [clash, beside] =
        [5_000_000, 5_000_001].map(|at| compare(&mut session.terms, Comparison::Eq, index, at));
    assert!(!session.can(clash));
    session.assume(beside);
    let next = word(&mut session.terms, 0, 5_000_001, 1);
    let changed = compare(&mut session.terms, Comparison::Ult, next, 0x34);
    assert!(!session.can(changed));
}

#[test]
fn deep_terms_and_long_paths_fit_the_stack() {
    let mut session = Session::new(sat_only());
    let [a, b] = [0, 1]
        .map(|index| word(&mut session.terms, 0, index, 1))
        .map(|byte| session.terms.extract(byte, 0, 1));
    let uninitialised = session.terms.uninitialised(0);
    let mut chain = session.terms.extract(uninitialised, 0, 1);
    for step in 0..100_000 {
        chain = session.terms.binary(
            [BinaryOp::Xor, BinaryOp::Or][step % 2],
            chain,
            [a, b][step % 2],
        );
    }
    assert!(session.terms.display(chain).to_string().len() < 5000);
    session.assume(chain);
    assert_eq!(session.value(chain), 1);
    assert_eq!(
        session
            .solver
            .bounds(&mut session.terms, &session.path, chain),
        (0, 1)
    );
    assert!(lodestone_solver::smtlib(&session.terms, &session.path).ends_with("(check-sat)\n"));
    let filled = session.terms.fill_uninitialised(chain, 0);
    assert!(!session.terms.has_uninitialised(filled));
    let mut other = Terms::new();
    assert_eq!(
        lodestone_solver::Transfer::new(&session.terms, &mut other)
            .path(&session.path)
            .len(),
        1
    );

    let mut session = Session::new(Config::default());
    for index in 0..100_000 {
        let byte = word(&mut session.terms, 0, index, 1);
        let equal = compare(
            &mut session.terms,
            Comparison::Eq,
            byte,
            (index % 251).into(),
        );
        session.assume(equal);
    }
    let model = session.path.input_bytes(0, 100_000);
    assert!(
        model
            .iter()
            .zip(0..)
            .all(|(&byte, index)| u32::from(byte) == index % 251)
    );
}

#[test]
fn a_switch_gets_an_answer_for_each_guard() {
    let mut session = Session::new(Config::default());
    let variable = session.terms.variable(0, 12);
    let remainder = apply(&mut session.terms, BinaryOp::URem, variable, 3);
    let guards =
        [0, 1, 2].map(|value| compare(&mut session.terms, Comparison::Eq, remainder, value));
    let small = compare(&mut session.terms, Comparison::Ult, variable, 2);
    session.assume(small);
    let answers = guards.map(|guard| {
        session
            .solver
            .check(&mut session.terms, &session.path, guard)
    });
    assert!(matches!(
        answers[..],
        [Answer::Sat(_), Answer::Sat(_), Answer::Unsat]
    ));
}

#[test]
fn uninitialised_takes_the_value_that_is_asked_for() {
    let mut session = Session::new(Config::default());
    let (uninitialised, byte) = (
        session.terms.uninitialised(3),
        word(&mut session.terms, 0, 0, 1),
    );
    let (sum, is_five) = (
        session.terms.add(uninitialised, byte),
        compare(&mut session.terms, Comparison::Eq, uninitialised, 5),
    );
    session.assume(is_five);
    let Session {
        terms,
        solver,
        path,
    } = &mut session;
    assert!(terms.has_uninitialised(sum) && !terms.has_uninitialised(byte));
    assert_eq!(
        terms.fill_uninitialised(sum, 0xab),
        apply(terms, BinaryOp::Add, byte, 0xab)
    );
    let value = solver.evaluate(terms, path, uninitialised);
    let value = terms.as_u64(value).unwrap() as u8;
    assert_eq!(
        terms.fill_uninitialised_with(sum, &mut |found| if found == uninitialised {
            value
        } else {
            0
        }),
        apply(terms, BinaryOp::Add, byte, 5)
    );
}
