//! The values that the program's own code can give to a parameter, a result, a variable or a member of a struct.
//!
//! It follows copies, without regard to order or to branches, and takes any computed value to be anything. A
//! member stands for that member of all objects of its type. The code has no types, so those of addresses come
//! from the variables that they were computed from.

use std::collections::BTreeSet;

use lodestone_ir::{
    Body, Call, CallGraph, Constant, FunctionId, GlobalId, Home, Operand, Operation, Program, Reg,
    SourceTypes, Symbol, Terminator, TypeId, TypeKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_CONSTANTS: usize = 64;
/// Of one variable's initialiser.
const MOST_SCALARS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// As it is on entry.
    Parameter(FunctionId, Reg),
    Register(FunctionId, Reg),
    Result(FunctionId),
    Global(GlobalId),
    Member(TypeId, u32),
    /// What is stored at this offset from a pointer of unknown type. It may be any member that lies there.
    Untyped(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Some {
        constants: BTreeSet<u64>,
        /// Whether it can be any pointer but null.
        has_address: bool,
    },
    Any,
}

pub struct PossibleValues(FxHashMap<Holder, Values>);

/// An address: so far into an object of a type, if that is known.
#[derive(Clone, Copy, Default)]
struct Address {
    ty: Option<TypeId>,
    offset: u64,
    global: Option<GlobalId>,
    /// Whether it was computed as that of a part.
    is_part: bool,
}

struct Flows<'p> {
    program: &'p Program,
    allocations_may_fail: bool,
    values: FxHashMap<Holder, Values>,
    copies: FxHashMap<Holder, Vec<Holder>>,
}

/// The innermost member that holds an offset of a type, or of an array of it, and the size of that scalar.
pub fn member_at(types: &SourceTypes, ty: Option<TypeId>, offset: u64) -> Option<(Holder, u64)> {
    locate(types, ty, offset).and_then(|(member, scalar)| Some((member?, types.size(scalar))))
}

/// The same, with the scalar's type. A union has none, since its members give each other values.
fn locate(
    types: &SourceTypes,
    ty: Option<TypeId>,
    offset: u64,
) -> Option<(Option<Holder>, Option<TypeId>)> {
    let (id, offset) = (types.resolve(ty)?, offset.checked_rem(types.size(ty))?);
    match &types[id].kind {
        &TypeKind::Array { element, .. } => locate(types, element, offset),
        TypeKind::Struct(members) => {
            let index = members.iter().rposition(|it| it.bit_offset / 8 <= offset)?;
            let member = Some(&members[index]).filter(|it| it.bits.is_none())?;
            let within =
                Some(offset - member.bit_offset / 8).filter(|&it| it < types.size(member.ty))?;
            let (inner, scalar) = locate(types, member.ty, within)?;
            Some((inner.or(Some(Holder::Member(id, index as u32))), scalar))
        }
        TypeKind::Union(_) => None,
        _ => (offset == 0).then_some((None, ty)),
    }
}

/// Each member of a type and of the structs in it that holds scalars, with its offset.
fn members(types: &SourceTypes, ty: Option<TypeId>, start: u64, out: &mut Vec<(Holder, u64)>) {
    match types.resolve(ty).map(|id| (id, &types[id].kind)) {
        Some((_, &TypeKind::Array { element, .. })) => members(types, element, start, out),
        Some((id, TypeKind::Struct(all) | TypeKind::Union(all))) => {
            for (index, member) in (0..).zip(all) {
                out.push((Holder::Member(id, index), start + member.bit_offset / 8));
                members(types, member.ty, start + member.bit_offset / 8, out);
            }
        }
        _ => {}
    }
}

impl Values {
    const ADDRESS: Values = Values::Some {
        constants: BTreeSet::new(),
        has_address: true,
    };

    fn constant(bits: u64) -> Values {
        Values::Some {
            constants: [bits].into(),
            has_address: false,
        }
    }

    fn with(&self, other: &Values) -> Values {
        match (self, other) {
            (
                Values::Some {
                    constants: a,
                    has_address: x,
                },
                Values::Some {
                    constants: b,
                    has_address: y,
                },
            ) if a.union(b).count() <= MOST_CONSTANTS => Values::Some {
                constants: a | b,
                has_address: x | y,
            },
            _ => Values::Any,
        }
    }
}

