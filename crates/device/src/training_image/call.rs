//! A replay case as a call of the deployed code: an address, arguments, and bytes to put into RAM.
//!
//! The compiler may have inlined the function, dropped a parameter or folded a variable, and the
//! firmware has code where the case has a stub. So a call need not go the case's way. Whichever way it
//! goes, the emulator says what ran, and that is all that training needs.

use std::ops::Range;

use lodestone_cases::{Contents, Data, Fragment, Pointer, Referent, Scalar, Word};

use super::stubs::Stubs;
use crate::binary::Cpu;
use crate::linked::{Linked, Symbol};

/// The least that an object is given, so that a variation of its contents can be longer.
const ROOM: u32 = 96;
/// Pieces of data that are no further apart than this become one.
const SMALL_GAP: u32 = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// As a function pointer.
    pub entry: u32,
    /// In registers, and then on the stack.
    pub arguments: Vec<Argument>,
    pub patches: Vec<Patch>,
    /// The call's objects lie between this and the top of the stack, and begin as zeros.
    pub objects: u32,
    /// The call is ended at its stub call with this number, from one. It is zero if there are no stubs.
    pub stub_limit: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Argument {
    pub value: u32,
    pub is_pointer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Patch {
    pub address: u32,
    pub bytes: Vec<u8>,
    /// How long a variation may make it. A pointer has none, and is not varied.
    pub room: u32,
}

impl Call {
    /// One call for each copy that the compiler made of the case's function, which may be none.
    pub fn all_for(fragment: &Fragment, firmware: &Linked, stubs: &Stubs) -> Vec<Call> {
        let entries = copies(&fragment.function, firmware).filter(|symbol| symbol.is_function);
        let call = |symbol: &Symbol| {
            let mut call = stubs.empty_call(symbol.range.start, firmware);
            stubs.fill(&mut call, fragment);
            call.filled(fragment, firmware)
        };
        entries.filter_map(call).collect()
    }

    /// A call of a function whose parameters are not known. `buffers` has a bit for each of the first
    /// four that is taken for a pointer.
    pub fn guess(entry: u32, buffers: u32, firmware: &Linked, stubs: &Stubs) -> Option<Call> {
        let mut call = stubs.empty_call(entry, firmware);
        for position in 0..4 {
            let (is_pointer, mut value) = (buffers >> position & 1 == 1, 3);
            if is_pointer {
                value = call.allocate(0, firmware)?.start;
                call.patches.push(Patch {
                    address: value,
                    bytes: b"text".into(),
                    room: ROOM - 1,
                });
            }
            call.arguments.push(Argument { value, is_pointer });
        }
        Some(call)
    }

    fn filled(mut self, fragment: &Fragment, firmware: &Linked) -> Option<Call> {
        let objects = (fragment.objects.iter()).map(|object| self.allocate(object.size, firmware));
        let objects: Vec<Range<u32>> = objects.collect::<Option<_>>()?;
        // What the firmware lacks is still not null, and faults if it is used.
        let address = |pointer: &Pointer| {
            let base = match &pointer.to {
                Referent::Object(index) => objects.get(*index as usize).map(|object| object.start),
                Referent::Global(name) => variable(name, firmware).map(|range| range.start),
                Referent::Function(name) => (copies(name, firmware).next())
                    .map(|symbol| firmware.function_pointer(symbol.range.start)),
                Referent::Local(_) | Referent::Stub(_) => None,
            };
            base.unwrap_or(0xffff_0000)
                .wrapping_add(pointer.offset as u32)
        };
        for (object, range) in fragment.objects.iter().zip(&objects) {
            // The last byte stays zero, to end a string.
            self.patch(range.start..range.end - 1, &object.data, &address, firmware);
        }
        for global in &fragment.globals {
            let range = variable(&global.symbol, firmware);
            if let Some(range) = range.filter(|range| firmware.ram.contains(&range.start)) {
                self.patch(range, &global.data, &address, firmware);
            }
        }
        for word in &fragment.arguments {
            match word {
                Word::Pointer(pointer) => self.arguments.push(Argument {
                    value: address(pointer),
                    is_pointer: true,
                }),
                Word::Bytes(Scalar::Float(_), _) if firmware.has_hard_floats => {}
                Word::Bytes(_, bytes) => self.pass(bytes, firmware.cpu()),
            }
        }
        Some(self)
    }

    /// Objects may take half of the room that the stack has.
    fn allocate(&mut self, size: u64, firmware: &Linked) -> Option<Range<u32>> {
        let size = u32::try_from(size).ok()?.checked_add(1)?.max(ROOM);
        let start = self.objects.checked_sub(size)? & !15;
        let range = start..std::mem::replace(&mut self.objects, start);
        (firmware.stack_top - start <= firmware.stack_room / 2).then_some(range)
    }

    fn patch(
        &mut self,
        within: Range<u32>,
        data: &Data,
        address: &dyn Fn(&Pointer) -> u32,
        firmware: &Linked,
    ) {
        let mut patches = vec![Patch {
            address: within.start,
            bytes: Vec::new(),
            room: 1,
        }];
        for piece in data {
            let (bytes, room) = match &piece.contents {
                Contents::Bytes(bytes) => (bytes.clone(), 1),
                Contents::Pointer(pointer) => (address(pointer).to_le_bytes().into(), 0),
            };
            if piece.offset.saturating_add(bytes.len() as u64) > within.len() as u64 {
                break;
            }
            let address = within.start + piece.offset as u32;
            let last = patches.last_mut().expect("there is a first");
            let end = last.address + last.bytes.len() as u32;
            if room > 0 && last.room > 0 && (end..=end + SMALL_GAP).contains(&address) {
                last.bytes.extend(
                    (end..address)
                        .map(|address| firmware.initial_byte(address))
                        .chain(bytes),
                );
            } else {
                patches.push(Patch {
                    address,
                    bytes,
                    room,
                });
            }
        }
        let mut end = within.end;
        for patch in patches.iter_mut().rev() {
            if patch.room > 0 {
                patch.room = end
                    .saturating_sub(patch.address)
                    .min(ROOM.max(patch.bytes.len() as u32));
            }
            end = patch.address;
        }
        self.patches.extend(
            patches
                .into_iter()
                .filter(|patch| patch.room > 0 || !patch.bytes.is_empty()),
        );
    }

    fn pass(&mut self, bytes: &[u8], cpu: Cpu) {
        // ARM passes eight bytes in an even register and the next, and RISC-V does so on the stack.
        let is_aligned = cpu != Cpu::Rv32 || self.arguments.len() >= 8;
        if bytes.len() == 8 && is_aligned && self.arguments.len() % 2 == 1 {
            self.arguments.push(Argument::default());
        }
        self.arguments.extend(bytes.chunks(4).map(|word| {
            Argument {
                value: word
                    .iter()
                    .rfold(0, |value, &byte| value << 8 | u32::from(byte)),
                is_pointer: false,
            }
        }));
    }
}

/// The symbols that a name of the sources' has become. GCC calls its copies of `f` `f.isra.0` and the
/// like, and our linker calls the second `static` of that name `f.1`.
fn copies<'a>(name: &'a str, firmware: &'a Linked) -> impl Iterator<Item = &'a Symbol> {
    let is_number = |suffix: &str| suffix.bytes().all(|digit| digit.is_ascii_digit());
    let name = name
        .rsplit_once('.')
        .filter(|(_, suffix)| is_number(suffix))
        .map_or(name, |(name, _)| name);
    let suffixed = firmware
        .symbols
        .range(format!("{name}.")..format!("{name}/"));
    let all = firmware
        .symbols
        .get(name)
        .into_iter()
        .chain(suffixed.map(|(_, symbols)| symbols));
    all.flatten()
}

/// A function's `static` variable is `function.name` to clang, and `name.0` to GCC.
fn variable(name: &str, firmware: &Linked) -> Option<Range<u32>> {
    let mut names = [name].into_iter().chain(name.split('.').nth(1));
    names.find_map(|name| {
        let symbol = copies(name, firmware).find(|symbol| !symbol.is_function)?;
        Some(symbol.range.clone())
    })
}
