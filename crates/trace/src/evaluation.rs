//! Capturing, predicting and scoring many inputs.
//!
//! A decoder is given samples and nothing else. Each input has a seed of its own, and one that training
//! ran is left out.

use std::collections::HashSet;

use lodestone_device::Input;
use lodestone_signal::details::{
    self, DecoderMeans, EvaluatedInput, Evaluation, InputResult, SkippedInput,
};
use lodestone_signal::profile::Profile;
use lodestone_signal::recording::Recording;
use lodestone_signal::score::{Decisions, Score, floor, floors};
use lodestone_signal::sigmf::Samples;
use lodestone_signal::{Decoder, Mark, Model};
use rayon::prelude::*;

use crate::code;
use crate::training::Rig;
use crate::{Error, Result};

pub struct Trial<'a> {
    pub rig: &'a Rig,
    pub model: &'a Model,
    pub decoders: &'a [Decoder],
    /// An input's seed is this plus the number of its line.
    pub seed: u32,
    pub max_cycles: u32,
    pub trained_on: &'a HashSet<Input>,
}

/// Blocks, as positions among the firmware's. Unknown code, and a block that it no longer has, are `None`.
type Path = Vec<Option<u32>>;

struct Decoded {
    input: EvaluatedInput,
    truth: Path,
    /// For each decoder.
    predicted: Vec<Path>,
}

impl Trial<'_> {
    /// `inputs` come with the numbers of their lines. `advance` is called as each is done.
    pub fn evaluate(
        &self,
        inputs: &[(usize, Input)],
        advance: &(dyn Fn() + Sync),
    ) -> Result<Evaluation> {
        // The firmware may have changed since training, so the model's labels are found by name.
        let labels = code::describe(self.rig.firmware.graph()).labels;
        let numbers: std::collections::HashMap<&str, u32> =
            labels.iter().map(|label| &*label.name).zip(0..).collect();
        let blocks: Vec<Option<u32>> = self
            .model
            .labels
            .iter()
            .map(|label| numbers.get(&*label.name).copied())
            .collect();
        let outcomes = inputs.par_iter().with_max_len(1).map(|(line, input)| {
            let outcome = self.one(*line, input, &labels, &blocks);
            advance();
            outcome
        });
        let (mut evaluated, mut skipped) = (Vec::new(), Vec::new());
        let (mut truths, mut paths) = (Vec::new(), vec![Vec::new(); self.decoders.len()]);
        for (outcome, &(line, _)) in outcomes
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .zip(inputs)
        {
            match outcome {
                Ok(Decoded {
                    input,
                    truth,
                    predicted,
                }) => {
                    evaluated.push(input);
                    truths.push(truth);
                    paths
                        .iter_mut()
                        .zip(predicted)
                        .for_each(|(all, path)| all.push(path));
                }
                Err(reason) => skipped.push(SkippedInput { line, reason }),
            }
        }
        if let ([], [SkippedInput { line, reason }, ..]) = (&evaluated[..], &skipped[..]) {
            return Err(Error::input(format!(
                "no input can be evaluated; in line {line}, {reason}"
            )));
        }
        evaluated
            .iter_mut()
            .zip(floors(&truths))
            .for_each(|(input, floor)| input.floor = floor);
        let decisions = Decisions::new(&truths, None);
        let true_decisions = decisions.of_all(&truths);
        let has_decisions = true_decisions.iter().any(|own| !own.is_empty());
        let mean = |value: &dyn Fn(&EvaluatedInput) -> f64| {
            evaluated.iter().map(value).sum::<f64>() / evaluated.len() as f64
        };
        let means = |(at, &decoder): (usize, &Decoder)| DecoderMeans {
            decoder,
            accuracy: mean(&|input| input.results[at].score.accuracy),
            worst_accuracy: evaluated
                .iter()
                .map(|input| input.results[at].score.accuracy)
                .fold(1.0, f64::min),
            decision_accuracy: has_decisions
                .then(|| Score::of_all(&true_decisions, &decisions.of_all(&paths[at])).accuracy),
            profile_accuracy: mean(&|input| input.results[at].profile_accuracy),
            inputs_with_unknown: evaluated
                .iter()
                .filter(|input| input.results[at].unknown_stretches > 0)
                .count(),
        };
        Ok(Evaluation {
            format: details::FORMAT,
            program: self.rig.identity.name.clone(),
            origin: self.rig.origin().into(),
            snr_db: self.rig.channel.snr_db,
            window: self.model.window(),
            training: None,
            floor: mean(&|input| input.floor),
            decision_floor: has_decisions.then(|| floor(&true_decisions)),
            decoders: self.decoders.iter().enumerate().map(means).collect(),
            inputs: evaluated,
            skipped,
        })
    }

    /// The inner error is why the input is left out.
    fn one(
        &self,
        line: usize,
        input: &Input,
        labels: &[lodestone_signal::Label],
        blocks: &[Option<u32>],
    ) -> Result<Result<Decoded, String>> {
        let Rig {
            firmware,
            device,
            channel,
            identity,
        } = self.rig;
        if self.trained_on.contains(input) {
            return Ok(Err("training ran the same input".into()));
        }
        let run = device.run(firmware, input, self.max_cycles)?;
        if let Some(trouble) = run.trouble(firmware.graph()) {
            return Ok(Err(format!("the program {trouble}")));
        }
        let truth: Vec<Option<u32>> = run.path(firmware.graph()).map(Some).collect();
        let true_profile = Profile::of(labels, truth.iter().flatten().copied());
        let recorded = channel.record(&run.activity, u64::from(self.seed) + line as u64);
        let name = format!("the capture of line {line}");
        let mut recording = Recording::in_memory(
            &name,
            Samples::Real(&recorded.samples),
            recorded.sample_rate,
        );
        recording.program = Some(identity.clone());

        let mut predicted = Vec::new();
        let result = |&decoder: &Decoder| {
            let mut path = Vec::new();
            let prediction = self.model.predict(&recording, decoder, |stretch| {
                match stretch.mark {
                    Mark::Enter(label) => path.push(blocks[label as usize]),
                    Mark::Unknown => path.push(None),
                    Mark::Resume(_) | Mark::Library | Mark::Idle => {}
                }
                Ok(())
            })?;
            predicted.push(path.clone());
            Ok(InputResult {
                decoder,
                score: Score::of(&truth, &path),
                profile_accuracy: true_profile
                    .accuracy(&Profile::of(labels, path.into_iter().flatten())),
                unknown_stretches: prediction.unknown_stretches,
            })
        };
        let input = EvaluatedInput {
            line,
            arguments: input.arguments[1..]
                .iter()
                .map(|word| String::from_utf8_lossy(word).into())
                .collect(),
            cycles: run.activity.len(),
            // It depends on the other inputs too.
            floor: 0.0,
            results: self.decoders.iter().map(result).collect::<Result<_>>()?,
        };
        Ok(Ok(Decoded {
            input,
            truth,
            predicted,
        }))
    }
}
