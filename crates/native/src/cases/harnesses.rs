//! Makes a folder's `harness/`: its fragments as unit tests that build without Lodestone.

use std::collections::BTreeMap;
use std::path::Path;

use crate::scaffold::HARNESS_H;
use lodestone_cases::{Folder, Start};
use lodestone_frontend::Compiled;

use super::{RUNTIME, Subject};
use crate::build::check_target;
use crate::error::Result;
use crate::launcher::SANITIZER_OPTIONS;
use crate::{LIBRARY, Tools, stubs};

pub const HARNESS_FOLDER: &str = "harness";

/// Gives each file's path in the folder, and its contents.
///
/// Cases from `main` are left out: each has a `.ktest` file instead. So is a program for another
/// machine, whose harnesses could not run here.
pub fn harness_files(path: &Path, tools: &Tools) -> Result<Vec<(String, Vec<u8>)>> {
    let folder = Folder::open(path)?;
    if check_target(&folder.manifest).is_err() {
        return Ok(Vec::new());
    }
    let markers = folder.markers()?;
    let cases = folder.cases(&markers)?;
    if (cases.iter()).all(|(_, case)| matches!(case.start, Start::Program(_))) {
        return Ok(Vec::new());
    }
    let subject = Subject::load(&folder, tools)?;
    let bodies = subject.bodies(&markers, &cases, false)?;
    let mut scaffold = subject.scaffold();
    let mut files = BTreeMap::<String, String>::new();
    for (number, (name, case)) in (1..).zip(&cases) {
        if let Start::Fragment(fragment) = &case.start {
            let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '.';
            let stem: String = fragment
                .function
                .replace(is_odd, "_")
                .chars()
                .take(200)
                .collect();
            let file = files.entry(format!("test_{stem}.c"));
            let source = file.or_insert_with_key(|file| opening(&subject, &bodies, file));
            *source += &format!(
                "\n{}",
                subject.source_of(&mut scaffold, number, name, case)?
            );
        }
    }
    let settings =
        format!("#define MALLOC_MAY_FAIL 0\n#define SANITIZER_OPTIONS \"{SANITIZER_OPTIONS}\"\n");
    let runtime = [
        &settings,
        LIBRARY,
        include_str!("../../c/progress.c"),
        include_str!("../../c/wrappers.c"),
        include_str!("../../c/cxx.c"),
        RUNTIME,
        include_str!("../../c/standalone.c"),
        &stubs::source(&subject.manifest()),
    ];
    files.insert("runtime.c".into(), runtime.concat());
    files.insert("harness.h".into(), HARNESS_H.into());
    files.insert("program.h".into(), scaffold.header());

    let sources = files
        .into_iter()
        .map(|(name, text)| (name, text.into_bytes()));
    let all = sources.chain([(bodies.file_name("bodies"), bodies.contents)]);
    Ok(all
        .map(|(name, contents)| (format!("{HARNESS_FOLDER}/{name}"), contents))
        .collect())
}

fn opening(subject: &Subject, bodies: &Compiled, file: &str) -> String {
    let is_narrow = subject.program().target.pointer_bits == 32;
    format!(
        "/* Replay cases from `lodestone cover`. To run them:\n \
         *   clang-{}{} -g -fsanitize=address {file} runtime.c {}{} -lm -o test && ./test\n \
         */\n#include \"program.h\"\n",
        subject.toolchain.version(),
        if is_narrow { " -m32" } else { "" },
        bodies.file_name("bodies"),
        if bodies.needs_cxx_library {
            " -lstdc++"
        } else {
            ""
        },
    )
}
