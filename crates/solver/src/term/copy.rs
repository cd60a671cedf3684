//! Copies of terms: into another store, or with bytes replaced. Shared parts are copied once.

use rustc_hash::FxHashMap;

use super::{Comparison, Op, Term, Terms};
use crate::{Path, deep};

/// In about nanoseconds.
const WORK_PER_REWRITE: u64 = 50;

/// Moves terms and paths from one worker's store to another's, keeping their structure.
pub struct Transfer<'a> {
    from: &'a Terms,
    to: &'a mut Terms,
    copies: FxHashMap<Term, Term>,
}

impl<'a> Transfer<'a> {
    pub fn new(from: &'a Terms, to: &'a mut Terms) -> Transfer<'a> {
        Transfer {
            from,
            to,
            copies: FxHashMap::default(),
        }
    }

    pub fn term(&mut self, term: Term) -> Term {
        if let Some(&copy) = self.copies.get(&term) {
            return copy;
        }
        let from = self.from;
        let width = from.width(term);
        let copy = deep(|| match from.op(term) {
            Op::LargeConstant(_) => self
                .to
                .number(width, from.as_number(term).unwrap_or_default()),
            Op::Table(id) => self.to.table(from.bytes_of(id)),
            Op::Cells(id) => {
                let cells: Vec<_> = from
                    .cells_of(id)
                    .iter()
                    .map(|&cell| self.term(cell))
                    .collect();
                self.to.cells(&cells)
            }
            op => {
                let op = op.map(|operand| self.term(operand));
                self.to.intern(op, width)
            }
        });
        self.copies.insert(term, copy);
        copy
    }

    /// The same constraints, with the same model.
    pub fn path(&mut self, path: &Path) -> Path {
        path.map_terms(|term| self.term(term))
    }
}

impl Terms {
    /// Replaces every uninitialised byte with a constant.
    pub fn fill_uninitialised(&mut self, term: Term, byte: u8) -> Term {
        self.fill_uninitialised_with(term, &mut |_| byte)
    }

    /// Replaces each uninitialised byte with what `filler` gives for it. The order follows from the structure.
    pub fn fill_uninitialised_with(
        &mut self,
        term: Term,
        filler: &mut dyn FnMut(Term) -> u8,
    ) -> Term {
        let mut replace = |terms: &mut Terms, part: Term| match terms.op(part) {
            _ if !terms.has_uninitialised(part) => Some(part),
            Op::Byte(_) => Some(terms.constant(8, filler(part).into())),
            _ => None,
        };
        self.rewrite(term, &mut FxHashMap::default(), &mut replace)
    }

    /// Replaces the subterms that `copies` names, and adds to it what every other subterm became.
    pub(crate) fn substitute(&mut self, term: Term, copies: &mut FxHashMap<Term, Term>) -> Term {
        self.rewrite(term, copies, &mut |_, _| None)
    }

    /// Rebuilds a term from the outermost subterms that `copies` or `replace` has a term for.
    fn rewrite(
        &mut self,
        term: Term,
        copies: &mut FxHashMap<Term, Term>,
        replace: &mut impl FnMut(&mut Terms, Term) -> Option<Term>,
    ) -> Term {
        if let Some(&copy) = copies.get(&term) {
            return copy;
        }
        self.work += WORK_PER_REWRITE;
        let copy = replace(self, term).unwrap_or_else(|| {
            deep(|| match self.op(term) {
                Op::Cells(id) => {
                    let mut cells = self.cells_of(id).to_vec();
                    for cell in &mut cells {
                        *cell = self.rewrite(*cell, copies, replace);
                    }
                    self.cells(&cells)
                }
                op => match op.map(|operand| self.rewrite(operand, copies, replace)) {
                    same if same == op => term,
                    changed => self.rebuild(changed, self.width(term)),
                },
            })
        });
        copies.insert(term, copy);
        copy
    }

    /// Simplifies an operation whose operands have changed.
    pub(crate) fn rebuild(&mut self, op: Op, width: u32) -> Term {
        match op {
            Op::Not(a) => self.not(a),
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Equal(a, b) => self.equal(a, b),
            Op::Less {
                signed: true,
                left,
                right,
            } => self.compare(Comparison::Slt, left, right),
            Op::Less { left, right, .. } => self.compare(Comparison::Ult, left, right),
            Op::Ite(condition, a, b) => self.ite(condition, a, b),
            Op::Extract(a, low) => self.extract(a, low, width),
            Op::Concat(high, low) => self.concat(high, low),
            Op::ZeroExtend(a) => self.zero_extend(a, width),
            Op::SignExtend(a) => self.sign_extend(a, width),
            Op::Float(format, op, operands) => self.float(op, format, &operands[..op.arity()]),
            Op::Read(array, index) => self.read(array, index, width / 8),
            Op::Write(array, index, value) => self.write(array, index, value),
            Op::Copy(..) | Op::Fill(..) => self.intern(op, width),
            _ => unreachable!("{op:?} has no operands"),
        }
    }
}
