//! `lodestone doctor`: what was found, and how to get what was not.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_device::binary::Cpu;
use lodestone_frontend::{Archive, Toolchain, describe_rust, include_dir};

use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The clang to use
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
}

/// Where a thing is, or what to do about its absence.
type Finding = std::result::Result<String, String>;

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let toolchain = Toolchain::find(arguments.clang.as_deref());
    let describe =
        |found: &Toolchain| format!("{} (version {})", found.clang().display(), found.version());
    let mut usable = report(
        "clang",
        toolchain
            .as_ref()
            .map(describe)
            .map_err(ToString::to_string),
    );
    if let Ok(toolchain) = &toolchain {
        usable &= report("libLLVM", located(toolchain.loadable_library()));
        report("AddressSanitizer", address_sanitizer(toolchain));
        report(
            "rustc",
            describe_rust(toolchain).map_err(|error| error.to_string()),
        );
        report("lld", located(lodestone_device::linker(toolchain)));
    }
    let sandbox = lodestone_native::sandbox_availability()
        .map(|()| "Landlock and seccomp".into())
        .map_err(|cause| format!("`replay` needs --no-sandbox, since {cause}"));
    report("sandbox", sandbox);
    let no_z3 =
        "queries that need it, such as floating point, are gaps. Run `sudo apt-get install z3`";
    report(
        "z3",
        located(lodestone_runner::z3().map(|(path, _)| path).ok_or(no_z3)),
    );
    for (archive, advice) in [
        (
            Archive::Musl,
            "rarer C functions, such as regcomp, are unknown. Run `lodestone setup musl`",
        ),
        (
            Archive::Libstdcxx,
            "C++ programs need it. Run `lodestone setup cxx`",
        ),
    ] {
        report(
            archive.name(),
            located(archive.installed(ARCH).ok_or(advice)),
        );
    }
    report("RV32IM libgcc", located(lodestone_device::libgcc()));
    report(
        "QEMU for ARM",
        located(lodestone_device::qemu(Cpu::CortexM4)),
    );
    report("QEMU for RV32", located(lodestone_device::qemu(Cpu::Rv32)));
    report("Verilator", located(lodestone_device::verilator()));
    report("PicoRV32", located(lodestone_device::picorv32_verilog()));
    usable &= report("headers", located(include_dir()));
    match usable {
        true => Ok(ExitCode::SUCCESS),
        false => Err(Failure::input(
            "Lodestone cannot load programs yet; see above",
        )),
    }
}

fn located(path: std::result::Result<PathBuf, impl ToString>) -> Finding {
    path.map(|path| path.display().to_string())
        .map_err(|advice| advice.to_string())
}

fn address_sanitizer(toolchain: &Toolchain) -> Finding {
    let folders = toolchain
        .resource_dir()
        .join("lib")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let names = [
        format!("libclang_rt.asan-{ARCH}.a"),
        "libclang_rt.asan.a".to_owned(),
    ];
    let mut candidates =
        folders.flat_map(|folder| names.clone().map(|name| folder.path().join(name)));
    let version = toolchain.version();
    let advice = format!("`replay` needs it. Run `sudo apt-get install libclang-rt-{version}-dev`");
    located(candidates.find(|path| path.is_file()).ok_or(advice))
}

/// Says whether the thing was found.
fn report(name: &str, finding: Finding) -> bool {
    console::print(match &finding {
        Ok(place) => format!("{name:<17}\x1b[32mfound\x1b[0m    {place}\n"),
        Err(advice) => format!("{name:<17}\x1b[1;31mmissing\x1b[0m  {advice}\n"),
    });
    finding.is_ok()
}
