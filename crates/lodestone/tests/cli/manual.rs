//! The manual's transcripts are run, and must give what they show.
//!
//! In a `console` block, a line that begins with `$ ` is a command, and the rest is its standard
//! output. `...` stands for any text, and alone on a line for any lines. Times are not compared.

use std::fs;
use std::path::Path;

use crate::sandbox::{LODESTONE, Sandbox, repository};

/// Replaces each `12.34 s` by a wildcard.
fn without_times(line: &str) -> String {
    let mut words: Vec<&str> = line.split(' ').collect();
    for index in 1..words.len() {
        if words[index].trim_end_matches([':', '.', ',']) == "s"
            && words[index - 1].parse::<f64>().is_ok()
        {
            words[index - 1] = "...";
        }
    }
    words.join(" ")
}

fn line_matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once("...") {
        None => pattern == line,
        Some((head, rest)) => line.strip_prefix(head).is_some_and(|tail| {
            (0..=tail.len()).any(|at| tail.get(at..).is_some_and(|tail| line_matches(rest, tail)))
        }),
    }
}

fn lines_match(patterns: &[&str], lines: &[&str]) -> bool {
    match (patterns, lines) {
        (["...", rest @ ..], _) => (0..=lines.len()).any(|at| lines_match(rest, &lines[at..])),
        ([pattern, rest @ ..], [line, others @ ..]) => {
            line_matches(&without_times(pattern), line.trim_end()) && lines_match(rest, others)
        }
        _ => patterns.is_empty() && lines.is_empty(),
    }
}

/// The blocks of a page that are fenced with this language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// A folder like the repository's root, and a way to run a shell command in it.
fn shell() -> (Sandbox, impl Fn(&Sandbox, &str) -> crate::sandbox::Finished) {
    let sandbox = Sandbox::new();
    let examples = repository("examples");
    sandbox
        .tool("cp", &format!("-r '{}' .", examples.display()))
        .exits(0);
    std::os::unix::fs::symlink(repository("bench"), sandbox.path("bench")).unwrap();
    let binaries = Path::new(LODESTONE).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    (sandbox, move |sandbox: &Sandbox, command: &str| {
        let mut shell = sandbox.command("sh", "-c");
        shell
            .arg(command)
            .env("PATH", &path)
            .output()
            .unwrap()
            .into()
    })
}

fn check_transcripts(name: &str) {
    let page = fs::read_to_string(repository(name)).unwrap();
    let (sandbox, run) = shell();
    let transcript = format!("\n{}", blocks(&page, "console").concat());
    assert!(transcript.contains("\n$ "));
    for exchange in transcript.split("\n$ ").skip(1) {
        let lines: Vec<_> = exchange.lines().collect();
        let finished = run(&sandbox, lines[0]);
        let said: Vec<_> = finished.stdout.lines().collect();
        assert!(
            matches!(finished.status, Some(0 | 1)) && lines_match(&lines[1..], &said),
            "{name} has:\n$ {exchange}\nbut the command gives:\n{}{}",
            finished.stdout,
            finished.stderr
        );
    }
}

#[test]
fn finding_bugs() {
    check_transcripts("docs/tutorial-run.md");
}

#[test]
fn the_reference_pages_of_run() {
    for page in [
        "run", "bugs", "merging", "cxx", "rust", "threads", "firmware", "reports",
    ] {
        check_transcripts(&format!("docs/{page}.md"));
    }
}

#[test]
fn covering_a_library() {
    check_transcripts("docs/tutorial-cover.md");
}

#[test]
fn tracing_from_emissions() {
    check_transcripts("docs/tutorial-trace.md");
}

#[test]
fn tracing_a_board() {
    check_transcripts("docs/tutorial-board.md");
}

#[test]
fn the_ci_recipe_fails_on_a_bug_and_keeps_its_reports() {
    let page = fs::read_to_string(repository("docs/ci.md")).unwrap();
    let (sandbox, run) = shell();
    let script = blocks(&page, "sh")[0].replace("parser.c harness.c", "examples/packet.c");
    run(&sandbox, &format!("set -e\n{script}")).exits(1);
    assert!(
        sandbox
            .read("results/bugs.sarif")
            .contains(r#""uri": "examples/packet.c""#)
    );
}

/// The script of `long-runs.md`, with a function in the place of Slurm.
fn slurm_recipe() -> String {
    let page = fs::read_to_string(repository("docs/long-runs.md")).unwrap();
    let mut scripts = blocks(&page, "sh").into_iter();
    let script = scripts.find(|script| script.contains("sbatch")).unwrap();
    let script = (script.replace("parser.c", "examples/packet.c")).replace("10s", "1ns");
    let sbatch = r#"sbatch() { for task in $(seq "${2#*1-}"); do SLURM_ARRAY_TASK_ID=$task sh -c "$6"; done; }"#;
    format!("{sbatch}\n{script}")
}

#[test]
fn the_slurm_recipe_finishes_a_run() {
    let (sandbox, run) = shell();
    run(&sandbox, &slurm_recipe()).exits(1);
    let summary = sandbox.summary("results");
    assert!(summary["complete"] == true && summary["paths"]["failed"] == 1);
}

#[test]
fn the_slurm_recipe_fails_when_a_split_does() {
    let (sandbox, run) = shell();
    sandbox.write("round1/left-over", "");
    run(&sandbox, &slurm_recipe()).exits(2).says("round1");
    assert_eq!(sandbox.summary("results")["complete"], false);
}

#[test]
fn the_workflow_uploads_with_a_supported_action() {
    let page = fs::read_to_string(repository("docs/ci.md")).unwrap();
    assert!(blocks(&page, "yaml")[0].contains("codeql-action/upload-sarif@v4"));
}

#[test]
fn the_index_lists_every_page() {
    let index = fs::read_to_string(repository("docs/README.md")).unwrap();
    for entry in fs::read_dir(repository("docs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let is_page = name.ends_with(".md") && name != "README.md";
        assert!(
            !is_page || index.contains(&format!("]({name})")),
            "docs/README.md lacks {name}"
        );
    }
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let (sandbox, run) = shell();
    let complete = "lodestone completions bash > c; bash -c '. ./c; COMP_WORDS=(lodestone run --max-l); \
        COMP_CWORD=2; _lodestone lodestone --max-l run; echo $COMPREPLY'";
    assert_eq!(run(&sandbox, complete).stdout, "--max-len\n");
    sandbox.lodestone("man pages").exits(0);
    assert!(
        sandbox
            .read("pages/lodestone.1")
            .contains(r"lodestone\-report(1)")
    );
    assert!(
        sandbox
            .read("pages/lodestone-trace-score.1")
            .contains(r"\-\-model")
    );
}
