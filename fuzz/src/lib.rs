//! What the targets share. Each gives its input to a parser as a file, and uses what comes back.

use std::path::PathBuf;

/// Writes a file in the folder that `scripts/fuzz` made for this process.
pub fn file(name: &str, contents: &[u8]) -> PathBuf {
    let folder = std::env::var_os("LODESTONE_FUZZ_FOLDER").expect("scripts/fuzz sets it");
    let path = PathBuf::from(folder).join(name);
    std::fs::write(&path, contents).expect("the folder is writable");
    path
}

/// The bytes with their checksum put right, since no mutation would get past it.
pub fn resealed(bytes: &[u8]) -> Vec<u8> {
    let reseal = || {
        let (heading, rest) = bytes.split_at(1 + bytes.iter().position(|&byte| byte == b'\n')?);
        let (format, rest) = rest.split_first_chunk()?;
        let (_, contents) = rest.split_first_chunk::<32>()?;
        let format = u32::from_le_bytes(*format);
        let preface = lodestone_files::envelope::preface(heading, format, contents);
        Some([&preface, contents].concat())
    };
    reseal().unwrap_or_else(|| bytes.into())
}
