//! The checks that lowering adds for the sanitizers' rules.

use lodestone_ir::{BinaryOp, FloatOp, FloatPredicate, Predicate, Rule, Type};
use smallvec::SmallVec;

use super::{Access, Offset};
use crate::code::Check;
use crate::value::{Value, mask};
use crate::{Fault, Machine, State, Step};

type Operands = SmallVec<[(Value, u32); 3]>;

fn operands(state: &State, check: &Check) -> Operands {
    (check.operands.iter())
        .map(|(it, _)| (state.read(it.src), it.width))
        .collect()
}

impl<'p> Machine<'p> {
    /// Runs a check that needs neither a query nor a report, and says whether it was one.
    pub(super) fn try_check(
        &mut self,
        state: &mut State<'p>,
        value: Value,
        limit: u64,
        check: &Check,
    ) -> bool {
        match (check.rule, value.term()) {
            (Rule::ScopeBegins | Rule::ScopeEnds, _) => {
                state
                    .memory
                    .set_scope(value.origin(), check.rule == Rule::ScopeBegins);
                true
            }
            (Rule::Initialised, term) => {
                term.is_none_or(|term| !self.terms.has_uninitialised(term))
            }
            (Rule::EndsInArray { .. }, _) => false,
            (_, Some(term))
                if limit > 0
                    && self.terms.width(term) <= 64
                    && self.terms.range(term).1 < limit =>
            {
                true
            }
            _ => self.condition(check, &operands(state, check)).bits() == Some(1),
        }
    }

    pub(super) fn check_rule(&mut self, state: &mut State<'p>, check: &Check) -> Step {
        let (rule, mut operands) = (check.rule, operands(state, check));
        let Some(kind) = check.kind else {
            return Ok(());
        };
        let what = match rule {
            Rule::Initialised => Some("the result"),
            Rule::InArray { .. } => Some("an index"),
            Rule::Positive { .. } => Some("the size of an array"),
            Rule::NonZero | Rule::Assumed => Some("an argument"),
            _ => None,
        };
        if let Some(what) = what {
            operands[0].0 = self.initialised(state, operands[0].0, what)?;
        }
        let condition = match rule {
            Rule::EndsInArray { length } => self.string_ends_within(state, &operands, length)?,
            _ => self.condition(check, &operands),
        };
        let fault = || Fault::Rule(kind, rule, operands.to_vec());
        match rule.is_recoverable() {
            true => self.expect(state, kind, condition, fault),
            false => self.require(state, condition, &fault()),
        }
    }

    /// When a rule holds that looks at no memory.
    fn condition(&mut self, check: &Check, operands: &Operands) -> Value {
        let (value, width) = operands.first().copied().unwrap_or((Value::ZERO, 1));
        let mut is = |predicate, bits| self.compare(predicate, width, value, Value::concrete(bits));
        match check.rule {
            Rule::InArray { length, may_end } => {
                let index = self.resize(value, width, 64, true);
                let end = Value::concrete(length + u64::from(may_end));
                self.compare(Predicate::Ult, 64, index, end)
            }
            Rule::FitsArray { length } => is(Predicate::Ule, length.min(mask(width))),
            Rule::Positive { signed: true } => is(Predicate::Sgt, 0),
            Rule::NonNull(_) if value.origin().segment().is_some() => Value::concrete(1),
            Rule::Positive { .. } | Rule::NonNull(_) | Rule::NonZero | Rule::Assumed => {
                is(Predicate::Ne, 0)
            }
            Rule::Bool => is(Predicate::Ule, 1),
            Rule::Aligned(align) => self.is_aligned(value, align - 1),
            Rule::SignedShift => {
                // A negative amount, or one of the width or more, is the shift's own to report.
                let (amount, top) = (operands[1].0, Value::concrete((width - 1).into()));
                let kept = self.binary(BinaryOp::Sub, width, top, amount);
                let lost = self.binary(BinaryOp::LShr, width, value, kept);
                self.compare(Predicate::Eq, width, lost, Value::ZERO)
            }
            Rule::Offset { stride, length } => {
                self.is_offset_valid(value, operands[1], Rule::indices(stride, length))
            }
            Rule::Converts { low_is_allowed } => {
                let Type::Float(format) = check.operands[0].1 else {
                    unreachable!("only a float is converted");
                };
                let mut is_below = |lhs, rhs, equal| {
                    let predicate = FloatPredicate {
                        less: true,
                        equal,
                        greater: false,
                        unordered: false,
                    };
                    self.float(
                        FloatOp::Compare(predicate),
                        format,
                        Type::Int(1),
                        &[lhs, rhs],
                    )
                };
                let above = is_below(operands[1].0, value, low_is_allowed);
                let below = is_below(value, operands[2].0, false);
                self.binary(BinaryOp::And, 1, above, below)
            }
            Rule::Broken(_) => Value::ZERO,
            Rule::Initialised | Rule::ScopeBegins | Rule::ScopeEnds | Rule::EndsInArray { .. } => {
                Value::concrete(1)
            }
        }
    }

    pub(super) fn is_aligned(&mut self, pointer: Value, low_bits: u32) -> Value {
        let excess = self.binary(
            BinaryOp::And,
            self.pointer_bits,
            pointer,
            Value::concrete(low_bits.into()),
        );
        self.compare(Predicate::Eq, self.pointer_bits, excess, Value::ZERO)
    }

    fn is_offset_valid(
        &mut self,
        base: Value,
        (index, width): (Value, u32),
        (least, greatest): (i64, i64),
    ) -> Value {
        let index = self.resize(index, width, 64, true);
        let above = self.compare(Predicate::Sge, 64, index, Value::concrete(least as u64));
        let below = self.compare(Predicate::Sle, 64, index, Value::concrete(greatest as u64));
        let is_inside = self.binary(BinaryOp::And, 1, above, below);
        if base.origin().segment().is_some() {
            return is_inside;
        }
        let is_null = self.compare(Predicate::Eq, self.pointer_bits, base, Value::ZERO);
        let stays = self.compare(Predicate::Eq, 64, index, Value::ZERO);
        self.select(is_null, 1, stays, is_inside)
    }

    /// Whether one of the first `length` bytes is zero, or else nothing was written.
    fn string_ends_within(
        &mut self,
        state: &mut State<'p>,
        operands: &Operands,
        length: u64,
    ) -> Step<Value> {
        let mut ends = match operands.get(1) {
            Some(&(result, width)) => self.compare(Predicate::Eq, width, result, Value::ZERO),
            None => Value::ZERO,
        };
        if ends == Value::concrete(1) {
            return Ok(ends);
        }
        let (origin, start) =
            self.locate_exactly(state, Access::read(operands[0].0, Value::ZERO))?;
        let capacity = state.memory.get(origin).map_or(0, |object| object.capacity);
        for offset in start..capacity.min(start.saturating_add(length as u32)) {
            let byte = self.read(state.contents(origin), &Offset::Known(offset), 1);
            let is_end = self.compare(Predicate::Eq, 8, byte, Value::ZERO);
            ends = self.binary(BinaryOp::Or, 1, ends, is_end);
            if ends == Value::concrete(1) {
                break;
            }
        }
        Ok(ends)
    }
}
