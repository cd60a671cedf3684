//! Begins a run: loads the user's program, and creates the output folder.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Instant;

use lodestone_cases::{Destination, FolderWriter, Harness, Manifest, Setup, SymbolicArguments};
use lodestone_frontend::{Request, Toolchain};
use lodestone_search::{Checkpoints, CoverOptions, Options};

use super::manifest::manifest;
use super::{Archive, Exploration, Settings, default_to_symbolic_inputs};
use crate::failure::{Failure, Result};
use crate::harness::{self, HarnessOptions};
use crate::interrupt::Interrupt;
use crate::{console, machine};

/// What the user asked for.
pub struct Plan {
    pub clang: Option<PathBuf>,
    pub request: Request,
    pub harness: HarnessOptions,
    pub options: Options,
    /// Whether the program gets our environment as well as that in `options`.
    pub inherit_environment: bool,
    pub destination: Destination,
}

impl Plan {
    pub fn load(self) -> Result<Exploration> {
        self.load_for(None)
    }

    /// With `cover`, the program needs no entry point.
    pub fn load_for(self, cover: Option<&CoverOptions>) -> Result<Exploration> {
        let started = Instant::now();
        let Plan {
            clang,
            mut request,
            harness,
            mut options,
            inherit_environment,
            destination,
        } = self;
        SymbolicArguments::parse(&options.world.arguments).map_err(Failure::input)?;
        destination.check()?;

        let toolchain = Toolchain::find(clang.as_deref())?;
        request.builtins = lodestone_search::builtin_names()
            .map(String::from)
            .collect();
        request.library = cover.is_some();
        let loaded = lodestone_frontend::load(&toolchain, &request)?;
        loaded
            .warnings
            .iter()
            .for_each(|warning| console::warn(warning.trim_end()));

        if let Some(cover) = cover {
            cover.check(&loaded.program)?;
            default_to_symbolic_inputs(&loaded.program, &mut options);
        }

        let interrupt = Interrupt::watch()?;
        let mut manifest = Manifest {
            inherit_environment,
            ..manifest(&loaded.program, &request, &options)
        };
        match cover {
            None => harness.apply(&loaded.program, &mut manifest, &mut options)?,
            Some(_) => harness.refuse()?,
        }
        if inherit_environment {
            let ours = std::env::vars_os()
                .map(|(name, value)| [name, value].join("=".as_ref()).into_vec());
            options.world.environment.extend(ours);
        }
        let is_suite = manifest.harness == Harness::TestComp;
        let setup = Setup {
            manifest: &manifest,
            program: &loaded.bitcode,
            files: (options.world.files.iter().map(|file| &file.contents[..])).collect(),
            options: (options.resources.checkpoints != Checkpoints::Never).then(|| Settings {
                options: options.clone(),
                cover: cover.cloned(),
            }),
            suite_metadata: is_suite
                .then(|| harness::describe_suite(&manifest, &request.inputs[0]))
                .transpose()?,
        };
        let folder = FolderWriter::create(&destination, &setup)?;
        machine::fit(&mut options);
        Ok(Exploration {
            archive: Archive::new(folder, manifest, &loaded.program, &options),
            program: loaded.program,
            options,
            clang: Some(toolchain.clang().into()),
            started,
            interrupt,
        })
    }
}
