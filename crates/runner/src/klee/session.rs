//! Tells of a run as KLEE would: its lines for standard error, and its files in the output folder.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use lodestone_cases::{Ending, Folder, FolderWriter, Gap, Place, Record, Stop, Summary, Test};
use lodestone_frontend::Toolchain;
use lodestone_report::{count, gap_line, printable};
use lodestone_search::{Note, Totals};

use super::errors::{KleeError, stack_text};
use super::statistics::Samples;
use crate::event::Listener;
use crate::exploration::Context;
use crate::{Error, Event, Exploration, Result};

/// Takes what KLEE would write to descriptor 1 or 2.
pub type Print<'a> = &'a mut dyn FnMut(u32, &[u8]);

pub struct Settings {
    /// For the file `info`.
    pub command_line: String,
    /// The names of the options that have no effect.
    pub ignored: Vec<String>,
    pub links_klee_last: bool,
    /// Whether to write `assembly.ll`, and `final.bc`.
    pub writes_assembly: bool,
    pub writes_module: bool,
    pub exit_on_error: bool,
    /// The suffixes of the errors that stop the run.
    pub halt_on: Vec<&'static str>,
    pub all_errors: bool,
    pub quiet_warnings: bool,
    pub max_instructions: Option<u64>,
    pub max_tests: Option<u64>,
}

/// Says whether the run ended on an error, under `exit_on_error`.
pub fn explore(exploration: Exploration, settings: Settings, print: Print) -> Result<bool> {
    let mut session = Session::begin(&exploration.context, settings, print)?;
    let (outcome, archive) = exploration.explore_for(&mut session)?;
    session.end(&archive.folder, &outcome.summary)
}

struct Session<'a> {
    settings: Settings,
    print: Print<'a>,
    messages: Log,
    warnings: Log,
    info: Log,
    started: SystemTime,
    samples: Samples,
    /// The place and message of each error that has a test.
    reported: HashSet<(Place, String)>,
    /// The error file of the error that stopped the run.
    fatal: Option<String>,
    /// Whether `max_instructions` or `max_tests` has been reached.
    is_at_limit: bool,
}

impl<'a> Session<'a> {
    fn begin(context: &Context, settings: Settings, print: Print<'a>) -> Result<Self> {
        let folder = &context.archive.folder;
        let mut session = Session {
            settings,
            print,
            messages: Log::create(folder, "messages.txt")?,
            warnings: Log::create(folder, "warnings.txt")?,
            info: Log::create(folder, "info")?,
            started: SystemTime::now(),
            samples: Samples::new(),
            reported: HashSet::new(),
            fatal: None,
            is_at_limit: false,
        };
        let path = std::path::absolute(folder.path()).unwrap_or_else(|_| folder.path().into());
        session.inform(format!(
            "KLEE: output directory is \"{}\"\n",
            path.display()
        ));
        if session.settings.links_klee_last
            && let Err(error) = point_klee_last_at(folder.path())
        {
            session.warn("WARNING", format!("cannot create klee-last: {error}"));
        }
        session.info.add(&format!(
            "{}\nPID: {}\nStarted: {}\n",
            session.settings.command_line,
            std::process::id(),
            timestamp(session.started),
        ));
        if !session.settings.ignored.is_empty() {
            session.say(format!(
                "NOTE: Lodestone ignores --{}",
                session.settings.ignored.join(", --")
            ));
        }
        for function in &context.archive.manifest.unknown_functions {
            session.warn(
                "WARNING",
                format!(
                    "undefined reference to function: {}",
                    printable(&function.name)
                ),
            );
        }
        let bitcode = || Folder::open(folder.path())?.program();
        if session.settings.writes_assembly {
            let toolchain =
                Toolchain::find(context.clang.as_deref())?.within(context.budget.clone());
            match lodestone_frontend::to_assembly(&toolchain, &bitcode()?) {
                Ok(assembly) => folder.write("assembly.ll", assembly.as_bytes())?,
                Err(error) => session.warn("WARNING", format!("no assembly.ll: {error}")),
            }
        }
        if session.settings.writes_module {
            folder.write("final.bc", &bitcode()?)?;
        }
        Ok(session)
    }

    fn end(mut self, folder: &FolderWriter, summary: &Summary) -> Result<bool> {
        let Summary {
            paths, statistics, ..
        } = summary;
        self.samples.take(folder, &summary.coverage, statistics)?;
        if summary.stop == Stop::Time {
            self.say("HaltTimer invoked");
        }
        if !summary.gaps.is_empty() {
            let gaps = count(summary.gaps.len() as u64, "gap");
            self.say(format!(
                "NOTE: the run is not complete: summary.json lists {gaps}"
            ));
        }
        let partial = paths.failed
            + statistics.lost_paths
            + statistics.excluded_paths
            + statistics.unfinished_paths;
        let totals = format!(
            "\nKLEE: done: total instructions = {}\nKLEE: done: completed paths = {}\n\
             KLEE: done: partially completed paths = {partial}\nKLEE: done: generated tests = {}\n",
            statistics.instructions, paths.completed, summary.tests,
        );
        let elapsed = self.started.elapsed().unwrap_or_default().as_secs();
        self.info.add(&format!(
            "Finished: {}\nElapsed: {:02}:{:02}:{:02}\nKLEE: done: explored paths = {}\n\
             KLEE: done: total queries = {}\n{totals}",
            timestamp(SystemTime::now()),
            elapsed / 3600,
            elapsed / 60 % 60,
            elapsed % 60,
            paths.completed + partial,
            statistics.queries.values().sum::<u64>(),
        ));
        let fatal = self.fatal.take().filter(|_| self.settings.exit_on_error);
        match &fatal {
            Some(error) => self.say(format!("ERROR: EXITING ON ERROR:\n{error}")),
            None => self.inform(totals),
        }
        [self.messages, self.warnings, self.info]
            .into_iter()
            .try_for_each(Log::finish)?;
        Ok(fatal.is_some())
    }

