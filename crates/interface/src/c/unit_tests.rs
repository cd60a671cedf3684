//! Sequences as unit tests, which assert what each call gave.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::callbacks::{Notes, support};
use super::statements::{Prepared, Statements, Variable, is_used};
use super::{Build, includes, indented, literals};
use crate::{Api, Call, NumberKind, Observation, Observations, Seen, Sequence, Shape, Subject};

pub struct UnitTest {
    pub sequence: Sequence,
    /// For each call.
    pub observations: Vec<Observations>,
    /// The function that it is named after.
    pub subject: usize,
    /// Whether it leaves heap blocks that it knows no way to free.
    pub leaves_blocks: bool,
}

/// The name and the contents of each file.
pub fn unit_tests(api: &Api, build: &Build, tests: &[UnitTest]) -> Vec<(String, String)> {
    let mut source = format!(
        "/* Unit tests from `lodestone cover`. They assert what the library did when they were written. */\n\
         {}#include \"check.h\"\n\n{}",
        includes(&build.headers),
        support(
            api,
            tests.iter().map(|test| &test.sequence),
            Notes::Recorded
        )
    );
    let (mut counts, mut table) = (FxHashMap::default(), String::new());
    for test in tests {
        let count = counts
            .entry(test.subject)
            .and_modify(|it| *it += 1)
            .or_insert(1);
        let name = format!("{}_{count}", api.functions[test.subject].name);
        let _ = writeln!(
            source,
            "static void test_{name}(void) {{\n{}}}\n",
            body(api, test)
        );
        let _ = writeln!(table, "    {{\"{name}\", test_{name}}},");
    }
    let _ = writeln!(
        source,
        "const struct check_test check_tests[] = {{\n{table}    {{NULL, NULL}},\n}};"
    );
    let files = [
        ("tests.c", source),
        ("check.h", include_str!("../../c/check.h").into()),
        ("check.c", include_str!("../../c/check.c").into()),
        ("Makefile", build.makefile()),
        ("CMakeLists.txt", build.cmake_lists()),
    ];
    files.map(|(name, contents)| (name.into(), contents)).into()
}

fn body(api: &Api, test: &UnitTest) -> String {
    let (mut statements, calls) = (Statements::new(api), &test.sequence.calls);
    let has_callbacks = (test.sequence.arguments(api))
        .any(|it| matches!(it.1, Shape::Callback(_)) && !it.2.is_null);
    statements
        .lines
        .extend(test.leaves_blocks.then(|| "ALLOW_LEAKS();".into()));
    for (index, (call, seen)) in calls.iter().zip(&test.observations).enumerate() {
        let prepared = statements.prepare(call, &[]);
        write_call(
            api,
            &mut statements,
            call,
            prepared,
            seen,
            is_used(api, &calls[index..]),
        );
        statements.lines.extend(match &seen.output {
            Some(output) if !output.is_empty() => {
                Some(format!("EXPECT_OUTPUT({});", literals::string(output)))
            }
            None if has_callbacks => Some("test_output_size = 0;".into()),
            _ => None,
        });
    }
    indented(&statements.lines)
}

fn write_call(
    api: &Api,
    statements: &mut Statements,
    call: &Call,
    prepared: Prepared,
    seen: &Observations,
    is_used: bool,
) {
    let of_result = Vec::from_iter(
        seen.values
            .iter()
            .filter(|it| it.subject == Subject::Result),
    );
    let mut result = None;
    match of_result[..] {
        [only] if only.member.is_none() && !is_used => {
            statements.repeat(call, &prepared.expression, false);
            statements
                .lines
                .push(assertion(api, &prepared.expression, &only.seen));
        }
        _ => {
            let is_kept = is_used || !of_result.is_empty();
            statements.make(call, &prepared.expression, is_kept);
            result = (!of_result.is_empty()).then(|| statements.slot(call.slot).clone());
        }
    }
    for Observation {
        subject,
        member,
        seen,
    } in &seen.values
    {
        let (variable, is_array) = match *subject {
            Subject::Result => (result.as_ref(), false),
            Subject::Argument(position) => {
                let shape = api.functions[call.function].parameters[position].shape;
                (
                    prepared.variables[position].as_ref(),
                    matches!(shape, Shape::Array { .. }),
                )
            }
        };
        let Some(Variable { name, is_pointer }) = variable else {
            continue;
        };
        let actual = match member {
            Some(_) if is_array && !is_pointer => name.clone(),
            Some(member) if is_array => format!("{name}{member}"),
            Some(member) => format!("{name}{}{member}", if *is_pointer { "->" } else { "." }),
            None => name.clone(),
        };
        statements.lines.push(assertion(api, &actual, seen));
    }
}

fn assertion(api: &Api, actual: &str, seen: &Seen) -> String {
    match seen {
        &Seen::Number(number, value) => {
            let name = if number.kind == NumberKind::Float {
                "REAL"
            } else {
                "INT"
            };
            format!(
                "EXPECT_{name}({actual}, {});",
                literals::number(&api.types, number, value)
            )
        }
        Seen::IsNull(is_null) => format!(
            "EXPECT({actual} {}= NULL);",
            if *is_null { '=' } else { '!' }
        ),
        Seen::Text(text) => format!("EXPECT_TEXT({actual}, {});", literals::string(text)),
        Seen::Bytes(bytes) => format!("EXPECT_BYTES({actual}, {});", literals::string(bytes)),
    }
}
