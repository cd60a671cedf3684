//! Path files: one label a line.

use std::collections::HashMap;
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

/// The first two of these labels that differ only in case, and so may be meant as one.
pub fn case_twins<'a>(labels: impl IntoIterator<Item = &'a str>) -> Option<[&'a str; 2]> {
    let mut spellings = HashMap::new();
    labels.into_iter().find_map(|label| {
        let first = *spellings.entry(label.to_lowercase()).or_insert(label);
        (first != label).then_some([first, label])
    })
}
