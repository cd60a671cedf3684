//! Integer operations on any values, and the checks that go with them.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, OverflowOp, Predicate, UnaryOp};
use lodestone_solver::{self as solver, Comparison, Term};

use super::integers;
use crate::Fault;
use crate::state::State;
use crate::value::{Form, Value};
use crate::{Machine, Step};

fn narrow(width: u32, lhs: Value, rhs: Value) -> Option<(u64, u64)> {
    lhs.bits().zip(rhs.bits()).filter(|_| width <= 64)
}

fn signed_overflow(op: BinaryOp) -> OverflowOp {
    match op {
        BinaryOp::Add => OverflowOp::SignedAdd,
        BinaryOp::Sub => OverflowOp::SignedSub,
        _ => OverflowOp::SignedMul,
    }
}

impl<'p> Machine<'p> {
    #[inline]
    pub fn value(&self, term: Term) -> Value {
        Value::from_term(&self.terms, term)
    }

    #[inline]
    pub fn term(&mut self, value: Value, width: u32) -> Term {
        value.to_term(&mut self.terms, width)
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, width: u32, value: Value) -> Value {
        if let Some(bits) = value
            .bits()
            .filter(|_| width <= 64 && op != UnaryOp::Freeze)
        {
            return Value::concrete(integers::unary(op, width, bits));
        }
        let op = match op {
            UnaryOp::CountOnes => solver::UnaryOp::CountOnes,
            UnaryOp::LeadingZeros => solver::UnaryOp::LeadingZeros,
            UnaryOp::TrailingZeros => solver::UnaryOp::TrailingZeros,
            UnaryOp::SwapBytes => solver::UnaryOp::SwapBytes,
            UnaryOp::ReverseBits => solver::UnaryOp::ReverseBits,
            UnaryOp::Freeze => return self.frozen(value),
        };
        let operand = self.term(value, width);
        let result = self.terms.unary(op, operand);
        self.value(result)
    }

    /// Total, as in SMT-LIB: it checks nothing.
    pub fn binary(&mut self, op: BinaryOp, width: u32, lhs: Value, rhs: Value) -> Value {
        if let Some(bits) =
            narrow(width, lhs, rhs).and_then(|(lhs, rhs)| integers::binary(op, width, lhs, rhs))
        {
            return Value::concrete(bits);
        }
        let op = match op {
            BinaryOp::Add => solver::BinaryOp::Add,
            BinaryOp::Sub => solver::BinaryOp::Sub,
            BinaryOp::Mul => solver::BinaryOp::Mul,
            BinaryOp::UDiv => solver::BinaryOp::UDiv,
            BinaryOp::SDiv => solver::BinaryOp::SDiv,
            BinaryOp::URem => solver::BinaryOp::URem,
            BinaryOp::SRem => solver::BinaryOp::SRem,
            BinaryOp::And => solver::BinaryOp::And,
            BinaryOp::Or => solver::BinaryOp::Or,
            BinaryOp::Xor => solver::BinaryOp::Xor,
            BinaryOp::Shl => solver::BinaryOp::Shl,
            BinaryOp::LShr => solver::BinaryOp::LShr,
            BinaryOp::AShr => solver::BinaryOp::AShr,
        };
        let (lhs, rhs) = (self.term(lhs, width), self.term(rhs, width));
        let result = self.terms.binary(op, lhs, rhs);
        self.value(result)
    }

