//! The three properties of marker paths, on seeded control-flow graphs and walks through them.

use std::collections::HashSet;

use cranelift_entity::{EntityRef, PrimaryMap};
use fastrand::Rng;
use lodestone_ir::{
    Block, BlockId, Body, Call, Constant, Cursor, Edge, Instruction, Operand, Operation, Point,
    Reg, Splitter, Terminator,
};

fn edge(target: usize) -> Edge {
    Edge {
        target: BlockId::new(target),
        moves: Vec::new(),
    }
}

fn branch(then: usize, otherwise: usize) -> Terminator {
    Terminator::Branch {
        condition: Operand::Reg(Reg::new(0)),
        then: edge(then),
        otherwise: edge(otherwise),
    }
}

fn block(calls: u32, terminator: Terminator) -> Block {
    let call = |site| Instruction {
        operation: Operation::Call(Box::new(Call {
            callee: Operand::Constant(Constant::Bits(0)),
            arguments: Vec::new(),
            results: Vec::new(),
            site: Some(site),
            is_variadic: false,
        })),
        location: None,
    };
    Block {
        instructions: (0..calls).map(call).collect(),
        terminator,
        terminator_location: None,
        original_length: 5,
        labelled: false,
    }
}

fn body(blocks: impl Iterator<Item = Block>) -> Body {
    Body {
        parameters: Vec::new(),
        variadic: false,
        stack_bytes: 0,
        registers: PrimaryMap::new(),
        variables: Vec::new(),
        blocks: blocks.collect(),
    }
}

/// Any graph, irreducible ones included, but mostly with edges that go a little way forwards.
fn random_body(random: &mut Rng) -> Body {
    let count = random.usize(2..60);
    body((0..count).map(|index| {
        let (kind, calls) = (random.u8(..20), random.u32(..12).saturating_sub(9));
        let mut target = || match random.u8(..8) {
            0 => random.usize(1..count),
            _ => (index + random.usize(1..4)).min(count - 1),
        };
        let terminator = match kind {
            _ if index + 1 == count => Terminator::Return(Vec::new()),
            0 => Terminator::Unreachable,
            1..=2 => Terminator::Switch {
                value: Operand::Reg(Reg::new(0)),
                width: 8,
                cases: Vec::new(),
                edges: (0..6).map(|_| edge(target())).collect(),
            },
            3..=7 => Terminator::Jump(edge(target())),
            _ => branch(target(), target()),
        };
        Block {
            labelled: random.u8(..30) == 0,
            ..block(calls, terminator)
        }
    }))
}

/// The points of one call, and whether it came to an end.
fn random_trace(body: &Body, random: &mut Rng) -> (Vec<Point>, bool) {
    let (mut trace, mut id) = (Vec::new(), BlockId::new(0));
    while trace.len() < 300 {
        let block = &body.blocks[id];
        let is_dead_end = matches!(block.terminator, Terminator::Unreachable);
        let returning = (block.instructions.len() as u32).saturating_sub(is_dead_end.into());
        trace.push(Point::Enter(id));
        trace.extend((0..returning).map(|site| Point::AfterCall(id, site)));
        match random.choice(block.terminator.edges().collect::<Vec<_>>()) {
            Some(edge) => id = edge.target,
            None => {
                trace.extend((!is_dead_end).then_some(Point::Return(id)));
                return (trace, true);
            }
        }
    }
    (trace, false)
}

#[test]
fn every_trace_splits_into_the_enumerated_paths() {
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let body = random_body(&mut random);
        let paths = body.marker_paths();
        assert_eq!(paths.iter().collect::<HashSet<_>>().len(), paths.len());
        for path in &paths {
            assert_eq!(
                path[1..].iter().collect::<HashSet<_>>().len(),
                path.len() - 1,
                "a cycle"
            );
        }
        let splitter = Splitter::new((0..).zip(paths.iter().map(Vec::as_slice)));
        for _ in 0..20 {
            let ((trace, has_ended), mut cursor) =
                (random_trace(&body, &mut random), Cursor::default());
            let mut joined = vec![trace[0]];
            for path in trace
                .iter()
                .filter_map(|&point| splitter.pass(&mut cursor, point))
            {
                let path = &paths[path as usize];
                assert_eq!(joined.last(), path.first());
                joined.extend(&path[1..]);
            }
            let rest = trace
                .strip_prefix(&joined[..])
                .expect("the paths are the trace");
            assert!(rest.len() < body.blocks.len() && (rest.is_empty() || !has_ended));
        }
    }
}

#[test]
fn a_chain_of_ifs_has_few_paths() {
    let ifs = (0..30).flat_map(|n| {
        [
            branch(2 * n + 1, 2 * n + 2),
            Terminator::Jump(edge(2 * n + 2)),
        ]
    });
    let chain = body(
        ifs.chain([Terminator::Return(Vec::new())])
            .map(|end| block(0, end)),
    );
    assert_eq!(chain.marker_paths().len(), 60);
}

#[test]
fn a_long_stretch_is_split() {
    let jumps = (1..200).map(|next| Terminator::Jump(edge(next)));
    let line = body(
        jumps
            .chain([Terminator::Return(Vec::new())])
            .map(|end| block(0, end)),
    );
    assert!(line.marker_paths().iter().all(|path| path.len() < 30));
}
