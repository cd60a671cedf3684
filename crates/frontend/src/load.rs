//! The whole way from the user's files to a linked program.

use std::path::PathBuf;

use lodestone_ir::{Owner, Program};
use serde::{Deserialize, Serialize};

use crate::cache::Entry;
use crate::error::{Error, Result};
use crate::input::combine::{Recipe, combine};
use crate::input::compile::EVERYTHING;
use crate::input::{self, Object};
use crate::isolate::with_llvm;
use crate::language::is_rust;
use crate::link::{FUZZ_ENTRY, Imports, Libraries, link};
use crate::llvm::Value;
use crate::parameters::{CALLER, add_caller, caller_of};
use crate::toolchain::Toolchain;
use crate::unit::Unit;
use crate::{lower, runtime, standard};

/// Changes with the code that makes units, and so with their format.
pub(crate) const LOWERING_HASH: &str = env!("LOWERING_HASH");

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub inputs: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Further arguments for compiling C and C++, such as `-m32` or `-O2`.
    pub clang_args: Vec<String>,
    /// The binary of a `Cargo.toml` that is meant, if it has several.
    pub bin: Option<String>,
    /// Further arguments for cargo, such as `--features=x`.
    pub cargo_args: Vec<String>,
    /// The function to start from, if not `main`.
    pub entry: Option<String>,
    /// With this, the entry's parameters become inputs, and arrays among them have up to so many elements.
    pub parameter_length: Option<u32>,
    /// The functions that the engine provides, which are therefore not taken from musl.
    pub builtins: Vec<String>,
    /// Any function may be started, at any block. So the entry need not exist, archives give all
    /// their members, unused static functions stay, and optimised code keeps its values in slots.
    pub library: bool,
    /// Run LLVM's optimiser on the linked module.
    pub optimise: bool,
    /// Add the checks that only the sanitizers' rules need.
    pub sanitize: bool,
}

/// How much of its source the user's code shows. Some checks need more than others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// All of it was compiled by us.
    pub has_hints: bool,
    pub has_debug_information: bool,
    pub is_unoptimised: bool,
    pub is_all_c: bool,
}

#[derive(Debug)]
pub struct Loaded {
    pub program: Program,
    /// The library's name for a function may differ from the user's, as `scanf` from `__isoc99_scanf`.
    pub imports: Imports,
    /// The user's code as one linked module, without our runtime.
    pub bitcode: Vec<u8>,
    /// What the entry's parameters are given, in words, if they have become inputs.
    pub parameters: Vec<String>,
    pub evidence: Evidence,
    pub warnings: Vec<String>,
}

pub fn load(toolchain: &Toolchain, request: &Request) -> Result<Loaded> {
    load_announcing(toolchain, request, &|_| {})
}

