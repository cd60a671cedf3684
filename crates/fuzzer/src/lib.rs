//! Lodestone's fuzzer. It is internal to Lodestone, and has no stable interface.
//!
//! It compiles the program's IR, C library and all, to machine code (`compile/`), runs that in a sandboxed
//! child (`child/`), and mutates the inputs that do something new (`mutation/`). It reports nothing itself:
//! each [`Find`] is for the interpreter to judge. Its work is counted and not timed, so it can be repeated.
//!
//! All the inputs that a run asks for take their bytes from one *stream*, which is what is mutated.

mod branches;
mod checksum;
mod child;
mod code;
mod compile;
mod corpus;
mod exchange;
mod executor;
mod flips;
mod fuzzer;
mod layout;
mod mapping;
mod mutation;
mod statics;
mod target;
mod trace;

pub use exchange::Stop;
pub use executor::Executor;
pub use flips::Flip;
pub use fuzzer::{Candidate, Find, Fuzzer};
pub use mutation::grammar::{Grammar, Leaves};
pub use target::Target;
pub use trace::Traced;

/// Why a program cannot be fuzzed here.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the program's {0} would not fit in the fuzzer's memory")]
    TooLarge(&'static str),
    #[error("there is no code generator for this processor")]
    Processor,
    #[error("cannot map memory: {0}")]
    Memory(std::io::Error),
    #[error("cannot start a process: {0}")]
    Process(std::io::Error),
    #[error("its process cannot reserve 5 GiB of addresses")]
    Addresses,
    #[error("this kernel cannot confine its process with seccomp")]
    Sandbox,
}

pub type Result<T> = std::result::Result<T, Error>;

/// What has been tried often without success is tried ever more seldom.
pub fn is_worth_a_try(earlier: u32) -> bool {
    earlier < 4 || earlier.is_multiple_of(1 << (earlier.ilog2() - 1))
}

/// One of so many slots, for a number that may differ from others in any of its bits.
fn spread(number: u64, slots: usize) -> usize {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    // The first few are for the endings that have no site.
    8 + ((number ^ number >> 29).wrapping_mul(ODD) >> 32) as usize % (slots - 8)
}
