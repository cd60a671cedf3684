//! The envelope of checkpoints, work units and their results.
//!
//! A line names the kind. Then come the format in four bytes, the BLAKE3 hash of the rest, a stamp and
//! the body, both in MessagePack. Every format keeps this order.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const FORMAT: u32 = 1;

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
        let mut bytes = kind.heading().into_bytes();
        bytes.extend(FORMAT.to_le_bytes());
        let (hash_at, rest_at) = (bytes.len(), bytes.len() + blake3::OUT_LEN);
        bytes.resize(rest_at, 0);
        rmp_serde::encode::write_named(&mut bytes, stamp)
            .and_then(|()| rmp_serde::encode::write_named(&mut bytes, body))
            .expect("it is plain data");
        let hash = blake3::hash(&bytes[rest_at..]);
        bytes[hash_at..rest_at].copy_from_slice(hash.as_bytes());
        bytes
    }

    pub fn read(path: &Path, kind: Kind) -> Result<Sealed, Error> {
        let bytes = fs::read(path).map_err(Error::read(path))?;
        let Some(rest) = bytes.strip_prefix(kind.heading().as_bytes()) else {
            let is_it = |other: &Kind| bytes.starts_with(other.heading().as_bytes());
            let problem = match Kind::ALL.into_iter().find(is_it) {
                Some(other) => format!("is a {}, not a {}", other.name(), kind.name()),
                None => format!("is not a {} of Lodestone, or is damaged", kind.name()),
            };
            return Err(Error::invalid(path, problem));
        };
        let damaged = || Error::invalid(path, "is damaged or cut off: its checksum is wrong");
        let (format, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let (hash, mut rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let format = u32::from_le_bytes(*format);
        if blake3::hash(rest) != blake3::Hash::from_bytes(*hash) || format == 0 {
            return Err(damaged());
        } else if format > FORMAT {
            return Err(Error::Newer {
                path: path.into(),
                format,
                known: FORMAT,
            });
        }
        let stamp = rmp_serde::from_read(&mut rest).map_err(|_| damaged())?;
        Ok(Sealed {
            path: path.into(),
            stamp,
            body_at: bytes.len() - rest.len(),
            bytes,
        })
    }

    /// Only the engine of the stamp knows the body's form.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T, Error> {
        rmp_serde::from_slice(&self.bytes[self.body_at..])
            .map_err(|error| Error::damaged(&self.path)(error.to_string()))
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
            fs::write(file.path(), bytes).unwrap();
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
