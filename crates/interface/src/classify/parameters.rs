//! Works out what each parameter stands for, from its type, its name and its neighbours.

use lodestone_ir::TypeKind;

use super::{Classifier, Field, is_char, is_pointer};
use crate::number::is_flat;
use crate::{Callback, Number, Parameter, Shape, names};

impl Classifier<'_> {
    pub(super) fn parameters(&mut self, fields: &[Field]) -> Result<Vec<Parameter>, String> {
        let mut shapes: Vec<Option<Shape>> = vec![None; fields.len()];
        for position in 0..fields.len() {
            if shapes[position].is_none()
                && let Some((length, shape)) = self.length_of(fields, position, &shapes)
            {
                shapes[length].get_or_insert(shape);
                shapes[position] = self.elements(&fields[position], Some(length));
            }
        }
        let parameter = |(position, (field, shape)): (usize, (&Field, Option<Shape>))| {
            let shape = shape.or_else(|| self.shape(field, position == 0));
            let ty = self.types.declare(field.ty, "");
            let shape = shape.ok_or(format!("no `{ty}` can be made for `{}`", field.name))?;
            Ok(Parameter::new(&field.name, field.ty, shape))
        };
        fields
            .iter()
            .zip(shapes)
            .enumerate()
            .map(parameter)
            .collect()
    }

    /// The shape of a pointer to numbers or strings.
    pub(super) fn elements(&self, field: &Field, length: Option<usize>) -> Option<Shape> {
        let (types, element) = (self.types, self.types.pointee(field.ty));
        let is_made =
            (self.key(field.ty)).is_some_and(|key| key.is_some() && self.made.contains(&key));
        let is_text =
            is_char(types, types.pointee(element)) && types.is_const(types.pointee(element));
        match length {
            _ if !is_pointer(types, field.ty) || is_made => None,
            Some(length) if is_text => Some(Shape::Texts { length }),
            _ if types.kind(element).is_some() && !is_flat(types, element) => None,
            _ => Some(Shape::Array {
                element: element.filter(|_| types.kind(element).is_some()),
                length,
                is_const: types.is_const(element),
            }),
        }
    }

    /// The parameter that says where a pointer's elements end, with its shape.
    pub(super) fn length_of(
        &self,
        fields: &[Field],
        of: usize,
        shapes: &[Option<Shape>],
    ) -> Option<(usize, Shape)> {
        let types = self.types;
        self.elements(&fields[of], Some(0))?;
        let element = types.pointee(fields[of].ty);
        let is_struct = matches!(types.kind(element), Some(TypeKind::Struct(_)));
        let is_handle =
            of == 0 && self.key(fields[0].ty) == Some(None) && self.made.contains(&None);
        // A number beside the first parameter of a function seldom counts that struct.
        if is_handle || (is_struct && of == 0 && !types.is_const(element)) {
            return None;
        }
        let is_alike = |index: &usize| {
            fields.get(*index).is_some_and(|field| {
                is_pointer(types, field.ty)
                    && types.resolve(types.pointee(field.ty)) == types.resolve(element)
            })
        };
        let after = (of + 1..).find(|it| !is_alike(it) || names::is_end(&fields[*it].name));
        if after == Some(of + 1) && is_alike(&(of + 1)) {
            return Some((of + 1, Shape::End { of }));
        }
        let counts = |index: usize, may_be_unnamed: bool| {
            let field = fields.get(index).filter(|field| field.is_used)?;
            let is_pointer = is_pointer(types, field.ty);
            let ty = if is_pointer {
                types.pointee(field.ty)
            } else {
                field.ty
            };
            let is_size = may_be_unnamed
                && !is_pointer
                && !fields[of].is_string
                && !names::is_other_than_length(&field.name)
                && types.declare(ty, "").ends_with("size_t");
            let is_integer = Number::of(types, ty).is_some_and(Number::is_integer);
            let is_likely = !fields[of].is_string || names::is_size_in_bytes(&field.name);
            (is_integer && is_likely && (names::is_length(&field.name) || (is_size && !is_struct)))
                .then_some((index, Shape::Length { of, is_pointer }))
        };
        let before = of.checked_sub(1).filter(|&index| shapes[index].is_none());
        // A length that follows may be that of the next pointer.
        let stem = fields[of].name.to_lowercase();
        let is_its = |index: &usize| fields[*index].name.to_lowercase().contains(&stem);
        let mut named = (0..fields.len()).filter(|it| *it != of && stem.len() > 2 && is_its(it));
        // Several pointers have a length each, in the same order, or else they share one.
        let first = (0..of).rev().take_while(is_alike).last().unwrap_or(of);
        let has_own = after
            .is_some_and(|after| (after..2 * after - first).all(|it| counts(it, false).is_some()));
        if !has_own && after != Some(of + 1) && fields[of].is_string {
            return named.find_map(|index| counts(index, false));
        }
        (before.filter(is_its).and_then(|index| counts(index, false)))
            .or_else(|| named.find_map(|index| counts(index, false)))
            .or_else(|| counts(after? + if has_own { of - first } else { 0 }, true))
            .or_else(|| counts(before?, false).filter(|it| !is_pointer(types, fields[it.0].ty)))
    }

    pub(super) fn shape(&mut self, field: &Field, is_first: bool) -> Option<Shape> {
        let (types, pointee) = (self.types, self.types.pointee(field.ty));
        if let Some(number) = Number::of(types, field.ty) {
            let is_descriptor = number.is_integer() && names::is_descriptor(&field.name);
            return Some(if is_descriptor {
                Shape::Descriptor
            } else {
                Shape::Number(number)
            });
        }
        let tag = types.resolve(pointee).map_or("", |ty| &types[ty].name);
        Some(
            match (
                types.kind(field.ty)?,
                types.kind(pointee),
                self.key(field.ty),
            ) {
                (TypeKind::Struct(_) | TypeKind::Union(_), ..) => {
                    Shape::Object(self.object(types.resolve(field.ty), field.ty, true))
                }
                _ if !is_pointer(types, field.ty) || tag == "__va_list_tag" => return None,
                _ if tag == "_IO_FILE" => Shape::Stream,
                (_, Some(TypeKind::Function(signature)), _) => {
                    let callback = Callback::new(types, &field.name, field.ty, signature);
                    callback.map_or(Shape::Null, |callback| Shape::Callback(self.keep(callback)))
                }
                (_, Some(_), Some(key)) => Shape::Object(self.object(key, pointee, false)),
                (_, None, Some(key)) if self.made.contains(&key) && (key.is_some() || is_first) => {
                    Shape::Object(self.object(key, pointee, false))
                }
                (_, Some(TypeKind::Pointer(_)), _) if !types.is_const(pointee) => {
                    Shape::Output(self.product(pointee))
                }
                _ if is_char(types, pointee) && names::is_path(&field.name) => Shape::Path,
                _ if is_char(types, pointee) || (field.is_string && types.size(pointee) == 1) => {
                    Shape::Text {
                        is_const: types.is_const(pointee),
                    }
                }
                _ => self.elements(field, None).unwrap_or(Shape::Null),
            },
        )
    }

    fn keep(&mut self, callback: Callback) -> usize {
        let known = self.callbacks.iter().position(|it| *it == callback);
        known.unwrap_or_else(|| {
            self.callbacks.push(callback);
            self.callbacks.len() - 1
        })
    }
}
