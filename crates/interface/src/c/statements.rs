//! A sequence as the statements that a programmer would write.

use heck::ToSnakeCase;
use lodestone_ir::TypeId;
use rustc_hash::FxHashMap;

use super::{callbacks, literals};
use crate::{Action, Api, Argument, Call, Class, Number, Parameter, Product, Shape};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub is_pointer: bool,
}

/// A call that is ready to be written.
pub struct Prepared {
    pub expression: String,
    /// For each argument, the variable that holds what it points to or is.
    pub variables: Vec<Option<Variable>>,
}

/// An argument that comes from elsewhere than the sequence: its expression, and that of its number of elements.
pub type Replacement = Option<(String, String)>;

pub struct Statements<'a> {
    api: &'a Api,
    slots: FxHashMap<u8, Variable>,
    /// How many variables each stem has.
    stems: FxHashMap<String, u32>,
    pub lines: Vec<String>,
}

impl<'a> Statements<'a> {
    pub fn new(api: &'a Api) -> Self {
        Statements {
            api,
            slots: FxHashMap::default(),
            stems: FxHashMap::default(),
            lines: Vec::new(),
        }
    }

    pub fn new_name(&mut self, stem: &str) -> String {
        let stem = stem.to_snake_case();
        let stem = Some(stem.trim_end_matches(char::is_numeric))
            .filter(|it| it.starts_with(char::is_alphabetic));
        let stem = stem.unwrap_or("value");
        let count = self.stems.entry(stem.into()).or_default();
        *count += 1;
        // Otherwise it could be `log2`, or `sha1`.
        format!("{stem}_{count}")
    }

    pub fn slot(&self, slot: u8) -> &Variable {
        &self.slots[&slot]
    }

    /// Names the variable of a slot after its type, and gives its declaration.
    fn declare(&mut self, slot: u8, product: Product, ty: Option<TypeId>) -> String {
        let (types, class) = (&self.api.types, &self.api.classes[product.class]);
        let type_name = types.declare(class.ty.or(ty), "").to_snake_case();
        let is_telling =
            |word: &&str| !["t", "s", "type", "object", "struct", "handle"].contains(word);
        let stem = match product.class {
            Class::BLOCK if crate::classify::is_char(types, types.pointee(ty)) => "text",
            Class::BLOCK => "block",
            _ => type_name.rsplit('_').find(is_telling).unwrap_or("object"),
        };
        let (name, is_pointer) = (self.new_name(stem), !product.is_by_value);
        let declaration = types.declare(ty, &name);
        self.slots.insert(slot, Variable { name, is_pointer });
        declaration
    }

    /// Writes what the arguments need before the call.
    pub fn prepare(&mut self, call: &Call, replacements: &[Replacement]) -> Prepared {
        let function = &self.api.functions[call.function];
        let replacement = |position: usize| replacements.get(position).cloned().flatten();
        let count =
            |of: usize| replacement(of).map_or(call.arguments[of].number.to_string(), |it| it.1);
        let (mut arguments, mut variables) = (Vec::<String>::new(), Vec::new());
        for (position, (parameter, argument)) in
            function.parameters.iter().zip(&call.arguments).enumerate()
        {
            let (expression, variable) = match (parameter.shape, replacement(position)) {
                _ if argument.is_null => ("NULL".into(), None),
                (
                    Shape::Length {
                        of,
                        is_pointer: false,
                    },
                    _,
                ) => (count(of), None),
                (Shape::Length { of, .. }, _) => {
                    let ty = self.api.types.pointee(parameter.ty);
                    let variable = self.variable(&parameter.name, ty, "", &count(of));
                    (format!("&{}", variable.name), Some(variable))
                }
                (Shape::End { of }, _) if call.arguments[of].is_null => ("NULL".into(), None),
                (Shape::End { of }, _) => (format!("{} + {}", arguments[of], count(of)), None),
                (Shape::Callback(_) | Shape::Path | Shape::Descriptor | Shape::Stream, data) => {
                    (self.with_contents(parameter, argument, data), None)
                }
                (_, Some((expression, _))) => (expression, None),
                _ => self.argument(parameter, argument, function.action),
            };
            arguments.push(expression);
            variables.push(variable);
        }
        let expression = match function.action {
            Action::Assign => {
                let members = function.parameters.iter().zip(&arguments).skip(1);
                let assignments = members
                    .map(|(member, value)| format!("{}.{} = {value}", arguments[0], member.name));
                Vec::from_iter(assignments).join(", ")
            }
            _ => format!("{}({})", function.name, arguments.join(", ")),
        };
        Prepared {
            expression,
            variables,
        }
    }

    fn variable(&mut self, stem: &str, ty: Option<TypeId>, suffix: &str, value: &str) -> Variable {
        let (name, types) = (self.new_name(stem), &self.api.types);
        self.lines.push(match types.kind(ty) {
            Some(_) => format!(
                "{} = {value};",
                types.declare(ty, &format!("{name}{suffix}"))
            ),
            None => format!("unsigned char {name}{suffix} = {value};"),
        });
        let is_pointer = !suffix.is_empty();
        Variable { name, is_pointer }
    }

