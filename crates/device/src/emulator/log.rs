//! Reads QEMU's log of `-d exec,cpu` as it is written.

/// An instruction, or the first of a block, with the core's state before it.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    pub address: u32,
    /// The rest is zero unless registers are logged.
    pub registers: [u32; 32],
    /// A Cortex-M's xPSR.
    pub status: u32,
    /// RISC-V's `mtvec`.
    pub trap_vector: u32,
}

#[derive(Default)]
pub struct Log {
    /// QEMU logs a step before it takes it, and may then take it back.
    pending: Option<State>,
}

impl Log {
    /// Gives the step that this line shows to have been taken.
    pub fn read(&mut self, line: &str) -> Option<State> {
        if line.starts_with("Trace ") {
            let address = hexadecimal(line.split('/').nth(1)?)?;
            return self.pending.replace(State {
                address,
                ..State::default()
            });
        } else if line.starts_with("Stopped execution") || line.starts_with("cpu_io_recompile") {
            self.pending = None;
        }
        let state = self.pending.as_mut()?;
        let mut words = line.split([' ', '=']).filter(|word| !word.is_empty());
        while let Some(name) = words.next() {
            let place = match name {
                "XPSR" => &mut state.status,
                "mtvec" => &mut state.trap_vector,
                _ => {
                    let number = name.strip_prefix(['R', 'x'])?.split('/').next()?;
                    state.registers.get_mut(number.parse::<usize>().ok()?)?
                }
            };
            *place = hexadecimal(words.next()?)?;
        }
        None
    }

    pub fn last(&mut self) -> Option<State> {
        self.pending.take()
    }
}

fn hexadecimal(digits: &str) -> Option<u32> {
    u64::from_str_radix(digits, 16)
        .ok()
        .map(|value| value as u32)
}
