//! `lodestone cc` and `lodestone c++`: clang, with the bitcode of each source kept in what it builds.
//!
//! The native compiler gets the user's own command line, so its output, diagnostics and side files
//! are what the build expects. A second compiler makes the bitcode meanwhile.

mod arguments;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use rayon::prelude::*;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::input::{Part, compile, section};
use crate::language::Language;
use crate::runtime::include_dir;
use crate::toolchain::Toolchain;
use arguments::{Invocation, Product};

/// Clang 16 made errors of these warnings, which a lot of working C gives.
const LENIENCY: [&str; 4] = [
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-function-pointer-types",
];

/// Unoptimised code that, unlike that of `-O0`, has the bodies of C99 `inline` functions. An
/// optimised native build may inline every call, and never link their external definitions.
const WITH_INLINE_BODIES: [&str; 5] = [
    "-O1",
    "-Xclang",
    "-disable-llvm-passes",
    "-Xclang",
    "-disable-lifetime-markers",
];
/// Keeps headers from swapping library calls for their own inline versions.
const AS_IF_UNOPTIMISED: [&str; 2] = ["-U__OPTIMIZE__", "-D__NO_INLINE__"];

struct Compiler<'a> {
    toolchain: &'a Toolchain,
    driver: Language,
    invocation: Invocation,
    headers: PathBuf,
    /// A copy of standard input, when that is a source, for both compilers to read.
    input: Option<NamedTempFile>,
}

/// Runs the command line and gives clang's status. `klee_library` is C that defines the functions of
/// `<klee/klee.h>`. It is linked into programs that need them.
pub fn cc(
    toolchain: &Toolchain,
    driver: Language,
    arguments: &[OsString],
    klee_library: &str,
) -> Result<ExitStatus> {
    let mut invocation = Invocation::parse(arguments, driver);
    if invocation.product == Product::Other
        || invocation.product == Product::Linked && invocation.strips
    {
        invocation.sources.clear();
    }
    let reads_input = invocation
        .sources
        .iter()
        .any(|(source, _)| source == Path::new("-"));
    let input = reads_input.then(copy_input).transpose();
    let input = input.map_err(Error::cannot("copy", Path::new("standard input")))?;
    let compiler = Compiler {
        toolchain,
        driver,
        invocation,
        headers: include_dir()?,
        input,
    };

    let sources = &compiler.invocation.sources;
    let (status, parts) = thread::scope(|scope| {
        let parts = scope.spawn(|| {
            Vec::from_par_iter(
                sources
                    .par_iter()
                    .map(|(source, language)| compiler.bitcode(source, *language)),
            )
        });
        (
            compiler.native(klee_library),
            parts.join().expect("it only runs clang"),
        )
    });
    let status = status?;
    if status.success() {
        for ((source, _), part) in sources.iter().zip(parts) {
            let output = compiler.invocation.output_of(source);
            // Left behind without its bitcode, the file would look up to date to `make`.
            part.and_then(|part| embed(&output, &part))
                .inspect_err(|_| {
                    let _ = output.is_file().then(|| fs::remove_file(&output));
                })?;
        }
    }
    Ok(status)
}

fn copy_input() -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut io::stdin(), &mut copy)?;
    Ok(copy)
}

/// Leaves alone an output that is not an ELF file, such as `/dev/null`.
fn embed(output: &Path, part: &Part) -> Result<()> {
    if !output.is_file() {
        return Ok(());
    }
    let mut bytes = fs::read(output).map_err(Error::cannot("read", output))?;
    match section::embed(&mut bytes, part) {
        Some(()) => fs::write(output, bytes).map_err(Error::cannot("write", output)),
        None => Ok(()),
    }
}

impl Compiler<'_> {
    fn command(&self, arguments: &[OsString]) -> Result<Command> {
        let mut command = self.toolchain.command();
        command.args((self.driver == Language::Cxx).then_some("--driver-mode=g++"));
        if self.invocation.has_inputs {
            command
                .arg("--start-no-unused-arguments")
                .arg("-isystem")
                .arg(&self.headers);
            command.args(LENIENCY.iter().filter(|_| self.toolchain.version() >= 16));
            command.arg("--end-no-unused-arguments");
        }
        command.stdin(match &self.input {
            Some(input) => (File::open(input).map_err(Error::cannot("read", input.path()))?).into(),
            None => Stdio::inherit(),
        });
        command.args(arguments);
        Ok(command)
    }

    fn native(&self, klee_library: &str) -> Result<ExitStatus> {
        let cannot_run = |error| self.toolchain.cannot_run(error);
        let mut command = self.command(&self.invocation.native)?;
        if self.invocation.product != Product::Linked || !self.invocation.has_inputs {
            return command.status().map_err(cannot_run);
        }
        // Only a link that fails for want of them gets the functions, so that the program's own
        // definitions and KLEE's libraries come first, and other programs stay as they are.
        let child = command.stderr(Stdio::piped()).spawn();
        let first = child
            .and_then(|child| child.wait_with_output())
            .map_err(cannot_run)?;
        let said = String::from_utf8_lossy(&first.stderr);
        let wants_klee = said.contains("`klee_") || said.contains("symbol: klee_");
        if first.status.success() || !wants_klee {
            let _ = io::stderr().write_all(&first.stderr);
            return Ok(first.status);
        }
        let library = self.build_library(klee_library)?;
        let mut command = self.command(&self.invocation.native)?;
        command
            .args(["-x", "none"])
            .arg(library.path().join("klee.o"))
            .status()
            .map_err(cannot_run)
    }

    fn build_library(&self, source: &str) -> Result<tempfile::TempDir> {
        let written = tempfile::tempdir()
            .and_then(|folder| fs::write(folder.path().join("klee.c"), source).map(|()| folder));
        let folder = written.map_err(Error::cannot("write to", &std::env::temp_dir()))?;
        let mut command = self.toolchain.command();
        command
            .args(&self.invocation.machine)
            .args(["-c", "-w", "-fPIC"]);
        command
            .arg(folder.path().join("klee.c"))
            .arg("-o")
            .arg(folder.path().join("klee.o"));
        let output = self
            .toolchain
            .run(&mut command, "building the klee_* functions")?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Input(format!(
                "cannot build the klee_* functions:\n{said}"
            )));
        }
        Ok(folder)
    }

    fn bitcode(&self, source: &Path, language: Language) -> Result<Part> {
        let with = |level: &[&str]| self.bitcode_with(source, language, level);
        match &self.invocation.optimisation {
            Some(level) if self.invocation.keep_optimisation => with(&[&level.to_string_lossy()]),
            // C++ has the bodies of its inline functions at every level.
            Some(_) if language == Language::C => {
                // Some code refuses to compile without `__OPTIMIZE__`.
                with(&[&WITH_INLINE_BODIES[..], &AS_IF_UNOPTIMISED].concat())
                    .or_else(|_| with(&WITH_INLINE_BODIES))
            }
            _ => with(&["-O0"]),
        }
    }

    fn bitcode_with(&self, source: &Path, language: Language, level: &[&str]) -> Result<Part> {
        compile::to_part(self.toolchain, source, || {
            let mut command = self.command(&self.invocation.analysis)?;
            command.args(level).arg("-U_FORTIFY_SOURCE");
            match language {
                Language::Cxx => command.args(compile::CXX_CHECKS).args(["-x", "c++"]),
                _ => command.args(["-x", "c"]),
            };
            Ok(command)
        })
    }
}
