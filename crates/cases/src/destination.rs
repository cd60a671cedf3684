//! Where a new output folder goes. No earlier result is overwritten.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;

#[derive(Clone, Debug)]
pub enum Destination {
    /// A folder that is new or empty.
    Named(PathBuf),
    /// This prefix, followed by the first number that is free.
    Numbered(PathBuf),
}

impl Destination {
    /// Fails if the folder is in use, and creates nothing.
    pub fn check(&self) -> Result<(), Error> {
        let Destination::Named(path) = self else {
            return Ok(());
        };
        match fs::read_dir(path).map(|mut entries| entries.next()) {
            Ok(None) => Ok(()),
            Ok(Some(_)) => Err(in_use(path)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(Error::create(path)(error)),
        }
    }

    pub(crate) fn create(&self) -> Result<PathBuf, Error> {
        self.check()?;
        match self {
            Destination::Named(path) => {
                fs::create_dir_all(path).map_err(Error::create(path))?;
                Ok(path.clone())
            }
            Destination::Numbered(prefix) => {
                let mut number = 0u64;
                loop {
                    let mut path = prefix.clone();
                    path.as_mut_os_string().push(number.to_string());
                    match fs::create_dir(&path) {
                        Ok(()) => return Ok(path),
                        Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                        Err(error) => return Err(Error::create(&path)(error)),
                    }
                }
            }
        }
    }
}

pub(crate) fn in_use(path: &Path) -> Error {
    Error::invalid(
        path,
        "is not empty, and earlier results are never overwritten: name another output folder",
    )
}
