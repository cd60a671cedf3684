//! Writes replay cases as C that a person can read: one function for each case, and one header with
//! the types, variables and functions of the program that they use.
//!
//! The C stores exactly the bytes that the case gives. It names members wherever that is exact, and
//! else copies bytes. Its macros are those of `harness.h`.

mod assignments;
mod calls;
mod case;
mod fit;
mod header;
mod literals;
mod names;
mod types;

use std::collections::{BTreeMap, HashMap};

use cranelift_entity::EntityRef;
use lodestone_ir::{Function, Global, Owner, Program, TypeId};

use header::{Starter, Variable};
use types::CTypes;

/// The macros that the cases use.
pub const HARNESS_H: &str = include_str!("../../c/harness.h");

pub struct Scaffold<'a> {
    program: &'a Program,
    functions: HashMap<&'a str, &'a Function>,
    globals: HashMap<&'a str, &'a Global>,
    types_by_name: HashMap<String, TypeId>,
    /// These three grow with what the cases so far have used.
    types: CTypes<'a>,
    variables: BTreeMap<String, Variable>,
    starters: BTreeMap<String, Starter>,
}

impl<'a> Scaffold<'a> {
    pub fn new(program: &'a Program) -> Self {
        // The user's definitions come last, and so win over the library's.
        let mut functions: Vec<_> = program.functions.values().collect();
        functions.sort_by_key(|f| f.owner == Owner::User && f.body.is_some());
        let mut globals: Vec<_> = program.globals.values().collect();
        globals.sort_by_key(|global| global.owner == Owner::User);
        let ids = (0..program.types.0.len()).rev().map(TypeId::new);
        Scaffold {
            program,
            functions: functions.iter().map(|&f| (f.symbol.as_str(), f)).collect(),
            globals: globals.iter().map(|&g| (g.symbol.as_str(), g)).collect(),
            types_by_name: ids
                .map(|id| (program.types.declare(Some(id), ""), id))
                .collect(),
            types: CTypes::new(program),
            variables: BTreeMap::new(),
            starters: BTreeMap::new(),
        }
    }

    fn pointer_size(&self) -> u64 {
        u64::from(self.program.target.pointer_bits / 8)
    }
}
