//! The libraries behind the user's program: our C runtime, whose sources are embedded, musl and
//! libstdc++.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use lodestone_ir::{Owner, Target};
use rayon::prelude::*;

use crate::cache::{self, Entry};
use crate::error::{Error, Result};
use crate::input::combine::Recipe;
use crate::input::{self, Object, Part};
use crate::load::{LOWERING_HASH, lower_objects};
use crate::toolchain::Toolchain;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));
pub const RUNTIME_HASH: &str = env!("RUNTIME_HASH");

const FLAGS: &[&str] = &[
    "-c",
    "-emit-llvm",
    "-O0",
    "-g",
    "-w",
    "-std=gnu11",
    "-fno-builtin",
    "-ffreestanding",
    "-fno-stack-protector",
    "-nostdlibinc",
    "-Iheaders",
    "-Iinclude",
    "-o",
    "-",
];

/// The folder that holds `klee/klee.h` and `lodestone.h`.
pub fn include_dir() -> Result<PathBuf> {
    unpack("include/").map(|folder| folder.join("include"))
}

/// A library that a script builds from its own source, as an archive of bitcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Archive {
    Musl,
    Libstdcxx,
}

impl Archive {
    pub fn name(self) -> &'static str {
        match self {
            Archive::Musl => "musl",
            Archive::Libstdcxx => "libstdc++",
        }
    }

    /// Its file for programs of an architecture, such as `x86_64`.
    pub fn installed(self, architecture: &str) -> Option<PathBuf> {
        let (variable, file) = match self {
            Archive::Musl => ("LODESTONE_MUSL", "libc.a"),
            Archive::Libstdcxx => ("LODESTONE_LIBSTDCXX", "libstdc++.a"),
        };
        let named = env::var_os(variable).filter(|path| !path.is_empty());
        let cached = || {
            Some(
                cache::root()?
                    .join(self.name())
                    .join(architecture)
                    .join(file),
            )
        };
        named
            .map(PathBuf::from)
            .or_else(cached)
            .filter(|path| path.is_file())
    }
}

/// The folder that holds the C runtime's `src`, `headers` and `include`.
pub fn runtime_dir() -> Result<PathBuf> {
    unpack("")
}

pub fn unpack(prefix: &str) -> Result<PathBuf> {
    unpack_files(FILES, prefix)
}

/// Writes out the files whose names start with `prefix`, and repairs any that were changed. The
/// folder's name changes with their contents.
pub fn unpack_files(all: &[(&str, &[u8])], prefix: &str) -> Result<PathBuf> {
    let files = || all.iter().filter(|(name, _)| name.starts_with(prefix));
    let mut hasher = blake3::Hasher::new();
    for (name, contents) in files() {
        hasher.update(name.as_bytes()).update(contents);
    }
    let version = &hasher.finalize().to_hex()[..16];
    let write_all = |root: &Path| {
        let folder = root.join("sources").join(version);
        files().try_for_each(|(name, contents)| restore(&folder.join(name), contents))?;
        Ok(folder)
    };
    if let Some(Ok(folder)) = cache::root().map(|root| write_all(&root)) {
        return Ok(folder);
    }
    let temporary = env::temp_dir();
    private_folder_in(&temporary)
        .and_then(|folder| write_all(&folder))
        .map_err(Error::cannot("write to the cache, nor to", &temporary))
}

