//! Writes the C function of one case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lodestone_cases::{
    Case, CaseEnding, Data, Fragment, GlobalData, Object, Pointer, Referent, Scalar, Start,
    StubCall, Word,
};
use lodestone_ir::{Body, FloatFormat, Type, TypeId, TypeKind};
use lodestone_report::c_literal;

use crate::assignments::{Place, Typed};
use crate::header::plain_type;
use crate::names::Names;
use crate::{Scaffold, literals};

impl Scaffold<'_> {
    /// `number` tells the case from the others in a build. An error says what does not fit the program.
    pub fn case(&mut self, number: usize, file: &str, case: &Case) -> Result<String, String> {
        let mut text = format!(
            "{}\nCASE({number}) {{\n",
            literals::comment(&format!("{file}, from {}", case.strategy.name()))
        );
        let call = match &case.start {
            Start::Program(_) => "lodestone_run_program();".into(),
            Start::Fragment(fragment) => self.fragment(fragment, &mut text)?,
        };
        let paths: Vec<String> = (case.markers.chunks(16))
            .map(|line| {
                line.iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            })
            .collect();
        let markers = format!("EXPECT_MARKERS({});", paths.join(",\n                   "));
        let ending = match &case.ending {
            CaseEnding::Return => "EXPECT_RETURN();".into(),
            CaseEnding::Exit(status) => format!("EXPECT_EXIT({status});"),
            CaseEnding::Stop => "STOP_AT_LAST_MARKER();".into(),
            CaseEnding::Bug(bug) => format!("EXPECT_BUG(\"{}\");", bug.kind.name()),
        };
        block(&mut text, "RUN()", &[markers, ending, call]);
        Ok(text + "}\n")
    }

    /// The statements of a fragment's case that make its state and start it.
    pub fn state(&mut self, fragment: &Fragment) -> Result<String, String> {
        let mut text = String::new();
        let call = self.fragment(fragment, &mut text)?;
        let lines = text
            .lines()
            .map(|line| line.strip_prefix("  ").unwrap_or(line));
        Ok(lines.chain([call.as_str()]).collect::<Vec<_>>().join("\n"))
    }

    /// Adds the state to `text`, and gives the call.
    fn fragment(&mut self, fragment: &Fragment, text: &mut String) -> Result<String, String> {
        let mut writer = Writer {
            body: self.check(fragment)?,
            scaffold: self,
            fragment,
            names: Names::default(),
            objects: Vec::new(),
            locals: BTreeMap::new(),
            text,
        };
        writer.state();
        Ok(writer.call())
    }
}

fn block(text: &mut String, head: &str, statements: &[String]) {
    let _ = match statements {
        [] => writeln!(text, "  {head} {{}}"),
        [only] if head.len() + only.len() < 90 => writeln!(text, "  {head} {{ {only} }}"),
        _ => writeln!(text, "  {head} {{\n    {}\n  }}", statements.join("\n    ")),
    };
}

struct Writer<'s, 'a> {
    scaffold: &'s mut Scaffold<'a>,
    fragment: &'s Fragment,
    body: &'a Body,
    names: Names,
    objects: Vec<Place>,
    locals: BTreeMap<u32, Place>,
    text: &'s mut String,
}

impl Writer<'_, '_> {
    fn state(&mut self) {
        let fragment = self.fragment;
        let slots = self.declare_outer_names();
        if fragment.block > 0 {
            let _ = writeln!(self.text, "  START_AT({});", fragment.block);
        }
        for variable in self
            .body
            .variables
            .iter()
            .filter(|v| slots.contains(&v.slot))
        {
            let element = self.element_of(variable.ty);
            let name = if variable.name.is_empty() {
                "temporary"
            } else {
                &variable.name
            };
            let (place, declaration) =
                self.pointer_to(element, name, &format!("LOCAL({})", variable.slot));
            let _ = writeln!(self.text, "  {declaration}");
            let is_array = self.scaffold.size_of(element) < variable.size;
            self.locals
                .insert(variable.slot, Place { is_array, ..place });
        }
        for object in &fragment.objects {
            let element = self.type_of(object);
            let size = match (
                element,
                object.size.checked_div(self.scaffold.size_of(element)),
            ) {
                (Some(_), Some(count))
                    if self.scaffold.size_of(element) > 1
                        && count * self.scaffold.size_of(element) == object.size =>
                {
                    let one = format!("sizeof({})", self.scaffold.types.spell(element, ""));
                    if count == 1 {
                        one
                    } else {
                        format!("{count} * {one}")
                    }
                }
                _ => object.size.to_string(),
            };
            let (place, declaration) =
                self.pointer_to(element, &object.name, &format!("OBJECT({size})"));
            let _ = writeln!(self.text, "  {declaration}");
            self.objects.push(Place {
                zeros: object.size,
                ..place
            });
        }

        let mut given = Vec::new();
        for local in &fragment.locals {
            given.extend(self.stores(&self.locals[&local.slot], &local.data));
        }
        given.extend(self.global_stores(&fragment.globals));
        for (place, object) in self.objects.iter().zip(&fragment.objects) {
            given.extend(self.stores(place, &object.data));
        }
        if !given.is_empty() {
            block(self.text, "GIVEN()", &given);
        }
        fragment.stubs.iter().for_each(|stub| self.stub(stub));
    }

