//! Has the front end load a program, from the user's inputs or from an output folder.

use std::cell::RefCell;
use std::path::Path;

use lodestone_cases::Folder;
use lodestone_frontend::{Budget, Loaded, Request, Toolchain};
use lodestone_ir::Program;
use lodestone_native::Tools;

use crate::{Event, Result, Sink};

/// Loads a program for this engine.
pub fn load(toolchain: &Toolchain, request: &mut Request, sink: Sink) -> Result<Loaded> {
    request.builtins = builtins();
    let sink = RefCell::new(sink);
    let announce = |library: &str| sink.borrow_mut()(Event::BuildingLibrary(library));
    Ok(lodestone_frontend::load_announcing(
        toolchain, request, &announce,
    )?)
}

fn builtins() -> Vec<String> {
    lodestone_search::builtin_names()
        .map(String::from)
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lowering {
    /// With its entry point and all its checks.
    AsRun,
    /// The same, with all the functions of a folder of `cover`.
    Whole,
    /// As the search for marker paths has it.
    ForCases,
}

impl Lowering {
    /// For running the folder's tests again.
    pub fn of(folder: &Folder) -> Lowering {
        if folder.has_markers() {
            Lowering::Whole
        } else {
            Lowering::AsRun
        }
    }
}

pub fn load_program(
    folder: &Folder,
    clang: Option<&Path>,
    lowering: Lowering,
    budget: &Budget,
    sink: Sink,
) -> Result<Program> {
    let mut request = Request {
        inputs: vec![folder.program_path()?],
        entry: Some(folder.manifest.entry_point.clone()),
        library: lowering != Lowering::AsRun,
        sanitize: folder.manifest.looked_for().sanitize && lowering != Lowering::ForCases,
        ..Request::default()
    };
    let toolchain = Toolchain::find(clang)?.within(budget.clone());
    Ok(load(&toolchain, &mut request, sink)?.program)
}

/// For native builds of a folder's program.
pub fn tools(clang: Option<&Path>, budget: Budget) -> Tools {
    Tools {
        clang: clang.map(Into::into),
        builtins: builtins(),
        budget,
    }
}
