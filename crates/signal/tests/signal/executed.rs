//! Training from the instructions that ran, on a made-up chip that does not keep its published times.
//!
//! As on silicon, most of what an instruction emits cannot be told from its bits.

use lodestone_signal::code::{Code, Exit, Instruction};
use lodestone_signal::recording::Recording;
use lodestone_signal::score::Score;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::train::{self, Firmware, Options};
use lodestone_signal::{Decoder, Label, Mark, Model, Result, Sink, Stretch};

use crate::{Folder, assert_refused, noise};

const BLOCK: u32 = 5;
/// The blocks of the main loop. The next two are a function that only block `RARE` calls, and the last
/// is an interrupt handler.
const LOOP: u32 = 12;
const RARE: u32 = 10;
const HANDLER: u32 = (LOOP + 2) * BLOCK;

fn code() -> Code {
    let exit = |block: u32| match block {
        0 | 3 | 6 | 9 => Exit::Branch((block + 2) * BLOCK),
        RARE => Exit::Call(vec![LOOP * BLOCK]),
        11 => Exit::Jump(vec![0]),
        LOOP => Exit::Branch(LOOP * BLOCK),
        13.. => Exit::Return,
        _ => Exit::Next,
    };
    let mut random = fastrand::Rng::with_seed(0);
    let instruction = |at: u32| Instruction {
        address: 0x100 + 2 * at,
        size: 2,
        word: random.u32(..1 << 16),
        kind: if at % BLOCK == BLOCK - 1 {
            3
        } else {
            random.u8(..3)
        },
        label: Some(at / BLOCK),
        enters: at.is_multiple_of(BLOCK),
        exit: if at % BLOCK == BLOCK - 1 {
            exit(at / BLOCK)
        } else {
            Exit::Next
        },
        conditional: false,
        cycles: Vec::new(),
    };
    let label = |block: u32| Label {
        name: format!("b{block}"),
        ..Label::default()
    };
    Code {
        labels: (0..LOOP + 3).map(label).collect(),
        instructions: (0..HANDLER + BLOCK).map(instruction).collect(),
        start: 0,
    }
}

#[derive(Clone, Copy, Default)]
struct Events {
    rare: bool,
    interrupts: bool,
}

fn run(seed: u64, length: usize, events: Events) -> Vec<u32> {
    let (code, mut random) = (code(), fastrand::Rng::with_seed(seed));
    let (mut run, mut stack, mut turns) = (vec![0], Vec::new(), 0);
    while run.len() < length {
        let at = run[run.len() - 1];
        let next = match &code.instructions[at as usize].exit {
            Exit::Branch(target) if at / BLOCK == LOOP => {
                turns += 1;
                if turns % 20 == 0 { at + 1 } else { *target }
            }
            Exit::Branch(target) if random.bool() || at / BLOCK + 1 == RARE && !events.rare => {
                *target
            }
            Exit::Jump(targets) => targets[0],
            Exit::Call(targets) => {
                stack.push(at + 1);
                targets[0]
            }
            Exit::Return => stack.pop().unwrap(),
            _ => at + 1,
        };
        let is_interrupted =
            events.interrupts && at < HANDLER && next == at + 1 && random.u32(..200) == 0;
        stack.extend(is_interrupted.then_some(next));
        run.push(if is_interrupted { HANDLER } else { next });
    }
    run
}

fn published(kind: u8, jumps: bool) -> u16 {
    if jumps { 3 } else { 1 + u16::from(kind == 2) }
}

/// `phase` is the time of the first sample, in cycles.
fn record(run: &[u32], samples_a_cycle: f64, phase: f64, gain: f32) -> Recording {
    let (code, mut random) = (
        code(),
        fastrand::Rng::with_seed(run.iter().map(|&at| u64::from(at)).sum()),
    );
    let mut cycles: Vec<[f32; 2]> = Vec::new();
    for pair in run.windows(2) {
        let (own, mut quirks) = (
            &code.instructions[pair[0] as usize],
            fastrand::Rng::with_seed(pair[0].into()),
        );
        let jumps = pair[1] != pair[0] + 1 && pair[1] != HANDLER && own.may_jump();
        // The flash is slow for some instructions.
        for cycle in 0..published(own.kind, jumps) + u16::from(pair[0] % 13 == 0) {
            let level = f32::from(own.kind) - f32::from(cycle);
            cycles.push(
                [level + noise(&mut quirks), noise(&mut quirks)]
                    .map(|mean| mean + 0.2 * noise(&mut random)),
            );
        }
        let is_exception = pair[1] == HANDLER || pair[0] == HANDLER + BLOCK - 1;
        cycles.extend(
            (0..8)
                .filter(|_| is_exception)
                .map(|cycle| [3.0 - cycle as f32, 1.0]),
        );
    }
    let mut supply = 0.0;
    let sample = |at: usize| {
        let time = phase + at as f64 / samples_a_cycle;
        let [early, late] = cycles[time as usize];
        supply = 0.4 * supply
            + if time.fract() < 0.5 {
                8.0 + early
            } else {
                2.0 + late
            };
        gain * (supply + 0.1 * noise(&mut random))
    };
    let samples: Vec<f32> = (0..((cycles.len() - 1) as f64 * samples_a_cycle) as usize)
        .map(sample)
        .collect();
    let mut recording = Recording::in_memory("take", Samples::Real(&samples), 1.0);
    recording.sample_rate = None;
    recording
}

