//! Choosing the kinds of bug, and what a run says of those that it did not look for.

use serde_json::json;

use crate::sandbox::Sandbox;

/// It overflows for one input, and goes on to divide by zero.
const OVERFLOWS: &str =
    "int main(void) {\n int x = klee_int(\"x\") + 1;\n return 9 / (x != -2147483647 - 1);\n}";

fn kinds(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let summary = sandbox.summary(folder);
    let bugs = summary["bugs"].as_array().unwrap().iter();
    bugs.map(|bug| bug["kind"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_closing_lines_name_what_was_not_looked_for() {
    let sandbox = Sandbox::with_program(OVERFLOWS);
    let run = sandbox.lodestone("run p.c -o all").exits(1);
    run.prints("Not looked for: leak.\nComplete");
    assert_eq!(
        kinds(&sandbox, "all"),
        ["signed-overflow", "division-by-zero"]
    );

    let line = "run p.c -o some --check leak --no-check Signed-Overflow,division-by-zero";
    let missing = "Not looked for: division-by-zero, signed-overflow.";
    sandbox.lodestone(line).exits(0).prints(missing);
    sandbox.lodestone("show some").prints(missing);
    let unchecked = json!(["division-by-zero", "signed-overflow"]);
    assert_eq!(sandbox.summary("some")["unchecked"], unchecked);
}

#[test]
fn bitcode_is_only_partly_checked_and_klee_keeps_its_kinds() {
    let sandbox = Sandbox::with_program(OVERFLOWS);
    sandbox.compile("p.c");
    let run = sandbox.lodestone("run p.bc").exits(1);
    run.prints(
        "Only partly looked for, since some code is C++, Rust, optimised or only bitcode: shift",
    );
    sandbox.lodestone("klee --output-dir=k p.bc").exits(0);
    assert_eq!(kinds(&sandbox, "k"), ["division-by-zero"]);
}

#[test]
fn choices_that_make_no_sense_are_refused() {
    let sandbox = Sandbox::with_program(OVERFLOWS);
    for (line, cause) in [
        ("run p.c --no-check overflow", "the kinds are out-of-bounds"),
        ("run p.c --check hang --no-check hang", "both"),
    ] {
        sandbox.lodestone(line).exits(2).says(cause);
    }
}

#[test]
fn a_report_follows_a_hang_and_a_bug_that_its_path_outlives() {
    let sandbox = Sandbox::with_program(
        "int main(void) {\n int x = klee_int(\"x\");\n while (x == 5) {}\n return x * 2 & 1;\n}",
    );
    sandbox.lodestone("run p.c -o out").exits(1);
    let report = sandbox.lodestone("report out").exits(0).prints("2 bugs");
    assert_eq!(report.stderr, "");
    let replay = sandbox.lodestone("replay out").exits(0);
    replay
        .prints("confirmed hang")
        .prints("confirmed signed-overflow");
}
