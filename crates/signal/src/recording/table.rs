//! Oscilloscope CSV: columns of samples, among whatever titles and settings the instrument adds.
//!
//! The shape is found from the start of the file. Then every row is checked, so a cell that is not
//! a number among the samples is an error and never a lost sample.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::cell::{has_unit, heading_scale, number};
use super::{Recording, Source};
use crate::text::{self, Row};
use crate::{Error, Result};

const HEAD_BYTES: u64 = 1 << 18;
/// The names of the settings that are read.
const LENGTH: &[&str] = &["record length"];
const INTERVAL: &[&str] = &["sample interval", "increment"];
const RATE: &[&str] = &["sample rate", "sampling rate"];
/// Settings beside the samples take no more rows than this.
const ROWS_OF_SETTINGS: usize = 18;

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
    let mut columns = numeric_columns(&rows);
    let is_data = |row: &Row| columns.iter().all(|&at| number(row.cell(at)).is_some());
    let (Some(mut preamble), false) = (rows.iter().position(is_data), columns.is_empty()) else {
        return Err(Error::invalid(
            path,
            "holds no samples: it has no column of numbers",
        ));
    };
    let (above, data) = rows.split_at(preamble);
    let is_time = |&column: &usize| {
        above
            .iter()
            .rev()
            .take(2)
            .any(|row| row.cell(column).to_lowercase().starts_with("time"))
    };
    if let Some(time) = columns.iter().position(is_time) {
        columns[..=time].rotate_right(1);
    }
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
    // A row whose time fits, or that has numbers under a heading, is the first of the samples,
    // whatever is wrong with the rest of it.
    let fits = |time: f64| step.is_some_and(|step| (first[0] - time - step).abs() < step / 2.0);
    let is_heading = |row: &Row| {
        columns
            .iter()
            .all(|&at| !row.cell(at).is_empty() && number(row.cell(at)).is_none())
    };
    let has_values = |row: &Row| {
        columns.len() > 1
            && columns[1..]
                .iter()
                .all(|&at| number(row.cell(at)).is_some())
    };
    preamble -= usize::from(match above {
        [.., row] if number(row.cell(columns[0])).is_some_and(fits) => true,
        [.., heading, row] => {
            is_heading(heading)
                && has_values(row)
                && setting(
                    std::slice::from_ref(row),
                    &[LENGTH, INTERVAL, RATE].concat(),
                )
                .is_none()
        }
        _ => false,
    });
    let mut table = Table {
        file: path.into(),
        separator,
        preamble,
        columns: columns.clone(),
        timed: step.is_some(),
        samples: 0,
    };
    let times = table.check(step.unwrap_or(0.0))?;
    let mut warnings = Vec::new();
    if let Some(length) = setting(&rows, LENGTH)
        && (table.samples as f64) < length
    {
        // Instruments do save a part of a record, but they finish its last line.
        let shortfall = format!(
            "its record length is {length}, and it holds {}",
            table.samples
        );
        if !ends_its_last_line(path).map_err(Error::read(path))? {
            return Err(Error::invalid(path, format!("is cut off: {shortfall}")));
        }
        warnings.push(format!("{} may be cut off: {shortfall}", path.display()));
    }

    let unit = match has_unit(data[0].cell(columns[0])) {
        true => Some(1.0),
        false => headings(columns[0]).find_map(heading_scale),
    };
    let counts_rows = unit.is_none() && first.iter().all(|time| time.fract() == 0.0);
    let stated = setting(&rows, INTERVAL).map(f64::recip);
    let measured = (table.timed && !counts_rows)
        .then(|| times.steps as f64 / (times.span * unit.unwrap_or(1.0)));
    let rate = (measured.or(stated)).or(setting(&rows, RATE));
    let names = (columns[usize::from(table.timed)..].iter())
        .map(|&column| headings(column).next_back().unwrap_or("").to_string())
        .collect();
    let jump = |line| format!("the time in {} jumps at line {line}", path.display());
    warnings.extend(times.first_jump.map(jump));
    Ok(Recording {
        // Nine digits, so that rounding in the time column does not show.
        sample_rate: rate.and_then(|rate| format!("{rate:.8e}").parse().ok()),
        channel_names: names,
        warnings,
        ..Recording::new(path, "CSV", Source::Table(table))
    })
}

fn ends_its_last_line(path: &Path) -> std::io::Result<bool> {
    let (mut file, mut last) = (File::open(path)?, [0; 2]);
    file.seek(SeekFrom::End(-2))?;
    file.read_exact(&mut last)?;
    Ok(last.iter().any(|byte| b"\r\n".contains(byte)))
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
            values.extend(cells().map_while(number));
            let Some(bad) = cells().nth(values.len()) else {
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
    // Below any settings, a column that is partly numbers is a channel with bad cells.
    let sixths = if lower.len() >= ROWS_OF_SETTINGS {
        1
    } else {
        4
    };
    let mut numbers = vec![0; lower.iter().map(|row| row.cells.len()).max().unwrap_or(0)];
    for row in lower {
        for (count, cell) in numbers.iter_mut().zip(&row.cells) {
            *count += usize::from(number(cell).is_some());
        }
    }
    (0..numbers.len())
        .filter(|&column| 6 * numbers[column] >= sixths * lower.len())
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