fn train(recordings: &[Recording], runs: &[Vec<u32>], samples_a_cycle: f64) -> Result<Model> {
    let code = code();
    let firmware = Firmware {
        code: &code,
        handlers: &[HANDLER],
        timings: 1,
        cycles: &|_, at, jumps| vec![published(code.instructions[at as usize].kind, jumps)],
        interrupt_cycles: [8, 8],
    };
    let options = Options {
        samples_per_cycle: Some(samples_a_cycle),
        window: Some(16),
        ..Options::default()
    };
    Ok(train::from_executed(&firmware, recordings, runs, &options, &|_| {})?.model)
}

/// Its run begins earlier than its recording, and ends later.
fn model(samples_a_cycle: f64, events: Events) -> Model {
    let run = run(1, 9000, events);
    train(
        &[record(&run[300..8000], samples_a_cycle, 0.0, 1.0)],
        &[run],
        samples_a_cycle,
    )
    .unwrap()
}

#[derive(Default)]
struct Decoded {
    stretches: Vec<Stretch>,
    positions: Vec<u32>,
}

impl Sink for Decoded {
    fn stretch(&mut self, stretch: Stretch) -> Result<()> {
        self.stretches.push(stretch);
        Ok(())
    }

    fn instruction(&mut self, address: u32) -> Result<()> {
        self.positions.push((address - 0x100) / 2);
        Ok(())
    }
}

fn decode(model: &Model, recording: &Recording) -> Decoded {
    let mut decoded = Decoded::default();
    model
        .predict_into(recording, Decoder::Guided, &mut decoded)
        .unwrap();
    decoded
}

#[track_caller]
fn assert_follows(model: &Model, run: &[u32], recording: &Recording, least: f64) {
    let accuracy = Score::of(run, &decode(model, recording).positions).accuracy;
    assert!(accuracy > least, "{accuracy}");
}

#[test]
fn a_stored_model_finds_the_instructions_of_another_run_with_its_interrupts() {
    let (events, file) = (
        Events {
            rare: true,
            interrupts: true,
        },
        Folder::new(),
    );
    let file = file.write("model", "");
    model(1.0, events).write(&file).unwrap();
    let run = run(2, 20_000, events);
    let found = decode(&Model::read(&file).unwrap(), &record(&run, 1.0, 0.0, 1.0)).positions;
    let interrupts = |run: &[u32]| run.iter().filter(|&&at| at == HANDLER).count();
    assert!(interrupts(&found).abs_diff(interrupts(&run)) <= interrupts(&run) / 20);
    // Where an interrupt came is known only to within a few instructions.
    assert!(Score::of(&run, &found).accuracy > 0.95);
}

#[test]
fn a_recording_may_begin_at_any_phase_and_have_another_gain() {
    let (model, run) = (
        model(4.0, Events::default()),
        run(3, 5000, Events::default()),
    );
    for (phase, gain) in [(0.0, 1.0), (0.25, 1.0), (0.5, 1.4), (0.75, 0.1)] {
        assert_follows(&model, &run, &record(&run, 4.0, phase, gain), 0.99);
    }
}

#[test]
fn the_clock_may_be_faster_than_the_sample_rate() {
    let run = run(4, 5000, Events::default());
    assert_follows(
        &model(0.5, Events::default()),
        &run,
        &record(&run, 0.5, 0.0, 1.0),
        0.95,
    );
}

#[test]
fn many_short_recordings_train_a_model() {
    let runs: Vec<Vec<u32>> = (10..50)
        .map(|seed| run(seed, 200, Events::default()))
        .collect();
    let recordings: Vec<Recording> = runs
        .iter()
        .map(|run| record(&run[..150], 4.0, 0.0, 1.0))
        .collect();
    let run = run(5, 150, Events::default());
    assert_follows(
        &train(&recordings, &runs, 4.0).unwrap(),
        &run,
        &record(&run, 4.0, 0.0, 1.0),
        0.97,
    );
}

#[test]
fn code_that_training_never_ran_is_unknown_and_not_guessed() {
    let run = run(
        6,
        5000,
        Events {
            rare: true,
            interrupts: false,
        },
    );
    let decoded = decode(&model(1.0, Events::default()), &record(&run, 1.0, 0.0, 1.0));
    let is_trained = |at: &u32| at / BLOCK != RARE && at / BLOCK < LOOP;
    let known: Vec<u32> = run.iter().copied().filter(is_trained).collect();
    assert!(Score::of(&known, &decoded.positions).accuracy > 0.97);
    let unknown = decoded
        .stretches
        .iter()
        .filter(|own| own.mark == Mark::Unknown);
    assert_eq!(
        unknown.count(),
        run.iter().filter(|&&at| at == RARE * BLOCK).count()
    );
}

#[test]
fn another_runs_instructions_and_mere_noise_are_refused() {
    let [recorded, other] = [7, 8].map(|seed| run(seed, 1000, Events::default()));
    let other = [other];
    assert_refused(
        train(&[record(&recorded, 1.0, 0.0, 1.0)], &other, 1.0),
        "another run",
    );
    let mut random = fastrand::Rng::with_seed(9);
    let hiss: Vec<f32> = (0..500).map(|_| noise(&mut random)).collect();
    assert_refused(
        train(
            &[Recording::in_memory("hiss", Samples::Real(&hiss), 1.0)],
            &other,
            1.0,
        ),
        "than chance",
    );
}
