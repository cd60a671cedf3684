//! A test's inputs, one a line.
//!
//! Where an input's type is not known, a value that could be either an integer or text is shown as
//! both.

use lodestone_cases::{
    FUZZ_DATA, Failures, Input, SCHEDULE, Scene, SymbolicArguments, nondet_value,
};
use lodestone_ir::{SourceTypes, TypeId};

use crate::text::{c_literal, count, printable};
use crate::typed::typed_value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Cuts long values and long lists short.
    Brief,
    Full,
}

const BRIEF_BYTES: usize = 64;
const BRIEF_CHARACTERS: usize = 160;
const BRIEF_LINES: usize = 12;

/// `arguments` is the unexpanded command line that the test belongs to.
pub fn input_lines(arguments: &[Vec<u8>], inputs: &[Input], detail: Detail) -> Vec<String> {
    typed_input_lines(arguments, inputs, &SourceTypes::default(), &[], detail)
}

/// `input_types` has the type of each of the first inputs, or that of its elements.
pub fn typed_input_lines(
    arguments: &[Vec<u8>],
    inputs: &[Input],
    types: &SourceTypes,
    input_types: &[Option<TypeId>],
    detail: Detail,
) -> Vec<String> {
    let options = SymbolicArguments::parse(arguments).unwrap_or_default();
    let scene = Scene::new(&options, inputs).unwrap_or(Scene {
        own_inputs: inputs,
        ..Scene::default()
    });

    let mut lines = Vec::new();
    for (index, argument) in scene.command_line().iter().enumerate().skip(1) {
        lines.push(format!("argv[{index}] = {}", text(argument, detail)));
    }
    for (name, file) in &scene.files {
        lines.push(format!("file {name} = {}", text(file.contents, detail)));
    }
    if let Some(stdin) = scene.stdin {
        lines.push(format!("stdin = {}", text(stdin.contents, detail)));
    }
    for (function, call) in Failures::FUNCTIONS.into_iter().zip(scene.failures.calls) {
        if call > 0 {
            lines.push(format!("call {call} of {function} may fail"));
        }
    }
    for (index, input) in (inputs.len() - scene.own_inputs.len()..).zip(scene.own_inputs) {
        let value = match input_types.get(index).copied().flatten() {
            Some(ty) => shortened(typed_value(types, Some(ty), &input.bytes), detail),
            None if [FUZZ_DATA, SCHEDULE].contains(&&*input.name) => text(&input.bytes, detail),
            None => nondet_value(input).unwrap_or_else(|| value(&input.bytes, detail)),
        };
        lines.push(format!("{} = {value}", printable(&input.name)));
    }
    if detail == Detail::Brief && lines.len() > BRIEF_LINES + 1 {
        let hidden = lines.split_off(BRIEF_LINES).len();
        lines.push(format!("and {hidden} more"));
    }
    lines
}

fn shortened(value: String, detail: Detail) -> String {
    match value.char_indices().nth(BRIEF_CHARACTERS) {
        Some((end, _)) if detail == Detail::Brief => format!("{}...", &value[..end]),
        _ => value,
    }
}

fn text(bytes: &[u8], detail: Detail) -> String {
    if detail == Detail::Brief && bytes.len() > BRIEF_BYTES {
        format!(
            "{}... ({})",
            c_literal(&bytes[..BRIEF_BYTES]),
            count(bytes.len() as u64, "byte")
        )
    } else {
        c_literal(bytes)
    }
}

fn value(bytes: &[u8], detail: Detail) -> String {
    if !matches!(bytes.len(), 1 | 2 | 4 | 8) {
        return text(bytes, detail);
    }
    let mut wide = [0; 8];
    wide[..bytes.len()].copy_from_slice(bytes);
    let unsigned = u64::from_le_bytes(wide);
    let unused = 64 - 8 * bytes.len();
    let signed = (unsigned << unused) as i64 >> unused;
    let mut forms = Vec::new();
    if !(0..10).contains(&signed) {
        forms.push(format!("{unsigned:#x}"));
    }
    if bytes.iter().any(u8::is_ascii_graphic) {
        forms.push(c_literal(bytes));
    }
    match forms.as_slice() {
        [] => signed.to_string(),
        _ => format!("{signed} ({})", forms.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_shown_in_each_form_that_could_be_meant() {
        assert_eq!(value(&7i32.to_le_bytes(), Detail::Full), "7");
        assert_eq!(value(&(-2i16).to_le_bytes(), Detail::Full), "-2 (0xfffe)");
        assert_eq!(value(b"A", Detail::Full), r#"65 (0x41, "A")"#);
        assert_eq!(value(b"1/0", Detail::Full), r#""1/0""#);
    }

    #[test]
    fn symbolic_arguments_are_shown_as_the_program_saw_them() {
        let arguments = ["p", "-v", "--sym-arg", "2"].map(|word| word.as_bytes().to_vec());
        let input = |name: &str, bytes: &[u8]| Input {
            name: name.into(),
            bytes: bytes.into(),
        };
        let inputs = [input("arg00", b"x\0?"), input("big", &[b'.'; 65])];
        let big = format!("big = \"{}\"... (65 bytes)", ".".repeat(64));
        let expected = [r#"argv[1] = "-v""#, r#"argv[2] = "x""#, &big];
        assert_eq!(input_lines(&arguments, &inputs, Detail::Brief), expected);
    }
}
