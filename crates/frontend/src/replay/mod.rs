//! Prepares the user's bitcode for a native run that fails wherever the engine saw a bug.
//!
//! Sanitizers find most memory errors, once the functions ask for them. The checks added here find
//! the rest. They call `void __lodestone_replay_fault(const char *kind)`, or, if the program can go on,
//! `void __lodestone_replay_recover(const char *kind, int line)`.

mod concurrency;
mod rules;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;

use lodestone_ir::Predicate;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::isolate::with_llvm;
use crate::link::is_of_cxx;
use crate::llvm::{Builder, Context, Layout, Linkage, Module, Opcode, Ty, TypeKind, Value};
use crate::lower::{checks, is_optimised, object_size};
use crate::rules::{Requirements, base_of};
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default)]
pub struct ReplayChecks {
    /// The names of the kinds of bug that are not looked for.
    pub unchecked: Vec<&'static str>,
    /// See `Request::sanitize`.
    pub sanitize: bool,
    /// Of the signed overflows, at least that of `abs`.
    pub absolute_value: bool,
    pub sanitizer: Sanitizer,
    /// Whether the program has threads, handlers or devices.
    pub has_operations: bool,
    pub has_devices: bool,
    /// These two have symbols.
    pub handlers: Vec<String>,
    pub device_variables: Vec<String>,
    /// The lines of the races that are to be confirmed, by the name of their file.
    pub racing_lines: BTreeMap<String, BTreeSet<u32>>,
}

/// What the code is prepared for. No executable can have two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sanitizer {
    #[default]
    Address,
    Memory,
    Thread,
    /// The code has no checks, so its frames have their real size.
    None,
}

/// Marks a function whose variables may have values that it never stored.
pub(crate) const STARTS_INSIDE: &str = "lodestone-starts-inside";

/// What fresh memory holds in the engine.
const FRESH: u64 = 0xABAB_ABAB_ABAB_ABAB;

/// `check` reports a fault if its condition holds, and so does `expect`, for one that the program can
/// recover from. MemorySanitizer checks what is given to `use`, and `length` is a `strnlen` that the
/// program cannot replace. `crosses` says whether one of AddressSanitizer's
/// red zones lies between a valid base and an address computed from it, which is how an overflow
/// that lands inside another object shows. It looks only so far, to keep big arrays fast.
const HELPERS: &str = r#"
declare void @__lodestone_replay_fault(POINTER)
declare void @__lodestone_replay_recover(POINTER, i32)
declare WORD @__asan_region_is_poisoned(WORD, WORD)

define weak_odr void @__lodestone_replay_check(i1 %bad, POINTER %kind) alwaysinline {
  br i1 %bad, label %fault, label %done
fault:
  call void @__lodestone_replay_fault(POINTER %kind)
  br label %done
done:
  ret void
}

define weak_odr void @__lodestone_replay_expect(i1 %bad, POINTER %kind, i32 %line) alwaysinline {
  br i1 %bad, label %fault, label %done
fault:
  call void @__lodestone_replay_recover(POINTER %kind, i32 %line)
  br label %done
done:
  ret void
}

define weak_odr void @__lodestone_replay_use(WORD %value) alwaysinline {
  call void asm sideeffect "", "r"(WORD %value)
  ret void
}

define weak_odr WORD @__lodestone_replay_length(POINTER %string, WORD %limit) noinline {
entry:
  br label %test
test:
  %at = phi WORD [ 0, %entry ], [ %next, %read ]
  %more = icmp ult WORD %at, %limit
  br i1 %more, label %read, label %done
read:
  %address = getelementptr i8, POINTER %string, WORD %at
  %byte = load i8, POINTER %address
  %next = add WORD %at, 1
  %ends = icmp eq i8 %byte, 0
  br i1 %ends, label %done, label %test
done:
  ret WORD %at
}

