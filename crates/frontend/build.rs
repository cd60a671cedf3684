//! Embeds the runtime's sources, and fingerprints the code whose output is cached.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));

    let runtime = root.join("runtime");
    let mut table = String::from("&[\n");
    let mut runtime_hash = blake3::Hasher::new();
    for path in files_under(&runtime)? {
        if path
            .extension()
            .is_some_and(|e| e == "c" || e == "h" || e == "rs" || e == "sh")
        {
            let name = path.strip_prefix(&runtime).expect("it was found there");
            writeln!(table, "({name:?}, include_bytes!({path:?})),").expect("a string grows");
            runtime_hash.update(name.as_os_str().as_encoded_bytes());
            runtime_hash.update(&fs::read(&path)?);
        }
    }
    fs::write(out.join("runtime_files.rs"), table + "]")?;
    println!("cargo:rustc-env=RUNTIME_HASH={}", runtime_hash.finalize());

    // A published crate has no sibling folder, and there the version stands for the IR.
    let mut code_hash = blake3::Hasher::new();
    code_hash.update(env!("CARGO_PKG_VERSION").as_bytes());
    for path in [
        files_under(&root.join("src"))?,
        files_under(&root.join("../ir/src"))?,
    ]
    .concat()
    {
        code_hash.update(&fs::read(path)?);
    }
    println!("cargo:rustc-env=LOWERING_HASH={}", code_hash.finalize());
    Ok(())
}

/// Also asks cargo to watch the folder.
fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        println!("cargo:rerun-if-changed={}", folder.display());
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                files.extend(files_under(&path)?);
            } else {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
