//! Why a recording, a model or a path could not be used. Each message names the cause.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    /// The file is readable, but does not hold what it should.
    #[error("{} {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
    /// The recordings are sound, but no model can be learnt from them.
    #[error("{0}")]
    Untrainable(String),
}

impl Error {
    pub fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Read {
            path: path.into(),
            source,
        }
    }

    pub fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Write {
            path: path.into(),
            source,
        }
    }

    pub fn invalid(path: &Path, problem: impl Into<String>) -> Self {
        Error::Invalid {
            path: path.into(),
            problem: problem.into(),
        }
    }

    /// Whether the user can mend this by naming other files.
    pub fn is_bad_input(&self) -> bool {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
        match self {
            Error::Write { source, .. } => matches!(
                source.kind(),
                NotFound | PermissionDenied | IsADirectory | NotADirectory
            ),
            _ => true,
        }
    }
}
