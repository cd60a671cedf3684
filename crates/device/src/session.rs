//! A run in progress: a core, its memory, and the record of what it has done.

use crate::error::{Error, Result};
use crate::firmware::Executable;
use crate::isa::{A0, Instruction, LOAD, RA, Registers, SP, STORE};
use crate::memory::{Event, Memory};
use crate::processor::{BuiltIn, Processor};
use crate::{Ending, Input, Probe, Run, Step};

pub struct Session<'a> {
    executable: &'a Executable,
    pub memory: Memory<'a>,
    /// The instruction that runs next.
    pub address: u32,
    processor: Box<dyn Processor + 'a>,
    max_cycles: usize,
    run: Run,
}

impl<'a> Session<'a> {
    /// Resets the board and, off the record, lets it give the variables their initial values.
    pub fn boot(
        executable: &'a Executable,
        processor: Box<dyn Processor + 'a>,
        input: &Input,
        max_cycles: u32,
    ) -> Result<Session<'a>> {
        let image = &executable.image;
        let (file, room) = (input.encode(), image.input.len());
        if file.len() > room {
            return Err(Error::Input(format!(
                "the input takes {} bytes, and the board's INPUT region has {room}",
                file.len()
            )));
        }
        let mut session = Session {
            executable,
            memory: Memory::new(image),
            address: image.rom_start,
            processor,
            // The last instruction must not take the count beyond a word.
            max_cycles: max_cycles.min(u32::MAX - 256) as usize,
            run: Run {
                activity: Vec::new(),
                steps: Vec::new(),
                seams: Vec::new(),
                probes: Vec::new(),
                ending: Ending::Stopped,
                faithful: true,
                output: Vec::new(),
                errors: Vec::new(),
            },
        };
        session.memory.write(image.input.start, &file);
        let start = executable.start;
        let registers = session.skip([0; 32], image.rom_start, start);
        let failed = || Error::Internal("the firmware's start-up code fails".into());
        session.jump(&registers.ok_or_else(failed)?, start);
        Ok(session)
    }

    /// Runs code that is known to lead from one address to the other, and records nothing.
    pub fn skip(&mut self, registers: Registers, mut from: u32, to: u32) -> Option<Registers> {
        let (mut core, mut activity) = (BuiltIn::default(), Vec::new());
        core.start(&mut self.memory, &registers, from, 0);
        while from != to && self.memory.event.is_none() {
            activity.clear();
            from = core.step(&mut self.memory, &mut activity)?;
        }
        self.memory.event.is_none().then(|| core.registers())
    }

    pub fn registers(&self) -> Registers {
        self.processor.registers()
    }

    /// Sets the core's state as a debugger would.
    pub fn jump(&mut self, registers: &Registers, address: u32) {
        let cycle = self.run.activity.len() as u32;
        self.processor
            .start(&mut self.memory, registers, address, cycle);
        self.address = address;
    }

    /// Leaves out the function that has just been called.
    pub fn return_with(&mut self, registers: &Registers) {
        self.run.seams.push(self.run.activity.len() as u32);
        self.jump(registers, registers[RA]);
    }

    /// Runs one instruction.
    #[inline]
    pub fn step(&mut self) -> Result<(), Ending> {
        let (address, cycle) = (self.address, self.run.activity.len());
        if cycle >= self.max_cycles {
            return Err(Ending::Timeout);
        }
        if !self.executable.image.text.contains(&address) || !address.is_multiple_of(4) {
            return Err(Ending::Fault(format!(
                "jumps to {address:#x}, where there is no instruction"
            )));
        }
        if let Some(functions) = self.executable.foreign_board
            && functions.contains(&address)
        {
            return self.stand_in_for_board(functions);
        }
        self.run.steps.push(Step {
            address,
            cycle: cycle as u32,
        });
        let Some(next) = self
            .processor
            .step(&mut self.memory, &mut self.run.activity)
        else {
            self.run.activity.truncate(cycle + 1);
            return Err(Ending::Fault(self.explain_trap()));
        };
        self.address = next;
        self.memory
            .event
            .take()
            .map_or(Ok(()), |event| self.handle(event))
    }

    fn handle(&mut self, event: Event) -> Result<(), Ending> {
        let image = &self.executable.image;
        let place = |address: u32| match address {
            _ if self.memory.peek(address).is_some() => "to read-only memory".into(),
            _ if image.ram.start.wrapping_sub(self.registers()[SP]) as i32 > 0 => {
                "beyond the end of its stack".into()
            }
            ..4096 => "through a null pointer".into(),
            _ => format!("at {address:#x}, where there is no memory"),
        };
        let fault = match event {
            Event::Marker(marker) => {
                let cycle = self.run.activity.len() as u32 - 1;
                self.run.probes.push(Probe {
                    marker,
                    cycle,
                    logged: cycle,
                });
                return Ok(());
            }
            Event::Cycle(logged) => {
                if let Some(probe) = self.run.probes.last_mut() {
                    probe.logged = logged;
                }
                return Ok(());
            }
            Event::Exit(status) => return Err(Ending::Exit(status)),
            Event::Fault(message) => {
                let text: Vec<u8> = self
                    .memory
                    .bytes(message)
                    .take_while(|&byte| byte != 0)
                    .take(200)
                    .collect();
                String::from_utf8_lossy(&text).into_owned()
            }
            Event::BadRead(address) => format!("reads {}", place(address)),
            Event::BadWrite(address) => format!("writes {}", place(address)),
        };
        Err(Ending::Fault(fault))
    }

    fn explain_trap(&self) -> String {
        if let Some(name) = self.executable.missing_function_at(self.address) {
            return format!("calls `{name}`, which neither it nor the device's C library defines");
        }
        match Instruction(self.memory.fetch(self.address)) {
            Instruction::TRAP => "reaches a trap, or code that was declared unreachable".into(),
            access if matches!(access.opcode(), LOAD | STORE) => {
                "makes a misaligned access, which the core does not allow".into()
            }
            Instruction(word) => {
                format!("has the instruction {word:#010x}, which the core cannot run")
            }
        }
    }

    /// A real board's functions use peripherals that we lack, so they are cut out like stubs.
    fn stand_in_for_board(&mut self, [_, write, exit, fault]: [u32; 4]) -> Result<(), Ending> {
        let registers = self.registers();
        let [first, second, third] = [0, 1, 2].map(|index| registers[A0 + index]);
        if self.address == exit {
            return self.handle(Event::Exit(first as u8));
        } else if self.address == fault {
            return self.handle(Event::Fault(first));
        } else if self.address == write {
            let bytes: Vec<u8> = self.memory.bytes(second).take(third as usize).collect();
            self.memory.written[usize::from(first != 1)].extend(bytes);
        }
        self.return_with(&registers);
        Ok(())
    }

    pub fn finish(self, ending: Ending) -> Run {
        let [output, errors] = self.memory.written;
        Run {
            ending,
            output,
            errors,
            ..self.run
        }
    }
}
