//! Random terms over one short input, each with its reference value for every allowed input.

use std::rc::Rc;

use fastrand::Rng;
use lodestone_solver::BinaryOp::{self, *};
use lodestone_solver::Comparison::*;
use lodestone_solver::{Comparison, OverflowOp, Term, Terms, UnaryOp};
use num_bigint::BigUint;

use crate::reference::{self, Bits};
use crate::{Session, word};

pub const NARROW: &[u32] = &[1, 2, 3, 5, 7, 8, 8, 13, 16, 16, 24, 32, 32];
pub const ALL_WIDTHS: &[u32] = &[
    1, 1, 3, 8, 8, 9, 16, 31, 32, 32, 33, 63, 64, 64, 65, 80, 128, 200,
];

/// Those of reads and writes, in bytes.
const SIZES: [u32; 8] = [1, 1, 2, 2, 3, 4, 4, 10];

#[derive(Clone)]
pub struct Sample {
    pub term: Term,
    /// One for each of the generator's inputs.
    pub values: Rc<[Bits]>,
}

pub struct Generator {
    pub random: Rng,
    /// The values allowed for each byte of input 0.
    domains: Vec<Vec<u8>>,
    /// Every combination of them.
    pub inputs: Vec<Vec<u8>>,
    /// Everything generated so far. Reuse makes the rules for repeated operands fire.
    pub pool: Vec<Sample>,
    widths: &'static [u32],
    /// Makes the conditions that a walk branches on.
    pub branch: fn(&mut Generator, &mut Terms) -> Sample,
}

impl Generator {
    pub fn new(seed: u64, bytes: usize, values: usize, widths: &'static [u32]) -> Generator {
        let mut random = Rng::with_seed(seed);
        let mut value = || match random.u8(..4) {
            0 => random.choice([0, 1, 0x7f, 0x80, 0xfe, 0xff]).unwrap(),
            1 => random.u8(..12),
            _ => random.u8(..),
        };
        let domains: Vec<Vec<u8>> = (0..bytes)
            .map(|_| (0..values).map(|_| value()).collect())
            .collect();
        let inputs = domains
            .iter()
            .fold(vec![vec![]], |prefixes: Vec<Vec<u8>>, domain| {
                prefixes
                    .iter()
                    .flat_map(|prefix| domain.iter().map(|&value| [prefix, &[value][..]].concat()))
                    .collect()
            });
        Generator {
            random,
            domains,
            inputs,
            pool: Vec::new(),
            widths,
            branch: |generator, terms| generator.condition(terms, 3),
        }
    }

    pub fn branching_on(self, branch: fn(&mut Generator, &mut Terms) -> Sample) -> Generator {
        Generator { branch, ..self }
    }

    /// Confines the session's path to the allowed inputs.
    pub fn assume_domains(&self, session: &mut Session) {
        for (offset, domain) in (0..).zip(&self.domains) {
            let terms = &mut session.terms;
            let byte = word(terms, 0, offset, 1);
            let allowed = domain.iter().fold(terms.boolean(false), |allowed, &value| {
                let value = terms.constant(8, value.into());
                let equal = terms.equal(byte, value);
                terms.or(allowed, equal)
            });
            session.assume(allowed);
        }
    }

    pub fn width(&mut self) -> u32 {
        *self.random.choice(self.widths).unwrap()
    }

    fn sample(&mut self, term: Term, value: impl Fn(usize) -> Bits) -> Sample {
        let sample = Sample {
            term,
            values: (0..self.inputs.len()).map(value).collect(),
        };
        self.pool.push(sample.clone());
        sample
    }

    fn constant(&mut self, terms: &mut Terms, value: Bits) -> Sample {
        self.sample(
            terms.wide_constant(value.width, &value.value.to_u64_digits()),
            |_| value.clone(),
        )
    }

    fn any_constant(&mut self, terms: &mut Terms, width: u32) -> Sample {
        let power = BigUint::from(1u8) << self.random.u32(..width);
        let value = match self.random.u8(..6) {
            0 => Bits::new(width, power),
            1 => Bits::new(width, power - 1u8),
            2 => Bits::new(width, self.random.u8(..4)).not(),
            3 => Bits::new(
                width,
                BigUint::new((0..8).map(|_| self.random.u32(..)).collect()),
            ),
            _ => Bits::new(width, self.random.u8(..10)),
        };
        self.constant(terms, value)
    }

