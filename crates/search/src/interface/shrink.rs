//! Makes a sequence shorter and its arguments plainer, for as long as it keeps a property.

use lodestone_interface::{Api, Argument, NumberKind, Sequence, Shape};

pub struct Shrinker<'a> {
    pub api: &'a Api,
    pub best: Sequence,
    /// `None` when there is no more time to ask.
    pub keeps: &'a mut dyn FnMut(&Sequence) -> Option<bool>,
}

type Place = (usize, usize);

impl Shrinker<'_> {
    /// Says whether it was taken. `None` ends the shrinking.
    fn offer(&mut self, candidate: Sequence) -> Option<bool> {
        let is_kept = candidate != self.best && (self.keeps)(&candidate)?;
        if is_kept {
            self.best = candidate;
        }
        Some(is_kept)
    }

    /// No call may be lost by it, since the caller goes on by positions.
    pub fn offer_argument(&mut self, place: Place, argument: Argument) -> Option<bool> {
        let candidate = self.best.with(self.api, place, argument);
        match candidate.calls.len() == self.best.calls.len() {
            true => self.offer(candidate),
            false => Some(false),
        }
    }

    pub fn remove_calls(&mut self) -> Option<()> {
        let mut index = self.best.calls.len();
        while index > 0 {
            index -= 1;
            self.offer(self.best.without(self.api, index))?;
            index = index.min(self.best.calls.len());
        }
        Some(())
    }

    /// Cuts pieces out of each argument's data, down to pieces of so many parts of it.
    pub fn cut_data(&mut self, finest: usize) -> Option<()> {
        for (place, shape) in self.places() {
            let stride = self.api.stride(shape);
            let whole = self.data(place, shape).len() / stride;
            let mut piece = whole;
            while piece > 0 && piece * finest >= whole {
                let mut end = self.data(place, shape).len();
                while end > 0 {
                    let (mut argument, mut data) =
                        (self.at(place).clone(), self.data(place, shape));
                    let start = end.saturating_sub(piece * stride);
                    data.drain(start..end.min(data.len()));
                    argument.fill(self.api, shape, data);
                    self.offer_argument(place, argument)?;
                    end = start.min(self.data(place, shape).len());
                }
                piece /= 2;
            }
        }
        Some(())
    }

    pub fn simplify(&mut self) -> Option<()> {
        let without_failure = Sequence {
            failing_allocation: 0,
            ..self.best.clone()
        };
        self.offer(without_failure)?;
        self.lower_repeats()?;
        for (place, shape) in self.places() {
            self.simplify_argument(place, shape)?;
        }
        Some(())
    }

    pub fn lower_repeats(&mut self) -> Option<()> {
        for index in 0..self.best.calls.len() {
            self.lower(self.best.calls[index].repeats.into(), |best, repeats| {
                let mut fewer = best.clone();
                fewer.calls[index].repeats = repeats as u16;
                fewer
            })?;
        }
        Some(())
    }

    fn simplify_argument(&mut self, place: Place, shape: Shape) -> Option<()> {
        let (api, old) = (self.api, self.at(place).clone());
        let with = |number: u64| Argument {
            number,
            ..old.clone()
        };
        match shape {
            Shape::Number(number) if number.kind == NumberKind::Float => {
                _ = self.offer_argument(place, with(0))?
                    || self.offer_argument(place, with(1f64.to_bits()))?
            }
            Shape::Number(number) if number.is_negative(old.number) => {
                let is_plain =
                    self.offer_argument(place, with(0))? || self.offer_argument(place, with(1))?;
                let size = if is_plain { 0 } else { !old.number };
                self.lower(size, |best, number| best.with(api, place, with(!number)))?
            }
            Shape::Array {
                element: None,
                length: None,
                ..
            } if self.offer_argument(place, Argument::NULL)? => {}
            Shape::Array { length, .. } => {
                let mut old = old.clone();
                if self.offer_argument(place, Argument::number(old.number))? {
                    old.bytes.clear();
                }
                if length.is_some() || api.stride(shape) > 1 {
                    self.lower(old.number, |best, number| {
                        best.with(
                            api,
                            place,
                            Argument {
                                number,
                                ..old.clone()
                            },
                        )
                    })?
                }
            }
            Shape::Number(_) | Shape::Callback(_) => self.lower(old.number, |best, number| {
                best.with(api, place, with(number))
            })?,
            _ => {}
        }
        Some(())
    }

    /// Takes 0 or 1 if that will do, and otherwise a least number, as if all greater ones did too.
    fn lower(&mut self, mut high: u64, make: impl Fn(&Sequence, u64) -> Sequence) -> Option<()> {
        let mut low = 0;
        while low < high {
            let middle = match low {
                0 | 1 => low,
                // Most such bounds are small.
                _ => (low + (high - low) / 2).min(low.saturating_mul(4)),
            };
            match self.offer(make(&self.best, middle))? {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        Some(())
    }

    pub fn places(&self) -> Vec<(Place, Shape)> {
        self.best
            .arguments(self.api)
            .map(|it| (it.0, it.1))
            .collect()
    }

    pub fn at(&self, (call, position): Place) -> &Argument {
        &self.best.calls[call].arguments[position]
    }

    fn data(&self, place: Place, shape: Shape) -> Vec<u8> {
        let (argument, mut data) = (self.at(place), self.at(place).bytes.clone());
        if matches!(
            shape,
            Shape::Array {
                length: Some(_),
                ..
            }
        ) && !data.is_empty()
        {
            data.resize(argument.size(self.api, shape), 0);
        }
        data
    }
}
