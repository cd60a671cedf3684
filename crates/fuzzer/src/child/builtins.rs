//! The engine's built-in functions, for a run in which nothing is symbolic and nothing is shown.

use cranelift_entity::EntityRef;
use lodestone_cases::BugKind;
use lodestone_exec::{Maths, UnknownFunctions, World};
use lodestone_ir::{FunctionId, Symbol};

use super::{arithmetic, child, exchange, inputs, jumps, memory, snapshot, stop};
use crate::exchange::Stop;
use crate::layout::READABLE;

/// Of the function that stands for one without a body. `None` if the engine has no such built-in.
fn builtin(name: &str) -> Option<*const ()> {
    Some(match name {
        "malloc" => memory::malloc as _,
        "calloc" => memory::calloc as _,
        "realloc" => memory::realloc as _,
        "free" => memory::free as _,
        "__lodestone_allocate_aligned" => memory::allocate_aligned as _,
        "klee_get_obj_size" => object_size as _,
        "__lodestone_is_live" => is_live as _,
        "memcpy" | "memmove" => memory::memmove as _,
        "memset" => memory::memset as _,
        "__lodestone_protect" => memory::protect as _,
        "__sanitizer_annotate_contiguous_container" => memory::annotate_container as _,
        "klee_check_memory_access" => check_access as _,
        "__lodestone_accessible" => accessible as _,
        "__lodestone_lend" => lend as _,

        "klee_make_symbolic" => inputs::make_symbolic as _,
        "__lodestone_record" => inputs::record as _,
        "__lodestone_expect_range" => inputs::expect_range as _,
        "__lodestone_expect_length" => inputs::expect_length as _,
        "__lodestone_expect_bits" => inputs::expect_bits as _,
        "klee_assume" => inputs::assume as _,

        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => jumps::long_jump as _,
        "__lodestone_landing_below" => jumps::landing_below as _,
        "__lodestone_landing_table" => jumps::landing_table as _,
        jumps::LAND => jumps::land as _,
        "_exit" | "_Exit" => exit as _,
        "klee_silent_exit" => exclude as _,
        "abort" | "klee_abort" | "__assert_fail" | "klee_assert_fail" | "klee_report_error"
        | "__lodestone_fault" => fail as _,
        "__lodestone_exit_from_harness" => exit_from_harness as _,
        // A call of `setjmp` is compiled in place, and one through a pointer is not allowed.
        "__lodestone_unsupported"
        | "__lodestone_misuse"
        | "__lodestone_spawn"
        | "__lodestone_end_thread"
        | "__lodestone_mask_interrupts"
        | "klee_define_fixed_object"
        | "setjmp"
        | "_setjmp"
        | "sigsetjmp"
        | "__sigsetjmp" => unsupported as _,

        "__lodestone_rounding" => rounding as _,
        "__lodestone_await" => wait as _,
        "__lodestone_entry" => entry as _,
        "__lodestone_constructor" => constructor as _,
        "__lodestone_destructor" => destructor as _,
        "__lodestone_save_constructed" => snapshot::save as _,
        "__lodestone_restore_constructed" => snapshot::restore as _,
        "__lodestone_max_length" => max_length as _,
        "__lodestone_host_file" => host_file as _,
        "__lodestone_outside" => outside as _,
        "__lodestone_is_declared_unset" => is_declared_unset as _,

        "__lodestone_select" => select as _,
        "__lodestone_enumerate"
        | "__lodestone_example"
        | "__lodestone_upper_bound"
        | "__lodestone_rely_on" => same as _,
        "__lodestone_result_used" | "__lodestone_is_called_by_program" => one as _,
        // A mutant is no test: it may not choose what a real run would compute, such as a seeded `rand`.
        "__lodestone_runs_a_test" => zero as _,
        "__lodestone_may_overlap"
        | "__lodestone_check_apart"
        | "__lodestone_check_initialised"
        | "__lodestone_assumption"
        | "__lodestone_vary"
        | "__lodestone_guess"
        | "__lodestone_pause"
        | "__lodestone_touch"
        | "__lodestone_acquire"
        | "__lodestone_release"
        | "__lodestone_expect_order"
        | "__lodestone_is_threaded"
        | "__lodestone_may_try_locks"
        | "__lodestone_may_listen"
        | "__lodestone_are_interrupts_masked"
        | "__lodestone_look_back"
        | "__lodestone_executed"
        | "__lodestone_approximate"
        | "__lodestone_output_wanted"
        | "__lodestone_output"
        | "klee_is_symbolic"
        | "klee_is_replay"
        | "klee_mark_global"
        | "klee_prefer_cex"
        | "klee_posix_prefer_cex"
        | "klee_set_forking"
        | "klee_open_merge"
        | "klee_close_merge"
        | "klee_warning"
        | "klee_warning_once"
        | "klee_print_expr"
        | "klee_print_range"
        | "klee_stack_trace" => zero as _,
        _ if name.starts_with("klee_get_value") => same as _,
        _ => Maths::find(name).and(Some(arithmetic::maths as _))?,
    })
}

