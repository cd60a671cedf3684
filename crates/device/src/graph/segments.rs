//! Cuts the machine code into segments, and finds where each can lead.
//!
//! The targets of jumps and calls through registers are a superset of the real ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Exit, Graph, Segment};
use crate::firmware::Image;
use crate::isa::{AUIPC, BRANCH, IMMEDIATE, Instruction, JAL, JALR, LUI};

/// `starts` has the address of each block, and that of each library function with no block.
pub fn cut(graph: &mut Graph, image: &Image, starts: &BTreeMap<u32, Option<u32>>) {
    let functions: Vec<Range<u32>> = image.functions().map(|(_, addresses)| addresses).collect();
    let pointers = pointers_to_code(image, &functions);
    let function_of =
        |address: u32| functions.partition_point(|function| function.start <= address) - 1;
    let is_entry = |address: &u32| functions[function_of(*address)].start == *address;

    let mut leaders: BTreeSet<u32> = starts.keys().copied().collect();
    for address in image
        .text
        .clone()
        .step_by(4)
        .filter(|&address| image.instruction(address).transfers())
    {
        leaders.extend([address + 4].into_iter().chain(target(image, address)));
    }
    leaders.extend(
        pointers
            .iter()
            .filter(|&&address| graph.functions[function_of(address)].library),
    );
    let leaders: Vec<u32> = leaders
        .into_iter()
        .filter(|address| image.text.contains(address))
        .collect();
    let segment = |address: u32| {
        leaders
            .binary_search(&address)
            .ok()
            .map(|index| index as u32)
    };
    let callable: Vec<u32> = pointers
        .iter()
        .copied()
        .filter(is_entry)
        .filter_map(segment)
        .collect();
    let block_segments: BTreeMap<u32, u32> = (starts.iter())
        .filter_map(|(&address, &block)| block.zip(segment(address)))
        .collect();

    let table = |block: Option<u32>, function: &Range<u32>| -> Vec<u32> {
        if let Some(block) = block {
            let successors = graph.blocks[block as usize].successors.iter();
            return successors
                .filter_map(|successor| block_segments.get(successor).copied())
                .collect();
        }
        let listed: Vec<u32> = pointers
            .range(function.start + 1..function.end)
            .copied()
            .filter_map(segment)
            .collect();
        match listed.is_empty() {
            // The tables of libgcc hold differences.
            true => function.clone().step_by(4).filter_map(segment).collect(),
            false => listed,
        }
    };
    let ends = leaders[1..].iter().chain([&image.text.end]);
    let segments = leaders.iter().zip(ends).map(|(&address, &end)| {
        let (&start, &block) = starts
            .range(..=address)
            .next_back()
            .expect("the text begins with a function");
        let (last, function) = (image.instruction(end - 4), function_of(address));
        let (known, next) = (target(image, end - 4), segment(end));
        let exit = match (last.opcode(), known.map(segment), next) {
            _ if last == Instruction::TRAP => Exit::Halt,
            _ if last.is_return() => Exit::Return,
            (_, known, then) if last.is_call() => Exit::Call {
                callees: known.map_or_else(|| callable.clone(), Vec::from_iter),
                then: then.filter(|_| functions[function].contains(&end)),
            },
            (BRANCH, Some(Some(taken)), Some(otherwise)) => Exit::Branch { taken, otherwise },
            (JAL | JALR, Some(known), _) => Exit::Jump(Vec::from_iter(known)),
            (JALR, None, _) => Exit::Jump(table(block, &functions[function])),
            (_, _, next) => next.map_or(Exit::Halt, Exit::Next),
        };
        Segment {
            address,
            words: (address..end)
                .step_by(4)
                .map(|address| image.instruction(address).0)
                .collect(),
            function: function as u32,
            block,
            enters: block.is_some() && start == address,
            exit,
        }
    });
    graph.segments = segments.collect();
    for (function, addresses) in graph.functions.iter_mut().zip(&functions) {
        function.entry = segment(addresses.start).expect("a function begins a segment");
    }
    graph.start = image
        .symbol("__lodestone_start")
        .and_then(segment)
        .expect("the reset code calls it");
}

/// Of the branch, jump or call at `address`, if the code says it.
fn target(image: &Image, address: u32) -> Option<u32> {
    let instruction = image.instruction(address);
    match instruction.opcode() {
        BRANCH => Some(address.wrapping_add(instruction.branch_offset())),
        JAL => Some(address.wrapping_add(instruction.jump_offset())),
        JALR if address > image.text.start => {
            let upper = image.instruction(address - 4);
            let base = (address - 4).wrapping_add(upper.upper_immediate());
            (upper.opcode() == AUIPC && upper.rd() == instruction.rs1())
                .then(|| base.wrapping_add(instruction.immediate()))
        }
        _ => None,
    }
}

/// The addresses of code that the data holds, and those of functions that the code makes.
fn pointers_to_code(image: &Image, functions: &[Range<u32>]) -> BTreeSet<u32> {
    let is_code = |address: &u32| image.text.contains(address) && address.is_multiple_of(4);
    let mut pointers: BTreeSet<u32> = image.rom[image.text.len() / 4..]
        .iter()
        .copied()
        .filter(is_code)
        .collect();
    let entries: BTreeSet<u32> = functions.iter().map(|function| function.start).collect();
    for function in functions {
        let mut uppers = BTreeSet::new();
        for instruction in function
            .clone()
            .step_by(4)
            .map(|address| image.instruction(address))
        {
            if instruction.opcode() == LUI {
                uppers.insert(instruction.upper_immediate());
            } else if instruction.opcode() == IMMEDIATE
                && instruction.funct3() == 0
                && instruction.rs1() > crate::isa::SP
            {
                let sums = uppers
                    .iter()
                    .map(|upper| upper.wrapping_add(instruction.immediate()));
                pointers.extend(sums.filter(|sum| entries.contains(sum)));
            }
        }
    }
    pointers
}
