//! The guided decoder on a made-up processor, whose emission is the bits that each fetch changes.

use lodestone_signal::code::{Code, Exit, Instruction};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::train::{self, Execution, Options, Session};
use lodestone_signal::{Decoder, Label, Mark, Model, Stretch};

use crate::noise;

const SAMPLES_A_CYCLE: f64 = 3.3;
const BLOCK: u32 = 6;

/// Blocks 0 to 7 are a loop in which block 1 or block 3 calls the library function at 8 and 9.
fn code() -> Code {
    let at = |block: u32| block * BLOCK;
    let exits = [
        Exit::Branch(at(3)),
        Exit::Call(vec![at(8)]),
        Exit::Jump(vec![at(5)]),
        Exit::Call(vec![at(8)]),
        Exit::Next,
        Exit::Branch(at(7)),
        Exit::Next,
        Exit::Jump(vec![0]),
        Exit::Branch(at(8)),
        Exit::Return,
    ];
    let mut random = fastrand::Rng::with_seed(0);
    let instruction = |position: u32| {
        let block = position / BLOCK;
        let exit = if (position + 1).is_multiple_of(BLOCK) {
            exits[block as usize].clone()
        } else {
            Exit::Next
        };
        Instruction {
            address: 4 * position,
            word: random.u32(..),
            size: 4,
            conditional: false,
            kind: 0,
            label: (block < 8).then_some(block),
            enters: block < 8 && position.is_multiple_of(BLOCK),
            cycles: if matches!(exit, Exit::Branch(_)) {
                vec![3, 3]
            } else {
                vec![3]
            },
            exit,
        }
    };
    let mut instructions: Vec<Instruction> = (0..at(10)).map(instruction).collect();
    // What follows the two calls sounds the same, so only the stack tells where a return went.
    for offset in 0..BLOCK {
        instructions[(at(4) + offset) as usize].word = instructions[(at(2) + offset) as usize].word;
    }
    let label = |block: u32| Label {
        name: format!("b{block}"),
        ..Label::default()
    };
    Code {
        labels: (0..8).map(label).collect(),
        instructions,
        start: 0,
    }
}

/// The instructions of a random run. It never enters the block `avoided`.
fn run(code: &Code, seed: u64, length: usize, avoided: Option<u32>) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut run, mut stack) = (vec![0], Vec::new());
    while run.len() < length {
        let at = run[run.len() - 1];
        run.push(match &code.instructions[at as usize].exit {
            Exit::Branch(target) if random.bool() || Some((at + 1) / BLOCK) == avoided => *target,
            Exit::Jump(targets) => targets[0],
            Exit::Call(targets) => {
                stack.push(at + 1);
                targets[0]
            }
            Exit::Return => stack.pop().unwrap(),
            _ => at + 1,
        });
    }
    run
}

fn words(code: &Code, run: &[u32]) -> Vec<u32> {
    run.iter()
        .map(|&at| code.instructions[at as usize].word)
        .collect()
}

/// `speed` is that of the clock, as a part of the nominal. Cycle zero is at sample zero.
fn record(words: &[u32], seed: u64, speed: f64, deviation: f32) -> Recording {
    let cycles = |pair: &[u32]| {
        [
            30,
            2 * (pair[0] ^ pair[1]).count_ones(),
            pair[0].count_ones(),
        ]
    };
    let activity: Vec<u32> = words.windows(2).flat_map(cycles).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let sample = |at: usize| {
        let time = at as f64 * speed / SAMPLES_A_CYCLE;
        let pulse = (-8.0 * (time - time.round()).powi(2)).exp() as f32;
        seed as f32
            * (pulse * activity[time.round() as usize] as f32 + deviation * noise(&mut random))
    };
    let values: Vec<f32> = (0..((activity.len() - 1) as f64 * SAMPLES_A_CYCLE / speed) as usize)
        .map(sample)
        .collect();
    Recording::in_memory("take", Samples::Real(&values), SAMPLES_A_CYCLE)
}

