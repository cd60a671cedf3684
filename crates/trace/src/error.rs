//! Why a pipeline could not do its job.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong with what the user gave us.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Device(#[from] lodestone_device::Error),
    #[error(transparent)]
    Signal(#[from] lodestone_signal::Error),
}

impl Error {
    pub fn input(message: impl Display) -> Self {
        Error::Input(message.to_string())
    }

    /// Whether the user can mend this by asking for something else.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Error::Input(_) => true,
            Error::Device(error) => !error.is_internal(),
            Error::Signal(error) => error.is_bad_input(),
        }
    }
}
