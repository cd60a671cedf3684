//! What `trace predict` and `trace evaluate` write with `--details`, as plain data.

use serde::{Deserialize, Serialize};

use crate::recording::Recording;
use crate::score::Score;
use crate::{Decoder, Label, Mark, Model, Output, Result, Stretch};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Details {
    Prediction {
        #[serde(flatten)]
        heading: Heading,
        stretches: Vec<StretchRecord>,
    },
    Evaluation(Evaluation),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heading {
    pub format: u32,
    pub capture: String,
    /// A recording that is in step with the clock need not have one.
    pub sample_rate: Option<f64>,
    pub samples: u64,
    pub program: Option<String>,
    /// Of the model's training recordings: `simulated`, `RTL` or `measured`.
    pub origin: String,
    pub decoder: Decoder,
    pub labels: Vec<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StretchKind {
    Enter,
    Resume,
    Library,
    Idle,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StretchRecord {
    pub start: u64,
    pub end: u64,
    pub kind: StretchKind,
    /// A position in `Heading::labels`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    /// Which recording it is in, from zero, if the file has several. Samples count on from one to the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evaluation {
    pub format: u32,
    pub program: String,
    /// Of the recordings that were decoded: `simulated` or `RTL`.
    pub origin: String,
    pub snr_db: f64,
    /// The stateless decoder's, in cycles.
    pub window: usize,
    /// Absent when the model was given.
    pub training: Option<Training>,
    /// The mean over the inputs, as are those of the decoders.
    pub floor: f64,
    /// Over the decisions of all inputs together. Older files lack it.
    #[serde(default)]
    pub decision_floor: Option<f64>,
    pub decoders: Vec<DecoderMeans>,
    pub inputs: Vec<EvaluatedInput>,
    pub skipped: Vec<SkippedInput>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Training {
    pub cases: usize,
    pub inputs: usize,
    pub cycles: usize,
    /// Of the user's code, and how many of those training ran.
    pub blocks: usize,
    pub blocks_run: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecoderMeans {
    pub decoder: Decoder,
    pub accuracy: f64,
    pub worst_accuracy: f64,
    #[serde(default)]
    pub decision_accuracy: Option<f64>,
    pub profile_accuracy: f64,
    /// How many inputs had a stretch marked as unknown.
    pub inputs_with_unknown: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EvaluatedInput {
    /// In the file of inputs.
    pub line: usize,
    pub arguments: Vec<String>,
    pub cycles: usize,
    pub floor: f64,
    /// In the order of `Evaluation::decoders`.
    pub results: Vec<InputResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputResult {
    pub decoder: Decoder,
    #[serde(flatten)]
    pub score: Score,
    pub profile_accuracy: f64,
    pub unknown_stretches: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkippedInput {
    pub line: usize,
    pub reason: String,
}

impl Heading {
    /// There is at least one recording, and all are of one file.
    pub fn new(model: &Model, recordings: &[Recording], decoder: Decoder) -> Result<Self> {
        let recording = &recordings[0];
        Ok(Heading {
            format: FORMAT,
            capture: recording.path.display().to_string(),
            sample_rate: model.front_end.rate_of(recording)?,
            samples: recordings.iter().map(Recording::samples).sum(),
            program: model.program.as_ref().map(|program| program.name.clone()),
            origin: model.origin.clone(),
            decoder,
            labels: model.labels.clone(),
        })
    }
}

impl From<Stretch> for StretchRecord {
    fn from(stretch: Stretch) -> Self {
        let (kind, label) = match stretch.mark {
            Mark::Enter(label) => (StretchKind::Enter, Some(label)),
            Mark::Resume(label) => (StretchKind::Resume, Some(label)),
            Mark::Library => (StretchKind::Library, None),
            Mark::Idle => (StretchKind::Idle, None),
            Mark::Unknown => (StretchKind::Unknown, None),
        };
        StretchRecord {
            start: stretch.start,
            end: stretch.end,
            kind,
            label,
            row: None,
            confidence: stretch
                .confidence
                .map(|confidence| (confidence * 1e3).round() / 1e3),
        }
    }
}

impl Evaluation {
    pub fn write(&self, mut output: Output) -> Result<()> {
        output.print(format_args!(
            "{}\n",
            json(&Details::Evaluation(self.clone()))
        ))?;
        output.finish()
    }
}

/// Writes a `Details::Prediction` a stretch at a time.
pub struct Writer {
    output: Output,
    separator: &'static str,
}

impl Writer {
    pub fn begin(mut output: Output, heading: &Heading) -> Result<Self> {
        let empty = json(&Details::Prediction {
            heading: heading.clone(),
            stretches: Vec::new(),
        });
        let opening = empty.strip_suffix("]}").expect("the stretches come last");
        output.print(format_args!("{opening}"))?;
        Ok(Writer {
            output,
            separator: "\n",
        })
    }

    pub fn add(&mut self, stretch: &StretchRecord) -> Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        self.output
            .print(format_args!("{separator}{}", json(stretch)))
    }

    pub fn finish(mut self) -> Result<()> {
        self.output.print(format_args!("\n]}}\n"))?;
        self.output.finish()
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("details are plain data")
}
