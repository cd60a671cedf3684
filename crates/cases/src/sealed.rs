//! Checkpoints, work units and their results: in an envelope, a stamp and a body in MessagePack.

use std::path::{Path, PathBuf};

use lodestone_files::envelope::{self, Opened};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT: u32 = 1;
/// As for JSON.
const DEEPEST: usize = 128;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Checkpoint,
    /// The program to which a folder's checkpoints refer.
    Program,
    Unit,
    Result,
}

impl Kind {
    const ALL: [Kind; 4] = [Kind::Checkpoint, Kind::Program, Kind::Unit, Kind::Result];

    fn name(self) -> &'static str {
        match self {
            Kind::Checkpoint => "checkpoint",
            Kind::Program => "program",
            Kind::Unit => "unit",
            Kind::Result => "result",
        }
    }

    fn heading(self) -> String {
        format!("lodestone {}\n", self.name())
    }
}

/// Digests of all that gives a body its meaning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Of the engine's code.
    pub engine: String,
    /// Of the user's program, its world and the options.
    pub run: String,
    /// Of the program as the engine runs it, with the C library.
    pub program: String,
}

/// A file that is whole, and whose body is not yet decoded.
pub struct Sealed {
    path: PathBuf,
    pub stamp: Stamp,
    bytes: Vec<u8>,
    body_at: usize,
}

impl Sealed {
    pub fn encode(kind: Kind, stamp: &Stamp, body: &impl Serialize) -> Vec<u8> {
        let mut contents = Vec::new();
        rmp_serde::encode::write_named(&mut contents, stamp)
            .and_then(|()| rmp_serde::encode::write_named(&mut contents, body))
            .expect("it is plain data");
        let preface = envelope::preface(kind.heading().as_bytes(), FORMAT, &contents);
        contents.splice(..0, preface);
        contents
    }

    pub fn read(path: &Path, kind: Kind) -> Result<Sealed, Error> {
        let damaged = || Error::invalid(path, "is damaged or cut off: its checksum is wrong");
        let opened = envelope::open(path, kind.heading().as_bytes());
        let bytes = match opened.map_err(Error::read(path))? {
            Opened::Whole {
                format: FORMAT,
                contents,
            } => contents,
            Opened::Whole { format, .. } => {
                return Err(Error::Newer {
                    path: path.into(),
                    format,
                    known: FORMAT,
                });
            }
            Opened::Damaged => return Err(damaged()),
            Opened::Foreign(start) => {
                let is_it = |other: &Kind| start.starts_with(other.heading().as_bytes());
                let problem = match Kind::ALL.into_iter().find(is_it) {
                    Some(other) => format!("is a {}, not a {}", other.name(), kind.name()),
                    None => format!("is not a {} of Lodestone, or is damaged", kind.name()),
                };
                return Err(Error::invalid(path, problem));
            }
        };
        let mut rest = &bytes[..];
        let mut decoder = rmp_serde::Deserializer::new(&mut rest);
        decoder.set_max_depth(DEEPEST);
        let stamp = Stamp::deserialize(&mut decoder).map_err(|_| damaged())?;
        Ok(Sealed {
            path: path.into(),
            stamp,
            body_at: bytes.len() - rest.len(),
            bytes,
        })
    }

    /// Only the engine of the stamp knows the body's form.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut decoder = rmp_serde::Deserializer::from_read_ref(&self.bytes[self.body_at..]);
        decoder.set_max_depth(DEEPEST);
        T::deserialize(&mut decoder).map_err(|error| Error::damaged(&self.path)(error.to_string()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(file.path(), bytes).unwrap();
            Sealed::read(file.path(), Kind::Unit)
        };
        let stamp = Stamp {
            engine: "e".into(),
            run: "r".into(),
            program: "p".into(),
        };
        let whole = Sealed::encode(Kind::Unit, &stamp, &("body", 7));
        let sealed = read(&whole).unwrap();
        assert_eq!(sealed.stamp, stamp);
        assert_eq!(sealed.body::<(String, u8)>().unwrap(), ("body".into(), 7));
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            assert!(read(&changed).is_err() && read(&whole[..at]).is_err());
        }
    }
}
