//! The ELF section in which `lodestone cc` keeps bitcode beside the machine code.
//!
//! Linkers join sections of one name, so an executable ends up with the bitcode of exactly the
//! objects that were linked into it. The section is a series of frames: `MAGIC`, a version byte, a
//! little-endian 64-bit length, and that many bytes of a `Part` in postcard's encoding.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::ZlibDecoder;
use object::{CompressionFormat, Object, ObjectKind, ObjectSection};

use super::Part;

/// `strip` removes what begins with `.debug`. Tools parse only what begins with `.debug_`, and only
/// gold compresses anything else.
const NAME: &str = ".debug.lodestone";
/// After `--compress-debug-sections=zlib-gnu`. A heading of 12 bytes comes before the zlib stream.
const COMPRESSED_NAME: &str = ".zdebug.lodestone";
/// In what the first release built.
const FIRST_NAME: &str = ".lodestone";
/// Where rustc and `-fembed-bitcode` put plain bitcode.
const EMBEDDED: &str = ".llvmbc";
const MAGIC: &[u8] = b"LODESTN";
const VERSION: u8 = 1;
/// Of a section once it is decompressed, so that a small file cannot take all the memory.
const LARGEST: u64 = 4 * lodestone_files::GIB;

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

pub fn extract(elf: &[u8]) -> Result<Vec<Part>, String> {
    let damaged = |cause: object::Error| format!("it is cut off or damaged ({cause})");
    let mut parts = Vec::new();
    let file = object::File::parse(elf).map_err(damaged)?;
    for section in file.sections() {
        if matches!(section.name(), Ok(NAME | COMPRESSED_NAME | FIRST_NAME)) {
            let mut rest = &contents(&section)?[..];
            while !rest.is_empty() {
                parts.push(next_frame(&mut rest)?);
            }
        }
    }
    // A linker joins these with nothing to tell them apart, so only an object's is of use.
    let embedded = file
        .section_by_name(EMBEDDED)
        .filter(|_| file.kind() == ObjectKind::Relocatable);
    if let Some(section) = embedded.filter(|_| parts.is_empty()) {
        parts.push(Part::plain(section.data().map_err(damaged)?.into()));
    }
    Ok(parts)
}

fn contents<'a>(section: &impl ObjectSection<'a>) -> Result<Cow<'a, [u8]>, String> {
    let stored = section.compressed_data().map_err(|_| damaged_section())?;
    let stream = match stored.format {
        CompressionFormat::None if section.name() == Ok(COMPRESSED_NAME) => {
            stored.data.get(12..).unwrap_or_default()
        }
        CompressionFormat::None => return Ok(stored.data.into()),
        CompressionFormat::Zlib => stored.data,
        _ => return Err("its bitcode is compressed, and not with zlib. Link it with `-gz=zlib` or without `-gz`".into()),
    };
    let mut bytes = Vec::new();
    let read = ZlibDecoder::new(stream)
        .take(LARGEST)
        .read_to_end(&mut bytes);
    read.map(|_| bytes.into()).map_err(|_| damaged_section())
}

fn damaged_section() -> String {
    format!("its {NAME} section is damaged")
}

fn next_frame(rest: &mut &[u8]) -> Result<Part, String> {
    let damaged = damaged_section;
    let frame = rest.strip_prefix(MAGIC).and_then(<[u8]>::split_first);
    let (&version, frame) = frame.ok_or_else(damaged)?;
    if version != VERSION {
        return Err("a newer Lodestone built it. Build it again with this one".to_owned());
    }
    let (length, frame) = frame.split_first_chunk().ok_or_else(damaged)?;
    let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
    let (payload, after) = frame.split_at_checked(length).ok_or_else(damaged)?;
    *rest = after;
    postcard::from_bytes(payload).map_err(|_| damaged())
}

fn frame(part: &Part) -> Vec<u8> {
    let payload = crate::load::encode(part);
    let length = (payload.len() as u64).to_le_bytes();
    [MAGIC, &[VERSION], &length, &payload].concat()
}

