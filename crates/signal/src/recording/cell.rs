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
        "u" | "\u{b5}" | "\u{3bc}" => Some(1e-6),
        "m" => Some(1e-3),
        "k" => Some(1e3),
        "M" => Some(1e6),
        "G" => Some(1e9),
        _ => None,
    }
}

/// A sample's value. What an instrument writes for one beyond its range is an infinity.
pub(super) fn sample(cell: &str) -> Option<f64> {
    /// SCPI instruments write 9.9e37, and a little more for a sample that they lack.
    const OVER_RANGE: f64 = 9e37;
    const MARKS: [&str; 7] = [
        "∞",
        "ol",
        "over",
        "overload",
        "overrange",
        "over range",
        "ovr",
    ];
    match number(cell) {
        Some(value) if value.abs() >= OVER_RANGE => Some(value * f64::INFINITY),
        Some(value) => Some(value),
        None => {
            let mark = cell.trim_start_matches(['+', '-']);
            (MARKS.iter().any(|own| own.eq_ignore_ascii_case(mark))).then_some(f64::INFINITY)
        }
    }
}

/// What the last printed digit of a number stands for.
pub(super) fn resolution(cell: &str) -> f64 {
    let digits = cell.find(['e', 'E']).unwrap_or(cell.len());
    let Some(last) = cell[..digits].rfind(|digit: char| digit.is_ascii_digit()) else {
        return 0.0;
    };
    let zeros = cell[..last].replace(|digit: char| digit.is_ascii_digit(), "0");
    number(&format!("{zeros}1{}", &cell[last + 1..])).map_or(0.0, f64::abs)
}

/// The seconds in the unit that ends a heading: `Time (ms)`, `[us]`, `t_ns`, `milliseconds`.
pub(super) fn heading_seconds(heading: &str) -> Option<f64> {
    let mut words = heading.rsplit(['(', ')', '[', ']', ' ', '_', '/', '-']);
    let unit = words.find(|word| !word.is_empty())?.to_lowercase();
    let bases = ["seconds", "second", "secs", "sec", "s"];
    match bases.iter().find_map(|base| unit.strip_suffix(base))? {
        "" => Some(1.0),
        "m" | "milli" => Some(1e-3),
        "u" | "\u{b5}" | "\u{3bc}" | "micro" => Some(1e-6),
        "n" | "nano" => Some(1e-9),
        "p" | "pico" => Some(1e-12),
        _ => None,
    }
}

/// Whether a cell has a unit of its own, which overrides its heading's.
pub(super) fn has_unit(cell: &str) -> bool {
    cell.trim_end().ends_with(char::is_alphabetic)
}