    fn inform(&mut self, text: String) {
        (self.print)(2, text.as_bytes());
    }

    fn say(&mut self, message: impl Display) {
        let line = format!("KLEE: {message}\n");
        self.messages.add(&line);
        self.inform(line);
    }

    fn warn(&mut self, heading: &str, message: impl Display) {
        let line = format!("KLEE: {heading}: {message}\n");
        self.warnings.add(&line);
        if !self.settings.quiet_warnings {
            self.inform(line);
        }
    }
}

fn error_of(ending: &Ending) -> Option<KleeError<'_>> {
    match ending {
        Ending::Bug(bug) => Some(KleeError::of_bug(bug)),
        Ending::Gap(gap) => KleeError::of_gap(gap),
        Ending::Exit(_) | Ending::Unfinished => None,
    }
}

impl Listener for Session<'_> {
    fn wants(&mut self, folder: &FolderWriter, test: &Test) -> bool {
        match error_of(&test.ending) {
            Some(error) => {
                self.reported.insert((error.place.clone(), error.message))
                    || self.settings.all_errors
            }
            None => !reaches(folder.tests(), self.settings.max_tests),
        }
    }

    fn hear(&mut self, folder: &FolderWriter, event: Event) -> Result<()> {
        match event {
            Event::Test(test) => self.test(folder, test.record)?,
            Event::Progress { status, .. } => self.progress(folder, &status.totals)?,
            Event::Gap(gap) => self.gap(gap),
            Event::Note(note) => self.note(note),
            Event::Output(descriptor, bytes) => (self.print)(descriptor, bytes),
            Event::Warning(warning) => self.warn("WARNING", warning),
            Event::BuildingLibrary(_)
            | Event::Case(_)
            | Event::Program(..)
            | Event::Retraced(..) => {}
        }
        Ok(())
    }

    fn stop(&self) -> Option<Stop> {
        match self.fatal {
            Some(_) => Some(Stop::FirstBug),
            None => self.is_at_limit.then_some(Stop::Interrupted),
        }
    }
}

fn reaches(amount: u64, limit: Option<u64>) -> bool {
    limit.is_some_and(|limit| amount >= limit)
}

impl Session<'_> {
    fn test(&mut self, folder: &FolderWriter, record: &Record) -> Result<()> {
        let stem = record.test.trim_end_matches("ktest");
        let Some(error) = error_of(&record.ending) else {
            let reason = match &record.ending {
                Ending::Gap(gap) => gap_line(gap),
                Ending::Unfinished => "Execution halting.".into(),
                _ => return Ok(()),
            };
            return Ok(folder.write(&format!("{stem}early"), format!("{reason}\n").as_bytes())?);
        };
        folder.write(&format!("{stem}{}", error.suffix), error.file().as_bytes())?;
        self.say(format!("ERROR: {}", error.line()));
        if !self.settings.all_errors {
            self.say("NOTE: now ignoring this error at this location");
        }
        if self.settings.exit_on_error || self.settings.halt_on.contains(&error.suffix.as_str()) {
            self.fatal.get_or_insert_with(|| error.file());
        }
        Ok(())
    }

    fn gap(&mut self, gap: &Gap) {
        // An error is announced with its test.
        if KleeError::of_gap(gap).is_none() {
            self.warn("WARNING ONCE", gap_line(gap));
        }
    }

    fn note(&mut self, note: &Note) {
        match note {
            Note::Warning { place, text, once } => {
                let message = printable(&format!("{}: {text}", place.function));
                self.warn(if *once { "WARNING ONCE" } else { "WARNING" }, message);
            }
            Note::Print(text) => self.inform(printable(text.trim_end()) + "\n"),
            Note::StackTrace(stack) => (self.print)(1, stack_text(stack).as_bytes()),
        }
    }

    fn progress(&mut self, folder: &FolderWriter, totals: &Totals) -> Result<()> {
        self.is_at_limit = reaches(
            totals.statistics.instructions,
            self.settings.max_instructions,
        ) || reaches(folder.tests(), self.settings.max_tests);
        (self.samples).offer(folder, &totals.coverage, &totals.statistics)
    }
}

fn point_klee_last_at(folder: &Path) -> std::io::Result<()> {
    let link = folder.with_file_name("klee-last");
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    symlink(folder.file_name().unwrap_or_default(), link)
}

/// `2026-01-31 12:00:00`, in UTC.
fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time)
        .to_string()
        .replace('T', " ")
        .replace('Z', "")
}

/// A file that grows during the run. Its first error is kept for the end.
struct Log {
    name: &'static str,
    file: File,
    result: std::io::Result<()>,
}

impl Log {
    fn create(folder: &FolderWriter, name: &'static str) -> Result<Self> {
        let file =
            File::create(folder.path().join(name)).map_err(|error| Log::failure(name, error))?;
        Ok(Log {
            name,
            file,
            result: Ok(()),
        })
    }

    fn add(&mut self, text: &str) {
        if self.result.is_ok() {
            self.result = self.file.write_all(text.as_bytes());
        }
    }

    fn finish(self) -> Result<()> {
        self.result.map_err(|error| Log::failure(self.name, error))
    }

    fn failure(name: &str, error: std::io::Error) -> Error {
        Error::internal(format!("cannot write {name} in the output folder: {error}"))
    }
}
