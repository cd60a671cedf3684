//! `lodestone cc` in the ways that real builds use a compiler, and `lodestone doctor`.

use crate::{Scratch, bugs};

const MAIN: &str = "#include <stdio.h>
#include \"halve.h\"
int divide(int);
int main(int argc, char **argv) {
  printf(\"%d\\n\", halve(divide(argc > 1 ? argv[1][0] - '0' : 1)));
}";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("main.c", MAIN);
    scratch.write("halve.h", "inline int halve(int x) { return x / 2; }");
    scratch.write("halve.c", "#include \"halve.h\"\nextern int halve(int);");
    scratch.write("divide.c", "int divide(int x) {\n  return TOTAL / x;\n}");
    scratch.write("unused.c", "int main(void) { return 1; }");
    scratch.write("native.S", ".section .note.GNU-stack,\"\",@progbits\n");
    scratch
}

#[test]
fn what_it_links_runs_natively_and_is_an_input() {
    let scratch = project();
    scratch.write(
        "options",
        "-DTOTAL=84 '-O2'\r\n-Wall -Werror -ffunction-sections -flto",
    );
    for width in ["-m64", "-m32"] {
        scratch.run(&format!(
            "lodestone cc {width} @options -MD -c divide.c halve.c unused.c native.S
             grep -q halve.h halve.d
             rm -f lib.a; ar rcs lib.a unused.o divide.o halve.o
             lodestone cc {width} @options -Wp,-MD,deps -c -o first.o main.c
             lodestone cc {width} -nostdlib -r -o joined.o first.o native.o
             lodestone cc {width} -o program joined.o -Wl,--gc-sections,--start-group lib.a -Wl,--end-group
             lodestone cc {width} @options -o direct main.c lib.a"
        ));
        assert_eq!(scratch.run("./program; ./direct 2"), "42\n21\n");
        for input in ["program", "direct", "joined.o lib.a"] {
            let (_, summary) = scratch.explore(&format!("{input} -- --sym-arg 1"));
            assert_eq!(bugs(&summary), [("division-by-zero", 2)], "{input}");
        }
    }
}

#[test]
fn stripping_removes_the_bitcode_as_it_does_debug_information() {
    let scratch = project();
    let sources = "-DTOTAL=84 main.c divide.c halve.c";
    scratch.run(&format!(
        "lodestone cc -g -c {sources}
         lodestone cc main.o divide.o halve.o -gz -o bfd
         lodestone cc main.o divide.o halve.o -gz -fuse-ld=lld -Wl,--gc-sections -o lld
         objcopy --rename-section .debug.lodestone=.lodestone bfd first-release
         strip first-release
         strip bfd -o all; strip -g lld -o debug; llvm-strip-14 -g bfd -o llvm
         lodestone cc main.o divide.o halve.o -s -o linked
         lodestone cc {sources} -s -o direct; lodestone cc {sources} -Wl,-O1,-S -o passed"
    ));
    for whole in ["bfd", "lld", "first-release"] {
        let (_, summary) = scratch.explore(&format!("{whole} -- --sym-arg 1"));
        assert_eq!(bugs(&summary), [("division-by-zero", 2)], "{whole}");
    }
    for stripped in ["all", "debug", "llvm", "linked", "direct", "passed"] {
        let said = scratch.run(&format!(
            "./{stripped}; grep -c LODESTN {stripped} || lodestone run {stripped} 2>&1 || echo $?"
        ));
        assert!(said.starts_with("42\n0\n"), "{stripped}: {said}");
        assert!(said.ends_with("remove the bitcode\n2\n"), "{said}");
    }
}

/// Builds `program` from `project`, which must then run natively and have its bug.
#[track_caller]
fn check_build(scratch: &Scratch, commands: &str) {
    let printed = scratch.run(&format!("rm -f program *.o *.a\n{commands}\n./program"));
    assert_eq!(printed, "42\n", "{commands}");
    let (_, summary) = scratch.explore("program -- --sym-arg 1");
    assert_eq!(bugs(&summary), [("division-by-zero", 2)], "{commands}");
}

#[test]
fn long_spellings_embed_the_bitcode_too() {
    check_build(
        &project(),
        "lodestone cc --compile --define-macro TOTAL=84 --optimize=2 divide.c halve.c
         lodestone cc --compile --language c --std c11 --include-directory . --output=first.o main.c
         lodestone cc --output program first.o divide.o halve.o",
    );
}

#[test]
fn precompiled_headers_work_however_they_are_named() {
    let scratch = project();
    // It has no guard, and compiles only with the build's options.
    scratch.write(
        "all $.h",
        "#include <stdio.h>\n#ifndef READY\n#error\n#endif\nenum { TOTAL = 84 };",
    );
    scratch.write("empty.c", "");
    let as_cmake = "-Xclang -include -Xclang \"$PWD/all $.h\"";
    for (make, used) in [
        ("'all $.h' -o all.pch", "-include-pch all.pch"),
        ("'all $.h' -o moved.gch", "-include moved"),
        (
            &format!("{as_cmake} -c empty.c -o all.pch"),
            &format!("-Xclang -include-pch -Xclang all.pch {as_cmake}"),
        ),
        ("'all $.h' -o 'all $.h.gch'", "-include 'all $.h'"),
    ] {
        let commands = format!(
            "lodestone cc -O2 -DREADY -x c-header {make}
             lodestone cc -O2 -DREADY {used} main.c divide.c halve.c -o program"
        );
        check_build(&scratch, &commands);
    }
}

