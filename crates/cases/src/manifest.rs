//! `run.json`: how the program was run.
//!
//! With `program.bc` it is all that a replay needs, and it refers to nothing outside its folder.

use lodestone_ir::{Function, Program, Type};
use serde::{Deserialize, Serialize};

use crate::{
    Bug, BugKind, Checks, Ending, Gate, Harness, Interface, Outside, Readers, SourceDigest, Target,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The name and version of the program that wrote the folder.
    pub producer: String,
    /// The program's name, then its arguments with the `--sym-*` options unexpanded.
    pub arguments: Vec<Text>,
    /// As `NAME=value`.
    pub environment: Vec<Text>,
    /// Whether the program also had the user's environment, which may hold secrets and is not stored.
    pub inherit_environment: bool,
    /// Opens the copy of that environment which is in the user's cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment_key: Option<String>,
    /// The paths under which the program finds `files/0`, `files/1` and so on.
    pub files: Vec<Text>,
    pub entry_point: String,
    /// If the entry point's parameters are inputs, what each one is given, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    #[serde(default)]
    pub outside: Outside,
    /// The LLVM triple of the machine that the program was compiled for.
    pub target: String,
    pub pointer_bits: u32,
    /// With `unchecked`, this is what `looked_for` gives.
    pub checks: Vec<Check>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<BugKind>,
    /// The kinds of which some bugs cannot be seen, since code came optimised or without its source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partly_checked: Vec<BugKind>,
    pub malloc_may_fail: bool,
    /// Whether the program can start a thread, and whether it can open a socket.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_threads: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_sockets: bool,
    /// The functions that the program can reach and that nothing defines.
    pub unknown_functions: Vec<UnknownFunction>,
    /// Whether a call to one of them returned a new input, rather than ending its path.
    pub unconstrained_results: bool,
    #[serde(default)]
    pub harness: Harness,
    /// The most bytes that a libFuzzer harness was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u32>,
    /// What a Test-Comp task was to cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// The line that the user asked to reach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_line: Option<Target>,
    /// Whether `abort` is just a way to leave the program, as it is in a Test-Comp task.
    #[serde(default)]
    pub abort_is_exit: bool,
    /// As in `profile.json`, which a run that is still going or was killed does not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceDigest>,
    /// Whether the user has asked `cover` for that kind by name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub signed_overflow_in_fragments: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<Interface>,
    #[serde(default, skip_serializing_if = "Gate::is_plain")]
    pub gate: Gate,
}

/// What is looked for beyond `Checks::BASIC`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    SignedOverflow,
    /// Of the signed overflows, only that of `abs`, as in KLEE.
    AbsoluteValue,
    Leak,
    Uninitialised,
    /// `Checks::SANITIZERS`.
    Sanitizers,
}

const SINGLE_KINDS: [(Check, BugKind); 3] = [
    (Check::SignedOverflow, BugKind::SignedOverflow),
    (Check::Leak, BugKind::Leak),
    (Check::Uninitialised, BugKind::Uninitialised),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnknownFunction {
    pub name: String,
    /// What it returns in registers.
    pub results: Vec<Scalar>,
    /// Whether only the library of C++ or Rust names it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_remote: bool,
}

impl UnknownFunction {
    pub fn new(program: &Program, function: &Function) -> Self {
        let scalar = |result: &Type| match result {
            Type::Float(format) => Scalar::Float(format.bits()),
            Type::Int(_) | Type::Pointer => Scalar::Integer(result.bits(&program.target)),
        };
        UnknownFunction {
            name: function.symbol.clone(),
            results: function.results.iter().map(scalar).collect(),
            is_remote: false,
        }
    }
}

/// A type, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scalar {
    Integer(u32),
    Float(u32),
}

/// Bytes that are usually UTF-8. In JSON they are a string if so, and else an array of numbers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Unicode(String),
    Bytes(Vec<u8>),
}

impl Text {
    pub fn new(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Text::Unicode(text.to_owned()),
            Err(_) => Text::Bytes(bytes.to_vec()),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Text::Unicode(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }
}

impl Manifest {
    /// Who may read the run's results. The user's files and variables may be secret, and any test
    /// may repeat them, since the solver finds the input that equals a password.
    pub fn readers(&self) -> Readers {
        match self.files.is_empty() && self.environment.is_empty() {
            true => Readers::All,
            false => Readers::Owner,
        }
    }

    pub fn looked_for(&self) -> Checks {
        let has = |check| self.checks.contains(&check);
        let mut checks = if has(Check::Sanitizers) {
            Checks::SANITIZERS
        } else {
            Checks::BASIC
        };
        checks.absolute_value = has(Check::AbsoluteValue);
        (SINGLE_KINDS.iter()).for_each(|&(check, kind)| checks.set(kind, has(check)));
        (self.unchecked.iter()).for_each(|&kind| checks.set(kind, false));
        checks
    }

    /// What the search for marker paths looks for. Unconstrained state would break the sanitizers' rules.
    pub fn looked_for_in_cases(&self) -> Checks {
        let (all, mut checks) = (self.looked_for(), Checks::BASIC);
        let is_kept = |kind| match kind {
            BugKind::Leak => true,
            BugKind::SignedOverflow => self.signed_overflow_in_fragments || !all.sanitize,
            _ => Checks::BASIC.has(kind),
        };
        (BugKind::ALL.into_iter())
            .for_each(|kind| checks.set(kind, is_kept(kind) && all.has(kind)));
        checks
    }

    pub fn look_for(&mut self, checks: Checks) {
        let single = SINGLE_KINDS.map(|(check, kind)| (check, checks.has(kind)));
        let groups = [
            (Check::AbsoluteValue, checks.absolute_value),
            (Check::Sanitizers, checks.sanitize),
        ];
        let all = single.into_iter().chain(groups);
        self.checks = all
            .filter_map(|(check, has)| has.then_some(check))
            .collect();
        self.unchecked = checks.missing();
    }

    /// The bug that a test ends in, if it is one that users are told of.
    pub fn bug_of<'a>(&self, ending: &'a Ending) -> Option<&'a Bug> {
        let bug = ending.bug()?;
        let is_exit = self.abort_is_exit && bug.kind == BugKind::Abort && !bug.reaches_error();
        (!is_exit).then_some(bug)
    }

    /// What the run is to reach: the user's line, or else the call that its Test-Comp property names.
    pub fn goal(&self) -> Option<Target> {
        self.target_line.clone().or_else(|| {
            let (_, rest) = self.property.as_ref()?.split_once("@CALL")?;
            let function = rest.split(['(', ')']).nth(1)?.trim().into();
            Some(Target::Call { function })
        })
    }

    pub fn argument_bytes(&self) -> Vec<Vec<u8>> {
        self.arguments
            .iter()
            .map(|argument| argument.as_bytes().to_vec())
            .collect()
    }
}
