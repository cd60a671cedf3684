//! Terms: immutable, interned bit-vector and array expressions over unknown bytes.
//!
//! Within one store, two terms have the same id exactly when they have the same structure.

mod collect;
mod copy;
mod display;
mod memo;
mod naming;
mod op;
mod side_table;
mod store;

pub use collect::Roots;
pub use copy::Transfer;
pub(crate) use memo::{Call, Rewrite};
pub use naming::{Naming, digest};
pub use op::{BinaryOp, Comparison, FloatFormat, FloatOp, OverflowOp, Rounding, Term, UnaryOp};
pub(crate) use op::{Byte, Op};
pub(crate) use side_table::SideTable;
pub(crate) use store::Difficulty;
pub use store::Terms;
