//! Writes C: the probe of a header's types, the driver, and a sequence in each of its forms.

mod build_files;
mod callbacks;
mod driver;
mod harness;
mod literals;
mod program;
mod prototypes;
mod statements;
mod unit_tests;

pub use build_files::{Build, Source};
pub use driver::{DRIVER_ENTRY, DRIVER_FILE, driver};
pub use harness::harness;
pub use program::{LINKER_WRAPS, calls, program};
pub use prototypes::prototypes;
pub use unit_tests::{UnitTest, unit_tests};

/// The one file that a sequence has, as `c/file.c` names it.
pub const TEST_FILE: &str = "lodestone-test.tmp";

/// Many headers count on some of these, and so does the C that we write.
pub const PRELUDE: &str =
    "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";

/// The lines that include the headers. A name must have no quotation mark and no line break.
pub fn includes(headers: &[String]) -> String {
    let own = headers.iter().map(|name| format!("#include \"{name}\"\n"));
    format!("{PRELUDE}\n{}", String::from_iter(own))
}

/// Follows the headers. Its debug information then has each function's type as they declare it.
pub fn probe(functions: &[String]) -> String {
    let variable =
        |(index, name)| format!("__typeof__({name}) *{} = {name};\n", probe_variable(index));
    functions.iter().enumerate().map(variable).collect()
}

pub(crate) fn probe_variable(index: usize) -> String {
    format!("lodestone_probe_{index}")
}

/// As the body of a function.
fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("  {line}\n")).collect()
}

/// As a line that can stand in a comment.
fn commented(text: &str) -> String {
    lodestone_report::printable(text)
        .replace("*/", "* /")
        .replace("/*", "/ *")
}
