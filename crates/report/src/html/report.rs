//! The data of `report.html`. Files are named by their positions in its list.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lodestone_cases::{Hotspot, Markers, PathStatus, Place, Summary};
use serde_json::{Value, json};

use super::list;
use crate::advice::suggestions;
use crate::coverage::{FileCoverage, Position};
use crate::results::{Finding, Results};
use crate::sources::{Source, Sources, Unshown, path_of};
use crate::summary::{fixed_input_warning, shortfall, unchecked_lines};
use crate::text::{count, place_phrase, printable};
use crate::{cover, left_out_lines};

const SCRIPTS: [&str; 9] = [
    include_str!("../../assets/model.js"),
    include_str!("../../assets/overview.js"),
    include_str!("../../assets/chooser.js"),
    include_str!("../../assets/finder.js"),
    include_str!("../../assets/conditions.js"),
    include_str!("../../assets/source-view.js"),
    include_str!("../../assets/bug-view.js"),
    include_str!("../../assets/function-view.js"),
    include_str!("../../assets/report.js"),
];

pub fn report_page(results: &Results) -> String {
    let positions = results.sources.files.keys().map(PathBuf::as_path).zip(0..);
    let page = Page {
        results,
        positions: positions.collect(),
        shared: shared_folder(&results.sources),
    };
    super::page(&SCRIPTS, &page.data())
}

struct Page<'a> {
    results: &'a Results,
    positions: BTreeMap<&'a Path, usize>,
    /// How many bytes the names of all files begin with, which are left out.
    shared: usize,
}

/// The length of the folder that holds every file, if they lie outside the root.
fn shared_folder(sources: &Sources) -> usize {
    let names = || sources.files.values().map(|source| source.name.as_str());
    let first = names()
        .next()
        .filter(|name| name.starts_with('/'))
        .unwrap_or("");
    let mut ends = first.rmatch_indices('/').map(|(slash, _)| slash + 1);
    (ends
        .find(|&end| names().all(|name| name.starts_with(&first[..end])))
        .filter(|&end| end > 1))
    .unwrap_or(0)
}

