//! Joins a program to our own crate, where Rust's library starts it, ends it or asks about the machine.
//!
//! The changes become part of the program's bitcode, so a native replay has them too. Each goes by a name in
//! the library. Where a version lacks that name, its own code runs.

use crate::input::library::start;
use crate::language::{PROOF, source_name};
use crate::llvm::{Linkage, Module, Value};
use crate::standard;

enum Change {
    /// This function of `runtime/rust/shims.rs` takes its place.
    Replace(&'static std::ffi::CStr),
    /// It first calls this one, with as many of its arguments as that takes.
    Precede(&'static std::ffi::CStr),
    ReturnZero,
}

fn change_of(function: Value) -> Option<Change> {
    use Change::*;
    let name = source_name(&function.name());
    // Only the newer scheme of symbols has the generic arguments, and only your crates have debug information.
    let takes_text = || {
        let described =
            (function.subprogram()).and_then(|it| it.function_name(function.ty().context()));
        described.as_ref().unwrap_or(&name).ends_with("<&str>")
    };
    Some(match name.split("::<").next()? {
        "std::rt::lang_start_internal" => Replace(c"__lodestone_rust_start"),
        "std::panicking::default_hook" => Replace(c"__lodestone_rust_print_panic"),
        "rust_begin_unwind" | "__rustc::rust_begin_unwind" => Precede(c"__lodestone_rust_panic"),
        "std::panicking::begin_panic" if takes_text() => {
            Precede(c"__lodestone_rust_panic_with_text")
        }
        "std::panicking::begin_panic" | "std::panic::resume_unwind" => {
            Precede(c"__lodestone_rust_panic_with_value")
        }
        name if name.ends_with("::hashmap_random_keys") => ReturnZero,
        // The engine reports an overflow of the stack itself, and these would make all threads share a lock.
        name if name.ends_with("::stack_overflow::imp::make_handler")
            || name.ends_with("::stack_overflow::imp::drop_handler") =>
        {
            ReturnZero
        }
        // No feature of the processor is found, so a crate takes its portable code.
        name if name.ends_with("::detect::cache::detect_and_initialize") => ReturnZero,
        // The library's own would rely on which of two objects lies first.
        "core::ub_checks::maybe_is_nonoverlapping::runtime" => {
            Replace(c"__lodestone_rust_is_apart")
        }
        _ if shows_hash_order(&name) => Precede(c"__lodestone_rust_hash_order"),
        _ => return None,
    })
}

/// Whether a function goes through a `HashMap` or a `HashSet`, whose order comes from those keys.
fn shows_hash_order(name: &str) -> bool {
    let method = name.split("::<").next().unwrap_or(name);
    name.trim_start_matches('<')
        .starts_with("std::collections::hash::")
        && ["::next", "::fold", "::retain"]
            .iter()
            .any(|it| method.ends_with(it))
}

pub fn install(module: Module, runs_proofs: bool) {
    let builder = module.context().builder();
    for function in Vec::from_iter(module.functions().filter(|it| !it.is_declaration())) {
        let ours = |name| module.function(name).expect("our crate is linked in");
        let (target, replaces) = match change_of(function) {
            None => continue,
            Some(Change::Replace(name)) => (Some(ours(name)), true),
            Some(Change::Precede(name)) => (Some(ours(name)), false),
            Some(Change::ReturnZero) => (None, true),
        };
        let wanted = Vec::from_iter(
            target
                .into_iter()
                .flat_map(Value::parameters)
                .map(Value::ty),
        );
        let arguments = Vec::from_iter(function.parameters().take(wanted.len()));
        let result = function.value_type().return_type();
        let has_result = |it: Value| it.value_type().return_type() == result;
        if !arguments.iter().map(|it| it.ty()).eq(wanted)
            || (replaces && !target.is_none_or(has_result))
        {
            continue;
        }
        let entry = function.entry_block();
        match replaces {
            // The old body can no longer be reached, and the optimiser removes it.
            true => builder.move_to_end(module.context().insert_block(entry)),
            false => builder.move_before(start(entry)),
        }
        let scope = function.subprogram();
        builder.set_location(
            scope.map(|it| module.context().location(it.subprogram_line(), 0, it, None)),
        );
        let value = target.map(|target| builder.call(target, &arguments));
        match (replaces, result.scalars().is_empty()) {
            (false, _) => {}
            (true, true) => _ = builder.return_nothing(),
            (true, false) => _ = builder.return_value(value.unwrap_or_else(|| result.zero())),
        }
        if target.is_some() {
            function.allow_effects();
        }
        if replaces {
            // What the old body never did, such as unwinding, the new one may.
            function.remove_attribute("nounwind");
        }
    }
    note_keyed_hashes(module);
    hide_optional_functions(module);
    if runs_proofs {
        add_main_of_proofs(module);
    }
}

/// The library looks some of glibc's functions up by name, and does without those that it does not find.
fn hide_optional_functions(module: Module) {
    for call in Vec::from_iter(module.function(c"dlsym").into_iter().flat_map(Value::users)) {
        if call.is_call() && standard::recognises(call.block().function(), true) {
            call.replace_uses(call.ty().zero());
            call.erase();
        }
    }
}

/// The user's code may also look at a hash itself.
fn note_keyed_hashes(module: Module) {
    let builder = module.context().builder();
    let is_keyed = |function: &Value| {
        let described = (function.subprogram()).and_then(|it| it.function_name(module.context()));
        let name = source_name(&function.name()) + &described.unwrap_or_default();
        name.contains("RandomState") && (name.contains("hash_one") || name.contains("build_hasher"))
    };
    let note = module.function(c"__lodestone_rust_hash_order");
    for call in module.functions().filter(is_keyed).flat_map(Value::users) {
        if call.is_call() && !standard::recognises(call.block().function(), true) {
            builder.precede(call);
            builder.call(note.expect("our crate is linked in"), &[]);
        }
    }
}

/// Makes the choice of a proof the program's first input.
fn add_main_of_proofs(module: Module) {
    let mut proofs = Vec::from_iter(module.functions().filter(|it| it.name().starts_with(PROOF)));
    proofs.sort_by_key(|it| it.name());
    let Some(first) = proofs.first() else {
        return;
    };
    let (context, builder) = (module.context(), module.context().builder());
    let table = module.add_data(
        "proofs",
        first.ty().constant_array(&proofs),
        Linkage::PRIVATE,
    );
    table.set_read_only(1);
    module
        .function(c"main")
        .inspect(|own| own.set_name("main.unused"));
    let status = context.int_type(32);
    builder.move_to_end(context.append_block(module.add_function("main", status, &[])));
    let run = module
        .function(c"__lodestone_rust_run_proof")
        .expect("our crate is linked in");
    builder.call(run, &[table, status.constant(proofs.len() as u64)]);
    builder.return_value(status.zero());
}