    /// For a callback or a file.
    fn with_contents(
        &mut self,
        parameter: &Parameter,
        argument: &Argument,
        data: Replacement,
    ) -> String {
        let (bytes, size) = data.unwrap_or_else(|| {
            (
                literals::string(&argument.bytes),
                argument.bytes.len().to_string(),
            )
        });
        let file = match argument.number {
            0 => format!("test_file({bytes}, {size})"),
            _ => "test_file(NULL, 0)".into(),
        };
        match parameter.shape {
            Shape::Callback(callback) => {
                if self.api.callbacks[callback].reads() {
                    self.lines.push(format!("test_give({bytes}, {size});"));
                }
                callbacks::name(self.api, callback, argument.number as usize)
            }
            Shape::Path
                if self
                    .api
                    .types
                    .is_const(self.api.types.pointee(parameter.ty)) =>
            {
                file
            }
            Shape::Path => format!("(char *){file}"),
            Shape::Stream => format!("fopen({file}, \"r+b\")"),
            _ => format!("fileno(fopen({file}, \"r+b\"))"),
        }
    }

    fn argument(
        &mut self,
        parameter: &Parameter,
        argument: &Argument,
        action: Action,
    ) -> (String, Option<Variable>) {
        let (api, types, shape) = (self.api, &self.api.types, parameter.shape);
        let (pointee, slot) = (types.pointee(parameter.ty), argument.number as u8);
        if let Shape::Array {
            element,
            length: None,
            is_const: false,
        } = shape
            && let Some(number) =
                Number::of(types, element).filter(|it| it.bits > 8 && argument.number == 1)
        {
            let value = literals::number(types, number, number.read(&argument.bytes));
            let variable = self.variable(&parameter.name, pointee, "", &value);
            return (format!("&{}", variable.name), Some(variable));
        }
        let mut array = |count: usize, value: &str| {
            let variable = self.variable(
                &parameter.name,
                pointee,
                &format!("[{}]", count.max(1)),
                value,
            );
            // A constant that is not static could be written to.
            if let Some(last) = self.lines.last_mut().filter(|_| types.is_const(pointee)) {
                last.insert_str(
                    0,
                    if last.starts_with("const") {
                        "static "
                    } else {
                        "static const "
                    },
                );
            }
            (variable.name.clone(), Some(variable))
        };
        match shape {
            Shape::Number(number) => (literals::number(types, number, argument.number), None),
            Shape::Text { is_const: true } => {
                let cast = (!crate::is_char(types, pointee))
                    .then(|| format!("({})", types.declare(parameter.ty, "")));
                (
                    cast.unwrap_or_default() + &literals::string(&argument.bytes),
                    None,
                )
            }
            Shape::Text { .. } => array(
                argument.size(api, shape),
                &literals::string(&argument.bytes),
            ),
            Shape::Array { element, .. } => array(
                argument.number as usize,
                &literals::initialiser(types, element, &argument.bytes),
            ),
            Shape::Texts { .. } => {
                let texts = argument
                    .texts()
                    .chain((argument.number == 0).then_some(&[][..]));
                let variable = self.variable(
                    &parameter.name,
                    pointee,
                    "[]",
                    &literals::braced(texts.map(literals::string)),
                );
                (variable.name, None)
            }
            Shape::Object(wanted) => {
                let variable = self.slot(slot).clone();
                let prefix = match (
                    variable.is_pointer,
                    wanted.is_by_value || action == Action::Assign,
                ) {
                    (true, true) => "*",
                    (false, false) => "&",
                    _ => "",
                };
                (format!("{prefix}{}", variable.name), Some(variable))
            }
            Shape::Output(product) => {
                if !self.slots.contains_key(&slot) {
                    let declaration = self.declare(slot, product, pointee);
                    self.lines.push(format!("{declaration} = NULL;"));
                }
                (
                    format!("&{}", self.slot(slot).name),
                    Some(self.slot(slot).clone()),
                )
            }
            _ => ("NULL".into(), None),
        }
    }

    /// Writes the call's repeats but the last, or all of them if the result `is_unused`. Says whether one is left.
    pub fn repeat(&mut self, call: &Call, expression: &str, is_unused: bool) -> bool {
        if call.repeats > 0 {
            let count = call.repeats + u16::from(is_unused);
            self.lines.push(match count {
                1 => format!("{expression};"),
                _ => format!("for (int i = 0; i < {count}; i++) {expression};"),
            });
        }
        call.repeats == 0 || !is_unused
    }

    /// Writes the call. If its result `is_kept` and is an object, a variable gets it.
    pub fn make(&mut self, call: &Call, expression: &str, is_kept: bool) {
        let function = &self.api.functions[call.function];
        let product = function
            .product
            .filter(|_| is_kept || function.action != Action::Call);
        if !self.repeat(call, expression, product.is_none()) {
            return;
        }
        let line = match (function.action, product) {
            (Action::Declare { is_zeroed }, Some(product)) => {
                let declaration =
                    self.declare(call.slot, product, self.api.classes[product.class].ty);
                declaration + if is_zeroed { " = {0};" } else { ";" }
            }
            (_, Some(product)) => format!(
                "{} = {expression};",
                self.declare(call.slot, product, function.result)
            ),
            _ => format!("{expression};"),
        };
        self.lines.push(line);
    }
}

/// Whether a later call takes the result of the first.
pub fn is_used(api: &Api, calls: &[Call]) -> bool {
    let takes_it = |call: &Call| {
        let parameters = api.functions[call.function].parameters.iter();
        parameters
            .zip(&call.arguments)
            .any(|(parameter, argument)| {
                matches!(parameter.shape, Shape::Object(_) | Shape::Output(_))
                    && !argument.is_null
                    && argument.number == u64::from(calls[0].slot)
            })
    };
    api.functions[calls[0].function].product.is_some() && calls[1..].iter().any(takes_it)
}
