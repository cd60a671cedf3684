//! What a caller can do with a library, and what it has to pass.

use lodestone_ir::{SourceTypes, TypeId};

use crate::{Callback, Number, names};

/// Its types are those that the headers show.
#[derive(Debug)]
pub struct Api {
    pub types: SourceTypes,
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    pub callbacks: Vec<Callback>,
    /// The public functions that no sequence calls, each with the reason.
    pub left_out: Vec<(String, String)>,
}

/// A type of object that passes from one call to another.
#[derive(Debug, Default)]
pub struct Class {
    /// What a pointer to one points to, as the headers name it.
    pub ty: Option<TypeId>,
    /// Whether the caller may declare one, and so need not get it from the library.
    pub is_declarable: bool,
    /// Whether some function is named as if it set one up.
    pub has_initialiser: bool,
    /// Whether one is only made from another, as a list is from a shorter one. The first is then null.
    pub starts_as_null: bool,
}

impl Class {
    /// The class of the strings and other blocks that calls give. They are only looked at, and freed.
    pub const BLOCK: usize = 0;
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub action: Action,
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeId>,
    pub product: Option<Product>,
    pub is_initialiser: bool,
    pub(crate) is_named_init: bool,
    /// Whether it assigns to a member that the caller may not be meant to choose.
    pub makes_up_state: bool,
    /// Whether it is named as if it ended the life of its first object.
    pub is_destructor: bool,
}

/// A sequence is made of calls alone, so the other statements that a caller needs count as functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Call,
    /// Declares its product.
    Declare {
        is_zeroed: bool,
    },
    /// Stores its other parameters in the members of its first that have their names.
    Assign,
    /// The C library's `free`.
    Free,
}

/// An object that a call gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub class: usize,
    pub is_const: bool,
    /// Whether it is the struct itself, and not a pointer.
    pub is_by_value: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Option<TypeId>,
    pub shape: Shape,
    /// Whether it is named as a size or a count, for which a negative number makes no sense.
    pub is_amount: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Number(Number),
    /// A string that ends in a null byte.
    Text {
        is_const: bool,
    },
    /// Numbers, or structs of numbers. Without a `length` parameter, nothing says how many it needs.
    Array {
        /// `None` for `void`, which is given bytes.
        element: Option<TypeId>,
        length: Option<usize>,
        is_const: bool,
    },
    /// Pointers to strings.
    Texts {
        length: usize,
    },
    /// How many elements that parameter has, or a pointer to that number.
    Length {
        of: usize,
        is_pointer: bool,
    },
    /// A pointer to just behind that parameter's elements.
    End {
        of: usize,
    },
    Object(Product),
    /// A pointer to a pointer, in which the call stores an object. It may hold an earlier one, as the head of a list does.
    Output(Product),
    /// A position in `Api::callbacks`.
    Callback(usize),
    /// These three lead to the one file that a sequence has.
    Path,
    Descriptor,
    Stream,
    /// A pointer for which we have nothing but null.
    Null,
}

impl Api {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|it| it.name == name)
    }

    /// The declaration that fills with zeros what this one leaves uninitialised.
    pub fn zeroing(&self, declaration: usize) -> usize {
        let twin = |it: &Function| {
            it.action == (Action::Declare { is_zeroed: true })
                && it.product == self.functions[declaration].product
        };
        self.functions.iter().position(twin).unwrap_or(declaration)
    }

    /// The library's own functions, with their positions.
    pub fn public(&self) -> impl Iterator<Item = (usize, &Function)> {
        let functions = self.functions.iter().enumerate();
        functions.filter(|(_, function)| function.action == Action::Call)
    }

    /// Whether `user` is named as if it were meant for what another function sets up, as `inflate` is not for the
    /// stream of `deflateInit`.
    pub(crate) fn is_of_other_family(
        &self,
        maker: &Function,
        user: &Function,
        class: usize,
    ) -> bool {
        let mut rivals = self.public().map(|it| it.1).filter(|it| it.sets_up(class));
        maker.sets_up(class)
            && rivals.any(|rival| {
                names::families(&maker.name, &rival.name).is_some_and(|(own, other)| {
                    names::is_of_family(&user.name, &other)
                        && !names::is_of_family(&user.name, &own)
                })
            })
    }

    /// Whether the library is sure to be told how many elements an array parameter has.
    pub fn is_length_plain(&self, function: &Function, array: usize) -> bool {
        let length = |parameter: &Parameter| match parameter.shape {
            Shape::Array { length, .. } => length,
            _ => None,
        };
        length(&function.parameters[array]).is_none_or(|own| {
            let number = &function.parameters[own];
            function
                .parameters
                .iter()
                .filter(|it| length(it) == Some(own))
                .count()
                == 1
                && (matches!(number.shape, Shape::End { .. })
                    || self.stride(function.parameters[array].shape) > 1
                    || names::is_size_in_bytes(&number.name))
        })
    }

    /// Whether it has so many constructors that its objects are likely to be of several sorts.
    pub fn has_variants(&self, class: usize) -> bool {
        self.public().filter(|it| it.1.sets_up(class)).count() > 3
    }

    /// In bytes, of each element of a parameter that has them.
    pub fn stride(&self, shape: Shape) -> usize {
        match shape {
            Shape::Array { element, .. } => self.types.size(element).max(1) as usize,
            _ => 1,
        }
    }
}

