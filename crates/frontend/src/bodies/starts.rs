//! Lets a harness call any function from C, and start it at any of its blocks.

use lodestone_ir::Predicate;

use super::{HARNESS_PREFIX, Original, Rewriter};
use crate::input::library::demote;
use crate::llvm::{Block, Linkage, Ty, TypeKind, Value};

/// The position of a struct that is passed in memory, and the variable that holds its address.
type Uncopied = (usize, Value);

impl Rewriter {
    /// The starter takes the function's scalars one by one, as C passes them, and returns nothing.
    /// An integer is widened to 32, 64 or 128 bits.
    pub(super) fn add_starter(&self, original: &Original, uncopied: &[Uncopied]) {
        let (builder, function) = (self.builder, original.function);
        let widened = |ty: Ty| match ty.kind() {
            TypeKind::Integer => {
                (self.context).int_type(ty.int_width().next_power_of_two().max(32))
            }
            _ => ty,
        };
        let scalars = function.parameters().flat_map(|p| p.ty().scalars());
        let starter = self.module.add_function(
            &format!("{HARNESS_PREFIX}{}", original.name),
            self.context.void_type(),
            &scalars.map(widened).collect::<Vec<_>>(),
        );
        self.begin(starter);
        let mut given = starter.parameters();
        let mut next = |ty: Ty| {
            let value = given.next().expect("there is one for each scalar");
            match ty.kind() {
                TypeKind::Integer => builder.resize(value, ty, false),
                _ => value,
            }
        };
        let arguments: Vec<Value> = (function.parameters())
            .map(|parameter| builder.assemble(parameter.ty(), &mut next))
            .collect();
        for &(position, variable) in uncopied {
            builder.store(arguments[position], variable);
        }
        builder
            .call(function, &arguments)
            .set_passing(&function.passing());
        builder.return_nothing();
    }

    /// Moves the stack slots to a block of their own, which comes before every start.
    pub(super) fn add_entry(&self, function: Value) {
        let old = function.entry_block();
        let slots: Vec<_> = old.instructions().filter(|i| i.is_fixed_slot()).collect();
        self.builder.move_to_end(self.context.insert_block(old));
        self.builder.set_location(None);
        for slot in slots {
            slot.detach();
            self.builder.insert(slot);
        }
        self.builder.jump_to(old);
    }

    /// Has that block ask whether this call starts inside. If so, the runtime learns where the slots
    /// are, fills them, and names the block.
    pub(super) fn add_dispatch(&mut self, original: &Original, blocks: &[Block]) -> Vec<Uncopied> {
        let (builder, function) = (self.builder, original.function);
        let entry = function.entry_block();
        builder.precede(entry.terminator());
        let is_inside = self.call("starts_inside", Some(self.int), &[]);
        let uncopied = self.bypass_copies(function, is_inside);
        demote(builder, function);
        let resume = self.context.append_block(function);
        entry.terminator().erase();
        builder.move_to_end(entry);
        builder.set_location(None);
        (builder.switch(is_inside, resume, 1)).add_case(self.int.zero(), blocks[0]);

        builder.move_to_end(resume);
        for (number, &slot) in original.allocas.iter().enumerate() {
            if slot.is_fixed_slot() {
                let element = self.module.layout().size_of(slot.allocated_type());
                let size = element * slot.operand(0).unsigned_value();
                let address = builder.as_pointer(slot, self.pointer);
                self.call(
                    "slot",
                    None,
                    &[self.number(number), address, self.int.constant(size)],
                );
            }
        }
        let chosen = self.call("resume", Some(self.int), &[]);
        let switch = builder.switch(chosen, blocks[0], blocks.len() as u32);
        for (number, &block) in blocks.iter().enumerate().skip(1) {
            if block.landing_pad().is_none() {
                switch.add_case(self.number(number), block);
            }
        }
        uncopied
    }

    /// A start inside fills its objects only after the call has copied the structs among them. So it
    /// works on the originals.
    fn bypass_copies(&self, function: Value, is_inside: Value) -> Vec<Uncopied> {
        let builder = self.builder;
        let bypass = |(position, copy): (usize, Value)| {
            function.by_value(position as u32)?;
            let variable = self
                .module
                .add_data("", copy.ty().zero(), Linkage::INTERNAL);
            let condition = builder.compare(Predicate::Ne, is_inside, self.int.zero());
            let chosen = builder.select(condition, builder.load(copy.ty(), variable), copy);
            copy.replace_uses(chosen);
            chosen.set_operand(2, copy);
            Some((position, variable))
        };
        function
            .parameters()
            .enumerate()
            .filter_map(bypass)
            .collect()
    }
}
