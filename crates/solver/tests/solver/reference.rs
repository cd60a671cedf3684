//! The operations as SMT-LIB defines them, written for plainness and sharing no code with the crate.

use lodestone_solver::{BinaryOp, Comparison, OverflowOp, UnaryOp};
use num_bigint::{BigInt, BigUint};

#[derive(Clone, PartialEq, Debug)]
pub struct Bits {
    pub width: u32,
    pub value: BigUint,
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1u8) << exponent
}

impl Bits {
    pub fn new(width: u32, value: impl Into<BigUint>) -> Bits {
        Bits {
            width,
            value: value.into() % power(width),
        }
    }

    fn from_bits(bits: impl Iterator<Item = bool>) -> Bits {
        bits.map(|bit| Bits::new(1, bit))
            .reduce(|low, high| high.concat(&low))
            .unwrap()
    }

    pub fn small(&self) -> u64 {
        (&self.value).try_into().unwrap()
    }

    fn bits(&self) -> impl DoubleEndedIterator<Item = bool> {
        (0..self.width).map(|position| self.value.bit(position.into()))
    }

    fn is_negative(&self) -> bool {
        self.value >= power(self.width - 1)
    }

    fn integer(&self, signed: bool) -> BigInt {
        let wrapped = if signed && self.is_negative() {
            power(self.width)
        } else {
            BigUint::ZERO
        };
        BigInt::from(self.value.clone()) - BigInt::from(wrapped)
    }

    pub fn not(&self) -> Bits {
        Bits::new(self.width, power(self.width) - 1u8 - &self.value)
    }

    fn negated_if(&self, negate: bool) -> Bits {
        if negate {
            Bits::new(self.width, power(self.width) - &self.value)
        } else {
            self.clone()
        }
    }

    pub fn extract(&self, low: u32, width: u32) -> Bits {
        Bits::new(width, &self.value / power(low))
    }

    pub fn concat(&self, low: &Bits) -> Bits {
        Bits::new(
            self.width + low.width,
            &self.value * power(low.width) + &low.value,
        )
    }

    pub fn extend(&self, signed: bool, width: u32) -> Bits {
        let negative = signed && self.is_negative();
        Bits::new(width, self.negated_if(negative).value).negated_if(negative)
    }

    pub fn unary(&self, op: UnaryOp) -> Bits {
        match op {
            UnaryOp::CountOnes => Bits::new(self.width, self.bits().filter(|&bit| bit).count()),
            UnaryOp::LeadingZeros => {
                Bits::new(self.width, self.bits().rev().take_while(|bit| !bit).count())
            }
            UnaryOp::TrailingZeros => {
                Bits::new(self.width, self.bits().take_while(|bit| !bit).count())
            }
            UnaryOp::ReverseBits => Bits::from_bits(self.bits().rev()),
            UnaryOp::SwapBytes => {
                let bytes = (0..self.width / 8).map(|index| self.extract(8 * index, 8));
                bytes.reduce(|high, low| high.concat(&low)).unwrap()
            }
        }
    }

    pub fn binary(&self, op: BinaryOp, other: &Bits) -> Bits {
        let (width, a, b) = (self.width, &self.value, &other.value);
        let scale = || power(b.min(&width.into()).try_into().unwrap());
        let on_magnitudes = |op| {
            self.negated_if(self.is_negative())
                .binary(op, &other.negated_if(other.is_negative()))
        };
        let value = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => power(width) + a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::UDiv if *b == BigUint::ZERO => power(width) - 1u8,
            BinaryOp::URem if *b == BigUint::ZERO => a.clone(),
            BinaryOp::UDiv => a / b,
            BinaryOp::URem => a % b,
            BinaryOp::SDiv => {
                on_magnitudes(BinaryOp::UDiv)
                    .negated_if(self.is_negative() != other.is_negative())
                    .value
            }
            BinaryOp::SRem => {
                on_magnitudes(BinaryOp::URem)
                    .negated_if(self.is_negative())
                    .value
            }
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a * scale(),
            BinaryOp::AShr if self.is_negative() => {
                self.not().binary(BinaryOp::LShr, other).not().value
            }
            BinaryOp::LShr | BinaryOp::AShr => a / scale(),
        };
        Bits::new(width, value)
    }

    pub fn compare(&self, comparison: Comparison, other: &Bits) -> Bits {
        let holds = match comparison {
            Comparison::Eq => self == other,
            Comparison::Ult => self.value < other.value,
            Comparison::Ule => self.value <= other.value,
            Comparison::Slt => self.integer(true) < other.integer(true),
            Comparison::Sle => self.integer(true) <= other.integer(true),
        };
        Bits::new(1, holds)
    }

    pub fn overflows(&self, op: OverflowOp, other: &Bits) -> Bits {
        let signed = matches!(
            op,
            OverflowOp::SignedAdd | OverflowOp::SignedSub | OverflowOp::SignedMul
        );
        let (a, b) = (self.integer(signed), other.integer(signed));
        let (exact, wrapping) = match op {
            OverflowOp::SignedAdd | OverflowOp::UnsignedAdd => (a + b, BinaryOp::Add),
            OverflowOp::SignedSub | OverflowOp::UnsignedSub => (a - b, BinaryOp::Sub),
            OverflowOp::SignedMul | OverflowOp::UnsignedMul => (a * b, BinaryOp::Mul),
        };
        Bits::new(1, exact != self.binary(wrapping, other).integer(signed))
    }
}

fn positions(index: &Bits, bytes: u32) -> impl Iterator<Item = usize> {
    (0..bytes).map(|offset| (index.small() as u32).wrapping_add(offset) as usize)
}

pub fn read(array: &[u8], index: &Bits, bytes: u32) -> Bits {
    let found: Vec<u8> = positions(index, bytes)
        .map(|position| *array.get(position).unwrap_or(&0))
        .collect();
    Bits::new(8 * bytes, BigUint::from_bytes_le(&found))
}

pub fn write(array: &mut [u8], index: &Bits, value: &Bits) {
    for (offset, position) in (0..).zip(positions(index, value.width / 8)) {
        if let Some(byte) = array.get_mut(position) {
            *byte = value.extract(8 * offset, 8).small() as u8;
        }
    }
}