    pub(super) fn checked_binary(
        &mut self,
        state: &mut State<'p>,
        op: BinaryOp,
        check_shift: bool,
        width: u32,
        mut lhs: Value,
        mut rhs: Value,
    ) -> Step<Value> {
        if self.result_relies_on_address(state, op, lhs, rhs) {
            // If the pointer has several origins, the answer depends on the alignment of the one that is chosen.
            lhs = self.choose_origin(state, lhs)?;
            if self.result_relies_on_address(state, op, lhs, rhs) {
                self.rely_on_addresses(state, "a number that is computed from an address");
            }
        }
        match op {
            BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem => {
                rhs = self.initialised(state, rhs, "a divisor")?;
                let nonzero = self.compare(Predicate::Ne, width, rhs, Value::ZERO);
                self.require(state, nonzero, &Fault::DIVISION_BY_ZERO)?;
                if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
                    self.check_signed_division(state, width, lhs, rhs)?;
                }
            }
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr if check_shift => {
                rhs = self.initialised(state, rhs, "the amount of a shift")?;
                let in_range =
                    self.compare(Predicate::Ult, width, rhs, Value::concrete(width.into()));
                self.require(state, in_range, &Fault::Shift { amount: rhs, width })?;
            }
            _ => {}
        }
        Ok(self.binary(op, width, lhs, rhs))
    }

    fn check_signed_division(
        &mut self,
        state: &mut State<'p>,
        width: u32,
        lhs: Value,
        rhs: Value,
    ) -> Step {
        let one = Value::concrete(1);
        let minus_one = self.binary(BinaryOp::Sub, width, Value::ZERO, one);
        let least = self.binary(
            BinaryOp::Shl,
            width,
            one,
            Value::concrete((width - 1).into()),
        );
        let other_divisor = self.compare(Predicate::Ne, width, rhs, minus_one);
        let other_dividend = self.compare(Predicate::Ne, width, lhs, least);
        let fits = self.binary(BinaryOp::Or, 1, other_divisor, other_dividend);
        self.require(state, fits, &Fault::DIVISION_OVERFLOW)
    }

    #[inline]
    pub fn compare(&mut self, predicate: Predicate, width: u32, lhs: Value, rhs: Value) -> Value {
        if let Some((lhs, rhs)) = narrow(width, lhs, rhs) {
            return Value::concrete(integers::compare(predicate, width, lhs, rhs).into());
        }
        let (lhs, rhs) = (self.term(lhs, width), self.term(rhs, width));
        let result = match predicate {
            Predicate::Eq => self.terms.equal(lhs, rhs),
            Predicate::Ne => {
                let equal = self.terms.equal(lhs, rhs);
                self.terms.not(equal)
            }
            Predicate::Ult => self.terms.compare(Comparison::Ult, lhs, rhs),
            Predicate::Ule => self.terms.compare(Comparison::Ule, lhs, rhs),
            Predicate::Ugt => self.terms.compare(Comparison::Ult, rhs, lhs),
            Predicate::Uge => self.terms.compare(Comparison::Ule, rhs, lhs),
            Predicate::Slt => self.terms.compare(Comparison::Slt, lhs, rhs),
            Predicate::Sle => self.terms.compare(Comparison::Sle, lhs, rhs),
            Predicate::Sgt => self.terms.compare(Comparison::Slt, rhs, lhs),
            Predicate::Sge => self.terms.compare(Comparison::Sle, rhs, lhs),
        };
        self.value(result)
    }

    pub fn not(&mut self, condition: Value) -> Value {
        match condition.form() {
            Form::Bits(bits) => Value::concrete(bits ^ 1),
            Form::Term(term) => Value::symbolic(self.terms.not(term)),
        }
    }

    pub(crate) fn overflows(
        &mut self,
        op: OverflowOp,
        width: u32,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        if let Some((lhs, rhs)) = narrow(width, lhs, rhs) {
            return Value::concrete(integers::overflows(op, width, lhs, rhs).into());
        }
        let op = match op {
            OverflowOp::SignedAdd => solver::OverflowOp::SignedAdd,
            OverflowOp::UnsignedAdd => solver::OverflowOp::UnsignedAdd,
            OverflowOp::SignedSub => solver::OverflowOp::SignedSub,
            OverflowOp::UnsignedSub => solver::OverflowOp::UnsignedSub,
            OverflowOp::SignedMul => solver::OverflowOp::SignedMul,
            OverflowOp::UnsignedMul => solver::OverflowOp::UnsignedMul,
        };
        let (lhs, rhs) = (self.term(lhs, width), self.term(rhs, width));
        let result = self.terms.overflows(op, lhs, rhs);
        self.value(result)
    }

    /// Whether an addition, a subtraction or a multiplication of signed values gives the exact result.
    pub(super) fn fits_signed(
        &mut self,
        op: BinaryOp,
        width: u32,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        let overflows = self.overflows(signed_overflow(op), width, lhs, rhs);
        self.not(overflows)
    }

    pub(super) fn signed_binary(
        &mut self,
        state: &mut State<'p>,
        op: BinaryOp,
        width: u32,
        lhs: Value,
        rhs: Value,
    ) -> Step<Value> {
        let fits = self.fits_signed(op, width, lhs, rhs);
        self.expect(state, BugKind::SignedOverflow, fits, || {
            Fault::SignedOverflow {
                op: signed_overflow(op),
                width,
                lhs,
                rhs,
            }
        })?;
        Ok(self.binary(op, width, lhs, rhs))
    }

    #[inline]
    pub fn resize(&mut self, value: Value, from: u32, to: u32, signed: bool) -> Value {
        if !signed || to <= from {
            return value.resize(&mut self.terms, from, to);
        }
        let term = self.term(value, from);
        let extended = self.terms.sign_extend(term, to);
        self.value(extended)
    }

    pub fn select(&mut self, condition: Value, width: u32, then: Value, otherwise: Value) -> Value {
        match condition.form() {
            Form::Bits(0) => otherwise,
            Form::Bits(_) => then,
            Form::Term(condition) => {
                Value::select(&mut self.terms, condition, width, then, otherwise)
            }
        }
    }
}
