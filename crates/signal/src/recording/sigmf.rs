//! SigMF, which is also the format that Lodestone writes: `NAME.sigmf-meta` and `NAME.sigmf-data`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::binary::{Datatype, Layout};
use super::{Annotation, RATE_TOLERANCE, Recording, Source, check_count};
use crate::{Error, Output, Result};

/// Of the `lodestone:` keys.
const EXTENSION_VERSION: &str = "1.0.0";

/// Which program a recording or a model is of. It says nothing of the path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramIdentity {
    pub name: String,
    /// A hash of the machine code.
    pub firmware: String,
    /// The names of the user's functions, by which a changed program is told from another one.
    pub functions: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    /// In hertz. Zero when it is not known.
    pub sample_rate: f64,
    /// The device's nominal clock, in hertz.
    pub clock_rate: Option<f64>,
    pub program: Option<ProgramIdentity>,
    pub description: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Samples<'a> {
    Real(&'a [f32]),
    Complex(&'a [[f32; 2]]),
}

impl<'a> Samples<'a> {
    /// The values, and whether I and Q alternate in them.
    pub(super) fn flattened(self) -> (&'a [f32], bool) {
        match self {
            Samples::Real(values) => (values, false),
            Samples::Complex(pairs) => (pairs.as_flattened(), true),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Meta {
    global: Global,
    #[serde(default)]
    captures: Vec<Capture>,
    #[serde(default)]
    annotations: Vec<Segment>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Global {
    #[serde(rename = "core:datatype")]
    datatype: String,
    #[serde(rename = "core:version")]
    version: String,
    #[serde(rename = "core:sample_rate", skip_serializing_if = "Option::is_none")]
    sample_rate: Option<f64>,
    #[serde(rename = "core:description", skip_serializing_if = "String::is_empty")]
    description: String,
    #[serde(rename = "core:num_channels", skip_serializing_if = "Option::is_none")]
    channels: Option<usize>,
    #[serde(rename = "core:dataset", skip_serializing)]
    dataset: Option<PathBuf>,
    #[serde(rename = "core:offset", skip_serializing)]
    first_index: u64,
    #[serde(rename = "core:trailing_bytes", skip_serializing)]
    trailing_bytes: u64,
    #[serde(rename = "core:extensions")]
    extensions: Vec<serde_json::Value>,
    #[serde(rename = "lodestone:samples", skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    #[serde(rename = "lodestone:clock_rate")]
    #[serde(skip_serializing_if = "Option::is_none")]
    clock_rate: Option<f64>,
    #[serde(rename = "lodestone:program", skip_serializing_if = "Option::is_none")]
    program: Option<ProgramIdentity>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Capture {
    #[serde(rename = "core:sample_start")]
    start: u64,
    #[serde(rename = "core:header_bytes", skip_serializing)]
    header_bytes: u64,
    /// Of its first sample, among all that the receiver took.
    #[serde(rename = "core:global_index", skip_serializing)]
    global_index: Option<u64>,
    #[serde(rename = "core:datetime", skip_serializing)]
    datetime: Option<String>,
    #[serde(rename = "core:frequency", skip_serializing)]
    frequency: Option<f64>,
}

impl Capture {
    /// Whether nothing says that samples were lost, or the receiver retuned, before `next`.
    fn runs_on_into(&self, next: &Capture, sample_rate: Option<f64>) -> bool {
        if (self.frequency.zip(next.frequency)).is_some_and(|(own, next)| own != next) {
            return false;
        }
        if next.global_index.is_some() {
            let lost = |capture: &Capture| {
                (capture.global_index).map_or(0, |index| index.wrapping_sub(capture.start))
            };
            return lost(self) == lost(next);
        }
        let (Some((from, coarse)), Some((to, fine)), Some(rate)) =
            (self.time(), next.time(), sample_rate)
        else {
            return true;
        };
        let expected = (next.start - self.start) as f64 / rate;
        let slack = coarse.min(fine) + 1.0 / rate + RATE_TOLERANCE * expected;
        (to.duration_since(from)).is_ok_and(|taken| (taken.as_secs_f64() - expected).abs() < slack)
    }

    /// With the seconds that its last digit stands for.
    fn time(&self) -> Option<(SystemTime, f64)> {
        let text = self.datetime.as_deref()?;
        let text = text.trim_end_matches("+00:00").trim_end_matches('Z');
        let digits = text.split_once('.').map_or(0, |(_, digits)| digits.len());
        let time = humantime::parse_rfc3339_weak(text).ok()?;
        Some((time, 0.1f64.powi(digits.min(9) as i32)))
    }
}

#[derive(Serialize, Deserialize)]
struct Segment {
    #[serde(rename = "core:sample_start")]
    start: u64,
    #[serde(rename = "core:sample_count")]
    count: Option<u64>,
    #[serde(rename = "core:label")]
    label: Option<String>,
}

/// The metadata and the data of the recording that `name` is, or is one file of.
pub fn files(name: &Path) -> [PathBuf; 2] {
    let stem = match name.extension().and_then(|extension| extension.to_str()) {
        Some("sigmf-meta" | "sigmf-data") => name.with_extension(""),
        _ => name.into(),
    };
    ["sigmf-meta", "sigmf-data"].map(|extension| stem.with_added_extension(extension))
}

/// Writes a recording that is in memory, without labels.
pub fn write(name: &Path, samples: Samples, description: &Description) -> Result<()> {
    let (values, complex) = samples.flattened();
    let mut writer = Writer::create(name, complex)?;
    writer.append(values)?;
    writer.finish(description, &[])
}

/// Writes a recording of any length. Its files take their names only when both are whole.
pub struct Writer {
    files: [PathBuf; 2],
    data: Output,
    complex: bool,
    channels: u64,
    values: u64,
}

impl Writer {
    pub fn create(name: &Path, complex: bool) -> Result<Self> {
        let files = files(name);
        Ok(Writer {
            data: Output::create(&files[1])?,
            files,
            complex,
            channels: 1,
            values: 0,
        })
    }

    /// Their values alternate.
    pub fn with_channels(self, channels: u64) -> Self {
        Writer { channels, ..self }
    }

    /// In a complex recording, I and Q alternate.
    pub fn append(&mut self, values: &[f32]) -> Result<()> {
        self.values += values.len() as u64;
        (values.iter())
            .try_for_each(|value| self.data.write_all(&value.to_le_bytes()))
            .map_err(Error::write(&self.files[1]))
    }

    pub fn finish(mut self, description: &Description, annotations: &[Annotation]) -> Result<()> {
        let [meta_file, data_file] = &self.files;
        self.data.flush().map_err(Error::write(data_file))?;
        let extension = serde_json::json!({
            "name": "lodestone", "version": EXTENSION_VERSION, "optional": true
        });
        let segment = |annotation: &Annotation| Segment {
            start: annotation.start,
            count: Some(annotation.end - annotation.start),
            label: Some(annotation.label.clone()),
        };
        let meta = Meta {
            global: Global {
                datatype: if self.complex { "cf32_le" } else { "rf32_le" }.into(),
                version: "1.2.0".into(),
                sample_rate: Some(description.sample_rate).filter(|&rate| rate > 0.0),
                description: description.description.clone(),
                extensions: vec![extension],
                samples: Some((self.values >> u32::from(self.complex)) / self.channels),
                channels: Some(self.channels as _).filter(|&channels| channels > 1),
                clock_rate: description.clock_rate,
                program: description.program.clone(),
                ..Global::default()
            },
            captures: vec![Capture::default()],
            annotations: annotations.iter().map(segment).collect(),
        };
        let text = serde_json::to_string_pretty(&meta).expect("metadata is plain data");
        let mut output = Output::create(meta_file)?;
        output.print(format_args!("{text}\n"))?;
        output.flush().map_err(Error::write(meta_file))?;
        self.data.finish()?;
        output.finish()
    }
}

/// Captures that do not run on into one another are recordings of their own.
pub(super) fn open(name: &Path) -> Result<Vec<Recording>> {
    let [meta_file, data_file] = files(name);
    let invalid = |problem: String| Error::invalid(&meta_file, problem);
    let text = crate::text::read(&meta_file)?;
    let meta: Meta = serde_json::from_str(&text).map_err(|error| match error.is_eof() {
        true if text.trim().is_empty() => invalid("is empty".into()),
        true => invalid(format!("is cut off: {error}")),
        false => invalid(format!("is not SigMF metadata: {error}")),
    })?;
    let global = meta.global;
    let datatype = Datatype::parse(&global.datatype).ok_or_else(|| {
        let name = &global.datatype;
        invalid(format!(
            "has the core:datatype {name:?}, which SigMF does not define"
        ))
    })?;
    let channels = global.channels.unwrap_or(1);
    if channels == 0 {
        return Err(invalid("says that it has no channels".into()));
    }
    if (meta.captures.iter().skip(1)).any(|capture| capture.header_bytes > 0) {
        return Err(invalid(
            "has headers among its samples, which cannot be read".into(),
        ));
    }
    if !meta.captures.is_sorted_by_key(|capture| capture.start) {
        return Err(invalid("has captures that are out of order".into()));
    }
    let data_file = match global.dataset.as_deref().and_then(Path::file_name) {
        Some(dataset) => meta_file.with_file_name(dataset),
        None => data_file,
    };
    let header = meta.captures.first().map_or(0, |first| first.header_bytes);
    let layout = Layout::filling(
        &data_file,
        datatype,
        channels,
        [header, global.trailing_bytes],
    )?;

    let mut segments = meta.annotations;
    segments.sort_by_key(|segment| segment.start);
    let index = |absolute: u64| absolute.saturating_sub(global.first_index);
    let annotated = (segments.iter())
        .map(|segment| index(segment.start).saturating_add(segment.count.unwrap_or(0)))
        .max();
    let promised = global.samples.max(annotated).unwrap_or(0);
    if (1..promised).contains(&layout.samples) {
        let problem = format!(
            "is cut off: its metadata describes {promised} samples, and it holds {}",
            layout.samples
        );
        return Err(Error::invalid(&data_file, problem));
    }
    segments.retain(|segment| segment.label.is_some());
    let end_of_capture = |start: u64| {
        let later = meta
            .captures
            .partition_point(|capture| capture.start <= start);
        (meta.captures.get(later)).map_or(layout.samples, |next| index(next.start))
    };
    let annotations = (segments.iter().enumerate())
        .map(|(position, segment)| Annotation {
            start: index(segment.start),
            end: match (segment.count, segments.get(position + 1)) {
                (Some(count @ 1..), _) => index(segment.start).saturating_add(count),
                (_, Some(next)) => index(next.start).min(end_of_capture(segment.start)),
                (_, None) => end_of_capture(segment.start),
            },
            label: segment.label.clone().unwrap_or_default(),
        })
        .collect();
    let required = (global.extensions.iter())
        .filter(|extension| extension["optional"] == false && extension["name"] != "lodestone");
    let warnings = required.map(|extension| {
        let (file, name) = (meta_file.display(), &extension["name"]);
        format!("{file} needs the extension {name}, which is unknown, so it may be misread")
    });
    let whole = Recording {
        warnings: warnings.collect(),
        sample_rate: global.sample_rate,
        clock_rate: global.clock_rate,
        program: global.program,
        annotations,
        ..Recording::new(&data_file, "SigMF", Source::Binary(layout.clone()))
    };
    let mut gaps: Vec<u64> = (meta.captures.windows(2))
        .filter(|pair| !pair[0].runs_on_into(&pair[1], global.sample_rate))
        .map(|pair| index(pair[1].start))
        .filter(|start| (1..layout.samples).contains(start))
        .collect();
    gaps.dedup();
    check_count(&meta_file, gaps.len() as u64 + 1)?;
    split(whole, &layout, &gaps)
}

fn split(mut whole: Recording, layout: &Layout, gaps: &[u64]) -> Result<Vec<Recording>> {
    let Some(first_gap) = gaps.first() else {
        return Ok(vec![whole]);
    };
    let mut annotations = std::mem::take(&mut whole.annotations)
        .into_iter()
        .peekable();
    let mut warnings = std::mem::take(&mut whole.warnings);
    warnings.push(format!(
        "{} has a gap between its captures at sample {first_gap}, so it is read as {} recordings",
        whole.path.display(),
        gaps.len() + 1
    ));
    let (mut parts, mut start) = (Vec::new(), 0);
    for &end in gaps.iter().chain([&layout.samples]) {
        let mut part = Recording {
            source: Source::Binary(layout.part(start, end - start)),
            warnings: std::mem::take(&mut warnings),
            ..whole.clone()
        };
        while let Some(own) = annotations.next_if(|annotation| annotation.start < end) {
            if own.end > end {
                let problem = format!("has an annotation across the gap at sample {end}");
                return Err(whole.invalid(problem));
            }
            part.annotations.push(Annotation {
                start: own.start - start,
                end: own.end - start,
                ..own
            });
        }
        parts.push(part);
        start = end;
    }
    Ok(parts)
}
