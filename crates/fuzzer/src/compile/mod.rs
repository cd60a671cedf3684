//! Compiles one function of the IR with Cranelift.
//!
//! The code counts edges and work, notes the operands of comparisons, and traps where the interpreter
//! would probably find a bug. It need not be exact, since the interpreter judges whatever it finds.
//!
//! C lets calls disagree with their callees. So every argument and result is passed as 64-bit *words*, and
//! every call goes through the table of functions. The code then needs no relocation.

mod calls;
mod checks;
mod control;
mod floats;
mod frame;
mod integers;
mod memory;
mod unwinding;
mod values;

use cranelift_codegen::Context;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use lodestone_exec::{Signals, machine_code};
use lodestone_ir::{BlockId, Body, FunctionId, Operation, Owner, Reg, Trap};
use rustc_hash::FxHashMap;

use crate::child::builtins;
use crate::{Error, Result, Target};
use frame::Frame;
use memory::Room;
use values::Home;

/// The optimiser's time grows faster than a function. So a function with more instructions than the
/// first of these is not optimised, and one with more than the second is left out.
const MOST_TO_OPTIMISE: usize = 20_000;
const MOST_TO_COMPILE: usize = 300_000;

pub struct Compiler {
    optimising: OwnedTargetIsa,
    quick: OwnedTargetIsa,
    context: Context,
    builder: FunctionBuilderContext,
}

fn isa(level: &str, allocator: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", level),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", if cfg!(test) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let host = cranelift_native::builder().map_err(|_| Error::Processor)?;
    host.finish(settings::Flags::new(flags))
        .map_err(|_| Error::Processor)
}

impl Compiler {
    pub fn new() -> Result<Compiler> {
        Ok(Compiler {
            optimising: isa("speed", "backtracking")?,
            quick: isa("none", "single_pass")?,
            context: Context::new(),
            builder: FunctionBuilderContext::new(),
        })
    }

    pub fn compile(
        &mut self,
        target: &Target,
        id: FunctionId,
        signals: &Signals,
    ) -> Option<Vec<u8>> {
        let program = target.image.program;
        let body = program.functions[id].body.as_ref()?;
        let length: usize = body
            .blocks
            .values()
            .map(|it| it.instructions.len() + 1)
            .sum();
        let widest = body
            .registers
            .values()
            .map(|it| it.ty.bits(&program.target))
            .max();
        if length > MOST_TO_COMPILE || widest > Some(128) {
            return None;
        }
        let returns_twice = calls::calls_setjmp(program, body);
        let isa = match returns_twice || length > MOST_TO_OPTIMISE {
            true => &self.quick,
            false => &self.optimising,
        };
        self.context.clear();
        let mut function = Function {
            builder: FunctionBuilder::new(&mut self.context.func, &mut self.builder),
            target,
            id,
            body,
            is_users: program.functions[id].owner == Owner::User,
            returns_twice,
            homes: SecondaryMap::new(),
            rooms: FxHashMap::default(),
            blocks: SecondaryMap::new(),
            signatures: FxHashMap::default(),
            frame: Frame::default(),
            unwinding_exit: None,
            sites: 0,
        };
        function.emit_body();
        function.builder.seal_all_blocks();
        function.builder.finalize(isa.frontend_config());
        machine_code(&mut self.context, isa, signals)
    }
}

/// One that is being translated.
struct Function<'a> {
    builder: FunctionBuilder<'a>,
    target: &'a Target<'a>,
    id: FunctionId,
    body: &'a Body,
    is_users: bool,
    /// Whether it calls `setjmp`. No value may then stay in a register or a spill slot across a call.
    returns_twice: bool,
    homes: SecondaryMap<Reg, Option<Home>>,
    /// What this block has shown of the objects that its registers point into.
    rooms: FxHashMap<Reg, Room>,
    blocks: SecondaryMap<BlockId, Option<clif::Block>>,
    /// By their number of words.
    signatures: FxHashMap<usize, clif::SigRef>,
    frame: Frame,
    /// The block that returns on an exception's behalf.
    unwinding_exit: Option<clif::Block>,
    /// How many places have taken a number.
    sites: u64,
}

impl Function<'_> {
    fn emit_operation(&mut self, operation: &Operation) {
        use Operation::*;
        match operation {
            Copy { dst, src } => {
                let (value, room) = (self.read(src, self.width(*dst)), self.room(src));
                self.write(*dst, value);
                self.rooms.extend(room.map(|room| (*dst, room)));
            }
            Unary { dst, op, src } => self.unary(*dst, *op, src),
            Binary {
                dst,
                op,
                lhs,
                rhs,
                checks,
            } => self.binary(*dst, *op, [lhs, rhs], *checks),
            Compare {
                dst,
                predicate,
                width,
                lhs,
                rhs,
            } => {
                let operands = [lhs, rhs].map(|it| self.read(it, *width));
                let holds = self.compare(*predicate, *width, operands);
                self.write(*dst, holds);
            }
            Overflows {
                dst,
                op,
                width,
                lhs,
                rhs,
            } => {
                let operands = [lhs, rhs].map(|it| self.read(it, *width));
                let overflows = self.overflows(*op, *width, operands);
                self.write(*dst, overflows);
            }
            Resize {
                dst,
                src,
                from,
                extension,
            } => {
                let value = self.read(src, *from);
                let value = self.resize(value, *from, self.width(*dst), *extension);
                self.write(*dst, value);
            }
            Select {
                dst,
                condition,
                then,
                otherwise,
            } => {
                let condition = self.read(condition, 1);
                let [then, otherwise] = [then, otherwise].map(|it| self.read(it, self.width(*dst)));
                let value = self.builder.ins().select(condition, then, otherwise);
                self.write(*dst, value);
            }
            Float {
                dst,
                op,
                format,
                operands,
            } => self.float(*dst, *op, *format, operands),
            Offset {
                dst,
                base,
                constant,
                indices,
            } => self.offset(*dst, base, *constant, indices),
            Allocate {
                dst,
                element_size,
                count,
                align,
                ..
            } => self.allocate(*dst, *element_size, count, *align),
            Load { dst, address, .. } => self.load(*dst, address),
            Store {
                address, value, ty, ..
            } => self.store(address, value, self.bits(*ty)),
            CopyMemory {
                to,
                from,
                length,
                may_overlap,
            } => self.copy_memory(to, from, length, *may_overlap),
            FillMemory { to, byte, length } => self.fill_memory(to, byte, length),
            Call(call) => self.call_and_pass_on(call),
            StackSave { dst } => self.save_stack(*dst),
            StackRestore { mark } => self.restore_stack(mark),
            VaStart { list } => self.start_arguments(list),
            Check(check) => self.check(check),
            Fence(_) | Exchanged { .. } => {}
            Trap(self::Trap::Unsupported(_)) => _ = self.call_host(builtins::unsupported as _, &[]),
            Trap(_) => {
                let always = self.number(1, 8);
                self.fail_if(always)
            }
        }
    }

    /// A number that is the same in every run, and that few other places have.
    fn next_site(&mut self) -> u64 {
        self.sites += 1;
        u64::from(self.id.as_u32()) << 32 | self.sites
    }
}
