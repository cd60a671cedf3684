//! Lowers the body of one function, block by block in LLVM's order.
//!
//! Until `coalesce` has run, a register is either a promoted variable, which only `Copy` reads and
//! writes, or has the single assignment of one of LLVM's values.

use cranelift_entity::{EntityRef, PrimaryMap};
use lodestone_ir::{
    Block, BlockId, Body, ByValue, Constant, Home, LocationId, Operation, Owner, Parameter, Reg,
    Terminator, Trap, Type, Variable,
};
use rustc_hash::FxHashMap;

use super::coalesce::coalesce;
use super::emit::{Emitter, Scalar};
use super::locations::Locations;
use super::promote::promotable;
use super::unwinding::CaughtTypes;
use super::{Lowering, ModuleLowerer, Unsupported, is_optimised, unsupported};
use crate::llvm::{self, Description, Layout, Metadata, Opcode, Value};
use crate::rules::Requirements;
use crate::standard;

pub struct FunctionLowerer<'a> {
    pub module: &'a mut ModuleLowerer,
    pub emit: Emitter,
    pub blocks: FxHashMap<llvm::Block, BlockId>,
    /// The register that stands for each promoted `alloca`.
    pub variables: FxHashMap<Value, Reg>,
    /// The variable that an `alloca` holds, and where it is declared.
    pub declared: FxHashMap<Value, (Metadata, Option<LocationId>)>,
    /// The `Call::site` of the instruction that is being lowered.
    pub site: Option<u32>,
    pub optimised: bool,
    /// Present if checks are to be added.
    pub requirements: Option<Requirements>,
    pub caught_types: CaughtTypes,
    /// Whether code from a standard library's inline functions and macros counts as the user's line around it.
    hides_library: bool,
    values: FxHashMap<Value, Vec<Scalar>>,
    locations: &'a mut Locations,
}

pub fn lower_body(
    module: &mut ModuleLowerer,
    locations: &mut Locations,
    function: Value,
    location: Option<LocationId>,
    owner: Owner,
) -> Body {
    let (optimised, layout) = (is_optimised(function), module.layout);
    let mut lowerer = FunctionLowerer {
        requirements: (module.sanitize && !optimised).then(|| Requirements::new(layout, function)),
        emit: Emitter {
            registers: PrimaryMap::new(),
            instructions: Vec::new(),
            location,
            pointer_bits: module.target.pointer_bits,
        },
        module,
        blocks: function.blocks().zip((0..).map(BlockId::new)).collect(),
        variables: FxHashMap::default(),
        declared: FxHashMap::default(),
        site: None,
        optimised,
        caught_types: CaughtTypes::default(),
        hides_library: owner == Owner::User,
        values: FxHashMap::default(),
        locations,
    };
    let parameters = lowerer.parameters(function).unwrap_or_else(|what| {
        lowerer.give_up(what);
        function
            .parameters()
            .for_each(|parameter| lowerer.define_as_zero(parameter));
        Vec::new()
    });
    lowerer.find_variables(function);
    let blocks = function
        .blocks()
        .map(|block| lowerer.block(block))
        .collect();
    let variables = match owner {
        Owner::User => lowerer.slots(function),
        Owner::Standard if function.has_attribute("optnone") => lowerer.slots(function),
        Owner::Standard | Owner::Runtime => Vec::new(),
    };
    let mut body = Body {
        parameters,
        variadic: function.value_type().is_variadic(),
        stack_bytes: stack_bytes(layout, function),
        registers: lowerer.emit.registers,
        variables,
        blocks,
    };
    coalesce(&mut body, lowerer.variables.into_values(), location);
    body
}

/// The function's variables, its return address and its frame pointer.
fn stack_bytes(layout: Layout, function: Value) -> u64 {
    let slots = function
        .entry_block()
        .instructions()
        .filter(|it| it.is_fixed_slot());
    let size = |slot: Value| {
        let count = slot.operand(0).as_i64().unwrap_or(0) as u64;
        count.saturating_mul(layout.size_of(slot.allocated_type()))
    };
    (slots.map(size)).fold(2 * u64::from(layout.pointer_size()), u64::saturating_add)
}

