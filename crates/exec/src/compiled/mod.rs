//! Runs hot functions as machine code.
//!
//! Compiled code is one more short cut, and nothing can tell that it ran. It works on the frame's own slots and the
//! path's own pages, makes the same checks, and counts instructions and takes edges as the fast loop does. Wherever
//! anything is unusual, such as a symbolic value or a page that is not in the `Tlb`, it stops at the last place where it
//! had written everything, and the fast loop runs the rest of that block.

// Calling machine code cannot be safe. What that code may touch is stated where it is called.
#![allow(unsafe_code)]

mod arithmetic;
mod floats;
mod memory;
mod slots;
mod translate;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::FunctionBuilderContext;
use lodestone_ir::{FunctionId, Rounding};
use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};

use crate::code::{Code, Op};
use crate::memory::{Tlb, TlbEntry};
use crate::value::Value;
use crate::{Machine, State};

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

/// What compiled code is given besides the slots.
#[repr(C)]
struct Registers {
    /// How many instructions are left before the deadline. It may become negative.
    left: i64,
    tlb: *const TlbEntry,
    /// The two sets of edges that need not be noted again.
    known_edges: [*const u64; 2],
    /// It stays zero, and is the origin of a loaded value that has none.
    no_origin: u64,
    /// Where the origin goes of a stored value that has none.
    discarded: [u64; 2],
}

/// Starts at the entry with this number. Gives the position at which it has stopped, perhaps with `DEADLINE`.
type Function = unsafe extern "sysv64" fn(*mut Value, *mut Registers, u32) -> u32;

const DEADLINE: u32 = 1 << 31;
const NO_ENTRY: u32 = u32::MAX;

struct Compiled {
    function: Function,
    /// By position: the number of the entry there.
    entries: Vec<u32>,
    _text: Mmap,
}

#[derive(Clone)]
enum Status {
    /// With the instructions that have been interpreted in it.
    Interpreted(u64),
    Compiled(std::rc::Rc<Compiled>),
    Refused,
}

/// A worker's compiled code.
pub(crate) struct Tier {
    functions: SecondaryMap<FunctionId, Status>,
    compiler: Option<Box<Compiler>>,
    /// Absent while a state has it, and before the first needs it.
    tlb: Option<Box<Tlb>>,
    /// The instructions of the last turn.
    last_turn: u64,
    /// Whether the running state may use compiled code.
    pub is_on: bool,
}

impl Default for Tier {
    fn default() -> Self {
        Tier {
            functions: SecondaryMap::with_default(Status::Interpreted(0)),
            compiler: None,
            tlb: None,
            last_turn: 0,
            is_on: false,
        }
    }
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
    fn compile(&mut self, code: &Code, pointer_bits: u32) -> Option<Compiled> {
        self.context.clear();
        let entries = translate::function(
            &mut self.context.func,
            &mut self.builder,
            &*self.isa,
            code,
            pointer_bits,
        );
        let compiled = self
            .context
            .compile(&*self.isa, &mut ControlPlane::default());
        debug_assert!(
            compiled.is_ok(),
            "{:?}",
            compiled.as_ref().err().map(|it| &it.inner)
        );
        // A processor that lacks an instruction would need a library's function for it.
        let bytes = compiled
            .ok()
            .filter(|it| it.buffer.relocs().is_empty())?
            .code_buffer();
        let mut text = MmapMut::map_anon(bytes.len()).ok()?;
        text.copy_from_slice(bytes);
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
            state
                .memory
                .borrow_tlb(self.tier.tlb.take().unwrap_or_default());
        }
    }

    #[inline]
    pub(crate) fn end_compiled_turn(&mut self, state: &mut State<'p>, instructions: u64) {
        self.tier.last_turn = instructions;
        if self.tier.is_on {
            self.tier.tlb = state.memory.return_tlb();
        }
    }

    /// As `run_frame`, with compiled code wherever there is some.
    #[inline]
    pub(crate) fn run_hot_frame(&mut self, state: &mut State<'p>, deadline: u64) -> Option<&'p Op> {
        let code = state.frame().code;
        let is_usual =
            state.concurrency.is_none() && state.thread.rounding == Rounding::NearestEven;
        while let (Status::Compiled(compiled), true) =
            (&self.tier.functions[code.function], is_usual)
        {
            let (function, entry) = (
                compiled.function,
                compiled.entries[state.frame().pc as usize],
            );
            if let Some(tlb) = state.memory.valid_tlb().filter(|_| entry != NO_ENTRY) {
                let left = deadline
                    .saturating_sub(self.counts.instructions)
                    .min(1 << 62) as i64;
                let mut registers = Registers {
                    left,
                    tlb,
                    known_edges: self.image.edges.known(&state.trail),
                    no_origin: 0,
                    discarded: [0; 2],
                };
                let slots = &mut state.slots_mut()[..code.frame_size as usize];
                // SAFETY: the code touches only this frame's slots, `registers`, the words of its own edges, and
                // pages in the table. The table was just found valid, and lets it write only pages with one owner.
                let stop = unsafe { function(slots.as_mut_ptr(), &mut registers, entry) };
                self.counts.instructions += (left - registers.left) as u64;
                state.frame_mut().pc = stop & !DEADLINE;
                match code.ops.get(stop as usize)? {
                    op @ (Op::Call(_)
                    | Op::Return { .. }
                    | Op::Allocate(_)
                    | Op::CopyMemory { .. }) => return Some(op),
                    _ => {}
                }
            }
            match self.run_block_after_miss(state) {
                None if self.counts.instructions < deadline => {}
                stop => return stop,
            }
        }
        self.warm_up(state, deadline)
    }

    #[inline(never)]
    fn warm_up(&mut self, state: &mut State<'p>, deadline: u64) -> Option<&'p Op> {
        let (code, start) = (state.frame().code, self.counts.instructions);
        let enough = match self.world.compile {
            Compile::Always => 0,
            _ => INSTRUCTIONS_PER_OPERATION * (code.ops.len() as u64 + 20),
        };
        if matches!(self.tier.functions[code.function], Status::Interpreted(done) if done >= enough)
        {
            self.compile(code);
            return self.run_hot_frame(state, deadline);
        }
        let stop = self.run_own_frame(state, deadline);
        if let Status::Interpreted(done) = &mut self.tier.functions[code.function] {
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
            .and_then(|it| it.compile(code, self.pointer_bits));
        let name = &self.image.program.functions[code.function].name;
        tracing::debug!(
            name,
            operations = code.ops.len(),
            is_done = compiled.is_some(),
            "compiled"
        );
        tier.functions[code.function] =
            compiled.map_or(Status::Refused, |it| Status::Compiled(it.into()));
    }
}
