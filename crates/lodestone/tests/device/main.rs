//! The device: its firmware against a native run, its two cores against each other, and `cover`'s
//! cases on it.

mod cases;
mod channel;
mod cores;
mod maths;
mod paths;

use std::path::{Path, PathBuf};

use lodestone_device::{Board, Core, Device, Firmware, Input, Run, for_device};
use lodestone_frontend::{Loaded, Request, Toolchain, load};

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/device/programs")
        .join(name)
}

struct Built {
    toolchain: Toolchain,
    loaded: Loaded,
    firmware: Firmware,
}

fn build(clang: &str, source: PathBuf, optimise: bool) -> Built {
    let toolchain = Toolchain::find(Some(Path::new(clang))).unwrap();
    let request = Request {
        inputs: vec![source],
        builtins: lodestone_search::builtin_names()
            .map(String::from)
            .collect(),
        optimise,
        ..Request::default()
    };
    let loaded = load(&toolchain, &for_device(request).unwrap()).unwrap();
    let firmware = Firmware::build(&toolchain, &loaded, &Board::simulated()).unwrap();
    Built {
        toolchain,
        loaded,
        firmware,
    }
}

fn run(core: Core, firmware: &Firmware, input: &Input) -> Run {
    Device::open(core)
        .unwrap()
        .run(firmware, input, 20_000_000)
        .unwrap()
}

/// For `control.c`.
fn random_input(seed: u64, length: usize) -> Input {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = |length| {
        (0..length)
            .map(|_| random.u8(b' '..=b'~'))
            .collect::<Vec<u8>>()
    };
    Input {
        arguments: vec![b"p".to_vec(), text(5), text(9)],
        stdin: text(length),
        ..Input::default()
    }
}
