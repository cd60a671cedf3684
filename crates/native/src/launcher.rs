//! Starts the native process of a test and waits for it, up to the time limit.
//!
//! Starting a sanitizer takes far longer than most tests, so our own builds start once and fork for
//! each test. `c/server.c` describes their protocol.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lodestone_cases::{Bug, BugKind, Check, Manifest, Scene};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::Settings;
use super::account::Account;
use super::build::{Builds, Sanitizer};
use super::cases::Progress;
use super::test_folder::TestFolder;
use crate::error::{Error, Result, cannot};
use crate::sandbox::{self, Sandbox, Session};
use crate::timeout::ends_within;

/// These make the sanitizer's memory behave like the engine's.
pub const SANITIZER_OPTIONS: &str = "malloc_fill_byte=171:max_malloc_fill_size=1073741824:\
    allocator_may_return_null=1:detect_stack_use_after_return=1:\
    detect_odr_violation=0:print_legend=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0";

/// ThreadSanitizer would otherwise stop at other findings, or not stop at all.
const RACES_ONLY: &str = "halt_on_error=1:atexit_sleep_ms=0:detect_deadlocks=0:report_thread_leaks=0:\
    report_destroy_locked=0:report_mutex_bugs=0:report_signal_unsafe=0:die_after_fork=0";

/// The size of a test's stack, if the hard limit allows it.
///
/// A sanitizer makes frames many times larger, and must not overflow a stack that the program alone
/// would not. The sanitizers take no stack above 1 GiB, and with 32 bits their shadow needs the room.
fn stack_limit(sanitizer: Sanitizer, pointer_bits: u32) -> u64 {
    match (sanitizer, pointer_bits) {
        (Sanitizer::None, _) => 8 << 20,
        (Sanitizer::Thread, _) | (_, 32) => 256 << 20,
        _ => 1 << 30,
    }
}

/// The engine finds only cycles that take it far less than this.
const TIME_FOR_A_HANG: Duration = Duration::from_secs(2);

/// There is no status after a time-out.
type Answer = (Option<ExitStatus>, Progress);

pub struct Launcher<'a> {
    builds: &'a Builds,
    manifest: &'a Manifest,
    settings: &'a Settings,
    account: Account,
    /// Whether a mismatched free ends a test. It never ends a case.
    checks_allocators: bool,
    servers: BTreeMap<Sanitizer, Server>,
    sandbox: Option<Sandbox>,
    /// All that the sandbox lets a process change. It holds the folder of the test that is running.
    area: TempDir,
    /// The pipe that the tests print to.
    output: PipeWriter,
    /// Declared after every holder of the pipe, since dropping it waits for the pipe's end.
    _drain: Drain,
}

