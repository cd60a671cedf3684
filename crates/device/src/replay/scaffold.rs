//! Puts a fragment's state into the device, and stands in for its stubs.

use lodestone_cases::{
    Contents, Data, Fragment, GlobalData, Local, Pointer, Referent, StubCall, Word,
};
use lodestone_ir::{BlockId, Function, Operation, Point};
use rustc_hash::FxHashMap;

use super::convention::{Slot, bits, returns_in_memory, words};
use super::locals::{Frame, is_promoted, widened};
use crate::error::{Error, Result};
use crate::isa::{A0, RA, Registers, SP};
use crate::memory::Memory;
use crate::session::Session;
use crate::{Ending, Firmware};

/// Addresses without memory: the fragment's caller, and after it the functions that are only stubs.
const CALLER: u32 = 0xffff_0000;
/// Room for arguments on the stack.
const CALLERS_FRAME: u32 = 1024;

pub struct Scaffold<'a> {
    firmware: &'a Firmware,
    objects: Vec<u32>,
    /// The addresses of those of the fragment's stack slots that are in memory.
    locals: FxHashMap<u32, u32>,
    /// Of each function that is only a stub.
    invented: FxHashMap<&'a str, u32>,
    /// The calls that each stub has yet to answer, the next one last.
    stubs: FxHashMap<u32, Vec<&'a StubCall>>,
    /// Where the next object goes.
    free: u32,
}

impl<'a> Scaffold<'a> {
    /// Leaves the session at the fragment's first instruction.
    pub fn enter(
        firmware: &'a Firmware,
        session: &mut Session,
        fragment: &'a Fragment,
    ) -> Result<Scaffold<'a>> {
        let name = &fragment.function;
        let unfit = |cause: &str| {
            Error::Input(format!(
                "a case for `{name}` does not fit the firmware: {cause}"
            ))
        };
        let source = firmware
            .sources
            .get(name)
            .zip(firmware.image().symbol(name));
        let (source, entry) = source.ok_or_else(|| unfit("there is no such function"))?;
        let mut scaffold = Scaffold::new(firmware, fragment);
        for object in &fragment.objects {
            let address = scaffold.allocate(&mut session.memory, object.size);
            scaffold.objects.push(
                address.ok_or_else(|| unfit("its objects are bigger than the INPUT region"))?,
            );
        }

