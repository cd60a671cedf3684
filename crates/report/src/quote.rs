//! Finds the source lines that a bug refers to.
//!
//! A source that is not the one that the run recorded, or that does not have the place, is left unquoted.

use lodestone_cases::{Bug, Place, Quote, Quotes, SourceDigest};

use crate::sources::{decode, lines_of, read_recorded};

/// How many characters of a long line are kept on either side of the place.
const CONTEXT: usize = 120;

pub fn quote_sources(bug: &Bug, digests: &[SourceDigest]) -> Quotes {
    let quote =
        |place: &Place| quote_from(&read_recorded(place, digests)?, place.line, place.column);
    let object = bug.object.as_ref();
    Quotes {
        fault: quote(&bug.place),
        allocated: object.and_then(|object| quote(object.allocated.as_ref()?)),
        others: bug.others.iter().map(|other| quote(&other.place)).collect(),
        freed: object.and_then(|object| quote(object.freed.as_ref()?)),
    }
}

/// All the lines of the place's file.
pub fn source_lines(place: &Place, digests: &[SourceDigest]) -> Vec<String> {
    let source = read_recorded(place, digests).unwrap_or_default();
    lines_of(&source)
        .map(|line| decode(line).into_iter().collect())
        .collect()
}

fn quote_from(source: &[u8], line: u32, column: u32) -> Option<Quote> {
    let line = lines_of(source).nth(line.checked_sub(1)? as usize)?;
    let indent = line.len() - line.trim_ascii_start().len();
    let (before, after) =
        line.split_at_checked(column.checked_sub(1).map_or(indent, |at| at as usize))?;
    let (before, after) = (decode(before), decode(after.trim_ascii_end()));

    let in_word = |character: &&char| character.is_alphanumeric() || **character == '_';
    let marked = match column {
        0 => after.len(),
        _ => after.iter().take_while(in_word).count().max(1),
    };
    let mut text = String::from(if before.len() > CONTEXT { "..." } else { "" });
    text.extend(&before[before.len().saturating_sub(CONTEXT)..]);
    let start = text.len();
    let kept = &after[..after.len().min(CONTEXT)];
    let (marked, rest) = kept.split_at(marked.min(kept.len()));
    text.extend(marked);
    let span = start..text.len();
    text.extend(rest);
    text.push_str(if after.len() > CONTEXT { "..." } else { "" });
    (!span.is_empty()).then_some(Quote { text, span })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(source: &[u8], line: u32, column: u32) -> Option<String> {
        let Quote { text, span } = quote_from(source, line, column)?;
        Some(format!(
            "{}«{}»{}",
            &text[..span.start],
            &text[span.clone()],
            &text[span.end..]
        ))
    }

    #[test]
    fn marks_the_token_whatever_the_encoding() {
        assert_eq!(
            marked(b"a\r\n\tfree(p);\r\n", 2, 2).unwrap(),
            "\t«free»(p);"
        );
        assert_eq!(marked(b"a\rb / c\r", 2, 3).unwrap(), "b «/» c");
        assert_eq!(marked(b"/* \xe9 */ x", 1, 9).unwrap(), "/* é */ «x»");
        assert_eq!(
            marked("/* é */ x".as_bytes(), 1, 10).unwrap(),
            "/* é */ «x»"
        );
        assert_eq!(marked(b"\xef\xbb\xbfint x;", 1, 8).unwrap(), "int «x»;");
        assert_eq!(
            marked(b"x /* \x1b[2J */", 1, 1).unwrap(),
            "«x» /* \u{fffd}[2J */"
        );
    }

    #[test]
    fn marks_the_whole_line_without_a_column() {
        assert_eq!(
            marked(b"  char text[4];  \n", 1, 0).unwrap(),
            "  «char text[4];»"
        );
    }

    #[test]
    fn shortens_a_huge_line() {
        let line = format!("{0}x{0}", "+".repeat(100_000));
        let expected = format!(
            "...{0}«x»{1}...",
            "+".repeat(CONTEXT),
            "+".repeat(CONTEXT - 1)
        );
        assert_eq!(marked(line.as_bytes(), 1, 100_001).unwrap(), expected);
    }

    #[test]
    fn quotes_nothing_from_a_source_that_lacks_the_place() {
        for (line, column) in [(0, 0), (2, 0), (9, 1), (1, 4), (1, 99)] {
            assert_eq!(marked(b"abc\n", line, column), None, "{line}:{column}");
        }
    }
}
