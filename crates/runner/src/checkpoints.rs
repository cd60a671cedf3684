//! A folder's `checkpoints/`: the two latest points from which its run can go on.
//!
//! They hold the waiting states as decision traces, which fit only the exact program that the engine
//! ran, so that is stored beside them. Those of another build of the engine mean nothing to this one,
//! which leaves them alone.

use std::fs;
use std::path::Path;

use lodestone_cases::{Error, Folder, FolderWriter, Kind, Profile, Sealed, Stamp};
use lodestone_ir::Program;
use lodestone_search::BUILD;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use crate::exploration::Work;
use crate::{Event, Result, Sink};

const FOLDER: &str = "checkpoints";
const PROGRAM: &str = "checkpoints/program";
const SUFFIX: &str = ".checkpoint";

#[derive(Serialize, Deserialize)]
pub struct Checkpoint<W = Work, P = Profile> {
    /// How many tests the folder had.
    pub tests: u64,
    pub history: P,
    pub work: W,
}

#[derive(Default)]
pub struct CheckpointStore {
    /// Known once the program has been read or written.
    stamp: Option<Stamp>,
    has_program: bool,
    highest: u64,
    /// The latest that is good.
    latest: Option<u64>,
    obsolete: Vec<u64>,
}

fn name(number: u64) -> String {
    format!("{FOLDER}/{number}{SUFFIX}")
}

/// The latest first.
fn numbers(folder: &Path) -> Vec<u64> {
    let entries = fs::read_dir(folder.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    let number = |name: &str| {
        name.strip_suffix(SUFFIX)?
            .parse::<u32>()
            .ok()
            .map(u64::from)
    };
    let mut numbers =
        Vec::from_iter(entries.filter_map(|entry| number(entry.file_name().to_str()?)));
    numbers.sort_by(|a, b| b.cmp(a));
    numbers
}

pub fn encode(program: &Program) -> Vec<u8> {
    postcard::to_stdvec(program).expect("a program is plain data")
}

pub fn decode(bytes: &[u8], file: &Path) -> Result<Program, Error> {
    postcard::from_bytes(bytes).map_err(|error| Error::damaged(file)(error.to_string()))
}

/// Of the program, its world and the options. How the JSON files are laid out does not count.
pub fn run_digest(folder: &Folder) -> Result<String, Error> {
    let options: Option<serde_json::Value> = folder.options()?;
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, &(&folder.manifest, options)).expect("it is plain data");
    for file in folder.files()?.iter().chain([&folder.program()?]) {
        hasher.update(blake3::hash(file).as_bytes());
    }
    Ok(hasher.finalize().to_string())
}

fn new_stamp(run: String, program: &[u8]) -> Stamp {
    Stamp {
        engine: BUILD.into(),
        run,
        program: blake3::hash(program).to_string(),
    }
}

pub fn foreign(file: &Path, folder: &Path) -> crate::Error {
    crate::Error::input(format!(
        "{} belongs to another program, or to other options, than {}",
        file.display(),
        folder.display()
    ))
}

