//! `lodestone cc` and `lodestone c++`: clang, with the bitcode of each source kept in what it builds.
//!
//! The native compiler gets the user's own command line, so its output, diagnostics and side files
//! are what the build expects. A second compiler makes the bitcode meanwhile.

mod arguments;
mod precompiled;
mod spelling;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use rayon::prelude::*;
use tempfile::NamedTempFile;

use crate::embedded::include_dir;
use crate::error::{Error, Result};
use crate::input::{Part, bitcode, compile, section};
use crate::language::Language;
use crate::response::{self, Fitted};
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

/// The name of what `Compiler::build` makes.
const BUILT: &str = "lodestone.o";

/// How GNU ld, gold, and lld or mold begin the name of a missing `klee_*` function.
const MISSING_KLEE: [&str; 3] = ["`klee_", "'klee_", "symbol: klee_"];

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
    let input = input.map_err(Error::cannot(
        "copy standard input to",
        &std::env::temp_dir(),
    ))?;
    let compiler = Compiler {
        toolchain,
        driver,
        invocation,
        headers: include_dir()?,
        input,
    };

    let sources = &compiler.invocation.sources;
    let (status, parts) = thread::scope(|scope| {
        let parts = scope.spawn(|| compiler.parts());
        (
            compiler.native(klee_library),
            parts.join().expect("it only runs clang"),
        )
    });
    let status = status?;
    if status.success() {
        let embedded = parts.and_then(|parts| {
            (sources.iter().zip(parts))
                .try_for_each(|((source, language), part)| compiler.embed(source, *language, &part))
        });
        // Left behind without their bitcode, the files would look up to date to `make`.
        embedded.inspect_err(|_| {
            for (source, _) in sources {
                let output = compiler.invocation.output_of(source);
                let _ = output.is_file().then(|| fs::remove_file(&output));
            }
        })?;
    }
    Ok(status)
}

fn copy_input() -> io::Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut io::stdin(), &mut copy)?;
    Ok(copy)
}

fn fit(words: Vec<OsString>) -> Result<Fitted> {
    response::fit(words).map_err(Error::cannot("write to", &std::env::temp_dir()))
}

fn language_option(language: Language) -> [&'static str; 2] {
    match language {
        Language::Cxx => ["-x", "c++"],
        _ => ["-x", "c"],
    }
}

impl Compiler<'_> {
    fn command(&self, arguments: &Fitted) -> Result<Command> {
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
        command.args(&arguments.words);
        Ok(command)
    }

    fn native(&self, klee_library: &str) -> Result<ExitStatus> {
        let cannot_run = |error| self.toolchain.cannot_run(error);
        let arguments = fit(self.invocation.native.clone())?;
        let mut command = self.command(&arguments)?;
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
        let wants_klee = MISSING_KLEE.iter().any(|start| said.contains(start));
        if first.status.success() || !wants_klee {
            let _ = io::stderr().write_all(&first.stderr);
            return Ok(first.status);
        }
        let library = self.build("the klee_* functions", "klee.c", klee_library, "-fPIC")?;
        self.command(&arguments)?
            .args(["-x", "none"])
            .arg(library.path().join(BUILT))
            .status()
            .map_err(cannot_run)
    }

    /// Compiles a file of ours for the build's machine, to `BUILT` in a new folder.
    fn build(&self, what: &str, name: &str, text: &str, option: &str) -> Result<tempfile::TempDir> {
        let written = tempfile::tempdir()
            .and_then(|folder| fs::write(folder.path().join(name), text).map(|()| folder));
        let folder = written.map_err(Error::cannot("write to", &std::env::temp_dir()))?;
        let mut command = self.toolchain.command();
        (command.args(&self.invocation.machine)).args(["-c", "-w", option]);
        (command.arg(folder.path().join(name)).arg("-o")).arg(folder.path().join(BUILT));
        self.run(&mut command, what)?;
        Ok(folder)
    }

    fn run(&self, command: &mut Command, what: &str) -> Result<()> {
        let output = self.toolchain.run(command, &format!("building {what}"))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::Input(format!("cannot build {what}:\n{said}")))
    }

    /// Leaves alone an output that is no object or executable, such as `/dev/null`.
    fn embed(&self, source: &Path, language: Language, part: &Part) -> Result<()> {
        let output = &self.invocation.output_of(source);
        if !output.is_file() {
            return Ok(());
        }
        let mut bytes = fs::read(output).map_err(Error::cannot("read", output))?;
        if bitcode::is_bitcode(&bytes) {
            return self.embed_for_lto(source, language, part);
        }
        match section::embed(&mut bytes, part) {
            Some(()) => fs::write(output, bytes).map_err(Error::cannot("write", output)),
            None => Ok(()),
        }
    }

    /// An object for link-time optimisation has no sections yet. So it is compiled again, together
    /// with assembly from which the linker makes ours.
    fn embed_for_lto(&self, source: &Path, language: Language, part: &Part) -> Result<()> {
        let what = format!("{} with its bitcode", source.display());
        let module = self.build(&what, "section.ll", &section::module(part), "-emit-llvm")?;
        let options = fit(self.invocation.native_options.clone())?;
        let mut command = self.command(&options)?;
        command.args(["-Xclang", "-mlink-bitcode-file", "-Xclang"]);
        command.arg(module.path().join(BUILT)).args(compile::QUIET);
        self.run(command.args(language_option(language)).arg(source), &what)
    }

    /// The bitcode of each source.
    fn parts(&self) -> Result<Vec<Part>> {
        if self.invocation.sources.is_empty() {
            return Ok(Vec::new());
        }
        let inclusions = precompiled::inclusions(self.toolchain, &self.invocation)?;
        let options = fit([&inclusions[..], &self.invocation.analysis].concat())?;
        (self.invocation.sources.par_iter())
            .map(|(source, language)| self.part(source, *language, &options))
            .collect()
    }

    fn part(&self, source: &Path, language: Language, options: &Fitted) -> Result<Part> {
        let with = |level: &[&str]| {
            compile::to_part(self.toolchain, source, || {
                let mut command = self.command(options)?;
                command.args(level).arg("-U_FORTIFY_SOURCE");
                if language == Language::Cxx {
                    command.args(compile::CXX_CHECKS);
                }
                command.args(language_option(language));
                Ok(command)
            })
        };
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
}
