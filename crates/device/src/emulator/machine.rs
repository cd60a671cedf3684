//! Which of QEMU's boards has memory where a firmware wants it.
//!
//! Every Cortex-M's code runs on an M4. Only the core, its timer and its memory matter, since no
//! board of QEMU's has the user's peripherals.

use std::ops::Range;

use crate::binary::Cpu;
use crate::error::{Error, Result};

const KIB: u32 = 1 << 10;
const MIB: u32 = 1 << 20;

pub struct Machine {
    name: &'static str,
    /// The address of its first memory, where a Cortex-M finds its vectors, and of the others.
    memories: &'static [Range<u32>],
    /// An instruction takes two to this power nanoseconds, which is about one and a half of its clock's cycles.
    shift: u32,
}

const CORTEX_M: &[Machine] = &[
    Machine {
        name: "netduinoplus2",
        memories: &[
            0x0800_0000..0x0800_0000 + MIB,
            0x2000_0000..0x2000_0000 + 128 * KIB,
        ],
        shift: 3,
    },
    Machine {
        name: "mps2-an386",
        // The second 4 MiB, where a SAM4 has its flash, mirror the first.
        memories: &[
            0..4 * MIB,
            4 * MIB..8 * MIB,
            0x2000_0000..0x2000_0000 + 4 * MIB,
        ],
        shift: 6,
    },
];

const RV32: &[Machine] = &[
    Machine {
        name: "virt",
        memories: std::slice::from_ref(&(0x8000_0000..0x8000_0000 + 64 * MIB)),
        shift: 6,
    },
    // Nothing but a core and RAM, of which the host gives only what is touched.
    Machine {
        name: "none",
        memories: std::slice::from_ref(&(0..u32::MAX - MIB)),
        shift: 6,
    },
];

impl Machine {
    pub fn with_memory(cpu: Cpu, wanted: &[Range<u32>]) -> Result<&'static Machine> {
        let machines = if cpu == Cpu::Rv32 { RV32 } else { CORTEX_M };
        let fits = |machine: &&Machine| {
            wanted.iter().all(|range| {
                (machine.memories.iter())
                    .any(|own| own.start <= range.start && range.end <= own.end)
            })
        };
        machines.iter().find(fits).ok_or_else(|| {
            let list = |ranges: &[Range<u32>]| {
                let each = ranges
                    .iter()
                    .map(|own| format!("{:#x}-{:#x}", own.start, own.end));
                each.collect::<Vec<_>>().join(" and ")
            };
            let offered: Vec<String> = machines.iter().map(|own| list(own.memories)).collect();
            Error::Input(format!(
                "the firmware needs memory at {}, and QEMU's boards have it only at {}",
                list(wanted),
                offered.join(", or ")
            ))
        })
    }

    pub fn boot_address(&self) -> u32 {
        self.memories[0].start
    }

    /// Time follows the count of instructions, so every run is the same. The board is given no
    /// network, disk or terminal.
    pub fn arguments(&self, highest_address: u32) -> Vec<String> {
        let Machine { name, shift, .. } = self;
        let own = match *name {
            "virt" => "-bios none".into(),
            "none" => format!("-cpu rv32 -m {}M", highest_address / MIB + 1),
            _ => String::new(),
        };
        let all = format!(
            "-M {name} {own} -nodefaults -no-user-config -display none -no-reboot -icount shift={shift},sleep=off"
        );
        all.split_whitespace().map(String::from).collect()
    }
}
