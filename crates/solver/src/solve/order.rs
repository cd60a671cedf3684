//! Refutes problems by the transitivity of `<` and `==` alone, as sorting and string comparison
//! need all the time. The compared terms are opaque, except that equal bytes share a domain.

use smallvec::SmallVec;

use super::Problem;
use crate::path::ByteSet;
use crate::term::{Op, Term, Terms};

/// Comparisons of further terms are ignored, which only weakens the problem.
const MOST_TERMS: usize = 64;

/// Whether the comparisons among a problem's conditions contradict each other.
pub(super) fn is_cyclic(terms: &Terms, problem: &Problem) -> bool {
    [false, true].into_iter().any(|signed| {
        let mut order = Order::default();
        for &condition in &problem.conditions {
            order.add(terms, signed, condition);
        }
        order.close();
        order
            .distinct
            .iter()
            .any(|&(a, b)| order.is_at_most(a, b) && order.is_at_most(b, a))
            || (!signed && order.has_class_without_value(terms, problem))
    })
}

#[derive(Default)]
struct Order {
    /// Each term, and the set of positions of the terms that it is at most.
    above: SmallVec<[(Term, u64); 16]>,
    distinct: SmallVec<[(usize, usize); 16]>,
}

impl Order {
    fn add(&mut self, terms: &Terms, in_signed_order: bool, condition: Term) -> Option<()> {
        let (comparison, holds) = match terms.op(condition) {
            Op::Not(negated) => (terms.op(negated), false),
            op => (op, true),
        };
        let (left, right, rising, falling) = match comparison {
            Op::Equal(left, right) => (left, right, holds, holds),
            Op::Less {
                signed,
                left,
                right,
            } if signed == in_signed_order => (left, right, holds, !holds),
            _ => return None,
        };
        let (left, right) = (self.position(left)?, self.position(right)?);
        self.above[left].1 |= u64::from(rising) << right;
        self.above[right].1 |= u64::from(falling) << left;
        // Only `==` and `>=` allow equality.
        if !falling {
            self.distinct.push((left, right));
        }
        Some(())
    }

    fn position(&mut self, term: Term) -> Option<usize> {
        let next = self.above.len();
        self.above
            .iter()
            .position(|entry| entry.0 == term)
            .or_else(|| {
                (next < MOST_TERMS).then(|| self.above.push((term, 1 << next)))?;
                Some(next)
            })
    }

    fn close(&mut self) {
        for middle in 0..self.above.len() {
            let beyond = self.above[middle].1;
            for (_, above) in self
                .above
                .iter_mut()
                .filter(|entry| entry.1 >> middle & 1 == 1)
            {
                *above |= beyond;
            }
        }
    }

    fn is_at_most(&self, a: usize, b: usize) -> bool {
        self.above[a].1 >> b & 1 == 1
    }

    /// Whether some bytes must be equal, but have no value in common.
    fn has_class_without_value(&self, terms: &Terms, problem: &Problem) -> bool {
        // Once the order is closed, terms are equal exactly when the same terms are above them.
        self.above.iter().any(|(_, class)| {
            let members = self.above.iter().filter(|(_, above)| above == class);
            let common = members.fold(ByteSet::ALL, |common, &(term, _)| match terms.op(term) {
                Op::Byte(byte) => common & problem.domain(byte),
                _ => common,
            });
            common.is_empty()
        })
    }
}
