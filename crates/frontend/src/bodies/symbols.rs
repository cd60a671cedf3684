//! Makes every variable reachable from a harness, and leaves no symbol undefined or in libc's way.

use super::{Bodies, HARNESS_PREFIX};
use crate::llvm::{Linkage, Module, Value};

pub fn expose_variables(module: Module, plan: &Bodies) {
    let is_ours = |v: Value| !v.is_declaration() || plan.missing_variables.contains_key(&v.name());
    // A case has one thread, and a harness can name only ordinary variables.
    module.bypass_thread_lookups(is_ours);
    let variables: Vec<Value> = (module.variables())
        .filter(|&variable| is_ours(variable) && variable.linkage() != Linkage::APPENDING)
        .collect();
    for mut variable in variables {
        let name = variable.name();
        variable.share_between_threads();
        if variable.is_declaration() {
            let bytes = module
                .context()
                .int_type(8)
                .array(plan.missing_variables[&name] as u32);
            let defined = module.add_data("", bytes.zero(), Linkage::INTERNAL);
            defined.set_alignment(variable.alignment().max(16));
            variable.replace_uses(defined.as_pointer(variable.ty()));
            variable.delete_variable();
            defined.set_name(&name);
            variable = defined;
        } else if !variable.linkage().is_local() {
            variable.set_linkage(Linkage::EXTERNAL);
        }
        module.add_alias(&format!("{HARNESS_PREFIX}{name}"), variable);
    }
}

/// The program's own `malloc` or `write` must not become that of the sanitizer or the runtime.
pub fn rename_functions(module: Module, functions: &[Value], plan: &Bodies) {
    for &function in functions {
        let name = function.name();
        if !function.is_declaration() {
            function.make_local();
            function.set_name(&format!("{name}.body"));
            if name == plan.entry {
                module.add_alias("__lodestone_entry_point", function);
            }
        } else if let Some(replacement) =
            plan.library.get(&name).and_then(|f| f.replacement.as_ref())
        {
            function.set_name(replacement);
        }
    }
    let aliases = module.symbols().filter(|symbol| symbol.is_alias());
    for alias in aliases.filter(|alias| !alias.name().starts_with(HARNESS_PREFIX)) {
        if alias.name() != "__lodestone_entry_point" {
            alias.make_local();
        }
    }
}
