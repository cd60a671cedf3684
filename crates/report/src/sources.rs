//! Finds and reads the program's source files.
//!
//! Lines and columns are counted as clang counts them: in bytes, with LF, CRLF or CR ending a line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use lodestone_cases::{Place, SourceDigest};
use lodestone_ir::{Owner, Program, source_path};

use crate::text::is_control;

/// In bytes. A larger file is not taken for a source.
const LARGEST: u64 = 1 << 30;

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
    pub lines: Result<Vec<Vec<u8>>, Unshown>,
}

/// Why a report does not have a file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unshown {
    Missing,
    Changed,
    /// The run has no digest of it.
    Unrecorded,
}

/// `None` for a place that is not in the user's source.
pub fn path_of(place: &Place) -> Option<PathBuf> {
    (!place.library && !place.file.is_empty()).then(|| source_path(&place.directory, &place.file))
}

/// Never opens a device or a pipe, whatever the debug information names. The files of `/proc`, some
/// of which never end, claim to be empty.
fn read_file(path: &Path) -> Option<Vec<u8>> {
    let file = path.metadata().ok()?;
    (file.is_file() && (1..LARGEST).contains(&file.len())).then(|| fs::read(path).ok())?
}

/// Where it was compiled, or else by its relative name, as for bitcode from another machine.
fn read_compiled(directory: &str, file: &str) -> Option<Vec<u8>> {
    read_file(&Path::new(directory).join(file)).or_else(|| read_file(Path::new(file)))
}

fn has_digest(contents: &[u8], digest: &SourceDigest) -> bool {
    *digest.blake3 == *blake3::hash(contents).to_hex()
}

/// The file of a place, if it is the one that the run recorded.
pub(crate) fn read_recorded(place: &Place, digests: &[SourceDigest]) -> Option<Vec<u8>> {
    let path = path_of(place)?;
    let is_it = |digest: &&SourceDigest| source_path(&digest.directory, &digest.file) == path;
    let digest = digests.iter().find(is_it)?;
    read_compiled(&place.directory, &place.file).filter(|contents| has_digest(contents, digest))
}

/// Of the files that hold the user's code and variables, as they are now.
pub fn source_digests(program: &Program) -> Vec<SourceDigest> {
    let functions = (program.functions.values()).filter(|function| function.owner == Owner::User);
    let blocks = (functions.clone())
        .filter_map(|function| function.body.as_ref())
        .flat_map(|body| body.blocks.values());
    let in_code = blocks.flat_map(|block| {
        let locations = block.instructions.iter().map(|it| it.location);
        locations.chain([block.terminator_location])
    });
    let globals = (program.globals.values()).filter(|global| global.owner == Owner::User);
    let locations = (functions.map(|function| function.location))
        .chain(globals.map(|global| global.location))
        .chain(in_code);
    let mut files = BTreeSet::new();
    for mut next in locations {
        while let Some(location) = next.map(|id| &program.sources.locations[id]) {
            files.insert(location.file);
            next = location.inlined.as_ref().map(|&(_, call)| call);
        }
    }
    let digests = files.into_iter().filter_map(|file| {
        let file = &program.sources.files[file];
        let contents = read_compiled(&file.directory, &file.name)?;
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
    /// With `prefer_root`, the order is the reverse.
    ///
    /// Where there are `digests`, a file has its lines only if it has its digest. A folder can name any
    /// file of its reader's, but can have the digest only of one that its maker had.
    pub fn read(
        paths: impl IntoIterator<Item = PathBuf>,
        digests: Option<&[SourceDigest]>,
        root: &Path,
        prefer_root: bool,
    ) -> Sources {
        let recorded: BTreeMap<_, _> = (digests.into_iter().flatten())
            .map(|digest| (source_path(&digest.directory, &digest.file), digest))
            .collect();
        let mut files = BTreeMap::new();
        for compiled in paths {
            if files.contains_key(&compiled) {
                continue;
            }
            let digest = recorded.get(&compiled);
            let parts: Vec<_> = compiled.iter().skip(compiled.has_root().into()).collect();
            let mut candidates: Vec<_> = (0..parts.len())
                .map(|skipped| root.join(PathBuf::from_iter(&parts[skipped..])))
                .collect();
            let original = root.join(&compiled);
            candidates.insert(
                if prefer_root { candidates.len() } else { 0 },
                original.clone(),
            );

            let read = |path| match (digest, digests) {
                (Some(digest), _) => read_file(path).filter(|bytes| has_digest(bytes, digest)),
                (None, Some(_)) => None,
                (None, None) => read_file(path),
            };
            let shown = (candidates.iter()).find_map(|path| Some((path, read(path.as_path())?)));
            // A file that merely has the same name is taken to be it only on request.
            let namesake = (candidates.iter())
                .find(|&path| (prefer_root || *path == original) && path.is_file());
            let (path, lines) = match (shown, namesake) {
                (Some((path, bytes)), _) => (path, Ok(lines_of(&bytes).map(Vec::from).collect())),
                (None, path) if digest.is_none() && digests.is_some() => {
                    (path.unwrap_or(&original), Err(Unshown::Unrecorded))
                }
                (None, Some(path)) => (path, Err(Unshown::Changed)),
                (None, None) => (&original, Err(Unshown::Missing)),
            };
            let source = Source {
                name: (path.strip_prefix(root).unwrap_or(path).to_string_lossy()).into(),
                path: path.clone(),
                lines,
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
        let line = self
            .lines
            .as_ref()
            .ok()?
            .get(number.checked_sub(1)? as usize)?;
        Some(line)
    }

    /// The place's column in characters, counted from one. Zero when unknown.
    pub(crate) fn column(&self, place: &Place) -> u32 {
        self.column_in(place.line, place.column)
    }

    /// As `column`, of a column in bytes.
    pub(crate) fn column_in(&self, line: u32, column: u32) -> u32 {
        let before = (self.line(line)).and_then(|line| line.get(..column.checked_sub(1)? as usize));
        before.map_or(column, |before| decode(before).len() as u32 + 1)
    }

    /// With a line feed between its lines.
    pub(crate) fn text(&self) -> Option<String> {
        let lines = self.lines.as_ref().ok()?.iter();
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
