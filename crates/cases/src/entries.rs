//! Keeps an output folder, which may come from anyone, from leading to files outside it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::de::{Deserialize, Deserializer, Error as _};

use crate::Error;
use crate::folder::{
    FILES, MANIFEST, MARKERS, OPTIONS, PROFILE, PROGRAM, RECORDS, SEQUENCES, SUMMARY,
};
use crate::{FUZZ_HARNESSES, PREPROCESSED_HEADERS, UNIT_TESTS, WRITTEN_HEADER};

const INNER_FOLDERS: [&str; 8] = [
    FILES,
    FUZZ_HARNESSES,
    UNIT_TESTS,
    "checkpoints",
    "corpus",
    "crashes",
    "harness",
    "test-suite",
];

/// Refuses a link, a pipe or a device under any name that we read or write through. What else the
/// user keeps in the folder does not matter, nor does a file that we only ever replace.
pub(crate) fn check(folder: &Path) -> Result<(), Error> {
    let is_ours = |name: &str| {
        [
            MANIFEST,
            MARKERS,
            OPTIONS,
            PREPROCESSED_HEADERS,
            PROFILE,
            PROGRAM,
            RECORDS,
            SEQUENCES,
            SUMMARY,
            WRITTEN_HEADER,
        ]
        .contains(&name)
            || INNER_FOLDERS.contains(&name)
            || is_test_or_case(name)
    };
    check_entries(folder, is_ours)?;
    // In the others we only replace and remove files.
    [FILES, "checkpoints"]
        .iter()
        .try_for_each(|name| check_entries(&folder.join(name), |_| true))
}

fn check_entries(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Result<(), Error> {
    let is_absent = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::NotADirectory);
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(error.kind()) => return Ok(()),
        entries => entries.map_err(Error::read(folder))?,
    };
    for entry in entries {
        let entry = entry.map_err(Error::read(folder))?;
        let problem = match entry.file_type() {
            Ok(kind) if kind.is_symlink() => {
                "is a symbolic link, and Lodestone follows none in an output folder. If you trust \
                 where it leads, put a copy in its place"
            }
            Ok(kind) if !kind.is_file() && !kind.is_dir() => "is not a regular file",
            _ => continue,
        };
        if entry.file_name().to_str().is_some_and(&is_ours) {
            return Err(Error::invalid(&entry.path(), problem));
        }
    }
    Ok(())
}

pub(crate) fn is_case(name: &str) -> bool {
    name.starts_with("case") && name.ends_with(".json")
}

pub(crate) fn is_program(name: &str) -> bool {
    let number = name
        .strip_prefix("test")
        .and_then(|it| it.strip_suffix(".c"));
    number.is_some_and(|digits| digits.parse::<u64>().is_ok())
}

fn is_test_or_case(name: &str) -> bool {
    name.ends_with(".ktest") || is_case(name) || is_program(name)
}

/// Reads the name of a test's or a case's file, which is one that `check` has looked at.
pub(crate) fn test_name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let name = String::deserialize(from)?;
    match is_test_or_case(&name) && !name.contains('/') {
        true => Ok(name),
        false => Err(D::Error::custom("it names a test outside the folder")),
    }
}
