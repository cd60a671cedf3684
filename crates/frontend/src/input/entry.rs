//! Finds the C++ or Rust function that a user names as the entry point.

use lodestone_ir::is_called;

use crate::error::{Error, Result};
use crate::language::source_name;
use crate::llvm::{Linkage, Module, Value};
use crate::standard;

/// Makes `entry` the symbol of the function that the source calls so. From then on it is like one of C's.
pub fn rename(module: Module, entry: &str) -> Result<()> {
    let own = module.functions().find(|function| function.name() == entry);
    if own.is_some_and(|function| !function.is_declaration()) {
        return Ok(());
    }
    let is_users = |&it: &Value| {
        !it.is_declaration() && !standard::has_function(it) && !standard::recognises(it, false)
    };
    let named = module
        .functions()
        .filter(is_users)
        .map(|it| (source_name(&it.name()), it));
    let mut found = Vec::from_iter(named.filter(|(name, _)| is_called(name, entry)));
    if found.iter().any(|(name, _)| name == entry) {
        found.retain(|(name, _)| name == entry);
    }
    match found[..] {
        [] => {}
        [(_, function)] if own.is_none() => {
            function.set_name(entry);
            function.leave_comdat();
            function.set_linkage(Linkage::EXTERNAL);
        }
        _ => {
            let lines = found
                .iter()
                .map(|(name, it)| format!("\n  {}  ({name})", it.name()));
            return Err(Error::Input(format!(
                "several functions are called `{entry}`. Give --entry-point one of these symbols:{}",
                String::from_iter(lines)
            )));
        }
    }
    Ok(())
}
