//! Runs hot functions as machine code.
//!
//! Compiled code is one more short cut, and nothing can tell that it ran. It works on the frame's own slots and the
//! path's own pages, makes the same checks, and counts instructions and takes edges as the fast loop does. Wherever
//! anything is unusual, such as a symbolic value or an access that fails, it stops at the last place where it
//! had written everything, and the fast loop runs the rest of that block.

// Calling machine code cannot be safe. What that code may touch is stated where it is called.
#![allow(unsafe_code)]

mod arithmetic;
mod calls;
mod entry;
mod floats;
mod generate;
mod memory;
mod slots;
mod translate;

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::EntityRef;
use cranelift_frontend::FunctionBuilderContext;
use lodestone_ir::Rounding;
use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};

use crate::code::{Code, Op};
use crate::memory::Tlb;
use crate::{Image, Machine, Signals, State};
pub use arithmetic::condition_of;
use entry::{DEADLINE, Function, RETURNED, Registers};
pub use generate::machine_code;

/// When a function is compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compile {
    Never,
    /// Once interpreting it has cost about as much as compiling it would.
    #[default]
    Auto,
    /// When it is first called. This is for testing the compiler.
    Always,
}

/// Compiling an operation takes about as long as interpreting so many instructions.
const INSTRUCTIONS_PER_OPERATION: u64 = 1500;

/// After a turn as short as this, the next is unlikely to repay filling the `Tlb`.
const SHORT_TURN: u64 = 4000;

const NO_ENTRY: u32 = u32::MAX;

struct Compiled {
    function: Function,
    /// By position: the number of the entry there.
    entries: Vec<u32>,
    _text: Mmap,
}

enum Status {
    /// With the instructions that have been interpreted in it.
    Interpreted(u64),
    Compiled(Compiled),
    Refused,
}

/// A worker's compiled code.
#[derive(Default)]
pub(crate) struct Tier {
    /// These two are by function, and empty until the first long turn. Compiled calls go through the second.
    functions: Vec<Status>,
    addresses: Vec<Option<Function>>,
    compiler: Option<Box<Compiler>>,
    /// Absent while a state has it, and before the first needs it.
    tlb: Option<Box<Tlb>>,
    /// The instructions of the last turn.
    last_turn: u64,
    /// Whether the running state may use compiled code.
    pub is_on: bool,
}

struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    builder: FunctionBuilderContext,
}

impl Compiler {
    fn new() -> Option<Box<Compiler>> {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) {
            "true"
        } else {
            "false"
        };
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", verifies),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        Some(Box::new(Compiler {
            isa: cranelift_native::builder()
                .ok()?
                .finish(settings::Flags::new(flags))
                .ok()?,
            context: Context::new(),
            builder: FunctionBuilderContext::new(),
        }))
    }

    /// `None` also where the system allows no memory to become executable.
    fn compile(&mut self, image: &Image, code: &Code, signals: &Signals) -> Option<Compiled> {
        self.context.clear();
        let entries = translate::function(
            &mut self.context.func,
            &mut self.builder,
            &*self.isa,
            image,
            code,
        );
        let bytes = machine_code(&mut self.context, &self.isa, signals)?;
        let mut text = MmapMut::map_anon(bytes.len()).ok()?;
        text.copy_from_slice(&bytes);
        let text = text.make_exec().ok()?;
        Some(Compiled {
            // SAFETY: these bytes are a function of that signature, and live as long as the pointer does.
            function: unsafe { std::mem::transmute::<*const u8, Function>(text.as_ptr()) },
            entries,
            _text: text,
        })
    }
}

impl<'p> Machine<'p> {
    #[inline]
    pub(crate) fn begin_compiled_turn(&mut self, state: &mut State<'p>, instructions: u64) {
        self.tier.is_on = match self.world.compile {
            Compile::Never => false,
            Compile::Auto => self.tier.last_turn.min(instructions) > SHORT_TURN,
            Compile::Always => true,
        } && !self.image.has_probes;
        if self.tier.is_on {
            let count = self.image.program.functions.len();
            self.tier
                .functions
                .resize_with(count, || Status::Interpreted(0));
            self.tier.addresses.resize(count, None);
            state
                .memory
                .borrow_tlb(self.tier.tlb.take().unwrap_or_default());
        }
    }

    #[inline]
    pub(crate) fn end_compiled_turn(
        &mut self,
        state: &mut State<'p>,
        instructions: u64,
        limit: u64,
    ) {
        if limit > SHORT_TURN {
            self.tier.last_turn = instructions;
        }
        if self.tier.is_on {
            self.tier.tlb = state.memory.return_tlb();
        }
    }

    /// What a copy of the running state costs later, in about nanoseconds. Compiled code has to find and own all its
    /// pages again.
    pub fn cost_of_a_copy(&self) -> u64 {
        if self.tier.last_turn > SHORT_TURN && self.tier.compiler.is_some() {
            250_000
        } else {
            0
        }
    }

    /// As `run_frame`, with compiled code wherever there is some. The top frame may be another when it stops.
    #[inline]
    pub(crate) fn run_hot_frame(
        &mut self,
        state: &mut State<'p>,
        deadline: u64,
        declines_calls: bool,
    ) -> Option<&'p Op> {
        if state.concurrency.is_some() || state.thread.rounding != Rounding::NearestEven {
            return self.run_own_frame(state, deadline);
        }
        loop {
            let frame = state.frame();
            let Status::Compiled(compiled) = &self.tier.functions[frame.code.function.index()]
            else {
                return self.warm_up(state, deadline, declines_calls);
            };
            let (function, entry) = (compiled.function, compiled.entries[frame.pc as usize]);
            if entry != NO_ENTRY {
                let op = self.run_compiled(state, function, entry, deadline, declines_calls)?;
                if matches!(op, Op::Call(_) | Op::Return { .. }) {
                    return Some(op);
                }
            }
            match self.run_own_frame(state, 0) {
                None if self.counts.instructions < deadline => {}
                stop => return stop,
            }
        }
    }

    #[inline(never)]
    fn warm_up(
        &mut self,
        state: &mut State<'p>,
        deadline: u64,
        declines_calls: bool,
    ) -> Option<&'p Op> {
        let (code, start) = (state.frame().code, self.counts.instructions);
        let enough = match self.world.compile {
            Compile::Always => 0,
            _ => INSTRUCTIONS_PER_OPERATION * (code.ops.len() as u64 + 20),
        };
        if matches!(self.tier.functions[code.function.index()], Status::Interpreted(done) if done >= enough)
        {
            self.compile(code);
            return self.run_hot_frame(state, deadline, declines_calls);
        }
        let stop = self.run_own_frame(state, deadline);
        if let Status::Interpreted(done) = &mut self.tier.functions[code.function.index()] {
            *done += self.counts.instructions - start;
        }
        stop
    }

    #[cold]
    fn compile(&mut self, code: &Code) {
        let tier = &mut self.tier;
        tier.compiler = tier.compiler.take().or_else(Compiler::new);
        let compiled = tier
            .compiler
            .as_mut()
            .and_then(|it| it.compile(self.image, code, self.signals));
        let name = &self.image.program.functions[code.function].name;
        tracing::debug!(
            name,
            operations = code.ops.len(),
            is_done = compiled.is_some(),
            "compiled"
        );
        tier.addresses[code.function.index()] = compiled.as_ref().map(|it| it.function);
        tier.functions[code.function.index()] = compiled.map_or(Status::Refused, Status::Compiled);
    }
}
