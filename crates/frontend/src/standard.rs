//! Tells the standard libraries of C++ and Rust from the user's code, in which their templates and generic
//! functions are compiled.
//!
//! Bugs are placed, and coverage is counted, in the user's code alone. That stays as the source has it. The
//! library's many small layers are inlined into each other, which makes them several times faster to run.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::language::is_rust;
use crate::llvm::{Metadata, Module, Value};

/// Marks the library's functions. It is stored with the bitcode.
const MARK: &str = "lodestone-standard";

/// Where the sources of Rust's library, of our own crate and of `cargo fuzz`'s seem to lie.
const RUST_ROOTS: [&str; 3] = ["/rustc/", "/rust/deps/", crate::rust::SUPPORT_FOLDER];
const FOLDERS: [&str; 4] = [
    "/lib/rustlib/src/",
    "/libfuzzer-sys-0.",
    "/arbitrary-1.",
    "/include/fuzzer/",
];

/// How the symbols begin, for code without debug information.
const MANGLED: [&str; 5] = ["_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx", "_ZNK9__gnu_cxx"];
/// Clang makes these.
const MADE_UP: [&str; 2] = ["__clang_call_terminate", "_GLOBAL__sub_I_"];
/// And this, for a variable that may be the library's.
const INITIALISER: &str = "__cxx_global_var_init";

/// None of these moves a load or a store out of its place, or reasons from undefined behaviour across calls.
const PASSES: &std::ffi::CStr =
    c"globaldce,cgscc(inline,function(sroa,early-cse,simplifycfg,instsimplify,simplifycfg)),globaldce";

pub fn has_file(file: Metadata) -> bool {
    let (name, directory) = file.path();
    let path = std::path::Path::new(&directory).join(name);
    let path = path.to_string_lossy();
    let is_version =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("v1/");
    RUST_ROOTS.iter().any(|root| path.starts_with(root))
        || FOLDERS.iter().any(|folder| path.contains(folder))
        || (path.rsplit_once("/c++/"))
            .is_some_and(|(start, rest)| start.contains("/include") && is_version(rest))
}

pub fn has_function(function: Value) -> bool {
    function.has_mark(MARK)
}

pub fn has_location(location: Metadata) -> bool {
    location.scope().file().is_some_and(has_file)
}

/// Whether a function that has no mark yet is the library's. All of a Rust user's have debug information.
pub fn recognises(function: Value, is_from_rustc: bool) -> bool {
    let symbol = function.name();
    let is_among = |starts: &[&str]| starts.iter().any(|start| symbol.starts_with(start));
    let Some(file) = function.subprogram().and_then(Metadata::file) else {
        return is_from_rustc || is_among(&MANGLED) || is_among(&MADE_UP);
    };
    // A library's macro may define a function around the user's code, as `fuzz_target!` does.
    let mut own_lines = (function.instructions().filter_map(Value::location))
        .filter(|it| it.inlined_at().is_none() && it.line() > 0);
    is_among(&MADE_UP)
        || ((has_file(file) || is_among(&[INITIALISER])) && own_lines.all(has_location))
}

/// Marks and optimises the library's functions. Doing so again changes nothing.
pub fn prepare(module: Module, is_from_rustc: bool) -> Result<()> {
    let unmarked = module
        .functions()
        .filter(|&it| !it.is_declaration() && !has_function(it));
    let (library, users): (Vec<_>, Vec<_>) =
        unmarked.partition(|&it| recognises(it, is_from_rustc));
    if library.is_empty() {
        return Ok(());
    }
    for function in library {
        function.add_mark(MARK);
        // An input gets its type from the variable that holds it.
        let makes_input = |call: Value| {
            call.called_name()
                .is_some_and(|it| it == "klee_make_symbolic")
        };
        if is_rust(function) && function.instructions().any(makes_input) {
            keep_unoptimised(function);
        } else if function.has_attribute("optnone") {
            function.remove_attribute("optnone");
            function.remove_attribute("noinline");
        }
        // In the user's functions, its branches would count as theirs.
        function.remove_attribute("alwaysinline");
        if function.name().contains(lodestone_ir::OVERLAP_TEST) {
            function.add_attribute("noinline");
        }
    }
    for function in users {
        // What was optimised has to stay recognisable as that.
        match is_rust(function) || !crate::lower::is_optimised(function) {
            true => keep_unoptimised(function),
            false => {
                function.remove_attribute("alwaysinline");
                function.add_attribute("noinline");
            }
        }
    }
    module.run_passes(PASSES)
}

fn keep_unoptimised(function: Value) {
    for name in [
        "alwaysinline",
        "inlinehint",
        "minsize",
        "optsize",
        "optdebug",
    ] {
        function.remove_attribute(name);
    }
    function.add_attribute("noinline");
    function.add_attribute("optnone");
}

/// Remembers which variables are the library's.
#[derive(Default)]
pub struct Variables(FxHashMap<Value, bool>);

impl Variables {
    /// One without debug information, such as a string, is the library's if nothing else uses it.
    pub fn has(&mut self, variable: Value) -> bool {
        if let Some(&known) = self.0.get(&variable) {
            return known;
        }
        // Tables may refer to each other.
        self.0.insert(variable, true);
        let file = variable.debug_variable().and_then(Metadata::variable_file);
        let answer = file.map_or_else(|| self.has_all_users(variable), has_file);
        self.0.insert(variable, answer);
        answer
    }

    fn has_all_users(&mut self, value: Value) -> bool {
        value.users().next().is_some()
            && value.users().all(|user| match user {
                _ if user.is_instruction() => has_function(user.block().function()),
                _ if user.is_variable() => self.has(user),
                _ if user.is_function() => has_function(user),
                _ => self.has_all_users(user),
            })
    }
}
