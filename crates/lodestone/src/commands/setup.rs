//! `lodestone setup`: fetches and builds the optional parts, with the scripts that a checkout uses too.

use std::env::consts::ARCH;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::ValueEnum;
use lodestone_frontend::{Archive, Toolchain};

use crate::console;
use crate::failure::{Failure, Result};

const SCRIPTS: [(&str, &str); 4] = [
    ("fetch-source", include_str!("../../setup/fetch-source")),
    ("install-musl", include_str!("../../setup/install-musl")),
    (
        "install-libstdc++",
        include_str!("../../setup/install-libstdc++"),
    ),
    (
        "install-picorv32",
        include_str!("../../setup/install-picorv32"),
    ),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// By default all of them, but picorv32 only if Verilator is installed
    #[arg(value_name = "PART")]
    parts: Vec<Part>,
    /// Build musl or cxx from this unpacked source of musl or GCC, and fetch nothing
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The rarer C functions, such as gmtime and regcomp
    Musl,
    /// GCC's C++ library, which C++ programs need
    Cxx,
    /// The processor for `trace --device picorv32`
    Picorv32,
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Part::Musl => "musl",
            Part::Cxx => "cxx",
            Part::Picorv32 => "picorv32",
        }
    }

    fn script(self) -> &'static str {
        match self {
            Part::Musl => "install-musl",
            Part::Cxx => "install-libstdc++",
            Part::Picorv32 => "install-picorv32",
        }
    }

    /// Where a run finds it.
    fn location(self) -> Option<PathBuf> {
        match self {
            Part::Musl => Archive::Musl.installed(ARCH),
            Part::Cxx => Archive::Libstdcxx.installed(ARCH),
            Part::Picorv32 => lodestone_device::picorv32_verilog().ok(),
        }
    }

    /// How to install it where fetching it has failed.
    fn remedy(self) -> &'static str {
        match self {
            Part::Musl => {
                "Without Debian 12's mirrors, unpack musl 1.2.3 and run `lodestone setup musl --source DIR`"
            }
            Part::Cxx => {
                "Without Debian's mirrors, unpack the source of the GCC whose headers clang uses, and run \
                 `lodestone setup cxx --source DIR`"
            }
            Part::Picorv32 => {
                "It needs Python's venv and pip. Without them, set LODESTONE_PICORV32 to a picorv32.v"
            }
        }
    }
}

pub fn execute(Arguments { mut parts, source }: Arguments) -> Result<ExitCode> {
    if source.is_some() && !matches!(parts[..], [Part::Musl | Part::Cxx]) {
        return Err(Failure::input(
            "--source is for one part, as in `lodestone setup musl --source DIR`",
        ));
    }
    if let Some(folder) = source.as_ref().filter(|folder| !folder.is_dir()) {
        return Err(Failure::input(format!(
            "{} is not a folder",
            folder.display()
        )));
    }
    if parts.is_empty() {
        parts = vec![Part::Musl, Part::Cxx];
        match lodestone_device::verilator() {
            Ok(_) => parts.push(Part::Picorv32),
            Err(_) => {
                console::inform("Leaving out picorv32, which is of no use without Verilator.\n")
            }
        }
    }
    // Its error says how to install a clang.
    Toolchain::find(None)?;
    let scripts = write_scripts()
        .map_err(|error| Failure::input(format!("cannot write a temporary file: {error}")))?;
    let failures = parts
        .into_iter()
        .filter_map(|part| install(part, scripts.path(), source.as_deref()).err());
    match Vec::from_iter(failures).join("\n") {
        all if all.is_empty() => Ok(ExitCode::SUCCESS),
        all => Err(Failure::input(all)),
    }
}

fn write_scripts() -> std::io::Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, text) in SCRIPTS {
        fs::write(folder.path().join(name), text)?;
        fs::set_permissions(folder.path().join(name), Permissions::from_mode(0o700))?;
    }
    Ok(folder)
}

fn install(part: Part, scripts: &Path, source: Option<&Path>) -> std::result::Result<(), String> {
    let name = part.name();
    console::inform(format!("Setting up {name}.\n"));
    let mut command = Command::new("bash");
    let status = (command.arg(scripts.join(part.script())).args(source))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .status()
        .map_err(|error| format!("cannot run bash to set up {name}: {error}"))?;
    match (status.success(), part.location()) {
        (true, Some(path)) => {
            console::print(format_args!("{name} is ready, in {}\n", path.display()));
            Ok(())
        }
        (true, None) => Err(format!(
            "{name} is built, but a LODESTONE_ variable names another file, which does not exist"
        )),
        (false, _) => Err(format!(
            "{name} could not be set up, for the reason above. {}.",
            part.remedy()
        )),
    }
}
