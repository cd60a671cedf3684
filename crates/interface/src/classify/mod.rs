//! Makes an [`Api`] of prototypes: which types are classes, and which functions set one up or destroy it.

mod parameters;
mod statements;

use lodestone_ir::{
    Body, CallGraph, FunctionId, Program, Signature, SourceTypes, TypeId, TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::c::probe_variable;
use crate::{Action, Api, Callback, Class, Function, Product, names, usage};

/// The driver has room for so many.
const MOST_PARAMETERS: usize = 24;

/// A parameter or a member, before it has a shape.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub ty: Option<TypeId>,
    /// Whether the library ever looks at it.
    pub is_used: bool,
    /// Whether it looks for a null byte in it.
    pub is_string: bool,
}

/// A public function, as its header has it.
struct Prototype<'a> {
    name: &'a str,
    signature: &'a Signature,
    fields: Vec<Field>,
    /// With `...`, or without a prototype.
    has_unnamed_parameters: bool,
    can_allocate: bool,
    can_free: bool,
}

struct Classifier<'t> {
    types: &'t SourceTypes,
    /// By what tells a class from the others. Plain `void` is `None`.
    keys: FxHashMap<Option<TypeId>, usize>,
    /// The keys of those that the library makes.
    made: FxHashSet<Option<TypeId>>,
    classes: Vec<Class>,
    callbacks: Vec<Callback>,
}

impl Api {
    /// `probe` is the program of `c::probe`, for these functions of the `library`.
    pub fn new(library: &Program, probe: &Program, functions: &[String]) -> Api {
        let (types, graph) = (&probe.types, CallGraph::new(library));
        let prototypes = functions.iter().enumerate().filter_map(|(index, name)| {
            let mut globals = probe.globals.values();
            let variable = globals.find(|global| global.name == probe_variable(index))?;
            let Some(TypeKind::Function(signature)) = types.kind(types.pointee(variable.ty)) else {
                return None;
            };
            let own = defined(library, name);
            let body = match own {
                Some(id) => library.user_body(id),
                None => probe.user_body(defined(probe, name)?),
            };
            let can_call = |names| own.is_none_or(|id| usage::can_call(library, &graph, id, names));
            Some(Prototype {
                name,
                signature,
                fields: fields(
                    if own.is_some() { library } else { probe },
                    signature,
                    body?,
                ),
                has_unnamed_parameters: signature.variadic && !body?.parameters.is_empty(),
                can_allocate: can_call(&["malloc", "calloc", "realloc"]),
                can_free: can_call(&["free"]),
            })
        });
        let prototypes = Vec::from_iter(prototypes);
        let mut classifier = Classifier::new(types, &prototypes);
        let (mut functions, mut left_out) = (Vec::new(), Vec::new());
        for prototype in &prototypes {
            match classifier.function(prototype) {
                Ok(function) => functions.push(function),
                Err(reason) => left_out.push((prototype.name.into(), reason)),
            }
        }
        keep_best_initialisers(&mut functions);
        classifier.add_statements(&mut functions);
        let mut api = Api {
            types: types.clone(),
            functions,
            classes: classifier.classes,
            callbacks: classifier.callbacks,
            left_out,
        };
        api.drop_what_lacks_objects();
        api
    }

    fn drop_what_lacks_objects(&mut self) {
        let (mut waiting, mut made) = (std::mem::take(&mut self.functions), Vec::new());
        let lacking = |function: &Function, made: &[Product]| {
            let is_made = |it: &Product| made.iter().any(|made| made.serves(*it));
            function.objects().map(|it| it.1).find(|it| !is_made(it))
        };
        let gives_own = |function: &Function, made: &[Product]| {
            let own = function
                .product
                .filter(|it| !it.is_by_value && !it.is_const)?;
            function
                .objects()
                .all(|it| it.1.class == own.class)
                .then_some(own)
                .filter(|_| lacking(function, made).is_some())
        };
        loop {
            if let Some(next) = waiting.iter().position(|it| lacking(it, &made).is_none()) {
                made.extend(waiting[next].products().map(|it| it.1));
                self.functions.push(waiting.remove(next));
            } else if let Some(own) = waiting.iter().find_map(|it| gives_own(it, &made)) {
                self.classes[own.class].starts_as_null = true;
                made.push(own);
            } else {
                break;
            }
        }
        for function in waiting.iter().filter(|it| it.action == Action::Call) {
            let ty = lacking(function, &made).and_then(|it| self.classes[it.class].ty);
            let reason = format!("nothing makes a `{}`", self.types.declare(ty, ""));
            self.left_out.push((function.name.clone(), reason));
        }
    }
}

/// Where a class has a function that is named `init`, its `open` and `start` are later steps.
fn keep_best_initialisers(functions: &mut [Function]) {
    let named = functions
        .iter()
        .filter(|it| it.is_initialiser && it.is_named_init);
    let classes = FxHashSet::from_iter(named.map(Function::class_of_first_object));
    for function in functions {
        function.is_initialiser &=
            function.is_named_init || !classes.contains(&function.class_of_first_object());
    }
}

impl Product {
    /// Whether this can be passed where that is wanted.
    pub fn serves(self, wanted: Product) -> bool {
        self.class == wanted.class && (wanted.is_const || !self.is_const)
    }
}

fn defined(program: &Program, name: &str) -> Option<FunctionId> {
    let named = program.user_bodies().map(|(id, _)| id);
    (named.filter(|&id| program.functions[id].name == name))
        .max_by_key(|&id| program.functions[id].exported)
}

