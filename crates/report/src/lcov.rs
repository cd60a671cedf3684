//! Coverage as an lcov tracefile.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::coverage::{Branch, FileCoverage, SourceCoverage};
use crate::sources::Sources;
use crate::text::printable;

pub fn lcov(coverage: &SourceCoverage, sources: &Sources) -> String {
    let mut out = String::new();
    for (compiled, file) in &coverage.0 {
        let path = sources
            .files
            .get(compiled)
            .map_or(compiled, |source| &source.path);
        // The format has no quoting, so a line feed in a name must not start a record.
        let _ = writeln!(out, "TN:\nSF:{}", printable(&path.to_string_lossy()));
        let _ = write_counts(&mut out, file);
        out.push_str("end_of_record\n");
    }
    out
}

fn write_counts(out: &mut String, file: &FileCoverage) -> std::fmt::Result {
    let mut functions = BTreeMap::new();
    for ((line, name), calls) in &file.functions {
        let name = printable(name).replace(',', "_");
        functions.entry(name).or_insert((*line, 0)).1 += calls;
    }
    for (name, (line, _)) in &functions {
        writeln!(out, "FN:{line},{name}")?;
    }
    for (name, (_, calls)) in &functions {
        writeln!(out, "FNDA:{calls},{name}")?;
    }
    let called = functions.values().filter(|(_, calls)| *calls > 0).count();
    writeln!(out, "FNF:{}\nFNH:{called}", functions.len())?;

    let (mut previous, mut block) = (0, 0);
    for (&(line, ..), Branch { outcomes, .. }) in &file.branches {
        block = if line == previous { block + 1 } else { 0 };
        previous = line;
        let was_reached = outcomes.iter().any(|outcome| outcome.hits > 0);
        for (index, outcome) in outcomes.iter().enumerate() {
            match was_reached {
                true => writeln!(out, "BRDA:{line},{block},{index},{}", outcome.hits)?,
                false => writeln!(out, "BRDA:{line},{block},{index},-")?,
            }
        }
    }
    let (taken, outcomes) = file.branch_totals();
    writeln!(out, "BRF:{outcomes}\nBRH:{taken}")?;

    for (line, count) in &file.lines {
        writeln!(out, "DA:{line},{}", count.hits)?;
    }
    let (hit, lines) = file.line_totals();
    writeln!(out, "LF:{lines}\nLH:{hit}")
}
