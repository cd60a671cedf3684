//! Finds the replay cases that `trace` trains on, which is its one use of the engine.

use lodestone_cases::SymbolicArguments;
use lodestone_ir::Program;
use lodestone_search::{CoverOptions, CoverProgress, Options, Preset, Resources, Status, World};
use lodestone_trace::cases::Cases;

use crate::failure::{Failure, Result};
use crate::{exploration, machine};

#[derive(Clone, Debug)]
pub struct Search {
    pub preset: Preset,
    pub max_time: std::time::Duration,
    /// The program's name, and then any of its arguments. Without any, they are symbolic.
    pub arguments: Vec<Vec<u8>>,
}

/// `firmware` is the fingerprint of the image that was built from `program`.
pub fn find(
    program: &Program,
    firmware: &str,
    search: &Search,
    progress: &mut dyn FnMut(CoverProgress),
) -> Result<Cases> {
    SymbolicArguments::parse(&search.arguments).map_err(Failure::input)?;
    let mut options = Options {
        world: World {
            arguments: search.arguments.clone(),
            ..World::default()
        },
        resources: Resources {
            jobs: machine::cores(),
            max_time: Some(search.max_time),
            max_memory: machine::default_memory_limit(),
            smt_solver: machine::z3(),
            ..Resources::default()
        },
        ..Options::default()
    };
    exploration::default_to_symbolic_inputs(program, &mut options);
    let cover = CoverOptions {
        preset: search.preset,
        ..CoverOptions::default()
    };
    let mut watch = |now: &Status| {
        progress(now.marker_paths);
        None
    };
    let covered =
        lodestone_search::cover(program, &options, &cover, Default::default(), &mut watch)?;
    Ok(Cases::new(
        firmware,
        options.world.arguments,
        covered.markers,
        covered.cases,
    ))
}