impl FunctionLowerer<'_> {
    fn parameters(&mut self, function: Value) -> Lowering<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for (index, parameter) in (0..).zip(function.parameters()) {
            let by_value = self.by_value(function, index);
            let regs = self.registers_of(parameter)?;
            parameters.extend(regs.into_iter().map(|reg| Parameter { reg, by_value }));
        }
        Ok(parameters)
    }

    /// For a parameter of a function or of a call.
    pub fn by_value(&self, function: Value, parameter: u32) -> Option<ByValue> {
        let (ty, align) = function.by_value(parameter)?;
        let layout = self.module.layout;
        Some(ByValue {
            size: layout.size_of(ty),
            align: align.unwrap_or(layout.align_of(ty)),
        })
    }

    fn find_variables(&mut self, function: Value) {
        for declaration in function.instructions().flat_map(Value::declarations) {
            let location = self.locate(declaration.location);
            self.declared
                .entry(declaration.address.without_casts())
                .or_insert((declaration.variable, location));
        }
        for alloca in promotable(function) {
            if let Ok(ty) = self.module.scalar_type(alloca.allocated_type()) {
                let reg = self.emit.register(ty);
                self.emit.registers[reg].name = self.name_of(alloca);
                self.variables.insert(alloca, reg);
            }
        }
    }

    pub fn name_of(&self, alloca: Value) -> Option<String> {
        let (variable, _) = self.declared.get(&alloca)?;
        variable.variable_name(self.module.context)
    }

    fn slots(&mut self, function: Value) -> Vec<Variable> {
        let allocas = (function.entry_block().instructions())
            .filter(|instruction| instruction.opcode() == Opcode::Alloca);
        let variable = |(slot, alloca): (u32, Value)| {
            let count = alloca.operand(0).as_i64()? as u64;
            let home = match self.variables.get(&alloca) {
                Some(&reg) => Home::Register(reg),
                None => Home::Memory(self.values.get(&alloca)?.first()?.operand.reg()?),
            };
            let described = (self.declared.get(&alloca)).map(|d| d.0.describe(self.module.context));
            // The parameters of an inlined function are not this one's.
            let is_own = |d: &&Description| d.node("scope") == function.subprogram();
            let position = (described.as_ref().filter(is_own)).and_then(|d| d.number("arg"));
            Some(Variable {
                name: self.name_of(alloca).unwrap_or_default(),
                ty: described.and_then(|d| self.module.types.type_of(&d)),
                slot,
                size: count.saturating_mul(self.module.layout.size_of(alloca.allocated_type())),
                parameter: position.map(|position| position as u32 - 1),
                home,
            })
        };
        (0..).zip(allocas).filter_map(variable).collect()
    }

    fn locate(&mut self, location: Option<Metadata>) -> Option<LocationId> {
        let mut calls = std::iter::successors(location, |it| it.inlined_at());
        let own = calls.find(|&it| !self.hides_library || !standard::has_location(it));
        self.locations
            .of(self.module.context, &mut self.module.files, own?)
    }

    fn block(&mut self, block: llvm::Block) -> Block {
        let instructions: Vec<Value> = block
            .instructions()
            .filter(|i| !i.is_debug_call())
            .collect();
        // An instruction without a location takes that of the one before it. At the start of a
        // block that may be anywhere, so there it takes the next one, or else has none.
        if self.blocks[&block].index() > 0 {
            self.emit.location = instructions.iter().find_map(|i| self.locate(i.location()));
        }
        let mut terminator = Terminator::Unreachable;
        let mut sites = 0..;
        for &instruction in &instructions {
            self.site = instruction.is_call_site().then(|| sites.next()).flatten();
            self.emit.location = self.locate(instruction.location()).or(self.emit.location);
            let outcome = self.instruction(instruction, &mut terminator);
            if let Err(what) = outcome {
                self.give_up(what);
                self.define_as_zero(instruction);
            }
        }
        Block {
            instructions: std::mem::take(&mut self.emit.instructions),
            terminator,
            terminator_location: self.emit.location,
            original_length: instructions.len() as u32,
            labelled: block.instructions().any(Value::has_label),
        }
    }

    fn instruction(&mut self, instruction: Value, terminator: &mut Terminator) -> Lowering<()> {
        let (before, after) = (self.requirements.as_ref())
            .map(|rules| (rules.before(instruction), rules.after(instruction)))
            .unwrap_or_default();
        before.into_iter().try_for_each(|it| self.check(it))?;
        self.reject_poison(instruction)?;
        match instruction.opcode() {
            Opcode::Phi => {}
            _ if instruction == instruction.block().terminator() => {
                *terminator = self.terminator(instruction)?
            }
            _ => {
                let result = self.operation(instruction)?;
                self.define(instruction, result);
            }
        }
        after.into_iter().try_for_each(|it| self.check(it))
    }

    fn give_up(&mut self, Unsupported(what): Unsupported) {
        self.emit.push(Operation::Trap(Trap::Unsupported(what)));
    }

    /// Keeps the code behind a trap well formed.
    fn define_as_zero(&mut self, value: Value) {
        if let Ok(types) = self.module.scalar_types(value.ty()) {
            self.define(value, types.into_iter().map(Scalar::zero).collect());
        }
    }

    pub fn define(&mut self, value: Value, scalars: Vec<Scalar>) {
        // A use that comes earlier in the layout has chosen the registers already.
        if let Some(chosen) = self.values.get(&value) {
            for (chosen, scalar) in chosen.iter().zip(scalars) {
                if let Some(dst) = chosen.operand.reg() {
                    self.emit.push(Operation::Copy {
                        dst,
                        src: scalar.operand,
                    });
                }
            }
        } else if !scalars.is_empty() {
            self.values.insert(value, scalars);
        }
    }

    /// Of a parameter or a phi.
    pub fn registers_of(&mut self, value: Value) -> Lowering<Vec<Reg>> {
        Ok(self
            .scalars(value)?
            .iter()
            .filter_map(|scalar| scalar.operand.reg())
            .collect())
    }

    pub fn scalars(&mut self, value: Value) -> Lowering<Vec<Scalar>> {
        if let Some(scalars) = self.values.get(&value) {
            return Ok(scalars.clone());
        }
        if value.is_constant() {
            return self.constant(value);
        }
        let types = self.module.scalar_types(value.ty())?;
        let regs: Vec<Reg> = types.into_iter().map(|ty| self.emit.register(ty)).collect();
        let scalars: Vec<Scalar> = regs.into_iter().map(|reg| self.emit.read(reg)).collect();
        self.values.insert(value, scalars.clone());
        Ok(scalars)
    }

    pub fn scalar(&mut self, value: Value) -> Lowering<Scalar> {
        match <[Scalar; 1]>::try_from(self.scalars(value)?) {
            Ok([scalar]) => Ok(scalar),
            Err(_) => unsupported(format!("this use of the type `{}`", value.ty().to_text())),
        }
    }

    fn constant(&mut self, value: Value) -> Lowering<Vec<Scalar>> {
        let ty = value.ty();
        if let Some(constant) = self.module.evaluate(value) {
            return Ok(vec![Scalar::constant(
                constant,
                self.module.scalar_type(ty)?,
            )]);
        }
        let types = self.module.scalar_types(ty)?;
        let all = |constant: Constant| {
            Ok(types
                .iter()
                .map(|&ty: &Type| Scalar::constant(constant.clone(), ty))
                .collect())
        };
        if value.is_expression() {
            self.operation(value)
        } else if value.is_zero() || value.is_poison() {
            all(Constant::Bits(0))
        } else if value.is_undefined() {
            all(Constant::Uninitialised)
        } else if ty.is_composite() {
            let mut scalars = Vec::new();
            for index in 0..ty.length() {
                let member = value.element(index).map(|member| self.constant(member));
                scalars.extend(member.unwrap_or_else(|| unsupported("this kind of constant"))?);
            }
            Ok(scalars)
        } else {
            unsupported("this kind of constant")
        }
    }
}
