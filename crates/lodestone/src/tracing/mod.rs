//! The pipelines of `trace`, which join the device, `cover` and the decoders. They print nothing.

pub mod board;
pub mod cases;
pub mod code;
pub mod evaluation;
pub mod prediction;
pub mod rehearsal;
pub mod training;