    /// Extends or slices a sample to a width.
    fn resize(&mut self, terms: &mut Terms, a: Sample, width: u32) -> Sample {
        let either = self.random.bool();
        match terms.width(a.term).checked_sub(width) {
            Some(excess) => {
                let low = if either {
                    0
                } else {
                    self.random.u32(..=excess)
                };
                self.sample(terms.extract(a.term, low, width), |at| {
                    a.values[at].extract(low, width)
                })
            }
            None => {
                let term = if either {
                    terms.sign_extend(a.term, width)
                } else {
                    terms.zero_extend(a.term, width)
                };
                self.sample(term, |at| a.values[at].extend(either, width))
            }
        }
    }

    fn leaf(&mut self, terms: &mut Terms, width: u32) -> Sample {
        let earlier: Vec<_> = self
            .pool
            .iter()
            .rev()
            .filter(|old| terms.width(old.term) == width)
            .take(8)
            .collect();
        match self.random.u8(..5) {
            0 => self.any_constant(terms, width),
            1 | 2 if !earlier.is_empty() => self.random.choice(earlier).unwrap().clone(),
            _ => {
                let offset = self.random.usize(..self.domains.len());
                let bytes = if self.random.bool() {
                    1
                } else {
                    self.random.usize(1..=self.domains.len() - offset)
                };
                let inputs = self.inputs.clone();
                let read = self.sample(word(terms, 0, offset as u32, bytes as u32), |at| {
                    Bits::new(
                        8 * bytes as u32,
                        BigUint::from_bytes_le(&inputs[at][offset..offset + bytes]),
                    )
                });
                self.resize(terms, read, width)
            }
        }
    }

    fn binary(&mut self, terms: &mut Terms, op: BinaryOp, a: Sample, b: Sample) -> Sample {
        self.sample(terms.binary(op, a.term, b.term), |at| {
            a.values[at].binary(op, &b.values[at])
        })
    }

    pub fn term(&mut self, terms: &mut Terms, width: u32, depth: u32) -> Sample {
        let Some(depth) = depth.checked_sub(self.random.u32(1..=2)) else {
            return self.leaf(terms, width);
        };
        match self.random.u8(..16) {
            0..3 if width == 1 => self.condition(terms, depth),
            0..8 => {
                let ops = [
                    Add, Add, Add, Sub, Sub, Mul, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl,
                    LShr, AShr,
                ];
                let (op, a) = (
                    self.random.choice(ops).unwrap(),
                    self.term(terms, width, depth),
                );
                let b = if self.random.u8(..3) == 0 {
                    self.any_constant(terms, width)
                } else {
                    self.term(terms, width, depth)
                };
                self.binary(terms, op, a, b)
            }
            8 => {
                use UnaryOp::*;
                let a = self.term(terms, width, depth);
                match self
                    .random
                    .choice([
                        CountOnes,
                        LeadingZeros,
                        TrailingZeros,
                        ReverseBits,
                        SwapBytes,
                        SwapBytes,
                    ])
                    .unwrap()
                {
                    SwapBytes if !width.is_multiple_of(8) || self.random.bool() => {
                        self.sample(terms.not(a.term), |at| a.values[at].not())
                    }
                    op => self.sample(terms.unary(op, a.term), |at| a.values[at].unary(op)),
                }
            }
            9 | 10 => {
                let (c, a, b) = (
                    self.condition(terms, depth),
                    self.term(terms, width, depth),
                    self.term(terms, width, depth),
                );
                self.sample(terms.ite(c.term, a.term, b.term), |at| {
                    [&b, &a][c.values[at].small() as usize].values[at].clone()
                })
            }
            11 if width > 1 => {
                let split = self.random.u32(1..width);
                let (high, low) = (
                    self.term(terms, width - split, depth),
                    self.term(terms, split, depth),
                );
                self.sample(terms.concat(high.term, low.term), |at| {
                    high.values[at].concat(&low.values[at])
                })
            }
            12 => {
                let read = self.read(terms, depth);
                self.resize(terms, read, width)
            }
            _ => {
                let other = self.width();
                let a = self.term(terms, other, depth + 1);
                self.resize(terms, a, width)
            }
        }
    }

