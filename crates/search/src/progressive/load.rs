//! Puts the data of a case into a state, for a concrete run of its fragment.

use lodestone_cases::{Contents, Fragment, GlobalData, Piece, Pointer, Referent, StubCall, Word};
use lodestone_exec::code::Call;
use lodestone_exec::memory::{self, Allocation, Source, UNINITIALISED_BYTE};
use lodestone_exec::value::Value;
use lodestone_exec::{Halt, Machine, State, Step};
use lodestone_ir::{Home, Symbol};

use super::advance::Origin;
use super::analysis::Analysis;
use super::calls::stub_pointer;
use super::extract::number;
use super::start::{fragment_state, locals};

/// Where the things lie that a case can point to.
#[derive(Default)]
pub struct Addresses {
    pub objects: Vec<Value>,
    /// Of each variable in memory, with its slot.
    locals: Vec<(u32, Value)>,
}

/// Whatever does not fit ends the run, without a fault.
pub struct Loader<'a, 'p> {
    pub machine: &'a mut Machine<'p>,
    pub analysis: &'a Analysis<'a>,
    pub addresses: &'a mut Addresses,
}

impl<'p> Loader<'_, 'p> {
    /// With `is_moved`, the stack and the objects are elsewhere.
    pub fn set_up(
        &mut self,
        origin: Origin,
        fragment: &Fragment,
        is_moved: bool,
    ) -> Step<State<'p>> {
        let mut memory = self.machine.image.initial_memory();
        if is_moved {
            memory.move_on();
        }
        let mut state = fragment_state(self.machine.image, origin, memory)?;
        let code = state.frame().code;
        let body = self.machine.image.body_of(code);
        let mut order: Vec<usize> = (0..fragment.objects.len()).collect();
        if is_moved {
            order.reverse();
        }
        self.addresses.objects = vec![Value::ZERO; order.len()];
        for index in order {
            let source = Source::Malloc(state.user_site());
            let allocation = Allocation {
                capacity: fragment.objects[index].size,
                symbolic_size: None,
                align: 1,
                contents: memory::Contents::filled(0),
            };
            self.addresses.objects[index] = state
                .memory
                .allocate(source, allocation)
                .ok_or(Halt::DROPPED)?;
        }
        let locals = locals(body, code, origin.block);
        self.addresses.locals = (locals
            .iter()
            .filter(|(_, local)| matches!(local.home, Home::Memory(_))))
        .map(|(_, local)| (local.slot, state.read(code.slots[local.home.reg()].into())))
        .collect();
        for (index, object) in fragment.objects.iter().enumerate() {
            self.store(&mut state, self.addresses.objects[index], &object.data)?;
        }
        self.store_globals(&mut state, &fragment.globals)?;
        let live: Vec<_> = code.liveness.at_start(origin.block).collect();
        for (parameter, word) in body.parameters.iter().zip(&fragment.arguments) {
            if live.contains(&parameter.reg) {
                state.write(code.slots[parameter.reg], self.word(word)?);
            }
        }
        for (_, variable) in locals {
            let given = fragment
                .locals
                .iter()
                .find(|local| local.slot == variable.slot);
            let (data, slot) = (
                given.map_or(&[][..], |local| &local.data),
                code.slots[variable.home.reg()],
            );
            if let Home::Register(reg) = variable.home {
                let width = body.registers[reg].ty.bits(&self.analysis.program.target);
                let mut contents = memory::Contents::filled(UNINITIALISED_BYTE);
                self.write(&mut contents, 0, data)?;
                let (terms, length) = (&mut self.machine.terms, width.div_ceil(8));
                state.write(
                    slot,
                    contents
                        .read(terms, 0, length)
                        .resize(terms, 8 * length, width),
                );
            } else {
                let pointer = state.read(slot.into());
                self.store(&mut state, pointer, data)?;
            }
        }
        Ok(state)
    }

    /// Carries out a call by its stub.
    pub fn stub(&mut self, state: &mut State<'p>, call: &Call, stub: &StubCall) -> Step {
        for output in &stub.outputs {
            let (argument, _) = call
                .arguments
                .get(output.argument as usize)
                .ok_or(Halt::DROPPED)?;
            self.store(state, state.read(argument.src), &output.data)?;
        }
        self.store_globals(state, &stub.globals)?;
        for (&(slot, _), word) in call.results.iter().zip(&stub.results) {
            state.write(slot, self.word(word)?);
        }
        state.frame_mut().pc += 1;
        Ok(())
    }

    fn store_globals(&mut self, state: &mut State<'p>, globals: &[GlobalData]) -> Step {
        for GlobalData { symbol, data } in globals {
            let start = self.referent(&Referent::Global(symbol.clone()))?;
            self.store(state, start, data)?;
        }
        Ok(())
    }

    /// Ends the run, without a fault, unless all the data lies in a writable object.
    fn store(&mut self, state: &mut State<'p>, start: Value, data: &[Piece]) -> Step {
        let Some(last) = data.last() else {
            return Ok(());
        };
        let length = match &last.contents {
            Contents::Bytes(bytes) => bytes.len() as u64,
            Contents::Pointer(_) => (self.machine.pointer_bits / 8).into(),
        };
        let object = state.memory.get_mut(start.origin()).ok_or(Halt::DROPPED)?;
        let offset = start
            .bits()
            .and_then(|address| object.certain_offset(address, last.offset + length));
        self.write(&mut object.contents, offset.ok_or(Halt::DROPPED)?, data)
    }

    fn write(&mut self, contents: &mut memory::Contents, start: u32, data: &[Piece]) -> Step {
        for piece in data {
            let offset = start + piece.offset as u32;
            match &piece.contents {
                Contents::Bytes(bytes) => contents.write_plain(offset, bytes),
                Contents::Pointer(pointer) => contents.write_concrete(
                    offset,
                    self.machine.pointer_bits / 8,
                    self.pointer(pointer)?,
                ),
            }
        }
        Ok(())
    }

    fn word(&mut self, word: &Word) -> Step<Value> {
        match word {
            Word::Pointer(pointer) => self.pointer(pointer),
            Word::Bytes(_, bytes) if bytes.len() <= 8 => Ok(Value::concrete(number(bytes))),
            Word::Bytes(_, bytes) => {
                let words: Vec<u64> = bytes.chunks(8).map(number).collect();
                let term = self
                    .machine
                    .terms
                    .wide_constant(8 * bytes.len() as u32, &words);
                Ok(self.machine.value(term))
            }
        }
    }

    fn pointer(&mut self, pointer: &Pointer) -> Step<Value> {
        let start = self.referent(&pointer.to)?;
        Ok(self.machine.displace(start, pointer.offset))
    }

    fn referent(&self, referent: &Referent) -> Step<Value> {
        let address = |symbol| self.machine.image.address(symbol, 0);
        let found = match referent {
            Referent::Object(index) => self.addresses.objects.get(*index as usize).copied(),
            Referent::Global(name) => self
                .analysis
                .globals
                .get(&**name)
                .map(|&id| address(Symbol::Global(id))),
            Referent::Function(name) => self
                .analysis
                .functions
                .get(&**name)
                .map(|&id| address(Symbol::Function(id))),
            Referent::Local(slot) => self
                .addresses
                .locals
                .iter()
                .find(|(own, _)| own == slot)
                .map(|local| local.1),
            Referent::Stub(_) => Some(stub_pointer(self.machine.image)),
        };
        found.ok_or(Halt::DROPPED)
    }
}