        let mut registers = session.registers();
        registers[SP] -= CALLERS_FRAME;
        registers[RA] = CALLER;
        scaffold.pass_arguments(
            source,
            &fragment.arguments,
            &mut registers,
            &mut session.memory,
        );
        let mut start = entry;
        if fragment.block != 0 {
            let function = firmware
                .graph()
                .segment_at(entry)
                .map(|segment| segment.function);
            let block = function.and_then(|function| {
                firmware
                    .places
                    .block_starts
                    .get(&(function, BlockId::from_u32(fragment.block)))
            });
            let (Some(&block), Some(framed)) = (block, firmware.debug.lines.prologue_end(entry))
            else {
                // The back end has found that the block cannot run.
                session.address = CALLER;
                return Ok(scaffold);
            };
            registers = session
                .skip(registers, entry, framed)
                .ok_or_else(|| unfit("its frame is bigger than the stack"))?;
            start = block;
            let residences = firmware
                .debug
                .frames
                .get(&entry)
                .map_or(&[][..], Vec::as_slice);
            let frame = Frame::at(firmware.image(), start, residences, registers);
            scaffold.locals = frame.addresses().collect();
            // Two variables with one value share a register. A zero is the likelier not to matter.
            let mut locals: Vec<&Local> = fragment.locals.iter().collect();
            locals.sort_by_key(|local| scaffold.flatten(&local.data, 8) != [0; 8]);
            for local in locals {
                scaffold.set_local(source, &frame, local, &mut registers, &mut session.memory);
            }
        }
        for (object, &address) in fragment.objects.iter().zip(&scaffold.objects) {
            scaffold.write(&mut session.memory, address, &object.data);
        }
        scaffold.set_globals(&mut session.memory, &fragment.globals);
        session.jump(&registers, start);
        Ok(scaffold)
    }

    fn new(firmware: &'a Firmware, fragment: &'a Fragment) -> Scaffold<'a> {
        let mut scaffold = Scaffold {
            firmware,
            objects: Vec::new(),
            locals: FxHashMap::default(),
            invented: FxHashMap::default(),
            stubs: FxHashMap::default(),
            free: firmware.image().input.start + 64,
        };
        for call in fragment.stubs.iter().rev() {
            let unused = CALLER + 8 + 4 * scaffold.invented.len() as u32;
            let address = firmware
                .image()
                .symbol(&call.callee)
                .unwrap_or_else(|| *scaffold.invented.entry(&call.callee).or_insert(unused));
            scaffold.stubs.entry(address).or_default().push(call);
        }
        scaffold
    }

    /// A block that `free` takes back: see `runtime/src/heap.c`.
    fn allocate(&mut self, memory: &mut Memory, size: u64) -> Option<u32> {
        let address = self.free.next_multiple_of(16);
        let end = u64::from(address) + size.checked_add(4)?.max(16).checked_next_power_of_two()?;
        self.free = u32::try_from(end)
            .ok()
            .filter(|&end| end <= self.firmware.image().input.end)?;
        memory.write(address - 4, &(size as u32).to_le_bytes());
        Some(address)
    }

    fn pass_arguments(
        &mut self,
        function: &Function,
        arguments: &[Word],
        registers: &mut Registers,
        memory: &mut Memory,
    ) {
        let mut next = Slot::default();
        if returns_in_memory(function.results.iter().map(|&ty| bits(ty))) {
            let room = self.allocate(memory, 64).unwrap_or(0);
            next.take(32).write(&[room], registers, memory);
        }
        let signs = &self.firmware.signatures[&function.symbol].signed_parameters;
        for (index, argument) in arguments.iter().enumerate() {
            let bytes = self.bytes(argument);
            let mut value = words(&bytes, signs.get(index) == Some(&true));
            if value.len() > 2 {
                value = vec![self.allocate(memory, bytes.len() as u64).unwrap_or(0)];
                memory.write(value[0], &bytes);
            }
            next.take(8 * bytes.len() as u32)
                .write(&value, registers, memory);
        }
    }

    fn set_local(
        &self,
        function: &Function,
        frame: &Frame,
        local: &Local,
        registers: &mut Registers,
        memory: &mut Memory,
    ) {
        let mut variables = function.body.iter().flat_map(|body| &body.variables);
        let Some(variable) = variables.find(|variable| variable.slot == local.slot) else {
            return;
        };
        match self.locals.get(&local.slot) {
            Some(&address) if !is_promoted(variable) => self.write(memory, address, &local.data),
            _ => {
                let bytes = self.flatten(&local.data, variable.size as usize);
                frame.assign(
                    local.slot,
                    &widened(&bytes, variable, &self.firmware.types),
                    registers,
                    memory,
                );
            }
        }
    }

    /// Ends the run if the fragment has returned, and answers a call of a stub.
    pub fn intercept(&mut self, session: &mut Session) -> Result<(), Ending> {
        if session.address == CALLER {
            return Err(Ending::Returned);
        }
        let Some(calls) = self.stubs.get_mut(&session.address) else {
            return Ok(());
        };
        let mut registers = session.registers();
        // The library's calls and the compiler's own are real.
        let Some((argument_bits, result_bits)) = call_before(self.firmware, registers[RA]) else {
            return Ok(());
        };
        let call = calls.pop().ok_or(Ending::Stopped)?;
        let memory = &mut session.memory;
        let mut next = Slot::default();
        let in_memory = returns_in_memory(result_bits.into_iter());
        if in_memory {
            next.take(32);
        }
        let arguments: Vec<u32> = argument_bits
            .into_iter()
            .map(|bits| next.take(bits).read(&registers, memory))
            .collect();
        for output in &call.outputs {
            if let Some(&address) = arguments.get(output.argument as usize) {
                self.write(memory, address, &output.data);
            }
        }
        self.set_globals(memory, &call.globals);
        let signed = self
            .firmware
            .signatures
            .get(&call.callee)
            .is_some_and(|callee| callee.signed_result);
        let results: Vec<u32> = call
            .results
            .iter()
            .flat_map(|result| words(&self.bytes(result), signed))
            .collect();
        match in_memory {
            true => memory.write(
                registers[A0],
                &results
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .collect::<Vec<_>>(),
            ),
            false => Slot::default().write(&results, &mut registers, memory),
        }
        session.return_with(&registers);
        Ok(())
    }

    fn set_globals(&self, memory: &mut Memory, globals: &[GlobalData]) {
        for global in globals {
            // The linker drops a variable of the library's that no code uses.
            if let Some(address) = self.firmware.image().symbol(&global.symbol) {
                self.write(memory, address, &global.data);
            }
        }
    }

    fn write(&self, memory: &mut Memory, address: u32, data: &Data) {
        for piece in data {
            memory.write(
                address.wrapping_add(piece.offset as u32),
                &self.contents(&piece.contents),
            );
        }
    }

    /// The first `size` bytes, with zeros for those that are not given.
    fn flatten(&self, data: &Data, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        for piece in data {
            let places = bytes.iter_mut().skip(piece.offset as usize);
            places
                .zip(self.contents(&piece.contents))
                .for_each(|(place, byte)| *place = byte);
        }
        bytes
    }

    fn contents(&self, contents: &Contents) -> Vec<u8> {
        match contents {
            Contents::Bytes(bytes) => bytes.clone(),
            Contents::Pointer(pointer) => self.address(pointer).to_le_bytes().to_vec(),
        }
    }

    fn bytes(&self, word: &Word) -> Vec<u8> {
        match word {
            Word::Bytes(_, bytes) => bytes.clone(),
            Word::Pointer(pointer) => self.address(pointer).to_le_bytes().to_vec(),
        }
    }

    /// What the firmware does not have is still not null, and faults if it is used.
    fn address(&self, pointer: &Pointer) -> u32 {
        let base = match &pointer.to {
            Referent::Object(index) => self.objects.get(*index as usize).copied(),
            Referent::Local(slot) => self.locals.get(slot).copied(),
            Referent::Global(name) | Referent::Function(name) | Referent::Stub(name) => self
                .invented
                .get(name.as_str())
                .copied()
                .or_else(|| self.firmware.image().symbol(name)),
        };
        base.unwrap_or(CALLER + 4)
            .wrapping_add(pointer.offset as u32)
    }
}

/// The widths of the arguments and of the results of the user's call that returns to `address`.
fn call_before(firmware: &Firmware, address: u32) -> Option<(Vec<u32>, Vec<u32>)> {
    firmware
        .places
        .points
        .get(&address)?
        .iter()
        .find_map(|&(function, point)| {
            let Point::AfterCall(block, site) = point else {
                return None;
            };
            let body = firmware.sources[&firmware.graph().functions[function as usize].symbol]
                .body
                .as_ref()?;
            body.blocks[block]
                .instructions
                .iter()
                .find_map(|instruction| match &instruction.operation {
                    Operation::Call(call) if call.site == Some(site) => Some((
                        call.arguments
                            .iter()
                            .map(|argument| bits(argument.ty))
                            .collect(),
                        call.results
                            .iter()
                            .map(|&result| bits(body.registers[result].ty))
                            .collect(),
                    )),
                    _ => None,
                })
        })
}
