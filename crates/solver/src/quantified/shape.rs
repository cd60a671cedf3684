//! A hash that is blind to constants, so that the conditions of a loop's iterations hash alike.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::deep;
use crate::term::{BinaryOp, Op, Term, Terms};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub hash: u64,
    /// The sum of the constants and indices, which tells apart two operands of one shape.
    weight: u64,
}

/// The shapes of the terms that were asked about. They follow from structure alone.
#[derive(Default)]
pub struct Shapes(FxHashMap<Term, Shape>);

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

pub(super) fn is_commutative(op: Op) -> bool {
    use BinaryOp::{Add, And, Mul, Or, Xor};
    matches!(
        op,
        Op::Equal(..) | Op::Binary(Add | Mul | And | Or | Xor, ..)
    )
}

/// The operation without its operands.
pub(super) fn operator(op: Op) -> Op {
    op.map(|_| Term::from_bits(1))
}

impl Shapes {
    pub fn hash(&mut self, terms: &Terms, term: Term) -> u64 {
        self.of(terms, term).hash
    }

    pub(crate) fn of(&mut self, terms: &Terms, term: Term) -> Shape {
        if let Some(&shape) = self.0.get(&term) {
            return shape;
        }
        let shape = match terms.op(term) {
            Op::Constant(value) => Shape {
                hash: 0,
                weight: value,
            },
            Op::Byte(byte) => Shape {
                hash: hash((1, byte.source())),
                weight: byte.index().into(),
            },
            Op::Input(ordinal) => Shape {
                hash: hash((2, ordinal)),
                weight: 0,
            },
            Op::LargeConstant(_) | Op::Table(_) | Op::Cells(_) => Shape {
                hash: hash((3, terms.width(term))),
                weight: 0,
            },
            // In the first iteration, `+ 0` was folded away.
            Op::Binary(BinaryOp::Add, base, offset) if terms.is_constant(offset) => {
                let base = deep(|| self.of(terms, base));
                Shape {
                    weight: base.weight.wrapping_add(self.of(terms, offset).weight),
                    ..base
                }
            }
            op => {
                let mut operands = smallvec::SmallVec::<[u64; 3]>::new();
                let mut weight = 0u64;
                op.for_each(|operand| {
                    let shape = deep(|| self.of(terms, operand));
                    operands.push(shape.hash);
                    weight = weight.wrapping_add(shape.weight);
                });
                if is_commutative(op) {
                    operands.sort_unstable();
                }
                Shape {
                    hash: hash((operator(op), operands)),
                    weight,
                }
            }
        };
        self.0.insert(term, shape);
        shape
    }
}
