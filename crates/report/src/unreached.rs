//! What the program and the covered paths say about why a marker path was not reached.
//!
//! The search does not record why it failed, so these are facts about the path and not about the search.

use std::collections::HashMap;

use lodestone_cases::{Markers, PathStatus};
use lodestone_ir::{
    AccessMode, Block, BlockId, Body, Departure, FunctionId, LocationId, Operation, Program,
    Stretch, Trap,
};

use crate::coverage::{destination, locations};
use crate::text::printable;

/// Sentences for each marker path, given the stretches of each. Only one that was not reached has any.
pub fn obstacles(
    program: &Program,
    markers: &Markers,
    stretches: &[Vec<Stretch>],
) -> Vec<Vec<String>> {
    let paths = || markers.paths.iter().zip(stretches);
    let covered = paths().filter(|(path, _)| matches!(path.status, PathStatus::Covered(_)));
    let mut known = Known {
        program,
        departures: HashMap::new(),
    };
    for stretch in covered.flat_map(|(_, stretches)| stretches) {
        let departures = known.departures.entry(start_of(stretch)).or_default();
        if !departures.contains(&stretch.departure) {
            departures.push(stretch.departure);
        }
    }
    let sentences = paths().map(|(path, stretches)| match path.status {
        PathStatus::NotReached if !stretches.is_empty() => Vec::from_iter(
            known
                .hindrance(stretches)
                .into_iter()
                .chain([known.parting(stretches)]),
        ),
        _ => Vec::new(),
    });
    sentences.collect()
}

type Start = (FunctionId, BlockId, u32);

fn start_of(stretch: &Stretch) -> Start {
    (stretch.function, stretch.block, stretch.first)
}

struct Known<'p> {
    program: &'p Program,
    /// How the stretches of the covered paths end.
    departures: HashMap<Start, Vec<Departure>>,
}

impl Known<'_> {
    fn body(&self, stretch: &Stretch) -> &Body {
        let body = self.program.functions[stretch.function].body.as_ref();
        body.expect("a stretch lies in a body")
    }

    fn block(&self, stretch: &Stretch) -> &Block {
        &self.body(stretch).blocks[stretch.block]
    }

    fn line(&self, location: Option<LocationId>) -> Option<u32> {
        Some(self.program.sources.locations[location?].line).filter(|&line| line > 0)
    }

    /// ` at line 7`, for an instruction or a terminator that has a line.
    fn at_line(&self, stretch: &Stretch, position: u32) -> String {
        let location = locations(self.block(stretch)).nth(position as usize);
        (self.line(location.flatten())).map_or(String::new(), |line| format!(" at line {line}"))
    }

    /// An operation on the path that is known to keep the search from following it.
    fn hindrance(&self, stretches: &[Stretch]) -> Option<String> {
        let mut volatile_reads = Vec::new();
        for stretch in stretches {
            let instructions = &self.block(stretch).instructions;
            let ours = (0..=stretch.last)
                .zip(instructions)
                .skip(stretch.first as usize);
            for (position, instruction) in ours {
                match &instruction.operation {
                    Operation::Trap(Trap::Unsupported(what)) => {
                        let (what, at) = (printable(what), self.at_line(stretch, position));
                        return Some(format!("It has {what}{at}, which Lodestone cannot run."));
                    }
                    Operation::Load {
                        mode: AccessMode::Volatile,
                        ..
                    } => {
                        volatile_reads.push(self.at_line(stretch, position));
                    }
                    _ => {}
                }
            }
        }
        (volatile_reads.get(1)).map(|at| {
            format!("It makes a second volatile read{at}, and `cover` never lets an object change by itself.")
        })
    }

    /// Where the path leaves all that the covered paths do.
    fn parting(&self, stretches: &[Stretch]) -> String {
        let departures = |stretch: &Stretch| self.departures.get(&start_of(stretch));
        let is_taken = |it: &Stretch| departures(it).is_some_and(|all| all.contains(&it.departure));
        let Some(stretch) = stretches.iter().find(|it| !is_taken(it)) else {
            return "Covered paths take each of its branches, but none takes them all.".into();
        };
        match stretch.departure {
            Departure::Jump(target) if departures(stretch).is_some() => {
                let (body, at) = (self.body(stretch), self.at_line(stretch, stretch.last));
                let to = destination(self.program, body, self.block(stretch), target);
                let to = self
                    .line(to)
                    .map_or(String::new(), |line| format!(" to line {line}"));
                format!("No covered path takes its branch{at}{to}.")
            }
            _ if stretch.begins_function() => {
                "No covered path starts at its function's entry.".into()
            }
            _ => format!(
                "No covered path has its code{}.",
                self.at_line(stretch, stretch.first)
            ),
        }
    }
}
