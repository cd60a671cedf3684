//! Writes an output folder.
//!
//! A file appears under its name only when it is whole, and a test is recorded only after its file, so
//! the folder is consistent whenever the process dies.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lodestone_files::{DRAFT_PREFIX, Draft, Readers};
use serde::Serialize;

use crate::destination::in_use;
use crate::earlier::{self, Key};
use crate::folder::{
    FILES, FORMAT, MANIFEST, MARKERS, OPTIONS, PROFILE, PROGRAM, RECORDS, SEQUENCES, SUMMARY,
    Versioned,
};
use crate::interface::{PREPROCESSED_HEADERS, WRITTEN_HEADER};
use crate::journal::Journal;
use crate::{
    Case, Destination, Error, Folder, Harness, KTest, Manifest, Markers, Profile, Record, Summary,
    Target, Test,
};

/// With more new files than this, it is quicker to flush their whole file system.
const MOST_SINGLE_FLUSHES: usize = 64;

/// Writes or replaces any file all at once, even while a run is writing beside it.
pub fn write_whole(path: &Path, contents: &[u8], readers: Readers) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    replace(folder, path, contents, readers, |_| Ok(()))
}

/// Writes a draft in `folder`, and renames it to `path` after `flush`.
fn replace(
    folder: &Path,
    path: &Path,
    contents: &[u8],
    readers: Readers,
    flush: impl FnOnce(&Draft) -> io::Result<()>,
) -> Result<(), Error> {
    let written = Draft::in_folder(folder, path, readers).and_then(|mut draft| {
        draft.write_all(contents)?;
        flush(&draft)?;
        draft.finish()
    });
    written.map_err(Error::write(path))
}

/// What a folder holds before its first result.
pub struct Setup<'a, O> {
    pub manifest: &'a Manifest,
    pub program: &'a [u8],
    /// The contents of `manifest.files`.
    pub files: Vec<&'a [u8]>,
    /// The names and the contents of a library's headers.
    pub headers: Vec<(&'static str, String)>,
    /// For `options.json`, without which the run cannot be resumed.
    pub options: Option<O>,
    /// The description of a Test-Comp suite.
    pub suite_metadata: Option<String>,
}

/// While it lives, no other process can write the folder.
#[derive(Debug)]
pub struct FolderWriter {
    path: PathBuf,
    arguments: Vec<Vec<u8>>,
    harness: Harness,
    /// Whether the run's target is a Test-Comp task's error.
    is_target_the_error: bool,
    readers: Readers,
    journal: Journal,
    tests: u64,
    cases: u64,
    /// The cases that `settle_cases` may still drop, in the order of their files, which follow the others.
    provisional: Vec<Key>,
    earlier: HashMap<Key, String>,
    /// The files that may not have reached the disk. It stops growing past `MOST_SINGLE_FLUSHES`.
    unflushed: RefCell<Vec<PathBuf>>,
}

impl FolderWriter {
    fn new(path: PathBuf, manifest: &Manifest, journal: Journal) -> Self {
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
        FolderWriter {
            path,
            arguments,
            harness: manifest.harness,
            is_target_the_error: matches!(manifest.goal(), Some(Target::Call { .. })),
            readers: manifest.readers(),
            journal,
            tests: 0,
            cases: 0,
            provisional: Vec::new(),
            earlier: HashMap::new(),
            unflushed: RefCell::default(),
        }
    }

    pub fn create(destination: &Destination, setup: &Setup<impl Serialize>) -> Result<Self, Error> {
        let path = destination.create()?;
        let readers = setup.manifest.readers();
        let journal = Journal::create(&path, readers)?.ok_or_else(|| in_use(&path))?;
        if readers == Readers::Owner {
            // This fails for a folder of another user's, in which each file is private all the same.
            let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
        }
        let writer = FolderWriter::new(path, setup.manifest, journal);
        writer.set_up(setup).inspect_err(|_| writer.discard())?;
        Ok(writer)
    }

    /// The manifest comes last, so a folder that has one has all.
    fn set_up(&self, setup: &Setup<impl Serialize>) -> Result<(), Error> {
        self.write(PROGRAM, setup.program)?;
        for (index, contents) in setup.files.iter().enumerate() {
            self.write_below(&format!("{FILES}/{index}"), contents)?;
        }
        for (name, text) in &setup.headers {
            self.write(name, text.as_bytes())?;
        }
        if let Some(options) = &setup.options {
            self.write_versioned(OPTIONS, options)?;
        }
        if let Some(metadata) = &setup.suite_metadata {
            self.write_below("test-suite/metadata.xml", metadata.as_bytes())?;
        }
        self.write_versioned(MANIFEST, setup.manifest)
    }

