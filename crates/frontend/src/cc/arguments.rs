//! Understands as much of a compiler's command line as `cc` needs: which files are sources, where the
//! output goes, and which options shape the meaning of the code.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::language::Language;

/// Our only option of our own.
const KEEP_OPTIMISATION: &str = "--keep-optimisation";

/// Options whose value is the next argument.
const WITH_VALUE: &str = "-o -x -I -D -U -L -l -B -F -T -u -z -e -MF -MT -MQ -MJ -include -imacros \
    -isystem -iquote -idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -Xlinker \
    -Xclang -Xassembler -Xpreprocessor -mllvm -target -arch -rpath --param --sysroot --config \
    --output -resource-dir -dumpdir --serialize-diagnostics";

/// Options with which no machine code is written.
const NO_OBJECT: &str = "-E -S -M -MM -fsyntax-only -emit-llvm -### --analyze --version --help";

/// How the options start that make side files or diagnostics, add instrumentation, or hide where the
/// sources are. None of that belongs in the code that we analyse.
const NOT_FOR_ANALYSIS: &str = "-M -Wp,-M -g -pedantic -save-temps --coverage -fcoverage \
    -ftest-coverage -fprofile -fsanitize -finstrument -fstack-protector -fstack-usage \
    -ftrivial-auto-var-init -ftime-trace -ffile-prefix-map -fdebug-prefix-map \
    -fdebug-compilation-dir -fembed-bitcode --serialize-diagnostics";

/// The linker's options that leave out debug information.
const STRIPPING: &str = "-s -S --strip-all --strip-debug -strip-all -strip-debug";

/// Response files can name others, and themselves.
const MOST_NESTED: u32 = 16;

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
    /// For the compiler of the bitcode, without the files and the level of optimisation.
    pub analysis: Vec<OsString>,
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

fn listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

impl Invocation {
    /// `driver` is the language of the command. A C++ compiler takes C files for C++.
    pub fn parse(arguments: &[OsString], driver: Language) -> Invocation {
        let mut this = Invocation::default();
        let mut language = OsString::from("none");
        let mut words = expand(arguments, MOST_NESTED).into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let value = listed(WITH_VALUE, &text).then(|| words.next()).flatten();
            let attached = || OsStr::from_bytes(&word.as_bytes()[2..]).to_owned();
            let whole = || [word.clone()].into_iter().chain(value.clone());
            this.strips |= is_stripping(&text, value.as_deref());
            match text.as_str() {
                KEEP_OPTIMISATION => {
                    this.keep_optimisation = true;
                    continue;
                }
                // Its objects are not ELF, so they would have no place for our section.
                _ if text.starts_with("-flto") => continue,
                _ if text == "-" || !text.starts_with('-') => {
                    this.add_input(&word, &language, driver)
                }
                _ if listed(NO_OBJECT, &text) => this.product = Product::Other,
                "-c" if this.product == Product::Linked => this.product = Product::Objects,
                "-c" | "-v" | "-w" | "-p" | "-pg" => {}
                _ if text.starts_with("-o") || text == "--output" => {
                    this.output = Some(value.clone().unwrap_or_else(attached).into());
                }
                _ if text.starts_with("-x") => language = value.clone().unwrap_or_else(attached),
                _ if text.starts_with("-O") => {
                    this.optimisation = (text != "-O0").then(|| word.clone());
                }
                _ if is_for_analysis(&text, value.as_deref()) => this.analysis.extend(whole()),
                _ => {}
            }
            if ["-m", "-target", "--target", "--sysroot"]
                .iter()
                .any(|p| text.starts_with(p))
            {
                this.machine.extend(whole());
            }
            this.native.extend(whole());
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
        self.output.clone().unwrap_or_else(|| match self.product {
            Product::Objects => {
                Path::new(source.file_name().unwrap_or_default()).with_extension("o")
            }
            _ => "a.out".into(),
        })
    }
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
    let excluded = NOT_FOR_ANALYSIS
        .split_whitespace()
        .any(|start| option.starts_with(start));
    let is_warning = option.starts_with("-W") && !option.starts_with("-Wp,");
    let fortifies = option.contains("_FORTIFY_SOURCE") || value.starts_with("_FORTIFY_SOURCE");
    !(excluded || is_warning || fortifies)
}

/// Replaces each `@FILE` by the words in it. One that cannot be read is left for clang to report.
fn expand(arguments: &[OsString], depth: u32) -> Vec<OsString> {
    let contents = |argument: &OsString| {
        let name = argument
            .as_bytes()
            .strip_prefix(b"@")
            .filter(|_| depth > 0)?;
        let text = fs::read(OsStr::from_bytes(name)).ok()?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'\r').collect();
        let words = shlex::bytes::split(&text)?
            .into_iter()
            .map(OsString::from_vec);
        Some(expand(&words.collect::<Vec<_>>(), depth - 1))
    };
    arguments
        .iter()
        .flat_map(|word| contents(word).unwrap_or_else(|| vec![word.clone()]))
        .collect()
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
        assert_eq!(
            invocation.analysis,
            ["-include", "b.c", "-DX", "-funsigned-char"]
        );
        assert_eq!(invocation.sources, [("dir/a.c".into(), Language::C)]);
        assert_eq!(invocation.optimisation, Some("-Os".into()));
        assert_eq!(
            invocation.output_of(Path::new("dir/a.c")),
            Path::new("out.o")
        );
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
