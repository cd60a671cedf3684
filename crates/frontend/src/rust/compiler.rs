//! Finds rustc and its LLVM, builds our own crate with it, and compiles single files.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{SUPPORT_FOLDER, has_proofs};
use crate::cache::Entry;
use crate::embedded::{RUNTIME_HASH, unpack, unpack_files};
use crate::error::{Error, Result};
use crate::load::{LOWERING_HASH, decode, encode};
use crate::toolchain::{Llvm, Toolchain};

/// For every crate: bitcode with the source's own branches, and all the checks of a debug build.
pub const FLAGS: [&str; 8] = [
    "-Clinker-plugin-lto",
    "-Cembed-bitcode=yes",
    "-Cno-prepopulate-passes",
    "-Copt-level=0",
    "-Ccodegen-units=1",
    "-Cdebuginfo=2",
    "-Cdebug-assertions=on",
    "-Coverflow-checks=on",
];

/// A file does not say which it is written in.
const EDITIONS: [&str; 3] = ["2021", "2024", "2015"];

const LIBRARY: &str = "liblodestone.rlib";
const MACROS: &str = "liblodestone_macros.so";
/// It stands for libFuzzer's own code, which `libfuzzer-sys` would otherwise build.
const NO_FUZZER: &str = "libnofuzzer.a";

/// A tool of the toolchain. As for cargo itself, a variable such as `RUSTC` may name it.
pub fn tool(name: &str, folder: &Path) -> Result<Command> {
    let named = std::env::var_os(name.to_uppercase()).filter(|it| !it.is_empty());
    let named = named.unwrap_or(name.into());
    let path = which::which(&named).map_err(|_| {
        Error::Toolchain(format!(
            "cannot find `{}`, which Rust programs are built with. Install Rust from https://rustup.rs, and put it on \
             the PATH",
            named.display()
        ))
    })?;
    let mut command = Command::new(path);
    // rustup chooses a toolchain by the folder.
    command.current_dir(folder).stdin(Stdio::null());
    Ok(command)
}

fn ask_rustc(toolchain: &Toolchain, folder: &Path, question: &str) -> Result<String> {
    let output = toolchain.run(tool("rustc", folder)?.arg(question), "starting rustc")?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim_end().into()),
        false => Err(Error::Toolchain(format!(
            "rustc does not work. Install a toolchain, with `rustup default stable`:\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        ))),
    }
}

/// The version of the rustc on the path.
pub fn describe_toolchain(toolchain: &Toolchain) -> Result<String> {
    ask_rustc(toolchain, Path::new("."), "--version")
}

/// The libLLVM of the rustc on the path if it is new enough, or else one of another of rustup's toolchains.
pub fn llvm(toolchain: &Toolchain, least_version: u32) -> Option<Llvm> {
    let sysroot = PathBuf::from(ask_rustc(toolchain, Path::new("."), "--print=sysroot").ok()?);
    let entries = |folder: &Path| {
        let mut paths = Vec::from_iter(
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path()),
        );
        paths.sort();
        paths
    };
    let others = sysroot
        .parent()
        .filter(|it| it.ends_with("toolchains"))
        .map(entries);
    let sysroots = [sysroot].into_iter().chain(others.into_iter().flatten());
    sysroots
        .flat_map(|it| entries(&it.join("lib")))
        .find_map(|library| {
            let name = library.file_name()?.to_str()?.strip_prefix("libLLVM.so.")?;
            let version = name.split('.').next()?.parse().ok()?;
            (version >= least_version).then_some(Llvm { library, version })
        })
}

pub struct Compiler<'a> {
    toolchain: &'a Toolchain,
    /// The triple of the machine.
    pub host: String,
    /// It holds our crate as this rustc compiles it, and the script that stands for the linker.
    support: PathBuf,
}

impl<'a> Compiler<'a> {
    /// The rustc that applies in a folder.
    pub fn new(toolchain: &'a Toolchain, folder: &Path) -> Result<Self> {
        let version = ask_rustc(toolchain, folder, "-vV")?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let host = host.ok_or_else(|| {
            Error::Toolchain("`rustc -vV` names no host, so that is not rustc".into())
        })?;
        let built = toolchain.budget().uncharged(|budget| {
            let entry = Entry::new([LOWERING_HASH, RUNTIME_HASH, &version].map(str::as_bytes));
            entry.get_or_make(|| build_support(&toolchain.clone().within(budget), folder))
        })?;
        let [library, macros]: [&[u8]; 2] = decode(&built)?;
        let files = [
            (LIBRARY, library),
            (MACROS, macros),
            (NO_FUZZER, b"!<arch>\n"),
            ("link", include_bytes!("../../runtime/rust/link.sh")),
        ];
        let support = unpack_files(&files, "")?;
        let script = support.join("link");
        fs::set_permissions(&script, Permissions::from_mode(0o755))
            .map_err(Error::cannot("change", &script))?;
        Ok(Compiler {
            toolchain,
            host: host.into(),
            support,
        })
    }

