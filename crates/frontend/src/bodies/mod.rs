//! Rewrites the user's bitcode into the bodies that replay cases run.
//!
//! It gets the checks of a test's replay, a probe at every point of a marker path, and calls that
//! can go to stubs. The functions that it then calls, `__lodestone_case_*`, are the harnesses' runtime.

mod probes;
mod routes;
mod starts;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};

use lodestone_ir::Point;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::llvm::{Builder, Context, Module, Opcode, Ty, Value};
use crate::replay::{
    Compiled, ReplayChecks, STARTS_INSIDE, Sanitizer, add_checks, rewrite_for_native,
};
use crate::standard;
use crate::toolchain::Toolchain;

/// A harness finds the program's variable `NAME`, and the start of its function `NAME`, under this
/// prefix and `NAME`.
const HARNESS_PREFIX: &str = "program.";

#[derive(Clone, Debug, Default)]
pub struct Bodies {
    pub checks: ReplayChecks,
    /// For each function's symbol, its marker paths with their numbers.
    pub paths: BTreeMap<String, Vec<(u32, Vec<Point>)>>,
    /// The functions that harnesses call.
    pub started: BTreeSet<String>,
    /// Those of them that also start at a block inside.
    pub started_inside: BTreeSet<String>,
    /// The functions that the program calls and does not define, by the names that it uses.
    pub library: BTreeMap<String, LibraryFunction>,
    /// The variables that nothing defines, and their sizes.
    pub missing_variables: BTreeMap<String, u64>,
    /// The function that becomes `__lodestone_entry_point`, if it exists.
    pub entry: String,
}

#[derive(Clone, Debug)]
pub struct LibraryFunction {
    /// What cases call it.
    pub name: String,
    /// The symbol that takes its place, if any does.
    pub replacement: Option<String>,
    pub role: Role,
}

/// What happens when a fragment calls a function that is not one of its stubs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Runs = 0,
    Exits = 1,
    Refused = 2,
}

/// The result is for AddressSanitizer.
pub fn instrument_for_cases(
    toolchain: &Toolchain,
    bitcode: &[u8],
    plan: &Bodies,
) -> Result<Compiled> {
    rewrite_for_native(toolchain, bitcode, Sanitizer::Address, |module| {
        rewrite(module, plan)
    })
}

/// What cases refer to by number, noted before any instruction is added.
struct Original {
    function: Value,
    name: String,
    /// For each block, the calls that `Call::site` counts.
    sites: Vec<Vec<Value>>,
    allocas: Vec<Value>,
}

impl Original {
    fn new(function: Value) -> Self {
        Original {
            function,
            name: function.name(),
            sites: (function.blocks())
                .map(|block| block.instructions().filter(|i| i.is_call_site()).collect())
                .collect(),
            allocas: (function.instructions())
                .filter(|instruction| instruction.opcode() == Opcode::Alloca)
                .collect(),
        }
    }
}

fn rewrite(module: Module, plan: &Bodies) -> Result<()> {
    let functions: Vec<Value> = (module.functions())
        .filter(|function| !function.name().starts_with("llvm."))
        .collect();
    let originals: Vec<Original> = (functions.iter())
        .filter(|&&function| !function.is_declaration() && !standard::has_function(function))
        .map(|&function| Original::new(function))
        .collect();
    symbols::expose_variables(module, plan);
    for original in originals
        .iter()
        .filter(|o| plan.started_inside.contains(&o.name))
    {
        original.function.add_mark(STARTS_INSIDE);
    }
    add_checks(module, &plan.checks)?;

    let mut rewriter = Rewriter::new(module);
    let mut router = routes::Router::new(&rewriter, &functions, plan);
    let mut steps = Vec::new();
    for original in &originals {
        let inside = plan.started_inside.contains(&original.name);
        let blocks: Vec<_> = original.function.blocks().collect();
        if inside {
            rewriter.add_entry(original.function);
        }
        let paths = plan
            .paths
            .get(&original.name)
            .map_or(&[][..], |paths| paths);
        rewriter.add_probes(original, &blocks, paths, &mut steps)?;
        router.route_calls(&mut rewriter, original);
        original.function.allow_effects();
        let uncopied = match inside {
            true => rewriter.add_dispatch(original, &blocks),
            false => Vec::new(),
        };
        if plan.started.contains(&original.name) {
            rewriter.add_starter(original, &uncopied);
        }
    }
    rewriter.add_steps(&steps);
    symbols::rename_functions(module, &functions, plan);
    Ok(())
}

struct Rewriter {
    module: Module,
    context: Context,
    builder: Builder,
    int: Ty,
    pointer: Ty,
    runtime: FxHashMap<&'static str, Value>,
}

impl Rewriter {
    fn new(module: Module) -> Self {
        let context = module.context();
        Rewriter {
            module,
            context,
            builder: context.builder(),
            int: context.int_type(32),
            pointer: context.int_type(8).pointer(),
            runtime: FxHashMap::default(),
        }
    }

    fn number(&self, number: usize) -> Value {
        self.int.constant(number as u64)
    }

    /// Gives a function that has no body one block, and moves into it.
    fn begin(&self, function: Value) {
        self.builder
            .move_to_end(self.context.append_block(function));
        self.builder.set_location(None);
    }

    /// Calls `__lodestone_case_NAME`. `None` is `void`.
    fn call(&mut self, name: &'static str, result: Option<Ty>, arguments: &[Value]) -> Value {
        let function = *self.runtime.entry(name).or_insert_with(|| {
            let parameters: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            let result = result.unwrap_or(self.context.void_type());
            (self.module).add_function(&format!("__lodestone_case_{name}"), result, &parameters)
        });
        self.builder.call(function, arguments)
    }
}
