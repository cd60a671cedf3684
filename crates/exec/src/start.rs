//! Makes the program's first state, with its arguments and its environment in memory.

use crate::memory::{Allocation, Contents, MAX_OBJECT_SIZE, Source};
use crate::seed::{Seed, SeedReader};
use crate::value::Value;
use crate::{Error, Machine, SeedInputs, State, Thread};

impl<'p> Machine<'p> {
    /// The program's first state, with symbolic inputs. It follows the seeds.
    pub fn initial_state(&self, seeds: &[SeedInputs]) -> Result<State<'p>, Error> {
        let mut state = self.start()?;
        state.history_mut().seeds = seeds.iter().cloned().map(Seed::new).collect();
        self.attach_devices(&mut state);
        Ok(state)
    }

    /// The same, with one seed, of which only these bytes are symbolic. Each is an input's index and an offset.
    pub fn partly_symbolic_state(
        &self,
        seed: SeedInputs,
        bytes: &[(u32, u32)],
    ) -> Result<State<'p>, Error> {
        let mut state = self.initial_state(&[seed])?;
        state.history_mut().symbolic_only = Some(bytes.into());
        Ok(state)
    }

    /// The program's first state, for a run on these inputs alone.
    pub fn concrete_state(&self, inputs: SeedInputs) -> Result<State<'p>, Error> {
        let mut state = self.start()?;
        state.history_mut().given = Some(SeedReader::new(inputs));
        self.attach_devices(&mut state);
        Ok(state)
    }

    /// The state in which the C runtime's start-up code is about to run.
    fn start(&self) -> Result<State<'p>, Error> {
        let (image, world) = (self.image, self.world);
        let code = image
            .code(image.program.start)
            .filter(|code| code.parameters.len() == 3)
            .ok_or(Error::NoStart)?;
        let mut state = State::new(Thread::new(code, image.errno), image.initial_memory());
        let argv = self
            .strings(&mut state, &world.arguments)
            .ok_or(Error::ArgumentsTooLarge)?;
        let envp = self
            .strings(&mut state, &world.environment)
            .ok_or(Error::ArgumentsTooLarge)?;
        state.thread.registers[..3].copy_from_slice(&[
            Value::concrete(world.arguments.len() as u64),
            argv,
            envp,
        ]);
        Ok(state)
    }

    /// An array of strings that ends in a null pointer.
    fn strings(&self, state: &mut State<'p>, strings: &[Vec<u8>]) -> Option<Value> {
        let word = self.pointer_bits / 8;
        let mut array = Contents::filled(0);
        for (index, string) in (0..).zip(strings) {
            array.write_concrete(
                index * word,
                word,
                provide(state, Contents::from_bytes(string), string.len() + 1)?,
            );
        }
        provide(state, array, (strings.len() + 1) * word as usize)
    }
}

/// A new object that comes from outside the program, if there is room for it.
pub(crate) fn provide(state: &mut State, contents: Contents, size: usize) -> Option<Value> {
    let size = Some(size as u64).filter(|&size| size <= MAX_OBJECT_SIZE)?;
    (state.memory).allocate(Source::Environment, Allocation::fixed(size, 16, contents))
}
