//! The arena that interns terms, and what can be asked of a term in constant time.
//!
//! Everything in a node but its operands' ids follows from the term's structure, so it is equal in
//! every store.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use num_bigint::BigUint;
use rustc_hash::FxBuildHasher;

use super::memo::{Call, Memo, Rewrite};
use super::op::BlobId;
use super::{BinaryOp, Byte, Op, Term};
use crate::meaning::{Facts, infer, mask, wide_mask};

/// The hardest kind of operation in a term, for a SAT solver.
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Difficulty {
    Plain,
    /// Multiplication by a constant, or a look-up in an array.
    Scaled,
    Nonlinear,
    Float,
}

/// Which unknowns a term mentions: none, several, or the one whose term has this id.
#[derive(Copy, Clone, PartialEq, Eq)]
struct Mentions(u32);

impl Mentions {
    const NONE: Mentions = Mentions(0);
    const SEVERAL: Mentions = Mentions(u32::MAX);

    fn union(self, other: Mentions) -> Mentions {
        match (self, other) {
            (Mentions::NONE, only) | (only, Mentions::NONE) => only,
            _ if self == other => self,
            _ => Mentions::SEVERAL,
        }
    }
}

pub(super) struct Node {
    pub op: Op,
    /// In bits, or in bytes for an array.
    width: u32,
    pub hash: u32,
    mentions: Mentions,
    difficulty: Difficulty,
    has_uninitialised: bool,
    /// The leaves of the tree of `Ite`s at the top of the term, or the arrays behind an array's copies. It saturates.
    choices: u8,
    facts: Facts,
}

pub(super) enum Blob {
    Free,
    Number(BigUint),
    Bytes(Box<[u8]>),
    Cells(Box<[Term]>),
}

/// In about nanoseconds. A lookup includes the simplification that leads to it.
const WORK_PER_LOOKUP: u64 = 40;
const WORK_PER_NEW_TERM: u64 = 80;
const WORK_PER_CELL: u64 = 4;

/// One worker's terms. Every constructor simplifies.
pub struct Terms {
    /// Indexed by id, so the first is unused.
    pub(super) nodes: Vec<Node>,
    pub(super) free_nodes: Vec<Term>,
    pub(super) blobs: Vec<Blob>,
    pub(super) free_blobs: Vec<BlobId>,
    pub(super) interned: HashTable<Term>,
    pub(super) memo: Memo,
    /// Present under the cross-check.
    pub(super) rewrites: Option<Vec<Rewrite>>,
    /// What making terms has taken, in about nanoseconds.
    pub(super) work: u64,
}

impl Default for Terms {
    fn default() -> Terms {
        let unused = Node {
            op: Op::Constant(0),
            width: 0,
            hash: 0,
            mentions: Mentions::NONE,
            difficulty: Difficulty::Plain,
            has_uninitialised: false,
            choices: 1,
            facts: Facts::any(1),
        };
        Terms {
            nodes: vec![unused],
            free_nodes: Vec::new(),
            blobs: Vec::new(),
            free_blobs: Vec::new(),
            interned: HashTable::new(),
            memo: Memo::default(),
            rewrites: None,
            work: 0,
        }
    }
}

fn hash_of(value: impl Hash) -> u32 {
    let hash = FxBuildHasher.hash_one(value);
    (hash ^ hash >> 32) as u32 | 1
}

fn spread(hash: u32) -> u64 {
    u64::from(hash)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(26)
}

impl Terms {
    pub fn new() -> Terms {
        Terms::default()
    }

    pub(crate) fn keeping_rewrites() -> Terms {
        Terms {
            rewrites: Some(Vec::new()),
            ..Terms::default()
        }
    }

