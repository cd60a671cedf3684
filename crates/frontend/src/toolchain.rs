//! Finds clang and the libLLVM that belongs to it, without running clang where the layout of the
//! installation tells enough.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use rustix::process::Pid;

use crate::budget::Budget;
use crate::error::{Error, Result};
use crate::input::bitcode;
use crate::isolate::{contents, file_in_memory};
use crate::rust;

const OLDEST: u32 = 14;
const HOW_TO_INSTALL: &str = "Install one (on Debian or Ubuntu: `sudo apt-get install clang-19`), \
                              or name one with --clang or LODESTONE_CLANG";

#[derive(Clone, Debug)]
pub(crate) struct Llvm {
    pub library: PathBuf,
    pub version: u32,
}

#[derive(Clone, Debug)]
pub struct Toolchain {
    clang: PathBuf,
    version: u32,
    /// Clang's own headers and libraries: `PREFIX/lib/clang/VERSION`.
    resources: PathBuf,
    /// A newer libLLVM than clang's, for bitcode that needs it.
    other_llvm: Option<Llvm>,
    /// Of every child that is started for it.
    budget: Budget,
}

impl Toolchain {
    /// The given clang, else `$LODESTONE_CLANG`, else `clang` or the newest `clang-NN` on the path.
    pub fn find(clang: Option<&Path>) -> Result<Toolchain> {
        let from_environment = env::var_os("LODESTONE_CLANG").filter(|name| !name.is_empty());
        if let Some(name) = clang.or(from_environment.as_deref().map(Path::new)) {
            let clang = which::which(name).map_err(|_| {
                let name = name.display();
                Error::Toolchain(format!("cannot find the clang `{name}`. {HOW_TO_INSTALL}"))
            })?;
            return Toolchain::examine(clang);
        }
        match which::which("clang").map(Toolchain::examine) {
            Ok(Ok(toolchain)) => Ok(toolchain),
            Ok(Err(unusable)) => Toolchain::newest().ok_or(unusable),
            Err(_) => Toolchain::newest().ok_or_else(|| {
                Error::Toolchain(format!("cannot find clang on the PATH. {HOW_TO_INSTALL}"))
            }),
        }
    }

