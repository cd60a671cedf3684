//! The unknown bytes that a term's value can depend on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use triomphe::Arc;

use crate::meaning::reachable;
use crate::term::{BinaryOp, Byte, Op, SideTable, Term, Terms};

/// A read of an input that can touch more bytes than this is left to the theory of arrays.
const VAST_READ: usize = 1 << 13;

/// A set of bytes, as sorted, separate, half-open ranges.
#[derive(Clone, Default)]
pub(crate) struct ByteRanges(SmallVec<[(u64, u64); 2]>);

impl ByteRanges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0
            .iter()
            .map(|(start, end)| (end - start) as usize)
            .sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = Byte> {
        self.0
            .iter()
            .flat_map(|&(start, end)| (start..end).map(Byte))
    }

    #[inline]
    pub fn contains(&self, Byte(byte): Byte) -> bool {
        self.0
            .get(self.0.partition_point(|range| range.1 <= byte))
            .is_some_and(|range| range.0 <= byte)
    }

    /// Whether it has a byte from `first` up to, but not including, `end`.
    pub fn meets(&self, Byte(first): Byte, Byte(end): Byte) -> bool {
        self.0
            .get(self.0.partition_point(|range| range.1 <= first))
            .is_some_and(|range| range.0 < end)
    }

    fn add_all(&mut self, other: &ByteRanges) {
        self.0.extend_from_slice(&other.0);
        self.normalise();
    }

    fn normalise(&mut self) {
        self.0.sort_unstable();
        self.0.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        self.0.shrink_to_fit();
    }
}

#[derive(Clone, Default)]
pub(crate) struct Support {
    pub bytes: ByteRanges,
    /// The bytes that only vast reads touch. They are too many to list one by one.
    pub vast: ByteRanges,
}

impl Support {
    /// With how many terms it has visited. It does not look into those that are known.
    pub fn of(
        terms: &Terms,
        root: Term,
        seen: &mut SideTable<()>,
        known: &FxHashMap<Term, Arc<Support>>,
    ) -> (Support, u64) {
        let (mut support, mut visited) = (Support::default(), 0);
        let mut pending: SmallVec<[Term; 32]> = SmallVec::from_elem(root, 1);
        seen.clear();
        while let Some(term) = pending.pop() {
            if !seen.insert(term, ()) {
                continue;
            }
            visited += 1;
            match terms.op(term) {
                Op::Binary(BinaryOp::And | BinaryOp::Or, ..)
                    if let Some(known) = known.get(&term) =>
                {
                    support.bytes.0.extend_from_slice(&known.bytes.0);
                    support.vast.0.extend_from_slice(&known.vast.0);
                }
                Op::Byte(Byte(byte)) => support.bytes.0.push((byte, byte + 1)),
                Op::Read(array, index) => {
                    pending.push(index);
                    let positions = reachable(terms, array, index, terms.width(term) / 8);
                    match terms.op(array) {
                        Op::Cells(id) => {
                            pending.extend_from_slice(
                                &terms.cells_of(id)
                                    [positions.start as usize..positions.end as usize],
                            );
                        }
                        Op::Input(ordinal) if !positions.is_empty() => {
                            let ranges = if positions.len() > VAST_READ {
                                &mut support.vast
                            } else {
                                &mut support.bytes
                            };
                            ranges.0.push((
                                Byte::input(ordinal, positions.start).0,
                                Byte::input(ordinal, positions.end).0,
                            ));
                        }
                        _ => {}
                    }
                }
                op => op.for_each(|operand| pending.push(operand)),
            }
        }
        support.bytes.normalise();
        support.vast.normalise();
        (support, visited)
    }

    pub fn add_all(&mut self, other: &Support) {
        self.bytes.add_all(&other.bytes);
        self.vast.add_all(&other.vast);
    }

    #[inline]
    pub fn contains(&self, byte: Byte) -> bool {
        self.bytes.contains(byte) || self.vast.contains(byte)
    }
}
