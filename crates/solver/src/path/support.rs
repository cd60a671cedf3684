//! The unknown bytes that a term's value can depend on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use triomphe::Arc;

use crate::meaning::reachable;
use crate::term::{BinaryOp, Byte, Op, SideTable, Term, Terms};

/// A read is *wide* if it can touch more bytes than this. They are too many to list for each query.
pub(crate) const WIDE_READ: usize = 64;

/// A set of bytes, as sorted, separate, half-open ranges.
#[derive(Clone, Default)]
pub(crate) struct ByteRanges(SmallVec<[(u64, u64); 2]>);

impl ByteRanges {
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

    /// The bytes that are in both.
    pub fn shared_with(&self, other: &ByteRanges) -> impl Iterator<Item = Byte> {
        let overlaps = move |&(start, end): &(u64, u64)| {
            let later = &other.0[other.0.partition_point(|range| range.1 <= start)..];
            (later.iter().take_while(move |range| range.0 < end))
                .flat_map(move |range| range.0.max(start)..range.1.min(end))
        };
        self.0.iter().flat_map(overlaps).map(Byte)
    }

    /// Leaves the ranges to be normalised.
    fn push(&mut self, Byte(first): Byte, count: usize) {
        match self.0.last_mut() {
            Some(last) if last.1 == first => last.1 += count as u64,
            _ => self.0.push((first, first + count as u64)),
        }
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
    /// Those of them that it mentions other than through a wide read.
    pub named: ByteRanges,
    /// About how many operations the term has.
    pub size: usize,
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
                    support.named.0.extend_from_slice(&known.named.0);
                    support.size = support.size.max(known.size);
                }
                Op::Byte(byte) => support.named.push(byte, 1),
                Op::Read(array, index) => {
                    pending.push(index);
                    let positions = reachable(terms, array, index, terms.width(term) / 8);
                    let ranges = match positions.len() > WIDE_READ {
                        true => &mut support.bytes,
                        false => &mut support.named,
                    };
                    match terms.op(array) {
                        Op::Cells(id) => {
                            for &cell in &terms.cells_of(id)
                                [positions.start as usize..positions.end as usize]
                            {
                                match terms.op(cell) {
                                    Op::Byte(byte) => ranges.push(byte, 1),
                                    Op::Constant(_) => {}
                                    _ => pending.push(cell),
                                }
                            }
                            visited += positions.len() as u64 / 4;
                        }
                        Op::Input(ordinal) if !positions.is_empty() => {
                            ranges.push(Byte::input(ordinal, positions.start), positions.len());
                        }
                        _ => {}
                    }
                }
                op => op.for_each(|operand| pending.push(operand)),
            }
        }
        support.size += visited as usize;
        support.named.normalise();
        support.bytes.add_all(&support.named);
        (support, visited)
    }

    pub fn add_all(&mut self, other: &Support) {
        self.bytes.add_all(&other.bytes);
        self.named.add_all(&other.named);
    }

    #[inline]
    pub fn contains(&self, byte: Byte) -> bool {
        self.bytes.contains(byte)
    }

    pub fn has_wide_read(&self) -> bool {
        self.named.0 != self.bytes.0
    }
}