/// The same folder on every run, unless someone else could have prepared it.
fn private_folder_in(shared: &Path) -> io::Result<PathBuf> {
    let fresh = tempfile::Builder::new()
        .prefix("lodestone-")
        .tempdir_in(shared)?;
    let user = fresh.path().metadata()?.uid();
    let usual = shared.join(format!("lodestone-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&usual);
    let is_ours =
        |found: fs::Metadata| found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    Ok(if usual.symlink_metadata().is_ok_and(is_ours) {
        usual
    } else {
        fresh.keep()
    })
}

fn restore(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    lodestone_files::write_whole(path, contents)
}

/// Gives a library's unit from the cache, or else builds it, which is charged to no limit.
fn library_unit(
    toolchain: &Toolchain,
    key: &[&str],
    announce: impl FnOnce(),
    build: impl FnOnce(&Toolchain) -> Result<Vec<u8>> + Send,
) -> Result<Vec<u8>> {
    let entry = Entry::new(key.iter().map(|part| part.as_bytes()));
    if let Some(unit) = entry.read() {
        return Ok(unit);
    }
    announce();
    toolchain.budget().uncharged(|budget| {
        let toolchain = toolchain.clone().within(budget);
        entry.get_or_make_once_unless(&toolchain.budget().cancel, || build(&toolchain))
    })
}

/// The encoded unit of the runtime.
pub fn runtime_unit(
    toolchain: &Toolchain,
    target: &Target,
    announce: &dyn Fn(&str),
) -> Result<Vec<u8>> {
    let clang = toolchain.fingerprint();
    let key = [LOWERING_HASH, RUNTIME_HASH, &clang, &target.triple];
    let announce = || announce(&format!("Lodestone's C library for {}", target.triple));
    library_unit(toolchain, &key, announce, |toolchain| {
        let objects = compile_runtime(toolchain, target)?;
        let lowered = lower_objects(toolchain, &objects, Recipe::default(), Owner::Runtime);
        lowered
            .map(|lowered| lowered.unit)
            .map_err(|error| match error {
                Error::Input(cause) => Error::Internal(format!("the C runtime is broken: {cause}")),
                other => other,
            })
    })
}

fn compile_runtime(toolchain: &Toolchain, target: &Target) -> Result<Vec<Object>> {
    let folder = unpack("")?;
    let (units, headers): (Vec<_>, Vec<_>) = FILES
        .iter()
        .partition(|(name, _)| name.starts_with("src/") && name.ends_with(".c"));
    let setting = format!("{} {} {FLAGS:?}", toolchain.fingerprint(), target.triple);
    let mut shared = blake3::Hasher::new();
    for &(name, contents) in headers {
        shared.update(str::as_bytes(name)).update(contents);
    }
    let shared = shared.update(setting.as_bytes()).finalize();
    let compile_unit = |&&(name, source): &&(&str, &[u8])| {
        let bitcode =
            Entry::new([shared.as_bytes(), name.as_bytes(), source]).get_or_make(|| {
                let mut command = toolchain.command();
                command.current_dir(&folder).args(FLAGS).arg(name);
                command.arg(format!("--target={}", target.triple));
                let output = toolchain.run(&mut command, "building the C library")?;
                if output.status.success() {
                    return Ok(output.stdout);
                }
                let said = String::from_utf8_lossy(&output.stderr);
                let triple = &target.triple;
                Err(Error::Internal(format!(
                    "the C runtime does not compile for {triple}:\n{said}"
                )))
            })?;
        Ok(Object::required(
            name.to_owned(),
            vec![Part::plain(bitcode)],
        ))
    };
    units.par_iter().map(compile_unit).collect()
}

/// The encoded unit of a whole archive. A program can do without musl, whose functions are then unknown.
pub fn archive_unit(
    toolchain: &Toolchain,
    archive: Archive,
    target: &Target,
    announce: &dyn Fn(&str),
) -> Result<Option<Vec<u8>>> {
    let architecture = input::architecture(&target.triple);
    let path = match archive.installed(architecture) {
        Some(path) => path,
        None if archive == Archive::Libstdcxx && architecture == env::consts::ARCH => {
            return Err(Error::Toolchain(
                "the program needs the C++ library, which is not installed. Build it once, with \
                 `lodestone setup cxx`"
                    .into(),
            ));
        }
        None => return Ok(None),
    };
    let (stamp, announce) = (cache::stamp(&path), || announce(archive.name()));
    let unit = library_unit(toolchain, &[LOWERING_HASH, &stamp], announce, |toolchain| {
        let objects = input::read_binary(&path, &mut Vec::new())?;
        Ok(lower_objects(toolchain, &objects, Recipe::default(), Owner::Runtime)?.unit)
    });
    unit.map(Some)
}
