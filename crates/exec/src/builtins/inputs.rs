//! Symbolic inputs, and the program's assumptions about them.

use lodestone_cases::{BugKind, GapReason};
use lodestone_ir::{FunctionId, Predicate, TypeId};
use lodestone_solver::{Path, Term};

use super::{Arguments, Reply, Table};
use crate::Note;
use crate::code::Call;
use crate::interpret::Access;
use crate::memory::MAX_SPLIT_BYTES;
use crate::state::{Input, InputBytes, State};
use crate::value::{Segment, Value};
use crate::{Ending, Halt, Pause};
use crate::{Machine, Step};

pub const TABLE: Table = &[
    ("klee_make_symbolic", make_symbolic),
    ("__lodestone_record", record),
    ("klee_assume", assume),
    ("klee_prefer_cex", prefer),
    ("klee_posix_prefer_cex", |_, _, _| Ok(Reply::NOTHING)),
    ("__lodestone_expect_range", |_, _, _| Ok(Reply::NOTHING)),
    ("__lodestone_expect_length", |_, _, _| Ok(Reply::NOTHING)),
    ("__lodestone_expect_bits", |_, _, _| Ok(Reply::NOTHING)),
    ("klee_set_forking", set_forking),
    ("klee_open_merge", |machine, _, _| {
        request(machine, Pause::OpenMerge)
    }),
    ("klee_close_merge", |machine, _, _| {
        request(machine, Pause::CloseMerge)
    }),
    ("__lodestone_pause", |machine, _, _| {
        request(machine, Pause::Requested)
    }),
];

impl<'p> Machine<'p> {
    /// The array of the path's next input. It becomes part of the path with `add_input`.
    fn next_input(&mut self, state: &mut State<'p>, name: &str, capacity: u32) -> Term {
        if let Some(given) = &state.history().given {
            return self.terms.table(&given.peek(name, capacity));
        }
        let ordinal = state.history().inputs.len() as u32;
        self.bind_seeds(state, name, ordinal, capacity);
        self.terms.input(ordinal, capacity)
    }

    fn add_input(&mut self, state: &mut State<'p>, name: &str, bytes: InputBytes) {
        if let InputBytes::Symbolic { capacity, .. } = bytes {
            let history = state.history_mut();
            history.symbolic_bytes += u64::from(capacity);
            self.most_symbolic_bytes = self.most_symbolic_bytes.max(history.symbolic_bytes);
        }
        let bytes = match (&state.history().given, bytes) {
            (Some(given), InputBytes::Symbolic { capacity, .. }) => {
                InputBytes::Concrete(given.peek(name, capacity).into())
            }
            (_, bytes) => bytes,
        };
        state.advance_seeds(name);
        state.history_mut().inputs_mut().push(Input {
            name: name.into(),
            bytes,
            ty: None,
        });
    }

    /// A symbolic one whose size is its capacity.
    fn add_whole_input(&mut self, state: &mut State<'p>, name: &str, capacity: u32) {
        let size = Value::concrete(capacity.into());
        self.add_input(state, name, InputBytes::Symbolic { capacity, size });
    }

    /// The state's inputs under a model, with their types. Empty ones are left out.
    pub fn inputs(
        &mut self,
        state: &State<'p>,
        model: &Path,
    ) -> (Vec<lodestone_cases::Input>, Vec<Option<TypeId>>) {
        let (mut inputs, mut types) = (Vec::new(), Vec::new());
        for (ordinal, input) in (0..).zip(state.history().inputs.iter()) {
            let bytes = match &input.bytes {
                InputBytes::Concrete(bytes) => state
                    .schedule_at(ordinal as usize)
                    .unwrap_or_else(|| bytes.to_vec()),
                &InputBytes::Symbolic { capacity, size } => {
                    let size = self.evaluate(model, size).bits().unwrap_or_default();
                    let length = size.min(capacity.into()) as u32;
                    model.input_bytes(ordinal, length)
                }
            };
            if !bytes.is_empty() {
                types.push(input.ty);
                let name = input.name.to_string();
                inputs.push(lodestone_cases::Input { name, bytes });
            }
        }
        (inputs, types)
    }

