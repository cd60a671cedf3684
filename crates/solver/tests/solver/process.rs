//! A solver that cannot answer gives `Unknown` with the reason, and the next query is unharmed.

use std::sync::atomic::Ordering;
use std::time::Duration;

use lodestone_solver::{Answer, BinaryOp, Comparison, Config, Term, Terms};

use crate::{Session, sat_only, word, z3_only};

/// A session whose SMT solver is a shell script.
fn scripted(script: &str) -> Session {
    let smt_solver = Some(("sh".into(), vec!["-c".into(), script.into()]));
    Session::new(Config {
        smt_solver,
        query_timeout: Some(Duration::from_secs(20)),
        ..z3_only()
    })
}

fn easy(terms: &mut Terms) -> Term {
    let (x, value) = (word(terms, 0, 0, 2), terms.constant(16, 1234));
    terms.equal(x, value)
}

/// Asks for two factors of a 127-bit prime.
fn hard(terms: &mut Terms) -> Term {
    let [x, y] = [0, 1]
        .map(|ordinal| word(terms, ordinal, 0, 8))
        .map(|factor| terms.zero_extend(factor, 128));
    let (product, prime) = (
        terms.binary(BinaryOp::Mul, x, y),
        terms.wide_constant(128, &[u64::MAX, u64::MAX >> 1]),
    );
    terms.compare(Comparison::Eq, product, prime)
}

#[track_caller]
fn assert_unknown(session: &mut Session, query: fn(&mut Terms) -> Term, reason: &str) {
    let condition = query(&mut session.terms);
    assert!(matches!(
        session
            .solver
            .check(&mut session.terms, &session.path, condition),
        Answer::Unknown
    ));
    assert!(
        session.solver.last_unknown().contains(reason),
        "{}",
        session.solver.last_unknown()
    );
}

#[test]
fn a_missing_or_broken_solver_is_named() {
    assert_unknown(
        &mut Session::new(Config {
            smt_solver: None,
            ..z3_only()
        }),
        easy,
        "none was found",
    );
    let absent = Some(("no-such-solver".into(), Vec::new()));
    assert_unknown(
        &mut Session::new(Config {
            smt_solver: absent,
            ..z3_only()
        }),
        easy,
        "no-such-solver",
    );
    assert_unknown(&mut scripted("exit 1"), easy, "ended without an answer");
    assert_unknown(&mut scripted("exec cat"), easy, "answered \"(set-option");
    assert_unknown(&mut scripted("echo unknown"), easy, "gave up");
    assert_unknown(
        &mut scripted("echo sat; echo '((a #x00))'"),
        easy,
        "answered",
    );
    assert_unknown(
        &mut scripted("echo sat; echo '((a #x00) (b (_ bv7 8)))'"),
        easy,
        "does not satisfy",
    );
}

#[test]
fn acknowledgements_and_comments_are_passed_over() {
    let mut session = scripted("echo '; ready ('; echo success; exec z3 -in");
    let condition = easy(&mut session.terms);
    assert!(session.can(condition));
}

#[test]
fn a_solver_that_died_is_restarted() {
    let marker = format!(
        "{}/died-{}",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    let mut session = scripted(&format!(
        "if [ -e '{marker}' ]; then rm '{marker}'; exec z3 -in; fi; touch '{marker}'"
    ));
    assert_unknown(&mut session, easy, "ended without an answer");
    let condition = easy(&mut session.terms);
    assert!(session.can(condition));
}

#[test]
fn a_long_query_times_out() {
    let silent = Config {
        smt_solver: Some(("sleep".into(), vec!["600".into()])),
        ..z3_only()
    };
    for config in [sat_only(), z3_only(), silent] {
        let mut session = Session::new(Config {
            query_timeout: Some(Duration::from_millis(100)),
            ..config
        });
        assert_unknown(&mut session, hard, "timed out");
    }
}

#[test]
fn a_long_query_is_cancelled_and_the_solver_lives_on() {
    for config in [sat_only(), z3_only()] {
        let cancel = config.cancel.clone();
        let mut session = Session::new(config);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(100));
                cancel.store(true, Ordering::Relaxed);
            });
            assert_unknown(&mut session, hard, "interrupted");
        });
        cancel.store(false, Ordering::Relaxed);
        let condition = easy(&mut session.terms);
        assert!(session.can(condition));
    }
}
