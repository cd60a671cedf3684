//! Asks whether a fault needs a number that the caller should not have passed.
//!
//! A library that checks a number has taken on the task of checking it right. One that never looks at it
//! leaves that to its callers.

use lodestone_cases::BugKind;
use lodestone_interface::{Argument, Number, NumberKind, Shape};

use super::blame::{Blame, Inquiry, doubt};

/// Hardly any caller passes a greater size, index or count.
const GREATEST_USUAL: u64 = 0xFFFF;

/// Nearly any arithmetic has these for some operands.
pub fn is_of_arithmetic(kind: BugKind) -> bool {
    use BugKind::*;
    matches!(
        kind,
        SignedOverflow | Shift | ConversionOverflow | PointerOverflow | DivisionOverflow
    )
}

impl Inquiry<'_> {
    pub(super) fn of_numbers(&mut self) -> Option<Blame> {
        let (api, sequence, kind) = (
            self.driver.api,
            self.sequence.clone(),
            self.failure.bug.kind,
        );
        for (place, shape, argument) in sequence.arguments(api) {
            let function = sequence.calls[place.0].function;
            let parameter = &api.functions[function].parameters[place.1];
            let is_arithmetic = is_of_arithmetic(kind);
            let what = match shape {
                Shape::Array { .. }
                    if is_arithmetic && api.stride(shape) > 1 && !argument.bytes.is_empty() =>
                {
                    Some("has extreme elements")
                }
                Shape::Array { element, .. } => Number::of(&api.types, element)
                    .filter(|it| it.is_integer() && it.bits > 16)
                    .and_then(|number| {
                        let mut usual = argument.clone();
                        (usual.bytes.chunks_mut(api.stride(shape)))
                            .for_each(|it| number.write(number.read(it) & GREATEST_USUAL, it));
                        self.recurs_in(&sequence.with(api, place, usual))
                            .is_none()
                            .then_some("has extreme elements")
                    }),
                Shape::Number(number)
                    if number.kind == NumberKind::Float && argument.number == 0 =>
                {
                    let other = sequence.with(api, place, Argument::number(1f64.to_bits()));
                    self.recurs_in(&other)
                        .is_none()
                        .then_some("may have to be above 0")
                }
                Shape::Number(number) if number.kind == NumberKind::Float => {
                    let is_usual =
                        (0.0..=GREATEST_USUAL as f64).contains(&f64::from_bits(argument.number));
                    (!is_usual).then_some("is extreme")
                }
                Shape::Number(_)
                    if kind == BugKind::Uninitialised
                        && parameter.is_amount
                        && argument.number > 0 =>
                {
                    Some("may say how much the caller has filled in")
                }
                Shape::Number(_) if kind == BugKind::Shift && argument.number == 0 => {
                    let other = sequence.with(api, place, Argument::number(1));
                    self.failures_of(&other)
                        .is_empty()
                        .then_some("may have to be above 0")
                }
                Shape::Number(number) if number.is_integer() => {
                    self.objection(place, number, argument.number, parameter.is_amount)
                }
                _ => None,
            };
            if let Some(what) = what {
                let function = &api.functions[function].name;
                return Some(Blame::Doubtful(format!(
                    "`{}` of {function} {what}",
                    parameter.name
                )));
            }
        }
        None
    }

    /// Whether the fault needs only that an array be short, in a call that is told what sort of data that is.
    pub(super) fn of_modes(&mut self) -> Option<Blame> {
        let (api, sequence) = (self.driver.api, self.sequence.clone());
        (self.failure.bug.kind == BugKind::OutOfBounds).then_some(())?;
        let has_mode = |call: usize| {
            let mut own = sequence
                .arguments(api)
                .filter(|it| it.0.0 == call && it.2.number != 0);
            own.any(|it| {
                matches!(
                    it.1,
                    Shape::Number(Number {
                        kind: NumberKind::Enum(_),
                        ..
                    })
                )
            })
        };
        let mut arrays = sequence.arguments(api).filter(|(place, shape, array)| {
            matches!(
                shape,
                Shape::Array {
                    length: Some(_),
                    ..
                }
            ) && array.bytes.is_empty()
                && has_mode(place.0)
        });
        let mut is_mended = |place, count: u64| {
            self.recurs_in(&sequence.with(api, place, Argument::number(count)))
                .is_none()
        };
        (arrays.any(|it| is_mended(it.0, it.2.number + 8)))
            .then(|| doubt("another argument may say how large the buffer must be"))
    }

    /// The value is the least in size that has the fault.
    fn objection(
        &mut self,
        place: (usize, usize),
        number: Number,
        value: u64,
        is_amount: bool,
    ) -> Option<&'static str> {
        let (api, bug) = (self.driver.api, self.failure.bug.clone());
        let with =
            |inquiry: &Self, other: u64| inquiry.sequence.with(api, place, Argument::number(other));
        let is_negative = number.is_negative(value);
        let mut recurs = |other: u64| self.recurs_in(&with(self, other));
        let size = if is_negative {
            value.wrapping_neg()
        } else {
            value
        };
        if is_negative || value > GREATEST_USUAL {
            // The library asks for just this one.
            let is_magic = size > 1
                && size.abs_diff(number.greatest()) > GREATEST_USUAL.min(number.greatest() / 4)
                && [1, -1]
                    .iter()
                    .all(|&step| recurs(value.wrapping_add_signed(step)).is_none());
            if is_amount && is_negative {
                return Some("is negative");
            } else if is_of_arithmetic(bug.kind) || (place.0 != self.failure.call && !is_magic) {
                return Some(if is_negative {
                    "is negative"
                } else {
                    "is extreme"
                });
            } else if is_magic {
                return None;
            }
        }
        (place.0 == self.failure.call).then_some(())?;
        let larger = size
            .saturating_mul(16)
            .saturating_add(1000)
            .min(number.greatest());
        if is_negative {
            let has_no_bound = !self.failures_of(&with(self, larger)).is_empty();
            return has_no_bound.then_some("is used unchecked");
        }
        let other = self
            .recurs_in(&with(self, larger))
            .filter(|_| larger > value || value > GREATEST_USUAL)?;
        let is_refusal = matches!(bug.kind, BugKind::Assertion | BugKind::Abort);
        let decides = other.bug.message != bug.message
            || (value > 1 && (is_amount || is_refusal))
            || value > GREATEST_USUAL;
        decides.then_some("is used unchecked")
    }
}
