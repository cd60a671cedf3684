//! The replay cases that a model is trained on. Finding them is most of training's time, so they can
//! be kept in a file, which serves for any device and channel but only for the same firmware.

use std::path::Path;

use lodestone_cases::{Case, Markers, SymbolicArguments};
use lodestone_ir::Program;
use lodestone_search::{CoverOptions, CoverProgress, Options, Preset, Resources, Status, World};
use lodestone_signal::{Error, Output};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result};
use crate::{exploration, machine};

const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Search {
    pub preset: Preset,
    pub max_time: std::time::Duration,
    /// The program's name, and then any of its arguments. Without any, they are symbolic.
    pub arguments: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub struct Cases {
    format: u32,
    /// Its fingerprint.
    firmware: String,
    pub arguments: Vec<Vec<u8>>,
    pub markers: Markers,
    pub cases: Vec<Case>,
}

impl Cases {
    pub fn find(
        program: &Program,
        firmware: &str,
        search: &Search,
        progress: &mut dyn FnMut(CoverProgress),
    ) -> Result<Self> {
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
        Ok(Cases {
            format: FORMAT,
            firmware: firmware.into(),
            arguments: options.world.arguments,
            markers: covered.markers,
            cases: covered.cases,
        })
    }

    pub fn read(path: &Path, firmware: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            format: u32,
            firmware: String,
        }
        let text = lodestone_signal::text::read(path)?;
        let invalid = |problem: String| Failure::from(Error::invalid(path, problem));
        let unreadable = |error| {
            invalid(format!(
                "is cut off, or is not a file of cases from --cases: {error}"
            ))
        };
        let heading: Heading = serde_json::from_str(&text).map_err(unreadable)?;
        if heading.format != FORMAT {
            return Err(invalid(format!(
                "has format {}, and this Lodestone reads format {FORMAT}",
                heading.format
            )));
        }
        if heading.firmware != firmware {
            return Err(invalid("holds the cases of another program, or of another build; remove it to find new ones".into()));
        }
        let cases: Cases = serde_json::from_str(&text).map_err(unreadable)?;
        let functions = cases.markers.functions.len();
        if cases
            .markers
            .paths
            .iter()
            .any(|path| path.function as usize >= functions || path.points.is_empty())
        {
            return Err(invalid(
                "is damaged: a marker path is empty, or is in no function".into(),
            ));
        }
        Ok(cases)
    }

    pub fn write(&self, mut output: Output) -> Result<()> {
        let text = serde_json::to_string(self).expect("cases are plain data");
        output.print(format_args!("{text}\n"))?;
        Ok(output.finish()?)
    }
}
