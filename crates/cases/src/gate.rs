//! Which results make a command fail, so that it can guard a project's changes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use glob::{MatchOptions, Pattern};
use lodestone_ir::source_path;
use serde::{Deserialize, Serialize};

use crate::{Bug, BugKind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// The bugs of the baseline, if there is one.
    pub known: Option<Vec<Fingerprint>>,
    pub suppressions: Vec<Suppression>,
    /// The current folder of the run, if it has suppressions. Their patterns do not see the folders above it.
    pub root: PathBuf,
    pub requires_complete: bool,
}

/// What stays of a bug when the code around it is edited or moved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub kind: BugKind,
    pub function: String,
    /// Digests of its line and of the words around its column. Both are empty if the source was not there.
    pub line: String,
    pub word: String,
    pub column: u32,
}

/// It covers the bugs that fit all the parts that it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suppression {
    kind: Option<BugKind>,
    file: Option<String>,
    function: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[default]
    New,
    /// The baseline has it too.
    Known,
    /// By this rule.
    Suppressed(String),
}

impl Gate {
    pub fn is_plain(&self) -> bool {
        *self == Gate::default()
    }

    pub fn suppression_of(&self, bug: &Bug) -> Option<Standing> {
        let rule = self
            .suppressions
            .iter()
            .find(|rule| rule.covers(bug, &self.root))?;
        Some(Standing::Suppressed(rule.to_string()))
    }
}

impl Standing {
    pub fn is_new(&self) -> bool {
        *self == Standing::New
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    pattern == text
        || Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(text, options))
}

impl Suppression {
    fn covers(&self, bug: &Bug, root: &Path) -> bool {
        let whole = source_path(&bug.place.directory, &bug.place.file);
        let shared = root
            .ancestors()
            .find(|it| whole.starts_with(it))
            .unwrap_or(root);
        let parts = Vec::from_iter(whole.strip_prefix(shared).unwrap_or(&whole));
        // A pattern may begin at any of those folders, and may end with a folder.
        let ends = (0..parts.len())
            .map(|start| PathBuf::from_iter(&parts[start..]))
            .chain([whole.clone()]);
        let is_in = |file: &String| {
            let file = file
                .trim_start_matches("./")
                .trim_start_matches("../")
                .trim_end_matches('/');
            ends.clone().any(|end| {
                end.ancestors()
                    .any(|path| matches(file, &path.to_string_lossy()))
            })
        };
        self.kind.is_none_or(|kind| kind == bug.kind)
            && self.file.as_ref().is_none_or(is_in)
            && (self.function.as_ref())
                .is_none_or(|function| matches(function, &bug.place.function))
    }
}

impl FromStr for Suppression {
    type Err = String;

    /// Commas, semicolons or blanks divide the parts. A blank within a value is kept.
    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "a rule has one or more of kind=KIND, file=PATTERN and function=PATTERN";
        const SEPARATORS: [char; 4] = [',', ';', ' ', '\t'];
        let (mut rule, mut pieces) = (
            Suppression::default(),
            text.split('=').map(str::trim).peekable(),
        );
        let mut key = pieces.next().filter(|_| text.contains('=')).ok_or(FORM)?;
        while let Some(piece) = pieces.next() {
            let (value, next) = match pieces.peek() {
                Some(_) => piece.rsplit_once(SEPARATORS).ok_or(FORM)?,
                None => (piece, ""),
            };
            let value = value.trim_matches(SEPARATORS).trim_matches(['"', '\'']);
            let is_repeated = match key.to_lowercase().as_str() {
                _ if value.is_empty() => return Err(format!("`{key}` has no value")),
                _ if Pattern::new(value).is_err() => {
                    return Err(format!("`{value}` is not a pattern"));
                }
                "kind" => rule.kind.replace(value.parse()?).is_some(),
                "file" => rule.file.replace(value.into()).is_some(),
                "function" if value.contains(SEPARATORS) => {
                    return Err(format!("`{value}` is not one function"));
                }
                "function" => rule.function.replace(value.into()).is_some(),
                _ => return Err(format!("`{key}` is unknown: {FORM}")),
            };
            if is_repeated {
                return Err(format!("it has `{key}` twice; give each its own rule"));
            }
            key = next;
        }
        Ok(rule)
    }
}

impl fmt::Display for Suppression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            ("kind", self.kind.map(BugKind::name)),
            ("file", self.file.as_deref()),
            ("function", self.function.as_deref()),
        ];
        let parts = parts
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}={}", value?)));
        write!(f, "{}", Vec::from_iter(parts).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_may_be_typed_in_several_ways() {
        for text in [
            "kind=leak,file=my lib/*.c,function=parse_*",
            "Kind = LEAK; File = \"my lib/*.c\" ; function=parse_*,",
            "function=parse_*\tfile=my lib/*.c kind=leak",
        ] {
            let rule: Suppression = text.parse().unwrap();
            assert_eq!(
                rule.to_string(),
                "kind=leak,file=my lib/*.c,function=parse_*"
            );
        }
        for text in [
            "",
            "leak",
            "kind=",
            "kind=leek",
            "line=3",
            "file=[a",
            "kind=leak,kind=hang",
            "function=a,b",
        ] {
            assert!(text.parse::<Suppression>().is_err(), "{text}");
        }
    }
}
