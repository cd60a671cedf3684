//! The device's C library: the engine's own, with `runtime/` in the place of its built-ins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lodestone_frontend::{CacheEntry, Toolchain, runtime_dir, unpack_files};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::tools;

macro_rules! embed {
    ($($name:literal),*) => { &[$(($name, include_bytes!(concat!("../../runtime/", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = embed![
    "board/board.h",
    "concrete.h",
    "include/alloca.h",
    "include/getopt.h",
    "include/inttypes.h",
    "include/malloc.h",
    "include/math.h",
    "include/memory.h",
    "include/setjmp.h",
    "include/signal.h",
    "include/strings.h",
    "include/time.h",
    "src/advice.c",
    "src/bulk.c",
    "src/heap.c",
    "src/machine.S",
    "src/maths.c",
    "src/start.c"
];

/// The engine's files that have no use on a device.
const LEFT_OUT: [&str; 8] = [
    "start/start.c",
    "start/unwind.c",
    "support/cxx.c",
    "support/rust.c",
    "threads/interrupts.c",
    "start/arguments.c",
    "support/musl.c",
    "support/sanitizer.c",
];

pub const TARGET: [&str; 3] = [
    "--target=riscv32-unknown-elf",
    "-march=rv32im",
    "-mabi=ilp32",
];

/// Calls stay calls, so that each has its return.
pub const OPTIONS: [&str; 8] = [
    "-c",
    "-Os",
    "-std=gnu11",
    "-ffreestanding",
    "-nostdlibinc",
    "-fno-optimize-sibling-calls",
    "-ffunction-sections",
    "-fdata-sections",
];

/// The folders with the headers of the device's C library.
pub fn include_dirs() -> Result<[PathBuf; 3]> {
    let (shared, own) = (runtime_dir()?, unpack_files(FILES, "")?);
    Ok([
        shared.join("headers"),
        shared.join("include"),
        own.join("include"),
    ])
}

/// The object files.
pub fn objects(toolchain: &Toolchain) -> Result<Vec<Vec<u8>>> {
    // These folders are named after their contents.
    let (shared, own) = (runtime_dir()?, unpack_files(FILES, "")?);
    let version = |folder: &Path| folder.file_name().unwrap_or_default().to_owned();
    let key = format!(
        "{} {:?} {:?} {TARGET:?} {OPTIONS:?} {LEFT_OUT:?}",
        toolchain.fingerprint(),
        version(&shared),
        version(&own)
    );
    let encoded = CacheEntry::new([key.as_bytes()]).get_or_make_once(|| {
        let objects = compile(toolchain, &shared, &own)?;
        Ok(postcard::to_stdvec(&objects).expect("plain data can be written to memory"))
    })?;
    postcard::from_bytes(&encoded)
        .map_err(|error| Error::Internal(format!("cannot decode the device's C library: {error}")))
}

fn compile(toolchain: &Toolchain, shared: &Path, own: &Path) -> Result<Vec<Vec<u8>>> {
    let mut sources = files_in(&own.join("src"))?;
    for topic in files_in(&shared.join("src"))? {
        sources.extend(files_in(&topic)?);
    }
    sources.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "c" || extension == "S")
            && !LEFT_OUT.iter().any(|name| path.ends_with(name))
    });
    let includes = include_dirs()?;
    let compile_one = |source: &PathBuf| {
        let mut command = Command::new(toolchain.clang());
        command
            .args(TARGET)
            .args(OPTIONS)
            .args(["-w", "-o", "-"])
            .arg(source);
        for folder in &includes[..2] {
            command.arg("-I").arg(folder);
        }
        if source.starts_with(shared) {
            command.arg("-include").arg(own.join("concrete.h"));
        } else {
            command
                .arg("-I")
                .arg(&includes[2])
                .arg("-I")
                .arg(own.join("board"));
        }
        tools::run(&mut command, |said| {
            Error::Internal(format!("the device's C library does not compile:\n{said}"))
        })
    };
    sources.par_iter().map(compile_one).collect()
}

/// Sorted, so that the firmware is the same on every machine.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths =
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(Error::cannot("read", folder))?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use object::{Object, ObjectSymbol};

    use super::*;

    /// The linker would say so only for a program that calls the function in question.
    #[test]
    fn the_library_asks_nothing_of_the_engine() {
        let (mut defined, mut wanted) = (BTreeSet::new(), BTreeSet::new());
        for bytes in objects(&Toolchain::find(None).unwrap()).unwrap() {
            for symbol in object::File::parse(&*bytes).unwrap().symbols() {
                let names = match symbol.is_undefined() {
                    true => &mut wanted,
                    false => &mut defined,
                };
                names.insert(symbol.name().unwrap().to_owned());
            }
        }
        // The linker's script gives these, which mark the parts of memory.
        let is_address = |name: &str| {
            ["_start", "_end", "_image", "_top"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        let missing: Vec<_> = (wanted.difference(&defined))
            .filter(|name| name.starts_with("__lodestone_") && !is_address(name))
            .collect();
        assert_eq!(missing, [""; 0]);
    }
}
