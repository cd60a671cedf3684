//! The library on symbolic inputs: its results hold natively, it forks no more than it must, and it
//! reports the bad accesses that it makes for the program.

use serde_json::Value;

use crate::fixture;
use crate::sandbox::Sandbox;

/// Explores every path, and replays each natively.
fn explore(sandbox: &Sandbox, options: &str, status: i32) -> Value {
    let line = format!("run -o out --merge none --tests all --clang-arg=-fno-builtin {options}");
    sandbox.lodestone(&line).exits(status);
    let summary = sandbox.summary("out");
    assert_eq!(summary["complete"], true, "{}", summary["gaps"]);
    sandbox.lodestone("replay out").exits(0);
    summary
}

/// The sorted lines of a list of bugs or gaps.
fn lines(findings: &Value) -> Vec<u64> {
    let line = |finding: &Value| finding["line"].as_u64().unwrap();
    let mut lines: Vec<_> = findings.as_array().unwrap().iter().map(line).collect();
    lines.sort_unstable();
    lines
}

/// The program's exit status is a digest of what the library returned, and replay compares it.
fn agrees_with_glibc(name: &str, arguments: &str, fewest_paths: u64) {
    let source = fixture(&format!("symbolic/{name}.c"));
    let options = format!("'{}' -- {arguments}", source.display());
    let paths = &explore(&Sandbox::new(), &options, 0)["paths"]["completed"];
    assert!(paths.as_u64().unwrap() >= fewest_paths, "{paths} paths");
}

#[test]
fn strings() {
    agrees_with_glibc("strings", "--sym-arg 3", 30);
}

#[test]
fn parsing() {
    agrees_with_glibc("parsing", "--sym-arg 3", 50);
}

#[test]
fn formatting() {
    agrees_with_glibc("formatting", "--sym-arg 2", 20);
}

#[test]
fn options() {
    agrees_with_glibc("options", "--sym-args 0 1 4 --sym-arg 1", 20);
}

#[test]
fn files() {
    agrees_with_glibc("files", "--sym-arg 1 --sym-files 2 2 --sym-stdin 2", 10);
}

#[test]
fn symbolic_lengths() {
    let sandbox = Sandbox::with_program(
        r#"int main(int argc, char **argv) {
          char bytes[8];
          if (argv[1][0] == 0)
            klee_silent_exit(argv[1][1]);
          int count = read(open("A", O_RDONLY), bytes, sizeof bytes);
          while (getchar() != EOF)
            count += 8;
          return count;
        }"#,
    );
    let options = "p.c -- --sym-arg 100 --sym-files 1 5 --sym-stdin 2 --sym-lengths";
    let summary = explore(&sandbox, options, 1);
    assert_eq!(summary["bugs"][0]["kind"], "out-of-bounds");
    assert_eq!(summary["bugs"][0]["line"], 4);
    // A is empty or not, and the input has 0, 1 or 2 bytes.
    assert_eq!(summary["paths"]["completed"], 2 * 3);
}

#[test]
fn shown_output_does_not_fork() {
    let sandbox = Sandbox::with_program(
        r#"int main(int argc, char **argv) {
          double real;
          klee_make_symbolic(&real, sizeof real, "real");
          int number = klee_int("number"), width = klee_range(-20, 20, "width");
          printf("%s %*d %c %#x %f\n", argv[1], width, number, number, number, real);
          fputs(argv[1], stderr);
          fwrite(argv[1], 1, number & 7, stdout);
          return puts(argv[1]) + printf("%.*s %d", width, argv[1], number);
        }"#,
    );
    let summary = explore(&sandbox, "p.c -- --sym-arg 8 --sym-stdout", 0);
    assert_eq!(summary["paths"]["completed"], 1);
}

#[test]
fn the_length_of_shown_output_is_exact() {
    let sandbox = Sandbox::with_program(
        r#"int main(int argc, char **argv) { assert(printf("%d%s", klee_int("n"), argv[1]) != 14); }"#,
    );
    let summary = explore(&sandbox, "p.c -- --sym-arg 3", 1);
    assert_eq!(summary["bugs"][0]["kind"], "assertion");
}

#[test]
fn what_is_not_modelled_is_a_gap() {
    let sandbox = Sandbox::with_program(
        r#"#include <locale.h>
        #include <regex.h>
        int main(void) {
          char text[400];
          sprintf(text, "%f", (double)klee_int("n"));
          fopen("/etc/passwd", "r");
          access("..", W_OK);
          setlocale(LC_ALL, "C.UTF-8");
          regcomp(&(regex_t){0}, "a**", 0);
          regcomp(&(regex_t){0}, "^[^*]+(a|b)*$", REG_EXTENDED);
        }"#,
    );
    sandbox.lodestone("run p.c -o out").exits(0);
    assert_eq!(lines(&sandbox.summary("out")["gaps"]), [5, 6, 7, 8, 9]);
}

#[test]
fn bad_accesses_are_reported_at_the_call() {
    let sandbox = Sandbox::with_program(
        r#"int main(void) {
          char text[3], small[2];
          klee_make_symbolic(text, sizeof text, "text");
          switch (klee_choose(7)) {
          case 0: return printf("%s", text);
          case 1: return fwrite(text, 1, text[0] & 7, stdout);
          case 2: return memcmp(text, "abcd", 4);
          case 3: return sprintf(small, "%d", text[0]);
          case 4: return sscanf("word", "%s", small);
          case 5: return *strncpy(small, text, 3);
          default: return printf("%.3s", text) + !strncmp(text, "abcd", 3) + !memchr(text, text[2], 9);
          }
        }"#,
    );
    let summary = explore(&sandbox, "p.c", 1);
    let bugs = summary["bugs"].as_array().unwrap();
    assert!(bugs.iter().all(|bug| bug["kind"] == "out-of-bounds"));
    assert_eq!(lines(&summary["bugs"]), [5, 6, 7, 8, 9, 10]);
}

#[test]
fn the_library_neither_leaks_nor_uses_uninitialised_memory() {
    for name in ["streams", "scanning", "descriptors"] {
        let source = fixture(&format!("differential/{name}.c"));
        let line = format!("run '{}' --check uninitialised", source.display());
        Sandbox::new().lodestone(&line).exits(0);
    }
    let sandbox = Sandbox::with_program(
        r#"int main(int argc, char **argv) {
          char text[40];
          setenv("NAME", "one", 1), setenv("NAME", "two", 1);
          fclose(tmpfile());
          fprintf(fopen("A", "a") ?: stdout, "%.30f", 0.1);
          unlink("A");
          strcpy(text, argv[1]);
          return puts(text) < 0;
        }"#,
    );
    let options = "p.c --check leak --check uninitialised -- --sym-arg 2 --sym-files 1 1";
    explore(&sandbox, options, 0);
}

#[test]
fn max_fail_bounds_the_failures_on_a_path() {
    let sandbox = Sandbox::with_program(
        r#"int main(void) {
          int failures = 0;
          for (char byte, i = 0; i < 3; i++)
            failures += read(0, &byte, 1) < 0;
          assert(failures <= 2);
          return failures;
        }"#,
    );
    let summary = explore(&sandbox, "p.c -- --sym-stdin 3 --max-fail 2", 0);
    // One input chooses which read fails, if any.
    assert_eq!(summary["paths"]["completed"], 4);
}