impl Function {
    /// With no result, and neither an initialiser nor a destructor but for `free`.
    pub(crate) fn new(
        name: String,
        action: Action,
        parameters: Vec<Parameter>,
        product: Option<Product>,
    ) -> Function {
        let is_made_up = |parameter: &Parameter| {
            matches!(parameter.shape, Shape::Number(number) if number.is_integer())
                && !names::is_setting(&parameter.name)
        };
        Function {
            result: None,
            is_initialiser: false,
            is_named_init: name.to_lowercase().contains("init"),
            makes_up_state: action == Action::Assign && parameters.iter().any(is_made_up),
            is_destructor: action == Action::Free,
            name,
            action,
            parameters,
            product,
        }
    }

    pub fn prepares(&self) -> bool {
        names::prepares(&self.name) || names::is_initialiser(&self.name)
    }

    pub fn is_getter(&self) -> bool {
        names::is_getter(&self.name)
    }

    pub fn is_printer(&self) -> bool {
        names::is_printer(&self.name)
    }

    /// Whether it may be what frees an object, or all that one holds.
    pub fn may_clean_up(&self) -> bool {
        self.is_destructor
            || names::is_destructor(&self.name, self.parameters.len())
            || names::drops_reference(&self.name)
    }

    /// The parameters that take an object, with their positions.
    pub fn objects(&self) -> impl Iterator<Item = (usize, Product)> + Clone {
        let shapes = self.parameters.iter().map(|it| it.shape).enumerate();
        shapes.filter_map(|(position, shape)| match shape {
            Shape::Object(object) => Some((position, object)),
            _ => None,
        })
    }

    pub fn class_of_first_object(&self) -> Option<usize> {
        self.objects().next().map(|it| it.1.class)
    }

    /// The objects that it gives: its result, and its outputs with their positions.
    pub fn products(&self) -> impl Iterator<Item = (Option<usize>, Product)> {
        let shapes = self.parameters.iter().map(|it| it.shape).enumerate();
        let outputs = shapes.filter_map(|(position, shape)| match shape {
            Shape::Output(product) => Some((Some(position), product)),
            _ => None,
        });
        self.product.map(|it| (None, it)).into_iter().chain(outputs)
    }

    /// Whether it makes an object of the class from no other, or initialises one.
    fn sets_up(&self, class: usize) -> bool {
        match self.objects().next() {
            Some((_, first)) => self.is_initialiser && first.class == class,
            None => self.action == Action::Call && self.products().any(|it| it.1.class == class),
        }
    }

    /// Whether a loop around it means the same as so many calls, and passes no object to another twice.
    pub fn can_repeat(&self) -> bool {
        let is_steady = |parameter: &Parameter| match parameter.shape {
            Shape::Text { is_const } | Shape::Array { is_const, .. } => is_const,
            shape => matches!(
                shape,
                Shape::Number(_) | Shape::Length { .. } | Shape::Object(_) | Shape::Null
            ),
        };
        self.action == Action::Call
            && !self.is_destructor
            && self.objects().count() <= 1
            && (self.product.is_none() || self.objects().count() == 1)
            && self.product.is_none_or(|product| !product.is_by_value)
            && self.parameters.iter().all(is_steady)
    }
}

impl Parameter {
    pub fn new(name: &str, ty: Option<TypeId>, shape: Shape) -> Parameter {
        Parameter {
            name: name.into(),
            ty,
            shape,
            is_amount: names::is_amount(name),
        }
    }
}

impl Shape {
    pub fn can_be_null(self) -> bool {
        match self {
            Shape::Object(object) => !object.is_by_value,
            Shape::Number(_) | Shape::Length { .. } | Shape::End { .. } | Shape::Descriptor => {
                false
            }
            _ => true,
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Shape::Path | Shape::Descriptor | Shape::Stream)
    }

    /// Whether the library is told where its bytes end.
    pub fn has_known_end(self) -> bool {
        match self {
            Shape::Array { length, .. } => length.is_some(),
            shape => matches!(shape, Shape::Text { .. } | Shape::Texts { .. }),
        }
    }
}
