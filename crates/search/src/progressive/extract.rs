//! Turns a walk's model into the start of a case, with only the bytes that its constraints mention.

use lodestone_cases::{
    self as cases, Contents, Data, Fragment, GlobalData, Grounds, Local, Object, Output, Piece,
    Pointer, Referent, Scalar, Start, StubCall,
};
use lodestone_ir::{SourceTypes, Type, TypeId, TypeKind};

use super::advance::{Explorer, Walk};
use super::analysis::exists_natively;
use super::calls::{ANY_FUNCTION, stub_pointer, symbol};
use super::lazy::binding;
use super::unknowns::{Field, Role, Word};
use crate::findings::{Readability, prefer};
use lodestone_exec::memory::Source;
use lodestone_exec::value::{Segment, sign_extend};

/// A scalar on which the walk depends, with its value.
pub struct Finding {
    pub region: u32,
    pub field: Field,
    pub contents: Contents,
}

impl<'p> Explorer<'_, 'p> {
    /// The start, and if it `has_fault` what it assumes.
    pub fn extract(&mut self, mut walk: Walk<'p>, has_fault: bool) -> (Start, Grounds) {
        if self.is_whole_program {
            let readability = match self.shared.session.options.policy.readable_inputs {
                true => Readability::OfATest,
                false => Readability::AsTheyAre,
            };
            let mut path = walk.state.path.clone();
            prefer(self.machine, &walk.state, &mut path, readability);
            return (
                Start::Program(self.machine.inputs(&walk.state, &path).0),
                Grounds::default(),
            );
        }
        let constraints = walk.state.path.constraints();
        for word in self.loose_words(&walk, &constraints) {
            let length = self.machine.pointer_bits / 8;
            if bytes(&walk, word, length).iter().any(|&byte| byte != 0) {
                // If this fails the pointer stays a number, and the concrete run shows what comes of it.
                let _ = self.bind_plainly(&mut walk, word);
            }
        }
        let findings = self.findings(&walk);
        let grounds = has_fault.then(|| self.grounds(&walk, &findings, &constraints));
        (
            Start::Fragment(self.fragment(&walk, findings)),
            grounds.unwrap_or_default(),
        )
    }

    pub fn findings(&mut self, walk: &Walk<'p>) -> Vec<Finding> {
        let constraints = walk.state.path.constraints();
        let mentioned = self
            .machine
            .solver
            .mentioned_bytes(&self.machine.terms, &constraints);
        let (types, length) = (
            &self.shared.analysis.program.types,
            self.machine.pointer_bits / 8,
        );
        let mut findings: Vec<Finding> = Vec::new();
        for word in mentioned.into_iter().filter_map(Word::of) {
            let last = findings.last().filter(|last| last.region == word.region);
            let free_from = last.map_or(0, |last| last.field.offset + last.field.size);
            if word.offset < free_from {
                continue;
            }
            let mut field = self.regions.field(types, word);
            let is_pointer = self.regions.pointers.contains(&word);
            let overlaps_pointer = || {
                (word.offset + 1..field.offset + field.size)
                    .any(|offset| self.regions.pointers.contains(&Word { offset, ..word }))
            };
            if is_pointer {
                (field.offset, field.size) = (word.offset, length);
            } else if field.offset < free_from || overlaps_pointer() {
                (field.ty, field.offset, field.size) = (None, word.offset, 1);
            }
            let start = Word {
                offset: field.offset,
                ..word
            };
            let contents = match is_pointer.then(|| self.pointer(walk, start)).flatten() {
                Some(pointer) => Contents::Pointer(pointer),
                None => Contents::Bytes(bytes(walk, start, field.size)),
            };
            findings.push(Finding {
                region: word.region,
                field,
                contents,
            });
        }
        findings
    }

    fn pointer(&self, walk: &Walk<'p>, word: Word) -> Option<Pointer> {
        let (program, bits) = (self.shared.analysis.program, self.machine.pointer_bits);
        let address = number(&bytes(walk, word, bits / 8));
        let whole = |to| Some(Pointer { to, offset: 0 });
        if Some(address) == stub_pointer(self.machine.image).bits() {
            return whole(Referent::Stub(ANY_FUNCTION.into()));
        }
        if let Some(id) = self
            .machine
            .image
            .layout()
            .function_at(address, program.functions.len())
        {
            return whole(Referent::Function(program.functions[id].symbol.clone()));
        }
        let bound = binding(walk, word).map(|pointer| pointer.origin());
        let origin = bound
            .filter(|origin| origin.segment().is_some())
            .or_else(|| self.owner(walk, address))?;
        let lazy = (0..)
            .zip(&walk.history.objects)
            .find(|(_, lazy)| lazy.origin == origin);
        let (to, start) = match lazy {
            Some((index, lazy)) => (Referent::Object(index), lazy.address),
            None => {
                let object = walk.state.memory.get(origin)?;
                let to = match object.source {
                    Source::Global(id) if exists_natively(&program.globals[id]) => {
                        Referent::Global(program.globals[id].symbol.clone())
                    }
                    _ if origin.segment() == Some(Segment::Stack) => {
                        Referent::Local(self.local_slot(origin)?)
                    }
                    _ => return None,
                };
                (to, object.address)
            }
        };
        let offset = sign_extend(address.wrapping_sub(start), bits);
        Some(Pointer { to, offset })
    }

    fn fragment(&self, walk: &Walk<'p>, findings: Vec<Finding>) -> Fragment {
        let program = self.shared.analysis.program;
        let body = program
            .user_body(self.origin.function)
            .expect("a fragment has a body");
        let zero = |ty: Type| {
            let bits = ty.bits(&program.target);
            let scalar = if matches!(ty, Type::Float(_)) {
                Scalar::Float(bits)
            } else {
                Scalar::Integer(bits)
            };
            cases::Word::Bytes(scalar, vec![0; bits.div_ceil(8) as usize])
        };
        let mut fragment = Fragment {
            function: program.functions[self.origin.function].symbol.clone(),
            block: self.origin.block.as_u32(),
            arguments: (body.parameters.iter())
                .map(|p| zero(body.registers[p.reg].ty))
                .collect(),
            objects: (walk.history.objects.iter())
                .map(|lazy| {
                    let region = &self.regions[lazy.contents.region];
                    Object {
                        name: region.name.clone(),
                        ty: region.ty.map(|ty| type_name(&program.types, ty)),
                        size: lazy.visible.into(),
                        data: Data::new(),
                    }
                })
                .collect(),
            stubs: (walk.history.calls.iter())
                .map(|call| StubCall {
                    callee: symbol(program, call.callee).to_owned(),
                    results: call.results.iter().map(|&(_, ty)| zero(ty)).collect(),
                    outputs: Vec::new(),
                    globals: Vec::new(),
                })
                .collect(),
            ..Fragment::default()
        };
        for group in findings.chunk_by(|a, b| a.region == b.region) {
            let data = pieces(group);
            let of_global = |id, data| {
                let global: &lodestone_ir::Global = &program.globals[id];
                GlobalData {
                    symbol: global.symbol.clone(),
                    data,
                }
            };
            match self.regions[group[0].region].role {
                Role::Argument(index) => fill(&mut fragment.arguments[index], data),
                Role::Result { call, index } => {
                    fill(&mut fragment.stubs[call].results[index], data)
                }
                Role::Local(index) => fragment.locals.push(Local {
                    slot: body.variables[index].slot,
                    name: body.variables[index].name.clone(),
                    data,
                }),
                Role::Global(id) => fragment.globals.push(of_global(id, data)),
                Role::StubGlobal { call, global } => {
                    fragment.stubs[call].globals.push(of_global(global, data))
                }
                Role::Object(index) => fragment.objects[index].data = data,
                Role::Output { call, argument } => {
                    fragment.stubs[call].outputs.push(Output { argument, data })
                }
            }
        }
        fragment
    }
}

