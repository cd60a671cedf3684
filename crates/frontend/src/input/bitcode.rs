//! The two things that we need to know about bitcode before LLVM is loaded: which LLVM wrote it, and
//! whether it has `poison`. Both come from a walk over the records of the bitstream.

use rustc_hash::FxHashMap;

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Apple's tools put a header in front.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

const BLOCK_INFO: u64 = 0;
const MODULE: u64 = 8;
const CONSTANTS: u64 = 11;
const FUNCTION: u64 = 12;
const IDENTIFICATION: u64 = 13;

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The major version of the LLVM that wrote the file, from a producer such as `LLVM19.1.7`.
pub fn llvm_version(bytes: &[u8]) -> Option<u32> {
    let producer: String = find(bytes, &[IDENTIFICATION], |_, record| {
        Some(
            record
                .iter()
                .skip(1)
                .map(|&letter| char::from(letter as u8))
                .collect(),
        )
    })?;
    producer
        .strip_prefix("LLVM")?
        .split('.')
        .next()?
        .parse()
        .ok()
}

pub fn has_poison(bytes: &[u8]) -> bool {
    const POISON: u64 = 26;
    let blocks = [BLOCK_INFO, MODULE, FUNCTION, CONSTANTS];
    let is_poison =
        |block, record: &[u64]| (block == CONSTANTS && record == [POISON]).then_some(());
    find(bytes, &blocks, is_poison).is_some()
}

/// Shows `visit` each record of the wanted blocks, its code first, until it has an answer.
fn find<T>(bytes: &[u8], wanted: &[u64], visit: impl Fn(u64, &[u64]) -> Option<T>) -> Option<T> {
    const END_BLOCK: u64 = 0;
    const ENTER_BLOCK: u64 = 1;
    const DEFINE_ABBREVIATION: u64 = 2;
    const UNABBREVIATED: u64 = 3;

    let mut bits = Bits {
        bytes: bytes.strip_prefix(MAGIC)?,
        position: 0,
    };
    let mut open = vec![Block {
        id: u64::MAX,
        code_width: 2,
        abbreviations: Vec::new(),
    }];
    // The abbreviations that the block `BLOCK_INFO` defines for other blocks.
    let (mut shared, mut shared_for) = (FxHashMap::<u64, Vec<_>>::default(), 0);
    let mut record = Vec::new();
    loop {
        let block = open.last_mut()?;
        record.clear();
        match bits.fixed(block.code_width)? {
            END_BLOCK => {
                bits.align();
                open.pop();
                continue;
            }
            ENTER_BLOCK => {
                let (id, code_width) = (bits.variable(8)?, bits.variable(4)?);
                bits.align();
                let words = bits.fixed(32)?;
                if wanted.contains(&id) {
                    let abbreviations = shared.get(&id).cloned().unwrap_or_default();
                    open.push(Block {
                        id,
                        code_width,
                        abbreviations,
                    });
                } else {
                    bits.position += 32 * words;
                }
                continue;
            }
            DEFINE_ABBREVIATION => {
                let list = match block.id {
                    BLOCK_INFO => shared.entry(shared_for).or_default(),
                    _ => &mut block.abbreviations,
                };
                list.push(bits.abbreviation()?);
                continue;
            }
            UNABBREVIATED => {
                let plain = [Field::Variable(6), Field::Array, Field::Variable(6)];
                bits.record(&plain, &mut record)?;
            }
            code => bits.record(block.abbreviations.get(code as usize - 4)?, &mut record)?,
        }
        if let (BLOCK_INFO, &[1, id]) = (block.id, &record[..]) {
            shared_for = id;
        }
        if let Some(answer) = visit(block.id, &record) {
            return Some(answer);
        }
    }
}

struct Block {
    id: u64,
    code_width: u64,
    abbreviations: Vec<Vec<Field>>,
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    /// Of the field that follows.
    Array,
    Character,
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl Bits<'_> {
    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    fn fixed(&mut self, width: u64) -> Option<u64> {
        let end = self.position + Some(width).filter(|&width| width <= 32)?;
        let bytes = self
            .bytes
            .get((self.position / 8) as usize..end.div_ceil(8) as usize)?;
        let window = bytes
            .iter()
            .rev()
            .fold(0, |high, &byte| high << 8 | u64::from(byte));
        let skipped = std::mem::replace(&mut self.position, end) % 8;
        Some(window >> skipped & !(u64::MAX << width))
    }

    /// A number in chunks whose top bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let payload = (2..=32).contains(&width).then(|| width - 1)?;
        let mut value = 0;
        for shift in (0..64).step_by(payload as usize) {
            let chunk = self.fixed(width)?;
            value |= (chunk & !(1 << payload)) << shift;
            if chunk >> payload == 0 {
                return Some(value);
            }
        }
        None
    }

    /// `None` also for a blob, which the blocks that we enter do not have.
    fn abbreviation(&mut self) -> Option<Vec<Field>> {
        let length = self.variable(5)?;
        let field = |_| {
            if self.fixed(1)? == 1 {
                return self.variable(8).map(Field::Literal);
            }
            match self.fixed(3)? {
                1 => self.variable(5).map(Field::Fixed),
                2 => self.variable(5).map(Field::Variable),
                3 => Some(Field::Array),
                4 => Some(Field::Character),
                _ => None,
            }
        };
        (0..length).map(field).collect()
    }

    fn record(&mut self, fields: &[Field], into: &mut Vec<u64>) -> Option<()> {
        const CHARACTERS: &[u8] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        for (index, field) in fields.iter().enumerate() {
            into.push(match *field {
                Field::Literal(value) => value,
                Field::Fixed(width) => self.fixed(width)?,
                Field::Variable(width) => self.variable(width)?,
                Field::Character => CHARACTERS[self.fixed(6)? as usize].into(),
                Field::Array => {
                    let element = fields.get(index + 1..index + 2)?;
                    let length = self
                        .variable(6)
                        .filter(|&n| n <= 8 * self.bytes.len() as u64)?;
                    return (0..length).try_for_each(|_| self.record(element, into));
                }
            });
        }
        Some(())
    }
}
