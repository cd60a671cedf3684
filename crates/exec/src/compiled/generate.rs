//! Runs Cranelift, which nothing can interrupt, in such a way that it does not delay the end of a run.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};

use crate::Signals;

/// A function with more of Cranelift's instructions may take a tenth of a second or more.
const LONG_FUNCTION: usize = 20_000;

/// As large as that of a worker, which compiles the other functions.
const STACK: usize = 64 << 20;

/// How soon a wait notices that the run has been stopped.
const POLL: Duration = Duration::from_millis(20);

/// The code of the context's function. `None` if it cannot be compiled, or if the run stops first.
pub fn machine_code(
    context: &mut Context,
    isa: &OwnedTargetIsa,
    signals: &Signals,
) -> Option<Vec<u8>> {
    if context.func.dfg.num_insts() <= LONG_FUNCTION {
        return generate(context, &**isa);
    }
    let (mut context, isa) = (std::mem::replace(context, Context::new()), isa.clone());
    unless_stopped(signals, move || generate(&mut context, &*isa))?
}

fn generate(context: &mut Context, isa: &dyn TargetIsa) -> Option<Vec<u8>> {
    let compiled = context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|error| error.inner)
        .inspect_err(|error| tracing::debug!(?error, "Cranelift failed"));
    debug_assert!(compiled.is_ok(), "{:?}", compiled.as_ref().err());
    // A processor that lacks an instruction would need a library's function for it.
    let compiled = compiled.ok().filter(|it| it.buffer.relocs().is_empty())?;
    Some(compiled.code_buffer().to_vec())
}

/// Does the work on another thread, which is left to finish by itself if the run stops.
fn unless_stopped<T: Send + 'static>(
    signals: &Signals,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new()
        .name("cranelift".into())
        .stack_size(STACK);
    thread.spawn(move || _ = sender.send(work())).ok()?;
    while !signals.is_stopping() {
        match receiver.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            result => return result.ok(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;

    #[test]
    fn slow_work_is_waited_for() {
        let work = || {
            std::thread::sleep(3 * POLL);
            7
        };
        assert_eq!(unless_stopped(&Signals::default(), work), Some(7));
    }

    #[test]
    fn a_stop_does_not_wait_for_the_work() {
        let (signals, (_unused, never)) = (Signals::default(), mpsc::channel::<()>());
        let stop = signals.stop.clone();
        let work = move || {
            stop.store(true, Ordering::Relaxed);
            never.recv()
        };
        assert_eq!(unless_stopped(&signals, work), None);
    }
}
