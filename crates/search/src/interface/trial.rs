//! Runs a sequence in the interpreter, and stops around each call to look at what it has done.

use std::sync::atomic::Ordering::Relaxed;

use lodestone_cases::{Bug, Gap, Input, ObjectKind};
use lodestone_exec::memory::{Allocation, Contents, Source};
use lodestone_exec::value::Origin;
use lodestone_exec::{AccessKind, Bounds, Ending, Event, Fault, Machine, Pause, State};
use lodestone_interface::{Action, Call, Observations, Sequence, Shape};
use lodestone_solver::Solver;
use rustc_hash::{FxHashMap, FxHashSet};

use super::driver::{Driver, is_in_driver, is_zero, load};
use super::file_guard::FileGuard;
use super::observe::Watcher;
use super::ownership::{Change, Heap, Misuse, Passed};
use crate::findings::describe_concrete;
use crate::fuel::Fuel;

/// Enough for a recursion to use up the stack.
const INSTRUCTIONS: u64 = 6_000_000;
const BLOCKS_FOR_A_HANG: u64 = 10_000;
const LARGEST_BLOCK: u64 = 256 << 20;

/// In about nanoseconds.
const WORK_PER_TRIAL: u64 = 30_000;
const WORK_PER_BLOCK: u64 = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Search,
    /// It notes what each call gives, and watches for the names of files.
    Observe,
    /// The same with other addresses, another time and other random bytes.
    ObserveElsewhere,
}

#[derive(Debug)]
pub enum Outcome {
    Passed,
    /// With the last of its failures.
    Failed,
    Misused,
    /// It met a gap, exited or took too long.
    Lost(Option<Box<Gap>>),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub bug: Bug,
    /// The position of the call that was under way.
    pub call: usize,
    /// For an access to the caller's own memory.
    pub overrun: Option<Overrun>,
}

#[derive(Clone, Copy, Debug)]
pub struct Overrun {
    /// The call that passed or declared it, and the argument if it was one.
    pub call: usize,
    pub position: Option<usize>,
    pub is_write: bool,
    /// `None` if the access is before the block.
    pub offset: Option<u64>,
}

pub struct Trial {
    pub outcome: Outcome,
    pub failures: Vec<Failure>,
    /// The positions of the calls that were made. The others lacked their objects.
    pub made: Vec<usize>,
    /// For each of those, if that was the purpose.
    pub observations: Vec<Observations>,
    /// The library's.
    pub edges: Vec<u32>,
    /// The slots whose objects are alive at the end, each with whether it is the caller's to free.
    pub objects: Vec<(u8, bool)>,
    /// How many heap blocks are left that are not the caller's.
    pub blocks: usize,
    /// Whether it has allocated a block that not every machine would grant.
    pub has_huge_block: bool,
    pub work: u64,
}

impl Trial {
    /// The sequence without the calls that were left out.
    pub fn as_made(&self, driver: &Driver, sequence: &Sequence) -> Sequence {
        let mut made = Sequence {
            calls: self
                .made
                .iter()
                .map(|&index| sequence.calls[index].clone())
                .collect(),
            ..*sequence
        };
        made.make_valid(driver.api);
        made
    }
}

/// The inputs with which the driver makes the sequence's calls.
pub fn inputs(driver: &Driver, sequence: &Sequence) -> Vec<Input> {
    let stream = sequence.encode(driver.api);
    let (calls, failures) =
        stream.split_at(stream.len() - usize::from(sequence.failing_allocation));
    let named = [("size", &calls[..4]), ("calls", &calls[4..])].into_iter();
    let named = named.chain(failures.chunks(1).map(|byte| ("malloc fails", byte)));
    (named.filter(|it| !it.1.is_empty()))
        .map(|(name, bytes)| Input {
            name: name.into(),
            bytes: bytes.into(),
        })
        .collect()
}

