//! What a test's program sees when it starts: its command line, files and standard streams.
//!
//! The inputs that the `--sym-*` options create come first in a test, in a fixed order. Whatever
//! follows them, the program asked for itself.

use crate::symbolic_arguments::Word;
use crate::{Input, SymbolicArguments};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scene<'a> {
    /// Expanded, with the program's name first. Each is its whole object but for the final NUL, so a
    /// symbolic one may go on after the end of its text.
    pub arguments: Vec<&'a [u8]>,
    pub files: Vec<(char, SymbolicFile<'a>)>,
    pub stdin: Option<SymbolicFile<'a>>,
    pub stdout: Option<SymbolicFile<'a>>,
    pub failures: Failures,
    pub own_inputs: &'a [Input],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolicFile<'a> {
    pub contents: &'a [u8],
    /// The bytes of its `struct stat64`.
    status: &'a [u8],
}

/// The calls that `--max-fail` makes fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Failures {
    pub limit: u32,
    /// For each of `Failures::FUNCTIONS`, which call fails, counted from one.
    pub calls: [i32; 5],
}

impl Failures {
    pub const FUNCTIONS: [&str; 5] = ["read", "write", "close", "ftruncate", "getcwd"];
}

impl SymbolicFile<'_> {
    pub fn mode(&self) -> Option<u32> {
        self.field(24, 16)
    }

    pub fn is_regular(&self) -> bool {
        self.mode().is_none_or(|mode| mode & 0o170000 == 0o100000)
    }

    /// When it was last read and last written, in seconds since 1970.
    pub fn times(&self) -> Option<(u32, u32)> {
        self.field(72, 64).zip(self.field(88, 72))
    }

    /// Reads the word at the first offset on x86-64, and at the second on i386.
    fn field(&self, wide: usize, narrow: usize) -> Option<u32> {
        let offset = if self.status.len() == 144 {
            wide
        } else {
            narrow
        };
        Some(u32::from_le_bytes(
            *self.status.get(offset..)?.first_chunk()?,
        ))
    }
}

impl<'a> Scene<'a> {
    /// An error says which input does not fit the options.
    pub fn new(options: &'a SymbolicArguments, inputs: &'a [Input]) -> Result<Self, String> {
        let mut rest = Inputs(inputs);
        let mut scene = Scene::default();
        let mut created = 0;
        for word in &options.words {
            match *word {
                Word::Literal(ref bytes) => scene.arguments.push(bytes),
                Word::Symbolic { least, most } => {
                    let count = if least == most {
                        least
                    } else {
                        rest.integer("n_args")? as u32
                    };
                    for _ in 0..count {
                        let name = format!("arg{created:02}");
                        rest.length(&name, options.lengths)?;
                        let bytes = rest.take(&name)?;
                        scene
                            .arguments
                            .push(bytes.split_last().map_or(bytes, |(_, rest)| rest));
                        created += 1;
                    }
                }
            }
        }
        for name in ('A'..='Z').take(options.files as usize) {
            scene
                .files
                .push((name, rest.file(&format!("{name}_data"), options.lengths)?));
        }
        if options.stdin {
            scene.stdin = Some(rest.file("stdin", options.lengths)?);
        }
        scene.failures.limit = options.max_failures;
        if options.max_failures > 0 {
            for (call, function) in scene.failures.calls.iter_mut().zip(Failures::FUNCTIONS) {
                *call = rest.integer(&format!("{function}_fail"))?;
            }
        }
        if options.stdout {
            scene.stdout = Some(rest.file("stdout", false)?);
        }
        scene.own_inputs = rest.0;
        Ok(scene)
    }

    /// The arguments as C strings: each up to its first NUL.
    pub fn command_line(&self) -> Vec<&'a [u8]> {
        self.arguments
            .iter()
            .filter_map(|bytes| bytes.split(|&byte| byte == 0).next())
            .collect()
    }
}

struct Inputs<'a>(&'a [Input]);

