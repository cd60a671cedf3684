//! The bugs as a SARIF 2.1.0 log, each with its route as a code flow.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use lodestone_cases::{BugKind, Place, Readers, Standing};
use lodestone_ir::source_path;
use serde_json::{Value, json};

use crate::bug::guess_line;
use crate::results::{Finding, Results};
use crate::sources::Sources;
use crate::summary::gap_line;
use crate::text::printable;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ROOT: &str = "%SRCROOT%";

pub fn sarif(results: &Results) -> String {
    let sources = &results.sources;
    let kinds: BTreeSet<_> = results
        .findings
        .iter()
        .map(|found| found.bug.kind)
        .collect();
    let mut alike: HashMap<String, u32> = HashMap::new();
    let findings = results.findings.iter().map(|finding| {
        let mut result = result(finding, results);
        result["ruleIndex"] = kinds.range(..finding.bug.kind).count().into();
        if let Standing::Suppressed(rule) = &finding.standing {
            let justification = format!("It fits the rule {}", printable(rule));
            result["suppressions"] =
                json!([{"kind": "external", "status": "accepted", "justification": justification}]);
        } else if !results.manifest.gate.suppressions.is_empty() {
            // SARIF wants the list on all results, or on none.
            result["suppressions"] = json!([]);
        }
        if results.manifest.gate.known.is_some() && !finding.is_fragment {
            result["baselineState"] = (if finding.standing == Standing::Known {
                "unchanged"
            } else {
                "new"
            })
            .into();
        }
        let print = fingerprint(finding, sources);
        let count = alike.entry(print.clone()).or_default();
        *count += 1;
        result["partialFingerprints"] = json!({"lodestone/v1": format!("{print}:{count}")});
        result
    });
    let findings: Vec<_> = findings.collect();

    let gaps = results.gaps().map(|gap| {
        json!({
            "level": "warning",
            "message": message(&format!("Paths were lost: {}", gap_line(gap))),
            "locations": [location(&gap.place, None, sources)],
        })
    });
    let problems = (results.problems.iter())
        .map(|problem| json!({"level": "warning", "message": message(problem)}));
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "Lodestone",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().copied().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": results.summary.is_some(),
                "toolExecutionNotifications": gaps.chain(problems).collect::<Vec<_>>(),
            }],
            "originalUriBaseIds": {ROOT: {"uri": format!("file://{}", uri(&sources.root.join("")))}},
            "columnKind": "unicodeCodePoints",
            "results": findings,
            "properties": {"complete": results.summary.as_ref().is_some_and(|all| all.complete)},
        }],
    });
    format!("{log:#}\n")
}

/// The log is made to be uploaded, so it leaves out inputs that may repeat the user's secrets.
fn result(finding: &Finding, results: &Results) -> Value {
    let (bug, sources) = (&finding.bug, &results.sources);
    let mut text = format!("{}. The test is {}", bug.message, finding.test);
    if !finding.inputs.is_empty() && results.manifest.readers() == Readers::All {
        text += &format!(", with {}", finding.inputs.join("; "));
    }
    if finding.is_fragment {
        text += ". It was seen only under unconstrained state, so no real input may lead to it";
    }
    for guess in &bug.guesses {
        text += &format!(". It was {}", guess_line(guess));
    }
    if sources.of(&bug.place).is_none() {
        text += &format!(
            ". It is in {}, which has no source lines, so the place shown only stands in for it",
            bug.place.function
        );
        if !bug.place.library {
            text += ". Compile it with -g";
        }
    }
    // GitHub refuses a log in which a result, a step or a related place has no file.
    let stand_in = stand_in(finding, results);
    let in_a_file = |place: &Place, text: Option<&str>| {
        let mut location = location(place, text, sources);
        if location["physicalLocation"].is_null() {
            location["physicalLocation"] = stand_in.clone();
        }
        location
    };
    let guesses = Vec::from_iter(bug.guesses.iter().map(|guess| &guess.detail));
    let steps = finding.steps().map(|step| {
        json!({
            "location": in_a_file(&step.place, Some(&step.text)),
            "nestingLevel": step.depth,
        })
    });
    let related = (0..).zip(finding.related()).map(|(id, (place, text))| {
        let mut related = in_a_file(place, Some(&text));
        related["id"] = json!(id);
        related
    });
    let frames = (Place::without_start_up(&bug.stack).iter())
        .map(|frame| json!({"location": location(frame, None, sources)}));
    json!({
        "ruleId": bug.kind.name(),
        "level": if finding.is_fragment { "warning" } else { "error" },
        "message": message(&(text + ".")),
        "locations": [in_a_file(&bug.place, None)],
        "relatedLocations": related.collect::<Vec<_>>(),
        "codeFlows": [{"threadFlows": [{"locations": steps.collect::<Vec<_>>()}]}],
        "stacks": [{"frames": frames.collect::<Vec<_>>()}],
        "properties": {"test": finding.test, "guesses": guesses},
    })
}

/// The innermost call that has a source line, or else the top of the run's first input.
fn stand_in(finding: &Finding, results: &Results) -> Value {
    let sources = &results.sources;
    let mut frames = finding.bug.stack.iter();
    let caller = frames.find_map(|frame| physical_location(frame, sources));
    caller.unwrap_or_else(|| {
        let input = results.manifest.arguments.first();
        let input = input.map_or("program.bc".into(), |it| {
            String::from_utf8_lossy(it.as_bytes())
        });
        let path = sources.root.join(source_path("", &input));
        json!({"artifactLocation": artifact(&path, sources), "region": {"startLine": 1}})
    })
}

