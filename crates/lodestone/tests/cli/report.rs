//! `lodestone report`: its SARIF and lcov files, and what it makes of folders that are not whole.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, repository};

const SCAN: &str = r#"static int count(const char *text) {
  int found = 0;
  for (int i = 0; i < 4; i++)
    if (text[i] == 'x')
      found++;
  return found;
}
int main(void) {
  char text[4], *seen = malloc(4);
  klee_make_symbolic(text, sizeof text, "text");
  /* é */ seen[count(text)] = 1;
  return 0;
}"#;

fn scanned() -> Sandbox {
    let sandbox = Sandbox::with_program("");
    let headers = "void *malloc(unsigned long); void klee_make_symbolic(void *, unsigned long, const char *); ";
    sandbox.write("src/a b.c", format!("{headers}{SCAN}\n"));
    sandbox.lodestone("run 'src/a b.c' -o out").exits(1);
    sandbox
}

fn sarif_result(sandbox: &Sandbox) -> Value {
    let mut log: Value = serde_json::from_str(&sandbox.read("out/bugs.sarif")).unwrap();
    log["runs"][0]["results"][0].take()
}

fn flow(result: &Value) -> Vec<String> {
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array();
    let describe = |step: &Value| {
        let line = &step["location"]["physicalLocation"]["region"]["startLine"];
        let text = step["location"]["message"]["text"].as_str().unwrap();
        format!("{line} {} {text}", step["nestingLevel"])
    };
    steps.unwrap().iter().map(describe).collect()
}

/// For each line with code in the first file whose name has `name` in it, whether it ran.
fn lcov_lines(text: &str, name: &str) -> BTreeMap<u32, bool> {
    let mut records = text.split("SF:");
    let record = records.find(|record| record.lines().next().unwrap_or("").contains(name));
    let counts =
        (record.unwrap().lines()).filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    counts
        .map(|(line, hits)| (line.parse().unwrap(), hits != "0"))
        .collect()
}

#[test]
fn sarif_has_the_route_and_validates() {
    let sandbox = scanned();
    sandbox
        .lodestone("report out")
        .exits(0)
        .prints("out/bugs.sarif: 1 bug");
    let result = sarif_result(&sandbox);
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "src/a%20b.c");
    assert_eq!(location["region"]["startColumn"], 29);
    assert_eq!(
        flow(&result),
        [
            "8 0 Start in main",
            "11 0 Call count",
            "3 1 Branch to line 6, on pass 5",
            "11 0 write of 1 byte at offset 4 of an object of 4 bytes",
        ]
    );
    let validator = repository("scripts/validate-sarif");
    sandbox
        .tool(validator.to_str().unwrap(), "out/bugs.sarif")
        .exits(0);
}

#[test]
fn covered_lines_agree_with_gcov_after_a_native_replay() {
    let headers = repository("crates/frontend/runtime/include");
    for subject in ["lexer", "wildcard", "sort"] {
        let sandbox = Sandbox::new();
        let source = fs::read(repository(&format!("bench/subjects/small/{subject}.c")));
        sandbox.write("p.c", source.unwrap());
        // Few forks, so that some lines are left uncovered.
        sandbox
            .lodestone("run p.c -o out --merge none --max-depth 2")
            .exits(0);
        sandbox.lodestone("report out").exits(0);
        sandbox.write(
            "native.c",
            sandbox.lodestone("replay --print-library").stdout,
        );
        let build = format!("-w --coverage -I '{}' p.c native.c -o p", headers.display());
        sandbox.tool("gcc", &build).exits(0);
        sandbox.lodestone("replay out --executable ./p").exits(0);

        let listing = sandbox.tool("gcov", "--stdout p-p.gcda").exits(0).stdout;
        let theirs: BTreeMap<u32, bool> = (listing.lines())
            .filter_map(|line| {
                let mut fields = line.split(':').map(str::trim);
                let (hits, number) = (fields.next()?, fields.next()?.parse().ok()?);
                let is_brace = fields.next()? == "}";
                (hits != "-" && !is_brace).then_some((number, hits != "#####"))
            })
            .collect();
        assert!(theirs.len() > 8);
        assert_eq!(
            lcov_lines(&sandbox.read("out/coverage.lcov"), "p.c"),
            theirs,
            "{subject}"
        );
        let html = "--branch-coverage out/coverage.lcov -o html";
        let read = sandbox.tool("genhtml", html).exits(0);
        read.prints(&format!("of {} lines", theirs.len()));
    }
}

