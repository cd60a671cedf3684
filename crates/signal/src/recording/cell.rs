//! The numbers in a table's cells, with decimal commas and units, and the units in its headings.

const UNITS: [&str; 8] = ["Sa/s", "S/s", "sec", "Hz", "s", "V", "A", "W"];

/// A cell's value in base units: `4,5`, `-1.2e-3`, `12 mV`. NaN counts as a number here.
pub(crate) fn number(cell: &str) -> Option<f64> {
    let cell = cell.trim();
    if let Ok(value) = cell.parse() {
        return Some(value);
    }
    let cell = cell.trim_start_matches('\'').replace('\u{2212}', "-");
    let digits = cell.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let scale = match cell[digits.len()..].trim() {
        "" => 1.0,
        unit => scale(unit)?,
    };
    Some(digits.replacen(',', ".", 1).parse::<f64>().ok()? * scale)
}

/// How many base units one `unit` is.
fn scale(unit: &str) -> Option<f64> {
    match UNITS.iter().find_map(|base| unit.strip_suffix(base))? {
        "" => Some(1.0),
        "p" => Some(1e-12),
        "n" => Some(1e-9),
        // The last is a Latin-1 micro sign, read as UTF-8.
        "u" | "\u{b5}" | "\u{3bc}" | "\u{fffd}" => Some(1e-6),
        "m" => Some(1e-3),
        "k" => Some(1e3),
        "M" => Some(1e6),
        "G" => Some(1e9),
        _ => None,
    }
}

/// The scale of the unit that ends a heading: `Time (ms)`, `[us]`, `t_ns`.
pub(super) fn heading_scale(heading: &str) -> Option<f64> {
    let mut words = heading.rsplit(['(', ')', '[', ']', ' ', '_', '/']);
    scale(words.find(|word| !word.is_empty())?)
}

/// Whether a cell has a unit of its own, which overrides its heading's.
pub(super) fn has_unit(cell: &str) -> bool {
    cell.trim_end().ends_with(char::is_alphabetic)
}