define weak_odr i1 @__lodestone_replay_crosses(WORD %base, WORD %address) noinline {
  %invalid = call WORD @__asan_region_is_poisoned(WORD %base, WORD 1)
  %valid = icmp eq WORD %invalid, 0
  %sane = icmp sgt WORD %base, 65536
  %high = icmp slt WORD %base, -65536
  %inside = or i1 %sane, %high
  %usable = and i1 %valid, %inside
  br i1 %usable, label %look, label %no
look:
  %offset = sub WORD %address, %base
  %down = icmp slt WORD %offset, 0
  %negated = sub WORD 0, %offset
  %distance = select i1 %down, WORD %negated, WORD %offset
  %far = icmp ugt WORD %distance, 65536
  %length = select i1 %far, WORD 65536, WORD %distance
  %below = sub WORD %base, %length
  %start = select i1 %down, WORD %below, WORD %base
  %poisoned = call WORD @__asan_region_is_poisoned(WORD %start, WORD %length)
  %crosses = icmp ne WORD %poisoned, 0
  ret i1 %crosses
no:
  ret i1 false
}
"#;

#[derive(Serialize, Deserialize)]
pub struct Compiled {
    #[serde(with = "serde_bytes")]
    pub contents: Vec<u8>,
    /// It is bitcode, for clang to compile with the matching `-fsanitize`, unless that cannot read it.
    pub is_object: bool,
    pub needs_cxx_library: bool,
}

impl Compiled {
    pub fn file_name(&self, stem: &str) -> String {
        format!("{stem}.{}", if self.is_object { "o" } else { "bc" })
    }
}

/// `toolchain` is one that can read the bitcode.
pub fn compile_for_replay(
    toolchain: &Toolchain,
    bitcode: &[u8],
    wanted: &ReplayChecks,
) -> Result<Compiled> {
    rewrite_for_native(toolchain, bitcode, wanted.sanitizer, |module| {
        add_checks(module, wanted)
    })
}

pub(crate) fn rewrite_for_native(
    toolchain: &Toolchain,
    bitcode: &[u8],
    sanitizer: Sanitizer,
    rewrite: impl FnOnce(Module) -> Result<()>,
) -> Result<Compiled> {
    let toolchain = toolchain.for_bitcode(bitcode)?;
    let is_object = !toolchain.has_own_llvm();
    with_llvm(&toolchain, |context| {
        let module = context.parse("the program", bitcode)?;
        // glibc has those for `exit`.
        let is_from_cxx = |name: String| is_of_cxx(&name) && !name.contains("atexit");
        let needs_cxx_library = module
            .symbols()
            .any(|it| it.is_declaration() && is_from_cxx(it.name()));
        rewrite(module)?;
        let broken = |cause| Error::Internal(format!("the code for the replay is broken: {cause}"));
        module.verify().map_err(broken)?;
        let contents = match sanitizer {
            _ if !is_object => module.to_bitcode(),
            Sanitizer::Address | Sanitizer::None => module.to_object(c"default<O0>,asan")?,
            Sanitizer::Thread => module.to_object(c"default<O0>,tsan-module,function(tsan)")?,
            Sanitizer::Memory => module.to_object(c"default<O0>,msan<eager-checks>")?,
        };
        Ok(Compiled {
            contents,
            is_object,
            needs_cxx_library,
        })
    })
}

pub(crate) fn add_checks(module: Module, wanted: &ReplayChecks) -> Result<()> {
    module.expose_declarations();
    let defined = module
        .functions()
        .filter(|function| !function.is_declaration());
    let functions: Vec<_> = defined.collect();
    let instrumenter = Instrumenter::new(module, wanted)?;
    functions
        .into_iter()
        .for_each(|function| instrumenter.function(function));
    // AddressSanitizer gives no red zones to a variable that another file might define too.
    for variable in module.variables().filter(|v| v.linkage().is_replaceable()) {
        variable.set_linkage(Linkage::EXTERNAL);
    }
    let annotate = module.function(c"__sanitizer_annotate_contiguous_container");
    if !wanted.sanitize || !instrumenter.looks_for("out-of-bounds") {
        // The run did not keep the program out of a container's spare capacity.
        annotate.inspect(|function| function.set_name("__lodestone_ignore_container"));
    }
    if !wanted.sanitize {
        instrumenter
            .helper(c"__lodestone_replay_expect")
            .delete_function();
    }
    if wanted.has_operations {
        concurrency::add_tables(module, wanted);
    }
    if matches!(wanted.sanitizer, Sanitizer::Memory | Sanitizer::Thread) {
        instrumenter.crosses.delete_function();
    }
    Ok(())
}

