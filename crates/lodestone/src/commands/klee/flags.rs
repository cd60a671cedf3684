//! KLEE's command line: options, the bitcode file, then the program's arguments.
//!
//! An option has one or two dashes, and its value follows `=` or is the next word. A switch takes a
//! value only after `=`. Every option of KLEE 3.2 is either honoured or noted as ignored.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lodestone_files::{MIB, read_within};

use crate::failure::{Failure, Result};

/// Of a response file, or of `--env-file`.
pub const LARGEST_TEXT: u64 = 64 * MIB;

/// The name, the kind of value (empty for a switch) and the meaning.
const HONOURED: &[(&str, &str, &str)] = &[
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

const IGNORED_SWITCHES: &str = "allow-external-sym-calls allow-seed-extension allow-seed-truncation \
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

const IGNORED_WITH_VALUE: &str = "array-value-ratio array-value-symb-ratio batch-instructions batch-time \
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
const REFUSED: [&str; 3] = ["function-alias", "make-concrete-symbolic", "replay-path"];

#[derive(Debug, Default)]
pub struct Flags {
    /// In the order given. A switch has the value `true` or `false`.
    given: Vec<(String, OsString)>,
    /// The names of the options that have no effect.
    pub ignored: Vec<String>,
    /// The bitcode file or `-`, then the program's arguments.
    pub program: Vec<OsString>,
}

impl Flags {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut flags = Flags::default();
        let mut words = expand_response_files(words)?.into_iter();
        while let Some(word) = words.next() {
            let bytes = word.as_bytes();
            match bytes.strip_prefix(b"--").or(bytes.strip_prefix(b"-")) {
                Some([]) if bytes == b"--" => break,
                Some(option @ [_, ..]) => flags.take(option, &mut words)?,
                _ => {
                    flags.program.push(word);
                    break;
                }
            }
        }
        flags.program.extend(words);
        if flags.program.is_empty() {
            flags.program.push("-".into());
        }
        Ok(flags)
    }

    /// `None` when the bitcode comes from standard input.
    pub fn bitcode(&self) -> Option<&Path> {
        Some(Path::new(&self.program[0])).filter(|path| *path != "-")
    }

    fn take(&mut self, option: &[u8], words: &mut impl Iterator<Item = OsString>) -> Result<()> {
        let mut parts = option.splitn(2, |&byte| byte == b'=');
        let name = String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned();
        let attached = parts.next().map(OsStr::from_bytes);

        let among = |list: &str| list.split_whitespace().any(|known| known == name);
        let honoured = HONOURED.iter().find(|(known, ..)| *known == name);
        let is_switch = match honoured {
            Some((_, value, _)) => value.is_empty(),
            None if among(IGNORED_SWITCHES) => true,
            None if among(IGNORED_WITH_VALUE) => false,
            None if REFUSED.contains(&name.as_str()) => {
                return Err(Failure::input(format!(
                    "Lodestone does not support --{name}"
                )));
            }
            None => {
                return Err(Failure::input(format!(
                    "unknown option --{name}; --help lists the options"
                )));
            }
        };
        let value = if is_switch {
            match attached.unwrap_or_default().to_ascii_lowercase().as_bytes() {
                b"" | b"true" | b"1" => "true".into(),
                b"false" | b"0" => "false".into(),
                _ => {
                    return Err(Failure::input(format!(
                        "--{name} takes =true or =false, or no value"
                    )));
                }
            }
        } else {
            let value = attached.map(OsString::from).or_else(|| words.next());
            value.ok_or_else(|| Failure::input(format!("--{name} needs a value")))?
        };
        if honoured.is_some() {
            self.given.push((name, value));
        } else if !self.ignored.contains(&name) {
            self.ignored.push(name);
        }
        Ok(())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &OsStr> {
        debug_assert!(HONOURED.iter().any(|(known, ..)| *known == name), "{name}");
        self.given
            .iter()
            .filter(move |(given, _)| given == name)
            .map(|(_, value)| value.as_os_str())
    }

    pub fn paths(&self, name: &'static str) -> Vec<PathBuf> {
        self.all(name).map(PathBuf::from).collect()
    }

    pub fn is_on(&self, name: &'static str) -> bool {
        self.all(name).last().is_some_and(|value| value == "true")
    }

    pub fn is_off(&self, name: &'static str) -> bool {
        self.all(name).last().is_some_and(|value| value == "false")
    }

    /// Every value of the option, parsed.
    pub fn parsed<T, E: ToString>(
        &self,
        name: &'static str,
        parse: impl Fn(&str) -> std::result::Result<T, E>,
    ) -> Result<Vec<T>> {
        let parse = |value: &OsStr| {
            parse(&value.to_string_lossy()).map_err(|error| {
                Failure::input(format!(
                    "--{name}={}: {}",
                    value.display(),
                    error.to_string()
                ))
            })
        };
        self.all(name).map(parse).collect()
    }
}

/// Replaces `@FILE` by the words in that file. As in KLEE, the word stays if there is no such file.
fn expand_response_files(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        let contents = match path.map(|path| read_within(path.as_ref(), LARGEST_TEXT)) {
            Some(Ok(contents)) => contents,
            Some(Err(error)) if error.kind() == ErrorKind::FileTooLarge => {
                return Err(Failure::input(format!("{}: {error}", word.display())));
            }
            _ => {
                expanded.push(word);
                continue;
            }
        };
        let contents = text_lines(&contents).collect::<Vec<_>>().join(&b'\n');
        let inner = shlex::bytes::split(&contents).ok_or_else(|| {
            Failure::input(format!(
                "{}: a quotation mark is not closed",
                word.display()
            ))
        })?;
        expanded.extend(inner.iter().map(|word| OsStr::from_bytes(word).into()));
    }
    Ok(expanded)
}

/// The lines of a text file, however its editor ended them, and without a byte-order mark.
pub fn text_lines(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    let contents = contents
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(contents);
    contents
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty())
}

pub fn help() -> String {
    let mut text = String::from("Usage: lodestone klee [OPTIONS] BITCODE [ARGS]...\n\nOptions:\n");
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

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Flags> {
        Flags::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn takes_every_spelling_and_stops_at_the_bitcode() {
        let flags =
            parse("-search dfs --search=bfs -exit-on-error --output-source=0 --switch-type simple p.bc -help")
                .unwrap();
        assert_eq!(flags.all("search").collect::<Vec<_>>(), ["dfs", "bfs"]);
        assert!(
            flags.is_on("exit-on-error") && flags.is_off("output-source") && !flags.is_on("help")
        );
        assert_eq!(flags.ignored, ["switch-type"]);
        assert_eq!(flags.program, ["p.bc", "-help"]);
    }

    #[test]
    fn names_what_is_wrong() {
        for (line, cause) in [
            ("--no-such p.bc", "unknown option --no-such"),
            ("--optimize=maybe p.bc", "=true or =false"),
            ("--max-time", "needs a value"),
            ("--function-alias=a:b p.bc", "does not support"),
        ] {
            assert!(parse(line).unwrap_err().message().contains(cause), "{line}");
        }
    }
}
