//! The lines that close a run. They call it complete only if `Summary::complete` does.

use std::path::Path;

use lodestone_cases::{BugKind, Ending, Gap, ReachedFrom, Stop, Summary};

use crate::text::{count, grouped, place_phrase, printable};

/// How many gaps are listed. `summary.json` has them all.
const GAPS: usize = 20;

pub fn closing_lines(summary: &Summary, folder: &Path) -> String {
    if let Some(paths) = &summary.marker_paths {
        return crate::cover::closing_lines(summary, paths, folder);
    }
    let Summary {
        paths,
        coverage,
        statistics,
        ..
    } = summary;
    let mut lines = vec![format!(
        "Explored {} in {:.2} s: {} completed, {} failed.",
        count(paths.completed + paths.failed, "path"),
        statistics.seconds,
        grouped(paths.completed),
        grouped(paths.failed),
    )];
    if statistics.repeated_paths > 0 {
        lines.push(format!(
            "Left {} in a state that was already explored.",
            count(statistics.repeated_paths, "more path")
        ));
    }
    if statistics.fuzzed_inputs > 0 {
        lines.push(format!(
            "Fuzzed {}.",
            count(statistics.fuzzed_inputs, "input")
        ));
    }
    if let Some(percent) = coverage.percent() {
        lines.push(format!("Covered {percent}% of the program's instructions."));
    }
    let bugs = match summary.bugs.len() {
        0 => "no bugs".into(),
        number => count(number as u64, "bug"),
    };
    let folder = printable(&folder.to_string_lossy());
    lines.push(format!(
        "Found {bugs}{}, and wrote {} to {folder}.",
        excused_phrase(summary),
        count(summary.tests, "test")
    ));
    lines.extend(
        fixed_input_warning(summary).map(|(head, rest)| format!("\x1b[1;33m{head}\x1b[0m {rest}")),
    );
    lines.extend(target_line(summary, &folder));
    lines.extend(unchecked_lines(summary));
    lines.push(verdict(summary));

    let gaps = largest_gaps_first(summary);
    for gap in gaps.iter().take(GAPS) {
        lines.push(format!(
            "  {} ({})",
            gap_line(gap),
            count(gap.count, "path")
        ));
    }
    if gaps.len() > GAPS {
        lines.push(format!("  and {} more, in summary.json", gaps.len() - GAPS));
    }
    lines.join("\n") + "\n"
}

pub(crate) fn largest_gaps_first(summary: &Summary) -> Vec<&Gap> {
    let mut gaps = Vec::from_iter(&summary.gaps);
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.count));
    gaps
}

/// For a run that had nothing to explore: the words to stress, and the rest.
pub(crate) fn fixed_input_warning(summary: &Summary) -> Option<(&'static str, &'static str)> {
    let statistics = &summary.statistics;
    let ran_once = statistics.has_inputs == Some(false)
        && statistics.forks == 0
        && summary.stop == Stop::Exhausted
        && summary.marker_paths.is_none();
    ran_once.then_some((
        "Nothing was symbolic,",
        "so the program ran once, on fixed input. Give it `-- --sym-arg N` or `-- --sym-stdin N`, \
         or call klee_make_symbolic.",
    ))
}

/// Follows the number of bugs, if some do not set the exit status.
pub(crate) fn excused_phrase(summary: &Summary) -> String {
    let real = summary
        .bugs
        .iter()
        .filter(|bug| bug.reached_from != ReachedFrom::Fragment);
    let words =
        Vec::from_iter(real.map(|bug| crate::bug::standing_word(&bug.standing).unwrap_or("new")));
    let counts = ["new", "known", "suppressed"]
        .map(|word| (words.iter().filter(|&&it| it == word).count(), word));
    let parts = counts
        .iter()
        .filter(|it| it.0 > 0 || it.1 == "new")
        .map(|(number, word)| format!("{number} {word}"));
    match counts[0].0 == words.len() {
        true => String::new(),
        false => format!(" ({})", Vec::from_iter(parts).join(", ")),
    }
}

fn target_line(summary: &Summary, folder: &str) -> Option<String> {
    let outcome = summary.target.as_ref()?;
    let target = printable(&outcome.target.to_string());
    Some(match &outcome.test {
        Some(test) => {
            let test = Path::new(folder).join(printable(test));
            format!("\x1b[1;32mReached\x1b[0m {target} with {}.", test.display())
        }
        None if summary.complete => {
            format!("\x1b[1;33mUnreachable:\x1b[0m every path ends without reaching {target}.")
        }
        None => format!(
            "\x1b[1;33mNot reached:\x1b[0m no test leads to {target}, though an unexplored path may."
        ),
    })
}

/// Names the kinds of bug of which the run says nothing, or not all.
pub(crate) fn unchecked_lines(summary: &Summary) -> impl Iterator<Item = String> {
    let line = |head: &str, kinds: &[BugKind]| {
        let names = Vec::from_iter(kinds.iter().map(|kind| kind.name()));
        (!names.is_empty()).then(|| format!("{head}: {}.", names.join(", ")))
    };
    let partly = "Only partly looked for, since some code is C++, Rust, optimised or only bitcode";
    [
        line("Not looked for", &summary.unchecked),
        line(partly, &summary.partly_checked),
    ]
    .into_iter()
    .flatten()
}

fn verdict(summary: &Summary) -> String {
    let end = if summary.gaps.is_empty() { '.' } else { ':' };
    match shortfall(summary) {
        Some(causes) => format!("\x1b[1;33mNot complete:\x1b[0m {causes}{end}"),
        None => "\x1b[1;32mComplete:\x1b[0m every path was explored.".into(),
    }
}

/// Why the run is not complete, if it is not.
pub(crate) fn shortfall(summary: &Summary) -> Option<String> {
    let stop = match summary.stop {
        Stop::Exhausted => None,
        Stop::Time => Some("time ran out"),
        Stop::Interrupted => Some("the run was interrupted"),
        Stop::FirstBug => Some("the run stopped at its first bug"),
        Stop::Target => Some("the run stopped at its target"),
    };
    let waiting = count(summary.statistics.unfinished_paths, "path");
    let mut causes = Vec::from_iter(stop.map(|stop| format!("{stop}, with {waiting} unfinished")));
    if !summary.gaps.is_empty() {
        causes.push(format!(
            "paths were lost at {}",
            count(summary.gaps.len() as u64, "gap")
        ));
    }
    (!summary.complete).then(|| causes.join(", and "))
}

pub fn gap_line(gap: &Gap) -> String {
    let place = match place_phrase(&gap.place) {
        phrase if phrase.is_empty() => phrase,
        phrase => format!(", in {phrase}"),
    };
    format!("{}: {}{place}", gap.reason.name(), printable(&gap.detail))
}

/// Completes "The test ends with ...".
pub fn ending_phrase(ending: &Ending) -> String {
    match ending {
        Ending::Exit(status) => format!("exit status {status}"),
        Ending::Bug(bug) => format!("{} in {}", bug.kind.name(), place_phrase(&bug.place)),
        Ending::Gap(gap) => format!("a gap ({})", gap_line(gap)),
        Ending::Unfinished => "its path unfinished".into(),
    }
}