/// A struct without a tag goes by its typedef.
pub fn type_name(types: &SourceTypes, ty: TypeId) -> String {
    let is_untagged = types[ty].name.is_empty() && !matches!(types[ty].kind, TypeKind::Pointer(_));
    let names_it = |id: &TypeId| types[*id].kind == TypeKind::Typedef(Some(ty));
    let typedef = is_untagged.then(|| types.0.keys().find(names_it)).flatten();
    types.declare(typedef.or(Some(ty)), "")
}

fn bytes(walk: &Walk, word: Word, length: u32) -> Vec<u8> {
    let offsets = word.offset..word.offset + length;
    offsets
        .map(|offset| walk.state.path.input_byte(word.ordinal(), offset))
        .collect()
}

/// The low 64 bits of little-endian bytes.
pub fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .take(8)
        .rev()
        .fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Joins neighbouring bytes.
fn pieces(findings: &[Finding]) -> Data {
    let mut data = Data::new();
    for Finding {
        field, contents, ..
    } in findings
    {
        let offset = u64::from(field.offset);
        match (data.last_mut(), contents) {
            (
                Some(Piece {
                    offset: start,
                    contents: Contents::Bytes(earlier),
                }),
                Contents::Bytes(bytes),
            ) if *start + earlier.len() as u64 == offset => {
                earlier.extend(bytes);
            }
            _ => data.push(Piece {
                offset,
                contents: contents.clone(),
            }),
        }
    }
    data
}

fn fill(word: &mut cases::Word, data: Data) {
    for Piece { offset, contents } in data {
        match (contents, &mut *word) {
            (Contents::Pointer(pointer), _) => *word = cases::Word::Pointer(pointer),
            (Contents::Bytes(new), cases::Word::Bytes(scalar, bytes)) => {
                bytes[offset as usize..][..new.len()].copy_from_slice(&new);
                if let (Scalar::Integer(bits), Some(last)) = (*scalar, bytes.last_mut()) {
                    *last &= u8::MAX >> (bits.next_multiple_of(8) - bits);
                }
            }
            (Contents::Bytes(_), cases::Word::Pointer(_)) => {}
        }
    }
}
