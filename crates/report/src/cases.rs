//! Words for replay cases and marker paths.

use lodestone_cases::{CaseEnding, Ending, Markers};

use crate::summary::ending_phrase;
use crate::text::printable;

/// `path 12 (parse at input.c:4, 5, 9)`
pub fn marker_path_phrase(markers: &Markers, number: u32) -> String {
    let Some(path) = markers.paths.get(number as usize) else {
        return format!("path {number}");
    };
    let function = &markers.functions[path.function as usize];
    let lines: Vec<_> = path.lines.iter().map(u32::to_string).collect();
    let place = match lines.is_empty() {
        true => function.name.clone(),
        false => format!(
            "{} at {}:{}",
            function.name,
            function.file,
            lines.join(", ")
        ),
    };
    format!("path {number} ({})", printable(&place))
}

/// Completes "it ends with".
pub fn case_ending_phrase(ending: &CaseEnding) -> String {
    match ending {
        CaseEnding::Return => "a return".into(),
        CaseEnding::Stop => "a stop at its last marker".into(),
        CaseEnding::Exit(status) => ending_phrase(&Ending::Exit(*status)),
        CaseEnding::Bug(bug) => ending_phrase(&Ending::Bug(bug.clone())),
    }
}
