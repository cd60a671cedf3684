//! Loads and stores, which do to a page what `Page::load` and `Page::store` do with a concrete value.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};

use super::Registers;
use super::entry::{map_for_load, map_for_store};
use super::slots::Tag;
use super::translate::Translator;
use crate::code::{Op, Src};
use crate::memory::{GRANULE, POINTER_ALIGN, Page, TLB_ENTRIES, TlbEntry};
use crate::value::{self, Origin, mask};

/// Some bytes of a page.
#[derive(Clone, Copy)]
struct Place {
    page: Value,
    at: Value,
    length: u32,
}

impl Translator<'_> {
    /// `None` for any other operation.
    pub fn access(&mut self, pc: u32, op: &Op) -> Option<()> {
        match *op {
            Op::Load {
                width: width @ (8 | 16 | 32 | 64),
                low_bits,
                dst,
                address,
            } => {
                let place = self.locate(address, width / 8, low_bits, None);
                let (bits, tag) = self.read_page(place);
                self.write(dst, bits, tag);
            }
            Op::Store {
                width: width @ (8 | 16 | 32 | 64),
                low_bits,
                address,
                value,
            } => {
                let stored = self.tag(value);
                let place = self.locate(address, width / 8, low_bits, Some(stored));
                let bits = self.operand(value, width);
                let tag = self.tag(value);
                self.write_page(pc, place, bits, tag);
            }
            // A union is copied so.
            Op::CopyMemory {
                to, from, length, ..
            } if self.constant(length)
                == Some(value::Value::concrete((self.pointer_bits / 8).into())) =>
            {
                self.copy_word(pc, to, from)
            }
            _ => return None,
        }
        Some(())
    }

    fn entry_for(&mut self, address: Value) -> Value {
        let scale = self.number((size_of::<TlbEntry>() as u64 / GRANULE).ilog2().into());
        let scaled = self.builder.ins().ishl(address, scale);
        let position = self.and(scaled, ((TLB_ENTRIES - 1) * size_of::<TlbEntry>()) as u64);
        self.builder.ins().iadd(self.tlb, position)
    }

    /// An entry has a concrete origin and only bytes of its object, so finding one is all the checks of an access.
    /// `stored` is the tag of the value that is to be written.
    fn locate(&mut self, pointer: Src, length: u32, low_bits: u32, stored: Option<Tag>) -> Place {
        let (address, tag) = (self.raw_bits(pointer), self.tag(pointer));
        let [search, miss] = [(); 2].map(|()| self.builder.create_block());
        self.builder.set_cold_block(miss);
        self.builder.ins().jump(search, &[]);
        self.builder.switch_to_block(search);
        let entry = self.entry_for(address);
        let (origin, wanted) = (self.load(entry, TlbEntry::ORIGIN), self.tag_bits(tag));
        let is_its_object = self.builder.ins().icmp(IntCC::Equal, origin, wanted);
        self.go_on_if(is_its_object, miss, &[]);

        // The sum wraps only just before the entry's start. There an entry with a page is not the one found, and any
        // other has no room.
        let start = self.load(entry, TlbEntry::START);
        let at = self.builder.ins().isub(address, start);
        let last = self.add(at, (length - 1).into());
        let room = if stored.is_some() {
            TlbEntry::WRITABLE
        } else {
            TlbEntry::READABLE
        };
        let room = self
            .builder
            .ins()
            .uload32(MemFlagsData::trusted(), entry, room as i32);
        let fits = self.builder.ins().icmp(IntCC::UnsignedLessThan, last, room);
        let page = self.load(entry, TlbEntry::PAGE);
        let found = self.builder.create_block();
        self.builder.ins().brif(fits, found, &[], miss, &[]);

        self.builder.switch_to_block(miss);
        let mut arguments = vec![
            self.registers,
            address,
            self.tag_bits(tag),
            self.number(length.into()),
        ];
        arguments.extend(stored.map(|it| self.tag_bits(it)));
        let function = self.address_of(if stored.is_some() {
            map_for_store as *const ()
        } else {
            map_for_load as _
        });
        let (is_mapped, retreat) = (self.call_at(function, &arguments, I64), self.retreat());
        self.builder
            .ins()
            .brif(is_mapped, search, &[], retreat, &[]);

        self.builder.switch_to_block(found);
        if let Tag::Any(bits) = tag {
            self.learn(tag, Tag::Concrete(bits));
        }
        if low_bits != 0 {
            let excess = self.and(address, low_bits.into());
            self.doubt(excess);
        }
        Place { page, at, length }
    }

    /// Jumps to `next` if the variable's block is known to have been left already. Most ends of scopes are such.
    pub fn skip_if_out_of_scope(&mut self, pointer: Src, next: Block) {
        let (address, tag) = (self.raw_bits(pointer), self.tag(pointer));
        let (entry, tag) = (self.entry_for(address), self.tag_bits(tag));
        let [origin, page] = [TlbEntry::ORIGIN, TlbEntry::PAGE].map(|it| self.load(entry, it));
        let (other, mark) = (
            self.builder.ins().bxor(origin, tag),
            self.add(page, TlbEntry::OUT_OF_SCOPE.wrapping_neg() as u64),
        );
        let is_unknown = self.builder.ins().bor(other, mark);
        self.go_on_if(is_unknown, next, &[self.left.into()]);
    }

    /// The place's bits in one of the page's masks.
    fn flags(&mut self, all: Value, place: Place) -> Value {
        let shifted = self.builder.ins().ushr(all, place.at);
        self.and(shifted, mask(place.length))
    }

    /// Where the page has the origin of the word at the place. It has to be aligned.
    fn origin_address(&mut self, origins: Value, place: Place) -> Value {
        let excess = self.and(place.at, u64::from(POINTER_ALIGN - 1));
        self.doubt(excess);
        let scale = self.number((size_of::<Origin>() as u32 / POINTER_ALIGN).ilog2().into());
        let offset = self.builder.ins().ishl(place.at, scale);
        self.builder.ins().iadd(origins, offset)
    }

    fn read_page(&mut self, place: Place) -> (Value, Tag) {
        let [symbolic, pointers] =
            [Page::SYMBOLIC, Page::POINTERS].map(|it| self.load(place.page, it));
        let may_be_pointer = place.length * 8 == self.pointer_bits;
        let unusual = if may_be_pointer {
            symbolic
        } else {
            self.builder.ins().bor(symbolic, pointers)
        };
        let unusual = self.flags(unusual, place);
        self.doubt(unusual);
        let tag = if may_be_pointer {
            let (pointers, origins) = (
                self.flags(pointers, place),
                self.load(place.page, Page::ORIGINS),
            );
            let own = self.origin_address(origins, place);
            let none = self.add(self.registers, offset_of!(Registers, no_origin) as u64);
            let is_pointer = self.compare_with(IntCC::Equal, pointers, mask(place.length));
            let address = self.builder.ins().select(is_pointer, own, none);
            Tag::Concrete(self.load(address, 0))
        } else {
            Tag::Zero
        };
        let address = self.builder.ins().iadd(place.page, place.at);
        let (instruction, flags, offset) = (
            self.builder.ins(),
            MemFlagsData::new().with_notrap(),
            Page::BYTES as i32,
        );
        let bits = match place.length {
            1 => instruction.uload8(I64, flags, address, offset),
            2 => instruction.uload16(I64, flags, address, offset),
            4 => instruction.uload32(flags, address, offset),
            _ => instruction.load(I64, flags, address, offset),
        };
        (bits, tag)
    }

    fn copy_word(&mut self, pc: u32, to: Src, from: Src) {
        let length = self.pointer_bits / 8;
        let source = self.locate(from, length, length - 1, None);
        let (bits, tag) = self.read_page(source);
        // Half of a pointer would keep its origin in a copy, and loses it in a load.
        let pointers = self.load(source.page, Page::POINTERS);
        let (pointers, origin, zero) = (
            self.flags(pointers, source),
            self.tag_bits(tag),
            self.number(0),
        );
        let lost = self.builder.ins().select(origin, zero, pointers);
        self.doubt(lost);
        let target = self.locate(to, length, length - 1, Some(tag));
        self.write_page(pc, target, bits, tag);
    }

    fn write_page(&mut self, pc: u32, place: Place, bits: Value, tag: Tag) {
        let origin = match tag {
            Tag::Zero => None,
            Tag::Concrete(origin) | Tag::Any(origin) => {
                let origins = self.load(place.page, Page::ORIGINS);
                let own = self.origin_address(origins, place);
                let discarded = self.add(self.registers, offset_of!(Registers, discarded) as u64);
                // Only the fast loop can give a page its table of origins.
                let has_room = self.builder.ins().select(origin, origins, discarded);
                self.require(has_room);
                Some((origin, self.builder.ins().select(origin, own, discarded)))
            }
        };
        self.write_back(pc + 1);

        let address = self.builder.ins().iadd(place.page, place.at);
        let (instruction, flags, offset) = (
            self.builder.ins(),
            MemFlagsData::new().with_notrap(),
            Page::BYTES as i32,
        );
        match place.length {
            1 => instruction.istore8(flags, bits, address, offset),
            2 => instruction.istore16(flags, bits, address, offset),
            4 => instruction.istore32(flags, bits, address, offset),
            _ => instruction.store(flags, bits, address, offset),
        };
        let ones = self.number(mask(place.length));
        let span = self.builder.ins().ishl(ones, place.at);
        let others = self.builder.ins().bnot(span);
        let [symbolic, mut pointers] = [Page::SYMBOLIC, Page::POINTERS].map(|it| {
            let old = self.load(place.page, it);
            self.builder.ins().band(old, others)
        });
        if let Some((origin, address)) = origin {
            for word in 0..(place.length / POINTER_ALIGN) as usize {
                self.store(origin, address, word * size_of::<Origin>());
            }
            let marked = self.builder.ins().bor(pointers, span);
            pointers = self.builder.ins().select(origin, marked, pointers);
        }
        self.store(symbolic, place.page, Page::SYMBOLIC);
        self.store(pointers, place.page, Page::POINTERS);
    }
}
