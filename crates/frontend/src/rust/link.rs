//! Links what rustc would have linked, and drops the parts of it that the program cannot reach.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lodestone_ir::is_called;
use rustc_hash::FxHashSet;

use super::{inputs, shims};
use crate::cache::{Entry, stamp};
use crate::error::{Error, Result};
use crate::input::{Object, Part, combine, read_binary};
use crate::isolate::with_llvm;
use crate::language::source_name;
use crate::llvm::{Linkage, Module};
use crate::load::{LOWERING_HASH, Request, decode, encode};
use crate::standard;
use crate::toolchain::Toolchain;

/// What the linker was given.
struct Arguments {
    /// The root crate, and the functions that rustc makes for the allocator.
    objects: Vec<PathBuf>,
    /// The other crates, and static libraries.
    archives: Vec<PathBuf>,
}

impl Arguments {
    /// `runtime/rust/link.sh` wrote the file.
    fn read(file: &Path) -> Result<Arguments> {
        let bytes = fs::read(file).map_err(Error::cannot("read", file))?;
        let words = Vec::from_iter(
            bytes
                .split(|&byte| byte == 0)
                .map(|it| Path::new(OsStr::from_bytes(it))),
        );
        let with_extension = |wanted| {
            let named = words
                .iter()
                .filter(move |it| it.extension().is_some_and(|it| it == wanted));
            named.map(PathBuf::from)
        };
        let folders = Vec::from_iter(words.windows(2).filter(|it| it[0] == "-L").map(|it| it[1]));
        let libraries = words.iter().filter_map(|word| {
            let name = format!("lib{}.a", word.to_str()?.strip_prefix("-l")?);
            folders
                .iter()
                .map(|folder| folder.join(&name))
                .find(|it| it.is_file())
        });
        // Its functions stand in for instructions, and the engine has those.
        let is_needed = |it: &PathBuf| !it.to_string_lossy().contains("/libcompiler_builtins-");
        Ok(Arguments {
            objects: with_extension("o").collect(),
            archives: with_extension("rlib")
                .filter(is_needed)
                .chain(libraries)
                .collect(),
        })
    }
}

/// `output` is what the linker's script wrote for `source`, and `support` is our own crate.
pub fn link(
    toolchain: &Toolchain,
    request: &Request,
    source: &Path,
    output: &Path,
    support: &Path,
    warnings: &mut Vec<String>,
) -> Result<Vec<Object>> {
    let Arguments {
        objects,
        mut archives,
    } = Arguments::read(output)?;
    if !archives.iter().any(|it| it == support) {
        archives.push(support.into());
    }
    let read = |path: &PathBuf| fs::read(path).map_err(Error::cannot("read", path));
    let roots = objects.iter().map(read).collect::<Result<Vec<_>>>()?;
    let (name, entry) = (source.display().to_string(), request.entry.as_deref());
    let stamps = Vec::from_iter(archives.iter().map(|it| stamp(it)));
    let key = encode(&(LOWERING_HASH, &name, entry, stamps));
    let linked =
        Entry::new([&key].into_iter().chain(&roots).map(Vec::as_slice)).get_or_make(|| {
            let (mut members, mut warnings) = (Vec::new(), Vec::new());
            for archive in &archives {
                match read_binary(archive, &mut warnings) {
                    Ok(objects) => members.extend(objects),
                    Err(_) => warnings.push(format!(
                        "{} holds only machine code, and is left out",
                        archive.display()
                    )),
                }
            }
            let (crates, mut objects): (Vec<_>, Vec<_>) = members
                .into_iter()
                .partition(|it| it.name.ends_with(".rcgu.o)"));
            let reader = toolchain.able_to_read(&name, roots.first().map_or(&[], |it| it))?;
            let code = with_llvm(&reader, |context| {
                let mut modules = roots
                    .iter()
                    .map(|code| context.parse(&name, code))
                    .collect::<Result<Vec<_>>>()?;
                for other in &crates {
                    let module = context.parse(&other.name, &other.parts[0].code)?;
                    // Nine tenths of the library's bitcode describe it, and no report shows its lines.
                    if other.name.contains("/lib/rustlib/") {
                        module.strip_descriptions();
                    }
                    modules.push(module);
                }
                let module = join(&modules, roots.len(), entry)?;
                Ok(serde_bytes::ByteBuf::from(module.to_bitcode()))
            })?;
            objects.insert(
                0,
                Object::required(name.clone(), vec![Part::plain(code.into_vec())]),
            );
            Ok(encode(&(objects, warnings)))
        })?;
    let (objects, said): (_, Vec<String>) = decode(&linked)?;
    warnings.extend(said);
    Ok(objects)
}

/// The first modules are the root crate's.
fn join(modules: &[Module], roots: usize, entry: Option<&str>) -> Result<Module> {
    let mut kept = FxHashSet::default();
    for (index, module) in modules.iter().enumerate() {
        for function in module.functions().filter(|it| !it.is_declaration()) {
            let is_named =
                || entry.is_some_and(|entry| is_called(&source_name(&function.name()), entry));
            if (index < roots || is_named()) && !standard::recognises(function, true) {
                // Linking would drop a private one that nothing calls. Another crate may have its twin.
                if function.linkage().is_local() {
                    function.set_linkage(Linkage::WEAK_ODR);
                }
                kept.insert(function.name());
            }
        }
    }
    let module =
        combine::link(modules).ok_or_else(|| Error::Internal("rustc linked nothing".into()))?;
    shims::install(module, entry.is_none());
    inputs::name(module);
    for symbol in module.symbols().filter(|it| !it.is_declaration()) {
        let name = symbol.name();
        // C may use whatever has a plain name.
        let is_mangled = name.starts_with("_ZN") || name.starts_with("_R");
        if is_mangled && !kept.contains(&name) {
            symbol.make_local();
        }
    }
    standard::prepare(module, true)?;
    module.run_passes(c"strip-dead-prototypes,strip-dead-debug-info")?;
    Ok(module)
}
