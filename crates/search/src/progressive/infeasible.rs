//! Proves that no state at all can take a marker path.
//!
//! The path is run once, from a state about which nothing is assumed. Whatever is not modelled exactly
//! is a new unknown: a load, unless the same address was just read or written, and every float. So
//! each real execution of the path satisfies the constraints, and if nothing does, there is none.

use lodestone_ir::{
    AccessMode, BinaryOp, Body, Constant, Extension, MarkerPath, Operand, Operation, Point,
    Predicate, Reg, Symbol, Terminator,
};
use lodestone_solver::{Answer, Path};
use rustc_hash::FxHashMap;

use super::analysis::stretch;
use lodestone_exec::Machine;
use lodestone_exec::value::{Origin, Value, mask, sign_extend};

struct Proof<'a, 'p> {
    machine: &'a mut Machine<'p>,
    body: &'a Body,
    registers: FxHashMap<Reg, Value>,
    symbols: FxHashMap<Symbol, Value>,
    /// What memory is known to hold: an address, a width and a value.
    known: Vec<(Value, u32, Value)>,
    unknowns: u32,
}

pub fn is_infeasible(machine: &mut Machine, body: &Body, points: &MarkerPath) -> bool {
    let mut proof = Proof {
        machine,
        body,
        registers: FxHashMap::default(),
        symbols: FxHashMap::default(),
        known: Vec::new(),
        unknowns: 0,
    };
    let mut path = Path::default();
    for step in points.windows(2) {
        let Point::Enter(next) = step[1] else {
            break;
        };
        for instruction in stretch(body, step[0], step[1]).0 {
            proof.operation(&instruction.operation);
        }
        let condition = proof.leave(&body.blocks[step[0].block()].terminator, next);
        let machine = &mut *proof.machine;
        let condition = machine.term(condition, 1);
        match machine.solver.check(&mut machine.terms, &path, condition) {
            Answer::Sat(witness) => {
                machine
                    .solver
                    .assume(&mut machine.terms, &mut path, condition, &witness)
            }
            Answer::Unsat => return true,
            Answer::Unknown => break,
        }
    }
    false
}

impl Proof<'_, '_> {
    fn unknown(&mut self, width: u32) -> Value {
        let (terms, length) = (&mut self.machine.terms, width.div_ceil(8));
        let (array, first) = (terms.input(self.unknowns, length), terms.constant(32, 0));
        self.unknowns += 1;
        Value::symbolic(terms.read(array, first, length)).resize(terms, 8 * length, width)
    }

    fn width(&self, reg: Reg) -> u32 {
        self.body.registers[reg]
            .ty
            .bits(&self.machine.image.program.target)
    }

    fn value(&mut self, operand: &Operand, width: u32) -> Value {
        match *operand {
            Operand::Reg(reg) => {
                let known = self.registers.get(&reg).copied();
                let value = known.unwrap_or_else(|| self.unknown(self.width(reg)));
                self.registers.insert(reg, value);
                value
            }
            Operand::Constant(Constant::Bits(bits)) => Value::concrete(bits & mask(width)),
            Operand::Constant(Constant::Address { symbol, offset }) => {
                // Where it lies is unknown, but not which object it is.
                let origin = self.machine.image.address(symbol, 0).origin();
                let known = self.symbols.get(&symbol).copied();
                let start = known.unwrap_or_else(|| self.unknown(self.machine.pointer_bits));
                self.symbols.insert(symbol, start);
                self.machine.displace(start.with_origin(origin), offset)
            }
            Operand::Constant(_) => self.unknown(width),
        }
    }

