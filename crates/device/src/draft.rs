//! A folder that gets its files only when they are all written, so that a failure never blocks a retry.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use lodestone_files::DRAFT_PREFIX;

use crate::error::{Error, Result};

pub struct DraftFolder {
    files: tempfile::TempDir,
    destination: PathBuf,
}

impl DraftFolder {
    /// Refuses a folder that holds anything, so that the work need not be done first.
    pub fn check_destination(folder: &Path) -> Result<()> {
        let is_draft = |entry: io::Result<fs::DirEntry>| {
            entry.is_ok_and(|entry| {
                entry
                    .file_name()
                    .to_string_lossy()
                    .starts_with(DRAFT_PREFIX)
            })
        };
        match fs::read_dir(folder).map(|mut entries| entries.all(is_draft)) {
            Ok(false) => Err(Error::Input(format!(
                "{} is not empty, and nothing in it is replaced. Choose a new folder",
                folder.display()
            ))),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::cannot("write to", folder)(error))
            }
            _ => Ok(()),
        }
    }

    pub fn new(folder: &Path) -> Result<DraftFolder> {
        DraftFolder::check_destination(folder)?;
        let files = fs::create_dir_all(folder)
            .and_then(|()| {
                tempfile::Builder::new()
                    .prefix(DRAFT_PREFIX)
                    .tempdir_in(folder)
            })
            .map_err(Error::cannot("write to", folder))?;
        Ok(DraftFolder {
            files,
            destination: folder.into(),
        })
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// An error names the file where it was meant to be.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::write(self.path().join(name), bytes)
            .map_err(Error::cannot("write", &self.destination.join(name)))
    }

    pub fn finish(self) -> Result<()> {
        let moved = fs::read_dir(self.path()).and_then(|mut entries| {
            entries.try_for_each(|entry| {
                let entry = entry?;
                fs::rename(entry.path(), self.destination.join(entry.file_name()))
            })
        });
        moved.map_err(Error::cannot("write to", &self.destination))
    }
}
