//! The start of a table: its separator, its settings, and where its numbers stand.

use std::io::Read;
use std::path::Path;

use crate::recording::cell::{number, sample};
use crate::text::{self, Row};
use crate::{Error, Result};

const HEAD_BYTES: usize = 1 << 18;
/// A table of very long rows is given more bytes, to have this many lines.
const FEWEST_LINES: usize = 3;
/// The names of the settings that are read.
pub const LENGTH: &[&str] = &["record length"];
pub const INTERVAL: &[&str] = &["sample interval", "increment"];
pub const RATE: &[&str] = &["sample rate", "sampling rate"];
/// Settings beside the samples take no more rows than this.
const ROWS_OF_SETTINGS: usize = 18;

pub struct Head {
    pub separator: u8,
    pub rows: Vec<Row>,
    /// Those that hold numbers.
    pub columns: Vec<usize>,
    /// The first row with a number in each of them.
    pub first_full: usize,
}

impl Head {
    pub fn read(path: &Path, separator: Option<u8>) -> Result<Head> {
        let text = first_lines(path)?;
        let separator = match separator {
            Some(separator) => separator,
            None => choose_separator(path, &text)?,
        };
        let rows = text::rows(path, text.as_bytes(), separator).collect::<Result<Vec<Row>>>()?;
        let is_garbled = |cell: &String| {
            cell.contains(char::REPLACEMENT_CHARACTER)
                && number(&cell.replace(char::REPLACEMENT_CHARACTER, "")).is_some()
        };
        if let Some(row) = rows.last().filter(|row| row.cells.iter().any(is_garbled)) {
            let problem = format!("is not UTF-8, so the unit in line {} is unknown", row.line);
            return Err(Error::invalid(path, problem + "; save it as UTF-8"));
        }
        let columns = numeric_columns(&rows);
        let is_full = |row: &Row| columns.iter().all(|&at| sample(row.cell(at)).is_some());
        match rows.iter().position(is_full) {
            Some(first_full) if !columns.is_empty() => Ok(Head {
                separator,
                rows,
                columns,
                first_full,
            }),
            _ => Err(Error::invalid(
                path,
                "holds no samples: it has no column of numbers",
            )),
        }
    }

    /// The number beside or below a cell that has one of these names.
    pub fn setting(&self, names: &[&str]) -> Option<f64> {
        self.rows.iter().enumerate().find_map(|(position, row)| {
            let column = setting_in(row, names)?;
            let below = || number(self.rows.get(position + 1)?.cell(column));
            number(row.cell(column + 1)).or_else(below)
        })
    }
}

/// The column that has one of these names.
pub fn setting_in(row: &Row, names: &[&str]) -> Option<usize> {
    row.cells.iter().position(|cell| {
        let cell = cell.trim_matches([':', '#', ' ']);
        names.iter().any(|name| cell.eq_ignore_ascii_case(name))
    })
}

fn first_lines(path: &Path) -> Result<String> {
    let (mut file, mut bytes, mut lines) = (text::open(path)?, Vec::new(), 0);
    let is_break = |byte: &u8| b"\r\n".contains(byte);
    while lines < 2 * FEWEST_LINES && bytes.len() as u64 <= text::LONGEST_ROW {
        let mut piece = file.by_ref().take(HEAD_BYTES as u64);
        let count = piece.read_to_end(&mut bytes).map_err(Error::read(path))?;
        if count < HEAD_BYTES {
            return Ok(String::from_utf8_lossy(&bytes).into());
        }
        lines += (bytes[bytes.len() - count..]
            .iter()
            .filter(|byte| is_break(byte)))
        .count();
    }
    bytes.truncate(bytes.iter().rposition(is_break).unwrap_or(bytes.len()));
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn choose_separator(path: &Path, head: &str) -> Result<u8> {
    let separator = text::separator(head);
    let lines: Vec<&str> = (head.split(['\r', '\n']).map(str::trim))
        .filter(|line| !line.is_empty())
        .collect();
    // `4,25` is one sample, or two.
    let is_two_ways = |line: &&str| {
        line.split_once(',').is_some_and(|(whole, fraction)| {
            let unsigned = fraction.starts_with(|digit: char| digit.is_ascii_digit());
            whole.parse::<i64>().is_ok() && unsigned && number(line).is_some()
        })
    };
    let start = lines.iter().position(is_two_ways);
    let (b',', Some(start)) = (separator, start) else {
        return Ok(separator);
    };
    if !lines[start..].iter().all(|line| number(line).is_some()) {
        return Ok(separator);
    }
    let wholes = lines[start..]
        .iter()
        .filter_map(|line| line.split(',').next()?.parse().ok());
    let wholes: Vec<f64> = wholes.collect();
    match lines[..start].iter().rfind(|line| number(line).is_none()) {
        _ if wholes.windows(2).all(|pair| pair[1] > pair[0]) => Ok(b','),
        Some(heading) => Ok(if heading.contains(',') { b',' } else { b';' }),
        None => Err(Error::invalid(
            path,
            format!(
                "has rows such as {:?}, which may be two columns or a decimal comma; \
                 say which with --separator ',' or --separator ';'",
                lines[start]
            ),
        )),
    }
}

/// The columns that hold numbers nearly all the way down. Settings beside them do not.
fn numeric_columns(rows: &[Row]) -> Vec<usize> {
    let has_number = |row: &&Row| row.cells.iter().any(|cell| sample(cell).is_some());
    let rows: Vec<&Row> = rows.iter().filter(has_number).collect();
    let lower = &rows[rows.len() / 2..];
    // Below any settings, a column that is partly numbers is a channel with bad cells.
    let sixths = if lower.len() >= ROWS_OF_SETTINGS {
        1
    } else {
        4
    };
    let mut numbers = vec![0; lower.iter().map(|row| row.cells.len()).max().unwrap_or(0)];
    for row in lower {
        for (count, cell) in numbers.iter_mut().zip(&row.cells) {
            *count += usize::from(sample(cell).is_some());
        }
    }
    (0..numbers.len())
        .filter(|&column| 6 * numbers[column] >= sixths * lower.len())
        .collect()
}
