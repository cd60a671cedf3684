//! Prepares the user's bitcode for the traced device.
//!
//! No block is added, removed or reordered, so the blocks stay those of the lowered program. The
//! source's debug information gives way to one that speaks of them: a block is a line, a call's
//! site is its column less one, and a stack slot is a variable declared at its number plus one.

use cranelift_entity::EntityRef;
use lodestone_ir::Point;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::isolate::with_llvm;
use crate::llvm::{Block, Builder, Describer, Linkage, Module, Opcode, Value};
use crate::lower::promotable;
use crate::toolchain::Toolchain;

#[derive(Default)]
pub struct FirmwarePlan<'a> {
    /// The name that the object file goes by in a symbol table.
    pub source_name: &'a str,
    /// The definitions that other objects may use.
    pub exported: &'a [&'a str],
    /// Whether to add the debug information.
    pub described: bool,
    /// For a function's symbol, the assembly to put at each point.
    pub probes: FxHashMap<String, Vec<(Point, String)>>,
}

#[derive(Serialize, Deserialize)]
pub struct FirmwareModule {
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    /// Every function that is defined or declared.
    pub functions: Vec<FirmwareFunction>,
    /// The symbols and sizes of the variables that are only declared.
    pub external_variables: Vec<(String, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FirmwareFunction {
    pub symbol: String,
    /// One for each block, in order.
    pub lines: std::ops::Range<u32>,
    pub signed_result: bool,
    /// For each scalar among the parameters, whether it is widened with its sign.
    pub signed_parameters: Vec<bool>,
}

pub fn prepare_firmware(
    toolchain: &Toolchain,
    bitcode: &[u8],
    plan: &FirmwarePlan,
) -> Result<FirmwareModule> {
    let toolchain = toolchain.for_bitcode(bitcode)?;
    with_llvm(&toolchain, |context| {
        let module = context.parse("the program", bitcode)?;
        module.strip_descriptions();
        module.rename_source(plan.source_name);
        let builder = context.builder();
        let describer = plan
            .described
            .then(|| Describer::new(module, plan.source_name));
        let mut functions = Vec::new();
        let mut line = 1;
        for function in module.functions().collect::<Vec<_>>() {
            let lines = line..line + function.blocks().count() as u32;
            line = lines.end;
            if !function.is_declaration() {
                let probes = plan.probes.get(&function.name());
                let calls: Vec<_> = function.blocks().map(call_sites).collect();
                add_probes(
                    module,
                    builder,
                    function,
                    &calls,
                    probes.map_or(&[], Vec::as_slice),
                );
                keep_blocks_apart(module, builder, function);
                if let Some(describer) = &describer {
                    describe(describer, function, &calls, lines.start);
                }
            }
            functions.push(signature(function, lines));
        }
        if let Some(describer) = describer {
            describer.finish();
        }
        let external_variables = settle_symbols(module, plan.exported);
        let broken =
            |cause| Error::Internal(format!("the code for the firmware is broken: {cause}"));
        // The device has one thread, and no atomic instructions.
        let passes = match toolchain.version() {
            ..19 => c"function(loweratomic,mem2reg)",
            _ => c"function(lower-atomic,mem2reg)",
        };
        module.run_passes(passes)?;
        module.verify().map_err(broken)?;
        Ok(FirmwareModule {
            bitcode: module.to_bitcode(),
            functions,
            external_variables,
        })
    })
}

fn signature(function: Value, lines: std::ops::Range<u32>) -> FirmwareFunction {
    let parameters = (1..).zip(function.parameters());
    let signs = parameters.flat_map(|(index, parameter)| {
        std::iter::repeat_n(
            function.extends_sign(index),
            parameter.ty().length() as usize,
        )
    });
    FirmwareFunction {
        symbol: function.name(),
        lines,
        signed_result: function.extends_sign(0),
        signed_parameters: signs.collect(),
    }
}

/// In the order of `Call::site`.
fn call_sites(block: Block) -> Vec<Value> {
    block
        .instructions()
        .filter(|call| call.is_call_site())
        .collect()
}

fn add_probes(
    module: Module,
    builder: Builder,
    function: Value,
    calls: &[Vec<Value>],
    probes: &[(Point, String)],
) {
    let blocks: Vec<Block> = function.blocks().collect();
    for (point, code) in probes {
        let index = point.block().index();
        let place = match *point {
            Point::Enter(_) => Some(first_work(blocks[index])),
            Point::AfterCall(_, site) => calls[index][site as usize].next_instruction(),
            Point::Return(_) => Some(blocks[index].terminator()),
        };
        builder.move_before(place.expect("a block ends with a terminator"));
        builder.assembly(module, code);
    }
}

/// Sees to it that each block ends in a jump, a return or a trap of its own. LLVM's unoptimising
/// back end does that for every terminator but these.
fn keep_blocks_apart(module: Module, builder: Builder, function: Value) {
    // After a `longjmp`, variables must have their latest values, which only memory keeps.
    let returns_twice = |call: Value| call.is_call_site() && call.has_attribute("returns_twice");
    if !function.instructions().any(returns_twice) {
        function.remove_attribute("optnone");
    }
    function.set_option(c"disable-tail-calls", c"true");
    function.set_option(c"frame-pointer", c"none");
    for end in function.blocks().map(Block::terminator).collect::<Vec<_>>() {
        builder.move_before(end);
        if end.opcode() == Opcode::Unreachable {
            builder.assembly(module, "unimp");
        } else if end.opcode() == Opcode::Switch && end.successor_count() == 1 {
            builder.jump_to(end.successor(0));
            end.erase();
        }
    }
}

fn describe(describer: &Describer, function: Value, calls: &[Vec<Value>], first_line: u32) {
    let context = function.ty().context();
    let scope = describer.function(function, first_line);
    for ((line, block), calls) in (first_line..).zip(function.blocks()).zip(calls) {
        // A phi's copies are made in other blocks.
        for instruction in block.instructions().filter(|i| i.opcode() != Opcode::Phi) {
            instruction.set_location(Some(context.location(line, 0, scope, None)));
        }
        for (column, call) in (1..).zip(calls) {
            call.set_location(Some(context.location(line, column, scope, None)));
        }
    }
    let slots: Vec<Value> = function
        .instructions()
        .filter(|i| i.opcode() == Opcode::Alloca)
        .collect();
    let promoted: FxHashSet<Value> = match function.has_attribute("optnone") {
        true => FxHashSet::default(),
        false => promotable(function).into_iter().collect(),
    };
    let mut live = live_slots(function, &promoted);
    let (builder, location) = (
        context.builder(),
        context.location(first_line, 0, scope, None),
    );
    for (line, slot) in (1..).zip(slots) {
        let variable = describer.variable(slot, line, location);
        // The back end forgets a narrow value where it is made, but knows its register in other
        // blocks. Promotion takes these loads away again.
        for block in live.remove(&slot).unwrap_or_default() {
            let first = first_work(block);
            builder.move_before(first);
            describer.value(
                builder.load(slot.allocated_type(), slot),
                variable,
                location,
                first,
            );
        }
    }
}

/// For each of the slots, the blocks after the entry in which it may be read before it is written.
fn live_slots(function: Value, slots: &FxHashSet<Value>) -> FxHashMap<Value, Vec<Block>> {
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let (mut touched, mut waiting) = (FxHashSet::default(), Vec::new());
    for block in function.blocks() {
        for access in block.instructions() {
            let (slot, reads) = match access.opcode() {
                Opcode::Load => (access.operand(0), true),
                Opcode::Store => (access.operand(1), false),
                _ => continue,
            };
            if slots.contains(&slot) && touched.insert((slot, block)) && reads {
                waiting.push((slot, block));
            }
        }
        let end = block.terminator();
        for index in 0..end.successor_count() {
            predecessors
                .entry(end.successor(index))
                .or_default()
                .push(block);
        }
    }
    let mut live = FxHashMap::<Value, Vec<Block>>::default();
    while let Some((slot, block)) = waiting.pop() {
        if let Some(earlier) = predecessors.get(&block) {
            live.entry(slot).or_default().push(block);
            let earlier = earlier.iter().map(|&block| (slot, block));
            waiting.extend(earlier.filter(|&place| touched.insert(place)));
        }
    }
    live
}

fn first_work(block: Block) -> Value {
    let is_work = |i: &Value| !matches!(i.opcode(), Opcode::Phi | Opcode::Alloca);
    (block.instructions().find(is_work)).expect("a block ends with a terminator")
}

/// Hides the user's names from the C library, which goes on calling its own functions. Gives the
/// variables that are left to others.
fn settle_symbols(module: Module, exported: &[&str]) -> Vec<(String, u64)> {
    for symbol in module.symbols() {
        let is_foreign = symbol.is_declaration()
            || [Linkage::APPENDING, Linkage::AVAILABLE_EXTERNALLY].contains(&symbol.linkage());
        if !is_foreign && !exported.contains(&&*symbol.name()) {
            symbol.make_local();
        }
    }
    module.variables().for_each(Value::share_between_threads);
    module.bypass_thread_lookups(|_| true);
    let size = |ty: crate::llvm::Ty| {
        if ty.is_sized() {
            module.layout().size_of(ty)
        } else {
            0
        }
    };
    let declared = module
        .variables()
        .filter(|variable| variable.is_declaration());
    declared
        .map(|variable| (variable.name(), size(variable.value_type())))
        .collect()
}
