//! Takes up a run again from its output folder.

use std::path::{Path, PathBuf};
use std::time::Instant;

use lodestone_cases::{Folder, FolderWriter, Stop, Summary};
use lodestone_search::Findings;

use super::checkpoints::Store;
use super::chronicle::Chronicle;
use super::{Archive, Exploration, Settings, Work};
use crate::failure::{Failure, Result};
use crate::interrupt::Interrupt;
use crate::reload;

pub enum Reopened {
    /// Nothing is left to do.
    Finished(Box<Folder>, Box<Summary>),
    /// The options lack what belongs to this machine and this command.
    Unfinished(Box<Exploration>, Work),
}

/// Needs clang only if the folder has no good checkpoint.
pub fn reopen(path: &Path, clang: Option<PathBuf>) -> Result<Reopened> {
    let started = Instant::now();
    let folder = Folder::open(path)?;
    let Some(Settings { mut options, cover }) = folder.options()? else {
        return match final_summary(&folder) {
            Some(summary) => Ok(Reopened::Finished(Box::new(folder), summary)),
            None => Err(Failure::input(format!(
                "{} cannot be resumed, since it has no options.json: `lodestone klee` or an earlier \
                 version wrote it. To begin from its tests, pass --seed-dir to `lodestone run`",
                path.display()
            ))),
        };
    };
    let (writer, records) = FolderWriter::reopen(&folder)?;
    if let Some(summary) = final_summary(&folder) {
        Store::clear(&writer)?;
        return Ok(Reopened::Finished(Box::new(folder), summary));
    }
    reload::set_world(&mut options, &folder.manifest, folder.files()?);
    let lower = || reload::lower(&folder, clang.as_deref(), cover.is_some());
    let (store, program, checkpoint) = Store::recover(&folder, writer.tests(), lower)?;
    let (history, work) = match (checkpoint, cover) {
        (Some(checkpoint), _) => (checkpoint.history, checkpoint.work),
        (None, cover) => {
            let work = match cover {
                Some(cover) => Work::Cover(cover, Box::new(earlier_cases(&folder)?)),
                None => Work::Run(Box::default()),
            };
            (folder.profile().ok().flatten().unwrap_or_default(), work)
        }
    };
    let (totals, tests) = match &work {
        Work::Run(progress) => (&progress.totals, writer.tests()),
        Work::Cover(_, findings) => (&findings.totals, 0),
    };
    let covered = totals.coverage.instructions_covered;
    let chronicle = Chronicle::after(history, totals.statistics.seconds, tests, covered);
    let exploration = Exploration {
        program,
        options,
        archive: Archive::reopened((writer, records), folder.manifest, chronicle, store),
        clang,
        started,
        interrupt: Interrupt::watch()?,
    };
    Ok(Reopened::Unfinished(Box::new(exploration), work))
}

/// A summary that is damaged counts as none, and so is written again.
fn final_summary(folder: &Folder) -> Option<Box<Summary>> {
    let summary = folder.summary().ok()??;
    (summary.stop == Stop::Exhausted).then(|| Box::new(summary))
}

fn earlier_cases(folder: &Folder) -> Result<Findings> {
    let cases = match folder.has_markers() {
        true => folder.cases(&folder.markers()?)?,
        false => Vec::new(),
    };
    Ok(Findings::with_cases(
        cases.into_iter().map(|(_, case)| case).collect(),
    ))
}
