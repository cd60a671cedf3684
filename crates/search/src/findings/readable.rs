//! Steers a test's inputs towards small numbers and printable text.
//!
//! It only adds constraints that the path allows, so the test still takes its path. Its work is
//! bounded, and counted in steps, so a run can still be repeated.

use lodestone_ir::{SourceTypes, TypeId, TypeKind};
use lodestone_solver::{Comparison, Path, Term};

use lodestone_exec::state::{Input, InputBytes};
use lodestone_exec::value::{mask, sign_extend};
use lodestone_exec::{Machine, State};

/// In about nanoseconds. People read the tests of bugs far more often than the others.
const WORK_FOR_A_BUG: u64 = 80_000_000;
const WORK_FOR_A_TEST: u64 = 1_000_000;

/// Only the start of a larger input is looked at.
const MAX_BYTES: u64 = 4096;

/// The values that a field should have, best first. Each range is signed and inclusive.
type Wishes = &'static [(i64, i64)];

const TEXT: Wishes = &[(0x61, 0x7a), (0x20, 0x7e), (0, 0x7f)];
const BOOLEAN: Wishes = &[(0, 1)];
const NUMBER: Wishes = &[
    (0, 9),
    (-9, 127),
    (-128, 1023),
    (-0x8000, 0xffff),
    (-0x8000_0000, 0xffff_ffff),
];

struct Field {
    offset: u32,
    length: u32,
    wishes: Wishes,
}

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readability {
    AsTheyAre,
    OfATest,
    OfABug,
}

impl Readability {
    pub(super) fn improve<'p>(self, machine: &mut Machine<'p>, state: &State<'p>, path: &mut Path) {
        let work = match self {
            Readability::AsTheyAre => return,
            Readability::OfATest => WORK_FOR_A_TEST,
            Readability::OfABug => WORK_FOR_A_BUG,
        };
        let mut fields = Vec::new();
        for (ordinal, input) in (0..).zip(state.history().inputs.iter()) {
            if let InputBytes::Symbolic { capacity, .. } = input.bytes {
                let array = machine.terms.input(ordinal, capacity);
                let found = fields_of(&machine.image.program.types, input, capacity.into());
                fields.extend(found.into_iter().map(|field| (array, field)));
            }
        }
        let outer_limit = machine.solver.tighten_work_limit(work);
        // Mending one field can spoil another that was only zero by chance, so go round again.
        for _ in 0..3 {
            let before = fields.len();
            fields.retain(|(array, field)| {
                // One hard field must leave some work for the others.
                let limit = machine.solver.tighten_work_limit(work / 3);
                let is_mended =
                    machine.solver.is_over_work_limit() || mend(machine, path, *array, field);
                machine.solver.restore_work_limit(limit);
                !is_mended
            });
            if fields.len() == before {
                break;
            }
        }
        machine.solver.restore_work_limit(outer_limit);
    }
}

/// Says whether the field needed mending. If so, it is now as good as it will get.
fn mend(machine: &mut Machine, path: &mut Path, array: Term, field: &Field) -> bool {
    let width = 8 * field.length;
    let index = machine.terms.constant(32, field.offset.into());
    let word = machine.terms.read(array, index, field.length);
    let value = machine.solver.evaluate(&mut machine.terms, path, word);
    let value = sign_extend(machine.terms.as_u64(value).unwrap_or_default(), width);
    let meets = |&(low, high): &(i64, i64)| (low..=high).contains(&value);
    if value == 0 || meets(&field.wishes[0]) {
        return false;
    }
    for wish @ &(low, high) in field.wishes {
        if (high - low) as u64 >= mask(width) {
            break;
        }
        let low_end = machine.terms.constant(width, low as u64 & mask(width));
        let distance = machine.terms.sub(word, low_end);
        let span = machine.terms.constant(width, (high - low) as u64);
        let is_inside = machine.terms.compare(Comparison::Ule, distance, span);
        if machine
            .solver
            .try_assume(&mut machine.terms, path, is_inside)
            || meets(wish)
        {
            break;
        }
    }
    true
}

fn fields_of(types: &SourceTypes, input: &Input, size: u64) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut add = |offset: u64, length: u64, wishes| {
        if offset + length <= size.min(MAX_BYTES) && (1..=8).contains(&length) {
            fields.push(Field {
                offset: offset as u32,
                length: length as u32,
                wishes,
            });
        }
    };
    let name = &*input.name;
    let is_stream = name == "stdin"
        || name.ends_with("data")
        || (name.strip_prefix("arg")).is_some_and(|number| number.parse::<u32>().is_ok());
    match input.ty {
        Some(ty) => add_elements(types, Some(ty), 0, size, &mut add),
        None if name.ends_with("_stat") || name.ends_with("float") || name.ends_with("double") => {}
        None if !is_stream && matches!(size, 2 | 4 | 8) => add(0, size, NUMBER),
        None => (0..size.min(MAX_BYTES)).for_each(|offset| add(offset, 1, TEXT)),
    }
    fields
}

/// Adds the scalars of as many values of the type as `size` bytes hold.
fn add_elements(
    types: &SourceTypes,
    ty: Option<TypeId>,
    start: u64,
    size: u64,
    add: &mut dyn FnMut(u64, u64, Wishes),
) {
    let Some(ty) = types.resolve(ty).map(|ty| &types[ty]) else {
        return;
    };
    let offsets = (0..size.checked_div(ty.size).unwrap_or(0)).map(|index| start + index * ty.size);
    for offset in offsets.take_while(|&offset| offset < MAX_BYTES) {
        match &ty.kind {
            TypeKind::Bool => add(offset, ty.size, BOOLEAN),
            TypeKind::Character { .. } => add(offset, ty.size, TEXT),
            TypeKind::Integer { .. } | TypeKind::Enum { .. } => add(offset, ty.size, NUMBER),
            TypeKind::Array { element, .. } => add_elements(types, *element, offset, ty.size, add),
            TypeKind::Struct(members) => {
                for member in members.iter().filter(|member| member.bits.is_none()) {
                    let size = types.resolve(member.ty).map_or(0, |ty| types[ty].size);
                    add_elements(types, member.ty, offset + member.bit_offset / 8, size, add);
                }
            }
            _ => {}
        }
    }
}
