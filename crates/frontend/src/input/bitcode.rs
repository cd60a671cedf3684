//! What the first bytes of a bitcode file tell, without LLVM.

const MAGIC: &[u8] = b"BC\xc0\xde";
/// Apple's tools put a header in front.
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// The major version of the LLVM that wrote the file, from a producer such as `LLVM19.1.7`.
pub fn llvm_version(bytes: &[u8]) -> Option<u32> {
    const ENTER_BLOCK: u64 = 1;
    const IDENTIFICATION: u64 = 13;
    const CHAR6: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    const CHAR6_ENCODING: u64 = 4;
    const UNABBREVIATED: u64 = 3;

    let mut bits = Bits {
        bytes: bytes.strip_prefix(MAGIC)?,
        position: 0,
    };
    if bits.fixed(2)? != ENTER_BLOCK || bits.variable(8)? != IDENTIFICATION {
        return None;
    }
    let id_width = bits.variable(4)?.min(32) as usize;
    // The block's length follows. Then comes an abbreviation: a literal code, and an array of
    // six-bit characters.
    bits.position = bits.position.next_multiple_of(32) + 32 + id_width + 5 + 9 + 4 + 1;
    if bits.fixed(3)? != CHAR6_ENCODING {
        return None;
    }
    let plain = bits.fixed(id_width)? == UNABBREVIATED;
    if plain {
        bits.variable(6)?;
    }
    let producer: String = (0..bits.variable(6)?.min(16))
        .map(|_| match plain {
            true => Some(char::from(bits.variable(6)? as u8)),
            false => Some(char::from(CHAR6[bits.fixed(6)? as usize])),
        })
        .collect::<Option<_>>()?;
    producer
        .strip_prefix("LLVM")?
        .split('.')
        .next()?
        .parse()
        .ok()
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn fixed(&mut self, width: usize) -> Option<u64> {
        let start = self.position;
        self.position += width;
        (start..self.position).rev().try_fold(0, |value, bit| {
            Some(value << 1 | u64::from(self.bytes.get(bit / 8)? >> (bit % 8) & 1))
        })
    }

    /// A number in chunks whose top bit says that another follows.
    fn variable(&mut self, width: usize) -> Option<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..32).step_by(width - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Some(value);
            }
        }
        None
    }
}