/// Stays the same when lines are added above the bug.
fn fingerprint(finding: &Finding, sources: &Sources) -> String {
    let (kind, place) = (finding.bug.kind, &finding.bug.place);
    let source = sources.of(place);
    let line = source.and_then(|source| source.line(place.line));
    let parts = [
        kind.name().as_bytes(),
        source.map_or("", |source| &source.name).as_bytes(),
        place.function.as_bytes(),
        line.unwrap_or_default().trim_ascii(),
    ];
    blake3::hash(&parts.join(&0)).to_hex()[..16].into()
}

/// Single braces would be placeholders.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace('{', "{{").replace('}', "}}")})
}

fn location(place: &Place, text: Option<&str>, sources: &Sources) -> Value {
    let mut location = json!({"logicalLocations": [{"name": place.function, "kind": "function"}]});
    if let Some(text) = text {
        location["message"] = message(text);
    }
    if let Some(physical) = physical_location(place, sources) {
        location["physicalLocation"] = physical;
    }
    location
}

fn physical_location(place: &Place, sources: &Sources) -> Option<Value> {
    let source = sources.of(place)?;
    let mut physical = json!({"artifactLocation": artifact(&source.path, sources)});
    if place.line > 0 {
        physical["region"]["startLine"] = place.line.into();
        if place.column > 0 {
            physical["region"]["startColumn"] = source.column(place).into();
        }
    }
    Some(physical)
}

fn artifact(path: &Path, sources: &Sources) -> Value {
    match path.strip_prefix(&sources.root) {
        Ok(relative) => json!({"uri": uri(relative), "uriBaseId": ROOT}),
        Err(_) => json!({"uri": format!("file://{}", uri(path))}),
    }
}

fn uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes
        .map(
            |&byte| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            },
        )
        .collect()
}

fn rule(kind: BugKind) -> Value {
    let (weakness, text) = match kind {
        BugKind::OutOfBounds => (119, "Access outside the object that the pointer came from"),
        BugKind::NullDereference => (476, "Access or call through a null pointer"),
        BugKind::UseAfterFree => (416, "Access to a heap object after it was freed"),
        BugKind::UseAfterReturn => (
            825,
            "Access to a local variable after its function returned",
        ),
        BugKind::DoubleFree => (415, "A heap object is freed twice"),
        BugKind::InvalidFree => (763, "A pointer that no allocation returned is freed"),
        BugKind::ReadOnlyWrite => (758, "Write to memory that may only be read"),
        BugKind::DivisionByZero => (369, "Integer division by zero"),
        BugKind::DivisionOverflow => (190, "Division of the least integer by -1"),
        BugKind::Shift => (
            1335,
            "Shift by a negative amount or by the width or more, or into the sign",
        ),
        BugKind::Assertion => (617, "An assertion fails"),
        BugKind::Abort => (617, "The program aborts"),
        BugKind::Unreachable => (758, "Code that is marked as unreachable is reached"),
        BugKind::User => (617, "One of the program's own checks fails"),
        BugKind::SignedOverflow => (190, "Overflow in signed arithmetic"),
        BugKind::DataRace => (
            362,
            "Two threads access the same memory with no order between them, and one writes",
        ),
        BugKind::Deadlock => (833, "Every thread waits, and nothing can wake one"),
        BugKind::Leak => (
            401,
            "A heap object is never freed, and nothing points to it",
        ),
        BugKind::Uninitialised => (457, "Uninitialised memory is used"),
        BugKind::UseAfterScope => (825, "Access to a local variable after its block ended"),
        BugKind::Overlap => (475, "A copy between ranges that overlap"),
        BugKind::Misaligned => (758, "Access at an address that its type does not allow"),
        BugKind::ArrayLength => (1284, "An array whose length is not positive"),
        BugKind::StackOverflow => (674, "The stack outgrows 8 MiB"),
        BugKind::Hang => (835, "The program repeats its state, and never ends"),
        BugKind::Exit => (705, "A fuzzer's harness calls exit"),
        BugKind::ConversionOverflow => (
            681,
            "A float is converted to an integer that cannot hold it",
        ),
        BugKind::PointerOverflow => (823, "Pointer arithmetic leaves its array or wraps around"),
        BugKind::InvalidArgument => (628, "A value that the function's declaration rules out"),
        BugKind::InvalidBool => (758, "A _Bool that is neither 0 nor 1"),
        BugKind::CallType => (686, "A call through a pointer of another type"),
        BugKind::MismatchedFree => (
            762,
            "A heap object is not freed in the way that it was allocated",
        ),
        BugKind::UncaughtException => (248, "An exception is not caught"),
        BugKind::Panic => (248, "A Rust program panics"),
    };
    json!({
        "id": kind.name(),
        "shortDescription": {"text": text},
        "fullDescription": {"text": format!("{text}.")},
        "help": {"text": "Run `lodestone replay` on the result's test to see it happen natively."},
        "properties": {"tags": ["correctness", format!("external/cwe/cwe-{weakness:03}")]},
    })
}
