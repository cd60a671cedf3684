//! What each column of a table is, and in which row its samples begin.

use std::path::Path;

use super::head::{Head, INTERVAL, LENGTH, RATE, setting_in};
use super::time::usual_step;
use crate::recording::cell::{heading_seconds, number, sample};
use crate::text::Row;
use crate::{Error, Result};

/// The first words of headings.
const TIME: [&str; 3] = ["t", "time", "timestamp"];
const INDEX: [&str; 11] = [
    "", "id", "idx", "index", "n", "no", "point", "row", "sample", "sequence", "unnamed",
];

#[derive(Clone, Debug)]
pub struct Shape {
    /// How many rows, blank ones aside, stand above the samples.
    pub preamble: usize,
    /// The column of times, or else one that counts the rows.
    pub axis: Option<usize>,
    /// The usual difference between two of its cells.
    pub step: f64,
    pub channels: Vec<usize>,
}

impl Shape {
    pub fn of(path: &Path, head: &Head) -> Result<Shape> {
        let mut shape = Shape {
            preamble: head.first_full,
            axis: None,
            step: 0.0,
            channels: head.columns.clone(),
        };
        // Rows of samples may stand between the first full one and the headings.
        while shape.preamble > 0 && begins_with_number(head, &head.rows[shape.preamble - 1]) {
            shape.preamble -= 1;
        }
        shape.find_axes(path, head)?;
        shape.find_start(head);
        Ok(shape)
    }

    /// The nearest comes first. A title has too few cells to be one.
    pub fn headings<'a>(&self, head: &'a Head, column: usize) -> Vec<&'a str> {
        let above = head.rows[..self.preamble].iter().rev().take(2);
        let filled = |row: &Row| {
            head.columns
                .iter()
                .filter(|&&at| !row.cell(at).is_empty())
                .count()
        };
        (above.filter(|row| filled(row) + 1 >= head.columns.len().max(2)))
            .filter(|row| {
                filled(row) > 1 || !row.cell(head.columns[head.columns.len() - 1]).is_empty()
            })
            .map(|row| row.cell(column))
            .collect()
    }

    /// Takes the columns of times and of row numbers out of the channels.
    fn find_axes(&mut self, path: &Path, head: &Head) -> Result<()> {
        let last = head.columns[head.columns.len() - 1];
        let (mut time, mut counter, mut channels) = (None, None, Vec::new());
        for (position, &column) in head.columns.iter().enumerate() {
            // The last row may be cut off in the middle of a number.
            let rows = head.rows[head.first_full..].iter();
            let rows = rows.filter(|row| row.cells.len() > column + 1 || column == last);
            let values: Vec<f64> = rows.filter_map(|row| number(row.cell(column))).collect();
            let (step, headings) = (usual_step(&values), self.headings(head, column));
            let is_headed = |test: &dyn Fn(&str) -> bool| {
                headings.iter().any(|heading| test(&first_word(heading)))
            };
            let says_time = is_headed(&|word| TIME.contains(&word));
            let hints_at_time = is_headed(&|word| word.starts_with("time"))
                || headings.iter().any(|own| heading_seconds(own).is_some());
            let is_whole = values.iter().all(|value| value.fract() == 0.0);
            // Without a heading that says so, an axis stands before the channels, and is not all there is.
            let leads = channels.is_empty() && position + 1 < head.columns.len();
            match step {
                None if says_time && head.columns.len() > 1 && values.len() > 1 => {
                    if values.iter().any(|&value| value != values[0]) {
                        let problem = "has times that do not rise; sort its rows by time";
                        return Err(Error::invalid(path, problem));
                    }
                    // They are printed with too few digits to differ.
                    time = time.or(Some((column, 0.0)));
                }
                Some(step) if says_time || hints_at_time => time = time.or(Some((column, step))),
                Some(step) if is_whole && counter.is_none() && leads && time.is_none() => {
                    counter = Some((column, step));
                }
                Some(step)
                    if is_whole
                        && is_headed(&|word| INDEX.contains(&word))
                        && (leads || !channels.is_empty()) =>
                {
                    counter = counter.or(Some((column, step)));
                }
                Some(step) if leads && time.is_none() => time = Some((column, step)),
                _ => channels.push(column),
            }
        }
        if channels.is_empty() {
            return Err(Error::invalid(path, "holds no samples, only their times"));
        }
        let axis = time.or(counter);
        (self.axis, self.step) = (axis.map(|axis| axis.0), axis.map_or(0.0, |axis| axis.1));
        self.channels = channels;
        Ok(())
    }

    /// A row is among the samples if its time fits, or if it has numbers under a heading, whatever is
    /// wrong with the rest of it.
    fn find_start(&mut self, head: &Head) {
        let rows = &head.rows;
        if let Some(axis) = self.axis {
            let rise = |at: usize| {
                Some(number(rows.get(at + 1)?.cell(axis))? - number(rows[at].cell(axis))?)
            };
            self.preamble = head.first_full;
            while self.preamble > 0
                && rise(self.preamble - 1)
                    .is_some_and(|rise| (0.0..=2.5 * self.step).contains(&rise))
            {
                self.preamble -= 1;
            }
            // A data frame's columns without names are headed 0, 1 and so on.
            let is_numbered = (head.columns.iter().zip(0..))
                .all(|(&at, name): (_, u32)| rows[self.preamble].cell(at) == name.to_string());
            let fits = |rise: f64| (rise - self.step).abs() < self.step / 2.0;
            if self.preamble == 0 && is_numbered && rise(0).is_some_and(|rise| !fits(rise)) {
                self.preamble = 1;
            }
        }
        let is_heading = |row: &Row| {
            (self.channels.iter().chain(&self.axis))
                .all(|&at| !row.cell(at).is_empty() && sample(row.cell(at)).is_none())
        };
        if let [.., heading, row] = &rows[..self.preamble]
            && is_heading(heading)
            && head.columns.len() > 1
            && (head.columns[1..].iter()).all(|&at| sample(row.cell(at)).is_some())
            && setting_in(row, &[LENGTH, INTERVAL, RATE].concat()).is_none()
        {
            self.preamble -= 1;
        }
    }
}

fn begins_with_number(head: &Head, row: &Row) -> bool {
    sample(row.cell(head.columns[0])).is_some()
}

fn first_word(heading: &str) -> String {
    let words = heading.trim_start_matches(['#', ' ']);
    let word = words.split(|letter: char| !letter.is_alphanumeric()).next();
    word.unwrap_or_default().to_lowercase()
}
