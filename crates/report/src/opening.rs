//! The lines that open a run.

use lodestone_cases::Manifest;

use crate::text::printable;

/// For a run whose entry point's parameters are inputs.
pub fn parameter_lines(manifest: &Manifest) -> String {
    let lines = manifest.parameters.iter();
    let lines = String::from_iter(lines.map(|line| format!("  {}\n", printable(line))));
    format!(
        "Exploring {} with:\n{lines}",
        printable(&manifest.entry_point)
    )
}

/// For a program that can call a function that nothing defines.
pub fn unknown_functions_warning(manifest: &Manifest) -> Option<String> {
    let functions = manifest.unknown_functions.iter().filter(|it| !it.is_remote);
    let names = Vec::from_iter(functions.map(|function| printable(&function.name)));
    let effect = match manifest.unconstrained_results {
        true => "A call to one changes no memory and returns any value.",
        false => {
            "A call to one ends its path as a gap, unless you pass --unknown-functions unconstrained."
        }
    };
    let warning = || {
        format!(
            "nothing defines these functions: {}\n{effect}",
            names.join(", ")
        )
    };
    (!names.is_empty()).then(warning)
}