struct Run<'a, 'p> {
    driver: &'p Driver<'p>,
    sequence: &'a Sequence,
    machine: Machine<'p>,
    trial: Trial,
    /// Present between the two pauses of a call.
    passed: Option<Vec<Passed>>,
    heap: Heap,
    /// The caller's objects, by slot.
    held: Vec<(u8, Origin)>,
    stale: FxHashSet<Origin>,
    /// Those on which a call has failed, and which may now only be destroyed.
    failed: FxHashSet<Origin>,
    /// The caller's own blocks, with the call and the position that each was made for.
    own: FxHashMap<Origin, (usize, Option<usize>)>,
    watcher: Option<Watcher>,
}

pub fn run<'p>(driver: &'p Driver<'p>, sequence: &Sequence, purpose: Purpose) -> Trial {
    let (session, mut inputs) = (driver.session, inputs(driver, sequence));
    let is_elsewhere = purpose == Purpose::ObserveElsewhere;
    let world = if is_elsewhere {
        &driver.other_world
    } else {
        &session.options.world
    };
    let other = Input {
        name: String::new(),
        bytes: vec![7],
    };
    inputs.extend(std::iter::repeat_n(
        other,
        if is_elsewhere { 64 } else { 0 },
    ));
    let machine = Machine::new(
        &session.image,
        world,
        Bounds::default(),
        Solver::default(),
        &driver.signals,
    );
    let mut state = (machine.concrete_state(inputs.into())).expect("the driver needs no arguments");
    if is_elsewhere {
        let padding = Allocation::fixed(0x12_3450, 16, Contents::filled(0));
        state.memory.allocate(Source::Environment, padding);
    }
    let mut run = Run {
        driver,
        sequence,
        machine,
        trial: Trial {
            outcome: Outcome::Passed,
            failures: Vec::new(),
            made: Vec::new(),
            observations: Vec::new(),
            edges: Vec::new(),
            objects: Vec::new(),
            blocks: 0,
            has_huge_block: false,
            work: WORK_PER_TRIAL,
        },
        passed: None,
        heap: Heap::default(),
        held: Vec::new(),
        stale: FxHashSet::default(),
        failed: FxHashSet::default(),
        own: FxHashMap::default(),
        watcher: (purpose != Purpose::Search).then(Watcher::default),
    };
    run.trial.outcome = match purpose {
        Purpose::Search => run.whole(&mut state, &mut FileGuard::<false>::default()),
        _ => run.whole(&mut state, &mut FileGuard::<true>::default()),
    };
    run.trial.edges = driver.edges_in_library(&state.trail);
    run.trial.work += run.machine.work();
    if purpose != Purpose::Search {
        run.take_stock(&state);
    }
    run.trial
}

impl<'a, 'p> Run<'a, 'p> {
    fn whole<const GUARDS: bool>(
        &mut self,
        state: &mut State<'p>,
        guard: &mut FileGuard<GUARDS>,
    ) -> Outcome {
        let fuel = Fuel::new(&self.machine, INSTRUCTIONS);
        let ending = loop {
            let Some(limits) = fuel.limits(&self.machine) else {
                let Some((later, ending)) =
                    self.machine.look_for_hang(state, BLOCKS_FOR_A_HANG).hang
                else {
                    return Outcome::Lost(None);
                };
                *state = *later;
                break ending;
            };
            let turn = self.machine.run(state, limits, guard);
            for event in turn.events {
                if let Event::Recovered(failing, fault) = event {
                    self.note_failure(&failing, &fault);
                }
            }
            let audited = match turn.ending {
                _ if guard.is_tripped => Err(Misuse::NamesOtherFile),
                Ending::Paused(Pause::Requested) => match self.passed.take() {
                    None => self.begin_call(state),
                    Some(passed) => self.end_call(state, &passed),
                },
                ending if ending.is_final() => break ending,
                _ => Ok(()),
            };
            if let Err(misuse) = audited {
                tracing::trace!(?misuse, "a sequence is refused");
                return Outcome::Misused;
            }
        };
        let has_ended = self.driver.number(state, "lodestone_index") == self.sequence.calls.len();
        match ending {
            Ending::Exited(_) if has_ended => Outcome::Passed,
            Ending::Fault(_) if self.has_lost_own_block(state) => Outcome::Misused,
            Ending::Fault(fault) if self.note_failure(state, &fault) => Outcome::Failed,
            Ending::Gap(gap) => Outcome::Lost(Some(gap)),
            _ => Outcome::Lost(None),
        }
    }

