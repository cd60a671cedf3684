//! Expands LLVM's intrinsics on integers into plain operations, without a branch.

use lodestone_ir::{BinaryOp, Checks, OverflowOp, Predicate, Type, UnaryOp};
use num_bigint::BigInt;

use super::emit::{Emitter, Scalar};

impl Emitter {
    /// One lane of the intrinsic, if it is one that we know.
    pub fn integer_intrinsic(
        &mut self,
        name: &str,
        arguments: &[&Scalar],
        result: Type,
    ) -> Option<Scalar> {
        let a = arguments[0];
        Some(match (name, &arguments[1..]) {
            ("ctpop", _) => self.unary(UnaryOp::CountOnes, a),
            ("ctlz", _) => self.unary(UnaryOp::LeadingZeros, a),
            ("cttz", _) => self.unary(UnaryOp::TrailingZeros, a),
            ("bswap", _) => self.unary(UnaryOp::SwapBytes, a),
            ("bitreverse", _) => self.unary(UnaryOp::ReverseBits, a),
            ("abs", _) => self.absolute(a, Checks::default()),
            ("smax", [b]) => self.extreme(Predicate::Sgt, a, b),
            ("smin", [b]) => self.extreme(Predicate::Slt, a, b),
            ("umax", [b]) => self.extreme(Predicate::Ugt, a, b),
            ("umin", [b]) => self.extreme(Predicate::Ult, a, b),
            ("scmp", [b]) => self.three_way(Predicate::Slt, a, b, result),
            ("ucmp", [b]) => self.three_way(Predicate::Ult, a, b, result),
            ("fshl", [b, amount]) => self.funnel_shift(true, a, b, amount),
            ("fshr", [b, amount]) => self.funnel_shift(false, a, b, amount),
            ("ptrmask", [mask]) => self.mask_pointer(a, mask),
            (_, [b]) => self.saturating(name.strip_suffix(".sat")?, a, b)?,
            _ => return None,
        })
    }

    pub fn absolute(&mut self, a: &Scalar, checks: Checks) -> Scalar {
        let negated = self.checked(BinaryOp::Sub, &Scalar::zero(a.ty), a, checks);
        let negative = self.compare_with(Predicate::Slt, a, 0);
        self.select(&negative, &negated, a)
    }

    /// `a` if it beats `b` by the predicate, else `b`.
    pub fn extreme(&mut self, predicate: Predicate, a: &Scalar, b: &Scalar) -> Scalar {
        let wins = self.compare(predicate, a, b);
        self.select(&wins, a, b)
    }

    /// The wrapped result of an operation such as `sadd`, and whether it wrapped.
    pub fn with_overflow(
        &mut self,
        operation: &str,
        a: &Scalar,
        b: &Scalar,
    ) -> Option<(Scalar, Scalar)> {
        let (op, overflow) = match operation {
            "sadd" => (BinaryOp::Add, OverflowOp::SignedAdd),
            "uadd" => (BinaryOp::Add, OverflowOp::UnsignedAdd),
            "ssub" => (BinaryOp::Sub, OverflowOp::SignedSub),
            "usub" => (BinaryOp::Sub, OverflowOp::UnsignedSub),
            "smul" => (BinaryOp::Mul, OverflowOp::SignedMul),
            "umul" => (BinaryOp::Mul, OverflowOp::UnsignedMul),
            _ => return None,
        };
        Some((self.binary(op, a, b), self.overflows(overflow, a, b)))
    }

    fn saturating(&mut self, operation: &str, a: &Scalar, b: &Scalar) -> Option<Scalar> {
        let (wrapped, overflowed) = match operation {
            "ushl" | "sshl" => {
                let shifted = self.binary(BinaryOp::Shl, a, b);
                let back = if operation == "sshl" {
                    BinaryOp::AShr
                } else {
                    BinaryOp::LShr
                };
                let restored = self.binary(back, &shifted, b);
                (shifted, self.compare(Predicate::Ne, &restored, a))
            }
            _ => self.with_overflow(operation, a, b)?,
        };
        let limit = match operation {
            "usub" => Scalar::zero(a.ty),
            "uadd" | "ushl" => self.number(-1, a.ty),
            // A signed result can only leave the range on the side of the first operand.
            _ => {
                let top = self.width(a.ty) - 1;
                let sign = self.binary_with(BinaryOp::AShr, a, top);
                self.binary_with(BinaryOp::Xor, &sign, (BigInt::from(1) << top) - 1)
            }
        };
        Some(self.select(&overflowed, &limit, &wrapped))
    }

    fn three_way(&mut self, less: Predicate, a: &Scalar, b: &Scalar, result: Type) -> Scalar {
        let [above, below] = [(b, a), (a, b)].map(|(lhs, rhs)| {
            let holds = self.compare(less, lhs, rhs);
            self.convert(&holds, result)
        });
        self.binary(BinaryOp::Sub, &above, &below)
    }

    /// Relies on an unchecked shift by the whole width giving zero.
    fn funnel_shift(&mut self, left: bool, high: &Scalar, low: &Scalar, amount: &Scalar) -> Scalar {
        let (ty, width) = (high.ty, u64::from(self.width(high.ty)));
        let (amount, rest) = match amount.known() {
            Some(known) => (
                self.number(known % width, ty),
                self.number(width - known % width, ty),
            ),
            None => {
                let amount = match width.is_power_of_two() {
                    true => self.binary_with(BinaryOp::And, amount, width - 1),
                    false => self.binary_with(BinaryOp::URem, amount, width),
                };
                let rest = self.binary(BinaryOp::Sub, &self.number(width, ty), &amount);
                (amount, rest)
            }
        };
        let (up, down) = if left { (amount, rest) } else { (rest, amount) };
        let (high, low) = (
            self.binary(BinaryOp::Shl, high, &up),
            self.binary(BinaryOp::LShr, low, &down),
        );
        self.binary(BinaryOp::Or, &high, &low)
    }
}