    /// Declares all that the case needs outside itself, so that its own names can avoid those.
    /// Gives the stack slots that it mentions.
    fn declare_outer_names(&mut self) -> BTreeSet<u32> {
        let fragment = self.fragment;
        let mut slots: BTreeSet<u32> = fragment.locals.iter().map(|local| local.slot).collect();
        fragment
            .all_globals()
            .for_each(|global| self.scaffold.declare_variable(&global.symbol));
        for pointer in fragment.all_pointers() {
            match &pointer.to {
                Referent::Global(symbol) => self.scaffold.declare_variable(symbol),
                Referent::Local(slot) => _ = slots.insert(*slot),
                _ => {}
            }
        }
        let function = self.scaffold.functions[fragment.function.as_str()];
        self.scaffold.declare_starter(function);
        let mut types: Vec<_> = fragment
            .objects
            .iter()
            .map(|object| self.type_of(object))
            .collect();
        types.extend(
            (self
                .body
                .variables
                .iter()
                .filter(|v| slots.contains(&v.slot)))
            .map(|v| self.element_of(v.ty)),
        );
        for stub in &fragment.stubs {
            types.extend(
                stub.outputs
                    .iter()
                    .map(|output| self.output_type(stub, output.argument)),
            );
            types.push(self.result_type(stub));
        }
        types
            .into_iter()
            .for_each(|ty| self.scaffold.types.complete(ty));
        slots
    }

    fn sized(&self, ty: Option<TypeId>) -> Option<TypeId> {
        ty.filter(|_| self.scaffold.size_of(ty) > 0)
    }

    fn type_of(&self, object: &Object) -> Option<TypeId> {
        self.sized(
            self.scaffold
                .types_by_name
                .get(object.ty.as_ref()?)
                .copied(),
        )
    }

    /// What the name of a variable stands for: for an array, its first element.
    fn element_of(&self, ty: Option<TypeId>) -> Option<TypeId> {
        let types = &self.scaffold.program.types;
        match types[types.resolve(ty)?].kind {
            TypeKind::Array { element, .. } => self.sized(element),
            _ => self.sized(ty),
        }
    }

    fn output_type(&self, stub: &StubCall, argument: u32) -> Option<TypeId> {
        let callee = self.scaffold.functions.get(stub.callee.as_str())?;
        let parameter = *self
            .scaffold
            .source_parameters(callee)
            .get(argument as usize)?;
        self.sized(self.scaffold.program.types.pointee(parameter))
    }

    fn result_type(&self, stub: &StubCall) -> Option<TypeId> {
        let (callee, types) = (
            self.scaffold.functions.get(stub.callee.as_str())?,
            &self.scaffold.program.types,
        );
        match (
            &types[types.resolve(callee.ty)?].kind,
            &callee.results[..],
            &stub.results[..],
        ) {
            (TypeKind::Function(signature), &[scalar], [word])
                if self.bits(word) == scalar.bits(&self.scaffold.program.target) =>
            {
                self.scaffold
                    .if_it_is(signature.result, scalar)
                    .filter(|_| scalar == Type::Pointer || matches!(word, Word::Bytes(..)))
            }
            _ => None,
        }
    }

    fn bits(&self, word: &Word) -> u32 {
        match *word {
            Word::Bytes(Scalar::Integer(bits) | Scalar::Float(bits), _) => bits,
            Word::Pointer(_) => self.scaffold.program.target.pointer_bits,
        }
    }

    /// A new variable that points to elements of a type, and its declaration.
    fn pointer_to(
        &mut self,
        element: Option<TypeId>,
        wanted: &str,
        value: &str,
    ) -> (Place, String) {
        let name = self
            .names
            .fresh_within(&self.scaffold.types.ordinary, wanted);
        let declared = self.scaffold.types.spell(element, &format!("*{name}"));
        let place = Place {
            address: name,
            element,
            variable: None,
            is_array: false,
            zeros: 0,
        };
        (place, format!("{declared} = {value};"))
    }

    fn stores(&self, place: &Place, data: &Data) -> Vec<String> {
        self.scaffold
            .assignments(place, data, |pointer| self.pointer(pointer))
    }

    fn global_stores(&self, globals: &[GlobalData]) -> Vec<String> {
        let stores =
            |g: &GlobalData| self.stores(&self.scaffold.variables[&g.symbol].place, &g.data);
        globals.iter().flat_map(stores).collect()
    }

