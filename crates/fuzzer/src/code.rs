//! The machine code that all children run. A function is compiled when one of them first calls it.
#![allow(unsafe_code)] // It writes to shared memory.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use cranelift_entity::EntityRef;
use lodestone_exec::{Signals, World};
use lodestone_ir::{FunctionId, Program};

use crate::child::builtins;
use crate::compile::Compiler;
use crate::layout::{CODE, UNCOMPILED};
use crate::mapping::SharedMemory;
use crate::{Error, Result, Target};

/// About what it takes to compile each byte, in nanoseconds.
const WORK_PER_BYTE: u64 = 1000;

pub struct Code {
    pub memory: SharedMemory,
    functions: usize,
    /// With the first offset that is free.
    compiler: Mutex<(Compiler, usize)>,
}

impl Code {
    pub fn new(program: &Program, world: &World) -> Result<Code> {
        let functions = program.functions.len();
        let code = Code {
            memory: SharedMemory::new(CODE.count()).map_err(Error::Memory)?,
            functions,
            compiler: Mutex::new((Compiler::new()?, 8 * functions)),
        };
        for ((id, function), entry) in program.functions.iter().zip(code.table()) {
            let address = match function.body {
                Some(_) => UNCOMPILED.start + id.index() as u64,
                None => builtins::address(&function.name, world),
            };
            entry.store(address, Ordering::Relaxed);
        }
        Ok(code)
    }

    fn table(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, longer than the table, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.memory.start().cast(), self.functions) }
    }

    /// Gives the work that it took. A function that cannot be compiled ends the runs that call it.
    /// A stop leaves the function uncompiled.
    pub fn compile(&self, target: &Target, number: usize, signals: &Signals) -> u64 {
        let mut guard = self.compiler.lock().unwrap_or_else(PoisonError::into_inner);
        let (compiler, free) = &mut *guard;
        let is_uncompiled =
            |entry: &&AtomicU64| UNCOMPILED.contains(&entry.load(Ordering::Relaxed));
        let Some(entry) = self.table().get(number).filter(is_uncompiled) else {
            return 0;
        };
        let start = free.next_multiple_of(32);
        let compiled = compiler.compile(target, FunctionId::new(number), signals);
        if signals.is_stopping() {
            return 0;
        }
        let Some(bytes) = compiled.filter(|bytes| start + bytes.len() <= self.memory.len()) else {
            let function = &target.image.program.functions[FunctionId::new(number)].name;
            tracing::debug!(function, "it cannot be compiled");
            entry.store(builtins::unsupported as *const () as u64, Ordering::Release);
            return 0;
        };
        // SAFETY: the range is within the mapping, and nothing uses it until the table names it.
        unsafe {
            self.memory
                .start()
                .add(start)
                .copy_from(bytes.as_ptr(), bytes.len())
        };
        *free = start + bytes.len();
        entry.store(CODE.start + start as u64, Ordering::Release);
        WORK_PER_BYTE * bytes.len() as u64
    }
}
