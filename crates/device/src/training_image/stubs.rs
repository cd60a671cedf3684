//! Stubs for the functions that the user names, so that their callers can run without peripherals.
//!
//! The stubs' state lies at the top of the stack. It begins with the number of stub calls at which the
//! driver ends the case, which is how an endless loop is left. Then each stub has a cursor and a ring
//! of results, a byte each.

use std::collections::BTreeSet;
use std::ops::Range;

use lodestone_cases::{Fragment, Word};

use super::call::{Call, Patch};
use crate::binary::{ControlFlow, Cpu, Flow};
use crate::error::{Error, Result};
use crate::linked::Linked;

/// So many fit into the driver.
const MOST: usize = 32;
/// In bytes: the state's first part, and each stub's. The drivers rely on both.
const HEADER: u32 = 16;
const RING: u32 = 64;
/// The number of stub calls that a case may make at first.
const USUAL_LIMIT: u32 = 400;

/// Four bytes of the firmware that become a jump to a stub.
pub struct Diversion {
    pub address: u32,
    pub stub: u32,
    pub is_call: bool,
}

pub struct Stubs {
    names: Vec<String>,
    pub state: u32,
    pub diversions: Vec<Diversion>,
    /// The stubbed functions whose first instruction is among the diversions.
    pub entries: BTreeSet<u32>,
}

impl Stubs {
    /// The code that the functions at `prelude` can reach stays as it is, since the board has to run it.
    pub fn new(
        firmware: &Linked,
        flow: &ControlFlow,
        names: &[String],
        prelude: &[u32],
    ) -> Result<Stubs> {
        let size = match names.len() as u32 {
            0 => 0,
            stubs => HEADER + RING * stubs,
        };
        if names.len() > MOST || size > firmware.stack_room / 2 {
            return Err(Error::Input(format!(
                "there are too many stubs: the limit is {MOST}, and each takes {RING} bytes of the stack's RAM"
            )));
        }
        let mut stubs = Stubs {
            names: names.into(),
            state: firmware.stack_top - size,
            diversions: Vec::new(),
            entries: BTreeSet::new(),
        };
        let kept = reachable(flow, prelude);
        for (stub, name) in (0..).zip(names) {
            stubs.divert(
                stub,
                firmware.symbol(name, true)?,
                flow,
                &kept,
                firmware.cpu(),
            );
        }
        Ok(stubs)
    }

    /// Calls are diverted where they stand, which leaves the function itself to the prelude. Short and
    /// indirect ones have no room for that, so they are caught at its entry. An M0 has no jump for that.
    fn divert(
        &mut self,
        stub: u32,
        function: Range<u32>,
        flow: &ControlFlow,
        kept: &BTreeSet<u32>,
        cpu: Cpu,
    ) {
        for instruction in flow.nodes.iter().map(|node| &node.instruction) {
            let is_call = instruction.flow == Flow::Call(function.start);
            let is_jump =
                instruction.flow == Flow::Jump(function.start) && !instruction.conditional;
            let address = instruction.address;
            if (is_call || is_jump) && instruction.size == 4 && !kept.contains(&address) {
                self.diversions.push(Diversion {
                    address,
                    stub,
                    is_call,
                });
            }
        }
        if cpu != Cpu::CortexM0 && function.len() >= 4 && !kept.contains(&function.start) {
            self.entries.insert(function.start);
            self.diversions.push(Diversion {
                address: function.start,
                stub,
                is_call: false,
            });
        }
    }

    pub fn count(&self) -> u32 {
        self.names.len() as u32
    }

    /// A call of the function at `entry` with no data.
    pub fn empty_call(&self, entry: u32, firmware: &Linked) -> Call {
        Call {
            entry: firmware.function_pointer(entry),
            objects: self.state,
            stub_limit: if self.names.is_empty() {
                0
            } else {
                USUAL_LIMIT
            },
            ..Call::default()
        }
    }

    /// Gives a call the results that the case's stubs of the same names have.
    pub fn fill(&self, call: &mut Call, fragment: &Fragment) {
        for (stub, name) in (0..).zip(&self.names) {
            let calls = fragment.stubs.iter().filter(|own| own.callee == *name);
            let results = calls.filter_map(|own| match own.results.first()? {
                Word::Bytes(_, bytes) => bytes.first().copied(),
                Word::Pointer(_) => None,
            });
            let ring = self.ring(stub);
            let bytes: Vec<u8> = results.take(ring.room as usize).collect();
            call.patches
                .extend((!bytes.is_empty()).then_some(Patch { bytes, ..ring }));
        }
    }

    /// Lets variations choose the results of a stub that the call has reached.
    pub fn expose(&self, call: &mut Call, stub: u32) {
        let ring = self.ring(stub);
        if call
            .patches
            .iter()
            .all(|patch| patch.address != ring.address)
        {
            call.patches.push(ring);
        }
    }

    fn ring(&self, stub: u32) -> Patch {
        Patch {
            address: self.state + HEADER + RING * stub + 1,
            bytes: Vec::new(),
            room: RING - 1,
        }
    }
}

/// The addresses of the instructions that these functions can run, but for calls through pointers.
fn reachable(flow: &ControlFlow, entries: &[u32]) -> BTreeSet<u32> {
    let mut pending = Vec::from_iter(
        entries
            .iter()
            .filter_map(|&entry| flow.position(entry & !1)),
    );
    let mut seen = BTreeSet::new();
    while let Some(at) = pending.pop() {
        let node = &flow.nodes[at as usize];
        if seen.insert(node.instruction.address) {
            pending.extend(node.targets.iter().chain(&node.cases));
            pending.extend(flow.after(at).filter(|_| node.goes_on()));
        }
    }
    seen
}
