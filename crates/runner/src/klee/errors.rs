//! Bugs and gaps in KLEE's words. Scripts match these messages and suffixes, so they are KLEE's own.

use std::fmt::Write;

use lodestone_cases::{Bug, BugKind, Gap, GapReason, ObjectKind, Place};
use lodestone_report::printable;

pub struct KleeError<'a> {
    pub message: String,
    /// The error file's name is the test's, with this in place of `ktest`.
    pub suffix: String,
    pub place: &'a Place,
    stack: &'a [Place],
    /// What happened, in our words.
    info: &'a str,
}

/// The suffix of the errors that a value of `--exit-on-error-type` stands for.
pub fn suffix_of_type(name: &str) -> Result<&'static str, &'static str> {
    Ok(match name {
        "Abort" => "abort.err",
        "Assert" => "assert.err",
        "BadVectorAccess" => "bad_vector_access.err",
        "Execution" => "exec.err",
        "External" => "external.err",
        "Free" => "free.err",
        "Model" => "model.err",
        "Overflow" => "overflow.err",
        "Ptr" => "ptr.err",
        "ReadOnly" => "read_only.err",
        "ReportError" => "report_error.err",
        "InvalidBuiltin" => "invalid_builtin_use.err",
        "ImplicitTruncation" => "implicit_truncation.err",
        "ImplicitConversion" => "implicit_conversion.err",
        "UnreachableCall" => "unreachable_call.err",
        "MissingReturn" => "missing_return.err",
        "InvalidLoad" => "invalid_load.err",
        "NullableAttribute" => "nullable_attribute.err",
        "User" => "user.err",
        _ => return Err("expected one of KLEE's error types, such as Abort, Assert or Ptr"),
    })
}

impl<'a> KleeError<'a> {
    pub fn of_bug(bug: &'a Bug) -> Self {
        let (message, suffix) = match bug.kind {
            BugKind::OutOfBounds | BugKind::UseAfterReturn => {
                ("memory error: out of bound pointer", "ptr.err")
            }
            BugKind::NullDereference => ("memory error: null page access", "ptr.err"),
            BugKind::UseAfterFree => ("memory error: use after free", "ptr.err"),
            BugKind::DoubleFree => ("memory error: double free", "ptr.err"),
            BugKind::InvalidFree => match bug.object.as_ref().map(|object| object.kind) {
                Some(ObjectKind::Stack) => ("free of alloca", "free.err"),
                Some(ObjectKind::Global) => ("free of global", "free.err"),
                _ => ("memory error: invalid pointer: free", "ptr.err"),
            },
            BugKind::ReadOnlyWrite => ("memory error: object read only", "read_only.err"),
            BugKind::DivisionByZero => ("divide by zero", "div.err"),
            BugKind::DivisionOverflow => ("integer division overflow", "overflow.err"),
            BugKind::SignedOverflow => ("llvm.abs called with poison and INT_MIN", "overflow.err"),
            BugKind::Shift => ("overshift error", "overshift.err"),
            BugKind::Assertion => (
                &*format!("ASSERTION FAIL: {}", condition(&bug.message)),
                "assert.err",
            ),
            BugKind::Abort => ("abort failure", "abort.err"),
            BugKind::Unreachable if bug.message.contains("goto") => {
                ("indirectbr: illegal label address", "exec.err")
            }
            BugKind::Unreachable => ("reached \"unreachable\" instruction", "exec.err"),
            BugKind::User => {
                let label = bug.label.as_deref().filter(|label| is_safe_suffix(label));
                (&*bug.message, label.unwrap_or("report_error.err"))
            }
            // These are the words of libc++, which KLEE runs.
            BugKind::UncaughtException => (
                &*(bug.message.replacen(
                    "an exception of type `",
                    "terminating with uncaught exception of type ",
                    1,
                ))
                .replacen("` is not caught", "", 1),
                "uncaught_exception.err",
            ),
            BugKind::Panic => (&*bug.message, "abort.err"),
            // KLEE has none of the others, and so they are not looked for.
            _ => (&*bug.message, "ptr.err"),
        };
        let (place, stack, info) = (&bug.place, &bug.stack[..], &*bug.message);
        KleeError {
            message: printable(message),
            suffix: suffix.into(),
            place,
            stack,
            info,
        }
    }

    /// `None` for a gap that does not end its path with an error.
    pub fn of_gap(gap: &'a Gap) -> Option<Self> {
        let (prefix, suffix) = match gap.reason {
            GapReason::Unsupported | GapReason::UnknownVariable => ("unsupported: ", "exec.err"),
            GapReason::UnknownFunction => ("failed external call: ", "external.err"),
            GapReason::SolverUnknown => ("Query timed out: ", "solver.err"),
            GapReason::Misuse => ("", "user.err"),
            GapReason::Limit if gap.detail.contains("stack") => {
                ("Maximum stack size reached: ", "exec.err")
            }
            GapReason::PinnedValue
            | GapReason::Assumption
            | GapReason::Capacity
            | GapReason::Limit
            | GapReason::NotReached => return None,
        };
        Some(KleeError {
            message: printable(&format!("{prefix}{}", gap.detail)),
            suffix: suffix.into(),
            place: &gap.place,
            stack: std::slice::from_ref(&gap.place),
            info: &gap.detail,
        })
    }

    /// What follows `KLEE: ERROR: `.
    pub fn line(&self) -> String {
        match self.place {
            Place { file, .. } if file.is_empty() => {
                format!("(location information missing) {}", self.message)
            }
            Place { file, line, .. } => format!("{}:{line}: {}", printable(file), self.message),
        }
    }

    /// We have no line in `assembly.ll` and no state number, but scripts count on those lines.
    pub fn file(&self) -> String {
        let mut text = format!("Error: {}\n", self.message);
        let Place { file, line, .. } = self.place;
        if !file.is_empty() {
            let _ = write!(
                text,
                "File: {}\nLine: {line}\nassembly.ll line: 0\nState: 0\n",
                printable(file)
            );
        }
        text + "Stack: \n"
            + &stack_text(self.stack)
            + &format!("Info: \n\t{}\n", printable(self.info))
    }
}

pub fn stack_text(stack: &[Place]) -> String {
    let mut text = String::new();
    for (depth, frame) in Place::without_start_up(stack).iter().enumerate() {
        let _ = write!(
            text,
            "\t#{depth}00000000 in {}()",
            printable(&frame.function)
        );
        if !frame.file.is_empty() {
            let _ = write!(text, " at {}:{}", printable(&frame.file), frame.line);
        }
        text.push('\n');
    }
    text
}

/// The condition that the message of a failed assertion quotes.
fn condition(message: &str) -> &str {
    let quoted = message
        .split_once('`')
        .and_then(|(_, rest)| rest.rsplit_once('`'));
    quoted.map_or(message, |(condition, _)| condition)
}

/// The program chooses this suffix, and must not reach another file with it.
fn is_safe_suffix(suffix: &str) -> bool {
    let plain = |character: char| character.is_ascii_alphanumeric() || "._-+".contains(character);
    (1..100).contains(&suffix.len()) && suffix.chars().all(plain) && !suffix.ends_with("ktest")
}