    pub fn condition(&mut self, terms: &mut Terms, depth: u32) -> Sample {
        let width = self.width();
        let a = self.term(terms, width, depth);
        let b = match self.random.u8(..3) {
            // A value that the term does take makes both outcomes likely.
            0 => {
                let taken = self.random.choice(&a.values[..]).unwrap().clone();
                self.constant(terms, taken)
            }
            _ => self.term(terms, width, depth),
        };
        let (a, b) = if self.random.bool() { (a, b) } else { (b, a) };
        if self.random.u8(..8) == 0 {
            use OverflowOp::*;
            let op = self
                .random
                .choice([
                    SignedAdd,
                    UnsignedAdd,
                    SignedSub,
                    UnsignedSub,
                    SignedMul,
                    UnsignedMul,
                ])
                .unwrap();
            return self.sample(terms.overflows(op, a.term, b.term), |at| {
                a.values[at].overflows(op, &b.values[at])
            });
        }
        use Comparison::*;
        let op = self
            .random
            .choice([Eq, Eq, Eq, Ult, Ule, Slt, Sle])
            .unwrap();
        self.sample(terms.compare(op, a.term, b.term), |at| {
            a.values[at].compare(op, &b.values[at])
        })
    }

    /// Mostly in or near a small array, sometimes aligned, and sometimes negative.
    fn index(&mut self, terms: &mut Terms, depth: u32) -> Sample {
        let bits = self.random.u32(1..=4);
        let small = self.term(terms, bits, depth);
        let index = self.resize(terms, small, 32);
        let (op, by) = self
            .random
            .choice([
                (Mul, 0),
                (Mul, 1),
                (Mul, 2),
                (Mul, 4),
                (Add, 1),
                (Add, 4),
                (Sub, 1u8),
            ])
            .unwrap();
        let by = self.constant(terms, Bits::new(32, by));
        self.binary(terms, op, index, by)
    }

    /// An array, and its contents for each input.
    fn array(&mut self, terms: &mut Terms, depth: u32) -> (Term, Vec<Vec<u8>>) {
        let length = self.random.usize(..=16);
        let (mut array, mut contents) = match self.random.u8(..3) {
            0 => (
                terms.input(0, self.domains.len() as u32),
                self.inputs.clone(),
            ),
            1 => {
                let table: Vec<u8> = (0..length)
                    .map(|_| self.random.u8(..) >> self.random.u8(..8))
                    .collect();
                (terms.table(&table), vec![table; self.inputs.len()])
            }
            _ => {
                let cells: Vec<_> = (0..length).map(|_| self.leaf(terms, 8)).collect();
                let content = |at: usize| {
                    cells
                        .iter()
                        .map(|cell| cell.values[at].small() as u8)
                        .collect()
                };
                let array = terms.cells(&cells.iter().map(|cell| cell.term).collect::<Vec<_>>());
                (array, (0..self.inputs.len()).map(content).collect())
            }
        };
        for _ in 0..self.random.u8(..3) {
            if depth > 0 && self.random.u8(..3) == 0 {
                array = self.write_run(terms, array, &mut contents, depth - 1);
                continue;
            }
            let bytes = self.random.choice(SIZES).unwrap();
            let (index, value) = (self.index(terms, depth / 2), self.leaf(terms, 8 * bytes));
            array = terms.write(array, index.term, value.term);
            for (at, content) in contents.iter_mut().enumerate() {
                reference::write(content, &index.values[at], &value.values[at]);
            }
        }
        (array, contents)
    }

    /// A copy or a fill of a symbolic length.
    fn write_run(
        &mut self,
        terms: &mut Terms,
        array: Term,
        contents: &mut [Vec<u8>],
        depth: u32,
    ) -> Term {
        let [to, from, length] = [(); 3].map(|()| self.index(terms, depth / 2));
        let (width, most) = (32 << self.random.u8(..2), self.random.u32(1..20));
        let (length, byte) = (self.resize(terms, length, width), self.leaf(terms, 8));
        let source = self.random.bool().then(|| self.array(terms, depth));
        for (at, content) in contents.iter_mut().enumerate() {
            let count = length.values[at].small().min(most.into()) as u32;
            let bytes = match &source {
                Some((_, source)) => reference::read(&source[at], &from.values[at], count),
                None => Bits::new(
                    8 * count,
                    BigUint::from_bytes_le(&[byte.values[at].small() as u8; 20]),
                ),
            };
            reference::write(content, &to.values[at], &bytes);
        }
        let run = match source {
            Some((source, _)) => terms.copied(source, from.term, length.term, most),
            None => terms.repeated(byte.term, length.term, most),
        };
        terms.write(array, to.term, run)
    }

