//! `lodestone completions` and `lodestone man`: what a package installs beside the binary.
//!
//! Both are made from the definitions of the options, so neither can fall behind them.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use lodestone_report::printable;

use super::Command;
use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn completions(Completions { shell }: Completions) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "lodestone", &mut script);
    console::forward(1, &script);
    Ok(ExitCode::SUCCESS)
}

pub fn man(Man { folder }: Man) -> Result<ExitCode> {
    let name = printable(&folder.to_string_lossy());
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Command::command(), &folder))
        .map_err(|error| Failure::input(format!("cannot write to {name}: {error}")))?;
    console::print(format_args!(
        "Wrote lodestone.1, and a page for each command, to {name}.\n"
    ));
    Ok(ExitCode::SUCCESS)
}
