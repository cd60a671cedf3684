//! Decoding one recording into files. Each is written as the stretches come, so none is held in
//! memory, and takes its name only when the whole recording has been read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lodestone_signal::details::{Heading, StretchRecord};
use lodestone_signal::profile::Profile;
use lodestone_signal::recording::Recording;
use lodestone_signal::{Decoder, Label, Mark, Model, Output, Prediction, Stretch, details};

use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Destinations {
    pub path: PathBuf,
    /// The path as source lines with times.
    pub lines: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    /// Every stretch, as JSON.
    pub details: Option<PathBuf>,
}

impl Destinations {
    pub fn all(&self) -> impl Iterator<Item = &Path> {
        let optional = [&self.lines, &self.profile, &self.details]
            .into_iter()
            .flatten();
        [&self.path]
            .into_iter()
            .chain(optional)
            .map(PathBuf::as_path)
    }
}

pub fn predict(
    model: &Model,
    recording: &Recording,
    decoder: Decoder,
    to: &Destinations,
) -> Result<Prediction> {
    let create = |path: &Option<PathBuf>| path.as_deref().map(Output::create).transpose();
    let mut path = Output::create(&to.path)?;
    let mut listing = match create(&to.lines)? {
        Some(output) => Some(Listing::begin(output, model, recording.rate()?)?),
        None => None,
    };
    let mut profile = create(&to.profile)?.map(|output| (output, Profile::default()));
    let mut details = match create(&to.details)? {
        Some(output) => Some(details::Writer::begin(
            output,
            &Heading::new(model, recording, decoder)?,
        )?),
        None => None,
    };
    let prediction = model.predict(recording, decoder, |stretch| {
        if let Some(label) = model.path_label(&stretch) {
            path.print(format_args!("{label}\n"))?;
        }
        if let (Some((_, profile)), Mark::Enter(label)) = (&mut profile, stretch.mark) {
            profile.push(&model.labels, label);
        }
        listing
            .iter_mut()
            .try_for_each(|listing| listing.add(&stretch))?;
        details
            .iter_mut()
            .try_for_each(|details| details.add(&StretchRecord::from(stretch)))
    })?;
    path.finish()?;
    listing
        .into_iter()
        .try_for_each(|listing| listing.output.finish())?;
    details.into_iter().try_for_each(details::Writer::finish)?;
    if let Some((mut output, mut profile)) = profile {
        profile.cut();
        for (path, count) in profile.paths() {
            let names: Vec<&str> = path
                .iter()
                .map(|&label| &*model.labels[label as usize].name)
                .collect();
            output.print(format_args!("{count}\t{}\n", names.join(" ")))?;
        }
        output.finish()?;
    }
    Ok(prediction)
}

/// A line for each stretch: when it began, how long it took, how sure it is, and its source.
struct Listing {
    output: Output,
    microseconds_a_sample: f64,
    /// For each label.
    descriptions: Vec<String>,
}

impl Listing {
    fn begin(
        mut output: Output,
        model: &Model,
        sample_rate: f64,
    ) -> lodestone_signal::Result<Self> {
        output.print(format_args!(
            "{:>12} {:>11}  {:>4}  code\n",
            "start (us)", "length (us)", "sure"
        ))?;
        let mut sources = HashMap::new();
        let describe = |label: &Label| {
            let (Some(&first), Some(&last)) = (label.lines.iter().min(), label.lines.iter().max())
            else {
                return label.name.clone();
            };
            let source = (sources.entry(label.file.clone()))
                .or_insert_with(|| std::fs::read(&label.file).unwrap_or_default());
            let text = source
                .split(|&byte| byte == b'\n')
                .nth((first as usize).saturating_sub(1));
            let text = String::from_utf8_lossy(text.unwrap_or_default());
            let end = if last > first {
                format!("-{last}")
            } else {
                String::new()
            };
            format!(
                "{}  {}:{first}{end}  {}",
                label.name,
                label.file,
                text.trim()
            )
            .trim_end()
            .to_string()
        };
        Ok(Listing {
            output,
            microseconds_a_sample: 1e6 / sample_rate,
            descriptions: model.labels.iter().map(describe).collect(),
        })
    }

    fn add(&mut self, stretch: &Stretch) -> lodestone_signal::Result<()> {
        let (prefix, code) = match stretch.mark {
            Mark::Enter(label) => ("", &*self.descriptions[label as usize]),
            Mark::Resume(label) => ("(back in) ", &*self.descriptions[label as usize]),
            Mark::Library => ("", "(library)"),
            Mark::Idle => ("", "(idle)"),
            Mark::Unknown => ("", lodestone_signal::path::UNKNOWN),
        };
        let [start, length] = [stretch.start, stretch.end - stretch.start]
            .map(|samples| samples as f64 * self.microseconds_a_sample);
        let sure = stretch
            .confidence
            .map_or(String::new(), |confidence| format!("{confidence:.2}"));
        self.output.print(format_args!(
            "{start:>12.2} {length:>11.2}  {sure:>4}  {prefix}{code}\n"
        ))
    }
}
