//! Explores the C files that are named, prints each bug as it is found, and writes a report.
//!
//!     cargo run --example find_bugs -- results examples/packet.c

use std::time::Duration;

use lodestone::{Check, Event, Program, Run};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = arguments.next().ok_or("usage: find_bugs FOLDER INPUT...")?;
    let outcome = Run::new(Program::new(arguments))
        .max_time(Duration::from_secs(60))
        .check(Check::Leak)
        .stream(&folder, |event| match event {
            Event::Bug(bug) => println!("{}:{}: {}", bug.file.display(), bug.line, bug.message),
            Event::Warning(warning) => eprintln!("warning: {warning}"),
            _ => {}
        })?;
    println!("{} paths; complete: {}", outcome.paths, outcome.complete);
    Ok(lodestone::report(folder)?)
}