    fn read(&mut self, terms: &mut Terms, depth: u32) -> Sample {
        let (array, contents) = self.array(terms, depth);
        let (index, bytes) = (
            self.index(terms, depth / 2),
            self.random.choice(SIZES).unwrap(),
        );
        self.sample(terms.read(array, index.term, bytes), |at| {
            reference::read(&contents[at], &index.values[at], bytes)
        })
    }
}

impl Generator {
    /// Multiples of the input's bytes, added at several widths, at any of which they may wrap.
    fn sum(&mut self, terms: &mut Terms, width: u32, depth: u32) -> Sample {
        let earlier = self.random.choice(&self.pool);
        if let Some(sum) =
            earlier.filter(|sum| terms.width(sum.term) == width && !terms.is_constant(sum.term))
        {
            return sum.clone();
        }
        let Some(depth) = depth.checked_sub(self.random.u32(1..=2)) else {
            let offset = self.random.usize(..self.domains.len());
            let values = Vec::from_iter(self.inputs.iter().map(|input| input[offset]));
            let byte = self.sample(word(terms, 0, offset as u32, 1), |at| {
                Bits::new(8, values[at])
            });
            return self.resize(terms, byte, width);
        };
        let first = self.sum(terms, width, depth);
        let value = self
            .random
            .choice([1, 2, 3, -1, -2, -5, 100, -130, 1 << 24, i64::MIN])
            .unwrap();
        let constant = self.constant(terms, Bits::new(width, value as u64));
        let (op, second) = match self.random.u8(..7) {
            0 | 1 => (Add, self.sum(terms, width, depth)),
            2 | 3 => (Sub, self.sum(terms, width, depth)),
            4 => (Mul, constant),
            5 => {
                let other = self.random.choice([8, 16, 32, 64]).unwrap();
                let inner = self.sum(terms, other, depth + 1);
                (Add, self.resize(terms, inner, width))
            }
            _ => (Add, constant),
        };
        self.binary(terms, op, first, second)
    }

    pub fn comparison_of_sums(&mut self, terms: &mut Terms) -> Sample {
        let width = self.random.choice([8, 16, 32, 32, 32, 32, 64]).unwrap();
        let [a, b] = [2, 2].map(|depth| self.sum(terms, width, depth));
        let comparison = self
            .random
            .choice([Eq, Ult, Ult, Ule, Slt, Slt, Sle])
            .unwrap();
        self.sample(terms.compare(comparison, a.term, b.term), |at| {
            a.values[at].compare(comparison, &b.values[at])
        })
    }

    /// A comparison of what two reads give, in an array that is too long for a tree of multiplexers.
    pub fn comparison_of_wide_reads(&mut self, terms: &mut Terms) -> Sample {
        let bytes = self.random.u32(1..=2);
        let mut random = Rng::with_seed(self.random.u64(..2));
        let sources = Vec::from_iter((0..200).map(|_| {
            (
                random.usize(..=self.domains.len()),
                random.u8(..4),
                random.u8(..8),
            )
        }));
        // A cell is a constant, a byte of the input, or their sum.
        let cells = Vec::from_iter(sources.iter().map(|&(offset, constant, form)| {
            let constant = terms.constant(8, u64::from(if form == 0 { constant } else { 0 }));
            match offset < self.domains.len() {
                true => {
                    let byte = word(terms, 0, offset as u32, 1);
                    terms.add(byte, constant)
                }
                false => constant,
            }
        }));
        let (array, inputs) = (terms.cells(&cells), self.inputs.clone());
        let [a, b] = [0, 1].map(|_| {
            let narrow = self.sum(terms, 8, 2);
            let index = self.resize(terms, narrow, 32);
            self.sample(terms.read(array, index.term, bytes), |at| {
                let contents = sources.iter().map(|&(offset, constant, form)| {
                    let byte = inputs[at].get(offset).copied().unwrap_or(0);
                    byte.wrapping_add(if form == 0 { constant } else { 0 })
                });
                reference::read(&Vec::from_iter(contents), &index.values[at], bytes)
            })
        });
        let comparison = self.random.choice([Eq, Ult]).unwrap();
        self.sample(terms.compare(comparison, a.term, b.term), |at| {
            a.values[at].compare(comparison, &b.values[at])
        })
    }
}