struct Instrumenter<'a> {
    module: Module,
    context: Context,
    layout: Layout,
    builder: Builder,
    word: Ty,
    wanted: &'a ReplayChecks,
    crosses: Value,
    kinds: RefCell<FxHashMap<&'static str, Value>>,
    /// For the type of a call: the function that says whether an address is of one with another type.
    type_tests: RefCell<FxHashMap<Ty, Value>>,
}

impl<'a> Instrumenter<'a> {
    fn new(module: Module, wanted: &'a ReplayChecks) -> Result<Self> {
        let (context, layout) = (module.context(), module.layout());
        let word = context.int_type(8 * layout.pointer_size());
        let pointer = context.int_type(8).pointer();
        let helpers = HELPERS
            .replace("WORD", &word.to_text())
            .replace("POINTER", &pointer.to_text());
        module.absorb(context.parse("the replay's checks", helpers.as_bytes())?);
        Ok(Instrumenter {
            module,
            context,
            layout,
            builder: context.builder(),
            word,
            wanted,
            crosses: (module.function(c"__lodestone_replay_crosses"))
                .expect("it was just linked in"),
            type_tests: Default::default(),
            kinds: Default::default(),
        })
    }

    fn function(&self, function: Value) {
        let (optimised, sanitizer) = (is_optimised(function), self.wanted.sanitizer);
        match sanitizer {
            Sanitizer::Address => function.add_attribute("sanitize_address"),
            Sanitizer::Memory => function.add_attribute("sanitize_memory"),
            Sanitizer::Thread => function.add_attribute("sanitize_thread"),
            Sanitizer::None => {}
        }
        let instructions: Vec<Value> = function.instructions().collect();
        // They are all found before anything is added, which would look like a use of their values.
        let rules =
            (self.wanted.sanitize && !optimised).then(|| Requirements::new(self.layout, function));
        let requirements: Vec<_> = (instructions.iter())
            .map(|&it| {
                rules
                    .as_ref()
                    .map(|rules| (rules.before(it), rules.after(it)))
            })
            .collect();
        let has_scope = |alloca| {
            sanitizer == Sanitizer::Address
                && rules.as_ref().is_some_and(|rules| rules.has_scope(alloca))
                && self.looks_for("use-after-scope")
        };
        for (&instruction, requirements) in instructions.iter().zip(requirements) {
            let (before, after) = requirements.unwrap_or_default();
            self.builder.precede(instruction);
            before
                .iter()
                .for_each(|it| self.require(it, instruction, &has_scope));
            if sanitizer != Sanitizer::None {
                self.instruction(instruction, optimised);
            }
            if let Some(next) = instruction.next_instruction().filter(|_| !after.is_empty()) {
                self.builder.move_before(next);
                self.builder.set_location(instruction.location());
                after
                    .iter()
                    .for_each(|it| self.require(it, instruction, &has_scope));
            }
        }
        // Last, as the search for an access's object counts the stores to a variable.
        for instruction in instructions {
            if self.wanted.has_operations && instruction.opcode() != Opcode::Phi {
                self.builder.precede(instruction);
                self.announce(instruction);
            }
            if instruction.opcode() == Opcode::Alloca
                && sanitizer != Sanitizer::Memory
                && !has_scope(instruction)
            {
                self.fill_at_start(instruction);
            } else if (instruction.called_name()).is_some_and(|n| n.starts_with("llvm.lifetime.")) {
                // The engine does not go by the compiler's own markers.
                instruction.erase();
            }
        }
    }

    fn looks_for(&self, kind: &str) -> bool {
        !self.wanted.unchecked.contains(&kind)
    }

    fn helper(&self, name: &std::ffi::CStr) -> Value {
        self.module
            .function(name)
            .expect("the helpers are linked in")
    }

    fn name(&self, kind: &'static str) -> Value {
        let text = || {
            self.builder
                .string(&CString::new(kind).expect("a name has no zero"))
        };
        *self.kinds.borrow_mut().entry(kind).or_insert_with(text)
    }

    fn fault_if(&self, bad: Value, kind: &'static str) {
        if !bad.is_zero() {
            self.builder.call(
                self.helper(c"__lodestone_replay_check"),
                &[bad, self.name(kind)],
            );
        }
    }

