//! The operations that terms are made of. All are total, with the semantics of SMT-LIB.

use std::fmt;
use std::num::NonZeroU32;

/// A term in one [`Terms`](super::Terms) store. Booleans are terms of one bit.
#[derive(Copy, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub struct Term(NonZeroU32);

impl Term {
    /// The id, which is never 0.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0.get()
    }

    /// The inverse of [`Term::to_bits`].
    #[inline]
    pub fn from_bits(bits: u32) -> Term {
        Term(NonZeroU32::new(bits).expect("a term's id is never 0"))
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// An operation on two operands that have the result's width.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

/// An operation on one operand that has the result's width. Zero has as many zeros as bits.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum UnaryOp {
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    ReverseBits,
}

/// A comparison of unsigned (`U`) or signed (`S`) integers.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum Comparison {
    Eq,
    Ult,
    Ule,
    Slt,
    Sle,
}

/// An operation whose exact result may not fit its operands' width.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum OverflowOp {
    SignedAdd,
    UnsignedAdd,
    SignedSub,
    UnsignedSub,
    SignedMul,
    UnsignedMul,
}

/// An IEEE 754 binary format.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum FloatFormat {
    Half,
    Single,
    Double,
    /// The x87's 80 bits, which store the significand's leading bit.
    Extended,
    Quad,
}

impl FloatFormat {
    /// The bits in a value.
    pub fn width(self) -> u32 {
        1 + self.exponent_bits() + self.fraction_bits() + u32::from(self == Self::Extended)
    }

    pub(crate) fn exponent_bits(self) -> u32 {
        match self {
            Self::Half => 5,
            Self::Single => 8,
            Self::Double => 11,
            Self::Extended | Self::Quad => 15,
        }
    }

    /// The significand's bits after the leading one.
    pub(crate) fn fraction_bits(self) -> u32 {
        match self {
            Self::Half => 10,
            Self::Single => 23,
            Self::Double => 52,
            Self::Extended => 63,
            Self::Quad => 112,
        }
    }

    /// The bits that are set in every infinity and NaN. They start just above the fraction.
    pub(crate) fn infinity(self) -> u128 {
        (u128::MAX >> (129 - self.width())) & (u128::MAX << self.fraction_bits())
    }

    /// The NaN that x86 produces: negative and quiet, with no payload.
    pub(crate) fn default_nan(self) -> u128 {
        (u128::MAX >> (128 - self.width())) & (u128::MAX << (self.fraction_bits() - 1))
    }
}

/// A direction for rounding to an integer.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Down,
    Up,
    TowardZero,
}

/// A floating-point operation. Results round to nearest.
///
/// As on x86, a NaN result is the first NaN operand, made quiet, with its sign and the top bits of
/// its payload. If no operand is NaN, it is the default NaN.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// C's `fmod`.
    Rem,
    Sqrt,
    FusedMulAdd,
    /// C's `fmin`. Of two zeros it gives the second, and of two NaNs the first, unchanged.
    Min,
    /// C's `fmax`, with the same choices.
    Max,
    RoundToIntegral(Rounding),
    Less,
    Equal,
    Unordered,
    Convert(FloatFormat),
    /// Rounds toward zero. NaN and values out of range give `1 << (width - 1)`.
    ToInt {
        signed: bool,
        width: u32,
    },
    FromInt {
        signed: bool,
    },
}

impl FloatOp {
    pub(crate) fn arity(self) -> usize {
        match self {
            Self::FusedMulAdd => 3,
            Self::Sqrt
            | Self::RoundToIntegral(_)
            | Self::Convert(_)
            | Self::ToInt { .. }
            | Self::FromInt { .. } => 1,
            _ => 2,
        }
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::Equal | Self::Unordered)
    }

    /// The result's format, if a NaN operand is passed on to it.
    pub(crate) fn nan_format(self, format: FloatFormat) -> Option<FloatFormat> {
        self.result_format(format)
            .filter(|_| !matches!(self, Self::FromInt { .. }))
    }

    /// The result's format, if the result is a float.
    pub(crate) fn result_format(self, format: FloatFormat) -> Option<FloatFormat> {
        match self {
            Self::Less | Self::Equal | Self::Unordered | Self::ToInt { .. } => None,
            Self::Convert(to) => Some(to),
            _ => Some(format),
        }
    }
}

/// An unknown byte. Every unknown is made of these, and their names mean the same in every store.
#[derive(Copy, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub(crate) struct Byte(pub u64);

impl Byte {
    const VARIABLES: u32 = 1 << 31;
    const UNINITIALISED: u32 = u32::MAX - 1;

    pub fn input(ordinal: u32, index: u32) -> Byte {
        Byte(u64::from(ordinal) << 32 | u64::from(index))
    }

