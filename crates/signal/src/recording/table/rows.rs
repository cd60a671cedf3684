//! A table whose rows are recordings, as `numpy.savetxt` and pandas write an array of them.

use std::path::Path;

use super::head::Head;
use crate::recording::array::check_rows;
use crate::recording::cell::sample;
use crate::recording::{Recording, Source, check_count};
use crate::{Error, Result, text};

/// They are held in memory, and may differ in length.
pub fn open(path: &Path, head: &Head) -> Result<Vec<Recording>> {
    let mut rows: Vec<Vec<f32>> = Vec::new();
    let file = text::rows(path, text::open(path)?, head.separator);
    for row in file.skip(head.first_of_rows()) {
        let row = row?;
        let end = row.cells.iter().rposition(|cell| !cell.is_empty());
        let cells = row.cells.get(head.columns[0]..=end.unwrap_or(0));
        let value = |cell: &String| {
            sample(cell).map(|value| value as f32).ok_or_else(|| {
                let problem = format!(
                    "has {cell:?} in line {}, where a number should be",
                    row.line
                );
                Error::invalid(path, problem)
            })
        };
        rows.push(
            cells
                .unwrap_or(&row.cells)
                .iter()
                .map(value)
                .collect::<Result<_>>()?,
        );
        check_count(path, rows.len() as u64)?;
    }
    check_rows(path, rows.len() as u64, head.columns.len() as u64)?;
    if rows.len() > 1 && counts(rows[0].iter().copied()) {
        rows.remove(0);
    }
    let is_under_blank = (head.first_of_rows().checked_sub(1))
        .is_some_and(|above| head.rows[above].cell(0).is_empty());
    if head.columns[0] == 0
        && (rows.len() > 2 || is_under_blank)
        && counts(rows.iter().map(|row| row[0]))
    {
        rows.iter_mut().for_each(|row| _ = row.remove(0));
    }
    let recording = |values| {
        let complex = false;
        Recording::new(path, "CSV", Source::Memory { values, complex })
    };
    Ok(rows.into_iter().map(recording).collect())
}

/// Whether these number the rows or the columns, from zero or one.
fn counts(values: impl Iterator<Item = f32> + Clone) -> bool {
    [0, 1].into_iter().any(|first: u32| {
        (values.clone().zip(first..)).all(|(value, number)| value == number as f32)
    })
}

impl Head {
    /// The first row that begins as the rows of numbers do. It may be shorter than they are.
    fn first_of_rows(&self) -> usize {
        let above = self.rows[..self.first_full].iter().rev();
        let rows = above.take_while(|row| sample(row.cell(self.columns[0])).is_some());
        self.first_full - rows.count()
    }
}