impl PossibleValues {
    /// Anything may be passed to the entry points, and to a function that nothing calls by name.
    pub fn new(
        program: &Program,
        graph: &CallGraph,
        entry_points: &[FunctionId],
        allocations_may_fail: bool,
    ) -> Self {
        let mut flows = Flows {
            program,
            allocations_may_fail,
            values: FxHashMap::default(),
            copies: FxHashMap::default(),
        };
        let is_library = program.user_body(program.entry).is_none();
        let called = FxHashSet::from_iter(graph.calls.values().flatten().map(|call| call.1));
        for (id, body) in program.user_bodies() {
            let is_open = !called.contains(&id)
                || entry_points.contains(&id)
                || graph.address_taken.contains(&id)
                || (is_library && program.functions[id].exported);
            for parameter in &body.parameters {
                let holder = Holder::Parameter(id, parameter.reg);
                flows.copy(holder, Holder::Register(id, parameter.reg));
                if is_open {
                    flows.add(holder, &Values::Any);
                }
            }
            flows.function(id, body);
        }
        (program.globals.keys()).for_each(|global| flows.initialiser(global, is_library));
        flows.solve()
    }

    /// What no code gives a value gets it from outside.
    pub fn of(&self, holder: Holder) -> Values {
        self.0.get(&holder).cloned().unwrap_or(Values::Any)
    }
}

