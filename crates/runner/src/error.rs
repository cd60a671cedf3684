//! Why a job could not be done, and whose fault that is.

use std::fmt::Display;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage or input, which the user can mend.
    #[error("{0}")]
    Input(String),
    /// Lodestone failed, or could not write its results.
    #[error("{0}")]
    Internal(String),
    /// Before there was anything to keep. A search that is cancelled ends normally instead.
    #[error("interrupted while the program was being loaded")]
    Cancelled,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn input(message: impl Display) -> Self {
        Error::Input(message.to_string())
    }

    pub fn internal(message: impl Display) -> Self {
        Error::Internal(message.to_string())
    }

    fn new(is_bad_input: bool, message: impl Display) -> Self {
        match is_bad_input {
            true => Error::input(message),
            false => Error::internal(message),
        }
    }
}

impl From<lodestone_cases::Error> for Error {
    fn from(error: lodestone_cases::Error) -> Self {
        Error::new(error.is_bad_input(), error)
    }
}

impl From<lodestone_search::Error> for Error {
    fn from(error: lodestone_search::Error) -> Self {
        Error::new(error.is_bad_input(), error)
    }
}

impl From<lodestone_frontend::Error> for Error {
    fn from(error: lodestone_frontend::Error) -> Self {
        match error {
            lodestone_frontend::Error::Cancelled => Error::Cancelled,
            _ => Error::new(!error.is_internal(), error),
        }
    }
}

impl From<lodestone_native::Error> for Error {
    fn from(error: lodestone_native::Error) -> Self {
        match error {
            lodestone_native::Error::Frontend(error) => error.into(),
            _ => Error::new(error.is_bad_input(), error),
        }
    }
}
