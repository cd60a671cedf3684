//! How a run's options are stored, and read back. Resuming, work units and retracing all go through here.
//!
//! The checks, and the part of the world that a native replay has to recreate, are in `run.json` and
//! `files/`. The rest is in `options.json`. Nothing is in both.

use lodestone_cases::{Check, Folder, Manifest, Text, UnknownFunction};
use lodestone_frontend::Request;
use lodestone_ir::Program;
use lodestone_search::{CoverOptions, HostFile, Options, UnknownFunctions, World};
use serde::{Deserialize, Serialize};

use crate::{Limits, Result};

/// As the last variable, it tells our C library that a symbolic stream may be any type of file, as it
/// may in KLEE. The program does not see it.
const SYMBOLIC_STATUS: &[u8] = b"LODESTONE_SYMBOLIC_STATUS=1";

/// The contents of `options.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Settings {
    pub options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cover: Option<CoverOptions>,
}

impl Settings {
    pub fn new(options: &Options, cover: &Option<CoverOptions>, limits: &Limits) -> Settings {
        let (mut options, cover) = (options.clone(), cover.clone());
        // The default belongs to this machine, and the run may go on elsewhere.
        options.resources.max_memory = limits.max_memory;
        Settings { options, cover }
    }

    /// `None` if the run cannot be resumed.
    pub fn read(folder: &Folder) -> Result<Option<Settings>> {
        let mut settings: Option<Settings> = folder.options()?;
        if let Some(Settings { options, .. }) = &mut settings {
            restore(options, &folder.manifest, folder.files()?, Vec::new());
        }
        Ok(settings)
    }
}

/// The contents of `run.json`, before the harness and the checks are known.
pub fn describe(program: &Program, request: &Request, options: &Options) -> Manifest {
    let world = &options.world;
    let calls = |symbol| program.functions.values().any(|it| it.symbol == symbol);
    let texts = |list: &[Vec<u8>]| list.iter().map(|bytes| Text::new(bytes)).collect();
    Manifest {
        producer: concat!("lodestone ", env!("CARGO_PKG_VERSION")).into(),
        arguments: texts(&world.arguments),
        environment: texts(&world.environment),
        files: Vec::from_iter(world.files.iter().map(|file| Text::new(&file.name))),
        entry_point: request.entry.clone().unwrap_or_else(|| "main".into()),
        target: program.target.triple.clone(),
        pointer_bits: program.target.pointer_bits,
        outside: world.outside.clone(),
        malloc_may_fail: world.malloc_may_fail,
        has_threads: calls("__lodestone_spawn"),
        has_sockets: calls("__lodestone_socket") || calls("getaddrinfo") || calls("gethostbyname"),
        unknown_functions: unknown_functions(program),
        unconstrained_results: world.unknown_functions == UnknownFunctions::Unconstrained,
        sources: lodestone_report::source_digests(program),
        ..Manifest::default()
    }
}

/// The inverse of `describe`. `files` has the contents of the manifest's files.
pub fn restore(
    options: &mut Options,
    manifest: &Manifest,
    files: Vec<Vec<u8>>,
    inherited: Vec<Vec<u8>>,
) {
    options.checks = manifest.looked_for();
    options.policy.target = manifest.goal();
    let world = &mut options.world;
    let files = manifest.files.iter().map(bytes).zip(files);
    world.arguments = manifest.argument_bytes();
    world.files = (files.map(|(name, contents)| HostFile { name, contents })).collect();
    world.outside = manifest.outside.clone();
    world.malloc_may_fail = manifest.malloc_may_fail;
    world.unknown_functions = match manifest.unconstrained_results {
        true => UnknownFunctions::Unconstrained,
        false => UnknownFunctions::Gap,
    };
    world.max_length = manifest.max_length.unwrap_or(world.max_length);
    set_environment(world, manifest, inherited);
}

/// `inherited` is the user's own environment, if the program had it.
pub fn set_environment(world: &mut World, manifest: &Manifest, inherited: Vec<Vec<u8>>) {
    // Only `lodestone klee` has this check.
    let is_klee = manifest.checks.contains(&Check::AbsoluteValue);
    let given = manifest.environment.iter().map(bytes).chain(inherited);
    world.environment = given
        .chain(is_klee.then(|| SYMBOLIC_STATUS.into()))
        .collect();
}

fn bytes(text: &Text) -> Vec<u8> {
    text.as_bytes().to_vec()
}

fn unknown_functions(program: &Program) -> Vec<UnknownFunction> {
    let describe = |(id, is_remote)| UnknownFunction {
        is_remote,
        ..UnknownFunction::new(program, &program.functions[id])
    };
    let mut functions = Vec::from_iter(
        lodestone_search::unknown_functions(program)
            .into_iter()
            .map(describe),
    );
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    functions.dedup_by(|a, b| a.name == b.name);
    functions
}
