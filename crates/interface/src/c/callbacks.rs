//! The functions that a sequence gives to the library.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use lodestone_ir::TypeKind;

use crate::callbacks::{Reply, Role, is_text};
use crate::{Api, Number, NumberKind, Sequence, Shape};

/// What a callback does with its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notes {
    /// It notes them with the functions of `c/output.c`.
    Recorded,
    Printed,
}

pub fn name(api: &Api, callback: usize, reply: usize) -> String {
    let own = &api.callbacks[callback];
    let twins = api.callbacks[..callback]
        .iter()
        .filter(|it| it.name == own.name);
    let number = Some(twins.count() + 1).filter(|&it| it > 1);
    let suffix = match own.replies[reply] {
        Reply::Constant(constant) if own.replies.len() > 1 => format!("_giving_{constant}"),
        _ => String::new(),
    };
    let number = number.map_or(String::new(), |it| it.to_string());
    format!("test_{}{number}_callback{suffix}", own.name.to_snake_case())
}

pub fn definition(api: &Api, callback: usize, reply: usize, notes: Notes) -> String {
    let (types, own) = (&api.types, &api.callbacks[callback]);
    let (parameters, mut body) = (&own.signature.parameters, Vec::new());
    let result = match own.role {
        Role::Allocates(size, None) => format!("malloc(a{size})"),
        Role::Allocates(count, Some(size)) => format!("calloc(a{count}, a{size})"),
        Role::Reallocates { block, size } => format!("realloc(a{block}, a{size})"),
        Role::Frees(block) => {
            body.push(format!("free((void *)a{block});"));
            String::new()
        }
        Role::Reads {
            buffer,
            size,
            count,
        } => {
            let read = format!("test_read(a{buffer}, a{size} > 0 ? (size_t)a{size} : 0)");
            body.extend(count.map(|count| format!("*a{count} = {read};")));
            read
        }
        Role::Writes { buffer, size } => {
            body.push(match notes {
                Notes::Recorded => format!("if (a{size} > 0) test_note(a{buffer}, a{size});"),
                Notes::Printed => {
                    format!("if (a{size} > 0) fwrite(a{buffer}, 1, a{size}, stdout);")
                }
            });
            format!("a{size}")
        }
        Role::Listens => {
            body.extend(listen(api, callback, notes));
            String::new()
        }
    };
    if types.kind(own.signature.result).is_some() {
        body.push(match own.replies[reply] {
            Reply::Constant(constant) if Number::of(types, own.signature.result).is_some() => {
                format!("return {constant};")
            }
            _ => format!("return {result};"),
        });
    }
    let declared = (0..)
        .zip(parameters)
        .map(|(index, &ty)| types.declare(ty, &format!("a{index}")));
    let list = Some(Vec::from_iter(declared).join(", ")).filter(|it| !it.is_empty());
    let head = format!(
        "{}({})",
        name(api, callback, reply),
        list.as_deref().unwrap_or("void")
    );
    let body = super::indented(&body);
    format!(
        "static {} {{\n{body}}}\n",
        types.declare(own.signature.result, &head)
    )
}

/// The statements of a callback that is only told of something.
fn listen(api: &Api, callback: usize, notes: Notes) -> Vec<String> {
    let (types, own) = (&api.types, &api.callbacks[callback]);
    let is_recorded = notes == Notes::Recorded;
    let label = super::literals::string(format!("\n{}", own.name).as_bytes());
    let mut lines =
        Vec::from_iter(is_recorded.then(|| format!("test_note({label}, sizeof {label} - 1);")));
    let parameters = &own.signature.parameters;
    // A string beside a number may have no null byte.
    let has_length = parameters
        .iter()
        .any(|&ty| Number::of(types, ty).is_some_and(Number::is_integer));
    for (index, &ty) in parameters.iter().enumerate() {
        let pointee = types.pointee(ty);
        lines.extend(match Number::of(types, ty) {
            Some(number) if number.kind == NumberKind::Float || !is_recorded => None,
            Some(_) => Some(format!("test_note_number(a{index});")),
            None if is_text(types, ty) && !has_length => Some(match notes {
                Notes::Recorded => format!("test_note_text(a{index});"),
                Notes::Printed => format!("if (a{index}) puts(a{index});"),
            }),
            // The library may count on an answer there.
            None if matches!(types.kind(pointee), Some(TypeKind::Integer { .. }))
                && !types.is_const(pointee) =>
            {
                Some(format!("if (a{index}) *a{index} = 0;"))
            }
            None => None,
        });
    }
    lines
}

/// All that the calls of these sequences need above them.
pub fn support<'s>(
    api: &Api,
    sequences: impl Iterator<Item = &'s Sequence>,
    notes: Notes,
) -> String {
    let (mut used, mut has_file) = (BTreeSet::new(), false);
    for sequence in sequences {
        for (_, shape, argument) in sequence.arguments(api).filter(|it| !it.2.is_null) {
            has_file |= shape.is_file();
            if let Shape::Callback(callback) = shape {
                used.insert((callback, argument.number as usize));
            }
        }
    }
    let reads = used.iter().any(|it| api.callbacks[it.0].reads());
    let parts = [
        (has_file, include_str!("../../c/file.c")),
        (reads, include_str!("../../c/input.c")),
        (
            notes == Notes::Recorded && !used.is_empty(),
            include_str!("../../c/output.c"),
        ),
    ];
    let parts = parts
        .into_iter()
        .filter(|it| it.0)
        .map(|it| it.1.to_owned());
    let definitions = used
        .iter()
        .map(|&(callback, reply)| definition(api, callback, reply, notes));
    parts.chain(definitions).map(|part| part + "\n").collect()
}
