//! One run of the program, and what is new in it.

use cranelift_entity::EntityRef;

use super::inputs::Stream;
use super::{child, context, exchange, memory, setup};
use crate::exchange::{FAULT_SITES, Run, Stop};

/// In about nanoseconds.
const WORK_PER_SIGNAL: u64 = 2000;

pub fn counters() -> &'static mut [u8] {
    &mut exchange().counters[..child().target.counters()]
}

/// The greatest counts that are nothing new in a run that ends so.
pub fn known(stop: Stop) -> &'static [u8] {
    &exchange().known[usize::from(stop != Stop::Exited)]
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Plain,
    Traced,
    /// It is traced, and its bytes are all the inputs of a test.
    Test,
}

/// Runs the program on the run's bytes, and fills in how it ended. Its work is added.
pub fn execute(run: &mut Run, mode: Mode) {
    let (target, fuel) = (child().target, run.fuel as i64);
    counters().fill(0);
    let registers = &mut exchange().registers;
    (registers.fuel, registers.site, registers.is_tracing) =
        (fuel, 0, (mode != Mode::Plain).into());
    (registers.level, registers.unwinds_to) = (0, 0);
    if mode != Mode::Plain {
        let trace = &mut exchange().trace;
        trace.inputs.clear();
        trace.bytes.clear();
        trace.strings.clear();
    }
    child().stream = Stream {
        unread: run.bytes(),
        is_test: mode == Mode::Test,
        is_begun: false,
        expected: None,
    };
    child().jumps.clear();
    child().fault = 0;
    let (start, statics) = (
        setup::code_of(target.image.program.start.index()),
        &target.statics,
    );
    let count = target.world.arguments.len() as u64;
    // SAFETY: it is the program's start-up code, and the stack is only for runs.
    unsafe {
        context::enter(
            count,
            statics.arguments,
            statics.environment,
            start,
            child().native_stack,
            &raw mut child().outside,
        )
    };
    let (stop, registers) = (child().stop, &exchange().registers);
    run.stop = stop as u8;
    run.status = registers.words[0] as u8;
    run.site = match stop {
        Stop::Fault => {
            crate::spread(child().fault ^ registers.site.rotate_left(24), FAULT_SITES) as u32
        }
        _ => stop as u32,
    };
    run.program_work = (fuel - registers.fuel.max(0)) as u64;
    run.work += run.program_work + memory::reset() + target.work_per_run();
    if child().fault != 0 {
        run.work += WORK_PER_SIGNAL;
    }
    let is_new_ending = stop != Stop::Exited && exchange().known_sites[run.site as usize] == 0;
    // Without an early exit, this is vectorised.
    let excess = (counters().iter().zip(known(stop))).fold(0, |excess, (count, known)| {
        excess | count.saturating_sub(*known)
    });
    run.is_new = (is_new_ending || excess != 0).into();
}
