//! The code that a marker path passes, in the terms in which a test's coverage is counted.

use lodestone_ir::{Body, Departure, FunctionId, Operation, Point, Stretch, Terminator};

/// `None` if the points are not those of this body.
pub fn stretches_of(function: FunctionId, body: &Body, points: &[Point]) -> Option<Vec<Stretch>> {
    // The position of the first instruction after a point.
    let after = |point: Point| {
        let mut instructions = body.blocks.get(point.block())?.instructions.iter();
        let position = match point {
            Point::Enter(_) => 0,
            Point::Return(_) => instructions.len() + 1,
            Point::AfterCall(_, site) => {
                1 + instructions.position(|instruction| {
                    matches!(&instruction.operation, Operation::Call(call) if call.site == Some(site))
                })?
            }
        };
        Some(position as u32)
    };
    let stretch = |from: Point, last: Option<u32>, departure| {
        let (first, block) = (after(from)?, from.block());
        let terminator = body.blocks[block].instructions.len() as u32;
        let last = last.unwrap_or(terminator);
        (first <= last && last <= terminator).then_some(Stretch {
            function,
            block,
            first,
            last,
            depth: 1,
            departure,
        })
    };
    let mut stretches = Vec::new();
    for pair in points.windows(2) {
        stretches.push(match pair[1] {
            Point::Enter(target) => stretch(pair[0], None, Departure::Jump(target))?,
            Point::AfterCall(..) => stretch(pair[0], Some(after(pair[1])? - 1), Departure::Call)?,
            Point::Return(_) => stretch(pair[0], None, Departure::Return)?,
        });
    }
    // No marker follows a call that never returns, so the way to it goes with the path before.
    let end = *points.last()?;
    let block = body.blocks.get(end.block())?;
    let mut later_markers = block.returning_calls().into_iter();
    if matches!(block.terminator, Terminator::Unreachable)
        && !later_markers.any(|site| Point::AfterCall(end.block(), site) > end)
    {
        stretches.push(stretch(end, None, Departure::End)?);
    }
    Some(stretches)
}
