//! Turns the stretches that tests ran into counts for the source's lines, branches and functions.
//!
//! A line ran as often as the most frequent of its instructions, summed over the functions that
//! have it. Code that no jump leads to is on no line.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use lodestone_ir::{
    Block, BlockId, Body, Departure, FileId, Function, FunctionId, LocationId, Operand, Operation,
    Owner, Program, Stretch, Terminator, source_path,
};

use crate::sources::Sources;

/// By the path that each file had when it was compiled.
#[derive(Default)]
pub struct SourceCoverage(pub BTreeMap<PathBuf, FileCoverage>);

#[derive(Default)]
pub struct FileCoverage {
    pub lines: BTreeMap<u32, Count>,
    /// By line, column, and position among the function's branches that are there.
    pub branches: BTreeMap<(u32, u32, u32), Branch>,
    /// Calls, by line and name.
    pub functions: BTreeMap<(u32, String), u64>,
}

#[derive(Clone, Copy, Default)]
pub struct Count {
    pub hits: u64,
    /// The position of the first test that got here, if any did.
    pub first_test: u32,
}

/// A line and a column. Either is zero when unknown.
pub type Position = (u32, u32);

#[derive(Default)]
pub struct Branch {
    /// A place inside what it tests, which tells the operands of `a && b` apart.
    pub condition: Position,
    pub outcomes: Vec<Outcome>,
}

pub struct Outcome {
    /// Where it leads.
    pub to: Position,
    pub hits: u64,
}

pub struct Tally<'p> {
    program: &'p Program,
    /// For each function and each of its blocks, where its counts begin.
    starts: Vec<Vec<usize>>,
    /// For each block, one for each instruction and one for the terminator.
    counts: Vec<Count>,
    /// By the position of the terminator's count.
    edges: HashMap<(usize, BlockId), u64>,
}

fn user_body(function: &Function) -> Option<&Body> {
    (function.body.as_ref()).filter(|_| function.owner == Owner::User)
}

/// The location of each instruction and of the terminator. A declaration is not code.
pub(crate) fn locations(block: &Block) -> impl Iterator<Item = Option<LocationId>> {
    let instructions = block.instructions.iter().map(|instruction| {
        (instruction.location)
            .filter(|_| !matches!(instruction.operation, Operation::Allocate { .. }))
    });
    let is_code = !matches!(block.terminator, Terminator::Unreachable);
    instructions.chain([block.terminator_location.filter(|_| is_code)])
}

/// Where a branch leads. Clang ends a nested `if` with empty blocks, on no line or on the condition's.
pub(crate) fn destination(
    program: &Program,
    body: &Body,
    from: &Block,
    to: BlockId,
) -> Option<LocationId> {
    let line =
        |block: &Block| (block.terminator_location).map(|at| program.sources.locations[at].line);
    let onward = |block: &&Block| match &block.terminator {
        Terminator::Jump(edge)
            if block.instructions.is_empty() && [None, line(from)].contains(&line(block)) =>
        {
            Some(&body.blocks[edge.target])
        }
        _ => None,
    };
    // An empty loop never leads anywhere else.
    let blocks = std::iter::successors(Some(&body.blocks[to]), onward).take(body.blocks.len());
    locations(blocks.last()?).flatten().next()
}

/// Where the block computes the value on which it branches.
fn condition_of(block: &Block) -> Option<LocationId> {
    let &[Operand::Reg(tested)] = block.terminator.operands() else {
        return None;
    };
    let mut instructions = block.instructions.iter();
    (instructions.rfind(|it| it.operation.destinations().contains(&tested)))?.location
}

impl<'p> Tally<'p> {
    pub fn new(program: &'p Program) -> Self {
        let mut total = 0;
        let mut start_of = |block: &Block| {
            total += block.instructions.len() + 1;
            total - block.instructions.len() - 1
        };
        let starts = (program.functions.values().map(user_body))
            .map(|body| {
                body.iter()
                    .flat_map(|body| body.blocks.values())
                    .map(&mut start_of)
                    .collect()
            })
            .collect();
        Tally {
            program,
            starts,
            counts: vec![Count::default(); total],
            edges: HashMap::new(),
        }
    }

    fn start(&self, function: FunctionId, block: BlockId) -> usize {
        self.starts[function.as_u32() as usize][block.as_u32() as usize]
    }

    /// Tests must come in the order of their positions.
    pub fn add(&mut self, stretch: &Stretch, test: u32) {
        let start = self.start(stretch.function, stretch.block);
        let last = start + stretch.last as usize;
        for count in &mut self.counts[start + stretch.first as usize..=last] {
            if count.hits == 0 {
                count.first_test = test;
            }
            count.hits += 1;
        }
        if let Departure::Jump(target) = stretch.departure {
            *self.edges.entry((last, target)).or_default() += 1;
        }
    }

