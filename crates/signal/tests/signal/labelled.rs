//! Models of the user's own labels, through each kind of front end.

use lodestone_signal::frames::Carrier;
use lodestone_signal::recording::{Annotation, Recording};
use lodestone_signal::score::Score;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::train::{self, Options};
use lodestone_signal::{Decoder, Model};

use crate::{Folder, assert_refused, noise};

/// Each letter has a smooth waveform of its own, and takes a varying time.
fn take(letters: &str, seed: u64, rate: f64) -> (Vec<f32>, Vec<Annotation>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut values, mut annotations) = (Vec::new(), Vec::new());
    for letter in letters.bytes() {
        let mut shape = fastrand::Rng::with_seed(letter.into());
        let knots: Vec<f32> = (0..=24).map(|_| noise(&mut shape)).collect();
        let (start, length) = (
            values.len() as u64,
            (rate * (95.0 + 10.0 * random.f64())) as usize,
        );
        for at in 0..length {
            let time = 24.0 * at as f32 / length as f32;
            let [before, after] = [knots[time as usize], knots[time as usize + 1]];
            values.push(5.0 + before + (after - before) * time.fract() + 0.2 * noise(&mut random));
        }
        annotations.push(Annotation {
            start,
            end: values.len() as u64,
            label: char::from(letter).into(),
        });
    }
    (values, annotations)
}

fn letters(seed: u64, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.char('a'..='c')).collect()
}

fn real(values: &[f32], rate: f64) -> Recording {
    Recording::in_memory("take", Samples::Real(values), rate)
}

fn trained(record: impl Fn(&[f32]) -> Recording, rate: f64, options: &Options) -> Model {
    let (values, annotations) = take(&letters(1, 80), 1, rate);
    let mut recording = record(&values);
    recording.annotations = annotations;
    train::from_labels(&[recording], options).unwrap().model
}

fn path(model: &Model, recording: &Recording, decoder: Decoder) -> String {
    let mut path = String::new();
    let add = |stretch| {
        path.extend(model.path_label(&stretch));
        Ok(())
    };
    model.predict(recording, decoder, add).unwrap();
    path
}

#[test]
fn both_decoders_read_another_recording_at_another_gain_and_rate() {
    let model = trained(|values| real(values, 1.0), 1.0, &Options::default());
    let truth = letters(2, 60);
    for rate in [1.0, 2.7] {
        let values: Vec<f32> = take(&truth, 2, rate)
            .0
            .iter()
            .map(|value| 40.0 * value - 900.0)
            .collect();
        assert_eq!(path(&model, &real(&values, rate), Decoder::Guided), truth);
        let stateless = path(&model, &real(&values, rate), Decoder::Stateless);
        assert!(Score::of(truth.as_bytes(), stateless.as_bytes()).accuracy > 0.9);
    }
    let slow = real(&take(&truth, 2, 0.5).0, 0.5);
    assert_refused(model.predict(&slow, Decoder::Guided, |_| Ok(())), "too low");
    assert_refused(
        model.predict(&real(&[1.0; 500], 1.0), Decoder::Guided, |_| Ok(())),
        "no signal",
    );
}

#[test]
fn the_signal_is_taken_from_a_carrier() {
    let turn = |at: usize, frequency: f32| {
        (std::f32::consts::TAU * (frequency * at as f32).fract()).sin_cos()
    };
    let iq = |values: &[f32]| {
        let pairs = values
            .iter()
            .enumerate()
            .map(|(at, value)| <[f32; 2]>::from(turn(at, 0.03)).map(|part| part * value));
        Recording::in_memory("take", Samples::Complex(&pairs.collect::<Vec<_>>()), 4.0)
    };
    // A louder station lies outside the band.
    let radio = |values: &[f32]| {
        let mixed = values
            .iter()
            .enumerate()
            .map(|(at, value)| value * turn(at, 0.25).0 + 20.0 * turn(at, 0.0625).0);
        real(&mixed.collect::<Vec<_>>(), 4.0)
    };
    let carrier = Some(Carrier {
        frequency: 1.0,
        bandwidth: 0.6,
    });
    let truth = letters(3, 30);
    let values = take(&truth, 3, 4.0).0;
    assert_eq!(
        path(
            &trained(iq, 4.0, &Options::default()),
            &iq(&values),
            Decoder::Guided
        ),
        truth
    );
    let tuned = Options {
        carrier,
        ..Options::default()
    };
    assert_eq!(
        path(
            &trained(radio, 4.0, &tuned),
            &radio(&values),
            Decoder::Guided
        ),
        truth
    );
}

#[test]
fn code_that_is_unlike_every_label_is_unknown() {
    let model = trained(|values| real(values, 1.0), 1.0, &Options::default());
    let (before, after) = (letters(4, 30), letters(5, 30));
    let tone: Vec<f32> = (0..500).map(|at| 5.0 + (2.0 * at as f32).sin()).collect();
    let values = [take(&before, 4, 1.0).0, tone, take(&after, 5, 1.0).0].concat();
    assert_eq!(
        path(&model, &real(&values, 1.0), Decoder::Guided),
        format!("{before}(unknown){after}")
    );
}

#[test]
fn only_a_whole_model_of_this_format_is_read() {
    let folder = Folder::new();
    let model = trained(|values| real(values, 1.0), 1.0, &Options::default());
    assert_refused(
        model.write(&folder.write("notes", "mine")),
        "not overwritten",
    );
    let file = folder.write("model", "");
    model.write(&file).unwrap();
    assert_eq!(Model::read(&file).unwrap().labels, model.labels);
    let mut bytes = std::fs::read(&file).unwrap();
    assert_refused(
        Model::read(&folder.write("cut", &bytes[..bytes.len() - 1])),
        "cut off",
    );
    bytes[16] = 9;
    assert_refused(Model::read(&folder.write("newer", &bytes)), "format 9");
}
