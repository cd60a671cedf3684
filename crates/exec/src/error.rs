//! Why a program cannot be started.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the global variable `{name}` of {size} bytes does not fit in the program's memory")]
    GlobalTooLarge { name: String, size: u64 },
    #[error("the program's arguments do not fit in its memory")]
    ArgumentsTooLarge,
    #[error("the C runtime's start-up code is missing")]
    NoStart,
}