#[test]
fn gold_links_the_bitcode_and_the_klee_functions() {
    let scratch = project();
    scratch.write("extra.c", "int extra(void) { return klee_int(\"x\"); }");
    for option in ["", "-gz", "-Wl,--compress-debug-sections=zlib-gnu"] {
        let commands = format!(
            "lodestone cc -w -DTOTAL=84 -c main.c divide.c halve.c extra.c
             lodestone cc -fuse-ld=gold {option} *.o -o program"
        );
        check_build(&scratch, &commands);
    }
}

#[test]
fn control_flow_integrity_stays_in_the_native_program() {
    let scratch = project();
    scratch.write(
        "wrong.c",
        "static void other(void) {}
        int (*volatile wrong)(int) = (int (*)(int))other;
        int main(void) { wrong(1); }",
    );
    for lto in ["-flto", "-flto=thin"] {
        let cc = format!("lodestone cc {lto} -O2 -DTOTAL=84 -fvisibility=hidden -fsanitize=cfi");
        let commands = format!(
            "{cc} -MD -c divide.c halve.c unused.c wrong.c
             {cc} -fuse-ld=lld wrong.o -o wrong
             ar rcS lib.a unused.o divide.o halve.o
             {cc} -fuse-ld=lld main.c lib.a -o program"
        );
        check_build(&scratch, &commands);
        let rule = scratch.run("cat divide.d");
        assert!(rule.ends_with(" divide.c\n") && !rule.contains("lodestone.o"));
        assert_eq!(scratch.run("./wrong || kill -l $?"), "ILL\n");
    }
}

#[test]
fn a_response_file_may_be_larger_than_any_command() {
    let scratch = project();
    // Linux allows a command 6 MiB at most.
    let padding = format!("-DPADDING={}\n", "x".repeat(1000)).repeat(7000);
    let words = "'-DTOTAL=(80 + 4)' main.c divide.c halve.c -o program";
    scratch.write("options", &format!("{padding}{words}"));
    check_build(&scratch, "lodestone cc @options");
}

#[test]
fn it_answers_the_probes_of_configure_scripts() {
    let scratch = project();
    assert!(
        scratch
            .run("lodestone cc --version")
            .contains("clang version")
    );
    assert!(
        scratch
            .run("echo TOTAL | lodestone cc -E -DTOTAL=84 -")
            .contains("84")
    );
    assert!(
        scratch
            .run("lodestone cc -S -o - unused.c")
            .contains("main:")
    );
    scratch.run("lodestone cc -Werror -c -x c /dev/null -o /dev/null; [ -c /dev/null ]");
    scratch.run("echo 'int main() { return 0; }' | lodestone cc -x c -");
    assert_eq!(scratch.explore("a.out").1["paths"]["completed"], 1);

    let failed = scratch.attempt("lodestone cc -c divide.c");
    assert_eq!(failed.status.code(), Some(1));
    assert_eq!(
        String::from_utf8_lossy(&failed.stderr)
            .matches("error:")
            .count(),
        1
    );
    assert!(!scratch.path().join("divide.o").exists());
}

#[test]
fn a_driver_links_and_replays_its_own_tests() {
    let scratch = Scratch::new();
    scratch.write(
        "driver.c",
        "#include <klee/klee.h>
        int main(void) { if (klee_int(\"x\") == 1234) return 7; return 0; }",
    );
    scratch.run("lodestone cc -emit-llvm -c driver.c; lodestone cc -O2 driver.c -o driver");
    for input in ["driver.bc", "driver"] {
        assert_eq!(
            scratch.explore(&format!("{input} --tests all")).1["paths"]["completed"],
            2
        );
    }
    let statuses =
        scratch.run("for test in out/*.ktest; do KTEST_FILE=$test ./driver || echo $?; done");
    assert_eq!(statuses, "7\n");

    scratch.run("lodestone cc --keep-optimisation -O2 driver.c -o driver");
    assert_eq!(scratch.explore("driver").1["paths"]["completed"], 1);
}

#[test]
fn musl_supplies_only_what_nothing_else_defines() {
    let scratch = Scratch::new();
    scratch.write(
        "rare.c",
        "int helper(void); int atoi(); int rare(void) { return helper() + atoi(\"1\"); }",
    );
    scratch.write(
        "rest.c",
        "int helper(void) { return 40; } int atoi() { return 0; } void *malloc() { return 0; }",
    );
    scratch.write("a.c", "int helper() { return 0; } void *malloc(); int main() { if (rare() != 41 || !malloc(1)) abort(); }");
    scratch.run(
        "clang-14 -w -c -emit-llvm rare.c rest.c; ar rcS libc.a rare.bc rest.bc
         LODESTONE_MUSL=libc.a lodestone run a.c -o with; grep -q '\"complete\": true' with/summary.json
         LODESTONE_MUSL=absent.a lodestone run a.c -o without; grep -q rare without/summary.json",
    );
}

#[test]
fn the_cache_only_ever_saves_time() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int main(void) { return 0; }");
    scratch.run(
        "export LODESTONE_CACHE=cache
         lodestone run a.c -o first & lodestone run a.c -o second; wait $!
         find cache -type f -size +0 -exec truncate -s -1 {} +
         lodestone run a.c -o damaged
         LODESTONE_CACHE=a.c/unwritable TMPDIR=$PWD lodestone run a.c -o uncached",
    );
}

#[test]
fn doctor_says_what_is_missing_and_how_to_get_it() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .run("lodestone doctor --clang clang-14")
            .contains("libLLVM-14")
    );
    let bare = scratch.attempt("unset LODESTONE_CLANG; PATH=$PWD lodestone doctor");
    assert_eq!(bare.status.code(), Some(2));
    let printed = String::from_utf8_lossy(&bare.stdout);
    assert!(
        printed.contains("install clang-19") && printed.contains("install z3"),
        "{printed}"
    );
}
