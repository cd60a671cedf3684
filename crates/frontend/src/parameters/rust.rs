//! The parameters of a Rust function. Only types that any bytes make a value of are taken, and those few whose
//! rules we know.

use lodestone_ir::{SourceTypes, TypeId, TypeKind};

use super::values::{Field, Maker};
use crate::llvm::Value;

/// Are in the names of the library's numbers that cannot have every value.
const RESTRICTED: [&str; 4] = ["NonZero", "Nanoseconds", "NotAllOnes", "NoHighBit"];

/// Gives the arguments. An error says what cannot be made.
pub fn arguments(
    maker: &mut Maker,
    types: &SourceTypes,
    parameters: Vec<(String, Option<TypeId>)>,
    registers: &[Value],
) -> Result<Vec<Value>, String> {
    // Each has a register of its own. Some also name the function of our crate that limits their values.
    let mut fields = Vec::new();
    for (name, ty) in parameters.into_iter().filter(|&(_, ty)| types.size(ty) > 0) {
        let field = |name, ty| Field {
            name,
            ty,
            is_unused: false,
            may_be_null: false,
        };
        let shown = types.resolve(ty).map_or("", |ty| &types[ty].name);
        let is_reference = types.is_reference(ty);
        match types.kind(ty) {
            Some(TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float) => {
                fields.push((
                    field(name, ty),
                    (shown == "char").then_some(("__lodestone_assume_char", 1)),
                ));
            }
            Some(&TypeKind::Pointer(pointee)) if is_reference && is_plain(types, pointee) => {
                fields.push((field(name, ty), None));
            }
            Some(TypeKind::Struct(members))
                if is_reference
                    && let [data, length] = &members[..]
                    && length.name == "length"
                    && is_plain(types, types.pointee(data.ty)) =>
            {
                let is_text = matches!(shown, "&str" | "&mut str");
                fields.push((
                    field(name.clone(), data.ty),
                    is_text.then_some(("__lodestone_assume_utf8", 2)),
                ));
                fields.push((field(format!("{name}_length"), length.ty), None));
            }
            Some(TypeKind::Array { .. }) => return Err(format!("`{name}` is an array")),
            _ => return Err(format!("`{name}` is a `{shown}`")),
        }
    }
    if fields.len() != registers.len() {
        return Err("its calling convention is not known".into());
    }
    let (fields, rules): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let homes = maker.parameters(&fields)?;
    let passed = fields.iter().zip(homes).zip(registers.chunks(1));
    let arguments =
        Vec::from_iter(passed.flat_map(|((field, home), own)| maker.pass(field, home, own)));
    for (index, rule) in rules.into_iter().enumerate() {
        if let Some((function, count)) = rule {
            maker.library(function, None, &arguments[index..index + count]);
        }
    }
    Ok(arguments)
}

fn is_plain(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    types
        .resolve(ty)
        .map(|ty| &types[ty])
        .is_some_and(|ty| match &ty.kind {
            TypeKind::Bool | TypeKind::Float => true,
            TypeKind::Integer { .. } => ty.name != "char",
            TypeKind::Array { element, .. } => is_plain(types, *element),
            // An enum with data has no members.
            TypeKind::Struct(members) => {
                !members.is_empty()
                    && !RESTRICTED.iter().any(|word| ty.name.contains(word))
                    && members.iter().all(|it| is_plain(types, it.ty))
            }
            _ => false,
        })
}