    pub fn variable(ordinal: u32, index: u32) -> Byte {
        Byte::input(Byte::VARIABLES + ordinal, index)
    }

    pub fn uninitialised(index: u32) -> Byte {
        Byte::input(Byte::UNINITIALISED, index)
    }

    /// The ordinal of the input, for a byte of one.
    pub fn source(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn index(self) -> u32 {
        self.0 as u32
    }

    pub fn is_input(self) -> bool {
        self.source() < Byte::VARIABLES
    }

    pub fn is_uninitialised(self) -> bool {
        self.source() == Byte::UNINITIALISED
    }
}

impl fmt::Display for Byte {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source() {
            Byte::UNINITIALISED => write!(f, "uninitialised")?,
            // Merge counters, and the variable that their quantifiers bind, mostly have one byte.
            Byte::VARIABLES if self.index() == 0 => return write!(f, "i"),
            source @ Byte::VARIABLES.. if self.index() == 0 => {
                return write!(f, "k{}", source - Byte::VARIABLES);
            }
            source @ Byte::VARIABLES.. => write!(f, "k{}", source - Byte::VARIABLES)?,
            ordinal => write!(f, "input{ordinal}")?,
        }
        write!(f, "[{}]", self.index())
    }
}

/// Names contents that are too large for a node.
pub(crate) type BlobId = u32;

/// A term's top operation.
#[derive(Copy, Clone, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub(crate) enum Op {
    /// A constant of any width whose value fits 64 bits.
    Constant(u64),
    LargeConstant(BlobId),
    Byte(Byte),
    Not(Term),
    Unary(UnaryOp, Term),
    Binary(BinaryOp, Term, Term),
    Equal(Term, Term),
    Less {
        signed: bool,
        left: Term,
        right: Term,
    },
    Ite(Term, Term, Term),
    /// The operand and the lowest bit taken.
    Extract(Term, u32),
    /// The high part and the low part.
    Concat(Term, Term),
    ZeroExtend(Term),
    SignExtend(Term),
    /// Operands past the operation's arity repeat the first.
    Float(FloatFormat, FloatOp, [Term; 3]),
    /// At most eight bytes of an array that is not a `Write`, and their index.
    Read(Term, Term),
    Input(u32),
    Table(BlobId),
    Cells(BlobId),
    /// The array, the index and the value, which is a word, a `Copy` or a `Fill`.
    Write(Term, Term, Term),
    /// Bytes of an array: the array, their start and their number. The term's width is a further bound on that.
    Copy(Term, Term, Term),
    /// A byte, and how often it is repeated, with the same bound.
    Fill(Term, Term),
}

impl Op {
    /// Replaces each operand, from left to right. The elements of `Cells` are not operands.
    #[inline(always)]
    pub fn map(self, mut f: impl FnMut(Term) -> Term) -> Op {
        match self {
            Op::Constant(_)
            | Op::LargeConstant(_)
            | Op::Byte(_)
            | Op::Input(_)
            | Op::Table(_)
            | Op::Cells(_) => self,
            Op::Not(a) => Op::Not(f(a)),
            Op::Unary(op, a) => Op::Unary(op, f(a)),
            Op::Binary(op, a, b) => Op::Binary(op, f(a), f(b)),
            Op::Equal(a, b) => Op::Equal(f(a), f(b)),
            Op::Less {
                signed,
                left,
                right,
            } => Op::Less {
                signed,
                left: f(left),
                right: f(right),
            },
            Op::Ite(c, a, b) => Op::Ite(f(c), f(a), f(b)),
            Op::Extract(a, low) => Op::Extract(f(a), low),
            Op::Concat(a, b) => Op::Concat(f(a), f(b)),
            Op::ZeroExtend(a) => Op::ZeroExtend(f(a)),
            Op::SignExtend(a) => Op::SignExtend(f(a)),
            Op::Float(format, op, operands) => Op::Float(format, op, operands.map(f)),
            Op::Read(array, index) => Op::Read(f(array), f(index)),
            Op::Write(array, index, value) => Op::Write(f(array), f(index), f(value)),
            Op::Copy(array, start, length) => Op::Copy(f(array), f(start), f(length)),
            Op::Fill(byte, length) => Op::Fill(f(byte), f(length)),
        }
    }

    /// As `map`, up to the first error.
    #[inline]
    pub fn try_map<E>(self, mut f: impl FnMut(Term) -> Result<Term, E>) -> Result<Op, E> {
        let mut outcome = Ok(());
        let mapped = self.map(|operand| match outcome {
            Ok(()) => f(operand).unwrap_or_else(|error| {
                outcome = Err(error);
                operand
            }),
            Err(_) => operand,
        });
        outcome.map(|()| mapped)
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(Term)) {
        self.map(|operand| {
            visit(operand);
            operand
        });
    }
}
