//! Replay cases, and the other JSON files of an output folder. The input stands in for each in turn.
#![no_main]

use lodestone_cases::Folder;
use lodestone_fuzz::file;
use lodestone_report::{Detail, closing_lines, fault_groups, function_table};

const MANIFEST: &[u8] = include_bytes!("../../crates/lodestone/tests/cli/samples/list/run.json");
const MARKERS: &[u8] = include_bytes!("../../crates/lodestone/tests/cli/samples/list/markers.json");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let manifest = file("run.json", bytes);
    let path = manifest.parent().expect("it is in a folder");
    let folder = Folder::open(path).unwrap_or_else(|_| {
        file("run.json", MANIFEST);
        Folder::open(path).expect("the sample opens")
    });

    file("markers.json", bytes);
    if let Ok(markers) = folder.markers() {
        function_table(&markers, Detail::Brief);
    }
    file("markers.json", MARKERS);
    let markers = folder.markers().expect("the sample opens");
    _ = folder.case(&file("case.json", bytes), &markers);

    for name in ["summary.json", "profile.json", "tests.jsonl"] {
        file(name, bytes);
    }
    if let Ok(Some(summary)) = folder.summary() {
        closing_lines(&summary, path);
        fault_groups(&summary, path);
    }
    _ = folder.profile();
    folder.readable_records();
});
