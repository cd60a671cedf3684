//! Finds the program's blocks in the machine code, by their debug lines.
//!
//! The back end keeps the blocks in order and ends each with a jump, a return or a trap. Only those
//! instructions' lines are trusted, since the register allocator copies others from block to block. A
//! block then begins just after the last such instruction of the block before it.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;
use lodestone_frontend::FirmwareFunction;
use lodestone_ir::{self as ir, BlockId, Owner, Point, Program};
use rustc_hash::FxHashMap;

use super::{Block, Function, Graph, segments};
use crate::firmware::{Image, Lines};

/// Where in the machine code the points of the user's functions are.
#[derive(Default)]
pub struct Places {
    /// What a run passes when it gets to an address: each point with its function's position.
    pub points: FxHashMap<u32, Vec<(u32, Point)>>,
    pub block_starts: FxHashMap<(u32, BlockId), u32>,
}

pub fn build(
    image: &Image,
    lines: &Lines,
    program: &Program,
    compiled: &[FirmwareFunction],
) -> (Graph, Places) {
    let compiled: FxHashMap<_, _> = compiled
        .iter()
        .map(|function| (&function.symbol, function))
        .collect();
    let sources: FxHashMap<_, _> = (program.functions.values())
        .filter(|function| function.owner == Owner::User)
        .filter_map(|function| {
            let body = function.body.as_ref()?;
            let first_line = compiled.get(&function.symbol)?.lines.start;
            Some((
                image.symbol(&function.symbol)?,
                (function, body, first_line),
            ))
        })
        .collect();

    let (mut functions, mut blocks, mut starts) = (Vec::new(), Vec::new(), BTreeMap::new());
    let mut places = Places::default();
    for (index, (symbol, addresses)) in (0..).zip(image.functions()) {
        let source = sources.get(&addresses.start);
        functions.push(Function {
            symbol: source
                .map_or(symbol, |(function, ..)| &function.symbol)
                .to_owned(),
            entry: 0,
            library: source.is_none(),
        });
        let Some(&(function, body, first_line)) = source else {
            starts.insert(addresses.start, None);
            continue;
        };
        let first_block = blocks.len() as u32;
        blocks.extend(describe(program, function, body, index, first_block));
        let own = |line: u32| {
            line.checked_sub(first_line)
                .filter(|&block| (block as usize) < body.blocks.len())
        };
        for (address, point) in find_points(image, lines, addresses, own) {
            places
                .points
                .entry(address)
                .or_default()
                .push((index, point));
            if let Point::Enter(block) = point {
                places.block_starts.insert((index, block), address);
                starts.insert(address, Some(first_block + block.as_u32()));
            }
        }
    }
    let mut graph = Graph {
        fingerprint: image.fingerprint(),
        functions,
        blocks,
        segments: Vec::new(),
        start: 0,
    };
    segments::cut(&mut graph, image, &starts);
    (graph, places)
}

/// In the order in which a run passes those at one address. `own` gives the block of a line.
fn find_points(
    image: &Image,
    lines: &Lines,
    addresses: std::ops::Range<u32>,
    own: impl Fn(u32) -> Option<u32>,
) -> Vec<(u32, Point)> {
    let mut current = BlockId::new(0);
    let mut points = vec![(addresses.start, Point::Enter(current))];
    let mut after_last_jump = addresses.start;
    let mut returns_from_calls = BTreeMap::new();
    for address in addresses.step_by(4) {
        let instruction = image.instruction(address);
        if !instruction.transfers() {
            continue;
        }
        let (line, column) = lines.at(address);
        let block = own(line).map_or(current, BlockId::from_u32);
        if block > current {
            current = block;
            points.push((after_last_jump, Point::Enter(block)));
        }
        if !instruction.is_call() {
            after_last_jump = address + 4;
        } else if let Some(site) = column.checked_sub(1) {
            // Any earlier call of this site only copied an argument.
            returns_from_calls.insert(Point::AfterCall(current, site), address + 4);
        }
        if instruction.is_return() {
            points.push((address, Point::Return(current)));
        }
    }
    points.extend(
        returns_from_calls
            .into_iter()
            .map(|(point, address)| (address, point)),
    );
    points.sort();
    points
}

/// Where a function's markers stand.
pub fn marked_points(body: &ir::Body) -> BTreeSet<Point> {
    (body.marker_paths().iter())
        .flat_map(|path| [path[0], path[path.len() - 1]])
        .collect()
}

fn describe(
    program: &Program,
    function: &ir::Function,
    body: &ir::Body,
    index: u32,
    first_block: u32,
) -> Vec<Block> {
    let sources = &program.sources;
    let marked = marked_points(body);
    let describe = |(id, block): (BlockId, &ir::Block)| {
        let locations = (block
            .instructions
            .iter()
            .map(|instruction| instruction.location))
        .chain([block.terminator_location])
        .filter_map(|location| Some(&sources.locations[location?]))
        .filter(|location| location.line != 0);
        let file = locations.clone().next().map(|location| location.file);
        let mut lines: Vec<u32> = locations
            .filter(|location| Some(location.file) == file)
            .map(|location| location.line)
            .collect();
        lines.dedup();
        let successors: BTreeSet<u32> = block
            .terminator
            .edges()
            .map(|edge| first_block + edge.target.as_u32())
            .collect();
        Block {
            label: format!("{}.b{}", function.symbol, id.index()),
            function: index,
            file: file.map_or(String::new(), |file| sources.files[file].name.clone()),
            lines,
            successors: successors.into_iter().collect(),
            marked: marked.contains(&Point::Enter(id)),
        }
    };
    body.blocks.iter().map(describe).collect()
}
