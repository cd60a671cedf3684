//! LLVM's C API, loaded at run time, for every version from 14 on.
//!
//! The handles are plain pointers, and their methods are as unchecked as the API itself: asking a
//! constant for its successors crashes. That is tolerable only because a `Context` exists nowhere
//! but in the short-lived child of `isolate`, where a crash becomes an error message. For the same
//! reason nothing is ever freed.
#![allow(unsafe_code)] // Foreign calls.

#[macro_use]
mod binding;
mod builder;
mod construct;
mod debug;
mod describer;
mod description;
mod machine;
mod module;
mod types;
mod value;

pub use binding::{Block, Builder, Context, Layout, Metadata, Module, Ty, Value};
pub use construct::Passing;
pub use debug::Declaration;
pub use describer::Describer;
pub use description::Description;
pub use types::TypeKind;
pub use value::{Linkage, Opcode};
