//! Each program in `differential/` must print the same in the engine as it does with glibc, and
//! together they must call every function of the library.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::fixture;
use crate::sandbox::{LODESTONE, Sandbox, repository};

fn compare(name: &str, width: &str) {
    if name == "intrinsics" && !is_x86_feature_detected!("avx2") {
        return eprintln!("this processor has no AVX2 to compare with");
    }
    let source = fixture(&format!("differential/{name}.c"));
    let source = source.display();
    let (build, native) = (Sandbox::new(), Sandbox::new());
    let flags = format!("{width} -w -fno-builtin '{source}' -o native -lm");
    build.tool("clang-19", &flags).exits(0);
    let executable = build.path("native");
    let mut command = native.command(executable.to_str().unwrap(), "");
    let expected = command.env_clear().output().unwrap();
    assert!(expected.status.success(), "natively: {}", expected.status);

    let line = format!(
        "run '{source}' --clang-arg={width} --clang-arg=-fno-builtin --assume all --show-output -o out"
    );
    let actual = build.command(LODESTONE, &line).output().unwrap();
    let errors = String::from_utf8_lossy(&actual.stderr);
    let lines = |bytes: &[u8]| -> Vec<String> {
        let lines = bytes.split(|&byte| byte == b'\n');
        lines.map(|line| line.escape_ascii().to_string()).collect()
    };
    let (expected, actual) = (lines(&expected.stdout), lines(&actual.stdout));
    // Lodestone's own report follows the program's last line.
    for (index, line) in expected[..expected.len() - 1].iter().enumerate() {
        let before = expected[index.saturating_sub(4)..index].join("\n");
        assert_eq!(
            actual.get(index),
            Some(line),
            "{name} {width}, after:\n{before}\n{errors}"
        );
    }
    let summary = build.summary("out");
    assert_eq!(summary["complete"], true, "{summary}");
    assert_eq!(summary["paths"]["completed"], 1, "{summary}");
}

macro_rules! programs {
    ($($name:ident),*) => {
        const PROGRAMS: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() {
                compare(stringify!($name), "-m64");
                compare(stringify!($name), "-m32");
            }
        )*
    };
}

programs!(
    characters,
    descriptors,
    exiting,
    files,
    fortified,
    intrinsics,
    long_tail,
    maths,
    maths_errors,
    numbers,
    options,
    printing,
    process,
    rounding,
    scanning,
    streams,
    strings,
    timers,
    users,
    utilities,
    wide_streams
);

/// Prefixes of the functions that cannot be compared.
const NOT_COMPARED: &[&str] = &[
    // glibc has no such function, or not in Debian 12's version.
    "klee_",
    "__lodestone_",
    "__ubsan_",
    "__VERIFIER_",
    "reach_error",
    "__map_file",
    "__isoc23_",
    "strlcat",
    "strlcpy",
    "__strlc",
    "__errno",
    "__disable_irq",
    "__enable_irq",
    "__get_PRIMASK",
    "__set_PRIMASK",
    "__WFI",
    // Only compilers and the libraries of C++ and Rust call these.
    "_Unwind_",
    "_ZSt",
    "__cpu_indicator_init",
    "__cxa_",
    "__flt_rounds",
    "__gcc_personality",
    "__strftime_l",
    // They end the path, as a bug or a gap.
    "__assert_func",
    "__chk_fail",
    "exec",
    "popen",
    "posix_spawn",
    "pthread_cancel",
    "system",
    "vfork",
    // Natively they would act on the whole machine.
    "chroot",
    "clock_settime",
    "settimeofday",
    "sync",
    "vsyslog",
];

/// The lines of `nm` for a C file, split into their fields.
fn symbols(sandbox: &Sandbox, source: &Path, flags: &str) -> Vec<Vec<String>> {
    let line = format!(
        "-c -w -fno-builtin {flags} '{}' -o unit.o",
        source.display()
    );
    sandbox.tool("clang-19", &line).exits(0);
    let listing = sandbox.tool("nm", "--portability unit.o").exits(0).stdout;
    let fields = |line: &str| line.split(' ').map(String::from).collect();
    listing.lines().map(fields).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

#[test]
fn every_function_is_compared() {
    let sandbox = Sandbox::new();
    let printing = PROGRAMS
        .iter()
        .map(|name| fixture(&format!("differential/{name}.c")));
    // These have several paths, so they assert what they expect, and each path is replayed natively.
    let asserting = [
        "c11_threads",
        "stopping_servers",
        "forking_server",
        "own_sockets",
        "posix_threads",
        "server",
    ]
    .map(|name| repository(&format!("crates/lodestone/tests/programs/world/{name}.c")));
    let headers = format!(
        "'-I{}'",
        repository("crates/frontend/runtime/include").display()
    );
    let called: BTreeSet<String> = printing
        .chain(asserting)
        .flat_map(|source| symbols(&sandbox, &source, &headers))
        .filter(|fields| ["U", "w"].contains(&fields[1].as_str()))
        .map(|fields| fields[0].clone())
        .collect();

    // Aliases share a unit and an address, and one of them speaks for all.
    let mut functions = BTreeMap::<_, Vec<String>>::new();
    let runtime = repository("crates/frontend/runtime");
    let flags = format!(
        "-ffreestanding -nostdlibinc '-I{0}/headers' '-I{0}/include'",
        runtime.display()
    );
    for unit in entries(&runtime.join("src")).flat_map(|folder| entries(&folder)) {
        for fields in symbols(&sandbox, &unit, &flags) {
            if fields[1] == "T" {
                let names = functions.entry((unit.clone(), fields[2].clone()));
                names.or_default().push(fields[0].clone());
            }
        }
    }
    assert!(functions.len() > 400);
    let is_covered = |name: &String| {
        called.contains(name) || NOT_COMPARED.iter().any(|prefix| name.starts_with(prefix))
    };
    let missing: Vec<_> = functions
        .values()
        .filter(|names| !names.iter().any(is_covered))
        .collect();
    assert!(missing.is_empty(), "no program calls {missing:?}");
}