impl<'a> Launcher<'a> {
    pub fn new(
        builds: &'a Builds,
        manifest: &'a Manifest,
        settings: &'a Settings,
        account: Account,
        scratch: &Path,
    ) -> io::Result<Self> {
        let area = tempfile::tempdir_in(scratch)?;
        fs::set_permissions(&area, Permissions::from_mode(0o711))?;
        let is_users_build = matches!(builds, Builds::Given(_));
        let sandbox = (settings.is_sandboxed)
            .then(|| Sandbox::new(area.path(), manifest, account, is_users_build))
            .transpose()?;
        let (mut reader, output) = io::pipe()?;
        // Otherwise a test could not open /dev/stdout.
        fchown(&output, account.id(), account.id())?;
        let (done, finished) = mpsc::channel::<()>();
        let listener = settings.output.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                if let Some(listener) = &listener {
                    listener(&buffer[..length]);
                }
            }
            drop(done);
        });
        Ok(Launcher {
            builds,
            manifest,
            settings,
            account,
            checks_allocators: manifest.looked_for().has(BugKind::MismatchedFree),
            servers: BTreeMap::new(),
            sandbox,
            area,
            output,
            _drain: Drain(finished),
        })
    }

    pub fn area(&self) -> &Path {
        self.area.path()
    }

    /// `None` means that the test timed out.
    pub fn run(
        &mut self,
        sanitizer: Sanitizer,
        bug: Option<&Bug>,
        place: &TestFolder,
        scene: &Scene,
    ) -> Result<Option<ExitStatus>> {
        match self.builds {
            Builds::Given(path) => place
                .in_area(|| self.run_afresh(sanitizer, path, place, scene))
                .map_err(cannot("move a test's folder"))?
                .map_err(|error| Error::input(format!("cannot run {}: {error}", path.display()))),
            Builds::Servers(_) => Ok(self.run_served(sanitizer, 0, bug, place, scene)?.0),
        }
    }

    /// Runs the case that has this number in the build.
    pub fn run_case(&mut self, number: usize, place: &TestFolder, scene: &Scene) -> Result<Answer> {
        self.checks_allocators = false;
        self.run_served(Sanitizer::Address, number, None, place, scene)
    }

    fn run_served(
        &mut self,
        sanitizer: Sanitizer,
        case: usize,
        bug: Option<&Bug>,
        place: &TestFolder,
        scene: &Scene,
    ) -> Result<Answer> {
        let Builds::Servers(paths) = self.builds else {
            unreachable!("the user's own build serves nothing");
        };
        let request = request(case, bug, place, scene);
        let timeout = match bug.map(|bug| bug.kind) {
            Some(BugKind::Hang | BugKind::Deadlock) => self.settings.timeout.min(TIME_FOR_A_HANG),
            _ => self.settings.timeout,
        };
        let answer =
            place.in_area(|| self.run_forked(sanitizer, &paths[&sanitizer], &request, timeout));
        answer.map_err(cannot("move a test's folder"))?.map_err(|error| {
            Error::internal(format!(
                "the native build stopped serving tests ({error}); replay one test to see what it prints"
            ))
        })
    }

    fn run_afresh(
        &self,
        sanitizer: Sanitizer,
        path: &Path,
        place: &TestFolder,
        scene: &Scene,
    ) -> io::Result<Option<ExitStatus>> {
        let stdout: Stdio = match &place.stdout {
            Some(path) => File::options().write(true).open(path)?.into(),
            None => self.output.try_clone()?.into(),
        };
        let log = format!(":log_path='{}'", place.report_path().display());
        let mut command = self.command(sanitizer, path, &log)?;
        command
            .args(
                scene
                    .command_line()
                    .into_iter()
                    .skip(1)
                    .map(OsStr::from_bytes),
            )
            .env("KTEST_FILE", &place.inputs)
            .env("LODESTONE_REPORT", place.report_path())
            .envs(std::env::vars_os().filter(|(name, _)| is_for_native_tools(name)))
            .current_dir(&place.working_folder)
            .stdin(File::open(&place.stdin)?)
            .stdout(stdout);
        let (mut child, _session) = self.spawn(command)?;
        let has_ended = ends_within(self.settings.timeout, child.id(), |tick| {
            Ok(child.wait_timeout(tick)?.is_some())
        })?;
        if !has_ended {
            child.kill()?;
        }
        Ok(Some(child.wait()?).filter(|_| has_ended))
    }

    fn run_forked(
        &mut self,
        sanitizer: Sanitizer,
        path: &Path,
        request: &[u8],
        timeout: Duration,
    ) -> io::Result<Answer> {
        let mut server = match self.servers.remove(&sanitizer) {
            Some(server) => server,
            None => {
                let mut command = self.command(sanitizer, path, "")?;
                command.stdin(Stdio::piped()).stdout(Stdio::piped());
                let (process, _session) = self.spawn(command)?;
                Server { process, _session }
            }
        };
        let (status, progress) = server.ask(request, timeout)?;
        // A time-out ends the server too.
        if status.is_some() {
            self.servers.insert(sanitizer, server);
        }
        Ok((status, progress))
    }

    /// In a group or a session of its own, it does not see Ctrl-C, which would look like a test's ending.
    fn spawn(&self, mut command: Command) -> io::Result<(Child, Option<Session>)> {
        match &self.sandbox {
            Some(sandbox) => {
                (sandbox.spawn(command)).map(|(child, session)| (child, Some(session)))
            }
            None => Ok((command.process_group(0).spawn()?, None)),
        }
    }

    fn command(
        &self,
        sanitizer: Sanitizer,
        path: &Path,
        more_options: &str,
    ) -> io::Result<Command> {
        let mismatch = u8::from(self.checks_allocators);
        let options = format!(
            "{SANITIZER_OPTIONS}:detect_leaks={}:symbolize={}:alloc_dealloc_mismatch={mismatch}:\
             new_delete_type_mismatch={mismatch}{more_options}",
            u8::from(self.manifest.checks.contains(&Check::Leak)),
            u8::from(self.settings.output.is_some()),
        );
        let mut command = Command::new(path);
        self.account.apply(&mut command);
        let stack = stack_limit(sanitizer, self.manifest.pointer_bits);
        sandbox::limit_resources(&mut command, stack);
        command.stderr(self.output.try_clone()?);
        command.env_clear();
        if let Some(name) = self.manifest.arguments.first() {
            command.arg0(OsStr::from_bytes(name.as_bytes()));
        }
        for setting in &self.manifest.environment {
            let mut parts = setting
                .as_bytes()
                .splitn(2, |&byte| byte == b'=')
                .map(OsStr::from_bytes);
            command.envs(parts.next().zip(parts.next()));
        }
        command
            .env("ASAN_OPTIONS", &options)
            .env("TSAN_OPTIONS", format!("{options}:{RACES_ONLY}"))
            // Otherwise `strcpy` and its like may scan uninitialised bytes.
            .env("MSAN_OPTIONS", options + ":strict_string_checks=1");
        Ok(command)
    }
}

