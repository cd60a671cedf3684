//! Every option of KLEE 3.2: those that are honoured, ignored or refused.

/// The name, the kind of value (empty for a switch) and the meaning.
pub const HONOURED: &[(&str, &str, &str)] = &[
    (
        "output-dir",
        "DIR",
        "A folder that does not exist yet [default: klee-out-N beside the bitcode]",
    ),
    ("entry-point", "FUNCTION", "Start in this function"),
    (
        "link-llvm-lib",
        "FILE",
        "Link this bitcode file or archive as well",
    ),
    (
        "env-file",
        "FILE",
        "The program's environment, one NAME=value a line [default: ours]",
    ),
    (
        "run-in-dir",
        "DIR",
        "Let the program open copies of this folder's files",
    ),
    (
        "libc",
        "NAME",
        "none, klee or uclibc; each gives Lodestone's C library",
    ),
    (
        "posix-runtime",
        "",
        "Let the program open copies of the files that its arguments name",
    ),
    (
        "ubsan-runtime",
        "",
        "Always on: a failed -fsanitize check is an error",
    ),
    (
        "search",
        "ORDER",
        "dfs, bfs, random-path, random-state or nurs:KIND",
    ),
    (
        "use-merge",
        "",
        "Merge the paths between klee_open_merge and klee_close_merge",
    ),
    ("rng-initial-seed", "N", "Seeds the random choices"),
    (
        "jobs",
        "N",
        "The number of workers [default: 1]; KLEE has no such option",
    ),
    ("seed-file", "KTEST", "Explore this test's path first"),
    (
        "seed-dir",
        "DIR",
        "Explore the paths of this folder's tests first",
    ),
    (
        "only-replay-seeds",
        "",
        "Explore no other paths than the seeds'",
    ),
    ("only-seed", "", "The same"),
    (
        "replay-ktest-file",
        "KTEST",
        "Explore this test's path only",
    ),
    (
        "replay-ktest-dir",
        "DIR",
        "Explore the paths of this folder's tests only",
    ),
    ("max-time", "TIME", "Stop after this long"),
    (
        "max-instructions",
        "N",
        "Stop soon after this many instructions",
    ),
    ("max-tests", "N", "Stop soon after this many tests"),
    ("max-memory", "MB", "The most memory to use [default: 2000]"),
    ("max-solver-time", "TIME", "Give up a query after this long"),
    ("max-depth", "N", "End a path after this many forks"),
    (
        "max-stack-frames",
        "N",
        "End a path that nests more calls [default: 8192]",
    ),
    (
        "exit-on-error",
        "",
        "Stop at the first error, with exit status 1",
    ),
    (
        "exit-on-error-type",
        "TYPE",
        "Stop at the first error of this type, such as Assert or Ptr",
    ),
    (
        "emit-all-errors",
        "",
        "Write a test for every error, not only the first at each place",
    ),
    (
        "silent-klee-assume",
        "",
        "An assumption that cannot hold is no error",
    ),
    (
        "only-output-states-covering-new",
        "",
        "Write tests only for paths that cover new code",
    ),
    ("write-no-tests", "", "Write tests only for errors"),
    ("write-ktests", "", "With =false, the same"),
    (
        "dump-states-on-halt",
        "",
        "With =false, write no tests for unfinished paths",
    ),
    ("output-source", "", "With =false, do not write assembly.ll"),
    ("output-module", "", "Write final.bc"),
    (
        "warnings-only-to-file",
        "",
        "Write warnings to warnings.txt only",
    ),
    ("help", "", "Print this text"),
    ("version", "", "Print the version"),
];

pub const IGNORED_SWITCHES: &str = "allow-external-sym-calls allow-seed-extension allow-seed-truncation \
    always-output-seeds cex-cache-superset cex-cache-try-all check-div-zero check-overshift color \
    compress-exec-tree compress-query-log const-array-opt debug-assignment-validating-solver \
    debug-cex-cache-check-binding debug-check-for-implied-values debug-compress-instructions \
    debug-dump-stp-queries debug-log-incomplete-merge debug-log-merge debug-log-state-merge \
    debug-print-escaping-functions debug-validate-solver disable-inlining disable-internalize \
    disable-verify equality-substitution ignore-solver-failures ignore-stp-failures kdalloc \
    kdalloc-mark-as-unneeded klee-call-optimisation libcxx log-partial-queries-early \
    log-timed-out-queries max-memory-inhibit named-seed-matching optimize output-istats output-stats \
    pc-all-const-widths pc-all-widths pc-multibyte-reads pc-prefix-width pc-width-as-arg \
    readable-posix-inputs return-null-on-zero-malloc rewrite-equalities simplify-sym-indices \
    single-object-resolution smtlib-human-readable solver-optimize-divides strip-all strip-debug \
    suppress-external-warnings track-instruction-time use-batching-search use-branch-cache \
    use-call-paths use-cex-cache use-constant-arrays use-construct-hash-stp use-construct-hash-z3 \
    use-fast-cex-solver use-forked-solver use-incomplete-merge use-independent-solver \
    use-iterative-deepening-time-search use-visitor-hash verify-each \
    warn-all-external-symbols watchdog write-cov write-cvcs write-exec-tree write-kqueries write-paths \
    write-smt2s write-sym-paths write-test-info write-xml-tests zero-seed-extension";

pub const IGNORED_WITH_VALUE: &str = "array-value-ratio array-value-symb-ratio batch-instructions batch-time \
    debug-crosscheck-core-solver debug-print-instructions debug-z3-dump-queries exec-tree-batch-size \
    external-call-warnings external-calls istats-write-after-instructions istats-write-interval \
    kdalloc-constants-size kdalloc-constants-start-address kdalloc-external-page-threshold \
    kdalloc-globals-size kdalloc-globals-start-address kdalloc-heap-size kdalloc-heap-start-address \
    kdalloc-quarantine kdalloc-stack-size kdalloc-stack-start-address max-forks max-instruction-time \
    max-static-cpfork-pct max-static-cpsolve-pct max-static-fork-pct \
    max-static-pct-check-delay max-static-solve-pct max-sym-array-size min-query-time-to-log \
    optimize-array runtime-build seed-time smtlib-abbreviation-mode smtlib-display-constants \
    solver-backend stats-commit-after stats-write-after-instructions stats-write-interval \
    stp-sat-solver switch-type timer-interval uncovered-update-interval use-query-log \
    xml-metadata-programfile xml-metadata-programhash";

/// To ignore one of these would be to explore another program than the user meant.
pub const REFUSED: [&str; 3] = ["function-alias", "make-concrete-symbolic", "replay-path"];

pub fn options_help() -> String {
    let mut text = String::from("Options:\n");
    for (name, value, meaning) in HONOURED {
        let form = if value.is_empty() {
            format!("--{name}")
        } else {
            format!("--{name}={value}")
        };
        text.push_str(&format!("  {form:<34} {meaning}\n"));
    }
    let refused = REFUSED.join(", --");
    text + &format!(
        "\nKLEE's other options are ignored, with a note. These are refused: --{refused}.\n"
    )
}
