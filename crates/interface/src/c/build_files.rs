//! Says how to build the C that we write with the library's current sources: to a shell, to make and to CMake.

use std::fmt::Write;
use std::path::{Path, PathBuf};

/// Old libraries have what newer compilers refuse, and their warnings are not the tests' concern.
const LENIENT: &str = "-w -fcommon -Wno-error=implicit-function-declaration -Wno-error=implicit-int \
    -Wno-error=int-conversion -Wno-error=incompatible-pointer-types";

/// The options whose value is a path, which follows them in the same word.
const WITH_PATH: [&str; 5] = ["-I", "-isystem", "-iquote", "-idirafter", "-include"];

#[derive(Clone, Debug, Default)]
pub struct Build {
    /// As `#include` names them.
    pub headers: Vec<String>,
    /// For a file that includes those. Paths are absolute, here and in the sources.
    pub options: Vec<String>,
    pub sources: Vec<Source>,
    /// The folder that holds all the sources.
    pub root: PathBuf,
    /// The way there from the folder of the file that is written.
    pub way_to_root: PathBuf,
    /// Whether the library has a `main`, which must give way to ours.
    pub has_main: bool,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub options: Vec<String>,
}

fn for_shell(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}

/// Make takes a recipe line by line, so a line break cannot be passed on.
fn for_make(word: &str) -> String {
    for_shell(&word.replace('\n', " ")).replace('$', "$$")
}

fn for_cmake(word: &str) -> String {
    let escaped = word.replace('\\', "\\\\").replace('"', "\\\"");
    escaped.replace('$', "\\$").replace(';', "\\;")
}

