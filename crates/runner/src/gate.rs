//! Reads the baseline and the suppressions that a job names.

use std::path::{Path, PathBuf};

use lodestone_cases::{Gate, Suppression};

use crate::{Error, Result, baseline};

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct GateOptions {
    /// An earlier output folder.
    pub baseline: Option<PathBuf>,
    pub suppressions: Vec<Suppression>,
    /// Each has a suppression on each line.
    pub files: Vec<PathBuf>,
    pub requires_complete: bool,
}

impl GateOptions {
    pub(crate) fn read(&self) -> Result<Gate> {
        let mut suppressions = self.suppressions.clone();
        for path in &self.files {
            suppressions.extend(read_suppressions(path)?);
        }
        let refuse = |error| Error::input(format!("--baseline: {error}"));
        Ok(Gate {
            known: (self.baseline.as_deref().map(baseline::read))
                .transpose()
                .map_err(refuse)?,
            root: std::env::current_dir()
                .ok()
                .filter(|_| !suppressions.is_empty())
                .unwrap_or_default(),
            suppressions,
            requires_complete: self.requires_complete,
        })
    }
}

fn read_suppressions(path: &Path) -> Result<Vec<Suppression>> {
    let refuse =
        |cause: String| Error::input(format!("--suppressions {}: {cause}", path.display()));
    let text = lodestone_files::read_text(path, LARGEST_FILE)
        .map_err(|error| refuse(error.to_string()))?;
    let text = text.replace("\r\n", "\n");
    let rules = text
        .split(['\n', '\r'])
        .map(|line| line.split('#').next().unwrap_or_default().trim());
    ((1..)
        .zip(rules)
        .filter(|(_, rule)| !rule.trim_matches([',', ';']).is_empty()))
    .map(|(number, rule)| {
        rule.parse()
            .map_err(|cause| refuse(format!("line {number}: {cause}")))
    })
    .collect()
}
