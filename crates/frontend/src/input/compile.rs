//! Compiles one C file to bitcode whose branches and bugs are where the source has them.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::{Part, folded};
use crate::error::{Error, Result};
use crate::load::Request;
use crate::runtime::include_dir;
use crate::toolchain::Toolchain;

pub const TO_BITCODE: [&str; 6] = ["-c", "-emit-llvm", "-g", "-fno-stack-protector", "-o", "-"];

/// The last dialect with K&R definitions and implicit declarations, and the old way of merging
/// tentative definitions across files.
const DIALECT: &[&str] = &["-std=gnu17", "-fcommon"];

pub fn compile(toolchain: &Toolchain, request: &Request, path: &Path) -> Result<Part> {
    let mut command = toolchain.command();
    command.args(TO_BITCODE).arg("-O0").args(DIALECT);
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

    part_from(path, run(toolchain, &mut command)?)
}

/// Takes what a compiler that had `TO_BITCODE` and `folded::DIAGNOSTICS` wrote.
pub fn part_from(path: &Path, output: Output) -> Result<Part> {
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