impl<'a> Inputs<'a> {
    fn take(&mut self, name: &str) -> Result<&'a [u8], String> {
        match self.0 {
            [input, rest @ ..] if input.name == name => {
                self.0 = rest;
                Ok(&input.bytes)
            }
            [input, ..] => Err(format!(
                "it has the input `{}` where `{name}` belongs",
                input.name
            )),
            [] => Err(format!("it lacks the input `{name}`")),
        }
    }

    fn integer(&mut self, name: &str) -> Result<i32, String> {
        let bytes = self.take(name)?.try_into();
        Ok(i32::from_le_bytes(bytes.map_err(|_| {
            format!("its input `{name}` is not 4 bytes long")
        })?))
    }

    fn length(&mut self, name: &str, is_symbolic: bool) -> Result<Option<usize>, String> {
        let length = is_symbolic
            .then(|| self.integer(&format!("{name}_length")))
            .transpose()?;
        Ok(length.map(|length| length as usize))
    }

    fn file(&mut self, name: &str, has_length: bool) -> Result<SymbolicFile<'a>, String> {
        let length = self.length(name, has_length)?;
        let bytes = self.take(name)?;
        Ok(SymbolicFile {
            contents: length
                .and_then(|length| bytes.get(..length))
                .unwrap_or(bytes),
            status: self.take(&format!("{name}_stat"))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::symbolic_arguments::tests::parse;

    fn inputs(list: &[(&str, &[u8])]) -> Vec<Input> {
        list.iter()
            .map(|&(name, bytes)| Input {
                name: name.into(),
                bytes: bytes.into(),
            })
            .collect()
    }

    #[test]
    fn takes_inputs_in_the_order_of_their_kinds() {
        let options =
            parse("p --sym-stdin 2 --sym-args 0 2 3 -v --sym-files 1 1 --sym-args 1 1 2").unwrap();
        let mut status = [0; 144];
        status[24..28].copy_from_slice(&0o100644u32.to_le_bytes());
        let inputs = inputs(&[
            ("n_args", &[1, 0, 0, 0]),
            ("arg00", b"a\0cd"),
            ("arg01", b"xyz"),
            ("A_data", b"!"),
            ("A_data_stat", &status),
            ("stdin", b"hi"),
            ("stdin_stat", &status),
            ("own", b"1"),
        ]);
        let scene = Scene::new(&options, &inputs).unwrap();
        assert_eq!(scene.arguments[1], b"a\0c");
        assert_eq!(
            scene.command_line(),
            ["p", "a", "-v", "xy"].map(str::as_bytes)
        );
        let (name, file) = scene.files[0];
        assert_eq!(
            (name, file.contents, file.mode()),
            ('A', &b"!"[..], Some(0o100644))
        );
        assert_eq!(scene.stdin.unwrap().contents, b"hi");
        assert_eq!(scene.own_inputs, &inputs[7..]);
    }

    #[test]
    fn symbolic_lengths_cut_files_short() {
        let options = parse("p --sym-arg 3 --sym-stdin 3 --sym-lengths").unwrap();
        let inputs = inputs(&[
            ("arg00_length", &[1, 0, 0, 0]),
            ("arg00", b"a\0"),
            ("stdin_length", &[2, 0, 0, 0]),
            ("stdin", b"hi?"),
            ("stdin_stat", &[0; 144]),
        ]);
        let scene = Scene::new(&options, &inputs).unwrap();
        assert_eq!(scene.arguments, [b"p", b"a"]);
        assert_eq!(scene.stdin.unwrap().contents, b"hi");
    }

    #[test]
    fn names_the_input_that_does_not_fit() {
        let options = parse("p --sym-args 0 2 3").unwrap();
        let problem = |list| Scene::new(&options, &inputs(list)).unwrap_err();
        assert_eq!(
            problem(&[("n_args", &[0xff; 4])]),
            "it lacks the input `arg00`"
        );
        assert_eq!(
            problem(&[("x", b"1")]),
            "it has the input `x` where `n_args` belongs"
        );
    }
}
