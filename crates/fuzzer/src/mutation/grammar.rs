//! Mutation of streams whose structure the caller knows. The bytes inside that structure are still ours to change.

use super::havoc::Havoc;
use super::{Material, text};

pub trait Grammar {
    /// Precedes the mutants of an entry.
    fn prepare(&mut self, stream: &[u8]);

    fn mutant(&mut self, leaves: &mut Leaves) -> Vec<u8>;
}

/// What a grammar draws on for the parts that have no structure of its own.
pub struct Leaves<'a, 'm> {
    pub(super) material: &'a mut Material<'m>,
    pub(super) havoc: &'a mut Havoc,
}

impl Leaves<'_, '_> {
    pub fn mutate(&mut self, bytes: &mut Vec<u8>, is_text: bool, longest: usize) {
        match is_text {
            true => text::mutate(self.material, bytes, longest),
            false => self.havoc.mutate_stream(self.material, bytes, longest),
        }
        bytes.truncate(longest);
    }

    /// The stream of any entry.
    pub fn donor(&mut self) -> &[u8] {
        &self.material.donor().stream
    }
}
