//! Why firmware could not be built or started. What it does once it runs is an `Ending`.

use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A tool is missing or unusable.
    #[error("{0}")]
    Tool(String),
    /// Something is wrong with what the user gave us.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Frontend(#[from] lodestone_frontend::Error),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether the fault is ours, not that of the input or the installation.
    pub fn is_internal(&self) -> bool {
        match self {
            Error::Tool(_) | Error::Input(_) => false,
            Error::Internal(_) => true,
            Error::Frontend(error) => error.is_internal(),
        }
    }

    /// For `map_err`: "cannot read PATH: ...".
    pub(crate) fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |error| Error::Input(format!("cannot {verb} {}: {error}", path.display()))
    }
}

/// So that our work can fill an entry of the front end's cache.
impl From<Error> for lodestone_frontend::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Tool(message) => Self::Toolchain(message),
            Error::Input(message) => Self::Input(message),
            Error::Internal(message) => Self::Internal(message),
            Error::Frontend(error) => error,
        }
    }
}
