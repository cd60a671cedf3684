//! Why nothing could be replayed. A test that ends otherwise than recorded is no error.

use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user can mend, such as a tool that is missing.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Internal(String),
    #[error(transparent)]
    Folder(#[from] lodestone_cases::Error),
    #[error(transparent)]
    Frontend(#[from] lodestone_frontend::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn input(message: impl Display) -> Self {
        Error::Input(message.to_string())
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Error::Internal(message.to_string())
    }

    pub fn is_bad_input(&self) -> bool {
        match self {
            Error::Input(_) => true,
            Error::Internal(_) => false,
            Error::Folder(error) => error.is_bad_input(),
            Error::Frontend(error) => !error.is_internal(),
        }
    }
}

/// For `map_err` on work in the temporary folder: "cannot ACTION in /tmp: ...".
pub fn cannot<E: Display>(action: &str) -> impl Fn(E) -> Error {
    move |error| {
        let folder = std::env::temp_dir();
        Error::internal(format!("cannot {action} in {}: {error}", folder.display()))
    }
}
