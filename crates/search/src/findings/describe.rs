//! Puts a fault to users, once a test's inputs are chosen.

use lodestone_cases::{Bug, BugKind, Guess, ObjectKind, ObjectReport, Other};
use lodestone_exec::code::Site;
use lodestone_exec::memory::{Allocator, Object, Source};
use lodestone_exec::threads::Party;
use lodestone_exec::value::{Origin, Segment, Value, sign_extend};
use lodestone_exec::{Access, AccessKind, Fault, Machine, State};
use lodestone_ir::{Folded, Operation, OverflowOp, Rule};
use lodestone_solver::Path;

/// The bug at `site`, which is one of the fault's, with the values that it has under the model.
pub fn describe<'p>(
    machine: &mut Machine<'p>,
    state: &State<'p>,
    model: &Path,
    fault: &Fault,
    site: Site,
) -> Bug {
    Example {
        machine,
        state,
        model,
    }
    .bug(fault, site)
}

/// The fault's first bug, in a run on given inputs.
pub fn describe_concrete<'p>(machine: &mut Machine<'p>, state: &State<'p>, fault: &Fault) -> Bug {
    describe(machine, state, &state.path, fault, fault.sites(state)[0])
}

/// A state, on one of its inputs.
struct Example<'a, 'p> {
    machine: &'a mut Machine<'p>,
    state: &'a State<'p>,
    model: &'a Path,
}

impl Example<'_, '_> {
    fn evaluate(&mut self, value: Value) -> Value {
        self.machine.evaluate(self.model, value)
    }

    fn bug(&mut self, fault: &Fault, site: Site) -> Bug {
        let image = self.machine.image;
        let mut bug = Bug {
            kind: fault.kind(),
            place: image.user_place(self.state),
            message: String::new(),
            stack: image.stack(self.state),
            is_stack_cut: image.is_stack_cut(self.state),
            object: None,
            label: None,
            others: Vec::new(),
            guesses: Vec::from_iter(self.state.history().guesses.iter().map(|guess| Guess {
                detail: guess.detail.to_string(),
                place: image.place(guess.site),
            })),
        };
        bug.message = match fault {
            Fault::Plain(_, message) => message.to_string(),
            Fault::User { message, label } => {
                bug.label = Some(label.clone());
                message.clone()
            }
            Fault::Library { text, numbers, .. } => {
                let mut parts = text.splitn(numbers.len() + 1, '%');
                let mut message = parts.next().unwrap_or_default().to_owned();
                for (part, &number) in parts.zip(numbers) {
                    message += &self.unsigned(number).to_string();
                    message += part;
                }
                message
            }
            &Fault::Shift { amount, width } => format!(
                "shift of a {width}-bit value by {}",
                self.signed(amount, width)
            ),
            &Fault::SignedOverflow {
                op,
                width,
                lhs,
                rhs,
            } => {
                let symbol = match op {
                    OverflowOp::SignedAdd | OverflowOp::UnsignedAdd => '+',
                    OverflowOp::SignedSub | OverflowOp::UnsignedSub => '-',
                    OverflowOp::SignedMul | OverflowOp::UnsignedMul => '*',
                };
                format!(
                    "{} {symbol} {} does not fit in {width} bits",
                    self.signed(lhs, width),
                    self.signed(rhs, width)
                )
            }
            Fault::Leaks(leaks) => {
                let leak = leaks.iter().find(|&&(_, allocated)| allocated == site);
                bug.object = leak.and_then(|&(origin, _)| self.object_report(origin));
                bug.place = image.place(site);
                (bug.stack, bug.is_stack_cut) = (vec![bug.place.clone()], false);
                let size = bug.object.as_ref().and_then(|object| object.size);
                format!(
                    "a block of {} is never freed, and nothing points to it",
                    bytes(size.unwrap_or_default())
                )
            }
            &Fault::Protected(kind, access) => {
                bug.object = self.object_report(access.pointer.origin());
                let object = self.state.memory.get(access.pointer.origin());
                let why = match (kind, object.map(|object| object.allocator)) {
                    (BugKind::ReadOnlyWrite, _) => "which may only be read there",
                    (_, Some(Allocator::New)) => {
                        "in a container's capacity but past its last element"
                    }
                    _ => "which may not be accessed there",
                };
                format!(
                    "{}, {why}",
                    self.describe_access(BugKind::OutOfBounds, access)
                )
            }
            &Fault::MismatchedFree {
                block,
                allocating,
                freeing,
                stated_size,
            } => {
                bug.object = self.object_report(block);
                let size = bug.object.as_ref().and_then(|object| object.size);
                match stated_size {
                    Some(stated) => format!(
                        "an object of {} is deleted as one of {}",
                        bytes(size.unwrap_or_default()),
                        bytes(self.unsigned(stated))
                    ),
                    None => format!(
                        "a block from `{}` is given to `{}`",
                        allocator_names(allocating)[0],
                        allocator_names(freeing)[1]
                    ),
                }
            }
            &Fault::Overlap([to, from, length]) => {
                bug.object = self.object_report(to.origin());
                let distance = self.unsigned(to).abs_diff(self.unsigned(from));
                format!(
                    "copy of {} between places that are {} apart",
                    bytes(self.unsigned(length)),
                    bytes(distance)
                )
            }
            Fault::Rule(_, rule, operands) => {
                let pointer = operands
                    .iter()
                    .map(|it| it.0.origin())
                    .find(|it| it.segment().is_some());
                bug.object = pointer.and_then(|origin| self.object_report(origin));
                self.describe_rule(*rule, operands)
            }
            &Fault::StackOverflow(function) => {
                bug.place = image.place_in(function, image.program.functions[function].location);
                bug.stack.insert(0, bug.place.clone());
                format!(
                    "the stack outgrows 8 MiB, at a depth of {}",
                    count(self.state.thread.frames.len() as u64, "call")
                )
            }
            Fault::Race(race) => {
                let ((earlier, what), (later, how)) = (race.earlier, race.later);
                bug.object = self.object_report(race.object);
                let [first, second] = [earlier, later].map(|party| self.name_of(party));
                bug.others.push(Other {
                    detail: format!("the earlier {what} by {first} is"),
                    place: image.place(earlier.site),
                });
                format!("this {how} by {second} races with a {what} by {first}")
            }
            Fault::Deadlock(others) => {
                bug.others = Vec::from_iter(others.iter().map(|&party| Other {
                    detail: format!("{} waits", self.name_of(party)),
                    place: image.place(party.site),
                }));
                let own = self.name_of(self.state.party(self.state.running_thread(), site));
                let rest = if others.is_empty() {
                    ""
                } else {
                    ", and so does every other thread"
                };
                format!("{own} waits for ever{rest}")
            }
            &Fault::Hang(site) => {
                bug.place = image.place(site);
                if let Some(frame) = bug.stack.iter_mut().find(|frame| !frame.library) {
                    *frame = bug.place.clone();
                }
                "the program comes back to a state that it has had, and so never ends".to_owned()
            }
            &Fault::Memory(kind, access) => {
                bug.object = self.object_report(access.pointer.origin());
                self.describe_access(kind, access)
            }
        };
        bug
    }