    pub fn support(&self) -> PathBuf {
        self.support.join(LIBRARY)
    }

    pub fn no_fuzzer(&self) -> PathBuf {
        self.support.join(NO_FUZZER)
    }

    /// For the crate that the user names. Any of its functions may be the entry point, so all are compiled.
    pub fn root_flags(&self, has_proofs: bool) -> Vec<OsString> {
        let with_path = |flag: &str, name: &str| {
            OsString::from_iter([flag.as_ref(), self.support.join(name).as_os_str()])
        };
        let mut flags = vec![
            with_path("-Clinker=", "link"),
            with_path("-Ldependency=", ""),
            with_path("--extern=lodestone=", LIBRARY),
        ];
        flags.extend(
            ["-Clink-dead-code", "--cap-lints=allow", "--cfg=lodestone"].map(OsString::from),
        );
        if has_proofs {
            flags.extend([with_path("--extern=kani=", LIBRARY), "--cfg=kani".into()]);
        }
        flags
    }

    /// Gives the file that the linker's script wrote.
    pub fn build_file(&self, source: &Path, scratch: &Path) -> Result<PathBuf> {
        let (output, has_proofs) = (scratch.join("program"), has_proofs(source));
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let attempt = |edition: &str, kind: &str| {
            let mut command = tool("rustc", Path::new("."))?;
            command.args(FLAGS).args(self.root_flags(has_proofs));
            command.args([
                "--edition",
                edition,
                "--crate-type",
                kind,
                "--crate-name",
                &name,
            ]);
            command.arg("-o").arg(&output).arg("--").arg(source);
            let result = self
                .toolchain
                .run(&mut command, &format!("compiling {}", source.display()))?;
            Ok((!result.status.success())
                .then(|| String::from_utf8_lossy(&result.stderr).into_owned()))
        };
        let mut first_complaint = None;
        for edition in EDITIONS {
            let mut complaint = attempt(edition, if has_proofs { "cdylib" } else { "bin" })?;
            // There is no `main`.
            if complaint.as_ref().is_some_and(|it| it.contains("[E0601]")) {
                complaint = attempt(edition, "cdylib")?;
            }
            match complaint {
                Some(complaint) => first_complaint.get_or_insert(complaint),
                None => return Ok(output),
            };
        }
        let said = first_complaint.unwrap_or_default();
        Err(Error::Input(format!(
            "{} does not compile:\n{}",
            source.display(),
            said.trim_end()
        )))
    }
}

/// The contents of `LIBRARY` and `MACROS`, encoded.
fn build_support(toolchain: &Toolchain, folder: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().map_err(Error::cannot("write to", &std::env::temp_dir()))?;
    let sources = unpack("rust/")?.join("rust");
    let build = |source: &str, product: &str, flags: &[&str]| {
        let mut command = tool("rustc", folder)?;
        command
            .args(["--edition=2021", "--cap-lints=allow"])
            .args(flags)
            .arg(sources.join(source));
        command.arg(format!(
            "--remap-path-prefix={}={SUPPORT_FOLDER}",
            sources.display()
        ));
        command
            .arg("--out-dir")
            .arg(scratch.path())
            .arg("-L")
            .arg(scratch.path());
        let output = toolchain.run(&mut command, "building Lodestone's crate")?;
        fs::read(scratch.path().join(product)).map_err(|_| {
            Error::Toolchain(format!(
                "this rustc cannot build Lodestone's crate. If it is too old, `rustup update` gets a recent one. It said:\n{}",
                String::from_utf8_lossy(&output.stderr).trim_end()
            ))
        })
    };
    let macros = build(
        "lodestone_macros.rs",
        MACROS,
        &[
            "--crate-type=proc-macro",
            "--extern=proc_macro",
            "-Cstrip=symbols",
        ],
    )?;
    let flags = [
        &FLAGS[..],
        &["--crate-type=rlib", "--extern=lodestone_macros"],
    ]
    .concat();
    let library = build("lodestone.rs", LIBRARY, &flags)?;
    Ok(encode(&[library, macros].map(serde_bytes::ByteBuf::from)))
}