/// A module of LLVM text that has nothing but the section, as assembly.
pub fn module(part: &Part) -> String {
    let frame = frame(part);
    let rows = frame.chunks(256).map(|row| {
        let bytes = Vec::from_iter(row.iter().map(u8::to_string));
        format!(".byte {}", bytes.join(","))
    });
    let start = format!(r".pushsection {NAME},\22\22,%progbits");
    let lines = [start]
        .into_iter()
        .chain(rows)
        .chain([".popsection".into()]);
    String::from_iter(lines.map(|line| ["module asm \"", &line, "\"\n"].concat()))
}

/// Adds the section to an object or an executable. The new contents, section names and section table go
/// at the end, so nothing that is there moves. `None` if it is not little-endian ELF.
pub fn embed(elf: &mut Vec<u8>, part: &Part) -> Option<()> {
    const PROGBITS: usize = 1;
    const LITTLE_ENDIAN: u8 = 1;
    const RESERVED_INDICES: usize = 0xff00;
    if !is_elf(elf) || *elf.get(5)? != LITTLE_ENDIAN {
        return None;
    }
    // Fields as (offset, size). They differ between the two classes only by the size of a word.
    let word = 4 * usize::from(*elf.get(4).filter(|class| matches!(class, 1 | 2))?);
    let (e_shoff, e_shnum, e_shstrndx) = (
        (24 + 2 * word, word),
        (36 + 3 * word, 2),
        (38 + 3 * word, 2),
    );
    let (sh_name, sh_type, sh_link) = ((0, 4), (4, 4), (8 + 4 * word, 4));
    let (sh_offset, sh_size, sh_addralign) = (
        (8 + 2 * word, word),
        (8 + 3 * word, word),
        (16 + 4 * word, word),
    );
    let entry_size = 16 + 6 * word;

    // Numbers that are too big for the file's header are in the first section's.
    let old_table = elf.get(get(elf, e_shoff)?..)?;
    let count = get(elf, e_shnum)
        .filter(|&n| n != 0)
        .or(get(old_table, sh_size))?;
    let names_index = get(elf, e_shstrndx)
        .filter(|&n| n != 0xffff)
        .or(get(old_table, sh_link))?;
    let mut table = old_table.get(..count.checked_mul(entry_size)?)?.to_vec();

    let names = table.get_mut(names_index * entry_size..)?;
    let (names_start, names_size) = (get(names, sh_offset)?, get(names, sh_size)?);
    let old_names = elf.get(names_start..)?.get(..names_size)?.to_vec();
    set(names, sh_offset, elf.len());
    set(names, sh_size, names_size + NAME.len() + 1);
    elf.extend([&old_names, NAME.as_bytes(), &[0]].concat());

    let frame = frame(part);
    let mut entry = vec![0; entry_size];
    set(&mut entry, sh_name, names_size);
    set(&mut entry, sh_type, PROGBITS);
    set(&mut entry, sh_offset, elf.len());
    set(&mut entry, sh_size, frame.len());
    set(&mut entry, sh_addralign, 1);
    table.extend(entry);
    elf.extend(frame);

    if count + 1 < RESERVED_INDICES {
        set(elf, e_shnum, count + 1);
    } else {
        set(elf, e_shnum, 0);
        set(&mut table, sh_size, count + 1);
    }
    let table_start = elf.len().next_multiple_of(word);
    elf.resize(table_start, 0);
    set(elf, e_shoff, table_start);
    elf.extend(table);
    Some(())
}

fn get(bytes: &[u8], (offset, size): (usize, usize)) -> Option<usize> {
    let field = bytes.get(offset..offset + size)?;
    Some(
        field
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | usize::from(byte)),
    )
}

fn set(bytes: &mut [u8], (offset, size): (usize, usize), value: usize) {
    bytes[offset..offset + size].copy_from_slice(&(value as u64).to_le_bytes()[..size]);
}
