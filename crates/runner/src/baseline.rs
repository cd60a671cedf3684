//! Recognises the bugs of an earlier run, even after the code around them has been edited.

use std::collections::HashSet;
use std::path::Path;

use lodestone_cases::{Bug, Error, Fingerprint, Folder, Manifest, Quote, Record, Standing};
use lodestone_report::source_lines;

/// The fingerprints of an output folder's bugs.
pub fn read(path: &Path) -> Result<Vec<Fingerprint>, Error> {
    let (folder, mut seen) = (Folder::open(path)?, HashSet::new());
    let of_record = |record: &Record| {
        let bug = record
            .bug(&folder.manifest)
            .filter(|bug| seen.insert(bug.identity()))?;
        Some(fingerprint(bug, record.quotes.fault.as_ref()))
    };
    Ok(folder.records()?.iter().filter_map(of_record).collect())
}

/// Neither blanks nor a comment at its end count.
fn digest(code: &str) -> String {
    let code = ["//", "/*"]
        .iter()
        .fold(code, |code, start| match code.split_once(start) {
            Some((before, _)) if !before.trim().is_empty() => before,
            _ => code,
        });
    blake3::hash(String::from_iter(code.split_whitespace()).as_bytes()).to_hex()[..16].into()
}

/// From the name or number before the fault's column to the one after it. An operator alone would say too little.
fn words_at_fault(quote: &Quote) -> Option<String> {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let (before, after) = (
        quote.text.get(..quote.span.start)?,
        quote.text.get(quote.span.end..)?,
    );
    let start = before
        .trim_end_matches(|it| !is_word(it))
        .trim_end_matches(is_word)
        .len();
    let rest = after
        .trim_start_matches(|it| !is_word(it))
        .trim_start_matches(is_word)
        .len();
    Some(quote.text.get(start..quote.text.len() - rest)?.into())
}

fn fingerprint(bug: &Bug, quote: Option<&Quote>) -> Fingerprint {
    let word = quote.and_then(words_at_fault);
    Fingerprint {
        kind: bug.kind,
        function: bug.place.function.clone(),
        line: quote.map(|quote| digest(&quote.text)).unwrap_or_default(),
        word: word.as_deref().map(digest).unwrap_or_default(),
        column: bug.place.column,
    }
}

/// The bugs of the baseline that this run has not met yet. Each stands for one bug only.
pub struct Baseline(Vec<Fingerprint>);

impl Baseline {
    pub fn new(manifest: &Manifest) -> Baseline {
        Baseline(manifest.gate.known.clone().unwrap_or_default())
    }

    /// For a bug that is new to this run. A known one has the same kind, function and line of text. If that
    /// text is gone from the file, the same words at the fault will do.
    pub fn judge(&mut self, manifest: &Manifest, bug: &Bug, quote: Option<&Quote>) -> Standing {
        let own = fingerprint(bug, quote);
        let is_alike = |it: &Fingerprint| it.kind == own.kind && it.function == own.function;
        let is_same = |it: &Fingerprint| match it.line.is_empty() || own.line.is_empty() {
            true => it.column == own.column,
            false => it.line == own.line,
        };
        let is_edited = |it: &Fingerprint| {
            !own.word.is_empty()
                && it.word == own.word
                && source_lines(&bug.place, &manifest.sources)
                    .iter()
                    .all(|line| digest(line) != it.line)
        };
        let position = (self.0.iter().position(|it| is_alike(it) && is_same(it)))
            .or_else(|| self.0.iter().position(|it| is_alike(it) && is_edited(it)));
        let known = position
            .map(|position| self.0.remove(position))
            .map(|_| Standing::Known);
        manifest
            .gate
            .suppression_of(bug)
            .or(known)
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_span_of_a_damaged_quote_is_fatal() {
        let words = |span| {
            let text = "a = b / é + d;".into();
            words_at_fault(&Quote { text, span })
        };
        assert_eq!(words(6..7).as_deref(), Some("b / é"));
        for (start, end) in (0..20).flat_map(|start| (0..20).map(move |end| (start, end))) {
            let is_found = words(start..end).is_some();
            assert!(!is_found || start.max(end) <= 15, "{start}..{end}");
        }
    }
}
