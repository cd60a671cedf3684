//! Numbers and bytes as C expressions.

use lodestone_ir::{SourceType, TypeKind};
use lodestone_report::c_literal;

/// The most bytes on one line of a long string.
const LINE: usize = 32;

pub fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |high, &byte| high << 8 | u64::from(byte))
}

/// The low `bits` of `value`, which are at most 64.
pub fn integer(value: u64, bits: u32, signed: bool) -> String {
    let extended = (value << (64 - bits)) as i64 >> (64 - bits);
    match signed {
        true if extended == i64::MIN => format!("{} - 1", i64::MIN + 1),
        true => extended.to_string(),
        false if value > 0xffff => format!("{value:#x}"),
        false => value.to_string(),
    }
}

/// A value of a type that has a keyword. `None` if no constant has these bits.
pub fn number(ty: &SourceType, value: u64, bits: u32) -> Option<String> {
    Some(match &ty.kind {
        TypeKind::Bool => (value < 2).then(|| value.to_string())?,
        TypeKind::Character { .. } if bits == 8 && (value as u8).is_ascii_graphic() => {
            format!("'{}'", (value as u8).escape_ascii())
        }
        TypeKind::Character { signed } | TypeKind::Integer { signed } => {
            integer(value, bits, *signed)
        }
        TypeKind::Enum { values } => {
            let text = integer(value, bits, values.iter().any(|(_, value)| *value < 0));
            match values
                .iter()
                .find(|(_, known)| (*known as u64 ^ value) << (64 - bits) == 0)
            {
                Some((name, _)) => format!("{text} /* {} */", super::names::identifier(name)),
                None => text,
            }
        }
        TypeKind::Float => float(value, bits)?,
        _ => return None,
    })
}

/// Rust prints the shortest digits that give the same bits again.
pub fn float(value: u64, bits: u32) -> Option<String> {
    let (single, double) = (f32::from_bits(value as u32), f64::from_bits(value));
    match bits {
        32 if single.is_finite() => Some(format!("{single:?}f")),
        64 if double.is_finite() => Some(format!("{double:?}")),
        _ => None,
    }
}

/// A pointer that is only a number.
pub fn address(value: u64) -> String {
    match value {
        0 => "NULL".into(),
        _ => format!("(void *){value:#x}"),
    }
}

pub fn string(bytes: &[u8]) -> String {
    match bytes.len() {
        ..=LINE => c_literal(bytes),
        _ => (bytes.chunks(LINE).map(c_literal).collect::<Vec<_>>()).join("\n        "),
    }
}

/// Text that cannot end the comment that it stands in.
pub fn comment(text: &str) -> String {
    format!(
        "/* {} */",
        lodestone_report::printable(text)
            .replace("*/", "* /")
            .replace("/*", "/ *")
    )
}
