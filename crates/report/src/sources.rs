//! Finds and reads the program's source files.
//!
//! Lines and columns are counted as clang counts them: in bytes, with LF, CRLF or CR ending a line.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use lodestone_cases::{Place, SourceDigest};
use lodestone_ir::{Owner, Program};

use crate::text::is_control;

/// The files that a report shows, by the paths that they had when they were compiled.
pub struct Sources {
    /// Names are relative to this folder where they can be.
    pub root: PathBuf,
    pub files: BTreeMap<PathBuf, Source>,
}

pub struct Source {
    /// Where it is now, or else where it was.
    pub path: PathBuf,
    pub name: String,
    /// `None` if it cannot be found.
    pub lines: Option<Vec<Vec<u8>>>,
    /// Whether it is known to differ from what was compiled.
    pub has_changed: bool,
}

/// One spelling for the many by which a header is included.
pub fn compiled_path(directory: &str, file: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in Path::new(directory).join(file).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            part => path.push(part),
        }
    }
    path
}

/// `None` for a place that is not in the user's source.
pub fn path_of(place: &Place) -> Option<PathBuf> {
    (!place.library && !place.file.is_empty()).then(|| compiled_path(&place.directory, &place.file))
}

/// Never opens a device or a pipe, whatever the debug information names.
pub(crate) fn read_file(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

/// Of the files that define the user's functions, as they are now.
pub fn source_digests(program: &Program) -> Vec<SourceDigest> {
    let functions = program.functions.values();
    let mut files: Vec<_> = (functions.filter(|function| function.owner == Owner::User))
        .filter_map(|function| Some(program.sources.locations[function.location?].file))
        .collect();
    files.sort();
    files.dedup();
    let digests = files.into_iter().filter_map(|file| {
        let file = &program.sources.files[file];
        let contents = read_file(&Path::new(&file.directory).join(&file.name))?;
        Some(SourceDigest {
            file: file.name.clone(),
            directory: file.directory.clone(),
            blake3: blake3::hash(&contents).to_string(),
        })
    });
    digests.collect()
}

impl Sources {
    /// A file is looked for where it was, and then under `root` by ever shorter ends of its path.
    /// With `prefer_root`, the order is the reverse. A file with the recorded digest wins.
    pub fn read(
        paths: impl IntoIterator<Item = PathBuf>,
        digests: &[SourceDigest],
        root: &Path,
        prefer_root: bool,
    ) -> Sources {
        let digests: BTreeMap<_, _> = (digests.iter())
            .map(|digest| {
                (
                    compiled_path(&digest.directory, &digest.file),
                    &digest.blake3,
                )
            })
            .collect();
        let mut files = BTreeMap::new();
        for compiled in paths {
            if files.contains_key(&compiled) {
                continue;
            }
            let digest = digests.get(&compiled);
            let parts: Vec<_> = compiled.iter().skip(compiled.has_root().into()).collect();
            // Without a digest, a file that merely has the same name is taken only on request.
            let mut candidates: Vec<_> = (0..parts.len())
                .filter(|_| prefer_root || digest.is_some())
                .map(|skipped| root.join(PathBuf::from_iter(&parts[skipped..])))
                .collect();
            let original = root.join(&compiled);
            candidates.insert(
                if prefer_root { candidates.len() } else { 0 },
                original.clone(),
            );

            let is_same =
                |bytes: &[u8]| digest.is_none_or(|d| **d == *blake3::hash(bytes).to_hex());
            let found = || (candidates.iter()).filter_map(|path| Some((path, read_file(path)?)));
            let best = (found().find(|(_, bytes)| is_same(bytes)))
                .or_else(|| found().find(|(path, _)| prefer_root || **path == original));
            let path = best.as_ref().map_or(&original, |(path, _)| path).clone();
            let source = Source {
                name: (path.strip_prefix(root).unwrap_or(&path).to_string_lossy()).into(),
                has_changed: best.as_ref().is_some_and(|(_, bytes)| !is_same(bytes)),
                lines: best.map(|(_, bytes)| lines_of(&bytes).map(Vec::from).collect()),
                path,
            };
            files.insert(compiled, source);
        }
        Sources {
            root: root.into(),
            files,
        }
    }

    pub fn of(&self, place: &Place) -> Option<&Source> {
        self.files.get(&path_of(place)?)
    }
}

impl Source {
    pub fn line(&self, number: u32) -> Option<&[u8]> {
        let line = self.lines.as_ref()?.get(number.checked_sub(1)? as usize)?;
        Some(line)
    }

    /// The place's column in characters, counted from one. Zero when unknown.
    pub(crate) fn column(&self, place: &Place) -> u32 {
        let before = (self.line(place.line))
            .and_then(|line| line.get(..place.column.checked_sub(1)? as usize));
        before.map_or(place.column, |before| decode(before).len() as u32 + 1)
    }

    /// With a line feed between its lines.
    pub(crate) fn text(&self) -> Option<String> {
        let lines = self.lines.as_ref()?.iter();
        let lines: Vec<String> = lines.map(|line| String::from_iter(decode(line))).collect();
        Some(lines.join("\n"))
    }
}

pub(crate) fn lines_of(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let source = source.strip_suffix(b"\n").unwrap_or(source);
    source.split(|&byte| byte == b'\n').flat_map(|line| {
        line.strip_suffix(b"\r")
            .unwrap_or(line)
            .split(|&byte| byte == b'\r')
    })
}

/// Reads UTF-8, and as Latin-1 whatever is not.
pub(crate) fn decode(bytes: &[u8]) -> Vec<char> {
    bytes
        .utf8_chunks()
        .flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .chain(chunk.invalid().iter().map(|&byte| byte.into()))
        })
        .filter(|&character| character != '\u{feff}')
        .map(|character| {
            if character != '\t' && is_control(character) {
                '\u{fffd}'
            } else {
                character
            }
        })
        .collect()
}
