//! Compiles one C or C++ file to bitcode whose branches and bugs are where the source has them.

use std::path::Path;
use std::process::Command;

use super::Part;
use crate::embedded::{include_dir, runtime_dir};
use crate::error::{Error, Result};
use crate::language::Language;
use crate::load::Request;
use crate::rules::hints;
use crate::toolchain::Toolchain;

/// The last dialect with K&R definitions and implicit declarations, and the old way of merging
/// tentative definitions across files.
pub const DIALECT: [&str; 2] = ["-std=gnu17", "-fcommon"];

/// Unlike `-w`, this also silences the warnings that newer clangs treat as errors.
pub const QUIET: [&str; 2] = ["-Wno-everything", "-Qunused-arguments"];

/// Old programs have their own `getline` and the like, which the headers declare only outside ISO C.
const OLD_DIALECT: [&str; 2] = ["-std=gnu89", "-D__STRICT_ANSI__"];

/// C23, by the name that every clang knows.
const NEW_DIALECT: [&str; 1] = ["-std=gnu2x"];

/// What GCC 11 and clang 16 take by default, and then the dialects for what that refuses.
const CXX_DIALECTS: [&str; 3] = ["-std=gnu++17", "-std=gnu++2b", "-std=gnu++98"];

/// These have libstdc++ check the use of its containers, and `delete` state the size that it expects. None
/// changes a layout.
pub const CXX_CHECKS: [&str; 4] = [
    "-D_GLIBCXX_ASSERTIONS",
    "-D_GLIBCXX_SANITIZE_VECTOR",
    "-D_GLIBCXX_SANITIZE_STD_ALLOCATOR",
    "-fsized-deallocation",
];

/// Compiles the static functions that nothing calls, too.
pub const EVERYTHING: &str = "-femit-all-decls";

