//! Lowers `invoke`, `landingpad` and `resume`.
//!
//! Which handler an exception meets is decided by the language's own *personality* function, as it is
//! natively. So each landing pad gets a table in the format that those read, the Itanium ABI's LSDA.
//! `runtime/src/start/unwind.c` calls them, and describes the table's head.

use cranelift_entity::PrimaryMap;
use lodestone_ir::{Constant, Global, Initialiser, Owner, Relocation, Symbol, Terminator, Type};
use rustc_hash::FxHashSet;

use super::emit::Scalar;
use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::{Block, Opcode, TypeKind, Value};
use crate::unit::{Contents, Definition, Kind, Linkage, symbol_of};

/// Encodings of DWARF's.
const OMITTED: u8 = 0xff;
const POINTER: u8 = 0;
const LEB128: u8 = 1;

/// A number in LEB128, signed or not. A fixed length keeps the offsets simple.
fn number(value: i32) -> [u8; 4] {
    [0, 7, 14, 21].map(|shift| (value >> shift) as u8 & 0x7f | u8::from(shift < 21) << 7)
}

/// What the tables of one function's landing pads share.
#[derive(Default)]
pub struct CaughtTypes(Vec<Option<Symbol>>);

/// All that goes into a table.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Table {
    personality: Symbol,
    catches: bool,
    terminates: bool,
    /// One for each clause: a type's number, the negated position of a list in `lists`, or zero to clean up.
    actions: Vec<i32>,
    /// `None` stands for every type.
    types: Vec<Option<Symbol>>,
    /// The numbers of the types in each `throw(...)`, and a zero after each of those.
    lists: Vec<i32>,
}

impl Table {
    fn lay_out(&self, word: usize) -> Initialiser {
        let mut bytes = vec![0; word];
        bytes.extend([self.catches, self.terminates].map(u8::from));
        bytes.extend([OMITTED, POINTER, 0, 0, 0, 0]);
        let after_distance = bytes.len();
        // One call site, which covers the first two bytes of code and lands at the second.
        bytes.extend([LEB128, 4, 0, 2, 1, (!self.actions.is_empty()).into()]);
        for (position, &action) in (1..).zip(&self.actions) {
            bytes.extend(number(action));
            bytes.push((position < self.actions.len()).into());
        }
        // The types are counted backwards from their end, and the lists forwards from there.
        let end = bytes.len().next_multiple_of(word) + word * self.types.len();
        bytes.resize(end, 0);
        bytes[after_distance - 4..after_distance]
            .copy_from_slice(&number((end - after_distance) as i32));
        bytes.extend(self.lists.iter().flat_map(|&entry| number(entry)));
        let types = (1..)
            .zip(&self.types)
            .filter_map(|(n, &ty)| Some((end - n * word, ty?)));
        let pointers = types.chain([(0, self.personality)]);
        let relocation = |(offset, symbol)| Relocation {
            offset: offset as u64,
            symbol,
            addend: 0,
        };
        Initialiser {
            bytes,
            relocations: pointers.map(relocation).collect(),
        }
    }
}

/// Clang has a pad catch everything where the source allows no exception.
fn only_terminates(pad: Block) -> bool {
    let (mut seen, mut waiting, mut terminates) = (FxHashSet::default(), vec![pad], false);
    while let Some(block) = waiting.pop() {
        let calls = Vec::from_iter(block.instructions().filter_map(Value::called_name));
        let end = block.terminator();
        if calls.iter().any(|name| name == "__cxa_begin_catch") || end.opcode() == Opcode::Ret {
            return false;
        }
        terminates |= calls.iter().any(|name| name == "__clang_call_terminate");
        let next = (0..end.successor_count()).map(|index| end.successor(index));
        waiting.extend(next.filter(|&it| it.landing_pad().is_none() && seen.insert(it)));
    }
    terminates
}

