//! Runs a case concretely, from nothing but what its file will hold. This alone says what it covers.
//!
//! A fragment runs twice, with its stack and its objects elsewhere, and is cut where the two runs part.
//! What is left does not depend on addresses, which a native run would not have.

use lodestone_cases::{
    Bug, CaseEnding, Contents, Fragment, GlobalData, Piece, Pointer, Referent, Start, StubCall,
    Word, is_exit,
};
use lodestone_ir::{Home, Owner, Symbol};

use super::advance::{Cursors, LONGEST_FRAGMENT, Origin};
use super::atlas::Atlas;
use super::calls::{Route, symbol};
use super::extract::number;
use super::start::locals;
use crate::code::{Call, Op, Site};
use crate::findings::Diverted;
use crate::interpret::{Access, End, Machine, Step};
use crate::memory::{self, Allocation, Source, UNINITIALISED_BYTE};
use crate::state::State;
use crate::value::Value;

/// The most marker paths that are recorded of a whole program.
const LONGEST_PROGRAM: usize = 100_000;

/// What a case does.
pub struct Course {
    pub markers: Vec<u32>,
    pub ending: CaseEnding,
    /// It may lie beyond the last marker that was recorded.
    pub bug: Option<(Bug, Site)>,
    /// How many stubs had been called at each marker.
    stubs_called: Vec<usize>,
}

impl Course {
    /// Ends the case at its last marker, and takes the later calls out of its start.
    pub fn stop(&mut self, start: &mut Start) {
        (self.ending, self.bug) = (CaseEnding::Stop, None);
        if let Start::Fragment(fragment) = start {
            let last = self.markers.len().checked_sub(1);
            fragment
                .stubs
                .truncate(last.map_or(0, |last| self.stubs_called[last]));
        }
    }
}

pub fn confirm<'p>(
    machine: &mut Machine<'p>,
    atlas: &Atlas,
    origin: Origin,
    start: &mut Start,
    fuel: u64,
) -> Course {
    let mut run = |is_moved| {
        let mut run = Run {
            machine,
            atlas,
            origin,
            start,
            objects: Vec::new(),
            locals: Vec::new(),
            stubs_called: 0,
            course: Course {
                markers: Vec::new(),
                ending: CaseEnding::Stop,
                bug: None,
                stubs_called: Vec::new(),
            },
        };
        run.whole(is_moved, fuel);
        run.machine.given = None;
        run.course
    };
    let mut course = run(false);
    if let Start::Program(_) = start {
        return course;
    }
    let other = run(true);
    let outcome = |course: &Course| {
        let fault = course.bug.as_ref().map(|(bug, site)| (bug.kind, *site));
        (fault, course.ending == CaseEnding::Return)
    };
    if other.markers != course.markers || outcome(&other) != outcome(&course) {
        let pairs = course.markers.iter().zip(&other.markers);
        course
            .markers
            .truncate(pairs.take_while(|(a, b)| a == b).count());
        course.ending = CaseEnding::Stop;
    }
    if course.ending == CaseEnding::Stop {
        course.stop(start);
    }
    course
}

struct Run<'a, 'p> {
    machine: &'a mut Machine<'p>,
    atlas: &'a Atlas<'a>,
    origin: Origin,
    start: &'a Start,
    objects: Vec<Value>,
    /// The address of each variable in memory, by its slot.
    locals: Vec<(u32, Value)>,
    stubs_called: usize,
    course: Course,
}

