//! `setjmp`, `longjmp` and the unwinder's built-ins. A `jmp_buf` holds only a number, so that the program cannot forge a jump.

use super::context::{self, Context};
use super::{child, exchange, memory, stop};
use crate::exchange::{MOST_LEVELS, Stop};

pub const LAND: &str = "__lodestone_land";

const MOST_POINTS: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Point {
    /// An address in the native frame that made it, and the place of the call.
    key: (u64, u64),
    token: u32,
    stack: u64,
    level: u64,
    context: Context,
}

/// Those of deeper frames come later.
pub struct Jumps {
    points: [Point; MOST_POINTS],
    count: usize,
    made: u32,
}

impl Jumps {
    pub fn new() -> Jumps {
        Jumps {
            points: [Point::default(); MOST_POINTS],
            count: 0,
            made: 0,
        }
    }

    pub fn clear(&mut self) {
        (self.count, self.made) = (0, 0);
    }
}

/// Gives the context that the caller is to save.
pub extern "C" fn prepare(buffer: u64, site: u64, frame: u64) -> *mut Context {
    let (jumps, here) = (&mut child().jumps, 0u8);
    // A frame that lay below ours has returned.
    while jumps.count > 0
        && jumps.points[jumps.count - 1].context.stack_pointer() < &raw const here as u64
    {
        jumps.count -= 1;
    }
    let earlier = jumps.points[..jumps.count]
        .iter()
        .rposition(|it| it.key == (frame, site));
    let index = earlier.unwrap_or(jumps.count);
    let Some(point) = jumps.points.get_mut(index) else {
        stop(Stop::Unsupported)
    };
    if earlier.is_none() {
        (jumps.count, jumps.made) = (index + 1, jumps.made + 1);
        (point.key, point.token) = ((frame, site), jumps.made);
    }
    (point.stack, point.level) = (exchange().registers.stack, exchange().registers.level);
    memory::writable(buffer, 4).copy_from_slice(&point.token.to_le_bytes());
    &raw mut point.context
}

pub extern "C" fn long_jump(buffer: u64, value: u64) {
    let (token, here) = (memory::readable(buffer, 4), 0u8);
    let jumps = &child().jumps;
    let point = (jumps.points[..jumps.count].iter()).rfind(|it| it.token.to_le_bytes() == token);
    let Some(point) = point.filter(|it| it.context.stack_pointer() > &raw const here as u64) else {
        stop(Stop::Fault)
    };
    memory::pop(point.stack);
    exchange().registers.level = point.level;
    // SAFETY: if the frame has returned after all, the program has a bug, and only this child can suffer.
    unsafe { context::restore(&point.context, (value as u32).max(1).into()) }
}

pub extern "C" fn landing_below(level: u64) -> u64 {
    level.saturating_sub(1).min(exchange().registers.level)
}

pub extern "C" fn landing_table(level: u64) -> u64 {
    exchange().registers.tables[level as usize % MOST_LEVELS].into()
}

/// The compiled code then returns from each function, until it is at that level.
pub extern "C" fn land(level: u64) {
    exchange().registers.unwinds_to = level;
}
