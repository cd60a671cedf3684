//! Values as C writes them.

use lodestone_ir::{SourceTypes, TypeId, TypeKind};

use crate::number::parts;
use crate::{Number, NumberKind};

pub fn string(bytes: &[u8]) -> String {
    // Two question marks may begin a trigraph.
    let literal = lodestone_report::c_literal(bytes);
    literal.replace("??", "?\\?").replace("??", "?\\?")
}

pub fn number(types: &SourceTypes, number: Number, value: u64) -> String {
    let enumerators = number.enumerators(types).iter();
    let named = enumerators.map(|(name, bits)| (name, number.from_memory(*bits as u64)));
    if let Some((name, _)) = named.clone().find(|it| it.1 == value) {
        return name.clone();
    }
    let flags = named.filter(|it| it.1.count_ones() == 1 && it.1 & value != 0);
    match number.kind {
        NumberKind::Float => real(f64::from_bits(value)),
        _ if value != 0 && flags.clone().fold(0, |all, it| all | it.1) == value => {
            Vec::from_iter(flags.map(|it| it.0.as_str())).join(" | ")
        }
        NumberKind::Signed if value == 1 << 63 => "INT64_MIN".into(),
        NumberKind::Signed | NumberKind::Enum(_) => (value as i64).to_string(),
        _ if value > i32::MAX as u64 => format!("{value:#x}u"),
        _ => value.to_string(),
    }
}

/// Without `math.h`, whose names a library may have too.
fn real(value: f64) -> String {
    match value {
        _ if value.is_nan() => "(0.0 / 0.0)".into(),
        _ if value.is_infinite() => format!("({:?} / 0.0)", value.signum()),
        _ => format!("{value:?}"),
    }
}

/// For an array of a flat type, or of bytes. It leaves out the zeros at the end.
pub fn initialiser(types: &SourceTypes, element: Option<TypeId>, bytes: &[u8]) -> String {
    match types.kind(element) {
        _ if bytes.is_empty() => "{0}".into(),
        None | Some(TypeKind::Character { .. }) => string(bytes),
        _ => braced(
            bytes
                .chunks(types.size(element) as usize)
                .map(|it| flat(types, element, it)),
        ),
    }
}

fn flat(types: &SourceTypes, ty: Option<TypeId>, bytes: &[u8]) -> String {
    if let Some(scalar) = Number::of(types, ty) {
        return number(types, scalar, scalar.read(bytes));
    }
    let given = parts(types, ty).into_iter().filter(|it| it.1 < bytes.len());
    braced(given.map(|(part, offset)| flat(types, part, &bytes[offset..])))
}

pub fn braced(items: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", Vec::from_iter(items).join(", "))
}