    /// The same toolchain, whose children are stopped when the budget ends.
    #[must_use]
    pub fn within(self, budget: Budget) -> Toolchain {
        Toolchain { budget, ..self }
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn clang(&self) -> &Path {
        &self.clang
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    /// Where clang keeps its own headers and the sanitizers' libraries.
    pub fn resource_dir(&self) -> &Path {
        &self.resources
    }

    /// This toolchain if it can read the bitcode, else one with a newer clang or with the LLVM of Rust.
    pub fn for_bitcode(&self, bitcode: &[u8]) -> Result<Toolchain> {
        self.able_to_read("the bitcode", bitcode)
    }

    pub(crate) fn able_to_read(&self, name: &str, bitcode: &[u8]) -> Result<Toolchain> {
        let needed = bitcode::llvm_version(bitcode).unwrap_or(0);
        if needed
            <= self
                .other_llvm
                .as_ref()
                .map_or(self.version, |it| it.version)
        {
            return Ok(self.clone());
        }
        let newer = Toolchain::newest().filter(|newest| newest.version >= needed);
        let newer = newer.map(|newer| newer.within(self.budget.clone()));
        let of_rust = || {
            Some(Toolchain {
                other_llvm: Some(rust::llvm(self, needed)?),
                ..self.clone()
            })
        };
        newer.or_else(of_rust).ok_or_else(|| {
            Error::Toolchain(format!(
                "{name} was written by LLVM {needed}, which clang {} cannot read. Name clang \
                 {needed} or newer with --clang or LODESTONE_CLANG, put the rustc that made it on the PATH, or compile it \
                 again with {}",
                self.version,
                self.clang.display()
            ))
        })
    }

    /// Whether clang itself can compile the bitcode that this toolchain was chosen for.
    pub(crate) fn has_own_llvm(&self) -> bool {
        self.other_llvm.is_none()
    }

    /// The path of this clang's libLLVM, after making sure that it loads.
    pub fn loadable_library(&self) -> Result<PathBuf> {
        crate::isolate::with_llvm(self, |_| Ok(()))?;
        self.library()
    }

    pub(crate) fn library(&self) -> Result<PathBuf> {
        if let Some(other) = &self.other_llvm {
            return Ok(other.library.clone());
        }
        let version = self.version;
        let names = [
            format!("libLLVM-{version}.so"),
            format!("libLLVM-{version}.so.1"),
            format!("libLLVM.so.{version}.1"),
            format!("libLLVM.so.{version}.0"),
            format!("libLLVM.so.{version}"),
            "libLLVM.dylib".to_owned(),
        ];
        let beside = self.resources.ancestors().nth(2).unwrap_or(Path::new("/"));
        let folders = [
            beside.to_owned(),
            beside.with_file_name("lib64"),
            format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into(),
            "/usr/lib64".into(),
            "/usr/lib".into(),
        ];
        let mut candidates = folders
            .iter()
            .flat_map(|f| names.iter().map(|name| f.join(name)));
        candidates.find(|path| path.is_file()).ok_or_else(|| {
            Error::Toolchain(format!(
                "{} has no shared libLLVM in {}. Install it (on Debian or Ubuntu: `sudo apt-get \
                 install libllvm{version}`), or name another clang with --clang or LODESTONE_CLANG",
                self.clang.display(),
                beside.display()
            ))
        })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.clang);
        command.stdin(Stdio::null());
        command
    }

    /// Runs clang or another tool within the budget. `task` completes "while".
    pub fn run(&self, command: &mut Command, task: &str) -> Result<Output> {
        self.budget.check(task)?;
        tracing::debug!(?command, "starting a tool");
        // With files, nothing has to be read while it runs.
        let program = command.get_program().display().to_string();
        let cannot_run = |error| Error::Toolchain(format!("cannot run {program}: {error}"));
        let mut start = || {
            let (stdout, stderr) = (file_in_memory()?, file_in_memory()?);
            command
                .stdout(stdout.try_clone()?)
                .stderr(stderr.try_clone()?);
            Ok((command.spawn()?, stdout, stderr))
        };
        let (mut child, stdout, stderr) = start().map_err(cannot_run)?;
        let verdict = self.budget.supervise(Pid::from_child(&child), task);
        let output = child.wait().and_then(|status| {
            Ok(Output {
                status,
                stdout: contents(stdout)?,
                stderr: contents(stderr)?,
            })
        });
        verdict.and(output.map_err(cannot_run))
    }

    pub(crate) fn cannot_run(&self, error: std::io::Error) -> Error {
        Error::Toolchain(format!("cannot run {}: {error}", self.clang.display()))
    }

    /// Changes whenever another compiler takes this one's place.
    pub fn fingerprint(&self) -> String {
        let resources = self.resources.display();
        format!("{resources} {}", crate::cache::stamp(&self.clang))
    }

    fn newest() -> Option<Toolchain> {
        let path = env::var_os("PATH")?;
        let mut numbered: Vec<(u32, PathBuf)> = env::split_paths(&path)
            .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten())
            .filter_map(|entry| {
                let version = entry.file_name().to_str()?.strip_prefix("clang-")?.parse();
                Some((version.ok()?, entry.path()))
            })
            .collect();
        numbered.sort_by_key(|(version, _)| std::cmp::Reverse(*version));
        numbered
            .into_iter()
            .find_map(|(_, clang)| Toolchain::examine(clang).ok())
    }

    fn examine(clang: PathBuf) -> Result<Toolchain> {
        let name = clang.display();
        let resources = resources_by_layout(&clang).or_else(|| resources_by_asking(&clang));
        let found = resources.and_then(|folder| Some((major_version(&folder)?, folder)));
        match found {
            None => Err(Error::Toolchain(format!(
                "{name} is not clang. {HOW_TO_INSTALL}"
            ))),
            Some((version, _)) if version < OLDEST => Err(Error::Toolchain(format!(
                "{name} is clang {version}, but clang {OLDEST} or newer is needed. {HOW_TO_INSTALL}"
            ))),
            Some((version, resources)) => Ok(Toolchain {
                clang,
                version,
                resources,
                other_llvm: None,
                budget: Budget::default(),
            }),
        }
    }
}

fn major_version(resources: &Path) -> Option<u32> {
    resources
        .file_name()?
        .to_str()?
        .split('.')
        .next()?
        .parse()
        .ok()
}

/// Trusts only an installation with a single version in it, and a binary and not a wrapper script.
fn resources_by_layout(clang: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(clang).ok()?;
    let name = real.file_name()?.to_str()?.strip_prefix("clang")?;
    let plain_name = name.chars().all(|c| c == '-' || c.is_ascii_digit());
    let mut versions = fs::read_dir(real.ancestors().nth(2)?.join("lib/clang")).ok()?;
    let only = versions.next()?.ok()?.path();
    let binary = real.metadata().ok()?.len() > 16 << 10;
    (plain_name && binary && versions.next().is_none()).then_some(only)
}

fn resources_by_asking(clang: &Path) -> Option<PathBuf> {
    let mut command = Command::new(clang);
    let output = command
        .arg("-print-resource-dir")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let answer = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| answer.trim_end().into())
}
