//! Prepares the user's bitcode for a native run that fails wherever the engine saw a bug.
//!
//! Sanitizers find most memory errors, once the functions ask for them. The checks added here find
//! the rest, and call `void __lodestone_replay_fault(const char *kind)`.

use std::cell::RefCell;
use std::ffi::CStr;

use lodestone_ir::Predicate;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::isolate::with_llvm;
use crate::llvm::{Builder, Context, Layout, Linkage, Module, Opcode, Ty, TypeKind, Value};
use crate::lower::{checks, is_optimised, object_size};
use crate::toolchain::Toolchain;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayChecks {
    pub signed_overflow: bool,
    /// Of the signed overflows, at least that of `abs`.
    pub absolute_value: bool,
    /// Prepare for MemorySanitizer, not AddressSanitizer.
    pub uninitialised: bool,
}

/// Marks a function whose variables may have values that it never stored.
pub(crate) const STARTS_INSIDE: &str = "lodestone-starts-inside";

/// What fresh memory holds in the engine.
const FRESH: u64 = 0xABAB_ABAB_ABAB_ABAB;

/// `check` reports a fault if its condition holds. `crosses` says whether one of AddressSanitizer's
/// red zones lies between a valid base and an address computed from it, which is how an overflow
/// that lands inside another object shows. It looks only so far, to keep big arrays fast.
const HELPERS: &str = r"
declare void @__lodestone_replay_fault(POINTER)
declare WORD @__asan_region_is_poisoned(WORD, WORD)

define weak_odr void @__lodestone_replay_check(i1 %bad, POINTER %kind) alwaysinline {
  br i1 %bad, label %fault, label %done
fault:
  call void @__lodestone_replay_fault(POINTER %kind)
  br label %done
done:
  ret void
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
";

/// The result is for `toolchain.for_bitcode(bitcode)` to compile with the matching `-fsanitize`.
pub fn instrument_for_replay(
    toolchain: &Toolchain,
    bitcode: &[u8],
    wanted: &ReplayChecks,
) -> Result<Vec<u8>> {
    let instrumented = with_llvm(&toolchain.for_bitcode(bitcode)?, |context| {
        let module = context.parse("the program", bitcode)?;
        add_checks(module, *wanted)?;
        let broken = |cause| Error::Internal(format!("the code for the replay is broken: {cause}"));
        module.verify().map_err(broken)?;
        Ok(serde_bytes::ByteBuf::from(module.to_bitcode()))
    });
    instrumented.map(serde_bytes::ByteBuf::into_vec)
}

pub(crate) fn add_checks(module: Module, wanted: ReplayChecks) -> Result<()> {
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
    if wanted.uninitialised {
        instrumenter.crosses.delete_function();
    }
    Ok(())
}

struct Instrumenter {
    context: Context,
    layout: Layout,
    builder: Builder,
    word: Ty,
    wanted: ReplayChecks,
    check: Value,
    crosses: Value,
    kinds: RefCell<FxHashMap<&'static CStr, Value>>,
}

impl Instrumenter {
    fn new(module: Module, wanted: ReplayChecks) -> Result<Instrumenter> {
        let (context, layout) = (module.context(), module.layout());
        let word = context.int_type(8 * layout.pointer_size());
        let pointer = context.int_type(8).pointer();
        let helpers = HELPERS
            .replace("WORD", &word.to_text())
            .replace("POINTER", &pointer.to_text());
        module.absorb(context.parse("the replay's checks", helpers.as_bytes())?);
        let helper = |name| module.function(name).expect("it was just linked in");
        Ok(Instrumenter {
            context,
            layout,
            builder: context.builder(),
            word,
            wanted,
            check: helper(c"__lodestone_replay_check"),
            crosses: helper(c"__lodestone_replay_crosses"),
            kinds: Default::default(),
        })
    }

    fn function(&self, function: Value) {
        let optimised = is_optimised(function);
        function.add_attribute(match self.wanted.uninitialised {
            true => "sanitize_memory",
            false => "sanitize_address",
        });
        let instructions: Vec<Value> = function.instructions().collect();
        for &instruction in &instructions {
            self.move_before(instruction);
            self.instruction(instruction, optimised);
        }
        // Last, as the search for an access's object counts the stores to a variable.
        for instruction in instructions {
            if instruction.opcode() == Opcode::Alloca && !self.wanted.uninitialised {
                self.fill(instruction);
            } else if instruction
                .called_name()
                .is_some_and(|n| n.starts_with("llvm.lifetime."))
            {
                // In the engine a variable lives until its function returns.
                instruction.erase();
            }
        }
    }

    fn move_before(&self, instruction: Value) {
        self.builder.move_before(instruction);
        self.builder.set_location(instruction.location());
    }

    fn fault_if(&self, bad: Value, kind: &'static CStr) {
        if !bad.is_zero() {
            let text = *self
                .kinds
                .borrow_mut()
                .entry(kind)
                .or_insert_with(|| self.builder.string(kind));
            self.builder.call(self.check, &[bad, text]);
        }
    }

    fn instruction(&self, instruction: Value, optimised: bool) {
        let size_of = |value: Value| self.word.constant(self.layout.stored_size_of(value.ty()));
        let operand = |index| instruction.operand(index);
        // AddressSanitizer checks the last byte too only if it cannot count on alignment.
        if matches!(instruction.opcode(), Opcode::Load | Opcode::Store) && !instruction.is_atomic()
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
                self.fault_if(self.context.int_type(1).all_ones(), c"unreachable")
            }
            Opcode::Call => {
                let name = instruction.called_name().unwrap_or_default();
                let wanted = self.wanted.signed_overflow || self.wanted.absolute_value;
                if wanted && checks(instruction, optimised).absolute_value {
                    let is_least = self.builder.compare(
                        Predicate::Eq,
                        operand(0),
                        self.least(instruction.ty()),
                    );
                    self.fault_if(is_least, c"signed-overflow");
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
            self.fault_if(equals(1, ty.zero()), c"division-by-zero");
        }
        if matches!(opcode, SDiv | SRem) {
            let both = builder.binary(And, equals(0, self.least(ty)), equals(1, ty.all_ones()));
            self.fault_if(both, c"division-overflow");
        }
        if checks.shift {
            let width = ty.constant(ty.int_width().into());
            self.fault_if(builder.compare(Predicate::Uge, operand(1), width), c"shift");
        }
        if checks.signed_overflow && self.wanted.signed_overflow {
            let widen =
                |value| builder.resize(value, self.context.int_type(2 * ty.int_width()), true);
            let exact = builder.binary(opcode, widen(operand(0)), widen(operand(1)));
            let wrapped = widen(builder.resize(exact, ty, true));
            self.fault_if(
                builder.compare(Predicate::Ne, exact, wrapped),
                c"signed-overflow",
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
        } else if address.without_casts() != base && !self.wanted.uninitialised {
            builder.call(self.crosses, &[number(base), number(address)])
        } else {
            return;
        };
        let touches = builder.compare(Predicate::Ne, length, self.word.zero());
        self.fault_if(
            builder.binary(Opcode::And, outside, touches),
            c"out-of-bounds",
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

    fn fill(&self, alloca: Value) {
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
        self.move_before(others.next().expect("a block ends with a terminator"));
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

/// The pointer that an address is computed from.
fn base_of(address: Value) -> Value {
    let steps = std::iter::successors(Some(address), |address| {
        let derived = matches!(address.opcode(), Opcode::GetElementPtr | Opcode::BitCast);
        derived.then(|| address.operand(0))
    });
    // Code that cannot be reached may compute a value from itself.
    steps.take(64).last().unwrap_or(address)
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
