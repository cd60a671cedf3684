//! Small pieces of wording that every report shares.

use std::fmt::Write;

use lodestone_cases::Place;

/// Whether a terminal would act on the character instead of showing it.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes the control characters in a name or message that came from the program.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 path`, `2 paths`
pub fn count(number: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

/// `parse at input.c:12:5`, or as much of it as is known.
pub fn place_phrase(place: &Place) -> String {
    let mut out = place.function.clone();
    if place.is_in_standard_library() {
        out.push_str(" in the standard library");
    } else if place.library {
        out.push_str(" in the C library");
    } else if !place.file.is_empty() {
        let _ = write!(out, " at {}", place.file);
        for number in [place.line, place.column]
            .into_iter()
            .take_while(|&number| number != 0)
        {
            let _ = write!(out, ":{number}");
        }
    }
    printable(out.trim_start())
}

/// The bytes as a C string literal.
pub fn c_literal(bytes: &[u8]) -> String {
    let mut out = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        let next = bytes.get(index + 1).copied().unwrap_or(0);
        let _ = match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => write!(out, "{}", byte.escape_ascii()),
            b' '..=b'~' => out.write_char(byte.into()),
            0 if !next.is_ascii_digit() => out.write_str("\\0"),
            // A hexadecimal escape would swallow the next digit, while an octal one ends after three.
            _ if next.is_ascii_hexdigit() => write!(out, "\\{byte:03o}"),
            _ => write!(out, "\\x{byte:02x}"),
        };
    }
    out.push('"');
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_mean_their_bytes_in_c() {
        assert_eq!(c_literal(b"a\"\\\n\0\xff!"), r#""a\"\\\n\0\xff!""#);
        assert_eq!(c_literal(b"\x001\x80a"), r#""\0001\200a""#);
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("é\x1b[2J\n\u{202e}"), r"é\u{1b}[2J\n\u{202e}");
    }

    #[test]
    fn numbers_are_grouped() {
        assert_eq!(
            [0, 999, 1000, 1_002_003].map(grouped),
            ["0", "999", "1,000", "1,002,003"]
        );
    }
}
