//! A place in the program, as users know it.

use serde::{Deserialize, Serialize};

/// A point in the source. Without debug information only `function` is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The path as the compiler was given it.
    pub file: String,
    pub line: u32,
    /// Counted from one; zero when unknown.
    pub column: u32,
    pub function: String,
    /// The folder against which a relative `file` is resolved.
    pub directory: String,
    /// Whether the place is in our C library rather than in the user's code.
    pub library: bool,
}

impl Place {
    /// Whether it is in the library of C++ or Rust, whose names C could not have.
    pub fn is_in_standard_library(&self) -> bool {
        self.library && self.function.contains([':', '<', ' '])
    }

    /// A call stack, innermost first, without the C library's frames below the user's outermost one.
    pub fn without_start_up(stack: &[Place]) -> &[Place] {
        let outermost = stack.iter().rposition(|frame| !frame.library);
        outermost.map_or(stack, |outermost| &stack[..=outermost])
    }
}
