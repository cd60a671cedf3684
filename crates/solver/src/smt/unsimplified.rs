//! Writes a call to the simplifier as it was made, for the cross-check to compare with its result.

use super::script::{Script, literal, slice};
use crate::term::{Call, Comparison, Op, Rewrite, Term};

/// A read of a longer table is not written out.
const LONGEST_TABLE: u32 = 4096;

impl Script<'_> {
    /// Asserts that the result differs from what was asked for, unless that is too large to say.
    pub(super) fn assert_wrong(&mut self, rewrite: &Rewrite) -> Option<()> {
        let term = |position: usize| Term::from_bits(rewrite.arguments[position]);
        let width = self.terms.width(rewrite.result);
        let less = |signed, left, right| Op::Less {
            signed,
            left: term(left),
            right: term(right),
        };
        let mut plain = |op| self.expression(op, width);
        let meant = match rewrite.call {
            Call::Not => plain(Op::Not(term(0))),
            Call::Binary(op) => plain(Op::Binary(op, term(0), term(1))),
            Call::Compare(Comparison::Eq) => plain(Op::Equal(term(0), term(1))),
            Call::Compare(Comparison::Ult) => plain(less(false, 0, 1)),
            Call::Compare(Comparison::Slt) => plain(less(true, 0, 1)),
            Call::Compare(Comparison::Ule) => format!("(bvnot {})", plain(less(false, 1, 0))),
            Call::Compare(Comparison::Sle) => format!("(bvnot {})", plain(less(true, 1, 0))),
            Call::Ite => plain(Op::Ite(term(0), term(1), term(2))),
            Call::Extract => plain(Op::Extract(term(0), rewrite.arguments[1])),
            Call::Concat => plain(Op::Concat(term(0), term(1))),
            Call::ZeroExtend => plain(Op::ZeroExtend(term(0))),
            Call::SignExtend => plain(Op::SignExtend(term(0))),
            Call::Read => self.read(term(0), term(1), width / 8)?,
            Call::ReadInside => {
                let last = self.terms.width(term(0)).checked_sub(width / 8)?;
                let index = self.word(term(1));
                self.assert_formula(&format!("(bvule {index} {})", literal(last, 32)));
                self.read(term(0), term(1), width / 8)?
            }
            Call::Constant => return None,
        };
        let result = self.word(rewrite.result);
        self.assert_formula(&format!("(distinct {meant} {result})"));
        Some(())
    }

    fn read(&mut self, array: Term, index: Term, bytes: u32) -> Option<String> {
        let index = self.word(index);
        let mut word: Option<String> = None;
        for offset in 0..bytes {
            let byte =
                self.byte_or_zero(array, &format!("(bvadd {index} {})", literal(offset, 32)))?;
            word = Some(word.map_or(byte.clone(), |low| format!("(concat {byte} {low})")));
        }
        word
    }

    fn byte_or_zero(&mut self, array: Term, at: &str) -> Option<String> {
        let (at, length) = (self.define(32, at), literal(self.terms.width(array), 32));
        Some(format!(
            "(ite (bvult {at} {length}) {} #x00)",
            self.cell(array, &at)?
        ))
    }

    fn cell(&mut self, mut array: Term, at: &str) -> Option<String> {
        let (terms, mut writes) = (self.terms, Vec::new());
        while let Op::Write(earlier, index, value) = terms.op(array) {
            writes.push((index, value));
            array = earlier;
        }
        // Each is a condition on the position, and the byte that is there if it holds.
        let mut stored: Vec<(String, String)> = Vec::new();
        let is_at = |index: String| format!("(= {at} {index})");
        let mut cell = literal(0, 8);
        match terms.op(array) {
            Op::Input(ordinal) => cell = self.input_element(ordinal, terms.width(array), at, 0),
            _ if terms.width(array) > LONGEST_TABLE => return None,
            Op::Table(id) => {
                let cells = (0..).zip(terms.bytes_of(id));
                stored.extend(
                    cells.map(|(index, byte)| (is_at(literal(index, 32)), literal(byte, 8))),
                );
            }
            Op::Cells(id) => {
                let cells = (0..).zip(terms.cells_of(id));
                stored.extend(
                    cells.map(|(index, &byte)| (is_at(literal(index, 32)), self.word(byte))),
                );
            }
            op => unreachable!("{op:?} is not an array"),
        }
        for (index, value) in writes.into_iter().rev() {
            let index = self.word(index);
            if let Op::Copy(.., length) | Op::Fill(_, length) = terms.op(value) {
                stored.push(self.cell_of_run(value, length, &format!("(bvsub {at} {index})"))?);
                continue;
            }
            let word = self.word(value);
            stored.extend((0..terms.width(value) / 8).map(|offset| {
                let place = format!("(bvadd {index} {})", literal(offset, 32));
                (is_at(place), slice(&word, 8 * offset, 8))
            }));
        }
        let opened = stored.iter().rev();
        let opened = opened.map(|(condition, byte)| format!("(ite {condition} {byte} "));
        Some(opened.collect::<String>() + &cell + &")".repeat(stored.len()))
    }

    /// Whether a `Copy` or a `Fill` reaches this far from its start, and its byte there.
    fn cell_of_run(&mut self, run: Term, length: Term, distance: &str) -> Option<(String, String)> {
        let (terms, distance) = (self.terms, self.define(32, distance));
        let reaches = format!(
            "(and (bvult ((_ zero_extend {}) {distance}) {}) (bvult {distance} {}))",
            terms.width(length) - 32,
            self.word(length),
            literal(terms.width(run), 32)
        );
        let byte = match terms.op(run) {
            Op::Copy(source, start, _) => {
                let start = self.word(start);
                self.byte_or_zero(source, &format!("(bvadd {start} {distance})"))?
            }
            Op::Fill(byte, _) => self.word(byte),
            op => unreachable!("{op:?} is not a run of bytes"),
        };
        Some((reaches, byte))
    }
}