    fn call(&self, state: &State) -> (usize, &'a Call) {
        let index = self.driver.number(state, "lodestone_index");
        (index, &self.sequence.calls[index])
    }

    fn begin_call(&mut self, state: &State<'p>) -> Result<(), Misuse> {
        let (driver, (index, call)) = (self.driver, self.call(state));
        let mut passed = Vec::<Passed>::new();
        for (position, parameter) in driver.api.functions[call.function]
            .parameters
            .iter()
            .enumerate()
        {
            let pointer = driver.pointer(state, position);
            let (object, is_const) = match parameter.shape {
                Shape::Object(object) => (Some(pointer), object.is_const),
                Shape::Output(object) => (load(state, pointer, 0, driver.word), object.is_const),
                _ => (None, false),
            };
            if !matches!(
                parameter.shape,
                Shape::Object(_) | Shape::Callback(_) | Shape::Path | Shape::Stream
            ) {
                self.own.insert(pointer.origin(), (index, Some(position)));
            }
            let is_destroyed = matches!(parameter.shape, Shape::Output(_))
                && driver.api.functions[call.function].may_clean_up();
            if is_destroyed && object.is_some_and(|it| it.bits() == Some(0)) {
                return Err(Misuse::DestroysNothing);
            } else if let Some(block) = object
                .map(|it| it.origin())
                .filter(|it| it.segment().is_some())
            {
                let has_failed = self.failed.contains(&block)
                    && !driver.api.functions[call.function].may_clean_up();
                if self.stale.contains(&block) || has_failed {
                    return Err(Misuse::UsesStaleObject);
                } else if passed.iter().any(|it| it.block == block) {
                    return Err(Misuse::PassesOneObjectTwice);
                }
                passed.push(Passed {
                    position,
                    block,
                    is_const,
                });
            }
        }
        let takes_over = driver.takes_over[call.function].load(Relaxed);
        self.heap
            .audit_gifts(&passed, &self.held_blocks(), takes_over)?;
        self.own.remove(&Origin::NONE);
        self.trial.made.push(index);
        self.passed = Some(passed);
        Ok(())
    }

    fn end_call(&mut self, state: &State<'p>, passed: &[Passed]) -> Result<(), Misuse> {
        let (driver, (index, call)) = (self.driver, self.call(state));
        let heap = Heap::of(state, &driver.globals, driver.word);
        self.trial.work += WORK_PER_BLOCK * heap.len() as u64;
        if self.has_lost_own_block(state) {
            return Err(Misuse::HasItsMemoryFreed);
        }
        let change = Change {
            before: &self.heap,
            after: &heap,
            passed,
            held: &self.held_blocks(),
        };
        self.stale
            .extend(change.audit(&driver.takes_over[call.function])?);
        let function = &driver.api.functions[call.function];
        // An output that is left with nothing but zeros is that of a call which has failed.
        let outputs = function
            .objects()
            .skip(1)
            .filter(|it| !it.1.is_const && driver.api.classes[it.1.class].has_initialiser);
        let outputs = outputs.map(|it| driver.pointer(state, it.0).origin());
        for block in outputs.filter(|block| self.own.contains_key(block) && is_zero(state, *block))
        {
            self.stale.insert(block);
            let had_parts = self.heap.reach([block]).len() > 1;
            self.failed
                .extend(passed.first().filter(|_| !had_parts).map(|it| it.block));
        }
        if let Some((_, destroyed)) = call
            .objects(driver.api)
            .next()
            .filter(|_| function.is_destructor)
        {
            self.held.retain(|it| it.0 != destroyed);
        }
        for (slot, product) in call.products(driver.api) {
            let block = driver.slot(state, slot).origin();
            self.held.retain(|it| it.0 != slot);
            self.held.push((slot, block));
            if product.is_by_value {
                self.own.insert(block, (index, None));
            }
        }
        self.held.retain(|it| state.memory.get(it.1).is_some());
        self.heap = heap;
        if let Some(watcher) = &mut self.watcher {
            let is_seen = function.action == Action::Call;
            self.trial
                .observations
                .push(watcher.observe(driver, state, call, is_seen));
        }
        Ok(())
    }