impl Build {
    /// For a word that is or ends in a path below the root: what comes before the path, and the rest of it.
    fn below_root<'w>(&self, word: &'w str) -> Option<(&'w str, String)> {
        let option = WITH_PATH.into_iter().find(|it| word.starts_with(it));
        let (option, path) = word.split_at(option.map_or(0, str::len));
        let rest = Path::new(path).strip_prefix(&self.root).ok()?;
        Some((option, rest.to_string_lossy().into()))
    }

    fn options_of(&self, source: &Source) -> impl Iterator<Item = String> {
        let renaming = self.has_main.then(|| "-Dmain=library_main".to_owned());
        source.options.clone().into_iter().chain(renaming)
    }

    /// A command for the file's own folder. It gives each source the options of all.
    pub fn command(&self, compiler: &str, options: &[&str], file: &str) -> String {
        let mut words = Vec::new();
        for own in self
            .sources
            .iter()
            .map(|it| Vec::from_iter(self.options_of(it)))
            .chain([self.options.clone()])
        {
            words.extend(Vec::from_iter(
                own.into_iter().filter(|it| !words.contains(it)),
            ));
        }
        words.extend(
            self.sources
                .iter()
                .map(|it| it.path.to_string_lossy().into()),
        );
        let word = |word: &String| match self.below_root(word) {
            Some((option, rest)) => for_shell(&format!(
                "{option}{}",
                self.way_to_root.join(rest).display()
            )),
            None => for_shell(word),
        };
        let library = if self.sources.is_empty() {
            " LIBRARY"
        } else {
            ""
        };
        let words = String::from_iter(words.iter().map(|it| format!(" {}", word(it))));
        format!(
            "{compiler} -g {} {file}{words}{library} -lm",
            options.join(" ")
        )
    }

    pub fn makefile(&self) -> String {
        let word = |word: &str| match self.below_root(word) {
            Some((option, rest)) => {
                format!("{option}\"$$SOURCE_DIR\"{}", for_make(&format!("/{rest}")))
            }
            None => for_make(word),
        };
        let words = |words: &mut dyn Iterator<Item = String>| {
            String::from_iter(words.map(|it| word(&it) + " "))
        };
        let root = self
            .way_to_root
            .to_string_lossy()
            .replace('$', "$$")
            .replace('#', "\\#")
            .replace('\n', " ");
        let mut out = format!(
            "# `make` builds the tests with the library's current sources, and runs them. Set SOURCE_DIR if\n\
             # those lie elsewhere, and LDLIBS to link more.\n\
             SOURCE_DIR ?= {root}\nexport SOURCE_DIR\nCFLAGS ?= -g\nLIBRARY_FLAGS ?= {LENIENT}\n\n\
             .PHONY: check test all clean\n\
             check test: all\n\t./unit-tests\n\nall:\n"
        );
        for (number, source) in self.sources.iter().enumerate() {
            let (options, path) = (
                words(&mut self.options_of(source)),
                word(&source.path.to_string_lossy()),
            );
            let _ = writeln!(
                out,
                "\t$(CC) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) {options}-c {path} -o library{number}.o"
            );
        }
        let objects =
            String::from_iter((0..self.sources.len()).map(|number| format!("library{number}.o ")));
        let options = words(&mut self.options.iter().cloned());
        let _ = writeln!(
            out,
            "\t$(CC) $(CPPFLAGS) $(CFLAGS) {options}tests.c check.c {objects}$(LDFLAGS) $(LDLIBS) -lm -o unit-tests\n\n\
             clean:\n\trm -f unit-tests {}",
            objects.trim_end()
        );
        out
    }

    pub fn cmake_lists(&self) -> String {
        let word = |word: &str| match self.below_root(word) {
            Some((option, rest)) => format!("{option}${{SOURCE_DIR}}/{}", for_cmake(&rest)),
            None => for_cmake(word),
        };
        let list = |words: &mut dyn Iterator<Item = String>| {
            Vec::from_iter(words.map(|it| word(&it))).join(";")
        };
        let base = if self.way_to_root.is_relative() {
            "${CMAKE_CURRENT_SOURCE_DIR}/"
        } else {
            ""
        };
        let mut out = format!(
            "cmake_minimum_required(VERSION 3.13)\nproject(unit-tests C)\nenable_testing()\n\n\
             set(SOURCE_DIR \"{base}{}\" CACHE PATH \"The library's sources\")\n\n\
             add_executable(unit-tests tests.c check.c)\n\
             target_link_libraries(unit-tests m)\n\
             set_source_files_properties(tests.c PROPERTIES COMPILE_OPTIONS \"{}\")\n\
             add_test(NAME unit-tests COMMAND unit-tests)\n\n",
            for_cmake(&self.way_to_root.to_string_lossy()),
            list(&mut self.options.iter().cloned()),
        );
        for source in &self.sources {
            let options = list(
                &mut LENIENT
                    .split_whitespace()
                    .map(String::from)
                    .chain(self.options_of(source)),
            );
            let path = word(&source.path.to_string_lossy());
            let _ = writeln!(
                out,
                "target_sources(unit-tests PRIVATE \"{path}\")\n\
                 set_source_files_properties(\"{path}\" PROPERTIES COMPILE_OPTIONS \"{options}\")"
            );
        }
        let machine = self
            .options
            .iter()
            .filter(|it| ["-m32", "-m64"].contains(&it.as_str()));
        out.extend(machine.map(|it| format!("target_compile_options(unit-tests PRIVATE {it})\ntarget_link_options(unit-tests PRIVATE {it})\n")));
        out
    }

    /// With each path joined to its option and made absolute, so that it means the same in any folder.
    pub fn anchor(options: &[String]) -> Vec<String> {
        let mut words = options.iter();
        let mut anchored = Vec::new();
        while let Some(word) = words.next() {
            let known = WITH_PATH
                .into_iter()
                .chain(["-D", "-U"])
                .find(|it| word.starts_with(it));
            let Some(option) = known else {
                anchored.push(word.clone());
                continue;
            };
            let value = Some(&word[option.len()..]).filter(|it| !it.is_empty());
            let value = value
                .or_else(|| words.next().map(String::as_str))
                .unwrap_or_default();
            let path = Path::new(value)
                .canonicalize()
                .ok()
                .filter(|_| WITH_PATH.contains(&option));
            anchored.push(format!(
                "{option}{}",
                path.as_deref().unwrap_or(Path::new(value)).display()
            ));
        }
        anchored
    }
}
