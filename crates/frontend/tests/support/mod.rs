//! A scratch folder in which tests write sources, run tools and load the results.
#![allow(dead_code)] // Each test file uses its own part.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use lodestone_frontend::{Loaded, Request, Toolchain, load};
use lodestone_ir::{Function, Owner, Program};

pub struct Project {
    pub toolchain: Toolchain,
    folder: tempfile::TempDir,
}

/// One project for the oldest supported clang, and one for a recent one.
pub fn projects() -> [Project; 2] {
    ["clang-14", "clang-19"].map(Project::with)
}

impl Project {
    pub fn with(clang: &str) -> Project {
        let toolchain = Toolchain::find(Some(Path::new(clang))).unwrap();
        Project {
            toolchain,
            folder: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Project {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// In the command line, `clang` is this project's and `./` is its folder.
    pub fn attempt(&self, line: &str) -> Output {
        let mut words = line.split(' ');
        let program = match words.next().unwrap() {
            "clang" => self.toolchain.clang().to_owned(),
            local if local.starts_with("./") => self.path(local),
            other => other.into(),
        };
        Command::new(program)
            .args(words)
            .current_dir(&self.folder)
            .output()
            .unwrap()
    }

    pub fn run(&self, line: &str) -> &Project {
        let output = self.attempt(line);
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        self
    }

    /// Words that start with a dash go to clang, and the rest are inputs.
    fn request(&self, words: &str) -> Request {
        let (options, files): (Vec<_>, Vec<_>) = words.split(' ').partition(|w| w.starts_with('-'));
        Request {
            inputs: files.into_iter().map(|name| self.path(name)).collect(),
            clang_args: options.into_iter().map(str::to_owned).collect(),
            ..Request::default()
        }
    }

    pub fn load(&self, words: &str) -> Loaded {
        let loaded = load(&self.toolchain, &self.request(words)).unwrap();
        loaded.program.verify().unwrap();
        loaded
    }

    pub fn library(&self, words: &str) -> Loaded {
        self.prepared(words, false)
    }

    /// Loads as `cover` does.
    pub fn prepared(&self, words: &str, optimise: bool) -> Loaded {
        let request = Request {
            library: true,
            optimise,
            ..self.request(words)
        };
        let loaded = load(&self.toolchain, &request).unwrap();
        loaded.program.verify().unwrap();
        loaded
    }

    /// The message for inputs that must be refused as the user's fault.
    pub fn refusal(&self, words: &str) -> String {
        let error = load(&self.toolchain, &self.request(words))
            .map(drop)
            .unwrap_err();
        assert!(!error.is_internal(), "{error}");
        error.to_string()
    }

    /// `None` if the inputs load.
    pub fn error(&self, words: &str) -> Option<lodestone_frontend::Error> {
        load(&self.toolchain, &self.request(words)).err()
    }

    /// The IR of the function `f` of a source that needs no `main`.
    pub fn lowered(&self, source: &str, option: &str) -> String {
        self.write("f.c", format!("{source}\nint main(void) {{ return 0; }}\n"));
        text_of(&self.load(&format!("f.c {option}")).program, "f")
    }
}

pub fn is_users(function: &Function) -> bool {
    function.owner == Owner::User && function.body.is_some()
}

pub fn text_of(program: &Program, name: &str) -> String {
    let mut functions = program.functions.iter();
    let (id, _) = functions
        .find(|(_, f)| is_users(f) && f.name == name)
        .unwrap();
    program.display_function(id).to_string()
}

/// The names of the user's functions, sorted.
pub fn defined(program: &Program) -> Vec<&str> {
    let functions = program.functions.values().filter(|f| is_users(f));
    let mut names: Vec<_> = functions.map(|f| f.name.as_str()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
