//! Collection and transfer keep what they should, and nothing depends on ids.

use lodestone_solver::{Config, Path, Roots, Terms, Transfer, smtlib};

use crate::generate::{ALL_WIDTHS, Generator, Sample};
use crate::{Session, seeds};

/// Makes a path of random conditions that all hold for the generator's first input.
fn constrain(session: &mut Session, generator: &mut Generator) {
    session.path = Path::default();
    generator.assume_domains(session);
    for _ in 0..5 {
        let Sample { term, values } = generator.condition(&mut session.terms, 3);
        let holding = if values[0].small() == 1 {
            term
        } else {
            session.terms.not(term)
        };
        session.assume(holding);
    }
}

#[test]
fn collection_frees_dead_terms_and_keeps_live_ones() {
    let (mut collected, mut control) = (
        Session::new(Config::default()),
        Session::new(Config::default()),
    );
    for seed in seeds(60) {
        let outcomes = [(&mut collected, true), (&mut control, false)].map(|(session, collect)| {
            let mut generator = Generator::new(seed, 3, 3, ALL_WIDTHS);
            constrain(session, &mut generator);
            let kept = generator.term(&mut session.terms, 16, 4);
            if collect {
                let (mut roots, before) = (Roots::new(&session.terms), session.terms.len());
                roots.add(kept.term);
                roots.add_path(&session.path);
                roots.add_path(&session.path.clone());
                session.terms.collect(roots);
                session.solver.forget();
                assert!(session.terms.len() < before);
            }
            // New terms take over the freed ids.
            Generator::new(!seed, 3, 1, ALL_WIDTHS).condition(&mut session.terms, 6);
            let Session {
                terms,
                solver,
                path,
            } = session;
            (
                smtlib(terms, path),
                solver.least(terms, path, kept.term),
                solver.greatest(terms, path, kept.term),
            )
        });
        assert_eq!(outcomes[0], outcomes[1], "seed {seed}");
    }
    collected.terms.collect(Roots::new(&collected.terms));
    assert!(collected.terms.is_empty());
}

#[test]
fn a_transferred_path_is_the_one_that_the_other_store_would_build() {
    let mut to = Session::new(Config::default());
    for seed in seeds(60) {
        let mut from = Session::new(Config::default());
        let build = |terms: &mut Terms| {
            Generator::new(seed, 3, 1, ALL_WIDTHS)
                .term(terms, 16, 5)
                .term
        };
        constrain(&mut from, &mut Generator::new(seed, 3, 3, ALL_WIDTHS));
        let original = build(&mut from.terms);
        let mut transfer = Transfer::new(&from.terms, &mut to.terms);
        let copy = transfer.term(original);
        to.path = transfer.path(&from.path);
        assert_eq!(copy, build(&mut to.terms), "seed {seed}");
        let observe = |session: &mut Session, term| {
            let value = session.value(term);
            let Session {
                terms,
                solver,
                path,
            } = session;
            (
                value,
                smtlib(terms, path),
                solver.bounds(terms, path, term),
                solver.least(terms, path, term),
            )
        };
        assert_eq!(
            observe(&mut from, original),
            observe(&mut to, copy),
            "seed {seed}"
        );
    }
}

#[test]
fn workers_can_send_what_they_own() {
    let mut session = Session::new(Config::default());
    let truth = session.terms.boolean(true);
    assert!(
        std::thread::spawn(move || session.can(truth))
            .join()
            .unwrap()
    );
}
