//! Oscilloscope CSV: columns of samples, among whatever titles and settings the instrument adds.
//!
//! The shape is found from the start of the file. Then every row is checked, so a cell of the chosen
//! channel that is not a number is an error and never a lost sample.

mod head;
mod rows;
mod shape;
mod time;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::array::unclear_rows;
use super::cell::{has_unit, heading_seconds, number, sample};
use super::{MOST_CHANNELS, ReadOptions, Recording, Source, rounded};
use crate::text::{self, Row};
use crate::{Error, Result};
use head::{Head, INTERVAL, LENGTH, RATE};
use shape::Shape;
use time::Times;

#[derive(Clone, Debug)]
pub(super) struct Table {
    file: PathBuf,
    separator: u8,
    shape: Shape,
    pub samples: u64,
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Vec<Recording>> {
    let head = Head::read(path, options.separator)?;
    let (width, height) = (head.columns.len() as u64, head.rows.len() - head.first_full);
    let is_wide = width > MOST_CHANNELS && options.channel.is_none();
    // A row of several numbers with nothing above it can only be one recording.
    if options.rows || height == 1 && (is_wide || width > 2 && head.first_full == 0) {
        return rows::open(path, &head);
    }
    let shape = Shape::of(path, &head)?;
    let is_timed = shape
        .axis
        .is_some_and(|axis| !counts_rows(&head, &shape, axis));
    if is_wide && shape.channels.len() as u64 > MOST_CHANNELS && !is_timed {
        let rows = text::rows(path, text::open(path)?, head.separator).count() - shape.preamble;
        return Err(unclear_rows(path, rows as u64, shape.channels.len() as u64));
    }
    let mut table = Table {
        file: path.into(),
        separator: head.separator,
        shape,
        samples: 0,
    };
    let (mut times, mut samples) = (Times::new(table.shape.step), 0);
    let blank = table.each_row(|row, time| {
        samples += 1;
        if let Some((time, axis)) = time.zip(table.shape.axis) {
            times.add(time, row.cell(axis), row.line);
        }
        Ok(())
    })?;
    table.samples = samples;

    let mut warnings = Vec::from_iter(check_length(path, &head, samples + blank)?);
    if blank > 0 {
        warnings.push(format!(
            "{} has times but no samples in {blank} of its first and last rows, which are left out",
            path.display()
        ));
    }
    if let Some(line) = times.first_jump {
        if !times.are_even() {
            let problem = format!(
                "has rows that are not evenly spaced in time, as in line {line}. \
                 If it lists a logic analyser's transitions, export samples instead"
            );
            return Err(Error::invalid(path, problem));
        }
        warnings.push(format!(
            "the time in {} jumps at line {line}",
            path.display()
        ));
    }
    let seconds = match table.shape.axis.filter(|_| is_timed) {
        Some(axis) => unit_of_time(path, &head, &table.shape, axis, options)?,
        None => None,
    };
    let stated = (head.setting(INTERVAL).map(f64::recip)).or(head.setting(RATE));
    let name = |&column: &usize| {
        let headings = table.shape.headings(&head, column);
        headings.last().copied().unwrap_or_default().to_string()
    };
    Ok(vec![Recording {
        sample_rate: (seconds.and_then(|seconds| times.rate(seconds)))
            .or(stated.map(|rate| rounded(rate, 9))),
        channel_names: table.shape.channels.iter().map(name).collect(),
        warnings,
        ..Recording::new(path, "CSV", Source::Table(table))
    }])
}

/// Whether the axis has whole numbers and no unit.
fn counts_rows(head: &Head, shape: &Shape, axis: usize) -> bool {
    let mut cells = head.rows[head.first_full..]
        .iter()
        .map(|row| row.cell(axis));
    let is_whole = |cell| number(cell).is_none_or(|time| time.fract() == 0.0 && !has_unit(cell));
    let has_unit = |heading: &&str| {
        heading_seconds(heading).is_some() || heading.contains(char::REPLACEMENT_CHARACTER)
    };
    cells.all(is_whole) && !shape.headings(head, axis).iter().any(has_unit)
}

/// The seconds that a time of one stands for. A unit that is not known needs `--sample-rate`.
fn unit_of_time(
    path: &Path,
    head: &Head,
    shape: &Shape,
    axis: usize,
    options: &ReadOptions,
) -> Result<Option<f64>> {
    let headings = shape.headings(head, axis);
    if has_unit(head.rows[head.first_full].cell(axis)) {
        return Ok(Some(1.0));
    } else if let Some(seconds) = headings.iter().copied().find_map(heading_seconds) {
        return Ok(Some(seconds));
    }
    let names_a_unit = |heading: &&&str| heading.contains(['(', '[', char::REPLACEMENT_CHARACTER]);
    match headings.iter().find(names_a_unit) {
        None => Ok(Some(1.0)),
        Some(_) if options.sample_rate.is_some() => Ok(None),
        Some(heading) => {
            let advice = match heading.contains(char::REPLACEMENT_CHARACTER) {
                true => "save the file as UTF-8, or give --sample-rate",
                false => "give --sample-rate",
            };
            let problem =
                format!("has an unknown unit of time in the heading {heading:?}; {advice}");
            Err(Error::invalid(path, problem))
        }
    }
}

/// Instruments do save a part of a record, but they finish its last line. Gives a warning for that.
fn check_length(path: &Path, head: &Head, rows: u64) -> Result<Option<String>> {
    let Some(length) = head
        .setting(LENGTH)
        .filter(|&length| (rows as f64) < length)
    else {
        return Ok(None);
    };
    let shortfall = format!("its record length is {length}, and it holds {rows}");
    match ends_its_last_line(path).map_err(Error::read(path))? {
        true => Ok(Some(format!(
            "{} may be cut off: {shortfall}",
            path.display()
        ))),
        false => Err(Error::invalid(path, format!("is cut off: {shortfall}"))),
    }
}

fn ends_its_last_line(path: &Path) -> std::io::Result<bool> {
    let (mut file, mut last) = (File::open(path)?, [0; 2]);
    file.seek(SeekFrom::End(-2))?;
    file.read_exact(&mut last)?;
    Ok(last.iter().any(|byte| b"\r\n".contains(byte)))
}

impl Table {
    pub fn channels(&self) -> usize {
        self.shape.channels.len()
    }

