//! Text files as users' tools save them: UTF-8, or UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

pub fn open(path: &Path) -> Result<impl Read + use<>> {
    let file = File::open(path).map_err(Error::read(path))?;
    Ok((DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true))
    .build(file))
}

pub fn read(path: &Path) -> Result<String> {
    let mut text = String::new();
    (open(path)?.read_to_string(&mut text)).map_err(Error::read(path))?;
    Ok(text)
}

/// A row of a table that is not blank.
pub(crate) struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// What divides the cells of most lines. A comma is tried late, since it may be a decimal point.
pub(crate) fn separator(text: &str) -> u8 {
    let lines: Vec<&str> = (text.split(['\r', '\n']))
        .filter(|line| line.contains(|digit: char| digit.is_ascii_digit()))
        .collect();
    let most = |test: &dyn Fn(&str) -> bool| {
        2 * lines.iter().filter(|line| test(line)).count() > lines.len()
    };
    let spaced = |line: &str| {
        let is_number = |word: &&str| crate::recording::number(word).is_some();
        line.split_whitespace().filter(is_number).count() > 1 && !line.contains(" ,")
    };
    let commas = |line: &str| line.contains(',') && (line.contains(", ") || !spaced(line));
    match (*b";\t|")
        .into_iter()
        .find(|&mark| most(&|line| line.contains(char::from(mark))))
    {
        Some(mark) => mark,
        None if most(&commas) => b',',
        None if most(&|line| crate::recording::number(line).is_some()) => b';',
        None => b' ',
    }
}

pub(crate) fn rows(
    path: &Path,
    text: impl Read,
    separator: u8,
) -> impl Iterator<Item = Result<Row>> {
    let reader = (csv::ReaderBuilder::new().has_headers(false).flexible(true))
        .delimiter(separator)
        .from_reader(text);
    reader.into_byte_records().filter_map(move |record| {
        let record = match record {
            Ok(record) => record,
            Err(error) => return Some(Err(Error::read(path)(error.into()))),
        };
        let cells: Vec<String> = (record.iter())
            .map(|cell| String::from_utf8_lossy(cell).trim().to_string())
            .filter(|cell| separator != b' ' || !cell.is_empty())
            .collect();
        let line = record.position().map_or(0, csv::Position::line);
        (!cells.iter().all(String::is_empty)).then_some(Ok(Row { line, cells }))
    })
}
