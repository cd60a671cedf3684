//! The program of a `cover` folder, and what its cases need of it to run natively.

use std::collections::BTreeMap;

use crate::scaffold::Scaffold;
use lodestone_cases::{
    Case, Error, Failures, Folder, Manifest, Markers, Start, UnknownFunction, end_of, is_ending,
    is_exit, is_pure,
};
use lodestone_frontend::{Bodies, Compiled, LibraryFunction, Loaded, Request, Role, Toolchain};
use lodestone_ir::Owner;

use crate::error::Result;
use crate::{Tools, build, stubs};

pub struct Subject<'a> {
    folder: &'a Folder,
    pub toolchain: Toolchain,
    /// As the folder has it. Loading may drop what nothing uses.
    bitcode: Vec<u8>,
    loaded: Loaded,
    builtins: &'a [String],
}

impl<'a> Subject<'a> {
    pub fn load(folder: &'a Folder, tools: &'a Tools) -> Result<Self> {
        let bitcode = folder.program()?;
        let toolchain = tools.toolchain_for(&bitcode)?;
        let request = Request {
            inputs: vec![folder.program_path()?],
            builtins: tools.builtins.clone(),
            library: true,
            ..Request::default()
        };
        let loaded = lodestone_frontend::load(&toolchain, &request)?;
        Ok(Subject {
            folder,
            toolchain,
            bitcode,
            loaded,
            builtins: &tools.builtins,
        })
    }

    pub fn program(&self) -> &lodestone_ir::Program {
        &self.loaded.program
    }

    pub fn scaffold(&self) -> Scaffold<'_> {
        Scaffold::new(&self.loaded.program)
    }

    /// The C function of the case in the file `name`.
    pub fn source_of(
        &self,
        scaffold: &mut Scaffold,
        number: usize,
        name: &str,
        case: &Case,
    ) -> Result<String> {
        let source = scaffold.case(number, name, case);
        Ok(source.map_err(Error::damaged(&self.folder.path().join(name)))?)
    }

    /// The folder's, with every function that nothing defines, whether or not the entry reaches it.
    pub fn manifest(&self) -> Manifest {
        let (program, builtins) = (self.program(), self.builtins);
        let unknown = (self
            .loaded
            .imports
            .iter()
            .map(|&(_, id)| &program.functions[id]))
        .filter(|function| function.body.is_none() && !builtins.contains(&function.name))
        .filter(|function| !is_pure(&function.name))
        .map(|function| UnknownFunction::new(program, function));
        Manifest {
            unknown_functions: unknown.collect(),
            // Only a search from `main` starts threads or meets a peer.
            has_threads: false,
            has_sockets: false,
            ..self.folder.manifest.clone()
        }
    }

    /// The program's bitcode, rewritten for these cases. Only a served build can make calls fail.
    pub fn bodies(
        &self,
        markers: &Markers,
        cases: &[(String, Case)],
        is_served: bool,
    ) -> Result<Compiled> {
        let mut manifest = self.manifest();
        manifest.look_for(manifest.looked_for_in_cases());
        let mut plan = Bodies {
            checks: build::checks(&manifest),
            library: self.library(&manifest, is_served),
            entry: manifest.entry_point,
            ..Bodies::default()
        };
        for (number, path) in (0..).zip(&markers.paths) {
            let symbol = &markers.functions[path.function as usize].symbol;
            let paths = plan.paths.entry(symbol.clone()).or_default();
            paths.push((number, path.points.clone()));
        }
        plan.missing_variables = (self.program().globals.values())
            .filter(|global| global.owner == Owner::User && global.initialiser.is_none())
            .map(|global| (global.symbol.clone(), global.size))
            .collect();
        for (_, case) in cases {
            let Start::Fragment(fragment) = &case.start else {
                continue;
            };
            plan.started.insert(fragment.function.clone());
            if fragment.block > 0 {
                plan.started_inside.insert(fragment.function.clone());
            }
            for global in fragment.all_globals() {
                if let Some(size) = plan.missing_variables.get_mut(&global.symbol) {
                    *size = end_of(&global.data, u64::from(manifest.pointer_bits / 8)).max(*size);
                }
            }
        }
        Ok(lodestone_frontend::instrument_for_cases(
            &self.toolchain,
            &self.bitcode,
            &plan,
        )?)
    }

    fn library(&self, manifest: &Manifest, is_served: bool) -> BTreeMap<String, LibraryFunction> {
        let describe = |(used, id): &(String, _)| {
            let name: &String = &self.program().functions[*id].symbol;
            let unknown = manifest
                .unknown_functions
                .iter()
                .position(|f| f.name == *name);
            let is_wrapped = build::WRAPPED.contains(&used.as_str())
                || is_served && Failures::FUNCTIONS.contains(&used.as_str())
                || is_served && build::wrapped_for_inputs(manifest).any(|name| name == used);
            let function = LibraryFunction {
                name: name.clone(),
                replacement: (unknown.map(stubs::symbol))
                    .or(is_wrapped.then(|| build::wrapper(used))),
                role: match name {
                    _ if is_exit(name) => Role::Exits,
                    _ if is_ending(name) || is_pure(name) || is_pure(used) => Role::Runs,
                    _ => Role::Refused,
                },
            };
            (used.clone(), function)
        };
        self.loaded.imports.iter().map(describe).collect()
    }
}