impl Flows<'_> {
    /// Says whether that has changed anything.
    fn add(&mut self, holder: Holder, values: &Values) -> bool {
        let new = self
            .values
            .get(&holder)
            .map_or_else(|| values.clone(), |old| old.with(values));
        self.values.insert(holder, new.clone()) != Some(new)
    }

    fn copy(&mut self, from: Holder, to: Holder) {
        self.copies.entry(from).or_default().push(to);
    }

    fn assign(&mut self, function: FunctionId, operand: &Operand, to: Holder) {
        match operand {
            &Operand::Reg(reg) => self.copy(Holder::Register(function, reg), to),
            &Operand::Constant(Constant::Bits(bits)) => _ = self.add(to, &Values::constant(bits)),
            Operand::Constant(Constant::Address { .. }) => _ = self.add(to, &Values::ADDRESS),
            Operand::Constant(Constant::Wide(_)) => _ = self.add(to, &Values::Any),
            Operand::Constant(Constant::Uninitialised) => {}
        }
    }

    fn holder(&self, address: Address) -> Option<Holder> {
        match locate(&self.program.types, address.ty, address.offset) {
            Some((member, _)) => member.or(address.global.map(Holder::Global)),
            None => address.global.map(Holder::Global),
        }
    }

    /// All that the address leads to.
    fn holders(&self, address: Address) -> Vec<Holder> {
        let mut all = Vec::new();
        members(&self.program.types, address.ty, 0, &mut all);
        let from_there = all
            .into_iter()
            .filter(|it| it.1 >= address.offset)
            .map(|it| it.0);
        from_there.chain(self.holder(address)).collect()
    }

    fn spoil(&mut self, holders: impl IntoIterator<Item = Holder>) {
        holders
            .into_iter()
            .for_each(|holder| _ = self.add(holder, &Values::Any));
    }

    fn function(&mut self, id: FunctionId, body: &Body) {
        let (program, types) = (self.program, &self.program.types);
        let declared =
            FxHashMap::from_iter(body.variables.iter().map(|variable| match variable.home {
                Home::Register(reg) => (reg, types.pointee(variable.ty)),
                Home::Memory(reg) => (reg, variable.ty),
            }));
        let of_type = |ty| Address {
            ty,
            ..Address::default()
        };
        let mut addresses =
            FxHashMap::from_iter(declared.iter().map(|(&reg, &ty)| (reg, of_type(ty))));
        let (mut zeroed, mut stored) = (Vec::new(), FxHashSet::default());
        for block in body.blocks.values() {
            for operation in block.instructions.iter().map(|it| &it.operation) {
                let at = |operand: &Operand| match *operand {
                    Operand::Reg(reg) => addresses.get(&reg).copied().unwrap_or_default(),
                    Operand::Constant(Constant::Address {
                        symbol: Symbol::Global(global),
                        offset,
                    }) => Address {
                        ty: program.globals[global].ty,
                        offset: offset as u64,
                        global: Some(global),
                        is_part: true,
                    },
                    _ => Address::default(),
                };
                let to = operation
                    .destinations()
                    .first()
                    .map(|&reg| Holder::Register(id, reg));
                let (mut result, mut escaping) = (Address::default(), Vec::new());
                match (operation, to) {
                    (Operation::Copy { src, dst }, Some(to)) => {
                        self.assign(id, src, to);
                        result = at(src);
                        escaping.extend(declared.contains_key(dst).then_some(result));
                    }
                    (
                        Operation::Select {
                            then, otherwise, ..
                        },
                        Some(to),
                    ) => {
                        [then, otherwise]
                            .into_iter()
                            .for_each(|it| self.assign(id, it, to));
                        escaping.extend([at(then), at(otherwise)]);
                    }
                    (Operation::Compare { .. }, Some(to)) => {
                        _ = self.add(to, &Values::constant(0).with(&Values::constant(1)))
                    }
                    (Operation::Resize { src, from: 1, .. }, Some(to)) => self.assign(id, src, to),
                    (Operation::Allocate { .. }, Some(to)) => _ = self.add(to, &Values::ADDRESS),
                    (
                        Operation::Offset {
                            base,
                            constant,
                            dst,
                            ..
                        },
                        Some(to),
                    ) => {
                        self.add(to, &Values::ADDRESS);
                        let base = at(base);
                        result = Address {
                            offset: base.offset.wrapping_add_signed(*constant),
                            is_part: true,
                            ..base
                        };
                        escaping.extend(declared.contains_key(dst).then_some(result));
                    }
                    (Operation::Load { address, .. }, Some(to)) => {
                        let address = at(address);
                        match self.holder(address) {
                            Some(holder) => self.copy(holder, to),
                            None => self.spoil([to]),
                        }
                        result = of_type(
                            locate(types, address.ty, address.offset)
                                .and_then(|it| types.pointee(it.1)),
                        );
                    }
                    (Operation::Store { address, value, .. }, _) => {
                        let address = at(address);
                        let untyped = (types.size(address.ty) == 0)
                            .then_some(Holder::Untyped(address.offset));
                        if let Some(holder) = self.holder(address).or(untyped) {
                            self.assign(id, value, holder);
                            stored.insert(holder);
                        }
                        escaping.push(at(value));
                    }
                    (Operation::CopyMemory { to, from, .. }, _) => {
                        let (to, from) = (at(to), at(from));
                        if types.resolve(to.ty) != types.resolve(from.ty)
                            || to.offset != from.offset
                        {
                            self.spoil(self.holders(to));
                        }
                    }
                    (Operation::FillMemory { to, byte, .. }, _)
                        if *byte == Operand::Constant(Constant::Bits(0)) =>
                    {
                        zeroed.push(at(to))
                    }
                    (Operation::FillMemory { to, .. }, _) => self.spoil(self.holders(at(to))),
                    (Operation::Call(call), _) => {
                        let (callee, ty) = self.call(id, call, &at);
                        result = of_type(types.pointee(ty));
                        if callee == "calloc" {
                            zeroed.extend(
                                call.results
                                    .iter()
                                    .map(|reg| of_type(declared.get(reg).copied().flatten())),
                            );
                        }
                    }
                    _ => self.spoil(
                        operation
                            .destinations()
                            .iter()
                            .map(|&reg| Holder::Register(id, reg)),
                    ),
                }
                self.spoil(Vec::from_iter(
                    escaping
                        .into_iter()
                        .filter(|it| it.is_part)
                        .flat_map(|it| self.holder(it)),
                ));
                if let Some(&reg) = operation
                    .destinations()
                    .first()
                    .filter(|reg| !declared.contains_key(reg))
                {
                    addresses.insert(reg, result);
                }
            }
            for (reg, operand) in block.terminator.edges().flat_map(|edge| &edge.moves) {
                self.assign(id, operand, Holder::Register(id, *reg));
            }
            match &block.terminator {
                Terminator::Return(values) if values.len() == 1 => {
                    self.assign(id, &values[0], Holder::Result(id))
                }
                Terminator::Return(_) => self.spoil([Holder::Result(id)]),
                _ => {}
            }
        }
        // A constructor that clears an object and then sets a pointer leaves no null there.
        let is_pointer = |holder: &Holder| match *holder {
            Holder::Member(owner, index) => matches!(&types[owner].kind,
                TypeKind::Struct(members) if matches!(types.kind(members[index as usize].ty), Some(TypeKind::Pointer(_)))),
            _ => false,
        };
        for address in zeroed {
            let untyped = (types.size(address.ty) == 0).then_some(Holder::Untyped(u64::MAX));
            for holder in self.holders(address).into_iter().chain(untyped) {
                if !(stored.contains(&holder) && is_pointer(&holder)) {
                    self.add(holder, &Values::constant(0));
                }
            }
        }
    }

    /// Gives the callee's name, and the type of its result.
    fn call(
        &mut self,
        caller: FunctionId,
        call: &Call,
        at: &dyn Fn(&Operand) -> Address,
    ) -> (&str, Option<TypeId>) {
        let (program, types) = (self.program, &self.program.types);
        let callee = match call.callee.symbol() {
            Some(Symbol::Function(callee)) => Some(callee),
            _ => None,
        };
        let (name, body) = (
            callee.map_or("", |it| &program.functions[it].name),
            callee.and_then(|it| program.user_body(it)),
        );
        let signature = callee.and_then(|it| match types.kind(program.functions[it].ty)? {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        });
        for (index, argument) in call.arguments.iter().enumerate() {
            let address = at(&argument.value);
            if let Some((callee, parameter)) =
                callee.zip(body.and_then(|body| body.parameters.get(index)))
            {
                self.assign(
                    caller,
                    &argument.value,
                    Holder::Parameter(callee, parameter.reg),
                );
            }
            let expected = signature.and_then(|it| types.pointee(*it.parameters.get(index)?));
            match types.kind(expected) {
                // The callee's own stores are followed.
                Some(TypeKind::Struct(_)) if body.is_some() => {}
                _ if types.is_const(expected) || ["free", "realloc"].contains(&name) => {}
                _ if callee.is_none() && !address.is_part => {}
                Some(_) if body.is_some() => self.spoil(self.holder(address)),
                _ => self.spoil(self.holders(address)),
            }
        }
        for &reg in &call.results {
            let to = Holder::Register(caller, reg);
            match callee.filter(|_| body.is_some() && call.results.len() == 1) {
                Some(callee) => self.copy(Holder::Result(callee), to),
                None if ["malloc", "calloc", "realloc", "strdup"].contains(&name)
                    && !self.allocations_may_fail =>
                {
                    self.add(to, &Values::ADDRESS);
                }
                None => self.spoil([to]),
            }
        }
        (name, signature.and_then(|it| it.result))
    }

    fn initialiser(&mut self, id: GlobalId, is_library: bool) {
        let (global, types) = (&self.program.globals[id], &self.program.types);
        let mut address = Address {
            ty: global.ty,
            global: Some(id),
            ..Address::default()
        };
        // The name of a static variable is its own file's, and another may be set from outside.
        let is_open = is_library && global.exported && !global.read_only;
        let Some(initialiser) = global
            .initialiser
            .as_ref()
            .filter(|_| global.size <= 8 * MOST_SCALARS as u64 && !is_open)
        else {
            return self.spoil(self.holders(address));
        };
        while address.offset < global.size {
            let size = locate(types, global.ty, address.offset).map_or(0, |it| types.size(it.1));
            let bytes = initialiser
                .bytes
                .iter()
                .skip(address.offset as usize)
                .take(size as usize);
            let values = match initialiser
                .relocations
                .iter()
                .any(|it| it.offset == address.offset)
            {
                true => Values::ADDRESS,
                false => Values::constant(super::extract::number(&Vec::from_iter(bytes.copied()))),
            };
            self.holder(address)
                .map(|holder| self.add(holder, if size == 0 { &Values::Any } else { &values }));
            address.offset += size.max(1);
        }
        for relocation in &initialiser.relocations {
            if let Symbol::Global(other) = relocation.symbol {
                self.spoil([Holder::Global(other)]);
            }
        }
    }

    fn solve(mut self) -> PossibleValues {
        let types = &self.program.types;
        let given = FxHashSet::from_iter(
            self.values
                .keys()
                .chain(self.copies.values().flatten())
                .copied(),
        );
        let mut all = Vec::new();
        types
            .0
            .keys()
            .for_each(|ty| members(types, Some(ty), 0, &mut all));
        for (member, offset) in FxHashSet::from_iter(all) {
            self.copy(Holder::Untyped(offset), member);
            self.copy(Holder::Untyped(u64::MAX), member);
            if !given.contains(&member) {
                self.spoil([member]);
            }
        }
        let mut changed = Vec::from_iter(self.values.keys().copied());
        let copies = std::mem::take(&mut self.copies);
        while let Some(from) = changed.pop() {
            let values = self.values[&from].clone();
            changed.extend(
                copies
                    .get(&from)
                    .into_iter()
                    .flatten()
                    .filter(|&&to| self.add(to, &values)),
            );
        }
        PossibleValues(self.values)
    }
}
