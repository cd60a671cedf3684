//! A file that takes its name only when it is whole, so that a failure leaves the old one as it was.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use lodestone_files::Draft;

use crate::{Error, Result};

pub struct Output {
    path: PathBuf,
    writer: BufWriter<Sink>,
}

enum Sink {
    Draft(Draft),
    /// A link, a pipe or a device such as `/dev/stdout`, which is written in place.
    Special(File),
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        let sink = match path.symlink_metadata() {
            Ok(file) if !file.is_file() => File::create(path).map(Sink::Special),
            _ => Draft::beside(path).map(Sink::Draft),
        };
        Ok(Output {
            path: path.into(),
            writer: BufWriter::new(sink.map_err(Error::write(path))?),
        })
    }

    pub fn print(&mut self, text: std::fmt::Arguments) -> Result<()> {
        self.writer
            .write_fmt(text)
            .map_err(Error::write(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        match self.writer.into_inner() {
            Ok(Sink::Draft(draft)) => draft.finish(),
            Ok(Sink::Special(_)) => Ok(()),
            Err(error) => Err(error.into_error()),
        }
        .map_err(Error::write(&self.path))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::Draft(draft) => draft.write(bytes),
            Sink::Special(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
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
