//! Parsers for the values of options. An error says what form was expected.

use std::num::NonZeroUsize;
use std::time::Duration;

pub const MOST_JOBS: usize = 1024;
/// Adding more than this to the present could overflow the clock.
pub const LONGEST: Duration = Duration::from_secs(u32::MAX as u64);

/// A number of seconds, or a length of time with units.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed
        .map(|time| time.min(LONGEST))
        .ok_or_else(|| "expected a time such as 90, 1.5s or 10min".into())
}

pub fn positive_duration(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        Duration::ZERO => Err("the time must be more than zero".into()),
        time => Ok(time),
    }
}

/// A number of bytes, with a unit that is a power of 1024.
pub fn size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" | "KIB" => Some(10),
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        "T" | "TB" | "TIB" => Some(40),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number > 0.0 => Ok((number * (1u64 << shift) as f64) as u64),
        _ => Err("expected a size with its unit, such as 512M or 4G".into()),
    }
}

pub fn hertz(text: &str) -> Result<f64, String> {
    let number = ["Hz", "S/s"]
        .iter()
        .find_map(|unit| text.strip_suffix(unit))
        .unwrap_or(text);
    let scaled = |(prefix, scale): (char, f64)| Some((number.strip_suffix(prefix)?, scale));
    let (number, scale) = [('k', 1e3), ('M', 1e6), ('G', 1e9)]
        .into_iter()
        .find_map(scaled)
        .unwrap_or((number, 1.0));
    let value = number
        .trim()
        .parse::<f64>()
        .ok()
        .map(|number| number * scale);
    (value.filter(|value| value.abs() < 1e15))
        .ok_or_else(|| "expected a frequency, such as 5e6 or 5MHz".into())
}

pub fn positive_hertz(text: &str) -> Result<f64, String> {
    Some(hertz(text)?)
        .filter(|&value| value >= 1e-3)
        .ok_or_else(|| "expected a frequency above zero".into())
}

pub fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text
        .parse()
        .ok()
        .filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS);
    jobs.ok_or_else(|| format!("expected a number from 1 to {MOST_JOBS}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(size("4G"), Ok(4 << 30));
        assert_eq!(size("1.5 MiB"), Ok(3 << 19));
        for text in ["", "2000", "G", "0M", "-1G", "4X"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_take_units_or_mean_seconds() {
        for (text, milliseconds) in [
            ("30s", 30_000),
            ("60min", 3_600_000),
            ("3600.", 3_600_000),
            ("1.5s", 1500),
            ("1m 5ms", 60_005),
        ] {
            assert_eq!(
                duration(text),
                Ok(Duration::from_millis(milliseconds)),
                "{text}"
            );
        }
        for text in ["", "-1", "nan", "inf", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