/// Whether a variable of ours tells the loader or a coverage tool where things are.
fn is_for_native_tools(name: &OsStr) -> bool {
    [
        "LD_LIBRARY_PATH",
        "GCOV_PREFIX",
        "GCOV_PREFIX_STRIP",
        "LLVM_PROFILE_FILE",
    ]
    .map(OsStr::new)
    .contains(&name)
}

fn request(case: usize, bug: Option<&Bug>, place: &TestFolder, scene: &Scene) -> Vec<u8> {
    let mut numbers = vec![scene.failures.limit as i32];
    numbers.extend(scene.failures.calls);
    numbers.extend([
        case as i32,
        bug.map_or(0, |bug| bug.place.line as i32),
        scene.arguments.len() as i32,
    ]);

    let stdout = place.stdout.as_deref().unwrap_or(Path::new(""));
    let paths = [
        &place.working_folder,
        &place.stdin,
        stdout,
        &place.inputs,
        &place.report_path(),
    ];
    let mut strings = Vec::new();
    for string in paths
        .iter()
        .map(|path| path.as_os_str().as_bytes())
        .chain([bug.map_or("", |bug| bug.kind.name()).as_bytes()])
        .chain(scene.arguments.iter().copied())
    {
        strings.extend((string.len() as u32 + 1).to_ne_bytes());
        strings.extend(string);
        strings.push(0);
    }
    numbers.push(strings.len() as i32);
    numbers
        .into_iter()
        .flat_map(i32::to_ne_bytes)
        .chain(strings)
        .collect()
}

struct Server {
    process: Child,
    _session: Option<Session>,
}

impl Server {
    fn ask(&mut self, request: &[u8], timeout: Duration) -> io::Result<Answer> {
        let Child { stdin, stdout, .. } = &mut self.process;
        let answers = stdout.as_mut().expect("the output is a pipe");
        (stdin.as_mut().expect("the input is a pipe")).write_all(request)?;
        let mut test = [0; 4];
        answers.read_exact(&mut test)?;
        let has_ended = ends_within(timeout, u32::from_ne_bytes(test), |tick| {
            let tick = tick.try_into().expect("a tick is short");
            let mut pipe = [PollFd::new(answers, PollFlags::IN)];
            Ok(retry_on_intr(|| poll(&mut pipe, Some(&tick)))? > 0)
        })?;
        if !has_ended {
            // The server then kills the test, and says how far it came.
            *stdin = None;
        }
        let mut answer = [[0; 4]; 4];
        answers.read_exact(answer.as_flattened_mut())?;
        let [status, taken, event, path] = answer.map(i32::from_ne_bytes);
        let status = has_ended.then(|| ExitStatus::from_raw(status));
        Ok((status, Progress { taken, event, path }))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, at which it exits.
        let _ = self.process.wait();
    }
}

/// Waits for the tests' output to be passed on, though not for a process that one left running.
struct Drain(Receiver<()>);

impl Drop for Drain {
    fn drop(&mut self) {
        let _ = self.0.recv_timeout(Duration::from_secs(1));
    }
}