    /// For a bug at this instruction, after which the engine goes on if it has the sanitizers' rules.
    fn recover_if(&self, bad: Value, kind: &'static str, instruction: Value) {
        if !self.wanted.sanitize {
            self.fault_if(bad, kind);
        } else if self.wanted.sanitizer == Sanitizer::Address && !bad.is_zero() {
            let line = instruction.location().map_or(0, |location| location.line());
            let line = self.context.int_type(32).constant(line.into());
            self.builder.call(
                self.helper(c"__lodestone_replay_expect"),
                &[bad, self.name(kind), line],
            );
        }
    }

    fn instruction(&self, instruction: Value, optimised: bool) {
        let size_of = |value: Value| self.word.constant(self.layout.stored_size_of(value.ty()));
        let operand = |index| instruction.operand(index);
        if self.wanted.sanitize && !optimised {
            self.check_alignment(instruction);
        }
        // AddressSanitizer checks the last byte too only if it cannot count on alignment.
        if matches!(instruction.opcode(), Opcode::Load | Opcode::Store)
            && !instruction.is_atomic()
            && self.wanted.sanitizer != Sanitizer::Thread
        {
            instruction.set_alignment(1);
        }
        match instruction.opcode() {
            Opcode::Load => self.access(operand(0), size_of(instruction)),
            Opcode::Store => self.access(operand(1), size_of(operand(0))),
            Opcode::AtomicRmw | Opcode::AtomicCmpXchg => {
                self.access(operand(0), size_of(operand(1)))
            }
            Opcode::Unreachable => {
                self.fault_if(self.context.int_type(1).all_ones(), "unreachable")
            }
            Opcode::Call | Opcode::Invoke => {
                let name = instruction.called_name().unwrap_or_default();
                self.check_call_type(instruction);
                let wanted = self.looks_for("signed-overflow") || self.wanted.absolute_value;
                if wanted && checks(instruction, optimised).absolute_value {
                    let is_least = self.builder.compare(
                        Predicate::Eq,
                        operand(0),
                        self.least(instruction.ty()),
                    );
                    self.recover_if(is_least, "signed-overflow", instruction);
                }
                if name.starts_with("llvm.objectsize.") {
                    // Later, the sanitizer has moved the variables, and their sizes are lost.
                    let size = object_size(self.layout, instruction);
                    instruction.replace_uses(instruction.ty().constant(size as u64));
                }
                let pointers = match name.split('.').collect::<Vec<_>>()[..] {
                    ["llvm", "memcpy" | "memmove", ..] => 2,
                    ["llvm", "memset", ..] => 1,
                    _ => 0,
                };
                for index in 0..pointers {
                    self.access(
                        operand(index),
                        self.builder.resize(operand(2), self.word, false),
                    );
                }
            }
            _ if instruction.ty().kind() == TypeKind::Integer => {
                self.arithmetic(instruction, optimised)
            }
            _ => {}
        }
    }

    fn arithmetic(&self, instruction: Value, optimised: bool) {
        use Opcode::*;
        let (builder, opcode, ty) = (self.builder, instruction.opcode(), instruction.ty());
        let operand = |index| instruction.operand(index);
        let equals = |index, value| builder.compare(Predicate::Eq, operand(index), value);
        let checks = checks(instruction, optimised);
        if matches!(opcode, UDiv | URem | SDiv | SRem) {
            self.fault_if(equals(1, ty.zero()), "division-by-zero");
        }
        if matches!(opcode, SDiv | SRem) {
            let both = builder.binary(And, equals(0, self.least(ty)), equals(1, ty.all_ones()));
            self.fault_if(both, "division-overflow");
        }
        if checks.shift {
            let width = ty.constant(ty.int_width().into());
            self.fault_if(builder.compare(Predicate::Uge, operand(1), width), "shift");
        }
        if checks.signed_overflow && self.looks_for("signed-overflow") {
            let widen =
                |value| builder.resize(value, self.context.int_type(2 * ty.int_width()), true);
            let exact = builder.binary(opcode, widen(operand(0)), widen(operand(1)));
            let wrapped = widen(builder.resize(exact, ty, true));
            self.recover_if(
                builder.compare(Predicate::Ne, exact, wrapped),
                "signed-overflow",
                instruction,
            );
        }
    }

    fn least(&self, ty: Ty) -> Value {
        let sign = ty.constant((ty.int_width() - 1).into());
        self.builder.binary(Opcode::Shl, ty.constant(1), sign)
    }

