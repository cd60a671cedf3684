//! The child process, which runs the compiled program.
//!
//! It is forked from a process with threads, and so takes no lock and allocates nothing. It shuts itself in
//! before it runs any of the program. A run that faults is ended by a signal handler, and the child goes on
//! with the next.
#![allow(unsafe_code)] // It is the foreign interface of the compiled code.

pub mod arithmetic;
pub mod builtins;
pub mod context;
pub mod inputs;
pub mod jumps;
pub mod memory;
mod orders;
mod run;
mod setup;
mod snapshot;
pub mod strings;

use std::os::fd::RawFd;

use crate::Target;
use crate::exchange::{Command, DONE, Exchange, Stop};
use crate::layout::EXCHANGE;
use crate::mapping::SharedMemory;
use context::Context;

/// What the built-ins keep from call to call.
struct Child {
    target: &'static Target<'static>,
    socket: RawFd,
    /// The top of the stack on which the compiled code runs.
    native_stack: u64,
    /// Where a run goes when it ends.
    outside: Context,
    stop: Stop,
    /// The address of the instruction that faulted, or zero.
    fault: u64,
    heap: memory::Heap,
    stream: inputs::Stream,
    jumps: jumps::Jumps,
    snapshot: snapshot::Snapshot,
}

/// It is only ever set in a child, which has one thread.
static mut CHILD: *mut Child = std::ptr::null_mut();

/// No reference from this or `exchange` may be kept across a call that takes another.
fn child() -> &'static mut Child {
    // SAFETY: `serve` has set it to a value that outlives every caller.
    unsafe { &mut *CHILD }
}

fn exchange() -> &'static mut Exchange {
    // SAFETY: `serve` has mapped it there, and the parent leaves it alone until it gets an answer.
    unsafe { &mut *(EXCHANGE as *mut Exchange) }
}

/// Carries out the parent's commands until the socket is closed.
///
/// # Safety
///
/// The caller must be a child that has just been forked.
pub unsafe fn serve(
    target: &Target,
    exchange: &SharedMemory,
    socket: RawFd,
    filter: &[seccompiler::sock_filter],
) -> ! {
    let mut state = Child {
        // SAFETY: this function never returns, so nothing that it borrows is dropped.
        target: unsafe { &*std::ptr::from_ref(target).cast() },
        socket,
        native_stack: 0,
        outside: Context::default(),
        stop: Stop::Exited,
        fault: 0,
        heap: memory::Heap::new(target.heap_size),
        stream: inputs::Stream::default(),
        jumps: jumps::Jumps::new(),
        snapshot: snapshot::Snapshot::default(),
    };
    // SAFETY: there is no other thread.
    unsafe { CHILD = &raw mut state };
    let mut answer = setup::prepare(exchange, filter).err().unwrap_or(DONE);
    let is_ready = answer == DONE;
    loop {
        let command = ask(answer);
        if is_ready {
            orders::carry_out(command);
            answer = DONE;
        }
    }
}

/// Sends an answer, and waits for the next command.
fn ask(answer: u32) -> Command {
    let (socket, mut command) = (child().socket, 0u8);
    // SAFETY: the buffers have the sizes that are given.
    unsafe {
        if libc::write(socket, (&raw const answer).cast(), 4) != 4
            || libc::read(socket, (&raw mut command).cast(), 1) != 1
        {
            libc::_exit(0)
        }
    }
    Command::from_number(command)
}

/// Ends the run.
fn stop(why: Stop) -> ! {
    child().stop = why;
    // SAFETY: a run is under way, so the context is that of its start. The frames between own nothing.
    unsafe { context::restore(&raw const child().outside, 0) }
}

/// Takes fuel for the work of a built-in, in about nanoseconds.
fn spend(work: u64) {
    let fuel = &mut exchange().registers.fuel;
    *fuel -= work.min(1 << 40) as i64;
    if *fuel < 0 {
        stop(Stop::OutOfFuel);
    }
}
