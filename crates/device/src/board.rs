//! What differs from one board to the next: its memory map, and five functions for input and output.

use std::path::Path;

use lodestone_files::{GIB, read_within};

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    pub(crate) code: Vec<u8>,
    pub(crate) memory: Vec<u8>,
}

const HEADER: &[u8] = include_bytes!("../runtime/board/board.h");
const CODE: &[u8] = include_bytes!("../runtime/board/board.c");
const MEMORY: &[u8] = include_bytes!("../runtime/board/memory.ld");

impl Board {
    pub fn simulated() -> Board {
        Board {
            code: CODE.to_vec(),
            memory: MEMORY.to_vec(),
        }
    }

    /// From a folder with `board.c` and `memory.ld`.
    pub fn read(folder: &Path) -> Result<Board> {
        let read = |name| {
            let path = folder.join(name);
            let text = read_within(&path, GIB).map_err(Error::cannot("read", &path))?;
            Ok::<_, Error>(
                text.strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(&text)
                    .to_vec(),
            )
        };
        Ok(Board {
            code: read("board.c")?,
            memory: read("memory.ld")?,
        })
    }

    /// The names and contents of the files in a board's folder.
    pub fn files(&self) -> [(&'static str, &[u8]); 3] {
        [
            ("board.h", HEADER),
            ("board.c", &self.code),
            ("memory.ld", &self.memory),
        ]
    }

    /// Whether the simulator has the peripherals that the board's code uses.
    pub fn has_simulated_ports(&self) -> bool {
        self.code == CODE
    }
}
