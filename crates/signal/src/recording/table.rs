//! Oscilloscope CSV: columns of samples, among whatever titles and settings the instrument adds.
//!
//! The shape is found from the start of the file. Then every row is checked, so a cell that is not
//! a number among the samples is an error and never a lost sample.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::cell::{has_unit, heading_scale, number};
use super::{Recording, Source};
use crate::text::{self, Row};
use crate::{Error, Result};

const HEAD_BYTES: u64 = 1 << 18;

#[derive(Clone, Debug)]
pub(super) struct Table {
    file: PathBuf,
    separator: u8,
    /// How many rows, blank ones aside, stand above the samples.
    preamble: usize,
    /// The time column, if there is one, and then the channels.
    columns: Vec<usize>,
    timed: bool,
    pub samples: u64,
}

pub(super) fn open(path: &Path, separator: Option<u8>) -> Result<Recording> {
    let mut bytes = Vec::new();
    (text::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)).map_err(Error::read(path))?;
    if bytes.len() as u64 == HEAD_BYTES {
        bytes.truncate(bytes.iter().rposition(|b| b"\r\n".contains(b)).unwrap_or(0));
    }
    let head = String::from_utf8_lossy(&bytes);
    let separator = match separator {
        Some(separator) => separator,
        None => choose_separator(path, &head)?,
    };
    let rows = text::rows(path, head.as_bytes(), separator).collect::<Result<Vec<Row>>>()?;
    let columns = numeric_columns(&rows);
    let is_data = |row: &Row| columns.iter().all(|&at| number(row.cell(at)).is_some());
    let (Some(mut preamble), false) = (rows.iter().position(is_data), columns.is_empty()) else {
        return Err(Error::invalid(
            path,
            "holds no samples: it has no column of numbers",
        ));
    };
    // Some instruments number their channels in one heading, and give the units in the next.
    let is_heading = |row: &Row| row.cells.iter().all(|cell| number(cell).is_none());
    if rows.get(preamble + 1).is_some_and(is_heading) && rows.get(preamble + 2).is_some_and(is_data)
    {
        preamble += 2;
    }
    let (above, data) = rows.split_at(preamble);
    let headings = |column: usize| {
        let widest = above
            .iter()
            .rev()
            .take(2)
            .filter(|row| row.cells.len() >= columns.len());
        widest.map(move |row| row.cell(column))
    };
    let first: Vec<f64> = data
        .iter()
        .filter_map(|row| number(row.cell(columns[0])))
        .collect();
    let step = usual_step(&first).filter(|_| columns.len() > 1);
    // A row whose time fits is the first of the samples, whatever is wrong with the rest of it.
    let fits = |time: f64| step.is_some_and(|step| (first[0] - time - step).abs() < step / 2.0);
    if (above.last().and_then(|row| number(row.cell(columns[0])))).is_some_and(fits) {
        preamble -= 1;
    }
    let mut table = Table {
        file: path.into(),
        separator,
        preamble,
        columns: columns.clone(),
        timed: step.is_some(),
        samples: 0,
    };
    let times = table.check(step.unwrap_or(0.0))?;
    if let Some(length) = setting(&rows, &["record length"])
        && (table.samples as f64) < length
    {
        let held = table.samples;
        let problem = format!("is cut off: its record length is {length}, and it holds {held}");
        return Err(Error::invalid(path, problem));
    }

    let unit = match has_unit(data[0].cell(columns[0])) {
        true => Some(1.0),
        false => headings(columns[0]).find_map(heading_scale),
    };
    let counts_rows = unit.is_none() && first.iter().all(|time| time.fract() == 0.0);
    let stated = setting(&rows, &["sample interval", "increment"]).map(f64::recip);
    let measured = (table.timed && !counts_rows)
        .then(|| times.steps as f64 / (times.span * unit.unwrap_or(1.0)));
    let rate = (measured.or(stated)).or(setting(&rows, &["sample rate", "sampling rate"]));
    let names = (columns[usize::from(table.timed)..].iter())
        .map(|&column| headings(column).next_back().unwrap_or("").to_string())
        .collect();
    let warnings = (times.first_jump.iter())
        .map(|line| format!("the time in {} jumps at line {line}", path.display()))
        .collect();
    Ok(Recording {
        // Nine digits, so that rounding in the time column does not show.
        sample_rate: rate.and_then(|rate| format!("{rate:.8e}").parse().ok()),
        channel_names: names,
        warnings,
        ..Recording::new(path, "CSV", Source::Table(table))
    })
}

