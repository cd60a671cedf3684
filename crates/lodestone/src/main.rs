//! The `lodestone` command: options and pipelines, and no algorithms.
//!
//! The exit status is 2 for bad usage or input and 3 for a failure of ours, a panic included.

mod chronicle;
mod commands;
mod console;
mod covering;
mod exploration;
mod failure;
mod harness;
mod interrupt;
mod machine;
mod reload;
mod replay;
mod seeds;
mod values;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    failure::exit_on_panic();
    let status = commands::execute().and_then(|status| console::check_output().map(|()| status));
    status.unwrap_or_else(|failure| {
        console::error(failure.message());
        failure.status()
    })
}
