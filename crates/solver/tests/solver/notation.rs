//! Expressions in prefix notation, as terms and as values of the reference.
//!
//! `5:32` and `-1:8` are constants with their widths. `zeros`, `primes` and `text` are arrays.

use std::collections::BTreeMap;

use lodestone_solver::BinaryOp::{self, *};
use lodestone_solver::{Comparison, OverflowOp, Term, Terms, UnaryOp};
use num_bigint::BigUint;

use crate::reference::{self, Bits};
use crate::word;

/// The unknowns by their widths. Each is the input whose ordinal is its letter.
const UNKNOWNS: [(&str, u32); 6] = [
    ("pqr", 1),
    ("ijk", 4),
    ("abc", 8),
    ("xyz", 32),
    ("uv", 64),
    ("w", 128),
];
const PRIMES: [u8; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
const TEXT: u32 = 0;
const TEXT_LENGTH: u32 = 300;

/// The bytes of each input, by its ordinal.
pub type Inputs = BTreeMap<u32, Vec<u8>>;

pub struct Expression {
    name: String,
    numbers: Vec<u32>,
    operands: Vec<Expression>,
}

enum Operator {
    Binary(BinaryOp),
    Compare(Comparison),
    Overflows(OverflowOp),
}

fn operator(name: &str) -> Operator {
    use Operator::*;
    match name {
        "+" => Binary(Add),
        "-" => Binary(Sub),
        "*" => Binary(Mul),
        "/" => Binary(UDiv),
        "/s" => Binary(SDiv),
        "%" => Binary(URem),
        "%s" => Binary(SRem),
        "&" => Binary(And),
        "|" => Binary(Or),
        "^" => Binary(Xor),
        "<<" => Binary(Shl),
        ">>" => Binary(LShr),
        ">>s" => Binary(AShr),
        "==" => Compare(Comparison::Eq),
        "<" => Compare(Comparison::Ult),
        "<=" => Compare(Comparison::Ule),
        "<s" => Compare(Comparison::Slt),
        "<=s" => Compare(Comparison::Sle),
        "+?" => Overflows(OverflowOp::UnsignedAdd),
        "-?" => Overflows(OverflowOp::UnsignedSub),
        "*?" => Overflows(OverflowOp::UnsignedMul),
        "+?s" => Overflows(OverflowOp::SignedAdd),
        "-?s" => Overflows(OverflowOp::SignedSub),
        "*?s" => Overflows(OverflowOp::SignedMul),
        _ => panic!("`{name}` is no operator"),
    }
}

impl Expression {
    /// Brackets are only for the reader.
    pub fn parse(text: &str) -> Expression {
        let mut tokens = text
            .split([' ', '(', ')'])
            .filter(|token| !token.is_empty());
        let expression = Expression::take(&mut tokens);
        assert_eq!(tokens.next(), None, "in {text}");
        expression
    }

    fn take<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Expression {
        let mut parts = tokens.next().expect("an operand").split(':');
        let mut expression = Expression {
            name: parts.next().unwrap().to_owned(),
            numbers: parts.map(|number| number.parse().unwrap()).collect(),
            operands: Vec::new(),
        };
        let arity = match &*expression.name {
            "zeros" | "primes" | "text" => 0,
            "zext" | "sext" | "bits" | "not" | "swap" | "bound" => 1,
            "ite" | "write" => 3,
            _ if expression.unknown().is_some() || expression.constant().is_some() => 0,
            _ => 2,
        };
        expression.operands = (0..arity).map(|_| Expression::take(tokens)).collect();
        expression
    }

    /// Its ordinal and its width.
    fn unknown(&self) -> Option<(u32, u32)> {
        let letter: char = self.name.parse().ok()?;
        let (_, width) = UNKNOWNS.iter().find(|(all, _)| all.contains(letter))?;
        Some((letter.into(), *width))
    }

    fn constant(&self) -> Option<Bits> {
        let (value, width) = (self.name.parse::<i128>().ok()?, self.numbers[0]);
        let wide = Bits::new(128, value as u128).extend(true, width.max(128));
        Some(wide.extract(0, width))
    }

    /// The length of each input that it mentions, by its ordinal.
    pub fn inputs(&self) -> BTreeMap<u32, u32> {
        let unknown = self
            .unknown()
            .map(|(ordinal, width)| (ordinal, width.div_ceil(8)));
        let text = (self.name == "text").then_some((TEXT, TEXT_LENGTH));
        let below = self.operands.iter().flat_map(Expression::inputs);
        below.chain(unknown).chain(text).collect()
    }

    pub fn term(&self, terms: &mut Terms) -> Term {
        if let Some((ordinal, width)) = self.unknown() {
            let bytes = word(terms, ordinal, 0, width.div_ceil(8));
            return terms.extract(bytes, 0, width);
        }
        if let Some(constant) = self.constant() {
            return terms.wide_constant(constant.width, &constant.value.to_u64_digits());
        }
        let operands: Vec<Term> = self.operands.iter().map(|one| one.term(terms)).collect();
        match (&*self.name, &self.numbers[..], &operands[..]) {
            ("zeros", ..) => terms.table(&[0; 1024]),
            ("primes", ..) => terms.table(&PRIMES),
            ("text", ..) => terms.input(TEXT, TEXT_LENGTH),
            ("zext", &[width], &[a]) => terms.zero_extend(a, width),
            ("sext", &[width], &[a]) => terms.sign_extend(a, width),
            ("bits", &[low, width], &[a]) => terms.extract(a, low, width),
            ("not", _, &[a]) => terms.not(a),
            ("swap", _, &[a]) => terms.unary(UnaryOp::SwapBytes, a),
            ("bound", _, &[a]) => terms.as_bound_on_sum(a).unwrap_or(a),
            ("either", _, &[a, b]) => terms.either(&[a], &[b], &mut Default::default()),
            ("++", _, &[a, b]) => terms.concat(a, b),
            ("ite", _, &[a, b, c]) => terms.ite(a, b, c),
            ("write", _, &[a, b, c]) => terms.write(a, b, c),
            ("read", &[bytes], &[a, b]) => terms.read(a, b, bytes),
            (name, ..) => match operator(name) {
                Operator::Binary(op) => terms.binary(op, operands[0], operands[1]),
                Operator::Compare(op) => terms.compare(op, operands[0], operands[1]),
                Operator::Overflows(op) => terms.overflows(op, operands[0], operands[1]),
            },
        }
    }

    pub fn value(&self, inputs: &Inputs) -> Bits {
        if let Some((ordinal, width)) = self.unknown() {
            return Bits::new(width, BigUint::from_bytes_le(&inputs[&ordinal]));
        }
        let operand = |position: usize| self.operands[position].value(inputs);
        match (&*self.name, &self.numbers[..]) {
            _ if self.operands.is_empty() => self.constant().unwrap(),
            ("zext", &[width]) => operand(0).extend(false, width),
            ("sext", &[width]) => operand(0).extend(true, width),
            ("bits", &[low, width]) => operand(0).extract(low, width),
            ("not", _) => operand(0).not(),
            ("swap", _) => operand(0).unary(UnaryOp::SwapBytes),
            ("bound", _) => operand(0),
            ("either", _) => operand(0).binary(Or, &operand(1)),
            ("++", _) => operand(0).concat(&operand(1)),
            ("ite", _) => operand(2 - operand(0).small() as usize),
            ("read", &[bytes]) => {
                reference::read(&self.operands[0].array(inputs), &operand(1), bytes)
            }
            (name, _) => match operator(name) {
                Operator::Binary(op) => operand(0).binary(op, &operand(1)),
                Operator::Compare(op) => operand(0).compare(op, &operand(1)),
                Operator::Overflows(op) => operand(0).overflows(op, &operand(1)),
            },
        }
    }

    fn array(&self, inputs: &Inputs) -> Vec<u8> {
        match (&*self.name, &self.operands[..]) {
            ("zeros", _) => vec![0; 1024],
            ("primes", _) => PRIMES.to_vec(),
            ("text", _) => inputs[&TEXT].clone(),
            ("write", [array, index, value]) => {
                let mut array = array.array(inputs);
                reference::write(&mut array, &index.value(inputs), &value.value(inputs));
                array
            }
            (name, _) => panic!("`{name}` is no array"),
        }
    }

    /// Its term as the solver prints it, with the unknowns by their letters.
    pub fn simplified(&self) -> String {
        let mut terms = Terms::new();
        let term = self.term(&mut terms);
        let mut text = terms.display(term).to_string().replace("input0", "text");
        for (letters, width) in UNKNOWNS {
            for letter in letters.chars() {
                let input = format!("input{}", u32::from(letter));
                let whole = match width {
                    ..8 => format!("{input}[0][0..{width}]"),
                    8 => format!("{input}[0]"),
                    _ => format!("u{width}({input}[0])"),
                };
                let letter = letter.to_string();
                text = text.replace(&whole, &letter).replace(&input, &letter);
            }
        }
        text
    }
}
