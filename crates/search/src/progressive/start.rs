//! The state in which a job starts, with as much of it unconstrained as its strategy says.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use lodestone_cases::Strategy;
use lodestone_ir::{BlockId, Body, Home, Operation, Reg, Symbol, Type, TypeKind, Variable};

use super::advance::{Explorer, Origin, Walk, WalkHistory};
use super::analysis::FunctionAnalysis;
use super::unknowns::{Region, Role};
use crate::Error;
use lodestone_exec::State;
use lodestone_exec::code::{Code, Op};
use lodestone_exec::memory::{Allocation, Contents, Memory, Source, UNINITIALISED_BYTE};
use lodestone_exec::value::{self, Value};
use lodestone_exec::{Halt, Image, Step, Thread};

/// The nearest block at or before `block` in which a case can start: nothing is live there but
/// variables and parameters.
pub fn nearest_start(
    body: &Body,
    code: &Code,
    facts: &FunctionAnalysis,
    block: BlockId,
) -> BlockId {
    let mut can_be_set = SecondaryMap::<Reg, bool>::new();
    (body.variables.iter()).for_each(|variable| can_be_set[variable.home.reg()] = true);
    (body.parameters.iter()).for_each(|parameter| can_be_set[parameter.reg] = true);
    let (mut pending, mut seen) = (
        VecDeque::from([block]),
        SecondaryMap::<BlockId, bool>::new(),
    );
    while let Some(block) = pending.pop_front() {
        if code.liveness.at_start(block).all(|reg| can_be_set[reg]) {
            return block;
        }
        let earlier = facts.predecessors[block].iter();
        pending.extend(earlier.filter(|&&earlier| !std::mem::replace(&mut seen[earlier], true)));
    }
    BlockId::new(0)
}

/// The variables that a start inside a function has to set, with their positions in its list.
pub fn locals<'b>(body: &'b Body, code: &Code, block: BlockId) -> Vec<(usize, &'b Variable)> {
    let live: Vec<Reg> = code.liveness.at_start(block).collect();
    let variables = body.variables.iter().enumerate();
    variables
        .filter(|(_, variable)| block.index() > 0 && live.contains(&variable.home.reg()))
        .collect()
}

/// A state at the start of a fragment, in which every variable that it has to set has its room.
/// Those in memory are on the stack, in their order.
pub fn fragment_state<'p>(
    image: &'p Image<'p>,
    origin: Origin,
    memory: Memory<'p>,
) -> Step<State<'p>> {
    let program = image.program;
    let code = image.code(origin.function).ok_or(Halt::DROPPED)?;
    let body = image.body_of(code);
    let mut state = State::new(Thread::new(code, image.errno), memory);
    state.frame_mut().pc = code.block_starts[origin.block];
    for (id, global) in program
        .globals
        .iter()
        .filter(|(_, g)| g.initialiser.is_none() && g.size > 0)
    {
        // A replay defines them, if their size is known.
        if let Some(object) = state
            .memory
            .get_mut(image.address(Symbol::Global(id), 0).origin())
        {
            (object.capacity, object.source) = (global.size as u32, Source::Global(id));
        }
    }
    let room = |size: u64, align: u32| Allocation {
        capacity: size,
        symbolic_size: None,
        align: align.max(1).into(),
        contents: Contents::filled(UNINITIALISED_BYTE),
    };
    if code.variadic {
        // A case gives no unnamed arguments, so it ends where one is read.
        state
            .push_object(u32::MAX, room(0, 1))
            .ok_or(Halt::DROPPED)?;
    }
    let entry = code
        .ops
        .iter()
        .zip(&code.positions)
        .take_while(|(_, at)| at.block.index() == 0);
    let allocations: Vec<_> = entry
        .filter_map(|(op, at)| match op {
            Op::Allocate(allocate) => Some((
                &body.blocks[at.block].instructions[at.index as usize],
                allocate,
            )),
            _ => None,
        })
        .collect();
    for (_, variable) in locals(body, code, origin.block) {
        let Home::Memory(reg) = variable.home else {
            continue;
        };
        let (_, allocate) = (allocations.iter())
                .find(|(source, _)| matches!(source.operation, Operation::Allocate { dst, .. } if dst == reg))
                .filter(|_| variable.size <= lodestone_exec::memory::MAX_OBJECT_SIZE)
                .ok_or(Halt::DROPPED)?;
        let pointer = state.push_object(allocate.variable, room(variable.size, allocate.align));
        state.write(code.slots[reg], pointer.ok_or(Halt::DROPPED)?);
    }
    Ok(state)
}