    /// Opens a folder to add to it, however its run ended. Gives the records that it has.
    pub fn reopen(folder: &Folder) -> Result<(Self, Vec<Record>), Error> {
        let journal = Journal::reopen(folder.path())?;
        let mut writer = FolderWriter::new(folder.path().into(), &folder.manifest, journal);
        let records = folder.records()?;
        let (tests, cases) = (records.iter(), folder.case_names()?);
        writer.tests = highest_number(tests.map(|record| &record.test));
        writer.cases = highest_number(&cases);
        writer.earlier = earlier::index(folder, &records)?;
        // A kill may have come between a test's files and its record.
        let stem = writer.next_stem();
        let exports = writer.harness.exported_names(&stem);
        for name in exports
            .iter()
            .chain(&[format!("{stem}.ktest"), stem + ".c"])
        {
            writer.remove(name)?;
        }
        writer.remove_drafts()?;
        Ok((writer, records))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn tests(&self) -> u64 {
        self.tests
    }

    pub fn cases(&self) -> u64 {
        self.cases
    }

    fn next_stem(&self) -> String {
        format!("test{:06}", self.tests + 1)
    }

    /// The name of this test, if the folder had it when it was reopened.
    pub fn earlier(&self, test: &Test, path: Option<u64>) -> Option<&String> {
        if self.earlier.is_empty() {
            return None;
        }
        // Another build numbers the paths otherwise, and a seed has no number.
        let by_contents =
            || Key::of_test(&KTest::encode(&self.arguments, &test.inputs), &test.ending);
        path.and_then(|path| self.earlier.get(&Key::Path(path_name(path))))
            .or_else(|| self.earlier.get(&by_contents()))
    }

    /// `path` is a number that no other test's path has.
    pub fn add(
        &mut self,
        test: &Test,
        path: Option<u64>,
        mut record: Record,
    ) -> Result<Record, Error> {
        let stem = self.next_stem();
        let name = format!("{stem}.ktest");
        self.write(&name, &KTest::encode(&self.arguments, &test.inputs))?;
        let covers_error = (record.reaches_target && self.is_target_the_error)
            || test.ending.bug().is_some_and(|bug| bug.reaches_error());
        if let Some((path, contents)) = self.harness.export(test, &stem, covers_error) {
            self.write_below(&path, &contents)?;
        }
        (record.test, record.path) = (name, path.map(path_name));
        self.note(record)
    }

    /// Adds a test that is a C program. `source` is given the name of its file.
    pub fn add_program(
        &mut self,
        mut record: Record,
        source: impl FnOnce(&str) -> String,
    ) -> Result<Record, Error> {
        record.test = self.next_stem() + ".c";
        self.write(&record.test, source(&record.test).as_bytes())?;
        self.note(record)
    }

    fn note(&mut self, record: Record) -> Result<Record, Error> {
        self.journal.add(&record)?;
        self.tests += 1;
        Ok(record)
    }

    /// Writes a case that stays until `settle_cases`, or for good if the process dies first.
    pub fn add_provisional_case(&mut self, case: &Case) -> Result<(), Error> {
        let key = Key::of_case(case);
        if !self.earlier.contains_key(&key) {
            self.write_versioned(&self.provisional_name(self.provisional.len()), case)?;
            self.provisional.push(key);
        }
        Ok(())
    }

    fn provisional_name(&self, position: usize) -> String {
        case_name(self.cases + position as u64 + 1)
    }

    /// Keeps these cases, and drops the other provisional ones. Gives the names of their files, among
    /// which may be those that the folder had when it was reopened.
    ///
    /// Files stay where they are if they can, since to remove thousands takes seconds on some disks.
    pub fn settle_cases(&mut self, cases: &[Case]) -> Result<Vec<String>, Error> {
        let keys: Vec<Key> = cases.iter().map(Key::of_case).collect();
        let written: HashSet<Key> = self.provisional.iter().cloned().collect();
        for (case, _) in (cases.iter().zip(&keys)).filter(|(_, key)| !written.contains(key)) {
            self.add_provisional_case(case)?;
        }
        let mut unplaced: HashSet<&Key> = keys.iter().collect();
        let mut position = 0;
        while position < self.provisional.len() {
            if unplaced.remove(&self.provisional[position]) {
                let (key, name) = (
                    self.provisional[position].clone(),
                    self.provisional_name(position),
                );
                self.earlier.insert(key, name);
                position += 1;
                continue;
            }
            // The last one takes its place, so that a kill leaves no hole in the numbers.
            self.provisional.swap_remove(position);
            let [last, name] =
                [self.provisional.len(), position].map(|at| self.provisional_name(at));
            if last == name {
                self.remove(&last)?;
            } else {
                let target = self.path.join(name);
                fs::rename(self.path.join(last), &target).map_err(Error::write(&target))?;
            }
        }
        self.cases += std::mem::take(&mut self.provisional).len() as u64;
        Ok(keys.iter().map(|key| self.earlier[key].clone()).collect())
    }

    /// A later call replaces what an earlier one wrote.
    pub fn write_markers(&self, markers: &Markers) -> Result<(), Error> {
        self.write_versioned(MARKERS, markers)
    }

    pub fn write_sequences(&self, sequences: &impl Serialize) -> Result<(), Error> {
        let versioned = Versioned {
            format: FORMAT,
            contents: sequences,
        };
        self.write(
            SEQUENCES,
            &serde_json::to_vec(&versioned).expect("they are plain data"),
        )
    }

    pub fn write_profile(&self, profile: &Profile) -> Result<(), Error> {
        self.write_versioned(PROFILE, profile)
    }

    pub fn finish(&self, summary: &Summary) -> Result<(), Error> {
        self.write_versioned(SUMMARY, summary)
    }

    /// Says that the run goes on.
    pub fn retract_summary(&self) -> Result<(), Error> {
        self.remove(SUMMARY)
    }

    /// Writes or replaces a file of the folder, all at once.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let path = self.path.join(name);
        self.replace(&path, contents, |_| Ok(()))?;
        let mut unflushed = self.unflushed.borrow_mut();
        if unflushed.len() <= MOST_SINGLE_FLUSHES {
            unflushed.push(path);
        }
        Ok(())
    }

