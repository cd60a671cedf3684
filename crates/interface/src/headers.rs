//! Tells a library's public headers from those that only its own files use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lodestone_ir::{CallGraph, FunctionId, Program};

use crate::declarations::Declared;
use crate::{Declarations, names};

/// The functions that other files can call, by name.
pub fn external(program: &Program) -> BTreeMap<&str, FunctionId> {
    let defined = program
        .user_bodies()
        .map(|(id, _)| (&program.functions[id], id));
    defined
        .filter(|(function, _)| function.exported && is_for_users(&function.name))
        .map(|(function, id)| (&*function.name, id))
        .collect()
}

fn is_for_users(function: &str) -> bool {
    !function.starts_with('_') && function != "main" && !function.starts_with("LLVMFuzzer")
}

fn is_private(header: &Path) -> bool {
    names::is_private(&header.file_stem().unwrap_or_default().to_string_lossy())
}

/// `seen` has the declarations of each source, with all that it includes.
///
/// A header is private if it is named so, or if the library's other files call most of its functions. Where
/// some lie in a folder for public headers, no other is public.
pub fn choose(program: &Program, seen: &[Declarations]) -> Vec<PathBuf> {
    let (external, inner) = (external(program), called_across_files(program));
    let mut headers = BTreeMap::<&Path, BTreeSet<FunctionId>>::new();
    for (path, declared) in seen.iter().flat_map(|it| &it.files) {
        let functions = declared.names.iter().filter_map(|it| external.get(&**it));
        if !declared.is_system && path.extension().is_some_and(|it| it == "h") {
            headers.entry(path).or_default().extend(functions);
        }
    }
    headers.retain(|path, functions| !functions.is_empty() && !is_private(path));
    let is_installed = |path: &Path| {
        let mut folders = path.ancestors().skip(1).take(2).filter_map(Path::file_name);
        folders.any(|name| name == "include" || name == "api" || name == "public")
    };
    if headers.keys().any(|path| is_installed(path)) {
        headers.retain(|path, _| is_installed(path));
    } else {
        let outer = |functions: &BTreeSet<_>| functions.difference(&inner).count();
        let most = headers.values().map(outer).max();
        headers.retain(|_, all| Some(outer(all)) == most || 3 * outer(all) > 2 * all.len());
    }
    headers.into_keys().map(Into::into).collect()
}

fn called_across_files(program: &Program) -> BTreeSet<FunctionId> {
    let (graph, sources) = (CallGraph::new(program), &program.sources);
    let file =
        |id: FunctionId| (program.functions[id].location).map(|it| sources.locations[it].file);
    let calls = (graph.calls.iter())
        .flat_map(|(caller, calls)| calls.iter().map(move |&(_, callee)| (caller, callee)));
    let across = calls.filter(|&(caller, callee)| file(caller) != file(callee));
    across.map(|(_, callee)| callee).collect()
}

/// The library's functions that preprocessed headers offer, in their order.
pub fn public_functions(program: &Program, declarations: &Declarations) -> Vec<String> {
    let (external, mut seen) = (external(program), BTreeSet::new());
    let is_named = |path: &PathBuf| {
        let includers = declarations.files.iter();
        let mut others =
            includers.filter(|(includer, _)| includer.extension().is_some_and(|it| it == "h"));
        !others.any(|(_, declared)| declared.includes.contains(path))
    };
    let offered = |declared: &'_ Declared| {
        let names = (declared.names.iter()).filter(|name| external.contains_key(name.as_str()));
        let inline = declared.inline.iter().filter(|name| is_for_users(name));
        Vec::from_iter(names.chain(inline).cloned())
    };
    (declarations.files.iter())
        .filter(|(path, declared)| !declared.is_system && (!is_private(path) || is_named(path)))
        .flat_map(|(_, declared)| offered(declared))
        .filter(|name| seen.insert(name.clone()))
        .collect()
}
