//! As much of a firmware as it takes to run it, all of which its ELF file holds.

use super::image::{self, Image};
use crate::error::{Error, Result};

pub const BOARD_FUNCTIONS: [&str; 4] = ["board_start", "board_write", "board_exit", "board_fault"];

pub struct Executable {
    pub image: Image,
    /// Where the reset code goes when the variables have their initial values.
    pub start: u32,
    /// The addresses of the `BOARD_FUNCTIONS`, if the simulator cannot run them.
    pub foreign_board: Option<[u32; 4]>,
}

impl Executable {
    pub fn new(elf: &[u8], simulated_ports: bool) -> Result<Executable> {
        let image = Image::new(&image::parse(elf)?)?;
        let start = image.global_symbol("__lodestone_start");
        let board = BOARD_FUNCTIONS.map(|name| image.global_symbol(name).unwrap_or(u32::MAX));
        Ok(Executable {
            start: start
                .ok_or_else(|| Error::Internal("the linked firmware has no start".into()))?,
            foreign_board: (!simulated_ports).then_some(board),
            image,
        })
    }

    /// A function that nothing defines is linked as one instruction, which traps.
    pub fn missing_function_at(&self, address: u32) -> Option<&str> {
        let (name, _) = self
            .image
            .functions()
            .find(|(_, addresses)| *addresses == (address..address + 4))?;
        (self.image.global_symbol(name) == Some(address)).then_some(name)
    }
}
