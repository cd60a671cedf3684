//! Understands as much of a compiler's command line as `cc` needs: which files are sources, where the
//! output goes, and which options shape the meaning of the code.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::spelling::{Argument, group, listed};
use crate::language::Language;
use crate::response;

/// Our only option of our own.
const KEEP_OPTIMISATION: &str = "--keep-optimisation";

/// How the options start with which no machine code is written, beside `-E`, `-S`, `-M` and `-MM`.
const NO_OBJECT: &str = "-fsyntax-only -fdriver-only -emit-llvm -emit-ast -### --analyze \
    --precompile --version -help --help -print- --print- -dumpversion -dumpmachine";

/// How the options start that make side files or diagnostics, add instrumentation, or hide where the
/// sources are. None of that belongs in the code that we analyse.
const NOT_FOR_ANALYSIS: &str = "-M -Wp,-M -dependency- -g -pedantic -save-temps -save-stats \
    -coverage -fcoverage -ftest-coverage -fprofile -fsanitize -finstrument -fstack-protector \
    -fstack-usage -ftrivial-auto-var-init -ftime-trace -ffile-prefix-map -fdebug-prefix-map \
    -fdebug-compilation-dir -fembed-bitcode -serialize-diagnostics -fsplit-lto-unit";

/// Clang refuses these without `-flto`, as it does `-fsanitize=cfi`.
const NEEDING_LTO: &str = "-fwhole-program-vtables -fvirtual-function-elimination";

/// The linker's options that leave out debug information.
const STRIPPING: &str = "-s -S --strip-all --strip-debug -strip-all -strip-debug";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    #[default]
    Linked,
    Objects,
    /// Preprocessed text, assembly, or plain bitcode.
    Other,
}

#[derive(Debug, Default)]
pub struct Invocation {
    /// For the native compiler.
    pub native: Vec<OsString>,
    /// The same, without the files and their languages.
    pub native_options: Vec<OsString>,
    /// For the compiler of the bitcode, without the files, the level of optimisation, and the
    /// headers in the next two fields.
    pub analysis: Vec<OsString>,
    /// The values of `-include`.
    pub included: Vec<OsString>,
    /// The value of `-include-pch`.
    pub precompiled: Option<OsString>,
    /// The value of `-working-directory`, or else empty.
    pub directory: PathBuf,
    /// The options that choose the machine, for building support code.
    pub machine: Vec<OsString>,
    pub sources: Vec<(PathBuf, Language)>,
    pub product: Product,
    /// The last `-O` option, unless that is `-O0`.
    pub optimisation: Option<OsString>,
    pub keep_optimisation: bool,
    pub has_inputs: bool,
    /// Whether the linker is told to leave out debug information, and so the bitcode.
    pub strips: bool,
    output: Option<PathBuf>,
}

impl Invocation {
    /// `driver` is the language of the command. A C++ compiler takes C files for C++.
    pub fn parse(words: &[OsString], driver: Language) -> Invocation {
        let mut this = Invocation::default();
        let mut language = OsString::from("none");
        let arguments = group(response::expand(words));
        let keeps_lto = arguments.iter().any(|it| needs_lto(&it.name));
        let mut wants_precompiled = false;
        for Argument {
            written,
            name,
            value,
        } in arguments
        {
            this.strips |= is_stripping(&name, value.as_deref());
            let is_input = name == "-" || !name.starts_with('-');
            match name.as_str() {
                KEEP_OPTIMISATION => {
                    this.keep_optimisation = true;
                    continue;
                }
                // Options of ours may follow the files.
                "--" => continue,
                // Its objects are not ELF, so giving them our section takes a second compilation.
                _ if name.starts_with("-flto") && !keeps_lto => continue,
                _ if name.starts_with("-flto") || needs_lto(&name) => {}
                _ if is_input => this.add_input(&written[0], &language, driver),
                "-E" | "-S" | "-M" | "-MM" => this.product = Product::Other,
                _ if starts_with_any(NO_OBJECT, &name) => this.product = Product::Other,
                "-c" if this.product == Product::Linked => this.product = Product::Objects,
                "-c" | "-v" | "-w" | "-p" | "-pg" | "-H" => {}
                "-o" => this.output = value.map(PathBuf::from),
                "-x" => language = value.unwrap_or_default(),
                "-include" => this.included.extend(value),
                "-include-pch" => this.precompiled = value,
                // CMake writes `-Xclang -include-pch -Xclang FILE`.
                "-Xclang" if wants_precompiled => {
                    (this.precompiled, wants_precompiled) = (value, false);
                }
                "-Xclang" if value == Some("-include-pch".into()) => wants_precompiled = true,
                "-working-directory" => {
                    this.directory = value.unwrap_or_default().into();
                    this.analysis.extend_from_slice(&written);
                }
                _ if name.starts_with("-O") => {
                    this.optimisation = (name != "-O0").then(|| name.clone().into());
                }
                _ if is_for_analysis(&name, value.as_deref()) => {
                    this.analysis.extend_from_slice(&written);
                }
                _ => {}
            }
            if starts_with_any("-m -target --target --sysroot", &name) {
                this.machine.extend_from_slice(&written);
            }
            if !is_input && name != "-x" {
                this.native_options.extend_from_slice(&written);
            }
            this.native.extend(written);
        }
        this
    }

