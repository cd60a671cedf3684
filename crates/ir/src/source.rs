//! Where in the source an instruction came from.

use std::path::{Component, Path, PathBuf};

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId(u32);
entity_impl!(FileId, "file");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LocationId(u32);
entity_impl!(LocationId, "loc");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceMap {
    pub files: PrimaryMap<FileId, SourceFile>,
    pub locations: PrimaryMap<LocationId, Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceFile {
    /// The path as the compiler was given it.
    pub name: String,
    /// The compiler's working directory, against which a relative `name` is resolved.
    pub directory: String,
}

/// A header that two files include has a name from each, and this is the same for both.
pub fn source_path(directory: &str, name: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in Path::new(directory).join(name).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
            other => path.push(other),
        }
    }
    path
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    /// Counted from one; zero when unknown.
    pub column: u32,
    /// For inlined code: the function that it was written in, and the call that it replaced.
    pub inlined: Option<(String, LocationId)>,
}
