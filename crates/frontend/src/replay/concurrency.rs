//! Shows a native replay the accesses at which the engine may switch threads, and those that may be to a device.
//!
//! `native/c/devices.c` has the function that is called before each, and reads the tables that are added here.

use super::{Instrumenter, ReplayChecks, Sanitizer};
use crate::llvm::{Linkage, Module, Opcode, Value};
use crate::rules::base_of;

/// As `devices.c` numbers them.
const WRITES: u64 = 1;
const IS_VOLATILE: u64 = 2;
const IS_ATOMIC: u64 = 4;

const SEQUENTIALLY_CONSISTENT: u32 = 7;

/// Adds the lists of the handlers, and of the variables that are devices. Each ends in a null pointer.
pub(super) fn add_tables(module: Module, wanted: &ReplayChecks) {
    let pointer = module.context().int_type(8).pointer();
    let named = |name: &String| module.symbols().find(|it| it.name() == *name);
    let handlers = wanted.handlers.iter().filter_map(named);
    let mut devices = Vec::new();
    for variable in wanted.device_variables.iter().filter_map(named) {
        if variable.is_declaration() {
            variable.set_initialiser(variable.value_type().zero());
        }
        let size = module.layout().size_of(variable.value_type());
        devices.extend([
            variable,
            module
                .context()
                .int_type(64)
                .constant(size)
                .number_as_pointer(pointer),
        ]);
    }
    let tables = [
        ("__lodestone_handlers", handlers.collect()),
        ("__lodestone_device_variables", devices),
    ];
    for (name, entries) in tables {
        let entries = entries.into_iter().map(|it: Value| it.as_pointer(pointer));
        let entries = Vec::from_iter(entries.chain([pointer.zero()]));
        module.add_data(name, pointer.constant_array(&entries), Linkage::EXTERNAL);
    }
}

impl Instrumenter<'_> {
    /// ThreadSanitizer remembers only four accesses to each word, so those that are in no race must not crowd it.
    fn is_beside_the_races(&self, access: Value) -> bool {
        let place = access
            .location()
            .and_then(|it| Some((it.scope().file()?.path().0, it.line())));
        place
            .filter(|_| self.wanted.sanitizer == Sanitizer::Thread)
            .is_some_and(|(path, line)| {
                let lines = self
                    .wanted
                    .racing_lines
                    .get(path.rsplit('/').next().unwrap_or_default());
                lines.is_some_and(|it| !it.contains(&line))
            })
    }

    /// The builder stands before the instruction.
    pub(super) fn announce(&self, instruction: Value) {
        let (builder, block) = (self.builder, instruction.block());
        let is_idle = || {
            instruction.successor_count() == 1
                && instruction.successor(0) == block
                && block.first() == instruction
        };
        let (index, mut flags, accessed) = match instruction.opcode() {
            Opcode::Load => (0, 0, instruction),
            Opcode::Store => (1, WRITES, instruction.operand(0)),
            Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
                (0, WRITES | IS_ATOMIC, instruction.operand(1))
            }
            opcode if opcode == Opcode::Fence || (opcode == Opcode::Br && is_idle()) => {
                builder.call_named(
                    self.module,
                    "__lodestone_replay_operation",
                    self.context.int_type(32),
                    &[],
                );
                return;
            }
            _ => return,
        };
        if flags & IS_ATOMIC == 0 {
            flags |= if instruction.is_atomic() {
                IS_ATOMIC
            } else {
                IS_VOLATILE * u64::from(instruction.is_volatile())
            };
        }
        if flags <= WRITES && self.is_beside_the_races(instruction) {
            instruction.annotate("nosanitize", "");
        }
        let address = instruction.operand(index);
        if flags <= WRITES
            && (!self.wanted.has_devices || base_of(address).opcode() == Opcode::Alloca)
        {
            return;
        }
        let (number, ty) = (self.context.int_type(32), accessed.ty());
        let size = self.layout.stored_size_of(ty);
        let arguments = [
            builder.as_pointer(address, self.context.int_type(8).pointer()),
            self.word.constant(size),
            number.constant(flags),
            number.constant(instruction.location().map_or(0, |it| it.line()).into()),
        ];
        let place = builder.call_named(
            self.module,
            "__lodestone_replay_access",
            arguments[0].ty(),
            &arguments,
        );
        instruction.set_operand(index, builder.as_pointer(place, address.ty()));
        // Towards a handler a volatile access is an atomic one, and ThreadSanitizer has to see that.
        let can_be_atomic = ty.is_scalar() && matches!(size, 1 | 2 | 4 | 8);
        let is_watched =
            !self.wanted.handlers.is_empty() && self.wanted.sanitizer == Sanitizer::Thread;
        if flags & IS_VOLATILE != 0 && is_watched && can_be_atomic {
            instruction.set_ordering(SEQUENTIALLY_CONSISTENT);
            instruction.set_alignment(size as u32);
        }
    }
}