    fn held_blocks(&self) -> Vec<Origin> {
        self.held.iter().map(|it| it.1).collect()
    }

    fn has_lost_own_block(&self, state: &State) -> bool {
        let mut indices = 0..self.driver.number(state, "lodestone_block_count");
        indices.any(|index| {
            let block = self.driver.read(state, "lodestone_blocks", index);
            state.memory.get(block.origin()).is_none()
        })
    }

    fn take_stock(&mut self, state: &State) {
        let (memory, is_huge) = (&state.memory, |size: Option<u64>| {
            size > Some(LARGEST_BLOCK)
        });
        self.trial.has_huge_block = memory.freed_block(|it| is_huge(it.size)).is_some();
        memory.for_each_object(|it| self.trial.has_huge_block |= is_huge(it.size().bits()));
        let roots = || (self.held.iter().map(|it| it.1)).chain(self.driver.globals.iter().copied());
        for &(slot, block) in self.held.iter().filter(|it| !self.stale.contains(&it.1)) {
            // Its parts may point back to it.
            let parts = self.heap.reach([block]);
            let others = roots().filter(|root| !parts.contains(root));
            let is_callers = self.heap.has(block) && !self.heap.is_held(block, others);
            self.trial.objects.push((slot, is_callers));
        }
        self.trial.blocks = self.heap.len().saturating_sub(
            self.driver.number(state, "lodestone_block_count") + self.driver.globals.len(),
        );
    }

    /// Says whether the fault is in the library.
    fn note_failure(&mut self, state: &State<'p>, fault: &Fault) -> bool {
        let mut bug = describe_concrete(&mut self.machine, state, fault);
        let is_library = |frame: &lodestone_cases::Place| !frame.library && !is_in_driver(frame);
        let (Some(innermost), Some(outermost), Some(&call)) = (
            bug.stack.iter().position(is_library),
            bug.stack.iter().rposition(is_library),
            self.trial.made.last(),
        ) else {
            return false;
        };
        if is_in_driver(&bug.place) {
            bug.place = bug.stack[innermost].clone();
            bug.message += ", in a callback";
        }
        bug.stack.truncate(outermost + 1);
        let callback = bug.stack[..innermost].iter().rposition(is_in_driver);
        bug.stack.drain(..callback.map_or(0, |it| it + 1));
        bug.stack.retain(|frame| !is_in_driver(frame));
        let overrun = self.overrun(state, fault);
        if let Some(object) = &mut bug.object {
            for place in [&mut object.allocated, &mut object.freed] {
                place.take_if(|place| is_in_driver(place) || overrun.is_some());
            }
            if let Some(Overrun { call, position, .. }) = overrun {
                let function = &self.driver.api.functions[self.sequence.calls[call].function];
                object.kind = ObjectKind::Argument;
                object.name = position.map(|it| function.parameters[it].name.clone());
            }
        }
        self.trial.failures.push(Failure { bug, call, overrun });
        true
    }

    fn overrun(&self, state: &State, fault: &Fault) -> Option<Overrun> {
        let (Fault::Memory(_, access) | Fault::Protected(_, access)) = fault else {
            return None;
        };
        let &(call, position) = self.own.get(&access.pointer.origin())?;
        Some(Overrun {
            call,
            position,
            is_write: access.kind != AccessKind::Read,
            offset: (access.pointer.bits()?)
                .checked_sub(state.memory.get(access.pointer.origin())?.address),
        })
    }
}
