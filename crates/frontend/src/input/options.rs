//! Turns a command line of GCC or clang into the options with which our clang sees the same program.
//!
//! An option is kept, or known to leave the meaning of the code alone, or reported as dropped.

use std::path::{Path, PathBuf};

use crate::response;

/// Their value is a path, joined to the option or in the next word.
const WITH_PATH: &str = "-I -isystem -iquote -idirafter -include -imacros -isysroot --sysroot";
/// The same, for another value.
const WITH_VALUE: &str = "-D -U";

/// In these lists, a `*` at the end stands for anything.
const KEPT: &str = "-ansi -trigraphs -undef -pthread -nostdinc -nostdlibinc -m32 -m64 -mx32 -march=* -mcpu=* \
    -mabi=* -mfpu=* -mfloat-abi=* -mthumb -marm -mbig-endian -mlittle-endian -msse* -mssse3 -mavx* -mno-sse* \
    -mno-avx* -maes -mpclmul -mpopcnt -mbmi* -mlzcnt -msha -mms-bitfields -malign-double -mlong-double-* \
    -fsigned-char -funsigned-char -fno-signed-char -fno-unsigned-char -fshort-enums -fno-short-enums \
    -fshort-wchar -fno-short-wchar -fpack-struct* -fwrapv -fno-wrapv -fms-extensions -fgnu89-inline \
    -fno-gnu89-inline -fno-builtin* -fbuiltin -ffreestanding -fhosted -fdollars-in-identifiers -fno-asm -fasm \
    -fno-exceptions -fno-rtti -frtti -fchar8_t -fno-char8_t -fsized-deallocation -fno-sized-deallocation \
    -faligned-new -fno-elide-constructors -fno-operator-names -fno-access-control -ftemplate-depth* \
    -fconstexpr-depth*";

/// They concern speed, diagnostics, side files, hardening or linking.
const HARMLESS: &str = "-c -S -E -w -v -s -p -pg -pipe -O* -g* -W* -M* -o* -x* -l* -L* -B* -Q* -pedantic* \
    -static* -shared* -rdynamic -pie -no-pie -nostdlib -nostartfiles -nodefaultlibs -specs* --specs* \
    -save-temps* --coverage --param* -no-canonical-prefixes -emit-llvm -mtune=* -mcmodel=* -mgeneral-regs-only \
    -mthumb-interwork -mlong-calls -mlongcalls -msmall-data-limit* -mbranch-protection* -mshstk -mfpmath=sse \
    -mred-zone -momit-leaf-frame-pointer -munaligned-access -mrelax -msave-restore -mstrict-align \
    -fpic -fPIC -fpie -fPIE -fplt -fcommon -flto* -ffat-lto-objects -fvisibility* -fsemantic-interposition \
    -ffunction-sections -fdata-sections -fomit-frame-pointer -fstack-* -fcf-protection* -fsanitize* \
    -fprofile* -fcoverage* -ftest-coverage -fdiagnostics* -fcolor-diagnostics -fansi-escape-codes \
    -fmessage-length* -fmax-errors* -ferror-limit* -fmacro-backtrace-limit* -fanalyzer* -ftime-* \
    -fdebug-* -ffile-prefix-map* -fmacro-prefix-map* -fexceptions -fasynchronous-unwind-tables \
    -funwind-tables -fstrict-aliasing -fstrict-overflow -ftrapv -fdelete-null-pointer-checks -finline* \
    -funroll* -ftree-* -fipa-* -falign-* -fvectorize -fslp-vectorize -foptimize-sibling-calls \
    -fjump-tables -fident -fmerge-* -freorder-* -fdefer-pop -fuse-ld* -frecord-* -fpch-* -fvar-tracking* \
    -fpermissive -fthreadsafe-statics -fuse-cxa-atexit -fcoroutines -fconcepts -fmodules-ts \
    -fmath-errno -ffp-contract=off -ftls-model* -fzero-call-used-regs* -fconserve-stack";

