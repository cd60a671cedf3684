//! The parsers behind the command line, for the fuzz targets. No part of the library's interface.

use std::ffi::OsString;
use std::path::Path;

pub use lodestone_runner::decode_sealed;

pub fn parse_klee_flags(response_file: &Path) {
    let mut word = OsString::from("@");
    word.push(response_file);
    _ = crate::commands::klee::parse_only(vec![word]);
}