    /// As `write`, for a file in a folder that may not exist yet.
    pub fn write_below(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        self.create_folder_of(name)?;
        self.write(name, contents)
    }

    /// As `write_below`. Even after a power cut, the file exists only if all earlier ones do.
    pub fn write_durably(&self, name: &str, contents: &[u8]) -> Result<(), Error> {
        let (folder, path) = (self.create_folder_of(name)?, self.path.join(name));
        self.flush_all()?;
        self.replace(&path, contents, Draft::sync)?;
        flush_folder(&folder);
        Ok(())
    }

    /// Waits until all that was written is on the disk.
    pub fn flush_all(&self) -> Result<(), Error> {
        self.flush().map_err(Error::write(&self.path))
    }

    fn flush(&self) -> io::Result<()> {
        let unflushed = self.unflushed.take();
        if unflushed.len() > MOST_SINGLE_FLUSHES {
            return self.journal.sync_file_system();
        }
        for path in &unflushed {
            // A file that has been removed since needs no flush.
            File::open(path).map_or(Ok(()), |file| file.sync_data())?;
        }
        if !unflushed.is_empty() {
            self.journal.sync()?;
            flush_folder(&self.path);
        }
        Ok(())
    }

    fn create_folder_of(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.path.join(name).with_file_name("");
        fs::create_dir_all(&folder).map_err(Error::write(&folder))?;
        Ok(folder)
    }

    /// A file that does not exist is no error.
    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::write(&path)(error)),
            _ => Ok(()),
        }
    }

    /// Takes back what `create` wrote, unless there are results to keep.
    pub fn discard(&self) {
        if self.tests == 0 && self.cases == 0 && self.provisional.is_empty() {
            for name in [FILES, "test-suite"] {
                let _ = fs::remove_dir_all(self.path.join(name));
            }
            for name in [
                MANIFEST,
                MARKERS,
                OPTIONS,
                PREPROCESSED_HEADERS,
                PROGRAM,
                RECORDS,
                SEQUENCES,
                WRITTEN_HEADER,
            ] {
                let _ = self.remove(name);
            }
            let _ = fs::remove_dir(&self.path);
        }
    }

    fn write_versioned(&self, name: &str, contents: &impl Serialize) -> Result<(), Error> {
        let format = FORMAT;
        let mut json = serde_json::to_vec_pretty(&Versioned { format, contents })
            .expect("results are plain data");
        json.push(b'\n');
        self.write(name, &json)
    }

    /// Drafts stay out of the inner folders, where a fuzzer would take one for an input.
    fn replace(
        &self,
        path: &Path,
        contents: &[u8],
        flush: impl FnOnce(&Draft) -> io::Result<()>,
    ) -> Result<(), Error> {
        replace(&self.path, path, contents, self.readers, flush)
    }

    /// Removes those that a kill left behind.
    fn remove_drafts(&self) -> Result<(), Error> {
        let entries = fs::read_dir(&self.path).map_err(Error::read(&self.path))?;
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut drafts = names.filter(|name| name.starts_with(DRAFT_PREFIX));
        drafts.try_for_each(|name| self.remove(&name))
    }
}

/// Some file systems cannot flush a folder, and keep its entries in order anyway.
fn flush_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

fn case_name(number: u64) -> String {
    format!("case{number:06}.json")
}

/// A string, since many readers of JSON round large numbers.
fn path_name(path: u64) -> String {
    format!("{path:016x}")
}

fn highest_number<'a>(names: impl IntoIterator<Item = &'a String>) -> u64 {
    let digits = |name: &'a String| name.trim_matches(|c: char| !c.is_ascii_digit()).parse();
    (names.into_iter().flat_map(digits).max()).unwrap_or(0)
}