/// Their value is the next word, and neither matters.
const HARMLESS_WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ -L -l -B -T -u -z -Xlinker -Xassembler --param -include-pch --serialize-diagnostics";

/// Response files can name others, and themselves.
const MOST_RESPONSE_FILES: u32 = 256;
const LARGEST_RESPONSE_FILE: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Options {
    pub kept: Vec<String>,
    /// Those that may change the code's meaning.
    pub dropped: Vec<String>,
    /// Where a cross compiler has its C library's headers, if that is installed.
    pub own_headers: Option<PathBuf>,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|entry| match entry.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => entry == word,
        })
}

/// `words` begin with the compiler. An error is a message for the user.
pub fn translate(words: &[String], directory: &Path) -> Result<Options, String> {
    let mut options = Options::default();
    // A launcher such as ccache comes before the compiler.
    let commands = words
        .iter()
        .take_while(|word| !word.starts_with(['-', '@']));
    let compiler = commands
        .map(Path::new)
        .find_map(|path| Some((path, target_of(path)?)));
    if let Some((compiler, target)) = compiler {
        options.kept.push(format!("--target={target}"));
        // GCC makes enums as small as it can for Arm without an operating system, and clang does not.
        if target.ends_with("eabi")
            && !target.contains("linux")
            && !compiler.to_string_lossy().contains("clang")
        {
            options.kept.push("-fshort-enums".into());
        }
        options.own_headers = own_headers(compiler, target);
    }
    let mut words = expand(words, directory)?.into_iter();
    while let Some(word) = words.next() {
        let positive = word.replacen("-fno-", "-f", 1).replacen("-mno-", "-m", 1);
        let mut with_value = WITH_PATH.split(' ').chain(WITH_VALUE.split(' '));
        if !word.starts_with('-') {
            // A file, or the compiler.
        } else if is_in(HARMLESS_WITH_VALUE, &word) {
            words.next();
        } else if let Some(option) = with_value.find(|option| word.starts_with(option)) {
            let value = match word[option.len()..].trim_start_matches('=') {
                "" => words.next().unwrap_or_default(),
                joined => joined.into(),
            };
            // A file to include that is not there is one to search for.
            let is_file = matches!(option, "-include" | "-imacros");
            let path = Some(directory.join(&value))
                .filter(|path| is_in(WITH_PATH, option) && (!is_file || path.exists()));
            let value = path.map_or(value, |path| path.to_string_lossy().into());
            options.kept.extend([option.into(), value]);
        } else if word == "-target" || word == "--target" {
            options
                .kept
                .extend(words.next().map(|target| format!("--target={target}")));
        } else if let Some(dialect) = word.strip_prefix("-std=").or(word.strip_prefix("--std=")) {
            // Every clang knows C23 and C++23 by their earlier names.
            let dialect = dialect
                .replace("iso9899:2024", "c23")
                .replace("++23", "++2b")
                .replace("23", "2x");
            options.kept.push(format!("-std={dialect}"));
        } else if word == "-fno-strict-overflow" {
            options.kept.push("-fwrapv".into());
        } else if is_in(KEPT, &word) || word.starts_with("--target=") {
            options.kept.push(word);
        } else if !is_in(HARMLESS, &positive) || word == "-Ofast" {
            options.dropped.push(word);
        }
    }
    Ok(options)
}

/// The target in a cross compiler's name, such as `arm-none-eabi-gcc-12`.
fn target_of(compiler: &Path) -> Option<&str> {
    let name = compiler.file_name()?.to_str()?;
    let (target, _) = (["-gcc", "-g++", "-clang", "-cc", "-c++"].iter())
        .find_map(|tool| name.split_once(tool))?;
    // Wrappers such as `musl-gcc` and `afl-clang-fast` have no triple.
    let is_triple = target
        .split('-')
        .skip(1)
        .any(|part| is_in("linux none elf eabi* unknown w64 apple zephyr", part));
    is_triple.then_some(target)
}

