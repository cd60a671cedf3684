//! Explores the C files that are named, lists their bugs, and writes a report.
//!
//!     cargo run --example find_bugs -- results examples/packet.c

use std::time::Duration;

use lodestone::{Program, Run};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = arguments.next().ok_or("usage: find_bugs FOLDER INPUT...")?;
    let outcome = Run::new(Program::new(arguments))
        .max_time(Duration::from_secs(60))
        .option("check", "leak")
        .execute(&folder)?;
    for bug in &outcome.bugs {
        println!("{}:{}: {}", bug.file.display(), bug.line, bug.message);
    }
    println!("{} paths; complete: {}", outcome.paths, outcome.complete);
    Ok(lodestone::report(folder)?)
}
