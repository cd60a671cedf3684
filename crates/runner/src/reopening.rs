//! Takes up a run again from its output folder.

use std::path::{Path, PathBuf};

use lodestone_cases::{Folder, FolderWriter, Input, KTest, Profile, Record, Start, Stop, Summary};
use lodestone_search::{CoverBug, Findings};

use crate::archive::Archive;
use crate::checkpoints::CheckpointStore;
use crate::exploration::{Context, Work};
use crate::loading::{Lowering, load_program};
use crate::stored::Settings;
use crate::timeline::Timeline;
use crate::{Error, Event, Exploration, Limits, Result, Sink, tools};

pub enum Reopened {
    /// Nothing is left to do.
    Finished(Box<Folder>, Box<Summary>),
    Unfinished(Box<Exploration>),
}

/// Needs clang only if the folder has no good checkpoint. The run then begins again, from the tests or
/// cases that it has.
pub fn reopen(
    path: &Path,
    clang: Option<PathBuf>,
    limits: &Limits,
    sink: Sink,
) -> Result<Reopened> {
    let mut budget = limits.budget();
    let folder = Folder::open(path)?;
    let Some(Settings { mut options, cover }) = Settings::read(&folder)? else {
        return match final_summary(&folder) {
            Some(summary) => Ok(Reopened::Finished(Box::new(folder), summary)),
            None => Err(Error::input(format!(
                "{} cannot be resumed, since it has no options.json: `lodestone klee` or an earlier \
                 version wrote it. To begin from its tests, pass --seed-dir to `lodestone run`",
                path.display()
            ))),
        };
    };
    let (writer, records) = FolderWriter::reopen(&folder)?;
    if let Some(summary) = final_summary(&folder) {
        CheckpointStore::clear(&writer)?;
        return Ok(Reopened::Finished(Box::new(folder), summary));
    }
    limits.apply(&mut options.resources, &mut budget)?;
    let lower = |sink: Sink| {
        let lowering = if cover.is_some() {
            Lowering::ForCases
        } else {
            Lowering::AsRun
        };
        load_program(&folder, clang.as_deref(), lowering, &budget, sink)
    };
    let (store, program, checkpoint) =
        CheckpointStore::recover(&folder, writer.tests(), lower, sink)?;
    tracing::debug!(
        tests = writer.tests(),
        has_checkpoint = checkpoint.is_some(),
        "reopened"
    );
    let (history, work) = match (checkpoint, cover) {
        (Some(checkpoint), _) => (checkpoint.history, checkpoint.work),
        (None, cover) => {
            let work = match cover {
                Some(cover) => Work::Cover(cover, Box::new(earlier_findings(&folder)?)),
                None => {
                    (options.policy.seed_tests).extend(earlier_tests(&folder, &records, sink));
                    Work::Run(Box::default())
                }
            };
            let history = folder.profile().ok().flatten();
            (
                history.unwrap_or_else(|| Profile::at_start(&folder.manifest)),
                work,
            )
        }
    };
    let (totals, tests) = match &work {
        Work::Run(progress) => (&progress.totals, records.len()),
        Work::Cover(_, findings) => (&findings.totals, 0),
    };
    let covered = totals.coverage.instructions_covered;
    let timeline = Timeline::after(history, totals.statistics.seconds, tests, covered);
    let context = Context {
        program: program.into(),
        options,
        archive: Archive::reopened((writer, records), folder.manifest, timeline, store),
        clang,
        budget,
    };
    Ok(Reopened::Unfinished(Box::new(Exploration {
        context,
        work,
    })))
}

/// Writes the harnesses of a finished `cover` that could not, for want of time or of clang.
pub fn restore_harnesses(
    folder: &Folder,
    clang: Option<&Path>,
    limits: &Limits,
    sink: Sink,
) -> Result<()> {
    if !folder.has_markers()
        || folder
            .path()
            .join(lodestone_native::HARNESS_FOLDER)
            .exists()
    {
        return Ok(());
    }
    match lodestone_native::harness_files(folder.path(), &tools(clang, limits.budget())) {
        Ok(files) => {
            let (writer, _) = FolderWriter::reopen(folder)?;
            (files.iter()).try_for_each(|(name, contents)| writer.write_below(name, contents))?;
        }
        Err(error) => sink(Event::Warning(&format!("wrote no harnesses: {error}"))),
    }
    Ok(())
}

/// A summary that is damaged counts as none, and so is written again.
fn final_summary(folder: &Folder) -> Option<Box<Summary>> {
    let summary = folder.summary().ok()??;
    (summary.stop == Stop::Exhausted).then(|| Box::new(summary))
}

/// One that cannot be read only costs time, since its path is explored again.
fn earlier_tests(folder: &Folder, records: &[Record], sink: Sink) -> Vec<Vec<Input>> {
    let read = |record: &Record| {
        let test = KTest::read(&folder.path().join(&record.test));
        (test.map_err(|error| sink(Event::Warning(&error.to_string())))).ok()
    };
    records
        .iter()
        .filter_map(read)
        .map(|test| test.inputs)
        .collect()
}

/// Only the summary has all that is known of a case's bug. Without it the search starts from nothing,
/// since it would not look again at the paths that those cases cover. Their files stay either way.
fn earlier_findings(folder: &Folder) -> Result<Findings> {
    let Some(summary) = folder
        .summary()
        .ok()
        .flatten()
        .filter(|_| folder.has_markers())
    else {
        return Ok(Findings::default());
    };
    let cases = folder.cases(&folder.markers()?)?;
    let bugs = summary.bugs.into_iter().filter_map(|listed| {
        let test = KTest::read(&folder.path().join(&listed.test)).ok();
        let case = cases
            .iter()
            .position(|(name, case)| match (&case.start, &test) {
                (Start::Program(inputs), Some(test)) => *inputs == test.inputs,
                _ => *name == listed.test,
            })?;
        let (bug, grounds) = (listed.bug, listed.grounds);
        Some(CoverBug { bug, case, grounds })
    });
    let bugs = bugs.collect();
    Ok(Findings::with_cases(
        cases.into_iter().map(|(_, case)| case).collect(),
        bugs,
    ))
}
