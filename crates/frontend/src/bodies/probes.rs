//! Puts a probe at every point of a marker path, and writes `ir::Splitter` out as a table for it.
//!
//! Each call of a function has a cursor. A probe is `cursor = probe(cursor, row)`, where the row of
//! `__lodestone_case_steps` holds a count, the cursor to take when no step fits, and that many steps.
//! A step is the cursor before, the cursor after, and the number of the path that ends, plus one.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;
use lodestone_ir::{Cursor, Point, Splitter};
use rustc_hash::FxHashMap;

use super::{Original, Rewriter};
use crate::error::{Error, Result};
use crate::input::library::{demote, start};
use crate::llvm::{Block, Linkage, Opcode, Value};

fn rows(paths: &[(u32, Vec<Point>)]) -> BTreeMap<Point, Vec<u32>> {
    let splitter = Splitter::new(paths.iter().map(|(number, points)| (*number, &points[..])));
    let mut numbers = FxHashMap::from_iter([(Cursor::default(), 0)]);
    let mut step = |cursor: &mut Cursor, point| {
        let before = numbers[cursor];
        let ended = splitter.pass(cursor, point).map_or(0, |path| path + 1);
        let fresh = numbers.len() as u32;
        [before, *numbers.entry(*cursor).or_insert(fresh), ended]
    };
    let mut steps = BTreeMap::<Point, BTreeSet<[u32; 3]>>::new();
    for (_, points) in paths {
        let mut cursor = Cursor::default();
        for &point in points {
            let taken = step(&mut cursor, point);
            steps.entry(point).or_default().insert(taken);
        }
    }
    let row = |(point, steps): (Point, BTreeSet<[u32; 3]>)| {
        let [_, otherwise, _] = step(&mut Cursor::default(), point);
        let head = [steps.len() as u32, otherwise];
        (
            point,
            head.into_iter()
                .chain(steps.into_iter().flatten())
                .collect(),
        )
    };
    steps.into_iter().map(row).collect()
}

impl Rewriter {
    /// `blocks` are the function's own, without a new entry.
    pub(super) fn add_probes(
        &mut self,
        original: &Original,
        blocks: &[Block],
        paths: &[(u32, Vec<Point>)],
        table: &mut Vec<u32>,
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (builder, entry) = (self.builder, original.function.entry_block());
        builder.precede(entry.first());
        let cursor = builder.allocate(self.int);
        // Returns first: the other probes go in front of whatever is in their place.
        let mut rows: Vec<_> = rows(paths).into_iter().collect();
        rows.sort_by_key(|(point, _)| !matches!(point, Point::Return(_)));
        for (point, row) in rows {
            let index = point.block().index();
            let place = blocks.get(index).and_then(|&block| match point {
                Point::Enter(_) => Some(start(block)),
                Point::AfterCall(_, site) => {
                    let &call = original.sites[index].get(site as usize)?;
                    call.next_instruction()
                        .or_else(|| Some(self.split_normal_edge(call)))
                }
                Point::Return(_) => Some(block.terminator()).filter(|t| t.opcode() == Opcode::Ret),
            });
            builder.precede(place.ok_or_else(|| {
                let name = &original.name;
                Error::Input(format!(
                    "the markers of `{name}` do not fit the program's code"
                ))
            })?);
            let arguments = [builder.load(self.int, cursor), self.number(table.len())];
            builder.store(self.call("probe", Some(self.int), &arguments), cursor);
            table.extend(row);
        }
        builder.precede(start(entry));
        builder.store(self.int.zero(), cursor);
        Ok(())
    }

    /// Gives an instruction that runs when an `invoke` has returned, and only then.
    fn split_normal_edge(&self, invoke: Value) -> Value {
        let (function, next) = (invoke.block().function(), invoke.successor(0));
        // A phi would go on naming the old block.
        if next.first().opcode() == Opcode::Phi {
            demote(self.builder, function);
        }
        let between = self.context.append_block(function);
        invoke.set_successor(0, between);
        self.builder.move_to_end(between);
        self.builder.set_location(invoke.location());
        self.builder.jump_to(next)
    }

    pub(super) fn add_steps(&self, table: &[u32]) {
        let bytes: Vec<u8> = table.iter().flat_map(|word| word.to_le_bytes()).collect();
        let contents = self.context.constant_bytes(&bytes);
        let steps = (self.module).add_data("__lodestone_case_steps", contents, Linkage::EXTERNAL);
        steps.set_alignment(4);
        steps.set_read_only(1);
    }
}