fn model(code: &Code, deviation: f32) -> Model {
    let run = run(code, 1, 4000, Some(6));
    let execution = Execution {
        steps: run.iter().copied().zip((0..).step_by(3)).collect(),
        anchors: vec![(300, 300.0 * SAMPLES_A_CYCLE)],
    };
    let session = Session {
        recording: record(&words(code, &run), 1, 1.0, deviation),
        executions: vec![execution],
    };
    let options = Options {
        clock: Some(1.0),
        ..Options::default()
    };
    train::from_sessions(code, &[session], &options)
        .unwrap()
        .model
}

fn truth(code: &Code, run: &[u32]) -> Vec<Mark> {
    let entered = run
        .iter()
        .map(|&at| &code.instructions[at as usize])
        .filter(|own| own.enters);
    entered.map(|own| Mark::Enter(own.label.unwrap())).collect()
}

fn decode(model: &Model, recording: &Recording) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let add = |stretch| {
        stretches.push(stretch);
        Ok(())
    };
    model.predict(recording, Decoder::Guided, add).unwrap();
    assert!(
        stretches
            .windows(2)
            .all(|pair| pair[0].end == pair[1].start)
    );
    stretches.retain(|stretch| model.path_label(stretch).is_some());
    stretches
}

fn marks(stretches: &[Stretch]) -> Vec<Mark> {
    stretches.iter().map(|stretch| stretch.mark).collect()
}

#[test]
fn a_long_run_is_followed_through_untrained_code_on_a_clock_that_is_off() {
    let code = code();
    let run = run(&code, 2, 300_003, None);
    let stretches = decode(
        &model(&code, 1.0),
        &record(&words(&code, &run), 2, 1.004, 1.0),
    );
    assert!(marks(&stretches) == truth(&code, &run));
    let last = run
        .iter()
        .rposition(|&at| code.instructions[at as usize].enters)
        .unwrap();
    let expected = 3.0 * last as f64 * SAMPLES_A_CYCLE / 1.004;
    assert!((stretches[stretches.len() - 1].start as f64 - expected).abs() < SAMPLES_A_CYCLE);
}

#[test]
fn the_path_goes_on_after_unknown_code() {
    let code = code();
    let (first, second) = (run(&code, 3, 603, None), run(&code, 4, 603, None));
    let mut random = fastrand::Rng::with_seed(5);
    let strange: Vec<u32> = (0..9).map(|_| random.u32(..) & random.u32(..)).collect();
    let words = [
        words(&code, &first),
        strange.repeat(20),
        words(&code, &second),
    ]
    .concat();
    let found = marks(&decode(&model(&code, 1.0), &record(&words, 3, 1.0, 1.0)));
    assert_eq!(
        found,
        [
            truth(&code, &first),
            vec![Mark::Unknown],
            truth(&code, &second)
        ]
        .concat()
    );
}

#[test]
fn confidence_is_lower_where_the_path_is_wrong() {
    let code = code();
    let run = run(&code, 6, 30_000, None);
    let stretches = decode(
        &model(&code, 8.0),
        &record(&words(&code, &run), 6, 1.0, 8.0),
    );
    let is_right = |stretch: &Stretch| {
        let step = (stretch.start as f64 / SAMPLES_A_CYCLE / 3.0).round() as usize;
        truth(&code, &run[step..=step]) == [stretch.mark]
    };
    let share_right = |sure: bool| {
        let chosen: Vec<_> = stretches
            .iter()
            .filter(|own| (own.confidence > Some(0.95)) == sure)
            .collect();
        assert!(chosen.len() > 50);
        chosen.iter().filter(|own| is_right(own)).count() as f64 / chosen.len() as f64
    };
    assert!(
        share_right(true) > 0.97 && share_right(false) < 0.92,
        "{} {}",
        share_right(true),
        share_right(false)
    );
}
