//! The bugs that a library's interface leads to, and what else its search has given.

use std::path::Path;

use lodestone_cases::{
    BugKind, FUZZ_HARNESSES, InterfaceOutcome, Manifest, Record, UNIT_TESTS, WRITTEN_HEADER,
};

use crate::bug::{bug_line, excused_line, report};
use crate::text::{count, printable};
use crate::{Detail, gap_line};

/// In brief, whole reports take about so many lines, and then so many bugs get one line each.
const LINES_OF_REPORTS: usize = 44;
const SINGLE_LINES: usize = 10;

const MOST_CALLS: usize = 10;
const LONGEST_CALL: usize = 110;

/// Those that corrupt memory come first, and those after which the program goes on last.
fn rank(kind: BugKind) -> u8 {
    use BugKind::*;
    match kind {
        OutOfBounds | UseAfterFree | UseAfterReturn | UseAfterScope | DoubleFree | InvalidFree
        | ReadOnlyWrite => 0,
        SignedOverflow | Shift | ConversionOverflow | Misaligned | PointerOverflow
        | InvalidArgument | InvalidBool | CallType => 2,
        _ => 1,
    }
}

pub(crate) fn call_lines(calls: &[String]) -> Vec<String> {
    let shorten = |call: &String| match call.char_indices().nth(LONGEST_CALL) {
        Some((end, _)) => printable(&call[..end]) + "...",
        None => printable(call),
    };
    let hidden = calls.len().saturating_sub(MOST_CALLS);
    let note =
        (hidden > 0).then(|| format!("({} before these)", count(hidden as u64, "statement")));
    note.into_iter()
        .chain(calls[hidden..].iter().map(shorten))
        .collect()
}

/// For a record whose test is a program.
pub fn program_report(record: &Record, folder: &Path) -> String {
    let (calls, test) = (call_lines(&record.grounds.calls), folder.join(&record.test));
    let mut text = (record.ending.bug()).map_or(String::new(), |bug| {
        report(bug, &record.quotes, ("calls", &calls), &test)
    });
    crate::bug::list(
        &mut text,
        "doubt",
        &Vec::from_iter(record.grounds.cause.as_deref().map(printable)),
    );
    text
}

/// Of all the records that are programs.
pub fn interface_bugs(
    records: &[Record],
    manifest: &Manifest,
    folder: &Path,
    detail: Detail,
) -> String {
    let programs = records.iter().filter(|record| record.is_program());
    let mut bugs =
        Vec::from_iter(programs.filter_map(|record| Some((record, record.bug(manifest)?))));
    bugs.sort_by_key(|(record, bug)| {
        (
            !record.standing.is_new(),
            rank(bug.kind),
            record.grounds.calls.len(),
        )
    });
    let (mut whole, mut lines, is_brief) =
        (String::new(), Vec::new(), matches!(detail, Detail::Brief));
    for (record, bug) in bugs {
        let text = program_report(record, folder) + "\n";
        let fits = whole.is_empty()
            || (lines.is_empty() && whole.lines().chain(text.lines()).count() <= LINES_OF_REPORTS);
        match excused_line(bug, &record.standing) {
            None if fits || !is_brief => whole += &text,
            line => lines.push(line.unwrap_or_else(|| bug_line("error", bug))),
        }
    }
    let hidden = if is_brief {
        lines.len().saturating_sub(SINGLE_LINES)
    } else {
        0
    };
    lines.truncate(lines.len() - hidden);
    if is_brief && !lines.is_empty() {
        let more = if hidden > 0 {
            format!("{}; ", count(hidden as u64, "more bug"))
        } else {
            String::new()
        };
        lines.push(format!("({more}`lodestone show` has the calls of each)\n"));
    }
    let gap = if lines.is_empty() { "" } else { "\n" };
    whole + &lines.concat() + gap
}

pub(crate) fn closing_lines(outcome: &InterfaceOutcome, folder: &Path) -> String {
    let all = count(
        outcome.functions + outcome.left_out.len() as u64,
        "function",
    );
    let owner = match &outcome.headers[..] {
        [written] if written == WRITTEN_HEADER => "that the library exports".to_owned(),
        [first, _, _, _, ..] => format!(
            "of {} and {} more headers",
            printable(first),
            outcome.headers.len() - 1
        ),
        headers => format!("of {}", printable(&headers.join(", "))),
    };
    let mut text = match outcome.left_out.len() {
        0 => format!("Searched sequences of calls to the {all} {owner}.\n"),
        _ => format!(
            "Searched sequences of calls to {} of the {all} {owner}.\n",
            outcome.functions
        ),
    };
    if let Some(first) = outcome.gaps.first() {
        text += &format!(
            "Some were lost at {}, such as {}.\n",
            count(outcome.gaps.len() as u64, "gap"),
            gap_line(first)
        );
    }
    if outcome.unit_tests > 0 {
        text += &format!(
            "Wrote {} for {}% of the branches to {}, and {} to {}.\n",
            count(outcome.unit_tests, "unit test"),
            outcome.edges_tested * 100 / outcome.edges.max(1),
            printable(&folder.join(UNIT_TESTS).to_string_lossy()),
            if outcome.harnesses == 1 {
                "1 harness".into()
            } else {
                format!("{} harnesses", outcome.harnesses)
            },
            printable(&folder.join(FUZZ_HARNESSES).to_string_lossy()),
        );
    }
    text
}

/// The public functions that no sequence calls, and the gaps.
pub fn left_out_lines(outcome: &InterfaceOutcome) -> String {
    let functions = outcome.left_out.iter().map(|it| {
        format!(
            "Not called: {}, since {}.\n",
            printable(&it.function),
            printable(&it.reason)
        )
    });
    let gaps = outcome
        .gaps
        .iter()
        .map(|gap| format!("Sequences were lost at {}.\n", gap_line(gap)));
    let text = String::from_iter(functions.chain(gaps));
    if text.is_empty() { text } else { text + "\n" }
}
