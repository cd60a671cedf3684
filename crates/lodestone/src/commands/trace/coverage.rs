//! `lodestone trace coverage`: the functions and branches that a model's training has not seen.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use lodestone_report::{count, grouped, printable};
use lodestone_signal::{Label, Model};
use lodestone_trace::coverage::{Count, Coverage};

use crate::console;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// From `trace train`
    model: PathBuf,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let model = Model::read(&arguments.model)?;
    let coverage = Coverage::of(&model).ok_or_else(|| without_code(&model, &arguments.model))?;
    let mut text = summary(&coverage);
    let mut list = |heading: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            write!(text, "\n{heading}\n").expect("a string grows");
            text.extend(lines.iter().map(|line| format!("  {}\n", printable(line))));
        }
    };
    let functions = coverage.unseen_functions.iter();
    list(
        "Functions that training never ran:",
        functions
            .map(|label| format!("{}{}", label.function, source(label)))
            .collect(),
    );
    let ways = coverage.unseen_ways.iter().map(|way| {
        let known = if way.is_known {
            ", which ran otherwise"
        } else {
            ""
        };
        format!(
            "{:#x} in {}{} never went to {}{}{known}",
            way.address,
            way.from.name,
            source(way.from),
            way.to.name,
            source(way.to)
        )
    });
    list(
        "Branches that ran, and ways that they never went:",
        ways.collect(),
    );
    console::print(text);
    Ok(ExitCode::SUCCESS)
}

pub fn summary(coverage: &Coverage) -> String {
    let part = |Count { seen, all }: Count, noun: &str| {
        format!("{} of {}", grouped(seen as u64), count(all as u64, noun))
    };
    format!(
        "Training ran {} in {}, and {} of their branches.\n",
        part(coverage.blocks, "block"),
        part(coverage.functions, "function"),
        part(coverage.ways, "way"),
    )
}

pub fn without_code(model: &Model, file: &std::path::Path) -> Failure {
    let cause = match model.program {
        Some(_) => "is of an older format, which keeps no addresses; train it again",
        None => "is a model of your own labels, and knows no code",
    };
    Failure::input(format!("{} {cause}", file.display()))
}

fn source(label: &Label) -> String {
    match (label.lines.iter().min(), &*label.inlined) {
        (None, _) => String::new(),
        (Some(line), "") => format!(" ({}:{line})", label.file),
        (Some(line), inlined) => format!(" ({inlined} at {}:{line})", label.file),
    }
}
