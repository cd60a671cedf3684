//! Writes an output folder.
//!
//! No earlier result is overwritten. A file appears under its name only when it is whole, and a test
//! is recorded only after its file, so the folder is consistent whenever the process dies.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::folder::{
    FILES, FORMAT, MANIFEST, MARKERS, PROFILE, PROGRAM, RECORDS, SUMMARY, Versioned,
};
use crate::{
    Case, Error, Harness, KTest, Manifest, Markers, Profile, Quotes, Record, Summary, Test, json,
};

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

    fn create(&self) -> Result<PathBuf, Error> {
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

fn in_use(path: &Path) -> Error {
    Error::invalid(
        path,
        "is not empty, and earlier results are never overwritten: name another output folder",
    )
}

/// Writes or replaces any file all at once, even while a run is writing beside it.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<(), Error> {
    let draft = path.with_file_name(format!(".draft-{}", std::process::id()));
    replace(&draft, path, contents)
}

fn replace(draft: &Path, path: &Path, contents: &[u8]) -> Result<(), Error> {
    fs::write(draft, contents)
        .and_then(|()| fs::rename(draft, path))
        .map_err(|error| {
            let _ = fs::remove_file(draft);
            Error::write(path)(error)
        })
}

#[derive(Debug)]
pub struct FolderWriter {
    path: PathBuf,
    arguments: Vec<Vec<u8>>,
    harness: Harness,
    records: File,
    tests: u64,
    cases: u64,
}

impl FolderWriter {
    /// `files` holds the contents of `manifest.files`.
    pub fn create(
        destination: &Destination,
        manifest: &Manifest,
        program: &[u8],
        files: &[&[u8]],
    ) -> Result<Self, Error> {
        let path = destination.create()?;
        // Of two runs that both saw the folder empty, only one can create this file.
        let records = File::create_new(path.join(RECORDS)).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => in_use(&path),
            _ => Error::create(&path)(error),
        })?;
        let mut arguments = manifest.argument_bytes();
        // KLEE's ktest-tool reads only ASCII arguments, and no replay takes the name from a test.
        for byte in arguments
            .iter_mut()
            .take(1)
            .flatten()
            .filter(|byte| !byte.is_ascii())
        {
            *byte = b'_';
        }
        let writer = FolderWriter {
            path,
            arguments,
            harness: manifest.harness,
            records,
            tests: 0,
            cases: 0,
        };
        writer.write(PROGRAM, program)?;
        for (index, contents) in files.iter().enumerate() {
            writer.write_below(&format!("{FILES}/{index}"), contents)?;
        }
        writer.write_versioned(MANIFEST, manifest)?;
        Ok(writer)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn tests(&self) -> u64 {
        self.tests
    }

    pub fn add(&mut self, test: &Test, quotes: Quotes) -> Result<Record, Error> {
        let name = format!("test{:06}.ktest", self.tests + 1);
        self.write(&name, &KTest::encode(&self.arguments, &test.inputs))?;
        if let Some((path, contents)) = self.harness.export(test, name.trim_end_matches(".ktest")) {
            self.write_below(&path, &contents)?;
        }
        let record = Record {
            test: name,
            ending: test.ending.clone(),
            quotes,
        };
        let mut line = serde_json::to_vec(&record).expect("a record is plain data");
        line.push(b'\n');
        self.records
            .write_all(&line)
            .map_err(|error| Error::write(&self.path.join(RECORDS))(error))?;
        self.tests += 1;
        Ok(record)
    }

    /// Gives the name of the case's file.
    pub fn add_case(&mut self, case: &Case) -> Result<String, Error> {
        let name = format!("case{:06}.json", self.cases + 1);
        self.write_dense(&name, case)?;
        self.cases += 1;
        Ok(name)
    }

    /// A later call replaces what an earlier one wrote.
    pub fn write_markers(&self, markers: &Markers) -> Result<(), Error> {
        self.write_dense(MARKERS, markers)
    }

    pub fn write_profile(&self, profile: &Profile) -> Result<(), Error> {
        self.write_versioned(PROFILE, profile)
    }

    pub fn finish(&self, summary: &Summary) -> Result<(), Error> {
        self.write_versioned(SUMMARY, summary)
    }

    /// Writes or replaces a file of the folder, all at once.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        replace(&self.path.join(".draft"), &self.path.join(name), contents)
    }

    /// As `write`, for a file in a folder that may not exist yet.
    pub fn write_below(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let folder = self.path.join(name).with_file_name("");
        fs::create_dir_all(&folder).map_err(Error::write(&folder))?;
        self.write(name, contents)
    }

    /// Takes back what `create` wrote, unless there are results to keep.
    pub fn discard(&self) {
        if self.tests == 0 && self.cases == 0 {
            for name in [FILES, "test-suite"] {
                let _ = fs::remove_dir_all(self.path.join(name));
            }
            for name in [MANIFEST, MARKERS, PROGRAM, RECORDS] {
                let _ = fs::remove_file(self.path.join(name));
            }
            let _ = fs::remove_dir(&self.path);
        }
    }

    fn write_dense(&self, name: &str, contents: &impl Serialize) -> Result<(), Error> {
        let format = FORMAT;
        self.write(
            name,
            json::dense(&Versioned { format, contents }).as_bytes(),
        )
    }

    fn write_versioned(&self, name: &str, contents: &impl Serialize) -> Result<(), Error> {
        let mut json = serde_json::to_vec_pretty(&Versioned {
            format: FORMAT,
            contents,
        })
        .expect("results are plain data");
        json.push(b'\n');
        self.write(name, &json)
    }
}
