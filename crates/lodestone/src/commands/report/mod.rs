//! `lodestone report`: writes a page, a SARIF log and an lcov file into an output folder.
//!
//! Whatever cannot be read is a warning, and the reports give the rest.

mod cases;
mod gather;

use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_cases::{Folder, write_whole};
use lodestone_report::{count, grouped, lcov, printable, report_page, sarif};

use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// An output folder of `run` or `cover`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Look for the sources here first, and name them relative to it [default: where they were]
    #[arg(long, value_name = "DIR")]
    source_root: Option<PathBuf>,
    /// The clang to use
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let folder = Folder::open(&arguments.folder)?;
    let root = arguments.source_root.clone().unwrap_or_else(|| ".".into());
    let root = root.canonicalize().map_err(|error| {
        Failure::input(format!(
            "cannot find the sources in {}: {error}",
            root.display()
        ))
    })?;
    let results = gather::results(&folder, &arguments, &root);
    for problem in &results.problems {
        console::warn(printable(problem));
    }

    let bugs = count(results.findings.len() as u64, "bug");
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
    for (name, contents, remark) in files {
        let path = folder.path().join(name);
        write_whole(&path, contents.as_bytes()).map_err(Failure::input)?;
        let path = printable(&path.to_string_lossy());
        console::print(format_args!("Wrote {path}: {remark}.\n"));
    }
    Ok(ExitCode::SUCCESS)
}