    fn input_word(&mut self, array: Term, offset: u32, length: u32) -> Value {
        let index = self.terms.constant(32, offset.into());
        let word = self.terms.read(array, index, length);
        self.value(word)
    }

    /// A new input, of as many bytes as this width takes.
    pub(crate) fn new_input(&mut self, state: &mut State<'p>, name: &str, width: u32) -> Value {
        let capacity = width.div_ceil(8);
        let array = self.next_input(state, name, capacity);
        self.add_whole_input(state, name, capacity);
        self.input_word(array, 0, capacity)
            .resize(&mut self.terms, 8 * capacity, width)
    }

    /// Forks on whether a new input of one byte is other than zero.
    pub(super) fn decide_by_input(&mut self, state: &mut State<'p>, name: &str) -> Step<bool> {
        let array = self.next_input(state, name, 1);
        let byte = self.input_word(array, 0, 1);
        let is_zero = self.compare(Predicate::Eq, 8, byte, Value::ZERO);
        let is_zero = self.split(state, is_zero)?;
        self.add_whole_input(state, name, 1);
        Ok(!is_zero)
    }

    /// Makes the results of an unknown function one new input.
    pub(super) fn invent_results(
        &mut self,
        state: &mut State<'p>,
        call: &Call,
        function: FunctionId,
    ) {
        let capacity = call
            .results
            .iter()
            .map(|&(_, width)| width.div_ceil(8))
            .sum();
        if capacity == 0 {
            return;
        }
        let name = format!(
            "result of {}",
            self.image.program.functions[function].symbol
        );
        let array = self.next_input(state, &name, capacity);
        self.add_whole_input(state, &name, capacity);
        let mut offset = 0;
        for &(slot, width) in &call.results {
            let length = width.div_ceil(8);
            let result =
                self.input_word(array, offset, length)
                    .resize(&mut self.terms, 8 * length, width);
            state.write(slot, result);
            offset += length;
        }
    }

    fn input_name(&mut self, state: &State<'p>, pointer: Value) -> String {
        let name = self.text(state, pointer);
        if !name.is_empty() {
            return name;
        }
        let text = "klee_make_symbolic: renamed empty name to \"unnamed\"".to_owned();
        self.note(Note::Warning {
            place: self.image.place(state.user_site()),
            text,
            once: true,
        });
        "unnamed".to_owned()
    }
}

/// Each is copied twice, into memory that is new.
const WORK_PER_GIVEN_BYTE: u64 = 8;
/// These are also put in two models.
const WORK_PER_PARTLY_GIVEN_BYTE: u64 = 60;

