//! Chooses objects as a linker would, and links their code into one LLVM module.

use lodestone_ir::is_called;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Object, architecture, entry, error_function, folded, library, unevaluated};
use crate::error::{Error, Result};
use crate::isolate::blame;
use crate::language::source_name;
use crate::link::FUZZ_ENTRY;
use crate::llvm::{Context, Linkage, Module};
use crate::lower::mark_unoptimised;
use crate::rules::hints;
use crate::standard;

struct Parsed<'a> {
    object: &'a Object,
    modules: Vec<Module>,
}

impl Parsed<'_> {
    fn strong_definitions(&self) -> impl Iterator<Item = String> {
        (self.symbols())
            .filter(|(_, _, linkage, defined)| *defined && *linkage == Linkage::EXTERNAL)
            .map(|(_, name, ..)| name)
    }

    /// The module that has each symbol of the linker, its name, and whether it defines it.
    fn symbols(&self) -> impl Iterator<Item = (Module, String, Linkage, bool)> {
        self.modules.iter().flat_map(|&module| {
            let shared = module
                .symbols()
                .filter(|symbol| !symbol.linkage().is_local());
            shared.map(move |s| (module, s.name(), s.linkage(), !s.is_declaration()))
        })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Recipe<'a> {
    /// With one, archives give only what the program needs; without one, everything.
    pub entry: Option<&'a str>,
    /// See `Request::library`.
    pub library: bool,
    pub optimise: bool,
    /// See `Request::parameter_length`.
    pub parameter_length: Option<u32>,
    pub sanitize: bool,
    /// Whether it is the user's code, and not a library of ours.
    pub is_users: bool,
}

pub fn combine(context: Context, objects: &[Object], recipe: Recipe) -> Result<Module> {
    let module = link_objects(context, objects, recipe)?;
    if let Some(name) = recipe.entry {
        error_function::replace_if_empty(module);
        entry::rename(module, name)?;
    }
    if recipe.is_users {
        standard::prepare(module, false)?;
    }
    if recipe.optimise {
        library::optimise(module)?;
    }
    if recipe.library {
        library::unpin_statics(module);
        library::demote_optimised(module);
    }
    // Results name functions and variables by their symbols.
    for symbol in module.symbols().filter(|symbol| symbol.name().is_empty()) {
        symbol.set_name(".unnamed");
    }
    Ok(module)
}

fn link_objects(context: Context, objects: &[Object], recipe: Recipe) -> Result<Module> {
    let mut pins = 0;
    let mut parsed = Vec::new();
    for object in objects {
        let mut modules = Vec::new();
        for part in &object.parts {
            let module = context.parse(&object.name, &part.code)?;
            mark_unoptimised(module);
            if let Some(checked) = &part.checked {
                let checked = context.parse(&object.name, checked)?;
                hints::transfer(module, checked);
                folded::restore(module, checked);
            }
            unevaluated::remove(module);
            if recipe.library {
                library::pin_statics(module, &mut pins)?;
            }
            modules.push(module);
        }
        parsed.push(Parsed { object, modules });
    }
    drop_rivals(&mut parsed);
    if let Some(entry) = recipe.entry {
        parsed = choose(parsed, entry)?;
    }
    check_targets(&parsed)?;
    check_duplicates(&parsed)?;

    let modules: Vec<Module> = parsed.into_iter().flat_map(|p| p.modules).collect();
    for function in modules.iter().flat_map(|module| module.functions()) {
        // The body of a C99 `inline` function. A native build may have inlined every call, and so
        // never have linked the file with the external definition.
        if function.linkage() == Linkage::AVAILABLE_EXTERNALLY {
            function.set_linkage(Linkage::WEAK_ODR);
        }
    }
    let _blame = blame("the inputs cannot be linked");
    Ok(link(&modules).unwrap_or_else(|| context.empty_module()))
}

/// Links by halves, as each step costs time in proportion to both of its modules.
pub fn link(modules: &[Module]) -> Option<Module> {
    if modules.len() < 2 {
        return modules.first().copied();
    }
    let (left, right) = modules.split_at(modules.len() / 2);
    let module = link(left)?;
    module.absorb(link(right)?);
    Some(module)
}

