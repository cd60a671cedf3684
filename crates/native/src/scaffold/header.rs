//! `program.h`: the program's types, variables and functions, as far as the cases use them.

use std::fmt::Write;

use lodestone_ir::{FloatFormat, Function, Owner, Type, TypeId, TypeKind};
use lodestone_report::c_literal;

use super::Scaffold;
use super::assignments::Place;

pub struct Variable {
    pub place: Place,
    declaration: String,
}

/// What a harness calls to start a function.
pub struct Starter {
    pub name: String,
    /// The source's type of each compiled parameter, where that is known to be the same.
    pub parameters: Vec<Option<TypeId>>,
    declaration: String,
}

/// The C type in which a starter takes a scalar, and a stub gives one.
pub fn plain_type(ty: Type) -> &'static str {
    match ty {
        Type::Int(..=32) => "int",
        Type::Int(33..=64) => "long long",
        Type::Int(_) => "__int128",
        Type::Pointer => "void *",
        Type::Float(FloatFormat::Half) => "_Float16",
        Type::Float(FloatFormat::Single) => "float",
        Type::Float(FloatFormat::Double) => "double",
        Type::Float(FloatFormat::Extended) => "long double",
        Type::Float(FloatFormat::Quad) => "__float128",
    }
}

impl Scaffold<'_> {
    /// Call this after the last case.
    pub fn header(&self) -> String {
        let mut text = String::from(
            "/* The parts of the program that its cases use. The types have the program's layout,\n \
             * without its qualifiers. A function is declared with its compiled parameters. */\n\
             #include \"harness.h\"\n\n",
        );
        let variables = self.variables.values().map(|v| &v.declaration);
        let starters = self.starters.values().map(|s| &s.declaration);
        let _ = writeln!(text, "{}", self.types.text.replace("\n\n\n", "\n\n").trim());
        for group in [variables.collect::<Vec<_>>(), starters.collect()] {
            text.push_str(if group.is_empty() { "" } else { "\n" });
            group.iter().for_each(|line| _ = writeln!(text, "{line};"));
        }
        text
    }

    pub(super) fn declare_variable(&mut self, symbol: &str) {
        if self.variables.contains_key(symbol) {
            return;
        }
        let (global, types) = (self.globals[symbol], &self.program.types);
        let name = (self.types.ordinary).fresh(if global.name.is_empty() {
            symbol
        } else {
            &global.name
        });
        let ty = global.ty.filter(|&ty| types[ty].size > 0);
        let (address, element, variable) = match types.kind(ty) {
            Some(&TypeKind::Array { element, .. }) if self.size_of(element) > 0 => {
                (name.clone(), element, None)
            }
            Some(_) => (format!("&{name}"), ty, Some(name.clone())),
            None => (format!("(void *){name}"), None, None),
        };
        let declared = match ty {
            Some(_) => self.types.declare(ty, &name),
            None => format!("char {name}[]"),
        };
        let binding = match global.owner {
            Owner::User | Owner::Standard => "PROGRAM",
            Owner::Runtime => "LIBRARY",
        };
        let declaration = format!(
            "extern {declared} {binding}({})",
            c_literal(symbol.as_bytes())
        );
        let place = Place {
            address,
            element,
            is_array: variable.is_none(),
            variable,
            zeros: 0,
        };
        self.variables
            .insert(symbol.to_owned(), Variable { place, declaration });
    }

    /// The source's types of a function's compiled parameters, if it has as many of each.
    pub(super) fn source_parameters(&self, function: &Function) -> Vec<Option<TypeId>> {
        let (types, Some(body)) = (&self.program.types, &function.body) else {
            return Vec::new();
        };
        let source = match types.kind(function.ty) {
            Some(TypeKind::Function(s)) if s.parameters.len() == body.parameters.len() => {
                &s.parameters[..]
            }
            _ => &[],
        };
        (body.parameters.iter().enumerate())
            .map(|(at, p)| self.if_it_is(*source.get(at)?, body.registers[p.reg].ty))
            .collect()
    }

    /// The source's type, if C passes and stores it as that scalar.
    pub(super) fn if_it_is(&self, ty: Option<TypeId>, scalar: Type) -> Option<TypeId> {
        let source = &self.program.types[self.program.types.resolve(ty)?];
        let is_number = self.types.keyword(source).is_some();
        let fits = match (&source.kind, scalar) {
            (TypeKind::Pointer(_), Type::Pointer) | (TypeKind::Bool, Type::Int(1)) => true,
            (TypeKind::Float, Type::Float(format)) => {
                is_number && 8 * source.size == u64::from(format.bits())
            }
            (TypeKind::Float | TypeKind::Bool, _) => false,
            (_, Type::Int(bits)) => is_number && 8 * source.size == u64::from(bits),
            _ => false,
        };
        ty.filter(|_| fits)
    }

    pub(super) fn declare_starter(&mut self, function: &Function) {
        let Some(body) = function
            .body
            .as_ref()
            .filter(|_| !self.starters.contains_key(&function.symbol))
        else {
            return;
        };
        let parameters = self.source_parameters(function);
        let mut list: Vec<String> = (body.parameters.iter().zip(&parameters))
            .map(|(parameter, &source)| match source {
                Some(_) => self.types.spell(source, ""),
                None => plain_type(body.registers[parameter.reg].ty).to_owned(),
            })
            .collect();
        if list.is_empty() {
            list.push("void".into());
        }
        let name = self
            .types
            .ordinary
            .fresh(&format!("call_{}", function.name));
        let symbol = c_literal(function.symbol.as_bytes());
        let declaration = format!("void {name}({}) PROGRAM({symbol})", list.join(", "));
        let starter = Starter {
            name,
            parameters,
            declaration,
        };
        self.starters.insert(function.symbol.clone(), starter);
    }
}
