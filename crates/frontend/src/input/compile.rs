//! Compiles one C file to bitcode whose branches and bugs are where the source has them.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::{Part, folded};
use crate::error::{Error, Result};
use crate::load::Request;
use crate::runtime::include_dir;
use crate::toolchain::Toolchain;

/// The oldest dialect that has everything, so that K&R definitions, implicit declarations and
/// tentative definitions in several files are accepted whatever clang's default is.
const DIALECT: &[&str] = &["-std=gnu17", "-fcommon"];

pub fn compile(toolchain: &Toolchain, request: &Request, path: &Path) -> Result<Part> {
    let mut command = toolchain.command();
    command.args([
        "-c",
        "-emit-llvm",
        "-O0",
        "-g",
        "-fno-stack-protector",
        "-o",
        "-",
    ]);
    command.args(DIALECT);
    for folder in &request.include_dirs {
        command.arg("-I").arg(folder);
    }
    command.arg("-isystem").arg(include_dir()?);
    command.args(request.defines.iter().map(|define| format!("-D{define}")));
    command.args(&request.clang_args).args(folded::DIAGNOSTICS);
    // Clang would take such a name for an option or for a file of options.
    let misleading = matches!(
        path.as_os_str().as_encoded_bytes().first(),
        Some(b'-' | b'@')
    );
    command.arg(Path::new(if misleading { "." } else { "" }).join(path));

    let output = run(toolchain, &mut command)?;
    let said = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        let (name, said) = (path.display(), said.trim_end());
        return Err(Error::Input(format!("{name} does not compile:\n{said}")));
    }
    Ok(Part {
        code: output.stdout,
        folded: folded::parse(&said),
    })
}

pub fn run(toolchain: &Toolchain, command: &mut Command) -> Result<Output> {
    command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| toolchain.cannot_run(error))
}