impl FunctionLowerer<'_> {
    pub fn invoke(&mut self, invoke: Value) -> Lowering<Terminator> {
        let (from, pad) = (invoke.block(), invoke.successor(1));
        let table = self.table(pad)?;
        let result = self.call(invoke)?;
        self.define(invoke, result);
        Ok(Terminator::Invoke {
            catches: table.catches,
            table: self.address_of(table).operand,
            normal: self.edge(from, invoke.successor(0))?,
            landing: self.edge(from, pad)?,
        })
    }

    /// The exception, and the number of the type as which it is caught.
    pub fn landing_pad(&mut self) -> Vec<Scalar> {
        let exception = self.call_runtime("__lodestone_exception", &[], &[Type::Pointer]);
        [
            exception,
            self.call_runtime("__lodestone_selector", &[], &[Type::Int(32)]),
        ]
        .concat()
    }

    pub fn resume(&mut self, resume: Value) -> Lowering<Terminator> {
        let landed = self.scalars(resume.operand(0))?;
        self.call_runtime("_Unwind_Resume", &landed[..1], &[]);
        Ok(Terminator::Unreachable)
    }

    /// Counted from one, in each function.
    pub fn type_number(&mut self, type_info: Value) -> i32 {
        let (symbol, known) = (self.symbol(type_info), &mut self.caught_types.0);
        let position = known
            .iter()
            .position(|&it| it == symbol)
            .unwrap_or_else(|| {
                known.push(symbol);
                known.len() - 1
            });
        position as i32 + 1
    }

    fn symbol(&self, pointer: Value) -> Option<Symbol> {
        match self.module.evaluate(pointer)? {
            Constant::Address { symbol, .. } => Some(symbol),
            _ => None,
        }
    }

    fn table(&mut self, pad: Block) -> Lowering<Table> {
        let (Some(landing), Some(personality)) =
            (pad.landing_pad(), self.symbol(pad.function().personality()))
        else {
            return unsupported("exception handling in the style of Windows");
        };
        let (mut actions, mut lists) = (Vec::new(), Vec::new());
        for clause in landing.operands() {
            if clause.ty().kind() != TypeKind::Array {
                actions.push(self.type_number(clause));
                continue;
            }
            actions.push(-1 - 4 * lists.len() as i32);
            for allowed in (0..clause.ty().length()).filter_map(|index| clause.element(index)) {
                lists.push(self.type_number(allowed));
            }
            lists.push(0);
        }
        let has_handler = actions.iter().any(|&action| action > 0);
        let terminates = has_handler && only_terminates(pad);
        let highest = actions
            .iter()
            .chain(&lists)
            .fold(0, |most, &it| it.max(most));
        actions.extend((landing.is_cleanup() && !actions.is_empty()).then_some(0));
        let types = self.caught_types.0[..highest as usize].to_vec();
        Ok(Table {
            personality,
            catches: has_handler && !terminates,
            terminates,
            actions,
            types,
            lists,
        })
    }

    fn address_of(&mut self, table: Table) -> Scalar {
        let module = &mut *self.module;
        let item = module.tables.get(&table).copied().unwrap_or_else(|| {
            let word = module.pointer_size();
            let initialiser = table.lay_out(word as usize);
            let symbol = format!("lodestone.landing.{}", module.tables.len());
            let global = Global {
                name: String::new(),
                symbol: symbol.clone(),
                exported: false,
                ty: None,
                owner: Owner::Runtime,
                location: None,
                size: initialiser.bytes.len() as u64,
                align: word as u32,
                read_only: true,
                thread_local: false,
                initialiser: Some(initialiser),
            };
            let definition = Definition {
                contents: Contents::Variable(global),
                locations: PrimaryMap::new(),
            };
            let item = module.add_item((symbol, Kind::Variable, Linkage::Local, Some(definition)));
            module.tables.insert(table, item);
            item
        });
        Scalar::constant(
            Constant::Address {
                symbol: symbol_of(item),
                offset: 0,
            },
            Type::Pointer,
        )
    }
}
