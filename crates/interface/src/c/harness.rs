//! A sequence as a libFuzzer harness, whose input takes the place of the sequence's data and numbers.

use super::callbacks::{Notes, support};
use super::statements::{Replacement, Statements, is_used};
use super::{Build, commented, includes, indented};
use crate::{Action, Api, Argument, Number, Parameter, Sequence, Shape};

/// The width of a length, in the fuzzer's input.
const LENGTH: usize = 2;

/// The input that gives the harness the sequence's own values, as `c/draw.c` takes it.
#[derive(Default)]
struct Seed {
    start: Vec<u8>,
    /// From the last byte on.
    end: Vec<u8>,
}

/// Gives its source, and that input. `may_vary` says whether a call may get any number at a position.
pub fn harness(
    api: &Api,
    build: &Build,
    sequence: &Sequence,
    may_vary: &dyn Fn(usize, usize) -> bool,
    name: &str,
) -> (String, Vec<u8>) {
    let (mut statements, mut seed) = (Statements::new(api), Seed::default());
    let is_drawn = |(call, position): (usize, usize), shape, argument: &Argument| {
        let function = &api.functions[sequence.calls[call].function];
        let lengths = function.parameters.iter().filter(|it| {
            matches!(
                it.shape,
                Shape::Array {
                    length: Some(_),
                    ..
                }
            )
        });
        !argument.is_null
            && match shape {
                Shape::Number(number) => {
                    let is_free =
                        function.action == Action::Call && !function.parameters[position].is_amount;
                    // It may say how large a buffer is.
                    let mut others = sequence.arguments(api).filter(|it| it.0.0 == call);
                    number.is_integer()
                        && !others.any(|it| matches!(it.1, Shape::Array { length: None, .. }))
                        && is_free
                        && may_vary(sequence.calls[call].function, position)
                }
                Shape::Text { .. } => argument.number == 0,
                Shape::Array {
                    element,
                    length,
                    is_const,
                } => {
                    let is_any = element.is_none()
                        || Number::of(&api.types, element).is_some_and(Number::is_integer);
                    let is_own = lengths.filter(|it| matches!(it.shape, Shape::Array { length: other, .. } if other == length)).count() == 1;
                    is_any && is_own && (is_const || !argument.bytes.is_empty())
                }
                Shape::Texts { .. } => false,
                shape => api.has_bytes(shape) && (!shape.is_file() || argument.number == 0),
            }
    };
    let drawn = Vec::from_iter(
        sequence
            .arguments(api)
            .filter(|it| is_drawn(it.0, it.1, it.2)),
    );
    for (index, call) in sequence.calls.iter().enumerate() {
        let function = &api.functions[call.function];
        let mut replacements = vec![None; call.arguments.len()];
        for (number, &((_, position), _, argument)) in
            drawn.iter().enumerate().filter(|it| it.1.0.0 == index)
        {
            let (parameter, is_last) = (&function.parameters[position], number + 1 == drawn.len());
            replacements[position] = draw(
                api,
                &mut statements,
                &mut seed,
                parameter,
                argument,
                is_last,
            );
        }
        // With other data, a constructor may fail.
        let objects = call.objects(api).map(|it| statements.slot(it.1));
        let guard = Vec::from_iter(objects.filter(|it| it.is_pointer).map(|it| it.name.clone()))
            .join(" && ");
        let expression = statements.prepare(call, &replacements).expression;
        let is_kept = is_used(api, &sequence.calls[index..]);
        let expression = match function.product.filter(|_| is_kept) {
            _ if guard.is_empty() => expression,
            Some(product) if product.is_by_value => {
                statements
                    .lines
                    .push(format!("if (!({guard})) return test_finish();"));
                expression
            }
            Some(_) => format!("{guard} ? {expression} : NULL"),
            None => format!("if ({guard}) {expression}"),
        };
        statements.make(call, &expression, is_kept);
    }
    let source = format!(
        "/* A libFuzzer harness from `lodestone cover`. To build it:\n *   {}\n */\n{}\n{}\n{}\
         int LLVMFuzzerTestOneInput(const uint8_t *test_data, size_t test_size) {{\n  \
         test_start = test_data, test_end = test_data + test_size;\n{}  return test_finish();\n}}\n",
        commented(&build.command("clang", &["-fsanitize=fuzzer,address"], name)),
        includes(&build.headers),
        include_str!("../../c/draw.c"),
        support(api, [sequence].into_iter(), Notes::Recorded),
        indented(&statements.lines),
    );
    seed.start.extend(seed.end.iter().rev());
    (source, seed.start)
}

/// The last one takes all that is left, so that a harness of one buffer takes plain files.
fn draw(
    api: &Api,
    statements: &mut Statements,
    seed: &mut Seed,
    parameter: &Parameter,
    argument: &Argument,
    is_last: bool,
) -> Replacement {
    let (types, name) = (&api.types, statements.new_name(&parameter.name));
    if let Shape::Number(number) = parameter.shape {
        let size = number.bits as usize / 8;
        seed.end.extend(&argument.number.to_le_bytes()[..size]);
        (statements.lines).push(format!(
            "{} = test_draw_number({size});",
            types.declare(parameter.ty, &name)
        ));
        return Some((name, String::new()));
    }
    let mut bytes = argument.bytes.clone();
    let (declaration, zeros) = match parameter.shape {
        Shape::Text { .. } => (types.declare(parameter.ty, &name), 1),
        Shape::Array { .. } => {
            bytes.resize(argument.size(api, parameter.shape), 0);
            (types.declare(parameter.ty, &name), 0)
        }
        _ => (format!("void *{name}"), 0),
    };
    let size = match is_last {
        true => "test_size".to_owned(),
        false => {
            seed.end.extend(&bytes.len().to_le_bytes()[..LENGTH]);
            format!("test_draw_number({LENGTH})")
        }
    };
    seed.start.extend(bytes);
    let (count, stride) = (format!("{name}_count"), api.stride(parameter.shape));
    statements.lines.extend([
        format!("size_t {count};"),
        format!("{declaration} = test_draw({size}, {stride}, {zeros}, &{count});"),
    ]);
    Some((name, count))
}
