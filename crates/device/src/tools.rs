//! Finds and runs the outside tools. A missing one gives an error that says how to get it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use lodestone_frontend::{Toolchain, cache_root};

use crate::binary::Cpu;
use crate::error::{Error, Result};

/// The file that an environment variable names, if it is set.
fn named_by(variable: &str) -> Option<Result<PathBuf>> {
    let path = PathBuf::from(env::var_os(variable).filter(|path| !path.is_empty())?);
    Some(match path.is_file() {
        true => std::path::absolute(&path).map_err(Error::cannot("find", &path)),
        false => Err(Error::Tool(format!(
            "{variable} names {}, which is not a file",
            path.display()
        ))),
    })
}

/// `$LODESTONE_LLD`, else the lld of this clang, else a newer one.
pub fn linker(toolchain: &Toolchain) -> Result<PathBuf> {
    /// The first version that can shorten calls, which libgcc's objects ask for.
    const OLDEST: u32 = 15;
    let wanted = toolchain.version().max(OLDEST);
    named_by("LODESTONE_LLD").unwrap_or_else(|| {
        let numbered = (wanted..wanted + 20).map(|version| format!("ld.lld-{version}"));
        let mut names = numbered.chain(["ld.lld".to_owned()]);
        names.find_map(|name| which::which(name).ok()).ok_or_else(|| {
            Error::Tool(format!(
                "`trace` links firmware with lld {wanted} or newer. Run `sudo apt-get install lld-{}`, or set LODESTONE_LLD",
                wanted.max(19)
            ))
        })
    })
}

/// `$LODESTONE_LIBGCC`, else the RV32IM library of a bare-metal RISC-V GCC.
pub fn libgcc() -> Result<PathBuf> {
    let ask = |compiler: &str| {
        let options = ["-march=rv32im", "-mabi=ilp32", "-print-libgcc-file-name"];
        answer(Command::new(compiler).args(options)).filter(|path| path.is_file())
    };
    named_by("LODESTONE_LIBGCC").unwrap_or_else(|| {
        let compilers = [
            "riscv64-unknown-elf-gcc",
            "riscv32-unknown-elf-gcc",
            "riscv64-elf-gcc",
        ];
        compilers.into_iter().find_map(ask).ok_or_else(|| {
            Error::Tool(
                "`trace` takes floating point and long division from a libgcc for RV32IM. Run \
                 `sudo apt-get install gcc-riscv64-unknown-elf`, or set LODESTONE_LIBGCC"
                    .into(),
            )
        })
    })
}

/// The emulator of whole systems with such a core.
pub fn qemu(cpu: Cpu) -> Result<PathBuf> {
    let (program, package) = match cpu {
        Cpu::Rv32 => ("qemu-system-riscv32", "qemu-system-misc"),
        _ => ("qemu-system-arm", "qemu-system-arm"),
    };
    which::which(program).map_err(|_| {
        Error::Tool(format!(
            "`trace` runs your firmware with {program}. Run `sudo apt-get install {package}`"
        ))
    })
}

pub fn verilator() -> Result<PathBuf> {
    which::which("verilator").map_err(|_| {
        Error::Tool(
            "`--device picorv32` needs Verilator 5. Run `sudo apt-get install verilator`".into(),
        )
    })
}

/// `$LODESTONE_PICORV32`, else the copy in our cache, else that of the Python package.
pub fn picorv32_verilog() -> Result<PathBuf> {
    let cached = || Some(cache_root()?.join("picorv32/picorv32.v")).filter(|path| path.is_file());
    let packaged = || {
        let script = "import pythondata_cpu_picorv32 as p; print(p.data_file('picorv32.v'))";
        answer(Command::new("python3").args(["-I", "-c", script])).filter(|path| path.is_file())
    };
    named_by("LODESTONE_PICORV32").unwrap_or_else(|| {
        cached().or_else(packaged).ok_or_else(|| {
            Error::Tool(
                "`--device picorv32` needs PicoRV32's Verilog. Run `lodestone setup picorv32`, \
                 or set LODESTONE_PICORV32 to a picorv32.v"
                    .into(),
            )
        })
    })
}

/// The path that a command prints.
fn answer(command: &mut Command) -> Option<PathBuf> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| text.trim_end().into())
}

/// Gives the tool's standard output. If it fails, `blame` gets its standard error.
pub(crate) fn run(command: &mut Command, blame: impl FnOnce(&str) -> Error) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Error::Tool(format!(
            "cannot run {}: {error}",
            command.get_program().display()
        ))
    })?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(blame(String::from_utf8_lossy(&output.stderr).trim_end())),
    }
}

/// A folder for a tool's files, which goes when this does.
pub(crate) struct Workshop(tempfile::TempDir);

impl Workshop {
    pub fn new() -> Result<Workshop> {
        let made = tempfile::Builder::new().prefix("lodestone-").tempdir();
        made.map(Workshop)
            .map_err(Error::cannot("write to", &env::temp_dir()))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path().join(name);
        fs::write(&path, contents).map_err(Error::cannot("write", &path))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.path().join(name);
        fs::read(&path).map_err(Error::cannot("read", &path))
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(std::path::absolute(program).unwrap_or(program.into()));
        command.current_dir(self.path());
        command
    }
}
