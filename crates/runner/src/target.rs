//! Finds the line that `--target` names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lodestone_cases::Target;
use lodestone_ir::{FileId, Program, source_path};
use lodestone_search::located;

use crate::{Error, Result};

/// A line as the user has named it.
#[derive(Clone, Debug)]
pub struct NamedLine {
    /// The file's path, or the end of that.
    pub file: PathBuf,
    pub line: u32,
}

impl std::str::FromStr for NamedLine {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.trim().rsplit_once(':');
        let parts = parts.and_then(|(file, line)| Some((file, line.trim().parse().ok()?)));
        match parts {
            Some((file, line @ 1..)) if !file.is_empty() => Ok(NamedLine {
                file: file.into(),
                line,
            }),
            _ => Err("the form is FILE:LINE, such as parser.c:120, and lines count from 1"),
        }
    }
}

impl NamedLine {
    pub(crate) fn find(&self, program: &Program) -> Result<Target> {
        let mut lines_by_file = BTreeMap::<FileId, BTreeSet<u32>>::new();
        for (_, _, location) in located(program).filter(|it| it.2.line > 0) {
            (lines_by_file.entry(location.file).or_default()).insert(location.line);
        }
        if lines_by_file.is_empty() {
            return Err(self.refuse("the program has no debug information. Compile it with -g"));
        }
        let mut files = BTreeMap::new();
        for (id, lines) in lines_by_file {
            let file = &program.sources.files[id];
            let entry = files.entry(source_path(&file.directory, &file.name));
            entry.or_insert((file, BTreeSet::new())).1.extend(lines);
        }
        let (file, lines) = &files[self.choose_file(Vec::from_iter(files.keys()))?];
        if !lines.contains(&self.line) {
            let nearest = [
                lines.range(..self.line).next_back(),
                lines.range(self.line..).next(),
            ];
            let nearest = Vec::from_iter(nearest.into_iter().flatten().map(u32::to_string));
            return Err(self.refuse(&format!(
                "the compiled program has no code on this line. The nearest code is on line {}",
                nearest.join(" and on line ")
            )));
        }
        Ok(Target::Line {
            file: file.name.clone(),
            directory: file.directory.clone(),
            line: self.line,
        })
    }

    /// The file that the name leads to from here, or else the only one whose path ends in it.
    fn choose_file<'a>(&self, paths: Vec<&'a PathBuf>) -> Result<&'a PathBuf> {
        let real = |path: &Path| path.canonicalize().ok();
        let named = real(&self.file);
        if let Some(same) = (paths.iter()).find(|path| named.is_some() && real(path) == named) {
            return Ok(same);
        }
        let ending = source_path("", &self.file.to_string_lossy());
        match Vec::from_iter(paths.into_iter().filter(|path| path.ends_with(&ending)))[..] {
            [only] => Ok(only),
            [] => Err(self.refuse("no code of the program comes from a file of this name")),
            [first, second, ..] => Err(self.refuse(&format!(
                "this could be {} or {}. Give more of the path",
                first.display(),
                second.display()
            ))),
        }
    }

    fn refuse(&self, cause: &str) -> Error {
        let NamedLine { file, line } = self;
        Error::input(format!("--target {}:{line}: {cause}", file.display()))
    }
}
