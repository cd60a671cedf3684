//! Each tier against the reference, over inputs few enough to enumerate.

use lodestone_solver::{Answer, Comparison, Config, Path};
use num_bigint::BigUint;

use crate::generate::{ALL_WIDTHS, Generator, NARROW};
use crate::{Session, sat_only, seeds, word, z3_only};

#[test]
fn simplified_terms_evaluate_like_the_reference() {
    let Session {
        mut terms,
        mut solver,
        ..
    } = Session::new(Config::default());
    for seed in seeds(1500) {
        let mut generator =
            Generator::new(seed, 3, 2, if seed % 2 == 0 { ALL_WIDTHS } else { NARROW });
        for _ in 0..3 {
            generator.condition(&mut terms, 5);
        }
        for (at, input) in generator.inputs.iter().enumerate() {
            let mut path = Path::default();
            path.prefer(0, input);
            for sample in &generator.pool {
                let (value, expected) = (
                    solver.evaluate(&mut terms, &path, sample.term),
                    &sample.values[at],
                );
                let found = (
                    terms.width(value),
                    BigUint::from_bytes_le(&terms.constant_bytes(value).unwrap()),
                );
                let shown = terms.display(sample.term);
                assert_eq!(
                    found,
                    (expected.width, expected.value.clone()),
                    "seed {seed}: {shown} at {input:?}"
                );
                if expected.width <= 64 {
                    let (value, (min, max), (zeros, ones)) = (
                        expected.small(),
                        terms.range(sample.term),
                        terms.known_bits(sample.term),
                    );
                    assert!(
                        (min..=max).contains(&value) && value & zeros == 0 && !value & ones == 0,
                        "seed {seed}: {shown}"
                    );
                }
            }
        }
    }
}

/// Follows random branches, knowing at each step exactly which inputs are left.
fn walk(
    session: &mut Session,
    seed: u64,
    mut generator: Generator,
    mut ways: Option<&mut fastrand::Rng>,
) {
    session.path = Path::default();
    generator.assume_domains(session);
    let mut left: Vec<usize> = (0..generator.inputs.len()).collect();
    for step in 0..8 {
        let condition = (generator.branch)(&mut generator, &mut session.terms);
        let context = format!(
            "seed {seed}, step {step}: {}",
            session.terms.display(condition.term)
        );
        let (if_true, if_false): (Vec<_>, Vec<_>) = left
            .iter()
            .partition(|&&at| condition.values[at].small() == 1);
        let answers = session
            .solver
            .branch(&mut session.terms, &session.path, condition.term);
        let feasible = (session.is_sat(&answers.0), session.is_sat(&answers.1));
        assert_eq!(
            feasible,
            (!if_true.is_empty(), !if_false.is_empty()),
            "{context}"
        );

        let take_true = if_false.is_empty()
            || ways
                .as_deref_mut()
                .unwrap_or(&mut generator.random)
                .usize(..left.len())
                < if_true.len();
        let (taken, answer) = if take_true {
            (condition.term, answers.0)
        } else {
            (session.terms.not(condition.term), answers.1)
        };
        let Answer::Sat(witness) = answer else {
            unreachable!()
        };
        session
            .solver
            .assume(&mut session.terms, &mut session.path, taken, &witness);
        left = if take_true { if_true } else { if_false };
        let model = session
            .path
            .input_bytes(0, generator.inputs[0].len() as u32);
        assert!(
            left.iter().any(|&at| generator.inputs[at] == model),
            "{context}: {model:?} is no model"
        );
    }
    let width = generator.width().min(64);
    let sample = generator.term(&mut session.terms, width, 3);
    let values = left.iter().map(|&at| sample.values[at].small());
    let (min, max) = (values.clone().min().unwrap(), values.max().unwrap());
    let Session {
        terms,
        solver,
        path,
    } = session;
    let (low, high) = solver.bounds(terms, path, sample.term);
    assert!(
        low <= min && max <= high,
        "seed {seed}: bounds of {}",
        terms.display(sample.term)
    );
    if seed % 8 == 7 {
        assert_eq!(
            (
                solver.least(terms, path, sample.term),
                solver.greatest(terms, path, sample.term)
            ),
            (Some(min), Some(max)),
            "seed {seed}"
        );
    }
}

fn walk_all(config: Config, count: u64, tier: &str, generator: impl Fn(u64) -> Generator) {
    let mut session = Session::new(config);
    seeds(count).for_each(|seed| walk(&mut session, seed, generator(seed), None));
    assert!(
        session.settled_by(tier) > count / 4,
        "{:?}",
        session.solver.statistics()
    );
}

#[test]
fn byte_domains() {
    walk_all(Config::default(), 200, "byte-domain", |seed| {
        Generator::new(seed, 1, 24, ALL_WIDTHS)
    });
}

#[test]
fn intervals() {
    walk_all(Config::default(), 400, "intervals", |seed| {
        Generator::new(seed, 3, 3, ALL_WIDTHS)
    });
}

#[test]
fn linear_arithmetic() {
    walk_all(Config::default(), 600, "linear", |seed| {
        Generator::new(seed, 3, 6, NARROW).branching_on(Generator::comparison_of_sums)
    });
}

