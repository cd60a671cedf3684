//! The fast loop: operations that need no query and no report. Its inner part makes no term either.
//!
//! It is only ever a short cut. Whatever it declines, it leaves untouched for `step`.
//!
//! A comparison is fused with the branch on it, and an address with the load from it. Both halves stay in the
//! code and both write their results, so a path can stop between them, and nothing else knows of the pairs.

use super::{addresses, integers};
use crate::Machine;
use crate::code::{Callee, Op, Src};
use crate::value::{Value, mask, narrow_mask, sign_extend};
use crate::{State, Thread};

impl<'p> Machine<'p> {
    /// Gives the operation that it declines, or nothing at the first jump past `deadline`.
    #[inline(never)]
    pub(crate) fn run_fast(
        &mut self,
        state: &mut State<'p>,
        deadline: u64,
        declines_calls: bool,
        declines_terms: bool,
    ) -> Option<&'p Op> {
        let is_threaded = state.is_threaded();
        loop {
            let op = match is_threaded {
                true => self.run_shared_frame(state, deadline)?,
                false if self.tier.is_on => self.run_hot_frame(state, deadline, declines_calls)?,
                false => self.run_frame::<false>(state, deadline)?,
            };
            let done = match op {
                Op::Call(_) | Op::Return { .. } if declines_calls => false,
                Op::Call(call) => match call.callee {
                    Callee::Simple(function) if !self.may_pass_uninitialised(state, call) => self
                        .image
                        .code(function)
                        .is_some_and(|code| self.try_enter(state, call, code)),
                    _ => false,
                },
                Op::Return { cost, values } => self.try_leave(state, values, *cost),
                &Op::Branch {
                    condition,
                    targets,
                    edge,
                    cost,
                } if !declines_terms => {
                    let Some(goes_on) = self.try_branch(state, condition, targets, edge) else {
                        return Some(op);
                    };
                    self.counts.instructions += u64::from(cost);
                    if !goes_on || self.counts.instructions >= deadline {
                        return None;
                    }
                    true
                }
                Op::Branch { .. } => false,
                _ if !self.image.has_probes && self.try_concretely(state, op) => true,
                _ => !declines_terms && self.try_on_terms(state, op),
            };
            if !done {
                return Some(op);
            }
        }
    }

    #[inline(never)]
    fn run_shared_frame(&mut self, state: &mut State<'p>, deadline: u64) -> Option<&'p Op> {
        self.run_frame::<true>(state, deadline)
    }

    #[inline(never)]
    pub(crate) fn run_own_frame(&mut self, state: &mut State<'p>, deadline: u64) -> Option<&'p Op> {
        self.run_frame::<false>(state, deadline)
    }

    /// Runs within the top frame, and gives the operation at which it stopped. Memory that threads share is
    /// left to `step`, which looks for races.
    #[inline(always)]
    fn run_frame<const IS_SHARED: bool>(
        &mut self,
        state: &mut State<'p>,
        deadline: u64,
    ) -> Option<&'p Op> {
        let State {
            thread: Thread {
                frames, registers, ..
            },
            memory,
            trail,
            ..
        } = state;
        let frame = frames.last_mut()?;
        let (code, slots) = (frame.code, &mut registers[frame.base as usize..]);
        let (edges, pointer_mask) = (&self.image.edges, mask(self.pointer_bits));
        let (mut pc, mut instructions) = (frame.pc, self.counts.instructions);

        let stopped_at = loop {
            let op = &code.ops[pc as usize];
            macro_rules! or_decline {
                ($option:expr) => {
                    match $option {
                        Some(value) => value,
                        None => break Some(op),
                    }
                };
            }
            macro_rules! bits {
                ($src:expr) => {
                    or_decline!(code.read(slots, $src).bits())
                };
            }
            macro_rules! jump {
                ($target:expr, $cost:expr) => {{
                    pc = $target;
                    instructions += u64::from($cost);
                    if instructions >= deadline {
                        break None;
                    }
                    continue;
                }};
            }
            macro_rules! branch {
                ($holds:expr, $targets:expr, $edge:expr, $cost:expr) => {{
                    if $holds {
                        edges.take($edge, trail);
                        jump!($targets[0], $cost)
                    }
                    edges.take($edge.next(), trail);
                    jump!($targets[1], $cost)
                }};
            }
            macro_rules! address {
                ($dst:expr, $base:expr, $delta:expr) => {{
                    let bits = bits!($base).wrapping_add_signed($delta) & pointer_mask;
                    let pointer = Value::pointer(bits, code.read(slots, $base).origin());
                    slots[$dst.0 as usize] = pointer;
                    pc += 1;
                    match code.ops[pc as usize] {
                        Op::Load {
                            width: width @ ..=64,
                            low_bits,
                            dst,
                            address,
                        } if !IS_SHARED
                            && address == Src::from($dst)
                            && width.is_multiple_of(8)
                            && bits as u32 & low_bits == 0 =>
                        {
                            match memory.try_load(pointer, width / 8) {
                                Some(value) => (dst, value),
                                None => break Some(&code.ops[pc as usize]),
                            }
                        }
                        _ => continue,
                    }
                }};
            }
            let (dst, value) = match *op {
                Op::Load { .. } | Op::Store { .. } if IS_SHARED => break Some(op),
                Op::ThreadLocal { dst, first, .. } if !IS_SHARED => (dst, code.read(slots, first)),
                Op::Copy { dst, src } => (dst, code.read(slots, src)),
                Op::Binary {
                    op: binary,
                    width: width @ ..=64,
                    dst,
                    lhs,
                    rhs,
                    ..
                } => {
                    if !code.read(slots, lhs).is_number() && addresses::takes_apart(binary) {
                        break Some(op);
                    }
                    let bits = integers::binary(binary, width, bits!(lhs), bits!(rhs));
                    (dst, Value::concrete(or_decline!(bits)))
                }
                Op::Signed {
                    op: binary,
                    width: width @ ..=64,
                    dst,
                    lhs,
                    rhs,
                } => {
                    let bits = integers::signed(binary, width, bits!(lhs), bits!(rhs));
                    (dst, Value::concrete(or_decline!(bits)))
                }
                Op::Check { value, limit, .. } if bits!(value) < limit => {
                    pc += 1;
                    continue;
                }
                Op::Compare {
                    predicate,
                    width: width @ ..=64,
                    dst,
                    lhs,
                    rhs,
                } => {
                    let (left, right) = (code.read(slots, lhs), code.read(slots, rhs));
                    if !left.is_number() && addresses::orders_objects(predicate, left, right) {
                        break Some(op);
                    }
                    let (left, right) = or_decline!(left.bits().zip(right.bits()));
                    let holds = integers::compare(predicate, width, left, right);
                    slots[dst.0 as usize] = Value::concrete(holds.into());
                    pc += 1;
                    match code.ops[pc as usize] {
                        Op::Branch {
                            condition,
                            targets,
                            edge,
                            cost,
                        } if condition == Src::from(dst) => {
                            branch!(holds, targets, edge, cost)
                        }
                        _ => continue,
                    }
                }
                Op::Resize {
                    signed: false,
                    to,
                    dst,
                    src,
                    ..
                } => (dst, Value::concrete(bits!(src) & mask(to))),
                Op::Resize {
                    from: from @ ..=64,
                    to: to @ ..=64,
                    dst,
                    src,
                    ..
                } => (
                    dst,
                    Value::concrete(sign_extend(bits!(src), from) as u64 & narrow_mask(to)),
                ),
                Op::Select {
                    dst,
                    condition,
                    then,
                    otherwise,
                    ..
                } => (
                    dst,
                    code.read(
                        slots,
                        if bits!(condition) != 0 {
                            then
                        } else {
                            otherwise
                        },
                    ),
                ),
                Op::Offset { dst, base, delta } => address!(dst, base, delta),
                Op::Index {
                    width: width @ ..=64,
                    dst,
                    base,
                    index,
                    stride,
                } => {
                    let delta = sign_extend(bits!(index), width).wrapping_mul(stride);
                    address!(dst, base, delta)
                }
                Op::Load {
                    width: width @ ..=64,
                    low_bits,
                    dst,
                    address,
                } if width.is_multiple_of(8) && bits!(address) as u32 & low_bits == 0 => (
                    dst,
                    or_decline!(memory.try_load(code.read(slots, address), width / 8)),
                ),
                Op::Store {
                    width: width @ ..=64,
                    low_bits,
                    address,
                    value,
                } if width.is_multiple_of(8) && bits!(address) as u32 & low_bits == 0 => {
                    or_decline!(memory.try_store(
                        code.read(slots, address),
                        width / 8,
                        code.read(slots, value)
                    ));
                    pc += 1;
                    continue;
                }
                Op::Jump { target, cost } => jump!(target, cost),
                Op::Branch {
                    condition,
                    targets,
                    edge,
                    cost,
                } => branch!(bits!(condition) != 0, targets, edge, cost),
                Op::Switch(ref switch) => {
                    let (target, edge) = switch.target(bits!(switch.value));
                    edges.take(edge, trail);
                    jump!(target, switch.cost)
                }
                _ => break Some(op),
            };
            slots[dst.0 as usize] = value;
            pc += 1;
        };
        (frame.pc, self.counts.instructions) = (pc, instructions);
        stopped_at
    }
}