impl Page<'_> {
    fn data(&self) -> Value {
        let Results {
            manifest,
            summary,
            profile,
            coverage,
            ..
        } = self.results;
        let words = (manifest.arguments.iter())
            .map(|word| printable(&String::from_utf8_lossy(word.as_bytes())));
        let files = list(&self.results.sources.files, |(path, source)| {
            file(
                source,
                self.shared,
                coverage.as_ref().and_then(|all| all.0.get(path)),
            )
        });
        json!({
            "command": words.collect::<Vec<_>>(),
            "summary": summary.as_ref().map(|summary| json!({
                "isComplete": summary.complete,
                "verdict": self.verdict(summary),
                "stop": summary.stop,
                "remarks": remarks(summary),
                "paths": summary.paths,
                "seconds": summary.statistics.seconds,
                "advice": suggestions(summary, profile, manifest),
            })),
            "gaps": list(self.results.gaps(), |gap| json!({
                "reason": gap.reason.name(),
                "detail": printable(&gap.detail),
                "count": gap.count,
                "place": self.place(&gap.place),
            })),
            "problems": list(&self.results.problems, |text| printable(text).into()),
            "tests": list(&self.results.tests, |name| printable(name).into()),
            "writtenAt": profile.written_at,
            "hasCoverage": coverage.is_some(),
            "files": files,
            "bugs": list(&self.results.findings, |finding| self.bug(finding)),
            "forks": self.hotspots(&profile.forks),
            "time": self.hotspots(&profile.time),
            "loops": list(&profile.loops, |found| json!({
                "place": self.place(&found.place),
                "regions": found.counts.regions,
                "saved": found.counts.states_saved,
                "calledOff": found.counts.called_off,
            })),
            "functions": self.results.markers.as_ref().map(|markers| self.functions(markers)),
        })
    }

    /// What follows "Complete:" or "Not complete:".
    fn verdict(&self, summary: &Summary) -> String {
        if let Some(paths) = &summary.marker_paths {
            return cover::shortfall(summary, paths).unwrap_or(cover::COMPLETE.into());
        }
        let bound = (self.results.manifest.max_length).map_or(String::new(), |length| {
            format!(", for inputs of up to {}", count(length.into(), "byte"))
        });
        shortfall(summary).unwrap_or(format!("every path was explored{bound}"))
    }

    fn place(&self, place: &Place) -> Value {
        let source = self.results.sources.of(place);
        let shown = Place {
            file: source
                .map_or(&*place.file, |source| &source.name[self.shared..])
                .into(),
            column: 0,
            ..place.clone()
        };
        json!({
            "file": path_of(place).and_then(|path| self.positions.get(path.as_path())),
            "line": place.line,
            "column": source.map_or(0, |source| source.column(place)),
            "function": printable(&place.function),
            "phrase": place_phrase(&shown),
        })
    }

    fn bug(&self, finding: &Finding) -> Value {
        let lines = (finding.route.lines.iter()).filter_map(|(path, lines)| {
            Some((
                self.positions.get(path.as_path())?.to_string(),
                json!(lines),
            ))
        });
        json!({
            "kind": finding.bug.kind.name(),
            "message": (finding.bug.guesses.iter()).fold(printable(&finding.bug.message), |text, guess| {
                format!("{text}; {}", crate::bug::guess_line(guess))
            }),
            "place": self.place(&finding.bug.place),
            "test": printable(&finding.test),
            "isFragment": finding.is_fragment,
            "standing": crate::bug::standing_word(&finding.standing),
            "inputs": finding.inputs,
            "steps": list(finding.steps(), |step| json!({
                "place": self.place(&step.place),
                "depth": step.depth,
                "text": printable(&step.text),
            })),
            "related": list(finding.related(), |(place, text)| {
                json!({"place": self.place(place), "text": text})
            }),
            "stack": list(Place::without_start_up(&finding.bug.stack), |at| self.place(at)),
            "isStackCut": finding.bug.is_stack_cut,
            "lines": Value::Object(lines.collect()),
        })
    }

    fn hotspots(&self, hotspots: &[Hotspot]) -> Value {
        list(hotspots, |spot| {
            json!({
                "place": self.place(&spot.place),
                "callee": spot.callee.as_deref().map(printable),
                "count": spot.count,
                "share": spot.share,
            })
        })
    }

    fn functions(&self, markers: &Markers) -> Value {
        let mut paths = vec![Vec::new(); markers.functions.len()];
        for (number, path) in markers.paths.iter().enumerate() {
            let status = match path.status {
                PathStatus::Covered(strategy) => strategy.name(),
                PathStatus::Infeasible => "infeasible",
                PathStatus::NotReached => "not reached",
            };
            if let Some(paths) = paths.get_mut(path.function as usize) {
                let obstacles = self
                    .results
                    .obstacles
                    .get(number)
                    .map_or(&[][..], |all| all);
                paths.push(json!([status, path.lines, obstacles]));
            }
        }
        let functions = markers
            .functions
            .iter()
            .zip(paths)
            .zip(&self.results.marked_places);
        let wanted = functions.filter(|((function, _), _)| function.wanted);
        list(
            wanted,
            |((_, paths), place)| json!({"place": self.place(place), "paths": paths}),
        )
    }
}

/// What the run says nothing about, whether or not it is complete.
fn remarks(summary: &Summary) -> Vec<String> {
    let left_out = summary
        .interface
        .as_ref()
        .map(left_out_lines)
        .unwrap_or_default();
    let left_out = left_out.lines().filter(|line| !line.is_empty());
    let warning = fixed_input_warning(summary).map(|(head, rest)| format!("{head} {rest}"));
    (warning.into_iter().chain(unchecked_lines(summary)))
        .chain(left_out.map(String::from))
        .collect()
}

fn file(source: &Source, shared: usize, coverage: Option<&FileCoverage>) -> Value {
    let none = FileCoverage::default();
    let coverage = coverage.unwrap_or(&none);
    let position = |(line, column): Position| json!([line, source.column_in(line, column)]);
    json!({
        "name": printable(&source.name[shared..]),
        "text": source.text(),
        "hasChanged": source.lines == Err(Unshown::Changed),
        "lines": list(&coverage.lines, |(line, count)| json!([line, count.hits, count.first_test])),
        "branches": list(&coverage.branches, |((line, ..), branch)| {
            let outcomes = list(&branch.outcomes, |it| json!([position(it.to), it.hits]));
            json!([line, position(branch.condition), outcomes])
        }),
    })
}