fn own_headers(compiler: &Path, target: &str) -> Option<PathBuf> {
    let installed = which::which(compiler)
        .ok()
        .and_then(|path| path.canonicalize().ok());
    let prefix = installed
        .as_deref()
        .and_then(|path| path.ancestors().nth(2))?;
    let folders = [prefix.join(target), prefix.join("lib").join(target)];
    (folders.into_iter().map(|folder| folder.join("include"))).find(|folder| folder.is_dir())
}

/// Replaces response files by their words, and unwraps what is passed on to a part of the compiler.
fn expand(words: &[String], directory: &Path) -> Result<Vec<String>, String> {
    let (mut expanded, mut unread) = (Vec::new(), Vec::from_iter(words.iter().rev().cloned()));
    let mut files = 0;
    while let Some(word) = unread.pop() {
        if let Some(name) = word.strip_prefix('@') {
            files += 1;
            let refuse = |cause: String| format!("cannot read the response file {name}: {cause}");
            if files > MOST_RESPONSE_FILES {
                return Err(refuse("response files name each other without end".into()));
            }
            let words = response::read(&directory.join(name), LARGEST_RESPONSE_FILE)
                .map_err(|error| refuse(format!("{error}. Build the project first")))?;
            for word in words.iter().rev().map(|word| word.to_string_lossy()) {
                if word.contains('\0') {
                    return Err(refuse("it is not text".into()));
                }
                unread.push(word.into());
            }
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            unread.extend(list.rsplit(',').map(String::from));
        } else if word != "-Xclang" && word != "-Xpreprocessor" {
            expanded.push(word);
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> (String, String) {
        let options = translate(&shlex::split(line).unwrap(), Path::new("/b")).unwrap();
        (options.kept.join("|"), options.dropped.join("|"))
    }

    #[test]
    fn only_options_that_shape_the_code_are_kept() {
        let line = "gcc -Iinc -I /abs -DA=\"b c\" -U B -O2 -fplugin=x.so -std=gnu23 -Werror -o a.o \
            -Xclang -include-pch -Xclang p.pch -include stdio.h -Wp,-MD,a.d,-DC -fno-strict-overflow \
            -fno-omit-frame-pointer -ffast-math -c a.c";
        let (kept, dropped) = translated(line);
        assert_eq!(
            kept,
            "-I|/b/inc|-I|/abs|-D|A=b c|-U|B|-std=gnu2x|-include|stdio.h|-D|C|-fwrapv"
        );
        assert_eq!(dropped, "-fplugin=x.so|-ffast-math");
    }

    #[test]
    fn a_response_file_is_read_by_the_rules_of_a_compiler() {
        let folder = tempfile::tempdir().unwrap();
        let kept = |text: &str| {
            std::fs::write(folder.path().join("a.rsp"), text).unwrap();
            translate(&["cc".into(), "@a.rsp".into()], folder.path()).map(|it| it.kept.join("|"))
        };
        assert_eq!(kept(r"-DA='\'b\'' #c.c -DD").unwrap(), "-D|A='b'|-D|D");
        assert!(kept("-DA\0").is_err());
    }

    #[test]
    fn a_cross_compiler_has_its_target_in_its_name() {
        for (compiler, kept) in [
            (
                "ccache /opt/aarch64-linux-gnu-gcc-12",
                "--target=aarch64-linux-gnu",
            ),
            ("arm-none-eabi-gcc", "--target=arm-none-eabi|-fshort-enums"),
            (
                "clang -target riscv32-unknown-elf",
                "--target=riscv32-unknown-elf",
            ),
            ("musl-gcc", ""),
            ("afl-clang-fast", ""),
        ] {
            assert_eq!(translated(&format!("{compiler} -c a.c")).0, kept);
        }
    }
}
