//! The data of the pages for `trace`: one prediction beside its waveform, and the spread of accuracy.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use lodestone_ir::source_path;
use lodestone_signal::details::{Evaluation, Heading, StretchRecord};
use serde_json::{Value, json};

use super::{list, page};
use crate::sources::Sources;
use crate::text::{c_literal, printable};
use crate::waveform::Waveform;

/// `stretches` are those in `range`, which is in samples.
pub fn prediction_page(
    heading: &Heading,
    stretches: &[StretchRecord],
    range: Range<u64>,
    waveform: Option<&Waveform>,
    sources: &Sources,
) -> String {
    let column = |value: fn(&StretchRecord) -> Value| list(stretches, value);
    let data = json!({
        "subject": printable(&heading.capture),
        "origin": printable(&heading.origin),
        "decoder": heading.decoder,
        "rate": heading.sample_rate,
        "range": [range.start, range.end],
        "waveform": waveform.map(|waveform| json!({
            "stride": waveform.stride,
            "isComplex": waveform.is_complex,
            "points": BASE64_STANDARD.encode(waveform.bytes()),
        })),
        "files": list(sources.files.values(), |source| {
            json!({"name": printable(&source.name), "text": source.text()})
        }),
        "labels": list(&heading.labels, |label| {
            let path = source_path("", &label.file);
            json!({
                "name": printable(&label.name),
                "function": printable(&label.function),
                "file": sources.files.keys().position(|known| *known == path),
                "lines": label.lines,
            })
        }),
        "starts": column(|stretch| stretch.start.into()),
        "lengths": column(|stretch| (stretch.end - stretch.start).into()),
        // A label's position, or else what kind of stretch it is.
        "what": column(|stretch| stretch.label.map_or(json!(stretch.kind), Value::from)),
        "confidence": column(|stretch| json!(stretch.confidence.map(|c| (100.0 * c).floor() as u8))),
    });
    let scripts = [
        include_str!("../../assets/scope.js"),
        include_str!("../../assets/prediction.js"),
    ];
    page(&scripts, &data)
}

pub fn evaluation_page(evaluations: &[Evaluation]) -> String {
    let data = list(evaluations, |evaluation| {
        json!({
            "program": printable(&evaluation.program),
            "origin": printable(&evaluation.origin),
            "snr": evaluation.snr_db,
            "floor": evaluation.floor,
            "decoders": list(&evaluation.decoders, |means| json!(means.decoder)),
            "inputs": list(&evaluation.inputs, |input| json!({
                "line": input.line,
                "arguments": list(&input.arguments, |word| c_literal(word.as_bytes()).into()),
                "length": input.results.first().map(|result| result.score.length),
                "accuracy": list(&input.results, |result| result.score.accuracy.into()),
            })),
            "skipped": list(&evaluation.skipped, |skipped| {
                json!({"line": skipped.line, "reason": printable(&skipped.reason)})
            }),
        })
    });
    page(&[include_str!("../../assets/evaluation.js")], &data)
}
