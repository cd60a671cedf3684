//! `klee`: what scripts written for KLEE rely on.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::sandbox::{Finished, LODESTONE, Sandbox};

fn compiled(source: &str) -> Sandbox {
    let sandbox = Sandbox::with_program(source);
    sandbox.compile("p.c");
    sandbox
}

const ERRORS: &str = r#"int absent(void);
int main(void) {
  int x = klee_range(0, 9, "x"), local;
  if (x == 1) return ((char *)malloc(4))[4];
  if (x == 2) assert(x != 2);
  if (x == 3) return 1 / (x - 3);
  if (x == 4) free(&local);
  if (x == 5) return absent();
  if (x == 6) klee_assume(x == 0);
  if (x == 7) klee_report_error("f.c", 1, "my message", "my.err");
  if (x == 8) klee_report_error("f.c", 1, "escapes", "/../../escaped");
  klee_warning("careful");
  puts("fine");
}"#;

#[test]
fn both_ways_to_ask_for_help_list_the_options() {
    for line in ["klee --help", "help klee"] {
        let help = Sandbox::new().lodestone(line).exits(0);
        help.prints("--link-llvm-lib=FILE");
    }
}

#[test]
fn errors_have_klees_lines_and_files() {
    let sandbox = compiled(ERRORS);
    let recipe = "--libc=uclibc -posix-runtime --optimize --max-time 60min --switch-type=internal";
    let mut run = sandbox.lodestone(&format!("klee {recipe} p.bc")).exits(0);
    assert_eq!(run.stdout, "fine\n");
    let messages = sandbox.read("klee-last/messages.txt");
    for (suffix, line, message) in [
        ("ptr.err", 4, "memory error: out of bound pointer"),
        ("assert.err", 5, "ASSERTION FAIL: x != 2"),
        ("div.err", 6, "divide by zero"),
        ("free.err", 7, "free of alloca"),
        ("external.err", 8, "failed external call: absent"),
        ("user.err", 9, "invalid klee_assume call (provably false)"),
        ("my.err", 10, "my message"),
        ("report_error.err", 11, "escapes"),
    ] {
        let announced = format!("KLEE: ERROR: p.c:{line}: {message}\n");
        run = run.says(&announced);
        assert!(messages.contains(&announced));
        let [name] = &sandbox.names("klee-out-0", suffix)[..] else {
            panic!("{suffix}")
        };
        let file = sandbox.read(&format!("klee-out-0/{name}"));
        assert!(
            file.starts_with(&format!("Error: {message}\nFile: p.c\nLine: {line}\n")),
            "{file}"
        );
        assert!(
            sandbox
                .path("klee-out-0")
                .join(name.replace(suffix, "ktest"))
                .exists()
        );
    }
    run.says("KLEE: NOTE: Lodestone ignores --optimize, --switch-type\n")
        .says("KLEE: WARNING: main: careful\n")
        .says("KLEE: done: completed paths = 1\nKLEE: done: partially completed paths = 8\n")
        .says("KLEE: done: generated tests = 9\n");
    assert!(
        sandbox
            .read("klee-last/info")
            .contains("KLEE: done: explored paths = 9\n")
    );
    assert!(sandbox.read("klee-last/assembly.ll").contains("@main("));
    sandbox.lodestone("replay klee-last").exits(0);

    let query = "PRAGMA integrity_check; SELECT Instructions, CoveredInstructions FROM stats ORDER BY rowid DESC LIMIT 1";
    let summary = sandbox.summary("klee-last");
    let (run, covered) = (
        &summary["statistics"]["instructions"],
        &summary["coverage"]["instructions_covered"],
    );
    sandbox
        .tool("sqlite3", &format!("klee-last/run.stats '{query}'"))
        .prints(&format!("ok\n{run}|{covered}\n"));
}

#[test]
fn the_folder_lies_beside_the_bitcode_whatever_the_binary_is_called() {
    let sandbox = compiled("int main(void) { return 0; }");
    sandbox.write("build/p.bc", fs::read(sandbox.path("p.bc")).unwrap());
    symlink(LODESTONE, sandbox.path("klee")).unwrap();
    for _ in 0..2 {
        sandbox
            .tool(sandbox.path("klee").to_str().unwrap(), "build/p.bc")
            .exits(0);
    }
    assert_eq!(
        fs::read_link(sandbox.path("build/klee-last")).unwrap(),
        Path::new("klee-out-1")
    );
    sandbox.lodestone("klee --output-dir=named p.bc").exits(0);
    assert!(!sandbox.path("klee-last").exists());
    sandbox
        .lodestone("klee --output-dir=named p.bc")
        .exits(2)
        .says("exists already");
}

#[test]
fn only_exit_on_error_changes_the_status() {
    let sandbox = compiled(
        "int main(void) { if (klee_int(\"x\")) abort(); for (volatile int i = 0;; i ^= 1); }",
    );
    sandbox
        .lodestone("klee --exit-on-error p.bc")
        .exits(1)
        .says("EXITING ON ERROR:\nError: abort failure\n");
    sandbox
        .lodestone("klee --exit-on-error-type=Abort p.bc")
        .exits(0)
        .says("KLEE: done: generated tests = 2");
    assert_eq!(sandbox.names("klee-last", ".early").len(), 1);
}

