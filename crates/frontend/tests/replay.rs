//! Instrumented programs, built natively, fail for the bugs that the engine finds and for no others.

mod support;

use lodestone_frontend::{ReplayChecks, Sanitizer, compile_for_replay};
use support::projects;

const PROGRAM: &str = r"
#include <stdlib.h>
#include <string.h>
int table[4], neighbour[64];
int same(int n, _Bool b) { int copy = n, *address = &copy; return *address * b; }
int main(int argc, char **argv) {
  int n = atoi(argv[2]), local[4], fresh, other[64] = {0}, *heap = malloc(16), *next = malloc(16);
  int *element = &local[n], sized[argc];
  switch (argv[1][0]) {
  case 'g': return table[n] & 0;
  case 'l': return local[n] & 0;
  case 'p': return *element & 0;
  case 'v': return sized[n] & 0;
  case 'h': return heap[n ? next - heap : 3] & 0;
  case 'm': memset(local, 0, n); return 0;
  case 'd': return (-2147483647 - 1) % n & 0;
  case 's': return (1 << n) & 0;
  case 'o': return (n * 65536) & 0;
  case 'u': if (n) __builtin_unreachable(); return 0;
  case 'c': if (n) return 1 / 0; return 0;
  case 'a': return *(int *)((char *)next + 8 + n) & 0;
  default: return same(n, 1) || fresh != 0xABABABAB || local[2] != 0xABABABAB;
  }
}";

const LIBRARY: &str = r#"
#include <stdio.h>
#include <stdlib.h>
void __lodestone_replay_fault(const char *kind) { fputs(kind, stdout); exit(1); }
const char *__asan_default_options(void) { return "detect_leaks=0"; }"#;

#[test]
fn each_check_fires_for_its_bug_alone() {
    for (project, width) in projects().iter().zip(["-m32", "-m64"]) {
        let bitcode = project
            .write("a.c", PROGRAM)
            .load(&format!("a.c {width}"))
            .bitcode;
        let checks = ReplayChecks::default();
        project.write(
            "a.bc",
            compile_for_replay(&project.toolchain, &bitcode, &checks)
                .unwrap()
                .contents,
        );
        project.write("library.c", LIBRARY);
        project.run(&format!(
            "clang {width} -fsanitize=address a.bc library.c -o a"
        ));
        for (case, good, bad, kind) in [
            ("g", 3, 20, "out-of-bounds"),
            ("l", 3, -1000, "out-of-bounds"),
            ("p", 3, 20, "out-of-bounds"),
            ("v", 2, 300, "out-of-bounds"),
            ("h", 0, 1, "out-of-bounds"),
            ("m", 16, 17, "out-of-bounds"),
            ("d", 1, 0, "division-by-zero"),
            ("d", 1, -1, "division-overflow"),
            ("s", 31, 32, "shift"),
            ("o", 32767, 32768, "signed-overflow"),
            ("u", 0, 1, "unreachable"),
            ("c", 0, 1, "division-by-zero"),
        ] {
            project.run(&format!("./a {case} {good}"));
            let output = project.attempt(&format!("./a {case} {bad}"));
            assert_eq!(
                String::from_utf8_lossy(&output.stdout),
                kind,
                "{case} {bad}"
            );
        }
        project.run("./a fresh 0").run("./a a 4");
        assert!(!project.attempt("./a a 5").status.success());
    }
}

#[test]
fn memory_sanitizer_sees_variables_unfilled() {
    let [_, project] = projects();
    project.write(
        "a.c",
        "int main(int n, char **v) { int x; if (n > 1) x = 0; if (x) return 2; return !v[0][1]; }",
    );
    let checks = ReplayChecks {
        unchecked: vec!["signed-overflow"],
        sanitizer: Sanitizer::Memory,
        ..ReplayChecks::default()
    };
    let instrumented =
        compile_for_replay(&project.toolchain, &project.load("a.c").bitcode, &checks);
    project
        .write("a.bc", instrumented.unwrap().contents)
        .write("library.c", LIBRARY);
    project
        .run("clang -fsanitize=memory a.bc library.c -o a")
        .run("./a set");
    support::assert_has(
        &String::from_utf8_lossy(&project.attempt("./a").stderr),
        "use-of-uninitialized-value",
    );
}
