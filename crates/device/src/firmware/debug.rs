//! Reads back the debug information that `prepare_firmware` wrote: the block and call site of each
//! address, and where each stack slot is, be it in memory or promoted to a register.

use std::ops::Range;

use gimli::{AttributeValue, EndianSlice, LittleEndian, Operation};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::build::PROGRAM;
use super::image::Elf;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a, 'b> = gimli::UnitRef<'b, Bytes<'a>>;

#[derive(Default)]
pub struct Lines {
    /// An address, with the line and the column that hold from there on.
    rows: Vec<(u32, (u32, u32))>,
    prologue_ends: Vec<u32>,
}

impl Lines {
    pub fn at(&self, address: u32) -> (u32, u32) {
        let after = self.rows.partition_point(|row| row.0 <= address);
        after
            .checked_sub(1)
            .map_or((0, 0), |index| self.rows[index].1)
    }

    /// Where the function at `entry` has made its frame.
    pub fn prologue_end(&self, entry: u32) -> Option<u32> {
        self.prologue_ends
            .get(self.prologue_ends.partition_point(|&end| end < entry))
            .copied()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    Register(usize),
    /// At an offset from a register.
    Memory(usize, i32),
}

/// Where a slot or a word of it is, while the core is at one of the `addresses`.
#[derive(Clone, Debug)]
pub struct Residence {
    pub slot: u32,
    pub addresses: Range<u32>,
    /// The offset of the word, if the slot is not all in one place.
    pub piece: Option<u32>,
    pub home: Home,
}

#[derive(Default)]
pub struct Debug {
    pub lines: Lines,
    /// By the address of the function.
    pub frames: FxHashMap<u32, Vec<Residence>>,
}

impl Debug {
    pub fn read(elf: &Elf) -> gimli::Result<Debug> {
        let dwarf = gimli::Dwarf::load(|id| {
            let section = elf
                .section_by_name(id.name())
                .and_then(|section| section.data().ok());
            gimli::Result::Ok(Bytes::new(section.unwrap_or_default(), LittleEndian))
        })?;
        let mut debug = Debug::default();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            if unit
                .name
                .is_some_and(|name| name.slice() == PROGRAM.as_bytes())
            {
                debug.read_lines(&unit)?;
                debug.read_frames(unit.unit_ref(&dwarf))?;
            }
        }
        Ok(debug)
    }

    fn read_lines(&mut self, unit: &gimli::Unit<Bytes>) -> gimli::Result<()> {
        let Some(mut rows) = unit.line_program.clone().map(|program| program.rows()) else {
            return Ok(());
        };
        while let Some((_, row)) = rows.next_row()? {
            let line = row.line().map_or(0, |line| line.get() as u32);
            let column = match row.column() {
                gimli::ColumnType::LeftEdge => 0,
                gimli::ColumnType::Column(column) => column.get() as u32,
            };
            if !row.end_sequence() {
                self.lines.rows.push((row.address() as u32, (line, column)));
                self.lines
                    .prologue_ends
                    .extend(row.prologue_end().then_some(row.address() as u32));
            }
        }
        self.lines.rows.sort_by_key(|row| row.0);
        self.lines.prologue_ends.sort();
        Ok(())
    }

    fn read_frames(&mut self, unit: Unit) -> gimli::Result<()> {
        let (mut function, mut base) = (0, crate::isa::SP);
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() == gimli::DW_TAG_subprogram {
                if let Some(address) = entry.attr_value(gimli::DW_AT_low_pc) {
                    function = unit.attr_address(address)?.unwrap_or(0) as u32;
                }
                if let Some(AttributeValue::Exprloc(expression)) =
                    entry.attr_value(gimli::DW_AT_frame_base)
                    && let [(_, Home::Register(register))] = homes(unit, expression, base)?[..]
                {
                    base = register;
                }
            }
            let line = entry
                .attr_value(gimli::DW_AT_decl_line)
                .and_then(|line| line.udata_value());
            let (Some(line), Some(location)) = (line, entry.attr_value(gimli::DW_AT_location))
            else {
                continue;
            };
            let mut expressions = Vec::new();
            if let AttributeValue::Exprloc(expression) = location {
                expressions.push((0..u32::MAX, expression));
            } else if let Some(mut list) = unit.attr_locations(location)? {
                while let Some(item) = list.next()? {
                    expressions.push((item.range.begin as u32..item.range.end as u32, item.data));
                }
            }
            for (addresses, expression) in expressions {
                let residences = homes(unit, expression, base)?
                    .into_iter()
                    .map(|(piece, home)| Residence {
                        slot: line as u32 - 1,
                        addresses: addresses.clone(),
                        piece,
                        home,
                    });
                self.frames.entry(function).or_default().extend(residences);
            }
        }
        Ok(())
    }
}

/// The offset and the home of each piece that has one. A constant or a computed value has none.
fn homes<'a>(
    unit: Unit<'a, '_>,
    expression: gimli::Expression<Bytes<'a>>,
    base: usize,
) -> gimli::Result<Vec<(Option<u32>, Home)>> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    let (mut home, mut is_first) = (None, true);
    let mut operations = expression.operations(unit.encoding());
    while let Some(operation) = operations.next()? {
        let named = match operation {
            Operation::Piece { size_in_bits, .. } => {
                pieces.extend(home.take().map(|home| (Some(offset), home)));
                (offset, is_first) = (offset + size_in_bits as u32 / 8, true);
                continue;
            }
            Operation::Register { register } if register.0 < 32 => {
                Some(Home::Register(register.0.into()))
            }
            Operation::RegisterOffset {
                register, offset, ..
            } if register.0 < 32 => Some(Home::Memory(register.0.into(), offset as i32)),
            Operation::FrameOffset { offset } => Some(Home::Memory(base, offset as i32)),
            _ => None,
        };
        home = named.filter(|_| is_first);
        is_first = false;
    }
    pieces.extend(home.map(|home| (None, home)));
    Ok(pieces)
}
