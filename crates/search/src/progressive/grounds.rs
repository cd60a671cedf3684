//! Says what the fault of a fragment needs, and asks whether the program can bring that about at all.

use lodestone_cases::{Contents, Grounds, Pointer, Referent};
use lodestone_exec::value::{Value, sign_extend};
use lodestone_ir::{Predicate, TypeKind};
use lodestone_solver::Term;

use super::advance::{Explorer, Walk};
use super::calls::symbol;
use super::extract::{Finding, number, type_name};
use super::possible::{Holder, Values, member_at};
use super::unknowns::{Field, Role, Word};

impl<'p> Explorer<'_, 'p> {
    /// Keeps the inputs on which each scalar that the walk depends on has a value that some code gives it.
    /// Says whether there are any.
    pub fn keep_possible(&mut self, walk: &mut Walk<'p>) -> bool {
        for found in self.findings(walk) {
            let holder = self.holder(walk, &found).filter(|_| found.field.size <= 8);
            let Some(Values::Some {
                constants,
                has_address,
            }) = holder.map(|it| self.shared.possible().of(it))
            else {
                continue;
            };
            let (width, word) = (8 * found.field.size, found.word());
            let value = Value::symbolic(self.regions.read(
                &mut self.machine.terms,
                word,
                found.field.size,
            ));
            let mut is_possible = match has_address {
                true => self
                    .machine
                    .compare(Predicate::Ne, width, value, Value::ZERO),
                false => Value::ZERO,
            };
            for constant in constants {
                let constant = Value::concrete(constant & u64::MAX >> (64 - width));
                let is_it = self.machine.compare(Predicate::Eq, width, value, constant);
                is_possible = self
                    .machine
                    .select(is_it, 1, Value::concrete(1), is_possible);
            }
            // A query that is too hard leaves the fault in.
            if let Ok(false) = self.machine.restrict(&mut walk.state, is_possible) {
                return false;
            }
        }
        true
    }

    fn holder(&self, walk: &Walk<'p>, found: &Finding) -> Option<Holder> {
        let (program, region) = (self.shared.analysis.program, &self.regions[found.region]);
        let types = &program.types;
        if let Some((member, size)) = member_at(types, region.ty, found.field.offset.into()) {
            return (size == u64::from(found.field.size)).then_some(member);
        }
        match region.role {
            _ if region.is_pointee || found.field.size != region.size => None,
            Role::Argument(index) => {
                let parameter = &program.user_body(self.origin.function)?.parameters[index];
                Some(Holder::Parameter(self.origin.function, parameter.reg))
            }
            Role::Global(global) | Role::StubGlobal { global, .. } => Some(Holder::Global(global)),
            Role::Result { call, .. } => Some(Holder::Result(walk.history.calls[call].callee?)),
            _ => None,
        }
    }

    /// `constraints` are the walk's. The newest is mostly that of the failed check, and so names the cause.
    pub fn grounds(
        &mut self,
        walk: &Walk<'p>,
        findings: &[Finding],
        constraints: &[Term],
    ) -> Grounds {
        let said = findings
            .iter()
            .filter_map(|found| Some((found, self.assumption(walk, found)?)));
        let (mut said, mut cause) = (Vec::from_iter(said), None);
        for &constraint in constraints.iter().rev() {
            let bytes = self
                .machine
                .solver
                .mentioned_bytes(&self.machine.terms, &[constraint]);
            let words = Vec::from_iter(bytes.into_iter().filter_map(Word::of));
            if let Some(position) = said
                .iter()
                .rposition(|it| words.iter().any(|&word| it.0.holds(word)))
            {
                cause = Some(self.cause(walk, said[position].0));
                said[position..].rotate_left(1);
                break;
            }
        }
        Grounds {
            starts_in: Some(
                self.shared.analysis.program.functions[self.origin.function]
                    .name
                    .clone(),
            ),
            assumptions: said.into_iter().map(|it| it.1).collect(),
            cause: Some(cause.unwrap_or_else(|| "the function is called at all".into())),
            ..Grounds::default()
        }
    }

    /// In words that do not depend on how the fragment came to it.
    fn cause(&self, walk: &Walk<'p>, found: &Finding) -> String {
        let (program, region) = (self.shared.analysis.program, &self.regions[found.region]);
        let (types, callee) = (&program.types, |call: usize| {
            symbol(program, walk.history.calls[call].callee)
        });
        let subject = match (
            member_at(types, region.ty, found.field.offset.into()),
            region.role,
        ) {
            (Some((Holder::Member(owner, index), _)), _) => {
                let Some(TypeKind::Struct(members)) = types.kind(Some(owner)) else {
                    unreachable!("only a struct has members")
                };
                format!(
                    "the `{}` of a `{}`",
                    members[index as usize].name,
                    type_name(types, owner)
                )
            }
            (_, Role::Global(id) | Role::StubGlobal { global: id, .. }) => {
                format!("`{}`", program.globals[id].name)
            }
            (_, Role::Result { call, .. }) => format!("the result of {}", callee(call)),
            (_, Role::Output { call, .. }) => format!("what {} writes", callee(call)),
            (_, Role::Argument(_) | Role::Local(_))
                if self.regions.pointers.contains(&found.word()) =>
            {
                "an argument".into()
            }
            (_, Role::Argument(_) | Role::Local(_)) => format!("the argument `{}`", region.name),
            (_, Role::Object(_)) => format!(
                "a `{}` that is pointed to",
                types.declare(found.field.ty, "")
            ),
        };
        match &found.contents {
            Contents::Pointer(_) => format!("{subject} points into another object"),
            _ if self.regions.pointers.contains(&found.word()) => format!("{subject} is null"),
            _ => format!("{subject} has an unexpected value"),
        }
    }

    /// That a pointer is valid goes without saying, unless it shares its object.
    fn assumption(&self, walk: &Walk<'p>, found: &Finding) -> Option<String> {
        let (Field { name, ty, size, .. }, word) = (&found.field, found.word());
        let value = match &found.contents {
            _ if name.is_empty() => return None,
            Contents::Pointer(Pointer { to, offset }) => {
                let start = match to {
                    Referent::Object(index) => {
                        let lazy = &walk.history.objects[*index as usize];
                        Some(self.regions[lazy.contents.region].name.clone())
                            .filter(|own| own != name)?
                    }
                    Referent::Global(symbol) => format!("&{symbol}"),
                    Referent::Function(symbol) => symbol.clone(),
                    Referent::Local(_) | Referent::Stub(_) => return None,
                };
                if *offset == 0 {
                    start
                } else {
                    format!("(char *){start} + {offset}")
                }
            }
            Contents::Bytes(bytes) => {
                match (number(bytes), self.shared.analysis.program.types.kind(*ty)) {
                    (0, _) if self.regions.pointers.contains(&word) => "NULL".into(),
                    (bits, Some(TypeKind::Enum { values })) => {
                        let value = sign_extend(bits, 8 * size.min(&8));
                        values
                            .iter()
                            .find(|it| it.1 == value)
                            .map_or(value.to_string(), |it| it.0.clone())
                    }
                    (bits @ 0x20..0x7F, Some(TypeKind::Character { .. })) => {
                        format!("'{}'", (bits as u8).escape_ascii())
                    }
                    (bits, Some(TypeKind::Float)) if *size == 4 => {
                        f32::from_bits(bits as u32).to_string()
                    }
                    (bits, Some(TypeKind::Float)) if *size == 8 => f64::from_bits(bits).to_string(),
                    _ if *size > 8 => format!(
                        "0x{}",
                        bytes
                            .iter()
                            .rev()
                            .map(|b| format!("{b:02x}"))
                            .collect::<String>()
                    ),
                    (
                        bits,
                        Some(
                            TypeKind::Integer { signed: true }
                            | TypeKind::Character { signed: true },
                        ),
                    ) => sign_extend(bits, 8 * size).to_string(),
                    (bits, _) => bits.to_string(),
                }
            }
        };
        Some(format!("{name} == {value}"))
    }
}

impl Finding {
    fn word(&self) -> Word {
        Word {
            region: self.region,
            offset: self.field.offset,
        }
    }

    fn holds(&self, word: Word) -> bool {
        word.region == self.region && word.offset.wrapping_sub(self.field.offset) < self.field.size
    }
}
