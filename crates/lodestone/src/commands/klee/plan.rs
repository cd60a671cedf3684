//! What KLEE's options mean to the front end and the engine. As in KLEE, a limit of zero is no limit.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lodestone_cases::{BugKind, Destination};
use lodestone_files::read_within;
use lodestone_frontend::Request;
use lodestone_search::{
    Checks, HostFile, Merge, MergeOptions, Options, Policy, Resources, Search, Tests, World,
};

use super::errors;
use super::flags::{Flags, LARGEST_TEXT, text_lines};
use super::session::Settings;
use crate::exploration::Plan;
use crate::failure::{Failure, Result};
use crate::{machine, seeds, values};

const DEFAULT_MEGABYTES: u64 = 2000;
const DEFAULT_STACK_FRAMES: usize = 8192;
/// How much `--run-in-dir` may copy.
const FOLDER_BYTES: u64 = 64 << 20;

pub fn settings(flags: &Flags) -> Result<Settings> {
    Ok(Settings {
        exit_on_error: flags.is_on("exit-on-error"),
        halt_on: flags.parsed("exit-on-error-type", errors::suffix_of_type)?,
        all_errors: flags.is_on("emit-all-errors"),
        quiet_warnings: flags.is_on("warnings-only-to-file"),
        max_instructions: limit(flags, "max-instructions", str::parse)?,
        max_tests: limit(flags, "max-tests", str::parse)?,
    })
}

/// Those that need no file.
pub fn options(flags: &Flags) -> Result<Options> {
    flags.parsed("libc", |name| match name {
        "none" | "klee" | "uclibc" => Ok(()),
        _ => Err("expected none, klee or uclibc"),
    })?;
    let megabytes = flags
        .parsed("max-memory", str::parse)?
        .pop()
        .unwrap_or(DEFAULT_MEGABYTES);
    Ok(Options {
        world: World {
            arguments: flags
                .program
                .iter()
                .map(|word| word.as_bytes().to_vec())
                .collect(),
            max_stack_frames: match flags.parsed("max-stack-frames", str::parse)?.pop() {
                Some(0) => World::default().max_stack_frames,
                frames => frames.unwrap_or(DEFAULT_STACK_FRAMES),
            },
            strict_assumptions: !flags.is_on("silent-klee-assume"),
            forward_output: true,
            ..World::default()
        },
        resources: Resources {
            jobs: flags
                .parsed("jobs", values::jobs)?
                .pop()
                .unwrap_or(NonZeroUsize::MIN),
            max_time: limit(flags, "max-time", values::duration)?,
            max_memory: Some(megabytes.saturating_mul(1 << 20)).filter(|&bytes| bytes != 0),
            ..Resources::default()
        },
        policy: Policy {
            search: match flags.parsed("search", search)?[..] {
                [only] => only,
                _ => Search::Coverage,
            },
            merge: if flags.is_on("use-merge") {
                Merge::Standard
            } else {
                Merge::None
            },
            merging: MergeOptions {
                loops: false,
                ..MergeOptions::default()
            },
            tests: if flags.is_on("write-no-tests") || flags.is_off("write-ktests") {
                Tests::None
            } else if flags.is_on("only-output-states-covering-new") {
                Tests::NewCoverage
            } else {
                Tests::All
            },
            seed: flags
                .parsed("rng-initial-seed", str::parse)?
                .pop()
                .unwrap_or(0),
            max_solver_time: limit(flags, "max-solver-time", values::duration)?,
            max_depth: limit(flags, "max-depth", str::parse)?,
            stop_on: if flags.is_on("exit-on-error") {
                BugKind::ALL.into()
            } else {
                Vec::new()
            },
            test_every_failure: flags.is_on("emit-all-errors"),
            test_unfinished: !flags.is_off("dump-states-on-halt"),
            ..Policy::default()
        },
        checks: Checks {
            absolute_value: true,
            ..Checks::default()
        },
    })
}

