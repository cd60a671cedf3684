//! The *hot* values, which later queries will be about. A choice between two of them would make all those
//! queries dearer, so paths join only where they agree on them. The others, such as counts, become choices.
//!
//! The term is from Kuznetsov, Kinder, Bucur and Candea, "Efficient State Merging in Symbolic Execution" (2012).

use cranelift_entity::SecondaryMap;
use lodestone_exec::Image;
use lodestone_exec::value::Value;
use lodestone_ir::{Block, BlockId, Body, Loop, Operand, Operation, Reg, Terminator, Type};

use super::{Area, Effects};

type Registers = SecondaryMap<Reg, bool>;

pub struct Hot {
    pub registers: Registers,
    /// Those of them that lead to an address.
    pub positions: Registers,
    /// Whether a word in memory may be hot too.
    pub has_words: bool,
}

impl Hot {
    /// Only the loop's own work counts. What it leaves behind is merged at its exits anyway.
    pub(super) fn in_loop(image: &Image, body: &Body, area: &Area) -> Hot {
        let blocks = || area.blocks().map(|id| (id, &body.blocks[id]));
        let mut hot = Hot::new(blocks(), |_| true, false);
        let is_hot_word = |operation: &Operation| {
            matches!(*operation, Operation::Load { dst, .. }
                if hot.registers[dst] && body.registers[dst].ty.bits(&image.program.target) > 8)
        };
        let mut instructions = blocks().flat_map(|(_, block)| &block.instructions);
        hot.has_words = instructions.any(|instruction| is_hot_word(&instruction.operation))
            || Effects::of_calls(image, blocks().map(|(_, block)| block))
                .is_none_or(|effects| effects.loads_words);
        hot
    }

    /// A branch outside every loop asks one query, which is too few to count. A word that leaves the
    /// function may be used for anything.
    pub(super) fn in_function(body: &Body, loops: &[Loop]) -> Hot {
        let is_repeated = |block| loops.iter().any(|found| found.contains(block));
        Hot::new(body.blocks.iter(), is_repeated, true)
    }

    /// A choice between objects would make every later use of the pointer fork.
    pub fn allows_choice(&self, reg: Reg, values: [Value; 2]) -> bool {
        !self.registers[reg] && values[0].origin() == values[1].origin()
    }

    fn new<'a>(
        blocks: impl Iterator<Item = (BlockId, &'a Block)>,
        is_repeated: impl Fn(BlockId) -> bool,
        counts_stores: bool,
    ) -> Hot {
        let mut sources: SecondaryMap<Reg, Vec<Reg>> = SecondaryMap::new();
        let (mut addresses, mut others) = (Vec::new(), Vec::new());
        for (id, block) in blocks {
            for operation in block.instructions.iter().map(|it| &it.operation) {
                match operation {
                    Operation::Load { address, .. } => addresses.extend(address.reg()),
                    Operation::Store {
                        address, value, ty, ..
                    } => {
                        addresses.extend(address.reg());
                        others.extend(value.reg().filter(|_| counts_stores && *ty != Type::Int(8)));
                    }
                    Operation::Call(_)
                    | Operation::Allocate { .. }
                    | Operation::CopyMemory { .. }
                    | Operation::FillMemory { .. } => {
                        operation.for_each_operand(|operand| others.extend(operand.reg()))
                    }
                    _ => operation.for_each_operand(|operand| {
                        for &dst in operation.destinations() {
                            sources[dst].extend(operand.reg());
                        }
                    }),
                }
            }
            for (dst, source) in block.terminator.edges().flat_map(|edge| &edge.moves) {
                sources[*dst].extend(source.reg());
            }
            if is_repeated(id) || matches!(block.terminator, Terminator::Return(_)) {
                others.extend(block.terminator.operands().iter().filter_map(Operand::reg));
            }
        }
        let reach = |mut pending: Vec<Reg>| {
            let mut reached = Registers::new();
            while let Some(reg) = pending.pop() {
                if !std::mem::replace(&mut reached[reg], true) {
                    pending.extend(&sources[reg]);
                }
            }
            reached
        };
        others.extend(&addresses);
        Hot {
            registers: reach(others),
            positions: reach(addresses),
            has_words: true,
        }
    }
}
