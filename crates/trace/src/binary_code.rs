//! The code of a user's own binary, with a label for each block, in the terms of the crate that learns.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lodestone_device::binary::{Binary, ControlFlow, Flow, Node, Place};
use lodestone_signal::Label;
use lodestone_signal::code::{Code, Exit, Instruction};

/// The labels are the basic blocks of the machine code.
pub fn describe(binary: &Binary, flow: &ControlFlow) -> Code {
    let instruction = |(at, node): (u32, &Node)| Instruction {
        address: node.instruction.address,
        size: node.instruction.size,
        word: node.instruction.word,
        kind: node.instruction.kind as u8,
        label: None,
        enters: false,
        exit: exit(flow, at, node),
        conditional: node.instruction.conditional,
        cycles: Vec::new(),
    };
    let mut code = Code {
        labels: Vec::new(),
        instructions: (0..).zip(&flow.nodes).map(instruction).collect(),
        start: flow.start,
    };
    inline_switches(flow, &mut code);

    let mut leaders = flow.functions.clone();
    for (at, own) in (0..)
        .zip(&code.instructions)
        .filter(|&(at, _)| !flow.nodes[at as usize].in_driver)
    {
        leaders.extend(own.targets());
        leaders.extend((own.exit != Exit::Next || code.after(at).is_none()).then_some(at + 1));
    }
    let deployed: Vec<u32> = (0..flow.nodes.len() as u32)
        .filter(|&at| !flow.nodes[at as usize].in_driver)
        .collect();
    let places = binary
        .symbols
        .places(flow.nodes.iter().map(|node| node.instruction.address));
    let functions = function_names(binary, flow);
    for block in deployed.chunk_by(|at, next| at + 1 == *next && !leaders.contains(next)) {
        let (first, last) = (block[0] as usize, block[block.len() - 1] as usize);
        let address = code.instructions[first].address;
        let (entry, function) = match functions.range(..=address).next_back() {
            Some((&entry, name)) => (entry, name.clone()),
            None => (address, format!("sub_{address:x}")),
        };
        let name = match address - entry {
            0 => function.clone(),
            offset => format!("{function}+{offset:#x}"),
        };
        code.instructions[first].enters = true;
        for own in &mut code.instructions[first..=last] {
            own.label = Some(code.labels.len() as u32);
        }
        code.labels.push(located(
            Label {
                name,
                function,
                marked: address == entry,
                ..Label::default()
            },
            &places[first..=last],
        ));
    }
    mark_loops(&mut code);
    code
}

fn exit(flow: &ControlFlow, at: u32, node: &Node) -> Exit {
    let mut targets = node.targets.clone();
    if node.is_open {
        targets.extend(&flow.pointed_to);
        targets.sort_unstable();
        targets.dedup();
    }
    match (node.instruction.flow, &targets[..]) {
        (Flow::Next, _) if flow.after(at).is_some() => Exit::Next,
        (Flow::Next | Flow::Halt, _) => Exit::Halt,
        (Flow::Jump(_), &[target]) if node.instruction.conditional => Exit::Branch(target),
        (Flow::Jump(_) | Flow::IndirectJump, _) => Exit::Jump(targets),
        (Flow::Call(_) | Flow::IndirectCall, _) => Exit::Call(targets),
        (Flow::Return | Flow::InterruptReturn, _) => Exit::Return,
    }
}

/// A routine that is called to carry out a `switch` does not come back. So the call is a jump, and the
/// routine's return is a jump to the cases of all its callers.
fn inline_switches(flow: &ControlFlow, code: &mut Code) {
    let mut cases: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
    for (at, node) in flow
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| !node.cases.is_empty())
    {
        code.instructions[at].exit = Exit::Jump(node.targets.clone());
        for end in node
            .targets
            .iter()
            .flat_map(|&routine| code.returns_of(routine))
        {
            cases.entry(end).or_default().extend(&node.cases);
        }
    }
    for (end, cases) in cases {
        code.instructions[end as usize].exit = Exit::Jump(cases.into_iter().collect());
    }
}

/// By their addresses. No two are the same, though static functions of two files may be.
fn function_names(binary: &Binary, flow: &ControlFlow) -> BTreeMap<u32, String> {
    let symbols = &binary.symbols.functions;
    if symbols.is_empty() {
        let entries = flow
            .functions
            .iter()
            .map(|&at| flow.nodes[at as usize].instruction.address);
        return entries
            .map(|address| (address, format!("sub_{address:x}")))
            .collect();
    }
    let mut uses: HashMap<&str, usize> = HashMap::new();
    symbols
        .values()
        .for_each(|name| *uses.entry(name).or_default() += 1);
    let name = |(&address, name): (&u32, &String)| {
        let plain = name.trim().replace(char::is_control, "?");
        (
            address,
            if uses[&**name] > 1 {
                format!("{plain}@{address:x}")
            } else {
                plain
            },
        )
    };
    symbols.iter().map(name).collect()
}

/// An optimised block mixes code of several functions. It gets the lines of the one that has most of it.
fn located(label: Label, places: &[Option<Place>]) -> Label {
    let mut lines: BTreeMap<(&Option<String>, &String), Vec<u32>> = BTreeMap::new();
    for place in places.iter().flatten() {
        lines
            .entry((&place.function, &place.file))
            .or_default()
            .push(place.line);
    }
    let Some(((function, file), mut lines)) =
        lines.into_iter().max_by_key(|(_, lines)| lines.len())
    else {
        return label;
    };
    lines.sort_unstable();
    lines.dedup();
    // The compiler's copies of a function are named as in `parse.constprop.0`.
    let inlined = function
        .clone()
        .filter(|name| Some(&**name) != label.function.split(['.', '@']).next());
    Label {
        file: file.clone(),
        lines,
        inlined: inlined.unwrap_or_default(),
        ..label
    }
}

/// An acyclic path begins at each loop's head and after each call, as it does at a function's entry.
fn mark_loops(code: &mut Code) {
    for (at, own) in (0..)
        .zip(&code.instructions)
        .filter(|(_, own)| own.label.is_some())
    {
        let heads = match own.exit {
            Exit::Call(_) => code.after(at).into_iter().collect(),
            _ => own
                .targets()
                .iter()
                .copied()
                .filter(|&target| target <= at)
                .collect::<Vec<_>>(),
        };
        for label in heads
            .into_iter()
            .filter_map(|head| code.instructions[head as usize].label)
        {
            code.labels[label as usize].marked = true;
        }
    }
}