    pub fn finish(&self) -> SourceCoverage {
        let files = self.program.sources.files.values();
        let paths: Vec<_> = files
            .map(|file| source_path(&file.directory, &file.name))
            .collect();
        let mut coverage = SourceCoverage::default();
        for (id, function) in &self.program.functions {
            let Some(body) = user_body(function) else {
                continue;
            };
            for (file, part) in self.of_function(id, body) {
                let path = paths[file.as_u32() as usize].clone();
                coverage.0.entry(path).or_default().absorb(part);
            }
        }
        coverage
    }

    fn of_function(&self, id: FunctionId, body: &Body) -> BTreeMap<FileId, FileCoverage> {
        let (function, sources) = (&self.program.functions[id], &self.program.sources);
        let mut files: BTreeMap<FileId, FileCoverage> = BTreeMap::new();
        let entry = self.counts[self.start(id, BlockId::from_u32(0))];
        if let Some(location) = function.location.map(|at| &sources.locations[at]) {
            let file = files.entry(location.file).or_default();
            file.lines.insert(location.line, entry);
            (file.functions).insert((location.line, function.name.clone()), entry.hits);
        }
        for block_id in body.reachable(false) {
            let (block, start) = (&body.blocks[block_id], self.start(id, block_id));
            for (location, count) in locations(block).zip(&self.counts[start..]) {
                if let Some(location) = location.map(|at| &sources.locations[at]) {
                    let lines = &mut files.entry(location.file).or_default().lines;
                    lines
                        .entry(location.line)
                        .or_default()
                        .join(*count, u64::max);
                }
            }
            let terminator = start + block.instructions.len();
            let at = block.terminator_location.map(|at| &sources.locations[at]);
            let position = |other: Option<LocationId>| {
                (other.map(|other| &sources.locations[other]))
                    .filter(|other| at.is_some_and(|at| at.file == other.file))
                    .map_or((0, 0), |other| (other.line, other.column))
            };
            let outcomes: Vec<_> = (block.terminator.outcomes())
                .map(|edge| Outcome {
                    to: position(destination(self.program, body, block, edge.target)),
                    hits: *self.edges.get(&(terminator, edge.target)).unwrap_or(&0),
                })
                .collect();
            if let Some(at) = at.filter(|_| outcomes.len() > 1) {
                let branch = Branch {
                    condition: position(condition_of(block)),
                    outcomes,
                };
                let branches = &mut files.entry(at.file).or_default().branches;
                let here = branches.range((at.line, at.column, 0)..=(at.line, at.column, u32::MAX));
                branches.insert((at.line, at.column, here.count() as u32), branch);
            }
        }
        files
    }
}

impl Count {
    fn join(&mut self, other: Count, combine: fn(u64, u64) -> u64) {
        if other.hits > 0 && (self.hits == 0 || other.first_test < self.first_test) {
            self.first_test = other.first_test;
        }
        self.hits = combine(self.hits, other.hits);
    }
}

impl FileCoverage {
    /// A function in a header has a copy for each file that includes it.
    fn absorb(&mut self, other: FileCoverage) {
        for (line, count) in other.lines {
            self.lines
                .entry(line)
                .or_default()
                .join(count, u64::saturating_add);
        }
        for (function, calls) in other.functions {
            *self.functions.entry(function).or_default() += calls;
        }
        for (place, branch) in other.branches {
            let known = self.branches.entry(place).or_default();
            known.condition = branch.condition;
            for (index, outcome) in branch.outcomes.into_iter().enumerate() {
                match known.outcomes.get_mut(index) {
                    Some(known) => known.hits += outcome.hits,
                    None => known.outcomes.push(outcome),
                }
            }
        }
    }

    /// How many lines ran, and how many there are.
    pub fn line_totals(&self) -> (usize, usize) {
        let hit = self.lines.values().filter(|count| count.hits > 0);
        (hit.count(), self.lines.len())
    }

    /// How many outcomes of branches were taken, and how many there are.
    pub fn branch_totals(&self) -> (usize, usize) {
        let outcomes = self.branches.values().flat_map(|branch| &branch.outcomes);
        let taken = outcomes.clone().filter(|outcome| outcome.hits > 0);
        (taken.count(), outcomes.count())
    }
}

impl SourceCoverage {
    /// Clang puts the jump that ends a block on its closing brace, which nobody thinks of as code.
    pub fn drop_braces(&mut self, sources: &Sources) {
        for (path, file) in &mut self.0 {
            let Some(source) = sources.files.get(path) else {
                continue;
            };
            file.lines.retain(|&line, _| {
                let code = source.line(line).unwrap_or_default().iter();
                let code = code.take_while(|&&byte| byte != b'/');
                let code: Vec<u8> = code
                    .copied()
                    .filter(|byte| !byte.is_ascii_whitespace())
                    .collect();
                let is_brace = matches!(&code[..], b"}" | b"{" | b"}else" | b"}else{" | b"do{");
                !is_brace
                    || file
                        .branches
                        .range((line, 0, 0)..(line + 1, 0, 0))
                        .next()
                        .is_some()
            });
        }
    }

    pub fn line_totals(&self) -> (usize, usize) {
        let totals = self.0.values().map(FileCoverage::line_totals);
        totals.fold((0, 0), |sum, file| (sum.0 + file.0, sum.1 + file.1))
    }
}
