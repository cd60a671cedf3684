//! What a program runs in.

use crate::Compile;
use lodestone_cases::Outside;
use serde::{Deserialize, Serialize};

/// What the program under test finds around it. A test means something only in the world that it was made in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct World {
    /// The program's `argv`, name first. The C runtime expands `--sym-arg` and its relatives.
    #[serde(skip)]
    pub arguments: Vec<Vec<u8>>,
    /// The program's environment, as `NAME=value`.
    #[serde(skip)]
    pub environment: Vec<Vec<u8>>,
    /// Files that the program can open. What it writes to them stays on its own path.
    #[serde(skip)]
    pub files: Vec<HostFile>,
    #[serde(skip)]
    pub outside: Outside,
    pub unknown_functions: UnknownFunctions,
    /// Whether each allocation also has a path on which it returns null.
    pub malloc_may_fail: bool,
    /// The bound on a symbolic allocation size.
    pub capacity: u64,
    /// Whether larger sizes are explored too, on paths of their own.
    pub widens_capacity: bool,
    /// The most bytes that a libFuzzer harness is given.
    pub max_length: u32,
    /// A deeper call is a gap, unless an overflow of the stack is looked for.
    pub max_stack_frames: usize,
    /// Whether a `klee_assume` that cannot hold is a gap, not just the end of its path.
    pub strict_assumptions: bool,
    /// Whether anybody reads what the program prints. If not, the C runtime need not format it.
    pub forward_output: bool,
    pub compile: Compile,
    /// If not, starting one is a gap.
    #[serde(skip)]
    pub starts_threads: bool,
}

#[derive(Clone, Debug)]
pub struct HostFile {
    /// The path under which the program finds the file.
    pub name: Vec<u8>,
    pub contents: Vec<u8>,
}

/// What a call does when nothing defines the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnknownFunctions {
    /// It ends the path, as a gap.
    #[default]
    Gap,
    /// It changes no memory and returns a new input, named `result of NAME`.
    Unconstrained,
}

impl Default for World {
    fn default() -> Self {
        World {
            arguments: vec![b"program".to_vec()],
            environment: Vec::new(),
            files: Vec::new(),
            outside: Outside::default(),
            unknown_functions: UnknownFunctions::default(),
            malloc_may_fail: false,
            capacity: 256,
            widens_capacity: false,
            max_length: 64,
            // About what fits in the usual 8 MiB of native stack.
            max_stack_frames: 200_000,
            strict_assumptions: false,
            forward_output: false,
            compile: Compile::default(),
            starts_threads: true,
        }
    }
}
