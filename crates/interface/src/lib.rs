//! A C library's public interface, sequences of calls to it, and the C that makes those calls.
//!
//! `headers` finds out which functions are public, and `classify` what each of their parameters stands for.
//! That gives an [`Api`]. A [`Sequence`] of calls is data, which `mutation` changes. As a `stream` of bytes it is
//! the input of a driver, and `c` writes it as a program, a unit test or a fuzzer's harness.
//!
//! Nothing here runs a sequence. This crate is internal to Lodestone: its interface may change in any release.

mod api;
pub mod c;
mod callbacks;
mod classify;
mod declarations;
pub mod headers;
mod mutation;
mod names;
mod number;
mod observation;
mod sequence;
mod stream;
mod usage;

pub use api::{Action, Api, Class, Function, Parameter, Product, Shape};
pub use callbacks::Callback;
pub use classify::is_char;
pub use declarations::Declarations;
pub use mutation::{Bytes, Guidance, Mutator};
pub use number::{Number, NumberKind, is_flat, parts};
pub use observation::{Observation, Observations, Seen, Subject};
pub use sequence::{Argument, Call, Sequence, StoredSequence};
pub use stream::Positions;