impl<'p> Explorer<'_, 'p> {
    /// `None` if the fragment's variables do not fit in memory.
    pub fn first_walk(&mut self) -> Result<Option<Walk<'p>>, Error> {
        let state = match self.is_whole_program {
            true => Ok(self.machine.initial_state(&[])?),
            false => fragment_state(
                self.machine.image,
                self.origin,
                self.shared.session.image.initial_memory(),
            ),
        };
        let Ok(state) = state else {
            return Ok(None);
        };
        let mut walk = Walk {
            state: Box::new(state),
            history: WalkHistory::default(),
        };
        if !self.is_whole_program && self.unconstrain(&mut walk).is_err() {
            return Ok(None);
        }
        Ok(Some(walk))
    }

    fn unconstrain(&mut self, walk: &mut Walk<'p>) -> Step {
        let (program, code) = (self.shared.analysis.program, walk.state.frame().code);
        let body = self.machine.image.body_of(code);
        for &id in self.visible_globals() {
            let global = &program.globals[id];
            if self.origin.strategy > Strategy::Inputs || global.initialiser.is_none() {
                self.unconstrain_global(walk, id, Role::Global(id), global.name.clone());
            }
        }
        let locals = locals(body, code, self.origin.block);
        let live: Vec<Reg> = code.liveness.at_start(self.origin.block).collect();
        for (index, parameter) in body.parameters.iter().enumerate() {
            let is_local = locals
                .iter()
                .any(|(_, local)| local.home.reg() == parameter.reg);
            // A parameter that is not live may have given its slot to another register.
            let is_read = live.contains(&parameter.reg) && !is_local;
            if is_read || parameter.by_value.is_some() {
                let value = self.unconstrain_argument(walk, body, index)?;
                if is_read {
                    walk.state.write(code.slots[parameter.reg], value);
                }
            }
        }
        for (index, variable) in locals {
            let size = variable.size as u32;
            let region = Region::new(Role::Local(index), variable.name.clone(), variable.ty, size);
            match variable.home {
                Home::Register(reg) => {
                    let (_, value) = self.unknown_scalar(region, body.registers[reg].ty);
                    walk.state.write(code.slots[reg], value);
                }
                Home::Memory(reg) => {
                    let (word, pointer) = (
                        self.regions.add(region),
                        walk.state.read(code.slots[reg].into()),
                    );
                    *walk.state.contents_mut(pointer.origin()) = self.unknown_contents(word);
                }
            }
        }
        Ok(())
    }

    fn unconstrain_argument(
        &mut self,
        walk: &mut Walk<'p>,
        body: &Body,
        index: usize,
    ) -> Step<Value> {
        let (program, parameter) = (self.shared.analysis.program, &body.parameters[index]);
        let ty = body.registers[parameter.reg].ty;
        let is_in_step = matches!(
            program.types.kind(program.functions[self.origin.function].ty),
            Some(TypeKind::Function(signature)) if signature.parameters.len() == body.parameters.len()
        );
        let variables = || body.variables.iter();
        let variable = (variables()
            .find(|variable| variable.home == Home::Register(parameter.reg)))
        .or_else(|| variables().find(|v| is_in_step && v.parameter == Some(index as u32)));
        let (name, source_type) =
            variable.map_or((String::new(), None), |v| (v.name.clone(), v.ty));
        let size = ty.bits(&program.target).div_ceil(8);
        let region = Region::new(Role::Argument(index), name, source_type, size);
        let (word, value) = self.unknown_scalar(region, ty);
        let Some(by_value) = parameter.by_value.filter(|_| ty == Type::Pointer) else {
            return Ok(value);
        };
        // The caller copies the whole struct, whatever the function reads of it.
        (self.try_new_object(walk, word, by_value.size as u32)?).ok_or(Halt::DROPPED)
    }

    /// The slot of the fragment's variable that a stack object is, if the fragment began with it.
    pub fn local_slot(&self, origin: value::Origin) -> Option<u32> {
        let code = self.machine.image.code(self.origin.function)?;
        let locals = locals(self.machine.image.body_of(code), code, self.origin.block);
        let mut in_memory = locals
            .iter()
            .filter(|(_, v)| matches!(v.home, Home::Memory(_)));
        let position = (origin.index() as usize).checked_sub(code.variadic.into())?;
        in_memory.nth(position).map(|(_, variable)| variable.slot)
    }
}
