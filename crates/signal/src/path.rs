//! Path files: one label a line.

use std::path::Path;

use crate::{Result, text};

/// Stands in a predicted path for a stretch that matches no code of the model.
pub const UNKNOWN: &str = "(unknown)";

/// Blank lines, and space around a label, mean nothing.
pub fn read(file: &Path) -> Result<Vec<String>> {
    let text = text::read(file)?;
    let labels = text.split(['\r', '\n']).map(str::trim);
    Ok(labels
        .filter(|label| !label.is_empty())
        .map(String::from)
        .collect())
}
