//! Entering compiled code, and what it calls back for.

use crate::code::{Code, Op};
use crate::memory::TlbEntry;
use crate::value::Value;
use crate::{Frame, Machine, State};

/// Compiled calls nest no deeper than this on our own stack, and take no more slots.
const MOST_NESTED_CALLS: usize = 64;
const SLOTS_FOR_CALLS: usize = 2048;

/// What compiled code is given besides its frame's slots.
#[repr(C)]
pub(super) struct Registers<'a, 'p> {
    /// How many instructions are left before the deadline. It may become negative.
    pub left: i64,
    pub tlb: *const TlbEntry,
    /// The two sets of edges that need not be noted again.
    pub known_edges: [*const u64; 2],
    /// By function: its code, or null.
    pub addresses: *const Option<Function>,
    /// The top frame. A call needs it to be below `last_frame`, and its own slots to end by `end_of_slots`.
    pub frame: *mut Frame<'p>,
    pub last_frame: *const Frame<'p>,
    pub end_of_slots: *const Value,
    pub most_stack_bytes: u64,
    pub stack_depth: u64,
    /// Of a function that has stopped at its return.
    pub result: Value,
    pub cost_of_return: u64,
    /// It stays zero, and is the origin of a loaded value that has none.
    pub no_origin: u64,
    /// Where the origin goes of a stored value that has none.
    pub discarded: [u64; 2],
    machine: &'a Machine<'p>,
    state: &'a mut State<'p>,
}

/// Starts at the entry with this number. Gives the position at which the top frame has stopped, with one of these flags or none.
pub(super) type Function = unsafe extern "sysv64" fn(*mut Value, *mut Registers, u32) -> u32;

pub(super) const DEADLINE: u32 = 1 << 31;
/// A compiled caller can finish the return.
pub(super) const RETURNED: u32 = 1 << 30;

impl<'p> Machine<'p> {
    /// Gives the operation at which it has stopped, or nothing at the first jump past `deadline`.
    #[inline(always)]
    pub(super) fn run_compiled(
        &mut self,
        state: &mut State<'p>,
        function: Function,
        entry: u32,
        deadline: u64,
        declines_calls: bool,
    ) -> Option<&'p Op> {
        let Some(tlb) = state.memory.valid_tlb() else {
            return self.run_own_frame(state, deadline);
        };
        let (frames, slots) = (&mut state.thread.frames, &mut state.thread.registers);
        let (top, base) = (frames.len() - 1, frames[frames.len() - 1].base as usize);
        frames.reserve(MOST_NESTED_CALLS);
        slots.reserve(SLOTS_FOR_CALLS);
        let last_frame = if declines_calls {
            0
        } else {
            (top + MOST_NESTED_CALLS).min(self.max_frames.saturating_sub(1))
        };
        let end_of_slots = slots.capacity().min(self.max_registers);
        let (frames, slots) = (frames.as_mut_ptr(), slots.as_mut_ptr());
        let left = deadline
            .saturating_sub(self.counts.instructions)
            .min(1 << 62) as i64;
        let mut registers = Registers {
            left,
            tlb,
            known_edges: self.image.edges.known(&state.trail),
            addresses: self.tier.addresses.as_ptr(),
            frame: frames.wrapping_add(top),
            last_frame: frames.wrapping_add(last_frame),
            end_of_slots: slots.wrapping_add(end_of_slots),
            most_stack_bytes: self.max_stack_bytes.into(),
            stack_depth: state.thread.stack.depth().into(),
            result: Value::ZERO,
            cost_of_return: 0,
            no_origin: 0,
            discarded: [0; 2],
            machine: self,
            state,
        };
        // SAFETY: the code touches only `registers`, frames and slots within the room that was reserved, the words of
        // the program's edges, and pages in the table. The table was just found valid, and lets it write only pages
        // with one owner. It has written the whole of each frame up to `frame`, and all of their slots.
        let (stop, left_now) = unsafe {
            let stop = function(slots.add(base), &mut registers, entry);
            let (top, thread) = (&*registers.frame, &mut registers.state.thread);
            thread
                .registers
                .set_len((top.base + top.code.frame_size) as usize);
            thread
                .frames
                .set_len(registers.frame.offset_from_unsigned(frames) + 1);
            (stop, registers.left)
        };
        self.counts.instructions += (left - left_now) as u64;
        let frame = state.frame_mut();
        frame.pc = stop & !(DEADLINE | RETURNED);
        (stop & DEADLINE == 0).then(|| &frame.code.ops[frame.pc as usize])
    }
}

/// Runs an operation on memory that is too much for machine code, and says whether it could.
///
/// # Safety
///
/// `slots` has to be those of a frame of `code`.
pub(super) unsafe extern "sysv64" fn run_on_memory(
    registers: &mut Registers,
    slots: *mut Value,
    code: &Code,
    op: &Op,
) -> u64 {
    // SAFETY: as the caller has promised. The state's own list of slots is not used meanwhile.
    let slots = unsafe { std::slice::from_raw_parts_mut(slots, code.frame_size as usize) };
    let State { memory, thread, .. } = &mut *registers.state;
    let is_done = registers
        .machine
        .try_on_memory(memory, &mut thread.stack, code, slots, op);
    registers.stack_depth = thread.stack.depth().into();
    is_done.is_some().into()
}

pub(super) extern "sysv64" fn pop_objects(registers: &mut Registers, depth: u64) -> u64 {
    registers.state.pop_objects(depth as u32);
    registers.stack_depth = depth;
    depth
}

/// Puts the page of an access into the table, and says whether the access is one that compiled code can make.
pub(super) extern "sysv64" fn map_for_load(
    registers: &mut Registers,
    address: u64,
    tag: u64,
    length: u64,
) -> u64 {
    let pointer = Value::from_words([address, tag]);
    registers
        .state
        .memory
        .map_for_load(pointer, length as u32)
        .is_some()
        .into()
}

pub(super) extern "sysv64" fn map_for_store(
    registers: &mut Registers,
    address: u64,
    tag: u64,
    length: u64,
    stored_tag: u64,
) -> u64 {
    let pointer = Value::from_words([address, tag]);
    registers
        .state
        .memory
        .map_for_store(pointer, length as u32, stored_tag != 0)
        .is_some()
        .into()
}
