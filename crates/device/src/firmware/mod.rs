//! The user's program as RV32IM machine code, with all that is known about its addresses.
//!
//! It is built from the very module that `cover` explores. Debug information is all that is added
//! to it, unless probes are asked for.

mod build;
mod debug;
mod image;
mod library;

use std::collections::BTreeSet;

pub(crate) use debug::{Debug, Home, Lines};
pub(crate) use image::Image;
use lodestone_frontend::{
    FirmwareFunction, FirmwarePlan, Loaded, Request, Toolchain, prepare_firmware,
};
use lodestone_ir::{Function, Owner, Point, Program};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::graph::{self, Places};
use crate::{Board, Graph};

/// The user's definitions that the C library and the start-up code use.
const EXPORTED: [&str; 5] = ["main", "malloc", "calloc", "realloc", "free"];

/// Makes `request` compile C for the device, against the headers of its C library.
pub fn for_device(mut request: Request) -> Result<Request> {
    let includes = library::include_dirs()?.map(|folder| format!("-idirafter{}", folder.display()));
    let target = library::TARGET
        .into_iter()
        .chain(["-nostdlibinc"])
        .map(String::from);
    request.clang_args.splice(0..0, target.chain(includes));
    // A replay case may start in any function, so the firmware has them all.
    request.library = true;
    Ok(request)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    /// The function's symbol.
    pub function: String,
    pub point: Point,
}

pub struct Firmware {
    elf: Vec<u8>,
    graph: Graph,
    missing: Vec<String>,
    pub(crate) image: Image,
    pub(crate) debug: Debug,
    pub(crate) places: Places,
    /// The user's functions, and how those and the ones that they call take their arguments.
    pub(crate) sources: FxHashMap<String, Function>,
    pub(crate) types: lodestone_ir::SourceTypes,
    pub(crate) signatures: FxHashMap<String, FirmwareFunction>,
    /// The addresses of the board's functions, if the simulator cannot run them.
    pub(crate) foreign_board: Option<[u32; 4]>,
}

impl Firmware {
    /// The image that is deployed and traced. `loaded` must come from a request `for_device`.
    pub fn build(toolchain: &Toolchain, loaded: &Loaded, board: &Board) -> Result<Firmware> {
        Firmware::from_plan(toolchain, loaded, board, plan())
    }

    /// An image for training on a real board, which reports each marker by its position in `markers`.
    pub fn build_probed(toolchain: &Toolchain, loaded: &Loaded, board: &Board) -> Result<Firmware> {
        let mut plan = plan();
        for (number, marker) in Firmware::markers(&loaded.program).into_iter().enumerate() {
            // The compiler uses neither register.
            let probe = format!("li gp, {number}\ncall tp, board_marker");
            plan.probes
                .entry(marker.function)
                .or_default()
                .push((marker.point, probe));
        }
        Firmware::from_plan(toolchain, loaded, board, plan)
    }

    /// The contents of ROM from a build without debug information.
    pub fn plain_rom(toolchain: &Toolchain, loaded: &Loaded, board: &Board) -> Result<Vec<u8>> {
        let module = prepare_firmware(
            toolchain,
            &loaded.bitcode,
            &FirmwarePlan {
                described: false,
                ..plan()
            },
        )?;
        Ok(Image::new(&image::parse(&build::link(toolchain, &module, board)?.elf)?)?.bytes())
    }

    fn from_plan(
        toolchain: &Toolchain,
        loaded: &Loaded,
        board: &Board,
        plan: FirmwarePlan,
    ) -> Result<Firmware> {
        let program = &loaded.program;
        let triple = &program.target.triple;
        if !triple.starts_with("riscv32") {
            return Err(Error::Input(format!(
                "the program was compiled for {triple}, and the device is RV32IM. Give its C sources, or bitcode from `clang {}`",
                library::TARGET.join(" ")
            )));
        }
        let module = prepare_firmware(toolchain, &loaded.bitcode, &plan)?;
        let linked = build::link(toolchain, &module, board)?;
        let elf = image::parse(&linked.elf)?;
        let image = Image::new(&elf)?;
        let debug = Debug::read(&elf).map_err(|error| {
            Error::Internal(format!(
                "cannot read the firmware's debug information: {error}"
            ))
        })?;
        let (graph, places) = graph::build(&image, &debug.lines, program, &module.functions);
        let board_functions =
            build::BOARD_FUNCTIONS.map(|name| image.global_symbol(name).unwrap_or(u32::MAX));
        Ok(Firmware {
            elf: linked.elf,
            missing: linked.missing,
            sources: users_functions(program)
                .map(|function| (function.symbol.clone(), function.clone()))
                .collect(),
            types: program.types.clone(),
            signatures: module
                .functions
                .into_iter()
                .map(|function| (function.symbol.clone(), function))
                .collect(),
            foreign_board: (!board.has_simulated_ports()).then_some(board_functions),
            graph,
            image,
            debug,
            places,
        })
    }

    /// Every marker of the user's code.
    pub fn markers(program: &Program) -> Vec<Marker> {
        let of_function = |function: &Function| {
            let paths = function.body.iter().flat_map(|body| body.marker_paths());
            let points: BTreeSet<Point> = paths
                .flat_map(|path| [path[0], path[path.len() - 1]])
                .collect();
            let function = function.symbol.clone();
            points.into_iter().map(move |point| Marker {
                function: function.clone(),
                point,
            })
        };
        users_functions(program).flat_map(of_function).collect()
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn elf(&self) -> &[u8] {
        &self.elf
    }

    /// What to write to the board's ROM, from its first address on.
    pub fn rom(&self) -> Vec<u8> {
        self.image.bytes()
    }

    pub fn has_main(&self) -> bool {
        self.sources.contains_key("main")
    }

    pub(crate) fn missing_function_at(&self, address: u32) -> Option<&String> {
        self.missing
            .iter()
            .find(|name| self.image.global_symbol(name) == Some(address))
    }
}

fn plan() -> FirmwarePlan<'static> {
    FirmwarePlan {
        source_name: build::PROGRAM,
        exported: &EXPORTED,
        described: true,
        probes: FxHashMap::default(),
    }
}

fn users_functions(program: &Program) -> impl Iterator<Item = &Function> {
    (program.functions.values())
        .filter(|function| function.owner == Owner::User && function.body.is_some())
}
