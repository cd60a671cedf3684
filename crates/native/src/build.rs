//! Builds `program.bc` into a sanitized executable that serves tests.
//!
//! Calls are redirected by renaming symbols in the program's object file alone, so the harness, the
//! sanitizer and the C library still reach the real functions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lodestone_cases::{BugKind, Device, Ending, Failures, Folder, Harness, Manifest, Record};
pub use lodestone_frontend::Sanitizer;
use lodestone_frontend::{Budget, Compiled, ReplayChecks, Toolchain};

use crate::error::{Error, Result, cannot};
use crate::{LIBRARY, Settings, concurrency, sandbox, stubs};

pub const HARNESS: &str = concat!(
    include_str!("../c/progress.c"),
    include_str!("../c/server.c"),
    include_str!("../c/failures.c"),
    include_str!("../c/wrappers.c"),
    include_str!("../c/cxx.c"),
    include_str!("../c/outside.c"),
    include_str!("../c/newer_glibc.c")
);

pub const OBJECTS: [&str; 2] = ["harness.o", "program.o"];

/// Besides `Failures::FUNCTIONS`, the functions that `wrappers.c` wraps.
pub const WRAPPED: [&str; 25] = [
    "syslog",
    "vsyslog",
    "__snprintf_chk",
    "__sprintf_chk",
    "__vsnprintf_chk",
    "__vsprintf_chk",
    "fgets",
    "fclose",
    "fflush",
    "aligned_alloc",
    "memalign",
    "malloc",
    "calloc",
    "realloc",
    "strdup",
    "strndup",
    "stpcpy",
    "stpncpy",
    "memcmp",
    "strcmp",
    "strncmp",
    "strcasecmp",
    "strncasecmp",
    "__assert_fail",
    "_exit",
];

/// The functions that `outside.c` wraps under `--sym-clock`, and under `--sym-random`.
const CLOCKS: &str = "time gettimeofday clock clock_gettime timespec_get sleep usleep nanosleep";
const RANDOM: &str = "arc4random arc4random_buf arc4random_uniform getrandom getentropy rand random \
    open open64 openat openat64 fopen fopen64";

/// What reads a folder's program.
#[derive(Clone, Debug)]
pub struct Tools {
    /// By default, the one that the front end finds.
    pub clang: Option<PathBuf>,
    /// The names of the functions that the engine provides, which are therefore not unknown.
    pub builtins: Vec<String>,
    pub budget: Budget,
}

impl Tools {
    pub(crate) fn toolchain_for(&self, bitcode: &[u8]) -> Result<Toolchain> {
        let toolchain = Toolchain::find(self.clang.as_deref())?.within(self.budget.clone());
        Ok(toolchain.for_bitcode(bitcode)?)
    }
}

/// The build that can confirm an ending. `None` if there is none for the program's target.
pub fn sanitizer_for(manifest: &Manifest, ending: &Ending) -> Option<Sanitizer> {
    Some(match ending.bug().map(|bug| bug.kind) {
        Some(BugKind::Uninitialised | BugKind::DataRace) if manifest.pointer_bits == 32 => {
            return None;
        }
        Some(BugKind::Uninitialised) => Sanitizer::Memory,
        Some(BugKind::DataRace) => Sanitizer::Thread,
        Some(BugKind::StackOverflow) => Sanitizer::None,
        // That build has the input in memory that cannot be written.
        Some(BugKind::ReadOnlyWrite) if manifest.harness == Harness::LibFuzzer => Sanitizer::None,
        _ => Sanitizer::Address,
    })
}

pub enum Builds {
    /// The user's own executable, which is started afresh for each test.
    Given(PathBuf),
    Servers(BTreeMap<Sanitizer, PathBuf>),
}

impl Builds {
    pub fn new(
        folder: &Folder,
        records: &[Record],
        settings: &Settings,
        scratch: &Path,
    ) -> Result<Self> {
        if let Some(path) = &settings.executable {
            let path = path.canonicalize();
            let path = path
                .map_err(|error| Error::input(format!("cannot find the --executable: {error}")))?;
            return Ok(Builds::Given(path));
        }
        check_target(&folder.manifest)?;
        let bitcode = folder.program()?;
        let toolchain = settings.tools.toolchain_for(&bitcode)?;
        let needed: BTreeSet<_> = records
            .iter()
            .filter_map(|record| sanitizer_for(&folder.manifest, &record.ending))
            .collect();
        let servers = needed.into_iter().map(|sanitizer| {
            let build = Build {
                racing_lines: concurrency::racing_lines(records),
                ..Build::new(&toolchain, &folder.manifest, sanitizer, settings, scratch)?
            };
            Ok((sanitizer, build.executable(&bitcode)?))
        });
        servers.collect::<Result<_>>().map(Builds::Servers)
    }

    pub fn servers(&self) -> Vec<&Path> {
        match self {
            Builds::Given(_) => Vec::new(),
            Builds::Servers(paths) => paths.values().map(PathBuf::as_path).collect(),
        }
    }
}

