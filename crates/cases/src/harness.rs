//! The conventions of other tools' harnesses, and the files in which those tools take tests back.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::{Bug, Ending, Input, Test, double_text, float_text};

/// The inputs of a libFuzzer harness. An empty buffer has no `FUZZ_DATA`.
const FUZZ_SIZE: &str = "fuzz_size";
pub const FUZZ_DATA: &str = "fuzz_data";

/// The name of the input that says in which order the threads run.
pub const SCHEDULE: &str = "schedule";

/// Begins the names of Test-Comp's input functions, each of which names its input after itself.
pub const NONDET: &str = "__VERIFIER_nondet_";

/// This one fills a block, and a validator reads each of its bytes as an `unsigned char`.
const NONDET_MEMORY: &str = "__VERIFIER_nondet_memory";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harness {
    /// The entry point is called like `main`.
    #[default]
    Plain,
    #[serde(rename = "libfuzzer")]
    LibFuzzer,
    TestComp,
}

/// The inputs with which a libFuzzer harness gets these bytes.
pub fn fuzz_inputs(bytes: Vec<u8>) -> Vec<Input> {
    let size = (bytes.len() as u32).to_le_bytes().into();
    let inputs = [(FUZZ_SIZE, size), (FUZZ_DATA, bytes)].into_iter();
    let inputs = inputs.map(|(name, bytes)| Input {
        name: name.into(),
        bytes,
    });
    inputs.collect()
}

impl Bug {
    /// Whether this is the error that a Test-Comp task asks a test to reach.
    pub(crate) fn reaches_error(&self) -> bool {
        let mut functions = self.stack.iter().map(|frame| frame.function.as_str());
        functions.any(|name| matches!(name, "reach_error" | "__VERIFIER_error"))
    }
}

impl Harness {
    /// Every path that `export` may give for the stem.
    pub(crate) fn exported_names(self, stem: &str) -> Vec<String> {
        match self {
            Harness::Plain => Vec::new(),
            Harness::LibFuzzer => vec![format!("corpus/{stem}"), format!("crashes/{stem}")],
            Harness::TestComp => vec![format!("test-suite/{stem}.xml")],
        }
    }

    /// The path and contents of the test in the form of the harness's own tool.
    pub(crate) fn export(
        self,
        test: &Test,
        stem: &str,
        covers_error: bool,
    ) -> Option<(String, Vec<u8>)> {
        match self {
            Harness::Plain => None,
            Harness::LibFuzzer => {
                let data = test.inputs.iter().find(|input| input.name == FUZZ_DATA);
                // A corpus with a crash in it would stop the fuzzer before it began.
                let folder = match test.ending {
                    Ending::Bug(_) => "crashes",
                    _ => "corpus",
                };
                let bytes = data.map_or(Vec::new(), |data| data.bytes.clone());
                Some((format!("{folder}/{stem}"), bytes))
            }
            Harness::TestComp => Some((
                format!("test-suite/{stem}.xml"),
                testcase(test, covers_error).into(),
            )),
        }
    }
}

/// The value of a Test-Comp input that is one number, as C's `strtol` or `strtod` reads it.
pub fn nondet_value(input: &Input) -> Option<String> {
    let (ty, bytes) = (input.name.strip_prefix(NONDET)?, input.bytes.as_slice());
    let unused = 128u32.checked_sub(8 * u32::try_from(bytes.len()).ok().filter(|n| *n > 0)?)?;
    let bits = (bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    Some(match ty {
        "memory" => return None,
        "float" => float_text(bits as u32),
        "double" => double_text(bits as u64),
        "char" | "short" | "int" | "long" | "longlong" | "loff_t" | "int128" => {
            ((bits << unused) as i128 >> unused).to_string()
        }
        _ => bits.to_string(),
    })
}

fn document(root: &str) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"no\"?>\n\
         <!DOCTYPE {root} PUBLIC \"+//IDN sosy-lab.org//DTD test-format {root} 1.1//EN\" \
         \"https://sosy-lab.org/test-format/{root}-1.1.dtd\">\n"
    )
}

fn testcase(test: &Test, covers_error: bool) -> String {
    let mut out = document("testcase");
    out += match covers_error {
        true => "<testcase coversError=\"true\">\n",
        false => "<testcase>\n",
    };
    for input in &test.inputs {
        let bytes = input.bytes.iter().filter(|_| input.name == NONDET_MEMORY);
        for value in bytes.map(u8::to_string).chain(nondet_value(input)) {
            let _ = writeln!(out, "  <input>{value}</input>");
        }
    }
    out + "</testcase>\n"
}

/// `metadata.xml` of a Test-Comp suite, from its elements' names and texts.
pub fn suite_metadata(elements: &[(&str, &str)]) -> String {
    let mut out = document("test-metadata") + "<test-metadata>\n";
    for (name, text) in elements {
        let _ = write!(out, "  <{name}>");
        for character in text.chars() {
            match character {
                '&' => out.push_str("&amp;"),
                '<' => out.push_str("&lt;"),
                '>' => out.push_str("&gt;"),
                // XML has no way to write these.
                '\0'..='\u{8}'
                | '\u{b}'
                | '\u{c}'
                | '\u{e}'..='\u{1f}'
                | '\u{fffe}'
                | '\u{ffff}' => out.push('\u{fffd}'),
                _ => out.push(character),
            }
        }
        let _ = writeln!(out, "</{name}>");
    }
    out + "</test-metadata>\n"
}
