//! Floating-point terms. Floats are bit-vectors, so moving one keeps every bit, even a NaN's.

use crate::term::{FloatFormat, FloatOp, Op, Term, Terms};

impl Terms {
    /// `format` is that of the operands, or for `FromInt` that of the result.
    pub fn float(&mut self, op: FloatOp, format: FloatFormat, operands: &[Term]) -> Term {
        assert_eq!(
            operands.len(),
            op.arity(),
            "the wrong number of operands for {op:?}"
        );
        let mut operands =
            [0, 1, 2].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        let [a, b, _] = operands;
        match op {
            FloatOp::Min | FloatOp::Max => return self.float_extreme(op, format, a, b),
            FloatOp::FromInt { signed } => match self.op(a) {
                Op::ZeroExtend(inner) => {
                    return self.float(FloatOp::FromInt { signed: false }, format, &[inner]);
                }
                Op::SignExtend(inner) if signed => return self.float(op, format, &[inner]),
                _ => {}
            },
            _ => assert!(
                operands
                    .iter()
                    .all(|&operand| self.width(operand) == format.width()),
                "an operand of {op:?} is not a {format:?}"
            ),
        }
        if matches!(op, FloatOp::Equal | FloatOp::Unordered) {
            let (a, b) = self.ordered(a, b);
            operands = [a, b, a];
        }
        let width = match op {
            FloatOp::ToInt { width, .. } => width,
            _ => op.result_format(format).map_or(1, FloatFormat::width),
        };
        self.fold_or_intern(Op::Float(format, op, operands), width)
    }

    fn float_extreme(&mut self, op: FloatOp, format: FloatFormat, a: Term, b: Term) -> Term {
        let ordered = if op == FloatOp::Min { [a, b] } else { [b, a] };
        let a_wins = self.float(FloatOp::Less, format, &ordered);
        let b_is_nan = self.float(FloatOp::Unordered, format, &[b, b]);
        let take_a = self.or(a_wins, b_is_nan);
        self.ite(take_a, a, b)
    }
}
