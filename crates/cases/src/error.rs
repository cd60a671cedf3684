//! Why a file or folder could not be read or written. Each message names the path.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot create the output folder {}: {source}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error(
        "{} has format {format}, and this version of Lodestone reads format {known}: use a newer one",
        path.display()
    )]
    Newer {
        path: PathBuf,
        format: u32,
        known: u32,
    },
    /// The path is readable, but does not hold what it should.
    #[error("{} {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
}

impl Error {
    pub(crate) fn read(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Read {
            path: path.into(),
            source,
        }
    }

    pub(crate) fn write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Write {
            path: path.into(),
            source,
        }
    }

    pub(crate) fn create(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Create {
            path: path.into(),
            source,
        }
    }

    pub(crate) fn invalid(path: &Path, problem: impl Into<String>) -> Self {
        Error::Invalid {
            path: path.into(),
            problem: problem.into(),
        }
    }

    pub fn damaged(path: &Path) -> impl FnOnce(String) -> Self {
        move |cause| Error::invalid(path, format!("is damaged: {cause}"))
    }

    /// Whether the user can mend this by naming another path.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Error::Write { .. })
    }
}