impl<'p> Run<'_, 'p> {
    fn whole(&mut self, is_moved: bool, fuel: u64) {
        let counts = self.machine.counts;
        let state = match self.start {
            Start::Program(inputs) => {
                self.machine.given = Some(inputs.clone());
                self.machine.initial_state().map_err(|_| End::Over)
            }
            Start::Fragment(fragment) => self.set_up(fragment, is_moved),
        };
        let Ok(mut state) = state else {
            return;
        };
        let is_recorded = self.follow(&mut state, fuel);
        match self.machine.diverted.as_mut().and_then(Vec::pop) {
            Some(Diverted::Exit(status)) if is_recorded => {
                let status = self
                    .machine
                    .example(&state, status)
                    .bits()
                    .unwrap_or_default();
                self.course.ending = CaseEnding::Exit(status as u8);
            }
            Some(Diverted::Fault(path, fault)) => {
                let bug = self.machine.describe(&state, &path, &fault);
                if is_recorded {
                    self.course.ending = CaseEnding::Bug(Box::new(bug.clone()));
                }
                self.course.bug = Some((bug, state.user_site()));
            }
            _ => {}
        }
        self.machine.diverted = Some(Vec::new());
        self.machine.spawned.clear();
        // It is a path that the search has counted already.
        self.machine.counts = crate::interpret::Counts {
            instructions: self.machine.counts.instructions,
            ..counts
        };
    }

    /// Says whether all the marker paths were recorded.
    fn follow(&mut self, state: &mut State<'p>, fuel: u64) -> bool {
        let deadline = self.machine.counts.instructions + fuel;
        let (mut cursors, mut is_recorded) = (Cursors::default(), true);
        while self.machine.run_concrete(state, deadline)
            && self.machine.counts.instructions < deadline
        {
            let outcome = match (state.op(), self.start) {
                (&Op::Probe(point), _) => {
                    is_recorded &= self.can_record(state);
                    let ended = cursors
                        .pass(self.atlas, state, point)
                        .filter(|_| is_recorded);
                    self.course.markers.extend(ended);
                    self.course
                        .stubs_called
                        .extend(ended.map(|_| self.stubs_called));
                    Ok(())
                }
                (_, Start::Program(_)) => self.machine.step(state).map(drop),
                _ if !is_recorded => break,
                (Op::Return { .. }, _) if state.frames.len() == 1 => {
                    self.course.ending = CaseEnding::Return;
                    break;
                }
                (Op::Call(call), Start::Fragment(fragment)) => {
                    self.call(state, call, &fragment.stubs)
                }
                _ => self.machine.step(state).map(drop),
            };
            if outcome.is_err() || self.machine.reporter.is_stopping() {
                break;
            }
        }
        is_recorded
    }

    fn can_record(&self, state: &State<'p>) -> bool {
        if let Start::Fragment(_) = self.start {
            return self.course.markers.len() < LONGEST_FRAGMENT;
        }
        // Another C library would call back in another order, as its `qsort` does.
        let callers = &state.frames[..state.frames.len() - 1];
        let user = callers
            .iter()
            .rposition(|frame| frame.code.owner == Owner::User);
        let library = user.and_then(|user| callers.get(user + 1));
        let is_callback = library
            .is_some_and(|frame| !is_exit(&self.atlas.program.functions[frame.code.function].name));
        self.course.markers.len() < LONGEST_PROGRAM && !is_callback
    }

    fn set_up(&mut self, fragment: &Fragment, is_moved: bool) -> Step<State<'p>> {
        let mut memory = self.machine.image.initial_memory();
        if is_moved {
            memory.move_on();
        }
        let mut state = self.machine.fragment_state(self.origin, memory)?;
        let code = state.frame().code;
        let body = self.machine.image.body_of(code);
        let mut order: Vec<usize> = (0..fragment.objects.len()).collect();
        if is_moved {
            order.reverse();
        }
        self.objects = vec![Value::ZERO; order.len()];
        for index in order {
            let source = Source::Malloc(state.user_site());
            let allocation = Allocation {
                capacity: fragment.objects[index].size as u32,
                symbolic_size: None,
                align: 1,
                contents: memory::Contents::filled(0),
            };
            self.objects[index] = state.memory.allocate(source, allocation).ok_or(End::Over)?;
        }
        let locals = locals(body, code, self.origin.block);
        self.locals = (locals
            .iter()
            .filter(|(_, local)| matches!(local.home, Home::Memory(_))))
        .map(|(_, local)| (local.slot, state.read(code.slots[local.home.reg()].into())))
        .collect();
        for (index, object) in fragment.objects.iter().enumerate() {
            self.store(&mut state, self.objects[index], &object.data)?;
        }
        self.store_globals(&mut state, &fragment.globals)?;
        let live: Vec<_> = code.liveness.at_start(self.origin.block).collect();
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
                let width = body.registers[reg].ty.bits(&self.atlas.program.target);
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

    fn call(&mut self, state: &mut State<'p>, call: &'p Call, stubs: &[StubCall]) -> Step {
        let callee = match self.machine.route(state, call, self.origin) {
            Route::Run => return self.machine.step(state).map(drop),
            Route::Stop => return Err(End::Over),
            Route::Stub(callee, _) => symbol(self.atlas.program, callee),
        };
        for (argument, by_value) in &call.arguments {
            if let Some(by_value) = by_value {
                let copy = Access::read(state.read(argument.src), Value::concrete(by_value.size));
                self.machine.locate(state, copy)?;
            }
        }
        let fits =
            |stub: &&StubCall| stub.callee == callee && stub.results.len() == call.results.len();
        let stub = stubs.get(self.stubs_called).filter(fits).ok_or(End::Over)?;
        self.stubs_called += 1;
        for output in &stub.outputs {
            let (argument, _) = call
                .arguments
                .get(output.argument as usize)
                .ok_or(End::Over)?;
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
        let object = state.memory.get_mut(start.origin()).ok_or(End::Over)?;
        let offset = start
            .bits()
            .and_then(|address| object.certain_offset(address, last.offset + length));
        self.write(&mut object.contents, offset.ok_or(End::Over)?, data)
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
            Referent::Object(index) => self.objects.get(*index as usize).copied(),
            Referent::Global(name) => self
                .atlas
                .globals
                .get(&**name)
                .map(|&id| address(Symbol::Global(id))),
            Referent::Function(name) => self
                .atlas
                .functions
                .get(&**name)
                .map(|&id| address(Symbol::Function(id))),
            Referent::Local(slot) => self
                .locals
                .iter()
                .find(|(own, _)| own == slot)
                .map(|local| local.1),
            Referent::Stub(_) => Some(self.machine.stub_pointer()),
        };
        found.ok_or(End::Over)
    }
}