    fn name_of(&self, party: Party) -> String {
        match (party.handler, party.thread) {
            (Some(function), _) => format!(
                "the handler {}",
                self.machine.image.program.functions[function].name
            ),
            (None, 0) => "the main thread".into(),
            (None, number) => format!("thread {number}"),
        }
    }

    fn describe_rule(&mut self, rule: Rule, operands: &[(Value, u32)]) -> String {
        let (value, width) = operands.first().copied().unwrap_or((Value::ZERO, 1));
        match rule {
            Rule::InArray { length, .. } => {
                format!(
                    "index {} of an array of {}",
                    self.signed(value, width),
                    count(length, "element")
                )
            }
            Rule::FitsArray { length } => {
                format!(
                    "a size of {} for an array of {}",
                    bytes(self.unsigned(value)),
                    bytes(length)
                )
            }
            Rule::EndsInArray { length } => {
                format!("the string does not fit in its array of {}", bytes(length))
            }
            Rule::Offset { length, .. } => {
                let index = self.signed(operands[1].0, operands[1].1);
                match length {
                    Some(length) => format!("a pointer to element {index} of an array of {length}"),
                    None if self.unsigned(value) == 0 => {
                        format!("{index} is added to a null pointer")
                    }
                    None => format!("adding {index} to a pointer wraps around"),
                }
            }
            Rule::Aligned(align) => {
                let excess = self.unsigned(value) % u64::from(align);
                format!(
                    "an access that needs an alignment of {align}, at an address that is {} past one",
                    bytes(excess)
                )
            }
            Rule::SignedShift => {
                let amount = self.signed(operands[1].0, width);
                format!(
                    "{} << {amount} is negative or does not fit in {width} bits",
                    self.signed(value, width)
                )
            }
            Rule::Positive { .. } => format!("an array of length {}", self.signed(value, width)),
            Rule::NonNull(Some(position)) => format!(
                "argument {} is null, and is declared never to be",
                position + 1
            ),
            Rule::NonNull(None) => "the result is null, and is declared never to be".into(),
            Rule::NonZero => "the leading or trailing zeros of 0 are counted".into(),
            Rule::Bool => format!("a _Bool holds {}", self.unsigned(value)),
            Rule::Converts { .. } => {
                let number = match (width, self.unsigned(value)) {
                    (32, bits) => format!("{:?}", f32::from_bits(bits as u32)),
                    (64, bits) => format!("{:?}", f64::from_bits(bits)),
                    _ => "a float".to_owned(),
                };
                format!("{number} is converted to an integer that cannot hold it")
            }
            Rule::Assumed => "the argument of __builtin_assume is false".into(),
            Rule::Broken(Folded::SignedOverflow) => "arithmetic on constants overflows".into(),
            Rule::Broken(Folded::SignedShift) => {
                "a constant is negative, or is shifted into or past its sign".into()
            }
            Rule::Broken(Folded::Conversion) => {
                "a constant is converted to an integer that cannot hold it".into()
            }
            Rule::Broken(Folded::ArrayLength) => "an array whose length is not positive".into(),
            Rule::Broken(Folded::NullArgument) => {
                "an argument is null, and is declared never to be".into()
            }
            Rule::Initialised | Rule::ScopeBegins | Rule::ScopeEnds => {
                unreachable!("these have faults of their own")
            }
        }
    }

