//! Builds one target of a Cargo package, in a folder of its own below the package's `target`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::compiler::{Compiler, FLAGS, tool};
use super::has_proofs;
use crate::error::{Error, Result};
use crate::input::compile::CXX_CHECKS;
use crate::load::Request;
use crate::toolchain::Toolchain;

/// What the `cc` crate passes on to clang, so that the C of a build script keeps its bitcode.
const C_FLAGS: &str = "-O0 -g -fno-stack-protector -Xclang -fembed-bitcode=all";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// One of the messages of a build.
#[derive(Deserialize)]
struct Artifact {
    target: Target,
    filenames: Vec<PathBuf>,
}

impl Target {
    fn is_binary(&self) -> bool {
        self.kind == ["bin"]
    }

    fn is_library(&self) -> bool {
        self.kind.iter().any(|kind| kind.ends_with("lib"))
    }

    /// Its modules lie in the folder of its root file.
    fn has_proofs(&self) -> bool {
        let folder = self.src_path.parent().unwrap_or(&self.src_path);
        let files = walkdir::WalkDir::new(folder)
            .into_iter()
            .filter_entry(|it| it.file_name() != "target");
        (files.flatten())
            .any(|it| it.path().extension().is_some_and(|it| it == "rs") && has_proofs(it.path()))
    }
}

impl Package {
    /// The named binary. Otherwise the library if that is what the request is about, or else the only binary.
    fn choose(&self, request: &Request, manifest: &Path) -> Result<&Target> {
        let binaries = Vec::from_iter(self.targets.iter().filter(|it| it.is_binary()));
        let library = self.targets.iter().find(|it| it.is_library());
        let wants_library = request.library || request.entry.is_some() || binaries.is_empty();
        let chosen = match &request.bin {
            Some(name) => binaries.iter().copied().find(|it| it.name == *name),
            None => (library.filter(|it| wants_library || it.has_proofs()))
                .or(binaries.first().copied().filter(|_| binaries.len() == 1)),
        };
        chosen.ok_or_else(|| {
            let names = Vec::from_iter(binaries.iter().map(|it| it.name.as_str())).join(", ");
            let manifest = manifest.display();
            Error::Input(match binaries.len() {
                0 => format!("{manifest} has no binary to run"),
                _ => format!("choose one of the binaries of {manifest} with --bin: {names}"),
            })
        })
    }
}

/// Gives the package's compiler, and the file that the linker's script wrote.
pub fn build<'a>(
    toolchain: &'a Toolchain,
    request: &Request,
    path: &Path,
) -> Result<(Compiler<'a>, PathBuf)> {
    let manifest = path.canonicalize().map_err(Error::cannot("read", path))?;
    let folder = manifest.parent().expect("it is a file");
    let cargo = |subcommand: &str| {
        let mut command = tool("cargo", folder)?;
        command
            .args([subcommand, "--quiet", "--manifest-path"])
            .arg(&manifest);
        Ok::<_, Error>(command)
    };
    let run = |command: &mut _| {
        let output = toolchain.run(command, &format!("building {}", path.display()))?;
        let said = String::from_utf8_lossy(&output.stderr);
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Error::Input(format!(
                "{} does not build:\n{}",
                path.display(),
                said.trim_end()
            ))),
        }
    };
    let compiler = Compiler::new(toolchain, folder)?;
    let metadata = run(cargo("metadata")?.args(["--no-deps", "--format-version=1"]))?;
    let metadata: Metadata = serde_json::from_slice(&metadata).map_err(|error| {
        Error::Toolchain(format!("cannot read what `cargo metadata` says: {error}"))
    })?;
    let Some(package) = metadata
        .packages
        .iter()
        .find(|it| it.manifest_path == manifest)
    else {
        let members = metadata
            .packages
            .iter()
            .map(|it| format!("\n  {}", it.manifest_path.display()));
        return Err(Error::Input(format!(
            "{} is a workspace. Name one of its packages:{}",
            path.display(),
            String::from_iter(members)
        )));
    };
    let target = package.choose(request, path)?;

    let mut command = cargo("rustc")?;
    match target.is_binary() {
        true => command.args(["--bin", &target.name]),
        false => command.args(["--lib", "--crate-type=cdylib"]),
    };
    // With a target, build scripts and macros are compiled without our flags.
    command.args([
        "--message-format=json-render-diagnostics",
        "--target",
        &compiler.host,
    ]);
    command
        .arg("--target-dir")
        .arg(metadata.target_directory.join("lodestone"));
    command.args(&request.cargo_args).arg("--");
    command.args(compiler.root_flags(request.bin.is_none() && target.has_proofs()));

    let is_fuzzed = package
        .dependencies
        .iter()
        .any(|it| it.name == "libfuzzer-sys");
    // Our flags would take the place of the user's, wherever those are set.
    let own_flags = (cargo_config2::Config::load_with_cwd(folder))
        .and_then(|config| config.rustflags(&compiler.host))
        .map_err(|error| Error::Input(format!("cannot read Cargo's configuration: {error}")))?
        .unwrap_or_default();
    let flags = (own_flags.flags.iter().map(String::as_str))
        .chain(FLAGS)
        .chain(is_fuzzed.then_some("--cfg=fuzzing"));
    command.env(
        "CARGO_ENCODED_RUSTFLAGS",
        Vec::from_iter(flags).join("\x1f"),
    );
    command
        .env("CARGO_INCREMENTAL", "0")
        .env("CUSTOM_LIBFUZZER_PATH", compiler.no_fuzzer());
    for (variable, flags) in [("CC", String::new()), ("CXX", CXX_CHECKS.join(" "))] {
        let flags_variable = if variable == "CC" {
            "CFLAGS"
        } else {
            "CXXFLAGS"
        };
        command.env(format!("{variable}_{}", compiler.host), toolchain.clang());
        command.env(
            format!("{flags_variable}_{}", compiler.host),
            format!("{C_FLAGS} {flags}"),
        );
    }

    let messages = run(&mut command)?;
    let artifacts = (messages.split(|&byte| byte == b'\n'))
        .filter_map(|it| serde_json::from_slice::<Artifact>(it).ok());
    let mut own = artifacts.filter(|it| it.target.src_path == target.src_path);
    let output = own
        .next_back()
        .and_then(|it| it.filenames.into_iter().next());
    let output = output
        .ok_or_else(|| Error::Toolchain(format!("cargo built nothing for {}", path.display())))?;
    Ok((compiler, output))
}
