//! Shows a run as it goes: bugs on standard output, and progress on standard error if that is a
//! terminal. The progress line is cleared before anything else is printed.

use indicatif::ProgressBar;
use lodestone_cases::{Ending, FolderWriter, Gap, Record, Stop, Test};
use lodestone_ir::SourceTypes;
use lodestone_report::{
    Detail, bug_report, count, grouped, place_phrase, printable, typed_input_lines,
};
use lodestone_search::{Note, Totals};

use crate::console;
use crate::exploration::{Exploration, Presenter};
use crate::failure::Result;

pub struct Terminal {
    arguments: Vec<Vec<u8>>,
    types: SourceTypes,
    progress: ProgressBar,
}

impl Terminal {
    pub fn new(exploration: &Exploration) -> Self {
        Terminal {
            arguments: exploration.archive.manifest.argument_bytes(),
            types: exploration.program.types.clone(),
            progress: console::progress_line(),
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

impl Presenter for Terminal {
    fn test(
        &mut self,
        folder: &FolderWriter,
        record: &Record,
        test: &Test,
        new_bug: bool,
    ) -> Result<()> {
        if let Ending::Bug(bug) = &record.ending
            && new_bug
        {
            let inputs = typed_input_lines(
                &self.arguments,
                &test.inputs,
                &self.types,
                &test.types,
                Detail::Brief,
            );
            let report = bug_report(
                bug,
                &record.quotes,
                &inputs,
                &folder.path().join(&record.test),
            );
            self.progress.suspend(|| console::print(report + "\n"));
        }
        Ok(())
    }

    /// Gaps are listed at the end, with their counts.
    fn gap(&mut self, _: &Gap) {}

    fn note(&mut self, note: Note) {
        self.progress.suspend(|| match note {
            Note::Warning { place, text, .. } => {
                console::warn(format!("{}, in {}", printable(&text), place_phrase(&place)));
            }
            Note::Print(text) => console::inform(printable(text.trim_end()) + "\n"),
            Note::StackTrace(stack) => {
                stack
                    .iter()
                    .for_each(|frame| console::inform(format!("  in {}\n", place_phrase(frame))));
            }
        });
    }

    fn output(&mut self, descriptor: u32, bytes: &[u8]) {
        // The progress line would overwrite a line that the program has not yet ended.
        if !self.progress.is_finished() {
            self.progress.finish_and_clear();
        }
        console::forward(descriptor, bytes);
    }

    fn progress(
        &mut self,
        folder: &FolderWriter,
        totals: &Totals,
        bugs: usize,
    ) -> Result<Option<Stop>> {
        if !self.progress.is_hidden() && !self.progress.is_finished() {
            self.progress.set_message(format!(
                "{}, {} waiting, {}% covered, {}, {}",
                count(totals.paths.completed + totals.paths.failed, "path"),
                grouped(totals.statistics.unfinished_paths),
                totals.coverage.percent().unwrap_or(0),
                count(folder.tests(), "test"),
                count(bugs as u64, "bug"),
            ));
            self.progress.tick();
        }
        Ok(None)
    }
}
