//! From the program's bitcode to a linked ELF file.

use std::fmt::Write;

use lodestone_frontend::{CacheEntry, FirmwareModule, Toolchain};
use object::{Object, ObjectSymbol};

use super::executable::BOARD_FUNCTIONS;
use super::{image, library};
use crate::Board;
use crate::error::{Error, Result};
use crate::tools::{self, Workshop};

/// The name of the user's code in the symbol table and the debug information.
pub const PROGRAM: &str = "program";

/// With no passes before it, LLVM's back end at `-O0` keeps every block, in order. With these it
/// allocates registers all the same.
const BACK_END: &str = "-c -O0 -Xclang -disable-llvm-passes -mno-relax-all -mllvm -optimize-regalloc \
    -mllvm -regalloc=greedy -mllvm -disable-phi-elim-edge-splitting -mllvm -enable-misched=false \
    program.bc";

const SECTIONS: &str = include_str!("../../runtime/sections.ld");

/// Whatever nothing defines gets a stand-in: zeros for a variable, and a trap for a function.
pub fn link(toolchain: &Toolchain, module: &FirmwareModule, board: &Board) -> Result<Vec<u8>> {
    let linker = Linker::new(toolchain, module, board)?;
    let first = linker.link(&["--unresolved-symbols=ignore-all"])?;
    let elf = image::parse(&first)?;
    let undefined = elf
        .symbols()
        .filter(|symbol| symbol.is_undefined() && symbol.is_global() && !symbol.is_weak());
    let mut missing: Vec<String> = undefined
        .filter_map(|symbol| Some(symbol.name().ok()?.to_owned()))
        .collect();
    missing.sort();
    if let Some(name) = missing
        .iter()
        .find(|name| BOARD_FUNCTIONS.contains(&name.as_str()) || *name == "board_marker")
    {
        return Err(Error::Input(format!(
            "the board's board.c does not define `{name}`; see board.h"
        )));
    }
    if missing.is_empty() {
        return Ok(first);
    }
    linker
        .workshop
        .write("missing.s", stand_ins(&missing, &module.external_variables))?;
    linker.compile(&["-c", "missing.s"], |said| {
        Error::Internal(format!("cannot assemble the missing symbols:\n{said}"))
    })?;
    linker.link(&["missing.o"])
}

fn stand_ins(missing: &[String], variables: &[(String, u64)]) -> String {
    /// For an array that is declared without its length.
    const LEAST_SIZE: u64 = 256;
    let mut assembly = String::new();
    for (index, name) in missing.iter().enumerate() {
        let (section, kind, contents) =
            match variables.iter().find(|(variable, _)| variable == name) {
                Some((_, size)) => (
                    format!(".bss.{index}, \"aw\", @nobits\n.balign 16"),
                    "object",
                    format!(".zero {}", size.max(&LEAST_SIZE)),
                ),
                None => (
                    format!(".text.{index}, \"ax\"\n.balign 4"),
                    "function",
                    "unimp".into(),
                ),
            };
        writeln!(
            assembly,
            ".section {section}\n.globl {name:?}\n.type {name:?}, @{kind}\n{name:?}: {contents}"
        )
        .expect("a string grows");
    }
    assembly
}

/// A folder with every object file in it.
struct Linker {
    toolchain: Toolchain,
    workshop: Workshop,
    library: Vec<String>,
}

impl Linker {
    fn new(toolchain: &Toolchain, module: &FirmwareModule, board: &Board) -> Result<Linker> {
        let toolchain = toolchain.for_bitcode(&module.bitcode)?;
        // Before the slow part, so that a missing tool is reported at once.
        tools::linker(&toolchain).and(tools::libgcc())?;
        let mut linker = Linker {
            toolchain,
            workshop: Workshop::new()?,
            library: Vec::new(),
        };
        for (index, object) in library::objects(&linker.toolchain)?.into_iter().enumerate() {
            linker.library.push(format!("library{index}.o"));
            linker.workshop.write(&linker.library[index], object)?;
        }
        linker.workshop.write("sections.ld", SECTIONS)?;
        linker.compile_board(board)?;
        linker.compile_program(&module.bitcode)?;
        Ok(linker)
    }

    fn compile_board(&self, board: &Board) -> Result<()> {
        for (name, contents) in board.files() {
            self.workshop.write(name, contents)?;
        }
        let includes =
            library::include_dirs()?.map(|folder| format!("-isystem{}", folder.display()));
        let includes = includes.iter().map(String::as_str);
        let options: Vec<&str> = library::OPTIONS
            .into_iter()
            .chain(includes)
            .chain(["board.c"])
            .collect();
        self.compile(&options, |said| {
            Error::Input(format!("the board's board.c does not compile:\n{said}"))
        })
    }

    fn compile_program(&self, bitcode: &[u8]) -> Result<()> {
        let setting = format!(
            "{} {:?} {BACK_END:?}",
            self.toolchain.fingerprint(),
            library::TARGET
        );
        let object = CacheEntry::new([setting.as_bytes(), bitcode]).get_or_make(|| {
            self.workshop.write("program.bc", bitcode)?;
            self.compile(&Vec::from_iter(BACK_END.split(' ')), |said| {
                Error::Input(format!("the program does not compile for RV32IM:\n{said}"))
            })?;
            Ok(self.workshop.read("program.o")?)
        })?;
        self.workshop.write("program.o", object)
    }

    fn compile(&self, options: &[&str], blame: impl FnOnce(&str) -> Error) -> Result<()> {
        let mut command = self.workshop.command(self.toolchain.clang());
        tools::run(command.args(library::TARGET).args(options), blame).map(drop)
    }

    fn link(&self, more: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.workshop.command(&tools::linker(&self.toolchain)?);
        command.args([
            "--gc-sections",
            "--nmagic",
            "--threads=1",
            "-T",
            "memory.ld",
            "-T",
            "sections.ld",
            "-o",
            "firmware.elf",
        ]);
        command
            .args(["program.o", "board.o", "--start-lib"])
            .args(&self.library)
            .arg("--end-lib");
        tools::run(command.arg(tools::libgcc()?).args(more), |said| {
            Error::Input(format!(
                "cannot link the firmware for the board's memory.ld:\n{said}"
            ))
        })?;
        self.workshop.read("firmware.elf")
    }
}
