//! The statements that a caller needs besides calls: declarations, assignments to members, and `free`.

use lodestone_ir::{TypeId, TypeKind};
use rustc_hash::FxHashSet;

use super::{Classifier, Field, is_char};
use crate::{Action, Class, Function, Number, Parameter, Product, Shape, names};

impl Classifier<'_> {
    /// Adds the declarations of the structs that the caller owns, and the assignments to their members.
    pub(super) fn add_statements(&mut self, functions: &mut Vec<Function>) {
        let passed = functions.iter().flat_map(|it| &it.parameters);
        let passed = FxHashSet::from_iter(passed.map(|it| self.types.resolve(it.ty)));
        let object = |class| Product {
            class,
            is_const: false,
            is_by_value: false,
        };
        let receiver = |class| Parameter::new("object", None, Shape::Object(object(class)));
        for class in 0..self.classes.len() {
            if !self.classes[class].is_declarable {
                continue;
            }
            let name = self.types.declare(self.classes[class].ty, "");
            for (is_zeroed, suffix) in [(false, ""), (true, " = {0}")] {
                let product = Product {
                    is_by_value: true,
                    ..object(class)
                };
                let action = Action::Declare { is_zeroed };
                functions.push(Function::new(
                    format!("{name}{suffix}"),
                    action,
                    Vec::new(),
                    Some(product),
                ));
            }
            // What the library may write to, it may also be the one to fill.
            let is_filled_in =
                functions
                    .iter()
                    .filter(|it| it.action == Action::Call)
                    .any(|function| {
                        function
                            .objects()
                            .any(|it| it.1.class == class && !it.1.is_const)
                    });
            let is_buffer = |it: &Parameter| {
                matches!(it.shape, Shape::Array { .. }) && !names::is_cursor(&it.name)
            };
            for mut members in self.assignable(class, &passed) {
                let name = format!("{name}.{}", members[0].name);
                members.insert(0, receiver(class));
                let mut assignment = Function::new(name, Action::Assign, members, None);
                assignment.makes_up_state |=
                    is_filled_in && assignment.parameters.iter().any(is_buffer);
                functions.push(assignment);
            }
        }
        functions.push(Function::new(
            "free".into(),
            Action::Free,
            vec![receiver(Class::BLOCK)],
            None,
        ));
    }

    /// The members that are the caller's to set: each alone, or a buffer with its length. Positions count
    /// from one, since the object comes first. `passed` has the types that some function takes.
    fn assignable(
        &mut self,
        class: usize,
        passed: &FxHashSet<Option<TypeId>>,
    ) -> Vec<Vec<Parameter>> {
        let (types, is_callers) = (self.types, !self.classes[class].has_initialiser);
        let Some(TypeKind::Struct(members)) = types.kind(self.classes[class].ty) else {
            return Vec::new();
        };
        let named = members
            .iter()
            .filter(|it| !it.name.is_empty() && !types.is_const(it.ty));
        let fields = Vec::from_iter(named.filter(|it| it.bits.is_none()).map(|member| Field {
            name: member.name.clone(),
            ty: member.ty,
            is_used: true,
            is_string: false,
        }));
        let (mut groups, mut rest) = (Vec::new(), &fields[..]);
        while let [field, others @ ..] = rest {
            let filler = Field {
                name: String::new(),
                ty: None,
                is_used: false,
                is_string: false,
            };
            let pair = [filler, field.clone()]
                .into_iter()
                .chain(others.first().cloned());
            let pair = Vec::from_iter(pair);
            let length = self.length_of(&pair, 1, &[None; 3]).filter(|it| it.0 == 2);
            let parameter = |field: &Field, shape| Parameter::new(&field.name, field.ty, shape);
            rest = &others[usize::from(length.is_some())..];
            if let Some(((_, length), elements)) = length.zip(self.elements(field, Some(2))) {
                let both = vec![parameter(field, elements), parameter(&pair[2], length)];
                groups.extend((is_callers || names::is_cursor(&field.name)).then_some(both));
                continue;
            }
            let shape = match types.kind(types.pointee(field.ty)) {
                Some(TypeKind::Function(_)) if !passed.contains(&types.resolve(field.ty)) => {
                    self.shape(field, false)
                }
                _ if !is_callers => None,
                _ if is_char(types, types.pointee(field.ty)) => types
                    .is_const(types.pointee(field.ty))
                    .then_some(Shape::Text { is_const: true }),
                _ => Number::of(types, field.ty).map(Shape::Number),
            };
            let shape = shape.filter(|&shape| shape != Shape::Null);
            groups.extend(shape.map(|shape| vec![parameter(field, shape)]));
        }
        groups
    }
}
