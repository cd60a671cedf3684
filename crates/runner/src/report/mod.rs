//! Writes a page, a SARIF log and an lcov file into an output folder.
//!
//! Whatever cannot be read is a warning, and the reports give the rest.

mod cases;
mod gather;
mod problems;

use std::path::{Path, PathBuf};

use lodestone_cases::{Folder, write_whole};
use lodestone_report::{count, grouped, lcov, printable, report_page, sarif};

use crate::{Error, Event, Result, Sink};

/// Gives the path of each file, with a few words on it. Sources are looked for in `source_root` first.
pub fn write_reports(
    folder: &Path,
    source_root: Option<&Path>,
    clang: Option<&Path>,
    sink: Sink,
) -> Result<Vec<(PathBuf, String)>> {
    let folder = Folder::open(folder)?;
    let root = source_root.unwrap_or(Path::new("."));
    let root = root.canonicalize().map_err(|error| {
        Error::input(format!(
            "cannot find the sources in {}: {error}",
            root.display()
        ))
    })?;
    let results = gather::results(&folder, clang, &root, source_root.is_some(), sink);
    for problem in &results.problems {
        sink(Event::Warning(&printable(problem)));
    }

    let faults = results.findings.iter().filter(|it| it.is_fragment).count() as u64;
    let mut bugs = count(results.findings.len() as u64 - faults, "bug");
    if faults > 0 {
        bugs += &format!(", and {} in fragments", count(faults, "fault"));
    }
    let mut files = vec![
        (
            "report.html",
            report_page(&results),
            "open it in a browser".into(),
        ),
        ("bugs.sarif", sarif(&results), bugs),
    ];
    if let Some(coverage) = &results.coverage {
        let (hit, all) = coverage.line_totals();
        let lines = format!("{} of {}", grouped(hit as u64), count(all as u64, "line"));
        files.push(("coverage.lcov", lcov(coverage, &results.sources), lines));
    }
    let write = |(name, contents, remark): (&str, String, String)| {
        let path = folder.path().join(name);
        write_whole(&path, contents.as_bytes(), folder.manifest.readers()).map_err(Error::input)?;
        Ok((path, remark))
    };
    files.into_iter().map(write).collect()
}
