//! Prints terms for people. The output is bounded, however large the term.

use std::fmt::{self, Display, Formatter};

use super::{BinaryOp, Byte, Op, Term, Terms};

/// The operations shown before the rest becomes `...`.
const LIMIT: usize = 200;

impl Terms {
    /// A readable form in C-like notation. `x[4..12]` takes bits 4 to 11, and `++` concatenates.
    pub fn display(&self, term: Term) -> impl Display + '_ {
        fmt::from_fn(move |out| {
            Printer {
                terms: self,
                out,
                left: LIMIT,
            }
            .term(term)
        })
    }

    /// The first byte of a little-endian word of consecutive unknowns.
    fn as_word(&self, mut term: Term) -> Option<Byte> {
        let mut above = None;
        loop {
            let (high, low) = match self.op(term) {
                Op::Concat(high, low) => (high, Some(low)),
                _ => (term, None),
            };
            let Op::Byte(byte) = self.op(high) else {
                return None;
            };
            if above.is_some_and(|above| above != byte.0 + 1) {
                return None;
            }
            let Some(low) = low else { return Some(byte) };
            (above, term) = (Some(byte.0), low);
        }
    }
}

struct Printer<'a, 'b> {
    terms: &'a Terms,
    out: &'a mut Formatter<'b>,
    left: usize,
}

impl Printer<'_, '_> {
    fn term(&mut self, term: Term) -> fmt::Result {
        if self.left == 0 {
            return self.out.write_str("...");
        }
        self.left -= 1;
        let (terms, width) = (self.terms, self.terms.width(term));
        match terms.op(term) {
            Op::Constant(value) if width == 1 => write!(self.out, "{}", value == 1),
            Op::Constant(value @ ..1024) => write!(self.out, "{value}"),
            Op::Constant(value) => write!(self.out, "{value:#x}"),
            Op::LargeConstant(_) if width > 256 => write!(self.out, "constant{width}"),
            Op::LargeConstant(_) => {
                write!(self.out, "{:#x}", terms.as_number(term).unwrap_or_default())
            }
            Op::Byte(byte) => write!(self.out, "{byte}"),
            Op::Not(a) => self.list(if width == 1 { "!" } else { "~" }, &[a], "", ""),
            Op::Unary(op, a) => self.call(format_args!("{op:?}"), &[a]),
            Op::Binary(op, a, b) => self.infix(a, symbol(op), b),
            Op::Equal(a, b) => self.infix(a, " == ", b),
            Op::Less {
                signed,
                left,
                right,
            } => self.infix(left, if signed { " <s " } else { " < " }, right),
            Op::Ite(condition, a, b) => {
                self.list("(", &[condition], "", " ? ")?;
                self.list("", &[a, b], " : ", ")")
            }
            Op::Extract(a, low) => self.list("", &[a], "", &format!("[{low}..{}]", low + width)),
            Op::Concat(high, low) => match terms.as_word(term) {
                Some(first) => write!(self.out, "u{width}({first})"),
                None => self.infix(high, " ++ ", low),
            },
            Op::ZeroExtend(a) => self.call(format_args!("zext{width}"), &[a]),
            Op::SignExtend(a) => self.call(format_args!("sext{width}"), &[a]),
            Op::Float(format, op, operands) => {
                self.call(format_args!("{format:?}.{op:?}"), &operands[..op.arity()])
            }
            Op::Read(array, index) => self.call(format_args!("read{width}"), &[array, index]),
            Op::Input(ordinal) => write!(self.out, "input{ordinal}"),
            Op::Table(_) => write!(self.out, "table{width}"),
            Op::Cells(_) => write!(self.out, "cells{width}"),
            Op::Copy(array, start, length) => {
                self.call(format_args!("copy"), &[array, start, length])
            }
            Op::Fill(byte, length) => self.call(format_args!("fill"), &[byte, length]),
            Op::Write(array, index, value) => {
                self.call(format_args!("write"), &[array, index, value])
            }
        }
    }

    fn infix(&mut self, a: Term, symbol: &str, b: Term) -> fmt::Result {
        self.list("(", &[a, b], symbol, ")")
    }

    fn call(&mut self, name: fmt::Arguments, operands: &[Term]) -> fmt::Result {
        self.out.write_fmt(name)?;
        self.list("(", operands, ", ", ")")
    }

    fn list(&mut self, open: &str, operands: &[Term], between: &str, close: &str) -> fmt::Result {
        for (position, &operand) in operands.iter().enumerate() {
            self.out
                .write_str(if position == 0 { open } else { between })?;
            self.term(operand)?;
        }
        self.out.write_str(close)
    }
}

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => " + ",
        BinaryOp::Sub => " - ",
        BinaryOp::Mul => " * ",
        BinaryOp::UDiv => " / ",
        BinaryOp::SDiv => " /s ",
        BinaryOp::URem => " % ",
        BinaryOp::SRem => " %s ",
        BinaryOp::And => " & ",
        BinaryOp::Or => " | ",
        BinaryOp::Xor => " ^ ",
        BinaryOp::Shl => " << ",
        BinaryOp::LShr => " >> ",
        BinaryOp::AShr => " >>s ",
    }
}
