//! A predicted path in the JSON trace event format, which Perfetto and `chrome://tracing` open.

use lodestone_signal::Label;
use lodestone_signal::details::{Heading, StretchKind, StretchRecord};
use serde_json::{Value, json};

const FUNCTIONS: u32 = 1;
const BLOCKS: u32 = 2;

pub fn perfetto(heading: &Heading, stretches: &[StretchRecord]) -> String {
    // Whole nanoseconds are what Perfetto keeps, so that neighbours never seem to overlap.
    // Without a sample rate, a sample is shown as a nanosecond.
    let nanoseconds =
        |sample: u64| (sample as f64 * 1e9 / heading.sample_rate.unwrap_or(1e9)).round();
    let slice = |track: u32, name: &str, start: u64, end: u64, args: Value| {
        let (start, end) = (nanoseconds(start), nanoseconds(end));
        let (ts, dur) = (start / 1e3, (end - start) / 1e3);
        json!({"ph": "X", "pid": 1, "tid": track, "name": name, "ts": ts, "dur": dur, "args": args})
    };
    let label = |stretch: &StretchRecord| heading.labels.get(stretch.label? as usize);
    let function = |stretch: &StretchRecord| match label(stretch) {
        Some(Label { function, name, .. }) if function.is_empty() => name.as_str(),
        Some(label) => &label.function,
        None if stretch.kind == StretchKind::Library => "(library)",
        None if stretch.kind == StretchKind::Idle => "(idle)",
        None => "(unknown)",
    };

    let title = format!(
        "{} (predicted)",
        heading.program.as_ref().unwrap_or(&heading.capture)
    );
    let names = [
        ("process_name", 0, title.as_str()),
        ("thread_name", FUNCTIONS, "Functions"),
        ("thread_name", BLOCKS, "Blocks"),
    ]
    .map(|(key, track, name)| json!({"ph": "M", "pid": 1, "tid": track, "name": key, "args": {"name": name}}));
    let functions = (stretches.chunk_by(|a, b| function(a) == function(b))).map(|run| {
        slice(
            FUNCTIONS,
            function(&run[0]),
            run[0].start,
            run[run.len() - 1].end,
            json!({}),
        )
    });
    let blocks = stretches.iter().filter_map(|stretch| {
        let label = label(stretch)?;
        let args =
            json!({"file": label.file, "lines": label.lines, "confidence": stretch.confidence});
        Some(slice(BLOCKS, &label.name, stretch.start, stretch.end, args))
    });
    let confidence = (stretches.chunk_by(|a, b| a.confidence == b.confidence)).filter_map(|run| {
        let (ts, value) = (nanoseconds(run[0].start) / 1e3, run[0].confidence?);
        Some(json!({"ph": "C", "pid": 1, "name": "confidence", "ts": ts, "args": {"value": value}}))
    });

    let mut out = String::from(r#"{"displayTimeUnit":"ns","traceEvents":["#);
    for (index, event) in names
        .into_iter()
        .chain(functions)
        .chain(blocks)
        .chain(confidence)
        .enumerate()
    {
        out += if index == 0 { "\n" } else { ",\n" };
        out += &event.to_string();
    }
    out + "\n]}\n"
}