#[test]
fn wide_reads_of_cells() {
    walk_all(sat_only(), 40, "sat", |seed| {
        Generator::new(seed, 3, 4, NARROW).branching_on(Generator::comparison_of_wide_reads)
    });
}

/// Records whose lengths lead to the next, in an input that is too long to enumerate.
#[test]
fn wide_reads_of_an_input_agree_with_z3() {
    let follow = |config, seed| {
        let (mut session, mut random) = (Session::new(config), fastrand::Rng::with_seed(seed));
        let input = session.terms.input(0, 80);
        let mut offsets = vec![session.terms.constant(32, 0)];
        Vec::from_iter((0..12).map(|_| {
            let terms = &mut session.terms;
            let [(offset, a), (_, b)] = [(); 2].map(|()| {
                let distance = terms.constant(32, random.u64(..3));
                let offset = terms.add(*random.choice(&offsets).unwrap(), distance);
                (offset, terms.read(input, offset, 1))
            });
            let (length, constant) = (terms.zero_extend(a, 32), terms.constant(8, random.u64(..4)));
            offsets.push(terms.add(offset, length));
            let comparison = random.choice([Comparison::Eq, Comparison::Ult]).unwrap();
            let holds = terms.compare(
                comparison,
                a,
                random.choice([b, constant, constant]).unwrap(),
            );
            let sides = [holds, terms.not(holds)];
            let possible = sides.map(|side| session.can(side));
            session.assume(sides[usize::from(!possible[0])]);
            possible
        }))
    };
    for seed in seeds(6) {
        let expected = follow(z3_only(), seed);
        assert_eq!(follow(sat_only(), seed), expected, "seed {seed}");
        assert_eq!(follow(Config::default(), seed), expected, "seed {seed}");
    }
}

#[test]
fn slicing() {
    walk_all(Config::default(), 100, "enumeration", |seed| {
        Generator::new(seed, 7, 2, &[3, 8, 8])
    });
}

#[test]
fn enumeration() {
    walk_all(Config::default(), 25, "enumeration", |seed| {
        Generator::new(seed, 4, 7, NARROW)
    });
}

#[test]
fn bit_blasting() {
    walk_all(sat_only(), 120, "sat", |seed| {
        Generator::new(seed, 3, 3, NARROW)
    });
}

#[test]
fn bit_blasting_wide_words() {
    walk_all(sat_only(), 30, "sat", |seed| {
        Generator::new(seed, 2, 3, &[1, 8, 33, 64, 65, 72])
    });
}

#[test]
fn z3() {
    walk_all(z3_only(), 7, "smt", |seed| {
        Generator::new(seed, 2, 4, &[1, 3, 8, 8, 13])
    });
}

/// Walks with the same seed ask about the same conditions, on paths that differ.
fn walk_variations(config: Config, tier: &str) {
    let mut session = Session::new(config);
    for seed in seeds(12) {
        for ways in 0..6 {
            let mut ways = fastrand::Rng::with_seed(ways);
            walk(
                &mut session,
                seed,
                Generator::new(seed, 3, 3, NARROW),
                Some(&mut ways),
            );
        }
    }
    assert!(
        session.settled_by(tier) > 5,
        "{:?}",
        session.solver.statistics()
    );
}

#[test]
fn cores() {
    walk_variations(sat_only(), "core");
}

#[test]
fn a_solver_takes_over_the_verdicts_of_another_store() {
    let shared = Config {
        exchange: Some(Default::default()),
        ..sat_only()
    };
    let solved = [0, 7].map(|offset| {
        let mut session = Session::new(shared.clone());
        // So that equal terms have different ids.
        (0..offset).for_each(|value| _ = session.terms.constant(61, value));
        for seed in seeds(60) {
            walk(&mut session, seed, Generator::new(seed, 3, 3, NARROW), None);
        }
        session.settled_by("sat")
    });
    assert!(solved[0] > 100 && solved[1] < solved[0] / 10, "{solved:?}");
}

/// On a long path the SAT solver takes old conditions as facts, which must not hold on any other.
#[test]
fn what_a_long_path_has_assumed_does_not_bind_its_sibling() {
    let mut session = Session::new(sat_only());
    let bytes = Vec::from_iter((0..120).map(|offset| word(&mut session.terms, 0, offset, 1)));
    let same = Vec::from_iter(bytes.windows(2).map(|it| session.terms.equal(it[0], it[1])));
    let rising = |session: &mut Session, first: usize| {
        for pair in bytes[first..].windows(2) {
            let rises = session.terms.compare(Comparison::Ult, pair[0], pair[1]);
            session.assume(rises);
        }
    };
    rising(&mut session, 0);
    let limit = session.terms.constant(8, 119);
    let is_low = session.terms.compare(Comparison::Ult, bytes[119], limit);
    assert!(!session.can(is_low) && !session.can(same[0]));

    session.path = Path::default();
    session.assume(same[0]);
    rising(&mut session, 1);
    assert!(session.can(is_low));
}
