//! KLEE's command line, given as a response file so that no word of it names a file that is read.
#![no_main]

use lodestone_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lodestone::fuzzing::parse_klee_flags(&file("flags", bytes));
});
