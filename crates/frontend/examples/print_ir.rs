//! Prints a program as Lodestone's IR, and verifies it. Arguments that start with a dash go to clang.
//!
//!     cargo run -p lodestone-frontend --example print_ir -- program.c -O2

use std::process::ExitCode;

use lodestone_frontend::{Request, Toolchain, load};

fn print() -> Result<(), Box<dyn std::error::Error>> {
    let (clang_args, inputs): (Vec<_>, _) =
        std::env::args().skip(1).partition(|a| a.starts_with('-'));
    let inputs = inputs.into_iter().map(Into::into).collect();
    let loaded = load(
        &Toolchain::find(None)?,
        &Request {
            inputs,
            clang_args,
            ..Request::default()
        },
    )?;
    for warning in &loaded.warnings {
        eprintln!("warning: {warning}");
    }
    print!("{}", loaded.program);
    Ok(loaded.program.verify()?)
}

fn main() -> ExitCode {
    print().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
