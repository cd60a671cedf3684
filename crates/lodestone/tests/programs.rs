//! Explores each program under `programs/`, checks what its comments expect, and replays its tests.
//!
//! On the offending line, `//~ KIND...` expects bugs and `//~ gap REASON` a gap. There must be no
//! others. Lines of `//@ KEY: VALUE` give the `options`, the `paths` (completed and failed), the
//! pointer `bits` to try, and `replay: no, WHY`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn lodestone(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_lodestone"))
        .args(arguments)
        .output()
        .unwrap()
}

fn transcript(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

fn directive<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| {
        line.strip_prefix("//@ ")?
            .strip_prefix(key)?
            .strip_prefix(": ")
    })
}

fn expected_findings(source: &str) -> BTreeSet<(u64, String)> {
    let mut findings = BTreeSet::new();
    for (number, line) in (1..).zip(source.lines()) {
        match line.split_once("//~ ").map(|(_, expected)| expected) {
            Some(gap) if gap.starts_with("gap ") => findings.extend([(number, gap.to_owned())]),
            Some(kinds) => findings.extend(kinds.split(' ').map(|kind| (number, kind.to_owned()))),
            None => {}
        }
    }
    findings
}

fn findings(summary: &Value) -> BTreeSet<(u64, String)> {
    let listed = |list: &str, key: &'static str, prefix: &'static str| {
        let entries = summary[list].as_array().unwrap().iter();
        entries.map(move |entry| {
            (
                entry["line"].as_u64().unwrap(),
                format!("{prefix}{}", entry[key].as_str().unwrap()),
            )
        })
    };
    listed("bugs", "kind", "")
        .chain(listed("gaps", "reason", "gap "))
        .collect()
}

fn check(program: &Path, source: &str, bits: &str, mode: &str) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("out");
    let (folder_name, width) = (folder.to_str().unwrap(), format!("--clang-arg=-m{bits}"));
    let options = directive(source, "options").unwrap_or_default();
    let mut arguments = vec![
        "run",
        program.to_str().unwrap(),
        "-o",
        folder_name,
        &width,
        "--max-time=120s",
    ];
    arguments.extend(directive(source, "paths").map(|_| "--tests=all"));
    arguments.extend(["--check-merges", "--merge"]);
    arguments.extend(mode.split(' '));
    arguments.extend(options.split_whitespace());
    let run = lodestone(&arguments);
    let summary = std::fs::read(folder.join("summary.json")).map_err(|_| transcript(&run))?;
    let summary: Value = serde_json::from_slice(&summary).unwrap();

    let (expected, found) = (expected_findings(source), findings(&summary));
    let has = |gap: bool| {
        expected
            .iter()
            .any(|(_, finding)| finding.starts_with("gap ") == gap)
    };
    let paths = format!(
        "{} {}",
        summary["paths"]["completed"], summary["paths"]["failed"]
    );
    if found != expected {
        return Err(format!(
            "missing {:?}, unexpected {:?}",
            &expected - &found,
            &found - &expected
        ));
    } else if directive(source, "paths").is_some_and(|expected| expected != paths) {
        return Err(format!("has paths: {paths}"));
    } else if summary["complete"] != !has(true) || run.status.code() != Some(has(false).into()) {
        return Err(format!("ended with {}:\n{}", run.status, transcript(&run)));
    }
    let replay = (directive(source, "replay").is_none() && !mode.contains(" --"))
        .then(|| lodestone(&["replay", folder_name]));
    replay
        .filter(|replay| !replay.status.success())
        .map_or(Ok(()), |replay| Err(transcript(&replay)))
}

fn check_folder(name: &str, modes: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/programs")
        .join(name);
    let programs: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!programs.is_empty());
    let mut failures = Vec::new();
    for program in programs {
        let source = std::fs::read_to_string(&program).unwrap();
        let widths = directive(&source, "bits").unwrap_or("64").split(' ');
        for (bits, merge) in widths.flat_map(|bits| modes.iter().map(move |merge| (bits, merge))) {
            if let Err(failure) = check(&program, &source, bits, merge) {
                failures.push(format!(
                    "{} with {bits} bits and --merge {merge}: {failure}",
                    program.display()
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn correct_programs_are_explored_completely() {
    check_folder("pass", &["none"]);
}

#[test]
fn bugs_are_found_on_their_lines() {
    check_folder("fail", &["none"]);
}

#[test]
fn lost_paths_are_reported() {
    check_folder("gap", &["none"]);
}

#[test]
fn merging_changes_no_finding() {
    check_folder("merge", &["none", "standard", "quantified", "auto"]);
}

#[test]
fn cxx_programs_end_as_they_do_natively() {
    check_folder("cxx", &["quantified", "standard --max-states=1"]);
}

#[test]
fn rust_programs_end_as_they_do_natively() {
    check_folder("rust", &["auto"]);
}

#[test]
fn threads_sockets_and_devices_behave_as_they_do_natively() {
    check_folder("world", &["auto", "none --max-states=1"]);
}

#[test]
fn compiled_code_makes_the_same_checks() {
    check_folder("fail", &["auto --compile=always"]);
}

#[test]
fn eviction_changes_no_finding() {
    check_folder("pass", &["none --max-states=1"]);
    check_folder("fail", &["none --max-states=1"]);
    check_folder("merge", &["quantified --max-states=1"]);
}
