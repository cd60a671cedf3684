//! `lodestone cc` and `lodestone c++`: compilers whose objects and executables are also inputs.

use std::ffi::OsString;
use std::process::ExitCode;

use lodestone_frontend::{Language, Toolchain};
use lodestone_native::LIBRARY;

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// Clang's arguments. Add --keep-optimisation to analyse the code at the build's own -O level
    #[arg(
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "ARGS"
    )]
    words: Vec<OsString>,
}

pub fn execute(Arguments { words }: Arguments, driver: Language) -> Result<ExitCode> {
    let status = lodestone_frontend::cc(&Toolchain::find(None)?, driver, &words, LIBRARY)?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.map(ExitCode::from)
        .ok_or_else(|| Failure::internal(format!("clang stopped with {status}")))
}
