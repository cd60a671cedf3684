//! Where in the source an instruction came from.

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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: FileId,
    pub line: u32,
    /// Counted from one; zero when unknown.
    pub column: u32,
    /// For inlined code: the function that it was written in, and the call that it replaced.
    pub inlined: Option<(String, LocationId)>,
}
