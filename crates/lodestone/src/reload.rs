//! Loads an output folder's program again, so that its tests can be retraced.

use std::path::Path;

use lodestone_cases::{Check, Folder, Text};
use lodestone_engine::{Checks, HostFile, Options, Retracer, UnknownFunctions};
use lodestone_frontend::{Request, Toolchain};
use lodestone_ir::Program;

use crate::failure::Result;

pub fn program(folder: &Folder, clang: Option<&Path>) -> Result<Program> {
    let request = Request {
        inputs: vec![folder.program_path()],
        entry: Some(folder.manifest.entry_point.clone()),
        builtins: lodestone_engine::builtin_names()
            .map(String::from)
            .collect(),
        library: folder.has_markers(),
        ..Request::default()
    };
    Ok(lodestone_frontend::load(&Toolchain::find(clang)?, &request)?.program)
}

/// Runs the program in the world that the folder's run gave it.
pub fn retracer<'p>(folder: &Folder, program: &'p Program) -> Result<Retracer<'p>> {
    let manifest = &folder.manifest;
    let bytes = |text: &Text| text.as_bytes().to_vec();
    let has = |check| manifest.checks.contains(&check);
    let files = manifest.files.iter().map(bytes).zip(folder.files()?);
    let options = Options {
        arguments: manifest.argument_bytes(),
        environment: manifest.environment.iter().map(bytes).collect(),
        files: (files.map(|(name, contents)| HostFile { name, contents })).collect(),
        checks: Checks {
            signed_overflow: has(Check::SignedOverflow),
            absolute_value: has(Check::AbsoluteValue),
            leak: has(Check::Leak),
            uninitialised: has(Check::Uninitialised),
        },
        malloc_may_fail: manifest.malloc_may_fail,
        unknown_functions: match manifest.unconstrained_results {
            true => UnknownFunctions::Unconstrained,
            false => UnknownFunctions::Gap,
        },
        max_length: u32::MAX,
        ..Options::default()
    };
    Ok(Retracer::new(program, options)?)
}