/// `announce` gets the name of each library that is not in the cache, before it is built.
pub fn load_announcing(
    toolchain: &Toolchain,
    request: &Request,
    announce: &dyn Fn(&str),
) -> Result<Loaded> {
    let entry = request.entry.as_deref().unwrap_or("main");
    let mut warnings = Vec::new();
    let objects = input::read_all(toolchain, request, &mut warnings)?;

    let contents = encode(&objects);
    let clang = toolchain.fingerprint();
    let recipe = Recipe {
        entry: Some(entry).filter(|_| !request.library),
        library: request.library,
        optimise: request.optimise,
        parameter_length: (request.parameter_length)
            .filter(|_| ![FUZZ_ENTRY, "main"].contains(&entry)),
        sanitize: request.sanitize,
        is_users: true,
    };
    let key = [
        LOWERING_HASH.as_bytes(),
        clang.as_bytes(),
        entry.as_bytes(),
        &[request.library, request.optimise, request.sanitize].map(u8::from),
        &encode(&recipe.parameter_length),
        &contents,
    ];
    let lowered: Lowered = decode(&Entry::new(key).get_or_make(|| {
        Ok(encode(&lower_objects(
            toolchain,
            &objects,
            recipe,
            Owner::User,
        )?))
    })?)?;
    drop((objects, contents));
    warnings.extend(lowered.warnings);

    let user: Unit = decode(&lowered.unit)?;
    let has = |name| user.function(name).is_some();
    let is_fuzzer = request.entry.is_none() && !request.library && !has(entry) && has(FUZZ_ENTRY);
    let entry = if is_fuzzer { FUZZ_ENTRY } else { entry };
    if !request.library && !has(entry) {
        // Clang leaves out a static function that nothing calls.
        if request.parameter_length.is_some()
            && !request.clang_args.iter().any(|it| it == EVERYTHING)
        {
            let mut request = request.clone();
            request.clang_args.push(EVERYTHING.into());
            if let Ok(loaded) = load_announcing(toolchain, &request, announce) {
                return Ok(loaded);
            }
        }
        let remedy = match request.inputs.iter().any(|it| it.ends_with("Cargo.toml")) {
            true => "Name the binary that defines it with --bin",
            false => "Add the file that defines it",
        };
        return Err(Error::Input(format!(
            "the program has no function `{entry}`. {remedy}, or start from \
             another function with --entry-point"
        )));
    }
    let caller = caller_of(entry);
    let entry = if has(&caller) { &caller } else { entry };
    let target = user.target.clone();
    let runtime = runtime::runtime_unit(toolchain, &target, announce)?;
    let archives = [(); 2].map(|()| std::cell::OnceCell::new());
    let libraries = Libraries {
        runtime: decode(&runtime)?,
        builtins: &request.builtins,
        open: &|archive| match runtime::archive_unit(toolchain, archive, &target, announce)? {
            Some(unit) => decode(archives[archive as usize].get_or_init(|| unit)).map(Some),
            None => Ok(None),
        },
    };
    let (program, imports) = link(user, libraries, entry)?;
    Ok(Loaded {
        program,
        imports,
        bitcode: lowered.bitcode,
        parameters: lowered.parameters,
        evidence: lowered.evidence,
        warnings,
    })
}

/// The bitcode in LLVM's text form.
pub fn to_assembly(toolchain: &Toolchain, bitcode: &[u8]) -> Result<String> {
    with_llvm(&toolchain.for_bitcode(bitcode)?, |context| {
        Ok(context.parse("the program", bitcode)?.to_text())
    })
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Lowered {
    #[serde(with = "serde_bytes")]
    pub unit: Vec<u8>,
    #[serde(with = "serde_bytes")]
    bitcode: Vec<u8>,
    parameters: Vec<String>,
    evidence: Evidence,
    warnings: Vec<String>,
}

pub(crate) fn lower_objects(
    toolchain: &Toolchain,
    objects: &[Object],
    recipe: Recipe,
    owner: Owner,
) -> Result<Lowered> {
    let mut reader = toolchain.clone();
    for object in objects {
        for part in &object.parts {
            reader = reader.able_to_read(&object.name, &part.code)?;
        }
    }
    with_llvm(&reader, |context| {
        let module = combine(context, objects, recipe)?;
        let parameters = match recipe.entry.zip(recipe.parameter_length) {
            Some((entry, longest)) => add_caller(module, entry, longest)?,
            None => Vec::new(),
        };
        let bitcode = match owner {
            Owner::User => module.to_bitcode(),
            Owner::Standard | Owner::Runtime => Vec::new(),
        };
        // The evidence is for the rules of C, which are not those of Rust or of a standard library.
        let has_rules =
            |&it: &Value| !it.is_declaration() && !standard::has_function(it) && !is_rust(it);
        let is_callers = |it: &Value| it.name().starts_with(CALLER);
        let defined = || {
            module
                .functions()
                .filter(|it| has_rules(it) && !is_callers(it))
        };
        let mut parts = objects.iter().flat_map(|object| &object.parts);
        let is_empty = defined().next().is_none();
        let evidence = Evidence {
            has_hints: is_empty || parts.all(|part| part.checked.is_some()),
            has_debug_information: is_empty || defined().any(|it| it.subprogram().is_some()),
            is_unoptimised: !defined().any(lower::is_optimised),
            is_all_c: !(module.functions()).any(|it| is_rust(it) || it.name().starts_with("_Z")),
        };
        let (unit, warnings) = lower::lower(module, owner, recipe.sanitize)?;
        Ok(Lowered {
            unit,
            bitcode,
            parameters,
            evidence,
            warnings,
        })
    })
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data can be written to memory")
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|error| Error::Internal(format!("cannot decode lowered code: {error}")))
}
