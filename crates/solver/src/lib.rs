//! Lodestone's terms, path constraints and constraint solver. Internal to Lodestone: no stable API.
//!
//! Each worker owns one [`Terms`] and one [`Solver`] and shares neither, but for the verdicts in an
//! [`Exchange`]. A [`Path`] always carries
//! a model of its constraints, so one side of every branch is free.
//!
//! ```
//! use lodestone_solver::{Answer, Config, Path, Solver, Terms};
//!
//! let (mut terms, mut solver) = (Terms::new(), Solver::new(Config::default()));
//! let (input, first) = (terms.input(0, 2), terms.constant(32, 0));
//! let (word, magic) = (terms.read(input, first, 2), terms.constant(16, 0x4b50));
//! let is_magic = terms.equal(word, magic);
//!
//! let mut path = Path::default();
//! let (Answer::Sat(witness), Answer::Sat(_)) = solver.branch(&mut terms, &path, is_magic) else {
//!     panic!("both sides are feasible");
//! };
//! solver.assume(&mut terms, &mut path, is_magic, &witness);
//! assert_eq!(path.input_bytes(0, 2), b"PK");
//! ```

mod diagram;
mod linear;
mod meaning;
mod path;
mod quantified;
mod sat;
mod simplify;
mod smt;
mod solve;
mod term;

pub use diagram::LONG_LOOP;
pub use path::{Path, Witness};
pub use quantified::{Counter, Generaliser, Merged, Shapes};
pub use smt::{CrossCheck, Disagreement, literals_in_replies, smtlib};
pub use solve::{Answer, Config, Exchange, Queries, Solver, Stages, Statistics};
pub use term::{
    BinaryOp, Comparison, FloatFormat, FloatOp, Naming, OverflowOp, Roots, Rounding, Term, Terms,
    Transfer, UnaryOp, digest,
};

/// For recursions whose steps are so small that `deep` at each would cost as much as they do.
#[derive(Default)]
struct Depth(u32);

impl Depth {
    /// Says whether this step has to go through `deep`.
    #[inline(always)]
    fn enter(&mut self) -> bool {
        self.0 += 1;
        self.0.is_multiple_of(16)
    }

    #[inline(always)]
    fn leave(&mut self) {
        self.0 -= 1;
    }
}

/// Wraps each step of a recursion over terms, which can be deeper than any fixed stack.
#[inline]
fn deep<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}