/// A target's headers may be missing, or be where only its own compiler looks. Our small ones then
/// stand in, or else that compiler's.
pub fn compile_for_target(
    toolchain: &Toolchain,
    request: &Request,
    own_headers: Option<&Path>,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<Part> {
    let mut arguments = request.clang_args.iter();
    let target = arguments.rfind(|argument| argument.starts_with("--target="));
    let first = compile(toolchain, request, path, warnings);
    let (Some(target), Err(Error::Input(cause))) = (target, &first) else {
        return first;
    };
    if !cause.contains("file not found") {
        return first;
    }
    let ours = runtime_dir()?.join("headers");
    for folder in [Some(&*ours), own_headers].into_iter().flatten() {
        let mut request = request.clone();
        let options = ["-nostdlibinc", "-idirafter", &folder.to_string_lossy()];
        request.clang_args.extend(options.map(String::from));
        match compile(toolchain, &request, path, warnings) {
            Err(Error::Input(_)) => {}
            Ok(part) if folder == ours => {
                warnings.push(format!(
                    "clang finds no C library for {target}, so Lodestone's own headers stand in"
                ));
                return Ok(part);
            }
            other => return other,
        }
    }
    first
}

fn compile(
    toolchain: &Toolchain,
    request: &Request,
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<Part> {
    // Clang would take such a name for an option or for a file of options.
    let misleading = matches!(
        path.as_os_str().as_encoded_bytes().first(),
        Some(b'-' | b'@')
    );
    let path = Path::new(if misleading { "." } else { "" }).join(path);
    if Language::of(&path) == Some(Language::Cxx) {
        return compile_cxx(toolchain, request, &path);
    }
    let in_dialect = |dialect: &[&str]| {
        let attempt = |extra: Option<&str>| {
            with_options(
                toolchain,
                request,
                &path,
                &[&DIALECT, dialect, extra.as_slice()].concat(),
            )
        };
        match request.library {
            // An unused function of a header may not compile for this processor.
            true => attempt(Some(EVERYTHING)).or_else(|error| match error {
                Error::Input(_) => attempt(None),
                _ => Err(error),
            }),
            false => attempt(None),
        }
    };
    in_dialect(&[]).or_else(|error| {
        if chooses_dialect(request, Language::C) || !matches!(error, Error::Input(_)) {
            return Err(error);
        }
        match in_dialect(&NEW_DIALECT) {
            Err(Error::Input(_)) => {}
            other => return other,
        }
        let part = in_dialect(&OLD_DIALECT).map_err(|second| match second {
            Error::Input(_) => error,
            _ => second,
        })?;
        warnings.push(format!(
            "{} is not valid as C17 with POSIX's names, so it was compiled as C89 without them",
            path.display()
        ));
        Ok(part)
    })
}

fn compile_cxx(toolchain: &Toolchain, request: &Request, path: &Path) -> Result<Part> {
    let attempt = |dialect| {
        with_options(
            toolchain,
            request,
            path,
            &[&CXX_CHECKS[..], &[dialect]].concat(),
        )
    };
    let first = attempt(CXX_DIALECTS[0]);
    let Err(Error::Input(cause)) = &first else {
        return first;
    };
    if cause.contains("file not found") {
        let mut probe = toolchain.command();
        probe.args(
            request
                .clang_args
                .iter()
                .filter(|it| dialect_of(it).is_none()),
        );
        probe.args([
            "-fsyntax-only",
            "-x",
            "c++",
            "-include",
            "cstddef",
            "/dev/null",
        ]);
        return match toolchain
            .run(&mut probe, "looking for the C++ library")?
            .status
            .success()
        {
            true => first,
            false => Err(Error::Toolchain(format!(
                "{} finds no headers of the C++ library. Install them (on Debian or Ubuntu: `sudo apt-get install g++`)",
                toolchain.clang().display()
            ))),
        };
    } else if chooses_dialect(request, Language::Cxx) {
        return first;
    }
    let mut others = CXX_DIALECTS[1..].iter().map(|dialect| attempt(dialect));
    others
        .find(|it| !matches!(it, Err(Error::Input(_))))
        .unwrap_or(first)
}

/// The language whose dialect an option chooses.
fn dialect_of(option: &str) -> Option<Language> {
    let dialect = option.strip_prefix("-std=")?;
    Some(if dialect.contains("++") {
        Language::Cxx
    } else {
        Language::C
    })
}

fn chooses_dialect(request: &Request, language: Language) -> bool {
    (request.clang_args.iter()).any(|it| dialect_of(it) == Some(language) || it == "-ansi")
}

fn with_options(
    toolchain: &Toolchain,
    request: &Request,
    path: &Path,
    options: &[&str],
) -> Result<Part> {
    to_part(toolchain, path, || {
        let mut command = toolchain.command();
        command.arg("-O0").args(options);
        for folder in &request.include_dirs {
            command.arg("-I").arg(folder);
        }
        command.arg("-isystem").arg(include_dir()?);
        command.args(request.defines.iter().map(|define| format!("-D{define}")));
        // One program may have files in both languages.
        let applies = |it: &&String| dialect_of(it).is_none_or(|it| Some(it) == Language::of(path));
        command.args(request.clang_args.iter().filter(applies));
        Ok(command)
    })
}

/// `command` makes a clang with the options for the source. It is called twice.
pub fn to_part(
    toolchain: &Toolchain,
    source: &Path,
    command: impl Fn() -> Result<Command> + Sync,
) -> Result<Part> {
    let compile = |options: &[&str]| {
        let mut command = command()?;
        command.args(["-c", "-emit-llvm", "-g", "-fno-stack-protector", "-o", "-"]);
        command.args(QUIET).args(options).arg(source);
        toolchain.run(&mut command, &format!("compiling {}", source.display()))
    };
    let (output, checked) = std::thread::scope(|scope| {
        let checked = scope.spawn(|| compile(&hints::CHECKS));
        (
            compile(&[]),
            checked.join().expect("a panic ends the process"),
        )
    });
    let output = output?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let (name, said) = (source.display(), said.trim_end());
        return Err(Error::Input(format!("{name} does not compile:\n{said}")));
    }
    let checked = Some(checked?).filter(|checked| checked.status.success());
    Ok(Part {
        code: output.stdout,
        checked: checked.map(|checked| checked.stdout),
    })
}
