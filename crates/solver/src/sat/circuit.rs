//! A Boolean circuit with structural hashing: equal gates are one gate, and constants fold away.

use std::ops::Not;

use rustc_hash::FxHashMap;

use super::elements::ElementId;
use crate::term::Byte;

/// A gate's output, or its negation.
#[derive(Copy, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Debug)]
pub(super) struct Bit(u32);

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn gate(self) -> usize {
        (self.0 / 2) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negated_if(self, negate: bool) -> Bit {
        Bit(self.0 ^ u32::from(negate))
    }

    pub fn plain(self) -> Bit {
        Bit(self.0 & !1)
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Bit {
        Bit(value.into())
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        Bit(self.0 ^ 1)
    }
}

#[derive(Copy, Clone, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    False,
    /// A bit of an unknown byte.
    Input(Byte, u8),
    /// A bit of a byte that is read from an array, which lemmas define on demand.
    Element(ElementId, u8),
    And([Bit; 2]),
    Xor([Bit; 2]),
    /// The selector, then the outputs for when it is set and clear.
    Mux([Bit; 3]),
    Majority([Bit; 3]),
}

impl Gate {
    pub fn inputs(&self) -> &[Bit] {
        match self {
            Gate::False | Gate::Input(..) | Gate::Element(..) => &[],
            Gate::And(inputs) | Gate::Xor(inputs) => inputs,
            Gate::Mux(inputs) | Gate::Majority(inputs) => inputs,
        }
    }
}

pub(super) struct Circuit {
    pub gates: Vec<Gate>,
    outputs: FxHashMap<Gate, Bit>,
}

impl Default for Circuit {
    fn default() -> Circuit {
        Circuit {
            gates: vec![Gate::False],
            outputs: FxHashMap::default(),
        }
    }
}

impl Circuit {
    pub fn add_unknown(&mut self, gate: Gate) -> Bit {
        self.gates.push(gate);
        Bit(2 * (self.gates.len() as u32 - 1))
    }

    fn output(&mut self, gate: Gate) -> Bit {
        *self.outputs.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Bit(2 * (self.gates.len() as u32 - 1))
        })
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (Bit::FALSE, _) => Bit::FALSE,
            (Bit::TRUE, other) => other,
            (a, b) if a == b => a,
            (a, b) if a == !b => Bit::FALSE,
            (a, b) => self.output(Gate::And([a, b])),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let output = match (a.min(b).plain(), a.max(b).plain()) {
            (Bit::FALSE, other) => other,
            (a, b) if a == b => Bit::FALSE,
            (a, b) => self.output(Gate::Xor([a, b])),
        };
        output.negated_if(a.is_negated() != b.is_negated())
    }

    pub fn mux(&mut self, selector: Bit, set: Bit, clear: Bit) -> Bit {
        match (selector, set, clear) {
            _ if set == clear => set,
            (Bit::FALSE, ..) => clear,
            _ if selector.is_negated() => self.mux(!selector, clear, set),
            _ if set == Bit::TRUE || set == selector => self.or(selector, clear),
            _ if set == Bit::FALSE || set == !selector => self.and(!selector, clear),
            _ if clear == Bit::TRUE || clear == !selector => self.or(!selector, set),
            _ if clear == Bit::FALSE || clear == selector => self.and(selector, set),
            _ if set == !clear => self.xor(selector, clear),
            _ if set.is_negated() => !self.output(Gate::Mux([selector, !set, !clear])),
            _ => self.output(Gate::Mux([selector, set, clear])),
        }
    }

    pub fn majority(&mut self, mut inputs: [Bit; 3]) -> Bit {
        inputs.sort_unstable();
        match inputs {
            [Bit::FALSE, b, c] => self.and(b, c),
            [Bit::TRUE, b, c] => self.or(b, c),
            [a, b, c] if a == b || b == !c => a,
            [a, b, c] if b == c || a == !b => c,
            [a, ..] if a.is_negated() => !self.output(Gate::Majority(inputs.map(Bit::not))),
            _ => self.output(Gate::Majority(inputs)),
        }
    }
}
