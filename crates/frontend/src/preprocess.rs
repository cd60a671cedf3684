//! Shows C as the compiler sees it, for those who need declarations that leave no trace in bitcode.

use std::path::{Path, PathBuf};

use crate::embedded::include_dir;
use crate::error::{Error, Result};
use crate::input::compile::{DIALECT, QUIET};
use crate::input::files;
use crate::language::Language;
use crate::load::Request;
use crate::toolchain::Toolchain;

pub struct Source {
    pub path: PathBuf,
    /// What the user and their compilation database give the compiler for it.
    pub options: Vec<String>,
}

/// The C files among the inputs and in their compilation databases.
pub fn c_sources(request: &Request) -> Result<Vec<Source>> {
    let files = files(request, &mut Vec::new())?.into_iter();
    let sources = files
        .filter(|file| file.language() == Some(Language::C))
        .map(|file| Source {
            options: options_of(&file.request),
            path: file.path,
        });
    Ok(sources.collect())
}

/// The request's own options for the compiler.
pub fn options_of(request: &Request) -> Vec<String> {
    let folders = (request.include_dirs.iter()).map(|folder| format!("-I{}", folder.display()));
    let defines = request.defines.iter().map(|define| format!("-D{define}"));
    (folders.chain(defines))
        .chain(request.clang_args.iter().cloned())
        .collect()
}

/// The file with all that it includes. It keeps the line markers, and the definitions of macros.
pub fn preprocess(toolchain: &Toolchain, path: &Path, options: &[String]) -> Result<String> {
    let mut command = toolchain.command();
    command.args(DIALECT).args(options).args(QUIET);
    command.arg("-isystem").arg(include_dir()?);
    command.args(["-E", "-dD", "-x", "c"]);
    // Clang would take a name that begins with `-` or `@` for an option.
    command.arg(Path::new(".").join(path));
    let output = toolchain.run(&mut command, &format!("reading {}", path.display()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(Error::Input(
            String::from_utf8_lossy(&output.stderr).trim_end().into(),
        )),
    }
}
