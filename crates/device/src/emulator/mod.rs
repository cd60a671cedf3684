//! Runs firmware on QEMU, as a child process, and follows what it executes.

mod activity;
mod log;
mod machine;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::{ControlFlow, Range};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

pub use activity::{Bounds, Emulated};
use log::Log;
pub(crate) use log::State;
use machine::Machine;

use crate::binary::Cpu;
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};
use crate::tools::{self, Workshop};

/// A core that sleeps with no timer running logs nothing more.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A Cortex-M's vector table has no more than this many bytes.
const VECTORS: usize = 1024;

/// How much of a run is logged. Each takes several times as long as the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Blocks,
    Instructions,
    Registers,
}

/// Why a run ended.
pub(crate) enum Halt {
    Asked,
    Asleep,
    /// With what QEMU said. It gives up on a core that faults in its fault handler.
    Ended(String),
}

pub struct Emulator {
    program: PathBuf,
    /// QEMU 8.1 renamed this option.
    single_step: &'static [&'static str],
    cpu: Cpu,
    ram: Range<u32>,
    entry: u32,
}

impl Emulator {
    pub fn find(firmware: &Linked) -> Result<Emulator> {
        let program = tools::qemu(firmware.cpu())?;
        let help = tools::run(Command::new(&program).arg("-help"), |said| {
            Error::Tool(format!("{} does not run: {said}", program.display()))
        })?;
        let emulator = Emulator {
            single_step: match String::from_utf8_lossy(&help).contains("one-insn-per-tb") {
                true => &["-accel", "tcg,one-insn-per-tb=on"],
                false => &["-singlestep"],
            },
            program,
            cpu: firmware.cpu(),
            ram: firmware.ram.clone(),
            entry: firmware.binary.entry.unwrap_or(firmware.flash.address),
        };
        Machine::with_memory(
            emulator.cpu,
            &[firmware.flash.range(), emulator.ram.clone()],
        )?;
        Ok(emulator)
    }

    /// Resets a core that has these segments in memory, the first of them its flash, and shows
    /// `visit` each step.
    pub(crate) fn run(
        &self,
        segments: &[&Segment],
        detail: Detail,
        visit: &mut dyn FnMut(&State) -> ControlFlow<()>,
    ) -> Result<Halt> {
        let workshop = Workshop::new()?;
        let mut command = self.command(&workshop, segments, detail)?;
        let errors = workshop.path().join("errors");
        let file = File::create(&errors).map_err(Error::cannot("write", &errors))?;
        let mut child = Running::start(command.stderr(file))?;
        let (lines, mut log) = (child.lines(), Log::default());
        let asleep = loop {
            let text = match lines.recv_timeout(LONGEST_SILENCE) {
                Ok(text) => text,
                Err(error) => break error == RecvTimeoutError::Timeout,
            };
            let mut steps = text.lines().filter_map(|line| log.read(line));
            if steps.try_for_each(|state| visit(&state)).is_break() {
                return Ok(Halt::Asked);
            }
        };
        let said = String::from_utf8_lossy(&workshop.read("errors")?).into_owned();
        let said = said
            .lines()
            .find(|line| !line.contains("warning:"))
            .unwrap_or("it reset or stopped");
        Ok(match log.last() {
            None => {
                return Err(Error::Tool(format!(
                    "QEMU did not run the firmware: {said}"
                )));
            }
            Some(state) if visit(&state).is_break() => Halt::Asked,
            Some(_) if asleep => Halt::Asleep,
            Some(_) => Halt::Ended(said.into()),
        })
    }

    fn command(
        &self,
        workshop: &Workshop,
        segments: &[&Segment],
        detail: Detail,
    ) -> Result<Command> {
        let mut wanted = vec![self.ram.clone()];
        wanted.extend(segments.iter().map(|segment| segment.range()));
        let machine = Machine::with_memory(self.cpu, &wanted)?;
        let mut command = workshop.command(&self.program);
        command.args(machine.arguments(wanted.iter().map(|range| range.end).max().unwrap_or(0)));
        let mut load = |address: u32, bytes: &[u8]| {
            let device = format!("loader,file={address:x},addr={address:#x},force-raw=on");
            command.args(["-device", &device]);
            workshop.write(&format!("{address:x}"), bytes)
        };
        for segment in segments {
            load(segment.address, &segment.bytes)?;
        }
        let (flash, boot) = (segments[0], machine.boot_address());
        if self.cpu == Cpu::Rv32 {
            command.args([
                "-device",
                &format!("loader,addr={:#x},cpu-num=0", self.entry),
            ]);
        } else if flash.address > boot {
            // In the place of the boot loader that would start the firmware.
            let room = (flash.address - boot) as usize;
            load(
                boot,
                &flash.bytes[..VECTORS.min(room).min(flash.bytes.len())],
            )?;
        }
        if detail != Detail::Blocks {
            command.args(self.single_step);
        }
        let items = if detail == Detail::Registers {
            "nochain,exec,cpu"
        } else {
            "nochain,exec"
        };
        command.args(["-d", items, "-D", "/dev/stdout"]);
        Ok(command)
    }
}

/// A child that ends when this does.
struct Running(Child);

impl Running {
    #[allow(unsafe_code)]
    fn start(command: &mut Command) -> Result<Running> {
        // Firmware never ends, and QEMU ignores a broken pipe, so it would outlive us if we were killed.
        // SAFETY: between `fork` and `exec` this makes one system call, which takes no pointer.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                Ok(())
            })
        };
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        child
            .map(Running)
            .map_err(|error| Error::Tool(format!("cannot run QEMU: {error}")))
    }

    /// Its output, many whole lines at a time.
    fn lines(&mut self) -> Receiver<String> {
        let (sender, receiver) = sync_channel(16);
        let output = self.0.stdout.take().expect("it was piped");
        std::thread::spawn(move || -> io::Result<()> {
            let mut output = BufReader::with_capacity(1 << 16, output);
            loop {
                // QEMU writes a line at a time, and waking for each would take most of the time.
                if output.buffer().is_empty() {
                    std::thread::sleep(Duration::from_micros(200));
                }
                let mut bytes = vec![0; output.fill_buf()?.len()];
                output.read_exact(&mut bytes)?;
                if !bytes.ends_with(b"\n") {
                    output.read_until(b'\n', &mut bytes)?;
                }
                if bytes.is_empty()
                    || sender
                        .send(String::from_utf8_lossy(&bytes).into_owned())
                        .is_err()
                {
                    return Ok(());
                }
            }
        });
        receiver
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended by itself.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
