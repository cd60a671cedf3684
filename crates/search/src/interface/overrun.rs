//! Asks whose fault it is when the library leaves a block that the caller has given it.

use lodestone_cases::BugKind;
use lodestone_interface::{Argument, Parameter, Sequence, Shape, parts};
use lodestone_ir::TypeKind;

use super::blame::{Blame, Inquiry, doubt};
use super::trial::Failure;

impl Inquiry<'_> {
    /// AddressSanitizer misses an access that lands far behind a short array, so the array should end at the access.
    pub(super) fn grow_overrun_array(&mut self) -> Option<()> {
        let (api, overrun) = (self.driver.api, self.failure.overrun?);
        let place = (overrun.call, overrun.position?);
        let (_, shape, array) = self.sequence.arguments(api).find(|it| it.0 == place)?;
        let number = overrun.offset? / api.stride(shape) as u64;
        (matches!(shape, Shape::Array { .. }) && number > array.number).then_some(())?;
        let grown = self.sequence.with(
            api,
            place,
            Argument {
                number,
                ..array.clone()
            },
        );
        (self.failure, self.sequence) = (self.recurs_in(&grown)?, grown);
        Some(())
    }

    /// Whether nothing told the library where the block ends that it has left.
    pub(super) fn is_callers_overrun(&self, sequence: &Sequence, failure: &Failure) -> bool {
        let (api, Some(overrun)) = (self.driver.api, failure.overrun) else {
            return false;
        };
        let (call, types) = (&sequence.calls[overrun.call], &api.types);
        let function = &api.functions[call.function];
        match overrun
            .position
            .map(|it| (function.parameters[it].shape, &call.arguments[it]))
        {
            _ if failure.bug.kind == BugKind::ReadOnlyWrite => false,
            Some((Shape::Text { .. }, text)) => {
                overrun.offset.is_some() && (overrun.is_write || text.number > 0)
            }
            Some((shape, _)) => !shape.has_known_end(),
            // The caller has to make room behind a struct that ends in an array of no real length.
            None => function.product.is_some_and(|product| {
                let last = parts(types, api.classes[product.class].ty).pop();
                matches!(
                    types.kind(last.and_then(|it| it.0)),
                    Some(TypeKind::Array { length: 0 | 1, .. })
                )
            }),
        }
    }

    /// For a read past the end of a string. If its contents do not matter, the library wants so many bytes.
    pub(super) fn of_overrun(&mut self) -> Option<Blame> {
        let (api, overrun) = (
            self.driver.api,
            self.failure.overrun.filter(|it| it.offset.is_some())?,
        );
        let Some(position) = overrun.position else {
            return Some(doubt("the pointer may have to point to an array"));
        };
        let (place, call) = ((overrun.call, position), &self.sequence.calls[overrun.call]);
        let (parameters, arguments) = (&api.functions[call.function].parameters, &call.arguments);
        let is_chosen = |(parameter, argument): (&Parameter, &Argument)| {
            matches!(parameter.shape, Shape::Number(number) if number.is_integer() || argument.number > 0)
                && (argument.number > 0 || parameter.is_amount)
        };
        if self.failure.bug.kind != BugKind::OutOfBounds {
            return None;
        } else if parameters.iter().zip(arguments).any(is_chosen) {
            return Some(doubt(
                "another argument may say how large the buffer must be",
            ));
        }
        if !api.is_length_plain(&api.functions[call.function], position) {
            return Some(doubt(
                "the length may be in another unit, or that of another buffer",
            ));
        }
        matches!(parameters[place.1].shape, Shape::Text { .. }).then_some(())?;
        let mut plain = arguments[place.1].clone();
        plain.bytes.fill(b'a');
        let other = self.sequence.with(api, place, plain);
        self.recurs_in(&other)
            .map(|_| doubt("the string may have to be longer"))
    }
}
