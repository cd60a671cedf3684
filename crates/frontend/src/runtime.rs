//! The libraries behind the user's program: our C runtime, musl and libstdc++.

use std::env;
use std::path::PathBuf;

use lodestone_ir::{Owner, Target};
use rayon::prelude::*;

use crate::cache::{self, Entry};
use crate::embedded::{FILES, RUNTIME_HASH, runtime_dir};
use crate::error::{Error, Result};
use crate::input::combine::Recipe;
use crate::input::{self, Object, Part};
use crate::load::{LOWERING_HASH, lower_objects};
use crate::toolchain::Toolchain;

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
    let folder = runtime_dir()?;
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
