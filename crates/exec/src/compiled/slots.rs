//! What is known of the frame's slots within one block, so that each is loaded, tested and stored as seldom as can be.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translate::Translator;
use crate::code::{Slot, Src};
use crate::value::{self, SYMBOLIC};

pub(super) const SLOT_SIZE: usize = size_of::<value::Value>();

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tag {
    /// Of a concrete number.
    Zero,
    Concrete(Value),
    Any(Value),
}

#[derive(Clone, Copy, Default)]
struct Known {
    bits: Option<Value>,
    tag: Option<Tag>,
    /// The comparison that has given the bits, on which a branch can be made directly.
    truth: Option<Value>,
    is_dirty: bool,
    /// Whether the tag in the frame is zero.
    has_stored_zero: bool,
}

#[derive(Default)]
pub(super) struct Slots {
    known: BTreeMap<usize, Known>,
    /// Bits that must all be clear, or else something that was computed since the last write is wrong.
    doubts: Option<Value>,
}

impl Translator<'_> {
    pub fn constant(&self, src: Src) -> Option<value::Value> {
        (src.slot_index() >= self.code.frame_size as usize)
            .then(|| self.code.constants[src.constant_index()])
    }

    fn known(&mut self, src: Src) -> &mut Known {
        self.slots.known.entry(src.slot_index()).or_default()
    }

    /// The bits, which may name a term.
    pub fn raw_bits(&mut self, src: Src) -> Value {
        if let Some(constant) = self.constant(src) {
            return self.number(constant.to_words()[0]);
        }
        let known = self.known(src).bits;
        let bits = known.unwrap_or_else(|| self.load(self.frame, src.slot_index() * SLOT_SIZE));
        *self.known(src).bits.insert(bits)
    }

    pub fn tag(&mut self, src: Src) -> Tag {
        match self.constant(src).map(|it| it.to_words()[1]) {
            Some(0) => Tag::Zero,
            Some(tag) if tag & SYMBOLIC == 0 => Tag::Concrete(self.number(tag)),
            Some(tag) => Tag::Any(self.number(tag)),
            None => {
                let known = self.known(src).tag;
                let tag = known.unwrap_or_else(|| {
                    Tag::Any(self.load(self.frame, src.slot_index() * SLOT_SIZE + 8))
                });
                *self.known(src).tag.insert(tag)
            }
        }
    }

    pub fn tag_bits(&mut self, tag: Tag) -> Value {
        match tag {
            Tag::Zero => self.number(0),
            Tag::Concrete(bits) | Tag::Any(bits) => bits,
        }
    }

    /// The test is put off until something is written, which saves branches.
    pub fn doubt(&mut self, bits: Value) {
        let all = self
            .slots
            .doubts
            .map_or(bits, |earlier| self.builder.ins().bor(earlier, bits));
        self.slots.doubts = Some(all);
    }

    /// Notes what a test has shown of a tag, for every slot that has it.
    pub fn learn(&mut self, old: Tag, new: Tag) {
        for known in self
            .slots
            .known
            .values_mut()
            .filter(|it| it.tag == Some(old))
        {
            known.tag = Some(new);
            known.has_stored_zero |= new == Tag::Zero && !known.is_dirty;
        }
    }

    /// Of a value that has to be concrete.
    pub fn concrete_tag(&mut self, src: Src) -> Tag {
        let Tag::Any(tag) = self.tag(src) else {
            return self.tag(src);
        };
        let is_symbolic = self.and(tag, SYMBOLIC);
        self.doubt(is_symbolic);
        self.learn(Tag::Any(tag), Tag::Concrete(tag));
        Tag::Concrete(tag)
    }

    /// Of a value that has to be concrete, and may be a pointer.
    pub fn bits(&mut self, src: Src) -> Value {
        self.concrete_tag(src);
        self.raw_bits(src)
    }

    /// Of a value that has to be concrete, and to have come from no object.
    pub fn plain_bits(&mut self, src: Src) -> Value {
        if let tag @ (Tag::Any(bits) | Tag::Concrete(bits)) = self.tag(src) {
            self.doubt(bits);
            self.learn(tag, Tag::Zero);
        }
        self.raw_bits(src)
    }

    /// Only a value as wide as a pointer is likely to have an origin.
    pub fn operand(&mut self, src: Src, width: u32) -> Value {
        match width == self.pointer_bits {
            true => self.bits(src),
            false => self.plain_bits(src),
        }
    }

    pub fn condition(&mut self, src: Src) -> Value {
        let truth = self
            .slots
            .known
            .get(&src.slot_index())
            .and_then(|it| it.truth);
        truth.unwrap_or_else(|| self.plain_bits(src))
    }

    pub fn write(&mut self, dst: Slot, bits: Value, tag: Tag) {
        let known = self.known(dst.into());
        *known = Known {
            bits: Some(bits),
            tag: Some(tag),
            truth: None,
            is_dirty: true,
            has_stored_zero: known.has_stored_zero,
        };
    }

    pub fn write_truth(&mut self, dst: Slot, truth: Value) {
        let bits = self
            .builder
            .ins()
            .uextend(cranelift_codegen::ir::types::I64, truth);
        self.write(dst, bits, Tag::Zero);
        self.known(dst.into()).truth = Some(truth);
    }

    pub fn flush_slots(&mut self) {
        if let Some(doubts) = self.slots.doubts.take() {
            self.require_that(IntCC::Equal, doubts, 0);
        }
        let mut all = std::mem::take(&mut self.slots.known);
        for (&slot, known) in all.iter_mut().filter(|(_, it)| it.is_dirty) {
            let (bits, tag) = known.bits.zip(known.tag).expect("both were written");
            self.store(bits, self.frame, slot * SLOT_SIZE);
            if !(tag == Tag::Zero && known.has_stored_zero) {
                let tag = self.tag_bits(tag);
                self.store(tag, self.frame, slot * SLOT_SIZE + 8);
            }
            (known.is_dirty, known.has_stored_zero) = (false, tag == Tag::Zero);
        }
        self.slots.known = all;
    }
}
