//! Path files: one label a line.

use std::collections::HashMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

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

/// The first two of these labels that may be meant as one. They differ only in case, in how Unicode
/// composes them, in what cannot be seen, or in a last full stop.
pub fn twins<'a>(labels: impl IntoIterator<Item = &'a str>) -> Option<[&'a str; 2]> {
    let mut spellings = HashMap::new();
    labels.into_iter().find_map(|label| {
        let letters = label
            .trim_end_matches('.')
            .nfkc()
            .filter(|letter| !letter.is_control());
        let plain: String = letters.flat_map(char::to_lowercase).collect();
        let first = *spellings.entry(plain).or_insert(label);
        (first != label).then_some([first, label])
    })
}

#[cfg(test)]
mod tests {
    use super::twins;

    #[test]
    fn labels_that_look_alike_are_found() {
        for twin in [
            "Caf\u{e9}",
            "cafe\u{301}",
            "\u{ff43}af\u{e9}",
            "caf\u{e9}.",
            "caf\u{e9}\0",
        ] {
            assert_eq!(twins(["caf\u{e9}", "tea", twin]), Some(["caf\u{e9}", twin]));
        }
        assert_eq!(twins(["cafe", "caf\u{e9}", "cafe", "ca.fe"]), None);
    }
}
