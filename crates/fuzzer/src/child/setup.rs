//! What a child does first: it lays out its memory, catches faults, and gives up all but a few system calls.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{ask, child, exchange, memory, snapshot, stop};
use crate::exchange::{NO_MEMORY, NO_SANDBOX, Stop};
use crate::layout::*;
use crate::mapping::SharedMemory;

const NATIVE_STACK: u64 = 16 << 20;
const SIGNAL_STACK: u64 = 256 << 10;

const PRIVATE: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
const READ_WRITE: c_int = libc::PROT_READ | libc::PROT_WRITE;

/// The error is the answer for the parent.
pub fn prepare(exchange: &SharedMemory, filter: &[seccompiler::sock_filter]) -> Result<(), u32> {
    leave_parent().ok_or(NO_SANDBOX)?;
    lay_out(exchange)
        .and_then(|()| catch_faults())
        .ok_or(NO_MEMORY)?;
    seccompiler::apply_filter(filter).map_err(|_| NO_SANDBOX)
}

fn succeeds(result: c_int) -> Option<()> {
    (result == 0).then_some(())
}

/// Closes the parent's files, which holding would keep its pipes open and its folder locked.
fn leave_parent() -> Option<()> {
    // SAFETY: none of these takes a pointer, and the child uses no other descriptor.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_CORE, &std::mem::zeroed());
        child().socket = Some(libc::dup2(child().socket, 0)).filter(|&it| it == 0)?;
        succeeds(libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) as c_int)
    }
}

fn map(address: u64, length: u64, flags: c_int) -> Option<u64> {
    // SAFETY: no flag lets it replace anything.
    let start = unsafe {
        libc::mmap(
            address as _,
            length as usize,
            libc::PROT_NONE,
            PRIVATE | flags,
            -1,
            0,
        )
    };
    (start != libc::MAP_FAILED).then_some(start as u64)
}

fn allow(range: Range<u64>, protection: c_int) -> Option<()> {
    // SAFETY: every caller names memory that this module has mapped.
    succeeds(unsafe {
        libc::mprotect(
            range.start as _,
            (range.end - range.start) as usize,
            protection,
        )
    })
}

fn move_to(shared: &SharedMemory, address: u64) -> Option<()> {
    let (length, flags) = (shared.len(), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
    // SAFETY: it replaces part of the reserved range, and the child does not use the old address.
    let moved = unsafe {
        libc::mremap(
            shared.start().cast(),
            length,
            length,
            flags,
            address as *mut c_void,
        )
    };
    (moved != libc::MAP_FAILED).then_some(())
}

fn lay_out(exchange: &SharedMemory) -> Option<()> {
    let target = child().target;
    map(
        RESERVED.start,
        RESERVED.end - RESERVED.start,
        libc::MAP_FIXED_NOREPLACE,
    )
    .filter(|&it| it == RESERVED.start)?;
    move_to(exchange, EXCHANGE)?;
    move_to(&target.code.memory, CODE.start)?;
    allow(CODE, libc::PROT_READ | libc::PROT_EXEC)?;
    for range in [GLOBALS, STACK, HEAP, SHADOW..2 * SHADOW] {
        allow(range, READ_WRITE)?;
    }
    memory::place_statics(&target.statics);
    let room = map(0, snapshot::CAPACITY, 0)?;
    allow(room..room + snapshot::CAPACITY, READ_WRITE)?;
    child().snapshot.room = room;
    // Its lowest page stays a guard.
    let stack = map(0, NATIVE_STACK, 0)?;
    child().native_stack = stack + NATIVE_STACK;
    allow(stack + PAGE..stack + NATIVE_STACK, READ_WRITE)
}

fn catch_faults() -> Option<()> {
    let start = map(0, SIGNAL_STACK, 0)?;
    allow(start..start + SIGNAL_STACK, READ_WRITE)?;
    let stack = libc::stack_t {
        ss_sp: start as _,
        ss_flags: 0,
        ss_size: SIGNAL_STACK as usize,
    };
    // SAFETY: the stack is mapped, a zeroed action is valid, and the handler has the type that its flags say.
    unsafe {
        succeeds(libc::sigaltstack(&stack, null_mut()))?;
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        // The handler seldom returns, and so must leave no signal blocked.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        for signal in [
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGILL,
            libc::SIGFPE,
            libc::SIGTRAP,
        ] {
            succeeds(libc::sigaction(signal, &action, null_mut()))?;
        }
    }
    Some(())
}

pub fn code_of(function: usize) -> u64 {
    // SAFETY: the table has an entry for each function, and others write it only atomically.
    unsafe { AtomicU64::from_ptr(table_entry(function) as _) }.load(Ordering::Acquire)
}

extern "C" fn on_fault(_: c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    // SAFETY: the kernel passes the context of the fault.
    let counter = unsafe { &mut (*context).uc_mcontext.gregs[libc::REG_RIP as usize] };
    let address = *counter as u64;
    let function = address.wrapping_sub(UNCOMPILED.start) as usize;
    if function < child().target.image.program.functions.len() {
        ask(function as u32);
        *counter = code_of(function) as i64;
        return;
    }
    // Our own code lies elsewhere in each process.
    child().fault = if CODE.contains(&address) { address } else { 0 };
    stop(match exchange().registers.fuel < 0 {
        true => Stop::OutOfFuel,
        false => Stop::Fault,
    })
}
