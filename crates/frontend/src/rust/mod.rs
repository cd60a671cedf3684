//! Builds Rust with the user's own toolchain.
//!
//! rustc writes bitcode in place of machine code, and a script in place of the linker notes what it would have
//! linked (`compiler`, `cargo`). That includes the standard library, whose archives carry their bitcode too.
//! We link it all into one module (`link`), and put our own functions where a program meets its process (`shims`).

mod cargo;
mod compiler;
mod inputs;
mod link;
mod shims;

use std::path::Path;

use crate::error::{Error, Result};
use crate::input::{File, Object};
use crate::language::Language;
use crate::load::Request;
use crate::toolchain::Toolchain;
use compiler::Compiler;
pub use compiler::{describe_toolchain, llvm};

/// Where the source of our own crate seems to lie.
pub const SUPPORT_FOLDER: &str = "/lodestone/rust/";

/// Refuses inputs and options that do not go together.
pub fn check_request(request: &Request, files: &[File]) -> Result<()> {
    let crates = Vec::from_iter(
        files
            .iter()
            .filter(|it| it.language() == Some(Language::Rust)),
    );
    let has_manifest = crates.iter().any(|it| Language::of(&it.path).is_none());
    if let [first, second, ..] = crates[..] {
        Err(Error::Input(format!(
            "{} and {} are both Rust. Name only the crate's root file, or its Cargo.toml",
            first.path.display(),
            second.path.display()
        )))
    } else if !has_manifest && (request.bin.is_some() || !request.cargo_args.is_empty()) {
        Err(Error::Input(
            "--bin and --cargo-arg are for a Cargo.toml, and no input is one".into(),
        ))
    } else {
        Ok(())
    }
}

/// One object for all the Rust, and one for each file of C that is linked with it.
pub fn build(
    toolchain: &Toolchain,
    request: &Request,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<Vec<Object>> {
    let scratch = tempfile::tempdir().map_err(Error::cannot("write to", &std::env::temp_dir()))?;
    let (compiler, output) = match Language::of(path) {
        Some(_) => {
            let compiler = Compiler::new(toolchain, Path::new("."))?;
            let output = compiler.build_file(path, scratch.path())?;
            (compiler, output)
        }
        None => cargo::build(toolchain, request, path)?,
    };
    link::link(
        toolchain,
        request,
        path,
        &output,
        &compiler.support(),
        warnings,
    )
}

/// Whether a source has proofs for Kani, and so is to be compiled as Kani would.
fn has_proofs(source: &Path) -> bool {
    std::fs::read_to_string(source).is_ok_and(|text| {
        let mut code = text
            .lines()
            .map(str::trim_start)
            .filter(|line| !line.starts_with("//"));
        code.any(|line| line.contains("kani::proof"))
    })
}