pub fn plan(flags: &Flags, bitcode: &Path) -> Result<Plan> {
    let entry = flags.parsed("entry-point", str::parse::<String>)?.pop();
    if entry.as_ref().is_some_and(String::is_empty) {
        return Err(Failure::input("entry-point cannot be empty"));
    }

    let (files, folders) = (
        flags.paths("replay-ktest-file"),
        flags.paths("replay-ktest-dir"),
    );
    let replaying = !files.is_empty() || !folders.is_empty();
    let replayed = seeds::read(&files, &folders)?;
    let seed_tests = [
        replayed,
        seeds::read(&flags.paths("seed-file"), &flags.paths("seed-dir"))?,
    ]
    .concat();
    let environment = flags
        .paths("env-file")
        .pop()
        .map(|path| environment(&path))
        .transpose()?;
    let mut options = options(flags)?;
    options.world.files = host_files(flags)?;
    options.world.environment = environment.clone().unwrap_or_default();
    options.policy.only_seed_tests = replaying
        || !seed_tests.is_empty() && (flags.is_on("only-replay-seeds") || flags.is_on("only-seed"));
    options.policy.seed_tests = seed_tests;
    options.resources.smt_solver = machine::z3();
    let inputs = [vec![bitcode.into()], flags.paths("link-llvm-lib")].concat();
    Ok(Plan {
        clang: None,
        harness: Default::default(),
        request: Request {
            inputs,
            entry,
            ..Request::default()
        },
        options,
        inherit_environment: environment.is_none(),
        destination: destination(flags)?,
    })
}

fn limit<T: Default + PartialEq, E: ToString>(
    flags: &Flags,
    name: &'static str,
    parse: impl Fn(&str) -> std::result::Result<T, E>,
) -> Result<Option<T>> {
    Ok(flags
        .parsed(name, parse)?
        .pop()
        .filter(|limit| *limit != T::default()))
}

fn search(name: &str) -> std::result::Result<Search, &'static str> {
    match name.strip_prefix("nurs:").ok_or(name) {
        Err("dfs") => Ok(Search::Dfs),
        Err("bfs") => Ok(Search::Bfs),
        Err("random-path" | "random-state") | Ok("rp" | "depth") => Ok(Search::RandomPath),
        Ok("covnew" | "md2u" | "icnt" | "cpicnt" | "qc") => Ok(Search::Coverage),
        _ => Err("expected dfs, bfs, random-path, random-state or a kind of nurs:"),
    }
}

fn destination(flags: &Flags) -> Result<Destination> {
    match flags.paths("output-dir").pop() {
        Some(path) if path.exists() => Err(Failure::input(format!(
            "cannot create \"{}\": it exists already",
            path.display()
        ))),
        Some(path) => Ok(Destination::Named(path)),
        None => Ok(Destination::Numbered(
            Path::new(&flags.program[0]).with_file_name("klee-out-"),
        )),
    }
}

fn environment(path: &Path) -> Result<Vec<Vec<u8>>> {
    let refuse = |cause: String| Failure::input(format!("--env-file={}: {cause}", path.display()));
    let contents = read_within(path, LARGEST_TEXT).map_err(|error| refuse(error.to_string()))?;
    if contents.contains(&0) {
        return Err(refuse(
            "it has NUL bytes; if it is UTF-16, save it as UTF-8".into(),
        ));
    }
    Ok(text_lines(&contents).map(Vec::from).collect())
}

/// KLEE lets a program read the host's files. Ours gets copies of those that the command line names.
fn host_files(flags: &Flags) -> Result<Vec<HostFile>> {
    let folder = flags.paths("run-in-dir").pop();
    let mut names = Vec::new();
    if let Some(folder) = &folder {
        list_files(folder, Path::new(""), &mut names, &mut 0).map_err(|error| {
            Failure::input(format!("--run-in-dir={}: {error}", folder.display()))
        })?;
    }
    let folder = folder.unwrap_or_default();
    if flags.is_on("posix-runtime") {
        names.extend(
            flags.program[1..]
                .iter()
                .map(PathBuf::from)
                .filter(|name| folder.join(name).is_file()),
        );
    }
    names.sort();
    names.dedup();
    let read = |name: PathBuf| match fs::read(folder.join(&name)) {
        Ok(contents) => Ok(HostFile {
            name: OsStr::as_bytes(name.as_ref()).into(),
            contents,
        }),
        Err(error) => Err(Failure::input(format!(
            "cannot read {}: {error}",
            name.display()
        ))),
    };
    names.into_iter().map(read).collect()
}

fn list_files(
    root: &Path,
    folder: &Path,
    names: &mut Vec<PathBuf>,
    bytes: &mut u64,
) -> io::Result<()> {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let (name, status) = (folder.join(entry.file_name()), entry.metadata()?);
        if status.is_dir() {
            // Earlier results often lie beside the program's files.
            if !entry.path().join("run.stats").exists() {
                list_files(root, &name, names, bytes)?;
            }
        } else if status.is_file() {
            *bytes += status.len();
            if *bytes > FOLDER_BYTES {
                let megabytes = FOLDER_BYTES >> 20;
                return Err(io::Error::other(format!(
                    "the program gets a copy of this folder, which may hold {megabytes} MB at most"
                )));
            }
            names.push(name);
        }
    }
    Ok(())
}
