//! Runs a folder's tests again in the interpreter, in the world that they were made in.
//!
//! Line counts, a bug's path and the types of inputs come from this, so a run pays nothing for them.

use std::cell::OnceCell;

use lodestone_cases::{Folder, Input, KTest};
use lodestone_frontend::Budget;
use lodestone_ir::{Program, TypeId};
use lodestone_report::{Detail, input_lines, typed_input_lines};
use lodestone_search::{Options, Retracer};

use crate::loading::{Lowering, load_program};
use crate::stored::{self, Settings};
use crate::{Result, Sink, environment};

/// In instructions. An input that a test asks for later than this is shown without its type.
const FUEL_FOR_TYPES: u64 = 50_000_000;

/// The options of the folder's run. Those that only `options.json` has change no test's path, so the
/// defaults do where that is absent or damaged.
pub fn options_of(folder: &Folder, sink: Sink) -> Result<Options> {
    let Settings { mut options, .. } = folder.options().ok().flatten().unwrap_or_default();
    let inherited = environment::inherited(&folder.manifest, sink);
    stored::restore(&mut options, &folder.manifest, folder.files()?, inherited);
    options.policy.seed_tests = Vec::new();
    Ok(options)
}

pub fn retracer<'p>(program: &'p Program, options: &Options) -> Result<Retracer<'p>> {
    let mut options = options.clone();
    options.world.forward_output = false;
    Ok(Retracer::new(program, options)?)
}

/// Of as many inputs as can be told.
pub fn input_types(program: &Program, options: &Options, inputs: &[Input]) -> Vec<Option<TypeId>> {
    let types = || {
        retracer(program, options)
            .ok()?
            .input_types(inputs, FUEL_FOR_TYPES)
            .ok()
    };
    types().unwrap_or_default()
}

/// Writes the inputs of a folder's tests by their types, or without clang as bytes.
pub struct TypedInputs<'a> {
    folder: &'a Folder,
    budget: Budget,
    /// Loaded when it is first needed.
    subject: OnceCell<Option<(Program, Options)>>,
}

impl<'a> TypedInputs<'a> {
    pub fn new(folder: &'a Folder, budget: Budget) -> Self {
        let subject = OnceCell::new();
        TypedInputs {
            folder,
            budget,
            subject,
        }
    }

    pub fn lines(&self, test: &KTest, detail: Detail) -> Vec<String> {
        let subject =
            (!test.inputs.is_empty()).then(|| self.subject.get_or_init(|| self.load().ok()));
        match subject {
            Some(Some((program, options))) => {
                let types = input_types(program, options, &test.inputs);
                typed_input_lines(
                    &test.arguments,
                    &test.inputs,
                    &program.types,
                    &types,
                    detail,
                )
            }
            _ => input_lines(&test.arguments, &test.inputs, detail),
        }
    }

    fn load(&self) -> Result<(Program, Options)> {
        let (folder, quiet): (_, Sink) = (self.folder, &mut |_| {});
        let program = load_program(folder, None, Lowering::of(folder), &self.budget, quiet)?;
        Ok((program, options_of(folder, quiet)?))
    }
}