/// Whether the object file may have a format such as `%08w32x`.
fn has_exact_width(object: &[u8]) -> bool {
    object.split(|&byte| byte == b'%').skip(1).any(|rest| {
        let flags = rest
            .iter()
            .take_while(|byte| b"-+ #*.0123456789".contains(byte));
        matches!(
            rest[flags.count()..],
            [b'w', b'f' | b'8' | b'1' | b'3' | b'6', ..]
        )
    })
}

/// The functions whose results were inputs of the run.
pub fn wrapped_for_inputs(manifest: &Manifest) -> impl Iterator<Item = &'static str> {
    let outside = &manifest.outside;
    (CLOCKS.split(' ').filter(|_| outside.symbolic_clock))
        .chain(RANDOM.split(' ').filter(|_| outside.symbolic_random))
}

pub fn link_options(program: &Compiled) -> &'static [&'static str] {
    match program.needs_cxx_library {
        true => &[
            "-lstdc++",
            "-fsanitize-link-c++-runtime",
            "-Wl,--wrap=_Znwm,--wrap=_Znam",
        ],
        false => &[],
    }
}

pub fn wrapper(name: &str) -> String {
    format!("__lodestone_wrap_{name}")
}

pub fn checks(manifest: &Manifest) -> ReplayChecks {
    let checks = manifest.looked_for();
    ReplayChecks {
        unchecked: checks.missing().into_iter().map(BugKind::name).collect(),
        sanitize: checks.sanitize,
        absolute_value: checks.absolute_value,
        sanitizer: Sanitizer::Address,
        has_operations: concurrency::has_operations(manifest),
        racing_lines: BTreeMap::new(),
        has_devices: !manifest.outside.devices.is_empty(),
        handlers: manifest.outside.interrupts.clone(),
        device_variables: Vec::from_iter(manifest.outside.devices.iter().filter_map(
            |it| match it {
                Device::Variable(symbol) => Some(symbol.clone()),
                Device::Range { .. } => None,
            },
        )),
    }
}

pub fn check_target(manifest: &Manifest) -> Result<()> {
    let host = std::env::consts::ARCH;
    match manifest.target.split('-').next().unwrap_or_default() {
        "i386" | "i486" | "i586" | "i686" if host == "x86_64" => Ok(()),
        machine if machine == host => Ok(()),
        _ => Err(Error::input(format!(
            "the program was compiled for {}, which does not run natively on {host}",
            manifest.target
        ))),
    }
}

pub struct Build<'a> {
    toolchain: &'a Toolchain,
    manifest: &'a Manifest,
    sanitizer: Sanitizer,
    is_sandboxed: bool,
    place: PathBuf,
    racing_lines: BTreeMap<String, BTreeSet<u32>>,
}

