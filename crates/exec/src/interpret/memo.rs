//! What operations have made of their operands. Paths run the same operations on the same terms again and again.

use cranelift_entity::EntityRef;

use crate::code::Site;
use crate::value::Value;

const ENTRY_BITS: u32 = 11;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    pub site: Site,
    pub operands: [Value; 2],
}

/// It is direct-mapped, and has no entries until the first is set.
#[derive(Default)]
pub(crate) struct Memo(Vec<Option<(Key, Value)>>);

impl Key {
    #[inline(always)]
    fn position(&self) -> usize {
        let site = (self.site.function.index() as u64) << 20 ^ u64::from(self.site.pc);
        let [a, b] = self.operands.map(|value| value.to_words()[0]);
        let mixed =
            (site ^ a.rotate_left(24) ^ b.rotate_left(40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (64 - ENTRY_BITS)) as usize
    }
}

impl Memo {
    #[inline(always)]
    pub(super) fn get(&self, key: &Key) -> Option<Value> {
        let (stored, value) = self.0.get(key.position())?.as_ref()?;
        (stored == key).then_some(*value)
    }

    pub(super) fn set(&mut self, key: Key, value: Value) {
        self.0.resize(1 << ENTRY_BITS, None);
        self.0[key.position()] = Some((key, value));
    }
}
