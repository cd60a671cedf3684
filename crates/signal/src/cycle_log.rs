//! A board's log of its markers: a table with a cycle count and a label in each row.

use std::path::Path;

use crate::recording::number;
use crate::text::{self, Row};
use crate::{Error, Result};

/// Parts of the headings of the two columns.
const CYCLE: [&str; 4] = ["cycle", "cyccnt", "tick", "clock"];
const LABEL: [&str; 5] = ["label", "marker", "event", "name", "function"];

/// The columns may be in any order, and among others. A 32-bit counter may wrap.
pub fn read_cycle_log(path: &Path) -> Result<Vec<(u64, String)>> {
    let contents = text::read(path)?;
    let rows = text::rows(path, contents.as_bytes(), text::separator(&contents));
    let rows = rows.collect::<Result<Vec<Row>>>()?;
    let (start, cycles, labels) = match headed_columns(&rows) {
        Some(found) => found,
        None => plain_columns(path, &rows)?,
    };
    let (mut log, mut wraps) = (Vec::<(u64, String)>::new(), 0);
    for row in &rows[start..] {
        let invalid =
            |problem: &str| Error::invalid(path, format!("{problem} in line {}", row.line));
        let Some(cycle) = count(row.cell(cycles)).filter(|_| !row.cell(labels).is_empty()) else {
            return Err(invalid("does not have a cycle count and a label"));
        };
        let (mut cycle, reached) = (
            cycle.saturating_add(wraps),
            log.last().map_or(0, |last| last.0),
        );
        if cycle < reached && (1 << 31..1 << 32).contains(&(reached - cycle)) {
            (cycle, wraps) = (cycle + (1 << 32), wraps + (1 << 32));
        }
        if cycle < reached {
            return Err(invalid("goes back in time"));
        }
        log.push((cycle, row.cell(labels).into()));
    }
    match log.is_empty() {
        true => Err(empty(path)),
        false => Ok(log),
    }
}

fn empty(path: &Path) -> Error {
    Error::invalid(path, "is empty: no line has a cycle count and a label")
}

fn count(cell: &str) -> Option<u64> {
    match cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => grouped(cell).or_else(|| {
            let count = number(cell).filter(|count| *count >= 0.0 && count.fract() == 0.0)?;
            Some(count as u64)
        }),
    }
}

/// A count is whole, so the marks in `1,018` and `1.018` divide thousands. Only `18.000` is 18.
fn grouped(cell: &str) -> Option<u64> {
    let groups: Vec<&str> = cell
        .split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}'])
        .collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && groups[1..].iter().all(|group| group.len() == 3)
        && !(groups.len() == 2 && cell.ends_with(".000"));
    is_grouped.then(|| groups.concat().parse().ok())?
}

/// The first row of markers and the two columns, if a heading names them.
fn headed_columns(rows: &[Row]) -> Option<(usize, usize, usize)> {
    let last = rows.last()?;
    let named = |row: &Row, names: &[&str], fits: &dyn Fn(usize) -> bool| {
        names.iter().find_map(|name| {
            (0..row.cells.len()).find(|&at| row.cell(at).to_lowercase().contains(name) && fits(at))
        })
    };
    // A title may have the same words, so the heading is the last such row above the counts.
    let has_count = |row: &&Row| row.cells.iter().any(|cell| count(cell).is_some());
    let headings = rows.iter().enumerate().filter(|(_, row)| !has_count(row));
    headings.rev().find_map(|(position, row)| {
        let cycles = named(row, &CYCLE, &|at| count(last.cell(at)).is_some())?;
        let labels = named(row, &LABEL, &|at| at != cycles && !last.cell(at).is_empty())?;
        let is_first = rows[..position]
            .iter()
            .all(|row| count(row.cell(cycles)).is_none() || row.cell(labels).is_empty());
        is_first.then_some((position + 1, cycles, labels))
    })
}

/// The same from what most rows hold.
fn plain_columns(path: &Path, rows: &[Row]) -> Result<(usize, usize, usize)> {
    let lower = &rows[rows.len() / 2..];
    let width = lower
        .iter()
        .map(|row| row.cells.len())
        .min()
        .unwrap_or(0)
        .max(2);
    let mostly = |column: usize, test: &dyn Fn(&str) -> bool| {
        2 * lower.iter().filter(|row| test(row.cell(column))).count() >= lower.len().max(1)
    };
    let counts = |column| Vec::from_iter(rows.iter().filter_map(|row| count(row.cell(column))));
    let mut columns: Vec<usize> = (0..width)
        .filter(|&column| mostly(column, &|cell| !cell.is_empty()))
        .collect();
    let numbers_rows = |column| {
        let counts = counts(column);
        counts.len() > 1
            && counts
                .windows(2)
                .all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
    };
    if columns.len() > 2 && numbers_rows(columns[0]) {
        columns.remove(0);
    }
    let falls =
        |&column: &usize| (counts(column).windows(2).filter(|pair| pair[1] <= pair[0])).count();
    let numeric = (columns.iter().copied()).filter(|&at| mostly(at, &|cell| count(cell).is_some()));
    let cycles = numeric.min_by_key(falls).ok_or_else(|| empty(path))?;
    columns.retain(|&column| column != cycles);
    let labels = match columns[..] {
        [] => return Err(empty(path)),
        [labels] => labels,
        _ => {
            let problem = "has several columns that could be the labels; head its columns `cycle` and `label`";
            return Err(Error::invalid(path, problem));
        }
    };
    // A damaged first row is told from a heading by a label that comes again, or by a gap.
    let is_marker = |(position, row): (usize, &Row)| {
        let label = row.cell(labels);
        match count(row.cell(cycles)) {
            Some(_) => true,
            None if label.is_empty() => false,
            None => {
                row.cell(cycles).is_empty()
                    || rows[position + 1..]
                        .iter()
                        .any(|later| later.cell(labels) == label)
            }
        }
    };
    let start = rows.iter().enumerate().position(is_marker);
    Ok((start.unwrap_or(rows.len()), cycles, labels))
}
