//! A file that takes its name only when it is whole, so that a failure leaves the old one as it was.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

pub struct Output {
    path: PathBuf,
    writer: BufWriter<File>,
    /// Absent for a link, a pipe or a device such as `/dev/stdout`, which is written in place.
    draft: Option<TempPath>,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        let (file, draft) = if path.symlink_metadata().is_ok_and(|file| !file.is_file()) {
            (File::create(path).map_err(Error::write(path))?, None)
        } else {
            let folder = path.parent().unwrap_or(path);
            let draft = (tempfile::Builder::new().permissions(Permissions::from_mode(0o666)))
                .tempfile_in(folder)
                .map_err(|error| Error::write(path)(error.kind().into()))?;
            let (file, draft) = draft.into_parts();
            (file, Some(draft))
        };
        Ok(Output {
            path: path.into(),
            writer: BufWriter::new(file),
            draft,
        })
    }

    pub fn print(&mut self, text: std::fmt::Arguments) -> Result<()> {
        self.writer
            .write_fmt(text)
            .map_err(Error::write(&self.path))
    }

    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().map_err(Error::write(&self.path))?;
        let persisted = self.draft.map_or(Ok(()), |draft| draft.persist(&self.path));
        persisted.map_err(|error| Error::write(&self.path)(error.error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
