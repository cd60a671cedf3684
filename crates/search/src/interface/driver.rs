//! Tells the driver from the library in the program that has both, and reads the driver's variables.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use lodestone_cases::Place;
use lodestone_exec::coverage::Trail;
use lodestone_exec::value::{Origin, Value};
use lodestone_exec::{Checks, Signals, State};
use lodestone_interface::Api;
use lodestone_interface::c::DRIVER_FILE;
use lodestone_ir::{LocationId, Owner, Program, Symbol};
use rustc_hash::FxHashMap;

use crate::World;
use crate::pool::Session;

pub struct Driver<'p> {
    pub session: &'p Session<'p>,
    pub api: &'p Api,
    /// The kinds of bug that the user wants to hear of.
    pub wanted: Checks,
    /// Its clock and its random bytes differ from those of the session's.
    pub other_world: World,
    /// They are never set. A trial is short, and must not be cut off.
    pub signals: Signals,
    variables: FxHashMap<&'p str, Value>,
    /// The library's own variables.
    pub globals: Vec<Origin>,
    /// By edge.
    is_of_library: Vec<bool>,
    /// By the name of a function.
    edges: FxHashMap<&'p str, Range<u32>>,
    /// By function of the interface: a bit for each parameter whose object it has been seen to take over.
    pub takes_over: Vec<AtomicU32>,
    /// In bytes.
    pub word: u32,
}

pub fn is_in_driver(place: &Place) -> bool {
    place.file == DRIVER_FILE
}

fn is_drivers(program: &Program, location: Option<LocationId>) -> bool {
    let sources = &program.sources;
    location.is_some_and(|it| sources.files[sources.locations[it].file].name == DRIVER_FILE)
}

impl<'p> Driver<'p> {
    pub fn new(session: &'p Session<'p>, api: &'p Api, wanted: Checks) -> Self {
        let (image, program) = (&session.image, session.image.program);
        let (mut variables, mut globals) = (FxHashMap::default(), Vec::new());
        for (id, global) in
            (program.globals.iter()).filter(|it| it.1.owner == Owner::User && !it.1.read_only)
        {
            let address = image.address(Symbol::Global(id), 0);
            match is_drivers(program, global.location) {
                true => _ = variables.insert(&*global.name, address),
                false => globals.push(address.origin()),
            }
        }
        // A function's edges follow its entry.
        let mut is_of_library = vec![false; image.edges.count() as usize];
        let mut entries = Vec::from_iter(
            program
                .user_bodies()
                .map(|(id, _)| (image.edges.entry(id).number(), id)),
        );
        entries.sort_unstable();
        let ends = entries
            .iter()
            .skip(1)
            .map(|it| it.0)
            .chain([image.edges.target().number()]);
        let mut edges = FxHashMap::default();
        for (&(start, id), end) in entries.iter().zip(ends) {
            edges.insert(&*program.functions[id].name, start..end);
            is_of_library[start as usize..end as usize]
                .fill(!is_drivers(program, program.functions[id].location));
        }
        let mut other_world = session.options.world.clone();
        let outside = &mut other_world.outside;
        (outside.symbolic_clock, outside.symbolic_random) = (true, true);
        other_world.malloc_may_fail = false;
        Driver {
            session,
            api,
            wanted,
            other_world,
            signals: Signals::default(),
            variables,
            globals,
            is_of_library,
            edges,
            takes_over: api.functions.iter().map(|_| 0.into()).collect(),
            word: program.target.pointer_bits / 8,
        }
    }

    pub fn library_edges(&self) -> u64 {
        self.is_of_library.iter().filter(|&&it| it).count() as u64
    }

    pub fn own_edges(&self) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.is_of_library)
            .filter(|it| !it.1)
            .map(|it| it.0)
    }

    pub fn edges_of(&self, function: &str) -> Range<u32> {
        self.edges.get(function).cloned().unwrap_or(0..0)
    }

    pub fn edges_in_library(&self, trail: &Trail) -> Vec<u32> {
        let edges = trail.edges().map(|edge| edge.number());
        edges
            .filter(|&edge| self.is_of_library[edge as usize])
            .collect()
    }

    /// The address of one of the variables that `driver.c` marks. Null if no call has a use for it.
    pub fn address(&self, variable: &str) -> Value {
        self.variables.get(variable).copied().unwrap_or(Value::ZERO)
    }

    /// The word at an index of such a variable.
    pub fn read(&self, state: &State, variable: &str, index: usize) -> Value {
        load(
            state,
            self.address(variable),
            index * self.word as usize,
            self.word,
        )
        .unwrap_or(Value::ZERO)
    }

    pub fn number(&self, state: &State, variable: &str) -> usize {
        self.read(state, variable, 0).bits().unwrap_or(0) as usize
    }

    pub fn slot(&self, state: &State, slot: u8) -> Value {
        self.read(state, "lodestone_slots", slot.into())
    }

    /// What the call that is under way has for a pointer at that position.
    pub fn pointer(&self, state: &State, position: usize) -> Value {
        self.read(state, "lodestone_pointers", position)
    }
}

/// `None` unless the bytes lie in the pointer's object, and are all initialised.
pub fn load(state: &State, pointer: Value, offset: usize, length: u32) -> Option<Value> {
    let object = state.memory.get(pointer.origin())?;
    let start = object.certain_offset(pointer.bits()? + offset as u64, length.into())?;
    let (mut bytes, origin) = (Vec::new(), object.contents.origin(start, length));
    object
        .contents
        .read_plain(start..start + length, &mut bytes)
        .then_some(())?;
    let bits = bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Some(Value::pointer(bits, origin))
}

/// Whether the block is initialised, and holds nothing but zeros.
pub fn is_zero(state: &State, block: Origin) -> bool {
    let mut bytes = Vec::new();
    state.memory.get(block).is_some_and(|object| {
        object.contents.read_plain(0..object.capacity, &mut bytes)
            && bytes.iter().all(|&it| it == 0)
    })
}