    fn operation(&mut self, operation: &Operation) {
        let (destinations, word) = (operation.destinations(), self.machine.pointer_bits);
        let width = destinations.first().map_or(0, |&reg| self.width(reg));
        let result = match *operation {
            Operation::Copy { ref src, .. } => Some(self.value(src, width)),
            Operation::Binary {
                op,
                ref lhs,
                ref rhs,
                ..
            } => {
                let (lhs, rhs) = (self.value(lhs, width), self.value(rhs, width));
                let result = self.machine.binary(op, width, lhs, rhs);
                let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
                let is_division = matches!(
                    op,
                    BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem
                );
                // Processors differ in what these give where C does not say.
                let is_defined = match () {
                    _ if is_shift => self.machine.compare(
                        Predicate::Ult,
                        width,
                        rhs,
                        Value::concrete(width.into()),
                    ),
                    _ if is_division => {
                        self.machine.compare(Predicate::Ne, width, rhs, Value::ZERO)
                    }
                    _ => Value::concrete(1),
                };
                let anything = self.unknown(width);
                Some(self.machine.select(is_defined, width, result, anything))
            }
            Operation::Compare {
                predicate,
                width,
                ref lhs,
                ref rhs,
                ..
            } => {
                let (lhs, rhs) = (self.value(lhs, width), self.value(rhs, width));
                Some(self.machine.compare(predicate, width, lhs, rhs))
            }
            Operation::Resize {
                ref src,
                from,
                extension,
                ..
            } => {
                let value = self.value(src, from);
                Some(
                    self.machine
                        .resize(value, from, width, extension == Extension::Sign),
                )
            }
            Operation::Select {
                ref condition,
                ref then,
                ref otherwise,
                ..
            } => {
                let condition = self.value(condition, 1);
                let (then, otherwise) = (self.value(then, width), self.value(otherwise, width));
                Some(
                    self.machine
                        .select(condition, width, then, otherwise)
                        .with_origin(Origin::NONE),
                )
            }
            Operation::Offset {
                ref base,
                constant,
                ref indices,
                ..
            } => {
                let base = self.value(base, word);
                let mut address = self.machine.displace(base, constant);
                for index in indices {
                    let count = self.value(&index.value, index.width);
                    let count = self.machine.resize(count, index.width, word, true);
                    let stride = Value::concrete(index.stride as u64 & mask(word));
                    let distance = self.machine.binary(BinaryOp::Mul, word, count, stride);
                    // An index out of bounds may land in another variable.
                    address = self.machine.binary(BinaryOp::Add, word, address, distance);
                }
                Some(address)
            }
            Operation::Load {
                ref address,
                mode: AccessMode::Plain,
                ..
            } => {
                let address = self.value(address, word);
                let mut known = self.known.iter();
                let earlier = known
                    .find(|known| (known.0, known.1) == (address, width))
                    .map(|known| known.2);
                let value = earlier.unwrap_or_else(|| self.unknown(width));
                self.known.push((address, width, value));
                Some(value)
            }
            Operation::Store {
                ref address,
                ref value,
                ty,
                ..
            } => {
                let width = ty.bits(&self.machine.image.program.target);
                let (address, value) = (self.value(address, word), self.value(value, width));
                let mut known = std::mem::take(&mut self.known);
                known.retain(|&(other, other_width, _)| {
                    self.are_apart((address, width), (other, other_width))
                });
                known.push((address, width, value));
                self.known = known;
                None
            }
            Operation::CopyMemory { .. }
            | Operation::FillMemory { .. }
            | Operation::VaStart { .. }
            | Operation::Call(_)
            | Operation::Trap(_) => {
                self.known.clear();
                None
            }
            _ => None,
        };
        for &reg in destinations {
            match result {
                Some(value) => self.registers.insert(reg, value),
                None => self.registers.remove(&reg),
            };
        }
    }

    /// Whether two accesses, each an address and a width, can share no byte.
    fn are_apart(
        &mut self,
        (one, one_width): (Value, u32),
        (other, other_width): (Value, u32),
    ) -> bool {
        if one.origin() != other.origin()
            && [one, other]
                .iter()
                .all(|at| at.origin().segment().is_some())
        {
            return true;
        }
        let word = self.machine.pointer_bits;
        let distance = self.machine.binary(BinaryOp::Sub, word, other, one).bits();
        distance
            .map(|bits| sign_extend(bits, word))
            .is_some_and(|distance| {
                distance >= one_width.div_ceil(8).into()
                    || distance <= -i64::from(other_width.div_ceil(8))
            })
    }

    /// Makes the moves on the way to `next`, and gives the condition for going there.
    fn leave(&mut self, terminator: &Terminator, next: lodestone_ir::BlockId) -> Value {
        let condition = match terminator {
            Terminator::Branch {
                condition,
                then,
                otherwise,
            } if then.target != otherwise.target => {
                let condition = self.value(condition, 1);
                if then.target == next {
                    condition
                } else {
                    self.machine.not(condition)
                }
            }
            Terminator::Switch {
                value,
                width,
                cases,
                edges,
            } => {
                let (value, is_default) = (self.value(value, *width), edges[0].target == next);
                let mut matches = Value::ZERO;
                for &(case, edge) in cases {
                    if (edges[edge as usize].target == next) != is_default {
                        let equal = self.machine.compare(
                            Predicate::Eq,
                            *width,
                            value,
                            Value::concrete(case),
                        );
                        matches = self.machine.binary(BinaryOp::Or, 1, matches, equal);
                    }
                }
                if is_default {
                    self.machine.not(matches)
                } else {
                    matches
                }
            }
            _ => Value::concrete(1),
        };
        let moves = terminator
            .edges()
            .find(|edge| edge.target == next)
            .map_or(&[][..], |edge| &edge.moves);
        let moved: Vec<_> = moves
            .iter()
            .map(|(dst, src)| (*dst, self.value(src, self.width(*dst))))
            .collect();
        self.registers.extend(moved);
        condition
    }
}
