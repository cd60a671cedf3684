//! Loads an output folder's program again, to retrace its tests or to go on with its run.

use std::path::Path;

use lodestone_cases::{Check, Folder, Manifest, Text};
use lodestone_frontend::{Budget, Request, Toolchain};
use lodestone_ir::Program;
use lodestone_native::Tools;
use lodestone_search::{Checks, HostFile, Options, Retracer, UnknownFunctions, World};

use crate::failure::Result;

/// For native builds of a folder's program.
pub fn tools(clang: Option<&Path>, budget: Budget) -> Tools {
    Tools {
        clang: clang.map(Into::into),
        builtins: Vec::from_iter(lodestone_search::builtin_names().map(String::from)),
        budget,
    }
}

pub fn program(folder: &Folder, clang: Option<&Path>) -> Result<Program> {
    lower(folder, clang, folder.has_markers())
}

/// `library` is set for `cover`.
pub fn lower(folder: &Folder, clang: Option<&Path>, library: bool) -> Result<Program> {
    let request = Request {
        inputs: vec![folder.program_path()],
        entry: Some(folder.manifest.entry_point.clone()),
        builtins: lodestone_search::builtin_names()
            .map(String::from)
            .collect(),
        library,
        ..Request::default()
    };
    Ok(lodestone_frontend::load(&Toolchain::find(clang)?, &request)?.program)
}

/// Gives the program its arguments, its environment and its files, which have these contents.
pub fn set_world(options: &mut Options, manifest: &Manifest, files: Vec<Vec<u8>>) {
    let bytes = |text: &Text| text.as_bytes().to_vec();
    let files = manifest.files.iter().map(bytes).zip(files);
    options.world.arguments = manifest.argument_bytes();
    options.world.environment = manifest.environment.iter().map(bytes).collect();
    options.world.files = (files.map(|(name, contents)| HostFile { name, contents })).collect();
}

/// Runs the program in the world that the folder's run gave it.
pub fn retracer<'p>(folder: &Folder, program: &'p Program) -> Result<Retracer<'p>> {
    let manifest = &folder.manifest;
    let has = |check| manifest.checks.contains(&check);
    let mut options = Options {
        world: World {
            malloc_may_fail: manifest.malloc_may_fail,
            unknown_functions: match manifest.unconstrained_results {
                true => UnknownFunctions::Unconstrained,
                false => UnknownFunctions::Gap,
            },
            max_length: u32::MAX,
            ..World::default()
        },
        checks: Checks {
            signed_overflow: has(Check::SignedOverflow),
            absolute_value: has(Check::AbsoluteValue),
            leak: has(Check::Leak),
            uninitialised: has(Check::Uninitialised),
        },
        ..Options::default()
    };
    set_world(&mut options, manifest, folder.files()?);
    Ok(Retracer::new(program, options)?)
}
