//! The pipelines of `trace`, which join the device, `cover` and the decoders. They print nothing.

pub mod prediction;
