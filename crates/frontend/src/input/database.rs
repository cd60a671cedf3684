//! Reads `compile_commands.json`: a project's C files, and the options that each one needs.
//!
//! The file is only read. None of its commands is run, and of their options only those are kept that
//! shape the meaning of the code and that clang shares with other compilers.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::error::{Error, Result};

/// Their value is a path, joined to the option or in the next word.
const WITH_PATH: [&str; 7] = [
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "--sysroot",
];
const WITH_MACRO: [&str; 2] = ["-D", "-U"];

/// How the other options begin that are kept.
const KEPT: &str = "-std= -ansi -pthread -nostdinc -m32 -m64 -march=x86-64 -msse -mssse3 -mavx \
    -fsigned-char -funsigned-char -fshort-enums -fshort-wchar -fpack-struct -fwrapv \
    -fno-strict-overflow -fms-extensions -fgnu89-inline -fno-builtin -ffreestanding";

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
    pub options: Vec<String>,
}

pub fn is_database(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// One entry for each C file. Of several commands for one file, the first counts.
pub fn read(path: &Path, bytes: &[u8], warnings: &mut Vec<String>) -> Result<Vec<Entry>> {
    let name = path.display();
    let refuse =
        |cause: String| Error::Input(format!("{name} is not a compilation database: {cause}"));
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let commands: Vec<Command> =
        serde_json::from_slice(bytes).map_err(|error| refuse(error.to_string()))?;
    let (mut entries, mut seen, mut others) = (Vec::new(), FxHashSet::default(), Vec::new());
    for command in commands {
        let directory = path.with_file_name("").join(&command.directory);
        let file = directory.join(&command.file);
        let file = file.canonicalize().unwrap_or(file);
        if !seen.insert(file.clone()) {
            continue;
        }
        if file.extension().is_none_or(|extension| extension != "c") {
            others.push(file);
            continue;
        }
        let words = (command.arguments)
            .or_else(|| shlex::split(&command.command?))
            .ok_or_else(|| refuse(format!("{} has no readable command", file.display())))?;
        let options = options(&words, &directory);
        entries.push(Entry { file, options });
    }
    if entries.is_empty() {
        return Err(Error::Input(format!("{name} lists no C file")));
    }
    if let Some(first) = others.first() {
        warnings.push(format!(
            "{name} lists files that are not C, which are left out: {} in all, such as {}",
            others.len(),
            first.display()
        ));
    }
    Ok(entries)
}

/// The entry of the file, or else that of its nearest neighbour.
pub fn nearest<'a>(entries: &'a [Entry], file: &Path) -> Option<&'a Entry> {
    let shared = |entry: &&Entry| {
        entry
            .file
            .iter()
            .zip(file)
            .take_while(|(a, b)| a == b)
            .count()
    };
    entries.iter().rev().max_by_key(shared)
}

fn options(words: &[String], directory: &Path) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter().filter(|word| *word != "-Xclang");
    while let Some(word) = words.next() {
        let option =
            (WITH_PATH.iter().chain(&WITH_MACRO)).find(|option| word.starts_with(**option));
        let Some(option) = option.filter(|_| word != "-include-pch") else {
            let is_kept = KEPT.split_whitespace().any(|start| word.starts_with(start));
            kept.extend(is_kept.then(|| word.clone()));
            continue;
        };
        let value = match word[option.len()..].trim_start_matches('=') {
            "" => words.next().map_or("", String::as_str),
            joined => joined,
        };
        // A file to include that is not there is one to search for.
        let path = Some(directory.join(value))
            .filter(|path| WITH_PATH.contains(option) && (*option != "-include" || path.exists()));
        kept.push(option.to_string());
        kept.push(path.map_or(value.into(), |path| path.to_string_lossy().into()));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_options_that_shape_the_code_are_kept() {
        let line = "gcc -Iinc -I /abs -DA=\"b c\" -U B -O2 -fplugin=x.so -std=c99 -Werror -o a.o \
            -Xclang -include-pch -Xclang p.pch -include stdio.h -c a.c";
        let kept = options(&shlex::split(line).unwrap(), Path::new("/b"));
        assert_eq!(
            kept.join("|"),
            "-I|/b/inc|-I|/abs|-D|A=b c|-U|B|-std=c99|-include|stdio.h"
        );
    }
}
