//! PicoRV32's own Verilog, which Verilator compiles with `bench/picorv32.cpp` into a shared library.
#![allow(unsafe_code)] // Foreign calls.

use std::ffi::c_void;
use std::fs;
use std::sync::Mutex;

use libloading::Library;
use lodestone_frontend::CacheEntry;

use super::Processor;
use crate::error::{Error, Result};
use crate::isa::Registers;
use crate::memory::Memory;
use crate::tools::{self, Workshop};

const BENCH: &str = include_str!("../../bench/picorv32.cpp");

/// The core has its default parameters, but for the multiplier and the divider.
const OPTIONS: &str = "--cc --exe --build -j 0 --top-module picorv32 -GENABLE_MUL=1 -GENABLE_DIV=1 \
    --public-flat-rw --x-assign 0 --x-initial 0 -O3 -Wno-fatal -Wno-lint -Wno-style --no-timing \
    -CFLAGS -fPIC -CFLAGS -std=c++17 -LDFLAGS -shared -LDFLAGS -Wl,-z,nodelete \
    -MAKEFLAGS OPT_FAST=-O2 -MAKEFLAGS OPT_GLOBAL=-O0 -o bench.so picorv32.v bench.cpp";

type Bench = *mut c_void;

#[repr(C)]
struct Bus<'a, 'b> {
    memory: &'a mut Memory<'b>,
    access: extern "C" fn(&mut Memory, u32, u32, u32, u32) -> u32,
}

extern "C" fn access(memory: &mut Memory, kind: u32, address: u32, data: u32, mask: u32) -> u32 {
    match kind {
        0 => memory.fetch(address),
        1 => memory.load(address),
        _ => {
            memory.store(address, data, mask);
            0
        }
    }
}

pub struct Verilated {
    new: unsafe extern "C" fn() -> Bench,
    delete: unsafe extern "C" fn(Bench),
    start: unsafe extern "C" fn(Bench, &mut Bus, &Registers, u32, u32),
    step: unsafe extern "C" fn(Bench, &mut Bus, *mut u16, u32) -> u32,
    next_address: unsafe extern "C" fn(Bench, &mut u32) -> bool,
    registers: unsafe extern "C" fn(Bench, &mut Registers),
    /// Verilator keeps one list of all models, so they are made and deleted one at a time.
    library: Mutex<Library>,
}

impl Verilated {
    pub fn load() -> Result<Verilated> {
        let path = tools::picorv32_verilog()?;
        let verilog = fs::read(&path).map_err(Error::cannot("read", &path))?;
        let key = [OPTIONS.as_bytes(), BENCH.as_bytes(), &verilog];
        let built = CacheEntry::new(key).get_or_make_once(|| Ok(build(&verilog)?))?;
        let workshop = Workshop::new()?;
        workshop.write("bench.so", built)?;
        // SAFETY: the library is our bench, and the types are those of its functions.
        let bound = unsafe {
            Library::new(workshop.path().join("bench.so")).and_then(|library| {
                Ok(Verilated {
                    new: *library.get("bench_new")?,
                    delete: *library.get("bench_delete")?,
                    start: *library.get("bench_start")?,
                    step: *library.get("bench_step")?,
                    next_address: *library.get("bench_next_address")?,
                    registers: *library.get("bench_registers")?,
                    library: Mutex::new(library),
                })
            })
        };
        bound.map_err(|error| {
            let cause =
                std::error::Error::source(&error).map_or(error.to_string(), |e| e.to_string());
            Error::Tool(format!("cannot load the compiled PicoRV32: {cause}"))
        })
    }

    pub fn instance(&self) -> Instance<'_> {
        let _alone = self.library.lock();
        Instance {
            // SAFETY: it takes nothing, and the library is loaded.
            bench: unsafe { (self.new)() },
            functions: self,
        }
    }
}

fn build(verilog: &[u8]) -> Result<Vec<u8>> {
    let workshop = Workshop::new()?;
    workshop.write("picorv32.v", verilog)?;
    workshop.write("bench.cpp", BENCH)?;
    let mut command = workshop.command(&tools::verilator()?);
    tools::run(command.args(OPTIONS.split_whitespace()), |said| {
        Error::Tool(format!(
            "Verilator cannot build PicoRV32. It takes Verilator 5, make and a C++ compiler:\n{said}"
        ))
    })?;
    workshop.read("obj_dir/bench.so")
}

pub struct Instance<'a> {
    /// Valid until the instance is dropped, and used by nothing else.
    bench: Bench,
    functions: &'a Verilated,
}

impl Processor for Instance<'_> {
    fn start(&mut self, memory: &mut Memory, registers: &Registers, address: u32, cycle: u32) {
        // SAFETY: the bench is valid, and keeps neither reference.
        unsafe {
            (self.functions.start)(
                self.bench,
                &mut Bus { memory, access },
                registers,
                address,
                cycle,
            )
        };
    }

    fn step(&mut self, memory: &mut Memory, activity: &mut Vec<u16>) -> Option<u32> {
        const ROOM: usize = 96;
        let (mut toggles, mut next) = ([0; ROOM], 0);
        // SAFETY: the bench is valid, and writes at most `ROOM` numbers.
        let (cycles, launched) = unsafe {
            let bus = &mut Bus { memory, access };
            let cycles = (self.functions.step)(self.bench, bus, toggles.as_mut_ptr(), ROOM as u32);
            (cycles, (self.functions.next_address)(self.bench, &mut next))
        };
        activity.extend(&toggles[..cycles as usize]);
        launched.then_some(next)
    }

    fn registers(&self) -> Registers {
        let mut registers = [0; 32];
        // SAFETY: the bench is valid, and writes 32 words.
        unsafe { (self.functions.registers)(self.bench, &mut registers) };
        registers
    }
}

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        let _alone = self.functions.library.lock();
        // SAFETY: the bench is valid, and is not used again.
        unsafe { (self.functions.delete)(self.bench) };
    }
}