/// Drops the listed files that belong to other programs than the one whose files the user named.
fn drop_rivals(parsed: &mut Vec<Parsed>) {
    if !parsed.iter().any(|p| p.object.listed) {
        return;
    }
    let named = parsed.iter().filter(|p| !p.object.optional);
    let mut taken: FxHashSet<String> = named.flat_map(Parsed::strong_definitions).collect();
    if taken.contains(FUZZ_ENTRY) {
        taken.insert("main".into());
    }
    parsed.retain(|p| !p.object.listed || !p.strong_definitions().any(|n| taken.contains(&n)));
}

/// Treats the archives as one group, so that their order matters only when two define a name.
fn choose<'a>(parsed: Vec<Parsed<'a>>, entry: &str) -> Result<Vec<Parsed<'a>>> {
    let mut candidates: FxHashMap<String, Vec<&str>> = FxHashMap::default();
    for member in parsed.iter().filter(|p| p.object.listed) {
        for name in member.strong_definitions() {
            candidates
                .entry(name)
                .or_default()
                .push(&member.object.name);
        }
    }
    let mut providers = FxHashMap::default();
    for (index, member) in parsed.iter().enumerate().filter(|(_, p)| p.object.optional) {
        for (_, name, linkage, defined) in member.symbols() {
            if defined && linkage != Linkage::AVAILABLE_EXTERNALLY {
                providers.entry(name).or_insert(index);
            }
        }
    }
    let mut taken: Vec<bool> = parsed.iter().map(|p| !p.object.optional).collect();
    let mut unread: Vec<usize> = (0..parsed.len()).filter(|&index| taken[index]).collect();
    let mut wanted = std::collections::VecDeque::from([entry.to_owned()]);
    if !providers.contains_key(entry) && entry != "main" {
        let mut named = Vec::from_iter(
            providers
                .keys()
                .filter(|it| is_called(&source_name(it), entry)),
        );
        named.sort();
        wanted.extend(named.into_iter().cloned());
    }
    let has_main = || {
        parsed
            .iter()
            .flat_map(Parsed::strong_definitions)
            .any(|name| name == "main")
    };
    if entry == "main" && providers.contains_key(FUZZ_ENTRY) && !has_main() {
        wanted.push_back(FUZZ_ENTRY.into());
    }
    let mut present = FxHashSet::default();
    loop {
        for (_, name, linkage, defined) in unread.drain(..).flat_map(|i| parsed[i].symbols()) {
            if defined && linkage != Linkage::AVAILABLE_EXTERNALLY {
                present.insert(name);
            } else if linkage != Linkage::EXTERNAL_WEAK {
                wanted.push_back(name);
            }
        }
        let Some(name) = wanted.pop_front() else {
            break;
        };
        if let Some(&index) = providers.get(&name).filter(|_| !present.contains(&name)) {
            if let Some(files) = candidates.get(&name).filter(|files| files.len() > 1) {
                return Err(Error::Input(format!(
                    "several listed files define `{}`. Add the one that you mean as another \
                     input:\n  {}",
                    source_name(&name),
                    files.join("\n  ")
                )));
            }
            taken[index] = true;
            unread.push(index);
        }
    }
    let chosen = parsed.into_iter().zip(taken);
    Ok((chosen.filter_map(|(object, taken)| taken.then_some(object))).collect())
}

fn check_targets(parsed: &[Parsed]) -> Result<()> {
    let mut triples = parsed
        .iter()
        .flat_map(|p| {
            p.modules
                .iter()
                .map(|module| (&p.object.name, module.triple()))
        })
        .filter(|(_, triple)| !triple.is_empty());
    let Some((first, expected)) = triples.next() else {
        return Ok(());
    };
    match triples.find(|(_, triple)| architecture(triple) != architecture(&expected)) {
        Some((other, triple)) => Err(Error::Input(format!(
            "{first} is compiled for {expected}, but {other} for {triple}. Compile every input \
             for the same target"
        ))),
        None => Ok(()),
    }
}

fn check_duplicates(parsed: &[Parsed]) -> Result<()> {
    let mut definers = FxHashMap::default();
    for object in parsed {
        for (module, name, linkage, defined) in object.symbols() {
            if !defined || linkage != Linkage::EXTERNAL {
                continue;
            }
            let describe = |(object, module): (&Parsed, Module)| match object.modules.len() {
                1 => object.object.name.clone(),
                _ => format!("{}({})", object.object.name, module.source_name()),
            };
            if let Some(earlier) = definers.insert(name.clone(), (object, module)) {
                let (first, second) = (describe(earlier), describe((object, module)));
                return Err(Error::Input(format!(
                    "`{}` is defined twice, in {first} and in {second}",
                    source_name(&name)
                )));
            }
        }
    }
    Ok(())
}
