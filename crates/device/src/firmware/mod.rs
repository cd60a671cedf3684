//! The user's program as RV32IM machine code, with all that is known about its addresses.
//!
//! It is built from the very module that `cover` explores. Debug information is all that is added
//! to it, unless probes are asked for.

mod build;
mod debug;
mod executable;
mod image;
mod library;

use std::collections::BTreeSet;

pub(crate) use debug::{Debug, Home, Lines, Residence};
pub(crate) use executable::Executable;
pub(crate) use image::Image;
use lodestone_frontend::{
    FirmwareFunction, FirmwarePlan, Loaded, Request, Toolchain, prepare_firmware,
};
use lodestone_ir::{Function, Owner, Point, Program};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::binary::Cpu;
use crate::error::{Error, Result};
use crate::graph::{self, Places};
use crate::{Board, Graph, Linked};

/// The user's definitions that the C library and the start-up code use.
const EXPORTED: [&str; 5] = ["main", "malloc", "calloc", "realloc", "free"];

/// Makes `request` compile C for the device, against the headers of its C library.
pub fn for_device(mut request: Request) -> Result<Request> {
    let includes = library::include_dirs()?.map(|folder| format!("-idirafter{}", folder.display()));
    // Clang then writes atomic operations out, for us to make plain, where it would call a library.
    let atomics = "-march=rv32ima";
    // As on x86, where programs are written that keep EOF in a `char`.
    let characters = "-fsigned-char";
    let target = library::TARGET
        .into_iter()
        .chain([atomics, characters, "-nostdlibinc"])
        .map(String::from);
    request.clang_args.splice(0..0, target.chain(includes));
    // A replay case may start in any function, so the firmware has them all.
    request.library = true;
    Ok(request)
}

/// Makes `request` compile the sources of the user's own firmware, with the layout that its data has there.
pub fn for_linked(mut request: Request, firmware: &Linked) -> Result<Request> {
    let target: &[&str] = match firmware.cpu() {
        Cpu::CortexM0 => &["--target=thumbv6m-none-eabi"],
        Cpu::CortexM3 => &["--target=thumbv7m-none-eabi"],
        Cpu::CortexM4 if firmware.has_hard_floats => {
            &["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4"]
        }
        Cpu::CortexM4 => &["--target=thumbv7em-none-eabi"],
        Cpu::Rv32 => &[
            "--target=riscv32-unknown-elf",
            "-march=rv32imac",
            "-mabi=ilp32",
        ],
    };
    let layout = firmware.has_short_enums.then_some("-fshort-enums");
    let includes = library::include_dirs()?.map(|folder| format!("-idirafter{}", folder.display()));
    let options = (target.iter().copied().chain(layout).chain(["-nostdlibinc"])).map(String::from);
    request.clang_args.splice(0..0, options.chain(includes));
    request.library = true;
    Ok(request)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    /// The function's symbol.
    pub function: String,
    pub point: Point,
    /// Of the instruction before which it stands. There is none in code that cannot run.
    pub addresses: Vec<u32>,
}

pub struct Firmware {
    elf: Vec<u8>,
    graph: Graph,
    markers: Vec<Marker>,
    pub(crate) executable: Executable,
    pub(crate) debug: Debug,
    pub(crate) places: Places,
    /// The user's functions, and how those and the ones that they call take their arguments.
    pub(crate) sources: FxHashMap<String, Function>,
    pub(crate) types: lodestone_ir::SourceTypes,
    pub(crate) signatures: FxHashMap<String, FirmwareFunction>,
}

impl Firmware {
    /// The image that is deployed and traced. `loaded` must come from a request `for_device`.
    pub fn build(toolchain: &Toolchain, loaded: &Loaded, board: &Board) -> Result<Firmware> {
        Firmware::from_plan(toolchain, loaded, board, plan())
    }

    /// An image for training on a real board, which reports each marker by its position in `markers`.
    pub fn build_probed(toolchain: &Toolchain, loaded: &Loaded, board: &Board) -> Result<Firmware> {
        let mut plan = plan();
        for (number, (function, point)) in marked_points(&loaded.program).enumerate() {
            // The compiler uses neither register.
            let probe = format!("li gp, {number}\ncall tp, board_marker");
            plan.probes
                .entry(function.symbol.clone())
                .or_default()
                .push((point, probe));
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
        Ok(Image::new(&image::parse(&build::link(toolchain, &module, board)?)?)?.bytes())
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
        let elf = build::link(toolchain, &module, board)?;
        let executable = Executable::new(&elf, board.has_simulated_ports())?;
        let debug = Debug::read(&image::parse(&elf)?).map_err(|error| {
            Error::Internal(format!(
                "cannot read the firmware's debug information: {error}"
            ))
        })?;
        let (graph, places) =
            graph::build(&executable.image, &debug.lines, program, &module.functions);
        Ok(Firmware {
            elf,
            markers: locate_markers(program, &graph, &places),
            sources: users_functions(program)
                .map(|function| (function.symbol.clone(), function.clone()))
                .collect(),
            types: program.types.clone(),
            signatures: module
                .functions
                .into_iter()
                .map(|function| (function.symbol.clone(), function))
                .collect(),
            graph,
            executable,
            debug,
            places,
        })
    }

    /// Every marker of the user's code.
    pub fn markers(&self) -> &[Marker] {
        &self.markers
    }

    pub(crate) fn image(&self) -> &Image {
        &self.executable.image
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn elf(&self) -> &[u8] {
        &self.elf
    }

    /// What to write to the board's ROM, from its first address on.
    pub fn rom(&self) -> Vec<u8> {
        self.image().bytes()
    }

    /// Without `main`, only fragments can run.
    pub fn require_main(&self) -> Result<()> {
        let missing = "the program has no function `main`, so it cannot run as a whole. Add the file that defines it";
        (self.sources.contains_key("main").then_some(()))
            .ok_or_else(|| Error::Input(missing.into()))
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

fn marked_points(program: &Program) -> impl Iterator<Item = (&Function, Point)> {
    users_functions(program).flat_map(|function| {
        let points = function.body.iter().flat_map(graph::marked_points);
        points.map(move |point| (function, point))
    })
}

fn locate_markers(program: &Program, graph: &Graph, places: &Places) -> Vec<Marker> {
    let mut addresses = FxHashMap::<_, BTreeSet<u32>>::default();
    for (&address, points) in &places.points {
        for &(function, point) in points {
            let symbol = &graph.functions[function as usize].symbol;
            addresses
                .entry((symbol, point))
                .or_default()
                .insert(address);
        }
    }
    let markers = marked_points(program).map(|(function, point)| Marker {
        function: function.symbol.clone(),
        point,
        addresses: Vec::from_iter(
            addresses
                .remove(&(&function.symbol, point))
                .unwrap_or_default(),
        ),
    });
    markers.collect()
}