    fn unsigned(&mut self, value: Value) -> u64 {
        self.evaluate(value).bits().unwrap_or_default()
    }

    fn signed(&mut self, value: Value, width: u32) -> String {
        let value = self.evaluate(value);
        match value.bits() {
            Some(bits) if width <= 64 => sign_extend(bits, width).to_string(),
            Some(bits) => bits.to_string(),
            None => "a value of more than 64 bits".to_owned(),
        }
    }

    fn describe_access(&mut self, kind: BugKind, access: Access) -> String {
        let address = self.unsigned(access.pointer);
        let length = self.unsigned(access.length);
        let action = match access.kind {
            AccessKind::Read => format!("read of {}", bytes(length)),
            AccessKind::Write => format!("write of {}", bytes(length)),
            AccessKind::Free => "free".to_owned(),
        };
        let Some(object) = self.state.memory.get(access.pointer.origin()) else {
            return match kind {
                BugKind::NullDereference if address == 0 => {
                    format!("{action} through a null pointer")
                }
                BugKind::NullDereference => format!(
                    "{action} at offset {} from a null pointer",
                    sign_extend(address, self.machine.pointer_bits)
                ),
                BugKind::UseAfterFree => format!("{action} in a block that was freed"),
                BugKind::DoubleFree => "free of a block that was already freed".to_owned(),
                BugKind::UseAfterReturn => {
                    format!("{action} in a local variable whose life has ended")
                }
                _ if access.pointer.origin().segment().is_some() => {
                    format!("{action} of a local variable whose life has ended")
                }
                _ => format!("{action} at address {address:#x}, which is in no object"),
            };
        };
        let offset = sign_extend(
            address.wrapping_sub(object.address),
            self.machine.pointer_bits,
        );
        let size = bytes(self.unsigned(object.size()));
        match (kind, object.source) {
            (BugKind::InvalidFree, Source::Malloc(_)) => {
                format!("free at offset {offset} of a block of {size}")
            }
            (BugKind::InvalidFree, _) => "free of an object that is not from malloc".to_owned(),
            (BugKind::UseAfterScope, _) => {
                format!("{action} in a local variable whose block has ended")
            }
            (BugKind::ReadOnlyWrite, _) => format!("{action} to a constant"),
            _ => format!("{action} at offset {offset} of an object of {size}"),
        }
    }

    fn object_report(&mut self, origin: Origin) -> Option<ObjectReport> {
        let image = self.machine.image;
        let object: Option<&Object> = self.state.memory.get(origin);
        let size = object.and_then(|object| self.evaluate(object.size()).bits());
        let mut report = ObjectReport {
            kind: ObjectKind::Heap,
            name: None,
            size,
            allocated: None,
            freed: None,
        };
        match (origin.segment()?, object.map(|object| object.source)) {
            (Segment::Stack, _) => {
                report.kind = ObjectKind::Stack;
                if let Some((function, instruction)) = origin
                    .variable()
                    .and_then(|variable| image.variable(variable))
                {
                    report.allocated = Some(image.place_in(function, instruction.location));
                    if let Operation::Allocate { name, .. } = &instruction.operation {
                        report.name = name.clone();
                    }
                }
            }
            (_, Some(Source::Global(global) | Source::Undefined(global))) => {
                let global = &image.program.globals[global];
                report.kind = ObjectKind::Global;
                report.name = Some(global.name.clone()).filter(|name| !name.is_empty());
                report.allocated = global
                    .location
                    .map(|location| image.source_place(Some(location), "", global.owner));
            }
            (_, Some(Source::Malloc(site))) => report.allocated = Some(image.place(site)),
            (_, Some(Source::Environment | Source::Stack)) => report.kind = ObjectKind::Global,
            (_, None) => {
                if let Some(block) = self
                    .state
                    .memory
                    .freed_block(|block| block.origin == origin)
                {
                    report.size = block.size;
                    report.allocated = Some(image.place(block.allocated));
                    report.freed = Some(image.place(block.freed));
                }
            }
        }
        Some(report)
    }
}

/// What the source calls to allocate, and to free.
fn allocator_names(allocator: Allocator) -> [&'static str; 2] {
    match allocator {
        Allocator::Malloc => ["malloc", "free"],
        Allocator::New => ["new", "delete"],
        Allocator::NewArray => ["new[]", "delete[]"],
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn bytes(number: u64) -> String {
    count(number, "byte")
}