impl<'a> Build<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        manifest: &'a Manifest,
        sanitizer: Sanitizer,
        settings: &Settings,
        scratch: &Path,
    ) -> Result<Self> {
        let place = scratch.join(format!("{sanitizer:?}"));
        fs::create_dir(&place).map_err(cannot("create a temporary folder"))?;
        Ok(Build {
            toolchain,
            manifest,
            sanitizer,
            is_sandboxed: settings.is_sandboxed,
            place,
            racing_lines: BTreeMap::new(),
        })
    }

    fn executable(&self, bitcode: &[u8]) -> Result<PathBuf> {
        let libraries = self.compile(bitcode)?;
        self.link(&OBJECTS.map(String::from), libraries)
    }

    /// Makes the `OBJECTS`, and gives the options that they are to be linked with.
    pub fn compile(&self, bitcode: &[u8]) -> Result<&'static [&'static str]> {
        let checks = ReplayChecks {
            sanitizer: self.sanitizer,
            racing_lines: self.racing_lines.clone(),
            ..checks(self.manifest)
        };
        let program = lodestone_frontend::compile_for_replay(self.toolchain, bitcode, &checks)?;
        self.write(&program.file_name("program"), &program.contents)?;
        self.write(
            "harness.c",
            [
                LIBRARY,
                HARNESS,
                &concurrency::source(self.manifest),
                &stubs::source(self.manifest),
            ]
            .concat()
            .as_bytes(),
        )?;

        let is_fuzzer = self.manifest.harness == Harness::LibFuzzer;
        if !program.is_object {
            self.run(&mut self.compiler(&["program.bc"]))?;
        }
        let object = self.read("program.o")?;
        let mut compiler = self.compiler(&["harness.c"]);
        compiler.args(has_exact_width(&object).then_some("-DLODESTONE_EXACT_WIDTHS"));
        compiler.args(concurrency::is_needed(self.manifest).then_some("-DLODESTONE_CONCURRENCY"));
        // What the harness shares between threads is no part of the program.
        compiler.arg("-fno-sanitize=thread");
        let looked_for = self.manifest.looked_for();
        let protects_input = looked_for.sanitize
            && looked_for.has(BugKind::ReadOnlyWrite)
            && self.sanitizer == Sanitizer::None;
        compiler.args(is_fuzzer.then_some("-DLODESTONE_FUZZER"));
        compiler.args(
            looked_for
                .has(BugKind::Exit)
                .then_some("-DLODESTONE_FORBIDS_EXIT"),
        );
        self.run(compiler.args(protects_input.then_some("-DLODESTONE_PROTECTS_INPUT")))?;
        self.run(
            Command::new("objcopy")
                .args(self.renamings())
                .arg("program.o"),
        )?;
        Ok(link_options(&program))
    }

    pub fn compiler(&self, arguments: &[&str]) -> Command {
        let may_fail = u8::from(self.manifest.malloc_may_fail);
        let mut command = self.clang();
        command.arg(format!("-DMALLOC_MAY_FAIL={may_fail}"));
        command.arg("-c").args(arguments);
        command
    }

    pub fn renamings(&self) -> Vec<String> {
        let wrapped = (WRAPPED.into_iter().chain(Failures::FUNCTIONS))
            .chain(wrapped_for_inputs(self.manifest))
            .chain(concurrency::wrapped(self.manifest));
        let mut names: BTreeMap<_, _> = wrapped.map(|name| (name, wrapper(name))).collect();
        let unknown = self.manifest.unknown_functions.iter().enumerate();
        names.extend(
            unknown.map(|(index, function)| (function.name.as_str(), stubs::symbol(index))),
        );
        if !self.manifest.looked_for().has(BugKind::Overlap) {
            names.insert("__asan_memcpy", "__asan_memmove".into());
        }
        names.insert("main", "__lodestone_unused_main".into());
        let entry = match self.manifest.parameters.is_empty() {
            true => self.manifest.entry_point.clone(),
            false => lodestone_frontend::caller_of(&self.manifest.entry_point),
        };
        names.insert(&entry, "__lodestone_entry_point".into());
        let renamings = names
            .iter()
            .map(|(old, new)| format!("--redefine-sym={old}={new}"));
        renamings
            .chain(["--globalize-symbol=__lodestone_entry_point".into()])
            .collect()
    }

    /// The program may refer to symbols that nothing defines, in code that no test reaches.
    pub fn link(&self, objects: &[String], options: &[&str]) -> Result<PathBuf> {
        let executable = self.place.join("program");
        let mut link = self.clang();
        link.args(objects)
            .args(options)
            .args(["-no-pie", "-lm", "-o", "program"]);
        // The names in its messages are used below.
        link.arg("-Wl,--no-demangle");
        let Err(log) = self.attempt(&mut link)? else {
            return Ok(executable);
        };
        let missing: BTreeSet<_> = (log.lines())
            .filter_map(|line| {
                line.split_once("undefined reference to `")?
                    .1
                    .strip_suffix('\'')
            })
            .collect();
        if missing.is_empty() {
            return Err(self.failure(&log));
        }
        for name in missing {
            // After `-Wl,`, a comma in the name would begin another option.
            link.arg("-Xlinker");
            link.arg(format!("--defsym={name}=__lodestone_undefined"));
        }
        self.run(&mut link)?;
        Ok(executable)
    }

    fn clang(&self) -> Command {
        let mut command = Command::new(self.toolchain.clang());
        command
            .args(["-w", "-g", "-O0", "-fno-omit-frame-pointer"])
            // It runs here, whatever other system this clang is set up to compile for.
            .args(
                Path::new("/usr/include/stdio.h")
                    .exists()
                    .then_some("--sysroot=/"),
            )
            .arg(match self.sanitizer {
                // Its library alone tells an overflow of the stack from other crashes.
                Sanitizer::Address | Sanitizer::None => "-fsanitize=address",
                Sanitizer::Memory => "-fsanitize=memory",
                Sanitizer::Thread => "-fsanitize=thread",
            });
        if self.manifest.pointer_bits == 32 {
            command.arg("-m32");
        }
        command
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        fs::write(self.place.join(name), contents).map_err(cannot("write a temporary file"))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.place.join(name)).map_err(cannot("read a temporary file"))
    }

    pub fn run(&self, command: &mut Command) -> Result<()> {
        self.attempt(command)?.map_err(|log| self.failure(&log))
    }

    /// The inner error is what the command printed when it failed.
    fn attempt(&self, command: &mut Command) -> Result<std::result::Result<(), String>> {
        command.current_dir(&self.place).env("LC_ALL", "C");
        if self.is_sandboxed {
            sandbox::confine_tool(command, &self.place).map_err(cannot("confine the build"))?;
        }
        let output = self
            .toolchain
            .run(command, "building the program natively")?;
        Ok(if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        })
    }

    fn failure(&self, log: &str) -> Error {
        let package = if log.contains("libclang_rt") {
            format!("libclang-rt-{}-dev", self.toolchain.version())
        } else if self.manifest.pointer_bits == 32
            && (log.contains("cannot find") || log.contains("file not found"))
        {
            "gcc-multilib".into()
        } else {
            return Error::internal(format!("cannot build the program natively:\n{log}"));
        };
        Error::input(format!(
            "cannot build the program natively. On Debian, install {package}.\n{log}"
        ))
    }
}