/// The steps of a time column, but for those that are jumps.
#[derive(Default)]
struct Times {
    steps: u64,
    span: f64,
    first_jump: Option<u64>,
}

impl Table {
    pub fn channels(&self) -> usize {
        self.columns.len() - usize::from(self.timed)
    }

    pub fn stream(&self, channel: usize, sink: &mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let mut piece = Vec::new();
        self.each_row(|_, values| {
            piece.push(values[channel + usize::from(self.timed)] as f32);
            if piece.len() == 1 << 14 {
                sink(&piece)?;
                piece.clear();
            }
            Ok(())
        })?;
        sink(&piece)
    }

    /// Reads every row, and counts the samples.
    fn check(&mut self, step: f64) -> Result<Times> {
        let (mut times, mut previous, mut samples) = (Times::default(), None, 0);
        self.each_row(|line, values| {
            samples += 1;
            if let (true, Some(previous)) = (self.timed, previous.replace(values[0])) {
                let taken = values[0] - previous;
                if (taken - step).abs() <= 1.5 * step {
                    times.steps += 1;
                    times.span += taken;
                } else {
                    times.first_jump.get_or_insert(line);
                }
            }
            Ok(())
        })?;
        self.samples = samples;
        Ok(times)
    }

    fn each_row(&self, mut visit: impl FnMut(u64, &[f64]) -> Result<()>) -> Result<()> {
        let rows = text::rows(&self.file, text::open(&self.file)?, self.separator);
        let mut rows = rows.skip(self.preamble).peekable();
        let mut values = Vec::new();
        // Words are a footer if no samples follow them.
        let mut footer: Option<Error> = None;
        while let Some(row) = rows.next().transpose()? {
            let cells = || self.columns.iter().map(|&column| row.cell(column));
            values.clear();
            values.extend(cells().filter_map(number));
            let Some(bad) = cells().find(|cell| number(cell).is_none()) else {
                match footer.take() {
                    Some(error) => return Err(error),
                    None => visit(row.line, &values)?,
                }
                continue;
            };
            let (line, begun) = (row.line, number(row.cell(self.columns[0])).is_some());
            let problem = match bad {
                _ if begun && rows.peek().is_none() => format!("is cut off in line {line}"),
                "" => format!("lacks a sample in line {line}"),
                _ => format!("has {bad:?} in line {line}, where a number should be"),
            };
            let error = Error::invalid(&self.file, problem);
            if begun {
                return Err(error);
            }
            footer.get_or_insert(error);
        }
        Ok(())
    }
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
    let has_number = |row: &&Row| row.cells.iter().any(|cell| number(cell).is_some());
    let rows: Vec<&Row> = rows.iter().filter(has_number).collect();
    let lower = &rows[rows.len() / 2..];
    let width = lower.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let numbers = |column| {
        lower
            .iter()
            .filter(|row| number(row.cell(column)).is_some())
            .count()
    };
    (0..width)
        .filter(|&column| 3 * numbers(column) >= 2 * lower.len())
        .collect()
}

/// The step of a column that rises evenly, as time does, even when it is printed with few digits.
fn usual_step(values: &[f64]) -> Option<f64> {
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let mut rises: Vec<f64> = steps.iter().copied().filter(|&step| step > 0.0).collect();
    rises.sort_by(f64::total_cmp);
    let usual = *rises.get(rises.len() / 2)?;
    let even = steps
        .iter()
        .filter(|&&step| (0.0..=2.5 * usual).contains(&step))
        .count();
    (10 * even >= 9 * steps.len() && 10 * rises.len() >= steps.len()).then_some(usual)
}

/// The number beside or below a cell that has one of these names.
fn setting(rows: &[Row], names: &[&str]) -> Option<f64> {
    let is_name = |cell: &String| {
        let cell = cell.trim_matches([':', '#', ' ']);
        names.iter().any(|name| cell.eq_ignore_ascii_case(name))
    };
    rows.iter().enumerate().find_map(|(position, row)| {
        let column = row.cells.iter().position(is_name)?;
        number(row.cell(column + 1)).or_else(|| number(rows.get(position + 1)?.cell(column)))
    })
}
