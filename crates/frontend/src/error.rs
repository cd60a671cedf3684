//! Why a program could not be loaded. Every message names the cause and, where there is one, the fix.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// Clang or its libLLVM is missing or unusable.
    #[error("{0}")]
    Toolchain(String),
    /// Something is wrong with what the user gave us.
    #[error("{0}")]
    Input(String),
    /// A child was stopped at the user's limit on time or memory.
    #[error("{0}")]
    Limit(String),
    #[error("interrupted while the program was being loaded")]
    Cancelled,
    #[error("{0}")]
    Internal(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the fault is ours, not that of the input or the installation.
    pub fn is_internal(&self) -> bool {
        matches!(self, Error::Internal(_))
    }

    /// For `map_err`: "cannot read PATH: ...".
    pub(crate) fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::Input(format!("cannot {verb} {}: {error}", path.display()))
    }
}