    fn add_input(&mut self, name: &OsStr, language: &OsStr, driver: Language) {
        let path = Path::new(name);
        let language = match (language.to_str(), Language::of(path)) {
            (Some("none"), Some(Language::C)) => Some(driver),
            (Some("none"), Some(Language::Cxx)) | (Some("c++" | "c++-cpp-output"), _) => {
                Some(Language::Cxx)
            }
            (Some("c" | "cpp-output"), _) => Some(Language::C),
            _ => None,
        };
        self.has_inputs = true;
        self.sources
            .extend(language.map(|it| (path.to_owned(), it)));
    }

    /// The file that the machine code of a source ends up in.
    pub fn output_of(&self, source: &Path) -> PathBuf {
        let name = self.output.clone().unwrap_or_else(|| match self.product {
            Product::Objects => {
                Path::new(source.file_name().unwrap_or_default()).with_extension("o")
            }
            _ => "a.out".into(),
        });
        self.directory.join(name)
    }
}

fn starts_with_any(list: &str, option: &str) -> bool {
    list.split_whitespace().any(|it| option.starts_with(it))
}

fn needs_lto(option: &str) -> bool {
    let sanitizers = option.strip_prefix("-fsanitize=").unwrap_or_default();
    sanitizers.split(',').any(|it| it.starts_with("cfi")) || listed(NEEDING_LTO, option)
}

fn is_stripping(option: &str, value: Option<&OsStr>) -> bool {
    match (option.strip_prefix("-Wl,"), option) {
        (Some(words), _) => words.split(',').any(|word| listed(STRIPPING, word)),
        (_, "-Xlinker") => listed(STRIPPING, &value.unwrap_or_default().to_string_lossy()),
        _ => option == "-s",
    }
}

fn is_for_analysis(option: &str, value: Option<&OsStr>) -> bool {
    let value = value.unwrap_or_default().to_string_lossy();
    let excluded = starts_with_any(NOT_FOR_ANALYSIS, option);
    let is_warning = option.starts_with("-W") && !option.starts_with("-Wp,");
    let fortifies = option.contains("_FORTIFY_SOURCE") || value.starts_with("_FORTIFY_SOURCE");
    !(excluded || is_warning || fortifies)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(
            &line.split(' ').map(OsString::from).collect::<Vec<_>>(),
            Language::C,
        )
    }

    #[test]
    fn analysis_keeps_only_what_shapes_the_code() {
        let invocation = parse(
            "-Wp,-MD,.a.d -MT a.o -MF a.c -include b.c -O2 -Os -Werror -D_FORTIFY_SOURCE=2 -DX \
             --coverage -funsigned-char -c -o out.o dir/a.c",
        );
        assert_eq!(invocation.analysis, ["-DX", "-funsigned-char"]);
        assert_eq!(invocation.included, ["b.c"]);
        assert_eq!(invocation.sources, [("dir/a.c".into(), Language::C)]);
        assert_eq!(invocation.optimisation, Some("-Os".into()));
        assert_eq!(
            invocation.output_of(Path::new("dir/a.c")),
            Path::new("out.o")
        );
    }

    #[test]
    fn long_spellings_mean_what_the_short_ones_do() {
        let meaning = |line| {
            let it = parse(line);
            let output = it.output_of(Path::new("a.c"));
            let kept = (it.analysis, it.included, it.optimisation);
            (it.product, it.sources, it.strips, output, kept)
        };
        for (long, short) in [
            ("--compile a.c --output=b", "-c a.c -o b"),
            ("a.c --output b --optimize=2", "a.c -ob -O2"),
            ("--language c a --language=c++ b", "-xc a -x c++ b"),
            ("--preprocess a.c", "-E a.c"),
            ("--assemble a.c", "-S a.c"),
            ("--user-dependencies a.c", "-MM a.c"),
            ("--include b.c --include=c.c", "-include b.c -includec.c"),
            (
                "--write-dependencies --debug=3 --warn-error",
                "-MD -g3 -Werror",
            ),
            ("--define-macro _FORTIFY_SOURCE=2", "-D_FORTIFY_SOURCE=2"),
            ("--save-temps=obj -coverage", "-save-temps=obj --coverage"),
        ] {
            assert_eq!(meaning(long), meaning(short), "{long}");
        }
        assert!(parse("--for-linker=-s").strips);
        let values = parse("--include-directory a.c --std c99 -object-file-name=b");
        assert!(!values.has_inputs && values.output.is_none());
    }

    #[test]
    fn the_language_decides_what_is_c() {
        let invocation = parse("a.S -x c b.txt - -xnone c.o d.c f.cpp -x assembler e.c");
        let (c, cxx) = (Language::C, Language::Cxx);
        assert_eq!(
            invocation.sources,
            [("b.txt", c), ("-", c), ("d.c", c), ("f.cpp", cxx)]
                .map(|(name, it)| (name.into(), it))
        );
    }

    #[test]
    fn outputs_have_the_usual_names() {
        let source = Path::new("dir/a.b.c");
        assert_eq!(parse("-c dir/a.b.c").output_of(source), Path::new("a.b.o"));
        assert_eq!(parse("dir/a.b.c").output_of(source), Path::new("a.out"));
        assert_eq!(parse("-E -c a.c").product, Product::Other);
    }
}