fn make_symbolic<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [pointer, size, name] = [0, 1, 2].map(|index| arguments.word(machine, index));
    let Some(size) = machine.nonzero_length(state, &[pointer], size)? else {
        return Ok(Reply::NOTHING);
    };
    if pointer.origin().segment() == Some(Segment::Constant) {
        return Err(machine.lose(
            state,
            GapReason::Misuse,
            "cannot make readonly object symbolic",
        ));
    }
    let (origin, offset) = machine.locate_exactly(state, Access::write(pointer, size))?;
    if size.term().is_some() {
        let is_small = machine.is_at_most(size, MAX_SPLIT_BYTES as u64);
        machine.keep_only(
            state,
            is_small,
            GapReason::Limit,
            "an input whose symbolic size is above 4 MiB",
        )?;
    }
    let object = state.memory.get(origin).expect("the object was located");
    // Bytes beyond a symbolic size keep their values, unless they are beyond the object too.
    let (least, capacity) =
        match offset == 0 && object.size() == size && object.capacity as usize <= MAX_SPLIT_BYTES {
            true => (object.capacity, object.capacity),
            false => (
                machine.least(state, size)? as u32,
                machine.greatest(state, size)? as u32,
            ),
        };
    if (least..capacity).len() + object.contents.backed_outside(offset..offset + capacity)
        > MAX_SPLIT_BYTES
    {
        return Err(machine.lose(
            state,
            GapReason::Limit,
            "an input among more than 4 MiB of mixed contents",
        ));
    }
    let ty = machine.input_type(state, object, offset, capacity);
    let name = machine.input_name(state, name);
    let ty = ty.or_else(|| machine.parameter_type(state, &name));
    let given = (state.history().given.as_ref()).map(|given| given.peek(&name, capacity));
    let partly_given = state
        .partly_given(&name, capacity)
        .filter(|_| size.term().is_none());
    let array = machine.next_input(state, &name, capacity);
    machine.add_input(state, &name, InputBytes::Symbolic { capacity, size });
    if let Some(input) = state.history_mut().inputs_mut().last_mut() {
        input.ty = ty;
    }
    let booleans = match machine.image.checks.has(BugKind::InvalidBool) {
        true => machine.boolean_offsets(ty, capacity),
        false => Vec::new(),
    };
    if let Some(mut bytes) = given {
        // A fuzzer's bytes know of no types.
        if !booleans.is_empty()
            && let Some(input) = state.history_mut().inputs_mut().last_mut()
        {
            booleans
                .iter()
                .for_each(|&position| bytes[position as usize] &= 1);
            input.bytes = InputBytes::Concrete(bytes[..].into());
        }
        machine.spend(WORK_PER_GIVEN_BYTE * bytes.len() as u64);
        state.contents_mut(origin).write_plain(offset, &bytes);
        return Ok(Reply::NOTHING);
    } else if let Some((bytes, symbolic)) = partly_given {
        machine.spend(WORK_PER_PARTLY_GIVEN_BYTE * bytes.len() as u64);
        let contents = state.contents_mut(origin);
        contents.write_plain(offset, &bytes);
        for position in symbolic {
            let byte = machine.input_word(array, position, 1);
            contents.write(&mut machine.terms, offset + position, 1, byte);
        }
        return Ok(Reply::NOTHING);
    }

    let contents = state.contents_mut(origin);
    let tail: Vec<Value> = (least..capacity)
        .map(|position| {
            let is_input = machine.compare(
                Predicate::Ult,
                machine.pointer_bits,
                Value::concrete(position.into()),
                size,
            );
            let (new, old) = (
                machine.input_word(array, position, 1),
                contents.read(&mut machine.terms, offset + position, 1),
            );
            machine.select(is_input, 8, new, old)
        })
        .collect();
    contents.back_with(&mut machine.terms, offset..offset + capacity, array);
    for (position, byte) in (offset + least..).zip(tail) {
        contents.write(&mut machine.terms, position, 1, byte);
    }
    for position in booleans {
        let byte = machine.input_word(array, position, 1);
        let is_valid = machine.compare(Predicate::Ule, 8, byte, Value::concrete(1));
        machine.restrict(state, is_valid)?;
    }
    Ok(Reply::NOTHING)
}

/// Adds an input that is the same in every test, for formats that expect it.
fn record<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let [pointer, size, name] = [0, 1, 2].map(|index| arguments.word(machine, index));
    let bytes = machine.example_bytes(state, pointer, size);
    let name = machine.input_name(state, name);
    machine.add_input(state, &name, InputBytes::Concrete(bytes.into()));
    Ok(Reply::NOTHING)
}

fn assume<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let condition = arguments.truth(machine, 0);
    let condition = machine.initialised(state, condition, "an assumption")?;
    match machine.restrict(state, condition)? {
        true => Ok(Reply::NOTHING),
        false if machine.world.strict_assumptions => Err(machine.lose(
            state,
            GapReason::Misuse,
            "invalid klee_assume call (provably false)",
        )),
        false => Err(Halt::End(Ending::Excluded)),
    }
}

fn prefer<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    if let Some(condition) = arguments.truth(machine, 1).term() {
        state.history_mut().preferences.push(condition);
    }
    Ok(Reply::NOTHING)
}

fn request(machine: &mut Machine, pause: Pause) -> Step<Reply> {
    machine.output.pause = Some(pause);
    Ok(Reply::NOTHING)
}

fn set_forking<'p>(
    machine: &mut Machine<'p>,
    state: &mut State<'p>,
    arguments: &Arguments,
) -> Step<Reply> {
    let is_on = arguments.truth(machine, 0);
    state.history_mut().forking_is_off = !machine.split(state, is_on)?;
    Ok(Reply::NOTHING)
}