#[test]
fn a_damaged_folder_gives_what_can_be_read() {
    let sandbox = scanned();
    let cut = |name: &str| {
        let bytes = fs::read(sandbox.path(name)).unwrap();
        sandbox.write(name, &bytes[..bytes.len() / 2]);
    };
    let report = |warning: &str| {
        sandbox.lodestone("report out").exits(0).says(warning);
        assert!(sandbox.read("out/report.html").contains(warning));
        assert_eq!(sarif_result(&sandbox)["ruleId"], "out-of-bounds");
    };
    sandbox.write(
        "out/tests.jsonl",
        format!("???\n{}", sandbox.read("out/tests.jsonl")),
    );
    report("tests.jsonl is damaged in line 1");
    sandbox.write("src/a b.c", "\n");
    report("a b.c has changed since the run");
    fs::remove_file(sandbox.path("src/a b.c")).unwrap();
    report("a b.c cannot be found");
    for name in ["test000001.ktest", "profile.json", "summary.json"] {
        cut(&format!("out/{name}"));
        report(&format!("{name} is "));
    }
    fs::remove_file(sandbox.path("out/summary.json")).unwrap();
    report("still going or was killed");
    cut("out/program.bc");
    report("There is no coverage");
    cut("out/run.json");
    sandbox
        .lodestone("report out")
        .exits(2)
        .says("run.json is damaged");
    sandbox
        .lodestone("report src")
        .exits(2)
        .says("it has no run.json");
    sandbox
        .lodestone("report nowhere")
        .exits(2)
        .says("cannot read nowhere");
}

#[test]
fn a_folder_of_the_first_release_is_reported_in_full() {
    let sandbox = scanned();
    fs::remove_file(sandbox.path("out/profile.json")).unwrap();
    let mut manifest: Value = serde_json::from_str(&sandbox.read("out/run.json")).unwrap();
    (manifest.as_object_mut().unwrap()).retain(|key, _| key != "harness" && key != "abort_is_exit");
    sandbox.write("out/run.json", manifest.to_string());
    assert_eq!(sandbox.lodestone("report out").exits(0).stderr, "");
    assert_eq!(flow(&sarif_result(&sandbox)).len(), 4);
    sandbox
        .lodestone("show out")
        .exits(0)
        .prints(r#"text = "xxxx""#);
}

#[test]
fn sources_are_found_after_a_move() {
    let sandbox = scanned();
    fs::create_dir(sandbox.path("moved")).unwrap();
    fs::rename(sandbox.path("src"), sandbox.path("moved/src")).unwrap();
    assert_eq!(
        sandbox
            .lodestone("report out --source-root moved")
            .exits(0)
            .stderr,
        ""
    );
    assert!(
        sandbox
            .read("out/coverage.lcov")
            .contains("/moved/src/a b.c\n")
    );
    let location = &sarif_result(&sandbox)["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "src/a%20b.c");
}

#[test]
fn sarif_of_code_without_debug_information_still_names_a_file() {
    let sandbox = Sandbox::with_program("int get(void);\nint main(void) { return get(); }");
    let get = "void *malloc(unsigned long); int get(void) { return ((char *)malloc(1))[1]; }";
    sandbox.write("get.c", get);
    sandbox.tool("clang-14", "-c -emit-llvm get.c").exits(0);
    sandbox.compile("p.c -g0");
    for (inputs, file, line) in [("./p.bc get.bc", "p.bc", 1), ("get.bc p.c", "p.c", 2)] {
        _ = fs::remove_dir_all(sandbox.path("out"));
        sandbox.lodestone(&format!("run {inputs} -o out")).exits(1);
        sandbox.lodestone("report out").exits(0);
        let result = sarif_result(&sandbox);
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], file);
        assert_eq!(place["region"]["startLine"], line);
        assert_eq!(result["relatedLocations"][0]["physicalLocation"], *place);
        assert!(flow(&result).iter().all(|step| !step.starts_with("null")));
        let text = result["message"]["text"].as_str().unwrap();
        assert!(text.contains("It is in get, which has no source lines"));
        let validator = repository("scripts/validate-sarif");
        (sandbox.tool(validator.to_str().unwrap(), "out/bugs.sarif")).exits(0);
    }
}