#[test]
fn a_repeated_error_gets_one_test_unless_all_are_wanted() {
    let sandbox = compiled("int main(void) { if (klee_int(\"x\")) puts(\"set\"); abort(); }");
    sandbox
        .lodestone("klee p.bc")
        .exits(0)
        .says("generated tests = 1");
    sandbox
        .lodestone("klee --emit-all-errors p.bc")
        .exits(0)
        .says("generated tests = 2");
    assert_eq!(
        sandbox.summary("klee-last")["bugs"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn tests_work_as_seeds() {
    let sandbox = compiled(
        "int main(void) { int x = klee_int(\"x\"); if (x == 5) abort(); if (x == 6) puts(\"six\"); }",
    );
    sandbox
        .lodestone("klee --output-dir=first p.bc")
        .exits(0)
        .says("generated tests = 3");
    let seed = sandbox.names("first", ".err")[0].replace("abort.err", "ktest");
    let line = format!("klee --only-replay-seeds --seed-file first/{seed} p.bc");
    let run = sandbox
        .lodestone(&line)
        .exits(0)
        .says("abort failure")
        .says("generated tests = 1");
    assert_eq!(run.stdout, "");
    assert_eq!(sandbox.summary("klee-last")["complete"], false);
    sandbox
        .lodestone("klee --seed-dir first p.bc")
        .exits(0)
        .says("generated tests = 3");
}

#[test]
fn the_program_sees_the_environment_and_the_files_that_are_named() {
    let sandbox = compiled(
        "int main(int argc, char **argv) { printf(\"%s|%c\\n\", getenv(\"WORD\"), fgetc(fopen(argv[1], \"r\"))); }",
    );
    sandbox.write("in.txt", "i");
    sandbox.write("folder/in.txt", "f");
    let output = sandbox
        .command(LODESTONE, "klee --posix-runtime p.bc in.txt")
        .env("WORD", "private")
        .output();
    Finished::from(output.unwrap())
        .exits(0)
        .prints("private|i\n");
    assert!(!sandbox.read("klee-last/run.json").contains("private"));

    sandbox.write("test.env", "\u{feff}WORD=saved\r\n\r\nOTHER=1\r\n");
    sandbox.write(
        "options",
        "--env-file test.env\r\n'--run-in-dir=folder'\r\n",
    );
    sandbox
        .lodestone("klee @options p.bc in.txt")
        .exits(0)
        .prints("saved|f\n");
}

#[test]
fn a_failed_sanitizer_check_is_an_error() {
    let sandbox = Sandbox::with_program(
        "int main(void) {\n  int x = klee_int(\"x\");\n  unsigned char low = x + 1;\n  return low;\n}",
    );
    sandbox.compile("p.c -fsanitize=signed-integer-overflow,implicit-signed-integer-truncation");
    (sandbox.lodestone("klee --ubsan-runtime p.bc").exits(0))
        .says("KLEE: ERROR: p.c:3: signed-integer-overflow\n")
        .says("KLEE: ERROR: p.c:3: implicit-signed-integer-truncation\n");
    assert_eq!(sandbox.names("klee-last", ".overflow.err").len(), 1);
    assert_eq!(
        sandbox.names("klee-last", ".implicit_truncation.err").len(),
        1
    );
    sandbox.lodestone("replay klee-last").exits(0);
}

#[test]
fn the_bitcode_can_come_from_a_pipe() {
    let sandbox = compiled("int main(void) { puts(\"piped\"); }");
    sandbox
        .tool("sh", &format!("-c 'cat p.bc | \"$0\" klee' '{LODESTONE}'"))
        .exits(0)
        .prints("piped\n");
    assert!(sandbox.path("klee-out-0/test000001.ktest").exists());
    sandbox
        .lodestone("klee")
        .exits(2)
        .says("no bitcode is given");
}

#[test]
fn a_seed_gives_its_inputs_by_name() {
    let sandbox = compiled(
        r#"int main(int argc, char **argv) {
          if (argc > 1) {
            klee_assume(klee_int("a") == 1); klee_assume(klee_int("b") == 2); klee_assume(klee_int("a") == 3);
          } else if (klee_int("b") == 2 && klee_int("a") == 1 && klee_int("a") == 3) {
            puts("matched");
          }
        }"#,
    );
    sandbox
        .lodestone("klee --output-dir=seeds p.bc record")
        .exits(0);
    sandbox
        .lodestone("klee --replay-ktest-dir=seeds p.bc")
        .exits(0)
        .prints("matched");
}

#[test]
fn paths_that_end_silently_count_as_partial() {
    let sandbox = compiled(
        r#"int main(void) { int x = klee_int(""); if (x == 1) klee_silent_exit(0); if (x == 2) klee_assume(!x); }"#,
    );
    (sandbox.lodestone("klee --silent-klee-assume p.bc").exits(0))
        .says("renamed empty name to \"unnamed\"")
        .says("partially completed paths = 2\nKLEE: done: generated tests = 1");
}

#[test]
fn deep_recursion_and_a_wild_goto_are_execution_errors() {
    let sandbox = compiled(
        "static int down(int n) { return n ? down(n - 1) : 0; }
        int main(void) { void *to = klee_int(\"x\") ? &&deep : (void *)main; goto *to; deep: return down(9000); }",
    );
    sandbox
        .lodestone("klee p.bc")
        .exits(0)
        .says("Maximum stack size reached")
        .says("illegal label address");
    assert_eq!(sandbox.names("klee-last", ".exec.err").len(), 2);
    sandbox
        .lodestone("klee --max-stack-frames=10000 p.bc")
        .exits(0)
        .says("done: completed paths = 1");
}

#[test]
fn paths_are_merged_only_with_use_merge() {
    let sandbox = compiled(
        "int main(void) { int x = klee_int(\"x\"), y = 0; klee_open_merge(); if (x) y = 2; klee_close_merge(); return y; }",
    );
    sandbox
        .lodestone("klee p.bc")
        .exits(0)
        .says("done: completed paths = 2");
    sandbox
        .lodestone("klee --use-merge p.bc")
        .exits(0)
        .says("done: completed paths = 1");
}
