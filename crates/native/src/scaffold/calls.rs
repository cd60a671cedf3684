//! Writes the values that a case passes: the arguments of its call, and what its stubs give back.

use lodestone_cases::{Pointer, Referent, Scalar, StubCall, Word};
use lodestone_ir::{FloatFormat, Type, TypeId, TypeKind};
use lodestone_report::c_literal;

use super::assignments::{Place, Typed};
use super::case::{Writer, block};
use super::header::plain_type;
use super::literals;

impl Writer<'_, '_> {
    pub fn output_type(&self, stub: &StubCall, argument: u32) -> Option<TypeId> {
        let callee = self.scaffold.functions.get(stub.callee.as_str())?;
        let parameter = *self
            .scaffold
            .source_parameters(callee)
            .get(argument as usize)?;
        self.sized(self.scaffold.program.types.pointee(parameter))
    }

    pub fn result_type(&self, stub: &StubCall) -> Option<TypeId> {
        let (callee, types) = (
            self.scaffold.functions.get(stub.callee.as_str())?,
            &self.scaffold.program.types,
        );
        match (
            types.kind(callee.ty)?,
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

    pub fn pointer(&self, Pointer { to, offset }: &Pointer) -> Typed {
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

    pub fn stub(&mut self, stub: &StubCall) {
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
    pub fn call(&self) -> String {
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
