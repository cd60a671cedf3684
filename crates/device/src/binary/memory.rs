//! What a firmware file puts into the address space.

use ihex::Record;

#[derive(Clone, Debug)]
pub struct Region {
    pub address: u32,
    pub bytes: Vec<u8>,
    /// Whether it may hold code. Only ELF can deny that.
    pub executable: bool,
}

impl Region {
    pub fn end(&self) -> u64 {
        u64::from(self.address) + self.bytes.len() as u64
    }
}

#[derive(Clone, Debug)]
pub struct Memory {
    regions: Vec<Region>,
}

impl Memory {
    pub(crate) fn new(mut pieces: Vec<Region>) -> Result<Self, String> {
        pieces.retain(|piece| !piece.bytes.is_empty());
        pieces.sort_by_key(|piece| piece.address);
        let mut regions: Vec<Region> = Vec::new();
        for piece in pieces {
            // Leaves room to add an instruction's size to any address.
            if piece.end() > u64::from(u32::MAX - 16) {
                return Err("reaches the end of the 32-bit address space".into());
            }
            match regions.last_mut() {
                Some(last) if last.end() > piece.address.into() => {
                    return Err(format!("has two contents for address {:#x}", piece.address));
                }
                Some(last)
                    if last.end() == u64::from(piece.address)
                        && last.executable == piece.executable =>
                {
                    last.bytes.extend(piece.bytes);
                }
                _ => regions.push(piece),
            }
        }
        match regions.iter().any(|region| region.executable) {
            true => Ok(Memory { regions }),
            false => Err("holds no code".into()),
        }
    }

    pub(super) fn from_hex(text: &str) -> Result<Self, String> {
        let (mut pieces, mut base) = (Vec::new(), 0u32);
        let lines = text
            .split(['\r', '\n'])
            .map(str::trim)
            .filter(|line| !line.is_empty());
        for (number, line) in (1..).zip(lines) {
            let record = Record::from_record_string(line)
                .map_err(|error| format!("is damaged in its record number {number}: {error}"))?;
            match record {
                Record::Data { offset, value } => pieces.push(Region {
                    address: base.wrapping_add(offset.into()),
                    bytes: value,
                    executable: true,
                }),
                Record::ExtendedSegmentAddress(segment) => base = u32::from(segment) << 4,
                Record::ExtendedLinearAddress(upper) => base = u32::from(upper) << 16,
                Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
                Record::EndOfFile => return Memory::new(pieces),
            }
        }
        Err("is cut off: it has no end-of-file record".into())
    }

    /// In the order of their addresses. There is at least one.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    fn region(&self, address: u32) -> Option<&Region> {
        let after = self
            .regions
            .partition_point(|region| region.address <= address);
        Some(&self.regions[after.checked_sub(1)?]).filter(|region| region.end() > address.into())
    }

    pub fn is_executable(&self, address: u32) -> bool {
        self.region(address).is_some_and(|region| region.executable)
    }

    /// The bytes from `address` to the end of its region.
    pub fn from(&self, address: u32) -> &[u8] {
        self.region(address).map_or(&[], |region| {
            &region.bytes[(address - region.address) as usize..]
        })
    }

    /// A little-endian number of up to four bytes.
    pub fn read(&self, address: u32, width: u8) -> Option<u32> {
        let bytes = self.from(address).get(..width.into())?;
        Some(
            bytes
                .iter()
                .rfold(0, |value, &byte| value << 8 | u32::from(byte)),
        )
    }
}
