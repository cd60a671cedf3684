//! The program that shows a bug.

use super::callbacks::{Notes, support};
use super::statements::{Statements, is_used};
use super::{Build, commented, includes, indented};
use crate::{Api, Sequence};

/// For a program in which an allocation fails.
pub const LINKER_WRAPS: &str =
    "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup";

/// The statements that make the sequence's calls.
pub fn calls(api: &Api, sequence: &Sequence) -> Vec<String> {
    let mut statements = Statements::new(api);
    if let failing @ 1.. = sequence.failing_allocation {
        (statements.lines).push(format!(
            "test_failing = {failing}; /* The allocation of this number fails. */"
        ));
    }
    for (index, call) in sequence.calls.iter().enumerate() {
        let expression = statements.prepare(call, &[]).expression;
        statements.make(call, &expression, is_used(api, &sequence.calls[index..]));
    }
    statements.lines
}

/// `title` says what happens. `name` is that of the program's own file.
pub fn program(api: &Api, build: &Build, sequence: &Sequence, title: &str, name: &str) -> String {
    let fails = sequence.failing_allocation > 0;
    let options = ["-fsanitize=address,undefined"]
        .into_iter()
        .chain(fails.then_some(LINKER_WRAPS));
    let command = build.command("clang", &Vec::from_iter(options), name);
    let failing = if fails {
        concat!(include_str!("../../c/failing.c"), "\n")
    } else {
        ""
    };
    let body = indented(&calls(api, sequence));
    format!(
        "/* {}\n *\n * `lodestone replay` confirms it. To build it yourself:\n *   {}\n */\n{}\n{failing}{}{}int main(void) {{\n{body}  return 0;\n}}\n",
        commented(title),
        commented(&command),
        includes(&build.headers),
        support(api, [sequence].into_iter(), Notes::Printed),
        if build.has_main { "#undef main\n" } else { "" },
    )
}
