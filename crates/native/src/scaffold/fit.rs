//! Checks that what a case names exists in the program, and has room for what the case gives.

use lodestone_cases::{Data, Fragment, GlobalData, Referent, Scalar, Word};
use lodestone_ir::{Body, Owner, Type};

use super::Scaffold;

type Verdict<T = ()> = Result<T, String>;

impl<'a> Scaffold<'a> {
    /// Gives the body of the fragment's function.
    pub(super) fn check(&self, fragment: &Fragment) -> Verdict<&'a Body> {
        let name = &fragment.function;
        let function = (self.functions.get(name.as_str())).filter(|f| f.owner == Owner::User);
        let body = (function.and_then(|function| function.body.as_ref()))
            .ok_or_else(|| format!("the program has no function `{name}`"))?;
        if fragment.block as usize >= body.blocks.len() {
            return Err(format!("`{name}` has no block {}", fragment.block));
        }
        self.check_arguments(fragment, body)?;
        let slot_size = |slot| {
            let variable = body.variables.iter().find(|variable| variable.slot == slot);
            (variable.map(|v| v.size)).ok_or_else(|| format!("`{name}` has no stack slot {slot}"))
        };
        for local in &fragment.locals {
            self.check_room(&local.data, slot_size(local.slot)?, &local.name)?;
        }
        for GlobalData { symbol, data } in fragment.all_globals() {
            self.check_room(data, self.variable_size(symbol)?, symbol)?;
        }
        let is_stub_function = |callee: &str| {
            fragment
                .all_pointers()
                .any(|p| matches!(&p.to, Referent::Stub(name) if name == callee))
        };
        for stub in fragment
            .stubs
            .iter()
            .filter(|stub| !self.functions.contains_key(stub.callee.as_str()))
        {
            if !is_stub_function(&stub.callee) {
                self.check_function(&stub.callee)?;
            }
        }
        fragment
            .all_pointers()
            .try_for_each(|pointer| match &pointer.to {
                Referent::Global(symbol) => self.variable_size(symbol).map(drop),
                Referent::Function(symbol) => self.check_function(symbol),
                Referent::Local(slot) => slot_size(*slot).map(drop),
                Referent::Object(_) | Referent::Stub(_) => Ok(()),
            })?;
        let results = fragment.stubs.iter().flat_map(|stub| &stub.results);
        match results
            .into_iter()
            .any(|word| matches!(word, Word::Bytes(_, bytes) if bytes.len() > 16))
        {
            true => Err("a stub's result has more than 128 bits".into()),
            false => Ok(body),
        }
    }

    fn check_arguments(&self, fragment: &Fragment, body: &Body) -> Verdict {
        let (name, given, needed) = (
            &fragment.function,
            fragment.arguments.len(),
            body.parameters.len(),
        );
        if given != needed && (given > 0 || fragment.block == 0) {
            return Err(format!(
                "it gives {given} arguments, but `{name}` takes {needed}"
            ));
        }
        let target = &self.program.target;
        for (position, (word, parameter)) in
            fragment.arguments.iter().zip(&body.parameters).enumerate()
        {
            let ty = body.registers[parameter.reg].ty;
            let fits = match *word {
                Word::Bytes(Scalar::Integer(bits) | Scalar::Float(bits), _) => {
                    bits == ty.bits(target) && bits <= 128
                }
                Word::Pointer(_) => [Type::Pointer, Type::Int(target.pointer_bits)].contains(&ty),
            };
            if !fits {
                return Err(format!(
                    "argument {position} has another type than `{name}` takes"
                ));
            }
        }
        Ok(())
    }

    fn check_function(&self, symbol: &str) -> Verdict {
        match self.functions.contains_key(symbol) {
            true => Ok(()),
            false => Err(format!("the program has no function `{symbol}`")),
        }
    }

    /// A variable that the program only declares is as big as the cases need.
    fn variable_size(&self, symbol: &str) -> Verdict<u64> {
        match self.globals.get(symbol) {
            Some(global) if global.initialiser.is_none() => Ok(u64::MAX),
            Some(global) => Ok(global.size),
            None => Err(format!("the program has no variable `{symbol}`")),
        }
    }

    fn check_room(&self, data: &Data, size: u64, name: &str) -> Verdict {
        match lodestone_cases::end_of(data, self.pointer_size()) <= size {
            true => Ok(()),
            false => Err(format!("the data of `{name}` go beyond its end")),
        }
    }
}
