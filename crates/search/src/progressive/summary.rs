//! Puts the statuses of marker paths in terms of the source: its lines, instructions and branches.

use lodestone_cases::{Coverage, MarkedFunction, MarkedPath, Markers, PathStatus};
use lodestone_ir::{BlockId, Body, Edge, LocationId, Operation, Point};
use rustc_hash::FxHashSet;

use super::analysis::{Analysis, stretch};

impl Analysis<'_> {
    /// The instructions and branches of the wanted functions that covered paths pass.
    pub fn coverage(&self, statuses: &[PathStatus]) -> Coverage {
        let mut coverage = Coverage::default();
        for (id, body) in self
            .program
            .user_bodies()
            .filter(|(id, _)| self.of(*id).is_wanted)
        {
            let is_covered =
                |&path: &u32| matches!(statuses[path as usize], PathStatus::Covered(_));
            let paths = self.of(id).paths.clone().filter(is_covered);
            let steps: FxHashSet<&[Point]> = paths
                .flat_map(|path| self.points(path).windows(2))
                .collect();
            let entered: FxHashSet<BlockId> = steps
                .iter()
                .copied()
                .flatten()
                .map(|point| point.block())
                .collect();
            for (id, block) in &body.blocks {
                let length = u64::from(block.original_length);
                coverage.instructions += length;
                coverage.instructions_covered += length * u64::from(entered.contains(&id));
                let last_call = block
                    .returning_calls()
                    .pop()
                    .map(|site| Point::AfterCall(id, site));
                let is_taken = |edge: &&Edge| {
                    steps.contains(
                        &[
                            last_call.unwrap_or(Point::Enter(id)),
                            Point::Enter(edge.target),
                        ][..],
                    )
                };
                let (all, taken) = (
                    block.terminator.edges().count(),
                    block.terminator.edges().filter(is_taken).count(),
                );
                coverage.branches += u64::from(all > 1);
                coverage.branches_full += u64::from(all > 1 && taken == all);
                coverage.branches_partial += u64::from(0 < taken && taken < all);
            }
        }
        coverage
    }

    pub fn markers(&self, statuses: &[PathStatus]) -> Markers {
        let (mut markers, sources) = (Markers::default(), &self.program.sources);
        for (id, body) in self.program.user_bodies() {
            let (function, facts) = (&self.program.functions[id], self.of(id));
            let location = function.location.map(|id| &sources.locations[id]);
            for number in facts.paths.clone() {
                let steps = self.points(number).windows(2);
                let passed = steps.flat_map(|step| locations(body, step[0], step[1]));
                let mut lines: Vec<u32> = passed
                    .map(|id| &sources.locations[id])
                    .filter(|at| at.line > 0 && Some(at.file) == location.map(|l| l.file))
                    .map(|at| at.line)
                    .collect();
                lines.dedup();
                markers.paths.push(MarkedPath {
                    function: markers.functions.len() as u32,
                    points: self.points(number).to_vec(),
                    lines,
                    status: statuses[number as usize],
                });
            }
            markers.functions.push(MarkedFunction {
                symbol: function.symbol.clone(),
                name: function.name.clone(),
                file: location.map_or(String::new(), |at| sources.files[at.file].name.clone()),
                line: location.map_or(0, |at| at.line),
                wanted: facts.is_wanted,
            });
        }
        markers
    }
}

fn locations(body: &Body, from: Point, to: Point) -> impl Iterator<Item = LocationId> {
    let (instructions, leaves) = stretch(body, from, to);
    let last = (body.blocks[from.block()].terminator_location).filter(|_| leaves);
    // Every variable is allocated at its function's entry, wherever it is declared.
    let code = (instructions.iter()).filter(|i| !matches!(i.operation, Operation::Allocate { .. }));
    code.filter_map(|i| i.location).chain(last)
}
