//! Finds the instructions of a run's target.

use cranelift_entity::SecondaryMap;
use lodestone_cases::Target;
use lodestone_ir::{BlockId, FunctionId, Location, Program, source_path};

use crate::code::Position;

/// For each function, in order, the instructions before which a path has reached the target.
pub type TargetPoints = SecondaryMap<FunctionId, Vec<Position>>;

fn entry() -> Position {
    Position {
        block: BlockId::from_u32(0),
        index: 0,
    }
}

/// Where each of the user's instructions is in the source. Inlined code is also at the calls that it
/// replaced, and a function's first instruction at its heading.
pub fn located(program: &Program) -> impl Iterator<Item = (FunctionId, Position, &Location)> {
    let locations = &program.sources.locations;
    program.user_bodies().flat_map(move |(function, body)| {
        let own = body.blocks.iter().flat_map(|(id, block)| {
            let instructions = block.instructions.iter().map(|it| it.location);
            let all = (0..).zip(instructions.chain([block.terminator_location]));
            all.map(move |(index, location)| (Position { block: id, index }, location))
        });
        let heading = (entry(), program.functions[function].location);
        [heading].into_iter().chain(own).flat_map(move |(at, id)| {
            let caller = |it: &&Location| it.inlined.as_ref().map(|(_, call)| &locations[*call]);
            std::iter::successors(id.map(|id| &locations[id]), caller)
                .map(move |location| (function, at, location))
        })
    })
}

pub(crate) fn points(program: &Program, target: &Target) -> TargetPoints {
    let mut points = TargetPoints::new();
    match target {
        Target::Call { function: name } => {
            for (id, function) in &program.functions {
                if function.name == *name && function.body.is_some() {
                    points[id].push(entry());
                }
            }
        }
        Target::Line {
            file,
            directory,
            line,
        } => {
            let path = source_path(directory, file);
            for (function, at, location) in located(program).filter(|it| it.2.line == *line) {
                let file = &program.sources.files[location.file];
                let is_first_of_block =
                    (points[function].last()).is_none_or(|last| last.block != at.block);
                if is_first_of_block && source_path(&file.directory, &file.name) == path {
                    points[function].push(at);
                }
            }
        }
    }
    points
}
