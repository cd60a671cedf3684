//! The files under `runtime/`, which are embedded in the binary and written out for the compilers.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::cache;
use crate::error::{Error, Result};

pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));
pub const RUNTIME_HASH: &str = env!("RUNTIME_HASH");

/// The folder that holds `klee/klee.h` and `lodestone.h`.
pub fn include_dir() -> Result<PathBuf> {
    unpack("include/").map(|folder| folder.join("include"))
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
