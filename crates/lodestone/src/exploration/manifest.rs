//! Describes a loaded program and its world, for `run.json`.

use std::collections::HashSet;

use lodestone_cases::{Check, Manifest, Text, UnknownFunction};
use lodestone_frontend::Request;
use lodestone_ir::Program;
use lodestone_search::{Options, UnknownFunctions};

pub fn manifest(program: &Program, request: &Request, options: &Options) -> Manifest {
    let texts = |list: &[Vec<u8>]| list.iter().map(|bytes| Text::new(bytes)).collect();
    let checks = [
        (options.checks.signed_overflow, Check::SignedOverflow),
        (options.checks.absolute_value, Check::AbsoluteValue),
        (options.checks.leak, Check::Leak),
        (options.checks.uninitialised, Check::Uninitialised),
    ];
    Manifest {
        producer: concat!("lodestone ", env!("CARGO_PKG_VERSION")).into(),
        arguments: texts(&options.world.arguments),
        environment: texts(&options.world.environment),
        inherit_environment: false,
        files: options
            .world
            .files
            .iter()
            .map(|file| Text::new(&file.name))
            .collect(),
        entry_point: request.entry.clone().unwrap_or_else(|| "main".into()),
        target: program.target.triple.clone(),
        pointer_bits: program.target.pointer_bits,
        checks: checks
            .into_iter()
            .filter_map(|(wanted, check)| wanted.then_some(check))
            .collect(),
        malloc_may_fail: options.world.malloc_may_fail,
        unknown_functions: unknown_functions(program),
        unconstrained_results: options.world.unknown_functions == UnknownFunctions::Unconstrained,
        ..Manifest::default()
    }
}

fn unknown_functions(program: &Program) -> Vec<UnknownFunction> {
    let names: HashSet<_> = lodestone_search::unknown_functions(program)
        .into_iter()
        .collect();
    let mut functions: Vec<_> = (program.functions.values())
        .filter(|function| function.body.is_none() && names.contains(&function.name))
        .map(|function| UnknownFunction::new(program, function))
        .collect();
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    functions.dedup_by(|a, b| a.name == b.name);
    functions
}