impl CheckpointStore {
    /// Finds the latest checkpoint that is good, and the program for it. The folder has `tests` tests.
    pub fn recover(
        folder: &Folder,
        tests: u64,
        lower: impl FnOnce(Sink) -> Result<Program>,
        sink: Sink,
    ) -> Result<(CheckpointStore, Program, Option<Checkpoint>)> {
        let (mut store, run) = (CheckpointStore::default(), run_digest(folder)?);
        let (mut found, mut is_of_other_build) = (None, false);
        for number in numbers(folder.path()) {
            store.highest = store.highest.max(number);
            match Sealed::read(&folder.path().join(name(number)), Kind::Checkpoint) {
                Ok(sealed) if sealed.stamp.engine != BUILD => is_of_other_build = true,
                Ok(sealed) if sealed.stamp.run != run => {
                    return Err(foreign(sealed.path(), folder.path()));
                }
                _ if found.is_some() => store.obsolete.push(number),
                read => match read.and_then(|sealed| open(sealed, tests)) {
                    Ok(checkpoint) => (found, store.latest) = (Some(checkpoint), Some(number)),
                    Err(damage @ Error::Invalid { .. }) => {
                        sink(Event::Warning(&format!(
                            "{damage}. Going back to before it"
                        )));
                        store.obsolete.push(number);
                    }
                    Err(error) => return Err(error.into()),
                },
            }
        }
        let (program, stamp) =
            match stored_program(folder, &run, found.as_ref().map(|(stamp, _)| stamp)) {
                Some(stored) => {
                    store.has_program = true;
                    stored
                }
                None => {
                    let program = lower(sink)?;
                    let stamp = new_stamp(run, &encode(&program));
                    (program, stamp)
                }
            };
        is_of_other_build |= found.take_if(|(own, _)| *own != stamp).is_some();
        if is_of_other_build && found.is_none() {
            sink(Event::Warning(
                "the checkpoints are from another build of Lodestone or of clang, and only that can go \
                 on from them. This one runs the folder's tests first, and explores from the beginning",
            ));
        }
        store.stamp = Some(stamp);
        Ok((store, program, found.map(|(_, checkpoint)| checkpoint)))
    }

    /// Of a store that was recovered.
    pub fn stamp(&self) -> Option<&Stamp> {
        self.stamp.as_ref()
    }

    pub fn save(
        &mut self,
        folder: &FolderWriter,
        program: &Program,
        checkpoint: &Checkpoint<&Work, &Profile>,
    ) -> Result<(), Error> {
        let stamp = match &self.stamp {
            Some(stamp) if self.has_program => stamp,
            _ => {
                let bytes = encode(program);
                let stamp = new_stamp(run_digest(&Folder::open(folder.path())?)?, &bytes);
                let sealed = Sealed::encode(Kind::Program, &stamp, &Bytes::new(&bytes));
                folder.write_below(PROGRAM, &sealed)?;
                self.has_program = true;
                self.stamp.insert(stamp)
            }
        };
        let sealed = Sealed::encode(Kind::Checkpoint, stamp, checkpoint);
        self.highest += 1;
        folder.write_durably(&name(self.highest), &sealed)?;
        for number in self.obsolete.drain(..) {
            folder.remove(&name(number))?;
        }
        self.obsolete.extend(self.latest.replace(self.highest));
        Ok(())
    }

    /// The summary must be on the disk before the way back to it is gone.
    pub fn clear(folder: &FolderWriter) -> Result<(), Error> {
        let path = folder.path().join(FOLDER);
        if path.exists() {
            folder.flush_all()?;
            let names = numbers(folder.path()).into_iter().map(name);
            names
                .chain([PROGRAM.into()])
                .try_for_each(|name| folder.remove(&name))?;
            // It stays if the user has put something there.
            let _ = fs::remove_dir(path);
        }
        Ok(())
    }
}

fn open(sealed: Sealed, tests: u64) -> Result<(Stamp, Checkpoint), Error> {
    let checkpoint: Checkpoint = sealed.body()?;
    if checkpoint.tests > tests {
        return Err(Error::Invalid {
            path: sealed.path().into(),
            problem: format!(
                "counts {} tests, and the folder has {tests}",
                checkpoint.tests
            ),
        });
    }
    Ok((sealed.stamp, checkpoint))
}

/// Whatever is wrong with the file, the program can be lowered again.
fn stored_program(folder: &Folder, run: &str, wanted: Option<&Stamp>) -> Option<(Program, Stamp)> {
    let sealed = Sealed::read(&folder.path().join(PROGRAM), Kind::Program).ok()?;
    let stamp = &sealed.stamp;
    if stamp.engine != BUILD || stamp.run != run || wanted.is_some_and(|wanted| wanted != stamp) {
        return None;
    }
    let program = decode(&sealed.body::<ByteBuf>().ok()?, sealed.path()).ok()?;
    Some((program, sealed.stamp))
}
