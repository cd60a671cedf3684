//! The traced device: RV32IM firmware, the cores that run it, and the channel that records them.
//!
//! This crate is internal to Lodestone and has no stable interface.
//!
//! A [`Firmware`] is the user's program as machine code without probes, and its [`Graph`] says which
//! block an address belongs to. A [`Device`] runs an input or a replay case on it, which gives a
//! [`Run`]: the instructions, and the bits that toggled in each cycle. A [`Channel`] turns those into
//! samples. Neither a core nor the channel can see the graph, so the emission knows no labels.
//!
//! Firmware that the user has built is [`Linked`]. An [`Emulator`] runs it, and an [`ImageBuilder`] makes
//! the [`TrainingImage`] that replays cases on it.

pub mod binary;
mod board;
mod channel;
mod device;
mod draft;
mod emulator;
mod error;
mod firmware;
mod graph;
mod input;
mod isa;
mod kit;
mod linked;
mod manifest;
mod memory;
mod processor;
mod replay;
mod run;
mod session;
mod timing;
mod tools;
mod training_image;

pub use board::Board;
pub use channel::{Channel, Recording};
pub use device::{Core, Device};
pub use draft::DraftFolder;
pub use emulator::{Bounds, Emulated, Emulator};
pub use error::Error;
pub use firmware::{Firmware, Marker, for_device, for_linked};
pub use graph::{Block, Exit, Function, Graph, Segment};
pub use input::Input;
pub use kit::{Build, Contents, Kit, TrainingInput};
pub use linked::Linked;
pub use replay::Replay;
pub use run::{Ending, Probe, Run, Step};
pub use timing::{Kind, timing};
pub use tools::{libgcc, linker, picorv32_verilog, qemu, verilator};
pub use training_image::{ImageBuilder, ImageFolder, ImageOptions, TrainingImage};
