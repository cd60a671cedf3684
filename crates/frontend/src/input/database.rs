//! Reads `compile_commands.json`: a project's C and C++ files, and the options that each one needs.
//!
//! The file is only read. None of its commands is run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::options::{Options, translate};
use crate::error::{Error, Result};
use crate::language::Language;

#[derive(Deserialize)]
struct Command {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub struct Entry {
    /// Without links, so that it can be compared.
    pub file: PathBuf,
    pub options: Options,
}

pub fn is_database(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// One entry for each C or C++ file. Of several commands for one file, the first counts.
pub fn read(path: &Path, bytes: &[u8], warnings: &mut Vec<String>) -> Result<Vec<Entry>> {
    let name = path.display();
    let refuse =
        |cause: String| Error::Input(format!("{name} is not a compilation database: {cause}"));
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let commands: Vec<Command> =
        serde_json::from_slice(bytes).map_err(|error| refuse(error.to_string()))?;
    let (mut entries, mut seen) = (Vec::<Entry>::new(), FxHashMap::default());
    let (mut others, mut ambiguous) = (BTreeSet::new(), BTreeSet::new());
    for command in commands {
        let directory = path.with_file_name("").join(&command.directory);
        let file = directory.join(&command.file);
        let file = file.canonicalize().unwrap_or(file);
        if !matches!(Language::of(&file), Some(Language::C | Language::Cxx)) {
            others.insert(file);
            continue;
        }
        let words = (command.arguments)
            .or_else(|| shlex::split(&command.command?))
            .ok_or_else(|| refuse(format!("{} has no readable command", file.display())))?;
        let options = translate(&words, &directory)
            .map_err(|cause| Error::Input(format!("{name}, for {}: {cause}", file.display())))?;
        match entries.get(*seen.entry(file.clone()).or_insert(entries.len())) {
            Some(first) if first.options.kept != options.kept => _ = ambiguous.insert(file),
            Some(_) => {}
            None => entries.push(Entry { file, options }),
        }
    }
    if entries.is_empty() {
        return Err(Error::Input(format!("{name} lists no C or C++ file")));
    }
    if let Some(first) = others.first() {
        warnings.push(format!(
            "{name} lists files that are neither C nor C++, which are left out: {} in all, such as {}",
            others.len(),
            first.display()
        ));
    }
    if let Some(first) = ambiguous.first() {
        warnings.push(format!(
            "{name} compiles files in several ways, of which only the first is explored: {} in all, \
             such as {}",
            ambiguous.len(),
            first.display()
        ));
    }
    let dropped = BTreeSet::from_iter(entries.iter().flat_map(|entry| &entry.options.dropped));
    if !dropped.is_empty() {
        warnings.push(format!(
            "{name} has options that may change what the program means, and are left out: {}\n\
             If clang knows one, pass it with --clang-arg.",
            Vec::from_iter(dropped.into_iter().map(String::as_str)).join(" ")
        ));
    }
    Ok(entries)
}

/// The entry of the file, or else that of its nearest neighbour in the same language.
pub fn nearest<'a>(entries: &'a [Entry], file: &Path) -> Option<&'a Entry> {
    let shared = |entry: &&Entry| {
        entry
            .file
            .iter()
            .zip(file)
            .take_while(|(a, b)| a == b)
            .count()
    };
    let alike = entries
        .iter()
        .filter(|it| Language::of(&it.file) == Language::of(file));
    // A harness in C++ needs the folders and macros of a library in C, though not its dialect.
    alike
        .rev()
        .max_by_key(shared)
        .or_else(|| entries.iter().rev().max_by_key(shared))
}
