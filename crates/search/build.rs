//! Fingerprints the code that gives decision traces their meaning.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let mut hasher = blake3::Hasher::new();
    // A published crate has no sibling folders, and there the version stands for them.
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    for folder in ["search", "merge", "exec", "solver", "ir"]
        .map(|name| root.join("..").join(name).join("src"))
    {
        if folder.is_dir() {
            println!("cargo:rerun-if-changed={}", folder.display());
            hash_sources(&folder, &mut hasher)?;
        }
    }
    println!("cargo:rustc-env=ENGINE_HASH={}", hasher.finalize());
    Ok(())
}

fn hash_sources(folder: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for path in entries.iter().map(fs::DirEntry::path) {
        if path.is_dir() {
            hash_sources(&path, hasher)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            hasher.update(&fs::read(path)?);
        }
    }
    Ok(())
}
