//! A direct-mapped cache of calls to the simplifier. Paths repeat the same calls, and a hit here
//! costs one probe. It changes no result: the simplifier is a function of its operands' structure.

use super::{BinaryOp, Comparison, Term};

/// A constructor, with those of its arguments that fit beside it in a key.
#[derive(Copy, Clone, Debug)]
pub(crate) enum Call {
    Constant,
    Not,
    Binary(BinaryOp),
    Compare(Comparison),
    Ite,
    Extract,
    Concat,
    ZeroExtend,
    SignExtend,
    Read,
    ReadInside,
}

/// A call and its result, kept for the cross-check.
pub(crate) struct Rewrite {
    pub call: Call,
    pub arguments: [u32; 3],
    pub result: Term,
}

impl Call {
    #[inline(always)]
    pub(super) fn key(self, [a, b, c]: [u32; 3]) -> Key {
        let tag = match self {
            Call::Constant => 1,
            Call::Not => 2,
            Call::Ite => 3,
            Call::Extract => 4,
            Call::Concat => 5,
            Call::ZeroExtend => 6,
            Call::SignExtend => 7,
            Call::Read => 8,
            Call::ReadInside => 9,
            Call::Compare(comparison) => 16 + comparison as u32,
            Call::Binary(op) => 32 + op as u32,
        };
        [tag, a, b, c]
    }
}

type Key = [u32; 4];
type Slot = (Key, Option<Term>);

const SLOT_BITS: u32 = 14;

/// It has no slots until the first call, since a store that only carries a state makes none.
#[derive(Default)]
pub(super) struct Memo(Option<Box<[Slot; 1 << SLOT_BITS]>>);

impl Memo {
    #[inline(always)]
    fn slot([tag, a, b, c]: Key) -> usize {
        let mix = |x: u32, y: u32, by: u64| (u64::from(x) << 32 | u64::from(y)).wrapping_mul(by);
        let hash = mix(tag, a, 0x9e37_79b9_7f4a_7c15) ^ mix(c, b, 0xd6e8_feb8_6659_fd93);
        (hash >> (64 - SLOT_BITS)) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Term> {
        let (stored, result) = &self.0.as_ref()?[Memo::slot(key)];
        result.filter(|_| *stored == key)
    }

    pub fn set(&mut self, key: Key, result: Term) {
        let slots = self.0.get_or_insert_with(|| {
            let slots = vec![([0; 4], None); 1 << SLOT_BITS];
            slots.try_into().expect("the lengths agree")
        });
        slots[Memo::slot(key)] = (key, Some(result));
    }
}
