//! The meaning of each operation.
//!
//! An operation that needs a case split forks before it changes anything: the other cases become
//! copies of the state that run the same operation again. So every fork, check and enumeration in an
//! operation comes before its first write.

mod access;
mod addresses;
mod ahead;
mod allocation;
mod arithmetic;
mod bulk;
mod call;
mod callee;
mod concrete;
mod control;
mod devices;
mod float;
mod fork;
mod integers;
mod leaks;
mod memo;
mod pointers;
mod quick;
mod recoverable;
mod rules;
mod step;
mod symbolic;
mod uninitialised;
mod values;
mod varargs;
mod verdicts;
mod window;

pub use access::{Access, AccessKind, Offset};
pub(crate) use addresses::takes_apart;
pub use ahead::{Way, Ways};
pub use fork::{Condition, Constraint};
pub(crate) use memo::Memo;
pub(crate) use quick::is_on_memory;
pub(crate) use verdicts::Verdict;