    pub(crate) fn take_rewrites(&mut self) -> Vec<Rewrite> {
        self.rewrites
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// The number of live terms.
    pub fn len(&self) -> usize {
        self.interned.len()
    }

    pub fn is_empty(&self) -> bool {
        self.interned.is_empty()
    }

    #[inline]
    fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    /// The bits in a bit-vector, or the bytes in an array.
    #[inline]
    pub fn width(&self, term: Term) -> u32 {
        self.node(term).width
    }

    /// The value of a constant, if it fits.
    #[inline]
    pub fn as_u64(&self, term: Term) -> Option<u64> {
        match self.node(term).op {
            Op::Constant(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn is_constant(&self, term: Term) -> bool {
        matches!(self.node(term).op, Op::Constant(_) | Op::LargeConstant(_))
    }

    /// A constant's bytes, least significant first. A partial last byte is padded with zeros.
    pub fn constant_bytes(&self, term: Term) -> Option<Vec<u8>> {
        let mut bytes = self.as_number(term)?.to_bytes_le();
        bytes.resize(self.width(term).div_ceil(8) as usize, 0);
        Some(bytes)
    }

    /// Inclusive unsigned bounds that hold on every path, for a term of at most 64 bits.
    #[inline]
    pub fn range(&self, term: Term) -> (u64, u64) {
        self.facts(term).unsigned(self.width(term).min(64))
    }

    /// The bits that are always zero and those that are always one, for a term of at most 64 bits.
    #[inline]
    pub fn known_bits(&self, term: Term) -> (u64, u64) {
        let facts = self.facts(term);
        (facts.zeros, facts.ones)
    }

    /// The condition and the two arms of an if-then-else.
    pub fn as_ite(&self, term: Term) -> Option<(Term, Term, Term)> {
        match self.op(term) {
            Op::Ite(condition, then, otherwise) => Some((condition, then, otherwise)),
            _ => None,
        }
    }

    pub(crate) fn is_array(&self, term: Term) -> bool {
        matches!(
            self.op(term),
            Op::Input(_)
                | Op::Table(_)
                | Op::Cells(_)
                | Op::Write(..)
                | Op::Copy(..)
                | Op::Fill(..)
        )
    }

    /// Whether the term mentions a byte from [`Terms::uninitialised`].
    #[inline]
    pub fn has_uninitialised(&self, term: Term) -> bool {
        self.node(term).has_uninitialised
    }

    /// A constant. The value is truncated or zero-extended to the width.
    #[inline]
    pub fn constant(&mut self, width: u32, value: u64) -> Term {
        self.memoised(
            Call::Constant,
            [value as u32, (value >> 32) as u32, width],
            move |terms| terms.intern(Op::Constant(value & mask(width.min(64))), width),
        )
    }

    /// A constant from its words, least significant first.
    pub fn wide_constant(&mut self, width: u32, words: &[u64]) -> Term {
        let halves = words
            .iter()
            .flat_map(|&word| [word as u32, (word >> 32) as u32]);
        self.number(width, BigUint::new(halves.collect()))
    }

    #[inline]
    pub fn boolean(&mut self, value: bool) -> Term {
        self.constant(1, value.into())
    }

    /// A path's `ordinal`-th symbolic input, as an array.
    pub fn input(&mut self, ordinal: u32, length: u32) -> Term {
        self.intern(Op::Input(ordinal), length)
    }

    /// A scalar unknown that is not an input.
    pub fn variable(&mut self, ordinal: u32, width: u32) -> Term {
        let bytes = self.join_bytes(width.div_ceil(8), |terms, index| {
            terms.byte(Byte::variable(ordinal, index))
        });
        self.extract(bytes, 0, width)
    }

    /// An unconstrained byte that stands for uninitialised memory.
    pub fn uninitialised(&mut self, index: u32) -> Term {
        self.byte(Byte::uninitialised(index))
    }

    /// A constant array.
    pub fn table(&mut self, bytes: &[u8]) -> Term {
        let hash = hash_of(bytes);
        let same = |node: &Node| matches!(node.op, Op::Table(id) if self.bytes_of(id) == bytes);
        self.find(hash, same).unwrap_or_else(|| {
            let id = self.add_blob(Blob::Bytes(bytes.into()));
            self.add_node(Op::Table(id), bytes.len() as u32, hash, Facts::any(64))
        })
    }

    /// What making its terms has taken, in about nanoseconds.
    #[inline]
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Meters a walk over terms that may make none.
    pub(crate) fn spend(&mut self, work: u64) {
        self.work += work;
    }

    /// An array of 8-bit terms.
    pub fn cells(&mut self, bytes: &[Term]) -> Term {
        self.work += WORK_PER_CELL * bytes.len() as u64;
        let constants = bytes
            .iter()
            .map(|&byte| self.as_u64(byte).map(|value| value as u8));
        if let Some(constants) = constants.collect::<Option<Vec<u8>>>() {
            return self.table(&constants);
        }
        let hash = bytes
            .iter()
            .fold(0, |hash, &byte| hash_of((hash, self.node(byte).hash)));
        let same = |node: &Node| matches!(node.op, Op::Cells(id) if self.cells_of(id) == bytes);
        self.find(hash, same).unwrap_or_else(|| {
            let id = self.add_blob(Blob::Cells(bytes.into()));
            self.add_node(Op::Cells(id), bytes.len() as u32, hash, Facts::any(64))
        })
    }

    pub(crate) fn byte(&mut self, byte: Byte) -> Term {
        self.intern(Op::Byte(byte), 8)
    }

    /// A constant of any size, truncated to the width.
    pub(crate) fn number(&mut self, width: u32, mut value: BigUint) -> Term {
        if value.bits() > width.into() {
            value &= wide_mask(width);
        }
        if let Ok(small) = u64::try_from(&value) {
            return self.constant(width, small);
        }
        let hash = hash_of((width, &value));
        let same = |node: &Node| {
            node.width == width
                && matches!(node.op, Op::LargeConstant(id) if *self.number_of(id) == value)
        };
        self.find(hash, same).unwrap_or_else(|| {
            let id = self.add_blob(Blob::Number(value));
            self.add_node(Op::LargeConstant(id), width, hash, Facts::any(64))
        })
    }

    pub(crate) fn as_number(&self, term: Term) -> Option<BigUint> {
        match self.op(term) {
            Op::Constant(value) => Some(value.into()),
            Op::LargeConstant(id) => Some(self.number_of(id).clone()),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn op(&self, term: Term) -> Op {
        self.node(term).op
    }

    /// What holds on every path. It says nothing about a term of more than 64 bits.
    #[inline]
    pub(crate) fn facts(&self, term: Term) -> Facts {
        self.node(term).facts
    }

    #[inline]
    pub(crate) fn difficulty(&self, term: Term) -> Difficulty {
        self.node(term).difficulty
    }

    /// Whether the term has no product or quotient of unknowns, and no arithmetic on floats.
    #[inline]
    pub fn is_linear(&self, term: Term) -> bool {
        self.difficulty(term) <= Difficulty::Scaled
    }

    /// Whether it depends on just one byte.
    pub fn has_one_unknown(&self, term: Term) -> bool {
        self.sole_byte(term).is_some()
    }

    /// How many reads of arrays without writes one read of this array becomes, up to 255.
    pub fn reads_behind(&self, array: Term) -> u8 {
        self.choices(array)
    }

    pub(crate) fn choices(&self, term: Term) -> u8 {
        self.node(term).choices
    }

    /// The unknown that the term mentions, if there is exactly one.
    #[inline]
    pub(crate) fn sole_byte(&self, term: Term) -> Option<Byte> {
        match self.nodes.get(self.node(term).mentions.0 as usize)?.op {
            Op::Byte(byte) => Some(byte),
            _ => None,
        }
    }

    /// Orders commutative operands: a constant last, and otherwise by structure.
    pub(crate) fn ordered(&self, a: Term, b: Term) -> (Term, Term) {
        if self.rank(a) <= self.rank(b) {
            (a, b)
        } else {
            (b, a)
        }
    }

    pub(crate) fn rank(&self, term: Term) -> (bool, u32) {
        (self.is_constant(term), self.node(term).hash)
    }

    fn number_of(&self, id: BlobId) -> &BigUint {
        match &self.blobs[id as usize] {
            Blob::Number(number) => number,
            _ => unreachable!("a large constant names a number"),
        }
    }

    pub(crate) fn bytes_of(&self, id: BlobId) -> &[u8] {
        match &self.blobs[id as usize] {
            Blob::Bytes(bytes) => bytes,
            _ => unreachable!("a table names bytes"),
        }
    }

    pub(crate) fn cells_of(&self, id: BlobId) -> &[Term] {
        match &self.blobs[id as usize] {
            Blob::Cells(cells) => cells,
            _ => unreachable!("an array of cells names terms"),
        }
    }

    /// Visits the terms that an operation refers to directly.
    #[inline]
    pub(crate) fn for_each_child(&self, op: Op, visit: impl FnMut(Term)) {
        match op {
            Op::Cells(id) => self.cells_of(id).iter().copied().for_each(visit),
            _ => op.for_each(visit),
        }
    }

    /// Answers a call from the memo, or else by `build`.
    #[inline(always)]
    pub(crate) fn memoised(
        &mut self,
        call: Call,
        arguments: [u32; 3],
        build: impl FnOnce(&mut Terms) -> Term,
    ) -> Term {
        #[inline(never)]
        fn miss(
            terms: &mut Terms,
            call: Call,
            key: [u32; 4],
            build: impl FnOnce(&mut Terms) -> Term,
        ) -> Term {
            let result = crate::deep(|| build(terms));
            terms.memo.set(key, result);
            if let Some(rewrites) = &mut terms.rewrites
                && !matches!(call, Call::Constant)
            {
                let [_, arguments @ ..] = key;
                rewrites.push(Rewrite {
                    call,
                    arguments,
                    result,
                });
            }
            result
        }
        let key = call.key(arguments);
        self.memo
            .get(key)
            .unwrap_or_else(|| miss(self, call, key, build))
    }

    /// The term for an operation as it stands, or the constant that its facts prove it to be.
    pub(crate) fn intern(&mut self, op: Op, width: u32) -> Term {
        let hash = hash_of((
            op.map(|operand| Term::from_bits(self.node(operand).hash)),
            width,
        ));
        self.work += WORK_PER_LOOKUP;
        if let Some(term) = self.find(hash, |node| node.op == op && node.width == width) {
            return term;
        }
        self.work += WORK_PER_NEW_TERM;
        let facts = infer(self, op, width, |operand| self.facts(operand));
        match facts.value() {
            Some(value) if !matches!(op, Op::Constant(_)) => self.constant(width, value),
            _ => self.add_node(op, width, hash, facts),
        }
    }

    #[inline]
    fn find(&self, hash: u32, same: impl Fn(&Node) -> bool) -> Option<Term> {
        let matches = |&term: &Term| self.node(term).hash == hash && same(self.node(term));
        self.interned.find(spread(hash), matches).copied()
    }

    fn add_blob(&mut self, blob: Blob) -> BlobId {
        let id = self.free_blobs.pop().unwrap_or_else(|| {
            self.blobs.push(Blob::Free);
            self.blobs.len() as BlobId - 1
        });
        self.blobs[id as usize] = blob;
        id
    }

    fn add_node(&mut self, op: Op, width: u32, hash: u32, facts: Facts) -> Term {
        let term = self
            .free_nodes
            .pop()
            .unwrap_or(Term::from_bits(self.nodes.len() as u32));
        let mut node = Node {
            op,
            width,
            hash,
            mentions: match op {
                Op::Byte(_) => Mentions(term.to_bits()),
                Op::Input(_) => Mentions::SEVERAL,
                _ => Mentions::NONE,
            },
            difficulty: self.own_difficulty(op),
            has_uninitialised: matches!(op, Op::Byte(byte) if byte.is_uninitialised()),
            choices: match op {
                Op::Ite(_, a, b) => self.choices(a).saturating_add(self.choices(b)),
                Op::Write(earlier, _, value) => match self.op(value) {
                    Op::Copy(source, ..) => {
                        self.choices(earlier).saturating_add(self.choices(source))
                    }
                    _ => self.choices(earlier),
                },
                _ => 1,
            },
            facts,
        };
        self.for_each_child(op, |child| {
            let child = self.node(child);
            node.mentions = node.mentions.union(child.mentions);
            node.difficulty = node.difficulty.max(child.difficulty);
            node.has_uninitialised |= child.has_uninitialised;
        });
        match self.nodes.get_mut(term.index()) {
            Some(slot) => *slot = node,
            None => self.nodes.push(node),
        }
        let nodes = &self.nodes;
        self.interned
            .insert_unique(spread(hash), term, |term| spread(nodes[term.index()].hash));
        term
    }

    fn own_difficulty(&self, op: Op) -> Difficulty {
        use BinaryOp::{Mul, SDiv, SRem, UDiv, URem};
        match op {
            Op::Float(_, op, _) if !op.is_comparison() => Difficulty::Float,
            Op::Binary(Mul, _, factor) if self.is_constant(factor) => Difficulty::Scaled,
            Op::Binary(Mul | UDiv | SDiv | URem | SRem, ..) => Difficulty::Nonlinear,
            Op::Read(..) => Difficulty::Scaled,
            _ => Difficulty::Plain,
        }
    }
}