fn fields(program: &Program, signature: &Signature, body: &Body) -> Vec<Field> {
    let field = |(position, &ty): (u32, _)| {
        let variable = (body.variables.iter()).find(|it| it.parameter == Some(position));
        let reg = variable.map(|it| it.home.reg());
        Field {
            name: variable.map_or(format!("argument{}", position + 1), |it| it.name.clone()),
            ty,
            is_used: reg.map_or(body.variables.is_empty(), |reg| usage::is_read(body, reg)),
            is_string: reg.is_some_and(|reg| usage::is_string(program, body, reg)),
        }
    };
    (0..).zip(&signature.parameters).map(field).collect()
}

pub fn is_pointer(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    matches!(types.kind(ty), Some(TypeKind::Pointer(_)))
}

/// Plain `char`, of which strings are made.
pub fn is_char(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    types.resolve(ty).is_some_and(|ty| types[ty].name == "char")
}

impl<'t> Classifier<'t> {
    fn new(types: &'t SourceTypes, prototypes: &[Prototype]) -> Self {
        let mut classifier = Classifier {
            types,
            keys: FxHashMap::default(),
            made: FxHashSet::default(),
            classes: vec![Class::default()],
            callbacks: Vec::new(),
        };
        for Prototype {
            name,
            signature,
            can_allocate,
            ..
        } in prototypes
        {
            let outputs = signature.parameters.iter().map(|&ty| types.pointee(ty));
            for pointer in outputs.chain([signature.result]) {
                let key = classifier.key(pointer);
                let is_given = signature
                    .parameters
                    .iter()
                    .any(|&ty| classifier.key(ty) == key);
                let is_new =
                    !types.is_const(types.pointee(pointer)) && (*can_allocate || !is_given);
                // Many kinds of block are a `void *`.
                let is_object = |key: &Option<_>| key.is_some() || names::is_constructor(name);
                classifier
                    .made
                    .extend(key.filter(is_object).filter(|_| is_new));
            }
        }
        classifier
    }

    /// For a pointer to a struct, or to `void` under whatever name.
    fn key(&self, pointer: Option<TypeId>) -> Option<Option<TypeId>> {
        let types = self.types;
        let pointee = types.pointee(pointer);
        match types.kind(pointee) {
            _ if !is_pointer(types, pointer) => None,
            Some(TypeKind::Struct(_) | TypeKind::Union(_)) => Some(types.resolve(pointee)),
            Some(_) => None,
            None => Some(self.last_typedef(pointee).or(self.last_typedef(pointer))),
        }
    }

    fn last_typedef(&self, mut ty: Option<TypeId>) -> Option<TypeId> {
        let mut last = None;
        while let Some(kind @ &(TypeKind::Typedef(inner) | TypeKind::Const(inner))) =
            ty.map(|ty| &self.types[ty].kind)
        {
            last = ty.filter(|_| matches!(kind, TypeKind::Typedef(_))).or(last);
            ty = inner;
        }
        last
    }

    fn object(
        &mut self,
        key: Option<TypeId>,
        mut ty: Option<TypeId>,
        is_by_value: bool,
    ) -> Product {
        let is_const = is_by_value || self.types.is_const(ty);
        while let Some(&TypeKind::Const(inner)) = ty.map(|ty| &self.types[ty].kind) {
            ty = inner;
        }
        let class = *self.keys.entry(key).or_insert(self.classes.len());
        if class == self.classes.len() {
            let is_named = !self.types.declare(ty, "").contains('<');
            let is_complete = self.types.size(ty) > 0 && is_named && !self.types.is_const(ty);
            self.classes.push(Class {
                ty,
                is_declarable: is_complete && !self.made.contains(&key),
                ..Class::default()
            });
        }
        Product {
            class,
            is_const,
            is_by_value,
        }
    }

    fn product(&mut self, pointer: Option<TypeId>) -> Product {
        let pointee = self.types.pointee(pointer);
        match self.key(pointer) {
            Some(key) if self.made.contains(&key) || self.types.kind(pointee).is_some() => {
                self.object(key, pointee, false)
            }
            _ => Product {
                class: Class::BLOCK,
                is_const: self.types.is_const(pointee),
                is_by_value: false,
            },
        }
    }

    fn function(&mut self, prototype: &Prototype) -> Result<Function, String> {
        let (types, name, result) = (self.types, prototype.name, prototype.signature.result);
        if prototype.has_unnamed_parameters {
            return Err("its header does not give all its parameters".into());
        } else if prototype.fields.len() > MOST_PARAMETERS {
            return Err(format!("it has more than {MOST_PARAMETERS} parameters"));
        }
        let parameters = self.parameters(&prototype.fields)?;
        let product = match types.kind(result) {
            Some(TypeKind::Struct(_) | TypeKind::Union(_)) => Some(Product {
                is_const: false,
                ..self.object(types.resolve(result), result, true)
            }),
            Some(TypeKind::Pointer(_)) => Some(self.product(result)),
            _ => None,
        };
        let mut function = Function {
            result,
            ..Function::new(name.into(), Action::Call, parameters, product)
        };
        let first = function.objects().next();
        if let Some((position, first)) = first.filter(|it| !it.1.is_const) {
            let class = &mut self.classes[first.class];
            let makes_another = product.is_some_and(|it| it.class != Class::BLOCK);
            function.is_initialiser =
                position == 0 && !makes_another && names::is_initialiser(name);
            function.is_destructor = names::is_destructor(name, prototype.fields.len())
                && !names::only_empties(name)
                && (prototype.can_free || class.is_declarable);
            class.has_initialiser |= function.is_initialiser;
            // The library may make them on the heap too.
            class.is_declarable |= function.is_initialiser
                && types.size(class.ty) > 0
                && function.is_named_init
                && !types.declare(class.ty, "").contains('<');
        }
        if let Some(made) = product.filter(|it| it.is_by_value && names::is_initialiser(name)) {
            self.classes[made.class].has_initialiser = true;
        }
        Ok(function)
    }
}
