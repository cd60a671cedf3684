//! Why a run could not be made.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the global variable `{name}` of {size} bytes does not fit in memory; an object may have 1 GiB at most"
    )]
    GlobalTooLarge { name: String, size: u64 },
    #[error("the program's arguments do not fit in its memory")]
    ArgumentsTooLarge,
    #[error("the program defines no functions")]
    NoFunctions,
    #[error("the program defines no function `{0}`")]
    NoSuchFunction(String),
    #[error("the C runtime's start-up code is missing")]
    NoStart,
    #[error("the checker refused a merge: {0}")]
    WrongMerge(String),
    #[error("cannot start a worker: {0}")]
    Thread(std::io::Error),
}

impl Error {
    /// Whether the user's program or options are the cause, rather than a failure of ours.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Error::GlobalTooLarge { .. }
                | Error::ArgumentsTooLarge
                | Error::NoFunctions
                | Error::NoSuchFunction(_)
        )
    }
}
