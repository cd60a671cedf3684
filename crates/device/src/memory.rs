//! The simulated board's bus: ROM, RAM, the input region and the ports of `runtime/board/board.c`.
//!
//! An access never fails in the core's eyes. One that matters to the run, be it a fault or a write
//! to a port, leaves an `Event` to be looked at when the instruction has finished.

use std::ops::Range;

use crate::firmware::Image;

const PORTS: u32 = 0xf000_0000;
const PAGE_WORDS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Exit(u8),
    /// The address of a message.
    Fault(u32),
    Marker(u32),
    Cycle(u32),
    BadRead(u32),
    BadWrite(u32),
}

/// Writable memory. A page that was never written does not exist, and reads as zeros.
struct Bank {
    addresses: Range<u32>,
    pages: Vec<Option<Box<[u32; PAGE_WORDS]>>>,
}

impl Bank {
    fn index(&self, address: u32) -> (usize, usize) {
        let word = (address - self.addresses.start) as usize / 4;
        (word / PAGE_WORDS, word % PAGE_WORDS)
    }
}

pub struct Memory<'a> {
    rom_start: u32,
    rom: &'a [u32],
    banks: [Bank; 2],
    pub event: Option<Event>,
    /// What was written to standard output, and to standard error.
    pub written: [Vec<u8>; 2],
}

impl<'a> Memory<'a> {
    pub fn new(image: &'a Image) -> Memory<'a> {
        let bank = |addresses: &Range<u32>| Bank {
            addresses: addresses.clone(),
            pages: Vec::new(),
        };
        Memory {
            rom_start: image.rom_start,
            rom: &image.rom,
            banks: [bank(&image.ram), bank(&image.input)],
            event: None,
            written: Default::default(),
        }
    }

    /// The word that holds `address`, if there is memory.
    #[inline]
    pub fn peek(&self, address: u32) -> Option<u32> {
        if let Some(&word) = self
            .rom
            .get(address.wrapping_sub(self.rom_start) as usize / 4)
        {
            return Some(word);
        }
        let bank = self
            .banks
            .iter()
            .find(|bank| bank.addresses.contains(&address))?;
        let (page, word) = bank.index(address);
        Some(
            bank.pages
                .get(page)
                .and_then(Option::as_ref)
                .map_or(0, |page| page[word]),
        )
    }

    /// The core fetches ahead, so a fetch from nowhere is no fault yet.
    #[inline]
    pub fn fetch(&self, address: u32) -> u32 {
        self.peek(address).unwrap_or(0)
    }

    #[inline]
    pub fn load(&mut self, address: u32) -> u32 {
        self.peek(address).unwrap_or_else(|| {
            self.event = Some(Event::BadRead(address));
            0
        })
    }

    /// Changes the bits under `mask` in the word that holds `address`.
    #[inline]
    pub fn store(&mut self, address: u32, value: u32, mask: u32) {
        if self.poke(address, value, mask) {
            return;
        }
        self.event = Some(match address.wrapping_sub(PORTS) {
            0 => Event::Exit(value as u8),
            port @ (4 | 8) => return self.written[port as usize / 8].push(value as u8),
            12 => Event::Fault(value),
            16 => Event::Marker(value),
            20 => Event::Cycle(value),
            _ => Event::BadWrite(address),
        });
    }

    #[inline]
    fn poke(&mut self, address: u32, value: u32, mask: u32) -> bool {
        let Some(bank) = self
            .banks
            .iter_mut()
            .find(|bank| bank.addresses.contains(&address))
        else {
            return false;
        };
        let (page, word) = bank.index(address);
        if bank.pages.len() <= page {
            bank.pages.resize(page + 1, None);
        }
        let word = &mut bank.pages[page].get_or_insert_with(|| Box::new([0; PAGE_WORDS]))[word];
        *word = *word & !mask | value & mask;
        true
    }

    /// Writes as a debugger would. Bytes for which there is no writable memory are lost.
    pub fn write(&mut self, start: u32, bytes: &[u8]) {
        for (offset, &byte) in (0..).zip(bytes) {
            let address = start.wrapping_add(offset);
            let shift = address % 4 * 8;
            self.poke(address, u32::from(byte) << shift, 0xff << shift);
        }
    }

    /// The bytes from `start` to the end of the memory there.
    pub fn bytes(&self, start: u32) -> impl Iterator<Item = u8> {
        (start..u32::MAX)
            .map_while(|address| Some((self.peek(address)? >> (address % 4 * 8)) as u8))
    }
}