pub fn address(name: &str, world: &World) -> u64 {
    builtin(name).unwrap_or(match world.unknown_functions {
        UnknownFunctions::Gap => unsupported as _,
        UnknownFunctions::Unconstrained => inputs::invent_result as _,
    }) as u64
}

pub fn callee() -> FunctionId {
    FunctionId::new(exchange().registers.callee as usize)
}

extern "C" fn zero() -> u64 {
    0
}

extern "C" fn one() -> u64 {
    1
}

extern "C" fn same(value: u64) -> u64 {
    value
}

extern "C" fn select(condition: u64, then: u64, otherwise: u64) -> u64 {
    if condition != 0 { then } else { otherwise }
}

extern "C" fn exit(status: u64) {
    exchange().registers.words[0] = status;
    stop(Stop::Exited)
}

extern "C" fn exclude() {
    stop(Stop::Excluded)
}

extern "C" fn fail() {
    stop(Stop::Fault)
}

pub extern "C" fn unsupported() {
    stop(Stop::Unsupported)
}

/// Compiled code always rounds to nearest.
extern "C" fn rounding(mode: u64) -> u64 {
    if mode as i32 > 0 {
        unsupported();
    }
    0
}

/// With one thread, a wait for anything but time never ends.
extern "C" fn wait(_object: u64, manner: u64, word: u64, until_set: u64) {
    const TIMED: u64 = 3;
    if word != 0 && manner != TIMED && (memory::prefix(word, 4) != [0; 4]) != (until_set != 0) {
        stop(Stop::Fault)
    }
}

extern "C" fn exit_from_harness() {
    if child().target.image.checks.has(BugKind::Exit) {
        stop(Stop::Fault)
    }
}

extern "C" fn check_access(address: u64, length: u64) {
    memory::readable(address, length);
}

/// Measuring would take as long as the reads that the caller goes on to make, which are checked.
extern "C" fn accessible() -> u64 {
    u64::MAX
}

extern "C" fn is_live(address: u64) -> u64 {
    memory::prefix(address, 1).len() as u64
}

extern "C" fn object_size(address: u64) -> u64 {
    memory::prefix(address, u64::MAX).len() as u64
}

extern "C" fn lend(data: u64) {
    let checks = child().target.image.checks;
    if checks.sanitize && checks.has(BugKind::ReadOnlyWrite) {
        memory::mark(data, memory::block_size(data), READABLE as u64);
    }
}

fn pointer_to(function: Option<&FunctionId>) -> u64 {
    function.map_or(0, |&id| {
        child().target.statics.address(Symbol::Function(id))
    })
}

extern "C" fn entry() -> u64 {
    pointer_to(Some(&child().target.image.program.entry))
}

extern "C" fn constructor(index: u64) -> u64 {
    pointer_to(
        child()
            .target
            .image
            .program
            .constructors
            .get(index as usize),
    )
}

extern "C" fn destructor(index: u64) -> u64 {
    pointer_to(child().target.image.program.destructors.get(index as usize))
}

extern "C" fn max_length() -> u64 {
    child().target.world.max_length.into()
}

extern "C" fn host_file(index: u64, contents_out: u64, size_out: u64) -> u64 {
    child()
        .target
        .statics
        .files
        .get(index as usize)
        .map_or(0, |&[name, contents, size]| {
            memory::write_word(contents_out, contents);
            memory::write_word(size_out, size);
            name
        })
}

extern "C" fn outside() -> u64 {
    child().target.world.outside.flags()
}

extern "C" fn is_declared_unset(name: u64) -> u64 {
    let (name, outside) = (memory::string(name, 4096), &child().target.world.outside);
    outside
        .unset_variables
        .iter()
        .any(|it| it.as_bytes() == name)
        .into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_of_the_engine_is_here() {
        let missing = lodestone_exec::builtin_names().filter(|name| super::builtin(name).is_none());
        assert_eq!(Vec::from_iter(missing), [""; 0]);
    }
}