    fn pointer(&self, Pointer { to, offset }: &Pointer) -> Typed {
        let named = |maker: &str, name: &str| {
            (
                format!("{maker}({})", c_literal(name.as_bytes())),
                None,
                false,
            )
        };
        let of = |place: &Place| {
            (
                place.address.clone(),
                place.element,
                place.variable.is_none(),
            )
        };
        let (address, element, is_array) = match to {
            Referent::Object(index) => of(&self.objects[*index as usize]),
            Referent::Local(slot) => of(&self.locals[slot]),
            Referent::Global(symbol) => of(&self.scaffold.variables[symbol].place),
            Referent::Function(symbol) => named("FUNCTION", symbol),
            Referent::Stub(name) => named("STUB_FUNCTION", name),
        };
        match self.scaffold.size_of(element) as i64 {
            _ if *offset == 0 => (address, element),
            size if is_array && size > 0 && offset % size == 0 => {
                (format!("&{address}[{}]", offset / size), element)
            }
            _ => (
                format!(
                    "(void *)((char *){address} + {})",
                    literals::integer(*offset as u64, 64, true)
                ),
                None,
            ),
        }
    }

    /// `source` is the type in which C takes the word, or else that is `scalar`'s plain type.
    fn word(&self, word: &Word, scalar: Type, source: Option<TypeId>) -> String {
        let types = &self.scaffold.program.types;
        let bytes = match (word, scalar) {
            (Word::Pointer(to), Type::Pointer) => {
                return self
                    .scaffold
                    .converted(&self.pointer(to), types.pointee(source));
            }
            (Word::Pointer(to), _) => return format!("(long){}", self.pointer(to).0),
            (Word::Bytes(_, bytes), _) => bytes,
        };
        let (value, bits) = (literals::little_endian(bytes), self.bits(word));
        let literal = match (scalar, types.resolve(source)) {
            (Type::Pointer, _) => Some(literals::address(value)),
            (Type::Int(1), _) => Some((value & 1).to_string()),
            (_, Some(source)) => literals::number(&types[source], value, bits),
            (Type::Int(..=64), None) => Some(literals::integer(value, bits, true)),
            (Type::Float(_), None) => literals::float(value, bits),
            (Type::Int(_), None) => None,
        };
        literal
            .unwrap_or_else(|| format!("FROM_BYTES({}, {})", plain_type(scalar), c_literal(bytes)))
    }

    fn stub(&mut self, stub: &StubCall) {
        let outer_names = self.names.clone();
        let mut statements = Vec::new();
        for output in &stub.outputs {
            let (element, value) = (
                self.output_type(stub, output.argument),
                format!("ARGUMENT({})", output.argument),
            );
            let place = match element {
                None => Place {
                    address: value,
                    element,
                    variable: None,
                    is_array: false,
                    zeros: 0,
                },
                Some(_) => {
                    let (place, declaration) =
                        self.pointer_to(element, &format!("argument{}", output.argument), &value);
                    statements.push(declaration);
                    place
                }
            };
            statements.extend(self.stores(&place, &output.data));
        }
        self.names = outer_names;
        statements.extend(self.global_stores(&stub.globals));
        statements.extend(self.results(stub));
        let head = format!("STUB({})", c_literal(stub.callee.as_bytes()));
        block(self.text, &head, &statements);
    }

    fn results(&mut self, stub: &StubCall) -> Vec<String> {
        let mut statements = Vec::new();
        let source = self.result_type(stub);
        let is_pointer = self.scaffold.if_it_is(source, Type::Pointer).is_some();
        for (position, word) in stub.results.iter().enumerate() {
            let scalar = match *word {
                Word::Bytes(Scalar::Float(32), _) => Type::Float(FloatFormat::Single),
                Word::Bytes(Scalar::Float(64), _) => Type::Float(FloatFormat::Double),
                Word::Bytes(_, ref bytes)
                    if bytes.len() > 8 || matches!(word, Word::Bytes(Scalar::Float(_), _)) =>
                {
                    statements.push(format!(
                        "PUT(&RESULT(char, {position}), 0, {});",
                        c_literal(bytes)
                    ));
                    continue;
                }
                Word::Bytes(..) if !is_pointer => Type::Int(self.bits(word)),
                _ => Type::Pointer,
            };
            let source = self
                .scaffold
                .if_it_is(source, scalar)
                .filter(|_| !is_pointer);
            let ty = match source {
                Some(_) => self.scaffold.types.spell(source, ""),
                None => plain_type(scalar).to_owned(),
            };
            statements.push(format!(
                "RESULT({ty}, {position}) = {};",
                self.word(word, scalar, source)
            ));
        }
        statements
    }

    /// A start inside the function needs no arguments.
    fn call(&self) -> String {
        let starter = &self.scaffold.starters[&self.fragment.function];
        let arguments: Vec<String> = (self
            .body
            .parameters
            .iter()
            .zip(&starter.parameters)
            .enumerate())
        .map(
            |(position, (parameter, &source))| match self.fragment.arguments.get(position) {
                Some(word) => self.word(word, self.body.registers[parameter.reg].ty, source),
                None => match parameter.by_value {
                    Some(copied) => format!("(void *)(char[{}]){{0}}", copied.size.max(1)),
                    None => "0".into(),
                },
            },
        )
        .collect();
        format!("{}({});", starter.name, arguments.join(", "))
    }
}
