//! The results of `cover`: its marker paths by function and strategy, and its closing lines.

use std::path::Path;

use lodestone_cases::{MarkerPaths, Markers, PathStatus, ReachedFrom, Stop, Strategy, Summary};

use crate::Detail;
use crate::text::{count, grouped, printable};

/// In brief, a table has all its functions up to the first number, and otherwise at most the second.
const FUNCTIONS: [usize; 2] = [12, 5];

pub(crate) const COMPLETE: &str = "every marker path is covered or proved infeasible";

fn row(name: &str, width: usize, paths: &MarkerPaths) -> String {
    let mut row = format!("{name:width$} {:>6}", grouped(paths.total));
    let by_strategy = Strategy::ALL.map(|by| paths.by_strategy.get(&by).copied().unwrap_or(0));
    let numbers = by_strategy
        .into_iter()
        .chain([paths.infeasible, paths.not_reached()]);
    for (number, width) in numbers.zip([6, 6, 6, 6, 11, 12]) {
        let text = if number == 0 {
            ".".into()
        } else {
            grouped(number)
        };
        row += &format!(" {text:>width$}");
    }
    row + "\n"
}

/// A table with a row for each function. In brief, a long one keeps those that miss the most.
pub fn function_table(markers: &Markers, detail: Detail) -> String {
    let mut statuses: Vec<Vec<PathStatus>> = vec![Vec::new(); markers.functions.len()];
    for path in &markers.paths {
        statuses[path.function as usize].push(path.status);
    }
    let mut rows: Vec<(String, MarkerPaths)> = (markers.functions.iter().zip(statuses))
        .filter(|(function, _)| function.wanted)
        .map(|(function, statuses)| (printable(&function.name), statuses.into_iter().collect()))
        .collect();
    let all = rows.len();
    if matches!(detail, Detail::Brief) && all > FUNCTIONS[0] {
        rows.retain(|(_, paths)| paths.not_reached() > 0);
        rows.sort_by_key(|(_, paths)| std::cmp::Reverse((paths.not_reached(), paths.total)));
        rows.truncate(FUNCTIONS[1]);
    }
    let left_out = all - rows.len();
    let width = rows
        .iter()
        .map(|(name, _)| name.chars().count())
        .fold(8, usize::max);
    let mut table = format!(
        "\x1b[1m{:width$}  paths   uInp   uExt  uStub   uInt  infeasible  not reached\x1b[0m\n",
        "function"
    );
    rows.iter()
        .for_each(|(name, paths)| table += &row(name, width, paths));
    if left_out > 0 {
        table += &format!(
            "({}; `lodestone show` lists all)\n",
            count(
                left_out as u64,
                if rows.is_empty() {
                    "function"
                } else {
                    "more function"
                }
            )
        );
    }
    table + &row("all", width, &markers.counts())
}

pub(crate) fn closing_lines(summary: &Summary, paths: &MarkerPaths, folder: &Path) -> String {
    // Rounded down, so that 100% means all.
    let share = (paths.covered * 1000)
        .checked_div(paths.total)
        .unwrap_or(1000);
    let mut text = format!(
        "Covered {} of {} ({}.{}%) in {:.2} s.\n",
        grouped(paths.covered),
        count(paths.total, "marker path"),
        share / 10,
        share % 10,
        summary.statistics.seconds,
    );
    let from = |start| {
        summary
            .bugs
            .iter()
            .filter(move |bug| bug.reached_from == start)
    };
    let found = [
        (ReachedFrom::Entry, "from main"),
        (ReachedFrom::Interface, "through the interface"),
    ];
    let found = found.into_iter().filter(|it| from(it.0).next().is_some());
    let found = Vec::from_iter(
        found.map(|(start, way)| format!("{} {way}", count(from(start).count() as u64, "bug"))),
    );
    text += &format!(
        "Found {}{}, and wrote {} to {}.\n",
        if found.is_empty() {
            "no bugs".into()
        } else {
            found.join(" and ")
        },
        crate::summary::excused_phrase(summary),
        count(summary.tests, "case"),
        printable(&folder.to_string_lossy()),
    );
    text.extend(
        summary
            .interface
            .as_ref()
            .map(|it| crate::interface::closing_lines(it, folder)),
    );
    if from(ReachedFrom::Interface).any(|bug| bug.standing.is_new()) {
        text += "The library's manual may forbid a bug's calls, so check them against it.\n";
    }
    text.extend(crate::faults::count_line(summary, folder));
    text.extend(crate::summary::unchecked_lines(summary).map(|line| line + "\n"));
    text + &match shortfall(summary, paths) {
        Some(cause) => format!("\x1b[1;33mNot complete:\x1b[0m {cause}.\n"),
        None => format!("\x1b[1;32mComplete:\x1b[0m {COMPLETE}.\n"),
    }
}

/// Why the run is not complete, if it is not.
pub(crate) fn shortfall(summary: &Summary, paths: &MarkerPaths) -> Option<String> {
    let missing = format!(
        "{} neither covered nor proved infeasible",
        count(paths.not_reached(), "marker path")
    );
    (!summary.complete).then(|| match summary.stop {
        Stop::Exhausted => format!("the strategies left {missing}"),
        Stop::Time if paths.not_reached() == 0 => "time ran out before the search for bugs".into(),
        Stop::Time => format!("time ran out, with {missing}"),
        _ if paths.not_reached() == 0 => "the search for bugs was stopped".into(),
        Stop::Interrupted | Stop::FirstBug | Stop::Target => {
            format!("the run was stopped, with {missing}")
        }
    })
}
