//! Checkpoints, work units and their results.
#![no_main]

use lodestone_fuzz::{file, resealed};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lodestone::fuzzing::decode_sealed(&file("sealed", &resealed(bytes)));
});
