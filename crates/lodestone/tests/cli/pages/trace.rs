//! The pages of `trace report`: a prediction, and an evaluation.

use serde_json::json;

use super::CURRENT;
use crate::browser::Browser;
use crate::sandbox::Sandbox;

const LABEL: &str = "</script><img src=x>";

/// A recording of 4,000 samples at 1 MHz, and a prediction of three stretches in it.
fn predicted() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "int main(void) {\n  first();\n  second();\n}\n");
    let samples = (0..4000).flat_map(|index| (index as f32 / 9.0).sin().to_le_bytes());
    sandbox.write("run.sigmf-data", samples.collect::<Vec<u8>>());
    let global =
        json!({"core:datatype": "rf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"});
    sandbox.write(
        "run.sigmf-meta",
        json!({"global": global, "captures": [], "annotations": []}).to_string(),
    );
    let label = |name, line| json!({"name": name, "function": "main", "file": "p.c", "lines": [line], "marked": false});
    let details = json!({
        "kind": "prediction", "format": 1, "capture": "run.sigmf-meta", "sample_rate": 1e6,
        "samples": 4000, "origin": "simulated", "decoder": "guided",
        "labels": [label("main:0", 2), label(LABEL, 3)],
        "stretches": [
            {"start": 0, "end": 1000, "kind": "enter", "label": 0, "confidence": 1.0},
            {"start": 1000, "end": 3500, "kind": "enter", "label": 1, "confidence": 0.75},
            {"start": 3500, "end": 4000, "kind": "unknown"},
        ],
    });
    sandbox.write("d.json", details.to_string());
    sandbox
}

#[test]
fn a_waveform_zooms_and_leads_to_its_source() {
    let sandbox = predicted();
    assert_eq!(sandbox.lodestone("trace report d.json").exits(0).stderr, "");
    let mut browser = Browser::open(&sandbox.path("d.html"));
    assert_eq!(browser.text(".shown"), "4 ms in view: samples 0 to 4,000");
    browser.click("canvas");
    assert_eq!(browser.text(".details h2"), LABEL);
    assert_eq!(browser.text(".row.current .line"), "3");
    assert_eq!(browser.text(".row.current .chip"), "75%");

    let picture = browser.evaluate("$('canvas').toDataURL()");
    browser.wheel("canvas", -240);
    assert!(browser.text(".shown").starts_with("2 ms in view"));
    assert_ne!(browser.evaluate("$('canvas').toDataURL()"), picture);
    browser.press("0+");
    assert_eq!(
        browser.text(".shown"),
        "2 ms in view: samples 1,125 to 3,125"
    );
    browser.press("n");
    assert!(
        browser
            .text(".details h2")
            .contains("the model does not have")
    );
    browser.click("[data-line='2'] .line");
    assert_eq!(browser.text(".details h2"), "main:0");

    the_address_keeps_the_zoom_and_the_stretch(&mut browser);
    a_small_window_scrolls_to_the_source(&mut browser);
}

fn the_address_keeps_the_zoom_and_the_stretch(browser: &mut Browser) {
    let length = browser.evaluate("history.length");
    browser.press("0j+");
    assert_eq!(browser.address(), "#samples/1125/3125/2");
    assert_eq!(browser.evaluate("history.length"), length);
    browser.reload();
    assert_eq!(
        browser.text(".shown"),
        "2 ms in view: samples 1,125 to 3,125"
    );
    assert_eq!(browser.text(".details h2"), LABEL);
}

fn a_small_window_scrolls_to_the_source(browser: &mut Browser) {
    browser.press("0");
    browser.resize(380, 500);
    assert!(!browser.can_see(CURRENT));
    browser.wheel("canvas", 2000);
    browser.evaluate(
        "await new Promise((done) => { setTimeout(done, 5000); \
         setInterval(() => $('main').scrollTop + $('main').clientHeight >= $('main').scrollHeight - 1 && done(), 20); })",
    );
    assert!(browser.can_see(CURRENT));
    assert!(browser.is_uncut(CURRENT));
}

#[test]
fn a_prediction_is_exported_and_a_damaged_one_is_refused() {
    let sandbox = predicted();
    sandbox
        .lodestone("trace report d.json --perfetto t.json")
        .exits(0);
    let trace: serde_json::Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    let slices: Vec<_> = (events.filter(|event| event["ph"] == "X"))
        .map(|event| {
            format!(
                "{} {} {}",
                event["name"].as_str().unwrap(),
                event["ts"],
                event["dur"]
            )
        })
        .collect();
    let second = format!("{LABEL} 1000.0 2500.0");
    assert_eq!(
        slices,
        [
            "main 0.0 3500.0",
            "(unknown) 3500.0 500.0",
            "main:0 0.0 1000.0",
            &second
        ]
    );

    for kept in ["d.json", "run.sigmf-data", "p.c"] {
        sandbox
            .lodestone(&format!("trace report d.json -o {kept}"))
            .exits(2)
            .says("not overwritten");
    }
    sandbox
        .lodestone("trace report d.json --samples 5000..6000")
        .exits(2)
        .says("only 4,000");
    std::fs::remove_file(sandbox.path("run.sigmf-data")).unwrap();
    sandbox
        .lodestone("trace report d.json")
        .exits(0)
        .says("no waveform");
    let details = sandbox.read("d.json");
    for damaged in [
        &details[..99],
        &details.replace(r#""label":1"#, r#""label":2"#),
    ] {
        sandbox.write("d.json", damaged);
        sandbox
            .lodestone("trace report d.json")
            .exits(2)
            .says("d.json is damaged");
    }
}

#[test]
fn an_evaluation_shows_its_quartiles_and_outliers() {
    let inputs = [0.5, 0.90, 0.92, 0.94, 0.96].map(|accuracy| {
        let result = json!({
            "decoder": "guided", "length": 100, "edits": 0, "accuracy": accuracy,
            "profile_accuracy": 1.0, "unknown_stretches": 0,
        });
        json!({"line": 1, "arguments": ["  7   up ", "", "\t\\t"], "cycles": 9, "floor": 0.1, "results": [result]})
    });
    let means = json!({
        "decoder": "guided", "accuracy": 0.844, "worst_accuracy": 0.5, "profile_accuracy": 1.0,
        "inputs_with_unknown": 0,
    });
    let details = json!({
        "kind": "evaluation", "format": 1, "program": LABEL, "origin": "simulated", "snr_db": 20.0,
        "window": 8, "floor": 0.1, "decoders": [means], "inputs": inputs, "skipped": [],
    });
    let sandbox = Sandbox::new();
    sandbox.write("e.json", details.to_string());
    sandbox.lodestone("trace report e.json").exits(0);
    let mut browser = Browser::open(&sandbox.path("e.html"));
    let figures = format!("{LABEL}guided550.00%90.00%92.00%94.00%84.40%10.00%");
    assert_eq!(browser.text(".spread tbody tr"), figures);
    assert_eq!(browser.text(".series circle"), "50.00%");
    assert_eq!(
        browser.texts(".inputs td code")[0],
        r#""  7   up " "" "\t\\t""#
    );
    browser.resize(380, 800);
    assert_eq!(
        browser.evaluate("$('.chart text').getBoundingClientRect().height >= 11"),
        true
    );
}