#[test]
fn inputs_are_shown_by_their_types() {
    let sandbox = Sandbox::with_program(
        r#"enum colour { RED, GREEN = 7 };
        struct shape { enum colour colour; char name[6]; short at[2]; _Bool on; int low : 3, high : 5; double area; };
        struct shape all[3];
        int main(void) {
          struct shape s; float *f = malloc(2 * sizeof *f); unsigned big[20];
          klee_make_symbolic(&s, sizeof s, "s");
          klee_make_symbolic(f, 2 * sizeof *f, "f");
          klee_make_symbolic(&all[1].colour, sizeof all[1].colour, "part");
          klee_make_symbolic(big, sizeof big, "big");
          assert(!(s.colour == GREEN && !strcmp(s.name, "a\"b") && s.at[1] == -5 && s.on && s.low == -2
            && s.high == 9 && s.area == 1.5 && f[1] == -0.25f && big[0] == 4000000000u));
        }"#,
    );
    let run = sandbox.lodestone("run p.c -o out --tests none").exits(1);
    let shape = r#"{.colour = GREEN, .name = "a\"b", .at = {0, -5}, .on = true, .low = -2, .high = 9, .area = 1.5}"#;
    for output in [run, sandbox.lodestone("show out/test000001.ktest")] {
        (output
            .prints(shape)
            .prints("f = {0.0, -0.25}")
            .prints("part = RED"))
        .prints("big = {4000000000, 0 <19 times>}");
    }
}

#[test]
fn inputs_are_small_and_printable_where_they_can_be() {
    let sandbox = Sandbox::with_program(
        r#"int main(void) {
          int n[2]; unsigned char text[3];
          klee_make_symbolic(n, sizeof n, "n");
          klee_make_symbolic(text, sizeof text, "text");
          assert(!(n[0] + n[1] == 16 && n[0] - n[1] == 2 && (text[0] ^ text[1]) == 3 && text[0] > 3 && text[2] == 200));
        }"#,
    );
    let said = sandbox
        .lodestone("run p.c --tests none --no-check signed-overflow")
        .exits(1)
        .prints("n = {9, 7}")
        .stdout;
    let text = said.split_once("text = \"").unwrap().1;
    assert!(
        text.bytes().take(2).all(|byte| byte.is_ascii_lowercase()),
        "{said}"
    );
    assert!(text[2..].starts_with(r#"\xc8""#), "{said}");
}

#[test]
fn each_gap_gets_the_remedy_for_its_own_cause() {
    let sandbox = Sandbox::with_program(
        r#"int daemon(int, int); extern int elsewhere;
        int main(void) { switch (klee_range(0, 4, "way")) {
          case 0: return daemon(0, 0);
          case 1: return fork();
          case 2: __asm__("rdpmc"); return 0;
          default: return elsewhere; } }"#,
    );
    let run = (sandbox.lodestone("run p.c").exits(0))
        .prints("Define a model of daemon")
        .prints("Define a model of fork")
        .prints("does not support inline assembly. Avoid that in main at p.c:5")
        .prints("Add the file that defines elsewhere");
    assert!(!run.stdout.contains("model of main"), "{}", run.stdout);
    sandbox.write("model.c", "int daemon(int a, int b) { return -1; }");
    let mended = sandbox.lodestone("run p.c model.c").exits(0);
    assert!(!mended.stdout.contains("daemon"), "{}", mended.stdout);
}

#[test]
fn a_run_that_is_not_complete_says_what_would_help() {
    let sandbox = Sandbox::with_program(
        "int outside(void);\nint main(int argc, char **argv) {\n  int n = 0;\n  \
         if (argv[1][0] == 1) return outside();\n  for (int i = 1; i < 60; i++)\n    \
         if (argv[1][i] > 64) n++;\n  return n;\n}",
    );
    let line = "run p.c -o out --merge none --max-time 3s --max-depth 100 -j 1 -- --sym-arg 60";
    // The first run fills the cache, which would take the second one's time.
    sandbox.lodestone("run p.c -- x --sym-arg 1");
    for output in [sandbox.lodestone(line), sandbox.lodestone("show out")] {
        (output
            .exits(0)
            .prints("Paths forked in:\n  100%  main at p.c:6\n"))
        .prints("help: Loops were not merged. Try --merge auto")
        .prints("lower the sizes in the --sym-* arguments")
        .prints("help: Add the source of outside");
    }
}