    fn access(&self, address: Value, length: Value) {
        let builder = self.builder;
        let number = |pointer| builder.cast(Opcode::PtrToInt, pointer, self.word);
        let base = base_of(address);
        let object = fixed_object_in(base).unwrap_or(base);
        let outside = if let Some(size) = self.size_of(object) {
            let offset = match address.without_casts() == object {
                true => self.word.zero(),
                false => builder.binary(Opcode::Sub, number(address), number(object)),
            };
            let room = builder.binary(Opcode::Sub, size, offset);
            let starts_outside = builder.compare(Predicate::Ugt, offset, size);
            builder.binary(
                Opcode::Or,
                starts_outside,
                builder.compare(Predicate::Ugt, length, room),
            )
        } else if address.without_casts() != base && self.wanted.sanitizer == Sanitizer::Address {
            builder.call(self.crosses, &[number(base), number(address)])
        } else {
            return;
        };
        let touches = builder.compare(Predicate::Ne, length, self.word.zero());
        self.fault_if(
            builder.binary(Opcode::And, outside, touches),
            "out-of-bounds",
        );
    }

    /// In bytes, if the value is the start of an object whose size shows.
    fn size_of(&self, object: Value) -> Option<Value> {
        let bytes = |ty| self.word.constant(self.layout.size_of(ty));
        if object.opcode() == Opcode::Alloca {
            let count = self.builder.resize(object.operand(0), self.word, false);
            return Some(
                self.builder
                    .binary(Opcode::Mul, count, bytes(object.allocated_type())),
            );
        }
        let is_thread_local = object
            .called_name()
            .is_some_and(|n| n.starts_with("llvm.threadlocal."));
        let variable = if is_thread_local {
            object.operand(0)
        } else {
            object
        };
        (variable.is_variable() && !variable.is_declaration()).then(|| bytes(variable.value_type()))
    }

    fn fill_at_start(&self, alloca: Value) {
        let following = || std::iter::successors(Some(alloca), |i| i.next_instruction());
        // This saves more than time: AddressSanitizer would move a parameter's store above ours.
        let first_use = following().find(|i| i.operands().any(|operand| operand == alloca));
        if first_use.is_some_and(|user| {
            user.opcode() == Opcode::Store
                && user.operand(0) != alloca
                && user.operand(0).ty() == alloca.allocated_type()
                && alloca.operand(0).as_i64() == Some(1)
        }) {
            return;
        }
        // AddressSanitizer wants a function's variables to stay together.
        let mut others = following().filter(|instruction| instruction.opcode() != Opcode::Alloca);
        self.builder
            .precede(others.next().expect("a block ends with a terminator"));
        self.fill(alloca);
    }

    fn fill(&self, alloca: Value) {
        let (builder, ty) = (self.builder, alloca.allocated_type());
        let single = alloca.operand(0).as_i64() == Some(1);
        let pattern = |ty| builder.resize(self.context.int_type(64).constant(FRESH), ty, false);
        match ty.kind() {
            TypeKind::Integer if single && ty.int_width() <= 64 => {
                builder.store(pattern(ty), alloca)
            }
            TypeKind::Pointer if single => builder.store(
                builder.cast(Opcode::IntToPtr, pattern(self.word), ty),
                alloca,
            ),
            _ => {
                let size = self.size_of(alloca).expect("it is an alloca");
                builder.fill(alloca, pattern(self.context.int_type(8)), size, 1)
            }
        };
    }
}

/// For `int *p = &a[i]; ... *p`: the object `a`, if `p` is given no other value and `a` exists
/// throughout the function.
fn fixed_object_in(pointer: Value) -> Option<Value> {
    let variable = (pointer.opcode() == Opcode::Load).then(|| pointer.operand(0))?;
    if variable.opcode() != Opcode::Alloca || variable.block().function().has_mark(STARTS_INSIDE) {
        return None;
    }
    let mut others = variable
        .users()
        .filter(|user| user.opcode() != Opcode::Load);
    let store = others
        .next()
        .filter(|user| user.opcode() == Opcode::Store && user.operand(1) == variable)?;
    let object = base_of(store.operand(0));
    let is_fixed_local = object.opcode() == Opcode::Alloca
        && object.operand(0).is_int()
        && object.block().function().blocks().next() == Some(object.block());
    (others.next().is_none() && (object.is_variable() || is_fixed_local)).then_some(object)
}
