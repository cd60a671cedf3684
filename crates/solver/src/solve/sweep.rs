//! Evaluates terms for every value of one byte, a batch of lanes at a time.

use crate::meaning::{Assignment, Evaluator, LANES};
use crate::path::ByteSet;
use crate::term::{Byte, Term, Terms};

fn for_each_batch(
    byte: Byte,
    domain: ByteSet,
    others: &dyn Fn(Byte) -> u8,
    mut run: impl FnMut(Assignment, &[u8]),
) {
    let mut values = domain.values();
    loop {
        let mut column = [0; LANES];
        let lanes = column
            .iter_mut()
            .zip(&mut values)
            .map(|(lane, value)| *lane = value)
            .count();
        if lanes == 0 {
            return;
        }
        run(
            Assignment {
                lanes,
                columns: &[(byte, column)],
                others,
            },
            &column[..lanes],
        );
    }
}

/// The values in a byte's domain that satisfy all the conditions.
#[inline(never)]
pub(super) fn satisfying(
    evaluator: &mut Evaluator,
    terms: &Terms,
    conditions: &[Term],
    byte: Byte,
    domain: ByteSet,
    others: &dyn Fn(Byte) -> u8,
) -> ByteSet {
    let mut found = ByteSet([0; 4]);
    for_each_batch(byte, domain, others, |assignment, values| {
        let lanes = evaluator.under(terms, assignment).satisfying(conditions);
        for (lane, &value) in values.iter().enumerate() {
            found.0[usize::from(value / 64)] |= (lanes >> lane & 1) << (value % 64);
        }
    });
    found
}

/// The least and greatest values of a term that mentions only this byte.
pub(super) fn extremes(
    evaluator: &mut Evaluator,
    terms: &Terms,
    term: Term,
    byte: Byte,
    domain: ByteSet,
) -> (u64, u64) {
    let (mut min, mut max) = (u64::MAX, 0);
    for_each_batch(byte, domain, &|_| 0, |assignment, values| {
        let mut evaluation = evaluator.under(terms, assignment);
        for lane in 0..values.len() {
            let value = evaluation.word(term, lane);
            (min, max) = (min.min(value), max.max(value));
        }
    });
    (min, max)
}
