//! Groups clang's arguments into options, and gives each the one spelling by which `cc` knows it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Options whose value may be the next argument. Those that are only for Darwin are left out.
const WITH_VALUE: &str = "-o -x -A -B -D -F -G -I -L -T -U -b -e -l -u -z -MF -MT -MQ -MJ \
    -include -include-pch -imacros -isystem -isystem-after -cxx-isystem -stdlib++-isystem -iquote \
    -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -iframework \
    -imultilib -ivfsoverlay -vfsoverlay -Xlinker -Xclang -Xassembler -Xpreprocessor -Xanalyzer \
    -mllvm -meabi -mthread-model -target -arch -rpath -resource-dir -dumpdir -working-directory \
    -dependency-file -dependency-dot -serialize-diagnostics -object-file-name -specs \
    -gen-cdb-fragment-path -ccc-gcc-name -ccc-install-dir -module-dependency-dir \
    -fdebug-compilation-dir -fmodules-user-build-path -fmodule-implementation-of -fnew-alignment \
    -ftrapv-handler --param --sysroot --config --std --stdlib --rtlib --mhwdiv --dyld-prefix \
    --encoding --analyzer-output --system-header-prefix --no-system-header-prefix";

/// Each long spelling and its short one. A value follows the long one after `=`, or as the next
/// argument if the short one is in `WITH_VALUE`.
const LONG: &str = "--output:-o --language:-x --compile:-c --assemble:-S --preprocess:-E \
    --dependencies:-M --user-dependencies:-MM --write-dependencies:-MD \
    --write-user-dependencies:-MMD --print-missing-file-dependencies:-MG --optimize:-O --debug:-g \
    --profile:-p --verbose:-v --no-warnings:-w --all-warnings:-Wall --extra-warnings:-W \
    --pedantic:-pedantic --pedantic-errors:-pedantic-errors --define-macro:-D --undefine-macro:-U \
    --assert:-A --include:-include --imacros:-imacros --include-directory:-I \
    --include-directory-after:-idirafter --include-prefix:-iprefix \
    --include-with-prefix:-iwithprefix --include-with-prefix-after:-iwithprefix \
    --include-with-prefix-before:-iwithprefixbefore --library-directory:-L --prefix:-B \
    --for-linker:-Xlinker --force-link:-u --coverage:-coverage --save-temps:-save-temps \
    --save-stats:-save-stats --serialize-diagnostics:-serialize-diagnostics --specs:-specs \
    --vfsoverlay:-vfsoverlay --help:-help --trace-includes:-H";

/// Options whose value `cc` looks at, and which may have it joined to them.
const JOINED: [&str; 5] = ["-o", "-x", "-D", "-include", "-working-directory"];
/// These only begin like one of those.
const LOOK_ALIKES: [&str; 3] = ["-objc", "-object", "-include-pch"];

/// An option with its value, or a file.
pub struct Argument {
    /// As the user wrote it.
    pub written: Vec<OsString>,
    /// The short spelling.
    pub name: String,
    pub value: Option<OsString>,
}

pub fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

pub fn group(words: Vec<OsString>) -> Vec<Argument> {
    let (mut words, mut arguments) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let (name, mut value) = respell(&word);
        let mut written = vec![word];
        if value.is_none() && name.starts_with('-') && listed(WITH_VALUE, &name) {
            value = words.next();
            written.extend(value.clone());
        }
        arguments.push(Argument {
            written,
            name,
            value,
        });
    }
    arguments
}

/// The short name, and a value that is in the same word.
fn respell(word: &OsStr) -> (String, Option<OsString>) {
    let text = word.to_string_lossy();
    let after = |length: usize| Some(OsStr::from_bytes(&word.as_bytes()[length..]).to_owned());
    if text.starts_with("--") {
        let (long, value) = text.split_once('=').unwrap_or((&text, ""));
        let mut pairs = LONG.split_whitespace().filter_map(|it| it.split_once(':'));
        match pairs.find(|pair| pair.0 == long) {
            Some((_, short)) if listed(WITH_VALUE, short) && long != text => {
                (short.into(), after(long.len() + 1))
            }
            Some((_, short)) => (format!("{short}{value}"), None),
            None if text.starts_with("--warn-") => (text.replacen("--warn-", "-W", 1), None),
            None => (text.into(), None),
        }
    } else {
        let joined = JOINED.into_iter().find(|name| text.starts_with(name));
        match joined.filter(|_| !LOOK_ALIKES.iter().any(|it| text.starts_with(it))) {
            Some(name @ "-working-directory") if text[name.len()..].starts_with('=') => {
                (name.into(), after(name.len() + 1))
            }
            Some(name) if name != text => (name.into(), after(name.len())),
            _ => (text.into(), None),
        }
    }
}