    pub fn stream(&self, channel: usize, sink: &mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()> {
        let mut piece = Vec::new();
        self.each_row(|row, _| {
            let cell = row.cell(self.shape.channels[channel]);
            match sample(cell) {
                Some(value) if value.is_infinite() => {
                    let problem = format!("is over range in line {}, which has {cell:?}", row.line);
                    return Err(Error::invalid(&self.file, problem));
                }
                Some(value) => piece.push(value as f32),
                None => return Err(self.not_a_number(row, cell)),
            }
            if piece.len() == 1 << 14 {
                sink(&piece)?;
                piece.clear();
            }
            Ok(())
        })?;
        sink(&piece)
    }

    /// Visits each row of samples, with its time. Gives the number of rows before and after them that
    /// have nothing but a time, which an oscilloscope writes for the edges of its screen.
    fn each_row(&self, mut visit: impl FnMut(&Row, Option<f64>) -> Result<()>) -> Result<u64> {
        let Shape { axis, channels, .. } = &self.shape;
        let rows = text::rows(&self.file, text::open(&self.file)?, self.separator);
        let mut rows = rows.skip(self.shape.preamble).peekable();
        let (mut begun, mut blank) = (false, 0);
        // Words are a footer, and blanks the end, if no samples follow them.
        let mut unless_last: Option<Error> = None;
        while let Some(row) = rows.next().transpose()? {
            let cells = || channels.iter().map(|&column| row.cell(column));
            let time = axis.and_then(|axis| number(row.cell(axis)));
            let is_last = rows.peek().is_none();
            let is_begun = time.is_some() || cells().any(|cell| sample(cell).is_some());
            if is_last
                && is_begun
                && sample(row.cell(channels[channels.len() - 1])).is_none()
                && !ends_its_last_line(&self.file).map_err(Error::read(&self.file))?
            {
                let problem = format!("is cut off in line {}", row.line);
                return Err(Error::invalid(&self.file, problem));
            }
            match (axis, time) {
                (Some(_), Some(_)) if cells().all(str::is_empty) => {
                    blank += 1;
                    if begun {
                        unless_last.get_or_insert_with(|| self.not_a_number(&row, ""));
                    }
                }
                (&Some(axis), None) => {
                    let error = self.not_a_number(&row, row.cell(axis));
                    // A last row such as `Mean,0.5` is a footer, but one without a time is damaged.
                    if is_begun && (!begun || row.cell(axis).is_empty()) {
                        return Err(error);
                    }
                    unless_last.get_or_insert(error);
                }
                _ if !is_begun => {
                    unless_last
                        .get_or_insert_with(|| self.not_a_number(&row, row.cell(channels[0])));
                }
                _ => {
                    unless_last.take().map_or(Ok(()), Err)?;
                    visit(&row, time)?;
                    begun = true;
                }
            }
        }
        Ok(blank)
    }

    fn not_a_number(&self, row: &Row, cell: &str) -> Error {
        let problem = match cell {
            "" => format!("lacks a sample in line {}", row.line),
            _ => format!(
                "has {cell:?} in line {}, where a number should be",
                row.line
            ),
        };
        Error::invalid(&self.file, problem)
    }
}
