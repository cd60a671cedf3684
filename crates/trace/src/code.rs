//! The firmware's graph and a core's runs, in the terms of the crate that learns from them.

use lodestone_device::{self as device, Graph, Step};
use lodestone_signal::Label;
use lodestone_signal::code::{Code, Exit, Instruction};
use lodestone_signal::sigmf::ProgramIdentity;

pub fn identity(name: String, graph: &Graph) -> ProgramIdentity {
    let functions = graph.functions.iter().filter(|function| !function.library);
    ProgramIdentity {
        name,
        firmware: graph.fingerprint.clone(),
        functions: functions.map(|function| function.symbol.clone()).collect(),
    }
}

/// The labels are the graph's blocks, in their order.
pub fn describe(graph: &Graph) -> Code {
    let first = |segment: &u32| position(graph, graph.segments[*segment as usize].address);
    let mut instructions = Vec::new();
    for segment in &graph.segments {
        for (index, &word) in segment.words.iter().enumerate() {
            let exit = match &segment.exit {
                _ if index + 1 < segment.words.len() => Exit::Next,
                device::Exit::Next(_) => Exit::Next,
                device::Exit::Branch { taken, .. } => Exit::Branch(first(taken)),
                device::Exit::Jump(targets) => Exit::Jump(targets.iter().map(first).collect()),
                device::Exit::Call { callees, .. } => {
                    Exit::Call(callees.iter().map(first).collect())
                }
                device::Exit::Return => Exit::Return,
                device::Exit::Halt => Exit::Halt,
            };
            let (kind, cycles) = device::timing(word);
            instructions.push(Instruction {
                address: segment.address + 4 * index as u32,
                size: 4,
                word,
                kind: kind as u8,
                label: segment.block,
                enters: index == 0 && segment.enters,
                exit,
                conditional: false,
                cycles,
            });
        }
    }
    let label = |block: &device::Block| Label {
        name: block.label.clone(),
        function: graph.functions[block.function as usize].symbol.clone(),
        file: block.file.clone(),
        lines: block.lines.clone(),
        marked: block.marked,
        inlined: String::new(),
    };
    Code {
        labels: graph.blocks.iter().map(label).collect(),
        instructions,
        start: first(&graph.start),
    }
}

/// The steps of an `Execution`. Any that are outside the code, as after a wild jump, end it.
pub fn steps(graph: &Graph, steps: &[Step]) -> Vec<(u32, u32)> {
    let inside = steps
        .iter()
        .take_while(|step| graph.segment_at(step.address).is_some());
    inside
        .map(|step| (position(graph, step.address), step.cycle))
        .collect()
}

fn position(graph: &Graph, address: u32) -> u32 {
    (address - graph.segments[0].address) / 4
}
