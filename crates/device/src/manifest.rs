//! The JSON file that describes a folder from `trace firmware`.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The format is checked first, since another one may have other fields.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &[u8], expected: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_slice(text).map_err(|error| damaged(path, error))?;
    if format != expected {
        return Err(Error::Input(format!(
            "{} has format {format}, and this Lodestone reads format {expected}",
            path.display()
        )));
    }
    serde_json::from_slice(text).map_err(|error| damaged(path, error))
}

pub fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::Input(format!("{} is cut off or damaged: {cause}", path.display()))
}
