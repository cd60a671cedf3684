//! The program that a job is about.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use lodestone_runner::Job;

/// A program: its files, how to compile them, and its arguments.
///
/// ```
/// let program = lodestone::Program::new(["parser.c", "main.c"])
///     .include("include")
///     .define("MAX_DEPTH=4")
///     .arguments(["--sym-arg", "8"]);
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) inputs: Vec<PathBuf>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<String>,
    pub(super) arguments: Vec<OsString>,
}

impl Program {
    /// An input is C, C++, Rust, LLVM code, an archive, `compile_commands.json`, `Cargo.toml` or what `lodestone cc` built.
    pub fn new(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Program {
            inputs: inputs
                .into_iter()
                .map(|path| path.as_ref().into())
                .collect(),
            include_dirs: Vec::new(),
            defines: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Searches the folder for headers, as `-I` does.
    #[must_use]
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.include_dirs.push(folder.as_ref().into());
        self
    }

    /// Defines `NAME` or `NAME=VALUE`, as `-D` does.
    #[must_use]
    pub fn define(mut self, definition: &str) -> Self {
        self.defines.push(definition.into());
        self
    }

    /// Adds to the program's arguments, among which `--sym-arg` and its relatives make symbolic ones.
    #[must_use]
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments
            .extend(arguments.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub(super) fn into_job(self) -> Job {
        let mut job = Job::new(self.inputs, self.arguments);
        job.request.include_dirs = self.include_dirs;
        job.request.defines = self.defines;
        job
    }
}
